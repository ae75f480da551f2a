//! Traffic groups, and their flows merged in order of start.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::io;
use std::ops::Range;

use tidegate_units::Time;
use tidegate_units::random::{Seed, Stream};

use crate::{Deadline, Flow, Job};

/// The most flows in one run.
pub const MAX_FLOWS: u64 = 4_000_000_000;

/// A flow as its pattern makes it, before it has a number.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Arrival {
    /// The sending host.
    pub src: u32,
    /// The receiving host.
    pub dst: u32,
    /// Its payload, or `None` if it is endless.
    pub bytes: Option<u64>,
    /// When it starts, counted from its group's start.
    pub start: Time,
    /// Its own deadline, in place of its group's.
    pub deadline: Option<Time>,
    /// Its place in a flow list.
    pub row: Option<u32>,
    /// If it begins a job: how many flows in a row, this one included, belong to it.
    pub job_flows: u32,
}

/// A group's flows in order of start. Only reading a file can fail.
pub type Arrivals = Box<dyn Iterator<Item = io::Result<Arrival>> + Send>;

/// A pattern that has been checked against a topology.
pub struct Plan {
    /// Starts the flows over; they are the same each time.
    pub arrivals: Box<dyn Fn() -> Arrivals + Send + Sync>,
    /// How many flows there are, or are expected.
    pub flows: u64,
    /// How many flows start at the same instant.
    pub burst: u64,
    /// About how many of those come from one host.
    pub burst_per_host: u64,
    /// How many flow numbers it keeps for its rows.
    pub rows: u32,
    /// Whether its flows are endless.
    pub endless: bool,
    /// The bits per second that it offers to each port, or nothing if it has no steady rate.
    pub offered: Vec<f64>,
    /// About when it offers them, counted from its group's start.
    pub active: Range<Time>,
}

impl Plan {
    /// A plan for about so many finite `flows`, which start one by one and have no steady rate.
    pub fn new<I>(flows: u64, generate: impl Fn() -> I + Send + Sync + 'static) -> Self
    where
        I: Iterator<Item = Arrival> + Send + 'static,
    {
        Self {
            arrivals: Box::new(move || Box::new(generate().map(Ok))),
            flows,
            burst: 1,
            burst_per_host: 1,
            rows: 0,
            endless: false,
            offered: Vec::new(),
            active: Time::ZERO..Time::LIMIT,
        }
    }
}

/// One `[[traffic]]`.
pub struct Group {
    /// Unique in a scenario.
    pub name: String,
    /// Whose traffic it is.
    pub tenant: Option<String>,
    /// When its pattern begins.
    pub start: Time,
    /// When it starts no more flows and its endless ones are ended.
    pub stop: Option<Time>,
    /// How long its flows may take.
    pub deadline: Option<Deadline>,
    /// Its flows.
    pub plan: Plan,
}

impl Group {
    /// The seed for all that the group called `name` draws. Other groups may come and go without changing it.
    pub fn seed(run: Seed, name: &str) -> Seed {
        run.named("traffic").named(name)
    }

    /// Whether a run without a duration waits for its flows.
    pub fn comes_to_an_end(&self) -> bool {
        !self.plan.endless || self.stop.is_some()
    }
}

/// The most bits per second that groups active at the same time offer to each port, or nothing if none has a
/// steady rate.
pub fn offered_load(groups: &[Group]) -> Vec<f64> {
    let mut edges = Vec::new();
    for group in groups.iter().filter(|group| !group.plan.offered.is_empty()) {
        let Range { start, end } = group.plan.active;
        let end = (group.start + end).min(group.stop.unwrap_or(Time::NEVER));
        edges.extend([(group.start + start, true, group), (end, false, group)]);
    }
    edges.sort_by_key(|&(at, begins, _)| (at, begins));
    let mut ports = vec![(0.0, 0.0); edges.first().map_or(0, |(_, _, group)| group.plan.offered.len())];
    for (_, begins, group) in edges {
        for ((now, most), offered) in ports.iter_mut().zip(&group.plan.offered) {
            *now += if begins { *offered } else { -offered };
            *most = f64::max(*most, *now);
        }
    }
    ports.into_iter().map(|(_, most)| most).collect()
}

struct Source<'a> {
    group: &'a Group,
    arrivals: Arrivals,
    next: Arrival,
    first_row: u32,
    deadlines: Stream,
    /// The job under way, and how many of its flows are still to come.
    job: (Job, u32),
}

