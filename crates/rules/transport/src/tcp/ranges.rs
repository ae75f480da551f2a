//! A set of sequence numbers, kept as sorted runs.

use std::collections::VecDeque;
use std::ops::Range;

/// Runs that neither overlap nor touch.
#[derive(Debug, Default)]
pub(super) struct Ranges(VecDeque<Range<u64>>);

impl Ranges {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The place of the first run that ends at `end` or later. That is most often the last.
    #[inline(always)]
    fn first_to_reach(&self, end: u64) -> usize {
        let (older, newer) = self.0.as_slices();
        let (before, runs) =
            if newer.first().is_some_and(|run| run.end < end) { (older.len(), newer) } else { (0, older) };
        match runs {
            [.., previous, last] if previous.end < end => before + runs.len() - usize::from(last.end >= end),
            _ => before + runs.partition_point(|run| run.end < end),
        }
    }

    /// Adds `range`, and tells `on_new` each part of it that was absent.
    pub fn insert(&mut self, range: Range<u64>, mut on_new: impl FnMut(Range<u64>)) {
        let first = self.first_to_reach(range.start);
        let (mut merged, mut covered, mut touched) = (range.clone(), range.start, 0);
        for run in self.0.range(first..).take_while(|run| run.start <= range.end) {
            if covered < run.start {
                on_new(covered..run.start);
            }
            covered = run.end;
            merged = merged.start.min(run.start)..merged.end.max(run.end);
            touched += 1;
        }
        if covered < range.end {
            on_new(covered..range.end);
        }
        if touched == 0 {
            self.0.insert(first, merged);
            return;
        }
        self.0[first] = merged;
        if touched > 1 {
            self.0.drain(first + 1..first + touched);
        }
    }

    /// The number after the highest.
    pub fn end(&self) -> Option<u64> {
        self.0.back().map(|run| run.end)
    }

    /// The run that holds `seq`.
    #[inline]
    pub fn run_at(&self, seq: u64) -> Option<Range<u64>> {
        self.0.get(self.first_to_reach(seq + 1)).filter(|run| run.start <= seq).cloned()
    }

    /// Forgets the runs that start at or below `seq`, and returns the first absent number from `seq` on.
    pub fn advance(&mut self, mut seq: u64) -> u64 {
        while let Some(run) = self.0.pop_front_if(|run| run.start <= seq) {
            seq = seq.max(run.end);
        }
        seq
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use rand::RngExt;
    use tidegate_units::random::Seed;

    use super::*;

    #[test]
    fn ranges_agree_with_a_plain_set() {
        for seed in 0..200 {
            let mut random = Seed(seed).stream();
            let (mut ranges, mut plain) = (Ranges::default(), BTreeSet::new());
            for _ in 0..30 {
                let start = random.random_range(0..100);
                let range = start..start + random.random_range(1..12);
                let mut reported = Vec::new();
                ranges.insert(range.clone(), |new| reported.extend(new));
                assert_eq!(reported, range.filter(|&seq| plain.insert(seq)).collect::<Vec<_>>());
            }
            for seq in 0..120 {
                assert_eq!(ranges.run_at(seq).is_some(), plain.contains(&seq));
            }
            assert_eq!(Some(ranges.advance(50)), (50..).find(|seq| !plain.contains(seq)));
        }
    }
}
