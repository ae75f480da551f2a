//! Statistics of flows and jobs, gathered as their records come.

use tidegate_traffic::{FlowRecord, JobRecord, Status};
use tidegate_units::Time;

use crate::distribution::Distribution;
use crate::{Completion, Deadlines, GroupSummary, SizeClass};

/// The upper ends of the size classes, but for the last.
const CLASS_BYTES: [u64; 4] = [10_000, 100_000, 1_000_000, 10_000_000];
/// Slowdowns are kept as whole millionths.
const SLOWDOWN_UNIT: f64 = 1e6;

#[derive(Clone, Default)]
pub(crate) struct Times {
    unfinished: u64,
    nanos: Distribution,
    slowdown: Distribution,
}

impl Times {
    fn add(&mut self, status: Status, elapsed: Time, ideal: Option<Time>) {
        let is_finished = status == Status::Finished;
        // What has not finished would have taken at least its time so far, and at least its ideal time.
        let time = if is_finished { elapsed } else { elapsed.max(ideal.unwrap_or_default()) };
        self.unfinished += u64::from(!is_finished);
        self.nanos.add(time.as_nanos());
        if let Some(ideal) = ideal {
            self.slowdown.add((time.0 as f64 / ideal.0 as f64 * SLOWDOWN_UNIT + 0.5) as u64);
        }
    }

    fn merge(&mut self, other: &Self) {
        self.unfinished += other.unfinished;
        self.nanos.merge(&other.nanos);
        self.slowdown.merge(&other.slowdown);
    }

    pub fn completion(&mut self) -> Completion {
        let (time_ns, slowdown) = (self.nanos.spread(1.0), self.slowdown.spread(SLOWDOWN_UNIT));
        Completion { count: self.nanos.count(), unfinished: self.unfinished, time_ns, slowdown }
    }
}

/// Counts over a whole run.
#[derive(Clone, Copy, Default)]
pub(crate) struct Counts {
    pub flows: u64,
    pub unfinished: u64,
    pub endless: u64,
    pub retransmits: u64,
    pub timeouts: u64,
    pub detours: u64,
    pub reordered: u64,
    pub spurious_retransmits: u64,
    pub merged: u64,
}

impl Counts {
    pub fn add(&mut self, record: &FlowRecord) {
        self.flows += 1;
        self.endless += u64::from(record.flow.bytes.is_none());
        self.unfinished += u64::from(record.flow.bytes.is_some() && record.status != Status::Finished);
        self.retransmits += record.retransmits;
        self.timeouts += record.timeouts;
        self.detours += record.detours;
        self.reordered += record.reordered;
        self.spurious_retransmits += record.spurious_retransmits;
        self.merged += record.merged;
    }
}

/// The sums behind Jain's fairness index.
#[derive(Clone, Copy, Default)]
struct Shares {
    count: f64,
    sum: f64,
    squares: f64,
}

impl Shares {
    fn add(&mut self, share: f64) {
        self.count += 1.0;
        self.sum += share;
        self.squares += share * share;
    }

    fn fairness(self) -> Option<f64> {
        (self.sum > 0.0).then(|| self.sum * self.sum / (self.count * self.squares))
    }
}

/// One group, without the finite flows and the jobs that started in the warm-up.
#[derive(Clone, Default)]
pub(crate) struct GroupStatistics {
    /// Warm-up included.
    pub started: u64,
    counts: Counts,
    failed: u64,
    terminated: u64,
    classes: [Times; CLASS_BYTES.len() + 1],
    jobs: Times,
    deadlines: Deadlines,
    delivered_bytes: u64,
    active: Option<(Time, Time)>,
    throughputs: Shares,
    pub stalls: Stalls,
}

/// Time spent waiting for retransmission timers.
#[derive(Clone, Copy, Default)]
pub(crate) struct Stalls {
    /// Of all the flows together.
    pub stalled_seconds: f64,
    pub elapsed_seconds: f64,
    /// Flows that spent most of their time so.
    pub flows: u64,
}

impl GroupStatistics {
    pub fn add_flow(&mut self, record: &FlowRecord, warmup: Time) {
        let (flow, end) = (&record.flow, record.flow.start + record.elapsed);
        self.started += 1;
        if end > warmup {
            let (first, last) = self.active.unwrap_or((Time::NEVER, Time::ZERO));
            let (start, bytes) = (flow.start.max(warmup), record.delivered_bytes - record.warmup_bytes);
            self.active = Some((first.min(start), last.max(end)));
            self.delivered_bytes += bytes;
            if end > start {
                self.throughputs.add(bytes as f64 / (end - start).as_secs_f64());
            }
        }
        if flow.start < warmup && flow.bytes.is_some() {
            return;
        }
        self.counts.add(record);
        self.failed += u64::from(record.status == Status::Failed);
        self.stalls.stalled_seconds += record.stalled.as_secs_f64();
        self.stalls.elapsed_seconds += record.elapsed.as_secs_f64();
        self.stalls.flows += u64::from(record.stalled > record.elapsed / 2);
        let Some(bytes) = flow.bytes else { return };
        self.terminated += u64::from(record.status == Status::Terminated);
        self.classes[CLASS_BYTES.partition_point(|&most| most < bytes)].add(
            record.status,
            record.elapsed,
            record.ideal,
        );
        if let Some(deadline) = flow.deadline {
            self.deadlines.flows += 1;
            self.deadlines.met += u64::from(record.status == Status::Finished && record.elapsed <= deadline);
        }
    }

    pub fn add_job(&mut self, record: &JobRecord, warmup: Time) {
        if record.start >= warmup {
            self.jobs.add(record.status, record.elapsed, None);
        }
    }

    /// Also adds the group's flows to `all`.
    pub fn summarise(&mut self, name: &str, all: &mut Times) -> GroupSummary {
        let mut flows = Times::default();
        self.classes.iter().for_each(|class| flows.merge(class));
        all.merge(&flows);
        let sizes = self.classes.iter_mut().enumerate().map(|(class, times)| SizeClass {
            above_bytes: class.checked_sub(1).map_or(0, |below| CLASS_BYTES[below]),
            up_to_bytes: CLASS_BYTES.get(class).copied(),
            completion: times.completion(),
        });
        let seconds =
            self.active.map(|(first, last)| last.since(first).as_secs_f64()).filter(|&seconds| seconds > 0.0);
        GroupSummary {
            name: name.into(),
            tenant: None,
            flows: flows.completion(),
            sizes: sizes.filter(|class| class.completion.count > 0).collect(),
            jobs: Some(self.jobs.completion()).filter(|jobs| jobs.count > 0),
            deadlines: Some(self.deadlines).filter(|deadlines| deadlines.flows > 0),
            endless: self.counts.endless,
            failed: self.failed,
            terminated: self.terminated,
            delivered_bytes: self.delivered_bytes,
            throughput_bps: seconds.map_or(0.0, |seconds| 8.0 * self.delivered_bytes as f64 / seconds),
            fairness: self.throughputs.fairness(),
            retransmits: self.counts.retransmits,
            timeouts: self.counts.timeouts,
            detours: self.counts.detours,
            flow_throughput_bps: (self.throughputs.count > 0.0)
                .then(|| 8.0 * self.throughputs.sum / self.throughputs.count),
            reordered: self.counts.reordered,
            spurious_retransmits: self.counts.spurious_retransmits,
            merged: self.counts.merged,
        }
    }
}
