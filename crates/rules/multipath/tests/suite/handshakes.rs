//! Setting up subflows, and announcing addresses.

use std::collections::HashSet;
use std::net::IpAddr;

use rand::RngExt;
use tidegate_multipath::option::{Capable, Extension, flag};
use tidegate_multipath::session::{Announcement, MAX_SUBFLOWS, Path, Step};
use tidegate_multipath::{Defences, MptcpOption, Refusal, length};
use tidegate_units::random::Seed;

use crate::harness::*;

#[test]
fn the_stated_lengths_are_real_and_fit_beside_tcp_s_own_options() {
    for defences in every_defence() {
        let mut pair = Pair::connected(defences, 2);
        for step in STEPS {
            assert_eq!(pair.write(0, step).unwrap().len(), length::capable(step));
            assert_eq!(pair.write(1, step).unwrap().len(), length::join(defences, step));
            // A SYN has the segment size, SACK, window scale and timestamps; other packets have timestamps.
            let others = if matches!(step, Step::Syn | Step::SynAck) { 20 } else { 12 };
            assert!(others + length::join(defences, step) <= 40);
        }
        for (ack, mapping) in [(None, None), (Some(1), None), (None, segment(0)), (Some(1), segment(0))] {
            let len = pair.client.write_dss(0, ack, mapping, false).unwrap().len();
            assert_eq!(len, length::dss(defences, ack.is_some(), mapping.is_some()));
            assert!(12 + len <= 40);
        }
        assert_eq!(pair.client.write_priority(1, 1, true).unwrap().len(), length::priority(defences));
    }
}

#[test]
fn simultaneous_joins_finish_despite_loss_repeats_and_reordering() {
    for (seed, defences) in (0..).zip(every_defence()) {
        let mut random = Seed(seed).stream();
        let mut pair = Pair::new(defences, defences, seed);
        pair.connect(0, 0);
        (1..5).for_each(|subflow| pair.open(subflow, subflow));
        let mut in_flight = Vec::new();
        for _ in 0..500 {
            let (subflow, step) = (random.random_range(0..5), STEPS[random.random_range(0..4)]);
            match pair.write(subflow, step) {
                Ok(options) => in_flight.push((subflow, step, options)),
                Err(refusal) => assert_eq!(refusal, Refusal::NotReady),
            }
            if !in_flight.is_empty() && random.random_bool(0.7) {
                let (subflow, step, options) = in_flight.swap_remove(random.random_range(0..in_flight.len()));
                pair.read(subflow, step, &options).unwrap();
            }
        }
        for (subflow, from_client) in (0..5).flat_map(|subflow| [(subflow, true), (subflow, false)]) {
            let (sender, receiver) = pair.ends(from_client);
            assert!(sender.is_established(subflow));
            assert_eq!(sender.is_encrypting(subflow), defences.encrypt);
            let options = sender.write_dss(subflow, Some(7), segment(3000), true).unwrap();
            let signal = receiver.read_dss(subflow, &options).unwrap();
            assert_eq!((signal.data_ack, signal.mapping, signal.data_fin), (Some(7), segment(3000), true));
        }
    }
}

#[test]
fn a_defence_that_one_end_lacks_is_dropped_by_both() {
    for (client, server, agreed) in
        [(ENCRYPTED, PLAIN, PLAIN), (PLAIN, ENCRYPTED, PLAIN), (ENCRYPTED, KEYED, KEYED)]
    {
        let mut pair = Pair::new(client, server, 1);
        (0..2).for_each(|subflow| pair.connect(subflow, subflow));
        assert_eq!([pair.client.defences(), pair.server.defences()], [agreed; 2]);
        assert!(matches!(only(pair.client.write_dss(1, Some(0), None, false).unwrap()), MptcpOption::Dss(_)));
    }
}

