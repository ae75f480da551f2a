//! NICs, transports and their defaults.

use tidegate::packet::Ending;
use tidegate::traffic::Status;
use tidegate::units::Time;

use crate::harness::{Run, assert_near, run, scenario, summary};

#[test]
fn by_default_a_short_flow_does_not_wait_behind_its_hosts_long_one() {
    let text = "topology = { kind = 'star', hosts = 3, rate = '10Gbps' }
        transport = { kind = 'newreno' }
        traffic = [{ kind = 'bulk', src = [0], dst = [1] }, { kind = 'bulk', src = [0], dst = [2], size = '1KB', start = '5ms' }]";
    let bounded = run(text, &[]);
    let nic = bounded.port("host-0", "switch-0");
    assert!(nic.peak_packets <= 3 && nic.drops == 0, "{nic:?}");
    assert_near(nic.busy.as_secs_f64(), bounded.outcome.end.as_secs_f64(), 0.001);
    assert!(bounded.flows[1].elapsed < Time::micros(8));

    let drop_tail = run(text, &["host.queue=drop-tail"]);
    assert!(drop_tail.port("host-0", "switch-0").drops > 0 && drop_tail.flows[1].elapsed > Time::micros(40));
}

#[test]
fn many_flows_on_one_host_take_turns_without_timeouts() {
    let text = "topology = { kind = 'star', hosts = 2, rate = '1Gbps' }
        transport = { min_rto = '1ms' }
        traffic = [{ kind = 'bulk', src = [0], dst = [1], size = '30KB', connections = 500 }]";
    let summary = summary(text, &[]);
    assert_eq!((summary.unfinished, summary.drops, summary.timeouts), (0, 0, 0));
    let times = summary.all.time_ns.unwrap();
    assert!(times.p50 > 0.9 * times.max);
}

#[test]
fn defaults_fill_a_shared_link_from_10_megabits_to_800_gigabits() {
    for (rate, bits, mss, packets) in [
        ("10Mbps", 1e7, 1460, 1e4),
        ("1Gbps", 1e9, 1460, 1e4),
        ("100Gbps", 1e11, 1460, 5e4),
        ("800Gbps", 8e11, 8960, 5e4),
    ] {
        for transport in ["dctcp", "cubic", "newreno"] {
            let seconds = packets * 8.0 * f64::from(mss + 40) / bits;
            let text = format!(
                "duration = '{seconds}s'
                warmup = '{}s'
                topology = {{ kind = 'dumbbell', hosts = 8, rate = '{rate}' }}
                transport = {{ kind = '{transport}', mss = {mss} }}
                traffic = [{{ kind = 'bulk', src = '0-3', dst = [4] }}]",
                seconds / 2.0
            );
            let summary = summary(&text, &[]);
            assert!(summary.tiers[1].max_utilization > 0.95, "{rate} {transport}: {summary}");
            assert!(transport != "dctcp" || summary.drops + summary.timeouts == 0, "{rate}: {summary}");
        }
    }
}

#[test]
fn dctcp_keeps_the_queue_near_its_threshold_where_cubic_fills_the_buffer() {
    let text = "duration = '200ms'
        warmup = '50ms'
        topology = { kind = 'star', hosts = 3, rate = '1Gbps', delay = '25us' }
        switch = { buffer = '200pkt', ecn = '20pkt' }
        traffic = [{ kind = 'bulk', src = [1, 2], dst = [0] }]";
    for delayed in ["transport.delayed_ack=false", "transport.delayed_ack=true"] {
        let port = run(text, &[delayed]).port("switch-0", "host-0");
        assert_near(port.packet_seconds / 0.15, 20.0, 0.2);
        assert_eq!(port.busy, Time::millis(150));
    }
    assert!(run(text, &["transport.kind=cubic"]).port("switch-0", "host-0").packet_seconds / 0.15 > 120.0);
}

#[test]
fn udp_keeps_its_rate_until_it_is_stopped() {
    let text = "topology = { kind = 'star', hosts = 2, rate = '1Gbps' }
        transport = { kind = 'udp', udp = { rate = '300Mbps' } }
        traffic = [{ kind = 'bulk', src = [0], dst = [1], start = '1ms', stop = '101ms' }]";
    for (overrides, packets) in [(&[][..], 2_500), (&["traffic.0.rate=120Mbps"], 1_000)] {
        let record = run(text, overrides).flows[0];
        assert_eq!((record.status, record.delivered_bytes), (Status::Terminated, packets * 1_460));
    }
}

#[test]
fn acks_that_queue_behind_their_hosts_own_flows_cause_no_timeouts() {
    let text = "topology = { kind = 'star', hosts = 8, rate = '10Gbps' }
        traffic = [{ kind = 'all-to-all', size = '20KB', connections = 70 }]";
    assert_eq!(summary(text, &["switch.buffer=1000pkt"]).timeouts, 0);
    let forced = summary(text, &["switch.buffer=1000pkt", "transport.min_rto=500us"]);
    assert!(forced.warnings.iter().any(|warning| warning.contains("raise transport.min_rto")), "{forced}");
}

#[test]
fn a_run_stops_before_it_outgrows_its_memory() {
    let fabric =
        "duration = '1s'\ntopology = { kind = 'star', hosts = 3, rate = '100Gbps', delay = '500ms' }\n";
    for group in
        ["kind = 'permutation', transport = 'udp'", "kind = 'poisson', size = '1B', per_second = 1e6"]
    {
        let mut scenario = scenario(&format!("{fabric}traffic = [{{ {group} }}]"), &[]);
        scenario.simulation.memory = 10_000_000;
        assert_eq!(Run::of(scenario).outcome.ending, Ending::OutOfMemory);
    }
}
