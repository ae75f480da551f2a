//! The columns of each result table. `docs/results.md` describes them.

use arrow_array::RecordBatch;
use tidegate_fabric::topology::Topology;
use tidegate_packet::Outcome;
use tidegate_traffic::{FlowRecord, JobRecord, Status};
use tidegate_units::Time;

use crate::table::Columns;
use crate::tiers::{per_second, utilization};

/// A group's name and tenant, ready for a cell.
pub(crate) struct Labels {
    pub name: String,
    pub tenant: Option<String>,
}

fn completion_ns(status: Status, elapsed: Time) -> Option<u64> {
    (status == Status::Finished).then(|| elapsed.as_nanos())
}

pub(crate) fn flows(rows: &[FlowRecord], groups: &[Labels]) -> RecordBatch {
    let group = |row: &FlowRecord| &groups[usize::from(row.flow.group)];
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
        .batch()
}

pub(crate) fn jobs(rows: &[JobRecord], groups: &[Labels]) -> RecordBatch {
    Columns::of(rows)
        .count("job", |row| row.job.id.into())
        .text("group", |row| Some(&groups[usize::from(row.group)].name))
        .count("flows", |row| row.job.flows.into())
        .count("bytes", |row| row.bytes)
        .count("start_ns", |row| row.start.as_nanos())
        .text("status", |row| Some(row.status.name()))
        .optional("jct_ns", |row| completion_ns(row.status, row.elapsed))
        .batch()
}

/// `names` has every node's.
pub(crate) fn ports(ports: &[u32], topology: &Topology, names: &[String], outcome: &Outcome) -> RecordBatch {
    let used = |port: &u32| &outcome.ports[*port as usize];
    let tier = |node| Some(&topology.tiers()[topology.tier_of(node)].name);
    Columns::of(ports)
        .count("port", |&port| port.into())
        .text("node", |&port| Some(&names[topology.owner(port) as usize]))
        .text("peer", |&port| Some(&names[topology.peer(port).node as usize]))
        .text("tier", |&port| tier(topology.owner(port)))
        .text("peer_tier", |&port| tier(topology.peer(port).node))
        .count("rate_bps", |&port| topology.link(port).rate.0)
        .count("packets", |port| used(port).packets)
        .count("bytes", |port| used(port).bytes)
        .real("utilization", |port| utilization(used(port), outcome))
        .count("peak_queue_packets", |port| used(port).peak_packets.into())
        .count("peak_queue_bytes", |port| used(port).peak_bytes.into())
        .real("mean_queue_packets", |port| per_second(used(port).packet_seconds, outcome))
        .real("mean_queue_bytes", |port| per_second(used(port).byte_seconds, outcome))
        .count("marks", |port| used(port).marks)
        .count("drops", |port| used(port).drops)
        .batch()
}

pub(crate) fn switches(
    switches: &[u32],
    topology: &Topology,
    names: &[String],
    outcome: &Outcome,
) -> RecordBatch {
    let ports = |switch: &u32| topology.ports(*switch).map(|port| &outcome.ports[port as usize]);
    Columns::of(switches)
        .text("node", |&switch| Some(&names[switch as usize]))
        .text("tier", |&switch| Some(&topology.tiers()[topology.tier_of(switch)].name))
        .count("peak_queue_bytes", |&switch| outcome.switch_peak_bytes[(switch - topology.hosts()) as usize])
        .real("mean_queue_bytes", |switch| {
            per_second(ports(switch).map(|port| port.byte_seconds).sum(), outcome)
        })
        .count("marks", |switch| ports(switch).map(|port| port.marks).sum())
        .count("drops", |switch| ports(switch).map(|port| port.drops).sum())
        .batch()
}
