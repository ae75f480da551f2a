//! Queues, marking, classes, shared buffers and link events, on cases small enough to work out.

use tidegate::packet::Tuning;
use tidegate::traffic::Status;
use tidegate::units::Time;

use crate::harness::{assert_near, run, scenario, simulate};

/// Twenty packets reach one port together. Each takes 12 us to send.
const BURST: &str = "topology = { kind = 'star', hosts = 21, rate = '1Gbps', delay = '0s' }
    traffic = [{ kind = 'bulk', src = '1-20', dst = [0], size = '1460B' }]";

#[test]
fn a_step_marks_by_what_is_ahead_or_behind() {
    let marks = |overrides: &[&str]| run(BURST, overrides).port("switch-0", "host-0").marks;
    // The first is sent at once; the others find 0 to 18 waiting.
    assert_eq!(marks(&["switch.ecn=5pkt"]), 14);
    assert_eq!(marks(&["switch.ecn=7501B"]), 13);
    assert_eq!(marks(&["switch.ecn=off"]), 0);
    assert_eq!(marks(&["switch.ecn=5pkt", "transport.kind=cubic"]), 0);

    // Marked on the way out, the early packets carry the news instead of the late ones.
    let first_marks = |at: &str| {
        run(BURST, &["switch.ecn=5pkt", "switch.buffer=50pkt", "duration=50us", at]).outcome.totals.marks
    };
    assert_eq!((first_marks("switch.ecn_at=enqueue"), first_marks("switch.ecn_at=dequeue")), (14, 3));
}

#[test]
fn a_ramp_marks_with_a_rising_chance() {
    let overrides =
        ["topology.hosts=2001", "traffic.0.src=1-2000", "switch.buffer=3000pkt", "transport.min_rto=1s"];
    let ramp = "switch.ecn={ min = '500pkt', max = '1500pkt', probability = 0.5 }";
    // A quarter of the thousand on the ramp, and all 499 above it.
    assert_near(run(BURST, &[&overrides[..], &[ramp]].concat()).outcome.totals.marks as f64, 749.0, 0.06);
}

#[test]
fn a_higher_class_never_waits_behind_a_lower_one() {
    let text = "topology = { kind = 'star', hosts = 4, rate = '1Gbps', delay = '0s' }
        switch = { buffer = '100pkt' }
        traffic = [
            { kind = 'bulk', src = [1, 2], dst = [0], transport = 'udp', priority = 1 },
            { kind = 'bulk', src = [3], dst = [0], size = '14600B', start = '6ms' },
        ]";
    let urgent = run(text, &[]).flows[2];
    assert!(
        urgent.elapsed <= urgent.ideal.unwrap() + Time::micros(12) && urgent.retransmits == 0,
        "{urgent:?}"
    );
    assert!(run(text, &["traffic.0.priority=0", "duration=8ms"]).flows[2].elapsed > Time::millis(1));
}

#[test]
fn dynamic_thresholds_divide_a_shared_buffer() {
    let text = "duration = '20ms'
        topology = { kind = 'star', hosts = 6, rate = '1Gbps' }
        switch = { shared_buffer = '900KB' }
        traffic = [{ kind = 'bulk', src = [2, 3], dst = [0], transport = 'udp' }]";
    // With n full queues each holds alpha / (1 + n alpha) of it.
    assert_near(run(text, &[]).port("switch-0", "host-0").peak_bytes.into(), 450e3, 0.01);
    assert_near(run(text, &["switch.alpha=2"]).port("switch-0", "host-0").peak_bytes.into(), 600e3, 0.01);
    let two = run(text, &["traffic.0.src=2-5", "traffic.0.dst=0-1"]);
    assert_near(two.port("switch-0", "host-1").peak_bytes.into(), 300e3, 0.02);
    assert_near(two.outcome.switch_peak_bytes[0] as f64, 600e3, 0.01);
}

