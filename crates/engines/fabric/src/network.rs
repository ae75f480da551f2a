//! A topology with the settings of every port: the whole of what an engine is told about the fabric.

use std::collections::HashMap;
use std::sync::Arc;

use tidegate_units::random::Seed;
use tidegate_units::{ByteTime, Time};

use crate::port::QueueConfig;
use crate::topology::{Link, Topology};
use crate::{Change, PortChange, Routes, Routing, SharedBuffer};

/// The settings that the nodes of one tier have in common.
#[derive(Clone, Copy, Debug)]
pub struct TierConfig {
    /// For ports that lead down.
    pub down: QueueConfig,
    /// For ports that lead up or sideways.
    pub up: QueueConfig,
    /// Memory that a switch's ports share.
    pub shared_buffer: Option<SharedBuffer>,
    /// From a packet's arrival until it reaches its output queue.
    pub latency: Time,
    /// A packet is dropped if this is its `ttl`-th switch.
    pub ttl: u8,
    /// How to choose among equal paths.
    pub routing: Routing,
}

/// One link of a path, at its best.
#[derive(Clone, Copy, Debug)]
pub struct Hop {
    /// At the highest rate that it ever has or, if a failure may send a flow round it, that of `tier_best`.
    pub byte_time: ByteTime,
    /// At the highest rate that any link of its tier ever has.
    pub tier_best: ByteTime,
    /// Propagation, and the latency of the switch at its far end.
    pub delay: Time,
}

/// A configured fabric.
#[derive(Debug)]
pub struct Network {
    topology: Arc<Topology>,
    tiers: Vec<TierConfig>,
    changes: Vec<PortChange>,
    routes: Arc<Routes>,
    /// By link tier.
    fastest: Vec<ByteTime>,
    /// The best of each port that ever goes faster than it starts.
    sped_up: HashMap<u32, ByteTime>,
    has_failures: bool,
    seed: Seed,
}

impl Network {
    /// `tiers` has an entry for each tier of the topology; the hosts' NICs use `up` of the first.
    pub fn new(
        topology: Arc<Topology>,
        tiers: Vec<TierConfig>,
        mut changes: Vec<PortChange>,
        seed: Seed,
    ) -> Self {
        assert_eq!(tiers.len(), topology.tiers().len(), "one configuration per tier");
        changes.sort_by_key(|change| change.at);
        let mut fastest: Vec<_> = topology.links().iter().map(|link| ByteTime::new(link.rate)).collect();
        let mut sped_up = HashMap::new();
        for &PortChange { port, change, .. } in &changes {
            if let Change::Rate(rate) = change
                && rate > topology.link(port).rate
            {
                let byte_time = ByteTime::new(rate);
                for best in [&mut fastest[topology.link_tier(port)], sped_up.entry(port).or_insert(byte_time)]
                {
                    *best = byte_time.min(*best);
                }
            }
        }
        let has_failures = changes.iter().any(|change| change.change == Change::Down);
        let routes = Arc::new(Routes::new(Arc::clone(&topology), |tier| tiers[tier].routing, seed));
        Self { topology, tiers, changes, routes, fastest, sped_up, has_failures, seed }
    }

    /// The graph.
    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// The routes with every link up.
    pub fn routes(&self) -> &Arc<Routes> {
        &self.routes
    }

    /// The changes to ports, in time order.
    pub fn changes(&self) -> &[PortChange] {
        &self.changes
    }

    /// The run's seed.
    pub fn seed(&self) -> Seed {
        self.seed
    }

    /// The settings of a node's tier.
    pub fn config(&self, node: u32) -> &TierConfig {
        &self.tiers[self.topology.tier_of(node)]
    }

    /// The link that a port sends on.
    #[inline]
    pub fn hop(&self, port: u32) -> Hop {
        let tier = self.topology.link_tier(port);
        let latency = self.config(self.topology.peer(port).node).latency;
        let (link, tier_best) = (self.topology.links()[tier], self.fastest[tier]);
        let is_fixed = !self.sped_up.is_empty() && (tier == 0 || !self.has_failures);
        let own_best = || self.sped_up.get(&port).copied().unwrap_or_else(|| ByteTime::new(link.rate));
        Hop {
            byte_time: if is_fixed { own_best() } else { tier_best },
            tier_best,
            delay: link.delay + latency,
        }
    }

    /// Whether a link ever fails.
    pub fn has_failures(&self) -> bool {
        self.has_failures
    }

    /// If not, no switch need count a packet's hops: it goes up and down once, and meets no TTL that low.
    pub(crate) fn ttl_can_expire(&self) -> bool {
        let is_low = |tier: &TierConfig| usize::from(tier.ttl) <= 2 * self.tiers.len();
        !self.topology.is_layered() || self.has_failures() || self.tiers[1..].iter().any(is_low)
    }

    /// The longest that any switch port takes to drain a full buffer of packets of `packet_bytes`.
    pub fn longest_drain(&self, packet_bytes: u16) -> Time {
        let links = self.topology.links();
        let drain = |queue: QueueConfig, link: Option<&Link>| {
            link.map_or(Time::ZERO, |link| link.rate.time_for(queue.buffer.bytes(packet_bytes)))
        };
        let tiers = self.tiers.iter().enumerate().skip(1);
        let each = tiers.map(|(index, tier)| {
            drain(tier.down, links.get(index - 1)).max(drain(tier.up, links.get(index)))
        });
        each.max().unwrap_or_default()
    }

    /// About the longest that a packet of `packet_bytes` takes from one node to the next.
    pub fn slowest_hop(&self, packet_bytes: u16) -> Time {
        let crossing = |link: &Link| link.delay + link.rate.time_for(packet_bytes.into());
        self.longest_drain(packet_bytes)
            + self.topology.links().iter().map(crossing).max().unwrap_or_default()
    }

    /// The least time in which a packet of `smallest` bytes gets from any node to another.
    pub fn lookahead(&self, smallest: u16) -> Time {
        let crossing = |(tier, link): (usize, &Link)| {
            let latency = self.tiers[tier..].iter().take(2).map(|end| end.latency).min();
            link.delay + latency.unwrap_or_default() + self.fastest[tier].of(smallest)
        };
        self.topology.links().iter().enumerate().map(crossing).min().unwrap_or(Time::NEVER)
    }
}
