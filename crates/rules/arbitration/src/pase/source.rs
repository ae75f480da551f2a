//! A flow's side of arbitration: when to ask whom, what the answers add up to, and when an arbitrator has failed.

use tidegate_units::random::Seed;
use tidegate_units::{Rate, Time};

use super::{Claim, Leg, Request, Rules, Verdict};
use crate::Urgency;

/// An arbitrator has not failed before it has left this many requests unanswered.
const LEAST_TRIES: u32 = 3;

/// A claim outlasts its renewal by no more than this, since a flow that is stopped or cut off cannot withdraw it.
const LIFETIME_PERIODS: u64 = 16;

/// A source's clockwork.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// How often it asks.
    pub period: Time,
    /// A flow that has had no answer at all for this long starts without.
    pub start_after: Time,
    /// After this long a silent arbitrator has failed.
    pub patience: Time,
    /// Spreads its retries.
    pub seed: Seed,
}

/// What a flow should do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Guidance {
    /// Go on as before, or wait if it has not begun. Its rack's answer is on the way.
    Pending,
    /// Follow this. The rate is [`Rate::MAX`] if all of its demand was met.
    Follow(Verdict),
    /// An arbitrator has failed: be DCTCP in the top queue.
    Fallback,
}

/// What a source knows of one leg. The default is a leg that it has no claim on.
#[derive(Clone, Copy, Default)]
struct Knowledge {
    /// The latest answer, and when that was asked for.
    verdict: Verdict,
    answered: Option<Time>,
    is_claimed: bool,
    /// Whether the claim said that the flow waits elsewhere.
    is_yielded: bool,
    holders: u16,
    unanswered: u32,
    silent_since: Time,
}

/// One flow's requests. A lost one is made up for by the next.
pub struct Source {
    /// The first is asked first, and the others unless that prunes the flow.
    legs: &'static [Leg],
    known: [Knowledge; 3],
    /// A bit for each leg that is still to be sent the latest claim.
    due: u8,
    is_pruned: bool,
    claim: Claim,
    asked_at: Time,
    timing: Timing,
}

impl Source {
    /// For the flow numbered `flow`, which asks about one to three `legs`.
    pub fn new(flow: u32, legs: &'static [Leg], rules: Rules, timing: Timing) -> Self {
        let (urgency, demand, lifetime) = (Urgency::default(), Rate(0), Time::ZERO);
        let claim = Claim { flow, urgency, size: 0, demand, is_blocked: false, lifetime, rules };
        Self {
            legs,
            known: Default::default(),
            due: 0,
            is_pruned: false,
            claim,
            asked_at: Time::ZERO,
            timing,
        }
    }

    /// The longest that a leg has been silent, of those that have left `tries` requests unanswered.
    #[inline]
    fn silence(&self, tries: u32) -> Time {
        let silent = self.known.iter().filter(|leg| leg.unanswered >= tries);
        silent.fold(Time::ZERO, |longest, leg| longest.max(self.asked_at.since(leg.silent_since)))
    }

    #[inline]
    fn verdict(&self) -> Verdict {
        let [first, second, third] = &self.known;
        first.verdict.and(second.verdict).and(third.verdict)
    }

    /// Whether a leg other than that at `index` is the first to give it its lowest queue. The paper has such a flow demand
    /// its full rate everywhere, which stalls the third flow of its figure 3.2 much as pFabric does.
    #[inline]
    fn is_blocked_beyond(&self, index: usize) -> bool {
        let lowest = self.verdict().queue;
        self.claim.rules.yields
            && lowest > 0
            && self.known.iter().position(|leg| leg.verdict.queue == lowest) != Some(index)
    }

    #[inline]
    fn interval(&self) -> Time {
        let least = self.timing.period.max(self.verdict().wait);
        // Requests that go unanswered may be what fills the link, so they thin out, and not in step.
        match self.silence(LEAST_TRIES) / 8 {
            Time::ZERO => least,
            pause => least.max(pause + Time(self.timing.seed.numbered(pause.0).0 % (pause.0 / 2 + 1))),
        }
    }

