//! One entity's share of one link: its control loop, and the clamp on what it does not use. Rates are in bits per second.

use tidegate_units::Time;

use crate::law::{Loop, Signal, Step};
use crate::{Control, Counts};

/// Marks come far more often than this where a link is shared.
const CLEAR_TURNS: u8 = 48;

pub(crate) struct Link {
    pub id: u64,
    pub weight: f64,
    /// While the law knows the entity's share this is that, even where the clamp or the line rate allows less.
    rate: f64,
    law: Loop,
    /// The feedback since the loop last turned, how many reports that was, and when it did.
    signal: Signal,
    reports: u32,
    turned_at: Time,
    /// The turns since one had a mark or a loss.
    clear_turns: u8,
    /// The bytes sent in this period, and the highest rate of late.
    pub used: u64,
    peak: f64,
    /// The tunnels that cross it, those that are awake, and the sum of their claims.
    pub tunnels: u32,
    pub awake: u32,
    pub claims: f64,
}

fn initial_rate(control: &Control, weight: f64) -> f64 {
    control.initial_rate.0 as f64 * weight.max(1.0)
}

impl Link {
    pub fn new(control: &Control, now: Time, id: u64, weight: f64) -> Self {
        Self {
            id,
            weight,
            rate: initial_rate(control, weight),
            law: Loop::new(control.settings.law),
            signal: Signal::default(),
            reports: 0,
            turned_at: now,
            clear_turns: 0,
            used: 0,
            peak: 0.0,
            tunnels: 0,
            awake: 0,
            claims: 0.0,
        }
    }

    /// Section 4.5: rate that is not used cannot be saved up.
    pub fn clamp(&self, control: &Control) -> f64 {
        (control.settings.clamp * self.peak).min(control.line_rate()).max(initial_rate(control, self.weight))
    }

    /// What the entity may send over it.
    pub fn share(&self, control: &Control) -> f64 {
        self.rate.min(self.clamp(control))
    }

    /// Whether it has lately met congestion, or is too new to tell.
    pub fn is_contested(&self) -> bool {
        self.clear_turns < CLEAR_TURNS
    }

    /// Whether it has learnt something that a new loop would not know.
    pub fn knows_share(&self) -> bool {
        self.law.knows_share()
    }

    pub fn set_weight(&mut self, weight: f64) {
        if self.law.knows_share() {
            self.rate *= weight / self.weight;
        }
        self.weight = weight;
    }

    /// The loop turns as soon as all its tunnels have reported, which the paper leaves until the next tick. Returns
    /// whether it has.
    pub fn on_feedback(&mut self, control: &Control, now: Time, news: Counts) -> bool {
        self.signal.add(news);
        self.reports += 1;
        if self.reports >= self.awake {
            self.turn(control, now, 0.5);
        }
        self.reports == 0
    }

    /// A tunnel has sent `bytes` in this period, and has long heard nothing.
    pub fn on_silence(&mut self, control: &Control, bytes: u64) {
        // Any slower, and it would be long in noticing that the path is back. It then starts afresh.
        if self.rate > control.trickle() {
            self.signal.add(Counts { lost: bytes, ..Counts::default() });
        } else {
            self.law = Loop::new(control.settings.law);
        }
    }

    /// Ends a period of `elapsed` seconds, over which the part `kept` of its peak is remembered.
    pub fn tick(&mut self, control: &Control, now: Time, elapsed: f64, kept: f64) {
        self.turn(control, now, 1.0);
        self.peak = (self.peak * kept).max(8.0 * std::mem::take(&mut self.used) as f64 / elapsed);
        if !self.law.knows_share() {
            self.rate = self.share(control);
        }
    }

    /// Lines 8 to 12 of Class 2, if there is feedback and `least` periods have passed. The destinations' proportions are of
    /// this link's bytes, and so add up to 1.
    fn turn(&mut self, control: &Control, now: Time, least: f64) {
        if self.signal.is_empty() {
            return;
        }
        let periods = now.since(self.turned_at).as_secs_f64() / control.period.as_secs_f64();
        if periods < least {
            return;
        }
        let signal = std::mem::take(&mut self.signal);
        self.clear_turns = if signal.is_clear() { self.clear_turns.saturating_add(1) } else { 0 };
        let step = Step { control, now, weight: self.weight, signal, part: periods.min(1.0) };
        self.rate = self.law.next(self.rate, &step).max(self.weight.min(1.0) * control.least_rate());
        (self.reports, self.turned_at) = (0, now);
    }
}
