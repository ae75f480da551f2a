//! L2DCT (Munir et al., INFOCOM 2013): DCTCP that grows less and yields more the more a flow has sent.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_units::{Bytes, Invalid};

use crate::dctcp::{self, Dctcp};
use crate::{Ack, Algorithm, Congestion, Control, Controller, Path};

/// L2DCT: DCTCP with a weight that falls as a flow goes on. The window grows by `weight / max_weight` segments a round,
/// and is cut by alpha to the power of the weight.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Parameters {
    /// The weight of the latest round in alpha.
    pub g: f64,
    /// Alpha before the first round.
    pub initial_alpha: f64,
    /// A flow's weight until it has delivered `short`.
    pub max_weight: f64,
    /// Its weight once it has delivered `long`.
    pub min_weight: f64,
    /// Where the weight begins to fall, in a straight line.
    pub short: Bytes,
    /// Where it stops.
    pub long: Bytes,
}

impl Default for Parameters {
    fn default() -> Self {
        let dctcp::Parameters { g, initial_alpha } = Default::default();
        let (short, long) = (Bytes(200_000), Bytes(1_000_000));
        Self { g, initial_alpha, max_weight: 2.5, min_weight: 0.125, short, long }
    }
}

impl Parameters {
    fn dctcp(&self) -> dctcp::Parameters {
        dctcp::Parameters { g: self.g, initial_alpha: self.initial_alpha }
    }
}

impl Algorithm for Parameters {
    const NAME: &'static str = "l2dct";
    const ECN: bool = true;
    type Controller = L2dct;

    fn check(&self) -> Result<(), Invalid> {
        self.dctcp().check()?;
        Invalid::unless_within("max_weight", self.max_weight, 0.001..=1_000.0)?;
        Invalid::unless_within("min_weight", self.min_weight, 0.001..=self.max_weight)?;
        if self.long <= self.short {
            return Err(Invalid::new("long", "it is not above short", format!("use over {}", self.short)));
        }
        Ok(())
    }

    fn start(&self, path: &Path, control: &mut Control) -> L2dct {
        L2dct {
            dctcp: self.dctcp().start(path, control),
            max_weight: self.max_weight,
            min_weight: self.min_weight,
            slope: (self.max_weight - self.min_weight) / (self.long.0 - self.short.0) as f64,
            bytes_to_long: self.long.0,
        }
    }
}

/// One flow's L2DCT state.
#[derive(Clone, Debug)]
pub struct L2dct {
    dctcp: Dctcp,
    max_weight: f64,
    min_weight: f64,
    /// The weight lost for each byte between the two sizes.
    slope: f64,
    bytes_to_long: u64,
}

impl L2dct {
    fn weight(&self) -> f64 {
        (self.min_weight + self.slope * self.bytes_to_long as f64).min(self.max_weight)
    }
}

impl Controller for L2dct {
    fn on_ack(&mut self, ack: &Ack, control: &mut Control) {
        self.bytes_to_long = self.bytes_to_long.saturating_sub(ack.bytes);
        self.dctcp.grow(self.weight() / self.max_weight, ack, control);
    }

    fn on_congestion(&mut self, event: &Congestion, control: &mut Control) {
        self.dctcp.cut(libm::pow(self.dctcp.alpha(), self.weight()), event, control);
    }
}
