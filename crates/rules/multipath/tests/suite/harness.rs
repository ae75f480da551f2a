//! Two sessions in memory, and the tools that some tests need.

use std::process::Command;

use rand::RngExt;
use tidegate_multipath::session::{Mapping, Path, Step};
use tidegate_multipath::{Defences, MptcpOption, Options, Priority, Refusal, Session};
use tidegate_units::random::Seed;

pub const STEPS: [Step; 4] = [Step::Syn, Step::SynAck, Step::ThirdAck, Step::FourthAck];
pub const PLAIN: Defences = with(Priority::OwnSubflow);
pub const KEYED: Defences = with(Priority::KeyedBadge);
pub const ENCRYPTED: Defences = Defences { encrypt: true, ..KEYED };

pub const fn with(priority: Priority) -> Defences {
    Defences { priority, reject_invalid_ids: false, random_ids: false, encrypt: false }
}

pub fn every_defence() -> impl Iterator<Item = Defences> {
    let priorities = [Priority::AddressId, Priority::OwnSubflow, Priority::StaticBadge, Priority::KeyedBadge];
    priorities.into_iter().flat_map(|priority| {
        (0..8).map(move |bits| Defences {
            priority,
            reject_invalid_ids: bits & 1 != 0,
            random_ids: bits & 2 != 0,
            encrypt: bits & 4 != 0,
        })
    })
}

#[derive(Clone)]
pub struct Pair {
    pub client: Session,
    pub server: Session,
}

impl Pair {
    pub fn new(client: Defences, server: Defences, seed: u64) -> Self {
        let mut random = Seed(seed).stream();
        Self {
            client: Session::client(client, random.random()),
            server: Session::server(server, random.random()),
        }
    }

    /// With this many subflows established, each from a client address of its own.
    pub fn connected(defences: Defences, subflows: u8) -> Self {
        let mut pair = Self::new(defences, defences, 1);
        (0..subflows).for_each(|subflow| pair.connect(subflow, subflow));
        pair
    }

    pub fn open(&mut self, subflow: u8, address: u8) {
        self.client.open(subflow, Path { local: address, remote: 0 }, false).unwrap();
        self.server.open(subflow, Path { local: 0, remote: address }, false).unwrap();
    }

    pub fn connect(&mut self, subflow: u8, address: u8) {
        self.open(subflow, address);
        self.steps(subflow, &STEPS).unwrap();
    }

    pub fn steps(&mut self, subflow: u8, steps: &[Step]) -> Result<(), Refusal> {
        steps.iter().try_for_each(|&step| self.read(subflow, step, &self.write(subflow, step)?))
    }

    pub fn write(&self, subflow: u8, step: Step) -> Result<Options, Refusal> {
        let sender = if matches!(step, Step::Syn | Step::ThirdAck) { &self.client } else { &self.server };
        sender.write_handshake(subflow, step)
    }

    pub fn read(&mut self, subflow: u8, step: Step, bytes: &[u8]) -> Result<(), Refusal> {
        let (_, receiver) = self.ends(matches!(step, Step::Syn | Step::ThirdAck));
        receiver.read_handshake(subflow, step, bytes)
    }

    /// The sender, then the receiver.
    pub fn ends(&mut self, from_client: bool) -> (&mut Session, &mut Session) {
        if from_client { (&mut self.client, &mut self.server) } else { (&mut self.server, &mut self.client) }
    }
}

pub fn segment(offset: u64) -> Option<Mapping> {
    Some(Mapping { offset, subflow_seq: (offset as u32).wrapping_add(1), len: 1000 })
}

pub fn only(options: Options) -> MptcpOption {
    let all: Vec<_> = options.mptcp().collect();
    assert_eq!(all.len(), 1, "{all:?}");
    all[0].unwrap()
}

pub fn bytes(option: MptcpOption) -> Options {
    Options::of(&option).unwrap()
}

pub fn flip(options: Options, bit: usize) -> Vec<u8> {
    let mut bytes = options.to_vec();
    bytes[bit / 8] ^= 1 << (bit % 8);
    bytes
}

/// Whether a command that a test depends on succeeds. In CI it must.
pub fn works(command: &[&str]) -> bool {
    let works =
        Command::new(command[0]).args(&command[1..]).output().is_ok_and(|output| output.status.success());
    if !works {
        assert!(std::env::var_os("CI").is_none(), "CI needs `{}` to work", command.join(" "));
        eprintln!("skipped: `{}` does not work", command.join(" "));
    }
    works
}
