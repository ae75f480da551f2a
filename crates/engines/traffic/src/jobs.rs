//! Putting the records of flows together into those of their jobs.

use std::collections::BTreeMap;

use crate::{FlowRecord, JobRecord, Status};

/// The jobs that have seen some of their flows end, each with how many are left.
#[derive(Debug, Default)]
pub struct Jobs(BTreeMap<u32, (u32, JobRecord)>);

impl Jobs {
    /// Takes in a flow that has ended, and returns its job if it was the last.
    pub fn on_flow(&mut self, record: &FlowRecord) -> Option<JobRecord> {
        let (flow, job) = (&record.flow, record.flow.job?);
        let (start, elapsed) = (flow.start, record.elapsed);
        let empty = JobRecord { job, group: flow.group, bytes: 0, start, status: Status::Finished, elapsed };
        let (left, total) = self.0.entry(job.id).or_insert((job.flows, empty));
        let end = (total.start + total.elapsed).max(start + elapsed);
        total.start = total.start.min(start);
        total.elapsed = end - total.start;
        total.bytes = total.bytes.saturating_add(flow.bytes.unwrap_or(0));
        if total.status == Status::Finished {
            total.status = record.status;
        }
        *left -= 1;
        if *left == 0 { self.0.remove(&job.id).map(|(_, total)| total) } else { None }
    }
}
