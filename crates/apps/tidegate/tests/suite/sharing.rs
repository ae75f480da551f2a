//! Seawall and SCC, from the scenario to the shares.

use tidegate::Summary;
use tidegate::traffic::Status;
use tidegate::units::Time;

use crate::harness::{Desk, Run, assert_near, repository, run, summary};

const NO_ECN: &str = "switch.ecn=off";
const SCC: &str = "sharing.kind=scc";

fn selfish() -> String {
    std::fs::read_to_string(repository().join("examples/seawall-selfish.toml")).unwrap()
}

/// Seawall on a fabric of 1 Gb/s. Each of `groups` is a tenant's name, its senders, its receivers and any more keys.
fn shared(shape: &str, duration: &str, groups: &[(&str, &str, &str, &str)]) -> String {
    let group = |(tenant, src, dst, more): &(&str, &str, &str, &str)| {
        format!("[[traffic]]\nkind = 'bulk'\ntenant = '{tenant}'\nsrc = '{src}'\ndst = '{dst}'\n{more}\n")
    };
    let head = format!("duration = '{duration}'\nsharing.kind = 'seawall'\n");
    format!("{head}[topology]\nrate = '1Gbps'\ndelay = '10us'\n{shape}\n")
        + &groups.iter().map(group).collect::<String>()
}

const STAR: &str = "kind = 'star'\nhosts = 34";
const DUMBBELL: &str = "kind = 'dumbbell'\nhosts = 80";

/// A tenant's throughput on the wire between two times in milliseconds, in Mb/s.
fn megabits(run: &Run, tenant: usize, from: u64, to: u64) -> f64 {
    let within =
        run.outcome.shares.of(tenant).filter(|it| it.0 >= Time::millis(from) && it.1 <= Time::millis(to));
    within.map(|(_, _, bytes, _)| bytes).sum::<u64>() as f64 * 8e-3 / (to - from) as f64 * 1_500.0 / 1_460.0
}

#[track_caller]
fn assert_rates(run: &Run, (from, to): (u64, u64), expected: &[f64], tolerance: f64) {
    let found: Vec<_> = (0..expected.len()).map(|tenant| megabits(run, tenant, from, to)).collect();
    let is_near = |(found, expected): (&f64, &f64)| (found - expected).abs() <= tolerance * expected;
    assert!(found.iter().zip(expected).all(is_near), "{found:?}");
}

fn busiest(summary: &Summary) -> f64 {
    summary.tiers.iter().map(|tier| tier.max_utilization).fold(0.0, f64::max)
}

#[test]
fn a_polite_tenant_keeps_half_beside_many_flows_udp_or_many_destinations() {
    let spread = [
        "topology.hosts=34",
        "traffic.1.src=0",
        "traffic.1.dst=2-33",
        "traffic.0.dst=1",
        "traffic.1.connections=1",
    ];
    let udp = ["traffic.1.transport=udp", "traffic.1.connections=1"];
    for greed in [&[][..], &udp, &spread] {
        for signal in ["switch.ecn=20pkt", NO_ECN] {
            let found = summary(&selfish(), &[greed, &[signal]].concat());
            assert!(found.tenants[0].share >= 0.45 && busiest(&found) >= 0.9, "{greed:?} {signal}\n{found}");
        }
        assert!(
            summary(&selfish(), &[greed, &["sharing.kind=none", "duration=1s"]].concat()).tenants[0].share
                < 0.1
        );
    }
}

#[test]
fn a_flood_that_already_fills_a_link_without_ecn_makes_room() {
    let text =
        shared(STAR, "4s", &[("flood", "0", "2", "transport = 'udp'"), ("late", "1", "2", "start = '1s'")]);
    assert_rates(&run(&text, &[NO_ECN]), (2_000, 4_000), &[500.0, 500.0], 0.2);
}

#[test]
fn many_destinations_behind_one_link_gain_nothing_under_any_map() {
    let text = shared(DUMBBELL, "3s", &[("one", "0", "40", ""), ("many", "1", "41-72", "")]);
    for map in ["full", "racks", "hosts"] {
        assert_rates(
            &run(&text, &[&format!("sharing.seawall.map={map}")]),
            (1_000, 3_000),
            &[490.0, 490.0],
            0.1,
        );
    }
}

