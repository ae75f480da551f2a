//! Which port a packet leaves a switch by.
//!
//! An intact layered topology needs no table: a switch knows the range of hosts below it. Anything else
//! uses shortest paths, searched once per destination rack when a packet first needs them.

use std::collections::{BTreeSet, VecDeque};
use std::sync::{Arc, OnceLock};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_units::random::Seed;

use crate::Label;
use crate::packet::address_in;
use crate::topology::{Topology, host_of};

/// How a switch chooses among equally short paths.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Routing {
    /// By a hash of the flow and its direction, different at every switch.
    #[default]
    Ecmp,
    /// Always the first, as in a spanning tree.
    SinglePath,
    /// At random, for each packet.
    Spray,
    /// Each in turn, for each packet of a flow.
    RoundRobin,
    /// At random, whenever a flow has paused for `flowlet_gap`.
    Flowlet,
    /// Presto: the next path for each 64 KB that a flow sends.
    Flowcell,
}

impl Routing {
    /// Whether one flow's packets take different paths.
    pub fn spreads(self) -> bool {
        !matches!(self, Self::Ecmp | Self::SinglePath)
    }
}

/// All that one switch needs to route in an intact layered topology.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Router {
    first_host: u32,
    hosts_below: u32,
    /// 2^40 divided by the hosts behind each downlink.
    per_downlink: u64,
    downlinks: u32,
    uplinks: u32,
    /// Odd and random, or else zero, which always picks the first choice.
    salt: u64,
}

impl Router {
    /// Which of `count` equal choices a flow takes, by multiply-shift hashing.
    #[inline]
    pub fn choose(&self, count: u32, key: u64) -> u32 {
        (((key.wrapping_mul(self.salt) >> 32) * u64::from(count)) >> 32) as u32
    }

    /// The port to leave by, counted from the switch's first.
    #[inline]
    pub fn next_port(&self, key: u64) -> u32 {
        let below = u64::from(host_of(key as u32).wrapping_sub(self.first_host));
        let down = (below.wrapping_mul(self.per_downlink) >> 40) as u32;
        let up = self.downlinks + self.choose(self.uplinks, key);
        std::hint::select_unpredictable(below < u64::from(self.hosts_below), down, up)
    }

    /// The same, with the uplink that `choose` picks from so many.
    #[inline]
    pub fn next_port_by(&self, key: u64, choose: impl FnOnce(u32) -> u32) -> u32 {
        let port = self.next_port(key);
        if port < self.downlinks { port } else { self.downlinks + choose(self.uplinks) }
    }
}

/// Every switch's way to every host, for one set of failed links.
#[derive(Debug)]
pub struct Routes {
    topology: Arc<Topology>,
    routers: Arc<[Router]>,
    failed: BTreeSet<u32>,
    /// Where each switch's words start in a table.
    first_word: Arc<[u32]>,
    /// For each rack, a bit for each port between switches that is on a shortest path to it.
    tables: Vec<OnceLock<Box<[u64]>>>,
}

impl Routes {
    /// The routes with every link up. `routing` gives each tier's rule.
    pub fn new(topology: Arc<Topology>, routing: impl Fn(usize) -> Routing, seed: Seed) -> Self {
        let seed = seed.named("routing");
        let router = |switch: u32| {
            let tier = topology.tier_of(switch);
            let hosts = topology.hosts_below(switch);
            let downlinks = topology.uplinks(switch).start - topology.ports(switch).start;
            Router {
                first_host: hosts.start,
                hosts_below: hosts.len() as u32,
                per_downlink: (1 << 40) / u64::from(hosts.len() as u32 / downlinks.max(1)).max(1) + 1,
                downlinks,
                uplinks: topology.uplinks(switch).len() as u32,
                salt: if routing(tier) != Routing::SinglePath {
                    seed.numbered(switch.into()).0 | 1
                } else {
                    0
                },
            }
        };
        let words = topology.switches().scan(0, |words, switch| {
            *words += trunks(&topology, switch).len().div_ceil(64) as u32;
            Some(*words)
        });
        Self {
            routers: topology.switches().map(router).collect(),
            first_word: std::iter::once(0).chain(words).collect(),
            tables: topology.tiers()[1].nodes.clone().map(|_| OnceLock::new()).collect(),
            failed: BTreeSet::new(),
            topology,
        }
    }

