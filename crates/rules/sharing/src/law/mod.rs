//! The control loops: how one entity's rate on one link answers to feedback. Rates are in bits per second.

mod aimd;
mod cubic;
mod price;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_units::Time;

use crate::{Control, Counts};

/// A control law.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Law {
    /// Tidegate's own: a rate rests at a share of marks and losses that depends on its weight over itself.
    #[default]
    Price,
    /// The paper's Class 3, after CUBIC and DCTCP.
    Cubic,
    /// The paper's strawman, Class 1.
    Aimd,
}

/// The feedback of all the destinations behind a link, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Signal {
    sent: f64,
    marked: f64,
    lost: f64,
    /// Those of the reports that had any mark or loss.
    troubled: f64,
}

impl Signal {
    pub fn add(&mut self, counts: Counts) {
        let (marked, lost) = (counts.marked as f64, counts.lost as f64);
        let sent = counts.received as f64 + lost;
        self.sent += sent;
        self.marked += marked;
        self.lost += lost;
        self.troubled += if marked + lost > 0.0 { sent } else { 0.0 };
    }

    pub fn is_clear(&self) -> bool {
        self.troubled == 0.0
    }

    pub fn is_empty(&self) -> bool {
        self.sent == 0.0
    }
}

/// One turn of a loop.
pub(crate) struct Step<'a> {
    pub control: &'a Control,
    pub now: Time,
    pub weight: f64,
    pub signal: Signal,
    /// The part of a period that it stands for.
    pub part: f64,
}

/// What a law remembers.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Loop {
    Price(price::Price),
    Cubic(cubic::Cubic),
    Aimd,
}

impl Loop {
    pub fn new(law: Law) -> Self {
        match law {
            Law::Price => Self::Price(price::Price::default()),
            Law::Cubic => Self::Cubic(cubic::Cubic::default()),
            Law::Aimd => Self::Aimd,
        }
    }

    /// The rate that follows `rate`.
    pub fn next(&mut self, rate: f64, step: &Step<'_>) -> f64 {
        match self {
            Self::Price(law) => law.next(rate, step),
            Self::Cubic(law) => law.next(rate, step),
            Self::Aimd => aimd::next(rate, step),
        }
    }

    /// Whether the rate is an estimate of the entity's share, and so in proportion to its weight. The paper's laws keep none.
    pub fn knows_share(&self) -> bool {
        matches!(self, Self::Price(law) if law.is_contended())
    }
}
