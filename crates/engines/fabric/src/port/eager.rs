//! The FIFO port that needs no event of its own.
//!
//! It notes when each waiting packet will start onto the link, and forgets those that have started only when
//! it must. Until then its depth is an upper bound, and while that stays under the port's peak, its limit and
//! its ECN threshold, none of the three can be affected. So most packets pass without a loop or a branch that
//! depends on the queue, which is what a processor cannot predict.

use std::hint::select_unpredictable;

use tidegate_units::Time;

use super::{Admission, Depth, MAX_BUFFER_BYTES, Pool, Port};
use crate::schedule::Outbox;
use crate::{Loss, Packet};

/// When a packet starts onto the link.
#[derive(Clone, Copy, Default)]
pub(super) struct Note {
    pub start: Time,
    /// The port's `joined`, this packet included. Its count of packets is this note's index.
    pub joined: Depth,
}

impl<B: Copy + Default> Port<B> {
    /// Accepts a packet and says when it starts, if that takes no look at the queue.
    #[inline(always)]
    pub(super) fn admit_quickly(&mut self, now: Time, bytes: u16, pool: &mut Pool) -> Option<Time> {
        // A link that is free has nothing waiting, whatever the notes say. A packet that does not wait is
        // noted in the place of the last one forgotten.
        let waits = self.busy_until > now;
        let joined = select_unpredictable(waits, self.joined.with(bytes), self.left);
        let start = select_unpredictable(waits, self.busy_until, now);
        if joined.exceeds(self.calm) {
            return None;
        }
        *self.notes.get_mut(joined.packets() as usize)? = Note { start, joined };
        pool.headroom += i64::from(self.joined.bytes().wrapping_sub(joined.bytes()) as i32);
        self.joined = joined;
        self.meter.on_wait(bytes, start - now);
        Some(start)
    }

    #[cold]
    #[inline(never)]
    pub(super) fn admit_eager(&mut self, now: Time, packet: &mut Packet<B>, pool: &mut Pool, out: &mut Outbox<B>) -> Admission {
        self.retire(now, pool);
        if self.joined.packets() as usize + 1 >= self.notes.len() || u64::from(self.left.bytes()) > MAX_BUFFER_BYTES {
            self.make_room();
        }
        let (start, bytes, ahead) = (self.busy_until.max(now), packet.bytes(), self.depth());
        if start > now {
            if !ahead.has_room(bytes, self.limit) {
                self.drops += 1;
                return out.lose(packet, Loss::Overflow);
            }
            self.marks += u64::from(packet.mark_if(self.marker.is_congested(ahead, now)));
            self.joined = self.joined.with(bytes);
            self.notes[self.joined.packets() as usize] = Note { start, joined: self.joined };
            pool.headroom -= i64::from(bytes);
            self.meter.on_wait(bytes, start - now);
        }
        if self.depth().exceeds(self.peak) {
            self.set_peak(self.peak.max(self.depth()));
        }
        Admission::Leaves(start)
    }

    pub(super) fn set_peak(&mut self, peak: Depth) {
        (self.peak, self.calm) = (peak, self.left + peak.min(self.limit).min(self.marker.quiet()));
    }

    /// The notes that have not been forgotten, oldest first. A held port has none.
    #[inline]
    pub(super) fn waiting(&self) -> &[Note] {
        self.notes.get(self.left.packets() as usize + 1..self.joined.packets() as usize + 1).unwrap_or_default()
    }

    /// Forgets the packets that have started onto the link by `now`.
    #[inline(always)]
    pub(crate) fn retire(&mut self, now: Time, pool: &mut Pool) {
        const GLANCE: usize = 4;
        let (waiting, has_started) = (self.waiting(), |note: &Note| note.start <= now);
        // A queue that stays long loses only a packet or two between looks.
        let started = match waiting.first_chunk::<GLANCE>() {
            Some(first) if !has_started(&first[GLANCE - 1]) => first.iter().filter(|note| has_started(note)).count(),
            _ => waiting.partition_point(has_started),
        };
        if let Some(last) = self.notes.get(self.left.packets() as usize + started) {
            pool.headroom += i64::from((last.joined - self.left).bytes());
            (self.calm, self.left) = (self.calm - self.left + last.joined, last.joined);
        }
    }

    /// Until this time [`Port::retire`] finds nothing, whatever arrives.
    #[inline]
    pub(crate) fn next_start(&self) -> Time {
        self.waiting().first().map_or(self.busy_until, |note| note.start)
    }

    /// Reads the memory that the next packets will need, and returns something that depends on all of it.
    #[inline]
    pub fn prefetch(&self) -> u64 {
        let note = |depth: Depth, ahead: usize| self.notes.get(depth.packets() as usize + ahead).map_or(0, |note| note.start.0);
        note(self.left, 0) ^ note(self.joined, 0) ^ note(self.joined, 4) ^ self.marks
    }

    /// Counts anew from the last packet forgotten, and grows the notes to several times what waits.
    #[cold]
    fn make_room(&mut self) {
        let (depth, left) = (self.depth(), self.left);
        let mut notes = std::mem::take(&mut self.notes).into_vec();
        for index in 0..notes.len().min(depth.packets() as usize + 1) {
            let note = notes[left.packets() as usize + index];
            notes[index] = Note { joined: note.joined - left, ..note };
        }
        if notes.len() < 2 * depth.packets() as usize + 16 {
            notes.resize(3 * depth.packets() as usize + 16, Note::default());
        }
        (self.notes, self.joined, self.left) = (notes.into(), depth, Depth::default());
        self.set_peak(self.peak);
    }
}
