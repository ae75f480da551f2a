//! pFabric, PDQ and PASE, on cases small enough to work out. A full packet takes 12 us at 1 Gb/s.

use tidegate::packet::Tuning;
use tidegate::traffic::Status;
use tidegate::transport::Kind;
use tidegate::units::Time;

use crate::harness::{Desk, Run, assert_near, repository, run, scenario, simulate, summary};

const SCHEMES: [&str; 3] = ["transport.kind=pfabric", "transport.kind=pdq", "transport.kind=pase"];
const STAR: &str = "topology = { kind = 'star', hosts = 30, rate = '1Gbps', delay = '10us' }\n";

/// A group for each flow: its source, its destination, its packets and any more keys.
fn flows(fabric: &str, flows: &[(u32, u32, u32, &str)]) -> String {
    let group = |&(src, dst, packets, more): &(u32, u32, u32, &str)| {
        format!(
            "[[traffic]]\nkind = 'bulk'\nsrc = {src}\ndst = {dst}\nsize = '{}B'\n{more}\n",
            1_460 * packets
        )
    };
    fabric.to_string() + &flows.iter().map(group).collect::<String>()
}

/// Each flow's completion time, in packets.
#[track_caller]
fn assert_times(run: &Run, expected: &[u32], tolerance: f64) {
    let found: Vec<_> = run.flows.iter().map(|record| record.elapsed.as_secs_f64() / 12e-6).collect();
    let is_near = |(found, &expected): (&f64, &u32)| (found / f64::from(expected) - 1.0).abs() <= tolerance;
    assert!(found.len() == expected.len() && found.iter().zip(expected).all(is_near), "{found:?}");
}

#[test]
fn the_shortest_flow_on_a_link_goes_first() {
    for ends in [[(1, 0), (2, 0), (3, 0)], [(0, 1), (0, 2), (0, 3)]] {
        let text =
            flows(STAR, &[0, 1, 2].map(|flow| (ends[flow].0, ends[flow].1, [3_000, 1_000, 2_000][flow], "")));
        SCHEMES.iter().for_each(|scheme| assert_times(&run(&text, &[scheme]), &[6_000, 1_000, 3_000], 0.07));
        assert_times(&run(&text, &[]), &[6_000, 3_000, 5_000], 0.1);
    }
}

#[test]
fn a_shorter_flow_preempts_a_longer_one() {
    let text = flows(STAR, &[(1, 0, 3_000, ""), (2, 0, 500, "start = '12ms'")]);
    SCHEMES.iter().for_each(|scheme| assert_times(&run(&text, &[scheme]), &[3_500, 500], 0.05));
}

#[test]
fn deadlines_or_tasks_can_set_the_order_instead() {
    let timed = flows(STAR, &[(1, 0, 2_000, "deadline = '30ms'"), (2, 0, 1_000, "deadline = '50ms'")]);
    let tasks = flows(STAR, &[(1, 0, 2_000, ""), (2, 0, 1_000, "start = '1us'")]);
    for scheme in SCHEMES {
        let order = |order| format!("{}.order={order}", scheme.replace("kind=", ""));
        assert_times(&run(&timed, &[scheme]), &[2_000, 3_000], 0.04);
        assert_times(
            &run(&timed, &[scheme, &order("size"), "transport.pdq.early_termination=false"]),
            &[3_000, 1_000],
            0.05,
        );
        assert_times(&run(&tasks, &[scheme, &order("task")]), &[2_000, 3_000], 0.04);
    }
}

/// Figure 3.2 of the PASE dissertation. The first two flows share a receiver, and the last two a sender.
#[test]
fn pfabric_stalls_a_third_flow_that_arbitration_lets_run() {
    let text = flows(STAR, &[(0, 2, 1_000, ""), (1, 2, 2_000, ""), (1, 3, 3_000, "")]);
    let third_by_12_ms =
        |sets: &[&str]| run(&text, &[sets, &["duration=12ms"]].concat()).flows[2].delivered_bytes / 1_460;
    // The second keeps sending for as long as its window and its timer let it.
    let eager =
        [SCHEMES[0], "transport.initial_window=2000", "transport.min_rto=13ms", "switch.buffer=20pkt"];
    assert_eq!(third_by_12_ms(&eager), 0);
    let whole = run(&text, &eager);
    // All but a buffer of its first thousand packets are dropped, and the third flow waits for them twice.
    assert_near(whole.port("switch-0", "host-2").drops as f64, 980.0, 0.01);
    assert_near(whole.flows[2].elapsed.as_secs_f64() / 12e-6, 5_980.0, 0.01);

    for scheme in &SCHEMES[1..] {
        assert!(third_by_12_ms(&[scheme]) > 930, "{scheme}");
        assert_times(&run(&text, &[scheme]), &[1_000, 3_000, 5_000], 0.05);
    }
}

