//! Swift (Kumar et al., SIGCOMM 2020): keep the round trip at a target, and pace when a window of one is too
//! much.
//!
//! Only the fabric window is here; hosts in the simulator have no queue of their own for the second one to
//! watch. The defaults are ours.

use serde::{Deserialize, Serialize};
use tidegate::congestion::{Ack, Algorithm, Cause, Congestion, Control, Controller, Path};
use tidegate::units::{Invalid, Rate, Time};

const MIN_WINDOW: f64 = 0.001;
/// Flow scaling adds all of its range at the first of these windows and nothing at the second.
const SCALED_WINDOWS: (f64, f64) = (0.1, 100.0);

/// `[transport.swift]`.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Parameters {
    /// The queueing that a large window aims for. It is added to the path's own round trip, which takes the
    /// place of the paper's term per hop.
    target: Time,
    /// The most that the target rises for small windows, which mean many flows.
    flow_scaling: Time,
    /// Segments added per round trip below the target.
    increase: f64,
    /// How hard excess delay cuts the window.
    beta: f64,
    /// The largest cut in one round trip.
    max_decrease: f64,
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            target: Time::micros(20),
            flow_scaling: Time::micros(100),
            increase: 1.0,
            beta: 0.8,
            max_decrease: 0.5,
        }
    }
}

impl Algorithm for Parameters {
    const NAME: &'static str = "swift";
    type Controller = Swift;

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless_within("increase", self.increase, 0.0..=1_000.0)?;
        Invalid::unless_within("beta", self.beta, 0.0..=1.0)?;
        Invalid::unless_within("max_decrease", self.max_decrease, 0.0..=0.99)
    }

    fn start(&self, path: &Path, _: &mut Control) -> Swift {
        Swift { parameters: *self, path: *path, rtt: path.base_rtt, next_decrease: Time::ZERO }
    }
}

/// One flow's state.
pub struct Swift {
    parameters: Parameters,
    path: Path,
    rtt: Time,
    /// The window falls at most once per round trip.
    next_decrease: Time,
}

impl Swift {
    /// In seconds. The queue that many flows keep grows with the root of their number, and so does this.
    fn target(&self, window: f64) -> f64 {
        let (small, large) = (SCALED_WINDOWS.0.sqrt().recip(), SCALED_WINDOWS.1.sqrt().recip());
        let scaling = ((window.sqrt().recip() - large) / (small - large)).clamp(0.0, 1.0);
        (self.path.base_rtt + self.parameters.target).as_secs_f64()
            + scaling * self.parameters.flow_scaling.as_secs_f64()
    }

    fn decrease(&mut self, now: Time, share: f64, control: &mut Control) {
        if now >= self.next_decrease {
            self.next_decrease = now + self.rtt;
            self.set_window(control.window * (1.0 - share.min(self.parameters.max_decrease)), control);
        }
    }

    /// Below one segment, the window is a rate: that fraction of a segment per round trip.
    fn set_window(&self, window: f64, control: &mut Control) {
        control.window = window.max(MIN_WINDOW);
        let bits = 8.0 * f64::from(self.path.mss + self.path.header) * control.window;
        control.pacing = (control.window < 1.0).then(|| Rate((bits / self.rtt.as_secs_f64()) as u64));
    }
}

impl Controller for Swift {
    fn on_ack(&mut self, ack: &Ack, control: &mut Control) {
        let Some(rtt) = ack.rtt else { return };
        self.rtt = rtt;
        let (delay, target) = (rtt.as_secs_f64(), self.target(control.window));
        if delay >= target {
            self.decrease(ack.now, self.parameters.beta * (delay - target) / delay, control);
        } else if ack.may_grow {
            let increase = self.parameters.increase * f64::from(ack.segments) / control.window.max(1.0);
            self.set_window(control.window + increase, control);
        }
    }

    fn on_congestion(&mut self, event: &Congestion, control: &mut Control) {
        // The paper goes to the least window after several timeouts in a row; here each one cuts.
        if event.cause != Cause::Mark {
            self.decrease(event.now, 1.0, control);
        }
    }
}
