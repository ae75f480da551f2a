//! When a queue drops and when it marks.

use std::ops::{Add, Sub};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_units::random::Seed;
use tidegate_units::{QueueSize, Time};

use super::Discipline;

/// The most that any queue holds, whatever its limit in packets.
pub const MAX_BUFFER_BYTES: u64 = 1_000_000_000;

/// When a queue sets the ECN mark on packets that can carry it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Ecn {
    /// Never.
    Off,
    /// Whenever at least this much waits.
    Step(QueueSize),
    /// With a chance that rises from 0 at `min` to `probability` at `max`, and always from `max` on.
    Ramp {
        /// Where marking begins.
        min: QueueSize,
        /// Where marking becomes certain, in the same unit.
        max: QueueSize,
        /// The chance just below `max`.
        probability: f64,
    },
}

/// When a packet is compared with the ECN threshold.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum MarkAt {
    /// On arrival, by what is ahead of it.
    #[default]
    Enqueue,
    /// On leaving, by what is behind it.
    Dequeue,
}

/// One port's queue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct QueueConfig {
    /// How much may wait.
    pub buffer: QueueSize,
    /// When to mark.
    pub ecn: Ecn,
    /// Whether to mark on the way in or out.
    pub mark_at: MarkAt,
    /// The order in which it sends.
    pub discipline: Discipline,
    /// How many FIFOs there are, each with the buffer and the threshold to itself. Packets of a later class join the last.
    pub classes: u8,
    /// Whether a coin decides who gets the last place just after a drop.
    pub dither: bool,
    /// No packet is larger.
    pub largest_packet: u16,
}

/// An amount of waiting: packets above bytes in one word, so that both are added and compared at once. Each
/// stays below 2^31, which leaves its top bit to catch a borrow.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Depth(u64);

impl Depth {
    const MOST: u32 = u32::MAX >> 1;
    const TOP_BITS: u64 = 1 << 63 | 1 << 31;
    const UNREACHABLE: Self = Self::new(Self::MOST, Self::MOST);
    pub const FULLEST: Self = Self::new(Self::MOST, MAX_BUFFER_BYTES as u32);

    #[inline]
    pub const fn new(packets: u32, bytes: u32) -> Self {
        Self((packets as u64) << 32 | bytes as u64)
    }

    /// `size` in its own unit, and out of reach in the other.
    pub fn level(size: QueueSize) -> Self {
        let narrow = |count: u64| count.min(Self::MOST.into()) as u32;
        match size {
            QueueSize::Packets(count) => Self::new(narrow(count), Self::MOST),
            QueueSize::Bytes(count) => Self::new(Self::MOST, narrow(count)),
        }
    }

    #[inline]
    pub fn packets(self) -> u32 {
        (self.0 >> 32) as u32
    }

    #[inline]
    pub fn bytes(self) -> u32 {
        self.0 as u32
    }

    /// With one more packet.
    #[inline]
    pub fn with(self, bytes: u16) -> Self {
        Self(self.0 + Self::new(1, bytes.into()).0)
    }

    #[inline]
    pub fn without(self, bytes: u16) -> Self {
        Self(self.0 - Self::new(1, bytes.into()).0)
    }

    /// In either unit.
    #[inline]
    pub fn exceeds(self, level: Self) -> bool {
        level.0.wrapping_sub(self.0) & Self::TOP_BITS != 0
    }

    #[inline]
    pub fn has_room(self, bytes: u16, limit: Self) -> bool {
        !self.with(bytes).exceeds(limit)
    }

    #[inline]
    fn reaches(self, level: Self) -> bool {
        self.with(1).exceeds(level)
    }

    #[inline]
    pub fn min(self, other: Self) -> Self {
        Self::new(self.packets().min(other.packets()), self.bytes().min(other.bytes()))
    }

    #[inline]
    pub fn max(self, other: Self) -> Self {
        Self::new(self.packets().max(other.packets()), self.bytes().max(other.bytes()))
    }
}

impl Add for Depth {
    type Output = Self;
    #[inline]
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl Sub for Depth {
    type Output = Self;
    #[inline]
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

/// [`Ecn`], ready to apply.
pub(super) struct Marker {
    certain: Depth,
    ramp: Option<Box<Ramp>>,
}

struct Ramp {
    min: QueueSize,
    /// The chance gained for each packet or byte past `min`.
    slope: f64,
    seed: Seed,
}

impl Marker {
    pub fn new(ecn: Ecn, seed: Seed) -> Self {
        match ecn {
            Ecn::Off => Self { certain: Depth::UNREACHABLE, ramp: None },
            Ecn::Step(threshold) => Self { certain: Depth::level(threshold), ramp: None },
            Ecn::Ramp { min, max, probability } => {
                let slope = probability / (max.bytes(1) - min.bytes(1)) as f64;
                Self { certain: Depth::level(max), ramp: Some(Box::new(Ramp { min, slope, seed })) }
            }
        }
    }

    /// Nothing is marked while less than this waits.
    #[inline]
    pub fn quiet(&self) -> Depth {
        self.ramp.as_ref().map_or(self.certain, |ramp| Depth::level(ramp.min))
    }

    /// Whether to mark a packet that sees `depth` at `now`.
    #[inline]
    pub fn is_congested(&self, depth: Depth, now: Time) -> bool {
        depth.reaches(self.certain) | self.ramp.as_ref().is_some_and(|ramp| ramp.draws_mark(depth, now))
    }
}

impl Ramp {
    /// The draw is a hash of the moment and the length, which no two packets of a queue share.
    #[inline(never)]
    fn draws_mark(&self, depth: Depth, now: Time) -> bool {
        let excess = match self.min {
            QueueSize::Packets(min) => u64::from(depth.packets()).saturating_sub(min),
            QueueSize::Bytes(min) => u64::from(depth.bytes()).saturating_sub(min),
        };
        excess > 0 && self.seed.numbered(now.0).numbered(excess).fraction() < excess as f64 * self.slope
    }
}
