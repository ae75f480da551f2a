//! What a run leaves behind: tables, statistics, a summary, and the folder that holds them.

mod capture;
mod distribution;
mod estimate;
mod folder;
mod metrics;
mod observers;
mod read;
mod recorder;
mod shares;
mod statistics;
mod stream;
mod summary;
pub mod sweep;
mod sweep_terminal;
mod table;
mod tables;
mod terminal;
mod tiers;
mod traces;
mod warnings;

pub use distribution::Spread;
pub use estimate::Estimate;
pub use folder::{Folder, FolderError, STAGING_PREFIX, Target, listed_files};
pub use metrics::{METRICS, Metric, Unit};
pub use read::{Table, digest_of_file, unreadable};
pub use recorder::{About, Recorder};
pub use summary::{
    Completion, Deadlines, GroupSummary, ObserverSummary, Packets, SizeClass, Summary, TenantSummary,
    TierSummary,
};
pub use table::Format;
pub use terminal::{Listing, counted, grouped, write_table};

/// The version of `summary.json` and of the tables.
pub const FORMAT_VERSION: u32 = 1;
