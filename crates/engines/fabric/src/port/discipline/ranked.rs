//! pFabric's switch (Alizadeh et al., SIGCOMM 2013): priority dequeue and priority drop.

use std::collections::VecDeque;
use std::collections::hash_map::Entry as Found;

use foldhash::HashMap;
use slab::Slab;

use super::tournament::Tournament;
use super::{Depth, Entry, Queue, QueueConfig};
use crate::{Packet, Payload};

/// A key is a packet's urgency above its order of arrival, which restarts whenever the sorted packets run out.
const ARRIVAL_BITS: u32 = 34;

/// Most packets need no sorting, and wait in one of two FIFOs.
pub(in crate::port) struct Ranked<B> {
    depth: Depth,
    /// Those that nothing outranks, such as ACKs.
    foremost: VecDeque<Entry<B>>,
    /// All those of one flow, none less urgent than the one before, and the last more urgent than any in `sorted`.
    leader: VecDeque<Entry<B>>,
    sorted: Sorted<B>,
}

struct Sorted<B> {
    keys: Tournament,
    nodes: Slab<Node<B>>,
    arrivals: u64,
    /// The slot of each flow's earliest packet.
    earliest: HashMap<u32, u32>,
}

/// A flow's packets form a ring, in order of arrival.
struct Node<B> {
    entry: Entry<B>,
    earlier: u32,
    later: u32,
}

/// Lower is more urgent.
#[inline]
fn urgency<B: Payload>(packet: &Packet<B>) -> u64 {
    u64::from(packet.class()) << Packet::<B>::RANK_BITS | u64::from(packet.body.rank())
}

impl<B: Payload> Sorted<B> {
    fn insert(&mut self, entry: Entry<B>) {
        let slot = self.nodes.vacant_key() as u32;
        let (earlier, later) = match self.earliest.entry(entry.packet.label().0) {
            Found::Vacant(first) => (*first.insert(slot), slot),
            Found::Occupied(first) => {
                let last = std::mem::replace(&mut self.nodes[*first.get() as usize].earlier, slot);
                self.nodes[last as usize].later = slot;
                (last, *first.get())
            }
        };
        self.nodes.insert(Node { entry, earlier, later });
        self.arrivals = (self.arrivals + 1) % (1 << ARRIVAL_BITS);
        self.keys.set(slot, Some(urgency(&entry.packet) << ARRIVAL_BITS | self.arrivals));
    }

    fn remove(&mut self, slot: u32) -> Entry<B> {
        let Node { entry, earlier, later } = self.nodes.remove(slot as usize);
        self.keys.set(slot, None);
        if later == slot {
            self.earliest.remove(&entry.packet.label().0);
            if self.nodes.is_empty() {
                self.nodes.clear();
                self.arrivals = 0;
            }
            return entry;
        }
        self.nodes[earlier as usize].later = later;
        self.nodes[later as usize].earlier = earlier;
        if let Some(first) = self.earliest.get_mut(&entry.packet.label().0).filter(|first| **first == slot) {
            *first = later;
        }
        entry
    }

    /// The earliest packet of the flow that has the most urgent one. A flow's later packets are more urgent, and
    /// would otherwise starve its first.
    fn pop(&mut self) -> Option<Entry<B>> {
        let best = (!self.nodes.is_empty()).then(|| self.keys.extremes().least_slot as usize)?;
        let Node { entry, later, .. } = &self.nodes[best];
        Some(self.remove(if *later as usize == best {
            *later
        } else {
            self.earliest[&entry.packet.label().0]
        }))
    }
}

impl<B: Payload> Ranked<B> {
    #[inline(never)]
    fn depose_leader(&mut self) {
        self.leader.drain(..).for_each(|entry| self.sorted.insert(entry));
    }

    #[inline]
    fn let_go(&mut self, entry: Option<Entry<B>>) -> Option<Entry<B>> {
        entry.inspect(|entry| self.depth = self.depth.without(entry.packet.bytes()))
    }
}

impl<B: Payload> Queue<B> for Ranked<B> {
    const FIRST_IS_FIFO: bool = false;

    fn new(_: &QueueConfig) -> Self {
        let sorted =
            Sorted { keys: Tournament::new(), nodes: Slab::new(), arrivals: 0, earliest: HashMap::default() };
        Self { depth: Depth::default(), foremost: VecDeque::new(), leader: VecDeque::new(), sorted }
    }

    #[inline]
    fn depth_for(&self, _: &Packet<B>) -> Depth {
        self.depth
    }

    #[inline]
    fn push(&mut self, entry: Entry<B>) {
        self.depth = self.depth.with(entry.packet.bytes());
        let (own, flow) = (urgency(&entry.packet), entry.packet.label());
        if own == 0 {
            return self.foremost.push_back(entry);
        }
        match self.leader.back().map(|last| (last.packet.label() == flow, urgency(&last.packet))) {
            Some((true, last)) if own <= last => return self.leader.push_back(entry),
            Some((false, last)) if own > last => return self.sorted.insert(entry),
            Some(_) => self.depose_leader(),
            None => {}
        }
        let Sorted { nodes, keys, earliest, .. } = &self.sorted;
        if nodes.is_empty()
            || (own < keys.extremes().least >> ARRIVAL_BITS && !earliest.contains_key(&flow.0))
        {
            self.leader.push_back(entry);
        } else {
            self.sorted.insert(entry);
        }
    }

    #[inline]
    fn pop(&mut self) -> Option<Entry<B>> {
        let entry =
            self.foremost.pop_front().or_else(|| self.leader.pop_front()).or_else(|| self.sorted.pop());
        self.let_go(entry)
    }

    /// The least urgent packet. Of several the newest goes, and the arrival is newer than any.
    fn push_out(&mut self, arrival: &Packet<B>) -> Option<Entry<B>> {
        let worst = |sorted: &Sorted<B>| sorted.keys.extremes().greatest >> ARRIVAL_BITS;
        if self.leader.front().is_some_and(|first| urgency(&first.packet) >= worst(&self.sorted)) {
            self.depose_leader();
        }
        let slot =
            (worst(&self.sorted) > urgency(arrival)).then(|| self.sorted.keys.extremes().greatest_slot);
        let entry = slot.map(|slot| self.sorted.remove(slot));
        self.let_go(entry)
    }

    fn entries(&self) -> Box<dyn Iterator<Item = &Entry<B>> + '_> {
        Box::new(
            self.foremost
                .iter()
                .chain(&self.leader)
                .chain(self.sorted.nodes.iter().map(|(_, node)| &node.entry)),
        )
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
                let (flow, rank) =
                    (Label(random.random_range(0..1 + seed as u32 % 5)), random.random_range(1..30u32));
                let packet = Packet::new(0, flow, 1, 0, false, rank);
                let rank_at = |at: &usize| list[*at].packet.body;
                let (found, expected) = match random.random_range(0..5 + seed % 3) {
                    0 | 5 | 6 => {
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
