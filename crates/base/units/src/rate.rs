//! Rates, and the time that bytes take at them.

use std::fmt;
use std::str::FromStr;

use crate::Time;
use crate::quantity::{Units, stored_as_text};

const UNITS: Units = Units {
    name: "rate",
    written: &[
        ("bps", 1),
        ("Kbps", 1_000),
        ("Mbps", 1_000_000),
        ("Gbps", 1_000_000_000),
        ("Tbps", 1_000_000_000_000),
    ],
    other: |unit| {
        let prefix = "kmgt".find(unit.chars().next()?.to_ascii_lowercase());
        let scale = prefix.map_or(1, |index| 1_000u64.pow(index as u32 + 1));
        match &unit[usize::from(prefix.is_some())..] {
            "bps" | "b/s" | "bit" | "bit/s" => Some(scale),
            "B/s" => Some(scale * 8),
            _ => None,
        }
    },
    usual: "Gbps",
    listed: "bps, Kbps, Mbps, Gbps, Tbps (bits) or MB/s, GB/s (bytes)",
};

/// Bits per second.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Rate(pub u64);

impl Rate {
    /// The slowest rate of a link or a sender.
    pub const MIN: Self = Self(10_000);
    /// The fastest rate of a link or a sender.
    pub const MAX: Self = Self::gbps(100_000);

    /// A whole number of gigabits per second.
    pub const fn gbps(count: u64) -> Self {
        Self(count * 1_000_000_000)
    }

    /// The bytes that pass in `time`.
    pub fn bytes_in(self, time: Time) -> u64 {
        let bytes = u128::from(self.0) * u128::from(time.0) / u128::from(Time::secs(8).0);
        u64::try_from(bytes).unwrap_or(u64::MAX)
    }

    /// The time that `bytes` take, rounded up, and at most [`Time::LIMIT`].
    pub fn time_for(self, bytes: u64) -> Time {
        let picos = (u128::from(bytes) * u128::from(Time::secs(8).0)).div_ceil(self.0.max(1).into());
        Time(picos.min(Time::LIMIT.0.into()) as u64)
    }
}

impl FromStr for Rate {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        let rate = Self(UNITS.parse(text)?);
        if !(Self::MIN..=Self::MAX).contains(&rate) {
            return Err(format!("{text:?} is out of range; use a rate from {} to {}", Self::MIN, Self::MAX));
        }
        Ok(rate)
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        UNITS.write(f, self.0)
    }
}

stored_as_text!(Rate);

/// A rate turned over, so that timing a packet takes a multiplication instead of a division.
///
/// Exact at every rate that divides 8 Tb/s; otherwise at most 2 ps slow per packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ByteTime(u64);

impl ByteTime {
    const FRACTION_BITS: u32 = 16;

    /// The time per byte at `rate`, or at [`Rate::MIN`] if that is faster.
    pub fn new(rate: Rate) -> Self {
        Self((Time::secs(8).0 << Self::FRACTION_BITS).div_ceil(rate.max(Rate::MIN).0))
    }

    /// Whether a byte takes a whole number of picoseconds, so that packets' times add up without rounding.
    pub fn is_whole(self) -> bool {
        self.0.trailing_zeros() >= Self::FRACTION_BITS
    }

    /// The picoseconds that a byte takes, rounded down.
    #[inline]
    pub fn whole_picos(self) -> u64 {
        self.0 >> Self::FRACTION_BITS
    }

    /// The time to send `bytes`, without the rounding of each packet.
    pub fn of_many(self, bytes: u64) -> Time {
        Time(((u128::from(self.0) * u128::from(bytes)) >> Self::FRACTION_BITS) as u64)
    }

    /// The time to send one packet of `bytes`.
    #[inline]
    pub fn of(self, bytes: u16) -> Time {
        Time((self.0 * u64::from(bytes) + (1 << Self::FRACTION_BITS) - 1) >> Self::FRACTION_BITS)
    }
}
