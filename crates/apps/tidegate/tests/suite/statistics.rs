//! The summary against the flows that it sums up.

use tidegate::results::{About, Format, Recorder};
use tidegate::traffic::Status;
use tidegate::units::Time;

use crate::harness::{assert_near, run, summary};

const MIXED: &str = "topology = { kind = 'star', hosts = 12, rate = '10Gbps' }
    traffic = [
        { name = 'a', kind = 'poisson', size = 'hadoop', load = 0.6, flows = 1000, deadline = '100us' },
        { name = 'b', kind = 'incast', senders = 8, size = '30KB', per_second = 4000, queries = 50 },
    ]";

#[test]
fn figures_follow_the_flows_that_start_after_the_warm_up() {
    let (summary, run) = (summary(MIXED, &["warmup=3ms"]), run(MIXED, &[]));
    assert_eq!(summary.flows, 1_400);
    let measured: Vec<_> = run
        .flows
        .iter()
        .filter(|record| record.flow.group == 0 && record.flow.start >= Time::millis(3))
        .collect();
    let group = &summary.groups[0];
    assert!(group.flows.count == measured.len() as u64 && measured.len() < 900);
    assert_eq!(
        group.deadlines.unwrap().met,
        measured.iter().filter(|record| record.elapsed <= Time::micros(100)).count() as u64
    );

    let mut small: Vec<_> = measured.iter().filter(|record| record.flow.bytes <= Some(10_000)).collect();
    small.sort_by_key(|record| record.elapsed);
    let class = group.sizes[0].completion;
    assert_eq!(
        class.time_ns.unwrap().p99,
        small[(small.len() * 99).div_ceil(100) - 1].elapsed.as_nanos() as f64
    );
    let slowdowns = small.iter().map(|record| record.elapsed.0 as f64 / record.ideal.unwrap().0 as f64);
    assert_near(class.slowdown.unwrap().mean, slowdowns.sum::<f64>() / small.len() as f64, 1e-6);

    let queries =
        run.jobs.iter().filter(|job| job.start >= Time::millis(3)).map(|job| job.elapsed.as_nanos()).max();
    assert_eq!(summary.groups[1].jobs.unwrap().time_ns.unwrap().max, queries.unwrap() as f64);
}

#[test]
fn throughput_and_peaks_leave_out_the_warm_up() {
    let text = "duration = '30ms'
        topology = { kind = 'star', hosts = 9, rate = '10Gbps', delay = '5us' }
        traffic = [{ kind = 'bulk', src = '1-8', dst = [0] }]";
    let (whole, steady) = (summary(text, &[]), summary(text, &["warmup=10ms"]));
    assert_near(steady.groups[0].throughput_bps, 10e9 * 1460.0 / 1500.0, 0.001);
    assert!(steady.tiers[1].peak_queue_packets < whole.tiers[1].peak_queue_packets / 2);
    assert_eq!((steady.packet_hops, steady.endless, steady.unfinished), (whole.packet_hops, 8, 0));
    // Two links each way, a full segment out and an ACK back.
    assert_eq!(steady.base_rtt_ns, 20_000 + 2_400 + 64);
}

#[test]
fn fairness_is_jains_index_of_what_each_flow_got_after_the_warm_up() {
    // Both hosts send at their links' rate, until one slows to a quarter.
    let text = "duration = '60ms'
        topology = { kind = 'star', hosts = 2, rate = '1Gbps' }
        traffic = [{ kind = 'permutation', transport = 'udp' }]
        event = [{ at = '20ms', link = ['host-0', 'switch-0'], rate = '250Mbps', one_way = true }]";
    let fairness = |overrides| summary(text, overrides).groups[0].fairness.unwrap();
    assert_near(fairness(&["duration=20ms"]), 1.0, 1e-9);
    assert_near(fairness(&[]), 1.5 * 1.5 / (2.0 * 1.25), 0.002);
    assert_near(fairness(&["warmup=20ms"]), 1.25 * 1.25 / (2.0 * 1.0625), 0.002);
}

