//! The network between hosts: topology, routing, ports, switches and the event calendar.
//!
//! Everything that handles packets is generic over what they carry.

mod change;
pub mod load;
mod network;
mod packet;
mod paths;
pub mod port;
mod routing;
pub mod schedule;
pub mod settings;
mod switch;
pub mod topology;

pub use change::{Change, LinkEvent, PortChange, State};
pub use network::{Hop, Network, TierConfig};
pub use packet::{Label, Loss, Packet, Payload};
pub use routing::{Routes, Routing};
pub use switch::{Agent, Detour, DetourPolicy, SharedBuffer, Switches, Visit};
