//! Dropping at a full queue.
//!
//! With exact clocks, a sender at the link's own rate refills every place the instant it is freed, and locks
//! the others out for good (Floyd and Jacobson's phase effects). In a real network jitter decides who gets the
//! last place. Here a coin does: just after a drop, a packet that would fill the queue again is dropped half
//! the time. Likewise, the packet that overflows a slowly growing queue is always that of a flow which has just raised its
//! window, however little that sends. So on the brink of overflow, any packet may be the unlucky one. A queue that has not
//! overflowed is never affected.

use tidegate_units::random::Seed;
use tidegate_units::{ByteTime, Time};

use super::{Depth, Pool, QueueConfig};

/// A place left empty in a shorter queue could leave the link idle.
const LEAST_DITHERED: u32 = 8;
/// The places at the end of a queue that are its brink, if it has this many times as many.
const BRINK: (u32, u32) = (4, 8);

pub(super) struct Tail {
    limit: Depth,
    /// Absent if drops are exact.
    coin: Option<Seed>,
    /// The brink lies beyond this.
    brink: Depth,
    last_overflow: Option<Time>,
    pub drops: u64,
    pub detours: u64,
}

impl Tail {
    pub fn new(config: &QueueConfig, seed: Seed) -> Self {
        let limit = Depth::level(config.buffer).min(Depth::FULLEST);
        let places = (0..BRINK.0).fold(Depth::default(), |depth, _| depth.with(config.largest_packet));
        let brink = if config.dither { limit - limit.min(places) } else { limit };
        Self { limit, brink, coin: config.dither.then_some(seed), last_overflow: None, drops: 0, detours: 0 }
    }

    /// Up to this depth the port's own limit drops nothing, if no packet is larger than `largest`.
    pub fn safe_depth(&self, largest: u16) -> Depth {
        self.brink.min(self.limit - self.limit.min(Depth::default().with(largest)))
    }

    /// How much of its room a queue with `ahead` waiting has used: 1 if a packet of `bytes` does not fit, or else less.
    pub fn fill(&self, bytes: u16, ahead: Depth, pool: &Pool) -> f64 {
        if !(ahead.has_room(bytes, self.limit) && pool.admits(bytes, ahead, 1)) {
            return 1.0;
        }
        let shared =
            pool.shared.map_or(f64::INFINITY, |shared| shared.alpha * (shared.bytes - pool.bytes()) as f64);
        let by_bytes = f64::from(ahead.bytes()) / shared.min(self.limit.bytes().into());
        by_bytes.max(f64::from(ahead.packets()) / f64::from(self.limit.packets()))
    }

    /// Whether to drop a packet that finds `ahead` waiting.
    pub fn drops(&mut self, now: Time, bytes: u16, ahead: Depth, pool: &Pool, byte_time: ByteTime) -> bool {
        let is_dropped = if ahead.has_room(bytes, self.limit) && pool.admits(bytes, ahead, 1) {
            let is_last = !(ahead.with(bytes).has_room(bytes, self.limit) && pool.admits(bytes, ahead, 2));
            let is_contested = self.last_overflow.is_some_and(|at| now - at <= byte_time.of(bytes) * 2);
            let is_open = is_last && is_contested && ahead.packets() >= LEAST_DITHERED;
            let is_on_brink = self.last_overflow.is_some()
                && ahead.with(bytes).exceeds(self.brink)
                && ahead.packets() >= BRINK.0 * BRINK.1;
            // About one packet in each queue's worth, which is as fast as one flow adds them.
            let chance = if is_open { 0.5 } else { 1.0 / f64::from(ahead.packets()) };
            self.coin.as_mut().filter(|_| is_open || is_on_brink).is_some_and(|coin| {
                *coin = coin.numbered(0);
                coin.fraction() < chance
            })
        } else {
            self.last_overflow = Some(now);
            true
        };
        self.drops += u64::from(is_dropped);
        is_dropped
    }
}
