//! Hosts, switches and the links between them.
//!
//! Nodes are numbered tier by tier, hosts first and rack by rack. A link is two ports, one for each
//! direction. Ports are numbered node by node; a switch's ports toward its own hosts come first.
//!
//! A host with several links has an [`address`] for each. That of the first is the host's own number.

mod graph;
mod jellyfish;
mod layers;
mod names;
mod shape;
mod wiring;

use std::ops::Range;

pub use graph::{Cable, Flaw, Graph};
pub use shape::{Blueprint, MAX_HOSTS, MAX_LINKS, Shape};
use tidegate_units::{QueueSize, Rate, Time};

/// The most links that a host may have.
pub const MAX_INTERFACES: u32 = 8;
const HOST_BITS: u32 = MAX_HOSTS.ilog2();
pub(crate) const ADDRESS_BITS: u32 = HOST_BITS + MAX_INTERFACES.ilog2();

/// The address of one of a host's interfaces, which count from 0.
#[inline]
pub fn address(host: u32, interface: u32) -> u32 {
    interface << HOST_BITS | host
}

/// The host that has an address.
#[inline]
pub fn host_of(address: u32) -> u32 {
    address % MAX_HOSTS
}

/// One layer of nodes.
#[derive(Clone, Debug)]
pub struct Tier {
    /// Such as "host", "edge" or "spine".
    pub name: String,
    /// Its nodes.
    pub nodes: Range<u32>,
    /// How many ports of each node lead down; where that varies, the most.
    pub downlinks: u32,
    /// The same for [`Topology::hosts_below`].
    pub hosts_below: u32,
    /// What the topology's file says of its switches.
    pub preset: Preset,
}

/// Settings that a topology brings for a tier. A scenario's own come first.
#[derive(Clone, Copy, Debug, Default)]
pub struct Preset {
    /// The time that a packet takes to cross a switch.
    pub latency: Option<Time>,
    /// How much may wait at a port.
    pub buffer: Option<QueueSize>,
}

/// The rate and propagation delay of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link {
    /// In each direction.
    pub rate: Rate,
    /// One way.
    pub delay: Time,
}

impl Link {
    /// The longest delay.
    pub const MAX_DELAY: Time = Time::secs(10);
}

#[derive(Clone, Copy, Debug, Default)]
struct Node {
    first_port: u32,
    downlinks: u32,
    first_host: u32,
    hosts_below: u32,
    tier: u8,
}

/// The far end of a port's link.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Peer {
    /// The node there.
    pub node: u32,
    /// That node's port on the same link.
    pub port: u32,
}

/// A connected graph of hosts and switches.
#[derive(Debug)]
pub struct Topology {
    tiers: Vec<Tier>,
    /// By the tier of a link's lower end.
    links: Vec<Link>,
    /// By port. Empty if the topology is uniform.
    port_links: Vec<Link>,
    /// One more than there are nodes, to close the last range of ports.
    nodes: Vec<Node>,
    peers: Vec<Peer>,
    layered: bool,
    /// For each switch, the first of those that it can reach. Empty unless a host has several links.
    planes: Vec<u32>,
    /// By node, or empty.
    labels: Vec<String>,
}

impl Topology {
    /// How many hosts there are.
    #[inline]
    pub fn hosts(&self) -> u32 {
        self.tiers[0].nodes.end
    }

    /// The switches' node numbers.
    pub fn switches(&self) -> Range<u32> {
        self.hosts()..self.nodes.len() as u32 - 1
    }

    /// How many ports there are: two per link.
    pub fn port_count(&self) -> u32 {
        self.peers.len() as u32
    }

    /// The tiers, from the hosts up.
    pub fn tiers(&self) -> &[Tier] {
        &self.tiers
    }

    /// Each tier's links to the one above it (or to its own), from the hosts up; where they differ, the slowest.
    pub fn links(&self) -> &[Link] {
        &self.links
    }

    /// Whether every shortest path goes up until the destination is below, and then down.
    #[inline]
    pub fn is_layered(&self) -> bool {
        self.layered
    }

