//! Each tenant's throughput over time, beside its ideal share.

use std::io;

use tidegate_results::{TenantSummary, Unit, grouped};

use crate::html::Gallery;
use crate::plot::{Axis, Label, Name, Plot, Point, Scale};
use crate::stored::Run;

/// Each has two lines.
const MOST_TENANTS: usize = 6;
const MOST_RUNS: usize = 8;

/// A figure for each run that has tenants.
pub(super) fn gallery(runs: &[Run<'_>]) -> io::Result<Gallery> {
    let mut gallery = Gallery::default();
    for run in runs.iter().filter(|run| !run.summary.tenants.is_empty()).take(MOST_RUNS) {
        over_time(run)?.figure().into_iter().for_each(|figure| gallery.add(figure, &[]));
    }
    Ok(gallery)
}

/// In their own order. Of too many, those farthest from their ideal.
fn chosen(tenants: &[TenantSummary]) -> Vec<&TenantSummary> {
    let mut chosen: Vec<_> = (0..tenants.len()).collect();
    let distance = |index: usize| tenants[index].error.map_or(0.0, f64::abs);
    chosen.sort_by(|&a, &b| distance(b).total_cmp(&distance(a)));
    chosen.truncate(MOST_TENANTS);
    chosen.sort_unstable();
    chosen.into_iter().map(|index| &tenants[index]).collect()
}

fn over_time(run: &Run<'_>) -> io::Result<Plot> {
    let (name, title) = match &run.name {
        Some(Name { text, .. }) => (format!("shares-{text}"), format!("Tenants' shares: {text}")),
        None => ("shares".into(), "Tenants' shares".into()),
    };
    let y = Axis::new("Throughput", "throughput_bps", Unit::BitsPerSecond, Scale::Linear);
    let mut plot = super::over_time(std::slice::from_ref(run), &name, &title, y);
    plot.say("Each tenant's payload, and dashed, what its weighted max-min share would carry.");
    let (tenants, count) = (chosen(&run.summary.tenants), run.summary.tenants.len());
    if tenants.len() < count {
        plot.say(&format!("Of {} tenants, these are the farthest from it.", grouped(count as u64)));
    }
    let mut lines = vec![[Vec::new(), Vec::new()]; tenants.len()];
    run.scan("shares", &["start_ns", "end_ns", "tenant", "throughput_bps", "ideal_bps"], |batch| {
        let [starts, ends, found, ideal] =
            ["start_ns", "end_ns", "throughput_bps", "ideal_bps"].map(|name| batch.numbers(name));
        let names = batch.texts("tenant");
        for row in batch.rows() {
            let Some(index) = tenants.iter().position(|tenant| tenant.name == names.at(row)) else {
                continue;
            };
            let middle = ((starts.at(row) + ends.at(row)) / 2.0).round();
            for (line, rates) in lines[index].iter_mut().zip([found, ideal]) {
                line.push(Point::at(middle, rates.at(row).round()));
            }
        }
    })?;
    for (look, (tenant, [found, ideal])) in tenants.into_iter().zip(lines).enumerate() {
        let label = |text: String, line: &str| Label {
            run: None,
            item: Name { text, look },
            keys: vec![("tenant".into(), tenant.name.clone()), ("line".into(), line.into())],
        };
        plot.add(&label(tenant.name.clone(), "measured"), found, None);
        plot.add_target(&label(format!("{}, ideal", tenant.name), "ideal"), ideal);
    }
    Ok(plot)
}
