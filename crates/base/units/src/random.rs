//! Seeded randomness. Every consumer has a stream of its own, so that none disturbs another.

use rand::SeedableRng;

/// A random stream whose values are the same on every platform.
pub type Stream = rand::rngs::Xoshiro256PlusPlus;

/// Scrambles a word with SplitMix64's step and finaliser.
#[inline]
pub fn mix(word: u64) -> u64 {
    let word = word.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let word = (word ^ (word >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let word = (word ^ (word >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    word ^ (word >> 31)
}

/// A run's seed, or a branch of it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seed(pub u64);

impl Seed {
    /// The independent seed for the part called `name`.
    pub fn named(self, name: &str) -> Self {
        name.bytes().fold(self, |seed, byte| seed.numbered(byte.into())).numbered(u64::MAX)
    }

    /// The independent seed for the part numbered `index`.
    #[inline]
    pub fn numbered(self, index: u64) -> Self {
        Self(mix(mix(self.0) ^ index))
    }

    /// One draw from `[0, 1)`, for callers that keep no stream.
    #[inline]
    pub fn fraction(self) -> f64 {
        (self.0 >> 11) as f64 / (1u64 << 53) as f64
    }

    /// The stream that starts from this seed.
    pub fn stream(self) -> Stream {
        Stream::seed_from_u64(self.0)
    }
}
