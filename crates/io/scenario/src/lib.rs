//! The scenario file: TOML in, a checked simulation out, and errors that point at the line.

mod document;
mod error;
mod fit;
mod flow_list;
mod grid;
mod inputs;
mod memory;
mod overrides;
mod registry;
mod scenario;
mod schema;
mod section;
mod sections;
mod size_file;
mod source;
mod spans;
mod text;
mod topology_file;

pub use error::Error;
pub use grid::{Axis, Grid};
pub use inputs::{Input, input_paths};
pub use registry::{Foreign, Registry};
pub use scenario::Scenario;
pub use schema::Format;
pub use sections::header::FORMAT_VERSION;
pub use source::Source;
