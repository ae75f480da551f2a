//! The FIFO that needs no event of its own.
//!
//! It notes the running total of bytes as each waiting packet joins. Waiting packets leave back to back, so
//! that total and the time at which the link falls idle tell when each one starts.
//!
//! It forgets the packets that have started only when it must. Until then its depth is an upper bound, and
//! while that stays under the port's peak, its limit and its ECN threshold, none of the three can be affected.
//! So most packets pass without a loop or a branch that depends on the queue, which a processor cannot predict.

use std::hint::select_unpredictable;

use tidegate_units::Time;

use super::{Admission, Depth, MAX_BUFFER_BYTES, Pool, Port};
use crate::schedule::Outbox;
use crate::{Loss, Packet, Payload};

/// A queue that stays long loses only a few packets between two looks, and this many are compared at once.
const GLANCE: usize = 8;

impl<B: Payload> Port<B> {
    /// Accepts a packet and says when it starts, if that takes no look at the queue. It [may be eager](Port::may_be_eager).
    #[inline(always)]
    pub(crate) fn admit_quickly(&mut self, now: Time, bytes: u16, pool: &mut Pool) -> Option<Time> {
        // A link that is free has nothing waiting, whatever the notes say. A packet that does not wait
        // rewrites the note of the last one forgotten, with the same value.
        let waits = self.busy_until > now;
        let joined = select_unpredictable(waits, self.joined.with(bytes), self.left);
        let start = select_unpredictable(waits, self.busy_until, now);
        if joined.exceeds(self.calm) {
            return None;
        }
        *self.notes.get_mut(joined.packets() as usize)? = joined.bytes();
        pool.headroom += i64::from(self.joined.bytes().wrapping_sub(joined.bytes()) as i32);
        self.joined = joined;
        self.tally.add(bytes, start - now);
        Some(start)
    }

    #[cold]
    #[inline(never)]
    pub(crate) fn admit_eager(
        &mut self,
        now: Time,
        packet: &mut Packet<B>,
        pool: &mut Pool,
        out: &mut Outbox<B>,
    ) -> Admission {
        self.retire(now, pool);
        if self.joined.packets() as usize + GLANCE >= self.notes.len()
            || u64::from(self.left.bytes()) > MAX_BUFFER_BYTES
        {
            self.make_room();
        }
        let (bytes, ahead) = (packet.bytes(), self.eager_depth());
        if self.busy_until <= now {
            self.tally.add(bytes, Time::ZERO);
            return Admission::Leaves(now);
        }
        if self.is_dropped(now, bytes, ahead, pool) {
            return out.lose(packet, Loss::Overflow);
        }
        self.marks += u64::from(packet.mark_if(self.marker.is_congested(ahead, now)));
        self.joined = self.joined.with(bytes);
        self.notes[self.joined.packets() as usize] = self.joined.bytes();
        pool.headroom -= i64::from(bytes);
        if self.eager_depth().exceeds(self.safe) {
            self.meter.on_transmit(bytes);
            self.meter.on_wait(bytes, self.busy_until - now);
        } else {
            self.tally.add(bytes, self.busy_until - now);
        }
        if self.depth().exceeds(self.peak) {
            self.set_peak(self.peak.max(self.depth()));
        }
        Admission::Leaves(self.busy_until)
    }

    pub(super) fn set_peak(&mut self, peak: Depth) {
        (self.peak, self.calm) = (peak, self.left + peak.min(self.safe).min(self.marker.quiet()));
    }

    /// The notes from the last packet forgotten on. A general port has none.
    #[inline]
    fn live_notes(&self) -> &[u32] {
        self.notes.get(self.left.packets() as usize..=self.joined.packets() as usize).unwrap_or_default()
    }

    fn waiting_sizes(&self) -> impl Iterator<Item = u16> {
        self.live_notes().windows(2).map(|pair| (pair[1] - pair[0]) as u16)
    }

    /// When the packet on the link has been sent, if all that have started are forgotten.
    pub(super) fn first_start(&self) -> Time {
        self.waiting_sizes().fold(self.busy_until, |start, bytes| start - self.byte_time.of(bytes))
    }

