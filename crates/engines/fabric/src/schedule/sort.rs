//! Ordering one shard's events for one window. Nodes are independent, so only each node's own events need to
//! end up in the order of their keys.

use tidegate_units::Time;

use super::Chunk;
use super::event::{self, Event, MAX_NODES, OFFSET_SHIFT};

/// Below this many events, comparing beats counting.
const FEW: usize = 12;
/// From this many, a second pass brings each node's events together, which spares the cache.
const MANY: usize = 1_024;
const BINS: usize = 256;

/// A counting sort by coarse time, which leaves few events to compare.
pub(super) struct Sorter<B> {
    /// Takes a key down to its node and the top bits of its time.
    coarse_shift: u32,
    by_time: Vec<Event<B>>,
    by_node: Vec<Event<B>>,
}

impl<B: Copy + Default> Sorter<B> {
    pub fn new(width: Time) -> Self {
        let time_bits = u64::BITS - (width.0 - 1).leading_zeros();
        let coarse_shift = OFFSET_SHIFT + time_bits.saturating_sub(BINS.ilog2());
        Self { coarse_shift, by_time: Vec::new(), by_node: Vec::new() }
    }

    #[inline(never)]
    pub fn sort(&mut self, chunks: &[Chunk<B>]) -> &[Event<B>] {
        let count = chunks.iter().map(Vec::len).sum();
        let by_time = sized(&mut self.by_time, count);
        if count < FEW {
            by_time.iter_mut().zip(chunks.iter().flatten()).for_each(|(slot, event)| *slot = *event);
            by_time.sort_unstable_by_key(|event| event.key);
            return by_time;
        }

        let shift = self.coarse_shift;
        let time_bin = |key: u64| (key >> shift) as usize % BINS;
        let bin_ends = distribute(chunks, by_time, time_bin);
        if count < MANY {
            settle_bins(by_time, &bin_ends, time_bin);
            return by_time;
        }
        let by_node = sized(&mut self.by_node, count);
        distribute(&[by_time], by_node, event::node);
        settle_runs(by_node, shift);
        by_node
    }
}

fn sized<B: Copy + Default>(buffer: &mut Vec<Event<B>>, count: usize) -> &mut [Event<B>] {
    if buffer.len() < count {
        buffer.resize(count, Event::default());
    }
    &mut buffer[..count]
}

/// A stable counting sort. Returns where each bin ends.
#[inline(always)]
fn distribute<B: Copy>(from: &[impl AsRef<[Event<B>]>], to: &mut [Event<B>], bin: impl Fn(u64) -> usize) -> [u32; BINS] {
    let mut next = [0u32; BINS];
    for chunk in from {
        chunk.as_ref().iter().for_each(|event| next[bin(event.key)] += 1);
    }
    let mut sum = 0;
    for count in &mut next {
        sum += std::mem::replace(count, sum);
    }
    for chunk in from {
        for event in chunk.as_ref() {
            let next = &mut next[bin(event.key)];
            to[*next as usize] = *event;
            *next += 1;
        }
    }
    next
}

/// Sorts each bin of time in which some node's events are out of order.
#[inline(always)]
fn settle_bins<B>(events: &mut [Event<B>], bin_ends: &[u32; BINS], bin: impl Fn(u64) -> usize) {
    let (mut latest, mut done) = ([0; MAX_NODES], 0);
    let mut is_late = |event: &Event<B>| std::mem::replace(&mut latest[event::node(event.key)], event.key) > event.key;
    while let Some(found) = events[done..].iter().position(&mut is_late) {
        let bin = bin(events[done + found].key);
        done = bin_ends[bin] as usize;
        events[bin.checked_sub(1).map_or(0, |before| bin_ends[before] as usize)..done].sort_unstable_by_key(|event| event.key);
    }
}

/// Sorts each run of one node and one coarse time that is out of order.
fn settle_runs<B>(events: &mut [Event<B>], shift: u32) {
    let mut done = 0;
    while let Some(found) = events[done..].windows(2).position(|pair| pair[0].key > pair[1].key) {
        let at = done + found;
        let coarse = events[at].key >> shift;
        let in_run = |event: &&Event<B>| event.key >> shift == coarse;
        let start = at - events[..at].iter().rev().take_while(in_run).count();
        done = at + events[at..].iter().take_while(in_run).count();
        events[start..done].sort_unstable_by_key(|event| event.key);
    }
}
