//! A sweep as people read it.

use std::fmt::{self, Display, Formatter};

use crate::sweep::{SEED, Setting, Status, Swept};
use crate::terminal::write_table;
use crate::{Estimate, Metric};

const SHOWN: [(&str, &str); 9] = [
    ("fct_mean_ns", "mean"),
    ("fct_p99_ns", "p99"),
    ("jct_p99_ns", "query p99"),
    ("deadlines_met", "deadlines met"),
    ("throughput_bps", "throughput"),
    ("share_error", "share error"),
    ("unfinished", "unfinished"),
    ("drops", "drops"),
    ("detours", "detours"),
];
const MAX_ROWS: usize = 60;
const MAX_ERRORS: usize = 3;

impl Display for Swept {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{} of {} points done", self.count(Status::Done), self.summaries.len())?;
        for (status, word) in [(Status::Failed, "failed"), (Status::Pending, "pending")] {
            if self.count(status) > 0 {
                write!(f, ", {} {word}", self.count(status))?;
            }
        }
        let axes = &self.manifest.axes;
        match axes.iter().find(|axis| axis.key == SEED).map(|axis| axis.values.len()) {
            Some(seeds @ 2..) => writeln!(f, "; means over {seeds} seeds, with 95% confidence intervals")?,
            _ => writeln!(f)?,
        }

        let (settings, mut lines) = (self.settings(), Vec::new());
        for setting in &settings {
            let groups = setting.summaries.first().into_iter().flat_map(|summary| &summary.groups);
            lines.extend(groups.enumerate().map(|(index, group)| (index, setting, &group.name)));
        }
        lines.sort_by_key(|(index, ..)| *index);
        let hidden = lines.len().saturating_sub(MAX_ROWS);
        let rows = lines.iter().take(MAX_ROWS).map(|(_, setting, group)| self.row(setting, group)).collect();
        let keys = axes.iter().map(|axis| axis.key.as_str()).filter(|&key| key != SEED);
        let header: Vec<_> = keys.chain(["group"]).chain(SHOWN.map(|(_, title)| title)).collect();
        write_table(f, &header, rows)?;
        if hidden > 0 {
            writeln!(f, "and {hidden} more rows")?;
        }

        self.warnings().iter().try_for_each(|warning| writeln!(f, "\nwarning: {warning}"))?;
        let mut errors = self.manifest.points.iter().filter_map(|point| Some((point, point.error.as_ref()?)));
        for (point, error) in errors.by_ref().take(MAX_ERRORS) {
            writeln!(f, "\n{} failed:\n{error}", point.name)?;
        }
        match errors.count() {
            0 => Ok(()),
            more => writeln!(f, "\nThe table has the errors of {more} more."),
        }
    }
}

impl Swept {
    fn row(&self, setting: &Setting<'_>, group: &str) -> Vec<String> {
        let axes = self.manifest.axes.iter().zip(setting.at).filter(|(axis, _)| axis.key != SEED);
        let figures = SHOWN.map(|(name, _)| {
            let metric = Metric::named(name).expect("it is a metric");
            let estimate = Estimate::of(&setting.samples(metric, group));
            let shows_zero = name != "unfinished" && !metric.is_rare;
            let shown = estimate.filter(|estimate| shows_zero || estimate.mean > 0.0);
            shown.map(|estimate| estimate.show(metric.unit)).unwrap_or_default()
        });
        axes.map(|(axis, &index)| axis.text(index)).chain([group.into()]).chain(figures).collect()
    }
}