#[test]
fn pfabric_sends_a_flows_packets_in_order_and_probes_once_it_is_starved() {
    let text = flows(STAR, &[(1, 0, 1_000, ""), (2, 0, 2_000, "")]);
    let probed = scenario(&text, &[SCHEMES[0], "probe.capture=['host-0', 'host-2']", "duration=10ms"]);
    let (records, _) = simulate(&probed, &Tuning::default());
    let of = |flow, port| {
        records.packets.iter().filter(move |packet| (packet.flow.id, packet.port) == (flow, port))
    };
    let to_receiver = probed.simulation.network.topology().peer(0).port;
    assert!(of(0, to_receiver).map(|packet| packet.segment.seq).eq(0..of(0, to_receiver).count() as u32));

    // After four retransmissions, it sends a header each three round trips of 64.64 us.
    let sent: Vec<_> = of(1, 2).collect();
    let probes = &sent[sent.iter().position(|packet| packet.segment.kind == Kind::Probe).unwrap()..];
    assert_eq!(records.flows[1].retransmits, 4);
    assert!(probes.len() > 40 && probes.iter().all(|packet| packet.segment.bytes == 40));
    assert!(probes.windows(2).all(|pair| pair[1].at - pair[0].at == Time::nanos(193_920)));
}

#[test]
fn pfabric_waits_a_round_trip_however_short_min_rto_is() {
    let text = flows(STAR, &[(1, 0, 100, ""), (2, 0, 200, "")]);
    let [hasty, round_trip] = ["transport.min_rto=1us", "transport.min_rto=64.64us"]
        .map(|timeout| Run::of(scenario(&text, &[SCHEMES[0], timeout])).flows);
    assert!(hasty.iter().all(|flow| flow.status == Status::Finished));
    assert_eq!(hasty, round_trip);
}

#[test]
fn pdq_gives_up_a_flow_that_cannot_meet_its_deadline() {
    // Each takes 12 ms. The second can wait for 6, and the third has time once that is gone.
    let deadlines = ["deadline = '13ms'", "deadline = '18ms'", "deadline = '26ms'"];
    let text = flows(STAR, &[0, 1, 2].map(|flow| (flow + 1, 0, 1_000, deadlines[flow as usize])));
    let pdq = run(&text, &[SCHEMES[1]]);
    let statuses: Vec<_> = pdq.flows.iter().map(|record| record.status).collect();
    assert_eq!(statuses, [Status::Finished, Status::Terminated, Status::Finished]);
    assert_times(&pdq, &[1_000, 490, 2_000], 0.03);
    assert!(summary(&text, &[SCHEMES[1]]).warnings.iter().any(|warning| warning.contains("deadline")));
    assert_times(
        &run(&text, &[SCHEMES[1], "transport.pdq.early_termination=false"]),
        &[1_000, 3_000, 2_000],
        0.04,
    );
}

#[test]
fn early_start_hides_the_switch_from_one_pdq_flow_to_the_next() {
    let text = format!("{STAR}traffic = [{{ kind = 'incast', senders = 5, size = '146KB' }}]");
    let last =
        |set| run(&text, &[SCHEMES[1], "topology.delay=50us", set]).jobs[0].elapsed.as_secs_f64() / 12e-6;
    // 500 packets take 505 with their longer headers, after a round trip of 17 and before a last flight of 9.
    assert_near(last("transport.pdq.early_start=2"), 531.0, 0.03);
    assert!(last("transport.pdq.early_start=0") > 650.0);
}

#[test]
fn pdq_keeps_a_saturated_link_busy() {
    let traffic = "{ kind = 'poisson', src = '1-19', dst = 0, size = '300KB', load = 2, flows = 100 }";
    let run = run(&format!("{STAR}traffic = [{traffic}]"), &[SCHEMES[1], "topology.delay=25us"]);
    let busy = run.outcome.ports.iter().map(|port| port.bytes).max().unwrap() as f64 * 8e-9;
    let end = run.flows.iter().map(|record| record.flow.start + record.elapsed).max().unwrap();
    assert!(busy > 0.97 * end.as_secs_f64(), "{busy} s of {end}");
}

