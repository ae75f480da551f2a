//! Instants and durations in picoseconds.

use std::fmt;
use std::ops::{Add, AddAssign, Div, Mul, Sub};
use std::str::FromStr;

use crate::quantity::{Units, stored_as_text};

const PER_SECOND: u64 = 1_000_000_000_000;

const UNITS: Units = Units {
    name: "time",
    written: &[("ps", 1), ("ns", 1_000), ("us", 1_000_000), ("ms", 1_000_000_000), ("s", PER_SECOND)],
    other: |unit| match unit {
        "µs" | "μs" => Some(1_000_000),
        "min" => Some(60 * PER_SECOND),
        "h" => Some(3_600 * PER_SECOND),
        _ => None,
    },
    usual: "us",
    listed: "ns, us, ms, s, min, h",
};

/// A duration, or an instant counted from the start of a run, in picoseconds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Time(pub u64);

impl Time {
    /// No time, or the start of the run.
    pub const ZERO: Self = Self(0);
    /// The latest time a user may give or a run may reach: 30 days. Sums of a few still fit 64 bits.
    pub const LIMIT: Self = Self::secs(30 * 86_400);
    /// Later than every event.
    pub const NEVER: Self = Self(u64::MAX);

    /// A whole number of nanoseconds.
    pub const fn nanos(count: u64) -> Self {
        Self(count * 1_000)
    }

    /// A whole number of microseconds.
    pub const fn micros(count: u64) -> Self {
        Self(count * 1_000_000)
    }

    /// A whole number of milliseconds.
    pub const fn millis(count: u64) -> Self {
        Self(count * 1_000_000_000)
    }

    /// A whole number of seconds.
    pub const fn secs(count: u64) -> Self {
        Self(count * PER_SECOND)
    }

    /// The nearest time to `seconds`, up to [`Time::LIMIT`].
    #[inline]
    pub fn from_secs_f64(seconds: f64) -> Self {
        Self((seconds * PER_SECOND as f64 + 0.5) as u64).min(Self::LIMIT)
    }

    /// In seconds.
    #[inline]
    pub fn as_secs_f64(self) -> f64 {
        self.0 as f64 / PER_SECOND as f64
    }

    /// In nanoseconds, to the nearest.
    pub fn as_nanos(self) -> u64 {
        self.0.saturating_add(500) / 1_000
    }

    /// The time from `earlier` to this one, or zero if that is later.
    pub fn since(self, earlier: Self) -> Self {
        Self(self.0.saturating_sub(earlier.0))
    }
}

impl Add for Time {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0 + other.0)
    }
}

impl AddAssign for Time {
    fn add_assign(&mut self, other: Self) {
        self.0 += other.0;
    }
}

impl Sub for Time {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0 - other.0)
    }
}

/// Products stop at [`Time::LIMIT`], so that they stay safe to add.
impl Mul<u64> for Time {
    type Output = Self;
    fn mul(self, factor: u64) -> Self {
        Self(self.0.saturating_mul(factor)).min(Self::LIMIT)
    }
}

impl Div<u64> for Time {
    type Output = Self;
    fn div(self, divisor: u64) -> Self {
        Self(self.0 / divisor)
    }
}

impl FromStr for Time {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let time = Self(UNITS.parse(text)?);
        if time > Self::LIMIT {
            return Err(format!("{text:?} is past the limit of 30 days; check its unit"));
        }
        Ok(time)
    }
}

impl fmt::Display for Time {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::ZERO { f.write_str("0s") } else { UNITS.write(f, self.0) }
    }
}

stored_as_text!(Time);
