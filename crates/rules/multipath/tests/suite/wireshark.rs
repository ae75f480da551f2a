//! Wireshark reads our standard options as we mean them.

use std::process::Command;

use etherparse::PacketBuilder;
use tidegate_multipath::MptcpOption::{self, AddAddress, FastClose, Priority, RemoveAddress, Reset};
use tidegate_multipath::option::{Address, Capable, Dss, DssMapping, Ids, Join, Number};

use crate::harness::{bytes, works};

/// An option, and the fields under `tcp.options.mptcp` that should be found in it.
type Case = (MptcpOption, &'static str);

fn handshakes() -> Vec<Case> {
    let capable = |form| MptcpOption::Capable { flags: 1, form };
    vec![
        (capable(Capable::Syn), "subtype=0 version=1 sha256.flag=1 checksumreq.flags=0"),
        (capable(Capable::SynAck { key: 11 }), "subtype=0 sendkey=11"),
        (capable(Capable::Ack { keys: [12, 11] }), "sendkey=12 recvkey=11"),
        (
            capable(Capable::Data { keys: [12, 11], len: 9, checksum: None }),
            "sendkey=12 recvkey=11 datalvllen=9",
        ),
        (
            capable(Capable::Data { keys: [12, 11], len: 9, checksum: Some(0x1234) }),
            "datalvllen=9 checksum=0x1234",
        ),
        (
            MptcpOption::Join(Join::Syn { backup: true, id: 3, token: 21, nonce: 22 }),
            "subtype=1 backup.flag=1 addrid=3 recvtok=21 sendrand=22",
        ),
        (
            MptcpOption::Join(Join::SynAck { backup: false, id: 4, hmac: 23u64.to_be_bytes(), nonce: 24 }),
            "subtype=1 backup.flag=0 addrid=4 sendtrunchmac=23 sendrand=24",
        ),
        (
            MptcpOption::Join(Join::Ack { hmac: std::array::from_fn(|i| i as u8) }),
            "subtype=1 sendhmac=000102030405060708090a0b0c0d0e0f10111213",
        ),
    ]
}

fn signals() -> Vec<Case> {
    let dss = |ack, sequence: Option<Number>, checksum, data_fin| {
        let mapping = sequence.map(|sequence| DssMapping { sequence, subflow_seq: 31, len: 32, checksum });
        MptcpOption::Dss(Dss { ack, mapping, data_fin })
    };
    let add = |ip: &str, port, hmac: Option<u64>| AddAddress {
        address: Address { id: 5, ip: ip.parse().unwrap(), port },
        hmac: hmac.map(u64::to_be_bytes),
    };
    let (short, long) = (Some(Number::Short(33)), Some(Number::Long(5_000_000_000)));
    vec![
        (dss(short, None, None, false), "subtype=2 dataack8.flag=0 rawdataack=33 dseqnpresent.flag=0"),
        (
            dss(long, short, None, false),
            "rawdataack=5000000000 rawdataseqno=33 subflowseqno=31 datafin.flag=0",
        ),
        (dss(short, long, None, true), "rawdataack=33 rawdataseqno=5000000000 datalvllen=32 datafin.flag=1"),
        (dss(None, long, None, false), "dataackpresent.flag=0 dseqn8.flag=1 rawdataseqno=5000000000"),
        // Wireshark 4.0 does not show this checksum.
        (dss(long, long, Some(0x1234), false), "subflowseqno=31 datalvllen=32"),
        (add("192.0.2.7", None, Some(41)), "subtype=3 echo=0 addrid=5 ipv4=192.0.2.7 addaddrtrunchmac=41"),
        (add("192.0.2.7", Some(80), Some(41)), "ipv4=192.0.2.7 port=80 addaddrtrunchmac=41"),
        (add("192.0.2.7", None, None), "echo=1 ipv4=192.0.2.7 addaddrtrunchmac="),
        (add("2001:db8::7", None, Some(41)), "echo=0 ipv6=2001:db8::7 addaddrtrunchmac=41"),
        (add("2001:db8::7", Some(80), Some(41)), "ipv6=2001:db8::7 port=80 addaddrtrunchmac=41"),
        (add("2001:db8::7", Some(80), None), "echo=1 ipv6=2001:db8::7 port=80"),
        (RemoveAddress(Ids::new(&[6, 7]).unwrap()), "subtype=4 addrid=6,7"),
        (Priority { backup: true, id: None }, "subtype=5 backup.flag=1 addrid="),
        (Priority { backup: false, id: Some(8) }, "subtype=5 backup.flag=0 addrid=8"),
        (MptcpOption::Fail { sequence: 51 }, "subtype=6 rawdataseqno=51"),
        (FastClose { key: 52 }, "subtype=7 recvkey=52"),
        (Reset { transient: true, reason: 4 }, "subtype=8 flag_T.flag=1 rst_reason=0x04"),
    ]
}

/// A pcap file of raw IP packets, each from a port of its own.
fn pcap(cases: &[Case]) -> Vec<u8> {
    let mut file = [0xa1b2_c3d4, 0x0004_0002, 0, 0, 65_535, 101].map(u32::to_le_bytes).concat();
    for (port, &(option, _)) in (40_000..).zip(cases) {
        let tcp = PacketBuilder::ipv4([192, 0, 2, 1], [192, 0, 2, 2], 64).tcp(port, 5000, 1, 1000);
        let tcp = match option {
            MptcpOption::Capable { form: Capable::Syn, .. } | MptcpOption::Join(Join::Syn { .. }) => {
                tcp.syn()
            }
            MptcpOption::Capable { form: Capable::SynAck { .. }, .. }
            | MptcpOption::Join(Join::SynAck { .. }) => tcp.syn().ack(1),
            _ => tcp.ack(1),
        };
        let mut packet = Vec::new();
        tcp.options_raw(&bytes(option)).unwrap().write(&mut packet, &[]).unwrap();
        file.extend([0, 0, packet.len() as u32, packet.len() as u32].map(u32::to_le_bytes).concat());
        file.extend(packet);
    }
    file
}

#[test]
fn tshark_finds_every_field() {
    if !works(&["tshark", "--version"]) {
        return;
    }
    let cases = [handshakes(), signals()].concat();
    let fields = |case: &Case| case.1.split(' ').map(|field| field.split_once('=').unwrap());
    let mut names: Vec<_> = cases.iter().flat_map(fields).map(|(name, _)| name).collect();
    names.sort();
    names.dedup();
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, pcap(&cases)).unwrap();
    let mut tshark = Command::new("tshark");
    tshark.args(["-n", "-T", "fields", "-e", "_ws.malformed", "-r"]).arg(file.path());
    tshark.args(names.iter().flat_map(|name| ["-e".into(), format!("tcp.options.mptcp.{name}")]));
    let output = tshark.output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(text.lines().count(), cases.len(), "{}", String::from_utf8_lossy(&output.stderr));
    for (case, line) in cases.iter().zip(text.lines()) {
        let found: Vec<_> = line.split('\t').collect();
        assert_eq!(found[0], "", "{case:?}");
        for (name, value) in fields(case) {
            // Newer versions print flags as words.
            let found =
                found[1 + names.binary_search(&name).unwrap()].replace("True", "1").replace("False", "0");
            assert_eq!(found, value, "{name} of {case:?}");
        }
    }
}
