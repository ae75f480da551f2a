//! Which of two flows goes first.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_units::{Rate, Time};

/// Which flows go first. Endless ones go last.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    /// The earliest deadline; then flows without one, by size; then those that can no longer meet theirs.
    #[default]
    Deadline,
    /// The fewest bytes left.
    Size,
    /// The query that began first. A flow outside one is a task of its own.
    Task,
}

/// What a flow's urgency depends on, besides its progress.
#[derive(Clone, Copy, Debug)]
pub struct Purpose {
    /// A lower class goes first in any order.
    pub class: u8,
    /// When it started.
    pub start: Time,
    /// The task that it is part of.
    pub task: Option<u32>,
    /// The instant by which it should have finished.
    pub deadline: Option<Time>,
    /// The fastest that it can send.
    pub max_rate: Rate,
}

/// A flow's place in line: the lower goes first.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Urgency {
    /// The class, above the kind of flow, above its time or size.
    first: u64,
    tie: u64,
}

const VALUE_BITS: u32 = 59;
const KIND_BITS: u32 = 2;
const PRECISE_BITS: u32 = 20;

impl Order {
    /// The urgency of a flow that has `remaining` bytes to send, or is endless.
    #[inline]
    pub fn urgency(self, flow: &Purpose, remaining: Option<u64>, now: Time) -> Urgency {
        let (kind, value, tie) = match (self, remaining, flow.deadline) {
            (_, None, _) => (3, 0, 0),
            (Self::Task, ..) => (0, flow.start.as_nanos(), flow.task.map_or(u64::MAX, u64::from)),
            (Self::Deadline, Some(bytes), Some(deadline)) if flow.can_meet(deadline, bytes, now) => {
                (0, deadline.as_nanos(), bytes)
            }
            (Self::Deadline, Some(bytes), Some(_)) => (2, bytes, 0),
            (_, Some(bytes), _) => (1, bytes, 0),
        };
        let group = u64::from(flow.class) << KIND_BITS | kind;
        Urgency { first: group << VALUE_BITS | value.min((1 << VALUE_BITS) - 1), tie }
    }
}

impl Purpose {
    /// Whether `bytes` could still be sent by `deadline`.
    #[inline]
    pub fn can_meet(&self, deadline: Time, bytes: u64, now: Time) -> bool {
        now <= deadline && 8.0 * bytes as f64 <= (deadline - now).as_secs_f64() * self.max_rate.0 as f64
    }
}

impl Urgency {
    /// How many bits a [`Urgency::rank`] has.
    pub const RANK_BITS: u32 = 27;

    /// A number for a packet's header that keeps this order within a class, to two parts in a million. It is never 0.
    #[inline]
    pub fn rank(self) -> u32 {
        let (kind, value) = ((self.first >> VALUE_BITS) % (1 << KIND_BITS), self.first % (1 << VALUE_BITS));
        let exponent = (u64::BITS - value.leading_zeros()).saturating_sub(PRECISE_BITS);
        let code = (u64::from(exponent) << (PRECISE_BITS - 1)) + (value >> exponent);
        ((kind << (Self::RANK_BITS - KIND_BITS) | code) as u32).max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn deadlines_come_first_until_they_are_out_of_reach() {
        let urgency = |remaining, deadline: Option<u64>| {
            let deadline = deadline.map(Time::millis);
            let flow = Purpose { class: 0, start: Time::ZERO, task: None, deadline, max_rate: Rate::gbps(1) };
            Order::Deadline.urgency(&flow, remaining, Time::ZERO)
        };
        let sizes = [1, 2, 1 << 20, (1 << 20) + 2, 1 << 21, 1 << 50].map(|bytes| urgency(Some(bytes), None));
        let timed =
            [urgency(Some(125_000), Some(1)), urgency(Some(1), Some(2)), urgency(Some(1), Some(1 << 31))];
        let in_order =
            [&timed[..], &sizes, &[urgency(Some(125_001), Some(1)), urgency(None, Some(1))]].concat();
        assert!(in_order.is_sorted_by(|a, b| a < b && a.rank() < b.rank()));
        assert!(in_order.iter().all(|urgency| urgency.rank() < 1 << Urgency::RANK_BITS));
    }
}