    /// The routes that avoid `failed`, which holds both ports of each failed link.
    pub fn avoiding(&self, mut failed: BTreeSet<u32>) -> Self {
        // There is no way round the link that an address is on.
        failed.retain(|&port| self.topology.link_tier(port) > 0);
        Self {
            topology: Arc::clone(&self.topology),
            routers: Arc::clone(&self.routers),
            first_word: Arc::clone(&self.first_word),
            tables: self.tables.iter().map(|_| OnceLock::new()).collect(),
            failed,
        }
    }

    /// The topology that they cross.
    pub fn topology(&self) -> &Topology {
        &self.topology
    }

    /// Whether they are looked up in tables rather than computed.
    #[inline]
    pub fn are_searched(&self) -> bool {
        !self.topology.is_layered() || !self.failed.is_empty()
    }

    /// The memory that the tables for every rack would take.
    pub fn table_bytes(&self) -> u64 {
        self.tables.len() as u64 * u64::from(self.first_word[self.routers.len()]) * 8
    }

    #[inline]
    pub(crate) fn router(&self, switch: u32) -> &Router {
        &self.routers[(switch - self.topology.hosts()) as usize]
    }

    /// The port by which a flow leaves a switch for the address `dst`, unless failures have left no way.
    #[inline]
    pub fn next_port(&self, switch: u32, label: Label, dst: u32) -> Option<u32> {
        let key = label.to(dst);
        self.next_port_by(switch, key, |count| self.router(switch).choose(count, key))
    }

    /// The same, where `choose` picks one from a count of equal choices.
    #[inline]
    pub(crate) fn next_port_by(&self, switch: u32, key: u64, choose: impl FnOnce(u32) -> u32) -> Option<u32> {
        if !self.are_searched() {
            return Some(self.topology.ports(switch).start + self.router(switch).next_port_by(key, choose));
        }
        let last = self.topology.peer(self.topology.access(address_in(key)));
        if switch == last.node {
            return Some(last.port);
        }
        let count = self.words(switch, last.node).iter().map(|word| word.count_ones()).sum();
        self.shortest(switch, last.node).nth(if count > 1 { choose(count) as usize } else { 0 })
    }

    /// The ports that a flow's hash leads over from the address `src` to the address `dst`, as far as it gets.
    pub fn path(&self, src: u32, dst: u32, label: Label) -> impl Iterator<Item = u32> {
        std::iter::successors(Some(self.topology.access(src)), move |&port| {
            let node = self.topology.peer(port).node;
            if node == host_of(dst) { None } else { self.next_port(node, label, dst) }
        })
    }

    /// About how many paths switches choose among between two addresses: the product of the choices along one of them.
    pub fn path_count(&self, src: u32, dst: u32) -> u32 {
        let switches = self.path(src, dst, Label::of(0)).map(|port| self.topology.peer(port).node);
        let before_last = switches.take_while(|&switch| switch != self.topology.rack_of(dst));
        let ways = before_last.map(|switch| self.ways(switch, self.choices(switch, dst).len()) as u32);
        ways.fold(1, u32::saturating_mul)
    }

    /// For each switch, a port on a shortest path to the switch `target`, if it has one.
    pub fn toward(&self, target: u32) -> Vec<Option<u32>> {
        let mut ports = vec![None; self.routers.len()];
        self.visit_outward(target, |switch, port| {
            ports[(switch - self.topology.hosts()) as usize].get_or_insert(port);
        });
        ports
    }

