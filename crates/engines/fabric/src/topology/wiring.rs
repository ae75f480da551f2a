//! Turning a blueprint into nodes and ports.

use tidegate_units::random::Seed;

use super::shape::{Layer, Plan};
use super::{Blueprint, Link, Node, Peer, Tier, Topology, jellyfish};

#[derive(Default)]
struct Wiring {
    tiers: Vec<Tier>,
    nodes: Vec<Node>,
    /// A node's ports are numbered in the order in which it appears here.
    cables: Vec<(u32, u32)>,
}

impl Blueprint {
    /// Builds the topology. `links` has one entry for each of [`Blueprint::link_tiers`], from the hosts up.
    pub fn build(&self, links: Vec<Link>, seed: Seed) -> Topology {
        assert_eq!(links.len(), self.link_tiers, "one kind of link per tier");
        let mut wiring = Wiring::default();
        wiring.nodes.extend((0..self.hosts).map(|host| Node { first_port: 0, first_host: host, tier: 0 }));
        wiring.tiers.push(Tier {
            name: self.tiers[0].clone(),
            nodes: 0..self.hosts,
            downlinks: 0,
            hosts_below: 1,
        });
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
        let first = self.nodes.len() as u32;
        for group in 0..hosts / hosts_below {
            for position in 0..width {
                let node = self.nodes.len() as u32;
                self.nodes.push(Node {
                    first_port: 0,
                    first_host: group * hosts_below,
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
        let nodes = first..self.nodes.len() as u32;
        self.tiers.push(Tier { name: name.into(), nodes, downlinks: layer.children, hosts_below });
    }

    fn finish(mut self, links: Vec<Link>, layered: bool) -> Topology {
        self.nodes.push(Node { first_port: 0, first_host: 0, tier: 0 });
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
        for &(a, b) in &self.cables {
            let [a, b] = [a, b].map(|node| {
                next_port[node as usize] += 1;
                Peer { node, port: next_port[node as usize] - 1 }
            });
            (peers[a.port as usize], peers[b.port as usize]) = (b, a);
        }
        Topology { tiers: self.tiers, links, nodes: self.nodes, peers, layered }
    }
}
