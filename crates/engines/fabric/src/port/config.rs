//! When a queue drops and when it marks.

use serde::{Deserialize, Serialize};
use tidegate_units::random::Seed;
use tidegate_units::{QueueSize, Time};

/// The most that any queue holds, whatever its limit in packets.
pub const MAX_BUFFER_BYTES: u64 = 4_000_000_000;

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
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MarkAt {
    /// On arrival, by what is ahead of it.
    #[default]
    Enqueue,
    /// On leaving, by what is behind it.
    Dequeue,
}

/// One port's queue. Each class has the buffer and the threshold to itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct QueueConfig {
    /// How much may wait.
    pub buffer: QueueSize,
    /// When to mark.
    pub ecn: Ecn,
    /// Whether to mark on the way in or out.
    pub mark_at: MarkAt,
    /// How many strict-priority classes there are. Packets of a later class join the last.
    pub classes: u8,
}

/// An amount of waiting, in both units.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Depth {
    pub packets: u32,
    pub bytes: u32,
}

impl Depth {
    const UNREACHABLE: Self = Self { packets: u32::MAX, bytes: u32::MAX };

    /// `size` in its own unit, and out of reach in the other.
    fn level(size: QueueSize) -> Self {
        let narrow = |count: u64| count.min(u32::MAX.into()) as u32;
        match size {
            QueueSize::Packets(count) => Self { packets: narrow(count), ..Self::UNREACHABLE },
            QueueSize::Bytes(count) => Self { bytes: narrow(count), ..Self::UNREACHABLE },
        }
    }

    pub fn limit(buffer: QueueSize) -> Self {
        let level = Self::level(buffer);
        Self { bytes: level.bytes.min(MAX_BUFFER_BYTES as u32), ..level }
    }

    #[inline]
    pub fn has_room(self, bytes: u16, limit: Self) -> bool {
        (self.packets < limit.packets) & (self.bytes + u32::from(bytes) <= limit.bytes)
    }

    #[inline]
    fn reaches(self, level: Self) -> bool {
        (self.packets >= level.packets) | (self.bytes >= level.bytes)
    }

    #[inline]
    pub fn add(&mut self, bytes: u16) {
        self.packets += 1;
        self.bytes += u32::from(bytes);
    }

    #[inline]
    pub fn remove(&mut self, bytes: u16) {
        self.packets -= 1;
        self.bytes -= u32::from(bytes);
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

    /// Whether to mark a packet that sees `depth` at `now`.
    #[inline]
    pub fn is_congested(&self, depth: Depth, now: Time) -> bool {
        depth.reaches(self.certain) | self.ramp.as_ref().is_some_and(|ramp| ramp.draws_mark(depth, now))
    }
}

impl Ramp {
    /// The draw is a hash of the moment and the length, which no two packets of a queue share.
    fn draws_mark(&self, depth: Depth, now: Time) -> bool {
        let excess = match self.min {
            QueueSize::Packets(min) => u64::from(depth.packets).saturating_sub(min),
            QueueSize::Bytes(min) => u64::from(depth.bytes).saturating_sub(min),
        };
        excess > 0 && self.seed.numbered(now.0).numbered(excess).fraction() < excess as f64 * self.slope
    }
}