/// Every group's flows in order of start; groups that tie go in their own order.
pub struct Workload<'a> {
    sources: Vec<Source<'a>>,
    queue: BinaryHeap<Reverse<(Time, u16)>>,
    /// How many groups in `queue` come to an end.
    awaited: usize,
    next_flow: u32,
    next_job: u32,
}

impl<'a> Workload<'a> {
    /// Starts every group.
    pub fn new(groups: &'a [Group], seed: Seed) -> io::Result<Self> {
        let mut workload =
            Self { sources: Vec::new(), queue: BinaryHeap::new(), awaited: 0, next_flow: 0, next_job: 0 };
        for (index, group) in (0..).zip(groups) {
            workload.sources.push(Source {
                group,
                arrivals: (group.plan.arrivals)(),
                next: Arrival::default(),
                first_row: workload.next_flow,
                deadlines: Group::seed(seed, &group.name).named("deadlines").stream(),
                job: (Job { id: 0, flows: 0 }, 0),
            });
            workload.next_flow += group.plan.rows;
            workload.refill(index)?;
        }
        Ok(workload)
    }

    /// When the next flow starts, or [`Time::NEVER`].
    #[inline]
    pub fn next_start(&self) -> Time {
        self.queue.peek().map_or(Time::NEVER, |next| next.0.0)
    }

    /// Whether a flow that a run should wait for has yet to start.
    pub fn has_awaited_flows(&self) -> bool {
        self.awaited > 0
    }

    /// Whether every job that has begun has started all its flows.
    pub fn is_between_jobs(&self) -> bool {
        self.sources.iter().all(|source| source.job.1 == 0)
    }

    /// The next flow, if it starts before `end`.
    #[inline]
    pub fn next_before(&mut self, end: Time) -> io::Result<Option<Flow>> {
        if self.next_start() < end { self.pop().map(Some) } else { Ok(None) }
    }

    fn pop(&mut self) -> io::Result<Flow> {
        let Reverse((start, group)) = self.queue.pop().expect("a flow is due");
        let source = &mut self.sources[usize::from(group)];
        self.awaited -= usize::from(source.group.comes_to_an_end());
        let Arrival { src, dst, bytes, deadline, row, job_flows, .. } = source.next;
        let id = row.map_or(self.next_flow, |row| source.first_row + row);
        self.next_flow = (self.next_flow.checked_add(row.is_none().into()))
            .ok_or_else(|| io::Error::other("the run has used up its flow numbers"))?;
        if job_flows > 0 {
            source.job = (Job { id: self.next_job, flows: job_flows }, job_flows);
            self.next_job += 1;
        }
        let job = (source.job.1 > 0).then_some(source.job.0);
        source.job.1 = source.job.1.saturating_sub(1);
        let drawn = source.group.deadline.map(|deadline| deadline.sample(&mut source.deadlines));
        self.refill(group)?;
        Ok(Flow { id, group, src, dst, bytes, start, deadline: deadline.or(drawn), job })
    }

    fn refill(&mut self, index: u16) -> io::Result<()> {
        let source = &mut self.sources[usize::from(index)];
        let Some(next) = source.arrivals.next().transpose()? else { return Ok(()) };
        let start = source.group.start + next.start;
        if source.group.stop.is_none_or(|stop| start < stop) {
            source.next = next;
            self.awaited += usize::from(source.group.comes_to_an_end());
            self.queue.push(Reverse((start, index)));
        }
        Ok(())
    }
}
