//! An event, and the key that orders it.

use tidegate_units::Time;

use crate::Packet;

// A key is, from its top bit down: the node within its shard, the time within the window, whether it is an
// arrival (so that timers fire first), and the timer's token or the port that the packet came in by.
pub(super) const NODE_SHIFT: u32 = 56;
pub(super) const OFFSET_SHIFT: u32 = 31;
pub(super) const ARRIVAL: u64 = 1 << 30;

/// The most nodes that a key tells apart.
pub(crate) const MAX_NODES: usize = 1 << (u64::BITS - NODE_SHIFT);

/// The longest window that a key can span: 33 us.
pub(super) const MAX_WIDTH: Time = Time(1 << (NODE_SHIFT - OFFSET_SHIFT));

/// Where an event goes: a node, and which of its ports or timers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address(
    /// A key with the shard's number in place of a time.
    u64,
);

impl Address {
    pub(crate) const NOWHERE: Self = Self(0);

    /// Puts `shard` in place of the time in `key`.
    #[inline]
    pub(super) fn new(shard: usize, key: u64) -> Self {
        Self(Self(key).key_at(Time(shard as u64)))
    }

    #[inline]
    pub(super) fn shard(self) -> usize {
        offset(self.0).0 as usize
    }

    /// The key of an event at `offset` into its window.
    #[inline]
    pub(super) fn key_at(self, offset: Time) -> u64 {
        self.0 & !((MAX_WIDTH.0 - 1) << OFFSET_SHIFT) | offset.0 << OFFSET_SHIFT
    }

    /// The same node's timer with another token.
    #[inline]
    pub fn with_token(self, token: u32) -> Self {
        debug_assert!(u64::from(token) < ARRIVAL);
        Self(self.0 >> OFFSET_SHIFT << OFFSET_SHIFT | u64::from(token))
    }
}

/// A packet that reaches a node, or a timer of that node's.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub struct Event<B> {
    pub(super) key: u64,
    pub(crate) packet: Packet<B>,
}

impl<B> Event<B> {
    /// Counted from its shard's first.
    #[inline]
    pub(crate) fn node(&self) -> usize {
        node(self.key)
    }

    /// How far into its window it is.
    #[inline]
    pub(crate) fn offset(&self) -> Time {
        offset(self.key)
    }

    #[inline]
    pub(crate) fn is_arrival(&self) -> bool {
        is_arrival(self.key)
    }
}

#[inline]
pub(super) fn node(key: u64) -> usize {
    (key >> NODE_SHIFT) as usize
}

#[inline]
pub(super) fn offset(key: u64) -> Time {
    Time((key >> OFFSET_SHIFT) % MAX_WIDTH.0)
}

#[inline]
pub(super) fn is_arrival(key: u64) -> bool {
    key & ARRIVAL != 0
}

#[inline]
pub(super) fn token(key: u64) -> u32 {
    (key % ARRIVAL) as u32
}
