//! What became of each segment that is not yet acknowledged in order (RFC 6675).
//!
//! Every cursor only moves forward between timeouts, so an ACK costs no more than what it reports.

use std::collections::VecDeque;
use std::ops::Range;

use tidegate_units::Time;

use super::ranges::Ranges;
use crate::segment::Extent;

/// A segment's latest send time, with flags in the top bits, which no time reaches.
#[derive(Clone, Copy)]
struct Entry(u64);

impl Entry {
    const SACKED: u64 = 1 << 63;
    const RESENT: u64 = 1 << 62;

    fn has(self, flags: u64) -> bool {
        self.0 & flags != 0
    }

    fn sent(self) -> Time {
        Time(self.0 & !(Self::SACKED | Self::RESENT))
    }
}

/// What one ACK reported for the first time.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Delivery {
    pub segments: u32,
    pub bytes: u64,
    latest_sent: Time,
    ambiguous: bool,
}

impl Delivery {
    /// RFC 6298 section 3: no sample where a retransmission may have caused the ACK.
    #[inline]
    pub fn rtt(&self, now: Time) -> Option<Time> {
        (!self.ambiguous).then(|| now - self.latest_sent)
    }

    #[inline]
    fn add(&mut self, entry: Entry, bytes: u64) {
        self.segments += 1;
        self.bytes += bytes;
        self.latest_sent = self.latest_sent.max(entry.sent());
        self.ambiguous |= entry.has(Entry::RESENT);
    }
}

#[derive(Default)]
pub(super) struct Scoreboard {
    /// The first segment not acknowledged in order; `entries` starts with it.
    first: u64,
    entries: VecDeque<Entry>,
    /// Segments believed to be in the network.
    pipe: u64,
    /// The segments in here that are not SACKed are lost, and wait to be sent again.
    lost: Range<u64>,
    /// SACKed segments from the end of `lost` on.
    sacked_above: u32,
    sacked: Ranges,
}

impl Scoreboard {
    #[inline]
    pub fn first(&self) -> u64 {
        self.first
    }

    /// The first segment never sent.
    #[inline]
    pub fn next(&self) -> u64 {
        self.first + self.flight()
    }

    #[inline]
    pub fn flight(&self) -> u64 {
        self.entries.len() as u64
    }

    #[inline]
    pub fn pipe(&self) -> u64 {
        self.pipe
    }

    #[inline]
    pub fn has_lost(&self) -> bool {
        self.lost.start < self.lost.end
    }

    /// At most how many segments wait to be sent again.
    #[inline]
    pub fn lost(&self) -> u64 {
        self.lost.end.saturating_sub(self.lost.start)
    }

    /// When the first outstanding segment was last sent.
    pub fn first_sent(&self) -> Option<Time> {
        self.entries.front().map(|entry| entry.sent())
    }

    /// Reads the entries at both ends.
    #[inline]
    pub fn prefetch(&self) -> u64 {
        [self.entries.front(), self.entries.get(8), self.entries.back()]
            .iter()
            .flatten()
            .fold(0, |sum, entry| sum ^ entry.0)
    }

    /// Records a new segment and returns its number.
    #[inline]
    pub fn send_new(&mut self, now: Time) -> u64 {
        self.entries.push_back(Entry(now.0));
        self.pipe += 1;
        self.next() - 1
    }

    /// Records that the first lost segment is sent again, and returns its number.
    pub fn resend(&mut self, now: Time) -> u64 {
        let seq = self.lost.start;
        self.entries[(seq - self.first) as usize] = Entry(now.0 | Entry::RESENT);
        self.pipe += 1;
        self.lost.start += 1;
        self.skip_sacked();
        seq
    }

    /// Takes in the usual ACK, of just the first segment with none SACKed or lost. Leaves any other alone.
    #[inline(always)]
    pub fn acknowledge_one(&mut self, ack: u32, extent: &Extent) -> Option<Delivery> {
        if ack != (self.first + 1) as u32 || self.pipe != self.flight() {
            return None;
        }
        let mut delivery = Delivery::default();
        delivery.add(self.entries.pop_front()?, extent.payload(self.first..self.first + 1));
        (self.first, self.pipe) = (self.first + 1, self.pipe - 1);
        Some(delivery)
    }

    /// Takes in a cumulative acknowledgement of everything below `ack`. It comes before that ACK's blocks.
    pub fn acknowledge(&mut self, ack: u64, extent: &Extent, delivery: &mut Delivery) {
        while self.first < ack
            && let Some(entry) = self.entries.pop_front()
        {
            if entry.has(Entry::SACKED) {
                self.sacked_above -= u32::from(self.first >= self.lost.end);
            } else {
                self.pipe -= u64::from(!self.lost.contains(&self.first));
                delivery.add(entry, extent.payload(self.first..self.first + 1));
            }
            self.first += 1;
        }
        self.lost = self.lost.start.max(self.first)..self.lost.end.max(self.first);
        if !self.sacked.is_empty() {
            self.sacked.advance(self.first);
            self.skip_sacked();
        }
    }

    /// Takes in one SACK block.
    pub fn sack(&mut self, block: Range<u64>, extent: &Extent, delivery: &mut Delivery) {
        let block = block.start.max(self.first)..block.end.min(self.next());
        if block.is_empty() {
            return;
        }
        self.sacked.insert(block, |new| {
            for seq in new {
                let entry = &mut self.entries[(seq - self.first) as usize];
                delivery.add(*entry, extent.payload(seq..seq + 1));
                entry.0 |= Entry::SACKED;
                self.pipe -= u64::from(!self.lost.contains(&seq));
                self.sacked_above += u32::from(seq >= self.lost.end);
            }
        });
        self.skip_sacked();
    }

    /// `IsLost`: gives up on each hole that has `threshold` SACKed segments above it, and says whether there was any.
    pub fn detect_loss(&mut self, threshold: u32) -> bool {
        let pipe_before = self.pipe;
        while self.sacked_above >= threshold {
            if self.entries[(self.lost.end - self.first) as usize].has(Entry::SACKED) {
                self.sacked_above -= 1;
            } else {
                self.pipe -= 1;
            }
            self.lost.end += 1;
        }
        self.skip_sacked();
        self.pipe < pipe_before
    }

    /// After a timeout, all that is not SACKed is lost. Receivers here never renege, so SACKs stand.
    pub fn lose_all(&mut self) {
        (self.lost, self.pipe, self.sacked_above) = (self.first..self.next(), 0, 0);
        self.skip_sacked();
    }

    fn skip_sacked(&mut self) {
        while self.has_lost() && self.entries[(self.lost.start - self.first) as usize].has(Entry::SACKED) {
            self.lost.start += 1;
        }
    }
}
