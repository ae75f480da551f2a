//! The columns of each result table. `docs/results.md` describes them.

use std::collections::BTreeMap;

use arrow_array::RecordBatch;
use arrow_schema::SchemaRef;
use tidegate_fabric::port::PortUse;
use tidegate_fabric::topology::Topology;
use tidegate_packet::{DetourCount, Outcome, Simulation};
use tidegate_traffic::{FlowRecord, Group, JobRecord, Status};
use tidegate_units::Time;

use crate::table::Columns;
use crate::tiers::{per_second, utilization};
use crate::{Format, observers, traces};

/// The tables that a run may write.
pub(crate) const NAMES: [&str; 11] = [
    "flows",
    "jobs",
    "ports",
    "switches",
    "nodes",
    "throughput",
    "shares",
    "detours",
    "observations",
    "port_trace",
    "flow_trace",
];
/// The tables' columns that results of earlier releases lack.
pub(crate) const LATER_COLUMNS: [(&str, &str); 6] = [
    ("flows", "reordered"),
    ("flows", "spurious_retransmits"),
    ("flows", "merged"),
    ("flows", "detours"),
    ("ports", "detours"),
    ("switches", "detours"),
];

/// The columns of the table called `name`.
pub(crate) fn schema(name: &str) -> Option<SchemaRef> {
    let labels = &Labels::default();
    let empty = match name {
        "flows" => flows(&[], labels),
        "jobs" => jobs(&[], labels),
        "ports" => ports(&[]),
        "switches" => switches(&[]),
        "nodes" => nodes(&[], Format::default()),
        "throughput" => traces::throughput(&[], labels),
        "shares" => traces::shares(&[]),
        "detours" => detours(&[]),
        "observations" => observers::table(&[], labels),
        "port_trace" => traces::ports(&[], labels),
        "flow_trace" => traces::flows(&[], labels),
        _ => return None,
    };
    Some(empty.schema())
}

/// Names, ready for a cell.
#[derive(Default)]
pub(crate) struct Labels {
    pub groups: Vec<GroupLabels>,
    /// The two ends of each port that is sampled.
    pub probed_ports: BTreeMap<u32, (String, String)>,
    /// The switches that observers are at.
    pub observers: BTreeMap<u32, String>,
}

pub(crate) struct GroupLabels {
    pub name: String,
    pub tenant: Option<String>,
}

impl Labels {
    pub fn new(simulation: &Simulation, format: Format) -> Self {
        let (topology, cell) = (simulation.network.topology(), |text: &str| format.text(text).into_owned());
        let group = |group: &Group| GroupLabels {
            name: cell(&group.name),
            tenant: group.tenant.as_deref().map(cell),
        };
        let name = |node| cell(&topology.name(node));
        let ends = |&port: &u32| (port, (name(topology.owner(port)), name(topology.peer(port).node)));
        Self {
            groups: simulation.groups.iter().map(group).collect(),
            observers: simulation.onlookers.iter().map(|it| (it.switch, name(it.switch))).collect(),
            probed_ports: simulation.probes.iter().flat_map(|probes| &probes.ports).map(ends).collect(),
        }
    }
}

fn completion_ns(status: Status, elapsed: Time) -> Option<u64> {
    (status == Status::Finished).then(|| elapsed.as_nanos())
}

pub(crate) fn flows(rows: &[FlowRecord], labels: &Labels) -> RecordBatch {
    let group = |row: &FlowRecord| &labels.groups[usize::from(row.flow.group)];
    Columns::of(rows)
        .count("flow", |row| row.flow.id.into())
        .text("group", |row| Some(&group(row).name))
        .text("tenant", |row| group(row).tenant.as_ref())
        .optional("job", |row| row.flow.job.map(|job| job.id.into()))
        .count("src", |row| row.flow.src.into())
        .count("dst", |row| row.flow.dst.into())
        .optional("bytes", |row| row.flow.bytes)
        .count("start_ns", |row| row.flow.start.as_nanos())
        .text("status", |row| Some(row.status.name()))
        .optional("fct_ns", |row| completion_ns(row.status, row.elapsed))
        .optional("ideal_fct_ns", |row| row.ideal.map(Time::as_nanos))
        .optional("deadline_ns", |row| row.flow.deadline.map(Time::as_nanos))
        .count("delivered_bytes", |row| row.delivered_bytes)
        .count("retransmits", |row| row.retransmits)
        .count("timeouts", |row| row.timeouts)
        .count("detours", |row| row.detours)
        .count("reordered", |row| row.reordered)
        .count("spurious_retransmits", |row| row.spurious_retransmits)
        .count("merged", |row| row.merged)
        .batch()
}

