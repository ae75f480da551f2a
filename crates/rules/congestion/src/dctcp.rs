//! DCTCP (RFC 8257): cut the window in proportion to the share of bytes that were marked.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_units::Invalid;

use crate::newreno::NewReno;
use crate::{Ack, Algorithm, Cause, Congestion, Control, Controller, Path};

/// DCTCP (RFC 8257). Its data is ECN-capable by default.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Parameters {
    /// The weight of the latest round in alpha.
    pub g: f64,
    /// Alpha before the first round.
    pub initial_alpha: f64,
}

impl Default for Parameters {
    fn default() -> Self {
        Self { g: 1.0 / 16.0, initial_alpha: 1.0 }
    }
}

impl Algorithm for Parameters {
    const NAME: &'static str = "dctcp";
    const ECN: bool = true;
    type Controller = Dctcp;

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless_within("g", self.g, 0.0..=1.0)?;
        Invalid::unless_within("initial_alpha", self.initial_alpha, 0.0..=1.0)
    }

    fn start(&self, _: &Path, control: &mut Control) -> Dctcp {
        Dctcp {
            reno: NewReno::default(),
            g: self.g,
            alpha: self.initial_alpha,
            bytes_acked: 0,
            bytes_marked: 0,
            window_before_cut: control.window,
        }
    }
}

/// One flow's DCTCP state.
#[derive(Clone, Debug)]
pub struct Dctcp {
    reno: NewReno,
    g: f64,
    alpha: f64,
    bytes_acked: u64,
    bytes_marked: u64,
    window_before_cut: f64,
}

impl Dctcp {
    /// The moving average of the share of bytes that were marked.
    pub fn alpha(&self) -> f64 {
        self.alpha
    }

    /// Takes in an ACK. After slow start the window gains `per_round` segments each round.
    #[inline(always)]
    pub fn grow(&mut self, per_round: f64, ack: &Ack, control: &mut Control) {
        // Section 3.3, steps 2 to 8.
        self.bytes_acked += ack.bytes;
        self.bytes_marked += ack.marked_bytes;
        if ack.ends_round {
            let marked = self.bytes_marked as f64 / self.bytes_acked.max(1) as f64;
            self.alpha += self.g * (marked - self.alpha);
            (self.bytes_acked, self.bytes_marked) = (0, 0);
        }
        self.reno.grow(per_round, ack, control);
    }

    /// Answers congestion. A mark takes half of `penalty` off the window.
    pub fn cut(&mut self, penalty: f64, event: &Congestion, control: &mut Control) {
        if !event.repeat {
            self.window_before_cut = control.window;
        }
        if event.cause == Cause::Mark {
            // Section 3.3, step 9.
            self.reno.reduce_to(control.window * (1.0 - penalty / 2.0), control);
            return;
        }
        // Section 3.5: loss halves the window. After a mark in the same window it deepens that cut.
        if event.repeat && self.window_before_cut / 2.0 < control.window {
            self.reno.reduce_to(self.window_before_cut / 2.0, control);
        }
        self.reno.on_congestion(event, control);
    }

    /// Sets the window, and ends slow start.
    pub fn resume_at(&mut self, window: f64, control: &mut Control) {
        self.reno.reduce_to(window, control);
        control.window = window;
    }
}

impl Controller for Dctcp {
    #[inline(always)]
    fn on_ack(&mut self, ack: &Ack, control: &mut Control) {
        self.grow(1.0, ack, control);
    }

    fn on_congestion(&mut self, event: &Congestion, control: &mut Control) {
        self.cut(self.alpha, event, control);
    }

    fn on_false_alarm(&mut self, window: f64, control: &mut Control) {
        self.reno.on_false_alarm(window, control);
    }
}
