//! Each metric against the swept value, as a mean over seeds.

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use maud::{Markup, html};
use tidegate_results::{Estimate, Listing, METRICS, Metric, Summary, Unit, grouped};

use super::grid::{Grid, Setting};
use crate::html::{Gallery, MOST_ROWS, table};
use crate::pages::{is_bound, metrics_of};
use crate::plot::{Axis, Label, Name, Plot, Point, Scale, Shape};
use crate::stored::{Run, with_tenant};

/// Figures stop being added once they take this much of the page.
const MOST_BYTES: usize = 900_000;
const MOST_GROUPS: usize = 8;
/// An overview has the first few of these that the sweep has values for.
#[rustfmt::skip]
const MAIN: [&str; 13] = [
    "jct_p99_ns", "deadlines_met", "fct_mean_ns", "fct_p99_ns", "slowdown_p99", "throughput_bps", "tenant_share",
    "max_share_error", "drops", "detours", "mean_queue_packets", "peak_queue_packets", "max_utilization",
];
const OVERVIEW: usize = 6;

/// Each group's name, and how to show it.
pub(super) type Groups<'a> = IndexMap<&'a str, String>;
/// The results of each setting's seeds.
type Results<'a> = BTreeMap<Setting, Vec<&'a Summary>>;

pub(super) fn groups<'a>(grid: &Grid<'a>, firsts: &[Run<'a>]) -> Groups<'a> {
    let known = firsts.iter().flat_map(|run| run.summary.groups.iter().zip(&run.scenario.tenants));
    let mut groups: Groups<'a> =
        known.map(|(group, tenant)| (&*group.name, with_tenant(&group.name, tenant))).collect();
    for group in grid.points.iter().filter_map(|point| point.summary).flat_map(|summary| &summary.groups) {
        groups.entry(&group.name).or_insert_with(|| group.name.clone());
    }
    groups
}

fn results<'a>(grid: &Grid<'a>, axes: &[usize]) -> Results<'a> {
    let mut results = Results::new();
    for (point, summary) in grid.points.iter().filter_map(|point| Some((point, point.summary?))) {
        results.entry(point.on(axes)).or_default().push(summary);
    }
    results
}

/// Each seed's value, and whether it is a lower bound.
fn samples(metric: &Metric, group: &str, seeds: &[&Summary]) -> impl Iterator<Item = (f64, bool)> {
    seeds.iter().filter_map(move |summary| {
        let group = summary.groups.iter().find(|known| known.name == group || !metric.is_per_group())?;
        Some((metric.of(summary, group)?, is_bound(metric, group)))
    })
}

fn estimate(metric: &Metric, group: &str, seeds: &[&Summary]) -> Option<(Estimate, bool)> {
    let (values, bounds): (Vec<_>, Vec<_>) = samples(metric, group, seeds).unzip();
    Some((Estimate::of(&values)?, bounds.contains(&true)))
}

/// The metrics that say most about `group`.
fn overview(group: &str, results: &Results<'_>) -> Vec<&'static Metric> {
    let is_telling = |metric: &&Metric| {
        results.values().any(|seeds| samples(metric, group, seeds).any(|(value, _)| value != 0.0))
    };
    MAIN.into_iter().filter_map(Metric::named).filter(is_telling).take(OVERVIEW).collect()
}

/// One figure: a metric, of a group if it is a group's, at one setting of the panels' axes.
#[derive(PartialEq, Eq, Hash)]
struct Wanted<'a> {
    panel: &'a Setting,
    group: Option<&'a str>,
    metric: &'static str,
}

/// Every figure, with the overviews that it is in. Those in any come first.
fn wanted<'a>(
    grid: &Grid<'_>,
    groups: &'a Groups<'_>,
    panels: &'a BTreeSet<Setting>,
    results: &Results<'_>,
) -> IndexMap<Wanted<'a>, Vec<String>> {
    let shown: Vec<_> = groups
        .iter()
        .take(MOST_GROUPS)
        .map(|(&group, text)| (group, text, overview(group, results)))
        .collect();
    let pairs = || panels.iter().flat_map(|panel| shown.iter().map(move |group| (panel, group)));
    let key = |panel, group, metric: &Metric| Wanted {
        panel,
        group: metric.is_per_group().then_some(group),
        metric: metric.name,
    };
    let mut wanted = IndexMap::<_, Vec<_>>::new();
    for (panel, (group, text, main)) in pairs() {
        let at = if panel.is_empty() {
            String::new()
        } else {
            format!(" at {}", grid.spelled_out(&grid.panels, panel))
        };
        for metric in main {
            wanted.entry(key(panel, *group, metric)).or_default().push(format!("Overview of {text}{at}"));
        }
    }
    for metric in metrics_of(&results.values().flatten().copied().collect::<Vec<_>>()) {
        pairs().for_each(|(panel, (group, ..))| _ = wanted.entry(key(panel, *group, metric)).or_default());
    }
    wanted
}

/// The menu offers an overview of each group at each setting of the panels' axes, and then each metric.
pub(super) fn gallery(grid: &Grid<'_>, groups: &Groups<'_>) -> Markup {
    let results = results(grid, &[&grid.panels[..], &grid.lines, &[grid.x]].concat());
    let (panels, mut gallery) = (grid.settings(&grid.panels), Gallery::default());
    let (mut drawn, mut bytes) = (Vec::new(), 0);
    for (Wanted { panel, group, metric }, views) in wanted(grid, groups, &panels, &results) {
        let Some(metric) = Metric::named(metric) else { break };
        if let Some(figure) =
            plot(grid, &results, panel, group.map(|name| (name, &*groups[name])), metric).figure()
        {
            bytes += figure.bytes();
            if bytes >= MOST_BYTES {
                break;
            }
            views.iter().for_each(|view| _ = gallery.view(view));
            drawn.push((figure, metric, views));
        }
    }
    METRICS.iter().for_each(|metric| _ = gallery.view(metric.label));
    for (figure, metric, views) in drawn {
        gallery.add(figure, &views.iter().map(String::as_str).chain([metric.label]).collect::<Vec<_>>());
    }
    html! {
        (gallery)
        @if groups.len() > MOST_GROUPS {
            p.note { "The first " (MOST_GROUPS) " of " (grouped(groups.len() as u64)) " groups are shown." }
        }
        @if bytes >= MOST_BYTES {
            p.note { "Some figures are left out to keep this file small. The sweep's table has every value." }
        }
    }
}

