//! What a DSS shows to its path, and the switch from plain to encrypted.

use std::collections::HashSet;

use rand::RngExt;
use tidegate_multipath::option::{Capable, Dss, DssMapping, Extension, Number};
use tidegate_multipath::session::{DataSignal, Step};
use tidegate_multipath::{MptcpOption, Options, Refusal, keys};
use tidegate_units::random::Seed;

use crate::harness::*;

fn block(options: Options) -> u128 {
    let MptcpOption::Extension(Extension::Dss { block, .. }) = only(options) else { panic!("{options:?}") };
    u128::from_be_bytes(block)
}

/// A plain DSS from the client, as an observer of the first handshake can make it.
fn plain(pair: &Pair, offset: u64, number: fn(u64) -> Number) -> Options {
    let third_ack = only(pair.write(0, Step::ThirdAck).unwrap());
    let MptcpOption::Capable { form: Capable::Ack { keys }, .. } = third_ack else { panic!() };
    let sequence = number(keys::initial_sequence(keys[0]).wrapping_add(1 + offset));
    let mapping =
        DssMapping { sequence, subflow_seq: (offset as u32).wrapping_add(1), len: 1000, checksum: None };
    bytes(MptcpOption::Dss(Dss { ack: None, mapping: Some(mapping), data_fin: false }))
}

#[test]
fn a_plain_dss_shows_the_offset_in_either_width() {
    let mut pair = Pair::connected(PLAIN, 2);
    for offset in (0..10).map(|step| step << 30) {
        assert_eq!(
            pair.client.write_dss(1, None, segment(offset), false),
            Ok(plain(&pair, offset, Number::Long))
        );
        let short = plain(&pair, offset, |number| Number::Short(number as u32));
        assert_eq!(pair.server.read_dss(1, &short).unwrap().mapping, segment(offset));
    }
}

#[test]
fn equal_acks_and_retransmissions_never_look_alike() {
    let mut pair = Pair::connected(ENCRYPTED, 3);
    let mut seen = HashSet::new();
    for _ in 0..500 {
        for (subflow, from_client) in (0..3).flat_map(|subflow| [(subflow, true), (subflow, false)]) {
            for mapping in [None, segment(0)] {
                let options = pair.ends(from_client).0.write_dss(subflow, Some(0), mapping, false).unwrap();
                assert!(seen.insert(block(options)));
            }
        }
    }
}

#[test]
fn differences_between_ciphertexts_do_not_follow_the_stream() {
    // Whether the other paths are idle or busy, each bit of an XOR or a difference is a fair coin.
    for stride in [0, 1000, 1 << 20] {
        let mut pair = Pair::connected(ENCRYPTED, 2);
        let mut write =
            |offset| block(pair.client.write_dss(0, Some(offset), segment(offset), false).unwrap());
        let blocks: Vec<_> = (0..=4000).map(|index| write(index * stride)).collect();
        for difference in [|a, b| a ^ b, u128::wrapping_sub] {
            for bit in 0..128 {
                let ones = blocks.windows(2).filter(|two| difference(two[1], two[0]) >> bit & 1 == 1).count();
                // Five standard deviations.
                assert!(ones.abs_diff(2000) < 160, "bit {bit} is set {ones} times");
            }
        }
    }
}

#[test]
fn the_key_needs_the_join_s_nonces_as_well_as_the_first_keys() {
    let mut pair = Pair::connected(ENCRYPTED, 2);
    let options = pair.client.write_dss(0, Some(5000), None, false).unwrap();
    // These servers have the right keys, and the join's nonces but for one bit.
    for bit in 8 * 9..8 * 20 {
        let mut guesser = Pair::connected(ENCRYPTED, 1);
        guesser.open(1, 1);
        guesser.read(1, Step::Syn, &flip(pair.write(1, Step::Syn).unwrap(), bit)).unwrap();
        assert_eq!(guesser.server.read_dss(0, &options), Err(Refusal::Garbled));
    }
}

#[test]
fn a_block_cannot_be_reflected_or_moved_to_a_subflow_that_shares_its_key() {
    let mut pair = Pair::connected(ENCRYPTED, 2);
    for subflow in [0, 1] {
        let options = pair.client.write_dss(subflow, Some(5000), None, false).unwrap();
        assert_eq!(pair.client.read_dss(subflow, &options), Err(Refusal::Garbled));
        assert_eq!(pair.server.read_dss(1 - subflow, &options), Err(Refusal::Garbled));
        assert_eq!(pair.server.read_dss(subflow, &options).unwrap().data_ack, Some(5000));
    }
}

