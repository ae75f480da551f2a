//! Which subflow sends next.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smallvec::SmallVec;
use tidegate_units::Time;

use super::Route;

/// Which of the subflows that have room takes the next segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Scheduler {
    /// The one with the shortest round trip.
    LowestRtt,
    /// Each in turn.
    RoundRobin,
    /// All: each sends whatever is not yet acknowledged.
    Redundant,
}

/// New data goes only to the subflows in the first of these that has any.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    Regular,
    Backup,
    /// It has timed out, and heard nothing since.
    Stalled,
    /// It is not open, or no longer.
    Unusable,
}

/// What the scheduler needs to know of a subflow.
#[derive(Clone, Copy, Debug)]
pub(super) struct Brief {
    /// When its window and its pacing let it send.
    pub ready_at: Time,
    pub rtt: Time,
    pub standing: Standing,
    /// Whether it has a segment of its own to send, such as a SYN or a retransmission.
    pub has_own: bool,
}

/// The same for all of a connection's. Each `u32` is a set, with a bit for each subflow, so that choosing one seldom has to
/// look at the others.
pub(super) struct Roster {
    by_standing: [u32; 4],
    /// Those that have room in their windows; those of them that are paced; and those with a segment of their own.
    ready: u32,
    paced: u32,
    own: u32,
    /// The subflow that sent last.
    last: u32,
    /// For each of the sender's interfaces that is in use, its number and its subflows.
    interfaces: SmallVec<[(u8, u32); 2]>,
    /// Each one's round trip above its number, so that the least names the fastest.
    by_rtt: SmallVec<[u64; 9]>,
}

const NUMBER_BITS: u32 = 5;

/// The numbers in a set.
#[inline]
pub(super) fn members(set: u32) -> impl Iterator<Item = usize> + Clone {
    let rests = std::iter::successors(Some(set), |rest| Some(rest & rest.wrapping_sub(1)));
    rests.take_while(|&rest| rest != 0).map(|rest| rest.trailing_zeros() as usize)
}

impl Roster {
    pub fn new(routes: &[Route]) -> Self {
        let on = |interface| {
            (0..).zip(routes).fold(0, |set, (index, route)| set | u32::from(route.from == interface) << index)
        };
        let last = routes.iter().map(|route| route.from).max().unwrap_or_default();
        Self {
            by_standing: [0, 0, 0, u32::MAX >> (32 - routes.len())],
            ready: 0,
            paced: 0,
            own: 0,
            last: u32::BITS - 1,
            interfaces: (0..=last)
                .map(|interface| (interface, on(interface)))
                .filter(|&(_, set)| set != 0)
                .collect(),
            by_rtt: routes.iter().map(|_| u64::MAX).collect(),
        }
    }

    #[inline(always)]
    pub fn update(&mut self, index: usize, brief: Brief) {
        let set =
            |members: &mut u32, is_in: bool| *members = *members & !(1 << index) | u32::from(is_in) << index;
        set(&mut self.ready, brief.ready_at != Time::NEVER);
        set(&mut self.paced, brief.ready_at != Time::NEVER && brief.ready_at != Time::ZERO);
        set(&mut self.own, brief.has_own);
        self.by_rtt[index] = brief.rtt.0.min(u64::MAX >> NUMBER_BITS) << NUMBER_BITS | index as u64;
        if self.by_standing[brief.standing as usize] >> index & 1 == 0 {
            self.by_standing = self.by_standing.map(|members| members & !(1 << index));
            self.by_standing[brief.standing as usize] |= 1 << index;
        }
    }

    /// The subflows that are given data, and whether they work.
    #[inline]
    pub fn chosen(&self) -> (u32, bool) {
        match self.by_standing {
            [0, 0, stalled, _] => (stalled, false),
            [0, backup, ..] => (backup, true),
            [regular, ..] => (regular, true),
        }
    }

    /// Those that stand as this one does.
    pub fn peers_of(&self, index: usize) -> u32 {
        self.by_standing.into_iter().find(|members| members >> index & 1 == 1).unwrap_or_default()
    }

    pub fn rtt(&self, index: usize) -> Time {
        Time(self.by_rtt[index] >> NUMBER_BITS)
    }

    #[inline]
    fn fastest(&self, set: u32) -> u64 {
        members(set).fold(u64::MAX, |least, index| least.min(self.by_rtt[index]))
    }

    /// The subflow that sends now, or else when one can. The connection has data for those that are `offered` it, and
    /// `time_left` tells how long one link would take over the rest of that.
    #[inline(always)]
    pub fn choose(
        &mut self,
        now: Time,
        scheduler: Scheduler,
        (offered, time_left): (u32, impl Fn() -> Option<Time>),
        opens_at: impl Fn(u8) -> Time,
        paced_until: impl Fn(usize) -> Time,
    ) -> Result<usize, Time> {
        let (mut able, mut next_at) = (self.ready & (self.own | offered), Time::NEVER);
        if able == 0 {
            return Err(Time::NEVER);
        }
        let all = able;
        let mut wait = |able: &mut u32, members: u32, until: Time| {
            if until > now && *able & members != 0 {
                (*able, next_at) = (*able & !members, next_at.min(until));
            }
        };
        self.interfaces
            .iter()
            .for_each(|&(interface, members)| wait(&mut able, members, opens_at(interface)));
        members(able & self.paced).for_each(|index| wait(&mut able, 1 << index, paced_until(index)));
        self.last = if able == 0 {
            return Err(next_at);
        } else if all & (all - 1) == 0 {
            all.trailing_zeros()
        } else if able & self.own != 0 {
            (able & self.own).trailing_zeros()
        } else if scheduler == Scheduler::LowestRtt {
            let (best, best_of_all) =
                (self.fastest(able), if able == all { u64::MAX } else { self.fastest(all) });
            // A faster subflow that waits only for its NIC may still deliver all the rest sooner (as in ECF, CoNEXT 2017).
            // The wait is left out, since only some ports can tell it in advance.
            let lag = Time(best.saturating_sub(best_of_all) >> (NUMBER_BITS + 1));
            if lag > Time::ZERO && time_left().is_some_and(|left| left < lag) {
                return Err(next_at);
            }
            best as u32 % (1 << NUMBER_BITS)
        } else {
            (able.rotate_right(self.last + 1).trailing_zeros() + self.last + 1) % u32::BITS
        };
        Ok(self.last as usize)
    }
}
