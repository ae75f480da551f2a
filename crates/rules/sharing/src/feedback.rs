//! What a tunnel's receiver tells its sender each period (Seawall, figure 6).
//!
//! The paper reports on one period. These are running totals, so that the next report makes up for a lost one.

use tidegate_units::{Rate, Time};

/// A tunnel's bytes on the wire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// Those that arrived.
    pub received: u64,
    /// The part of them that had an ECN mark.
    pub marked: u64,
    /// Those that were sent before them, and did not.
    pub lost: u64,
}

impl Counts {
    /// A packet that was late may have been counted as lost, so that count can fall.
    fn since(self, earlier: Self) -> Self {
        let received = self.received.saturating_sub(earlier.received);
        let marked = self.marked.saturating_sub(earlier.marked).min(received);
        Self { received, marked, lost: self.lost.saturating_sub(earlier.lost) }
    }
}

/// What a receiver lets one sender send.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Limit {
    /// Nothing.
    Block,
    /// Up to this rate.
    Cap(Rate),
    /// Its share.
    #[default]
    None,
}

/// One report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Feedback {
    /// When the receiver began to count, by its own clock.
    pub since: Time,
    /// When it reported, by the same clock.
    pub at: Time,
    /// Its totals.
    pub counts: Counts,
    /// Those of its previous report, for a sender that has heard none.
    pub previous: Counts,
    /// What it allows.
    pub limit: Limit,
}

impl Feedback {
    /// What it adds to a packet's headers.
    pub const BYTES: u16 = 48;

    /// What is new to a sender that last heard `heard`. `None` if this is no later than that.
    pub(crate) fn news(&self, heard: Option<&Self>) -> Option<Counts> {
        match heard {
            Some(heard) if (self.since, self.at) <= (heard.since, heard.at) => None,
            Some(heard) if self.since == heard.since => Some(self.counts.since(heard.counts)),
            _ => Some(self.counts.since(self.previous)),
        }
    }
}

/// A tunnel's receiving end.
#[derive(Clone, Copy, Debug)]
pub struct Reporter {
    since: Time,
    reported: (Time, Counts),
}

impl Reporter {
    /// For counts that are zero at `now`.
    pub fn new(now: Time) -> Self {
        Self { since: now, reported: (now, Counts::default()) }
    }

    /// Call it each period. There is a report if anything has arrived since the last.
    pub fn report(&mut self, now: Time, counts: Counts, limit: Limit) -> Option<Feedback> {
        (counts.received > self.reported.1.received).then(|| {
            let (_, previous) = std::mem::replace(&mut self.reported, (now, counts));
            Feedback { since: self.since, at: now, counts, previous, limit }
        })
    }

    /// How long it has had nothing to report.
    pub fn idle_for(&self, now: Time) -> Time {
        now.since(self.reported.0)
    }
}
