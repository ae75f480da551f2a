//! Algorithm 1: a flow's queue and reference rate at one link.

use tidegate_units::{Rate, Time};

use crate::Urgency;
use crate::line::Line;

/// A flow with this many ahead of it goes in the last queue, however little they demand. That bounds a request's cost.
pub(super) const MOST_AHEAD: usize = 1_024;

/// The first in line take no nap, whatever their queue, since the flows ahead of them may yield.
const WAKEFUL: usize = 8;

/// How a flow is to be arbitrated. Its requests carry this, so that arbitrators need no settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    /// The number of the last queue, at least 1. The top one is 0.
    pub lowest: u8,
    /// A request goes no higher once its flow is in this queue or a later one.
    pub prune_from: u8,
    /// How often virtual links are resized, if links are delegated.
    pub resize_every: Option<Time>,
    /// The n-th flow in line asks at most once in the time that n times this many bytes take on the link. It is not in
    /// the paper, where a few hundred waiting flows would fill a link with their requests.
    pub spacing_bytes: u32,
    /// Whether a flow in the last queue also sleeps for half the time that those ahead of it there will take.
    pub naps: bool,
    /// Whether a flow that waits for one leg of its path leaves the others to less urgent flows.
    pub yields: bool,
}

/// What a flow asks of a link.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Claim {
    /// Unique among the flows.
    pub flow: u32,
    /// Its place in line.
    pub urgency: Urgency,
    /// The bytes that it has left.
    pub size: u64,
    /// The most that it can use. Zero gives up the claim.
    pub demand: Rate,
    /// Whether it waits for a link elsewhere, so that its demand counts against nobody here.
    pub is_blocked: bool,
    /// How long the claim stands unless it is renewed.
    pub lifetime: Time,
    /// How to judge it.
    pub rules: Rules,
}

/// What a flow is given.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verdict {
    /// Its priority queue; 0 is the top.
    pub queue: u8,
    /// Its reference rate. Below the top queue this is zero, which stands for a packet each round trip.
    pub rate: Rate,
    /// It need not ask again for this long.
    pub wait: Time,
}

impl Default for Verdict {
    fn default() -> Self {
        Self::FREE
    }
}

impl Verdict {
    /// Before any link has had its say.
    pub const FREE: Self = Self { queue: 0, rate: Rate::MAX, wait: Time::ZERO };

    /// The verdict of two links together.
    #[inline]
    pub fn and(self, other: Self) -> Self {
        Self {
            queue: self.queue.max(other.queue),
            rate: self.rate.min(other.rate),
            wait: self.wait.max(other.wait),
        }
    }
}

/// What a member of the line wants of the link.
#[derive(Clone, Copy, Default)]
pub(super) struct Want {
    /// In bits per second.
    pub demand: u64,
    /// How long its bytes would take.
    pub time: Time,
}

/// One link's flows.
#[derive(Default)]
pub struct Arbitrator {
    pub(super) line: Line<Want>,
}

impl Arbitrator {
    /// Notes a claim on a link of `capacity`, and judges it.
    pub fn arbitrate(&mut self, now: Time, claim: &Claim, capacity: Rate) -> Verdict {
        self.arbitrate_after(now, claim, capacity, Rate(0))
    }

    /// The same, where flows that it does not know have `taken` some of the link.
    pub(super) fn arbitrate_after(
        &mut self,
        now: Time,
        claim: &Claim,
        capacity: Rate,
        taken: Rate,
    ) -> Verdict {
        let (flow, lowest, Rate(capacity)) = (claim.flow.into(), claim.rules.lowest, capacity);
        let spot = self.line.enter(now, flow, claim.urgency, now + claim.lifetime);
        let (ahead, time_for) =
            (self.line.position(spot), |bytes: f64| Time::from_secs_f64(8.0 * bytes / capacity as f64));
        let demand = if claim.is_blocked { 0 } else { claim.demand.0.min(capacity) };
        self.line[spot].state = Want { demand, time: time_for(claim.size as f64) };

        // The aggregate demand of the higher flows, as far as it makes a difference.
        let all = capacity * u64::from(lowest);
        let mut higher = if ahead < MOST_AHEAD { taken.0 } else { all };
        let mut in_queues = 0;
        if higher < all {
            _ = self.line.ahead_of(flow, now).try_for_each(|want| {
                (higher, in_queues) = (higher + want.demand, in_queues + 1);
                (higher < all).then_some(())
            });
        }
        // The paper prints a ceiling, but its text puts a flow in the top queue while any capacity is left.
        let queue = (higher / capacity).min(lowest.into()) as u8;

        let mut wait = time_for((ahead + 1) as f64 * f64::from(claim.rules.spacing_bytes));
        if queue == lowest && claim.rules.naps {
            wait =
                wait.max(self.line.nap(spot, ahead.saturating_sub(in_queues.max(WAKEFUL)), |want| want.time));
        }
        self.line[spot].expires += wait;
        Verdict { queue, rate: claim.demand.min(Rate(capacity.saturating_sub(higher))), wait }
    }

    /// Forgets a flow.
    pub fn release(&mut self, flow: u32) {
        self.line.remove(flow.into());
    }
}
