//! What an observer on one of MPTCP's paths can learn and do, with and without the defences.

use tidegate::Summary;

use crate::harness::{Desk, assert_near, summary};
use crate::multipath::TWO_PATHS;

const PLAIN: &str = "priority='address-id'";
const KEYED: &str = "priority='keyed-badge', encrypt=true, random_ids=true";

/// With an observer on `plane` that uses `tactic` from 1 s on, measured from 4 s.
fn observed(plane: u32, tactic: &str, defences: &str, more: &[&str]) -> Summary {
    let observer = format!("observer=[{{switch='switch-{plane}', step=[{{at='1s', {tactic}}}]}}]");
    summary(
        TWO_PATHS,
        &[&[&observer, &format!("transport.mptcp.defences={{{defences}}}"), "warmup=4s"], more].concat(),
    )
}

/// Mb/s past the observer, and elsewhere.
fn paths(summary: &Summary) -> [f64; 2] {
    [summary.observers[0].seen_bps, summary.observers[0].unseen_bps].map(|rate| (rate / 1e6).round())
}

#[test]
fn the_other_paths_throughput_shows_unless_the_numbers_are_encrypted() {
    for plane in 0..2 {
        let change = |step: u32| {
            format!(
                "{{link=['switch-{}', 'host-0'], at='{}ms', rate='{}Mbps'}}",
                1 - plane,
                400 * step,
                2 + step * 5 % 8
            )
        };
        let events = format!("event=[{}]", (1..100).map(change).collect::<Vec<_>>().join(","));
        let found = |defences| {
            observed(plane, "tactic='watch'", defences, &[&events, "duration=40s"]).observers.remove(0)
        };
        let (plain, hidden) = (found(""), found("encrypt=true"));
        assert!(plain.error().unwrap() < 0.01 && plain.correlation.unwrap() > 0.99, "{plain:?}");
        assert!(hidden.error().unwrap() > 1e6 && hidden.correlation.unwrap().abs() < 0.3, "{hidden:?}");
        assert_near(hidden.seen_bps + hidden.unseen_bps, plain.seen_bps + plain.unseen_bps, 0.01);
    }
}

#[test]
fn a_hijack_works_unless_the_id_is_gone_or_the_badge_is_keyed() {
    for plane in 0..2 {
        for (defences, elsewhere) in [
            (PLAIN, 0.0),
            ("priority='address-id', random_ids=true, reject_invalid_ids=true", 0.0),
            ("priority='static-badge'", 0.0),
            ("priority='own-subflow'", 10.0),
            (KEYED, 10.0),
        ] {
            let found = observed(plane, "tactic='hijack'", defences, &[]);
            assert_eq!(paths(&found), [10.0, elsewhere], "{plane}: {defences}");
            assert_eq!(found.priorities_obeyed > 0, elsewhere == 0.0);
        }
    }
}

#[test]
fn guessing_at_ids_costs_an_observer_its_subflow() {
    let sets = ["transport.mptcp.path_manager=default"];
    let found = observed(0, "tactic='hijack'", "priority='address-id', reject_invalid_ids=true", &sets);
    assert_eq!((found.groups[0].delivered_bytes, found.priorities_refused), (0, 1));
    assert_eq!(paths(&observed(0, "tactic='hijack'", PLAIN, &sets)), [10.0, 0.0]);
}

#[test]
fn only_a_keyed_badge_keeps_an_observer_from_emptying_its_own_path() {
    for (defences, own) in [(PLAIN, 0.0), ("", 0.0), (KEYED, 10.0)] {
        assert_eq!(paths(&observed(1, "tactic='divert'", defences, &[])), [own, 10.0], "{defences}");
    }
}

#[test]
fn a_real_request_is_obeyed_under_every_defence() {
    let asks = "transport.mptcp.priorities=[{after='500ms', subflow=1, backup=true}]";
    for defences in [PLAIN, "", "priority='static-badge'", KEYED] {
        let found = observed(0, "tactic='watch'", defences, &[asks]);
        assert_eq!((paths(&found), found.priorities_refused), ([10.0, 0.0], 0), "{defences}");
    }
}

#[test]
fn a_keyed_request_can_be_neither_replayed_nor_flipped() {
    let asks = "transport.mptcp.priorities=[{after='100ms', subflow=1, backup=true}, {after='700ms', subflow=1, backup=false}]";
    for tactic in ["tactic='replay'", "tactic='flip'"] {
        let sets = [asks, "switch.buffer=20pkt"];
        assert_eq!(paths(&observed(0, tactic, "priority='static-badge'", &sets)), [10.0, 0.0], "{tactic}");
        let found = observed(0, tactic, KEYED, &sets);
        assert!(
            paths(&found) == [10.0, 10.0] && found.priorities_refused > 50,
            "{tactic}: {:?}",
            found.observers
        );
    }
}

#[test]
fn throttling_one_path_moves_traffic_until_the_other_is_full() {
    let sets = |rate| [rate, "transport.min_rto=20ms", "switch.buffer=20pkt"];
    let [seen, unseen] = paths(&observed(0, "drop=0.2", "", &sets("traffic.0.rate=8.4Mbps")));
    assert!(seen <= 2.0 && seen + unseen >= 7.0, "{seen} {unseen}");
    assert_eq!(paths(&observed(0, "drop=1", "", &sets("traffic.0.rate=16Mbps"))), [0.0, 10.0]);
}

#[test]
fn observations_add_up_to_what_was_delivered() {
    let desk = Desk::new();
    desk.write("s.toml", format!("{TWO_PATHS}observer = [{{ switch = 'switch-0' }}]"));
    let printed = desk.run("run s.toml -o out --csv --set traffic.0.size=7MB --set traffic.0.start=1s");
    let sum = |column| desk.numbers("out/observations.csv", column).iter().sum::<f64>();
    assert_eq!(sum("seen_bytes") + sum("unseen_bytes"), 7e6);
    assert!(printed.contains("inferred"), "{printed}");
}
