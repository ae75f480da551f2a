//! The figures that sweeps tabulate, reports plot and experiments judge.

use tidegate_units::{Bytes, QueueSize, Rate, Time};

use crate::{Completion, GroupSummary, Spread, Summary, TenantSummary, TierSummary};

/// What a figure is measured in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Unit {
    Nanoseconds,
    BitsPerSecond,
    Bytes,
    Packets,
    /// Of a whole, and shown as a percentage.
    Fraction,
    /// A count or a ratio.
    Number,
}

impl Unit {
    /// Reads a number or a quantity such as `"4.5ms"`, and says what that is measured in.
    pub fn parse(text: &str) -> Option<(f64, Self)> {
        let number =
            text.parse().ok().filter(|number: &f64| number.abs() < 1e30).map(|number| (number, Self::Number));
        let time = || text.parse().ok().map(|Time(picos)| (picos as f64 / 1e3, Self::Nanoseconds));
        let rate = || text.parse().ok().map(|Rate(bits)| (bits as f64, Self::BitsPerSecond));
        number.or_else(time).or_else(rate).or_else(|| match text.parse().ok()? {
            QueueSize::Packets(count) => Some((count as f64, Self::Packets)),
            QueueSize::Bytes(count) => Some((count as f64, Self::Bytes)),
        })
    }

    /// `value` to three or four digits, with its unit.
    pub fn show(self, value: f64) -> String {
        let digits = |value: f64| {
            let decimals = if value == 0.0 { 0.0 } else { 2.0 - value.abs().log10().floor() };
            format!("{value:.*}", if value.fract() == 0.0 { 0 } else { decimals.clamp(0.0, 9.0) as usize })
        };
        match self {
            _ if value < 0.0 => format!("-{}", self.show(-value)),
            Self::Nanoseconds => format!("{:.4}", Time::from_secs_f64(value / 1e9)),
            Self::BitsPerSecond => format!("{:.3}", Rate(value.round() as u64)),
            Self::Bytes => format!("{:.3}", Bytes(value.round() as u64)),
            Self::Packets => format!("{} pkt", digits(value)),
            Self::Fraction => format!("{:.1}%", 100.0 * value),
            Self::Number => digits(value),
        }
    }
}

/// One figure of a traffic group, or of the run that it was part of.
#[derive(Clone, Copy, Debug)]
pub struct Metric {
    /// Its column in a sweep's table.
    pub name: &'static str,
    /// Its name in prose.
    pub label: &'static str,
    /// What it is measured in.
    pub unit: Unit,
    /// Whether it is always a whole number.
    pub is_count: bool,
    /// Whether most runs have none, so that a report leaves it out where all are zero.
    pub is_rare: bool,
    read: Read,
}

#[derive(Clone, Copy, Debug)]
enum Read {
    /// Of a group's finite flows, or of one size class of them.
    Flows(fn(&Completion) -> Option<f64>),
    Group(fn(&GroupSummary) -> Option<f64>),
    /// Of a group's tenant.
    Tenant(fn(&TenantSummary) -> Option<f64>),
    Run(fn(&Summary) -> Option<f64>),
}

impl Metric {
    /// The metric with this name.
    pub fn named(name: &str) -> Option<&'static Self> {
        METRICS.iter().find(|metric| metric.name == name)
    }

    /// Whether it differs from group to group.
    pub fn is_per_group(&self) -> bool {
        !matches!(self.read, Read::Run(_))
    }

    /// Its value for one of the groups of `summary`, if it has one.
    pub fn of(&self, summary: &Summary, group: &GroupSummary) -> Option<f64> {
        match self.read {
            Read::Flows(read) => read(&group.flows),
            Read::Group(read) => read(group),
            Read::Tenant(read) => {
                read(summary.tenants.iter().find(|tenant| Some(&tenant.name) == group.tenant.as_ref())?)
            }
            Read::Run(read) => read(summary),
        }
    }

    /// How to read it from a size class's flows, if classes have it.
    pub fn by_size(&self) -> Option<fn(&Completion) -> Option<f64>> {
        if let Read::Flows(read) = self.read { Some(read) } else { None }
    }
}

const fn real(name: &'static str, label: &'static str, unit: Unit, read: Read) -> Metric {
    Metric { name, label, unit, is_count: false, is_rare: false, read }
}

const fn count(name: &'static str, label: &'static str, unit: Unit, read: Read) -> Metric {
    Metric { name, label, unit, is_count: true, is_rare: false, read }
}

const fn rare(name: &'static str, label: &'static str, read: Read) -> Metric {
    Metric { is_rare: true, ..count(name, label, Unit::Number, read) }
}

fn job_times(group: &GroupSummary) -> Option<Spread> {
    group.jobs.and_then(|jobs: Completion| jobs.time_ns)
}

fn most(summary: &Summary, figure: fn(&TierSummary) -> Option<f64>) -> Option<f64> {
    summary.tiers.iter().filter_map(figure).reduce(f64::max)
}

fn imbalance(tier: &TierSummary) -> Option<f64> {
    (tier.from != "host" && tier.to != "host" && tier.mean_utilization > 0.0)
        .then(|| tier.max_utilization / tier.mean_utilization)
}

