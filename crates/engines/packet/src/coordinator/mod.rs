//! The main loop.

mod measuring;
mod observing;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::{io, thread};

use tidegate_fabric::schedule::{Calendar, Layout};
use tidegate_fabric::{Detour, Loss, PortChange};
use tidegate_traffic::{Status, Workload};
use tidegate_transport::Kind;
use tidegate_units::Time;

use crate::annex::Annexes;
use crate::crew::{Crew, Site};
use crate::flows::Flows;
use crate::probe::{Sampler, Tap};
use crate::shard::{Members, Shard};
use crate::tenancy::Directory;
use crate::timeline::{Action, Timeline};
use crate::{Detours, Ending, Observer, Outage, Outcome, Reweigh, Simulation, Throughput, Totals, Tuning};

/// Events between two reports of progress.
const PROGRESS_EVENTS: usize = 200_000;
/// Throughput is measured over no fewer packets' time than this.
const INTERVAL_PACKETS: u64 = 16;

/// Runs a simulation to its end. It fails only if the observer does, or a flow list can no longer be read.
pub fn run(simulation: &Simulation, tuning: &Tuning, observer: &mut dyn Observer) -> io::Result<Outcome> {
    let network = &simulation.network;
    let mut layout = Layout::new(network, tuning.shard_ports, tuning.eager_ports);
    layout.has_marks =
        simulation.tenancy.is_some() || simulation.carriage.iter().any(|it| it.transport.is_ecn_capable());
    let annexes = Annexes::new();
    let directory = Directory::new(simulation.tenancy.as_ref());
    let shards = layout
        .shards()
        .iter()
        .map(|nodes| Shard::new(simulation, &layout, nodes.clone(), &annexes, &directory))
        .collect();
    let framings = simulation.carriage.iter().map(|carriage| carriage.transport.framing);
    let lookahead = network.lookahead(framings.clone().map(|framing| framing.ack_bytes()).min().unwrap_or(1));
    let largest = framings.map(|framing| framing.full_bytes()).max().unwrap_or(1);
    let horizon = network.slowest_hop(largest);
    let calendar = || Calendar::new(layout.shards().len(), lookahead, horizon);
    let site = Site::new(network.topology(), &layout, shards, tuning.threads, calendar);
    thread::scope(|scope| {
        let (crew, topology) = (Crew::new(&site, scope, tuning), network.topology());
        let width = crew.workers[0].out.calendar.width();
        let shortest = network.hop(0).byte_time.of(largest) * INTERVAL_PACKETS;
        let workload = Workload::new(&simulation.groups, network.seed())?;
        let origin = width * (workload.next_start().0 / width.0);
        let mut coordinator = Coordinator {
            simulation,
            layout: &layout,
            annexes: &annexes,
            observer,
            crew,
            workload,
            flows: Flows::new(simulation, &layout, &directory),
            timeline: Timeline::new(simulation),
            throughput: Throughput::new(origin, width * shortest.0.div_ceil(width.0)),
            detours: Detours::new(shortest, topology.switches().len()),
            probes: simulation.probes.as_ref().map(|probes| {
                (Sampler::new(probes, topology, &layout), Tap::new(probes, topology, &layout, &annexes))
            }),
            failed_ports: BTreeSet::new(),
            directory: &directory,
            bytes_per_flow: simulation.bytes_per_largest_flow(),
            observed_at: vec![Time::ZERO; simulation.onlookers.len()],
            shares_at: Time::ZERO,
            now: Time::ZERO,
            active: Vec::new(),
            ended: Vec::new(),
            totals: Totals::default(),
        };
        let ending = coordinator.run()?;
        coordinator.finish(ending)
    })
}

struct Coordinator<'scope, 'env, 'a, 'o> {
    simulation: &'a Simulation,
    layout: &'a Layout,
    annexes: &'a Annexes,
    observer: &'o mut dyn Observer,
    crew: Crew<'scope, 'env, 'a>,
    workload: Workload<'a>,
    flows: Flows<'a>,
    timeline: Timeline,
    throughput: Throughput,
    detours: Detours,
    probes: Option<(Sampler<'a>, Tap<'a>)>,
    failed_ports: BTreeSet<u32>,
    directory: &'a Directory,
    bytes_per_flow: u64,
    /// When the tenants' shares are next accounted for.
    shares_at: Time,
    /// When each observer's interval began.
    observed_at: Vec<Time>,
    /// Every event before this time has run.
    now: Time,
    /// The shards that have events in this step.
    active: Vec<usize>,
    ended: Vec<(Time, u32, u32)>,
    totals: Totals,
}

