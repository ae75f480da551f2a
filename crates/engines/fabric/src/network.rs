//! A topology with the settings of every port: the whole of what an engine is told about the fabric.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use tidegate_units::random::Seed;
use tidegate_units::{ByteTime, Rate, Time};

use crate::paths::BestPaths;
use crate::port::QueueConfig;
use crate::topology::Topology;
use crate::{Change, DetourPolicy, PortChange, Routes, Routing, SharedBuffer};

/// The settings that the nodes of one tier have in common.
#[derive(Clone, Debug)]
pub struct TierConfig {
    /// For its ports, by the rate that they start with.
    pub queues: BTreeMap<Rate, QueueConfig>,
    /// Memory that a switch's ports share.
    pub shared_buffer: Option<SharedBuffer>,
    /// Where a packet goes that finds its port full, unless it is dropped.
    pub detour: Option<DetourPolicy>,
    /// From a packet's arrival until it reaches its output queue.
    pub latency: Time,
    /// A packet is dropped if this is its `ttl`-th switch.
    pub ttl: u8,
    /// How to choose among equal paths.
    pub routing: Routing,
    /// The pause that ends a flowlet.
    pub flowlet_gap: Time,
}

/// One link of a path, at its best.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hop {
    /// At the highest rate that it ever has or, if a packet may stray round it, that of `tier_best`.
    pub byte_time: ByteTime,
    /// At the highest rate that any link of its tier ever has, or `byte_time` if the topology is not uniform.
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
    /// By port and time.
    rate_changes: BTreeMap<(u32, Time), Rate>,
    has_failures: bool,
    /// Unless any path between two hosts is as good as another.
    best_paths: Option<BestPaths>,
    seed: Seed,
}

