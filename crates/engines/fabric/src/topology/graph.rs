//! Any connected graph, as a file lists it: checking it, and sorting its nodes into tiers.

use std::collections::{BTreeSet, VecDeque};

use tidegate_units::{Rate, Time};

use super::shape::{MAX_DEPTH, MAX_SEARCHED_RACKS, Plan, tree_tiers};
use super::{Blueprint, MAX_INTERFACES, Preset, layers};

/// The most switches on a path: the next would drop a packet that had the longest TTL.
const MAX_PATH_SWITCHES: u32 = u8::MAX as u32 - 1;
/// Each rate has its own queue settings, which the resolved scenario lists.
const MAX_RATES: usize = 4_096;

/// A link, with what the file says of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cable {
    /// The nodes that it joins.
    pub ends: [u32; 2],
    /// Without it, that of its tier.
    pub rate: Option<Rate>,
    /// Without it, that of its tier.
    pub delay: Option<Time>,
}

/// Nodes and links. The topology keeps the nodes' order within each rack and each tier.
#[derive(Clone, Debug, Default)]
pub struct Graph {
    /// For each node.
    pub is_host: Vec<bool>,
    /// What the file calls each node, or nothing if it names none.
    pub labels: Vec<String>,
    /// The links.
    pub cables: Vec<Cable>,
    /// For each tier of switches from the racks up, as far as the file has any.
    pub presets: Vec<Preset>,
}

/// Why a graph cannot be a topology.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Flaw {
    /// The index of a cable that shows it.
    pub cable: Option<usize>,
    /// What is wrong.
    pub problem: String,
    /// What to do about it.
    pub fix: String,
}

/// A graph whose nodes have their final numbers.
#[derive(Clone, Debug)]
pub(super) struct Arranged {
    /// Its cables have the lower end first, and are in order of that.
    pub graph: Graph,
    /// For each node.
    pub tiers: Vec<u8>,
    /// For each node, how many links lead down.
    pub downlinks: Vec<u32>,
    pub is_layered: bool,
}

impl Graph {
    /// Checks the graph and sorts its switches into tiers, by their distance from the nearest host.
    pub fn blueprint(self) -> Result<Blueprint, Flaw> {
        let mut neighbours = vec![Vec::new(); self.is_host.len()];
        for (index, &Cable { ends: [a, b], .. }) in self.cables.iter().enumerate() {
            self.check_cable(index, &neighbours)?;
            neighbours[a as usize].push(b);
            neighbours[b as usize].push(a);
        }
        let hosts: Vec<_> = (0..).zip(&self.is_host).filter_map(|(node, is)| is.then_some(node)).collect();
        let flaw = |problem, fix| Flaw { cable: None, problem, fix };
        Blueprint::check_size(hosts.len() as f64, self.cables.len() as f64)
            .map_err(|invalid| flaw(invalid.problem, invalid.fix))?;
        self.check_reach(&hosts, &neighbours)?;
        let rates: BTreeSet<_> = self.cables.iter().filter_map(|cable| cable.rate).collect();
        if rates.len() > MAX_RATES {
            let problem = format!("the links have {} different rates", rates.len());
            return Err(flaw(problem, format!("round them to at most {MAX_RATES}")));
        }

        let arranged = self.arrange(&hosts, &neighbours);
        let Arranged { graph, tiers, is_layered, .. } = &arranged;
        let racks = tiers.iter().filter(|&&tier| tier == 1).count();
        if !is_layered && racks > MAX_SEARCHED_RACKS as usize {
            let problem = format!("{racks} racks are too many for a fabric that is not a regular tree");
            return Err(flaw(problem, format!("stay within {MAX_SEARCHED_RACKS}")));
        }
        let names = match tiers[tiers.len() - 1] {
            2 => vec!["leaf", "spine"],
            depth => tree_tiers(depth.into()),
        };
        let highest = graph.cables[graph.cables.len() - 1].ends[0];
        Ok(Blueprint {
            tiers: ["host"].iter().chain(&names).map(|name| name.to_string()).collect(),
            link_tiers: usize::from(tiers[highest as usize]) + 1,
            hosts: hosts.len() as u32,
            links: graph.cables.len() as u64,
            plan: Plan::Graph(arranged),
        })
    }

    fn describe(&self, node: u32) -> String {
        let kind = if self.is_host[node as usize] { "host" } else { "switch" };
        self.labels.get(node as usize).map_or(format!("{kind} {node}"), |label| format!("{kind} {label}"))
    }

    /// `neighbours` has the cables before this one.
    fn check_cable(&self, index: usize, neighbours: &[Vec<u32>]) -> Result<(), Flaw> {
        let [a, b] = self.cables[index].ends;
        let is_host = |node: u32| self.is_host[node as usize];
        let is_full = |&end: &u32| is_host(end) && neighbours[end as usize].len() == MAX_INTERFACES as usize;
        let (problem, fix) = match [a, b].into_iter().find(is_full) {
            _ if a == b => (format!("{} is linked to itself", self.describe(a)), "remove this link"),
            Some(host) => (
                format!("{} has more than {MAX_INTERFACES} links", self.describe(host)),
                "remove some, or make it a switch",
            ),
            None if is_host(a) && is_host(b) => (
                format!("{} and {} are linked to each other", self.describe(a), self.describe(b)),
                "link each host to a switch; if this line is a title, start it with #",
            ),
            None => return Ok(()),
        };
        Err(Flaw { cable: Some(index), problem, fix: fix.into() })
    }

