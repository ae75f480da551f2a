//! Multi-homed hosts and MPTCP.

use tidegate::traffic::Status;
use tidegate::units::Time;

use crate::harness::{Desk, Run, assert_near, is_available, run, summary};

pub const TWO_PATHS: &str = "duration = '10s'
warmup = '2s'
topology = { kind = 'star', hosts = 2, planes = 2, rate = '10Mbps', delay = '500us' }
transport = { kind = 'mptcp', handshake = true }
traffic = [{ kind = 'bulk', src = 0, dst = 1 }]\n";
const FROM_THE_START: &str = "warmup=0s";

fn megabits(text: &str, overrides: &[&str]) -> Vec<f64> {
    summary(text, overrides).groups.iter().map(|group| group.throughput_bps / 1e6).collect()
}

/// What each plane has carried to host 1, in Mb/s on the wire.
fn by_plane(run: &Run) -> [f64; 2] {
    let seconds = (run.outcome.end - run.outcome.measured_from).as_secs_f64();
    ["switch-0", "switch-1"].map(|switch| (run.port(switch, "host-1").bytes as f64 * 8e-6 / seconds).round())
}

fn link(plane: u32, at: &str, change: &str) -> String {
    format!("{{link=['switch-{plane}', 'host-1'], at='{at}', {change}}}")
}

/// A topology from `links`, which lasts as long as the desk.
fn from_file(links: &str) -> (Desk, String) {
    let desk = Desk::new();
    let path = desk.write("links", links).path("links");
    (desk, format!("topology={{kind='file', path={path:?}, hosts='h*', rate='10Mbps', delay='500us'}}"))
}

#[test]
fn only_the_full_mesh_uses_both_paths() {
    let tcp = megabits(TWO_PATHS, &["transport.kind=newreno"])[0];
    for (manager, expected) in [("default", 1.0), ("ndiffports", 1.0), ("mmptcp", 1.0), ("full-mesh", 2.0)] {
        // The options take 28 of each segment's 1,460 bytes.
        let found = megabits(TWO_PATHS, &[&format!("transport.mptcp.path_manager={manager}")])[0];
        assert_near(found / tcp, expected * 1_432.0 / 1_460.0, 0.005);
    }
}

#[test]
fn short_flows_pay_for_options_and_for_joins() {
    for size in ["2KB", "5KB", "10KB"] {
        let size = format!("traffic.0.size={size}");
        let time =
            |set| run(TWO_PATHS, &[FROM_THE_START, "transport.teardown=true", &size, set]).flows[0].elapsed;
        let times =
            ["transport.kind=newreno", "transport.mptcp.path_manager=default", "transport.kind=mptcp"]
                .map(time);
        assert!(times[0] < times[1] && times[1] < times[2], "{size}: {times:?}");
    }
}

#[test]
fn coupled_subflows_take_one_share_of_a_bottleneck() {
    let text = "duration = '20s'\nwarmup = '2s'\ntransport.kind = 'newreno'
topology = { kind = 'dumbbell', hosts = 16, rate = '100Mbps', delay = '200us' }
traffic = [{ kind = 'bulk', src = 0, dst = 8, transport = 'mptcp' }, { kind = 'bulk', src = 1, dst = 9 }]";
    for (coupling, expected) in [("lia", 0.8..1.4), ("olia", 0.7..1.4), ("uncoupled", 5.0..11.0)] {
        let found = megabits(text, &[&format!("transport.mptcp.coupling={coupling}")]);
        assert!(expected.contains(&(found[0] / found[1])), "{coupling}: {found:?}");
    }
}

#[test]
fn coupling_moves_traffic_off_a_congested_path() {
    let text = format!("{TWO_PATHS}switch.buffer = '20pkt'");
    let rivals =
        "traffic=[{kind='bulk', src=0, dst=1}, {kind='bulk', src='2-4', dst=1, transport='newreno'}]";
    let left = |coupling| megabits(&text, &["topology.hosts=5", "duration=60s", rivals, coupling])[1];
    let (uncoupled, lia) = (left("transport.mptcp.coupling=uncoupled"), left("transport.mptcp.coupling=lia"));
    let olia = left("transport.mptcp.coupling=olia");
    assert!(lia > uncoupled + 0.3 && olia > lia + 0.1, "{uncoupled} {lia} {olia}");
}

