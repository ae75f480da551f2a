//! The simulator as users meet it. One binary, since each one links Arrow.

mod authoring;
mod bad_input;
mod command_line;
mod detours;
mod experiments;
mod flow_lists;
mod harness;
mod hosts;
mod imported_flows;
mod imported_sizes;
mod imported_topologies;
mod imports;
mod pitfalls;
mod probes;
mod public_files;
mod random;
mod reference;
mod reports;
mod scheduling;
mod sharing;
mod statistics;
mod sweeps;
mod switches;
mod traffic;
