//! Bottom-up arbitration: a request climbs from link to link, and early pruning stops it.

use tidegate_units::Time;

use super::{Claim, Verdict};

/// The links that a request is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Leg {
    /// The source's own link.
    Local,
    /// The rest of the source's half of the path, upward.
    Up,
    /// The destination's half, from its own link upward.
    Down,
    /// Every link, at one central arbitrator.
    Whole,
}

/// A claim on its way up and, once it has turned round, the answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Request {
    /// What it asks.
    pub claim: Claim,
    /// Of which links.
    pub leg: Leg,
    /// When its source made it.
    pub asked_at: Time,
    /// What the links so far have said.
    pub verdict: Verdict,
    /// How many links it has been to.
    pub served: u16,
    /// How many of those now hold its claim.
    pub(super) holders: u16,
    /// How many may hold an earlier claim. A pruned request goes on to withdraw it, or it would block others.
    pub(super) earlier_holders: u16,
}

impl Request {
    /// Whether it only withdraws a claim, and needs no answer.
    #[inline]
    pub fn is_release(&self) -> bool {
        self.claim.demand.0 == 0
    }

    /// Whether the next link is to judge it.
    #[inline]
    pub(super) fn is_claiming(&self) -> bool {
        !self.is_release() && self.verdict.queue < self.claim.rules.prune_from
    }

    /// Whether it has business with the next link.
    #[inline]
    pub fn goes_on(&self) -> bool {
        self.is_claiming() || self.served < self.earlier_holders
    }
}
