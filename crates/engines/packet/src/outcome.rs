//! What the engine reports, as it goes and at the end.

use std::io;
use std::ops::{AddAssign, ControlFlow};

use tidegate_fabric::port::PortUse;
use tidegate_traffic::{Flow, FlowRecord, JobRecord};
use tidegate_units::Time;

use crate::{Captured, Detours, FlowSample, PortSample, Probed, Shares, Throughput};

/// Receives a run's records as they come, so that the engine need not keep them.
pub trait Observer {
    /// A flow has ended, or the run has.
    fn on_flow(&mut self, record: &FlowRecord) -> io::Result<()>;

    /// The last flow of a job has ended.
    fn on_job(&mut self, record: &JobRecord) -> io::Result<()>;

    /// A probe has sampled a port.
    fn on_port_sample(&mut self, _sample: &PortSample) -> io::Result<()> {
        Ok(())
    }

    /// A probe has sampled a flow.
    fn on_flow_sample(&mut self, _sample: &FlowSample) -> io::Result<()> {
        Ok(())
    }

    /// A probe has captured a packet. They come in order of time.
    fn on_packet(&mut self, _packet: &Captured) -> io::Result<()> {
        Ok(())
    }

    /// An observer of MPTCP has made an estimate.
    fn on_observation(&mut self, _observation: &Observation) -> io::Result<()> {
        Ok(())
    }

    /// Called every few milliseconds of work. `Break` ends the run with what it has.
    fn on_progress(&mut self, _status: Status) -> ControlFlow<()> {
        ControlFlow::Continue(())
    }
}

/// One MPTCP connection over one interval, as it was and as an [`crate::Onlooker`] believes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Observation {
    /// Where the observer is.
    pub switch: u32,
    /// Which flow.
    pub flow: Flow,
    /// When the interval begins.
    pub start: Time,
    /// When it ends.
    pub end: Time,
    /// The new payload that arrived by subflows which have passed the observer.
    pub seen_bytes: u64,
    /// That which arrived by the others.
    pub unseen_bytes: u64,
    /// Its estimate of the latter, if any data passed it.
    pub inferred_bytes: Option<f64>,
}

/// How far a run has come.
#[derive(Clone, Copy, Debug)]
pub struct Status {
    /// Simulated time.
    pub now: Time,
    /// Flows that have ended.
    pub flows_ended: u64,
}

/// Why a run stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Every flow that can end had.
    Drained,
    /// It reached its duration.
    Duration,
    /// The observer asked it to.
    Interrupted,
    /// Its open flows and their packets outgrew [`crate::Simulation::memory`].
    OutOfMemory,
    /// It had no duration and reached [`Time::LIMIT`].
    TimeLimit,
}

impl Ending {
    /// Whether the run stopped before the scenario was over.
    pub fn is_partial(self) -> bool {
        !matches!(self, Self::Drained | Self::Duration)
    }
}

/// Packets, and their size on the wire.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Amount {
    /// How many.
    pub packets: u64,
    /// How big in all.
    pub bytes: u64,
}

impl Amount {
    #[inline]
    pub(crate) fn count(&mut self, bytes: u16) {
        *self += Self { packets: 1, bytes: bytes.into() };
    }
}

impl AddAssign for Amount {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.packets += other.packets;
        self.bytes += other.bytes;
    }
}

/// Counts over the whole run, warm-up included. Each is counted on its own, and `sent` is the sum of the
/// five that follow it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Totals {
    /// Handed to a NIC, or sent by an arbitrator or an observer at a switch.
    pub sent: Amount,
    /// Reached a host, or such an arbitrator.
    pub delivered: Amount,
    /// Found a buffer full.
    pub overflowed: Amount,
    /// Ran out of TTL.
    pub expired: Amount,
    /// Met a failed link, or had no route.
    pub unreachable: Amount,
    /// Still in a queue or on a link at the end.
    pub in_flight: Amount,
    /// Transmissions on any link.
    pub hops: u64,
    /// ECN marks set by any port.
    pub marks: u64,
    /// Detours made by any switch.
    pub detours: u64,
    /// PASE's requests, answers and reports, each counted whenever a source or an arbitrator sends it on.
    pub arbitration_messages: u64,
    /// Tunnels that were opened, and those of them that were not freed before the end.
    pub tunnels: (u64, u64),
    /// The MP_PRIOs that senders obeyed, and those that they refused.
    pub priorities: (u64, u64),
}

/// The end of a run.
#[derive(Clone, Debug, PartialEq)]
pub struct Outcome {
    /// Why it stopped.
    pub ending: Ending,
    /// When it stopped.
    pub end: Time,
    /// Its packets.
    pub totals: Totals,
    /// When `ports` and `switch_peak_bytes` begin: the end of the warm-up, if the run got that far.
    pub measured_from: Time,
    /// Every port, by number.
    pub ports: Vec<PortUse>,
    /// The most bytes that waited in each switch at once.
    pub switch_peak_bytes: Vec<u64>,
    /// Each group's payload over time.
    pub throughput: Throughput,
    /// Each tenant's, beside its ideal share.
    pub shares: Shares,
    /// Each switch's detours over time.
    pub detours: Detours,
    /// How the probes fared.
    pub probed: Probed,
    /// The most threads that worked on one window.
    pub threads: usize,
}