#[test]
fn the_key_needs_the_first_keys_as_well_as_the_join_s_nonces() {
    // The other server has the same seed and sees the same join, but holds a client key that is off by one bit.
    let (mut pair, mut guesser) = (Pair::connected(ENCRYPTED, 2), Pair::new(ENCRYPTED, ENCRYPTED, 1));
    guesser.open(0, 0);
    guesser.steps(0, &STEPS[..2]).unwrap();
    guesser.read(0, Step::ThirdAck, &flip(pair.write(0, Step::ThirdAck).unwrap(), 8 * 4)).unwrap();
    guesser.open(1, 1);
    guesser.read(1, Step::Syn, &pair.write(1, Step::Syn).unwrap()).unwrap();
    assert_eq!(guesser.write(1, Step::SynAck).unwrap()[12..], pair.write(1, Step::SynAck).unwrap()[12..]);
    let options = pair.client.write_dss(0, Some(5000), None, false).unwrap();
    assert_eq!(guesser.server.read_dss(0, &options), Err(Refusal::Garbled));
    assert_eq!(
        guesser.read(1, Step::ThirdAck, &pair.write(1, Step::ThirdAck).unwrap()),
        Err(Refusal::BadHmac)
    );
}

#[test]
fn nothing_is_ambiguous_around_the_switch() {
    let mut late_plain_packets = 0;
    for seed in 0..40 {
        let mut random = Seed(seed).stream();
        let mut pair = Pair::new(ENCRYPTED, ENCRYPTED, seed);
        pair.connect(0, 0);
        (1..3).for_each(|subflow| pair.open(subflow, subflow));
        let (mut in_flight, mut has_switched) = (Vec::new(), [false; 2]);
        for tick in 0..400 {
            // The joins creep along while both ends send new data, old data and pure ACKs.
            let _ = pair.steps(random.random_range(1..3), &[STEPS[random.random_range(0..4)]]);
            let from_client = random.random();
            let mapping = [segment(1000 * tick), segment(1000 * (tick / 2)), None][random.random_range(0..3)];
            let options = pair.ends(from_client).0.write_dss(0, Some(tick), mapping, false).unwrap();
            in_flight.push((
                from_client,
                options,
                DataSignal { data_ack: Some(tick), mapping, data_fin: false },
            ));
            if random.random_bool(0.7) {
                let (from_client, options, sent) =
                    in_flight.swap_remove(random.random_range(0..in_flight.len()));
                assert_eq!(pair.ends(from_client).1.read_dss(0, &options), Ok(sent), "seed {seed}");
                let is_plain = matches!(only(options), MptcpOption::Dss(_));
                late_plain_packets += u32::from(is_plain && has_switched[usize::from(from_client)]);
                has_switched[usize::from(from_client)] |= !is_plain;
            }
        }
        assert_eq!(has_switched, [true; 2]);
    }
    assert!(late_plain_packets > 40, "{late_plain_packets}");
}

#[test]
fn the_start_signal_is_hidden_and_bounds_what_may_be_plain() {
    let mut pair = Pair::connected(ENCRYPTED, 1);
    pair.client.write_dss(0, None, segment(4000), false).unwrap();
    (1..3).for_each(|subflow| pair.connect(subflow, subflow));
    let [one, two] = [1, 2].map(|subflow| pair.write(subflow, Step::ThirdAck).unwrap());
    assert!(one[4..12] != two[4..12] && one[4..12] != 5000u64.to_be_bytes());
    assert_eq!(pair.server.read_dss(0, &plain(&pair, 4000, Number::Long)).unwrap().mapping, segment(4000));
    assert_eq!(pair.server.read_dss(0, &plain(&pair, 4001, Number::Long)), Err(Refusal::NotEncrypted));
    assert_eq!(pair.server.read_dss(1, &plain(&pair, 0, Number::Long)), Err(Refusal::NotEncrypted));
}

#[test]
fn the_first_subflow_outlives_the_join_that_keyed_it() {
    let mut pair = Pair::connected(ENCRYPTED, 1);
    pair.open(1, 1);
    pair.steps(1, &STEPS[..2]).unwrap();
    pair.client.close(1);
    pair.server.close(1);
    for is_confirmed in [false, true] {
        for from_client in [true, false] {
            let (sender, receiver) = pair.ends(from_client);
            assert_eq!(sender.is_encrypting(0), from_client || is_confirmed);
            let options = sender.write_dss(0, None, segment(9000), false).unwrap();
            assert_eq!(receiver.read_dss(0, &options).unwrap().mapping, segment(9000));
        }
        pair.connect(2, 2);
    }
}

#[test]
fn an_offset_too_large_for_the_block_is_refused() {
    let mut pair = Pair::connected(ENCRYPTED, 2);
    let last = (1 << 46) - 1;
    let options = pair.client.write_dss(1, Some(last), segment(last), false).unwrap();
    let expected = DataSignal { data_ack: Some(last), mapping: segment(last), data_fin: false };
    assert_eq!(pair.server.read_dss(1, &options), Ok(expected));
    assert_eq!(pair.client.write_dss(1, Some(last + 1), None, false), Err(Refusal::Exhausted));
    assert_eq!(pair.client.write_dss(1, None, segment(last + 1), false), Err(Refusal::Exhausted));
}
