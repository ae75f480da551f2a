//! Class 1, the strawman: weighted additive increase, multiplicative decrease. The paper gives no constants; these did best
//! of a few tried.

use super::Step;

const ALPHA: f64 = 0.1;
/// What a weight of 1 adds each period, as a part of the line rate.
const INCREASE: f64 = 0.002;

pub(super) fn next(rate: f64, step: &Step<'_>) -> f64 {
    let (settings, troubled) = (&step.control.settings, step.signal.troubled / step.signal.sent);
    let cut = rate * (ALPHA * settings.gain).min(0.9) * troubled;
    let gain = step.weight * INCREASE * settings.gain * step.control.line_rate() * (1.0 - troubled);
    rate + step.part * (gain - cut)
}
