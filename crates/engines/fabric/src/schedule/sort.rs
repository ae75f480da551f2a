//! Ordering one shard's events for one window. Nodes are independent, so only each node's own events need to
//! end up in the order of their keys.

use super::Chunk;
use super::event::{Event, MAX_NODES};

/// Below this many events, comparing beats counting.
const FEW: usize = 16;
/// From this many, a second pass brings each node's events together, which spares the cache.
const MANY: usize = 1_024;
const BINS: usize = 256;
/// Below this many, a quarter of the bins are enough.
const SOME: usize = 48;

/// A counting sort by coarse time, which leaves few events to compare.
pub(super) struct Sorter<B> {
    by_time: Vec<Event<B>>,
    by_node: Vec<Event<B>>,
}

/// Whether each node's events are in order already, as those of hosts with one link mostly are.
#[inline]
pub(super) fn is_in_order<B>(chunks: &[Chunk<B>]) -> bool {
    if let [few] = chunks
        && few.len() <= 4
    {
        return few.is_sorted_by_key(|event| event.key);
    }
    let mut latest = [0; MAX_NODES];
    chunks.iter().all(|chunk| first_late(chunk, &mut latest).is_none())
}

/// The first event that belongs before the latest of its node.
#[inline(always)]
fn first_late<B>(events: &[Event<B>], latest: &mut [u64; MAX_NODES]) -> Option<usize> {
    let mut is_late = |event: &Event<B>| std::mem::replace(&mut latest[event.node()], event.key) > event.key;
    // In groups, which the compiler unrolls.
    let (groups, rest) = events.as_chunks::<4>();
    for (index, group) in groups.iter().enumerate() {
        if let Some(found) = group.iter().position(&mut is_late) {
            return Some(4 * index + found);
        }
    }
    rest.iter().position(is_late).map(|found| 4 * groups.len() + found)
}

impl<B: Copy + Default> Sorter<B> {
    pub fn new() -> Self {
        Self { by_time: Vec::new(), by_node: Vec::new() }
    }

    #[inline(never)]
    pub fn sort(&mut self, chunks: &[Chunk<B>]) -> &mut [Event<B>] {
        let count = chunks.iter().map(Vec::len).sum();
        let by_time = sized(&mut self.by_time, count);
        if count < FEW {
            let mut slots = by_time.iter_mut();
            chunks
                .iter()
                .for_each(|chunk| chunk.iter().zip(&mut slots).for_each(|(event, slot)| *slot = *event));
            settle_few(by_time);
            return by_time;
        }

        if count < SOME {
            distribute(chunks, by_time, &mut [0; 64], |event| event.coarse_time() / (BINS / 64));
            settle_few(by_time);
            return by_time;
        }
        let mut starts = [0; BINS];
        distribute(chunks, by_time, &mut starts, Event::coarse_time);
        if count < MANY {
            settle_bins(by_time, &starts);
            return by_time;
        }
        let by_node = sized(&mut self.by_node, count);
        distribute(&[by_time], by_node, &mut [0; BINS], Event::node);
        settle_runs(by_node);
        by_node
    }
}

fn sized<B: Copy + Default>(buffer: &mut Vec<Event<B>>, count: usize) -> &mut [Event<B>] {
    if buffer.len() < count {
        buffer.resize(count, Event::default());
    }
    &mut buffer[..count]
}

/// A stable counting sort. `starts` comes in as zeros and is left with where each bin starts.
#[inline(always)]
fn distribute<B: Copy, const N: usize>(
    from: &[impl AsRef<[Event<B>]>],
    to: &mut [Event<B>],
    starts: &mut [u32; N],
    bin: impl Fn(&Event<B>) -> usize,
) {
    for chunk in from {
        chunk.as_ref().iter().for_each(|event| starts[bin(event)] += 1);
    }
    let mut sum = 0;
    // In groups, which the compiler unrolls.
    for group in starts.as_chunks_mut::<16>().0 {
        for count in group {
            sum += *count;
            *count = sum;
        }
    }
    for chunk in from.iter().rev() {
        for event in chunk.as_ref().iter().rev() {
            let start = &mut starts[bin(event)];
            *start -= 1;
            to[*start as usize] = *event;
        }
    }
}

/// An insertion sort by time, of events that are nearly in order.
#[inline(always)]
fn settle_few<B: Copy>(events: &mut [Event<B>]) {
    for next in 1..events.len() {
        let (event, mut place) = (events[next], next);
        while place > 0 && events[place - 1].after_node() > event.after_node() {
            events[place] = events[place - 1];
            place -= 1;
        }
        events[place] = event;
    }
}

/// Sorts each bin of time in which some node's events are out of order.
#[inline(always)]
fn settle_bins<B>(events: &mut [Event<B>], starts: &[u32; BINS]) {
    let (mut latest, mut done) = ([0; MAX_NODES], 0);
    while let Some(found) = first_late(&events[done..], &mut latest) {
        let bin = events[done + found].coarse_time();
        done = starts.get(bin + 1).map_or(events.len(), |&next| next as usize);
        events[starts[bin] as usize..done].sort_unstable_by_key(|event| event.key);
    }
}

/// Sorts each run of one node and one coarse time that is out of order.
fn settle_runs<B>(events: &mut [Event<B>]) {
    let mut done = 0;
    while let Some(found) = events[done..].windows(2).position(|pair| pair[0].key > pair[1].key) {
        let at = done + found;
        let coarse = (events[at].node(), events[at].coarse_time());
        let in_run = |event: &&Event<B>| (event.node(), event.coarse_time()) == coarse;
        let start = at - events[..at].iter().rev().take_while(in_run).count();
        done = at + events[at..].iter().take_while(in_run).count();
        events[start..done].sort_unstable_by_key(|event| event.key);
    }
}
