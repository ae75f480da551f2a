//! `summary.json`. Times are in nanoseconds and rates in bits per second.

use serde::{Deserialize, Serialize};
use tidegate_units::Bytes;

use crate::Spread;

/// A run in figures. Counts cover the whole run; `all`, `groups` and `tiers` leave out the warm-up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// [`crate::FORMAT_VERSION`].
    pub version: u32,
    /// The release that made it.
    pub tidegate: String,
    /// Whether the run stopped before the scenario was over.
    pub partial: bool,
    /// Why it stopped: drained, duration, interrupted, out-of-memory or time-limit.
    pub ending: String,
    /// Flows that started.
    pub flows: u64,
    /// Flows of finite size that did not finish.
    pub unfinished: u64,
    /// Flows without a size.
    pub endless: u64,
    /// Rows of flow lists whose start never came.
    pub not_started: u64,
    /// Transmissions on any link, ACKs included.
    pub packet_hops: u64,
    /// Packets that found a buffer full.
    pub drops: u64,
    /// Packets whose TTL ran out.
    pub ttl_drops: u64,
    /// Packets that met a failed link, had no route, or were blocked or dropped on purpose.
    pub link_drops: u64,
    /// ECN marks set by any port.
    pub marks: u64,
    /// Times that a switch sent a packet to a neighbour for want of room.
    #[serde(default)]
    pub detours: u64,
    /// Messages to, from and between arbitrators.
    #[serde(default)]
    pub arbitration_messages: u64,
    /// The MP_PRIOs that MPTCP's senders obeyed.
    #[serde(default)]
    pub priorities_obeyed: u64,
    /// Those that they refused.
    #[serde(default)]
    pub priorities_refused: u64,
    /// Segments sent again.
    pub retransmits: u64,
    /// Expiries of retransmission timers.
    pub timeouts: u64,
    /// Where the packets went, besides the three kinds of drop.
    pub packets: Packets,
    /// How many hosts there are.
    pub hosts: u32,
    /// How many switches there are.
    pub switches: u32,
    /// The round trip across the fabric with empty queues.
    pub base_rtt_ns: u64,
    /// When measurement began.
    pub warmup_ns: u64,
    /// When the run stopped.
    pub simulated_ns: u64,
    /// How long the engine took.
    pub wall_seconds: f64,
    /// The most threads that it used at once.
    pub threads: usize,
    /// Every group together.
    pub all: Completion,
    /// Each traffic group.
    pub groups: Vec<GroupSummary>,
    /// Each tenant, if the scenario has `[sharing]` or `[[tenant]]`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tenants: Vec<TenantSummary>,
    /// Each observer of MPTCP.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub observers: Vec<ObserverSummary>,
    /// The ports from each tier to each other.
    pub tiers: Vec<TierSummary>,
    /// What a reader should know before trusting the figures.
    pub warnings: Vec<String>,
    /// For a point of a sweep, a digest of its scenario, its inputs and the code that ran it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fingerprint: Option<String>,
    /// The files of this result, relative to its folder. The summary comes last.
    pub files: Vec<String>,
}

/// Packets between hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Packets {
    /// Handed to a NIC.
    pub sent: u64,
    /// Reached a host.
    pub delivered: u64,
    /// Still in a queue or on a link at the end.
    pub in_flight: u64,
}

/// How long some flows or jobs took. One that did not finish counts with its time so far, so that every figure
/// is a lower bound unless `unfinished` is 0.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Completion {
    /// How many there are.
    pub count: u64,
    /// How many did not finish.
    pub unfinished: u64,
    /// From start to last byte.
    pub time_ns: Option<Spread>,
    /// That time over the ideal one; not for jobs.
    pub slowdown: Option<Spread>,
}

/// The flows of one range of sizes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct SizeClass {
    /// They are larger than this.
    pub above_bytes: u64,
    /// And no larger than this, except in the last class.
    pub up_to_bytes: Option<u64>,
    /// How long they took.
    #[serde(flatten)]
    pub completion: Completion,
}

impl SizeClass {
    /// Such as `up to 10KB`, `10KB to 100KB` or `over 10MB`.
    pub fn name(&self) -> String {
        match (Bytes(self.above_bytes), self.up_to_bytes.map(Bytes)) {
            (Bytes(0), Some(most)) => format!("up to {most}"),
            (least, Some(most)) => format!("{least} to {most}"),
            (least, None) => format!("over {least}"),
        }
    }
}