#[test]
fn a_short_flow_is_not_held_up_by_a_long_one_of_its_rack() {
    let tree = "topology = { kind = 'tree', fanout = [2, 2, 12], rate = ['10Gbps', '10Gbps', '1Gbps'], delay = '10us' }\n";
    let mut all: Vec<_> = (0..12).map(|host| (host, 24 + host, 1_000, "")).collect();
    all.extend([(12, 36, 5_000, ""), (13, 37, 1, "start = '2ms'")]);
    let run = run(&flows(tree, &all), &[SCHEMES[2]]);
    assert!(run.flows[13].elapsed < Time::micros(200), "{}", run.flows[13].elapsed);
}

#[test]
fn pase_falls_back_to_dctcp_while_an_arbitrator_is_down() {
    let event = |at, state| format!("[[event]]\narbitrator = 'host-0'\nat = '{at}'\nstate = '{state}'\n");
    let text = flows(STAR, &[(1, 0, 10_000, ""), (2, 0, 20_000, "")])
        + &event("20ms", "down")
        + &event("60ms", "up");
    let delivered = |millis: u32| {
        let run = run(&text, &[SCHEMES[2], &format!("duration={millis}ms")]);
        [0, 1].map(|flow| run.flows[flow].delivered_bytes as f64 / 1_460.0)
    };
    let share = |from, to| {
        let ([short, long], [short_then, long_then]) = (delivered(to), delivered(from));
        assert_near(short - short_then + long - long_then, f64::from(to - from) / 0.012, 0.04);
        (short - short_then) / (short - short_then + long - long_then)
    };
    assert!(share(1, 20) > 0.99);
    assert_near(share(40, 60), 0.5, 0.15);
    assert!(share(70, 90) > 0.99);
    assert!(run(&text, &[SCHEMES[2]]).flows.iter().all(|record| record.status == Status::Finished));
}

#[test]
fn pase_drains_before_it_moves_a_flow_up() {
    let text = flows(STAR, &[(1, 0, 100, ""), (2, 0, 200, ""), (3, 0, 300, "")]);
    let (records, _) =
        simulate(&scenario(&text, &[SCHEMES[2], "probe.capture='host-0'"]), &Tuning::default());
    for (flow, packets) in [(0, 100), (1, 200), (2, 300)] {
        let data = records
            .packets
            .iter()
            .filter(|packet| packet.flow.id == flow && packet.segment.kind == Kind::Data);
        assert!(data.map(|packet| packet.segment.seq).eq(0..packets), "flow {flow}");
    }
}

#[test]
fn pase_probes_rather_than_resend_what_only_waits() {
    let text = flows(STAR, &[(1, 0, 3_000, "start = '1ms'"), (2, 0, 500, "background = true")]);
    let waiting = |set| run(&text, &[SCHEMES[2], "transport.pase.low_rto=5ms", set]).flows[0];
    let (probing, resending) =
        (waiting("transport.pase.probing=true"), waiting("transport.pase.probing=false"));
    assert!(probing.timeouts > 0 && probing.retransmits == 0 && resending.retransmits > 0, "{probing:?}");
    assert_near(probing.elapsed.as_secs_f64() / 12e-6, 3_500.0, 0.03);
}

/// One host in each of two racks sends across the core, and only the links above the racks are shared.
#[test]
fn pase_orders_flows_that_meet_only_high_in_the_fabric() {
    let tree = "topology = { kind = 'tree', fanout = [2, 2, 2], rate = '1Gbps', delay = '10us' }\n";
    let fat_tree = "topology = { kind = 'fat-tree', k = 4, rate = '1Gbps', delay = '10us' }\n";
    let time = |text: &str, set: &str| run(text, &[SCHEMES[2], &format!("transport.pase.{set}")]);
    let text = flows(tree, &[(0, 4, 1_000, ""), (2, 6, 2_000, "")]);
    for set in ["delegation=true", "delegation=false", "arbitration=central"] {
        assert_times(&time(&text, set), &[1_000, 3_000], 0.08);
    }
    let local = time(&text, "arbitration=local");
    assert_times(&local, &[2_000, 3_000], 0.1);
    assert_eq!(local.outcome.totals.arbitration_messages, 0);

    // Under ECMP they wait for each other only if their paths meet.
    let (text, mut met) = (flows(fat_tree, &[(0, 4, 1_000, ""), (2, 6, 2_000, "")]), 0);
    for seed in 0..12 {
        let run = time(&format!("seed = {seed}\n{text}"), "delegation=true");
        let do_meet = run.outcome.ports.iter().any(|port| port.bytes > 4_400_000);
        assert_times(&run, &[1_000, if do_meet { 3_000 } else { 2_000 }], 0.08);
        met += u32::from(do_meet);
    }
    assert!((1..12).contains(&met));
}

