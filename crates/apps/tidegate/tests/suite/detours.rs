//! DIBS, on cases small enough to work out.

use std::collections::BTreeMap;
use std::fs;

use tidegate::packet::Tuning;
use tidegate::traffic::Status;
use tidegate::units::Time;

use crate::harness::{Desk, Run, assert_near, repository, run, scenario, simulate, summary};

/// Twenty packets reach one port of `leaf-0` together, and each takes 12 us to send. One is sent at once and 15
/// wait, so four are left over. A way to a spine and back takes 24 us.
const BURST: &str = "
    topology = { kind = 'leaf-spine', leaves = 2, spines = 4, hosts_per_leaf = 32, rate = '1Gbps', delay = '0s' }
    switch = { buffer = '15pkt', ecn = 'off', overflow = 'detour', dither = false }
    transport = { min_rto = '10ms' }
    traffic = [{ kind = 'bulk', src = '1-20', dst = [0], size = '1460B' }]";

fn example() -> String {
    fs::read_to_string(repository().join("examples/dibs-incast.toml")).unwrap()
}

/// What `leaf-0` sent to each spine. Every flow is within its rack, so these are all detours.
fn to_spines(run: &Run) -> [u64; 4] {
    [0, 1, 2, 3].map(|spine| run.port("leaf-0", &format!("spine-{spine}")).packets)
}

fn last_end(run: &Run) -> Time {
    run.flows.iter().map(|record| record.elapsed).max().unwrap()
}

#[test]
fn what_overflows_is_detoured_and_arrives_as_if_the_buffer_held_it() {
    let dropped = run(BURST, &["switch.overflow=drop"]);
    assert_eq!((dropped.outcome.totals.overflowed.packets, dropped.outcome.totals.detours), (4, 0));
    assert!(last_end(&dropped) > Time::millis(10));

    let detoured = run(BURST, &[]);
    assert_eq!(detoured.outcome.totals.overflowed.packets, 0);
    assert_eq!(detoured.flows.iter().filter(|record| record.detours > 0).count(), 4);
    assert_eq!(last_end(&detoured), Time::micros(12 + 20 * 12));
    // Two are left over, and two places are free by the time they are back.
    let two = run(BURST, &["switch.buffer=17pkt"]);
    assert_eq!((two.outcome.totals.detours, two.port("leaf-0", "host-0").detours), (2, 2));
}

#[test]
fn detoured_packets_are_marked_if_they_can_be() {
    let (records, outcome) =
        simulate(&scenario(BURST, &["probe.capture=['leaf-0:host-0']"]), &Tuning::default());
    let mut detoured: Vec<_> =
        records.flows.iter().filter(|it| it.detours > 0).map(|it| it.flow.id).collect();
    let mut marked: Vec<_> = records.packets.iter().filter(|it| it.is_marked).map(|it| it.flow.id).collect();
    detoured.sort_unstable();
    marked.sort_unstable();
    assert_eq!((marked.len(), outcome.totals.marks), (4, outcome.totals.detours));
    assert_eq!(marked, detoured);

    let incapable = run(BURST, &["transport.kind=cubic"]).outcome.totals;
    assert!(incapable.detours >= 4 && incapable.marks == 0, "{incapable:?}");
}

#[test]
fn no_detour_leads_to_a_host() {
    let run = run(BURST, &["switch.buffer=5pkt"]);
    assert_eq!(to_spines(&run).iter().sum::<u64>(), run.port("leaf-0", "host-0").detours);
    // Each sender gets its ACK, and the idle hosts get nothing.
    for host in 1..32 {
        assert_eq!(run.port("leaf-0", &format!("host-{host}")).packets, u64::from(host <= 20));
    }
}

#[test]
fn a_switch_drops_when_it_has_no_neighbour_or_no_room_toward_one() {
    let losses = |overrides: &[&str]| {
        let totals = run(BURST, &[overrides, &["duration=20us"]].concat()).outcome.totals;
        (totals.overflowed.packets, totals.detours)
    };
    assert_eq!(losses(&["topology={ kind = 'star', hosts = 21, rate = '1Gbps', delay = '0s' }"]), (4, 0));
    // Each of five ports sends one packet and holds two.
    assert_eq!(losses(&["switch.buffer=2pkt"]), (5, 12));
}

#[test]
fn ttl_ends_a_detour() {
    // A detoured packet meets the leaf, a spine and the leaf again.
    let expired = |ttl| run(BURST, &["switch.buffer=17pkt", ttl]).outcome.totals.expired.packets;
    assert_eq!([expired("switch.ttl=3"), expired("switch.ttl=4")], [2, 0]);
    let short = run(BURST, &["switch.ttl=3"]);
    assert!(short.flows.iter().all(|record| record.status == Status::Finished));
    assert_eq!(short.flows.iter().map(|record| record.timeouts).sum::<u64>(), 4);
}

#[test]
fn a_port_that_has_had_its_share_of_a_shared_buffer_detours() {
    // Alone, a queue grows to half of the memory: 15 packets.
    let shared = ["switch.buffer=100pkt", "switch.shared_buffer=45KB"];
    let dropped = run(BURST, &[&shared[..], &["switch.overflow=drop"]].concat());
    assert_eq!(dropped.outcome.totals.overflowed.packets, 4);
    let detoured = run(BURST, &shared);
    assert_eq!((detoured.outcome.totals.overflowed.packets, last_end(&detoured)), (0, Time::micros(252)));
    assert_eq!(detoured.flows.iter().filter(|record| record.detours > 0).count(), 4);
}

/// 800 packets too many, as they stand before any has moved on.
fn flood(overrides: &[&str]) -> Run {
    let flood =
        ["topology.hosts_per_leaf=1802", "traffic.0.src=1-1801", "switch.buffer=1000pkt", "duration=13us"];
    run(BURST, &[&flood, overrides].concat())
}