    /// The start and the size of each packet that has not been forgotten.
    pub(super) fn waiting(&self) -> impl Iterator<Item = (Time, u16)> {
        self.waiting_sizes().scan(self.first_start(), |start, bytes| {
            Some((std::mem::replace(start, *start + self.byte_time.of(bytes)), bytes))
        })
    }

    /// Forgets the packets that have started onto the link by `now`.
    #[inline(always)]
    pub(super) fn retire(&mut self, now: Time, pool: &mut Pool) {
        if self.live_notes().len() < 2 {
            return;
        }
        let started =
            if self.byte_time.is_whole() { self.count_started(now) } else { self.walk_started(now) };
        let last = self.left.packets() + started;
        let left = Depth::new(last, self.notes[last as usize]);
        pool.headroom += i64::from((left - self.left).bytes());
        // Once the totals are large, `calm` stays behind, so that `make_room` runs before they overflow.
        if u64::from(left.bytes()) <= MAX_BUFFER_BYTES {
            self.calm = self.calm - self.left + left;
        }
        self.left = left;
    }

    #[inline(always)]
    fn count_started(&self, now: Time) -> u32 {
        let (notes, count) =
            (&self.notes[self.left.packets() as usize..], self.eager_depth().packets() as usize);
        // A packet has started if no more than `begun` bytes are ahead of it in the running total.
        let unsent = self.busy_until.since(now).0.div_ceil(self.byte_time.whole_picos());
        let begun = self.joined.bytes() as i32 - unsent as i32;
        let has_started = |before: &u32| *before as i32 <= begun;
        match notes.first_chunk::<GLANCE>() {
            Some(next) if count <= GLANCE || !has_started(&next[GLANCE - 1]) => (0..)
                .zip(next)
                .map(|(index, before)| u32::from(has_started(before) & (index < count as i32)))
                .sum(),
            _ => notes[..count].partition_point(has_started) as u32,
        }
    }

    /// At other rates each packet's time is rounded, so they must be added up. The sum carries over from the
    /// last call unless the queue has emptied since, so each packet is still visited at most twice.
    #[inline(never)]
    fn walk_started(&mut self, now: Time) -> u32 {
        // Only a packet that does not wait changes this.
        let unnoted = (self.meter.bytes() + self.tally.bytes()).wrapping_sub(self.joined.bytes().into());
        let known = self.known_start.as_deref().filter(|(then, _)| *then == unnoted);
        let (mut start, mut started) = (known.map_or_else(|| self.first_start(), |(_, start)| *start), 0);
        for bytes in self.waiting_sizes() {
            if start > now {
                break;
            }
            (start, started) = (start + self.byte_time.of(bytes), started + 1);
        }
        **self.known_start.get_or_insert_default() = (unnoted, start);
        started
    }

    /// Reads the memory that the next packets will need, and returns something that depends on all of it.
    #[inline]
    pub fn prefetch(&self) -> u64 {
        let note = |depth: Depth| self.notes.get(depth.packets() as usize).map_or(0, |&note| u64::from(note));
        note(self.left) ^ note(self.joined) ^ self.marks
    }

    /// Counts anew from the last packet forgotten, and grows the notes to several times what waits.
    #[cold]
    fn make_room(&mut self) {
        let (depth, left) = (self.eager_depth(), self.left);
        let mut notes = std::mem::take(&mut self.notes).into_vec();
        let (room, kept) = (notes.len(), depth.packets() as usize + 1);
        notes.drain(..left.packets() as usize);
        notes.truncate(kept);
        notes.iter_mut().for_each(|note| *note -= left.bytes());
        let room = if room < 2 * kept + GLANCE { 3 * kept + 3 * GLANCE } else { room };
        notes.reserve_exact(room - notes.len());
        notes.resize(room, 0);
        (self.notes, self.joined, self.left) = (notes.into(), depth, Depth::default());
        self.known_start = None;
        self.set_peak(self.peak);
    }
}
