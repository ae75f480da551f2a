//! Adding up one figure over many hosts. SCC's tracker does it for the reference weights of a division's tunnels, and
//! Seawall's global controller for the rates of a tenant's entities.
//!
//! The paper does not say how a tracker is elected. Here all members know the same list of candidates, and report to the
//! first that answers.

use std::collections::BTreeMap;

use tidegate_units::{Rate, Time};

use crate::Control;
use crate::allocator::claim;

/// What a report or a tally adds to a packet's headers.
pub const MESSAGE_BYTES: u16 = 24;
/// Reports take no more than one part in this many of the tracker's link.
const SPACING: u64 = 50;
/// A candidate has failed when it has left this many reports unanswered for long enough.
const TRIES: u32 = 3;
/// The tallies that a running mean is over.
const MEMORY: f64 = 16.0;

/// A member's figure.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Report {
    /// Unique among the members.
    pub member: u64,
    /// The place in the list of the candidate that it is for.
    pub candidate: usize,
    /// When it was made, by the member's clock.
    pub at: Time,
    /// Zero takes the member out of the count.
    pub value: f64,
    /// How long until the next.
    pub interval: Time,
}

/// The answer to a report.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tally {
    candidate: usize,
    asked_at: Time,
    /// The sum of the other members' figures, and how many they are.
    others: (f64, u32),
    /// Whether the tracker has been at it long enough to have heard from all.
    is_settled: bool,
}

/// The tracker's side. It keeps nothing that the next reports would not restore.
pub struct Tracker {
    /// Each member's latest report, and when that expires.
    members: BTreeMap<u64, (Report, Time)>,
    sum: (f64, u32),
    since: Time,
}

impl Tracker {
    /// One that has heard nothing before `now`.
    pub fn new(now: Time) -> Self {
        Self { members: BTreeMap::new(), sum: (0.0, 0), since: now }
    }

    /// Takes in a report and answers it, unless it is no later than the member's last or makes no sense.
    pub fn on_report(&mut self, control: &Control, now: Time, report: &Report) -> Option<Tally> {
        let last = self.members.get(&report.member).map(|(last, _)| last);
        if last.is_some_and(|last| last.at >= report.at) || !(0.0..1e30).contains(&report.value) {
            return None;
        }
        let before = last.map_or(0.0, |last| last.value);
        let others = ((self.sum.0 - before).max(0.0), self.sum.1 - u32::from(before > 0.0));
        self.sum = (others.0 + report.value, others.1 + u32::from(report.value > 0.0));
        self.members
            .insert(report.member, (*report, now + report.interval * u64::from(TRIES) + control.patience()));
        let is_settled = now.since(self.since) > report.interval;
        Some(Tally { candidate: report.candidate, asked_at: report.at, others, is_settled })
    }

    /// Forgets the members that have gone silent. Returns whether any are left.
    pub fn tick(&mut self, now: Time) -> bool {
        self.members.retain(|_, (_, expires)| *expires > now);
        let values = self.members.values().map(|(report, _)| report.value).filter(|&value| value > 0.0);
        self.sum = values.fold((0.0, 0), |(sum, count), value| (sum + value, count + 1));
        !self.members.is_empty()
    }
}

/// A member's side.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    id: u64,
    /// The candidate that it takes for the tracker.
    elected: usize,
    /// How many reports that has not answered, and when the first was made.
    unanswered: (u32, Time),
    /// Its last report's figure, and when the next is due.
    reported: (f64, Time),
    rounds: usize,
    tally: Option<Tally>,
    /// The running mean of the others' sum.
    usual: f64,
}

impl Member {
    /// `id` is unique among the members.
    pub fn new(id: u64) -> Self {
        Self {
            id,
            elected: 0,
            unanswered: (0, Time::ZERO),
            reported: (0.0, Time::ZERO),
            rounds: 0,
            tally: None,
            usual: 0.0,
        }
    }

    /// The reports to send now, if any are due. While it uses a later candidate it also tries the earlier ones in turn, so
    /// that all members come back together.
    pub fn poll(
        &mut self,
        control: &Control,
        now: Time,
        value: f64,
        candidates: usize,
    ) -> impl Iterator<Item = Report> + use<> {
        let all_bytes = candidates as u64 * SPACING * u64::from(MESSAGE_BYTES + 40);
        let interval = control.period.max(control.fabric.line_rate.time_for(all_bytes));
        // Ticks come a little early or late.
        let is_due = now + control.period / 2 >= self.reported.1 && (value > 0.0 || self.reported.0 > 0.0);
        if is_due {
            if self.unanswered.0 >= TRIES && now.since(self.unanswered.1) >= control.patience() {
                (self.elected, self.unanswered.0) = ((self.elected + 1) % candidates, 0);
            }
            self.unanswered =
                (self.unanswered.0 + 1, if self.unanswered.0 == 0 { now } else { self.unanswered.1 });
            (self.reported, self.rounds) = ((value, now + interval), self.rounds + 1);
        }
        let (member, asked) = (self.id, [Some(self.elected), self.rounds.checked_rem(self.elected)]);
        let report = move |candidate| Report { member, candidate, at: now, value, interval };
        asked.into_iter().flatten().filter(move |_| is_due).map(report)
    }

    /// Takes in an answer.
    pub fn on_tally(&mut self, tally: &Tally) {
        if tally.candidate > self.elected || self.tally.is_some_and(|known| known.asked_at > tally.asked_at) {
            return;
        }
        (self.elected, self.unanswered.0) = (tally.candidate, 0);
        // A tracker that has only just begun knows too few.
        if tally.is_settled {
            let (sum, own) = (tally.others.0, self.reported.0);
            // The mean is of its own part. One of the sum would be ruled for long by a brief, huge figure.
            let weight = (own + self.usual) / (own + self.usual + (MEMORY - 1.0) * (own + sum));
            self.usual = if self.tally.is_some() && own > 0.0 {
                self.usual + (sum - self.usual) * weight
            } else {
                sum
            };
            self.tally = Some(*tally);
        }
    }

    /// SCC's equation 6.3: what the reference weights of its tunnels, which add up to `own`, are multiplied by so that
    /// those of the division add up to `weight`. Without a tracker it goes by the last tally, and before any
    /// it takes all the `candidates` to be like itself.
    ///
    /// The paper takes the others' latest sum. One short flow anywhere would then shake every tunnel's rate.
    pub fn scale(&self, weight: f64, own: f64, candidates: usize) -> f64 {
        weight / self.tally.map_or(own * candidates as f64, |_| own + self.usual)
    }

    /// Its part of a tenant's `cap`, by the rates that it and the others have reported. Until it has heard, that is an even
    /// part among all the `candidates`.
    pub fn part_of(&self, control: &Control, cap: Rate, candidates: usize) -> Rate {
        let own = self.reported.0;
        let part = match self.tally {
            Some(Tally { others: (sum, count), .. }) => claim(control, own, own + sum, count + 1),
            None => 1.0 / candidates as f64,
        };
        Rate((cap.0 as f64 * part) as u64)
    }
}
