//! How near each tenant came to its ideal share, and how soon.

use tidegate_packet::{Shares, Tenancy};
use tidegate_units::Time;

use crate::TenantSummary;

/// A tenant is at its share within this part of it. A change in its ideal by more is one to converge on.
const TOLERANCE: f64 = 0.1;
/// Its throughput is judged over this many intervals, in spells of three times as many.
const WINDOW: usize = 10;

/// A start, an end, the payload in between, and the ideal payload.
pub(crate) type Interval = (Time, Time, u64, u64);

fn sums(intervals: &[Interval]) -> (f64, f64) {
    intervals.iter().fold((0.0, 0.0), |sum, it| (sum.0 + it.2 as f64, sum.1 + it.3 as f64))
}

fn is_near(found: f64, wanted: f64) -> bool {
    (found - wanted).abs() <= TOLERANCE * wanted
}

/// The longest that it took to settle after a change that lasted. `Err` if it once never did.
fn convergence(intervals: &[Interval]) -> Result<Option<Time>, ()> {
    let ideal = |&(start, end, _, ideal): &Interval| ideal as f64 / (end - start).as_secs_f64();
    let is_at_share = |intervals: &[Interval]| {
        let (bytes, ideal) = sums(intervals);
        is_near(bytes, ideal)
    };
    let spells = intervals.chunk_by(|before, after| is_near(ideal(after), ideal(before)));
    let mut longest = None;
    for spell in spells.filter(|spell| spell.len() >= 3 * WINDOW && ideal(&spell[0]) > 0.0) {
        let has_settled =
            |&from: &usize| is_at_share(&spell[from..from + WINDOW]) && is_at_share(&spell[from..]);
        let settled = (0..=spell.len() - WINDOW).find(has_settled).ok_or(())?;
        longest = longest.max(Some(spell[settled].0 - spell[0].0));
    }
    Ok(longest)
}

/// The rates leave out the intervals that end by `warmup`.
pub(crate) fn summarise(tenancy: &Tenancy, shares: &Shares, warmup: Time) -> Vec<TenantSummary> {
    let tenant = |(index, tenant): (usize, &tidegate_packet::Tenant)| {
        let intervals: Vec<_> = shares.of(index).collect();
        let measured = &intervals[intervals.partition_point(|it| it.1 <= warmup)..];
        let span =
            measured.first().zip(measured.last()).map_or(f64::INFINITY, |(a, b)| (b.1 - a.0).as_secs_f64());
        let ((bytes, ideal), converged) = (sums(measured), convergence(&intervals));
        TenantSummary {
            name: tenant.name.clone(),
            throughput_bps: 8.0 * bytes / span,
            ideal_bps: 8.0 * ideal / span,
            share: 0.0,
            error: (ideal > 0.0).then(|| bytes / ideal - 1.0),
            converged: converged.map_or(Some(false), |time| time.map(|_| true)),
            convergence_ns: converged.ok().flatten().map(Time::as_nanos),
        }
    };
    let mut tenants: Vec<_> = tenancy.tenants.iter().enumerate().map(tenant).collect();
    let all: f64 = tenants.iter().map(|tenant| tenant.throughput_bps).sum();
    tenants.iter_mut().filter(|_| all > 0.0).for_each(|tenant| tenant.share = tenant.throughput_bps / all);
    tenants
}

#[cfg(test)]
mod tests {
    use super::*;

    fn converges(spells: &[(usize, u64, u64)]) -> Result<Option<Time>, ()> {
        let each =
            spells.iter().flat_map(|&(count, bytes, ideal)| std::iter::repeat_n((bytes, ideal), count));
        let interval = |(at, (bytes, ideal))| (Time::secs(at), Time::secs(at + 1), bytes, ideal);
        convergence(&(0..).zip(each).map(interval).collect::<Vec<_>>())
    }

    #[test]
    fn convergence_is_the_longest_wait_after_a_lasting_change() {
        // Ten intervals with one empty are just within a tenth.
        assert_eq!(
            converges(&[(3, 0, 100), (30, 100, 100), (6, 0, 50), (30, 50, 50)]),
            Ok(Some(Time::secs(5)))
        );
        assert_eq!(converges(&[(30, 100, 100), (29, 0, 50), (30, 0, 0)]), Ok(Some(Time::ZERO)));
        assert_eq!(converges(&[(30, 100, 100), (30, 100, 50)]), Err(()));
        assert_eq!(converges(&[(29, 100, 100)]), Ok(None));
    }
}