fn queues_to_spines(run: &Run) -> [u32; 4] {
    [0, 1, 2, 3].map(|spine| run.port("leaf-0", &format!("spine-{spine}")).peak_packets)
}

#[test]
fn random_detours_spread_by_chance_and_load_aware_ones_evenly() {
    let random = queues_to_spines(&flood(&["switch.detour=random"]));
    random.into_iter().for_each(|queue| assert_near(queue.into(), 199.0, 0.2));
    assert_ne!(random, [199; 4]);
    assert_eq!(queues_to_spines(&flood(&["switch.detour=load-aware"])), [199; 4]);
}

#[test]
fn flow_based_detours_keep_a_flow_to_one_neighbour() {
    // One flow sends 20 packets ten times as fast as its receiver's link takes them.
    let slow = "event=[{ at = '0s', link = ['leaf-0', 'host-0'], rate = '100Mbps' }]";
    let spines_used = |policy| {
        let one_flow = ["traffic.0.src=1", "traffic.0.size=29200B", "transport.kind=udp", slow, policy];
        to_spines(&run(BURST, &one_flow)).iter().filter(|&&packets| packets > 0).count()
    };
    assert_eq!([spines_used("switch.detour=flow-based"), spines_used("switch.detour=random")], [1, 4]);
    let many_flows = queues_to_spines(&flood(&["switch.detour=flow-based"]));
    many_flows.into_iter().for_each(|queue| assert_near(queue.into(), 199.0, 0.2));
}

#[test]
fn probabilistic_detours_begin_before_the_queue_is_full_and_sooner_for_later_classes() {
    let detours = |senders: &str, class: &str| {
        flood(&["switch.detour=probabilistic", &format!("traffic.0.src=1-{senders}"), class])
            .outcome
            .totals
            .detours
    };
    let [first, second] = ["traffic.0.priority=0", "traffic.0.priority=1"];
    assert_eq!([detours("901", first), detours("801", second)], [0, 0]);
    // Of as many packets as there are places above the onset, a share of 1/e is detoured.
    assert_near(detours("1001", first) as f64, 36.8, 0.3);
    assert_near(detours("1001", second) as f64, 73.6, 0.2);
    assert_eq!(flood(&["traffic.0.src=1-1001"]).outcome.totals.detours, 0);
}

#[test]
fn a_raised_dupack_threshold_avoids_spurious_retransmissions() {
    let retransmits = |change| {
        let summary = summary(&example(), &["traffic.0.queries=1", "transport.fast_retransmit=true", change]);
        assert_eq!((summary.drops, summary.ttl_drops, summary.timeouts), (0, 0, 0));
        summary.retransmits
    };
    assert!(retransmits("transport.dupack_threshold=3") > 20);
    // A response has 14 segments, so no more than 13 can overtake one.
    assert_eq!(retransmits("transport.dupack_threshold=14"), 0);
    assert_eq!(retransmits("transport.fast_retransmit=false"), 0);
}

#[test]
fn flows_ports_switches_and_intervals_count_the_same_detours() {
    let desk = Desk::new();
    // Far apart: where queries overlap, an ACK may still be wandering when its flow has closed.
    let command = "run s.toml -o out --csv --set traffic.0.queries=5 --set traffic.0.per_second=1";
    let said = desk.write("s.toml", example()).run(command);
    let summary = desk.summary("out");
    assert!(summary.detours > 1_000 && summary.retransmits == 0 && said.contains(" detours, "), "{said}");
    assert_eq!(desk.numbers("out/flows.csv", "detours").iter().sum::<f64>(), summary.detours as f64);
    assert_eq!(summary.groups[0].detours, summary.detours);
    assert_eq!(summary.tiers.iter().map(|tier| tier.detours).sum::<u64>(), summary.detours);

    let by_switch = |table: &str| {
        let mut sums = BTreeMap::<_, f64>::new();
        let rows = desk.cells(table, "node").into_iter().zip(desk.numbers(table, "detours"));
        rows.filter(|(_, count)| *count > 0.0)
            .for_each(|(node, count)| *sums.entry(node).or_default() += count);
        sums
    };
    let switches = by_switch("out/switches.csv");
    assert_eq!(switches.values().sum::<f64>(), summary.detours as f64);
    assert_eq!([by_switch("out/ports.csv"), by_switch("out/detours.csv")], [switches.clone(), switches]);

    desk.run(&format!("{command} --force --set switch.overflow=drop"));
    assert!(!desk.path("out/detours.csv").exists());
}

#[test]
fn the_table_over_time_has_the_interval_of_a_burst() {
    let desk = Desk::new();
    desk.write("s.toml", BURST)
        .run("run s.toml -o out --csv --set switch.buffer=17pkt --set traffic.0.start=1ms");
    // Intervals are 16 packets' time, and the packets reach the leaf at 1,012 us.
    assert_eq!(
        desk.read("out/detours.csv"),
        "node,tier,start_ns,end_ns,detours\nleaf-0,leaf,960000,1152000,2\n"
    );
}

#[test]
fn the_example_drops_nothing_and_cuts_the_tail_of_queries() {
    let dibs = summary(&example(), &[]);
    let dropping = summary(&example(), &["switch.overflow=drop", "transport.fast_retransmit=true"]);
    assert_eq!((dibs.drops, dibs.ttl_drops, dibs.unfinished), (0, 0, 0));
    let [ours, theirs] = [dibs, dropping].map(|it| it.groups[0].jobs.unwrap().time_ns.unwrap().p99);
    assert!(ours <= 0.7 * theirs, "{ours} against {theirs}");
}
