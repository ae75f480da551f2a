//! Future events, filed by window and shard.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use tidegate_units::Time;

use super::event::{Address, Clock, Event, MAX_WIDTH};
use crate::Packet;

/// A batch of events for one shard and one window, in no order.
pub type Chunk<B> = Vec<Event<B>>;

const CHUNK_EVENTS: usize = 256;
/// Chunks travel between workers, and one that gets more than it uses must let some go.
const MAX_SPARE_CHUNKS: usize = 4_096;
const MAX_LANES: usize = 1 << 16;
/// With the widest window, a longer ring would make the division in `push` inexact.
const MAX_SLOTS: usize = 8_192;

/// How times map to the ring.
#[derive(Clone, Copy)]
struct Ring {
    clock: Clock,
    /// The ring's length in time.
    reach: Time,
    width: Time,
    width_reciprocal: u64,
    /// The current window's number.
    current: u64,
    slot_mask: usize,
    shards: usize,
}

/// A ring of the coming windows, and a heap for what lies beyond it.
pub struct Calendar<B> {
    ring: Ring,
    /// The chunk being filled, for each slot and shard.
    lanes: Vec<Chunk<B>>,
    store: Store<B>,
    far: BinaryHeap<Far<B>>,
}

/// The chunks that are not being filled.
struct Store<B> {
    slots: Vec<Slot<B>>,
    /// A bit for each slot that has events.
    occupied: Vec<u64>,
    /// The most recently emptied last, since it is still in the cache.
    spare: Vec<Chunk<B>>,
    /// How many more chunks it has made than freed.
    made: i64,
}

#[derive(Default)]
struct Slot<B> {
    open_lanes: Vec<u32>,
    full: Vec<(u32, Chunk<B>)>,
}

struct Far<B> {
    at: Time,
    to: Address,
    packet: Packet<B>,
}

impl<B: Copy + Default> Calendar<B> {
    /// Windows are at most `lookahead` wide. The ring tries to cover `horizon`, within which most events fall.
    pub fn new(shards: usize, lookahead: Time, horizon: Time) -> Self {
        let width = lookahead.min(MAX_WIDTH);
        let wanted = (horizon.0 / width.0).min((MAX_LANES / 2 / shards) as u64) as usize;
        let slots = wanted.next_power_of_two().clamp(64, MAX_SLOTS);
        Self {
            ring: Ring {
                clock: Clock::new(width),
                reach: width * slots as u64,
                width,
                width_reciprocal: u64::MAX / width.0,
                current: 0,
                slot_mask: slots - 1,
                shards,
            },
            lanes: std::iter::repeat_with(Vec::new).take(slots * shards).collect(),
            store: Store {
                slots: std::iter::repeat_with(Slot::default).take(slots).collect(),
                occupied: vec![0; slots / 64],
                spare: Vec::new(),
                made: 0,
            },
            far: BinaryHeap::new(),
        }
    }

    pub(super) fn shards(&self) -> usize {
        self.ring.shards
    }

    /// How long a window is.
    pub fn width(&self) -> Time {
        self.ring.width
    }

    /// When the current window starts.
    #[inline]
    pub fn base(&self) -> Time {
        self.ring.clock.base
    }

    /// Tells the times of the current window's events.
    #[inline]
    pub fn clock(&self) -> Clock {
        self.ring.clock
    }

    /// Files an event. It must not lie before the current window.
    #[inline(always)]
    pub fn push(&mut self, at: Time, to: Address, packet: &Packet<B>) {
        self.push_all([(at, to, packet)]);
    }

