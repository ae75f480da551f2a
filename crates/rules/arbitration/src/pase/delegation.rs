//! Delegation: each rack arbitrates its own part of a higher link, and the link's arbitrator resizes the parts.
//!
//! The paper leaves the resizing open. Here a child reports its most urgent demand in a few bundles, and the parent runs
//! Algorithm 1 on the bundles of all its children. A flow's part is all that more urgent bundles of other children did
//! not win. Idle capacity is thus offered to each, or a lone flow would be held to a fraction of an empty link.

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
    /// Its most urgent demand.
    pub bundles: Bundles,
    lifetime: Time,
}

/// The answer to a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grant {
    /// The link that it is about.
    pub link: u32,
    /// The child that it is for.
    pub child: u32,
    /// What the other children have won.
    pub bundles: Bundles,
}

/// Up to a link's worth of demand in a few parts: that of consecutive flows, and the urgency of the last of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bundles([(u64, Urgency); BUNDLES]);

impl Bundles {
    /// `demands` come most urgent first.
    fn of(demands: impl Iterator<Item = (u64, Urgency)>, capacity: Rate) -> Self {
        let (mut bundles, mut sum) = (Self::default(), 0);
        for (demand, urgency) in demands {
            let Some(bundle) = bundles.0.get_mut((sum * BUNDLES as u64 / capacity.0) as usize) else { break };
            *bundle = (bundle.0 + demand, urgency);
            sum += demand;
        }
        bundles
    }

    fn ahead_of(&self, urgency: Urgency) -> u64 {
        self.0.iter().map(|&(demand, last)| if last <= urgency { demand } else { 0 }).sum()
    }

    /// What they add to a packet's headers.
    pub fn bytes(&self) -> u16 {
        MESSAGE_BYTES * self.0.iter().filter(|(demand, _)| *demand > 0).count().max(1) as u16
    }
}

#[derive(Default)]
pub(super) struct VirtualLink {
    arbitrator: Arbitrator,
    /// The latest grant, and when it came.
    taken: (Bundles, Time),
    report_due: Time,
    /// Whether the parent last heard of any demand.
    is_known: bool,
}

impl VirtualLink {
    pub fn arbitrate(&mut self, now: Time, claim: &Claim, capacity: Rate, period: Time) -> Verdict {
        // After an idle spell, or with its parent down, a child has the whole link.
        let taken = if now <= self.taken.1 + period * 3 { self.taken.0.ahead_of(claim.urgency) } else { 0 };
        self.arbitrator.arbitrate_after(now, claim, capacity, Rate(taken))
    }

    pub fn release(&mut self, flow: u32) {
        self.arbitrator.release(flow);
    }

    pub fn on_grant(&mut self, now: Time, grant: &Grant) {
        self.taken = (grant.bundles, now);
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
        let bundles = Bundles::of(flows.map(|flow| (flow.state.demand, flow.urgency())), capacity);
        Some(Report { link: names.0, child: names.1, bundles, lifetime: period * 3 })
    }
}

impl Arbitrator {
    /// Notes a child's demand on a link of `capacity`, and says what is left for it.
    pub fn resize(&mut self, now: Time, report: &Report, capacity: Rate) -> Grant {
        let first = FIRST_BUNDLE + u64::from(report.child) * BUNDLES as u64;
        for (number, (demand, urgency)) in (first..).zip(report.bundles.0) {
            if demand == 0 {
                self.line.remove(number);
            } else {
                let spot = self.line.enter(now, number, urgency, now + report.lifetime);
                self.line[spot].state.demand = demand;
            }
        }
        let (mut left, own) = (capacity.0, first..first + BUNDLES as u64);
        let winners = self.line.members(now).take(MOST_AHEAD).map_while(|member| {
            let won = member.state.demand.min((left > 0).then_some(left)?);
            left -= won;
            Some((won > 0 && !own.contains(&member.flow)).then(|| (won, member.urgency())))
        });
        Grant { link: report.link, child: report.child, bundles: Bundles::of(winners.flatten(), capacity) }
    }
}
