//! Options as bytes.

use std::collections::HashSet;
use std::mem::discriminant;

use rand::RngExt;
use tidegate_multipath::option::{self, Extension, Ids, Malformed, Number};
use tidegate_multipath::{Defences, MptcpOption, Options, Priority};
use tidegate_units::random::Seed;

use crate::harness::{ENCRYPTED, Pair, STEPS, bytes, every_defence, only};

#[test]
fn whatever_decodes_encodes_to_the_same_length_and_value() {
    let mut random = Seed(1).stream();
    let mut shapes = HashSet::new();
    for third in 0..=255 {
        for len in (0..=40).cycle().take(41 * 40) {
            let mut wire: [u8; 40] = random.random();
            wire[..3].copy_from_slice(&[option::KIND, len, third]);
            let Ok(option) = MptcpOption::decode(&wire) else { continue };
            let len = usize::from(len);
            assert_eq!(option.encode(&mut [0; 40]), Ok(len));
            assert_eq!(option.encode(&mut wire[..len - 1]), Err(Malformed::NoRoom));
            assert_eq!(only(bytes(option)), option);
            assert_eq!(MptcpOption::decode(&bytes(option)[..len - 1]), Err(Malformed::Truncated));
            let form =
                if let MptcpOption::Extension(form) = option { Some(discriminant(&form)) } else { None };
            shapes.insert((third >> 4, len, form));
        }
    }
    let lengths = |subtype| {
        let mut lengths: Vec<_> =
            shapes.iter().filter(|shape| shape.0 == subtype).map(|shape| shape.1).collect();
        lengths.sort();
        lengths
    };
    assert_eq!(lengths(0), [4, 12, 20, 22, 24]);
    assert_eq!(lengths(1), [12, 16, 24]);
    assert_eq!(lengths(2), [4, 8, 12, 14, 16, 18, 20, 22, 24, 26, 28]);
    assert_eq!(lengths(3), [8, 10, 16, 18, 20, 22, 28, 30]);
    assert_eq!(lengths(4), Vec::from_iter(4..=40));
    assert_eq!([5, 6, 7, 8].map(lengths), [vec![3, 4], vec![12], vec![12], vec![4]]);
    assert_eq!(lengths(15), [12, 16, 20, 20, 20, 26, 28]);
}

#[test]
fn damaged_options_never_panic_a_session_or_pass_a_badge() {
    let mut random = Seed(2).stream();
    for defences in every_defence() {
        let mut pair = Pair::connected(defences, 2);
        pair.open(2, 2);
        for _ in 0..1500 {
            let mut wire: [u8; 48] = random.random();
            if random.random_bool(0.9) {
                wire[..2].copy_from_slice(&[option::KIND, 2 * random.random_range(0..16)]);
            }
            let wire = &wire[..random.random_range(0..=48)];
            assert!(option::iter(wire).count() <= wire.len());
            let subflow = [0, 1, 2, 3, 255][random.random_range(0..5)];
            let _ = pair.read(subflow, STEPS[random.random_range(0..4)], wire);
            let (_, session) = pair.ends(random.random());
            let _ = (session.read_dss(subflow, wire), session.read_address(wire));
            let has_badge = matches!(defences.priority, Priority::StaticBadge | Priority::KeyedBadge);
            assert!(session.read_priority(subflow, wire).is_err() || !has_badge);
        }
    }
}

#[test]
fn errors_name_their_cause() {
    let cases: [(&[u8], _); 7] = [
        (&[30], Malformed::Truncated),
        (&[2, 4, 5, 180], Malformed::Kind(2)),
        (&[30, 2], Malformed::Length(2)),
        (&[30, 4, 0x20, 0x01], Malformed::Length(4)),
        (&[30, 4, 0x00, 0x01], Malformed::Version(0)),
        (&[30, 4, 0x90, 0], Malformed::Subtype(9)),
        (&[30, 4, 0xfe, 0], Malformed::Form(7)),
    ];
    for (wire, error) in cases {
        assert_eq!(MptcpOption::decode(wire), Err(error));
    }
    assert!(Ids::new(&[]).is_err() && Ids::new(&[0; 38]).is_err());
    let dss = Extension::Dss { join: 32, block: [0; 16], has_ack: true, mapping: None, data_fin: false };
    assert_eq!(Options::of(&MptcpOption::Extension(dss)), Err(Malformed::Field("join's number")));
}

#[test]
fn a_header_holds_other_options_and_forty_bytes() {
    let (priority, close) =
        (MptcpOption::Priority { backup: true, id: None }, MptcpOption::FastClose { key: 7 });
    let mut options = Options::EMPTY;
    // A timestamp full of MPTCP's kind.
    options.extend(&[1, 1, 8, 10, 30, 30, 30, 30, 30, 30, 30, 30]).unwrap();
    [priority, close, close].iter().for_each(|option| options.push(option).unwrap());
    assert_eq!(options.push(&priority), Err(Malformed::NoRoom));
    assert_eq!(options.mptcp().collect::<Vec<_>>(), [Ok(priority), Ok(close), Ok(close)]);
    assert_eq!(option::iter(&[0, 30, 3, 0x51]).count(), 0);
    assert_eq!(option::iter(&[8, 0, 30, 3, 0x51]).collect::<Vec<_>>(), [Err(Malformed::Length(0))]);
}

#[test]
fn a_short_number_widens_across_a_wrap() {
    assert_eq!(Number::Short(5).widen(0x1_ffff_fff0), 0x2_0000_0005);
    assert_eq!(Number::Short(0xffff_fff0).widen(0x2_0000_0005), 0x1_ffff_fff0);
    assert_eq!(Number::Short(5).widen(u64::MAX), 5);
}

#[test]
fn settings_default_to_the_rfc_and_refuse_unknown_keys() {
    let read = serde_json::from_str::<Defences>;
    assert_eq!(read("{}").unwrap(), crate::harness::PLAIN);
    assert_eq!(read(r#"{"priority": "keyed-badge", "encrypt": true}"#).unwrap(), ENCRYPTED);
    assert!(read(r#"{"encrypted": true}"#).is_err());
}