#[test]
fn each_scheduler_shares_out_a_slow_stream_in_its_way() {
    let (_desk, topology) = from_file("h0 s0 10Mbps 5ms\ns0 h1\nh0 s1\ns1 h1");
    let planes = |scheduler: &str, rate| {
        by_plane(&run(TWO_PATHS, &[&topology, rate, &format!("transport.mptcp.scheduler={scheduler}")]))
    };
    assert_eq!(planes("lowest-rtt", "traffic.0.rate=4Mbps"), [0.0, 4.0]);
    assert_eq!(planes("round-robin", "traffic.0.rate=4Mbps"), [2.0, 2.0]);
    let redundant = megabits(TWO_PATHS, &["transport.mptcp.scheduler=redundant"])[0];
    assert_near(redundant, 9.55, 0.01);
    assert_eq!(by_plane(&run(TWO_PATHS, &["transport.mptcp.scheduler=redundant"])), [10.0, 10.0]);
}

#[test]
fn a_backup_waits_until_it_is_needed_and_steps_back() {
    let (down, up) = (link(0, "1s", "state='down'"), link(0, "1500ms", "state='up'"));
    let planes =
        |events: &str| by_plane(&run(TWO_PATHS, &["transport.mptcp.backup=[1]", "warmup=4s", events]));
    assert_eq!(planes("event=[]"), [10.0, 0.0]);
    assert_eq!(planes(&format!("event=[{down}]")), [0.0, 10.0]);
    assert_eq!(planes(&format!("event=[{down}, {up}]")), [10.0, 0.0]);
}

#[test]
fn what_a_failed_path_held_is_sent_by_the_other() {
    for plane in 0..2 {
        let event = format!("event=[{}]", link(plane, "500ms", "state='down'"));
        let sets = [
            FROM_THE_START,
            "traffic.0.size=3MB",
            "transport.min_rto=20ms",
            "transport.teardown=true",
            &event,
        ];
        let record = run(TWO_PATHS, &sets).flows[0];
        assert!(record.status == Status::Finished && record.retransmits > 0, "{record:?}");
        assert_near(record.elapsed.as_secs_f64(), 2.02, 0.03);
    }
}

#[test]
fn a_connection_fails_only_with_its_last_path() {
    let event = format!("event=[{}, {}]", link(0, "100ms", "state='down'"), link(1, "200ms", "state='down'"));
    let sets =
        [FROM_THE_START, "traffic.0.size=3MB", "transport.min_rto=20ms", "transport.max_retries=3", &event];
    let record = run(TWO_PATHS, &sets).flows[0];
    assert!(record.status == Status::Failed && record.elapsed > Time::millis(500), "{record:?}");
}

#[test]
fn the_receive_buffer_bounds_all_subflows_together() {
    // Ten segments in a round trip of 42 ms.
    let found = megabits(TWO_PATHS, &["topology.delay=10ms", "transport.mptcp.receive_buffer=14320B"])[0];
    assert_near(found, 14_320.0 * 8e-6 / 0.0425, 0.03);
}

#[test]
fn a_fast_path_rescues_what_a_slow_one_holds_up() {
    let (_desk, topology) = from_file("h0 s0\ns0 h1\nh0 s1 10Mbps 100ms\ns1 h1");
    // Waiting for the slow path would allow 1.6 Mb/s.
    let found = megabits(TWO_PATHS, &[&topology, "transport.mptcp.receive_buffer=40KB"])[0];
    assert!(found > 8.0, "{found}");
}

