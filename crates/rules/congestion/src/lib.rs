//! Congestion controllers. They have no clock and no I/O: events go in, a [`Control`] comes out.
//!
//! To add one, implement [`Algorithm`] on its parameters and [`Controller`] on its per-flow state.
//! The sender does loss detection, retransmission and proportional rate reduction for it.

pub mod coupled;
pub mod cubic;
pub mod d2tcp;
pub mod dctcp;
mod fixed;
mod interface;
pub mod l2dct;
pub mod newreno;
mod registry;

pub use fixed::FixedWindow;
pub use interface::{Ack, Algorithm, Cause, Congestion, Control, Controller, Path};
pub use registry::{AnyController, Factory, Registrar, register_builtins};
