//! D2TCP (Vamanan et al., SIGCOMM 2012): DCTCP that yields less the nearer a flow is to missing its deadline.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_units::{Invalid, Time};

use crate::dctcp::{self, Dctcp};
use crate::{Ack, Algorithm, Congestion, Control, Controller, Path};

/// D2TCP: DCTCP that cuts its window by alpha to the power d, the time that a flow needs over the time that it has
/// left. Without a deadline it is DCTCP.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Parameters {
    /// The weight of the latest round in alpha.
    pub g: f64,
    /// Alpha before the first round.
    pub initial_alpha: f64,
    /// The least d, which is also that of a flow past its deadline.
    pub min_d: f64,
    /// The greatest d.
    pub max_d: f64,
}

impl Default for Parameters {
    fn default() -> Self {
        let dctcp::Parameters { g, initial_alpha } = Default::default();
        Self { g, initial_alpha, min_d: 0.5, max_d: 2.0 }
    }
}

impl Parameters {
    fn dctcp(&self) -> dctcp::Parameters {
        dctcp::Parameters { g: self.g, initial_alpha: self.initial_alpha }
    }
}

impl Algorithm for Parameters {
    const NAME: &'static str = "d2tcp";
    const ECN: bool = true;
    type Controller = D2tcp;

    fn check(&self) -> Result<(), Invalid> {
        self.dctcp().check()?;
        Invalid::unless_within("min_d", self.min_d, 0.001..=1.0)?;
        Invalid::unless_within("max_d", self.max_d, 1.0..=1_000.0)
    }

    fn start(&self, path: &Path, control: &mut Control) -> D2tcp {
        D2tcp {
            dctcp: self.dctcp().start(path, control),
            bounds: (self.min_d, self.max_d),
            deadline: path.deadline.filter(|_| path.bytes.is_some()).unwrap_or(Time::NEVER),
            segments_left: path.bytes.unwrap_or(0).div_ceil(path.mss.into()),
            rtt: path.base_rtt,
        }
    }
}

/// One flow's D2TCP state.
#[derive(Clone, Debug)]
pub struct D2tcp {
    dctcp: Dctcp,
    bounds: (f64, f64),
    deadline: Time,
    segments_left: u64,
    rtt: Time,
}

impl D2tcp {
    /// The deadline imminence factor, d.
    fn imminence(&self, now: Time, window: f64) -> f64 {
        let (least, most) = self.bounds;
        match self.deadline {
            Time::NEVER => 1.0,
            deadline if deadline <= now => least,
            deadline => {
                // A sawtooth averages three quarters of its peak.
                let needed = self.rtt.as_secs_f64() * self.segments_left as f64 / (0.75 * window);
                (needed / (deadline - now).as_secs_f64()).clamp(least, most)
            }
        }
    }
}

impl Controller for D2tcp {
    fn on_ack(&mut self, ack: &Ack, control: &mut Control) {
        self.segments_left = self.segments_left.saturating_sub(ack.segments.into());
        self.rtt = ack.smoothed_rtt;
        self.dctcp.on_ack(ack, control);
    }

    fn on_congestion(&mut self, event: &Congestion, control: &mut Control) {
        let penalty = libm::pow(self.dctcp.alpha(), self.imminence(event.now, control.window));
        self.dctcp.cut(penalty, event, control);
    }
}
