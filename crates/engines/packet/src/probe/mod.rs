//! Probes. They look at the nodes between two parts of a window, so they cost nothing while they are off and
//! change nothing while they are on.

mod sampler;
mod tap;

pub(crate) use sampler::Sampler;
pub(crate) use tap::Tap;
use tidegate_fabric::port::PortUse;
use tidegate_traffic::Flow;
use tidegate_transport::{Sack, Segment, Window, mptcp};
use tidegate_units::Time;

/// What to watch.
#[derive(Clone, Debug)]
pub struct Probes {
    /// When to begin.
    pub start: Time,
    /// When to end.
    pub stop: Time,
    /// The time between two samples.
    pub interval: Time,
    /// The ports to sample, in rising order.
    pub ports: Vec<u32>,
    /// The flows to sample, by number and in rising order.
    pub flows: Vec<u32>,
    /// For each group, how many of its first flows to sample too.
    pub first_flows: Vec<u32>,
    /// Sampling ends before there would be more samples than this.
    pub max_samples: u64,
    /// The ports whose packets to capture, in rising order.
    pub capture: Vec<u32>,
    /// Capturing ends after this many packets.
    pub max_packets: u64,
}

impl Probes {
    /// Whether any flows are chosen.
    pub fn samples_flows(&self) -> bool {
        !self.flows.is_empty() || self.first_flows.iter().any(|&count| count > 0)
    }
}

/// One port over one interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PortSample {
    /// When the interval ends.
    pub at: Time,
    /// How long it is.
    pub span: Time,
    /// Which port.
    pub port: u32,
    /// The packets and the bytes that wait at its end.
    pub queue: (u32, u32),
    /// What the port did in it.
    pub used: PortUse,
}

/// One flow over one interval.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct FlowSample {
    /// When the interval ends.
    pub at: Time,
    /// How long it is. A flow's first begins with the flow.
    pub span: Time,
    /// Which flow.
    pub flow: Flow,
    /// Its sender's state at the end, unless it is UDP.
    pub window: Option<Window>,
    /// The payload that arrived in it.
    pub new_bytes: u64,
    /// The payload that has arrived so far.
    pub delivered_bytes: u64,
    /// Segments sent again so far.
    pub retransmits: u64,
}

/// A packet that has crossed a link.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Captured {
    /// When it reached the far end.
    pub at: Time,
    /// The port that sent it.
    pub port: u32,
    /// The flow that it belongs to, in either direction.
    pub flow: Flow,
    /// What it says.
    pub segment: Segment,
    /// Its SACK blocks.
    pub sack: Option<Sack>,
    /// What it says besides, if it is MPTCP's.
    pub multipath: Option<mptcp::Header>,
    /// Whether ports may mark it.
    pub is_ecn_capable: bool,
    /// Whether it carries an ECN mark.
    pub is_marked: bool,
}

/// How the probes fared.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Probed {
    /// When sampling ended at [`Probes::max_samples`].
    pub samples_capped_at: Option<Time>,
    /// When capturing ended at [`Probes::max_packets`].
    pub capture_capped_at: Option<Time>,
    /// The flows that were chosen, or named by a number that never came, and were open at no sample.
    pub missed_flows: u64,
}