#[test]
fn a_later_handshake_packet_cannot_change_the_defences_or_the_keys() {
    let mut pair = Pair::connected(ENCRYPTED, 1);
    let syn = |flags| bytes(MptcpOption::Capable { flags, form: Capable::Syn });
    assert_eq!(pair.read(0, Step::Syn, &syn(flag::HMAC_SHA256)), Err(Refusal::Conflict));
    assert_eq!(pair.read(0, Step::Syn, &syn(flag::HMAC_SHA256 | flag::CHECKSUM)), Err(Refusal::Unsupported));
    let ack = pair.write(0, Step::ThirdAck).unwrap();
    assert_eq!(pair.read(0, Step::ThirdAck, &flip(ack, 8 * 4)), Err(Refusal::Conflict));
    assert_eq!(pair.read(0, Step::ThirdAck, &flip(ack, 8 * 12)), Err(Refusal::WrongConnection));
    pair.connect(1, 1);
    assert_eq!(pair.server.defences(), ENCRYPTED);
    let syn = pair.write(1, Step::Syn).unwrap();
    assert_eq!(pair.read(1, Step::Syn, &flip(syn, 8 * 12)), Err(Refusal::Conflict));
}

#[test]
fn the_first_data_makes_up_for_a_lost_third_ack() {
    let mut pair = Pair::new(PLAIN, PLAIN, 1);
    pair.open(0, 0);
    pair.steps(0, &STEPS[..2]).unwrap();
    let [first, second] =
        [0, 1000].map(|offset| pair.client.write_dss(0, Some(0), segment(offset), false).unwrap());
    assert_eq!(first.len(), length::FIRST_DATA);
    assert_eq!(pair.server.read_dss(0, &second), Err(Refusal::NotReady));
    assert_eq!(pair.server.read_dss(0, &first).unwrap().mapping, segment(0));
    assert_eq!(pair.server.read_dss(0, &second).unwrap().mapping, segment(1000));
    pair.client.read_dss(0, &pair.server.write_dss(0, Some(2000), None, false).unwrap()).unwrap();
    assert!(pair.client.is_established(0));
}

#[test]
fn altering_any_field_of_a_long_join_fails_it() {
    let mut fresh = Pair::connected(ENCRYPTED, 1);
    fresh.open(1, 1);
    for (index, step) in STEPS.into_iter().enumerate() {
        let options = fresh.write(1, step).unwrap();
        for bit in 0..8 * options.len() {
            let (mut pair, altered) = (fresh.clone(), flip(options, bit));
            let outcome = pair.read(1, step, &altered).and_then(|()| pair.steps(1, &STEPS[index + 1..]));
            // The ACKs have no use for the backup bit.
            assert_eq!(outcome.is_ok(), index >= 2 && bit == 16, "{step:?}, bit {bit}");
            assert_eq!(pair.client.is_established(1), outcome.is_ok());
            // The start signal is the ACKs' bytes 4 to 11.
            if index >= 2 && (32..96).contains(&bit) {
                assert_eq!(outcome, Err(Refusal::BadHmac));
            }
        }
        fresh.read(1, step, &options).unwrap();
    }
    let reflected = fresh.write(1, Step::ThirdAck).unwrap();
    assert_eq!(fresh.read(1, Step::FourthAck, &reflected), Err(Refusal::BadHmac));
}

#[test]
fn a_standard_join_checks_its_token_and_both_hmacs() {
    let mut pair = Pair::connected(PLAIN, 1);
    pair.open(1, 1);
    for (step, refusal) in
        STEPS.into_iter().zip([Refusal::WrongConnection, Refusal::BadHmac, Refusal::BadHmac])
    {
        let options = pair.write(1, step).unwrap();
        assert_eq!(pair.read(1, step, &flip(options, 8 * 4)), Err(refusal));
        assert_eq!(pair.server.write_dss(1, Some(0), None, false), Err(Refusal::NotReady));
        pair.read(1, step, &options).unwrap();
    }
}

