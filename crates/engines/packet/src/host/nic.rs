//! A host's ports, and the bound on what each flow may queue at one.

use std::ops::{Index, IndexMut, Range};

use tidegate_fabric::Network;
use tidegate_fabric::port::{Admission, Port};
use tidegate_fabric::schedule::{Address, Layout};
use tidegate_units::{Rate, Time};

use super::timer;
use crate::outcome::Amount;
use crate::wire::{Body, Outbox, Packet};

/// The NICs of a shard's hosts. An index names a host's first.
pub(super) struct Nics {
    /// Each host's first, and then all the others, host by host.
    pub all: Vec<Nic>,
    /// Where each host's others begin.
    others: Vec<u32>,
}

impl Nics {
    pub fn new(network: &Network, layout: &Layout, hosts: Range<u32>) -> Self {
        let topology = network.topology();
        let nic = |(host, interface): (u32, u32)| {
            let (link, token) = (topology.ports(host).start + interface, timer::NIC | interface);
            let (port, rate) = (Port::new(network, layout, link, token), network.fastest_rate(link));
            Nic { port, sent: Amount::default(), timer: layout.timer(host, token), link, rate }
        };
        let others =
            hosts.clone().flat_map(|host| (1..topology.ports(host).len() as u32).map(move |it| (host, it)));
        let before =
            |host| topology.ports(host).start - topology.ports(hosts.start).start - (host - hosts.start);
        Self {
            all: hosts.clone().map(|host| (host, 0)).chain(others).map(nic).collect(),
            others: hosts.clone().map(|host| hosts.len() as u32 + before(host)).collect(),
        }
    }

    #[inline]
    pub fn of(&mut self, node: usize, interface: u8) -> &mut Nic {
        let index =
            if interface == 0 { node } else { self.others[node] as usize + usize::from(interface) - 1 };
        &mut self.all[index]
    }
}

impl Index<usize> for Nics {
    type Output = Nic;

    #[inline]
    fn index(&self, node: usize) -> &Nic {
        &self.all[node]
    }
}

impl IndexMut<usize> for Nics {
    #[inline]
    fn index_mut(&mut self, node: usize) -> &mut Nic {
        &mut self.all[node]
    }
}

pub(crate) struct Nic {
    pub(super) port: Port<Body>,
    pub(super) sent: Amount,
    pub(super) timer: Address,
    /// Its port's number.
    pub(super) link: u32,
    /// Its link's, at the fastest.
    pub(super) rate: Rate,
}

impl Nic {
    pub fn queued_bytes(&mut self, now: Time) -> u32 {
        self.port.queued_bytes(now)
    }

    pub fn time_for(&self, bytes: u64) -> Time {
        self.rate.time_for(bytes)
    }

    /// Sends a packet of the batch of the sender in `slot`.
    #[inline(always)]
    pub fn send(&mut self, now: Time, packet: Packet, slot: u32, out: &mut Outbox) -> Admission {
        self.sent.count(packet.bytes());
        self.port.offer(now, packet, slot, out)
    }

    /// Sends a packet that is in no batch.
    #[inline(always)]
    pub fn send_other(&mut self, now: Time, packet: Packet, out: &mut Outbox) {
        self.send(now, packet, u32::MAX, out);
    }
}

/// One flow's batch of packets in its NIC. Once the batch reaches the limit the flow waits until all of it
/// has begun to leave, so flows take turns and the link never idles.
#[derive(Clone)]
pub(super) struct Batch {
    limit: u32,
    bytes: u32,
    /// How many of its packets the port holds.
    held: u32,
    /// When its last packet begins to leave, as far as is known.
    leaves_at: Time,
    began_at: Time,
    /// When the last batch began, and when it had all left.
    previous: (Time, Time),
}

impl Batch {
    pub fn new(limit: u32) -> Self {
        Self {
            limit,
            bytes: 0,
            held: 0,
            leaves_at: Time::ZERO,
            began_at: Time::ZERO,
            previous: (Time::ZERO, Time::ZERO),
        }
    }

    /// When the flow may next send. `NEVER` means that the port will say.
    #[inline]
    pub fn opens_at(&self) -> Time {
        if self.bytes < self.limit { Time::ZERO } else { self.empties_at() }
    }

    /// Reads both ends of its memory, which may be in two cache lines.
    #[inline]
    pub fn prefetch(&self) -> u64 {
        self.leaves_at.0 ^ self.began_at.0 ^ self.previous.0.0 ^ u64::from(self.limit ^ self.held)
    }

    /// Whether the port holds any of its packets.
    #[inline]
    pub fn is_held(&self) -> bool {
        self.held > 0
    }

    #[inline]
    fn empties_at(&self) -> Time {
        if self.held > 0 { Time::NEVER } else { self.leaves_at }
    }

    /// When a packet that the flow sent at `sent` has left at the latest, if it was in this batch or the last.
    pub fn left_by(&self, sent: Time) -> Time {
        match self.previous {
            _ if sent >= self.began_at => self.empties_at(),
            (began_at, left_at) if sent >= began_at => left_at,
            _ => Time::ZERO,
        }
    }

    #[inline]
    pub fn on_sent(&mut self, now: Time, bytes: u16, admission: Admission) {
        if self.empties_at() <= now {
            self.previous = (self.began_at, self.leaves_at);
            (self.bytes, self.began_at) = (0, now);
        }
        self.bytes += u32::from(bytes);
        match admission {
            Admission::Leaves(at) => self.leaves_at = at,
            Admission::Held => self.held += 1,
            Admission::Dropped => {}
        }
    }

    /// A held packet has stopped waiting.
    pub fn on_left(&mut self, now: Time) {
        (self.held, self.leaves_at) = (self.held - 1, now);
    }
}
