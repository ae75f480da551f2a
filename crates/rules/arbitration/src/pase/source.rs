//! A flow's side of arbitration: when to ask whom, what the answers add up to, and when an arbitrator has failed.

use tidegate_units::random::Seed;
use tidegate_units::{Rate, Time};

use super::{Claim, Leg, Request, Rules, Verdict};
use crate::Urgency;

/// An arbitrator has not failed before it has left this many requests unanswered.
const LEAST_TRIES: u32 = 3;

/// A source's clockwork.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// How often it asks.
    pub period: Time,
    /// After this long a silent arbitrator has failed, and a silent flow has gone.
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

/// What a source knows of one leg.
#[derive(Clone, Copy)]
struct Half {
    leg: Leg,
    /// Whether the latest claim is still to be sent.
    is_due: bool,
    is_claimed: bool,
    /// The latest answer, and when that was asked for.
    answer: Option<(Time, Verdict)>,
    holders: u16,
    unanswered: u32,
    silent_since: Time,
}

impl Half {
    fn new(leg: Leg) -> Self {
        Self {
            leg,
            is_due: false,
            is_claimed: false,
            answer: None,
            holders: 0,
            unanswered: 0,
            silent_since: Time::ZERO,
        }
    }
}

/// One flow's requests. It drops none of its own accord, and repeats any that are lost by asking again.
pub struct Source {
    /// The first is asked first, and the others unless that prunes the flow.
    halves: [Option<Half>; 3],
    claim: Claim,
    timing: Timing,
    asked_at: Option<Time>,
    is_pruned: bool,
}

impl Source {
    /// For the flow numbered `flow`, which asks about one to three `legs`.
    pub fn new(flow: u32, legs: &[Leg], rules: Rules, timing: Timing) -> Self {
        Self {
            halves: std::array::from_fn(|index| legs.get(index).copied().map(Half::new)),
            claim: Claim {
                flow,
                urgency: Urgency::default(),
                size: 0,
                demand: Rate(0),
                is_blocked: false,
                lifetime: Time::ZERO,
                rules,
            },
            timing,
            asked_at: None,
            is_pruned: false,
        }
    }

    fn halves(&self) -> impl Iterator<Item = &Half> {
        self.halves.iter().flatten()
    }

    /// The longest that a request has gone unanswered, of those that were tried `tries` times.
    fn silence(&self, tries: u32) -> Time {
        let silent = self.halves().filter(|half| half.unanswered >= tries);
        silent
            .map(|half| self.asked_at.unwrap_or_default().since(half.silent_since))
            .max()
            .unwrap_or_default()
    }

    fn verdict(&self) -> Verdict {
        self.halves().filter_map(|half| half.answer).fold(Verdict::FREE, |all, (_, verdict)| all.and(verdict))
    }

    /// The leg that gives it the lowest queue, if any keeps it from the top. The paper has a flow demand its full rate
    /// everywhere, which stalls the third flow of its figure 3.2 much as pFabric does.
    fn blocker(&self) -> Option<Leg> {
        let queues = self.halves().filter_map(|half| Some((half.answer?.1.queue, half.leg)));
        let worst = queues.min_by_key(|(queue, _)| std::cmp::Reverse(*queue));
        worst.filter(|(queue, _)| *queue > 0 && self.claim.rules.yields).map(|(_, leg)| leg)
    }

    fn interval(&self) -> Time {
        // Requests that go unanswered may be what fills the link, so they thin out, and not in step.
        let back_off = self.silence(LEAST_TRIES) / 8;
        let jitter = || Time(self.timing.seed.numbered(back_off.0).0 % (back_off.0 / 2 + 1));
        let least = self.timing.period.max(self.verdict().wait);
        if back_off > Time::ZERO { least.max(back_off + jitter()) } else { least }
    }

    /// When to call [`Source::ask`].
    pub fn next_ask(&self) -> Time {
        match self.asked_at {
            None => Time::ZERO,
            Some(_) if self.claim.demand.0 == 0 => Time::NEVER,
            Some(at) => at + self.interval(),
        }
    }

    /// Makes or renews its claim. With no `demand` it withdraws the claim for good.
    pub fn ask(&mut self, now: Time, urgency: Urgency, size: u64, demand: Rate) {
        self.claim =
            Claim { urgency, size, demand, lifetime: self.timing.patience + self.interval(), ..self.claim };
        self.asked_at = Some(now);
        for (index, half) in self.halves.iter_mut().flatten().enumerate() {
            half.is_due = if demand.0 == 0 { half.is_claimed } else { index == 0 };
        }
    }

    /// The next request to send.
    pub fn poll_request(&mut self) -> Option<Request> {
        if !self.halves().any(|half| half.is_due) {
            return None;
        }
        let blocker = self.blocker();
        let (index, half) = self.halves.iter_mut().flatten().enumerate().find(|(_, half)| half.is_due)?;
        let (asked_at, leg, mut claim) = (self.asked_at?, half.leg, self.claim);
        claim.is_blocked = blocker.is_some_and(|blocker| blocker != leg);
        let mut earlier_holders = half.holders;
        if claim.demand.0 == 0 || (index > 0 && self.is_pruned) {
            (claim.demand, earlier_holders, *half) = (Rate(0), u16::MAX, Half::new(leg));
        } else {
            let silent_since = if half.unanswered == 0 { asked_at } else { half.silent_since };
            *half = Half {
                is_due: false,
                is_claimed: true,
                unanswered: half.unanswered + 1,
                silent_since,
                ..*half
            };
        }
        Some(Request { claim, leg, asked_at, verdict: Verdict::FREE, served: 0, holders: 0, earlier_holders })
    }

    /// Takes in a request that has come back.
    pub fn on_answer(&mut self, request: &Request) {
        let is_awaited = |half: &Half| half.leg == request.leg && half.is_claimed;
        let Some((index, half)) =
            self.halves.iter_mut().flatten().enumerate().find(|(_, half)| is_awaited(half))
        else {
            return;
        };
        half.unanswered = 0;
        if request.served >= half.holders {
            half.holders = request.holders;
        }
        if half.answer.is_some_and(|(asked_at, _)| asked_at >= request.asked_at) {
            return;
        }
        let is_met = request.verdict.rate >= request.claim.demand;
        let rate = if is_met { Rate::MAX } else { request.verdict.rate };
        half.answer = Some((request.asked_at, Verdict { rate, ..request.verdict }));
        if index == 0 {
            self.is_pruned = !request.is_claiming();
            for other in self.halves[1..].iter_mut().flatten() {
                other.is_due = other.is_claimed || !self.is_pruned;
            }
        }
    }

    /// What the answers so far add up to. A flow starts without waiting for the destination's half.
    pub fn guidance(&self) -> Guidance {
        if self.silence(LEAST_TRIES + 1) >= self.timing.patience {
            return Guidance::Fallback;
        }
        let is_awaited = |half: &Half| match half.leg {
            Leg::Local | Leg::Whole => true,
            // One lost request must not hold it up until the arbitrator is given up on.
            Leg::Up => !self.is_pruned && half.unanswered < 2,
            Leg::Down => false,
        };
        if self.halves().any(|half| half.answer.is_none() && is_awaited(half)) {
            Guidance::Pending
        } else {
            Guidance::Follow(self.verdict())
        }
    }
}
