//! Delegation: each rack arbitrates its own part of a higher link, and the link's arbitrator resizes the parts.
//!
//! The paper leaves the resizing open. Here a child reports its most urgent demand in a few bundles, and the parent runs
//! Algorithm 1 on the bundles of all its children. A child's part is all that the others did not win. Idle capacity is
//! thus offered to each, or a lone flow would be held to a fraction of an empty link.

use tidegate_units::{Rate, Time};

use super::arbitrator::MOST_AHEAD;
use super::{Arbitrator, Claim, MESSAGE_BYTES, Verdict};
use crate::Urgency;

const BUNDLES: usize = 4;
/// Bundles stand in line under numbers that no flow has.
const FIRST_BUNDLE: u64 = 1 << 32;

/// A child's demand on a virtual link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Report {
    /// The link that it is part of.
    pub link: u32,
    /// Unique among the link's children.
    pub child: u32,
    /// The demand of consecutive flows, and the urgency of the last of them.
    bundles: [(u64, Urgency); BUNDLES],
    lifetime: Time,
}

/// The answer to a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grant {
    /// The link that it is about.
    pub link: u32,
    /// The child that it is for.
    pub child: u32,
    /// The part of the link that is not that child's.
    pub taken: Rate,
}

impl Report {
    /// What it adds to a packet's headers.
    pub fn bytes(&self) -> u16 {
        MESSAGE_BYTES * self.bundles.iter().filter(|(demand, _)| *demand > 0).count().max(1) as u16
    }
}

#[derive(Default)]
pub(super) struct VirtualLink {
    arbitrator: Arbitrator,
    /// The latest grant, and when it came.
    taken: (u64, Time),
    report_due: Time,
    /// Whether the parent last heard of any demand.
    is_known: bool,
}

impl VirtualLink {
    pub fn arbitrate(&mut self, now: Time, claim: &Claim, capacity: Rate, period: Time) -> Verdict {
        // After an idle spell, or with its parent down, a child has the whole link.
        let taken = if now <= self.taken.1 + period * 3 { self.taken.0 } else { 0 };
        self.arbitrator.arbitrate_after(now, claim, capacity, Rate(taken))
    }

    pub fn release(&mut self, flow: u32) {
        self.arbitrator.release(flow);
    }

    pub fn on_grant(&mut self, now: Time, grant: &Grant) {
        self.taken = (grant.taken.0, now);
    }

    /// A report is due each `period` while there are flows, and once when the last has gone. Requests prompt it, so
    /// an idle link needs no timer.
    pub fn poll_report(
        &mut self,
        now: Time,
        names: (u32, u32),
        capacity: Rate,
        period: Time,
    ) -> Option<Report> {
        let mut flows = self
            .arbitrator
            .line
            .members(now)
            .take(MOST_AHEAD)
            .filter(|flow| flow.state.demand > 0)
            .peekable();
        let is_used = flows.peek().is_some();
        if is_used == self.is_known && (!is_used || now < self.report_due) {
            return None;
        }
        (self.is_known, self.report_due) = (is_used, now + period);
        let (mut bundles, mut sum) = ([(0, Urgency::default()); BUNDLES], 0);
        for flow in flows {
            let Some(bundle) = bundles.get_mut((sum * BUNDLES as u64 / capacity.0) as usize) else { break };
            *bundle = (bundle.0 + flow.state.demand, flow.urgency());
            sum += flow.state.demand;
        }
        Some(Report { link: names.0, child: names.1, bundles, lifetime: period * 3 })
    }
}

impl Arbitrator {
    /// Notes a child's demand on a link of `capacity`, and says what is left for it.
    pub fn resize(&mut self, now: Time, report: &Report, capacity: Rate) -> Grant {
        let first = FIRST_BUNDLE + u64::from(report.child) * BUNDLES as u64;
        for (number, (demand, urgency)) in (first..).zip(report.bundles) {
            if demand == 0 {
                self.line.remove(number);
            } else {
                let spot = self.line.enter(now, number, urgency, now + report.lifetime);
                self.line[spot].state.demand = demand;
            }
        }
        let (mut left, mut taken) = (capacity.0, 0);
        for member in self.line.members(now).take(MOST_AHEAD) {
            let won = member.state.demand.min(left);
            left -= won;
            taken += if (first..first + BUNDLES as u64).contains(&member.flow) { 0 } else { won };
            if left == 0 {
                break;
            }
        }
        Grant { link: report.link, child: report.child, taken: Rate(taken) }
    }
}
