//! Each tenant's payload over time, beside what its ideal share would have carried.
//!
//! A flow that is open throughout an interval competes for its share there. A shorter one is taken as it came, and what it
//! delivered counts against its owner's share.

use std::cell::RefCell;

use foldhash::HashMap;
use smallvec::SmallVec;
use tidegate_fabric::{Label, Routes};
use tidegate_sharing::Limit;
use tidegate_sharing::ideal::{Owner, Problem};
use tidegate_traffic::Flow;
use tidegate_transport::mptcp::Config;
use tidegate_units::Time;
use tidegate_units::random::Seed;

use super::cuts::Cuts;
use super::{Directory, Tenancy};
use crate::{Simulation, Throughput};

/// An interval is no shorter than this many packets at line rate.
const INTERVAL_PACKETS: u64 = 800;
/// A run's duration is cut into no more than this many.
const INTERVALS: u64 = 250;
/// The numbers of limits that are no links. Ports are below these.
const CAP: u64 = 1 << 62;
const LIMIT: u64 = 1 << 63;

/// The payload that each tenant delivered in consecutive intervals, and what it ideally would have.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shares(Throughput);

impl Shares {
    /// The start, the end, the bytes and the ideal bytes of each interval, for the tenant with this index.
    pub fn of(&self, tenant: usize) -> impl Iterator<Item = (Time, Time, u64, u64)> {
        let ideals = self.0.of(2 * tenant + 1);
        self.0.of(2 * tenant).zip(ideals).map(|((start, end, bytes), (.., ideal))| (start, end, bytes, ideal))
    }
}

/// How far a flow has come.
#[derive(Clone, Copy)]
pub(crate) struct Progress {
    pub flow: Flow,
    /// The payload that had arrived when it was last looked at, and that has now.
    pub delivered: (u64, u64),
}

pub(crate) struct Accountant<'a> {
    simulation: &'a Simulation,
    tenancy: &'a Tenancy,
    directory: &'a Directory,
    shares: Throughput,
    /// By tenant: the payload so far, and then the ideal.
    totals: Vec<f64>,
    settled_at: Time,
    /// The bytes on the wire of the flows that do not compete, by link and by owner.
    fixed: HashMap<(u64, u64), u64>,
    /// Present if any flow takes many paths.
    cuts: Option<RefCell<Cuts>>,
    /// The last problem, and its answer.
    solved: (Problem, Vec<f64>),
}

impl<'a> Accountant<'a> {
    pub fn new(simulation: &'a Simulation, tenancy: &'a Tenancy, directory: &'a Directory) -> Self {
        let packet =
            simulation.carriage.iter().map(|it| it.transport.framing.full_bytes()).max().unwrap_or(1);
        let packets =
            simulation.network.topology().fastest_line_rate().time_for(INTERVAL_PACKETS * u64::from(packet));
        let least = packets.max(tenancy.control.map_or(Time::ZERO, |control| control.period));
        // A round number of them, so that they end where people put their events.
        let wanted = least.max(simulation.duration.unwrap_or_default() / INTERVALS);
        let rounds = (0..19).flat_map(|power| [1, 2, 5].map(|digit| Time(digit * 10_u64.pow(power))));
        let interval = rounds.into_iter().find(|&round| round >= wanted).unwrap_or(wanted);
        Self {
            simulation,
            tenancy,
            directory,
            shares: Throughput::new(Time::ZERO, interval),
            totals: vec![0.0; 2 * tenancy.tenants.len()],
            settled_at: Time::ZERO,
            fixed: HashMap::default(),
            cuts: (simulation.network.spreads()
                || simulation.carriage.iter().any(|it| it.transport.multipath().is_some()))
            .then(RefCell::default),
            solved: Default::default(),
        }
    }

    /// When the present interval ends.
    pub fn next_at(&self) -> Time {
        self.shares.next_at()
    }

    /// The division above the host. Under SCC a division is one owner on all hosts.
    fn owner_of(&self, flow: &Flow) -> u64 {
        let host = if self.tenancy.is_stacked() { 0 } else { flow.src };
        u64::from(self.tenancy.division_of[usize::from(flow.group)]) << 32 | u64::from(host)
    }

    fn tenant_of(&self, flow: &Flow) -> usize {
        self.tenancy.division(self.tenancy.division_of[usize::from(flow.group)]).0.tenant.into()
    }

    /// Payload over size on the wire.
    fn efficiency(&self, flow: &Flow) -> f64 {
        let framing = self.simulation.carriage[usize::from(flow.group)].transport.framing;
        f64::from(framing.mss) / f64::from(framing.full_bytes())
    }

    /// Its ports or pools of them, and then its tenant's cap if that has one. Where any flow takes many paths, all count
    /// against the pools.
    fn links(&self, flow: &Flow, routes: &Routes) -> SmallVec<[u64; 8]> {
        let Simulation { network, carriage, .. } = self.simulation;
        let (tenant, transport) = (self.tenant_of(flow), &carriage[usize::from(flow.group)].transport);
        let multipath = transport.multipath();
        let mut links = SmallVec::new();
        if !(multipath.is_some_and(|it| it.subflows(2) > 1)
            || (network.spreads() && !transport.needs().keeps_path))
        {
            links.extend(routes.path(flow.src, flow.dst, Label::of(flow.id)).map(u64::from));
        }
        if let Some(cuts) = &self.cuts {
            let uses_all = multipath.is_some_and(Config::uses_all_interfaces);
            for all in [false, true].into_iter().skip(uses_all.into()) {
                let new: Vec<_> = cuts
                    .borrow_mut()
                    .between(routes, flow.src, flow.dst, all)
                    .iter()
                    .copied()
                    .filter(|cut| !links.contains(cut))
                    .collect();
                links.extend(new);
            }
        }
        links.extend(self.tenancy.tenants[tenant].cap.map(|_| CAP | tenant as u64));
        links
    }

