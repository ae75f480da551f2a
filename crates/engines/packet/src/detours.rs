//! Where and when packets were detoured, in a bounded number of counts however long the run turns out to be.

use foldhash::HashMap;
use tidegate_units::Time;

/// Past this many counts, or four for each switch, the intervals double.
const MAX_COUNTS: usize = 16_384;

/// Each switch's detours in each interval in which it made any.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Detours {
    interval: Time,
    max_counts: usize,
    /// By the interval's number and the switch.
    counts: HashMap<(u64, u32), u64>,
}

/// One switch over one interval.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DetourCount {
    /// When the interval starts.
    pub start: Time,
    /// When it ends.
    pub end: Time,
    /// The switch's node number.
    pub switch: u32,
    /// How many packets it detoured.
    pub detours: u64,
}

impl Detours {
    pub(crate) fn new(interval: Time, switches: usize) -> Self {
        Self { interval, max_counts: MAX_COUNTS.max(4 * switches), counts: HashMap::default() }
    }

    pub(crate) fn add(&mut self, at: Time, switch: u32) {
        *self.counts.entry((at.0 / self.interval.0, switch)).or_default() += 1;
        while self.counts.len() > self.max_counts {
            self.interval += self.interval;
            for ((number, switch), count) in std::mem::take(&mut self.counts) {
                *self.counts.entry((number / 2, switch)).or_default() += count;
            }
        }
    }

    /// In order of time and switch. The warm-up is included.
    pub fn counts(&self) -> Vec<DetourCount> {
        let count = |(&(number, switch), &detours): (&(u64, u32), &u64)| {
            let start = self.interval * number;
            DetourCount { start, end: start + self.interval, switch, detours }
        };
        let mut counts: Vec<_> = self.counts.iter().map(count).collect();
        counts.sort_unstable_by_key(|count| (count.start, count.switch));
        counts
    }
}