    /// When to renew its claim, if it has one.
    #[inline]
    pub fn next_ask(&self) -> Time {
        if self.claim.demand.0 == 0 { Time::NEVER } else { self.asked_at + self.interval() }
    }

    /// Makes or renews the claim of a flow that has `size` bytes left. With no `demand` it withdraws the claim.
    #[inline]
    pub fn ask(&mut self, now: Time, urgency: Urgency, size: u64, demand: Rate) {
        let lifetime = self.interval() + self.timing.patience.min(self.timing.period * LIFETIME_PERIODS);
        (self.claim, self.asked_at) = (Claim { urgency, size, demand, lifetime, ..self.claim }, now);
        self.due = if demand.0 == 0 { self.claimed() } else { 1 };
    }

    #[inline]
    fn claimed(&self) -> u8 {
        self.known.iter().rev().fold(0, |bits, leg| bits << 1 | u8::from(leg.is_claimed))
    }

    /// Whether it has a request to send.
    #[inline]
    pub fn has_requests(&self) -> bool {
        self.due != 0
    }

    /// The next request to send.
    #[inline]
    pub fn poll_request(&mut self) -> Option<Request> {
        let index = self.due.trailing_zeros() as usize;
        let (leg, asked_at) = (*self.legs.get(index)?, self.asked_at);
        self.due &= self.due - 1;
        let mut claim = Claim { is_blocked: self.is_blocked_beyond(index), ..self.claim };
        let known = &mut self.known[index];
        let mut earlier_holders = known.holders;
        if claim.demand.0 == 0 || (index > 0 && self.is_pruned) {
            (claim.demand, earlier_holders, *known) = (Rate(0), u16::MAX, Knowledge::default());
        } else {
            known.silent_since = if known.unanswered == 0 { asked_at } else { known.silent_since };
            (known.is_claimed, known.unanswered) = (true, known.unanswered + 1);
            known.is_yielded = claim.is_blocked;
        }
        Some(Request { claim, leg, asked_at, verdict: Verdict::FREE, served: 0, holders: 0, earlier_holders })
    }

    /// Takes in a request that has come back.
    #[inline]
    pub fn on_answer(&mut self, request: &Request) {
        let index = self.legs.iter().position(|&leg| leg == request.leg);
        let Some(known) = index.map(|index| &mut self.known[index]).filter(|known| known.is_claimed) else {
            return;
        };
        known.unanswered = 0;
        if request.served >= known.holders {
            known.holders = request.holders;
        }
        if known.answered >= Some(request.asked_at) {
            return;
        }
        let rate =
            if request.verdict.rate >= request.claim.demand { Rate::MAX } else { request.verdict.rate };
        (known.verdict, known.answered) = (Verdict { rate, ..request.verdict }, Some(request.asked_at));
        if index == Some(0) {
            self.is_pruned = !request.is_claiming();
            self.due |= !1 & if self.is_pruned { self.claimed() } else { (1 << self.legs.len()) - 1 };
        } else {
            self.correct_claims();
        }
    }

    /// An answer may change which leg holds it up. Its own host hears of that at once, and the other legs do unless it will
    /// soon ask them anyway.
    fn correct_claims(&mut self) {
        let told = if self.verdict().wait > self.timing.period * 2 { self.legs.len() } else { 1 };
        for (index, leg) in self.known.iter().enumerate().take(told) {
            self.due |= u8::from(leg.is_claimed && leg.is_yielded != self.is_blocked_beyond(index)) << index;
        }
    }

    /// What the answers so far add up to. A flow starts without waiting for the destination's half.
    #[inline]
    pub fn guidance(&self) -> Guidance {
        let [first, second, _] = &self.known;
        // One lost request must not hold it up until the arbitrator is given up on.
        let awaits_rack = self.legs.get(1) == Some(&Leg::Up) && !self.is_pruned && second.unanswered < 2;
        let is_unheard = first.answered.is_none() && self.silence(1) >= self.timing.start_after;
        if is_unheard || self.silence(LEAST_TRIES + 1) >= self.timing.patience {
            Guidance::Fallback
        } else if first.answered.is_none() || (awaits_rack && second.answered.is_none()) {
            Guidance::Pending
        } else {
            Guidance::Follow(self.verdict())
        }
    }
}
