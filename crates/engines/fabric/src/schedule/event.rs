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
pub struct Address {
    /// The key, without a time.
    pub(crate) key: u64,
    pub(crate) shard: u32,
}

impl Address {
    /// The same node's timer with another token.
    #[inline]
    pub fn with_token(self, token: u32) -> Self {
        debug_assert!(u64::from(token) < ARRIVAL);
        Self { key: self.key >> NODE_SHIFT << NODE_SHIFT | u64::from(token), ..self }
    }
}

/// A packet that reaches a node, or a timer of that node's.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(32))]
pub struct Event<B> {
    pub(super) key: u64,
    pub(super) packet: Packet<B>,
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
