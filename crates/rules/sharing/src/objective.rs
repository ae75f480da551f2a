//! SCC's tunnel algorithms (section 6.3): a tunnel's reference weight, and the order of its flows.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_arbitration::{Order, Purpose};
use tidegate_units::Time;

use crate::Control;

/// An endless flow counts as this many bytes.
const ENDLESS: u64 = 1 << 30;
/// A flow that has no deadline within reach asks for this part of the line rate.
const RESIDUAL: f64 = 0.001;
/// A latency tunnel asks for this many packets a round trip for each flow.
const INITIAL_WINDOW: f64 = 10.0;

/// What a division's flows want.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Objective {
    /// To meet their deadlines.
    Deadline,
    /// A low mean completion time.
    Completion,
    /// Short queues.
    Latency,
}

/// What a tunnel knows of one of its flows.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    /// The bytes that it has yet to send, unless it is endless.
    pub remaining: Option<u64>,
    /// Its deadline, and the fastest that it can send.
    pub purpose: Purpose,
}

impl Objective {
    /// The reference weight of a tunnel in which `queued` packets wait. It is positive if there are any `flows`.
    pub fn reference(
        self,
        control: &Control,
        now: Time,
        flows: impl Iterator<Item = Transfer>,
        queued: usize,
    ) -> f64 {
        let packet_bits = 8.0 * f64::from(control.fabric.packet_bytes);
        let bits = |flow: &Transfer| (8.0 * flow.remaining.unwrap_or(ENDLESS) as f64).max(packet_bits);
        match self {
            // Algorithm 3. As printed, a flow would ask for ever more as its deadline slipped away.
            Self::Deadline => {
                let needed = |flow: Transfer| match flow.purpose.deadline.zip(flow.remaining) {
                    Some((deadline, bytes)) if flow.purpose.can_meet(deadline, bytes, now) => {
                        (bits(&flow) / deadline.since(now).as_secs_f64()).min(control.line_rate())
                    }
                    _ => RESIDUAL * control.line_rate(),
                };
                flows.map(needed).sum()
            }
            // Algorithm 4.
            Self::Completion => flows.map(|flow| 1.0 / bits(&flow)).sum(),
            // Algorithm 5, with the marking threshold for its target queue.
            Self::Latency => {
                let excess = queued.saturating_sub(control.settings.scc.mark_at as usize) as f64;
                let least = INITIAL_WINDOW * flows.count() as f64 / control.fabric.base_rtt.as_secs_f64();
                packet_bits * least.max(excess / control.period.as_secs_f64())
            }
        }
    }

    /// In-tunnel scheduling: a flow's place in its tunnel's queue. Lower is sooner, and equals keep their order.
    pub fn rank(self, now: Time, flow: &Transfer) -> u32 {
        let order = match self {
            Self::Deadline => Order::Deadline,
            Self::Completion => Order::Size,
            Self::Latency => return 0,
        };
        order.urgency(&flow.purpose, flow.remaining, now).rank()
    }
}