#[test]
fn the_summary_explains_terminated_flows_and_shows_arbitration() {
    let text = "topology = { kind = 'star', hosts = 4, rate = '1Gbps' }
        traffic = [
            { name = 'due', kind = 'bulk', src = [1, 2], dst = 0, size = '1MB' },
            { name = 'long', kind = 'bulk', src = 3, dst = 0, stop = '1ms' },
        ]";
    let (mut run, folder) = (run(text, &[]), tempfile::tempdir().unwrap());
    (run.flows[0].status, run.outcome.totals.arbitration_messages) = (Status::Terminated, 1_234);
    let mut recorder = Recorder::create(&run.scenario.simulation, folder.path(), Format::Csv).unwrap();
    run.flows.iter().for_each(|record| recorder.add_flow(record).unwrap());
    let about = About { base_rtt: Time::ZERO, wall: std::time::Duration::ZERO, notes: &[] };
    let ended = recorder.finish(&run.outcome, &about).unwrap();
    assert_eq!((ended.groups[0].terminated, ended.groups[1].terminated, ended.unfinished), (1, 0, 1));
    let (said, usual) = (ended.to_string(), summary(text, &[]).to_string());
    assert!(
        said.contains("on purpose: 1 flow of due") && said.contains("1,234 arbitration messages"),
        "{said}"
    );
    assert!(["purpose", "arbitration", "detour"].iter().all(|word| !usual.contains(word)), "{usual}");
}

#[test]
fn the_summary_says_when_timeouts_dominate() {
    let warns = |overrides| {
        summary(MIXED, overrides).warnings.iter().any(|warning| warning.starts_with("Timeouts dominate"))
    };
    assert!(warns(&["switch.buffer=10pkt", "transport.min_rto=10ms"]));
    assert!(!warns(&["switch.buffer=1000pkt"]));
}

#[test]
fn only_groups_that_overlap_add_up_to_an_overload() {
    let text = "topology = { kind = 'star', hosts = 4, rate = '1Gbps' }
        traffic = [
            { kind = 'poisson', size = '5KB', load = 0.7, stop = '5ms' },
            { kind = 'poisson', size = '5KB', load = 0.7, stop = '10ms' },
        ]";
    assert!(summary(text, &[]).warnings[0].contains("140%"));
    assert_eq!(summary(text, &["traffic.1.start=5ms"]).warnings, [""; 0]);
}

#[test]
fn timeouts_count_with_their_back_off_and_only_until_the_data_is_there() {
    let text = "topology = { kind = 'star', hosts = 2, rate = '10Gbps' }
        traffic = [{ kind = 'bulk', src = [0], dst = [1], size = '1KB' }]";
    let outage = |host: u32, from: &str| {
        let link = format!("link = ['host-{host}', 'switch-0']");
        let events = format!(
            "event=[{{ {link}, at = '{from}', state = 'down' }}, {{ {link}, at = '20ms', state = 'up' }}]"
        );
        run(text, &[&events]).flows[0]
    };
    let (lost_data, lost_ack) = (outage(1, "0s"), outage(0, "1us"));
    assert!(
        lost_data.timeouts == 5 && lost_data.elapsed - lost_data.stalled < Time::micros(10),
        "{lost_data:?}"
    );
    assert!(lost_ack.timeouts == 5 && lost_ack.stalled < Time::micros(10), "{lost_ack:?}");
}

#[test]
fn a_slowed_link_counts_toward_overload() {
    let text = "topology = { kind = 'dumbbell', hosts = 4, rate = '1Gbps' }
        traffic = [{ kind = 'poisson', size = '5KB', load = 0.5, flows = 100 }]
        event = [{ at = '0s', link = ['switch-0', 'switch-1'], rate = '250Mbps' }]";
    assert!(summary(text, &[]).warnings[0].contains("200%"));
}
