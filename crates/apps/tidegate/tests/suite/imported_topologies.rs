//! Topologies from files.

use tidegate::fabric::topology::Topology;
use tidegate::traffic::offered_load;
use tidegate::units::{QueueSize, Time};

use crate::harness::{Desk, Run, assert_near, run};
use crate::imports::{assert_refused, load, resaved};

const PERMUTATION: &str = "traffic = [{ kind = 'permutation', size = '200KB' }]";
const EDGES: &str = "h0 s0 10Gbps 1us\nh1 s0 1Gbps 2us\nh2 s1 10Gbps 1us\ns0 s1 40Gbps 0.5us\n";
const HPCC: &str =
    "5 2 4\n3 4\n0 3 10Gbps 1us 0\n1 3 1Gbps 0.002ms 0\n2 4 10Gbps 1000ns 0\n3 4 40Gbps 500ns 0.0\n";
const HTSIM: &str = "Nodes 8\nTiers 2\nPodsize 8
Tier 0\nDownlink_speed_Gbps 10\nRadix_Down 4\nRadix_Up 2\nDownlink_Latency_ns 1000\nSwitch_Latency_ns 300\nOversubscribed 2
Tier 1\nDownlink_speed_Gbps 40\nRadix_Down 4\nBundle 2\nDownlink_Latency_ns 2000\nQueue_Down 90000\n";
/// Two ways from h0 to h1. One is slow at its start and the other at its end, and the second has less delay.
const DIAMOND: &str =
    "h0 a0 100Gbps\nh1 a1 100Gbps\na0 b0 1Gbps 9us\nb0 a1 100Gbps\na0 b1 100Gbps\nb1 a1 2Gbps\n";

fn with_file(keys: &str, rest: &str) -> String {
    format!("{rest}\n[topology]\nkind = 'file'\npath = 'f'\n{keys}")
}

fn wiring(topology: &Topology) -> Vec<String> {
    let port = |port| {
        let [from, to] = [topology.owner(port), topology.peer(port).node].map(|node| topology.name(node));
        format!("{from} {to} {} {}", topology.link(port).rate, topology.link(port).delay)
    };
    (0..topology.port_count()).map(port).collect()
}

fn wiring_of(keys: &str, file: &str) -> Vec<String> {
    wiring(load(&Desk::new(), &with_file(keys, PERMUTATION), file).simulation.network.topology())
}

#[test]
fn any_way_of_saving_gives_the_same_topology() {
    for (keys, clean) in [("", EDGES), ("", HPCC), ("format = 'htsim'", HTSIM)] {
        for variant in resaved(clean) {
            assert_eq!(wiring_of(keys, &variant), wiring_of(keys, clean), "{variant}");
        }
    }
    let both_ways =
        EDGES.to_owned() + "s0 h0 10Gbps 1us\ns0 h1 1Gbps 2us\ns1 h2 10Gbps 1us\ns1 s0 40Gbps 0.5us";
    for (keys, variant) in [
        ("", HPCC),
        ("", &both_ways),
        ("rate = '10Gbps'", "s1 s0 40Gbps 500ns\ns1 h10\nh9 s0 1Gbps 2us\nh8 s0"),
        ("rate = '10Gbps'", "h0,s0\nh1,s0,1Gbps,2us\nh2,s1,,1us\ns0,s1,40 Gbps,500 ns"),
        ("rate_unit = 'Gbps'\ntime_unit = 'us'", "0 3 10 1\n1 3 1 2\n2 4 10 1\n3 4 40 0.5"),
        (
            "rate = '10Gbps'",
            "0 (0, 0) {}\n1 (0, 0) {'rate': '1Gbps', 'delay_us': 2}\n2 (0, 1) {'hue': 'a, b'}\n(0, 0) (0, 1) {'delay': '500ns', 'bw_gbps': 40.0}",
        ),
        (
            "",
            "Our lab\n\n;Delay (us);To;From;Speed [Gbps]\n0;1;rack 0;h 0;10\n1;2;rack 0;h 1;1\n2;1;rack 1;h 2;10\n3;0,5;rack 1;rack 0;40",
        ),
    ] {
        assert_eq!(wiring_of(keys, variant), wiring_of("", EDGES), "{variant}");
    }
}

