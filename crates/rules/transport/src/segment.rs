//! What the two ends say to each other, and how big it is on the wire.

use std::ops::Range;

/// What a segment is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    /// TCP payload.
    #[default]
    Data,
    /// UDP payload.
    Datagram,
    /// Opens a connection.
    Syn,
    /// The sender's ACK that completes the handshake.
    Confirm,
    /// Accepts a connection.
    SynAck,
    /// Acknowledges data that arrived without an ECN mark.
    Ack,
    /// Acknowledges data that arrived with an ECN mark.
    EchoAck,
    /// A bare header that asks for an echo. Its number is how many segments were sent before it.
    Probe,
    /// The echo of a probe.
    ProbeAck,
    /// Closes a connection, or tells the links that a flow has ended.
    Fin,
    /// On its way to an arbitrator.
    Request,
    /// From an arbitrator to a sender.
    Answer,
    /// From one host's tunnels to another's.
    Notice,
    /// The receiver's own FIN, with the ACK of the sender's.
    FinAck,
    /// The sender's ACK of that.
    LastAck,
}

impl Kind {
    /// Every kind, each at the index that it casts to.
    pub const ALL: [Self; 15] = [
        Self::Data,
        Self::Datagram,
        Self::Syn,
        Self::Confirm,
        Self::SynAck,
        Self::Ack,
        Self::EchoAck,
        Self::Probe,
        Self::ProbeAck,
        Self::Fin,
        Self::Request,
        Self::Answer,
        Self::Notice,
        Self::FinAck,
        Self::LastAck,
    ];

    /// Whether it travels toward the sender.
    #[inline]
    pub fn is_reply(self) -> bool {
        matches!(
            self,
            Self::SynAck | Self::Ack | Self::EchoAck | Self::ProbeAck | Self::Answer | Self::FinAck
        )
    }
}

/// The part of a packet that every transport needs. SACK blocks are rare and travel beside it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Segment {
    /// What it is for.
    pub kind: Kind,
    /// The low bits of its own number or, in an ACK, of the first number that is missing.
    pub seq: u32,
    /// Its size on the wire.
    pub bytes: u16,
}

/// The full sequence number nearest to `near` that has these low bits.
#[inline]
pub(crate) fn widen(seq: u32, near: u64) -> u64 {
    near.wrapping_add_signed(i64::from(seq.wrapping_sub(near as u32) as i32))
}

/// Runs of segments that arrived beyond a hole, the most recently changed first (RFC 2018).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sack {
    count: u8,
    reports_duplicate: bool,
    blocks: [(u32, u32); Self::MAX_BLOCKS],
}

impl Sack {
    /// As many as TCP's option space holds.
    pub const MAX_BLOCKS: usize = 4;

    /// Begins with a segment that has arrived twice (RFC 2883).
    pub fn of_duplicate(seq: u64) -> Self {
        let mut sack = Self { reports_duplicate: true, ..Self::default() };
        sack.push(seq..seq + 1);
        sack
    }

    /// Whether its first block is such a segment.
    pub fn reports_duplicate(&self) -> bool {
        self.reports_duplicate
    }

    /// With no more blocks than fit in `room` bytes.
    pub(crate) fn within(self, room: u16) -> Self {
        Self { count: self.count.min((room.saturating_sub(4) / 8) as u8), ..self }
    }

    /// Adds a block, unless it is there already or there is no room.
    pub fn push(&mut self, block: Range<u64>) {
        let block = (block.start as u32, block.end as u32);
        if self.blocks().len() < Self::MAX_BLOCKS && !self.blocks().contains(&block) {
            self.blocks[usize::from(self.count)] = block;
            self.count += 1;
        }
    }

    /// Each block's first number, and the number after its last.
    pub fn blocks(&self) -> &[(u32, u32)] {
        &self.blocks[..usize::from(self.count)]
    }

    /// The option's length, padded to a whole word.
    pub fn option_bytes(&self) -> u16 {
        4 + 8 * u16::from(self.count)
    }
}

/// How payload becomes packets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Framing {
    /// Payload bytes in a full segment.
    pub mss: u16,
    /// Bytes that a packet takes on the wire beyond its payload.
    pub header: u16,
}

impl Framing {
    /// A full segment's size on the wire.
    #[inline]
    pub fn full_bytes(self) -> u16 {
        self.mss + self.header
    }

    /// A bare ACK's size, and so the least of any packet. It takes a byte even without headers.
    #[inline]
    pub fn ack_bytes(self) -> u16 {
        self.header.max(1)
    }

    /// A SYN's size, with its window-scale and SACK-permitted options.
    pub fn syn_bytes(self) -> u16 {
        self.header + 8
    }

    /// How many segments carry `payload` bytes, and the last one's size on the wire.
    pub fn cut(self, payload: u64) -> (u64, u16) {
        let full = payload.saturating_sub(1) / u64::from(self.mss);
        (full + 1, (payload - full * u64::from(self.mss)) as u16 + self.header)
    }
}

/// A flow's data as segments.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Extent {
    /// `u64::MAX` for an endless flow.
    pub segments: u64,
    pub framing: Framing,
    last_bytes: u16,
}

impl Extent {
    pub fn new(payload: Option<u64>, framing: Framing) -> Self {
        let (segments, last_bytes) = payload.map_or((u64::MAX, 0), |payload| framing.cut(payload));
        Self { segments, framing, last_bytes }
    }

    #[inline]
    pub fn segment(&self, kind: Kind, seq: u64) -> Segment {
        let bytes = if seq + 1 == self.segments { self.last_bytes } else { self.framing.full_bytes() };
        Segment { kind, seq: seq as u32, bytes }
    }

    /// The payload from segment `seq` to the end, unless there is no end.
    #[inline]
    pub fn payload_from(&self, seq: u64) -> Option<u64> {
        (self.segments != u64::MAX)
            .then(|| if seq < self.segments { self.payload(seq..self.segments) } else { 0 })
    }

    /// The payload of the segments in `range`, which is not empty.
    #[inline]
    pub fn payload(&self, range: Range<u64>) -> u64 {
        let short = if range.end == self.segments { self.framing.full_bytes() - self.last_bytes } else { 0 };
        (range.end - range.start) * u64::from(self.framing.mss) - u64::from(short)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sequence_numbers_survive_wrapping() {
        for near in [5, (1 << 32) - 1, 1 << 32, (7 << 32) + 2] {
            for full in [near - 5, near, near + 100_000] {
                assert_eq!(widen(full as u32, near), full);
            }
        }
    }
}
