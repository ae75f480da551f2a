//! The loop that runs one shard for one window.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tidegate_units::Time;

use super::event::{Address, Event, MAX_NODES};
use super::sort::{self, Sorter};
use super::{Calendar, Chunk};
use crate::port::Admission;
use crate::{Detour, Loss, Packet};

/// From about this many shards, the fabric no longer fits the cache of a core.
const PREFETCH_SHARDS: usize = 24;

/// The nodes of one shard. `node` counts from the shard's first.
pub trait Nodes<B> {
    /// Runs some of a step's events, each after [`Outbox::catch_up`]. Each node's are in order.
    fn run(&mut self, events: &mut [Event<B>], out: &mut Outbox<B>);

    /// Every event of the step has run.
    fn end_step(&mut self, _out: &mut Outbox<B>) {}

    /// Reads the memory that so many `events` are likely to need, and returns something that depends on all of
    /// it. In a large fabric a shard has left the cache between two windows, and a tight loop fetches it several
    /// times faster than the events would one by one.
    fn prefetch(&self, events: usize) -> u64;

    /// Calls [`crate::port::Port::fold_tally`] on every port, and returns the least answer.
    fn fold_tallies(&mut self) -> Time;

    /// A timer has fired. Timers cannot be cancelled, so it may be stale.
    fn wake(&mut self, node: usize, token: u32, now: Time, out: &mut Outbox<B>);
}

/// Where nodes put what they cause.
pub struct Outbox<B> {
    /// Events for later steps.
    pub calendar: Calendar<B>,
    /// Packets that were dropped, for the engine to collect.
    pub losses: Vec<(Packet<B>, Loss)>,
    /// Likewise those that were detoured.
    pub detours: Vec<Detour<B>>,
    /// The current step runs events before this time: the window's end, unless it is cut short.
    pub end: Time,
    /// Packets and timers that were sent one by one. They are filed together once the shard has run, which is faster.
    pub(crate) sent: Vec<(Time, Address, Packet<B>)>,
    /// Room for switches to note a block of events' ports and arrivals.
    pub(crate) scratch: (Vec<u32>, Vec<(Time, Address)>),
    /// For each node, the keys of the timers that were set during this step for this step.
    timers: [BinaryHeap<Reverse<u64>>; MAX_NODES],
    first_timer: [u64; MAX_NODES],
    /// The nodes that may have any.
    timed_nodes: Vec<usize>,
}

impl<B: Copy + Default> Outbox<B> {
    /// Sets a timer of the node that is running, for now or later.
    #[inline(never)]
    pub fn set_timer(&mut self, at: Time, timer: Address) {
        if at >= self.end {
            return self.sent.push((at, timer, Packet::blank()));
        }
        let key = self.calendar.clock().key(timer, at - self.calendar.base());
        let node = timer.node();
        if self.timers[node].is_empty() {
            self.timed_nodes.push(node);
        }
        self.timers[node].push(Reverse(key));
        self.first_timer[node] = self.first_timer[node].min(key);
    }

    /// Drops a packet.
    #[cold]
    pub fn lose(&mut self, packet: &Packet<B>, loss: Loss) -> Admission {
        self.losses.push((*packet, loss));
        Admission::Dropped
    }

    /// Fires the timers of the event's node that are due before it.
    #[inline(always)]
    pub fn catch_up(&mut self, event: &Event<B>, nodes: &mut impl Nodes<B>) {
        if self.first_timer[event.node()] < event.key {
            std::hint::cold_path();
            self.fire_timers(event.node(), event.key, nodes);
        }
    }

    #[inline(never)]
    fn fire_timers(&mut self, node: usize, before: u64, nodes: &mut impl Nodes<B>) {
        while self.first_timer[node] < before
            && let Some(Reverse(key)) = self.timers[node].pop()
        {
            self.first_timer[node] = self.timers[node].peek().map_or(u64::MAX, |next| next.0);
            let timer = Event::<B> { key, packet: Packet::blank() };
            nodes.wake(node, timer.token(), self.calendar.clock().time(&timer), self);
        }
    }
}

/// One thread's means of running shards.
pub struct Worker<B> {
    /// What its shards have caused.
    pub out: Outbox<B>,
    sorter: Sorter<B>,
    prefetches: bool,
}

impl<B: Copy + Default> Worker<B> {
    /// A worker that files events in `calendar`.
    pub fn new(calendar: Calendar<B>) -> Self {
        let (sorter, prefetches) = (Sorter::new(), calendar.shards() >= PREFETCH_SHARDS);
        let out = Outbox {
            calendar,
            losses: Vec::new(),
            detours: Vec::new(),
            sent: Vec::new(),
            scratch: Default::default(),
            end: Time::ZERO,
            timers: std::array::from_fn(|_| BinaryHeap::new()),
            first_timer: [u64::MAX; MAX_NODES],
            timed_nodes: Vec::new(),
        };
        Self { out, sorter, prefetches }
    }

    /// Runs the events in `inbox`, which belong to shard number `shard` and the current window.
    #[inline(never)]
    pub fn run(&mut self, shard: usize, inbox: &mut Vec<Chunk<B>>, nodes: &mut impl Nodes<B>) {
        let out = &mut self.out;
        let base = out.calendar.base();
        if out.end < base + out.calendar.width() {
            put_back_late_events(shard, inbox, out);
        }
        if self.prefetches {
            std::hint::black_box(nodes.prefetch(inbox.iter().map(Vec::len).sum()));
        }
        if sort::is_in_order(inbox) {
            for mut chunk in inbox.drain(..) {
                nodes.run(&mut chunk, out);
                out.calendar.recycle(chunk);
            }
        } else {
            let events = self.sorter.sort(inbox);
            inbox.drain(..).for_each(|chunk| out.calendar.recycle(chunk));
            nodes.run(events, out);
        }
        while let Some(node) = out.timed_nodes.pop() {
            out.fire_timers(node, u64::MAX, nodes);
        }
        nodes.end_step(out);
        out.calendar.push_all(out.sent.iter().map(|(at, to, packet)| (*at, *to, packet)));
        out.sent.clear();
    }
}

#[cold]
fn put_back_late_events<B: Copy + Default>(shard: usize, inbox: &mut [Chunk<B>], out: &mut Outbox<B>) {
    let (clock, end) = (out.calendar.clock(), out.end);
    for chunk in inbox {
        for late in chunk.extract_if(.., |event| clock.time(event) >= end) {
            out.calendar.push(clock.time(&late), Address::new(shard, late.key), &late.packet);
        }
    }
}