impl Coordinator<'_, '_, '_, '_> {
    fn run(&mut self) -> io::Result<Ending> {
        let duration = self.simulation.duration;
        let limit = duration.unwrap_or(Time::LIMIT);
        let waits_for_duration = self.simulation.lasts_its_duration();
        let mut unreported = 0;
        loop {
            if self.flows.awaited == 0 && !self.workload.has_awaited_flows() && !waits_for_duration {
                return Ok(Ending::Drained);
            }
            let due = self.crew.workers.iter().map(|worker| worker.out.calendar.next_due());
            let sample_at = self.probes.as_ref().map_or(Time::NEVER, |(sampler, _)| sampler.next_at());
            let planned = self.workload.next_start().min(self.timeline.next_at()).min(sample_at);
            let next = due.fold(planned, Time::min).max(self.now);
            if next >= limit {
                self.now = limit;
                return Ok(if duration.is_some() { Ending::Duration } else { Ending::TimeLimit });
            }
            if next >= self.throughput.next_at() {
                self.note_throughput(next);
            }
            if next >= self.shares_at {
                self.note_shares(next);
            }
            let end = self.begin_step(next, limit)?;
            while let Some(flow) = self.workload.next_before(end)? {
                let entry = self.flows.start(flow, &mut self.crew);
                self.probes.iter_mut().for_each(|(sampler, _)| sampler.on_start(entry, flow));
                // A job's flows start together, so that none is left without its record.
                if self.flow_bytes() > self.simulation.memory && self.workload.is_between_jobs() {
                    return Ok(Ending::OutOfMemory);
                }
            }
            unreported += 1 + if self.probes.is_some() { self.run_probed(end)? } else { self.run_events() };
            self.now = end;
            self.collect()?;
            if unreported >= PROGRESS_EVENTS {
                unreported = 0;
                let calendars: i64 = self.crew.workers.iter().map(|worker| worker.out.calendar.bytes()).sum();
                // Half leaves room for a buffer to double.
                if calendars as u64 > self.simulation.memory.saturating_sub(self.flow_bytes()) / 2 {
                    return Ok(Ending::OutOfMemory);
                }
                if self
                    .observer
                    .on_progress(crate::Status { now: end, flows_ended: self.flows.ended })
                    .is_break()
                {
                    return Ok(Ending::Interrupted);
                }
            }
        }
    }

    fn flow_bytes(&self) -> u64 {
        self.flows.open_count() * self.bytes_per_flow
    }

    /// Moves to the window that holds `next`, does what is due then, and returns when the step must end.
    #[inline]
    fn begin_step(&mut self, next: Time, limit: Time) -> io::Result<Time> {
        for worker in &mut self.crew.workers {
            worker.out.calendar.advance(next);
        }
        if self.timeline.next_at() <= next {
            self.act(next)?;
        }
        let calendar = &self.crew.workers[0].out.calendar;
        let end =
            (calendar.base() + calendar.width()).min(self.timeline.next_at()).min(self.shares_at).min(limit);
        for worker in &mut self.crew.workers {
            worker.out.end = end;
        }
        Ok(end)
    }

    /// Returns how many events there were.
    #[inline]
    fn run_events(&mut self) -> usize {
        let events = self.take_due();
        self.crew.run(&self.active, events);
        events
    }

    /// Fills the inboxes with the window's events, and returns how many there are.
    #[inline]
    fn take_due(&mut self) -> usize {
        let (mut events, shards, active) = (0, &mut self.crew.shards, &mut self.active);
        active.clear();
        for worker in &mut self.crew.workers {
            worker.out.calendar.take_due(|shard, chunk| {
                let inbox = &mut shards[shard].inbox;
                if inbox.is_empty() {
                    active.push(shard);
                }
                events += chunk.len();
                inbox.push(chunk);
            });
        }
        events
    }

    #[inline]
    fn gather_ended(&mut self) {
        for &shard in &self.active {
            if let Members::Hosts(hosts) = &mut self.crew.shards[shard].members
                && !hosts.ended.is_empty()
            {
                self.ended.append(&mut hosts.ended);
            }
        }
    }

