//! The two ends of a flow. The caller owns the clock and the network: it feeds in what arrives, polls
//! for what to send, and calls back at the time that an end asks for.
//!
//! Data is cut into segments of one size, and sequence numbers count segments.

mod config;
mod endpoint;
pub mod mptcp;
mod pacer;
pub mod scheme;
mod segment;
mod settings;
mod tcp;
mod udp;

pub use config::{Fabric, Protocol, Steering, Tcp, Transport};
pub use endpoint::{Identity, Progress, Receiver, Sender, SenderState, Window};
pub use segment::{Framing, Kind, Sack, Segment};
pub use settings::{LossDetection, Settings};