#[test]
fn a_congested_destination_does_not_hold_back_the_others() {
    let text = shared(STAR, "2s", &[("both", "0", "10-11", ""), ("crowd", "1-4", "10", "")]);
    let run = run(&text, &[]);
    assert_rates(&run, (1_000, 2_000), &[1_000.0, 800.0], 0.1);
}

#[test]
fn shares_follow_weights_as_they_change_and_as_tenants_come_and_go() {
    let groups =
        [("a", "0", "40", ""), ("b", "1", "41", "transport = 'udp'"), ("c", "2", "42", "stop = '4s'")];
    let tables = "[[event]]\nat = '2s'\ntenant = 'a'\nweight = 40";
    let weights = "tenant=[{name='a', weight=10}, {name='b', weight=20}, {name='c', weight=70}]";
    let run = run(&(shared(DUMBBELL, "5s", &groups) + tables), &[weights]);
    assert_rates(&run, (500, 2_000), &[100.0, 200.0, 700.0], 0.1);
    assert_rates(&run, (2_200, 4_000), &[308.0, 154.0, 538.0], 0.1);
    assert_rates(&run, (4_400, 5_000), &[667.0, 333.0, 0.0], 0.15);
}

#[test]
fn the_papers_laws_also_share_a_link_evenly() {
    for law in ["sharing.law=aimd", "sharing.law=cubic"] {
        let found = summary(&selfish(), &[law]);
        assert!((0.4..0.6).contains(&found.tenants[0].share) && busiest(&found) > 0.75, "{found}");
    }
}

#[test]
fn an_idle_entity_is_held_to_its_clamp_but_its_short_flow_does_not_wait() {
    let flood = "transport = 'udp'\nstart = '1s'";
    let groups = [
        ("idle", "0", "1", "stop = '200ms'"),
        ("idle", "0", "1-32", flood),
        ("short", "33", "0", "size = '100KB'"),
    ];
    let run = run(&shared(STAR, "1010ms", &groups), &[]);
    let sent: u64 = run.flows.iter().filter(|it| it.flow.group == 1).map(|it| it.delivered_bytes).sum();
    // A sixteenth of the line rate for a period and the burst, then the first step of the ramp. Each tunnel may round up.
    assert!((50_000..2 * 78_125 + 16_384 + 32 * 1_500).contains(&sent), "{sent}");
    let short = run.flows.iter().find(|it| it.flow.group == 2).unwrap();
    assert!(short.status == Status::Finished && short.elapsed < Time::millis(12), "{short:?}");
}

#[test]
fn receivers_cap_and_block_senders() {
    let groups = [
        ("t", "0", "3", ""),
        ("t", "1", "3", "size = '1MB'"),
        ("t", "2", "3", "transport = 'udp'\nsize = '9MB'"),
    ];
    let limits = "tenant=[{name='t', limit=[{dst=3, rate='50Mbps'}, {dst=3, src='1-2', block=true}]}]";
    let run = run(&shared(STAR, "2s", &groups), &[limits, "transport.max_retries=4"]);
    assert_rates(&run, (100, 2_000), &[50.0], 0.01);
    assert!(run.flows[1..].iter().all(|it| (it.status, it.delivered_bytes) == (Status::Failed, 0)));
    // They are stopped at their own hosts.
    assert!(run.port("host-2", "switch-0").bytes < 200_000);
}

#[test]
fn a_cap_holds_over_all_of_a_tenants_hosts_and_follows_their_demand() {
    let groups =
        [("t", "0", "10", "rate = '20Mbps'"), ("t", "1", "11", ""), ("t", "2", "12", "start = '500ms'")];
    for kind in ["sharing.kind=seawall", SCC] {
        let run = run(&shared(STAR, "2s", &groups), &["tenant=[{name='t', cap='400Mbps'}]", kind]);
        let rates = (1..20).map(|tenth| megabits(&run, 0, 100 * tenth, 100 * tenth + 100));
        assert!(rates.clone().all(|rate| (370.0..420.0).contains(&rate)), "{:?}", rates.collect::<Vec<_>>());
    }
    // The burst does not swamp a small one.
    let small = ["tenant=[{name='t', cap='10Mbps'}]", "sharing.burst=64KiB"];
    let sent = run(&shared(STAR, "1s", &[("t", "0", "1", "transport = 'udp'")]), &small)
        .port("host-0", "switch-0")
        .bytes;
    assert!((1_250_000..=1_315_536 + 1_500).contains(&sent), "{sent}");
}