    /// Gathers the step's detours and losses, then closes the flows that ended, in order of time and number.
    #[inline]
    fn collect(&mut self) -> io::Result<()> {
        for worker in 0..self.crew.workers.len() {
            while let Some(Detour { at, switch, packet }) = self.crew.workers[worker].out.detours.pop() {
                self.detours.add(at, switch);
                self.flows.on_detour(&packet, &mut self.crew);
            }
            while let Some((packet, loss)) = self.crew.workers[worker].out.losses.pop() {
                match loss {
                    Loss::Overflow => self.totals.overflowed.count(packet.bytes()),
                    Loss::Expired => self.totals.expired.count(packet.bytes()),
                    Loss::Unreachable => self.totals.unreachable.count(packet.bytes()),
                }
                self.annexes.discard(&packet);
                if packet.is_tunnelled() {
                    self.crew.hosts(self.layout.shard_of(packet.dst())).on_lost_in_tunnel(&packet);
                }
                if packet.body.kind() == Some(Kind::Datagram) {
                    let shard = self.layout.shard_of(packet.dst());
                    self.crew.hosts(shard).on_lost_datagram(self.now, &packet);
                    self.ended.append(&mut self.crew.hosts(shard).ended);
                }
            }
        }
        self.gather_ended();
        if self.ended.is_empty() {
            return Ok(());
        }
        self.ended.sort_unstable();
        for index in 0..self.ended.len() {
            let (at, _, entry) = self.ended[index];
            self.close(entry, at, Status::Failed)?;
        }
        self.ended.clear();
        Ok(())
    }

    #[cold]
    fn act(&mut self, now: Time) -> io::Result<()> {
        self.flows.settle(now, &mut self.crew);
        let failed_before = self.failed_ports.clone();
        while let Some(action) = self.timeline.pop_due(now) {
            match action {
                Action::ChangePort(change) => self.change_port(change),
                Action::Notice { port, is_down: true } => drop(self.failed_ports.insert(port)),
                Action::Notice { port, is_down: false } => drop(self.failed_ports.remove(&port)),
                Action::Outage(Outage { node, is_down, .. }) => {
                    let agents = self.crew.shards[self.layout.shard_of(node)].agents();
                    agents.into_iter().for_each(|agents| agents.arbitrators.site(node).set_down(is_down));
                }
                Action::Reweigh(Reweigh { tenant, weight, .. }) => {
                    self.directory.set_weight(tenant, weight);
                    for shard in &mut self.crew.shards {
                        if let Members::Hosts(hosts) = &mut shard.members {
                            hosts.shims.iter_mut().for_each(|shim| shim.reweigh(tenant, weight));
                        }
                    }
                }
                Action::Observe(onlooker) => {
                    self.observe(onlooker, now)?;
                    // With no flow open, there is nothing to see before the next starts.
                    let interval = self.simulation.onlookers[onlooker].interval;
                    let idle_until = if self.flows.open_count() == 0 {
                        self.workload.next_start().min(Time::LIMIT)
                    } else {
                        now
                    };
                    self.timeline.add(interval * (idle_until.max(now).0 / interval.0) + interval, action);
                }
                Action::EndWarmup => {
                    (0..self.observed_at.len()).try_for_each(|onlooker| self.observe(onlooker, now))?;
                    self.flows.end_warmup(&mut self.crew);
                    self.take_use(now);
                }
                Action::StopGroup(group) => {
                    for entry in self.flows.entries(|flow| flow.group == group) {
                        self.close(entry, now, Status::Terminated)?;
                    }
                }
            }
        }
        if self.failed_ports != failed_before {
            let routes = Arc::new(self.simulation.network.routes().avoiding(self.failed_ports.clone()));
            for shard in &mut self.crew.shards {
                if let Members::Switches(switches) = &mut shard.members {
                    switches.reroute(&routes);
                }
                shard.agents().into_iter().for_each(|agents| agents.arbitrators.reroute(&routes));
            }
            self.flows.on_reroute(&routes);
        }
        Ok(())
    }

    fn change_port(&mut self, PortChange { at, port, change, .. }: PortChange) {
        let node = self.simulation.network.topology().owner(port);
        let out = &mut self.crew.workers[0].out;
        self.crew.shards[self.layout.shard_of(node)]
            .with_port(node, port, |port, _| port.apply(at, change, out));
    }
}
