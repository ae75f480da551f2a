//! What the engine is told.

use std::num::NonZeroUsize;

use tidegate_fabric::Network;
use tidegate_multipath::resequencer::Rules;
use tidegate_traffic::Group;
use tidegate_transport::Transport;
use tidegate_units::{QueueSize, Time};

use crate::{Onlooker, Probes, Tenancy};

/// A run, with nothing left to defaults.
pub struct Simulation {
    /// The fabric.
    pub network: Network,
    /// The traffic.
    pub groups: Vec<Group>,
    /// How each group is carried.
    pub carriage: Vec<Carriage>,
    /// How hosts queue.
    pub nic: NicQueue,
    /// How they put segments back in order, if they do.
    pub resequencer: Option<Rules>,
    /// Observers of MPTCP, each at a switch of its own.
    pub onlookers: Vec<Onlooker>,
    /// Arbitrators that fail or recover.
    pub outages: Vec<Outage>,
    /// Whose traffic it is, if the scenario gives weights or shares by them.
    pub tenancy: Option<Tenancy>,
    /// When to stop. Without it the run stops when every flow that can end has.
    pub duration: Option<Time>,
    /// When measurement starts.
    pub warmup: Time,
    /// What to watch as it runs.
    pub probes: Option<Probes>,
    /// The run stops early rather than let its open flows and their packets take more bytes than this.
    pub memory: u64,
}

/// How the packets of one traffic group travel.
#[derive(Clone)]
pub struct Carriage {
    /// The protocol.
    pub transport: Transport,
    /// The priority class of its data, which a scheme may put in later ones.
    pub class: u8,
    /// That of its ACKs.
    pub reply_class: u8,
    /// Whether it should get only what other flows leave.
    pub is_background: bool,
    /// The switch that has its central arbitrator, if it uses one.
    pub centre: u32,
}

/// The arbitrators at one node fail or recover.
#[derive(Clone, Copy, Debug)]
pub struct Outage {
    /// When.
    pub at: Time,
    /// The host or the switch.
    pub node: u32,
    /// Whether they are down from then on.
    pub is_down: bool,
}

/// What a host does when its flows send faster than its link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NicQueue {
    /// A flow that has queued this much waits until it has all left, like Linux's TCP small queues.
    Backpressure(QueueSize),
    /// Flows never wait; the NIC marks and drops like a switch port.
    DropTail,
}

/// How many threads a run may use. Results are the same for any choice.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Threads {
    /// Up to one for each core, and only while that is measurably faster.
    #[default]
    Auto,
    /// This many, on every window that has enough events to share.
    Exactly(NonZeroUsize),
}

/// How the engine goes about a run.
#[derive(Clone, Copy, Debug)]
pub struct Tuning {
    /// How many threads it may use.
    pub threads: Threads,
    /// The fewest events in a window that are shared among threads.
    pub parallel_events: usize,
    /// About how many switch ports a shard of a middling fabric has. This may reorder simultaneous timers of one host.
    pub shard_ports: usize,
    /// Whether plain FIFO ports take their fast path.
    pub eager_ports: bool,
}

impl Default for Tuning {
    fn default() -> Self {
        Self { threads: Threads::Auto, parallel_events: 600, shard_ports: 512, eager_ports: true }
    }
}

impl Simulation {
    /// About how much memory a port takes, with the packets that are usually on their way to it.
    pub const BYTES_PER_PORT: u64 = 1_000;

    /// About how much memory an open flow or subflow takes, with its first window of packets. One that `is_scheduled` has more
    /// state at its sender, and some at each link.
    pub fn bytes_per_flow(is_scheduled: bool) -> u64 {
        if is_scheduled { 3_200 } else { 1_600 }
    }

    /// The same for the largest of its flows.
    pub(crate) fn bytes_per_largest_flow(&self) -> u64 {
        let pairs = self.network.topology().most_interfaces().pow(2);
        let bytes = |Carriage { transport, .. }: &Carriage| {
            Self::bytes_per_flow(transport.is_scheme())
                * transport.multipath().map_or(1, |it| it.subflows(pairs)) as u64
        };
        self.carriage.iter().map(bytes).max().unwrap_or_default()
    }

    /// Whether endless flows keep the run going until its duration.
    pub fn lasts_its_duration(&self) -> bool {
        self.duration.is_some() && self.groups.iter().any(|group| !group.comes_to_an_end())
    }
}
