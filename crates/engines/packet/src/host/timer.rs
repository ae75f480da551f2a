//! A host's timers.

use tidegate_fabric::schedule::{Address, Layout};
use tidegate_units::Time;

use crate::wire::Outbox;

// A timer's token is its kind above its slot. The NIC's fires first, so that it has room for the others.
const SLOT_BITS: u32 = 27;
pub(super) const NIC: u32 = 0;
pub(super) const SENDER: u32 = 1 << SLOT_BITS;
pub(super) const READY: u32 = 2 << SLOT_BITS;
pub(super) const RECEIVER: u32 = 3 << SLOT_BITS;
pub(super) const TURNS: u32 = 4 << SLOT_BITS;
pub(super) const TUNNEL: u32 = 5 << SLOT_BITS;
pub(super) const TICK: u32 = 6 << SLOT_BITS;
pub(super) const RESEQUENCER: u32 = 7 << SLOT_BITS;

/// A token's kind and its slot.
#[inline]
pub(super) fn split(token: u32) -> (u32, u32) {
    (token >> SLOT_BITS << SLOT_BITS, token % (1 << SLOT_BITS))
}

/// A lazy timer. It is moved only to fire sooner; one that fires early finds nothing due and is set again.
pub(crate) struct Timer {
    address: Address,
    pub(super) fires_at: Time,
}

impl Timer {
    fn at(address: Address) -> Self {
        Self { address, fires_at: Time::NEVER }
    }

    pub fn sender(layout: &Layout, host: u32, slot: u32) -> Self {
        Self::at(layout.timer(host, SENDER | slot))
    }

    pub fn receiver(layout: &Layout, host: u32, slot: u32) -> Self {
        Self::at(layout.timer(host, RECEIVER | slot))
    }

    pub fn turns(layout: &Layout, host: u32) -> Self {
        Self::at(layout.timer(host, TURNS))
    }

    pub fn tick(layout: &Layout, host: u32) -> Self {
        Self::at(layout.timer(host, TICK))
    }

    pub(super) fn resequencer(layout: &Layout, host: u32) -> Self {
        Self::at(layout.timer(host, RESEQUENCER))
    }

    /// Another of the same host's.
    pub(super) fn sibling(&self, token: u32) -> Self {
        Self::at(self.address.with_token(token))
    }

    /// That of one of the same host's tunnels.
    pub fn of_tunnel(&self, index: u32) -> Self {
        self.sibling(TUNNEL | index)
    }

    #[inline]
    pub fn is_set(&self) -> bool {
        self.fires_at != Time::NEVER
    }

    #[inline]
    pub fn fire_by(&mut self, at: Time, now: Time, out: &mut Outbox) {
        if at < self.fires_at {
            self.fires_at = at.max(now);
            out.set_timer(self.fires_at, self.address);
        }
    }

    /// Whether an event at `address` is the one awaited, rather than one left over from an earlier setting.
    pub(super) fn claim(&mut self, address: Address, now: Time) -> bool {
        let is_awaited = self.fires_at == now && self.address == address;
        if is_awaited {
            self.fires_at = Time::NEVER;
        }
        is_awaited
    }
}
