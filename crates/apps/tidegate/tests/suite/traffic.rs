//! The generators.

use std::collections::HashSet;

use tidegate::traffic::pattern::{Context, Pattern};
use tidegate::traffic::{Arrival, Flow, Plan, Workload};
use tidegate::transport::Framing;
use tidegate::units::{Bytes, Invalid, Time};
use tidegate::{Registry, Scenario};

use crate::harness::{Run, assert_near, repository, run, scenario};

const FABRIC: &str = "topology = { kind = 'fat-tree', k = 4, rate = '10Gbps' }\n";

fn flows(groups: &str, overrides: &[&str]) -> Vec<Flow> {
    let simulation = scenario(&format!("{FABRIC}traffic = [{groups}]"), overrides).simulation;
    let mut workload = Workload::new(&simulation.groups, simulation.network.seed()).unwrap();
    std::iter::from_fn(|| workload.next_before(Time::NEVER).unwrap()).collect()
}

const MIXED: &str =
    "{ kind = 'poisson', size = 'hadoop', load = 0.5, flows = 300, deadline = { exponential = '1ms' } },
    { kind = 'incast', senders = 6, size = '10KB', per_second = 9000, queries = 20 },
    { kind = 'permutation', size = { uniform = ['1KB', '50KB'] } }";

#[test]
fn the_transport_and_the_switches_leave_the_traffic_unchanged() {
    let started = |overrides: &[&str]| -> Vec<_> {
        run(&format!("{FABRIC}traffic = [{MIXED}]"), overrides)
            .flows
            .iter()
            .map(|record| record.flow)
            .collect()
    };
    let dctcp = started(&[]);
    assert_eq!(dctcp.len(), 300 + 120 + 16);
    for change in
        ["transport.kind=cubic", "transport.kind=udp", "transport.handshake=true", "switch.buffer=5pkt"]
    {
        assert_eq!(started(&[change]), dctcp, "{change}");
    }
    assert_ne!(started(&["seed=2"]), dctcp);
}

#[test]
fn a_group_is_the_same_whatever_the_others_and_only_stretched_by_its_load() {
    let poisson = |flows: Vec<Flow>| -> Vec<_> {
        flows
            .iter()
            .filter(|flow| flow.deadline.is_some())
            .map(|flow| ((flow.src, flow.dst, flow.bytes), flow.start))
            .collect()
    };
    let (mixed, alone) = (poisson(flows(MIXED, &[])), MIXED.lines().next().unwrap());
    assert_eq!(poisson(flows(alone, &[])), mixed);
    for (slow, fast) in poisson(flows(alone, &["traffic.poisson.load=0.25"])).iter().zip(mixed) {
        assert!(slow.0 == fast.0 && slow.1.0.abs_diff(2 * fast.1.0) <= 1_000);
    }
}

#[test]
fn poisson_keeps_to_its_hosts_sizes_deadlines_and_rate() {
    let group = "{ kind = 'poisson', src = '0-3', dst = [3, '8-9'], size = { uniform = ['2KB', '198KB'] }, per_second = 1e5,
        start = '1ms', stop = '201ms', deadline = { uniform = ['5ms', '25ms'] } }";
    let flows = flows(group, &[]);
    let mean = |of: fn(&Flow) -> u64| flows.iter().map(of).sum::<u64>() as f64 / flows.len() as f64;
    assert_near(flows.len() as f64, 20_000.0, 0.03);
    assert_near(mean(|flow| flow.bytes.unwrap()), 100e3, 0.02);
    assert_near(mean(|flow| flow.deadline.unwrap().as_nanos()), 15e6, 0.02);
    assert_eq!(flows.iter().map(|flow| (flow.src, flow.dst)).collect::<HashSet<_>>().len(), 4 * 3 - 1);
    assert!(flows.is_sorted_by_key(|flow| flow.start) && flows[0].start >= Time::millis(1));
}

#[test]
fn permutations_and_all_to_all_cover_their_hosts() {
    let pairs = |group| flows(group, &[]).iter().map(|flow| (flow.src, flow.dst)).collect::<HashSet<_>>();
    let permutation = pairs("{ kind = 'permutation', size = '1B' }");
    assert_eq!(permutation.iter().map(|pair| pair.1).collect::<HashSet<_>>().len(), 16);
    let all = pairs("{ kind = 'all-to-all', hosts = '4-9', size = '1B' }");
    assert_eq!(all.len(), 30);
    assert!(permutation.iter().chain(&all).all(|(src, dst)| src != dst));
}

#[test]
fn a_query_ends_with_its_slowest_response() {
    let run = run(&format!("{FABRIC}traffic = [{MIXED}]"), &[]);
    assert_eq!(run.jobs.len(), 20);
    for job in &run.jobs {
        let flows: Vec<_> = run.flows.iter().filter(|record| record.flow.job == Some(job.job)).collect();
        assert_eq!(flows.iter().map(|record| record.flow.src).collect::<HashSet<_>>().len(), 6);
        assert_eq!((job.bytes, Some(job.elapsed)), (60_000, flows.iter().map(|record| record.elapsed).max()));
    }
}

#[test]
fn named_sizes_have_the_means_of_the_published_files() {
    let folder = repository().join("../shared/data/sizes");
    if !folder.exists() {
        assert!(std::env::var_os("CI").is_none(), "CI needs {}", folder.display());
        return eprintln!("skipped: there is no {}", folder.display());
    }
    let files = [
        ("web-search", "HPCC/WebSearch_distribution.txt"),
        ("data-mining", "TrafficGenerator/VL2_CDF.txt"),
        ("hadoop", "HPCC/FbHdp_distribution.txt"),
        ("storage", "HPCC/AliStorage2019.txt"),
    ];
    for (name, file) in files {
        let text = std::fs::read_to_string(folder.join(file)).unwrap();
        let numbers: Vec<f64> = text.split_whitespace().map(|number| number.parse().unwrap()).collect();
        let points = numbers.as_chunks::<2>().0;
        let area: f64 =
            points.windows(2).map(|pair| (pair[0][0] + pair[1][0]) / 2.0 * (pair[1][1] - pair[0][1])).sum();
        let size: tidegate::traffic::Size = serde_json::from_value(name.into()).unwrap();
        // Sizes are whole bytes, which adds half of one.
        assert_near(
            size.mean_wire_bytes(Framing { mss: 1_460, header: 0 }),
            area / numbers[numbers.len() - 1] + 0.5,
            1e-9,
        );
    }
}

/// Each host sends to the next.
#[derive(serde::Serialize, serde::Deserialize)]
struct Ring {
    size: Bytes,
}

impl Pattern for Ring {
    const KIND: &'static str = "ring";

    fn plan(&self, context: &Context<'_>) -> Result<Plan, Invalid> {
        let (hosts, bytes) = (context.hosts(), Some(self.size.0));
        let flow = move |src| Arrival { src, dst: (src + 1) % hosts, bytes, ..Arrival::default() };
        Ok(Plan::new(hosts.into(), move || (0..hosts).map(flow)))
    }
}

#[test]
fn another_crate_can_add_a_pattern() {
    let text = format!("{FABRIC}traffic = [{{ kind = 'ring', size = '5KB' }}]");
    let run = Run::of(Scenario::parse(&text, &[], &Registry::default().with_pattern::<Ring>()).unwrap());
    assert_eq!(run.flows.iter().filter(|record| record.delivered_bytes == 5_000).count(), 16);
}