#[test]
fn a_queue_that_stays_busy_for_gigabytes_keeps_its_count() {
    // A burst of tiny packets makes room to note many, and then huge ones never let the link idle.
    let text = "duration = '500ms'
        topology = { kind = 'star', hosts = 4, rate = '100Gbps' }
        switch = { buffer = '10MB' }
        traffic = [
            { kind = 'bulk', src = [1, 2], dst = [0], size = '60KB', transport = { kind = 'udp', mss = 1 } },
            { kind = 'bulk', src = [3], dst = [0], start = '200us', transport = { kind = 'udp', mss = 60000 } },
        ]";
    let scenario = scenario(text, &[]);
    let [eager, general] =
        [true, false].map(|eager_ports| simulate(&scenario, &Tuning { eager_ports, ..Tuning::default() }));
    assert_eq!(eager, general);
}

#[test]
fn a_queue_that_stands_for_hours_keeps_its_mean() {
    let text = "duration = '3h'
        warmup = '1min'
        topology = { kind = 'star', hosts = 3, rate = '100Kbps' }
        transport = { kind = 'udp' }
        traffic = [{ kind = 'bulk', src = [1, 2], dst = [0], size = '6KB' }, { kind = 'bulk', src = [1], dst = [0] }]";
    // The first burst leaves a queue that the endless flow, at the link's own rate, never lets drain.
    let port = run(text, &[]).port("switch-0", "host-0");
    assert_near(port.byte_seconds / (179.0 * 60.0), 6_200.0, 0.001);
    assert_eq!(port.busy, Time::secs(179 * 60));
}

#[test]
fn a_switchs_peak_is_that_of_the_sum_not_the_sum_of_peaks() {
    let text = "topology = { kind = 'star', hosts = 12, rate = '1Gbps', delay = '0s' }
        transport = { kind = 'udp' }
        traffic = [
            { kind = 'bulk', src = '2-6', dst = [0], size = '1460B' },
            { kind = 'bulk', src = '7-11', dst = [1], size = '1460B', start = '30us' },
        ]";
    // Four wait at each port in turn; two of the first four have gone when the second four come.
    assert_eq!(run(text, &[]).outcome.switch_peak_bytes, [6 * 1_500]);
}

const ACROSS: &str = "topology = { kind = 'fat-tree', k = 4, rate = '10Gbps', delay = '1us' }
    traffic = [{ kind = 'bulk', src = [0], dst = [15], size = '1460B' }]";

#[test]
fn tiers_have_their_own_delays_and_latencies() {
    let time = |overrides: &[&str]| run(ACROSS, overrides).flows[0].elapsed;
    assert_eq!(time(&[]), Time::nanos(6 * 2_200));
    assert_eq!(time(&["switch.latency=1us", "switch.core.latency=5us"]), Time::nanos(6 * 2_200 + 9_000));
    assert_eq!(time(&["topology.delay=['10us', '1us', '0s']"]), Time::nanos(6 * 1_200 + 22_000));
    assert_eq!(
        time(&["topology.rate={ host = '1Gbps', edge = '10Gbps', agg = '10Gbps' }"]),
        Time::nanos(4 * 2_200 + 26_000)
    );
}

#[test]
fn ttl_counts_switches() {
    assert_eq!(run(ACROSS, &["switch.ttl=6"]).flows[0].status, Status::Finished);
    assert_eq!(run(ACROSS, &["switch.core.ttl=4"]).flows[0].status, Status::Finished);
    let short = run(ACROSS, &["switch.ttl=5", "transport.max_retries=2"]);
    assert_eq!((short.flows[0].status, short.outcome.totals.expired.packets), (Status::Failed, 3));
    assert_eq!(short.outcome.totals.overflowed.packets, 0);
}

