//! Our keys and formats against those of Linux's own MPTCP. `kernel.txt` is part of what the live test prints.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read};
use std::process::{Command, Stdio};

use tidegate_multipath::option::{self, Capable, Join, Number};
use tidegate_multipath::{MptcpOption, keys};

use crate::harness::works;

struct Seen {
    /// 0 for the client, 1 for the server.
    sender: usize,
    port: u16,
    option: MptcpOption,
}

fn parse(capture: &str) -> Vec<Seen> {
    let mut seen = Vec::new();
    for line in capture.lines() {
        let [sender, port, hex] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let wire: Vec<_> =
            (0..hex.len()).step_by(2).map(|i| u8::from_str_radix(&hex[i..i + 2], 16).unwrap()).collect();
        for option in option::iter(&wire).map(Result::unwrap) {
            let mut ours = [0; 40];
            let len = option.encode(&mut ours).unwrap();
            assert!(wire.windows(len).any(|theirs| theirs == &ours[..len]), "{option:?} is not in {line}");
            seen.push(Seen { sender: usize::from(sender == "server"), port: port.parse().unwrap(), option });
        }
    }
    seen
}

fn check(capture: &str) {
    let seen = parse(capture);
    let both = seen.iter().find_map(|seen| match seen.option {
        MptcpOption::Capable { form: Capable::Ack { keys } | Capable::Data { keys, .. }, .. } => Some(keys),
        _ => None,
    });
    let both = both.expect("the kernel should have used MPTCP");
    let mut nonces = HashMap::new();
    let mut checked = Vec::new();
    for Seen { sender, port, option } in seen {
        let keys = [both[sender], both[1 - sender]];
        match option {
            MptcpOption::Join(Join::Syn { token, nonce, .. }) => {
                assert_eq!(token, keys::token(keys[1]));
                nonces.insert((port, sender), nonce);
                checked.push("token");
            }
            MptcpOption::Join(Join::SynAck { hmac, nonce, .. }) => {
                assert_eq!(hmac, keys::join_hmac(keys, [nonce, nonces[&(port, 0)]]));
                nonces.insert((port, sender), nonce);
                checked.push("SYN/ACK");
            }
            MptcpOption::Join(Join::Ack { hmac }) => {
                assert_eq!(hmac, keys::join_hmac(keys, [nonces[&(port, 0)], nonces[&(port, 1)]]));
                checked.push("third ACK");
            }
            MptcpOption::AddAddress { address, hmac: Some(hmac) } => {
                assert_eq!(hmac, keys::address_hmac(keys, address));
                checked.push(if address.port.is_some() { "address and port" } else { "address" });
            }
            MptcpOption::Dss(dss) => {
                let offset = |number: Number, key| {
                    let base = keys::initial_sequence(key).wrapping_add(1);
                    number.widen(base).wrapping_sub(base)
                };
                // Each end sends ten bytes and a DATA_FIN.
                assert!(dss.ack.is_none_or(|ack| offset(ack, keys[1]) <= 11));
                match dss.mapping.map(|mapping| offset(mapping.sequence, keys[0])) {
                    Some(0) if sender == 1 => checked.push("first byte"),
                    Some(10) if sender == 0 && dss.data_fin => checked.push("DATA_FIN"),
                    offset => assert!(offset.is_none_or(|offset| offset <= 10)),
                }
            }
            _ => {}
        }
    }
    for kind in ["token", "SYN/ACK", "third ACK", "address", "address and port", "first byte", "DATA_FIN"] {
        assert!(checked.contains(&kind), "the capture has no {kind}");
    }
}

/// A network namespace that goes, with its links and settings, when this does.
struct Namespace(String);

impl Namespace {
    fn new(role: &str) -> Self {
        let name = format!("tidegate-mptcp-{}-{role}", std::process::id());
        assert!(Command::new("ip").args(["netns", "add", &name]).status().unwrap().success());
        Self(name)
    }

    fn ip(&self, arguments: &str) {
        let status = Command::new("ip").args(["-n", &self.0]).args(arguments.split(' ')).status().unwrap();
        assert!(status.success(), "ip {arguments}");
    }

    fn transfer(&self, role: &str) -> Command {
        let mut command = Command::new("ip");
        command.args([
            "netns",
            "exec",
            &self.0,
            "timeout",
            "30",
            "python3",
            "-c",
            include_str!("transfer.py"),
            role,
        ]);
        command
    }
}

impl Drop for Namespace {
    fn drop(&mut self) {
        let _ = Command::new("ip").args(["netns", "delete", &self.0]).status();
    }
}

#[test]
fn a_recorded_connection_agrees() {
    check(include_str!("kernel.txt"));
}

#[test]
fn a_live_connection_agrees() {
    // The first needs root, iproute2 and a kernel with MPTCP.
    if !works(&["unshare", "--net", "ip", "mptcp", "limits", "show"])
        || !works(&["python3", "-c", "from socket import IPPROTO_MPTCP"])
    {
        return;
    }
    let (client, server) = (Namespace::new("client"), Namespace::new("server"));
    server.ip(&format!("link add wire type veth peer name wire netns {}", client.0));
    for (namespace, hosts) in [(&server, &[1, 2, 3][..]), (&client, &[9])] {
        hosts.iter().for_each(|host| namespace.ip(&format!("address add 192.0.2.{host}/24 dev wire")));
        namespace.ip("link set wire up");
        namespace.ip("mptcp limits set subflows 4 add_addr_accepted 4");
    }
    server.ip("mptcp endpoint add 192.0.2.2 signal");
    server.ip("mptcp endpoint add 192.0.2.3 port 5001 signal");

    let mut listener = server.transfer("server").stdout(Stdio::piped()).spawn().unwrap();
    let mut output = BufReader::new(listener.stdout.take().unwrap());
    output.read_line(&mut String::new()).unwrap();
    let sent = client.transfer("client").status().unwrap();
    let mut capture = String::new();
    output.read_to_string(&mut capture).unwrap();
    assert!(listener.wait().unwrap().success() && sent.success());
    println!("{capture}");
    check(&capture);
}