impl Network {
    /// `tiers` has an entry for each tier of the topology; the first is for the hosts' NICs.
    pub fn new(
        topology: Arc<Topology>,
        tiers: Vec<TierConfig>,
        mut changes: Vec<PortChange>,
        seed: Seed,
    ) -> Self {
        assert_eq!(tiers.len(), topology.tiers().len(), "one configuration per tier");
        changes.sort_by_key(|change| change.at);
        let mut fastest: Vec<_> = topology.links().iter().map(|link| ByteTime::new(link.rate)).collect();
        let (mut sped_up, mut rate_changes) = (HashMap::new(), BTreeMap::new());
        for &PortChange { at, port, change, .. } in &changes {
            let Change::Rate(rate) = change else { continue };
            rate_changes.insert((port, at), rate);
            if rate > topology.link(port).rate {
                let byte_time = ByteTime::new(rate);
                for best in [&mut fastest[topology.link_tier(port)], sped_up.entry(port).or_insert(byte_time)]
                {
                    *best = byte_time.min(*best);
                }
            }
        }
        let has_failures = changes.iter().any(|change| change.change == Change::Down);
        let routes = Arc::new(Routes::new(Arc::clone(&topology), |tier| tiers[tier].routing, seed));
        let network = Self {
            topology,
            tiers,
            changes,
            routes,
            fastest,
            sped_up,
            rate_changes,
            has_failures,
            best_paths: None,
            seed,
        };
        let best_paths = if network.topology.is_uniform() { None } else { BestPaths::new(&network) };
        Self { best_paths, ..network }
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

    /// The settings of each tier, from the hosts up.
    pub fn tiers(&self) -> &[TierConfig] {
        &self.tiers
    }

    /// The most priority classes that any port has.
    pub fn classes(&self) -> u8 {
        self.tiers.iter().flat_map(|tier| tier.queues.values()).map(|queue| queue.classes).max().unwrap_or(1)
    }

    /// The settings of a port's queue.
    pub fn queue(&self, port: u32) -> QueueConfig {
        self.config(self.topology.owner(port)).queues[&self.topology.link(port).rate]
    }

    /// The link that a port sends on.
    #[inline]
    pub fn hop(&self, port: u32) -> Hop {
        let (tier, peer) = (self.topology.link_tier(port), self.topology.peer(port));
        let link = self.topology.link(port);
        let delay = link.delay + self.config(peer.node).latency;
        let own_best = |port| self.sped_up.get(&port).copied().unwrap_or_else(|| ByteTime::new(link.rate));
        if !self.topology.is_uniform() {
            // One figure bounds both directions.
            let byte_time = own_best(port).min(own_best(peer.port));
            return Hop { byte_time, tier_best: byte_time, delay };
        }
        let tier_best = self.fastest[tier];
        let is_fixed = !self.sped_up.is_empty() && (tier == 0 || !self.can_stray());
        Hop { byte_time: if is_fixed { own_best(port) } else { tier_best }, tier_best, delay }
    }

    /// Paths such that no packet from `src` to `dst` finds a better one than them all. `None` if the
    /// [`Network::hop`]s of any flow between the two are such a path.
    pub fn best_paths(&self, src: u32, dst: u32) -> Option<Vec<Vec<Hop>>> {
        self.best_paths.as_ref().map(|paths| paths.between(self, src, dst))
    }

    /// Whether a link ever fails.
    pub fn has_failures(&self) -> bool {
        self.has_failures
    }

    /// Whether any switch detours packets.
    pub fn has_detours(&self) -> bool {
        self.tiers.iter().any(|tier| tier.detour.is_some())
    }

    /// Whether any switch sends one flow's packets along different paths.
    pub fn spreads(&self) -> bool {
        self.tiers.iter().any(|tier| tier.routing.spreads())
    }

    /// Whether any switch goes by the flowcells that senders number.
    pub fn has_flowcells(&self) -> bool {
        self.tiers.iter().any(|tier| tier.routing == Routing::Flowcell)
    }

    /// Whether a packet may leave the shortest paths of the intact fabric.
    pub(crate) fn can_stray(&self) -> bool {
        self.has_failures || self.has_detours()
    }

    /// The highest rate that a port ever has.
    pub fn fastest_rate(&self, port: u32) -> Rate {
        let changed = self.rate_changes.range((port, Time::ZERO)..=(port, Time::NEVER));
        changed.fold(self.topology.link(port).rate, |most, (_, &rate)| most.max(rate))
    }

    /// A port's rate at a given time.
    #[inline]
    pub fn rate_at(&self, port: u32, at: Time) -> Rate {
        if self.rate_changes.is_empty() {
            return self.topology.link(port).rate;
        }
        let changed = self.rate_changes.range((port, Time::ZERO)..=(port, at)).next_back();
        changed.map_or_else(|| self.topology.link(port).rate, |(_, &rate)| rate)
    }

    /// If not, no switch need count a packet's hops: it goes up and down once, and meets no TTL that low.
    pub(crate) fn ttl_can_expire(&self) -> bool {
        let is_low = |tier: &TierConfig| usize::from(tier.ttl) <= 2 * self.tiers.len();
        !self.topology.is_layered() || self.can_stray() || self.tiers[1..].iter().any(is_low)
    }

    /// The longest that any switch port takes to drain a full buffer of packets of `packet_bytes`.
    pub fn longest_drain(&self, packet_bytes: u16) -> Time {
        let queues = self.tiers[1..].iter().flat_map(|tier| &tier.queues);
        queues.map(|(rate, queue)| rate.time_for(queue.buffer.bytes(packet_bytes))).max().unwrap_or_default()
    }

    /// About the longest that a packet of `packet_bytes` takes from one node to the next.
    pub fn slowest_hop(&self, packet_bytes: u16) -> Time {
        let links = self.topology.typical_ports().map(|port| self.topology.link(port));
        let crossings = links.map(|link| link.delay + link.rate.time_for(packet_bytes.into()));
        self.longest_drain(packet_bytes) + crossings.max().unwrap_or_default()
    }

    /// The least time in which a packet of `smallest` bytes gets from any node to another.
    pub fn lookahead(&self, smallest: u16) -> Time {
        let hops = self.topology.typical_ports().map(|port| self.hop(port));
        hops.map(|hop| hop.delay + hop.tier_best.of(smallest)).min().unwrap_or(Time::NEVER)
    }
}
