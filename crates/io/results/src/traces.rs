//! The columns of the tables over time. `docs/results.md` and `docs/probes.md` describe them.

use arrow_array::RecordBatch;
use tidegate_packet::{FlowSample, PortSample};
use tidegate_units::Time;

use crate::shares::Interval;
use crate::table::Columns;
use crate::tables::Labels;

fn bits_per_second(bytes: u64, span: Time) -> f64 {
    8.0 * bytes as f64 / span.as_secs_f64()
}

/// Each row is a group's index, and an interval's start, end and payload.
pub(crate) fn throughput(rows: &[(usize, (Time, Time, u64))], labels: &Labels) -> RecordBatch {
    Columns::of(rows)
        .count("start_ns", |(_, (start, ..))| start.as_nanos())
        .count("end_ns", |(_, (_, end, _))| end.as_nanos())
        .text("group", |&(group, _)| Some(&labels.groups[group].name))
        .text("tenant", |&(group, _)| labels.groups[group].tenant.as_ref())
        .count("bytes", |&(_, (.., bytes))| bytes)
        .real("throughput_bps", |&(_, (start, end, bytes))| bits_per_second(bytes, end - start))
        .batch()
}

/// Each row is a tenant's name, ready for a cell, and an interval.
pub(crate) fn shares(rows: &[(&str, Interval)]) -> RecordBatch {
    Columns::of(rows)
        .count("start_ns", |(_, (start, ..))| start.as_nanos())
        .count("end_ns", |(_, (_, end, ..))| end.as_nanos())
        .text("tenant", |&(tenant, _)| Some(tenant))
        .count("bytes", |&(_, (_, _, bytes, _))| bytes)
        .count("ideal_bytes", |&(_, (.., ideal))| ideal)
        .real("throughput_bps", |&(_, (start, end, bytes, _))| bits_per_second(bytes, end - start))
        .real("ideal_bps", |&(_, (start, end, _, ideal))| bits_per_second(ideal, end - start))
        .batch()
}

pub(crate) fn ports(rows: &[PortSample], labels: &Labels) -> RecordBatch {
    Columns::of(rows)
        .count("time_ns", |row| row.at.as_nanos())
        .count("port", |row| row.port.into())
        .text("node", |row| Some(&labels.probed_ports[&row.port].0))
        .text("peer", |row| Some(&labels.probed_ports[&row.port].1))
        .count("queue_packets", |row| row.queue.0.into())
        .count("queue_bytes", |row| row.queue.1.into())
        .count("peak_queue_packets", |row| row.used.peak_packets.into())
        .real("mean_queue_packets", |row| row.used.packet_seconds / row.span.as_secs_f64())
        .real("throughput_bps", |row| bits_per_second(row.used.bytes, row.span))
        .real("utilization", |row| row.used.busy.as_secs_f64() / row.span.as_secs_f64())
        .count("marks", |row| row.used.marks)
        .count("drops", |row| row.used.drops)
        .batch()
}

pub(crate) fn flows(rows: &[FlowSample], labels: &Labels) -> RecordBatch {
    Columns::of(rows)
        .count("time_ns", |row| row.at.as_nanos())
        .count("flow", |row| row.flow.id.into())
        .text("group", |row| Some(&labels.groups[usize::from(row.flow.group)].name))
        .optional_real("window_segments", |row| Some(row.window?.segments))
        .optional("in_flight_segments", |row| Some(row.window?.in_flight))
        .optional("rtt_ns", |row| Some(row.window?.smoothed_rtt.as_nanos()))
        .real("throughput_bps", |row| bits_per_second(row.new_bytes, row.span))
        .count("delivered_bytes", |row| row.delivered_bytes)
        .count("retransmits", |row| row.retransmits)
        .batch()
}
