//! What the hosts send, whichever engine carries it, and the records of how it went.
//!
//! Flows are generated lazily and in order of their start. They depend on the seed, the topology and their
//! own group's settings, never on what happens in the network, so runs that differ in transport are paired.

mod deadline;
mod hosts;
mod jobs;
pub mod list;
pub mod pattern;
mod record;
mod size;
mod workload;

pub use deadline::Deadline;
pub use hosts::HostSet;
pub use jobs::Jobs;
pub use record::{Flow, FlowRecord, Job, JobRecord, Status};
pub use size::{MAX_FLOW_BYTES, Size};
pub use workload::{Arrival, Arrivals, Group, MAX_FLOWS, Plan, Workload, offered_load};
