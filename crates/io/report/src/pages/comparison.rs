//! Several runs side by side.

use std::io;

use indexmap::{IndexMap, IndexSet};
use maud::{Markup, html};
use tidegate_results::{GroupSummary, Metric, counted};

use super::{cell, is_bound, metrics_of, scenario_text};
use crate::figures;
use crate::html::{MOST_ROWS, Page, table, without_folders};
use crate::plot::COLOURS;
use crate::stored::{self, Run, Source, with_tenant};

/// A run has a colour of its own in figures, so later ones are only in the tables.
pub(super) const MOST_OVERLAID: usize = COLOURS.len();
/// A longer table of differences starts folded.
const OPEN_ROWS: usize = 10;

pub(crate) fn comparison(sources: Vec<Source<'_>>) -> io::Result<String> {
    let names: Vec<_> = sources.iter().map(|source| source.name.clone()).collect();
    let runs = stored::open(sources)?;
    let mut page = Page::new(&title(&names, "runs"), format!("A comparison of {} runs", runs.len()));
    let mut warnings = Vec::new();
    if runs.len() > MOST_OVERLAID {
        warnings.push(format!("The figures show the first {MOST_OVERLAID} runs; the tables have all."));
    }
    for (run, name) in runs.iter().zip(&names) {
        warnings.extend(run.summary.warnings.iter().map(|warning| format!("{name}: {warning}")));
    }
    page.warn(&warnings);
    page.section("What differs", differences(&runs, &names));
    figures::add_to(&mut page, &runs[..runs.len().min(MOST_OVERLAID)], "")?;
    page.section("Side by side", table(&header("Metric", &names), &metric_rows(&runs), MOST_ROWS));
    page.section(&format!("Scenario of {}", names[0]), scenario_text(&runs[0].scenario));
    Ok(page.finish())
}

pub(super) fn title(names: &[String], plural: &str) -> String {
    if names.len() <= 4 { names.join(" vs ") } else { format!("{} {plural} compared", names.len()) }
}

fn header<'a>(first: &'a str, names: &'a [String]) -> Vec<&'a str> {
    [first].into_iter().chain(names.iter().map(String::as_str)).collect()
}

pub(super) fn differences(runs: &[Run<'_>], names: &[String]) -> Markup {
    let settings: Vec<_> = runs.iter().map(|run| run.scenario.settings(&run.folder)).collect();
    let keys: IndexSet<_> = settings.iter().flat_map(IndexMap::keys).collect();
    let differs = |key: &&String| settings.iter().any(|these| these.get(*key) != settings[0].get(*key));
    let row = |key: &String| {
        let cells =
            settings.iter().map(|these| these.get(key).map_or("–".into(), |value| without_folders(value)));
        [key.clone()].into_iter().chain(cells).collect()
    };
    // Choosing another transport brings its own keys, which would bury the choice.
    let is_shared = |key: &&String| settings.iter().all(|these| these.contains_key(*key));
    let (shared, partial): (Vec<_>, Vec<_>) = keys.into_iter().filter(differs).partition(is_shared);
    let part = |keys: &[&String], is_open: bool, which: &str| {
        let keys_table =
            table(&header("Key", names), &keys.iter().copied().map(row).collect::<Vec<_>>(), MOST_ROWS);
        html! {
            @if !keys.is_empty() {
                details open[is_open] {
                    summary { (counted(keys.len() as u64, "key", "s")) (which) }
                    (keys_table)
                }
            }
        }
    };
    html! {
        (part(&shared, shared.len() <= OPEN_ROWS, " with different values"))
        (part(&partial, shared.len() + partial.len() <= OPEN_ROWS / 2, " that only some have"))
        @if shared.is_empty() && partial.is_empty() {
            p { "The scenarios have the same settings and inputs." }
        }
    }
}

/// The metrics of the whole run, then those of each group.
fn metric_rows(runs: &[Run<'_>]) -> Vec<Vec<String>> {
    let mut groups = IndexMap::<_, (_, Vec<Option<&GroupSummary>>)>::new();
    for (index, run) in runs.iter().enumerate() {
        for (group, tenant) in run.summary.groups.iter().zip(&run.scenario.tenants) {
            let new = || (with_tenant(&group.name, tenant), vec![None; runs.len()]);
            groups.entry(&group.name).or_insert_with(new).1[index] = Some(group);
        }
    }
    let whole = ("Whole run".to_string(), runs.iter().map(|run| run.summary.groups.first()).collect());
    let metrics = metrics_of(&runs.iter().map(|run| run.summary).collect::<Vec<_>>());
    let mut rows = Vec::new();
    for (index, (name, groups)) in [whole].into_iter().chain(groups.into_values()).enumerate() {
        rows.push(vec![name]);
        for metric in metrics.iter().filter(|metric| metric.is_per_group() == (index > 0)) {
            let cells: Vec<_> =
                runs.iter().zip(&groups).map(|(run, group)| value(metric, run, *group)).collect();
            if cells.iter().any(Option::is_some) {
                let cells = cells.into_iter().map(Option::unwrap_or_default);
                rows.push([format!("  {}", metric.label)].into_iter().chain(cells).collect());
            }
        }
    }
    rows
}

fn value(metric: &Metric, run: &Run<'_>, group: Option<&GroupSummary>) -> Option<String> {
    Some(cell(metric, metric.of(run.summary, group?)?, is_bound(metric, group?)))
}
