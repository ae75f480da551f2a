//! The flows at one link, in order of urgency. One that is not heard from expires.

use std::ops::{Index, IndexMut};

use foldhash::HashMap;
use tidegate_units::Time;

use crate::Urgency;

/// A block of this many is split, so that joining a long line moves little.
const BLOCK: usize = 128;

#[derive(Default)]
pub(crate) struct Line<T> {
    /// None is empty.
    blocks: Vec<Vec<Member<T>>>,
    urgencies: HashMap<u64, Urgency>,
    /// Since the expired were last cleared out.
    entries: usize,
}

pub(crate) struct Member<T> {
    urgency: Urgency,
    pub flow: u64,
    pub expires: Time,
    pub state: T,
}

/// Where a member is, until the line changes.
#[derive(Clone, Copy)]
pub(crate) struct Spot {
    block: usize,
    index: usize,
}

impl<T> Member<T> {
    #[inline]
    fn key(&self) -> (Urgency, u64) {
        (self.urgency, self.flow)
    }

    pub fn urgency(&self) -> Urgency {
        self.urgency
    }
}

impl<T: Default> Line<T> {
    /// Adds a flow or moves it, and keeps it until `expires`.
    #[inline]
    pub fn enter(&mut self, now: Time, flow: u64, urgency: Urgency, expires: Time) -> Spot {
        self.entries += 1;
        if self.entries > self.urgencies.len() + BLOCK {
            self.clear_out(now);
        }
        let Some(old) = self.urgencies.insert(flow, urgency) else {
            return self.insert(Member { urgency, flow, expires, state: T::default() });
        };
        let spot = self.locate((old, flow));
        let block = &mut self.blocks[spot.block];
        // A flow seldom passes another.
        let stays = urgency == old
            || match spot.index.checked_sub(1) {
                _ if urgency > old => false,
                Some(before) => block[before].key() < (urgency, flow),
                None => spot.block == 0,
            };
        if stays {
            (block[spot.index].urgency, block[spot.index].expires) = (urgency, expires);
            return spot;
        }
        let member = self.take(spot);
        self.insert(Member { urgency, expires, ..member })
    }

    #[inline]
    pub fn find(&self, flow: u64) -> Option<Spot> {
        match self.blocks.first()?.iter().take(2).position(|member| member.flow == flow) {
            Some(index) => Some(Spot { block: 0, index }),
            None => Some(self.locate((*self.urgencies.get(&flow)?, flow))),
        }
    }

    #[inline]
    pub fn remove(&mut self, flow: u64) {
        if let Some(urgency) = self.urgencies.remove(&flow) {
            self.take(self.locate((urgency, flow)));
        }
    }

    /// How many are before `spot`, some of which may have expired.
    #[inline]
    pub fn position(&self, spot: Spot) -> usize {
        self.blocks[..spot.block].iter().map(Vec::len).sum::<usize>() + spot.index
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

    /// Where `key` is or would be, in a line that is not empty.
    #[inline]
    fn locate(&self, key: (Urgency, u64)) -> Spot {
        let block = self.blocks[1..].partition_point(|block| block[0].key() <= key);
        Spot { block, index: self.blocks[block].partition_point(|member| member.key() < key) }
    }

    fn insert(&mut self, member: Member<T>) -> Spot {
        if self.blocks.is_empty() {
            self.blocks.push(Vec::new());
        }
        let mut spot = self.locate(member.key());
        if self.blocks[spot.block].len() == BLOCK {
            let second = self.blocks[spot.block].split_off(BLOCK / 2);
            self.blocks.insert(spot.block + 1, second);
            spot = self.locate(member.key());
        }
        self.blocks[spot.block].insert(spot.index, member);
        spot
    }

    fn take(&mut self, spot: Spot) -> Member<T> {
        let member = self.blocks[spot.block].remove(spot.index);
        if self.blocks[spot.block].is_empty() {
            self.blocks.remove(spot.block);
        }
        member
    }

    #[cold]
    fn clear_out(&mut self, now: Time) {
        self.entries = 0;
        self.blocks.retain_mut(|block| {
            for expired in block.extract_if(.., |member| member.expires <= now) {
                self.urgencies.remove(&expired.flow);
            }
            !block.is_empty()
        });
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
