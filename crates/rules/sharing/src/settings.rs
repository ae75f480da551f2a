//! `[sharing]` as a scenario writes it, and its defaults.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_units::{Bytes, Invalid, Rate, Time};

use crate::Law;

/// What enforces the tenants' weights.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(rename = "sharing")]
pub enum Kind {
    /// Nothing does.
    #[default]
    None,
    /// On each link, a tenant gets its weight for each host that it sends from.
    Seawall,
    /// A tenant has its weight once, and divides it among its tunnels by their flows' objective.
    Scc,
}

/// What a sender knows of the links on its paths. Links that share a path's load count as one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum LinkMap {
    /// Every link.
    #[default]
    Full,
    /// Those out of its own rack, into the receiver's rack, and to the receiver.
    Racks,
    /// Only its own and the receiver's.
    Hosts,
}

/// Seawall's own settings.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
pub struct Seawall {
    /// Which links an entity keeps a control loop for.
    pub map: LinkMap,
    /// Whether TCP leaves congestion control to its tunnel. If not, it gets less than UDP would.
    pub defer: bool,
}

impl Default for Seawall {
    fn default() -> Self {
        Self { map: LinkMap::default(), defer: true }
    }
}

/// SCC's own settings.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
pub struct Scc {
    /// Whether a tunnel sends its most urgent flow's packets first. If not, it keeps their order.
    pub in_tunnel: bool,
    /// A tunnel marks a packet that finds this many ahead of it.
    pub mark_at: u32,
    /// Once a tunnel holds this many packets, a flow adds one only as one of its own leaves.
    pub queue: u32,
}

impl Default for Scc {
    fn default() -> Self {
        Self { in_tunnel: true, mark_at: 20, queue: 100 }
    }
}

/// How the network is shared among tenants. A scheme's own table is checked even while another is chosen.
#[derive(Clone, Copy, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// What enforces the weights.
    pub kind: Kind,
    /// How often receivers report. By default 10 ms under Seawall, or two round trips through a full buffer if that is more.
    /// Under SCC, three empty round trips or the time of 80 packets on the slowest link, up to 10 ms.
    pub period: Option<Time>,
    /// How a rate answers to feedback.
    pub law: Law,
    /// Scales the law's steps. More converges sooner, and leaves more of a link idle.
    pub gain: f64,
    /// What an entity of the least weight may send at first, and after an idle spell. By default a sixteenth of the line rate
    /// under Seawall, and all of it under SCC.
    pub initial_rate: Option<Rate>,
    /// Beyond that, an entity's rate is held to this many times the most that it has lately used.
    pub clamp: f64,
    /// What an entity that was idle may send at once.
    pub burst: Bytes,
    /// The part of a link's share that is divided among tunnels by their use. The rest is divided evenly.
    pub beta: f64,
    /// Seawall's own settings.
    pub seawall: Seawall,
    /// SCC's own settings.
    pub scc: Scc,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            kind: Kind::default(),
            period: None,
            law: Law::default(),
            gain: 1.0,
            initial_rate: None,
            clamp: 3.0,
            burst: Bytes(16_384),
            beta: 0.9,
            seawall: Seawall::default(),
            scc: Scc::default(),
        }
    }
}

/// What the defaults are scaled to. Every host must be told the same.
#[derive(Clone, Copy, Debug)]
pub struct Fabric {
    /// The rate of the fastest host's link.
    pub line_rate: Rate,
    /// That of the slowest link.
    pub least_rate: Rate,
    /// The round trip with empty queues.
    pub base_rtt: Time,
    /// The longest that a switch port takes to drain a full buffer.
    pub drain: Time,
    /// A full packet's size on the wire.
    pub packet_bytes: u16,
}

/// All that the rules go by.
#[derive(Clone, Copy, Debug)]
pub struct Control {
    /// As written, and checked.
    pub settings: Settings,
    /// What they are for.
    pub fabric: Fabric,
    /// How often receivers report, and senders tick.
    pub period: Time,
    /// The rate that a weight of 1 starts at.
    pub initial_rate: Rate,
}

impl Settings {
    /// Refuses settings that cannot work.
    pub fn check(&self) -> Result<(), Invalid> {
        let period = self.period.unwrap_or(Time::millis(1));
        Invalid::unless_within("period", period, Time::micros(10)..=Time::secs(10))?;
        Invalid::unless_within("gain", self.gain, 0.1..=10.0)?;
        Invalid::unless_within("clamp", self.clamp, 1.5..=1e6)?;
        Invalid::unless_within("burst", self.burst, Bytes(0)..=Bytes(1_000_000_000))?;
        Invalid::unless_within("beta", self.beta, 0.0..=0.99)?;
        Invalid::unless_within("scc.mark_at", self.scc.mark_at, 1..=100_000)?;
        Invalid::unless_within("scc.queue", self.scc.queue, self.scc.mark_at + 1..=100_001)
    }

    /// With the defaults that suit `fabric`. `None` if nothing is enforced.
    pub fn control(&self, fabric: Fabric) -> Option<Control> {
        let (period, initial_rate) = match self.kind {
            Kind::None => return None,
            Kind::Seawall => ((fabric.slowest_rtt() * 2).max(Time::millis(10)), fabric.line_rate.0 / 16),
            Kind::Scc => {
                let packets = fabric.time_for(80).min(Time::millis(10));
                (packets.max(fabric.base_rtt * 3), fabric.line_rate.0)
            }
        };
        Some(Control {
            settings: *self,
            fabric,
            period: self
                .period
                .unwrap_or(Time::micros(period.as_nanos().div_ceil(1_000).clamp(10, 10_000_000))),
            initial_rate: self.initial_rate.unwrap_or(Rate(initial_rate).max(Rate::MIN)),
        })
    }
}

impl Fabric {
    /// The time of some full packets on the slowest link.
    pub fn time_for(&self, packets: u64) -> Time {
        self.least_rate.time_for(packets * u64::from(self.packet_bytes))
    }

    /// Buffers that are meant to be infinite count for 25 ms.
    fn slowest_rtt(&self) -> Time {
        self.base_rtt + self.drain.min(Time::millis(25))
    }
}

impl Control {
    /// How long a message may go unanswered. The paper allows one period, and then a late tick is taken for loss.
    pub fn patience(&self) -> Time {
        self.period * 3 + self.fabric.slowest_rtt()
    }

    /// State that has not been used for this long is forgotten.
    pub fn lifetime(&self) -> Time {
        self.patience() + self.period * 16
    }

    /// The rate of one full packet each period, in bits per second.
    pub(crate) fn trickle(&self) -> f64 {
        8.0 * f64::from(self.fabric.packet_bytes) / self.period.as_secs_f64()
    }

    /// An entity may always send this much, or it would never hear that there is room.
    pub(crate) fn least_rate(&self) -> f64 {
        self.trickle() / 32.0
    }

    pub(crate) fn line_rate(&self) -> f64 {
        self.fabric.line_rate.0 as f64
    }
}