/// Flows that had a deadline.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Deadlines {
    /// How many.
    pub flows: u64,
    /// How many finished in time.
    pub met: u64,
}

/// One traffic group.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GroupSummary {
    /// Its name.
    pub name: String,
    /// The name of its entry in [`Summary::tenants`], if there are any.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tenant: Option<String>,
    /// Its flows of finite size.
    pub flows: Completion,
    /// The same by size, for each class that has any.
    pub sizes: Vec<SizeClass>,
    /// Its queries.
    pub jobs: Option<Completion>,
    /// Its deadlines.
    pub deadlines: Option<Deadlines>,
    /// Its flows without a size.
    pub endless: u64,
    /// Its flows that gave up or lost datagrams.
    pub failed: u64,
    /// Its finite flows that their transport ended, because they could not meet their deadlines.
    #[serde(default)]
    pub terminated: u64,
    /// Payload that arrived.
    pub delivered_bytes: u64,
    /// That payload over the time from its first flow's start to its last one's end.
    pub throughput_bps: f64,
    /// Jain's index of its flows' throughputs, if any delivered. Early results lack it.
    pub fairness: Option<f64>,
    /// Segments sent again.
    pub retransmits: u64,
    /// Expiries of retransmission timers.
    pub timeouts: u64,
    /// Detours that its flows' packets took, ACKs included.
    #[serde(default)]
    pub detours: u64,
    /// The mean of its flows' throughputs. Early results lack it.
    pub flow_throughput_bps: Option<f64>,
    /// Segments that were sent once, and that TCP got after later ones.
    #[serde(default)]
    pub reordered: u64,
    /// Segments that were sent again and arrived twice.
    #[serde(default)]
    pub spurious_retransmits: u64,
    /// Segments that a resequencer merged with the one before.
    #[serde(default)]
    pub merged: u64,
}

/// The payload of the MPTCP connections that passed one observer, over the time measured.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ObserverSummary {
    /// Its switch.
    pub node: String,
    /// By subflows that passed it.
    pub seen_bps: f64,
    /// By the others.
    pub unseen_bps: f64,
    /// Its estimate of the latter, if it saw any data.
    pub inferred_bps: Option<f64>,
    /// Pearson's, between those two over its intervals, unless either is constant.
    pub correlation: Option<f64>,
}

impl ObserverSummary {
    /// How far its estimate is from the truth, as a part of that.
    pub fn error(&self) -> Option<f64> {
        self.inferred_bps
            .filter(|_| self.unseen_bps > 0.0)
            .map(|inferred| (inferred / self.unseen_bps - 1.0).abs())
    }
}

/// What one tenant got, beside its weighted max-min share.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TenantSummary {
    /// Its name.
    pub name: String,
    /// Its payload over the time measured.
    pub throughput_bps: f64,
    /// What its ideal share would have carried.
    pub ideal_bps: f64,
    /// Its part of all the tenants' payload.
    pub share: f64,
    /// Its throughput over the ideal, less 1, unless the ideal is nothing.
    pub error: Option<f64>,
    /// Whether it reached its ideal after each change in that, if any lasted long enough to tell.
    pub converged: Option<bool>,
    /// If so, the longest that it took.
    pub convergence_ns: Option<u64>,
}

/// The ports that lead from one tier to another.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct TierSummary {
    /// The tier that they belong to.
    pub from: String,
    /// The tier that they lead to.
    pub to: String,
    /// How many there are.
    pub ports: u32,
    /// Their rate at the start; where they differ, the slowest.
    pub rate_bps: u64,
    /// The expected load on the busiest, at its slowest, from the groups that have a steady rate.
    pub offered_load: Option<f64>,
    /// The share of time that they spent sending.
    pub mean_utilization: f64,
    /// The same for the busiest.
    pub max_utilization: f64,
    /// The longest time-weighted mean queue of any one. Early results lack it.
    pub max_mean_queue_packets: Option<f64>,
    /// The most packets that waited at any one.
    pub peak_queue_packets: u32,
    /// The most bytes that waited at any one.
    pub peak_queue_bytes: u32,
    /// ECN marks that they set.
    pub marks: u64,
    /// Packets that found them full.
    pub drops: u64,
    /// Packets that were meant for them, and were sent another way.
    #[serde(default)]
    pub detours: u64,
}
