//! Tidegate's simulator as a library.
//!
//! Run a scenario and read its summary:
//!
//! ```
//! use std::ops::ControlFlow;
//! use tidegate::{Options, Registry, Scenario, Target};
//!
//! let text = r#"
//!     topology = { kind = "star", hosts = 9, rate = "10Gbps" }
//!     traffic = [{ kind = "incast", senders = 8, size = "20KB" }]
//! "#;
//! let scenario = Scenario::parse(text, &["transport.kind=cubic".into()], &Registry::default())?;
//! let folder = tempfile::tempdir()?;
//! let options = Options::new(Target::New(folder.path().join("incast")));
//! let finished = tidegate::run(&scenario, &options, |_| ControlFlow::Continue(()))?;
//! assert_eq!((finished.summary.flows, finished.summary.unfinished), (8, 0));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To try a congestion control of your own, implement [`congestion::Algorithm`], add it to a [`Registry`] and
//! hand that to [`cli::main`]. To take the records without files, call [`packet::run`] with an observer.

pub mod cli;
pub mod reproduce;
mod run;
pub mod sweep;

pub use run::{Error, Finished, Options, run};
pub use tidegate_results::{Format, Summary, Target};
pub use tidegate_scenario::{Registry, Scenario, Source};
pub use {
    tidegate_arbitration as arbitration, tidegate_congestion as congestion, tidegate_fabric as fabric,
    tidegate_packet as packet, tidegate_report as report, tidegate_results as results,
    tidegate_scenario as scenario, tidegate_sharing as sharing, tidegate_traffic as traffic,
    tidegate_transport as transport, tidegate_units as units,
};
