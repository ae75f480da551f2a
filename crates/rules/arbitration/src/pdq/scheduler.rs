//! One link's flow controller and rate controller.
//!
//! The paper's switches keep only their most urgent flows, and run RCP for the others. This one keeps them all.

use std::hint::select_unpredictable;

use tidegate_units::{Rate, Time};

use super::Header;
use crate::line::Line;

/// A flow with this many ahead that are not sending is paused. That stands in for the paper's bound on the list.
const MOST_PASSED: usize = 256;

/// The first in line take no nap, since the flows ahead of them may turn out to be paused elsewhere.
const WAKEFUL: usize = 16;

#[derive(Default)]
struct Flow {
    /// What it has been allowed, in bits per second.
    rate: u64,
    time_left: Time,
    /// T over RTT.
    rounds_left: f32,
    /// Whether its last packet was let through.
    is_admitted: bool,
}

/// Signed numbers convert in one instruction, and none here needs the top bit.
#[inline]
fn real(number: u64) -> f32 {
    number as i64 as f32
}

/// Links go by any numbers that the caller likes.
#[derive(Default)]
pub struct Scheduler {
    flows: Line<Flow>,
    /// In bits per second: the link's own, and C.
    line_rate: u64,
    capacity: u64,
    control_due: Time,
    /// Until when the flows just admitted have the link.
    booked_until: Time,
}

impl Scheduler {
    /// Algorithm 1: a packet is about to be queued at `link`. `measure` tells the link's rate and the bytes that wait.
    #[inline]
    pub fn on_data(
        &mut self,
        now: Time,
        link: u32,
        header: &mut Header,
        measure: impl FnOnce() -> (Rate, u32),
    ) {
        if header.paused_by.is_some_and(|other| other != link) {
            return self.forget(header.flow);
        }
        if now >= self.control_due {
            self.control_rate(now, header.rtt, measure());
        }
        let spot = self.flows.enter(now, header.flow.into(), header.urgency, now + header.lifetime);
        let flow = &mut self.flows[spot].state;
        (flow.time_left, flow.rounds_left) =
            (header.time_left, real(header.time_left.0) / real(header.rtt.0));
        let was_admitted = flow.is_admitted;
        let rate = header.rate.min(self.available(now, header));
        let is_admitted = rate.0 > 0 && (was_admitted || self.admits(now, header, rate));
        self.flows[spot].state.is_admitted = is_admitted;
        if is_admitted {
            // In the paper a rate counts only once it is acknowledged, and less urgent flows are admitted in the meantime.
            if !was_admitted && header.rules.dampening > 0.0 {
                self.flows[spot].state.rate = rate.0;
            }
            (header.rate, header.paused_by) = (rate, None);
        } else {
            (header.paused_by, header.is_confirmed) = (Some(link), true);
        }
    }

    /// Algorithm 2, with early start: what the more urgent flows leave.
    #[inline]
    fn available(&self, now: Time, header: &Header) -> Rate {
        let (threshold, mut ending, mut used, mut passed) = (header.rules.early_start, 0.0, 0, 0);
        // In the paper each flow fills the link. Here many slower ones may end at once, so each counts by its rate.
        let most_ending = threshold * real(self.line_rate);
        let walked = self.flows.ahead_of(header.flow.into(), now).try_for_each(|flow| {
            let is_ending = (flow.rounds_left < threshold) & (ending < most_ending);
            let exempt = select_unpredictable(is_ending, flow.rate, 0);
            ending += flow.rounds_left * real(exempt);
            used += flow.rate - exempt;
            passed += usize::from(flow.rate == 0);
            ((used < self.capacity) & (passed < MOST_PASSED)).then_some(())
        });
        Rate(walked.map_or(0, |()| self.capacity - used))
    }

    /// Dampening. Without it, each of a burst of probes might be more urgent than the last, and all be admitted.
    fn admits(&mut self, now: Time, header: &Header, rate: Rate) -> bool {
        let window = f64::from(header.rules.dampening) * header.rtt.as_secs_f64();
        if self.booked_until.since(now).as_secs_f64() > window / 2.0 {
            return false;
        }
        let share = rate.0 as f64 / self.line_rate as f64;
        let booked = Time::from_secs_f64(header.time_left.as_secs_f64().min(window) * share);
        self.booked_until = self.booked_until.max(now) + booked;
        true
    }

    /// Algorithm 3, with suppressed probing: the ACK of a packet that `link` sent is on its way back.
    #[inline]
    pub fn on_ack(&mut self, now: Time, link: u32, header: &mut Header) {
        if header.paused_by.is_some_and(|other| other != link) {
            return self.forget(header.flow);
        }
        let Some(spot) = self.flows.find(header.flow.into()) else { return };
        self.flows[spot].state.rate = header.allowed().0;
        if header.paused_by.is_some() {
            let ahead = self.flows.position(spot);
            let rounds = f64::from(header.rules.suppression) * ahead as f64;
            let least = 8.0 * f64::from(header.rules.least_round_bytes) / self.line_rate as f64;
            header.wait = Time::from_secs_f64(rounds * header.rtt.as_secs_f64().max(least));
            if header.wait > Time::ZERO {
                // Not in the paper. A slow flow takes only part of the link for its time.
                let share = (header.rate.0 as f64 / self.line_rate as f64).min(1.0);
                let nap = self.flows.nap(spot, ahead.saturating_sub(WAKEFUL), |flow| flow.time_left);
                header.wait = header.wait.max(Time::from_secs_f64(nap.as_secs_f64() * share));
            }
            self.flows[spot].expires = now + header.wait + header.lifetime;
        }
    }

    /// A flow has ended.
    #[inline]
    pub fn forget(&mut self, flow: u32) {
        self.flows.remove(flow.into());
    }

    /// Every two round trips, leaves enough of the link to drain its queue in the next two.
    #[inline(never)]
    fn control_rate(&mut self, now: Time, rtt: Time, (line_rate, queued): (Rate, u32)) {
        self.line_rate = line_rate.0;
        // A round trip through this queue, or the rate would fall to nothing and the link go idle.
        let slowed = rtt + line_rate.time_for(queued.into());
        let draining = 8.0 * f64::from(queued) / (2.0 * slowed.as_secs_f64());
        (self.capacity, self.control_due) = (line_rate.0.saturating_sub(draining as u64), now + rtt * 2);
    }
}
