//! Means and percentiles in bounded memory.

use hdrhistogram::Histogram;
use serde::{Deserialize, Serialize};

/// Percentiles are exact up to this many samples, and within 0.1% beyond.
const EXACT_SAMPLES: usize = 50_000;

/// The mean, nearest-rank percentiles and the maximum of some samples.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it all")]
pub struct Spread {
    pub mean: f64,
    pub p50: f64,
    pub p95: f64,
    pub p99: f64,
    pub p999: f64,
    pub max: f64,
}

#[derive(Clone, Default)]
pub(crate) struct Distribution {
    count: u64,
    sum: u128,
    max: u64,
    exact: Vec<u64>,
    /// Takes over from `exact` once that is full.
    binned: Option<Histogram<u64>>,
}

impl Distribution {
    pub fn count(&self) -> u64 {
        self.count
    }

    pub fn add(&mut self, sample: u64) {
        self.count += 1;
        self.sum += u128::from(sample);
        self.max = self.max.max(sample);
        self.exact.push(sample);
        if self.exact.len() > if self.binned.is_some() { 1_024 } else { EXACT_SAMPLES } {
            self.bin();
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.count += other.count;
        self.sum += other.sum;
        self.max = self.max.max(other.max);
        self.exact.extend(&other.exact);
        if let Some(binned) = &other.binned {
            *self.bin() += binned;
        } else if self.exact.len() > EXACT_SAMPLES {
            self.bin();
        }
    }

    fn bin(&mut self) -> &mut Histogram<u64> {
        let binned = self.binned.get_or_insert_with(|| Histogram::new(3).expect("three digits are allowed"));
        for sample in self.exact.drain(..) {
            *binned += sample.min(i64::MAX as u64 / 2);
        }
        binned
    }

    /// With every figure divided by `unit`.
    pub fn spread(&mut self, unit: f64) -> Option<Spread> {
        if self.count == 0 {
            return None;
        }
        if self.binned.is_some() {
            self.bin();
        }
        self.exact.sort_unstable();
        let [p50, p95, p99, p999] = [500, 950, 990, 999].map(|per_mille| match &self.binned {
            Some(binned) => binned.value_at_quantile(per_mille as f64 / 1e3).min(self.max),
            None => self.exact[(self.exact.len() * per_mille).div_ceil(1_000) - 1],
        });
        let [p50, p95, p99, p999, max] = [p50, p95, p99, p999, self.max].map(|value| value as f64 / unit);
        Some(Spread { mean: self.sum as f64 / self.count as f64 / unit, p50, p95, p99, p999, max })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(samples: impl Iterator<Item = u64>) -> Distribution {
        let mut distribution = Distribution::default();
        samples.for_each(|sample| distribution.add(sample));
        distribution
    }

    #[test]
    fn few_samples_are_exact() {
        let expected = Spread { mean: 500.5, p50: 500.0, p95: 950.0, p99: 990.0, p999: 999.0, max: 1000.0 };
        assert_eq!(of((1..=1_000).rev()).spread(1.0), Some(expected));
    }

    #[test]
    fn many_samples_are_within_a_thousandth_and_take_bounded_memory() {
        let mut all = of(900_001..=900_010);
        all.merge(&of(1..=900_000));
        all.merge(&of(900_011..=1_000_000));
        assert!(all.exact.len() <= EXACT_SAMPLES);
        let spread = all.spread(1.0).unwrap();
        assert_eq!((spread.mean, spread.max), (500_000.5, 1e6));
        for (found, exact) in [(spread.p50, 500_000.0), (spread.p99, 990_000.0)] {
            assert!((found / exact - 1.0).abs() < 1e-3, "{found}");
        }
    }
}
