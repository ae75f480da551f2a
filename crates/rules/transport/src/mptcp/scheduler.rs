//! Which subflow sends next.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_congestion::coupled::Share;
use tidegate_units::Time;

/// Which of the subflows that have room takes the next segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Scheduler {
    /// The one with the shortest round trip.
    LowestRtt,
    /// Each in turn.
    RoundRobin,
    /// All: each sends whatever is not yet acknowledged.
    Redundant,
}

/// New data goes only to the subflows in the first of these that has any.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Standing {
    Regular,
    Backup,
    /// It has timed out, and heard nothing since.
    Stalled,
    /// It is not open, or no longer.
    Unusable,
}

/// What the connection needs to know of a subflow, close together so that all can be looked over for each packet.
#[derive(Clone, Copy, Debug)]
pub(super) struct Brief {
    /// When its window and its pacing let it send.
    pub ready_at: Time,
    pub timeout_at: Time,
    pub rtt: Time,
    pub share: Share,
    pub standing: Standing,
    /// Whether it has a segment of its own to send, such as a SYN or a retransmission.
    pub has_own: bool,
    pub interface: u8,
}

impl Scheduler {
    /// The subflow that sends now, or else when one can. `last` sent before, and `has_data` tells whether the connection has
    /// something for a subflow.
    #[inline]
    pub(super) fn choose(
        self,
        now: Time,
        briefs: &[Brief],
        last: usize,
        opens_at: impl Fn(u8) -> Time,
        has_data: impl Fn(usize, &Brief) -> bool,
    ) -> Result<usize, Time> {
        let (mut best, mut next_at) = (None, Time::NEVER);
        for (index, brief) in briefs.iter().enumerate() {
            if brief.ready_at == Time::NEVER || !(brief.has_own || has_data(index, brief)) {
                continue;
            }
            let at = brief.ready_at.max(opens_at(brief.interface));
            if at > now {
                next_at = next_at.min(at);
            } else if brief.has_own {
                return Ok(index);
            } else {
                let order = if self == Self::LowestRtt { brief.rtt.0 } else { (index <= last).into() };
                best = Some(best.map_or((order, index), |best: (u64, usize)| best.min((order, index))));
            }
        }
        best.map(|(_, index)| index).ok_or(next_at)
    }
}
