//! What a packet carries between hosts.

use tidegate_transport::Kind;

pub(crate) type Packet = tidegate_fabric::Packet<Body>;
pub(crate) type Outbox = tidegate_fabric::schedule::Outbox<Body>;

const KIND_BITS: u32 = 4;

/// Marks a reply that has no annex.
pub(crate) const NO_ANNEX: u32 = u32::MAX >> KIND_BITS;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C, packed(4))]
pub(crate) struct Body {
    /// The sequence number above the slot. Written as one word, it can be copied as one without a stall.
    word: u64,
    /// The kind in the low bits. Above it, a reply's annex or else the sender's own slot.
    tag: u32,
}

impl tidegate_fabric::Payload for Body {}

impl Body {
    /// From the sender in `sender_slot` to the receiver in `slot`.
    #[inline]
    pub fn forward(slot: u32, kind: Kind, seq: u32, sender_slot: u32) -> Self {
        Self { word: u64::from(seq) << 32 | u64::from(slot), tag: sender_slot << KIND_BITS | kind as u32 }
    }

    /// From a receiver to the sender in `slot`.
    #[inline]
    pub fn reply(slot: u32, kind: Kind, seq: u32, annex: u32) -> Self {
        Self::forward(slot, kind, seq, annex)
    }

    /// Not a packet, but the coordinator's word to the sender in `slot` that its flow starts.
    pub fn start(slot: u32) -> Self {
        Self { word: slot.into(), tag: u32::MAX }
    }

    /// The endpoint's slot in the destination's shard. Slots are reused, so the flow's label must match too.
    #[inline]
    pub fn slot(self) -> u32 {
        self.word as u32
    }

    #[inline]
    pub fn seq(self) -> u32 {
        (self.word >> 32) as u32
    }

    /// `None` for a flow's start.
    #[inline]
    pub fn kind(self) -> Option<Kind> {
        Kind::ALL.get((self.tag % (1 << KIND_BITS)) as usize).copied()
    }

    #[inline]
    pub fn annex(self) -> Option<u32> {
        Some(self.tag >> KIND_BITS)
            .filter(|&annex| annex != NO_ANNEX && self.kind().is_some_and(Kind::is_reply))
    }

    #[inline]
    pub fn sender_slot(self) -> Option<u32> {
        self.kind().filter(|kind| !kind.is_reply()).map(|_| self.tag >> KIND_BITS)
    }
}

#[cfg(test)]
mod tests {
    use tidegate_fabric::schedule::Event;

    use super::*;

    #[test]
    fn an_event_is_half_a_cache_line() {
        assert_eq!(size_of::<Event<Body>>(), 32);
    }

    #[test]
    fn a_port_is_three_cache_lines() {
        assert_eq!(size_of::<tidegate_fabric::port::Port<Body>>(), 192);
    }

    #[test]
    fn every_kind_survives_packing() {
        for kind in Kind::ALL {
            let body = Body::forward(1, kind, 2, 3);
            assert_eq!(body.kind(), Some(kind));
            assert_eq!(if kind.is_reply() { body.annex() } else { body.sender_slot() }, Some(3));
        }
        assert_eq!((Body::start(1).kind(), Body::start(1).annex()), (None, None));
    }
}
