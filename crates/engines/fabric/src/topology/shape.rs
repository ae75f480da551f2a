//! The kinds of topology that a scenario can ask for, and their limits.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_units::Invalid;

use super::MAX_INTERFACES;
use super::graph::Arranged;

/// The most hosts in a topology.
pub const MAX_HOSTS: u32 = 1 << 20;
/// The most links in a topology.
pub const MAX_LINKS: u64 = 1 << 24;
/// The most tiers of switches.
pub(super) const MAX_DEPTH: usize = 8;
/// Shortest paths in a graph that is not layered take a table of racks by switches.
pub(super) const MAX_SEARCHED_RACKS: u32 = 16_384;

/// `[topology]` without its rates and delays. The variant is its `kind`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Shape {
    /// One switch. Its tier is `switch`.
    Star {
        /// How many hosts it has.
        hosts: u32,
    },
    /// Two switches and one link between them. Their tier is `switch`.
    Dumbbell {
        /// How many hosts there are in all; the first half is on the left.
        hosts: u32,
    },
    /// A tree with one root. Its tiers are `edge`, `agg`, `agg2`... and `core`.
    Tree {
        /// Children per switch, from the root down; the last entry is hosts per rack.
        fanout: Vec<u32>,
    },
    /// Every leaf linked to every spine. Its tiers are `leaf` and `spine`.
    LeafSpine {
        /// How many racks there are.
        leaves: u32,
        /// How many uplinks each rack has.
        spines: u32,
        /// How many hosts each rack has.
        hosts_per_leaf: u32,
    },
    /// Three tiers in `k` pods (Al-Fares et al., 2008): `edge`, `agg` and `core`.
    FatTree {
        /// Ports per switch.
        k: u32,
        /// Hosts per uplink of an edge switch.
        #[serde(default = "one")]
        oversubscription: f64,
    },
    /// Racks linked at random (Singla et al., 2012). Their tier is `switch`.
    Jellyfish {
        /// How many racks there are.
        switches: u32,
        /// How many other racks each is linked to.
        degree: u32,
        /// How many hosts each rack has.
        hosts_per_switch: u32,
    },
}

fn one() -> f64 {
    1.0
}

/// One tier of switches in an extended generalised fat tree (Öhring et al., 1995).
#[derive(Clone, Copy, Debug)]
pub(super) struct Layer {
    /// Ports down from each of its switches.
    pub children: u32,
    /// Ports up from each node of the tier below.
    pub parents: u32,
}

#[derive(Clone, Debug)]
pub(super) enum Plan {
    /// From the hosts up.
    Layers(Vec<Layer>),
    /// One tier of racks, linked to each other.
    Mesh { racks: u32, hosts_per_rack: u32, degree: u32 },
    /// Link by link.
    Graph(Arranged),
}

/// A shape that has been checked and measured, but not yet built.
#[derive(Clone, Debug)]
pub struct Blueprint {
    pub(super) plan: Plan,
    /// The tiers' names, from the hosts up.
    pub tiers: Vec<String>,
    /// How many tiers have links of their own: all but the top one of a layered shape.
    pub link_tiers: usize,
    /// How many hosts it has.
    pub hosts: u32,
    /// How many links it has.
    pub links: u64,
}

impl Blueprint {
    /// As [`super::Topology::labels`] will be.
    pub fn labels(&self) -> &[String] {
        if let Plan::Graph(arranged) = &self.plan { &arranged.graph.labels } else { &[] }
    }

    /// The same fabric `planes` times over, with a link from each host to each copy.
    pub fn in_planes(mut self, planes: u32) -> Result<Self, Invalid> {
        Invalid::unless_within("planes", planes, 1..=MAX_INTERFACES)?;
        match &mut self.plan {
            _ if planes == 1 => {}
            Plan::Layers(layers) => layers[0].parents = planes,
            Plan::Mesh { .. } | Plan::Graph(_) => {
                let fix =
                    "use a star, a tree, a leaf-spine or a fat-tree, or list each host's links in a file";
                return Err(Invalid::new("planes", "this kind of topology has one plane", fix));
            }
        }
        self.links *= u64::from(planes);
        Self::check_size(self.hosts.into(), self.links as f64)?;
        Ok(self)
    }

    /// Checks the counts against the limits. They are real numbers, as a product may overflow a whole one.
    pub fn check_size(hosts: f64, links: f64) -> Result<(), Invalid> {
        if hosts < 2.0 {
            let problem = if hosts < 1.0 {
                "there are no hosts"
            } else {
                "this leaves one host, with nobody to send to"
            };
            return Err(Invalid::new("", problem, "make room for two"));
        }
        if hosts > MAX_HOSTS.into() || links > MAX_LINKS as f64 {
            let problem = format!("{hosts} hosts and {links} links are too big for memory");
            return Err(Invalid::new(
                "",
                problem,
                format!("stay within {MAX_HOSTS} hosts and {MAX_LINKS} links"),
            ));
        }
        Ok(())
    }
}