    /// In bytes a second.
    fn capacity(&self, link: u64) -> f64 {
        let rate = |port| self.simulation.network.rate_at(port, self.settled_at).0 as f64 / 8.0;
        match &self.cuts {
            _ if link >= CAP => {
                self.tenancy.tenants[(link - CAP) as usize].cap.map_or(0.0, |cap| cap.0 as f64 / 8.0)
            }
            Some(cuts) => cuts.borrow().ports(link).map(rate).sum(),
            None => rate(link as u32),
        }
    }

    /// The routes have changed.
    pub fn on_reroute(&mut self) {
        self.cuts.iter_mut().for_each(|cuts| cuts.get_mut().forget());
    }

    /// Takes in a flow that does not compete, such as one that has ended.
    pub fn add_fixed(&mut self, Progress { flow, delivered: (before, now) }: Progress, routes: &Routes) {
        let (tenant, owner, payload) = (self.tenant_of(&flow), self.owner_of(&flow), (now - before) as f64);
        self.totals[2 * tenant] += payload;
        self.totals[2 * tenant + 1] += payload;
        let bytes = (payload / self.efficiency(&flow)) as u64;
        self.links(&flow, routes)
            .into_iter()
            .for_each(|link| *self.fixed.entry((link, owner)).or_default() += bytes);
    }

    /// Accounts for the time up to `now`, in which weights and links have not changed.
    pub fn settle(&mut self, now: Time, open: &[Progress], routes: &Routes) {
        let (span, since) = (now.since(self.settled_at).as_secs_f64(), self.settled_at);
        let (competing, others): (Vec<_>, Vec<_>) =
            open.iter().partition(|it| it.flow.start <= since && span > 0.0);
        others.into_iter().for_each(|progress| self.add_fixed(progress, routes));
        for Progress { flow, delivered } in &competing {
            let tenant = self.tenant_of(flow);
            self.totals[2 * tenant] += (delivered.1 - delivered.0) as f64;
        }
        let bundles = self.bundles(&competing, span, routes);
        if !bundles.is_empty() {
            let problem = self.problem(&bundles, span, routes);
            if problem != self.solved.0 {
                let rates = problem.solve();
                self.solved = (problem, rates);
            }
        }
        for ((flow, _), rate) in bundles.iter().zip(&self.solved.1) {
            let (tenant, ideal) = (self.tenant_of(flow), rate * span * self.efficiency(flow));
            self.totals[2 * tenant + 1] += ideal;
        }
        self.fixed.clear();
        self.settled_at = now;
    }

    /// The flows of a group that have one path count as one. Returns one of each, and the most that they can use together.
    fn bundles(&self, competing: &[Progress], span: f64, routes: &Routes) -> Vec<(Flow, f64)> {
        let (mut bundles, mut places) = (Vec::new(), HashMap::default());
        for Progress { flow, delivered } in competing {
            let own_rate = self.simulation.carriage[usize::from(flow.group)].transport.rate;
            let left = flow.bytes.map(|bytes| (bytes - delivered.0) as f64 / self.efficiency(flow) / span);
            let most = own_rate
                .map(|rate| rate.0 as f64 / 8.0)
                .into_iter()
                .chain(left)
                .fold(f64::INFINITY, f64::min);
            let path = self.links(flow, routes).into_iter().fold(Seed(flow.dst.into()), Seed::numbered);
            let place = *places.entry((flow.group, path.0)).or_insert(bundles.len());
            bundles.extend((place == bundles.len()).then_some((*flow, 0.0)));
            bundles[place].1 += most;
        }
        bundles
    }

    fn problem(&self, bundles: &[(Flow, f64)], span: f64, routes: &Routes) -> Problem {
        let (mut problem, listing, topology) = (Problem::default(), self.directory.read(), routes.topology());
        let owner = |id: u64| {
            let (division, _) = self.tenancy.division((id >> 32) as u16);
            Owner { id, weight: listing.weights[usize::from(division.tenant)] * division.part }
        };
        for (flow, most) in bundles {
            let last_port = routes.path(flow.src, flow.dst, Label::of(flow.id)).last();
            let limit = match self.tenancy.tenants[self.tenant_of(flow)].limit(flow.src, flow.dst) {
                _ if last_port.is_none_or(|port| topology.peer(port).node != flow.dst) => Some(0.0),
                Limit::Block => Some(0.0),
                Limit::Cap(rate) => Some(rate.0 as f64 / 8.0),
                Limit::None => None,
            };
            let tunnel =
                LIMIT | (self.tenant_of(flow) as u64) << 48 | u64::from(flow.src) << 24 | u64::from(flow.dst);
            let links = self.links(flow, routes).into_iter().map(|link| (link, self.capacity(link)));
            problem.add_flow(
                owner(self.owner_of(flow)),
                *most,
                links.chain(limit.map(|rate| (tunnel, rate))),
            );
        }
        let mut fixed: Vec<_> = self.fixed.iter().collect();
        fixed.sort_unstable();
        for (&(link, id), &bytes) in fixed {
            problem.add_fixed(owner(id), bytes as f64 / span, (link, self.capacity(link)));
        }
        problem
    }

    fn whole_totals(&self) -> Vec<u64> {
        self.totals.iter().map(|bytes| bytes.round() as u64).collect()
    }

    /// Ends the intervals up to `now`, which has been settled.
    pub fn advance(&mut self, now: Time) {
        self.shares.advance(now, &self.whole_totals());
    }

    /// Ends the last interval with the run, which has been settled.
    pub fn finish(mut self, end: Time) -> Shares {
        self.shares.finish(end, self.whole_totals());
        Shares(self.shares)
    }
}
