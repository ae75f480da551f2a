//! The flows at one link, in order of urgency. One that is not heard from expires.

use std::ops::{Index, IndexMut};

use foldhash::HashMap;
use tidegate_units::Time;

use crate::Urgency;

/// A block of this many is split, so that joining a long line moves little.
const BLOCK: usize = 64;
/// This many at the head are found by looking at each. They are the ones that send, and most lines are no longer.
const HEAD: usize = 16;
/// The flows ahead may be endless, or be stopped.
const LONGEST_NAP: Time = Time::millis(250);

#[derive(Default)]
pub(crate) struct Line<T> {
    /// None is empty unless it is the only one.
    blocks: Vec<Vec<Member<T>>>,
    /// Their lengths, which are quicker to add up here.
    lengths: Vec<u8>,
    /// Between each block and the next: above all of the one, and at most the first of the other.
    bounds: Vec<Key>,
    /// Right for every member behind the head of the first block.
    urgencies: HashMap<u64, Urgency>,
    /// Where the last to enter went. It is the likeliest to be looked for.
    latest: Spot,
    /// Since the expired were last cleared out.
    entries: usize,
}

type Key = (Urgency, u64);

pub(crate) struct Member<T> {
    urgency: Urgency,
    pub flow: u64,
    pub expires: Time,
    pub state: T,
}

/// Where a member is, until the line changes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Spot {
    block: usize,
    index: usize,
}

impl Spot {
    #[inline]
    fn is_in_head(self) -> bool {
        self.block == 0 && self.index < HEAD
    }
}

impl<T> Member<T> {
    #[inline]
    fn key(&self) -> Key {
        (self.urgency, self.flow)
    }

    pub fn urgency(&self) -> Urgency {
        self.urgency
    }
}

impl<T: Default> Line<T> {
    /// Adds a flow or moves it, and keeps it until `expires`.
    #[inline(always)]
    pub fn enter(&mut self, now: Time, flow: u64, urgency: Urgency, expires: Time) -> Spot {
        self.entries += 1;
        if self.entries > 4 * (self.urgencies.len() + BLOCK) {
            self.clear_out(now);
        }
        self.latest = match self.find(flow) {
            Some(spot) => self.renew(spot, urgency, expires),
            None => self.insert(Member { urgency, flow, expires, state: T::default() }),
        };
        self.latest
    }

    #[inline(always)]
    fn renew(&mut self, spot: Spot, urgency: Urgency, expires: Time) -> Spot {
        let before = spot.index.checked_sub(1).map(|index| self.blocks[spot.block][index].key());
        // A flow that waits keeps its urgency, and one that sends seldom passes another.
        let stays = urgency == self[spot].urgency
            || (spot.is_in_head()
                && urgency < self[spot].urgency
                && before < Some((urgency, self[spot].flow)));
        if stays {
            (self[spot].urgency, self[spot].expires) = (urgency, expires);
            return spot;
        }
        let member = self.take(spot);
        self.insert(Member { urgency, expires, ..member })
    }

    #[inline(always)]
    pub fn find(&self, flow: u64) -> Option<Spot> {
        let Spot { block, index } = self.latest;
        if self.blocks.get(block).and_then(|block| block.get(index)).is_some_and(|member| member.flow == flow)
        {
            return Some(self.latest);
        }
        match self.blocks.first()?.iter().take(HEAD).position(|member| member.flow == flow) {
            Some(index) => Some(Spot { block: 0, index }),
            None if self.urgencies.is_empty() => None,
            None => self.find_behind(flow),
        }
    }

    #[inline(never)]
    fn find_behind(&self, flow: u64) -> Option<Spot> {
        Some(self.locate((*self.urgencies.get(&flow)?, flow)))
    }

    #[inline]
    pub fn remove(&mut self, flow: u64) {
        if let Some(spot) = self.find(flow) {
            self.take(spot);
        }
    }

    /// A safe time for the member at `spot` to sleep: half of what `between` others will take of the link, each being
    /// taken to need no more `time` than it or a few near the head.
    #[inline]
    pub fn nap(&self, spot: Spot, between: usize, time: impl Fn(&T) -> Time) -> Time {
        if between == 0 {
            return Time::ZERO;
        }
        let head = self.blocks.iter().find_map(|block| block.get(HEAD / 4..HEAD / 2)).unwrap_or_default();
        let least = head.iter().fold(time(&self[spot].state), |least, member| least.min(time(&member.state)));
        (least * between as u64 / 2).min(LONGEST_NAP)
    }

    /// How many are before `spot`, some of which may have expired.
    #[inline]
    pub fn position(&self, spot: Spot) -> usize {
        self.lengths[..spot.block].iter().map(|&length| u32::from(length)).sum::<u32>() as usize + spot.index
    }