impl Shape {
    /// Checks that the shape can be built.
    pub fn blueprint(&self) -> Result<Blueprint, Invalid> {
        let count = |key, value, least| Invalid::unless_within(key, value, least..=MAX_HOSTS);
        let layer = |children, parents| Layer { children, parents };
        match *self {
            Self::Star { hosts } => {
                count("hosts", hosts, 2)?;
                measure("hosts", &["switch"], Plan::Layers(vec![layer(hosts, 1)]))
            }
            Self::Dumbbell { hosts } => {
                count("hosts", hosts, 2)?;
                require_even("hosts", hosts, "the two sides have the same number of hosts")?;
                measure("hosts", &["switch"], Plan::Mesh { racks: 2, hosts_per_rack: hosts / 2, degree: 1 })
            }
            Self::Tree { ref fanout } => tree(fanout),
            Self::LeafSpine { leaves, spines, hosts_per_leaf } => {
                count("leaves", leaves, 1)?;
                count("spines", spines, 1)?;
                count("hosts_per_leaf", hosts_per_leaf, 1)?;
                let layers = vec![layer(hosts_per_leaf, 1), layer(leaves, spines)];
                measure("leaves", &["leaf", "spine"], Plan::Layers(layers))
            }
            Self::FatTree { k, oversubscription } => {
                count("k", k, 2)?;
                require_even("k", k, "a fat-tree switch has half its ports up and half down")?;
                Invalid::unless_within("oversubscription", oversubscription, 0.001..=1000.0)?;
                let rack = f64::from(k / 2) * oversubscription;
                if (rack - rack.round()).abs() > 1e-6 {
                    let problem = format!("each rack would have {rack} hosts");
                    let fix = format!("choose a value whose product with {} is whole", k / 2);
                    return Err(Invalid::new("oversubscription", problem, fix));
                }
                let layers = vec![layer(rack.round() as u32, 1), layer(k / 2, k / 2), layer(k, k / 2)];
                measure("k", &["edge", "agg", "core"], Plan::Layers(layers))
            }
            Self::Jellyfish { switches, degree, hosts_per_switch } => {
                Invalid::unless_within("switches", switches, 2..=MAX_SEARCHED_RACKS)?;
                count("hosts_per_switch", hosts_per_switch, 1)?;
                check_degree(switches, degree)?;
                let plan = Plan::Mesh { racks: switches, hosts_per_rack: hosts_per_switch, degree };
                measure("switches", &["switch"], plan)
            }
        }
    }
}

fn require_even(key: &str, value: u32, reason: &str) -> Result<(), Invalid> {
    if value.is_multiple_of(2) {
        return Ok(());
    }
    let fix = format!("use {} or {}", value - 1, value + 1);
    Err(Invalid::new(key, format!("{value} is odd, but {reason}"), fix))
}

fn check_degree(switches: u32, degree: u32) -> Result<(), Invalid> {
    let least = 2.min(switches - 1);
    if degree < least {
        let problem = format!("a degree of {degree} leaves hosts disconnected");
        return Err(Invalid::new("degree", problem, format!("use at least {least}")));
    }
    Invalid::unless_within("degree", degree, least..=switches - 1)?;
    if switches % 2 == 1 {
        require_even("degree", degree, "so is the number of switches, and every link has two ends")?;
    }
    Ok(())
}

fn tree(fanout: &[u32]) -> Result<Blueprint, Invalid> {
    if !(1..=MAX_DEPTH).contains(&fanout.len()) {
        let problem = format!("a tree cannot have {} tiers of switches", fanout.len());
        return Err(Invalid::new("fanout", problem, format!("list 1 to {MAX_DEPTH}, such as [2, 2, 40]")));
    }
    for (index, &children) in fanout.iter().enumerate() {
        Invalid::unless_within(&format!("fanout.{index}"), children, 1..=MAX_HOSTS)?;
    }
    let layers = fanout.iter().rev().map(|&children| Layer { children, parents: 1 }).collect();
    measure("fanout", &tree_tiers(fanout.len()), Plan::Layers(layers))
}

/// The names of `depth` tiers of switches, from the racks up.
pub(super) fn tree_tiers(depth: usize) -> Vec<&'static str> {
    const MIDDLE: [&str; MAX_DEPTH - 2] = ["agg", "agg2", "agg3", "agg4", "agg5", "agg6"];
    if depth == 1 { vec!["switch"] } else { [&["edge"], &MIDDLE[..depth - 2], &["core"]].concat() }
}

/// Counts hosts and links, and blames `key` if there are too many.
fn measure(key: &str, switch_tiers: &[&str], plan: Plan) -> Result<Blueprint, Invalid> {
    let (hosts, links, link_tiers) = match &plan {
        Plan::Layers(layers) => {
            let hosts: f64 = layers.iter().map(|layer| f64::from(layer.children)).product();
            let (mut nodes, mut links) = (hosts, 0.0);
            for layer in layers {
                links += nodes * f64::from(layer.parents);
                nodes = nodes * f64::from(layer.parents) / f64::from(layer.children);
            }
            (hosts, links, layers.len())
        }
        &Plan::Mesh { racks, hosts_per_rack, degree } => {
            let hosts = f64::from(racks) * f64::from(hosts_per_rack);
            (hosts, hosts + f64::from(racks) * f64::from(degree) / 2.0, 2)
        }
        Plan::Graph(_) => unreachable!("a graph measures itself"),
    };
    Blueprint::check_size(hosts, links).map_err(|invalid| Invalid { key: key.into(), ..invalid })?;
    let tiers = ["host"].iter().chain(switch_tiers).map(|name| name.to_string()).collect();
    Ok(Blueprint { plan, tiers, link_tiers, hosts: hosts as u32, links: links as u64 })
}