#[test]
fn a_short_flow_keeps_off_a_path_that_would_only_delay_it() {
    let (_desk, topology) = from_file("h0 s0\ns0 h1\nh0 s1 10Mbps 50ms\ns1 h1");
    let time = |size| {
        run(TWO_PATHS, &[&topology, FROM_THE_START, "transport.handshake=false", size]).flows[0].elapsed
    };
    assert!(time("traffic.0.size=14KB") < Time::millis(15));
    // One path would take 2.5 s.
    assert!(time("traffic.0.size=3MB") < Time::millis(1_600));
}

#[test]
fn a_connection_that_cannot_close_has_failed() {
    let event = format!("event=[{}]", link(0, "5200us", "state='down'"));
    let sets = [
        FROM_THE_START,
        "traffic.0.size=1KB",
        "transport={kind='newreno', handshake=true, teardown=true, max_retries=2}",
        &event,
    ];
    let record = run(TWO_PATHS, &sets).flows[0];
    assert_eq!((record.status, record.delivered_bytes), (Status::Failed, 1_000));
}

#[test]
fn only_a_timeout_that_holds_the_stream_up_is_a_stall() {
    let event = format!("event=[{}]", link(0, "1ms", "state='down'"));
    let sets = [
        FROM_THE_START,
        "transport.handshake=false",
        "transport.min_rto=100ms",
        "traffic.0.size=2MB",
        &event,
    ];
    let record = run(TWO_PATHS, &sets).flows[0];
    assert!(
        record.timeouts > 2 && (Time::millis(90)..Time::millis(110)).contains(&record.stalled),
        "{record:?}"
    );
}

#[test]
fn a_tenants_ideal_share_counts_all_its_paths() {
    let tenant = ["traffic.0.tenant=a", "tenant=[{name='a'}]"];
    let sprayed = "topology = { kind = 'leaf-spine', leaves = 2, spines = 4, hosts_per_leaf = 1, rate = ['4Mbps', '100Mbps'] }
duration = '10s'\nswitch.routing = 'round-robin'\ntraffic = [{ kind = 'bulk', src = 0, dst = 1, transport = 'udp' }]";
    for (text, ideal) in [(TWO_PATHS, 19.4e6), (sprayed, 15.6e6)] {
        let found = summary(text, &tenant).tenants.remove(0);
        assert_near(found.ideal_bps, ideal, 0.01);
        assert!(found.error.unwrap().abs() < 0.03, "{found:?}");
    }
}

#[test]
fn a_full_mesh_joins_every_pair_of_interfaces_that_reach_each_other() {
    let subflows = |links: &str| {
        let (_desk, topology) = from_file(links);
        let run = run(
            TWO_PATHS,
            &[
                &topology,
                "transport.handshake=false",
                "transport.initial_window=1",
                FROM_THE_START,
                "duration=3ms",
                "topology.delay=10ms",
                "topology.rate=1Gbps",
            ],
        );
        run.outcome.totals.sent.packets
    };
    assert_eq!(subflows("h0 r\nh0 r\nh1 r\nh1 r"), 4);
    assert_eq!(subflows("h0 a\nh0 b\nh1 a\nh1 b"), 2);
    assert_eq!(subflows("h0 a\nh0 b\nh1 a\na b"), 2);
    assert_eq!(subflows("h0 a\nh0 b\nh1 a"), 1);
}

#[test]
fn mmptcp_scatters_short_flows_and_gives_long_ones_subflows() {
    let text =
        "topology = { kind = 'leaf-spine', leaves = 2, spines = 4, hosts_per_leaf = 1, rate = '1Gbps' }
transport = { kind = 'mptcp', handshake = true, mptcp = { path_manager = 'mmptcp', subflows = 1 } }
traffic = [{ kind = 'bulk', src = 0, dst = 1 }]";
    let packets = |size| {
        let run = run(text, &[size]);
        let mut packets = [0, 1, 2, 3].map(|spine| run.port("leaf-0", &format!("spine-{spine}")).packets);
        packets.sort_unstable();
        packets
    };
    assert!(packets("traffic.0.size=90KB")[0] > 5);
    assert!(matches!(packets("traffic.0.size=3MB"), [5..40, _, 5..40, 2_000..2_200]));
}

