//! The general port, which holds its packets and so can reorder, pause, fail or change rate.

use tidegate_units::{ByteTime, Time};

use super::classes::Classes;
use super::meter::Meter;
use super::{Admission, Depth, MarkAt, Pool, Port, QueueConfig};
use crate::schedule::{Address, Outbox};
use crate::{Change, Loss, Packet};

pub(super) struct Held<B> {
    queue: Classes<B>,
    mark_at: MarkAt,
    is_down: bool,
    paused_until: Time,
    timer: Address,
    /// When the timer was last set for.
    wakes_at: Time,
}

impl<B> Held<B> {
    pub fn new(config: QueueConfig, timer: Address) -> Self {
        Self {
            queue: Classes::new(config.classes),
            mark_at: config.mark_at,
            is_down: false,
            paused_until: Time::ZERO,
            timer,
            wakes_at: Time::NEVER,
        }
    }
}

impl<B: Copy + Default> Port<B> {
    #[inline]
    pub(super) fn admit_held(
        &mut self,
        now: Time,
        packet: &mut Packet<B>,
        pool: &mut Pool,
        out: &mut Outbox<B>,
    ) -> Admission {
        let held = self.held.as_mut().expect("only a held port gets here");
        if held.is_down {
            return out.lose(packet, Loss::Unreachable);
        }
        if self.joined.packets() == 0 && self.busy_until.max(held.paused_until) <= now {
            self.meter.on_transmit(packet.bytes());
            return Admission::Leaves(now);
        }
        let (bytes, ahead) = (packet.bytes(), held.queue.depth_for(packet));
        if !self.joined.has_room(bytes, Depth::FULLEST) {
            self.tail.drops += 1;
            return out.lose(packet, Loss::Overflow);
        }
        if self.is_dropped(now, bytes, ahead, pool) {
            return out.lose(packet, Loss::Overflow);
        }
        let held = self.held.as_mut().expect("it is still held");
        if held.mark_at == MarkAt::Enqueue {
            self.marks += u64::from(packet.mark_if(self.marker.is_congested(ahead, now)));
        }
        held.queue.push(*packet);
        self.joined = self.joined.with(bytes);
        pool.headroom -= i64::from(bytes);
        self.peak = self.peak.max(self.joined);
        self.meter.on_join(Depth::default().with(bytes), now);
        self.set_timer(out);
        Admission::Held
    }

    /// The port's timer fired: sends the next packet if the link is free, or drops them all if it is down.
    /// `on_leave` sees each packet that stops waiting.
    #[inline]
    pub fn wake(
        &mut self,
        now: Time,
        pool: &mut Pool,
        out: &mut Outbox<B>,
        mut on_leave: impl FnMut(&Packet<B>, &mut Outbox<B>),
    ) {
        while let Some(held) = &mut self.held
            && (held.is_down || self.busy_until.max(held.paused_until) <= now)
            && let Some(mut packet) = held.queue.pop()
        {
            self.joined = self.joined.without(packet.bytes());
            pool.headroom += i64::from(packet.bytes());
            self.meter.on_wait(packet.bytes(), now);
            on_leave(&packet, out);
            if held.is_down {
                out.lose(&packet, Loss::Unreachable);
                continue;
            }
            if held.mark_at == MarkAt::Dequeue {
                let behind = held.queue.depth_for(&packet);
                self.marks += u64::from(packet.mark_if(self.marker.is_congested(behind, now)));
            }
            self.meter.on_transmit(packet.bytes());
            self.transmit(now, packet, out);
        }
        self.set_timer(out);
    }

    #[inline(always)]
    fn set_timer(&mut self, out: &mut Outbox<B>) {
        let Some(held) = &mut self.held else { return };
        let free_at = self.busy_until.max(held.paused_until);
        if self.joined.packets() > 0 && held.wakes_at != free_at {
            held.wakes_at = free_at;
            out.set_timer(free_at, held.timer);
        }
    }

    /// The packets that it holds. An eager port's are already in the calendar.
    pub fn held(&self) -> impl Iterator<Item = &Packet<B>> {
        self.held.iter().flat_map(|held| held.queue.iter())
    }

    /// Applies one of the network's changes, between windows.
    pub fn apply(&mut self, now: Time, change: Change, out: &mut Outbox<B>) {
        let held = self.held.as_mut().expect("a port that changes holds its packets");
        match change {
            Change::Down => held.is_down = true,
            Change::Up => held.is_down = false,
            Change::Rate(rate) => {
                self.meter.settle_busy(self.byte_time, &Meter::default());
                self.byte_time = ByteTime::new(rate);
            }
            Change::Pause(length) => held.paused_until = held.paused_until.max(now + length),
        }
        out.calendar.push(now, held.timer, &Packet::blank());
    }
}
