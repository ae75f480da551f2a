//! An event, and the key that orders it.
//!
//! A key is, from its top bit down: the node within its shard, the time within the window, whether it is an
//! arrival (so that timers fire first), and the timer's token or the port that the packet came in by.

use tidegate_units::Time;

use crate::Packet;

pub(super) const NODE_SHIFT: u32 = 56;
const TIME_SHIFT: u32 = 31;
const TIME_MASK: u64 = (1 << NODE_SHIFT) - (1 << TIME_SHIFT);
pub(super) const ARRIVAL: u64 = 1 << 30;

/// The most nodes that a key tells apart.
pub(crate) const MAX_NODES: usize = 1 << (u64::BITS - NODE_SHIFT);
/// The longest window that a key can span: 33 us.
pub(super) const MAX_WIDTH: Time = Time(1 << (NODE_SHIFT - TIME_SHIFT));

/// Where an event goes: a node, and which of its ports or timers. It is a key with the shard's number in
/// place of a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(u64);

impl Address {
    pub(crate) const NOWHERE: Self = Self(0);

    #[inline]
    pub(super) fn new(shard: usize, key: u64) -> Self {
        Self(key & !TIME_MASK | (shard as u64) << (TIME_SHIFT + 1))
    }

    #[inline]
    pub(super) fn shard(self) -> usize {
        usize::from((self.0 >> (TIME_SHIFT + 1)) as u16)
    }

    #[inline]
    pub(super) fn node(self) -> usize {
        (self.0 >> NODE_SHIFT) as usize
    }

    /// The same node's timer with another token.
    #[inline]
    pub fn with_token(self, token: u32) -> Self {
        debug_assert!(u64::from(token) < ARRIVAL);
        Self(self.0 >> TIME_SHIFT << TIME_SHIFT | u64::from(token))
    }

    pub(super) fn is_arrival(self) -> bool {
        self.0 & ARRIVAL != 0
    }
}

/// Writes times into keys and reads them back. A time stands as high in its field as the window's width
/// allows, so that the byte below the node is a coarse time to sort by.
#[derive(Clone, Copy, Debug)]
pub struct Clock {
    /// When the current window starts.
    pub(super) base: Time,
    unit: u64,
    shift: u32,
}

impl Clock {
    pub(super) fn new(width: Time) -> Self {
        let shift = NODE_SHIFT - (u64::BITS - (width.0 - 1).leading_zeros()).max(1);
        Self { base: Time::ZERO, unit: 1 << shift, shift: shift + (u64::BITS - NODE_SHIFT) }
    }

    /// The key of an event at `offset` into its window.
    #[inline]
    pub(super) fn key(self, to: Address, offset: Time) -> u64 {
        to.0 & !TIME_MASK | (offset.0 * self.unit)
    }

    /// When an event of the current window happens.
    #[inline]
    pub fn time<B>(self, event: &Event<B>) -> Time {
        self.base + Time(event.key << (u64::BITS - NODE_SHIFT) >> self.shift)
    }
}

/// A packet that reaches a node, or a timer of that node's.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub struct Event<B> {
    pub(super) key: u64,
    /// Meaningless for a timer.
    pub packet: Packet<B>,
}

impl<B> Event<B> {
    /// Counted from its shard's first.
    #[inline]
    pub fn node(&self) -> usize {
        (self.key >> NODE_SHIFT) as usize
    }

    /// Its key without the node.
    #[inline]
    pub(super) fn after_node(&self) -> u64 {
        self.key << (u64::BITS - NODE_SHIFT)
    }

    #[inline]
    pub(super) fn coarse_time(&self) -> usize {
        usize::from((self.key >> (NODE_SHIFT - 8)) as u8)
    }

    /// Whether it is a packet's arrival rather than a timer.
    #[inline]
    pub fn is_arrival(&self) -> bool {
        self.key & ARRIVAL != 0
    }

    /// The timer's token, or the way that the packet came in by.
    #[inline]
    pub fn token(&self) -> u32 {
        (self.key % ARRIVAL) as u32
    }
}