#[test]
fn a_starved_flow_waits_but_one_that_is_cut_off_gives_up() {
    let text = flows(STAR, &[(1, 0, 60_000, ""), (2, 0, 70_000, "")]);
    let cut = text.clone() + "[[event]]\nlink = ['switch-0', 'host-0']\nat = '1ms'\nstate = 'down'";
    for scheme in SCHEMES {
        let statuses = |text: &str| {
            let run = run(text, &[scheme, "transport.max_retries=3", "transport.pase.low_rto=1ms"]);
            run.flows.iter().map(|record| record.status).collect::<Vec<_>>()
        };
        assert_eq!(
            [statuses(&text), statuses(&cut)],
            [[Status::Finished; 2], [Status::Failed; 2]],
            "{scheme}"
        );
    }
}

#[test]
fn two_thousand_flows_on_one_link_keep_it_busy() {
    let text = "topology = { kind = 'star', hosts = 2001, rate = '10Gbps', delay = '20us' }
        traffic = [{ kind = 'incast', senders = 2000, size = { uniform = ['50KB', '150KB'] } }]";
    for scheme in SCHEMES {
        let run = run(text, &[scheme]);
        assert_eq!(run.jobs[0].status, Status::Finished);
        let least = run.jobs[0].bytes as f64 / 1_460.0 * 1.2e-6;
        assert!(run.jobs[0].elapsed.as_secs_f64() < 1.4 * least, "{scheme}: {:?}", run.jobs[0]);
    }
}

#[test]
fn pase_cuts_the_mean_by_two_fifths_from_left_to_right() {
    let text = std::fs::read_to_string(repository().join("examples/pase-left-right.toml")).unwrap();
    let mean = |sets: &[&str]| summary(&text, sets).groups[0].flows.time_ns.unwrap().mean;
    assert!(mean(&[]) < 0.6 * mean(&["transport.kind=dctcp"]));
}

#[test]
fn a_scheme_brings_its_switches_and_says_when_settings_defeat_it() {
    let text = flows(STAR, &[(1, 0, 100, "")]);
    let saved = scenario(&text, &[]).resolved;
    let queue = |text: &str, sets: &[&str]| scenario(text, sets).simulation.network.queue(30);
    assert_eq!([queue(&text, &[]).classes, queue(&saved, &[SCHEMES[2]]).classes], [1, 8]);
    assert_ne!(
        queue(&saved, &[SCHEMES[0]]).discipline,
        queue(&text, &[SCHEMES[0], "switch.discipline=fifo"]).discipline
    );

    SCHEMES.iter().for_each(|scheme| assert_eq!(summary(&text, &[scheme]).warnings, [""; 0]));
    for (sets, remark) in [
        ([SCHEMES[0], "transport.min_rto=10ms"], "time out after about 194 us"),
        ([SCHEMES[1], "switch.buffer=20pkt"], "early start overflows"),
        ([SCHEMES[2], "switch.classes=1"], "only one priority queue"),
        ([SCHEMES[1], "event=[{at='1ms', arbitrator='host-0', state='down'}]"], "no effect without PASE"),
    ] {
        assert!(
            scenario(&text, &sets).notes.iter().any(|note| note.contains(remark)),
            "{:?}",
            scenario(&text, &sets).notes
        );
    }

    let desk = Desk::new();
    desk.write("a.toml", format!("transport.kind = 'pase'\n{text}"));
    desk.refuses("run a.toml --set transport.pase.centre=core-0", &["transport.pase.centre", "switch-0"]);
    desk.refuses("run a.toml --set transport.pase.centre=host-1", &["this is a host"]);
    desk.refuses("run a.toml --set transport.pdq.early_start=-1", &["transport.pdq.early_start"]);
    desk.refuses(
        "run a.toml --set event=[{at='1ms',arbitrator='tor-1',state='down'}]",
        &["no node \"tor-1\""],
    );
}

#[test]
fn pdq_does_not_pour_packets_into_a_failed_nic() {
    let text = "duration = '300us'\ntransport.kind = 'pdq'\ntopology = { kind = 'star', hosts = 2, rate = '10Gbps' }
traffic = [{ kind = 'bulk', src = 0, dst = 1 }]\nevent = [{ link = ['host-0', 'switch-0'], at = '50us', state = 'down' }]";
    assert!(run(text, &[]).outcome.totals.unreachable.packets < 2_000);
}
