//! CUBIC (RFC 9438), with HyStart.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_units::{Invalid, Time};

use crate::newreno::NewReno;
use crate::{Ack, Algorithm, Cause, Congestion, Control, Controller, Path};

/// CUBIC (RFC 9438).
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Parameters {
    /// The cubic's scale, in segments per second cubed.
    pub c: f64,
    /// The share of the window kept on congestion.
    pub beta: f64,
    /// Whether a flow that is losing ground gives up more.
    pub fast_convergence: bool,
    /// Whether slow start ends when the path is full, before any loss.
    pub hystart: bool,
}

impl Default for Parameters {
    fn default() -> Self {
        Self { c: 0.4, beta: 0.7, fast_convergence: true, hystart: true }
    }
}

impl Algorithm for Parameters {
    const NAME: &'static str = "cubic";
    type Controller = Cubic;

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless_within("c", self.c, 1e-6..=1e18)?;
        Invalid::unless_within("beta", self.beta, 0.01..=0.99)
    }

    fn start(&self, path: &Path, _: &mut Control) -> Cubic {
        Cubic {
            parameters: *self,
            reno: NewReno::default(),
            hystart: self.hystart.then(|| HyStart::new(path)),
            w_max: 0.0,
            window_prior: 0.0,
            epoch: None,
        }
    }
}

/// One flow's CUBIC state.
#[derive(Clone, Debug)]
pub struct Cubic {
    parameters: Parameters,
    /// Does slow start and the multiplicative decrease.
    reno: NewReno,
    /// Present during the first slow start.
    hystart: Option<HyStart>,
    w_max: f64,
    window_prior: f64,
    epoch: Option<Epoch>,
}

/// One stretch of congestion avoidance.
#[derive(Clone, Debug)]
struct Epoch {
    start: Time,
    last_ack: Time,
    k: f64,
    w_est: f64,
}

impl Cubic {
    fn avoid_congestion(&mut self, ack: &Ack, control: &mut Control) {
        let Parameters { c, beta, .. } = self.parameters;
        let window = control.window;
        // Sections 4.8 and 4.10: with no earlier peak to return to, the curve starts at its plateau.
        let epoch = self.epoch.get_or_insert_with(|| {
            self.w_max = self.w_max.max(window);
            let k = libm::cbrt((self.w_max - window) / c);
            Epoch { start: ack.now, last_ack: ack.now, k, w_est: window }
        });
        epoch.last_ack = ack.now;
        // Section 4.2.
        let w_cubic = |t: f64| c * (t - epoch.k) * (t - epoch.k) * (t - epoch.k) + self.w_max;
        let t = (ack.now - epoch.start).as_secs_f64();
        let (curve, ahead) = (w_cubic(t), w_cubic(t + ack.smoothed_rtt.as_secs_f64()));
        // Section 4.3: the Reno-friendly region, where nearly all datacenter flows live.
        let alpha = if epoch.w_est >= self.window_prior { 1.0 } else { 3.0 * (1.0 - beta) / (1.0 + beta) };
        let rounds = f64::from(ack.segments) / window;
        epoch.w_est += alpha * rounds;
        control.window = if curve < epoch.w_est {
            epoch.w_est.max(window)
        } else {
            // Sections 4.4 and 4.5.
            window + (ahead.clamp(window, 1.5 * window) - window) * rounds.min(1.0)
        };
    }
}

impl Controller for Cubic {
    fn on_ack(&mut self, ack: &Ack, control: &mut Control) {
        if self.hystart.as_mut().is_some_and(|hystart| hystart.path_is_full(ack, control.window)) {
            self.hystart = None;
            self.window_prior = control.window;
            self.reno.reduce_to(control.window, control);
        }
        if self.reno.in_slow_start(control.window) {
            self.reno.on_ack(ack, control);
        } else if ack.may_grow {
            self.avoid_congestion(ack, control);
        } else if let Some(epoch) = &mut self.epoch {
            // Section 5.8: the curve stands still while the window is not in use.
            epoch.start += ack.now - epoch.last_ack;
            epoch.last_ack = ack.now;
        }
    }

    fn on_congestion(&mut self, event: &Congestion, control: &mut Control) {
        let Parameters { beta, fast_convergence, .. } = self.parameters;
        (self.hystart, self.epoch) = (None, None);
        if !event.repeat {
            // Section 4.7.
            let losing_ground = fast_convergence && control.window < self.w_max;
            self.w_max = control.window * if losing_ground { (1.0 + beta) / 2.0 } else { 1.0 };
            self.window_prior = control.window;
        }
        if event.cause == Cause::Timeout {
            self.w_max = 0.0;
        }
        // Section 4.6.
        self.reno.back_off(beta, event, control);
    }

    /// Section 4.9. As in Linux, the curve starts anew from the old window.
    fn on_false_alarm(&mut self, window: f64, control: &mut Control) {
        self.epoch = None;
        self.reno.on_false_alarm(window, control);
    }
}

/// Ha and Rhee's HyStart. The RFC prefers HyStart++, which only notices 4 ms of queueing.
#[derive(Clone, Debug)]
struct HyStart {
    /// A segment's time on the sender's link, and that of those acknowledged since the last sample.
    segment_time: Time,
    unsampled: Time,
    min_rtt: Option<Time>,
    round: Option<Round>,
}

#[derive(Clone, Debug)]
struct Round {
    start: Time,
    train_end: Time,
    samples: u8,
    min_rtt: Time,
}

impl HyStart {
    const LOW_WINDOW: f64 = 16.0;
    const SAMPLES: u8 = 8;
    const TRAIN_GAP: Time = Time::millis(2);

    fn new(path: &Path) -> Self {
        let segment_time = path.line_rate.time_for(u64::from(path.mss) + u64::from(path.header));
        Self { segment_time, unsampled: Time::ZERO, min_rtt: None, round: None }
    }

    fn path_is_full(&mut self, ack: &Ack, window: f64) -> bool {
        // Segments that a receiver has merged have one sample, and leave a gap in the train as long as they are.
        let Some(rtt) = ack.rtt else {
            self.unsampled += self.segment_time * ack.segments.into();
            return false;
        };
        let min_rtt = *self.min_rtt.insert(self.min_rtt.map_or(rtt, |least| least.min(rtt)));
        if ack.ends_round {
            self.round = None;
        }
        let fresh = Round { start: ack.now, train_end: ack.now, samples: 0, min_rtt: rtt };
        let round = self.round.get_or_insert(fresh);
        // The paper's 2 ms gap would join whole rounds of a datacenter flow into one train.
        if ack.now - round.train_end <= Self::TRAIN_GAP.min(min_rtt / 2) + std::mem::take(&mut self.unsampled)
        {
            round.train_end = ack.now;
        }
        if round.samples < Self::SAMPLES {
            round.samples += 1;
            round.min_rtt = round.min_rtt.min(rtt);
        }
        // A whole round trip of ACKs, where the paper stops at half, which leaves a fast path part empty.
        let train_is_long = round.train_end - round.start >= min_rtt;
        let allowance = (min_rtt / 8).clamp(Time::millis(4), Time::millis(16));
        let delay_grew = round.samples == Self::SAMPLES && round.min_rtt > min_rtt + allowance;
        window >= Self::LOW_WINDOW && (train_is_long || delay_grew)
    }
}