#[test]
fn a_built_in_shape_written_to_a_file_gives_the_same_run() {
    for shape in [
        "kind = 'fat-tree'\nk = 4",
        "kind = 'tree'\nfanout = [2, 3, 2, 2]",
        "kind = 'leaf-spine'\nleaves = 3\nspines = 2\nhosts_per_leaf = 4",
    ] {
        let traffic = "traffic = [{ kind = 'poisson', size = 'storage', load = 0.8, flows = 200 }]";
        let built_in = run(&format!("{traffic}\n[topology]\n{shape}\nrate = '10Gbps'"), &[]);
        let file = wiring(built_in.scenario.simulation.network.topology()).join("\n");
        let imported = Run::of(load(&Desk::new(), &with_file("", traffic), &file));
        assert!(!imported.scenario.simulation.network.routes().are_searched());
        assert_eq!((imported.flows, imported.outcome.ports), (built_in.flows, built_in.outcome.ports));
    }
}

#[test]
fn htsim_brings_bundles_latency_and_buffers() {
    let traffic = "traffic = [{ kind = 'bulk', src = 0, dst = 7, size = '1460B', connections = 40 }]";
    let ran = |rest: &str| {
        Run::of(load(&Desk::new(), &with_file("format = 'htsim'", &format!("{traffic}\n{rest}")), HTSIM))
    };
    let run = ran("");
    // Two links of 1.2 + 1 us, two of 0.3 + 2 us, and two leaves.
    assert_eq!(run.flows[0].elapsed, Time::nanos(9_600));
    assert_eq!(ran("switch.latency = '0s'").flows[0].elapsed, Time::nanos(9_000));
    let network = &run.scenario.simulation.network;
    let spine = network.topology().ports(network.topology().find("spine-0").unwrap());
    assert_eq!((spine.len(), network.queue(spine.start).buffer), (4, QueueSize::Bytes(90_000)));

    let used =
        |run: Run| Vec::from_iter(spine.clone().map(|port| run.outcome.ports[port as usize].packets > 0));
    let event = "[[event]]\nat = '0s'\nlink = ['leaf-1', 'spine-0']\nstate = 'down'";
    assert_eq!(used(ran("")), [true; 4]);
    assert_eq!(used(ran(&format!("{event}\nindex = 1"))), [true, true, true, false]);
    assert_eq!(used(ran(event)), [false; 4]);
}

#[test]
fn the_ideal_is_the_time_on_the_best_path() {
    let traffic = "traffic = [{ kind = 'poisson', src = 0, size = '9KB', per_second = 1, flows = 20 }]";
    for handshake in [false, true] {
        let text = with_file("", &format!("{traffic}\ntransport.handshake = {handshake}"));
        let flows = Run::of(load(&Desk::new(), &text, DIAMOND)).flows;
        let times = || flows.iter().map(|flow| Some(flow.elapsed));
        assert!(
            flows.iter().all(|flow| flow.ideal == times().min().unwrap()) && times().max() > times().min()
        );
    }
}

#[test]
fn loads_and_defaults_follow_each_links_own_rate() {
    let offered = |keys: &str, file| {
        let text = with_file("", &format!("duration = '1ms'\n[[traffic]]\n{keys}"));
        offered_load(&load(&Desk::new(), &text, file).simulation.groups)
    };
    // Half of the flows cross the link of 1 Gb/s.
    assert_near(offered("kind = 'poisson'\nsrc = 0\nsize = '1MB'\nload = 0.5", DIAMOND)[0], 1e9, 1e-9);
    assert_near(offered("kind = 'poisson'\nsize = '1MB'\nhost_load = 0.5", EDGES)[1], 0.5e9, 1e-9);
    let udp = offered("kind = 'bulk'\nsrc = '0-1'\ndst = 2\ntransport = 'udp'", EDGES);
    assert_near(udp[0] / udp[1], 10.0, 1e-9);

    let desk = Desk::new();
    let by_rate = "switch.buffer = { 1Gbps = '30pkt', 10Gbps = '60pkt', 40Gbps = '90pkt' }";
    let network = load(&desk, &with_file("", &format!("{PERMUTATION}\n{by_rate}")), EDGES).simulation.network;
    assert!([3, 4, 5].map(|port| network.queue(port).buffer) == [60, 30, 90].map(QueueSize::Packets));
}