#[test]
fn every_long_join_brings_152_fresh_bits() {
    let pair = Pair::connected(KEYED, MAX_SUBFLOWS);
    let secret = |subflow| {
        let [syn, syn_ack] = [Step::Syn, Step::SynAck].map(|step| only(pair.write(subflow, step).unwrap()));
        let MptcpOption::Extension(Extension::JoinSyn { nonce: a, .. }) = syn else { panic!("{syn:?}") };
        let MptcpOption::Extension(Extension::JoinSynAck { nonce: b, .. }) = syn_ack else {
            panic!("{syn_ack:?}")
        };
        [&a[..], &b].concat()
    };
    let secrets: Vec<_> = (1..MAX_SUBFLOWS).map(secret).collect();
    for bit in 0..152 {
        assert_eq!(
            secrets.iter().map(|secret| secret[bit / 8] >> (bit % 8) & 1).collect::<HashSet<_>>().len(),
            2
        );
    }
}

#[test]
fn misuse_is_refused() {
    let mut pair = Pair::new(PLAIN, PLAIN, 1);
    let path = Path { local: 1, remote: 0 };
    assert_eq!(pair.client.open(1, path, true), Err(Refusal::NotReady));
    assert_eq!(pair.client.open(MAX_SUBFLOWS, path, true), Err(Refusal::NoSuchSubflow));
    pair.connect(0, 0);
    assert_eq!(pair.client.write_handshake(0, Step::SynAck), Err(Refusal::WrongEnd));
    assert_eq!(pair.client.write_dss(0, None, None, true), Err(Refusal::FinWithoutMapping));
    assert_eq!(pair.client.open(0, path, false), Err(Refusal::Conflict));
    pair.client.open(1, path, true).unwrap();
    pair.server.open(1, Path { local: 0, remote: 1 }, false).unwrap();
    pair.steps(1, &STEPS[..3]).unwrap();
    assert!(pair.server.joined_as_backup(1) && !pair.client.joined_as_backup(1));
    assert_eq!(pair.client.write_dss(1, None, segment(0), false), Err(Refusal::NotReady));
    pair.client.close(1);
    assert_eq!(pair.client.open(1, path, true), Err(Refusal::NoSuchSubflow));
}

#[test]
fn an_address_is_announced_checked_and_echoed() {
    let mut pair = Pair::connected(PLAIN, 1);
    for (ip, port) in
        [("192.0.2.1", None), ("192.0.2.1", Some(80)), ("2001:db8::1", None), ("2001:db8::1", Some(80))]
    {
        let ip: IpAddr = ip.parse().unwrap();
        let options = pair.server.add_address(9, ip, port).unwrap();
        assert_eq!(pair.client.read_address(&flip(options, 8 * 5)), Err(Refusal::BadHmac));
        assert_eq!(pair.server.read_address(&options), Err(Refusal::BadHmac));
        let Ok(Announcement::Added { address, echo }) = pair.client.read_address(&options) else { panic!() };
        assert_eq!((address.id, address.ip, address.port), (1, ip, port));
        assert_eq!(pair.server.read_address(&echo), Ok(Announcement::Echoed(address)));
        let lengths = [false, true].map(|is_echo| length::add_address(ip.is_ipv6(), port.is_some(), is_echo));
        assert_eq!([options.len(), echo.len()], lengths);
    }
}

#[test]
fn random_ids_are_spread_out_and_never_collide() {
    let defences = Defences { random_ids: true, ..PLAIN };
    let ids = |seed, last| {
        let mut pair = Pair::new(defences, defences, seed);
        pair.connect(0, 0);
        let mut announce =
            |local| pair.client.add_address(local, [192, 0, 2, local].into(), None).unwrap()[3];
        (1..=last).map(&mut announce).collect::<HashSet<_>>()
    };
    assert_eq!(ids(0, 255), (1..=255).collect());
    // 200 uniform draws from 255 give about 139 different values.
    assert!((0..200).flat_map(|seed| ids(seed, 1)).collect::<HashSet<_>>().len() > 120);
}