#[test]
fn wireshark_follows_a_captured_connection() {
    if !is_available("tshark") {
        return;
    }
    let desk = Desk::new();
    desk.write("s.toml", format!("{TWO_PATHS}probe.capture = ['host-0:switch-0', 'host-0:switch-1', 'switch-0:host-0', 'switch-1:host-0']"));
    desk.run("run s.toml -o out --set warmup=0s --set traffic.0.size=100KB --set transport.teardown=true");
    let read = |filter: &str, field: &str| {
        let mut command = std::process::Command::new("tshark");
        let output = command
            .arg("-r")
            .arg(desk.path("out/capture.pcapng"))
            .args(["-Y", filter, "-T", "fields", "-e", field]);
        let text = String::from_utf8(output.output().unwrap().stdout).unwrap();
        text.lines()
            .map(String::from)
            .collect::<std::collections::BTreeSet<_>>()
            .into_iter()
            .collect::<Vec<_>>()
    };
    assert_eq!(read("tcp.options.mptcp.subtype", "tcp.options.mptcp.subtype"), ["0", "1", "2", "3"]);
    // It matches the join's token to the first handshake's key.
    assert_eq!(
        (read("tcp", "tcp.stream").len(), read("mptcp.stream", "mptcp.stream")),
        (2, vec!["0".to_owned()])
    );
    assert_eq!(read("tcp.flags.fin == 1", "tcp.options.mptcp.datafin.flag"), ["1"]);
    assert!(
        read("_ws.malformed || tcp.analysis.retransmission || tcp.analysis.lost_segment", "frame.number")
            .is_empty()
    );
}

#[test]
fn bad_settings_are_refused_with_their_keys() {
    let desk = Desk::new();
    desk.write("s.toml", TWO_PATHS);
    for (set, parts) in [
        ("topology.planes=9", ["topology.planes", "out of range"]),
        ("topology={kind='dumbbell',hosts=2,planes=2,rate='1Gbps'}", ["topology.planes", "one plane"]),
        ("transport.mptcp.subflows=33", ["transport.mptcp.subflows", "out of range"]),
        ("transport.mptcp.backup=[32]", ["transport.mptcp.backup", "out of range"]),
        ("transport.mptcp.congestion=pase", ["transport.mptcp.congestion", "cubic"]),
        ("transport.mptcp={congestion='cubic',coupling='lia'}", ["transport.mptcp.congestion", "NewReno"]),
        ("transport.mptcp.defences.priority=none", ["defences.priority", "keyed-badge"]),
        ("transport.mss=28", ["transport.mss", "out of range"]),
        ("transport={kind='pdq',teardown=true}", ["transport.teardown", "pdq"]),
        ("sharing.kind=seawall", ["traffic.0", "tunnels"]),
        ("host.resequencer_flows=0", ["host.resequencer_flows", "out of range"]),
        ("observer=[{switch='host-0'}]", ["observer.0.switch", "switch-0"]),
        ("observer=[{switch='switch-0'},{switch='switch-0'}]", ["observer.1.switch", "another"]),
        ("observer=[{switch='switch-0',interval='1ns'}]", ["observer.0.interval", "out of range"]),
        (
            "observer=[{switch='switch-0',step=[{at='1s',drop=2}]}]",
            ["observer.0.step.0.drop", "out of range"],
        ),
    ] {
        desk.refuses(&format!("run s.toml --set {set}"), &parts);
    }
    let forger = "observer=[{switch='switch-0',step=[{at='1s',tactic='hijack'}]}]";
    desk.refuses(
        &format!("run s.toml --set transport.handshake=false --set {forger}"),
        &["handshake = true"],
    );
    assert!(desk.run("run s.toml --set transport.mptcp.backup=[2]").contains("no subflow 2"));
}