pub(crate) fn jobs(rows: &[JobRecord], labels: &Labels) -> RecordBatch {
    Columns::of(rows)
        .count("job", |row| row.job.id.into())
        .text("group", |row| Some(&labels.groups[usize::from(row.group)].name))
        .count("flows", |row| row.job.flows.into())
        .count("bytes", |row| row.bytes)
        .count("start_ns", |row| row.start.as_nanos())
        .text("status", |row| Some(row.status.name()))
        .optional("jct_ns", |row| completion_ns(row.status, row.elapsed))
        .batch()
}

/// The fabric, and what it did.
pub(crate) struct Measured<'a> {
    pub topology: &'a Topology,
    /// Every node's.
    pub names: &'a [String],
    pub outcome: &'a Outcome,
}

impl Measured<'_> {
    fn name(&self, node: u32) -> Option<&String> {
        Some(&self.names[node as usize])
    }

    fn tier(&self, node: u32) -> Option<&String> {
        Some(&self.topology.tiers()[self.topology.tier_of(node)].name)
    }

    fn ports(&self, node: u32) -> impl Iterator<Item = &PortUse> {
        self.topology.ports(node).map(|port| &self.outcome.ports[port as usize])
    }
}

pub(crate) fn ports(rows: &[(u32, &Measured<'_>)]) -> RecordBatch {
    let used = |&(port, fabric): &(u32, &Measured<'_>)| fabric.outcome.ports[port as usize];
    Columns::of(rows)
        .count("port", |&(port, _)| port.into())
        .text("node", |&(port, fabric)| fabric.name(fabric.topology.owner(port)))
        .text("peer", |&(port, fabric)| fabric.name(fabric.topology.peer(port).node))
        .text("tier", |&(port, fabric)| fabric.tier(fabric.topology.owner(port)))
        .text("peer_tier", |&(port, fabric)| fabric.tier(fabric.topology.peer(port).node))
        .count("rate_bps", |&(port, fabric)| fabric.topology.link(port).rate.0)
        .count("packets", |row| used(row).packets)
        .count("bytes", |row| used(row).bytes)
        .real("utilization", |row| utilization(&used(row), row.1.outcome))
        .count("peak_queue_packets", |row| used(row).peak_packets.into())
        .count("peak_queue_bytes", |row| used(row).peak_bytes.into())
        .real("mean_queue_packets", |row| per_second(used(row).packet_seconds, row.1.outcome))
        .real("mean_queue_bytes", |row| per_second(used(row).byte_seconds, row.1.outcome))
        .count("marks", |row| used(row).marks)
        .count("drops", |row| used(row).drops)
        .count("detours", |row| used(row).detours)
        .batch()
}

/// What the topology's file calls each node.
pub(crate) fn nodes(rows: &[(u32, &Measured<'_>)], format: Format) -> RecordBatch {
    Columns::of(rows)
        .text("node", |&(node, fabric)| fabric.name(node))
        .text("tier", |&(node, fabric)| fabric.tier(node))
        .optional("host", |&(node, fabric)| (node < fabric.topology.hosts()).then_some(node.into()))
        .text("label", |&(node, fabric)| Some(format.text(&fabric.topology.labels()[node as usize])))
        .batch()
}

pub(crate) fn switches(rows: &[(u32, &Measured<'_>)]) -> RecordBatch {
    Columns::of(rows)
        .text("node", |&(switch, fabric)| fabric.name(switch))
        .text("tier", |&(switch, fabric)| fabric.tier(switch))
        .count("peak_queue_bytes", |&(switch, fabric)| {
            fabric.outcome.switch_peak_bytes[(switch - fabric.topology.hosts()) as usize]
        })
        .real("mean_queue_bytes", |&(switch, fabric)| {
            per_second(fabric.ports(switch).map(|port| port.byte_seconds).sum(), fabric.outcome)
        })
        .count("marks", |&(switch, fabric)| fabric.ports(switch).map(|port| port.marks).sum())
        .count("drops", |&(switch, fabric)| fabric.ports(switch).map(|port| port.drops).sum())
        .count("detours", |&(switch, fabric)| fabric.ports(switch).map(|port| port.detours).sum())
        .batch()
}

pub(crate) fn detours(rows: &[(DetourCount, &Measured<'_>)]) -> RecordBatch {
    Columns::of(rows)
        .text("node", |(count, fabric)| fabric.name(count.switch))
        .text("tier", |(count, fabric)| fabric.tier(count.switch))
        .count("start_ns", |(count, _)| count.start.as_nanos())
        .count("end_ns", |(count, fabric)| count.end.min(fabric.outcome.end).as_nanos())
        .count("detours", |(count, _)| count.detours)
        .batch()
}
