//! A shard: nodes that one thread runs at a time, with their events for the current window.

use std::ops::Range;

use tidegate_fabric::schedule::{Chunk, Layout, Nodes, Worker};
use tidegate_fabric::{Network, Switches};

use tidegate_units::Time;

use crate::annex::Annexes;
use crate::host::Hosts;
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
    Switches(Switches<Body>),
}

impl<'a> Shard<'a> {
    pub fn new(network: &Network, layout: &Layout, nodes: Range<u32>, annexes: &'a Annexes) -> Self {
        let index = layout.shard_of(nodes.start);
        let members = if nodes.start < network.topology().hosts() {
            Members::Hosts(Hosts::new(network, layout, nodes, annexes))
        } else {
            Members::Switches(Switches::new(network, layout, nodes))
        };
        Self { index, fold_at: Time::ZERO, inbox: Vec::new(), members }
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
