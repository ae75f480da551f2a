//! Flows given one by one, as in a file.

use std::io;
use std::sync::Arc;

use tidegate_fabric::Label;
use tidegate_units::Time;

use crate::pattern::Context;
use crate::{Arrival, Arrivals, Plan};

/// With fewer flows than this a port's load says more about chance than about a rate.
const FLOWS_FOR_A_RATE: u32 = 50;

/// What one pass over a list finds out. It keeps no flows, so a list in order is never held in memory.
pub struct Survey<'a> {
    context: &'a Context<'a>,
    rows: u32,
    previous: Time,
    in_order: bool,
    first: Time,
    last: Time,
    /// The current and the longest run of rows that start together.
    together: (u64, u64),
    /// The flows and the bits that cross each port.
    crossing: Vec<(u32, f64)>,
}

impl<'a> Survey<'a> {
    /// An empty survey.
    pub fn new(context: &'a Context<'a>) -> Self {
        Self {
            context,
            rows: 0,
            previous: Time::ZERO,
            in_order: true,
            first: Time::NEVER,
            last: Time::ZERO,
            together: (0, 0),
            crossing: vec![(0, 0.0); context.routes.topology().port_count() as usize],
        }
    }

    /// Takes in the next row.
    pub fn add(&mut self, flow: &Arrival) {
        let run = if flow.start == self.previous { self.together.0 + 1 } else { 1 };
        self.together = (run, self.together.1.max(run));
        self.in_order &= flow.start >= self.previous;
        (self.previous, self.first, self.last) =
            (flow.start, self.first.min(flow.start), self.last.max(flow.start));
        let (bytes, framing) = (flow.bytes.unwrap_or(0), self.context.framing);
        let bits = 8.0 * (bytes as f64 + framing.cut(bytes).0 as f64 * f64::from(framing.header));
        for port in self.context.routes.path(flow.src, flow.dst, Label::of(self.rows)) {
            let (flows, total) = &mut self.crossing[port as usize];
            (*flows, *total) = (*flows + 1, *total + bits);
        }
        self.rows += 1;
    }

    /// The memory that the plan will take: a list out of order must be sorted.
    pub fn memory_bytes(&self) -> u64 {
        if self.in_order { 0 } else { u64::from(self.rows) * size_of::<Arrival>() as u64 }
    }

    /// The plan for the list, which `reread` goes through again from its first row.
    pub fn into_plan(self, reread: impl Fn() -> Arrivals + Send + Sync + 'static) -> io::Result<Plan> {
        let span = self.last.since(self.first).as_secs_f64();
        let rate = |&(flows, bits): &(u32, f64)| if flows >= FLOWS_FOR_A_RATE { bits / span } else { 0.0 };
        let offered = if span > 0.0 { self.crossing.iter().map(rate).collect() } else { Vec::new() };
        let hosts = self.context.hosts() as usize;
        let senders = self.crossing[..hosts].iter().filter(|(flows, _)| *flows > 0).count();
        let arrivals: Box<dyn Fn() -> Arrivals + Send + Sync> = if self.in_order {
            Box::new(reread)
        } else {
            let mut flows = reread().collect::<io::Result<Vec<_>>>()?;
            flows.sort_unstable_by_key(|flow| (flow.start, flow.row));
            let flows = Arc::new(flows);
            Box::new(move || {
                let flows = Arc::clone(&flows);
                Box::new((0..flows.len()).map(move |index| Ok(flows[index])))
            })
        };
        Ok(Plan {
            arrivals,
            flows: self.rows.into(),
            burst: self.together.1,
            burst_per_host: self.together.1.div_ceil(senders.max(1) as u64),
            rows: self.rows,
            endless: false,
            offered,
            active: self.first..self.last,
        })
    }
}