#[test]
fn a_tunnel_backs_off_while_its_path_is_cut_and_comes_back() {
    let event =
        |at, state| format!("[[event]]\nlink = ['switch-0', 'host-1']\nat = '{at}'\nstate = '{state}'\n");
    let text = shared(STAR, "2s", &[("t", "0", "1", "transport = 'udp'")])
        + &event("500ms", "down")
        + &event("1s", "up");
    let run = run(&text, &[]);
    assert!(run.outcome.totals.unreachable.bytes < 10_000_000, "{:?}", run.outcome.totals);
    assert_rates(&run, (1_500, 2_000), &[1_000.0], 0.05);
}

#[test]
fn idle_tunnels_are_freed() {
    let text = shared(STAR, "1s", &[("brief", "0-9", "10-29", "size = '10KB'"), ("lasting", "30", "31", "")]);
    for kind in ["sharing.kind=seawall", SCC] {
        assert_eq!(run(&text, &[kind]).outcome.totals.tunnels, (201, 1));
    }
}

#[test]
fn a_divisions_share_follows_its_weight_however_many_tunnels_it_opens() {
    for (src, dst) in [("1", "41"), ("1", "41-60"), ("1-30", "41"), ("1-10", "41-50")] {
        let text = shared(DUMBBELL, "1s", &[("few", "0", "40", ""), ("many", src, dst, "")]);
        let run = run(&text, &[SCC, "tenant=[{name='few', weight=2}, {name='many'}]"]);
        assert_rates(&run, (400, 1_000), &[667.0, 333.0], 0.15);
    }
}

#[test]
fn nine_hundred_tunnels_take_longer_to_come_to_their_share_but_starve_nobody() {
    let text = shared(DUMBBELL, "7s", &[("few", "0", "40", ""), ("many", "1-30", "41-70", "")]);
    let run = run(&text, &[SCC, "tenant=[{name='few', weight=2}, {name='many'}]"]);
    assert!(megabits(&run, 0, 200, 1_000) > 333.0);
    assert_rates(&run, (5_000, 7_000), &[667.0, 333.0], 0.15);
}

#[test]
fn short_flows_from_another_host_neither_win_nor_cost_a_division_its_share() {
    let short =
        "[[traffic]]\nkind = 'poisson'\ntenant = 'a'\nsrc = 2\ndst = 3\nsize = '20KB'\nper_second = 100";
    let text = shared(STAR, "1s", &[("a", "0", "3", ""), ("b", "1", "3", "")]) + short;
    assert_rates(&run(&text, &[SCC]), (300, 1_000), &[490.0, 490.0], 0.12);
}

#[test]
fn a_tenant_divides_its_weight_among_its_objectives() {
    let groups = [("a", "0", "40", "objective = 'latency'"), ("a", "1", "41", ""), ("b", "2", "42", "")];
    let tenants = "tenant=[{name='a', divisions={latency=3}}, {name='b'}]";
    let found = summary(&shared(DUMBBELL, "1s", &groups), &[SCC, tenants, "warmup=300ms"]);
    for (group, expected) in found.groups.iter().zip([365e6, 122e6, 487e6]) {
        assert_near(group.throughput_bps, expected, 0.12);
    }
}

#[test]
fn a_division_elects_another_tracker_when_its_own_is_cut_off() {
    // Host 1 is the tracker. Without a new one, those that start later would each take the whole weight.
    let groups = [("few", "0", "40", ""), ("many", "1", "41", ""), ("many", "2-9", "42", "start = '300ms'")];
    let cut = "[[event]]\nlink = ['switch-0', 'host-1']\nat = '200ms'\nstate = 'down'";
    assert_rates(
        &run(&(shared(DUMBBELL, "1200ms", &groups) + cut), &[SCC]),
        (600, 1_200),
        &[500.0, 500.0],
        0.15,
    );
}

