//! Seeded random scenarios. A failure prints its scenario; `TIDEGATE_SEEDS=0..5000` tries more of them.

mod author;

use std::num::NonZeroUsize;

use tidegate::packet::{Amount, Ending, Outcome, Threads, Tuning};
use tidegate::traffic::Status;
use tidegate::transport::Protocol;
use tidegate::{Registry, Scenario, Source};

use self::author::{Author, author};
use crate::harness::{Records, Run, scenario, simulate};

/// Prints the scenario if the test fails.
struct Witness(String);

impl Drop for Witness {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.0);
        }
    }
}

/// Its resolved text names the topology's file itself, rather than a copy.
fn in_place(text: String) -> Scenario {
    Source::from_text(text, "".as_ref()).in_place().load(&Registry::default()).unwrap()
}

fn for_each_scenario(count: u64, check: impl Fn(&Scenario)) {
    let asked = std::env::var("TIDEGATE_SEEDS").ok();
    let range = asked.as_ref().and_then(|range| range.split_once(".."));
    for seed in range.map_or(0..count, |(first, end)| first.parse().unwrap()..end.parse().unwrap()) {
        let Author { text, desk: _desk, .. } = author(seed);
        let _witness = Witness(text.clone());
        check(&in_place(text));
    }
}

/// Small shards, so that even these fabrics have several.
fn tuning(threads: usize, eager_ports: bool) -> Tuning {
    Tuning {
        threads: Threads::Exactly(NonZeroUsize::new(threads).unwrap()),
        parallel_events: 4,
        shard_ports: 10,
        eager_ports,
    }
}

#[test]
fn packets_are_conserved_and_reliable_flows_finish_no_sooner_than_ideal() {
    for_each_scenario(400, |scenario| {
        let (records, outcome) = simulate(scenario, &Tuning::default());
        let (totals, mut accounted) = (outcome.totals, Amount::default());
        for part in
            [totals.delivered, totals.overflowed, totals.expired, totals.unreachable, totals.in_flight]
        {
            accounted += part;
        }
        assert_eq!(totals.sent, accounted);
        assert!(!outcome.ending.is_partial());
        let measured = outcome.end - outcome.measured_from;
        assert!(outcome.ports.iter().all(|port| port.busy <= measured));

        for record in &records.flows {
            let transport = &scenario.simulation.carriage[usize::from(record.flow.group)].transport;
            let must_finish =
                matches!(transport.protocol, Protocol::Tcp(_)) && outcome.ending == Ending::Drained;
            let Some(bytes) = record.flow.bytes else { continue };
            assert!(record.delivered_bytes <= bytes, "{record:?}");
            let has_quit = record.status == Status::Terminated && record.flow.deadline.is_some();
            assert!(record.status == Status::Finished || has_quit || !must_finish, "{record:?}");
            assert!(record.status != Status::Finished || Some(record.elapsed) >= record.ideal, "{record:?}");
        }
        if let Some(tenancy) = &scenario.simulation.tenancy {
            let shares = (0..tenancy.tenants.len()).flat_map(|tenant| outcome.shares.of(tenant));
            let delivered = records.flows.iter().map(|record| record.delivered_bytes);
            assert_eq!(shares.map(|(_, _, bytes, _)| bytes).sum::<u64>(), delivered.sum::<u64>());
        }
        let in_jobs = records.flows.iter().filter(|record| record.flow.job.is_some()).count();
        assert_eq!(records.jobs.iter().map(|record| record.job.flows as usize).sum::<usize>(), in_jobs);
    });
}

#[track_caller]
fn assert_same(a: &(Records, Outcome), b: &(Records, Outcome)) {
    a.0.flows.iter().zip(&b.0.flows).for_each(|(a, b)| assert_eq!(a, b));
    a.1.ports.iter().zip(&b.1.ports).for_each(|(a, b)| assert_eq!(a, b));
    assert_eq!((&a.0, &a.1), (&b.0, &Outcome { threads: a.1.threads, ..b.1.clone() }));
}

#[test]
fn any_number_of_threads_gives_the_same_result() {
    let shared = std::cell::Cell::new(0);
    for_each_scenario(100, |scenario| {
        let alone = simulate(scenario, &tuning(1, true));
        for threads in [2, 5] {
            let together = simulate(scenario, &tuning(threads, true));
            shared.set(shared.get() + u32::from(together.1.threads > 1));
            assert_same(&alone, &together);
        }
    });
    assert!(shared.get() > 0);
}

