//! Turning a blueprint into nodes and ports.

use tidegate_units::random::Seed;

use super::graph::Arranged;
use super::shape::{Layer, Plan};
use super::{Blueprint, Link, Node, Peer, Preset, Tier, Topology, jellyfish};

#[derive(Default)]
struct Wiring {
    tiers: Vec<Tier>,
    nodes: Vec<Node>,
    /// A node's ports are numbered in the order in which it appears here.
    cables: Vec<(u32, u32)>,
    /// By cable. Empty if the topology is uniform.
    cable_links: Vec<Link>,
    labels: Vec<String>,
}

impl Blueprint {
    /// Builds the topology. `links` has one entry for each of [`Blueprint::link_tiers`], from the hosts up;
    /// in a graph, they fill in what its cables lack.
    pub fn build(&self, mut links: Vec<Link>, seed: Seed) -> Topology {
        assert_eq!(links.len(), self.link_tiers, "one kind of link per tier");
        let mut wiring = Wiring::default();
        wiring.nodes.extend((0..self.hosts).map(|host| Node {
            first_host: host,
            hosts_below: 1,
            ..Node::default()
        }));
        wiring.close_tier(&self.tiers[0], Preset::default());
        let layered = match self.plan {
            Plan::Layers(ref layers) => {
                layers.iter().zip(&self.tiers[1..]).for_each(|(layer, name)| wiring.add_layer(*layer, name));
                true
            }
            Plan::Mesh { racks, hosts_per_rack, degree } => {
                wiring.add_layer(Layer { children: hosts_per_rack, parents: 1 }, &self.tiers[1]);
                let graph = jellyfish::regular_graph(racks, degree, seed.named("topology"));
                wiring.cables.extend(graph.into_iter().map(|(a, b)| (self.hosts + a, self.hosts + b)));
                racks == 2
            }
            Plan::Graph(ref arranged) => {
                wiring.add_switches(arranged, &self.tiers);
                links = wiring.add_cables(arranged, &links);
                arranged.is_layered
            }
        };
        wiring.finish(links, layered)
    }
}

impl Wiring {
    /// A tier is split into groups that cover the same hosts, each `width` switches wide.
    fn add_layer(&mut self, layer: Layer, name: &str) {
        let (hosts, below) = (self.tiers[0].nodes.end, &self.tiers[self.tiers.len() - 1]);
        let width_below = below.nodes.len() as u32 / (hosts / below.hosts_below);
        let (width, hosts_below) = (width_below * layer.parents, below.hosts_below * layer.children);
        for group in 0..hosts / hosts_below {
            for position in 0..width {
                let node = self.nodes.len() as u32;
                self.nodes.push(Node {
                    first_port: 0,
                    downlinks: layer.children,
                    first_host: group * hosts_below,
                    hosts_below,
                    tier: self.tiers.len() as u8,
                });
                for child_group in group * layer.children..(group + 1) * layer.children {
                    self.cables.push((
                        below.nodes.start + child_group * width_below + position / layer.parents,
                        node,
                    ));
                }
            }
        }
        self.close_tier(name, Preset::default());
    }

    /// Makes a tier of the nodes that have none yet.
    fn close_tier(&mut self, name: &str, preset: Preset) {
        let nodes = self.tiers.last().map_or(0, |below| below.nodes.end)..self.nodes.len() as u32;
        let most =
            |of: fn(&Node) -> u32| self.nodes[nodes.start as usize..].iter().map(of).max().unwrap_or(0);
        let (downlinks, hosts_below) = (most(|node| node.downlinks), most(|node| node.hosts_below));
        self.tiers.push(Tier { name: name.into(), nodes, downlinks, hosts_below, preset });
    }

