//! The FIFO port that needs no event of its own.
//!
//! It notes when each waiting packet will start onto the link, and forgets those that have started only when
//! it must. Until then its depth is an upper bound, and while that stays under the port's peak, its limit and
//! its ECN threshold, none of the three can be affected. So most packets pass without a loop or a branch that
//! depends on the queue, which is what a processor cannot predict.

use std::hint::select_unpredictable;

use tidegate_units::Time;

use super::{Admission, Depth, Pool, Port};
use crate::schedule::Outbox;
use crate::{Loss, Packet};

/// When a packet starts onto the link.
#[derive(Clone, Copy, Default)]
pub(super) struct Departure {
    pub start: Time,
    pub bytes: u16,
}

impl<B: Copy + Default> Port<B> {
    /// Accepts a packet and says when it starts, if that takes no look at the queue.
    #[inline(always)]
    pub(super) fn accept_quickly(&mut self, now: Time, bytes: u16, pool: &mut Pool) -> Option<Time> {
        // A link that is free has nothing waiting, whatever the notes say.
        let waits = self.busy_until > now;
        let depth = select_unpredictable(waits, self.depth.with(bytes), Depth::default());
        let start = select_unpredictable(waits, self.busy_until, now);
        if depth.exceeds(self.calm) {
            return None;
        }
        // A packet that does not wait is noted in the place of the last one forgotten.
        *self.departures.get_mut(self.forgotten as usize + depth.packets() as usize)? = Departure { start, bytes };
        pool.headroom += i64::from(self.depth.bytes()) - i64::from(depth.bytes());
        self.depth = depth;
        self.meter.on_wait(bytes, start - now);
        Some(start)
    }

    #[inline]
    pub(super) fn offer_eager(&mut self, now: Time, mut packet: Packet<B>, pool: &mut Pool, out: &mut Outbox<B>) -> Admission {
        self.retire(now, pool);
        if self.forgotten as usize + self.depth.packets() as usize + 1 >= self.departures.len() {
            self.make_room();
        }
        let (start, bytes) = (self.busy_until.max(now), packet.bytes());
        if start > now {
            if !self.depth.has_room(bytes, self.limit) {
                self.drops += 1;
                return out.lose(&packet, Loss::Overflow);
            }
            self.marks += u64::from(packet.mark_if(self.marker.is_congested(self.depth, now)));
            self.depth = self.depth.with(bytes);
            self.departures[self.forgotten as usize + self.depth.packets() as usize] = Departure { start, bytes };
            pool.headroom -= i64::from(bytes);
            if self.depth.exceeds(self.peak) {
                self.set_peak(self.peak.max(self.depth));
            }
            self.meter.on_wait(bytes, start - now);
        }
        self.transmit(start, &packet, out);
        Admission::Leaves(start)
    }

    pub(super) fn set_peak(&mut self, peak: Depth) {
        (self.peak, self.calm) = (peak, peak.min(self.limit).min(self.marker.quiet()));
    }

    /// The notes that have not been forgotten, oldest first. A held port has none.
    #[inline]
    pub(super) fn waiting(&self) -> &[Departure] {
        let first = self.forgotten as usize + 1;
        self.departures.get(first..first + self.depth.packets() as usize).unwrap_or_default()
    }

    /// Forgets the packets that have started onto the link by `now`.
    #[inline]
    pub(crate) fn retire(&mut self, now: Time, pool: &mut Pool) {
        let started = self.waiting().iter().take_while(|departure| departure.start <= now);
        let left = started.fold(self.depth, |depth, departure| depth.without(departure.bytes));
        self.forgotten += self.depth.packets() - left.packets();
        pool.headroom += i64::from(self.depth.bytes() - left.bytes());
        self.depth = left;
    }

    #[cold]
    fn make_room(&mut self) {
        let (first, count) = (std::mem::take(&mut self.forgotten) as usize, self.depth.packets() as usize);
        let mut departures = std::mem::take(&mut self.departures).into_vec();
        departures.drain(..first);
        departures.resize((departures.len() + first).max(2 * count + 16), Departure::default());
        self.departures = departures.into();
    }
}