#[test]
fn tiers_tell_links_across_from_links_up() {
    let desk = Desk::new();
    desk.write("f", "=h0 a\n=h1 b\n=h2 c\na b\na top\nc top")
        .write("a.toml", with_file("rate = '1Gbps'", PERMUTATION));
    desk.run("run a.toml -o out --csv");
    let tiers =
        desk.summary("out").tiers.into_iter().map(|tier| format!("{} {} {}", tier.from, tier.to, tier.ports));
    assert!(tiers.eq(["host leaf 3", "leaf spine 2", "leaf leaf 2", "spine leaf 2", "leaf host 3"]));
    assert_eq!(desk.cells("out/nodes.csv", "label")[0], "'=h0");
}

#[test]
fn events_take_the_files_names_unless_those_are_ambiguous() {
    let file = "h0 switch-1\nh1 switch-2\nswitch-1 switch-2";
    let text = |name| {
        with_file(
            "rate = '1Gbps'",
            &format!("{PERMUTATION}\nevent = [{{ at = '0s', link = ['h0', '{name}'], pause = '1ms' }}]"),
        )
    };
    assert_refused(
        &text("switch-1"),
        file,
        &["could be switch-1 (the file's switch-2) or switch-0", "@switch-1"],
    );
    for name in ["@switch-1", "switch-0"] {
        assert_eq!(load(&Desk::new(), &text(name), file).simulation.network.changes()[0].port, 0);
    }
}

#[test]
fn hosts_can_be_named_or_added() {
    let named = wiring_of("hosts = 'h*'", &format!("{EDGES}s1 s2 1Gbps 1us"));
    assert_eq!(named.last().unwrap(), "spine-0 leaf-1 1Gbps 1us");
    let added =
        wiring_of("hosts_per_switch = 2\nrate = { host = '1Gbps', switch = '4Gbps' }", "a b\nb c\nc a");
    assert_eq!(
        (added.len(), &*added[5], &*added[8]),
        (18, "host-5 switch-2 1Gbps 1us", "switch-0 switch-1 4Gbps 1us")
    );
}

#[test]
fn a_bad_edge_list_is_refused_with_its_place() {
    let chain: String = (0..300).map(|at| format!("s{at} s{}\n", at + 1)).collect();
    for (keys, more, parts) in [
        ("", "h3 s2 1Gbps\nh4 s2 1Gbps", ["f:5:1", "host h3 is disconnected from host h0"]),
        ("", "h0 s1 1Gbps", ["f:5:1", "unclear which nodes are hosts"]),
        ("hosts = 'h*'", &"h0 s1 1Gbps\n".repeat(8), ["f:12:1", "host h0 has more than 8 links"]),
        (
            "hosts = 'h*'",
            "h3 s2 1Gbps\nh3 s1 1Gbps",
            ["f:5:1", "host h3 has a first link that does not lead"],
        ),
        ("", "s1 s1 1Gbps", ["f:5:1", "itself"]),
        ("", "h3 S1 1Gbps", ["f:5:4", "may or may not be s1"]),
        ("", "h3 s1 10", ["f:5:7", "rate_unit"]),
        ("", "h3 s1 1Gbps 5", ["f:5:13", "time_unit"]),
        ("", "h3 s1 1Gbps 11s", ["f:5:13", "out of range"]),
        ("", "h3 s1 1Gbps 1us 0", ["f:5:17", "too many cells"]),
        ("", "h3", ["f:5:1", "two ends"]),
        ("", "h3 s1", ["topology.path", "without a rate"]),
        ("rate = '1Gbps'", "", ["topology.rate", "gives every link its rate"]),
        ("rate = '1Gbps'", &format!("{chain}s300 h3"), ["f:1:1", "301 switches away"]),
        ("hosts_per_switch = 1000000", "", ["hosts_per_switch", "too big"]),
    ] {
        assert_refused(&with_file(keys, PERMUTATION), &format!("{EDGES}{more}"), &parts);
    }
    assert_refused(&with_file("", PERMUTATION), "a b\nb c\nc a", &["hosts_per_switch"]);
    assert_refused(&with_file("", PERMUTATION), "", &["no links"]);
}