    /// Whether the nodes of a tier have the same links, and so all paths between two hosts do. Only a topology
    /// from a file may not be.
    pub fn is_uniform(&self) -> bool {
        self.port_links.is_empty()
    }

    /// Ports that between them have every kind of link, at every tier that has it.
    pub(crate) fn typical_ports(&self) -> impl Iterator<Item = u32> {
        self.tiers.iter().flat_map(|Tier { nodes, .. }| {
            let last = if self.is_uniform() { nodes.start } else { nodes.end - 1 };
            self.ports(nodes.start).start..self.ports(last).end
        })
    }

    /// The index of a node's tier.
    #[inline]
    pub fn tier_of(&self, node: u32) -> usize {
        self.nodes[node as usize].tier.into()
    }

    /// A node's ports.
    #[inline]
    pub fn ports(&self, node: u32) -> Range<u32> {
        self.nodes[node as usize].first_port..self.nodes[node as usize + 1].first_port
    }

    /// A node's ports that lead up or sideways.
    pub fn uplinks(&self, node: u32) -> Range<u32> {
        let ports = self.ports(node);
        ports.start + self.nodes[node as usize].downlinks..ports.end
    }

    /// The hosts that a node reaches by going only down. Unless the topology is layered, only racks have any: those whose
    /// first link is to them.
    #[inline]
    pub fn hosts_below(&self, node: u32) -> Range<u32> {
        let Node { first_host, hosts_below, .. } = self.nodes[node as usize];
        first_host..first_host + hosts_below
    }

    /// The far end of a port's link.
    #[inline]
    pub fn peer(&self, port: u32) -> Peer {
        self.peers[port as usize]
    }

    /// The node that a port belongs to.
    #[inline]
    pub fn owner(&self, port: u32) -> u32 {
        self.peer(self.peer(port).port).node
    }

    /// The host's port that has an address.
    #[inline]
    pub fn access(&self, address: u32) -> u32 {
        self.nodes[host_of(address) as usize].first_port + (address >> HOST_BITS)
    }

    /// The switch that an address is plugged into.
    #[inline]
    pub fn rack_of(&self, address: u32) -> u32 {
        self.peer(self.access(address)).node
    }

    /// Whether any host has several links.
    #[inline]
    pub fn is_multi_homed(&self) -> bool {
        !self.planes.is_empty()
    }

    /// The most links that any host has.
    pub fn most_interfaces(&self) -> usize {
        (0..self.hosts())
            .take_while(|_| self.is_multi_homed())
            .map(|host| self.ports(host).len())
            .max()
            .unwrap_or(1)
    }

    /// The pairs of an interface of `src` and one of `dst` that can reach each other, since hosts do not forward. Those with
    /// equal numbers come first.
    pub fn interface_pairs(&self, src: u32, dst: u32) -> Vec<(u32, u32)> {
        let plane = |host, interface| {
            self.planes.get((self.rack_of(address(host, interface)) - self.hosts()) as usize)
        };
        let [from, to] = [src, dst].map(|host| self.ports(host).len() as u32);
        let all = (0..from).flat_map(|own| (0..to).map(move |other| (own, other)));
        let mut pairs: Vec<_> = all.filter(|&(own, other)| plane(src, own) == plane(dst, other)).collect();
        pairs.sort_by_key(|(own, other)| own != other);
        pairs
    }

    /// The index into [`Topology::links`] of a port's link.
    #[inline]
    pub fn link_tier(&self, port: u32) -> usize {
        self.tier_of(self.owner(port)).min(self.tier_of(self.peer(port).node))
    }

    /// A port's link.
    #[inline]
    pub fn link(&self, port: u32) -> Link {
        self.port_links.get(port as usize).copied().unwrap_or_else(|| self.links[self.link_tier(port)])
    }

    /// The highest rate of any host's link.
    pub fn fastest_line_rate(&self) -> Rate {
        let hosts = if self.is_uniform() { 1 } else { self.hosts() };
        (0..self.ports(hosts - 1).end).map(|port| self.link(port).rate).fold(Rate::MIN, Rate::max)
    }

    /// The rate of an address's link.
    pub fn line_rate(&self, address: u32) -> Rate {
        self.link(self.access(address)).rate
    }
}
