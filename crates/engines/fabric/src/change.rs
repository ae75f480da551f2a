//! Links that fail, recover, pause or change rate during a run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_units::{Invalid, Rate, Time};

use crate::topology::Topology;

/// What happens to a port. A packet that it has begun to send is not affected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Change {
    /// It drops what waits and all that comes.
    Down,
    /// It works again.
    Up,
    /// It sends at this rate.
    Rate(Rate),
    /// It holds its packets for this long.
    Pause(Time),
}

/// A change to one port at one time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PortChange {
    /// When.
    pub at: Time,
    /// Which port.
    pub port: u32,
    /// What happens.
    pub change: Change,
    /// When routing learns of a failure or a recovery.
    pub noticed: Time,
}

/// A change to a link during the run: one of `state`, `rate` and `pause`.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct LinkEvent {
    /// When it happens.
    pub at: Time,
    /// The names of the link's two ends, such as `["agg-0", "core-1"]`.
    pub link: Vec<String>,
    /// Which of several links between them, from 0. Without it, all.
    pub index: Option<u32>,
    /// The link fails or recovers.
    pub state: Option<State>,
    /// The link changes to this rate.
    pub rate: Option<Rate>,
    /// The link holds its packets for this long.
    pub pause: Option<Time>,
    /// Whether a rate or a pause applies only from the first end to the second.
    #[serde(default)]
    pub one_way: bool,
    /// How long routing takes to notice a change of state.
    #[serde(default)]
    pub reroute_after: Time,
}

/// Whether something works.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum State {
    /// It works again.
    Up,
    /// It has failed, and loses what it holds and all that comes.
    Down,
}

impl LinkEvent {
    /// The change for each port that it touches.
    pub fn port_changes(&self, topology: &Topology) -> Result<Vec<PortChange>, Invalid> {
        let change = match (self.state, self.rate, self.pause) {
            (Some(_), None, None) if self.one_way => {
                return Err(Invalid::new("one_way", "a link fails in both directions", "remove this key"));
            }
            (Some(State::Down), None, None) => Change::Down,
            (Some(State::Up), None, None) => Change::Up,
            (None, Some(rate), None) => Change::Rate(rate),
            (None, None, Some(pause)) => Change::Pause(pause),
            _ => {
                return Err(Invalid::new("", "an event does one thing", "give one of state, rate and pause"));
            }
        };
        if self.state.is_none() && self.reroute_after != Time::ZERO {
            return Err(Invalid::new("reroute_after", "routes change only with state", "remove this key"));
        }
        let ends = |port| [port, topology.peer(port).port].into_iter().take(if self.one_way { 1 } else { 2 });
        let ports = self.ports(topology)?.into_iter().flat_map(ends);
        Ok(ports
            .map(|port| PortChange { at: self.at, port, change, noticed: self.at + self.reroute_after })
            .collect())
    }

    /// The first end's port on each of the links.
    fn ports(&self, topology: &Topology) -> Result<Vec<u32>, Invalid> {
        let [from, to] = &self.link[..] else {
            let fix = format!("name them, as in [\"host-0\", {:?}]", topology.name(topology.rack_of(0)));
            return Err(Invalid::new("link", "a link has two ends", fix));
        };
        let (from_node, to_node) = (topology.require("link", from)?, topology.require("link", to)?);
        let ports = topology.ports(from_node);
        let links: Vec<_> = ports.clone().filter(|&port| topology.peer(port).node == to_node).collect();
        if links.is_empty() {
            let mut peers: Vec<_> =
                ports.rev().take(8).map(|port| topology.describe(topology.peer(port).node)).collect();
            peers.reverse();
            let fix = format!("the neighbours of {from} include {}", peers.join(", "));
            return Err(Invalid::new("link", format!("{from} and {to} are not linked"), fix));
        }
        let Some(index) = self.index else { return Ok(links) };
        Invalid::unless_within("index", index, 0..=links.len() as u32 - 1)?;
        Ok(vec![links[index as usize]])
    }
}