#[test]
fn a_bad_file_of_htsim_or_hpcc_is_refused_with_its_place() {
    for (clean, from, to, parts) in [
        (HPCC, "5 2 4", "6 2 4", ["f", "host 5 is disconnected"]),
        (HPCC, "5 2 4", "5 2 5", ["f:1:1", "announces 5 links"]),
        (HPCC, "5 2 4", "5 3 4", ["f:3:1", "list of 3 switches"]),
        (HPCC, "5 2 4", "5000000000 2 4", ["f:1:1", "too big"]),
        (HPCC, "5 2 4", "0 2 4", ["f:1:1", "no hosts"]),
        (HPCC, "500ns 0.0", "500ns 0.001", ["f:6:18", "not modelled"]),
        (HPCC, "2 4 10", "2 5 10", ["f:5:3", "out of range"]),
        (HPCC, "3 4 40", "2 3 40", ["f:5:1", "host 2 has a first link"]),
        (HTSIM, "Bundle 2\n", "", ["f:13:12", "use 2"]),
        (HTSIM, "Bundle", "Bundel", ["f:14:1", "did you mean `bundle`"]),
        (HTSIM, "Radix_Up 2\n", "", ["f:4:1", "tier 0 has no radix_up"]),
        (HTSIM, "Radix_Up 2", "Radix_Up 0", ["f:7:10", "out of range"]),
        (HTSIM, "Oversubscribed 2", "Oversubscribed 3", ["f:10:16", "oversubscription"]),
        (HTSIM, "Oversubscribed 2", "Bundle 2", ["f:10:8", "bundles at hosts"]),
        (HTSIM, "Oversubscribed 2", "Queue_Up 9000", ["f:10:10", "by direction"]),
        (HTSIM, "Podsize 8", "Podsize 4", ["f:3:9", "nothing joins"]),
        (HTSIM, "Tiers 2", "Tiers 3", ["f:2:7", "tier 2 is missing"]),
    ] {
        let keys = if clean == HPCC { "" } else { "format = 'htsim'" };
        assert_refused(&with_file(keys, PERMUTATION), &clean.replace(from, to), &parts);
    }
}

#[test]
fn an_edge_list_is_never_read_one_of_two_ways() {
    let clean = wiring_of("", "h0 s0 100Gbps 1us\nh1 s0 100Gbps 2us");
    for variant in [
        "# From the lab\n# source target delay_us rate_gbps\nh0 s0 1 100\nh1 s0 2 100",
        "# links from a to b, with their rate\nh0 s0 100Gbps 1us\t# first\nh1 s0 100Gbps 2us\t# second",
        "h0 s0 {'bw_gbps': np.float64(100.0), 'delay': '1us'}\nh1 s0 {'rate': '100Gbps', 'delay_us': np.int64(2)}",
    ] {
        assert_eq!(wiring_of("", variant), clean, "{variant}");
    }
    let chain: String = (0..300).map(|switch| format!("s{switch} s{}\n", switch + 1)).collect();
    for (file, problem) in [
        ("h0 s0\nsource target rate\nh1 s0 1Gbps\nh2 s0 1Gbps", "the header comes later"),
        ("h0 s0 1Gbps\nh1 s0 1Gbps\ns0 h0 1Gbps\ns0 h1 2Gbps", "differs from line 2"),
        ("h0 s0 {'rate': '1Gbps', 'capacity': '2Gbps'}\nh1 s0", "could be the same thing"),
        (&format!("{chain}h0 s150\nh1 s0\nh2 s300"), "301 switches away"),
    ] {
        let desk = Desk::new();
        desk.write("f", file).write("s.toml", with_file("rate = '1Gbps'", PERMUTATION));
        desk.refuses("run s.toml", &[problem]);
    }
}
