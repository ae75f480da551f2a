//! The connection's own sequence space: what is acknowledged, what the receiver has room for, and what must go again.

use std::collections::VecDeque;

use crate::mptcp::{Config, Header};
use crate::segment::Extent;

pub(super) struct Stream {
    pub extent: Extent,
    /// The first segment that is not acknowledged in order, and the first that was never sent.
    pub acknowledged: u64,
    next: u64,
    /// The segments that the receiver's buffer holds.
    room: u64,
    /// Segments for any subflow but the one that has them.
    again: VecDeque<(u64, u8)>,
    /// Segments below this have had their chance of a rescue.
    rescued: u64,
    pub reinjections: u64,
}

impl Stream {
    pub fn new(extent: Extent, config: &Config) -> Self {
        let room = (config.receive_buffer / u64::from(extent.framing.mss)).clamp(1, Header::MOST_AHEAD);
        Self { extent, acknowledged: 0, next: 0, room, again: VecDeque::new(), rescued: 0, reinjections: 0 }
    }

    #[inline]
    pub fn is_complete(&self) -> bool {
        self.acknowledged == self.extent.segments
    }

    /// The payload that it has never sent, unless it is endless.
    pub fn bytes_left(&self) -> Option<u64> {
        self.extent.payload_from(self.next)
    }

    pub fn bytes_sent(&self) -> u64 {
        self.next * u64::from(self.extent.framing.mss)
    }

    #[inline]
    fn limit(&self) -> u64 {
        self.extent.segments.min(self.acknowledged + self.room)
    }

    /// Returns whether that is news.
    #[inline]
    pub fn acknowledge(&mut self, data: u64) -> bool {
        let before = self.acknowledged;
        self.acknowledged = before.max(data.min(self.next));
        self.drop_acknowledged();
        self.acknowledged > before
    }

    #[inline]
    fn drop_acknowledged(&mut self) {
        while self.again.pop_front_if(|&mut (data, _)| data < self.acknowledged).is_some() {}
    }

    /// A bit for each subflow that would be given a segment. They take others' only if they `may_repeat`.
    #[inline]
    pub fn takers(&self, may_repeat: bool) -> u32 {
        if self.next < self.limit() {
            return u32::MAX;
        }
        self.again.front().filter(|_| may_repeat).map_or(0, |(_, holder)| !(1 << holder))
    }

    /// Whether there is one for a subflow that sends everything itself, and has come to `own_next`.
    #[inline]
    pub fn has_from(&self, own_next: u64) -> bool {
        own_next.max(self.acknowledged) < self.limit()
    }

    #[inline]
    fn is_repeated_by(&self, subflow: u8, may_repeat: bool) -> bool {
        may_repeat && self.again.front().is_some_and(|&(_, holder)| holder != subflow)
    }

    /// The segment for `subflow`.
    #[inline]
    pub fn take(&mut self, subflow: u8, may_repeat: bool, own_next: Option<&mut u64>) -> Option<u64> {
        if own_next.is_none() && self.is_repeated_by(subflow, may_repeat) {
            let (data, _) = self.again.pop_front()?;
            self.reinjections += 1;
            self.drop_acknowledged();
            return Some(data);
        }
        let data = own_next.as_deref().map_or(self.next, |&own| own.max(self.acknowledged));
        if data >= self.limit() {
            return None;
        }
        own_next.into_iter().for_each(|own| *own = data + 1);
        self.next = self.next.max(data + 1);
        Some(data)
    }

    /// A subflow has stalled with these segments, or is too slow.
    pub fn offer_again(&mut self, subflow: u8, missing: impl Iterator<Item = u64>) {
        self.take_back(subflow);
        self.again.extend(missing.filter(|&data| data >= self.acknowledged).map(|data| (data, subflow)));
    }

    /// A subflow will see to its own segments.
    pub fn take_back(&mut self, subflow: u8) {
        self.again.retain(|&(_, holder)| holder != subflow);
        self.drop_acknowledged();
    }

    /// Whether the receiver's buffer holds it back, behind a segment that has not been looked into.
    #[inline]
    pub fn wants_rescue(&self) -> bool {
        self.next == self.acknowledged + self.room
            && self.rescued <= self.acknowledged
            && self.again.is_empty()
    }

    /// That segment has been, and so has all that is now to go again.
    pub fn note_rescue(&mut self) {
        self.rescued = self.again.back().map_or(0, |&(data, _)| data).max(self.acknowledged) + 1;
    }
}
