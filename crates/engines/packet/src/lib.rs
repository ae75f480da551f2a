//! The packet-level engine: every packet, queue and timer.
//!
//! A coordinator steps through time window by window. It alone sees across nodes: it starts flows, collects
//! those that end, applies link changes and stops the run. Within a window the shards of hosts and switches
//! are independent, and a crew of threads shares them out when that is worth it.

mod agents;
mod annex;
mod config;
mod coordinator;
mod crew;
mod detours;
mod flows;
mod host;
mod ideal;
mod outcome;
mod probe;
mod shard;
mod shim;
mod tenancy;
mod throughput;
mod timeline;
mod wire;

pub use agents::{Onlooker, Step};
pub use config::{Carriage, NicQueue, Outage, Simulation, Threads, Tuning};
pub use coordinator::run;
pub use detours::{DetourCount, Detours};
pub use ideal::base_rtt;
pub use outcome::{Amount, Ending, Observation, Observer, Outcome, Status, Totals};
pub use probe::{Captured, FlowSample, PortSample, Probed, Probes};
pub use tenancy::{Division, Restriction, Reweigh, Shares, Tenancy, Tenant};
pub use throughput::Throughput;
