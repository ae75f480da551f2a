//! The report of one sweep, or of several compared.

mod grid;
mod metrics;
mod values;

use std::io;

use grid::{Grid, Placed};
use indexmap::IndexMap;
use maud::{Markup, html};
use tidegate_results::sweep::{Status, Swept};
use tidegate_results::{counted, grouped};

use super::comparison::{MOST_OVERLAID, differences, title};
use super::scenario_text;
use crate::figures;
use crate::html::{MOST_ROWS, Page, table, without_folders};
use crate::stored::{self, Source};

const MOST_ERROR_BYTES: usize = 600;
/// The sweep's table names the rest.
const MOST_MISSING: usize = 40;

/// `runs` are overlaid on the sweeps' own at one setting.
pub(crate) fn sweep(sweeps: &[(String, &Swept)], runs: Vec<Source<'_>>) -> io::Result<String> {
    let names: Vec<_> = sweeps.iter().map(|(name, _)| name.clone()).collect();
    let grid = Grid::of(sweeps);
    let mut page = Page::new(&title(&names, "sweeps"), grid.describe());
    let count = |status| sweeps.iter().map(|(_, swept)| swept.count(status) as u64).sum::<u64>();
    let [done, failed, pending] = [Status::Done, Status::Failed, Status::Pending].map(count);
    let counts =
        [("Points", done + failed + pending), ("Done", done), ("Failed", failed), ("Pending", pending)];
    page.headline(&counts.map(|(label, count)| (label, grouped(count))));
    page.warn(&warnings(sweeps, failed + pending));

    let firsts = sweeps.iter().filter_map(|(name, swept)| {
        let (point, summary) = swept.results().find_map(|(point, summary)| Some((point, summary?)))?;
        Some(Source { name: name.clone(), folder: swept.path(point), summary })
    });
    let firsts: Vec<_> = firsts.collect();
    let first_names: Vec<_> = firsts.iter().map(|source| source.name.clone()).collect();
    let firsts = stored::open(firsts)?;
    if firsts.len() > 1 {
        page.section("What differs at the first point", differences(&firsts, &first_names));
    }
    let groups = metrics::groups(&grid, &firsts);
    page.section("Metrics", metrics::gallery(&grid, &groups));

    let (setting, mut overlaid) = grid.at_one_setting(MOST_OVERLAID.saturating_sub(runs.len()).max(1));
    overlaid.extend(runs);
    figures::add_to(&mut page, &stored::open(overlaid)?, &setting)?;
    page.section("Means", metrics::means(&grid, &groups));
    page.section("Points without a result", missing(&grid));
    page.section(
        "Scenario of the first point",
        firsts.first().map(|run| scenario_text(&run.scenario)).unwrap_or_default(),
    );
    Ok(page.finish())
}

fn warnings(sweeps: &[(String, &Swept)], missing: u64) -> Vec<String> {
    let mut warnings = Vec::new();
    if missing > 0 {
        let points = counted(missing, "point", "s");
        warnings.push(format!("The figures lack {points} without a result, listed near the end."));
    }
    for (name, swept) in sweeps {
        let of = if sweeps.len() > 1 { format!("{name}: ") } else { String::new() };
        warnings.extend(swept.warnings().iter().map(|warning| format!("{of}{warning}")));
    }
    warnings
}

/// A row for each error, since one mistake often fails many points.
fn missing(grid: &Grid<'_>) -> Markup {
    let mut causes = IndexMap::<_, Vec<_>>::new();
    for point in grid.points.iter().filter(|point| point.summary.is_none()) {
        causes
            .entry((point.stored.status == Status::Failed, point.stored.error.as_deref()))
            .or_default()
            .push(point);
    }
    causes.sort_by_key(|(is_failed, _), _| !is_failed);
    let most = (MOST_MISSING / causes.len().max(1)).clamp(1, 8);
    let row = |((is_failed, error), points): ((bool, Option<&str>), Vec<&Placed<'_>>)| {
        let mut names: Vec<_> = points.iter().take(most).map(|point| grid.whole_setting(point)).collect();
        names.extend(
            (points.len() > most).then(|| format!("and {} more", grouped((points.len() - most) as u64))),
        );
        let mut error = without_folders(error.unwrap_or(""));
        error.truncate(error.floor_char_boundary(MOST_ERROR_BYTES));
        vec![names.join("\n"), if is_failed { "failed" } else { "pending" }.into(), error]
    };
    let rows: Vec<_> = causes.into_iter().map(row).collect();
    html! { @if !rows.is_empty() { div.errors { (table(&["Points", "status", "error"], &rows, MOST_ROWS)) } } }
}
