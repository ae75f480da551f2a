//! The plots of one run, or of several overlaid. A new one is a file here and a name in a list below.

mod completion;
mod detours;
mod hotspots;
mod observers;
mod samples;
mod shares;
mod slowdown;
mod thinning;
mod throughput;
mod traces;

use std::io;

use indexmap::IndexMap;
use maud::Render;
use tidegate_results::Unit;

use crate::html::{Gallery, Page};
use crate::plot::{Axis, Plot, Scale, Shape};
use crate::stored::Run;

type Plots = fn(&[Run<'_>]) -> io::Result<Vec<Plot>>;

/// Those with a line for each of [`Run::lines`].
const OF_GROUPS: &[Plots] =
    &[completion::of_flows, slowdown::by_size, completion::of_queries, throughput::over_time];
const OF_PROBES: &[Plots] = &[traces::of_ports, traces::of_flows];

const TOGETHER: &str = "All groups";
/// A comparison with more lines than this opens with one group.
const CLEAR_LINES: usize = 4;

/// Adds a section each for the groups, the probes, the tenants, the observers, the uplinks and the detours. `setting` ends their headings.
pub(crate) fn add_to(page: &mut Page, runs: &[Run<'_>], setting: &str) -> io::Result<()> {
    let is_pooled = runs.iter().any(|run| run.lines.len() < run.summary.groups.len());
    let pooled = if is_pooled {
        "The groups that delivered most have a line each, and the rest share one."
    } else {
        ""
    };
    let sections = [(OF_GROUPS, views(runs), pooled), (OF_PROBES, Vec::new(), "")];
    for (heading, (list, views, remark)) in ["Traffic", "Probes"].into_iter().zip(sections) {
        let mut gallery = Gallery::default();
        views.iter().for_each(|view| _ = gallery.view(view.unwrap_or(TOGETHER)));
        for plots in list {
            for mut plot in plots(runs)? {
                plot.say(remark);
                for group in views.iter().flatten() {
                    let mut alone = Plot { name: format!("{}-{group}", plot.name), ..plot.clone() };
                    alone.series.retain(|series| series.label.item.text == *group);
                    alone.figure().into_iter().for_each(|figure| gallery.add(figure, &[group]));
                }
                plot.figure().into_iter().for_each(|figure| gallery.add(figure, &[TOGETHER]));
            }
        }
        page.section(&format!("{heading}{setting}"), gallery.render());
    }
    page.section(&format!("Tenants{setting}"), shares::gallery(runs)?.render());
    page.section(&format!("Observers{setting}"), observers::gallery(runs)?.render());
    page.section(&format!("Hotspots{setting}"), hotspots::gallery(runs)?.render());
    page.section(&format!("Detours{setting}"), detours::gallery(runs)?.render());
    Ok(())
}

/// Runs with several groups are also compared a group at a time. `None` stands for all together.
fn views<'r>(runs: &'r [Run<'_>]) -> Vec<Option<&'r str>> {
    if runs.len() == 1 || runs.iter().all(|run| run.lines.len() == 1) {
        return Vec::new();
    }
    let mut counts = IndexMap::<_, usize>::new();
    for line in runs.iter().flat_map(|run| &run.lines) {
        *counts.entry(line.item.text.as_str()).or_default() += 1;
    }
    let is_clear = lines(runs) <= CLEAR_LINES || counts.values().all(|&count| count == 1);
    let mut views: Vec<_> = counts.into_keys().map(Some).collect();
    views.insert(if is_clear { 0 } else { views.len() }, None);
    views
}

fn lines(runs: &[Run<'_>]) -> usize {
    runs.iter().map(|run| run.lines.len()).sum()
}

fn whole_length(runs: &[Run<'_>]) -> Scale {
    Scale::Between(0.0, runs.iter().map(|run| run.summary.simulated_ns).max().unwrap_or(0) as f64)
}

/// A plot over the length of the runs, with the warm-up shaded if they share one.
fn over_time(runs: &[Run<'_>], name: &str, title: &str, y: Axis) -> Plot {
    let x = Axis::new("Time", "time_ns", Unit::Nanoseconds, whole_length(runs));
    let is_shared = runs.windows(2).all(|pair| pair[0].summary.warmup_ns == pair[1].summary.warmup_ns);
    let warmup = runs.first().filter(|_| is_shared).map_or(0, |run| run.summary.warmup_ns);
    Plot { warmup: warmup as f64, ..Plot::new(name, title, Shape::Trace, x, y) }
}

/// The sentence for a plot that leaves out the warm-up, as the summary does.
fn after_warmup(runs: &[Run<'_>]) -> &'static str {
    let has_warmup = runs.iter().any(|run| run.summary.warmup_ns > 0);
    if has_warmup { "Those that started in the warm-up are left out." } else { "" }
}
