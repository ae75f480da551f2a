//! The packets that a port holds, and so can reorder, pause, drop or send at another rate.
//!
//! They leave lazily: [`Port::advance`] sends those whose turn has come, each at its own time. The port's node calls
//! it before each arrival, and again before the window ends.

use tidegate_units::{ByteTime, Time};

use super::discipline::{AnyQueue, Entry};
use super::meter::Meter;
use super::{Admission, Depth, MarkAt, Pool, Port, QueueConfig};
use crate::schedule::{Address, Outbox};
use crate::{Change, Loss, Packet, Payload};

pub(super) struct Held<B> {
    pub queue: AnyQueue<B>,
    /// Whether it takes every packet. If not, those whose time is known at once go the eager way.
    pub is_general: bool,
    mark_at: MarkAt,
    pub is_down: bool,
    paused_until: Time,
    timer: Address,
    /// When the timer was last set for.
    wakes_at: Time,
}

impl<B: Payload> Held<B> {
    pub fn new(config: &QueueConfig, is_general: bool, timer: Address) -> Self {
        Self {
            queue: AnyQueue::new(config),
            is_general,
            mark_at: config.mark_at,
            is_down: false,
            paused_until: Time::ZERO,
            timer,
            wakes_at: Time::NEVER,
        }
    }

    /// How many of the first classes wait the eager way.
    pub fn eager_classes(&self) -> u8 {
        u8::from(!self.is_general && self.queue.first_is_fifo())
    }
}

impl<B: Payload> Port<B> {
    /// The port has advanced to `now`.
    #[inline]
    pub(super) fn admit_held(
        &mut self,
        now: Time,
        packet: &mut Packet<B>,
        ticket: u32,
        pool: &mut Pool,
        out: &mut Outbox<B>,
    ) -> Admission {
        let held = self.held.as_ref().expect("only a port that holds packets gets here");
        let (bytes, is_free) = (packet.bytes(), self.is_free(now));
        if packet.class() < self.eager_classes || (is_free && !held.is_general) {
            return self.admit_eager(now, packet, pool, out);
        } else if held.is_down {
            return out.lose(packet, Loss::Unreachable);
        } else if is_free {
            self.meter.on_transmit(bytes);
            return Admission::Leaves(now);
        }
        self.retire(now, pool);
        let Some(ahead) = self.find_room(now, packet, pool, out) else {
            return out.lose(packet, Loss::Overflow);
        };
        let held = self.held.as_mut().expect("it still does");
        if held.mark_at == MarkAt::Enqueue {
            self.marks += u64::from(packet.mark_if(self.marker.is_congested(ahead, now)));
        }
        held.queue.push(Entry { packet: *packet, ticket });
        self.backlog = self.backlog.with(bytes);
        pool.headroom -= i64::from(bytes);
        self.peak = self.peak.max(self.depth());
        self.meter.on_join(Depth::default().with(bytes), now);
        Admission::Held
    }

    /// Drops what must give way to `packet`, and returns what is then ahead of it. `None` if it is dropped itself.
    #[inline(always)]
    fn find_room(
        &mut self,
        now: Time,
        packet: &Packet<B>,
        pool: &mut Pool,
        out: &mut Outbox<B>,
    ) -> Option<Depth> {
        if !self.backlog.has_room(packet.bytes(), Depth::FULLEST) {
            self.tail.drops += 1;
            return None;
        }
        loop {
            let ahead = self.held.as_ref()?.queue.depth_for(packet);
            if !self.is_dropped(now, packet.bytes(), ahead, pool) {
                return Some(ahead);
            }
            let victim = self.held.as_mut()?.queue.push_out(packet)?.packet;
            self.on_wait_over(now, victim.bytes(), pool);
            out.lose(&victim, Loss::Overflow);
        }
    }

    #[inline(always)]
    fn on_wait_over(&mut self, at: Time, bytes: u16, pool: &mut Pool) {
        self.backlog = self.backlog.without(bytes);
        pool.headroom += i64::from(bytes);
        self.meter.on_wait(bytes, at);
    }

    /// Whether a packet could start onto the link at once.
    #[inline]
    pub(crate) fn is_free(&self, now: Time) -> bool {
        !self.is_busy(now)
            && !self.has_backlog()
            && self.held.as_ref().is_none_or(|held| held.paused_until <= now)
    }

    /// Whether it holds any packets.
    #[inline]
    pub(crate) fn has_backlog(&self) -> bool {
        self.backlog != Depth::default()
    }

    /// When the next packet that it holds leaves at the earliest, or [`Time::NEVER`].
    #[inline]
    pub(crate) fn next_departure(&self) -> Time {
        match &self.held {
            Some(held) if self.has_backlog() => self.busy_until.max(held.paused_until),
            _ => Time::NEVER,
        }
    }

    /// Sends the packets whose turn has come by `now`, or drops them all if the link is down. `on_leave` sees each
    /// with its ticket.
    #[inline]
    pub(crate) fn advance(
        &mut self,
        now: Time,
        pool: &mut Pool,
        out: &mut Outbox<B>,
        mut on_leave: impl FnMut(&Packet<B>, u32, &mut Outbox<B>),
    ) {
        while self.has_backlog()
            && let Some(held) = &mut self.held
            && let start = if held.is_down { now } else { self.busy_until.max(held.paused_until) }
            && start <= now
            && let Some(Entry { mut packet, ticket }) = held.queue.pop()
        {
            let is_down = held.is_down;
            if held.mark_at == MarkAt::Dequeue && !is_down {
                let behind = held.queue.depth_for(&packet);
                self.marks += u64::from(packet.mark_if(self.marker.is_congested(behind, start)));
            }
            // The notes of eager packets hold only while nothing else takes the link.
            self.retire(start, pool);
            self.on_wait_over(start, packet.bytes(), pool);
            on_leave(&packet, ticket, out);
            if is_down {
                out.lose(&packet, Loss::Unreachable);
            } else {
                self.meter.on_transmit(packet.bytes());
                self.transmit(start, packet, out);
            }
        }
    }

    /// The timer of a port that shares no memory has fired. `on_leave` sees each packet that stops waiting, with the
    /// ticket that it was offered with.
    #[inline]
    pub fn wake(
        &mut self,
        now: Time,
        out: &mut Outbox<B>,
        on_leave: impl FnMut(&Packet<B>, u32, &mut Outbox<B>),
    ) {
        self.advance(now, &mut Pool::default(), out, on_leave);
        self.set_timer(out);
    }

    /// Asks to be woken when the next packet that it holds may leave.
    #[inline(always)]
    pub(crate) fn set_timer(&mut self, out: &mut Outbox<B>) {
        let at = self.next_departure();
        if let Some(held) = self.held.as_mut().filter(|held| at != Time::NEVER && held.wakes_at != at) {
            held.wakes_at = at;
            out.set_timer(at, held.timer);
        }
    }

    /// The packets that it holds. Eager ones are already in the calendar.
    pub fn held(&self) -> impl Iterator<Item = &Packet<B>> {
        self.held.iter().flat_map(|held| held.queue.entries()).map(|entry| &entry.packet)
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