    /// The members that have not expired, the most urgent first.
    #[inline]
    pub fn members(&self, now: Time) -> impl Iterator<Item = &Member<T>> {
        self.blocks.iter().flatten().filter(move |member| member.expires > now)
    }

    /// Those of them that are more urgent than `flow`, which is one.
    #[inline]
    pub fn ahead_of(&self, flow: u64, now: Time) -> impl Iterator<Item = &T> {
        self.members(now).take_while(move |member| member.flow != flow).map(|member| &member.state)
    }

    /// Where `key` is or would be, in a line that has a block.
    fn locate(&self, key: Key) -> Spot {
        let block = self.bounds.partition_point(|bound| *bound <= key);
        Spot { block, index: self.blocks[block].partition_point(|member| member.key() < key) }
    }

    #[inline(never)]
    fn insert(&mut self, member: Member<T>) -> Spot {
        if self.blocks.is_empty() {
            (self.blocks, self.lengths) = (vec![Vec::new()], vec![0]);
        }
        let mut spot = self.locate(member.key());
        if self.blocks[spot.block].len() == BLOCK {
            let second = self.blocks[spot.block].split_off(BLOCK / 2);
            self.bounds.insert(spot.block, second[0].key());
            self.blocks.insert(spot.block + 1, second);
            self.lengths.splice(spot.block..=spot.block, [BLOCK as u8 / 2; 2]);
            spot = self.locate(member.key());
        }
        self.blocks[spot.block].insert(spot.index, member);
        self.lengths[spot.block] += 1;
        // One more is behind the head: this one, or the one that it has pushed out.
        if let Some(behind) = self.blocks[spot.block].get(if spot.is_in_head() { HEAD } else { spot.index }) {
            self.urgencies.insert(behind.flow, behind.urgency);
        }
        spot
    }

    #[inline(never)]
    fn take(&mut self, spot: Spot) -> Member<T> {
        let member = self.blocks[spot.block].remove(spot.index);
        self.lengths[spot.block] -= 1;
        if !self.urgencies.is_empty() {
            self.urgencies.remove(&member.flow);
        }
        if self.blocks[spot.block].is_empty() && self.blocks.len() > 1 {
            self.blocks.remove(spot.block);
            self.lengths.remove(spot.block);
            self.bounds.remove(spot.block.saturating_sub(1));
        }
        member
    }

    #[cold]
    fn clear_out(&mut self, now: Time) {
        self.entries = 0;
        let expired = self.blocks.iter().flatten().filter(|member| member.expires <= now);
        expired.map(|member| member.flow).collect::<Vec<_>>().into_iter().for_each(|flow| self.remove(flow));
    }
}

impl<T> Index<Spot> for Line<T> {
    type Output = Member<T>;

    #[inline]
    fn index(&self, spot: Spot) -> &Member<T> {
        &self.blocks[spot.block][spot.index]
    }
}

impl<T> IndexMut<Spot> for Line<T> {
    #[inline]
    fn index_mut(&mut self, spot: Spot) -> &mut Member<T> {
        &mut self.blocks[spot.block][spot.index]
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use rand::RngExt;
    use tidegate_units::Rate;
    use tidegate_units::random::Seed;

    use super::*;
    use crate::{Order, Purpose};

    #[test]
    fn it_agrees_with_sorting_a_list() {
        let purpose =
            Purpose { class: 0, start: Time::ZERO, task: None, deadline: None, max_rate: Rate::MAX };
        for (seed, flows) in [(1, 3), (2, 40), (3, 900)] {
            let (mut random, mut line, mut plain) =
                (Seed(seed).stream(), Line::<()>::default(), BTreeMap::new());
            for now in (0..4_000).map(Time) {
                let flow = random.random_range(0..flows);
                if random.random_ratio(1, 5) {
                    line.remove(flow);
                    plain.remove(&flow);
                    assert!(line.find(flow).is_none());
                    continue;
                }
                let urgency = Order::Size.urgency(&purpose, Some(random.random_range(0..500)), now);
                let expires = now + Time(random.random_range(1..1_500));
                let spot = line.enter(now, flow, urgency, expires);
                plain.insert(flow, (urgency, expires));
                let is_ahead = |&(&other, &(theirs, expires)): &(&u64, &_)| {
                    (theirs, other) < (urgency, flow) && now < expires
                };
                let ahead = plain.iter().filter(is_ahead).count();
                assert_eq!(line.ahead_of(flow, now).count(), ahead);
                assert!(line[spot].flow == flow && line.position(spot) >= ahead);
                assert_eq!(line.find(flow).map(|found| line.position(found)), Some(line.position(spot)));
            }
        }
    }
}