#[test]
fn eager_ports_equal_general_ones() {
    for_each_scenario(300, |scenario| {
        assert_same(&simulate(scenario, &tuning(1, true)), &simulate(scenario, &tuning(1, false)));
    });
}

#[test]
fn mptcp_chooses_subflows_alike_behind_either_kind_of_port() {
    let text = "topology = { kind = 'fat-tree', k = 4, planes = 2, rate = '1Gbps' }
        traffic = [{ kind = 'poisson', size = '150KB', host_load = 0.6, flows = 300, transport = 'mptcp' }]";
    let scenario = scenario(text, &[]);
    assert_same(&simulate(&scenario, &tuning(1, true)), &simulate(&scenario, &tuning(1, false)));
}

#[test]
fn a_resolved_scenario_is_the_same_scenario() {
    for_each_scenario(150, |first| {
        let second = in_place(first.resolved.clone());
        assert_eq!(first.resolved, second.resolved);
        assert_same(&simulate(first, &Tuning::default()), &simulate(&second, &Tuning::default()));
    });
}

#[test]
fn a_warm_up_changes_only_what_is_measured() {
    for_each_scenario(150, |first| {
        // Its end cuts a window short, and tunnels hear of losses and of flows' ends between windows.
        if first.simulation.tenancy.as_ref().is_some_and(|tenancy| tenancy.control.is_some()) {
            return;
        }
        let [none, some] = ["warmup=0s", "warmup=57.5us"].map(|warmup| {
            let flows = Run::of(scenario(&first.resolved, &[warmup])).flows;
            flows
                .into_iter()
                .map(|record| {
                    (
                        record.flow,
                        record.status,
                        record.delivered_bytes,
                        record.timeouts,
                        (record.status == Status::Finished).then_some(record.elapsed),
                    )
                })
                .collect::<Vec<_>>()
        });
        none.iter().zip(&some).for_each(|(none, some)| assert_eq!(none, some));
    });
}

#[test]
fn probes_change_nothing_and_add_up() {
    for_each_scenario(100, |plain| {
        let probe = "probe={ports='host', capture='host', flows=[0, 3], interval='7.3us', max_rows=50000}";
        let probed = scenario(&plain.resolved, &[probe]);
        let ((without, expected), with) =
            (simulate(plain, &tuning(1, true)), simulate(&probed, &tuning(1, true)));
        assert_same(&with, &simulate(&probed, &tuning(2, false)));
        let (records, outcome) = with;
        assert_eq!((&without.flows, &without.jobs), (&records.flows, &records.jobs));
        assert_eq!((expected.end, expected.totals), (outcome.end, outcome.totals));
        assert_eq!((&expected.throughput, &expected.shares), (&outcome.throughput, &outcome.shares));
        assert_eq!(expected.switch_peak_bytes, outcome.switch_peak_bytes);
        for (a, b) in expected.ports.iter().zip(&outcome.ports) {
            assert_eq!((a.bytes, a.peak_bytes, a.marks, a.drops), (b.bytes, b.peak_bytes, b.marks, b.drops));
            assert!((a.byte_seconds - b.byte_seconds).abs() <= 1e-9 * a.byte_seconds);
        }

        for (group, _) in (0..).zip(&plain.simulation.groups) {
            let flows = records.flows.iter().filter(|record| record.flow.group == group);
            let over_time = outcome.throughput.of(group.into()).map(|(.., bytes)| bytes);
            assert_eq!(flows.map(|record| record.delivered_bytes).sum::<u64>(), over_time.sum::<u64>());
        }
        if outcome.probed.samples_capped_at.is_none() && outcome.measured_from.0 == 0 {
            let samples = records.ports.iter().filter(|sample| sample.port == 0);
            assert_eq!(samples.map(|sample| sample.used.bytes).sum::<u64>(), outcome.ports[0].bytes);
        }
        assert!(records.packets.is_sorted_by_key(|packet| packet.at));
    });
}

#[test]
fn every_result_gets_a_small_report() {
    for_each_scenario(60, |plain| {
        let probed = scenario(&plain.resolved, &["probe={ports='host-0', flows=[0, 1], max_rows=5000}"]);
        let folder = tempfile::tempdir().unwrap();
        let options = tidegate::Options::new(tidegate::Target::New(folder.path().join("out")));
        let finished = tidegate::run(&probed, &options, |_| std::ops::ControlFlow::Continue(())).unwrap();
        let page = std::fs::read_to_string(finished.folder.join("report.html")).unwrap();
        assert!(page.len() < 2_000_000 && !page.contains("NaN"), "{} bytes", page.len());
    });
}
