//! The FIFO port that needs no event of its own.

use std::collections::VecDeque;

use tidegate_units::Time;

use super::{Admission, Pool, Port};
use crate::schedule::Outbox;
use crate::{Loss, Packet};

/// When each waiting packet starts onto the link, and its size.
#[derive(Default)]
pub(super) struct Departures(VecDeque<(Time, u16)>);

impl Departures {
    pub fn iter(&self) -> impl Iterator<Item = (Time, u16)> {
        self.0.iter().copied()
    }
}

impl<B: Copy + Default> Port<B> {
    #[inline(always)]
    pub(super) fn offer_eager(
        &mut self,
        now: Time,
        mut packet: Packet<B>,
        pool: &mut Pool,
        out: &mut Outbox<B>,
    ) -> Admission {
        let start = self.busy_until.max(now);
        if start > now {
            self.retire(now, pool);
            let bytes = packet.bytes();
            if !self.depth.has_room(bytes, self.limit) {
                self.meter.drops += 1;
                return out.lose(packet, Loss::Overflow);
            }
            self.meter.marks += u64::from(packet.mark_if(self.marker.is_congested(self.depth, now)));
            self.departures.0.push_back((start, bytes));
            self.depth.add(bytes);
            pool.bytes += u64::from(bytes);
            self.meter.on_depth(self.depth);
            self.meter.on_wait(bytes, start - now);
        }
        self.transmit(start, packet, out);
        Admission::Leaves(start)
    }

    /// Forgets the packets that have started onto the link by `now`.
    #[inline]
    pub(crate) fn retire(&mut self, now: Time, pool: &mut Pool) {
        while let Some((_, bytes)) = self.departures.0.pop_front_if(|(start, _)| *start <= now) {
            self.depth.remove(bytes);
            pool.bytes -= u64::from(bytes);
        }
    }
}
