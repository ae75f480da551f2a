//! What the coordinator reads off the nodes: for probes, over time, and at the end.

use std::io;

use tidegate_fabric::port::PortUse;
use tidegate_traffic::Status;
use tidegate_units::Time;

use super::Coordinator;
use crate::shard::Members;
use crate::{Ending, Outcome, Probed, Totals};

impl Coordinator<'_, '_, '_, '_> {
    /// Runs the step in parts, with a sample after each. Flows still close only at its end, as without probes.
    #[inline(never)]
    pub(super) fn run_probed(&mut self, end: Time) -> io::Result<usize> {
        let mut events = 0;
        loop {
            let due = self.take_due();
            let (sampler, tap) = self.probes.as_mut().expect("there are probes");
            let until = sampler.next_at().min(end);
            self.crew.workers.iter_mut().for_each(|worker| worker.out.end = until);
            tap.look(&self.active, until, &self.flows, &mut self.crew, self.observer)?;
            self.crew.run(&self.active, due);
            events += due;
            if until == end {
                return Ok(events);
            }
            sampler.sample(until, &self.flows, &mut self.crew, self.observer)?;
            self.gather_ended();
        }
    }

    /// The payload that has arrived so far, by group.
    fn payload(&self) -> Vec<u64> {
        let mut totals = vec![0; self.simulation.groups.len()];
        for hosts in self.crew.shards.iter().map_while(|shard| shard.hosts()) {
            totals.iter_mut().zip(&hosts.payload).for_each(|(total, bytes)| *total += bytes);
        }
        totals
    }

    #[cold]
    pub(super) fn note_throughput(&mut self, now: Time) {
        self.throughput.advance(now, &self.payload());
    }

    /// Nothing has happened since the first of the intervals that end by `now`.
    #[cold]
    pub(super) fn note_shares(&mut self, now: Time) {
        loop {
            self.shares_at = self.flows.accountant.as_ref().map_or(Time::NEVER, |it| it.next_at());
            if self.shares_at > now {
                return;
            }
            self.flows.settle(self.shares_at, &mut self.crew);
            self.flows.accountant.iter_mut().for_each(|accountant| accountant.advance(self.shares_at));
        }
    }

    /// Every port's use and every switch's peak since the last call.
    pub(super) fn take_use(&mut self, now: Time) -> (Vec<PortUse>, Vec<u64>) {
        let (mut ports, mut peaks) = (Vec::new(), Vec::new());
        for shard in &mut self.crew.shards {
            match &mut shard.members {
                Members::Hosts(hosts) => hosts.take_use(now, &mut ports),
                Members::Switches(switches) => switches.take_use(now, &mut ports, &mut peaks),
            }
        }
        self.probes.iter_mut().for_each(|(sampler, _)| sampler.exchange(&mut ports));
        self.totals.hops += ports.iter().map(|port| port.packets).sum::<u64>();
        self.totals.marks += ports.iter().map(|port| port.marks).sum::<u64>();
        self.totals.detours += ports.iter().map(|port| port.detours).sum::<u64>();
        (ports, peaks)
    }

    pub(super) fn finish(mut self, ending: Ending) -> io::Result<Outcome> {
        let mut probed = Probed::default();
        if let Some((sampler, tap)) = &mut self.probes {
            if sampler.is_open_at(self.now) {
                sampler.sample(self.now, &self.flows, &mut self.crew, self.observer)?;
            }
            probed = Probed { capture_capped_at: tap.capped_at, ..sampler.probed };
        }
        self.throughput.finish(self.now, self.payload());
        self.note_shares(self.now);
        self.flows.settle(self.now, &mut self.crew);
        let shares = self.flows.accountant.take().map(|accountant| accountant.finish(self.now));
        for entry in self.flows.entries(|_| true) {
            self.close(entry, self.now, Status::Open)?;
        }
        let (ports, switch_peak_bytes) = self.take_use(self.now);
        let mut totals = Totals { priorities: self.flows.priorities, ..self.totals };
        for shard in &mut self.crew.shards {
            if let Some(agents) = shard.agents() {
                totals.sent += agents.sent;
                totals.delivered += agents.delivered;
                totals.arbitration_messages += agents.arbitrators.messages;
            }
            match &shard.members {
                Members::Hosts(hosts) => {
                    hosts.sent().for_each(|sent| totals.sent += sent);
                    totals.delivered += hosts.delivered;
                    for shim in &hosts.shims {
                        totals.tunnels =
                            (totals.tunnels.0 + shim.opened, totals.tunnels.1 + shim.tunnels.len() as u64);
                    }
                    hosts.held().for_each(|packet| totals.in_flight.count(packet.bytes()));
                }
                Members::Switches(switches) => {
                    switches.held().for_each(|packet| totals.in_flight.count(packet.bytes()));
                }
            }
        }
        let on_links = self.crew.workers.iter().flat_map(|worker| worker.out.calendar.packets());
        on_links
            .filter(|packet| packet.body.kind().is_some())
            .for_each(|packet| totals.in_flight.count(packet.bytes()));
        let measured_from = if self.flows.in_warmup { Time::ZERO } else { self.simulation.warmup };
        Ok(Outcome {
            ending,
            end: self.now,
            totals,
            measured_from,
            ports,
            switch_peak_bytes,
            throughput: self.throughput,
            shares: shares.unwrap_or_default(),
            detours: self.detours,
            probed,
            threads: self.crew.threads_used(),
        })
    }
}
