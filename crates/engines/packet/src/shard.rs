//! A shard: nodes that one thread runs at a time, with their events for the current window.

use std::ops::Range;

use tidegate_fabric::Switches;
use tidegate_fabric::port::{Pool, Port};
use tidegate_fabric::schedule::{Chunk, Layout, Nodes, Worker};
use tidegate_units::Time;

use crate::Simulation;
use crate::agents::{Agents, Post};
use crate::annex::Annexes;
use crate::host::Hosts;
use crate::tenancy::Directory;
use crate::wire::Body;

/// Aligned so that neighbours, which other threads may be running, share no cache line.
#[repr(align(128))]
pub(crate) struct Shard<'a> {
    index: usize,
    /// When its ports' tallies must next be folded.
    fold_at: Time,
    pub inbox: Vec<Chunk<Body>>,
    pub members: Members<'a>,
}

pub(crate) enum Members<'a> {
    Hosts(Hosts<'a>),
    Switches(Switches<Body, Agents<'a>>),
}

impl<'a> Shard<'a> {
    pub fn new(
        simulation: &'a Simulation,
        layout: &Layout,
        nodes: Range<u32>,
        annexes: &'a Annexes,
        directory: &'a Directory,
    ) -> Self {
        let index = layout.shard_of(nodes.start);
        let agents = Agents::new(simulation, nodes.clone(), annexes);
        let members = if nodes.start < simulation.network.topology().hosts() {
            Members::Hosts(Hosts::new(simulation, layout, nodes, annexes, agents, directory))
        } else {
            Members::Switches(Switches::new(&simulation.network, layout, nodes, agents))
        };
        Self { index, fold_at: Time::ZERO, inbox: Vec::new(), members }
    }

    pub fn hosts(&self) -> Option<&Hosts<'a>> {
        match &self.members {
            Members::Hosts(hosts) => Some(hosts),
            Members::Switches(_) => None,
        }
    }

    pub fn agents(&mut self) -> Option<&mut Agents<'a>> {
        match &mut self.members {
            Members::Hosts(hosts) => hosts.agents.as_mut(),
            Members::Switches(switches) => switches.agent.as_mut(),
        }
    }

    /// The observer at one of its switches.
    pub fn post(&mut self, switch: u32) -> Option<&mut Post<'a>> {
        self.agents()?.posts.iter_mut().find(|post| post.onlooker.switch == switch)
    }

    /// Calls `visit` with a port of one of its nodes, and the memory that the port draws on.
    pub fn with_port<T>(
        &mut self,
        node: u32,
        port: u32,
        visit: impl FnOnce(&mut Port<Body>, &mut Pool) -> T,
    ) -> T {
        match &mut self.members {
            Members::Hosts(hosts) => visit(hosts.port(node, port), &mut Pool::default()),
            Members::Switches(switches) => {
                let (port, pool) = switches.port(node, port);
                visit(port, pool)
            }
        }
    }

    #[inline]
    pub fn run(&mut self, worker: &mut Worker<Body>) {
        if worker.out.end > self.fold_at {
            let lifetime = match &mut self.members {
                Members::Hosts(hosts) => hosts.fold_tallies(),
                Members::Switches(switches) => switches.fold_tallies(),
            };
            self.fold_at = worker.out.calendar.base() + lifetime;
        }
        match &mut self.members {
            Members::Hosts(hosts) => worker.run(self.index, &mut self.inbox, hosts),
            Members::Switches(switches) => worker.run(self.index, &mut self.inbox, switches),
        }
    }
}
