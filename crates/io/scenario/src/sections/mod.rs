//! One module for each table of a scenario. Each reads its settings and gives them back resolved.

pub(crate) mod event;
pub(crate) mod header;
pub(crate) mod nodes;
pub(crate) mod observer;
pub(crate) mod probe;
pub(crate) mod resequencer;
pub(crate) mod tenant;
pub(crate) mod topology;
pub(crate) mod traffic;
pub(crate) mod transport;
