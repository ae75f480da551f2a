//! NewReno's window rules (RFC 5681). Recovery itself is the sender's job.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Ack, Algorithm, Cause, Congestion, Control, Controller, Path};

/// The least that a mark or a loss leaves of the window (RFC 5681, equation 4).
pub const MIN_WINDOW: f64 = 2.0;

/// TCP NewReno (RFC 5681). It has nothing to set.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Parameters {}

impl Algorithm for Parameters {
    const NAME: &'static str = "newreno";
    type Controller = NewReno;

    fn start(&self, _: &Path, _: &mut Control) -> NewReno {
        NewReno::default()
    }
}

/// Slow start, then one more segment per round trip; half the window on congestion.
#[derive(Clone, Debug)]
pub struct NewReno {
    ssthresh: f64,
    /// Before the last cut.
    prior_ssthresh: f64,
}

impl Default for NewReno {
    fn default() -> Self {
        Self { ssthresh: f64::INFINITY, prior_ssthresh: f64::INFINITY }
    }
}

impl NewReno {
    /// Whether `window` still doubles each round.
    pub fn in_slow_start(&self, window: f64) -> bool {
        window < self.ssthresh
    }

    /// Sets the slow-start threshold and the window to `target`.
    pub fn reduce_to(&mut self, target: f64, control: &mut Control) {
        self.ssthresh = target.max(MIN_WINDOW);
        control.window = self.ssthresh;
    }

    /// Sets both to `window`, however small.
    pub fn resume_at(&mut self, window: f64, control: &mut Control) {
        (self.ssthresh, control.window) = (window, window);
    }

    /// RFC 5681 section 3.1, keeping `fraction` of the flight once per window of data.
    pub fn back_off(&mut self, fraction: f64, event: &Congestion, control: &mut Control) {
        if !event.repeat {
            self.prior_ssthresh = self.ssthresh;
            // With SACK the flight also counts what has left the network, so the window caps it.
            self.reduce_to(control.window.min(event.flight as f64) * fraction, control);
        }
        if event.cause == Cause::Timeout {
            control.window = 1.0;
        }
    }

    /// Slow start, or else `per_round` more segments each round.
    #[inline]
    pub fn grow(&self, per_round: f64, ack: &Ack, control: &mut Control) {
        if !ack.may_grow {
            return;
        }
        let segments = f64::from(ack.segments);
        if self.in_slow_start(control.window) {
            // RFC 3465 section 2.2, with L = 2.
            control.window = (control.window + segments.min(2.0)).min(self.ssthresh);
        } else {
            control.window += per_round * segments / control.window;
        }
    }
}

impl Controller for NewReno {
    #[inline]
    fn on_ack(&mut self, ack: &Ack, control: &mut Control) {
        self.grow(1.0, ack, control);
    }

    fn on_congestion(&mut self, event: &Congestion, control: &mut Control) {
        self.back_off(0.5, event, control);
    }

    fn on_false_alarm(&mut self, window: f64, control: &mut Control) {
        (self.ssthresh, control.window) =
            (self.ssthresh.max(self.prior_ssthresh), control.window.max(window));
    }
}
