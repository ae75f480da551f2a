//! Each kind of report.

mod comparison;
mod findings;
mod run;
mod sweep;

pub(crate) use comparison::comparison;
pub use findings::{Findings, render_findings};
use maud::{Markup, html};
pub(crate) use run::run;
pub(crate) use sweep::sweep;
use tidegate_results::{GroupSummary, METRICS, Metric, Summary, grouped};

use crate::html::without_folders;
use crate::stored::Scenario;

const MOST_SCENARIO_BYTES: usize = 40_000;

/// A scenario's text, with each table kept in one column.
fn scenario_text(scenario: &Scenario) -> Markup {
    let shown = &scenario.text[..scenario.text.floor_char_boundary(MOST_SCENARIO_BYTES)];
    html! {
        @if !shown.is_empty() {
            pre.scenario {
                @for table in shown.split("\n\n") { span { (without_folders(table.trim_end())) "\n" } }
            }
        }
        @if shown.len() < scenario.text.len() { p.note { "The rest is in the result's scenario.toml." } }
    }
}

/// Every metric, but for the rare ones that none of `summaries` has any of.
fn metrics_of(summaries: &[&Summary]) -> Vec<&'static Metric> {
    let has = |metric: &Metric, summary: &Summary| {
        summary.groups.iter().any(|group| metric.of(summary, group) > Some(0.0))
    };
    METRICS.iter().filter(|metric| !metric.is_rare || summaries.iter().any(|it| has(metric, it))).collect()
}

/// Whether unfinished flows make `metric` a lower bound.
fn is_bound(metric: &Metric, group: &GroupSummary) -> bool {
    match metric.name.split('_').next() {
        Some("fct" | "slowdown") => group.flows.unfinished > 0,
        Some("jct") => group.jobs.is_some_and(|jobs| jobs.unfinished > 0),
        _ => false,
    }
}

/// A metric's value for a table.
fn cell(metric: &Metric, value: f64, is_bound: bool) -> String {
    let is_count = metric.unit == tidegate_results::Unit::Number && value >= 1_000.0;
    let text = if is_count { grouped(value.round() as u64) } else { metric.unit.show(value) };
    if is_bound { format!("≥ {text}") } else { text }
}