    /// Files events, but none that is for [`Time::NEVER`].
    #[inline(always)]
    pub(crate) fn push_all<'p>(&mut self, events: impl IntoIterator<Item = (Time, Address, &'p Packet<B>)>)
    where
        B: 'p,
    {
        let (ring, lanes) = (self.ring, &mut self.lanes[..]);
        for (at, to, packet) in events {
            let wait = at - ring.clock.base;
            if wait >= ring.reach {
                push_far(&mut self.far, at, to, packet);
                continue;
            }
            let ahead = ((u128::from(wait.0 + 1) * u128::from(ring.width_reciprocal)) >> 64) as u64;
            let key = ring.clock.key(to, Time(wait.0 - ahead * ring.width.0));
            let slot = (ring.current + ahead) as usize & ring.slot_mask;
            let lane = &mut lanes[slot * ring.shards + to.shard()];
            if lane.len() == lane.capacity() {
                self.store.renew(lane, slot, to.shard(), key, packet);
                continue;
            }
            lane.push(Event { key, packet: *packet });
        }
    }

    /// A time within the first window that has events, or [`Time::NEVER`].
    #[inline]
    pub fn next_due(&self) -> Time {
        let far = self.far.peek().map_or(Time::NEVER, |far| far.at);
        let (slot, words) = (self.ring.current as usize & self.ring.slot_mask, self.store.occupied.len());
        // The first word is visited twice: its high bits at the start, its low bits a whole turn later.
        for step in 0..=words {
            let index = (slot / 64 + step) & (words - 1);
            let word =
                self.store.occupied[index] & if step == 0 { u64::MAX << (slot % 64) } else { u64::MAX };
            if word != 0 {
                let ahead =
                    (index * 64 + word.trailing_zeros() as usize).wrapping_sub(slot) & self.ring.slot_mask;
                return far.min(self.ring.clock.base + Time(ahead as u64 * self.ring.width.0));
            }
        }
        far
    }

    /// Moves to the window that holds `time`. No earlier window may have events.
    #[inline]
    pub fn advance(&mut self, time: Time) {
        self.ring.current = time.0 / self.ring.width.0;
        self.ring.clock.base = Time(self.ring.current * self.ring.width.0);
    }

    /// Hands over the current window's events, each chunk with its shard.
    #[inline]
    pub fn take_due(&mut self, mut deliver: impl FnMut(usize, Chunk<B>)) {
        while self.far.peek().is_some_and(|far| far.at < self.ring.clock.base + self.ring.width) {
            let Far { at, to, packet } = self.far.pop().expect("it was just seen");
            self.push(at, to, &packet);
        }
        let index = self.ring.current as usize & self.ring.slot_mask;
        self.store.occupied[index / 64] &= !(1 << (index % 64));
        let slot = &mut self.store.slots[index];
        for (shard, chunk) in slot.full.drain(..) {
            deliver(shard as usize, chunk);
        }
        for shard in slot.open_lanes.drain(..) {
            deliver(
                shard as usize,
                std::mem::take(&mut self.lanes[index * self.ring.shards + shard as usize]),
            );
        }
    }

    /// Takes back a chunk whose events have been used.
    #[inline]
    pub(super) fn recycle(&mut self, mut chunk: Chunk<B>) {
        if self.store.spare.len() < MAX_SPARE_CHUNKS {
            chunk.clear();
            self.store.spare.push(chunk);
        } else {
            self.store.made -= 1;
        }
    }

    /// The memory that it has taken for events. Chunks change hands, so only the sum over all workers counts.
    pub fn bytes(&self) -> i64 {
        self.store.made * (CHUNK_EVENTS * size_of::<Event<B>>()) as i64
            + (self.far.capacity() * size_of::<Far<B>>()) as i64
    }

    /// Every packet on its way to a node.
    pub fn packets(&self) -> impl Iterator<Item = &Packet<B>> {
        let full = self.store.slots.iter().flat_map(|slot| &slot.full).map(|(_, chunk)| chunk);
        let near =
            full.chain(&self.lanes).flatten().filter(|event| event.is_arrival()).map(|event| &event.packet);
        near.chain(self.far.iter().filter(|far| far.to.is_arrival()).map(|far| &far.packet))
    }
}

impl<B: Copy> Store<B> {
    /// Starts a new chunk with an event, in a lane that has a full one or none.
    #[cold]
    #[inline(never)]
    fn renew(&mut self, lane: &mut Chunk<B>, slot: usize, shard: usize, key: u64, packet: &Packet<B>) {
        self.made += i64::from(self.spare.is_empty());
        let old =
            std::mem::replace(lane, self.spare.pop().unwrap_or_else(|| Vec::with_capacity(CHUNK_EVENTS)));
        lane.push(Event { key, packet: *packet });
        if old.is_empty() {
            self.slots[slot].open_lanes.push(shard as u32);
            self.occupied[slot / 64] |= 1 << (slot % 64);
        } else {
            self.slots[slot].full.push((shard as u32, old));
        }
    }
}

#[cold]
#[inline(never)]
fn push_far<B: Copy>(far: &mut BinaryHeap<Far<B>>, at: Time, to: Address, packet: &Packet<B>) {
    if at != Time::NEVER {
        far.push(Far { at, to, packet: *packet });
    }
}

/// The earliest is the greatest, as the heap wants. Ties are settled later, by key.
impl<B> Ord for Far<B> {
    fn cmp(&self, other: &Self) -> Ordering {
        other.at.cmp(&self.at)
    }
}

impl<B> PartialOrd for Far<B> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<B> PartialEq for Far<B> {
    fn eq(&self, other: &Self) -> bool {
        self.at == other.at
    }
}

impl<B> Eq for Far<B> {}
