//! Class 3: DCTCP's smoothed decrease, and CUBIC's concave and then convex increase. The paper gives no constants;
//! these did best of a few tried.

use tidegate_units::Time;

use super::Step;

const ALPHA: f64 = 0.2;
const GAMMA: f64 = 0.5;
const DELTA: f64 = 0.05;
/// T_s, in periods.
const SETTLING: f64 = 4.0;
/// The unit of `inc`, as a part of the line rate.
const INCREASE: f64 = 0.000_2;

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Cubic {
    congestion: f64,
    increment: f64,
    goal: f64,
    last_drop: Time,
}

impl Cubic {
    /// Takes the feedback that shows congestion, and then the rest, each in its proportion.
    pub fn next(&mut self, mut rate: f64, step: &Step<'_>) -> f64 {
        let Step { control, now, weight, signal, part } = *step;
        let troubled = part * signal.troubled / signal.sent;
        let clear = part - troubled;
        if troubled > 0.0 {
            // The paper prints only marks, but loss must count too.
            let level = (signal.marked + signal.lost) / signal.troubled;
            self.congestion += GAMMA * troubled * (level - self.congestion);
            let cut = (ALPHA * control.settings.gain).min(0.9) * troubled * self.congestion;
            // It computes this rate and never assigns it.
            let lowered = rate - rate * cut;
            (self.increment, self.last_drop) = (0.0, now);
            self.goal = if rate > self.goal { rate } else { (rate + lowered) / 2.0 };
            rate = lowered;
        }
        self.congestion -= GAMMA * clear * self.congestion;
        let gain = weight * clear * control.settings.gain;
        // As printed, the concave curve never reaches its goal, and the convex one never begins.
        let elapsed = now.since(self.last_drop).as_secs_f64() / (SETTLING * control.period.as_secs_f64());
        if rate < self.goal && elapsed < 0.9 {
            rate + gain * DELTA * (self.goal - rate) * (1.0 - elapsed).powi(3)
        } else {
            rate += clear * self.increment;
            self.increment += gain * INCREASE * control.line_rate();
            rate
        }
    }
}
