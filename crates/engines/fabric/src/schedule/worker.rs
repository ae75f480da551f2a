//! The loop that runs one shard for one window.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tidegate_units::Time;

use super::event::{self, Address, MAX_WIDTH, OFFSET_SHIFT};
use super::sort::Sorter;
use super::{Calendar, Chunk};
use crate::port::Admission;
use crate::{Loss, Packet};

/// The nodes of one shard. `node` counts from the shard's first.
pub trait Nodes<B> {
    /// A packet has arrived in full.
    fn arrive(&mut self, node: usize, now: Time, packet: Packet<B>, out: &mut Outbox<B>);

    /// A timer has fired. Timers cannot be cancelled, so it may be stale.
    fn wake(&mut self, node: usize, token: u32, now: Time, out: &mut Outbox<B>);
}

/// Where nodes put what they cause.
pub struct Outbox<B> {
    /// Events for later windows.
    pub calendar: Calendar<B>,
    /// Packets that were dropped, for the engine to collect.
    pub losses: Vec<(Packet<B>, Loss)>,
    /// The current step runs events before this time: the window's end, unless it is cut short.
    pub end: Time,
    /// The keys of timers set during this step, for this step.
    timers: BinaryHeap<Reverse<u64>>,
    first_timer: u64,
}

impl<B: Copy + Default> Outbox<B> {
    /// Files an event for a later step.
    #[inline(always)]
    pub fn send(&mut self, at: Time, to: Address, packet: Packet<B>) {
        self.calendar.push(at, to, packet);
    }

    /// Sets a timer of the node that is running, for now or later.
    #[inline]
    pub fn set_timer(&mut self, at: Time, timer: Address) {
        if at >= self.end {
            return self.send(at, timer, Packet::default());
        }
        let key = timer.key | (at - self.calendar.base()).0 << OFFSET_SHIFT;
        self.timers.push(Reverse(key));
        self.first_timer = self.first_timer.min(key);
    }

    /// Drops a packet.
    #[cold]
    pub fn lose(&mut self, packet: Packet<B>, loss: Loss) -> Admission {
        self.losses.push((packet, loss));
        Admission::Dropped
    }

    #[inline(never)]
    fn fire_timers_before(&mut self, bound: u64, nodes: &mut impl Nodes<B>) {
        while self.first_timer < bound
            && let Some(Reverse(key)) = self.timers.pop()
        {
            self.first_timer = self.timers.peek().map_or(u64::MAX, |next| next.0);
            nodes.wake(event::node(key), event::token(key), self.calendar.base() + event::offset(key), self);
        }
    }
}

/// One thread's means of running shards.
pub struct Worker<B> {
    /// What its shards have caused.
    pub out: Outbox<B>,
    sorter: Sorter<B>,
}

impl<B: Copy + Default> Worker<B> {
    /// A worker that files events in `calendar`.
    pub fn new(calendar: Calendar<B>) -> Self {
        let sorter = Sorter::new(calendar.width());
        let out = Outbox {
            calendar,
            losses: Vec::new(),
            end: Time::ZERO,
            timers: BinaryHeap::new(),
            first_timer: u64::MAX,
        };
        Self { out, sorter }
    }

    /// Runs the events in `inbox`, which belong to shard number `shard` and the current window.
    #[inline(never)]
    pub fn run(&mut self, shard: usize, inbox: &mut Vec<Chunk<B>>, nodes: &mut impl Nodes<B>) {
        let out = &mut self.out;
        let base = out.calendar.base();
        if out.end < base + out.calendar.width() {
            put_back_late_events(shard, inbox, out);
        }
        let events = self.sorter.sort(inbox);
        inbox.drain(..).for_each(|chunk| out.calendar.recycle(chunk));
        for event in events {
            if out.first_timer < event.key {
                out.fire_timers_before(event.key, nodes);
            }
            let (node, now) = (event::node(event.key), base + event::offset(event.key));
            if event::is_arrival(event.key) {
                nodes.arrive(node, now, event.packet, out);
            } else {
                nodes.wake(node, event::token(event.key), now, out);
            }
        }
        if out.first_timer != u64::MAX {
            out.fire_timers_before(u64::MAX, nodes);
        }
    }
}

#[cold]
fn put_back_late_events<B: Copy + Default>(shard: usize, inbox: &mut [Chunk<B>], out: &mut Outbox<B>) {
    let (base, end) = (out.calendar.base(), out.end);
    for chunk in inbox {
        for late in chunk.extract_if(.., |event| base + event::offset(event.key) >= end) {
            let to = Address { key: late.key & !((MAX_WIDTH.0 - 1) << OFFSET_SHIFT), shard: shard as u32 };
            out.send(base + event::offset(late.key), to, late.packet);
        }
    }
}
