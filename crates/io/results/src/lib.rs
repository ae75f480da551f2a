//! What a run leaves behind: tables, statistics, a summary, and the folder that holds them.

mod distribution;
mod folder;
mod recorder;
mod statistics;
mod summary;
mod table;
mod tables;
mod terminal;
mod tiers;
mod warnings;

pub use distribution::Spread;
pub use folder::{Folder, FolderError, Target};
pub use recorder::{About, Recorder};
pub use summary::{Completion, Deadlines, GroupSummary, Packets, SizeClass, Summary, TierSummary};
pub use table::Format;

/// The version of `summary.json` and of the tables.
pub const FORMAT_VERSION: u32 = 1;