/// Every metric. `docs/sweeps.md` describes them.
#[rustfmt::skip]
pub const METRICS: &[Metric] = {
    use Read::{Flows, Group, Run, Tenant};
    use Unit::{BitsPerSecond, Fraction, Nanoseconds, Number, Packets};
    &[
        count("flows", "Flows", Number, Group(|g| Some((g.flows.count + g.endless) as f64))),
        count("unfinished", "Unfinished flows", Number, Flows(|f| Some(f.unfinished as f64))),
        rare("terminated", "Terminated flows", Group(|g| Some(g.terminated as f64))),
        real("fct_mean_ns", "Mean completion time", Nanoseconds, Flows(|f| Some(f.time_ns?.mean))),
        real("fct_p50_ns", "Median completion time", Nanoseconds, Flows(|f| Some(f.time_ns?.p50))),
        real("fct_p95_ns", "p95 completion time", Nanoseconds, Flows(|f| Some(f.time_ns?.p95))),
        real("fct_p99_ns", "p99 completion time", Nanoseconds, Flows(|f| Some(f.time_ns?.p99))),
        real("fct_p999_ns", "p99.9 completion time", Nanoseconds, Flows(|f| Some(f.time_ns?.p999))),
        real("fct_max_ns", "Longest completion time", Nanoseconds, Flows(|f| Some(f.time_ns?.max))),
        real("slowdown_mean", "Mean slowdown", Number, Flows(|f| Some(f.slowdown?.mean))),
        real("slowdown_p50", "Median slowdown", Number, Flows(|f| Some(f.slowdown?.p50))),
        real("slowdown_p99", "p99 slowdown", Number, Flows(|f| Some(f.slowdown?.p99))),
        real("jct_mean_ns", "Mean query time", Nanoseconds, Group(|g| Some(job_times(g)?.mean))),
        real("jct_p50_ns", "Median query time", Nanoseconds, Group(|g| Some(job_times(g)?.p50))),
        real("jct_p99_ns", "p99 query time", Nanoseconds, Group(|g| Some(job_times(g)?.p99))),
        real("jct_max_ns", "Longest query time", Nanoseconds, Group(|g| Some(job_times(g)?.max))),
        real("deadlines_met", "Deadlines met", Fraction, Group(|g| g.deadlines.map(|d| d.met as f64 / d.flows as f64))),
        real("deadlines_missed", "Deadlines missed", Fraction, Group(|g| g.deadlines.map(|d| (d.flows - d.met) as f64 / d.flows as f64))),
        real("throughput_bps", "Throughput", BitsPerSecond, Group(|g| Some(g.throughput_bps))),
        real("flow_throughput_bps", "Mean throughput of a flow", BitsPerSecond, Group(|g| g.flow_throughput_bps)),
        real("fairness", "Jain's fairness index", Number, Group(|g| g.fairness)),
        real("tenant_share", "Tenant's share of the payload", Fraction, Tenant(|t| Some(t.share))),
        real("share_error", "Tenant's distance from its ideal share", Fraction, Tenant(|t| t.error.map(f64::abs))),
        real("convergence_ns", "Tenant's time to converge", Nanoseconds, Tenant(|t| Some(t.convergence_ns? as f64))),
        real("max_share_error", "Greatest distance from an ideal share", Fraction, Run(|s| s.tenants.iter().filter_map(|t| t.error.map(f64::abs)).reduce(f64::max))),
        count("retransmits", "Retransmissions", Number, Group(|g| Some(g.retransmits as f64))),
        rare("spurious_retransmits", "Needless retransmissions", Group(|g| Some(g.spurious_retransmits as f64))),
        rare("reordered", "Reordered segments", Group(|g| Some(g.reordered as f64))),
        rare("merged", "Merged segments", Group(|g| Some(g.merged as f64))),
        count("timeouts", "Timeouts", Number, Group(|g| Some(g.timeouts as f64))),
        count("drops", "Drops", Number, Run(|s| Some(s.drops as f64))),
        real("drop_rate", "Packets dropped", Fraction, Run(|s| Some(s.drops as f64 / s.packets.sent.max(1) as f64))),
        rare("ttl_drops", "Packets out of TTL", Run(|s| Some(s.ttl_drops as f64))),
        rare("detours", "Detours", Run(|s| Some(s.detours as f64))),
        rare("arbitration_messages", "Arbitration messages", Run(|s| Some(s.arbitration_messages as f64))),
        real("seen_bps", "MPTCP's throughput past the observer", BitsPerSecond, Run(|s| Some(s.observers.first()?.seen_bps))),
        real("unseen_bps", "MPTCP's throughput elsewhere", BitsPerSecond, Run(|s| Some(s.observers.first()?.unseen_bps))),
        real("inference_error", "Error of the observer's estimate", Number, Run(|s| s.observers.first()?.error())),
        real("inference_correlation", "Correlation of its estimate with the truth", Number, Run(|s| s.observers.first()?.correlation)),
        rare("priorities_obeyed", "MP_PRIOs obeyed", Run(|s| Some(s.priorities_obeyed as f64))),
        rare("priorities_refused", "MP_PRIOs refused", Run(|s| Some(s.priorities_refused as f64))),
        count("marks", "ECN marks", Number, Run(|s| Some(s.marks as f64))),
        real("max_utilization", "Use of the busiest link", Fraction, Run(|s| most(s, |t| Some(t.max_utilization)))),
        real("imbalance", "Busiest link over its tier's mean", Number, Run(|s| most(s, imbalance))),
        real("mean_queue_packets", "Longest mean queue", Packets, Run(|s| most(s, |t| t.max_mean_queue_packets))),
        count("peak_queue_packets", "Peak queue", Packets, Run(|s| most(s, |t| Some(t.peak_queue_packets.into())))),
        count("packet_hops", "Packet-hops", Number, Run(|s| Some(s.packet_hops as f64))),
        count("simulated_ns", "Simulated time", Nanoseconds, Run(|s| Some(s.simulated_ns as f64))),
        count("warnings", "Warnings", Number, Run(|s| Some(s.warnings.len() as f64))),
    ]
};
