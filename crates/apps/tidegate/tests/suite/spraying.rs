//! Routing that spreads a flow over paths, and the ways of coping with the reordering.

use tidegate::traffic::{FlowRecord, Status};
use tidegate::units::Time;

use crate::harness::{Desk, Run, assert_near, repository, run, summary};

const ONE_FLOW: &str =
    "topology = { kind = 'leaf-spine', leaves = 2, spines = 4, hosts_per_leaf = 4, rate = '10Gbps' }
transport.kind = 'newreno'
traffic = [{ kind = 'bulk', src = 0, dst = 4, size = '4MB' }]\n";

fn uplink_packets(run: &Run) -> [u64; 4] {
    [0, 1, 2, 3].map(|spine| run.port("leaf-0", &format!("spine-{spine}")).packets)
}

/// One flow, sprayed over two paths of which one is `longer`.
fn uneven(longer: &str, overrides: &[&str]) -> FlowRecord {
    let desk = Desk::new();
    desk.write("links", format!("h0 a\nh1 b\na x\nx b\na y\ny b 10Gbps {longer}"));
    let topology =
        format!("topology={{kind='file', path={:?}, hosts='h*', rate='10Gbps'}}", desk.path("links"));
    let sets = [&topology, "traffic.0.dst=1", "traffic.0.size=20MB", "switch.routing=spray"];
    run(ONE_FLOW, &[&sets, overrides].concat()).flows[0]
}

fn slowdown(record: &FlowRecord) -> f64 {
    assert_eq!(record.status, Status::Finished);
    record.elapsed.as_secs_f64() / record.ideal.unwrap().as_secs_f64()
}

#[test]
fn each_way_of_routing_spreads_a_flow_as_it_says() {
    let packets = |routing: &str| uplink_packets(&run(ONE_FLOW, &[&format!("switch.routing={routing}")]));
    assert_eq!(packets("round-robin"), [685; 4]);
    assert!(packets("spray").iter().all(|count| (600..770).contains(count)));
    // A cell is 43 packets.
    let mut cells = packets("flowcell");
    cells.sort_unstable();
    assert_eq!(cells, [2_740 - 3 * 16 * 43, 16 * 43, 16 * 43, 16 * 43]);
    for routing in ["ecmp", "flowlet"] {
        assert_eq!(packets(routing).iter().max(), Some(&2_740), "{routing}");
    }
}

#[test]
fn a_flow_that_pauses_makes_flowlets() {
    let used = |gap: &str| {
        let run = run(ONE_FLOW, &["switch.routing=flowlet", "traffic.0.rate=100Mbps", gap]);
        uplink_packets(&run).iter().filter(|&&count| count > 0).count()
    };
    assert_eq!([used("switch.flowlet_gap=100us"), used("switch.flowlet_gap=130us")], [4, 1]);
}

#[test]
fn flowcells_visit_every_core_switch_in_turn() {
    let sets = [
        "topology={kind='fat-tree', k=4, rate='10Gbps'}",
        "switch.routing=flowcell",
        "traffic.0.size=251120B",
    ];
    let run = run(ONE_FLOW, &sets);
    let to_core = |core: u32| run.port(&format!("agg-{}", core / 2), &format!("core-{core}")).packets;
    assert_eq!([0, 1, 2, 3].map(to_core), [43; 4]);
}

#[test]
fn reordering_looks_like_loss_only_to_a_fixed_threshold() {
    let fixed = uneven("12us", &[]);
    assert!(fixed.spurious_retransmits > 100 && slowdown(&fixed) > 2.0, "{fixed:?}");
    assert_eq!(fixed.retransmits, fixed.spurious_retransmits);
    for remedy in [
        "transport.dupack_threshold=30",
        "transport.loss_detection=adaptive",
        "transport.loss_detection=rack",
    ] {
        let record = uneven("12us", &[remedy]);
        assert!(record.spurious_retransmits < 30 && slowdown(&record) < 1.1, "{remedy}: {record:?}");
        assert!(record.reordered > 5_000 && record.merged == 0, "{remedy}: {record:?}");
    }
}

#[test]
fn juggler_hides_reordering_within_its_timeout_and_merges() {
    let hidden = uneven("12us", &["host.resequencer=juggler"]);
    assert_eq!((hidden.retransmits, hidden.reordered), (0, 0));
    assert!(hidden.merged > 13_000 && slowdown(&hidden) < 1.05, "{hidden:?}");
    let hasty = uneven("12us", &["host={resequencer='juggler', ofo_timeout='3us', inseq_timeout='3us'}"]);
    assert!(hasty.spurious_retransmits > 50, "{hasty:?}");
}

#[test]
fn a_resequencer_does_not_hold_the_end_of_a_flow() {
    let time = |resequencer: &str| run(ONE_FLOW, &["traffic.0.size=10KB", resequencer]).flows[0].elapsed;
    assert_eq!(time("host.resequencer=juggler"), time("host.resequencer=none"));
}

#[test]
fn presto_tells_loss_from_reordering_by_the_cell() {
    let presto = ["switch.routing=flowcell", "host.resequencer=presto"];
    let (bare, covered) = (uneven("30us", &presto[..1]), uneven("30us", &presto));
    assert!(
        bare.spurious_retransmits > 100 && covered.spurious_retransmits * 10 < bare.spurious_retransmits,
        "{covered:?}"
    );
}

#[test]
fn rack_repairs_a_lost_tail_without_a_timeout() {
    let cut = "event=[{link=['host-0','leaf-0'], at='3140us', state='down'}, {link=['host-0','leaf-0'], at='3160us', state='up'}]";
    let record = |detection: &str| {
        let size = "traffic.0.size=3830KB";
        run(
            ONE_FLOW,
            &[cut, size, "transport.min_rto=10ms", &format!("transport.loss_detection={detection}")],
        )
        .flows[0]
    };
    let (fixed, rack) = (record("fixed"), record("rack"));
    assert!(fixed.timeouts == 1 && fixed.elapsed > Time::millis(13), "{fixed:?}");
    assert!(rack.timeouts == 0 && rack.elapsed < Time::micros(3_300), "{rack:?}");
}

#[test]
fn teardown_adds_an_ack_and_a_round_trip() {
    let record = |teardown: &str| {
        run(ONE_FLOW, &["traffic.0.size=1KB", "transport.handshake=true", teardown]).flows[0]
    };
    let (open, closed) = (record("transport.teardown=false"), record("transport.teardown=true"));
    // Three bare packets, each over four links of 1 us and 32 ns.
    assert_eq!(closed.elapsed - open.elapsed, Time::nanos(3 * 4 * 1_032));
    assert_eq!(Some(closed.elapsed), closed.ideal);
}

#[test]
fn spraying_with_juggler_fills_a_fat_tree_that_ecmp_does_not() {
    let text = std::fs::read_to_string(repository().join("examples/spray-permutation.toml")).unwrap();
    let found = |sets: &[&str]| {
        let summary = summary(&text, &[&["topology.k=6", "traffic.0.size=10MB"], sets].concat());
        let up = summary.tiers.iter().find(|tier| tier.to == "core").unwrap();
        (summary.groups[0].flow_throughput_bps.unwrap(), up.max_utilization / up.mean_utilization)
    };
    let (sprayed, hashed) = (found(&[]), found(&["switch.routing=ecmp", "host.resequencer=none"]));
    assert!(sprayed.0 > 8.5e9 && sprayed.0 > 1.4 * hashed.0, "{sprayed:?} {hashed:?}");
    assert!(hashed.1 > 2.0, "{hashed:?}");
    assert_near(sprayed.1, 1.1, 0.15);
}