/// `group` is its name and its text, for a metric of one group.
fn plot(
    grid: &Grid<'_>,
    results: &Results<'_>,
    panel: &Setting,
    group: Option<(&str, &str)>,
    metric: &Metric,
) -> Plot {
    let ((x, places), (name, text)) = (grid.axis(grid.x), group.unwrap_or_default());
    let is_spread =
        matches!(metric.unit, Unit::Nanoseconds | Unit::Number) && matches!(x.scale, Scale::Values(_));
    let y = Axis::new(
        metric.label,
        metric.name,
        metric.unit,
        if is_spread { Scale::LogBeyond(50.0) } else { Scale::Linear },
    );
    let join =
        |parts: [&str; 3], by| parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(by);
    let (stem, title) = (
        join([metric.name, name, &grid.name(&grid.panels, panel)], "-"),
        join([metric.label, text, ""], ": "),
    );
    let mut plot = Plot { counts: Some("seeds"), ..Plot::new(&stem, &title, Shape::Marks, x, y) };

    let mut lines = BTreeMap::<_, Vec<_>>::new();
    for (setting, seeds) in
        results.range(panel.clone()..).take_while(|(setting, _)| setting.starts_with(panel))
    {
        let (Some((Some(x), line)), Some((estimate, is_bound))) =
            (setting[panel.len()..].split_last(), estimate(metric, name, seeds))
        else {
            continue;
        };
        let (interval, count) = (estimate.interval(), estimate.samples as u64);
        lines.entry(line.to_vec()).or_default().push(Point {
            x: places[*x],
            y: estimate.mean,
            interval,
            is_bound,
            count,
        });
    }
    for (look, line) in grid.line_settings.iter().enumerate() {
        let Some(mut points) = lines.remove(line) else { continue };
        points.sort_by(|a, b| a.x.total_cmp(&b.x));
        let mut keys = [grid.cells(&grid.lines, line), grid.cells(&grid.panels, panel)].concat();
        keys.extend(group.map(|(name, _)| ("group".into(), name.into())));
        plot.add(
            &Label { run: None, item: Name { text: grid.name(&grid.lines, line), look }, keys },
            points,
            None,
        );
    }
    if !panel.is_empty() {
        plot.say(&format!("At {}.", grid.spelled_out(&grid.panels, panel)));
    }
    explain(&mut plot);
    plot
}

fn explain(plot: &mut Plot) {
    let counts = plot.points().map(|point| point.count);
    let sentence = match (counts.clone().min(), counts.max()) {
        (Some(least), Some(most)) if most > 1 => {
            let seeds = if least == most { most.to_string() } else { format!("{least} to {most}") };
            format!("Means of {seeds} seeds, with 95% confidence intervals.")
        }
        _ => "One run for each point.".into(),
    };
    plot.say(&sentence);
    if plot.series.len() > 1
        && matches!(plot.x.scale, Scale::Values(_))
        && plot.points().any(|point| point.interval.is_some())
    {
        plot.say("Lines are set slightly apart sideways.");
    }
    if plot.points().any(|point| point.is_bound) {
        plot.say("Hollow markers are lower bounds, since some flows did not finish.");
    }
}

/// A table for each group, of its overview's metrics at each setting.
pub(super) fn means(grid: &Grid<'_>, groups: &Groups<'_>) -> Markup {
    let across = (!grid.is_across_seeds()).then_some(grid.x);
    let axes = [&grid.panels[..], &grid.lines, across.as_slice()].concat();
    let (results, most_rows) = (results(grid, &axes), MOST_ROWS / groups.len().clamp(1, MOST_GROUPS));
    let listing = |group: &str| {
        let (metrics, keys) = (overview(group, &results), grid.cells(&axes, &vec![None; axes.len()]));
        let keys = keys.iter().map(|(key, _)| key.as_str());
        let header: Vec<_> = keys.chain(["seeds"]).chain(metrics.iter().map(|metric| metric.label)).collect();
        let row = |(index, (setting, seeds)): (usize, (&Setting, &Vec<&Summary>))| {
            let values = grid.cells(&axes, setting).into_iter().map(|(_, value)| value);
            let means =
                metrics.iter().take_while(|_| index < most_rows).map(|metric| mean(metric, group, seeds));
            values.chain([seeds.len().to_string()]).chain(means.map(Option::unwrap_or_default)).collect()
        };
        Listing::new(&header, results.iter().enumerate().map(row).collect())
    };
    html! {
        @for (group, text) in groups.iter().take(MOST_GROUPS) {
            @let Listing { header, rows } = listing(group);
            h3 { (text) }
            (table(&header, &rows, most_rows))
        }
        @if results.values().any(|seeds| seeds.len() > 1) {
            p.note { "± is half the width of the 95% confidence interval, as a share of the mean." }
        }
    }
}

fn mean(metric: &Metric, group: &str, seeds: &[&Summary]) -> Option<String> {
    let (estimate, is_bound) = estimate(metric, group, seeds)?;
    Some(format!("{}{}", if is_bound { "≥ " } else { "" }, estimate.show(metric.unit)))
}