#[test]
fn a_tunnel_sends_its_most_urgent_flow_first() {
    let times = |sets: &[&str], more: [&str; 2]| {
        let groups = [("t", "0", "1", more[0]), ("t", "0", "1", more[1])];
        let run = run(&shared(STAR, "1s", &groups), &[&[SCC], sets].concat());
        [0, 1].map(|flow| (run.flows[flow].elapsed.as_secs_f64() * 125.0).round())
    };
    let sizes = ["size = '3MB'", "size = '2MB'"];
    assert_eq!(times(&[], sizes), [5.0, 2.0]);
    assert_eq!(times(&["sharing.scc.in_tunnel=false"], sizes), [5.0, 4.0]);
    assert_eq!(
        times(&[], ["size = '3MB'\ndeadline = '30ms'", "size = '2MB'\ndeadline = '50ms'"]),
        [3.0, 5.0]
    );
}

#[test]
fn flows_see_their_tunnels_marks_and_not_the_switches() {
    let text = shared(STAR, "200ms", &[("a", "0", "2", ""), ("b", "1", "2", "")]);
    let window = |mark_at: &str| {
        let desk = Desk::new();
        desk.write("s.toml", &text).run(&format!(
            "run s.toml -o out --csv --set {SCC} --set sharing.scc.mark_at={mark_at} --set probe.flows=[0]"
        ));
        assert!(desk.summary("out").marks > 1_000);
        let windows = desk.numbers("out/flow_trace.csv", "window_segments");
        windows[windows.len() / 2..].iter().sum::<f64>() / (windows.len() / 2) as f64
    };
    let (short, long) = (window("10"), window("70"));
    assert!((45.0..75.0).contains(&(long - short)), "{short} and {long}");
}

#[test]
fn ideal_shares_allow_for_demand_and_for_other_bottlenecks() {
    let groups = [
        ("slow", "0", "40", "rate = '100Mbps'"),
        ("heavy", "1", "41", ""),
        ("light", "2", "42", ""),
        ("local", "43-45", "41", ""),
    ];
    let tenants = "tenant=[{name='slow'}, {name='heavy', weight=2}, {name='light'}, {name='local'}]";
    let found = summary(&shared(DUMBBELL, "100ms", &groups), &[tenants, "sharing.kind=none"]);
    for (tenant, expected) in found.tenants.iter().zip([100.0, 400.0, 500.0, 600.0]) {
        assert_near(tenant.ideal_bps, expected * 1e6 * 1_460.0 / 1_500.0, 0.001);
    }
    assert!(found.warnings.iter().any(|warning| warning.contains("Nothing enforces")));
}

#[test]
fn results_hold_each_tenants_share_over_time() {
    let desk = Desk::new();
    let sets = "--set duration=1s --set tenant.0.name==x<b> --set traffic.0.tenant==x<b>";
    let printed = desk.write("s.toml", selfish()).run(&format!("run s.toml -o out --csv {sets}"));
    assert!(printed.contains("converged in"));
    assert_eq!(desk.cells("out/shares.csv", "tenant")[0], "'=x<b>");
    assert!(
        desk.numbers("out/shares.csv", "ideal_bps").iter().all(|rate| (rate / 486.67e6 - 1.0).abs() < 1e-3)
    );
    let page = desk.read("out/report.html");
    assert!(page.contains("=x&lt;b&gt;, ideal") && !page.contains("x<b>"));
}

#[test]
fn bad_settings_are_refused_where_they_stand() {
    let desk = Desk::new();
    desk.write("s.toml", selfish());
    for (set, parts) in [
        ("traffic.0.tenant=polit", &["traffic.0.tenant", "polite"][..]),
        ("tenant.selfish.weight=0", &["tenant.1.weight"]),
        ("tenant.selfish.weight=nan", &["tenant.1.weight"]),
        ("tenant.1.name=polite", &["two tenants"]),
        ("tenant.0.limit=[{dst=3}]", &["tenant.0.limit.0", "block = true"]),
        ("tenant.0.limit=[{dst=9,block=true}]", &["tenant.0.limit.0.dst", "0 to 3"]),
        ("event=[{at='1s',tenant='nobody',weight=2}]", &["event.0.tenant"]),
        ("sharing.kind=seawal", &["seawall"]),
        ("sharing.period=1ns", &["sharing.period"]),
        ("sharing.scc.queue=5", &["sharing.scc.queue"]),
    ] {
        desk.refuses(&format!("run s.toml -o out --set {set}"), parts);
    }
}
