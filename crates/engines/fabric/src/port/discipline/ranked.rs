//! pFabric's switch (Alizadeh et al., SIGCOMM 2013): priority dequeue and priority drop.

use std::collections::VecDeque;
use std::collections::hash_map::Entry as Found;

use foldhash::HashMap;
use slab::Slab;

use super::tournament::Tournament;
use super::{Depth, Entry, Queue, QueueConfig};
use crate::{Packet, Payload};

pub(in crate::port) struct Ranked<B> {
    /// The packets that nothing outranks, such as ACKs. They need no sorting.
    foremost: VecDeque<Entry<B>>,
    others: Slab<Node<B>>,
    /// Their urgency, then their order of arrival, then their slot.
    keys: Tournament,
    arrivals: u64,
    /// The slot of each flow's earliest packet.
    earliest: HashMap<u32, u32>,
    depth: Depth,
}

/// A flow's packets form a ring, in order of arrival.
struct Node<B> {
    entry: Entry<B>,
    earlier: u32,
    later: u32,
}

/// Lower is more urgent.
#[inline]
fn urgency<B: Payload>(packet: &Packet<B>) -> u32 {
    u32::from(packet.class()) << Packet::<B>::RANK_BITS | packet.body.rank()
}

impl<B: Payload> Ranked<B> {
    #[inline]
    fn remove(&mut self, slot: u32) -> Entry<B> {
        let Node { entry, earlier, later } = self.others.remove(slot as usize);
        self.keys.set(slot as usize, None);
        self.depth = self.depth.without(entry.packet.bytes());
        if later == slot {
            self.earliest.remove(&entry.packet.label().0);
            return entry;
        }
        self.others[earlier as usize].later = later;
        self.others[later as usize].earlier = earlier;
        if let Some(first) = self.earliest.get_mut(&entry.packet.label().0).filter(|first| **first == slot) {
            *first = later;
        }
        entry
    }
}

impl<B: Payload> Queue<B> for Ranked<B> {
    const FIRST_IS_FIFO: bool = false;

    fn new(_: &QueueConfig) -> Self {
        Self {
            foremost: VecDeque::new(),
            others: Slab::new(),
            keys: Tournament::default(),
            arrivals: 0,
            earliest: HashMap::default(),
            depth: Depth::default(),
        }
    }

    #[inline]
    fn depth_for(&self, _: &Packet<B>) -> Depth {
        self.depth
    }

    #[inline]
    fn push(&mut self, entry: Entry<B>) {
        self.depth = self.depth.with(entry.packet.bytes());
        let (urgency, slot) = (urgency(&entry.packet), self.others.vacant_key() as u32);
        if urgency == 0 {
            return self.foremost.push_back(entry);
        }
        let (earlier, later) = match self.earliest.entry(entry.packet.label().0) {
            Found::Vacant(first) => (*first.insert(slot), slot),
            Found::Occupied(first) => {
                let last = std::mem::replace(&mut self.others[*first.get() as usize].earlier, slot);
                self.others[last as usize].later = slot;
                (last, *first.get())
            }
        };
        self.others.insert(Node { entry, earlier, later });
        self.arrivals += 1;
        let key = u128::from(urgency) << 96 | u128::from(self.arrivals) << 32 | u128::from(slot);
        self.keys.set(slot as usize, Some(key));
    }

    /// The earliest packet of the flow that has the most urgent one. A flow's later packets are more urgent, and
    /// would otherwise starve its first.
    #[inline]
    fn pop(&mut self) -> Option<Entry<B>> {
        if let Some(entry) = self.foremost.pop_front() {
            self.depth = self.depth.without(entry.packet.bytes());
            return Some(entry);
        }
        let best = self.keys.extremes()?.0 as u32;
        let Node { entry, later, .. } = &self.others[best as usize];
        Some(self.remove(if *later == best { best } else { self.earliest[&entry.packet.label().0] }))
    }

    /// The least urgent packet. Of several the newest goes, and the arrival is newer than any.
    fn push_out(&mut self, arrival: &Packet<B>) -> Option<Entry<B>> {
        let (_, worst) = self.keys.extremes()?;
        ((worst >> 96) as u32 > urgency(arrival)).then(|| self.remove(worst as u32))
    }

    fn entries(&self) -> Box<dyn Iterator<Item = &Entry<B>> + '_> {
        Box::new(self.foremost.iter().chain(self.others.iter().map(|(_, node)| &node.entry)))
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;
    use tidegate_units::QueueSize;
    use tidegate_units::random::Seed;

    use super::*;
    use crate::Label;
    use crate::port::{Discipline, Ecn, MarkAt};

    impl Payload for u32 {
        fn rank(&self) -> u32 {
            *self
        }
    }

    #[test]
    fn it_agrees_with_scanning_a_list() {
        let config = QueueConfig {
            buffer: QueueSize::Packets(0),
            ecn: Ecn::Off,
            mark_at: MarkAt::Enqueue,
            discipline: Discipline::Rank,
            classes: 1,
            dither: false,
            largest_packet: 1,
        };
        for seed in 0..100 {
            let (mut random, mut queue, mut list) =
                (Seed(seed).stream(), Ranked::new(&config), Vec::<Entry<u32>>::new());
            for ticket in 0..400 {
                let (flow, rank) = (Label(random.random_range(0..6)), random.random_range(1..30u32));
                let packet = Packet::new(0, flow, 1, 0, false, rank);
                let rank_at = |at: &usize| list[*at].packet.body;
                let (found, expected) = match random.random_range(0..5) {
                    0 => {
                        let best = (0..list.len()).min_by_key(rank_at).map(|at| list[at].packet.label());
                        (queue.pop(), list.iter().position(|entry| Some(entry.packet.label()) == best))
                    }
                    1 => {
                        let worst = (0..list.len()).max_by_key(rank_at);
                        (queue.push_out(&packet), worst.filter(|at| rank_at(at) > rank))
                    }
                    _ => {
                        queue.push(Entry { packet, ticket });
                        list.push(Entry { packet, ticket });
                        continue;
                    }
                };
                assert_eq!(found.map(|entry| entry.ticket), expected.map(|at| list.remove(at).ticket));
                assert_eq!(queue.depth.packets() as usize, list.len());
            }
        }
    }
}