    fn check_reach(&self, hosts: &[u32], neighbours: &[Vec<u32>]) -> Result<(), Flaw> {
        // Hosts do not forward, and a flow with one path takes the first link of each.
        let is_first =
            |host: u32, switch: u32| !self.is_host[host as usize] || neighbours[host as usize][0] == switch;
        let by_first_links = |(node, all): (u32, &Vec<u32>)| {
            all.iter().copied().filter(|&other| is_first(node, other) && is_first(other, node)).collect()
        };
        let is_multi_homed = is_multi_homed(hosts, neighbours);
        let stray = distances(neighbours, hosts).iter().position(|&away| away == u32::MAX);
        let neighbours: &Vec<Vec<u32>> = &(0..).zip(neighbours).map(by_first_links).collect();
        // The first host may itself be the stray one.
        let mut origin = hosts[0];
        let mut away = distances(neighbours, &[origin]);
        let cut_off: Vec<_> = hosts.iter().filter(|&&host| away[host as usize] == u32::MAX).collect();
        if 2 * cut_off.len() > hosts.len() {
            origin = *cut_off[0];
            away = distances(neighbours, &[origin]);
        }
        let farthest_by = |away: &[u32]| hosts.iter().rev().copied().max_by_key(|&host| away[host as usize]);
        // The longest path is likelier to start at the rim than where the file does.
        if hosts.iter().all(|&host| away[host as usize] != u32::MAX) {
            origin = farthest_by(&away).unwrap_or(origin);
            away = distances(neighbours, &[origin]);
        }
        let farthest = farthest_by(&away).unwrap_or(origin);
        let (node, problem, fix) = match (away[farthest as usize], stray) {
            (u32::MAX, _) if is_multi_homed => (
                farthest,
                "has a first link that does not lead to that of".into(),
                "list first, for each host, a link to a network that they all share",
            ),
            (u32::MAX, _) => (farthest, "is disconnected from".into(), "link it to the rest, or remove it"),
            (_, Some(switch)) => {
                (switch as u32, "is disconnected from".into(), "link it to the rest, or remove it")
            }
            (links, None) if links - 1 > MAX_PATH_SWITCHES => {
                (farthest, format!("is {} switches away from", links - 1), "a packet crosses at most 254")
            }
            _ => return Ok(()),
        };
        Err(Flaw {
            cable: self.cables.iter().position(|cable| cable.ends.contains(&node)),
            problem: format!("{} {problem} {}", self.describe(node), self.describe(origin)),
            fix: fix.into(),
        })
    }

    /// Numbers the nodes tier by tier. Racks go in the order of their first hosts, and hosts rack by rack.
    fn arrange(mut self, hosts: &[u32], neighbours: &[Vec<u32>]) -> Arranged {
        let heights = distances(neighbours, hosts);
        let tier = |node: u32| heights[node as usize].min(MAX_DEPTH as u32) as u8;
        let mut first_host = vec![u32::MAX; neighbours.len()];
        for &host in hosts.iter().rev() {
            first_host[neighbours[host as usize][0] as usize] = host;
        }
        let rack = |node: u32| if tier(node) == 0 { neighbours[node as usize][0] } else { node };
        let mut order: Vec<_> = (0..neighbours.len() as u32).collect();
        order.sort_by_cached_key(|&node| (tier(node), first_host[rack(node) as usize]));

        let (mut number, mut downlinks) = (vec![0; order.len()], vec![0; order.len()]);
        (0..).zip(&order).for_each(|(new, &old)| number[old as usize] = new);
        let tiers: Vec<_> = order.iter().map(|&node| tier(node)).collect();
        for cable in &mut self.cables {
            let [a, b] = cable.ends.map(|end| number[end as usize]);
            cable.ends = [a.min(b), a.max(b)];
            downlinks[a.max(b) as usize] += u32::from(tiers[a as usize] != tiers[b as usize]);
        }
        // A host's links stay in the file's order.
        self.cables
            .sort_by_key(|&Cable { ends: [a, b], .. }| [a, if tiers[a as usize] == 0 { 0 } else { b }]);
        self.is_host = tiers.iter().map(|&tier| tier == 0).collect();
        self.labels =
            order.iter().filter_map(|&node| self.labels.get_mut(node as usize).map(std::mem::take)).collect();
        let is_layered =
            !is_multi_homed(hosts, neighbours) && layers::are_regular(&tiers, &downlinks, &self.cables);
        Arranged { graph: self, tiers, downlinks, is_layered }
    }
}

fn is_multi_homed(hosts: &[u32], neighbours: &[Vec<u32>]) -> bool {
    hosts.iter().any(|&host| neighbours[host as usize].len() > 1)
}

/// How many links lie between each node and the nearest of `origins`, or `u32::MAX` if there is no way.
fn distances(neighbours: &[Vec<u32>], origins: &[u32]) -> Vec<u32> {
    let mut distances = vec![u32::MAX; neighbours.len()];
    origins.iter().for_each(|&origin| distances[origin as usize] = 0);
    let mut frontier: VecDeque<_> = origins.iter().copied().collect();
    while let Some(near) = frontier.pop_front() {
        for &far in &neighbours[near as usize] {
            if distances[far as usize] == u32::MAX {
                distances[far as usize] = distances[near as usize] + 1;
                frontier.push_back(far);
            }
        }
    }
    distances
}
