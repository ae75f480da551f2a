//! The nodes and ports of the `ports` table.

use std::collections::VecDeque;
use std::io;

use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use crate::stored::Run;

/// What went through a port, or several.
#[derive(Clone, Copy, Default)]
pub(super) struct Load {
    pub ports: u32,
    pub utilization: f64,
    pub drops: f64,
    pub peak_queue: f64,
    pub detours: f64,
}

impl Load {
    pub fn add(&mut self, other: &Self) {
        self.ports += other.ports;
        self.utilization = self.utilization.max(other.utilization);
        self.drops += other.drops;
        self.detours += other.detours;
        self.peak_queue = self.peak_queue.max(other.peak_queue);
    }
}

pub(super) struct Port {
    pub node: usize,
    pub peer: usize,
    pub load: Load,
    pub rate_bps: f64,
    pub mean_queue: f64,
    pub marks: f64,
}

#[derive(Default)]
pub(super) struct Graph {
    /// Each node's name and, if it has ports, its tier.
    nodes: IndexMap<String, Option<usize>, RandomState>,
    tiers: IndexSet<String>,
    /// In order of node.
    pub ports: Vec<Port>,
    /// The nodes that have ports, in the table's order: hosts first, rack by rack.
    pub order: Vec<usize>,
}

const NUMBERS: [&str; 7] =
    ["utilization", "drops", "peak_queue_packets", "rate_bps", "mean_queue_packets", "marks", "detours"];

impl Graph {
    pub fn read(run: &Run<'_>) -> io::Result<Self> {
        let mut graph = Self::default();
        run.scan("ports", &[&NUMBERS[..], &["node", "peer", "tier"]].concat(), |batch| {
            let [nodes, peers, tiers] = ["node", "peer", "tier"].map(|name| batch.texts(name));
            let (numbers, mut node) = (NUMBERS.map(|name| batch.numbers(name)), 0);
            for row in batch.rows() {
                if row == 0 || nodes.at(row) != nodes.at(row - 1) {
                    node = graph.owner(run.node_name(nodes.at(row)), tiers.at(row));
                }
                let [utilization, drops, peak_queue, rate_bps, mean_queue, marks, detours] =
                    numbers.map(|cells| cells.at(row));
                let (load, peer) = (
                    Load { ports: 1, utilization, drops, peak_queue, detours },
                    graph.node(run.node_name(peers.at(row))),
                );
                graph.ports.push(Port { node, peer, load, rate_bps, mean_queue, marks });
            }
        })?;
        graph.ports.retain(|port| graph.nodes[port.peer].is_some());
        Ok(graph)
    }

    fn node(&mut self, name: &str) -> usize {
        self.nodes.get_index_of(name).unwrap_or_else(|| self.nodes.insert_full(name.into(), None).0)
    }

    fn owner(&mut self, name: &str, tier: &str) -> usize {
        let node = self.node(name);
        let tier = self.tiers.get_index_of(tier).unwrap_or_else(|| self.tiers.insert_full(tier.into()).0);
        if self.nodes[node].replace(tier).is_none() {
            self.order.push(node);
        }
        node
    }

    pub fn name(&self, node: usize) -> &str {
        self.nodes.get_index(node).map_or("", |(name, _)| name)
    }

    pub fn tier(&self, node: usize) -> &str {
        self.nodes[node].map_or("", |tier| &self.tiers[tier])
    }

    pub fn is_host(&self, node: usize) -> bool {
        self.nodes[node] == Some(0)
    }

    pub fn neighbours(&self) -> Vec<Vec<usize>> {
        let mut neighbours = vec![Vec::new(); self.nodes.len()];
        self.ports.iter().for_each(|port| neighbours[port.node].push(port.peer));
        neighbours
    }

    /// Each node's distance from the nearest host, or 1 if it reaches none.
    pub fn levels(&self, neighbours: &[Vec<usize>]) -> Vec<usize> {
        let mut levels: Vec<_> = (0..self.nodes.len()).map(|node| self.is_host(node).then_some(0)).collect();
        let mut queue: VecDeque<_> =
            self.order.iter().filter(|&&node| self.is_host(node)).map(|&node| (node, 0)).collect();
        while let Some((node, level)) = queue.pop_front() {
            for &peer in &neighbours[node] {
                if levels[peer].is_none() {
                    levels[peer] = Some(level + 1);
                    queue.push_back((peer, level + 1));
                }
            }
        }
        levels.into_iter().map(|level| level.unwrap_or(1)).collect()
    }
}