    /// The ports of `switch` that lie on a shortest path to `dst`, an address at another switch.
    pub fn choices(&self, switch: u32, dst: u32) -> Vec<u32> {
        if self.are_searched() {
            self.shortest(switch, self.topology.rack_of(dst)).collect()
        } else if self.topology.hosts_below(switch).contains(&host_of(dst)) {
            self.next_port(switch, Label::of(0), dst).into_iter().collect()
        } else {
            self.topology.uplinks(switch).collect()
        }
    }

    /// The ports on the shortest paths from `rack` to that of the address `dst`, by their distance from the first. If failures
    /// have left no way, the last has none.
    pub fn levels(&self, rack: u32, dst: u32) -> Vec<Vec<u32>> {
        let (mut switches, mut levels) = (vec![rack], Vec::new());
        while !switches.is_empty() && switches != [self.topology.rack_of(dst)] {
            let ports: Vec<_> = switches.iter().flat_map(|&switch| self.choices(switch, dst)).collect();
            switches = ports.iter().map(|&port| self.topology.peer(port).node).collect();
            switches.sort_unstable();
            switches.dedup();
            levels.push(ports);
        }
        levels
    }

    /// How many of `count` equal choices `switch` makes use of.
    pub(crate) fn ways(&self, switch: u32, count: usize) -> usize {
        if self.router(switch).salt == 0 { count.min(1) } else { count }
    }

    /// The ports of `switch` that lie on a shortest path to `rack`.
    #[inline]
    pub(crate) fn shortest(&self, switch: u32, rack: u32) -> impl Iterator<Item = u32> {
        let firsts = (trunks(&self.topology, switch).start..).step_by(64);
        self.words(switch, rack).iter().zip(firsts).flat_map(|(&word, first)| {
            std::iter::successors(Some(word), |word| Some(word & word.wrapping_sub(1)))
                .take_while(|&word| word != 0)
                .map(move |word| first + word.trailing_zeros())
        })
    }

    #[inline]
    fn words(&self, switch: u32, rack: u32) -> &[u64] {
        let index = |node: u32| (node - self.topology.hosts()) as usize;
        let table = self.tables[index(rack)].get_or_init(|| self.search(rack));
        &table[self.first_word[index(switch)] as usize..self.first_word[index(switch) + 1] as usize]
    }

    fn search(&self, rack: u32) -> Box<[u64]> {
        let topology = &*self.topology;
        let mut table = vec![0; self.first_word[self.routers.len()] as usize];
        self.visit_outward(rack, |switch, port| {
            let bit = port - trunks(topology, switch).start;
            let word = self.first_word[(switch - topology.hosts()) as usize] + bit / 64;
            table[word as usize] |= 1 << (bit % 64);
        });
        table.into()
    }

    /// Calls `visit` with each switch and port on a shortest path to `rack`, the nearest switches first.
    pub(crate) fn visit_outward(&self, rack: u32, mut visit: impl FnMut(u32, u32)) {
        let topology = &*self.topology;
        let index = |node: u32| (node - topology.hosts()) as usize;
        let mut distance = vec![u32::MAX; self.routers.len()];
        distance[index(rack)] = 0;
        let mut frontier = VecDeque::from([rack]);
        while let Some(near) = frontier.pop_front() {
            let farther = distance[index(near)] + 1;
            let ports = trunks(topology, near);
            let has_failed = self.failed.range(ports.clone()).next().is_some();
            for port in ports.filter(|port| !(has_failed && self.failed.contains(port))) {
                let far = topology.peer(port);
                if distance[index(far.node)] > farther {
                    distance[index(far.node)] = farther;
                    frontier.push_back(far.node);
                }
                if distance[index(far.node)] == farther {
                    visit(far.node, far.port);
                }
            }
        }
    }
}

/// A switch's ports that lead to other switches.
#[inline]
pub(crate) fn trunks(topology: &Topology, switch: u32) -> std::ops::Range<u32> {
    if topology.tier_of(switch) == 1 { topology.uplinks(switch) } else { topology.ports(switch) }
}
