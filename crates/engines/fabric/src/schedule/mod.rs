//! Running events in time order, without a global heap.
//!
//! Time is cut into windows no longer than the quickest hop, so nothing sent in a window arrives in it, and
//! its nodes are independent. Nodes are grouped into shards. A [`Worker`] runs one shard's events for one
//! window at a time, in the order of their keys, and files what they cause in its own calendar. Keys do not
//! depend on who filed an event, so any worker may run any shard and the results are the same.

mod calendar;
mod event;
mod layout;
mod sort;
mod worker;

pub use calendar::{Calendar, Chunk};
pub(crate) use event::MAX_NODES;
pub use event::{Address, Clock, Event};
pub use layout::Layout;
pub use worker::{Nodes, Outbox, Worker};