    fn add_switches(&mut self, arranged: &Arranged, names: &[String]) {
        let Arranged { graph, tiers, downlinks, is_layered } = arranged;
        for (tier, name) in (0..).zip(names).skip(1) {
            let members = tiers.iter().zip(downlinks).filter(|(own, _)| **own == tier);
            self.nodes.extend(members.map(|(_, &downlinks)| Node { downlinks, tier, ..Node::default() }));
            self.close_tier(name, graph.presets.get(usize::from(tier) - 1).copied().unwrap_or_default());
        }
        let mut previous = None;
        for cable in &graph.cables {
            let child = self.nodes[cable.ends[0] as usize];
            let parent = &mut self.nodes[cable.ends[1] as usize];
            let is_first_link = previous.replace(cable.ends[0]) != Some(cable.ends[0]);
            if *is_layered || (child.tier == 0 && is_first_link) {
                if parent.hosts_below == 0 {
                    parent.first_host = child.first_host;
                }
                parent.hosts_below += child.hosts_below;
                let most = &mut self.tiers[usize::from(parent.tier)].hosts_below;
                *most = parent.hosts_below.max(*most);
            }
        }
        self.labels.clone_from(&graph.labels);
    }

    /// Returns each tier's slowest link.
    fn add_cables(&mut self, arranged: &Arranged, defaults: &[Link]) -> Vec<Link> {
        let (mut slowest, mut are_alike) = (Vec::<Link>::new(), true);
        for cable in &arranged.graph.cables {
            let tier = usize::from(arranged.tiers[cable.ends[0] as usize]);
            let Link { rate, delay } = defaults[tier];
            let link = Link { rate: cable.rate.unwrap_or(rate), delay: cable.delay.unwrap_or(delay) };
            slowest.resize(tier + 1, link);
            are_alike &= link == slowest[tier];
            if link.rate < slowest[tier].rate {
                slowest[tier] = link;
            }
            self.cables.push(cable.ends.into());
            self.cable_links.push(link);
        }
        if are_alike && arranged.is_layered {
            self.cable_links = Vec::new();
        }
        slowest
    }

    fn finish(mut self, links: Vec<Link>, layered: bool) -> Topology {
        self.nodes.push(Node::default());
        let mut next_port = vec![0; self.nodes.len()];
        for &(a, b) in &self.cables {
            next_port[a as usize] += 1;
            next_port[b as usize] += 1;
        }
        let mut ports = 0;
        for (node, next) in self.nodes.iter_mut().zip(&mut next_port) {
            node.first_port = ports;
            ports += std::mem::replace(next, ports);
        }
        let mut peers = vec![Peer::default(); ports as usize];
        let mut port_links = vec![links[0]; 2 * self.cable_links.len()];
        for (index, &(a, b)) in self.cables.iter().enumerate() {
            let [a, b] = [a, b].map(|node| {
                next_port[node as usize] += 1;
                Peer { node, port: next_port[node as usize] - 1 }
            });
            (peers[a.port as usize], peers[b.port as usize]) = (b, a);
            if let Some(&link) = self.cable_links.get(index) {
                (port_links[a.port as usize], port_links[b.port as usize]) = (link, link);
            }
        }
        let mut topology = Topology {
            planes: Vec::new(),
            tiers: self.tiers,
            links,
            port_links,
            nodes: self.nodes,
            peers,
            layered,
            labels: self.labels,
        };
        if topology.ports(topology.hosts()).start > topology.hosts() {
            topology.planes = planes(&topology);
        }
        topology
    }
}

/// For each switch, the first of those that it can reach without passing a host.
fn planes(topology: &Topology) -> Vec<u32> {
    let mut planes = vec![u32::MAX; topology.switches().len()];
    for first in topology.switches() {
        let mut found = vec![first];
        while let Some(node) = found.pop() {
            if let Some(index) = node.checked_sub(topology.hosts())
                && planes[index as usize] == u32::MAX
            {
                planes[index as usize] = first;
                found.extend(topology.ports(node).map(|port| topology.peer(port).node));
            }
        }
    }
    planes
}
