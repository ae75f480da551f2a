//! What observers of MPTCP inferred, beside what happened.

use arrow_array::RecordBatch;
use tidegate_packet::Observation;
use tidegate_units::Time;

use crate::ObserverSummary;
use crate::table::Columns;
use crate::tables::Labels;

pub(crate) fn table(rows: &[Observation], labels: &Labels) -> RecordBatch {
    Columns::of(rows)
        .text("node", |row| labels.observers.get(&row.switch))
        .count("flow", |row| row.flow.id.into())
        .count("start_ns", |row| row.start.as_nanos())
        .count("end_ns", |row| row.end.as_nanos())
        .count("seen_bytes", |row| row.seen_bytes)
        .count("unseen_bytes", |row| row.unseen_bytes)
        .optional_real("inferred_bytes", |row| row.inferred_bytes)
        .batch()
}

/// One observer's sums.
#[derive(Clone, Copy, Default)]
pub(crate) struct Sums {
    seen: f64,
    unseen: f64,
    inferred: f64,
    /// Over the rows that have an estimate, by Welford's method: their count, the means of the truth and the estimate, and the
    /// sums of squares of each and of their product.
    count: f64,
    means: [f64; 2],
    moments: [f64; 3],
}

impl Sums {
    pub fn add(&mut self, row: &Observation) {
        self.seen += row.seen_bytes as f64;
        self.unseen += row.unseen_bytes as f64;
        let Some(inferred) = row.inferred_bytes else { return };
        (self.inferred, self.count) = (self.inferred + inferred, self.count + 1.0);
        let [x, y] = [row.unseen_bytes as f64 - self.means[0], inferred - self.means[1]];
        self.means = [self.means[0] + x / self.count, self.means[1] + y / self.count];
        let kept = 1.0 - 1.0 / self.count;
        self.moments.iter_mut().zip([x * x, y * y, x * y]).for_each(|(sum, product)| *sum += product * kept);
    }

    pub fn summarise(&self, node: String, measured: Time) -> ObserverSummary {
        let rate =
            |bytes: f64| if measured > Time::ZERO { 8.0 * bytes / measured.as_secs_f64() } else { 0.0 };
        let [xx, yy, xy] = self.moments;
        ObserverSummary {
            node,
            seen_bps: rate(self.seen),
            unseen_bps: rate(self.unseen),
            inferred_bps: (self.count > 0.0).then(|| rate(self.inferred)),
            correlation: (xx > 0.0 && yy > 0.0).then(|| xy / (xx * yy).sqrt()),
        }
    }
}
