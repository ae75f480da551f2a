//! What became of each segment that is not yet acknowledged in order (RFC 6675).
//!
//! Every cursor only moves forward unless a retransmission is lost, so an ACK costs no more than what it reports.

use std::collections::VecDeque;
use std::ops::Range;

use tidegate_units::Time;

use super::ranges::Ranges;
use crate::segment::Extent;

/// A segment's latest send time, with its state in the top bits, which no time reaches.
#[derive(Clone, Copy)]
struct Entry(u64);

impl Entry {
    const SACKED: u64 = 1 << 63;
    const RESENT: u64 = 1 << 62;

    /// It was sent again, and that copy too is given up on.
    const LOST_AGAIN: u64 = Self::SACKED | Self::RESENT;

    fn is(self, state: u64) -> bool {
        self.0 & Self::LOST_AGAIN == state
    }

    fn was_resent(self) -> bool {
        self.0 & Self::RESENT != 0
    }

    fn lose(&mut self) {
        self.0 |= if self.was_resent() { Self::LOST_AGAIN } else { 0 };
    }

    fn sent(self) -> Time {
        Time(self.0 & !Self::LOST_AGAIN)
    }
}

/// What one ACK reported for the first time.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Delivery {
    pub segments: u32,
    pub bytes: u64,
    pub latest_sent: Time,
    ambiguous: bool,
    /// The segments that were sent once, and arrived after later ones.
    pub reordered: u32,
    /// How far the most overtaken of them was behind, and the same for those that were sent again.
    pub depth: u32,
    pub resent_depth: u32,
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
        self.ambiguous |= entry.was_resent();
    }

    /// Adds the segment `seq`, where all that had been reported before lies below `highest`.
    fn add_among(&mut self, entry: Entry, seq: u64, highest: u64, extent: &Extent) {
        self.add(entry, extent.payload(seq..seq + 1));
        let depth = highest.saturating_sub(seq + 1) as u32;
        if entry.was_resent() {
            self.resent_depth = self.resent_depth.max(depth);
        } else {
            (self.depth, self.reordered) = (self.depth.max(depth), self.reordered + u32::from(depth > 0));
        }
    }
}

#[derive(Default)]
pub(super) struct Scoreboard {
    /// The first segment not acknowledged in order; `entries` starts with it.
    first: u64,
    entries: VecDeque<Entry>,
    /// Segments believed to be in the network.
    pipe: u64,
    /// The segments in here that are neither SACKed nor on their way again are lost, and wait to be sent again.
    lost: Range<u64>,
    /// SACKed segments from the end of `lost` on.
    sacked_above: u32,
    sacked: Ranges,
    /// The segment after the highest that earlier ACKs have SACKed.
    highest: u64,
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

    pub fn last_sent(&self) -> Option<Time> {
        self.entries.back().map(|entry| entry.sent())
    }

    pub fn sacked_above(&self) -> u32 {
        self.sacked_above
    }

    /// The segments that are neither acknowledged nor SACKed.
    pub fn missing(&self) -> impl Iterator<Item = u64> {
        (self.first..).zip(&self.entries).filter_map(|(seq, entry)| (!entry.is(Entry::SACKED)).then_some(seq))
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
        self.skip_sacked();
        seq
    }

    /// Records that the last segment which is not SACKed is sent again without being lost, and returns its number.
    pub fn resend_last(&mut self, now: Time) -> u64 {
        if self.has_lost() {
            return self.resend(now);
        }
        let index = self.entries.iter().rposition(|entry| !entry.is(Entry::SACKED)).unwrap_or_default();
        self.entries[index] = Entry(now.0 | Entry::RESENT);
        self.first + index as u64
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
            if entry.is(Entry::SACKED) {
                self.sacked_above -= u32::from(self.first >= self.lost.end);
            } else {
                self.pipe -= u64::from(self.first >= self.lost.end || entry.is(Entry::RESENT));
                delivery.add_among(entry, self.first, self.highest, extent);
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
                delivery.add_among(*entry, seq, self.highest, extent);
                self.pipe -= u64::from(seq >= self.lost.end || entry.is(Entry::RESENT));
                *entry = Entry(entry.sent().0 | Entry::SACKED);
                self.sacked_above += u32::from(seq >= self.lost.end);
            }
        });
        self.skip_sacked();
    }

    /// All of an ACK's blocks have been taken in.
    pub fn note_highest(&mut self) {
        self.highest = self.sacked.end().unwrap_or(self.highest);
    }

    /// `IsLost`: gives up on each hole that has `threshold` SACKed segments above it, and says whether there was any.
    pub fn detect_loss(&mut self, threshold: u32) -> bool {
        let pipe_before = self.pipe;
        while self.sacked_above >= threshold {
            self.lose_next();
        }
        self.skip_sacked();
        self.pipe < pipe_before
    }

    /// RACK: gives up on each segment that was sent before one sent at `delivered`, if it `is_overdue`. Returns when the first
    /// that is not yet overdue was sent, or else never.
    pub fn detect_loss_by(&mut self, delivered: Time, is_overdue: impl Fn(Time) -> bool) -> Time {
        let mut straggler = Time::NEVER;
        while let Some(&entry) = self.entries.get((self.lost.end.max(self.first) - self.first) as usize) {
            if !entry.is(Entry::SACKED) {
                if entry.sent() > delivered || (entry.sent() == delivered && self.sacked_above == 0) {
                    break;
                } else if !is_overdue(entry.sent()) {
                    straggler = entry.sent();
                    break;
                }
            }
            self.lost = self.lost.start.max(self.first)..self.lost.end.max(self.first);
            self.lose_next();
        }
        self.skip_sacked();
        straggler
    }

    fn lose_next(&mut self) {
        let entry = &mut self.entries[(self.lost.end - self.first) as usize];
        if entry.is(Entry::SACKED) {
            self.sacked_above -= 1;
        } else {
            entry.lose();
            self.pipe -= 1;
        }
        self.lost.end += 1;
    }

    /// Whether the copy of a lost segment that was sent again at `sent` may still arrive.
    pub fn is_on_its_way_again(&self, seq: u64, sent: Time) -> bool {
        (self.first..self.lost.end).contains(&seq)
            && self.entries[(seq - self.first) as usize].0 == sent.0 | Entry::RESENT
    }

    /// Gives up on such a copy.
    pub fn lose_again(&mut self, seq: u64) {
        self.entries[(seq - self.first) as usize].lose();
        (self.lost.start, self.pipe) = (self.lost.start.min(seq), self.pipe - 1);
    }

    /// After a timeout, all that is not SACKed is lost. Receivers here never renege, so SACKs stand.
    pub fn lose_all(&mut self) {
        self.entries.iter_mut().for_each(Entry::lose);
        (self.lost, self.pipe, self.sacked_above) = (self.first..self.next(), 0, 0);
        self.skip_sacked();
    }

    /// Forgets what is outstanding.
    pub fn clear(&mut self) {
        if self.flight() > 0 {
            *self = Self { first: self.next(), ..Self::default() };
        }
    }

    fn skip_sacked(&mut self) {
        let needs_no_copy = |entry: Entry| entry.is(Entry::SACKED) || entry.is(Entry::RESENT);
        while self.has_lost() && needs_no_copy(self.entries[(self.lost.start - self.first) as usize]) {
            self.lost.start += 1;
        }
    }
}
