//! Which nodes form a shard.

use std::collections::HashSet;
use std::ops::Range;

use super::event::{ARRIVAL, Address, MAX_NODES, NODE_SHIFT};
use crate::Network;
use crate::topology::Topology;

/// Consecutive nodes grouped into shards, each of hosts alone or of switches alone.
pub struct Layout {
    shards: Vec<Range<u32>>,
    shard_of: Vec<u32>,
    changing: HashSet<u32>,
    allow_eager: bool,
    /// Whether any packet can be marked. If not, ports need not look at a queue just because it is past the threshold.
    pub has_marks: bool,
}

impl Layout {
    /// Finding a switch's exact peak visits all its eager ports, so a larger switch has none.
    pub(crate) const MAX_EAGER_RADIX: usize = 128;

    /// Makes shards of about `shard_ports` ports, or up to three times as many in a large fabric. Without
    /// `allow_eager`, every port is a general one.
    pub fn new(network: &Network, shard_ports: usize, allow_eager: bool) -> Self {
        let topology = network.topology();
        let size = (topology.port_count() as usize / 32).clamp(shard_ports, 3 * shard_ports);
        let ports = |nodes: &Range<u32>| {
            (topology.ports(nodes.end - 1).end - topology.ports(nodes.start).start) as usize
        };
        // Each shard costs a little in every window, so the switches of a small fabric share one.
        let mut groups: Vec<_> = topology.tiers().iter().map(|tier| tier.nodes.clone()).collect();
        if ports(&topology.switches()) <= 2 * size {
            groups = vec![0..topology.hosts(), topology.switches()];
        }
        let mut shards = Vec::new();
        for nodes in groups {
            // A host's event costs about as much as four of a switch's. An even count splits between two threads.
            let work = ports(&nodes) * if nodes.start == 0 { 4 } else { 1 };
            let wanted = (work / size).max(nodes.len().div_ceil(MAX_NODES));
            let count = if wanted > 1 { wanted.next_multiple_of(2).min(nodes.len()) } else { 1 };
            let edge = |index: usize| nodes.start + (nodes.len() * index / count) as u32;
            shards.extend((0..count).map(|index| edge(index)..edge(index + 1)));
        }
        let shard_of =
            (0..).zip(&shards).flat_map(|(index, nodes)| nodes.clone().map(move |_| index)).collect();
        let changing = network.changes().iter().map(|change| change.port).collect();
        Self { shards, shard_of, changing, allow_eager, has_marks: true }
    }

    /// The nodes of each shard.
    pub fn shards(&self) -> &[Range<u32>] {
        &self.shards
    }

    /// The index of a node's shard.
    #[inline]
    pub fn shard_of(&self, node: u32) -> usize {
        self.shard_of[node as usize] as usize
    }

    /// A timer of `node`. Timers that are due together fire in the order of their tokens, which are below 2^30.
    #[inline]
    pub fn timer(&self, node: u32, token: u32) -> Address {
        self.address(node, token.into())
    }

    #[inline]
    fn address(&self, node: u32, low_bits: u64) -> Address {
        let shard = self.shard_of(node);
        Address::new(shard, u64::from(node - self.shards[shard].start) << NODE_SHIFT | low_bits)
    }

    /// A way into `node`. Packets that arrive together are taken in the order of `way`, which is below 2^30
    /// and, for a link, the port's place among the node's own.
    #[inline]
    pub fn arrival(&self, node: u32, way: u32) -> Address {
        self.address(node, ARRIVAL | u64::from(way))
    }

    /// Whether a port must be a general one even if it is a plain FIFO.
    pub(crate) fn must_hold(&self, topology: &Topology, port: u32) -> bool {
        !self.allow_eager
            || topology.ports(topology.owner(port)).len() > Self::MAX_EAGER_RADIX
            || self.changing.contains(&port)
    }
}
