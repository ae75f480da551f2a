//! Ordering one shard's events for one window.

use tidegate_units::Time;

use super::Chunk;
use super::event::{self, Event, OFFSET_SHIFT};

/// Below this many events, comparing beats counting.
const FEW: usize = 24;
const BINS: usize = 256;

/// A radix sort by coarse time and then by node, which leaves few events to compare.
pub(super) struct Sorter<B> {
    /// Takes a key down to its node and the top bits of its time.
    coarse_shift: u32,
    by_time: Vec<Event<B>>,
    sorted: Vec<Event<B>>,
}

impl<B: Copy + Default> Sorter<B> {
    pub fn new(width: Time) -> Self {
        let time_bits = u64::BITS - (width.0 - 1).leading_zeros();
        let coarse_shift = OFFSET_SHIFT + time_bits.saturating_sub(BINS.ilog2());
        Self { coarse_shift, by_time: Vec::new(), sorted: Vec::new() }
    }

    #[inline]
    pub fn sort(&mut self, chunks: &[Chunk<B>]) -> &mut [Event<B>] {
        let count = chunks.iter().map(Vec::len).sum();
        if self.sorted.len() < count {
            self.sorted.resize(count, Event::default());
            self.by_time.resize(count, Event::default());
        }
        let (by_time, sorted) = (&mut self.by_time[..count], &mut self.sorted[..count]);
        if count < FEW {
            sorted.iter_mut().zip(chunks.iter().flatten()).for_each(|(slot, event)| *slot = *event);
            sorted.sort_unstable_by_key(|event| event.key);
            return sorted;
        }

        let shift = self.coarse_shift;
        let time_bin = |event: &Event<B>| (event.key >> shift) as usize % BINS;
        let (mut time_starts, mut node_starts) = ([0u32; BINS], [0u32; BINS]);
        for chunk in chunks {
            for event in chunk {
                time_starts[time_bin(event)] += 1;
                node_starts[event::node(event.key)] += 1;
            }
        }
        let (mut time_sum, mut node_sum) = (0, 0);
        for (time, node) in time_starts.iter_mut().zip(&mut node_starts) {
            time_sum += std::mem::replace(time, time_sum);
            node_sum += std::mem::replace(node, node_sum);
        }
        for chunk in chunks {
            scatter(chunk, by_time, &mut time_starts, time_bin);
        }
        scatter(by_time, sorted, &mut node_starts, |event| event::node(event.key));
        settle_ties(sorted, shift);
        sorted
    }
}

#[inline(always)]
fn scatter<B: Copy>(
    from: &[Event<B>],
    to: &mut [Event<B>],
    starts: &mut [u32; BINS],
    bin: impl Fn(&Event<B>) -> usize,
) {
    for event in from {
        let start = &mut starts[bin(event)];
        to[*start as usize] = *event;
        *start += 1;
    }
}

/// Sorts each run of one node and one coarse time that is out of order.
fn settle_ties<B>(events: &mut [Event<B>], shift: u32) {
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
