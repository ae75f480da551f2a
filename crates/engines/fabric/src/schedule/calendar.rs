//! Future events, filed by window and shard.

use std::cmp::Ordering;
use std::collections::BinaryHeap;

use tidegate_units::Time;

use super::event::{self, Address, Event, MAX_WIDTH};
use crate::Packet;

/// A batch of events for one shard and one window, in no order.
pub type Chunk<B> = Vec<Event<B>>;

const CHUNK_EVENTS: usize = 128;
/// Chunks travel between workers, and one that gets more than it uses must let some go.
const MAX_SPARE_CHUNKS: usize = 4_096;
const MAX_LANES: usize = 1 << 16;
/// With the widest window, a longer ring would make the division in `push` inexact.
const MAX_SLOTS: usize = 8_192;

/// A ring of the coming windows, and a heap for what lies beyond it.
pub struct Calendar<B> {
    /// When the current window starts.
    base: Time,
    /// The ring's length in time.
    reach: Time,
    width: Time,
    width_reciprocal: u64,
    /// The current window's number.
    current: u64,
    slot_mask: usize,
    shards: usize,
    /// The chunk being filled, for each slot and shard.
    lanes: Vec<Chunk<B>>,
    slots: Vec<Slot<B>>,
    /// A bit for each slot that has events.
    occupied: Vec<u64>,
    /// The most recently emptied last, since it is still in the cache.
    spare: Vec<Chunk<B>>,
    far: BinaryHeap<Far<B>>,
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
            base: Time::ZERO,
            reach: width * slots as u64,
            width,
            width_reciprocal: u64::MAX / width.0,
            current: 0,
            slot_mask: slots - 1,
            shards,
            lanes: std::iter::repeat_with(Vec::new).take(slots * shards).collect(),
            slots: std::iter::repeat_with(Slot::default).take(slots).collect(),
            occupied: vec![0; slots / 64],
            spare: Vec::new(),
            far: BinaryHeap::new(),
        }
    }

    /// How long a window is.
    pub fn width(&self) -> Time {
        self.width
    }

    /// When the current window starts.
    #[inline]
    pub fn base(&self) -> Time {
        self.base
    }

    /// Files an event, unless it is for [`Time::NEVER`]. It must not lie before the current window.
    #[inline(always)]
    pub fn push(&mut self, at: Time, to: Address, packet: Packet<B>) {
        self.push_with(at, to, || packet);
    }

    /// The packet is made in its place in the calendar. One passed by value is first copied to the stack, for
    /// the sake of the rare paths.
    #[inline(always)]
    pub(crate) fn push_with(&mut self, at: Time, to: Address, packet: impl FnOnce() -> Packet<B>) {
        let wait = at - self.base;
        if wait >= self.reach {
            std::hint::cold_path();
            if at != Time::NEVER {
                self.far.push(Far { at, to, packet: packet() });
            }
            return;
        }
        let ahead = ((u128::from(wait.0 + 1) * u128::from(self.width_reciprocal)) >> 64) as u64;
        let key = to.key_at(Time(wait.0 - ahead * self.width.0));
        let slot = (self.current + ahead) as usize & self.slot_mask;
        let lane = &mut self.lanes[slot * self.shards + to.shard()];
        if lane.len() == lane.capacity() {
            return self.renew(slot, to.shard() as u32).push(Event { key, packet: packet() });
        }
        let event = Event { key, packet: packet() };
        lane.push(event);
    }

    /// Gives a lane an empty chunk, in place of a full one or of none.
    #[cold]
    #[inline(never)]
    fn renew(&mut self, slot: usize, shard: u32) -> &mut Chunk<B> {
        let lane = &mut self.lanes[slot * self.shards + shard as usize];
        let old = std::mem::replace(lane, self.spare.pop().unwrap_or_else(|| Vec::with_capacity(CHUNK_EVENTS)));
        if old.is_empty() {
            self.slots[slot].open_lanes.push(shard);
            self.occupied[slot / 64] |= 1 << (slot % 64);
        } else {
            self.slots[slot].full.push((shard, old));
        }
        lane
    }

    /// A time within the first window that has events, or [`Time::NEVER`].
    #[inline]
    pub fn next_due(&self) -> Time {
        let far = self.far.peek().map_or(Time::NEVER, |far| far.at);
        let (slot, words) = (self.current as usize & self.slot_mask, self.occupied.len());
        // The first word is visited twice: its high bits at the start, its low bits a whole turn later.
        for step in 0..=words {
            let index = (slot / 64 + step) & (words - 1);
            let word = self.occupied[index] & if step == 0 { u64::MAX << (slot % 64) } else { u64::MAX };
            if word != 0 {
                let ahead = (index * 64 + word.trailing_zeros() as usize).wrapping_sub(slot) & self.slot_mask;
                return far.min(self.base + Time(ahead as u64 * self.width.0));
            }
        }
        far
    }

    /// Moves to the window that holds `time`. No earlier window may have events.
    #[inline]
    pub fn advance(&mut self, time: Time) {
        self.current = time.0 / self.width.0;
        self.base = Time(self.current * self.width.0);
    }

    /// Hands over the current window's events, each chunk with its shard.
    #[inline]
    pub fn take_due(&mut self, mut deliver: impl FnMut(usize, Chunk<B>)) {
        while self.far.peek().is_some_and(|far| far.at < self.base + self.width) {
            let Far { at, to, packet } = self.far.pop().expect("it was just seen");
            self.push(at, to, packet);
        }
        let index = self.current as usize & self.slot_mask;
        self.occupied[index / 64] &= !(1 << (index % 64));
        let slot = &mut self.slots[index];
        for (shard, chunk) in slot.full.drain(..) {
            deliver(shard as usize, chunk);
        }
        for shard in slot.open_lanes.drain(..) {
            deliver(shard as usize, std::mem::take(&mut self.lanes[index * self.shards + shard as usize]));
        }
    }

    /// Takes back a chunk whose events have been used.
    #[inline]
    pub(super) fn recycle(&mut self, mut chunk: Chunk<B>) {
        if self.spare.len() < MAX_SPARE_CHUNKS {
            chunk.clear();
            self.spare.push(chunk);
        }
    }

    /// Every packet on its way to a node.
    pub fn packets(&self) -> impl Iterator<Item = &Packet<B>> {
        let full = self.slots.iter().flat_map(|slot| &slot.full).map(|(_, chunk)| chunk);
        let near = full.chain(&self.lanes).flatten().map(|event| (event.key, &event.packet));
        let far = self.far.iter().map(|far| (far.to.key_at(Time::ZERO), &far.packet));
        near.chain(far).filter(|(key, _)| event::is_arrival(*key)).map(|(_, packet)| packet)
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
