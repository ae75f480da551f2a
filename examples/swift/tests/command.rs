//! Swift through the command line that its crate gains.

use std::process::{Command, Output};

use serde_json::Value;

fn run(overrides: &[&str]) -> (Output, Option<Value>) {
    let folder = tempfile::tempdir().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_tidegate-swift"));
    command.args(["run", concat!(env!("CARGO_MANIFEST_DIR"), "/incast.toml"), "-o"]).arg(folder.path());
    let output = command.args(overrides.iter().flat_map(|set| ["--set", set])).output().unwrap();
    let summary = std::fs::read(folder.path().join("summary.json")).ok();
    (output, summary.map(|json| serde_json::from_slice(&json).unwrap()))
}

/// The bottleneck's utilization and peak queue.
fn bottleneck(overrides: &[&str]) -> (f64, u64) {
    let tier = &run(overrides).1.unwrap()["tiers"][1];
    (tier["max_utilization"].as_f64().unwrap(), tier["peak_queue_packets"].as_u64().unwrap())
}

#[test]
fn swift_fills_the_link_with_less_than_a_packet_per_flow_queued() {
    let (swift, dctcp) = (bottleneck(&[]), bottleneck(&["transport.kind=dctcp"]));
    assert!(swift.0 > 0.95 && swift.1 < 60 && dctcp.1 > 100, "{swift:?} {dctcp:?}");
    assert!(bottleneck(&["transport.swift.target=100us"]).1 > 200);
}

#[test]
fn its_parameters_are_checked_like_any_others() {
    let (output, _) = run(&["transport.swift.targt=5us"]);
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("did you mean `target`?"));
}
