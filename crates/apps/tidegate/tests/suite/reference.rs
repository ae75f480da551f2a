//! Agreement with ns-3 on the cases in `benches/reference`.

use tidegate::traffic::Status;
use tidegate::{Registry, Scenario};

use crate::harness::{Run, assert_near, repository};

/// Our completion times and ns-3's, flow by flow.
fn times(case: &str) -> [Vec<f64>; 2] {
    let folder = repository().join("benches/reference");
    let run =
        Run::of(Scenario::load(&folder.join(format!("{case}.toml")), &[], &Registry::default()).unwrap());
    assert!(run.flows.iter().all(|record| record.status == Status::Finished));
    let mut theirs = csv::Reader::from_path(folder.join(format!("ns3/{case}.csv"))).unwrap();
    let theirs: Vec<_> = theirs.records().map(|row| row.unwrap()[5].parse().unwrap()).collect();
    assert_eq!(run.flows.len(), theirs.len());
    [run.flows.iter().map(|record| record.elapsed.as_nanos() as f64).collect(), theirs]
}

/// `bounds` are on the mean, the median and the 99th percentile, as far as they go.
fn assert_agrees(case: &str, bounds: &[f64]) {
    let [ours, theirs] = times(case).map(|mut times| {
        times.sort_by(f64::total_cmp);
        [
            times.iter().sum::<f64>() / times.len() as f64,
            times[times.len() / 2],
            times[times.len() * 99 / 100],
        ]
    });
    bounds.iter().enumerate().for_each(|(index, &bound)| assert_near(ours[index], theirs[index], bound));
}

#[test]
fn lone_flows_match_to_the_nanosecond() {
    let [ours, theirs] = times("lone-k4");
    assert_eq!(ours, theirs);
}

#[test]
fn web_search() {
    assert_agrees("websearch-k8", &[0.05, 0.10, 0.20]);
}

#[test]
fn permutation() {
    assert_agrees("permutation-k16", &[0.10, 0.10]);
}

#[test]
fn incast() {
    assert_agrees("incast-k8", &[0.15]);
}

#[test]
fn newreno_on_a_star() {
    assert_agrees("star-reno", &[0.15]);
}

#[test]
fn cubic_on_a_star() {
    assert_agrees("star-cubic", &[0.15]);
}
