//! Tidegate's own law. Each rate has a price: the part of its packets that it can have marked or lost and stay as it is.
//! The price depends only on the rate over its weight, and all who share a link see the same marks. So they come to rest
//! at rates in proportion to their weights.
//!
//! Steps are logarithms of ratios, and so the same at any line rate. The constants came from a search over cases with 2 to
//! 100 entities.

use super::Step;
use crate::{Control, Kind};

/// The step for a period of marks alone. A link that is overfull for one period is then this much short of full.
const QUICK_GAIN: f64 = 0.1;
/// The same for the running mean of the marks. It brings rates together, and is too smooth to idle the link.
const SLOW_GAIN: f64 = 0.4;
/// The periods that the mean is over.
const MEMORY: f64 = 40.0;
/// The further step for a period of loss alone.
const LOSS_GAIN: f64 = 0.5;
/// Loss up to this only counts as marks do. A short buffer overflows in any period that is a little overfull.
const LIGHT_LOSS: f64 = 0.15;
/// The longest step up: a doubling.
const MOST_UP: f64 = std::f64::consts::LN_2;
/// How fast steps up grow once the marks are overdue.
const HASTE: f64 = 0.35;
/// Where a new rate's climb stands, so that it doubles until it meets congestion.
const FULL_CLIMB: f64 = 100.0;
/// Losing over half of what was sent is a flood, if that is this many packets.
const FLOOD_PACKETS: f64 = 8.0;
/// About how many packets wait at a switch that marks, beyond a round trip's.
const QUEUE_PACKETS: u64 = 20;

/// The weights that a link of the line rate would have in all, if `rate` were a fair share of it. Those of SCC's tunnels
/// are parts of a division's, and may be tiny, so their range is drawn in.
fn crowding(rate: f64, step: &Step<'_>) -> f64 {
    let crowding = step.weight * step.control.line_rate() / rate;
    if step.control.settings.kind == Kind::Scc { (1_000.0 * crowding).sqrt() } else { crowding }
}

/// It is steepest where rates are low, since those have few packets to measure it by.
fn price(crowding: f64) -> f64 {
    (0.1 + 0.075 * libm::log(crowding)).max(0.025 * crowding.min(1.0)) + 0.27 * (crowding / 1_000.0).sqrt()
}

/// Without ECN, a few entities would have to lose a tenth of their packets to meet their price, so there a little loss counts
/// for much. A sender also loses only while others send, and the more of a link it fills the less that is.
fn loss_as_marks(lost: f64, crowding: f64, of_line_rate: f64) -> f64 {
    if lost == 0.0 {
        return 0.0;
    }
    let others = (1.0 - of_line_rate).max(0.02);
    (lost / others / (0.002_5 * libm::pow(crowding, 1.2))).min(1.0)
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Price {
    mean: Option<f64>,
    /// How far the rate has grown without congestion. Marks are overdue beyond 1.
    climb: f64,
    /// The longest step of late beyond the usual. The marks that it brings say nothing of the price.
    overshoot: f64,
    relief: f64,
    is_flooding: bool,
}

impl Default for Price {
    fn default() -> Self {
        Self { mean: None, climb: FULL_CLIMB, overshoot: 0.0, relief: 0.0, is_flooding: false }
    }
}

impl Price {
    pub fn next(&mut self, rate: f64, step: &Step<'_>) -> f64 {
        let Step { control, signal, part, .. } = *step;
        let (crowding, lost) = (crowding(rate, step), signal.lost / signal.sent);
        // A switch that marks has told the price already. Its drops fall hardest on the lightest sender.
        let unmarked_loss = if signal.marked > 0.0 { 0.0 } else { lost };
        let by_loss = loss_as_marks(unmarked_loss, crowding, rate / control.line_rate());
        let (price, marked) = (price(crowding), (signal.marked / signal.sent + lost).max(by_loss));
        // Low rates take shorter steps, or the fate of single packets would throw them about.
        let scale = control.settings.gain / libm::cbrt(1.0 + crowding / 90.0);
        let packets = rate / control.trickle();

        // Thousands of SCC's tunnels may start at the line rate, and lose too few packets each to notice a flood.
        let is_surprised = lost > 0.0 && !self.is_contended() && control.settings.kind == Kind::Scc;

        let mean = self.mean.get_or_insert(price);
        *mean += part * (marked - *mean) / MEMORY * (1.0 - self.overshoot / 0.05).max(0.0);
        let pull = QUICK_GAIN * (price - marked) + SLOW_GAIN * (price - *mean)
            - LOSS_GAIN * (lost - LIGHT_LOSS).max(0.0);
        let steady = pull * scale * (packets / 3.0).min(1.0).sqrt();

        // When marks are overdue, there is room to be taken. Near the line rate there cannot be much.
        let (up, usual) = (scale * QUICK_GAIN * price.max(0.09), scale * QUICK_GAIN * (2.5 + 4.5 * price));
        let most = MOST_UP * (1.0 - 1.5 / crowding).max(0.25);
        let haste = (HASTE * usual * (self.climb - 1.0)).clamp(0.0, most) * (1.0 - marked);
        *mean += (price - *mean) * haste;
        self.overshoot = haste.max(0.6 * self.overshoot);
        let kept = (1.0 - marked / price.clamp(0.09, 0.3)).max(0.0);
        self.climb = (self.climb + part * (up + haste) / usual).min(FULL_CLIMB) * kept;

        let change = (steady + haste - self.retreat(step)).clamp(-3.0, MOST_UP);
        // So many compete that their weights add up to 1 at least.
        let rate =
            if self.is_flooding || is_surprised { rate.min(step.weight * control.line_rate()) } else { rate };
        rate * libm::exp(part * change + self.relieve(control, marked * (packets / 6.0).min(1.0)))
    }

    /// The further step down in a flood.
    fn retreat(&mut self, Step { control, signal, .. }: &Step<'_>) -> f64 {
        let (lost, many) =
            (signal.lost / signal.sent, FLOOD_PACKETS * f64::from(control.fabric.packet_bytes));
        self.is_flooding = lost > 0.5 && (signal.lost >= many || self.is_flooding);
        if self.is_flooding { 0.5 * libm::log(0.5 / (1.0 - lost).max(0.05)) } else { 0.0 }
    }

    /// A queue that takes a good part of a period to drain would go on marking while the rate fell ever further. So the rate
    /// also gives way for as long as marks last. Returns the change in that.
    fn relieve(&mut self, control: &Control, marked: f64) -> f64 {
        let queue = control.fabric.time_for(QUEUE_PACKETS) + control.fabric.base_rtt;
        let relief = (0.5 * queue.as_secs_f64() / control.period.as_secs_f64()).min(0.4) * marked;
        std::mem::replace(&mut self.relief, relief) - relief
    }

    /// Whether marks have lately held the rate where it is. It is then an estimate of the entity's share.
    pub fn is_contended(&self) -> bool {
        self.climb < 1.5
    }
}
