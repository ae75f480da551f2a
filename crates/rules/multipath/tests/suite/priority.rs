//! Each defence of MP_PRIO against the forgery that it is meant to stop.

use tidegate_multipath::option::{Extension, Join};
use tidegate_multipath::session::{Path, PriorityChange, Step, Subflows};
use tidegate_multipath::{Defences, MptcpOption, Options, Priority, Refusal, keys};

use crate::harness::*;

fn unbadged(id: Option<u8>) -> Options {
    bytes(MptcpOption::Priority { backup: true, id })
}

fn change(subflows: u32, backup: bool) -> Result<PriorityChange, Refusal> {
    Ok(PriorityChange { subflows: Subflows(subflows), backup })
}

#[test]
fn genuine_requests_are_obeyed() {
    for defences in every_defence() {
        let mut pair = Pair::connected(defences, 3);
        for (on, target) in [(0, 0), (0, 2), (2, 0), (1, 2), (1, 1)] {
            for (from_client, backup) in [(true, true), (true, false), (false, true)] {
                let (sender, receiver) = pair.ends(from_client);
                let written = sender.write_priority(on, target, backup);
                if defences.priority == Priority::OwnSubflow && on != target {
                    assert_eq!(written, Err(Refusal::AddressIdNotAllowed));
                    continue;
                }
                // All three subflows share the server's one address.
                let is_shared =
                    !from_client && matches!(defences.priority, Priority::AddressId | Priority::StaticBadge);
                let expected = change(if is_shared { 0b111 } else { 1 << target }, backup);
                assert_eq!(receiver.read_priority(on, &written.unwrap()), expected);
            }
        }
    }
}

#[test]
fn a_bare_address_id_stops_another_path_only_under_rfc_6824() {
    let outcome = |priority, id| Pair::connected(with(priority), 2).server.read_priority(0, &unbadged(id));
    assert_eq!(outcome(Priority::AddressId, Some(1)), change(0b10, true));
    assert_eq!(outcome(Priority::OwnSubflow, Some(1)), Err(Refusal::AddressIdNotAllowed));
    assert_eq!(outcome(Priority::OwnSubflow, None), change(0b01, true));
    for priority in [Priority::StaticBadge, Priority::KeyedBadge] {
        assert_eq!([outcome(priority, Some(1)), outcome(priority, None)], [Err(Refusal::NoBadge); 2]);
    }
}

#[test]
fn a_wrong_guess_resets_the_subflow_but_a_late_request_does_not() {
    for reset in [false, true] {
        let defences = Defences { reject_invalid_ids: reset, random_ids: true, ..with(Priority::AddressId) };
        let mut pair = Pair::connected(defences, 2);
        let id = pair.client.address_id(1).unwrap();
        for guess in (1..=255).filter(|&guess| guess != id) {
            assert_eq!(
                pair.server.read_priority(0, &unbadged(Some(guess))),
                Err(Refusal::UnknownId { reset })
            );
        }
        pair.server.close(1);
        assert_eq!(pair.server.read_priority(0, &unbadged(Some(id))), change(0, true));
        pair.server.read_address(&pair.client.add_address(5, [192, 0, 2, 5].into(), None).unwrap()).unwrap();
        assert_eq!(pair.server.read_priority(0, &unbadged(pair.client.address_id(5))), change(0, true));
    }
}

#[test]
fn the_static_badge_falls_to_a_replay_and_to_the_token() {
    let mut pair = Pair::connected(with(Priority::StaticBadge), 3);
    let seen = pair.client.write_priority(0, 1, true).unwrap();
    for _ in 0..2 {
        assert_eq!(pair.server.read_priority(0, &seen), change(0b10, true));
    }
    let MptcpOption::Join(Join::Syn { token, .. }) = only(pair.write(1, Step::Syn).unwrap()) else {
        panic!()
    };
    let forged =
        |badge| bytes(MptcpOption::Extension(Extension::StaticPriority { backup: true, id: 2, badge }));
    assert_eq!(pair.server.read_priority(1, &forged(keys::static_badge(token))), change(0b100, true));
    assert_eq!(pair.server.read_priority(1, &forged([0; 8])), Err(Refusal::BadBadge));
}

#[test]
fn every_bit_of_a_keyed_request_is_protected() {
    let mut pair = Pair::connected(KEYED, 4);
    for (from_client, target) in [(true, 0), (true, 1), (false, 0), (false, 3)] {
        let (sender, receiver) = pair.ends(from_client);
        let options = sender.write_priority(0, target, false).unwrap();
        for bit in 0..8 * options.len() {
            assert!(receiver.read_priority(0, &flip(options, bit)).is_err(), "bit {bit}");
        }
        assert_eq!(receiver.read_priority(0, &options), change(1 << target, false));
    }
}

#[test]
fn a_keyed_badge_is_good_once_in_order_and_in_one_direction() {
    let mut pair = Pair::connected(KEYED, 3);
    let [other, older, newer] = [(0, true), (1, true), (1, false)]
        .map(|(target, backup)| pair.client.write_priority(0, target, backup).unwrap());
    assert_eq!(pair.server.read_priority(0, &newer), change(0b10, false));
    for (on, options) in [(0, newer), (2, newer), (0, older)] {
        assert_eq!(pair.server.read_priority(on, &options), Err(Refusal::Replay));
    }
    // Both ends call the first subflow's address 0.
    assert_eq!(pair.client.read_priority(0, &other), Err(Refusal::BadBadge));
    assert_eq!(pair.server.read_priority(0, &other), change(0b01, true));
}

#[test]
fn the_first_subflow_s_keys_do_not_make_a_badge_for_a_join() {
    // The other pair has the same keys and address IDs. Only its join's nonces differ.
    let (mut pair, mut copy) = (Pair::connected(KEYED, 2), Pair::connected(KEYED, 1));
    assert_eq!(pair.write(0, Step::ThirdAck), copy.write(0, Step::ThirdAck));
    copy.connect(2, 1);
    for target in [0, 2] {
        let options = copy.client.write_priority(0, target, true).unwrap();
        assert_eq!(pair.server.read_priority(0, &options), Err(Refusal::BadBadge));
    }
}

#[test]
fn a_keyed_badge_speaks_for_one_subflow_of_an_address() {
    let mut pair = Pair::connected(KEYED, 1);
    assert_eq!(pair.client.write_priority(0, 0, true), Err(Refusal::NotReady));
    (1..3).for_each(|subflow| pair.connect(subflow, 1));
    assert_eq!(pair.client.path(2), Some(Path { local: 1, remote: 0 }));
    let options = pair.client.write_priority(0, 2, true).unwrap();
    assert_eq!(pair.server.read_priority(0, &options), change(0b100, true));
}