#[test]
fn a_port_pauses_and_changes_rate_with_packets_queued() {
    let last = |event: &str| {
        let event =
            format!("event=[{{ at = '18us', link = ['switch-0', 'host-0'], one_way = true, {event} }}]");
        run(BURST, &[&event]).flows.iter().map(|record| record.elapsed).max().unwrap()
    };
    // The first packet is on the link from 12 to 24 us, and is not affected.
    assert_eq!(last("rate = '1Gbps'"), Time::micros(24 + 19 * 12));
    assert_eq!(last("rate = '500Mbps'"), Time::micros(24 + 19 * 24));
    assert_eq!(last("pause = '100us'"), Time::micros(118 + 19 * 12));
}

#[test]
fn traffic_goes_round_a_failed_link_once_routing_notices() {
    let failure =
        "event=[{ at = '100us', link = ['core-0', 'agg-6'], state = 'down', reroute_after = '50us' }]";
    let run = run(ACROSS, &["traffic.0.size=200KB", "traffic.0.connections=16", failure]);
    assert!(run.flows.iter().all(|record| record.status == Status::Finished));
    assert!(run.outcome.totals.unreachable.packets > 0 && run.outcome.totals.overflowed.packets == 0);
    assert!(run.port("agg-0", "core-0").busy < Time::micros(150));
}

#[test]
fn a_partition_ends_the_run() {
    let run = run(ACROSS, &["event=[{ at = '0s', link = ['host-15', 'edge-7'], state = 'down' }]"]);
    assert_eq!((run.flows[0].status, run.flows[0].timeouts), (Status::Failed, 16));
}

#[test]
fn a_sender_at_the_links_own_rate_does_not_lock_another_out() {
    let text = "duration = '100ms'
        topology = { kind = 'star', hosts = 3, rate = '10Gbps' }
        traffic = [{ kind = 'bulk', src = [0, 1], dst = [2] }]";
    let least = |overrides: &[&str]| {
        run(text, overrides).flows.iter().map(|record| record.delivered_bytes).min().unwrap()
    };
    for transport in ["transport.kind=newreno", "transport.kind=cubic", "transport.kind=udp"] {
        // Together they deliver 121 MB.
        assert!(least(&[transport]) > 20_000_000, "{transport}");
        assert!(least(&[transport, "switch.shared_buffer=300KB"]) > 20_000_000, "{transport}");
    }
    assert!(least(&["transport.kind=udp", "switch.dither=false"]) < 1_000_000);
}

#[test]
fn the_default_threshold_is_within_reach_of_a_shared_buffer() {
    let run = run(BURST, &["switch.shared_buffer=100KB", "switch.alpha=0.25"]);
    assert!(run.outcome.totals.marks > 0);
}

#[test]
fn events_elsewhere_leave_a_flows_ideal_time_alone() {
    let text = "topology = { kind = 'leaf-spine', leaves = 3, spines = 2, hosts_per_leaf = 2, rate = ['1Gbps', '10Gbps'] }
        traffic = [{ kind = 'bulk', src = [0], dst = [2], size = '1MB' }]";
    let events = [
        "link = ['host-1', 'leaf-0'], rate = '100Gbps'",
        "link = ['leaf-2', 'spine-0'], rate = '100Gbps'",
        "link = ['leaf-2', 'spine-0'], state = 'down'",
    ];
    for event in events {
        assert_eq!(run(text, &[&format!("event=[{{ at = '1ms', {event} }}]")]).flows, run(text, &[]).flows);
    }
}

#[test]
fn two_long_flows_share_a_drop_tail_queue_evenly() {
    let text = "duration = '10s'\ntopology = { kind = 'star', hosts = 3, rate = '1Gbps', delay = '25us' }
transport.kind = 'newreno'\ntraffic = [{ kind = 'bulk', src = '0-1', dst = 2 }]";
    let ratio = |dither| {
        let flows = run(text, &[dither]).flows;
        (flows[0].delivered_bytes as f64 / flows[1].delivered_bytes as f64).ln().abs().exp()
    };
    assert!(ratio("switch.dither=true") < 1.2 && ratio("switch.dither=false") > 2.0);
}
