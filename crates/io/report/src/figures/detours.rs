//! When switches detoured packets: by tier, and switch by switch.

use std::io;

use foldhash::HashMap;
use indexmap::IndexMap;
use tidegate_results::{Unit, counted};

use crate::csv::Csv;
use crate::html::{Figure, Gallery};
use crate::plot::{Axis, Band, Name, Plot, Point, Raster, Scale};
use crate::ramp::Ramp;
use crate::stored::Run;

const MOST_ROWS: usize = 40;
/// The intervals of one run's figure, and of all runs' together.
const MOST_INTERVALS: (usize, usize) = (100, 300);

/// Equal intervals, from the first detour of any run to the last.
struct Intervals {
    start: f64,
    length: f64,
    count: usize,
}

impl Intervals {
    /// Each is a whole number of the tables' own, so that none holds more of them than its neighbour.
    fn of(runs: &[Run<'_>]) -> io::Result<Option<Self>> {
        let (mut first, mut last, mut stored) = (f64::INFINITY, 0.0f64, 1.0f64);
        for run in runs {
            run.scan("detours", &["start_ns", "end_ns"], |batch| {
                let [starts, ends] = ["start_ns", "end_ns"].map(|name| batch.numbers(name));
                for (start, end) in batch.rows().map(|row| (starts.at(row), ends.at(row))) {
                    (first, last, stored) = (first.min(start), last.max(end), stored.max(end - start));
                }
            })?;
        }
        let most = (MOST_INTERVALS.1 / runs.len().max(1)).clamp(1, MOST_INTERVALS.0);
        let start = (first / stored).floor() * stored;
        let length = ((last - start) / stored / most as f64).ceil().max(1.0) * stored;
        let count = (((last - start) / length).ceil() as usize).clamp(1, most);
        Ok(first.is_finite().then_some(Self { start, length, count }))
    }

    fn edge(&self, index: usize) -> f64 {
        self.start + self.length * index as f64
    }

    fn index(&self, time: f64) -> usize {
        (((time - self.start) / self.length) as usize).min(self.count - 1)
    }

    fn sum<'a>(&self, rows: impl IntoIterator<Item = &'a (String, Vec<f64>)>) -> Vec<f64> {
        let mut sums = vec![0.0; self.count];
        for (_, cells) in rows {
            sums.iter_mut().zip(cells).for_each(|(sum, cell)| *sum += cell);
        }
        sums
    }
}

/// Empty if no run has detours.
pub(super) fn gallery(runs: &[Run<'_>]) -> io::Result<Gallery> {
    let mut gallery = Gallery::default();
    let Some(intervals) = Intervals::of(runs)? else { return Ok(gallery) };
    let mut tiers = runs.iter().map(|run| read(run, &intervals)).collect::<io::Result<Vec<_>>>()?;
    let plot = over_time(runs, &tiers, &intervals);
    let captions: Vec<_> = tiers.iter_mut().map(|tiers| pool(tiers, &intervals)).collect();
    let cells = tiers.iter().flatten().flat_map(|tier| &tier.rows).flat_map(|(_, cells)| cells);
    let (ramp, x) = (Ramp::up_to(cells.copied().fold(0.0, f64::max), Unit::Number), plot.x.clone());
    plot.figure().into_iter().for_each(|figure| gallery.add(figure, &["Detours"]));
    for ((run, bands), caption) in runs.iter().zip(&tiers).zip(captions).filter(|((_, it), _)| !it.is_empty())
    {
        let named = |joint| run.name.as_ref().map(|name| format!("{joint}{}", name.text)).unwrap_or_default();
        let (name, title) =
            (format!("detours-by-switch{}", named("-")), format!("Detours by switch{}", named(": ")));
        let svg = Raster { measure: "Detours", ramp: &ramp, x: &x, bands }.svg(&title);
        let csv = data(bands, &intervals);
        gallery.add(Figure { name, title, caption, svg, csv, is_wide: false }, &["Detours"]);
    }
    Ok(gallery)
}

/// A band for each tier, with a row for each switch that detoured, in the order of the `switches` table.
fn read(run: &Run<'_>, intervals: &Intervals) -> io::Result<Vec<Band>> {
    let mut switches = HashMap::<String, Vec<f64>>::default();
    run.scan("detours", &["node", "start_ns", "end_ns", "detours"], |batch| {
        let [starts, ends, detours] = ["start_ns", "end_ns", "detours"].map(|name| batch.numbers(name));
        let nodes = batch.texts("node");
        for row in batch.rows() {
            let cells = switches.entry(nodes.at(row).into()).or_insert_with(|| vec![0.0; intervals.count]);
            cells[intervals.index((starts.at(row) + ends.at(row)) / 2.0)] += detours.at(row);
        }
    })?;
    let mut tiers = IndexMap::<String, Vec<_>>::new();
    run.scan("switches", &["node", "tier"], |batch| {
        let [nodes, names] = ["node", "tier"].map(|name| batch.texts(name));
        for (row, cells) in batch.rows().filter_map(|row| Some((row, switches.remove(nodes.at(row))?))) {
            tiers.entry(names.at(row).into()).or_default().push((run.node_name(nodes.at(row)).into(), cells));
        }
    })?;
    Ok(tiers.into_iter().map(|(name, rows)| Band { name, rows }).collect())
}

/// A line for each tier of one run, or for each of several runs.
fn over_time(runs: &[Run<'_>], tiers: &[Vec<Band>], intervals: &Intervals) -> Plot {
    let y = Axis::new("Detours", "detours", Unit::Number, Scale::Linear);
    let mut plot = super::over_time(runs, "detours", "Detours over time", y);
    plot.x.scale = Scale::Between(intervals.start, intervals.edge(intervals.count));
    let length = Unit::Nanoseconds.show(intervals.length);
    plot.say(&format!("The detours in each {length}, from the first to the last."));
    for (run, tiers) in runs.iter().zip(tiers) {
        let lines: Vec<_> = match runs.len() {
            1 => tiers.iter().map(|tier| (tier.name.as_str(), intervals.sum(&tier.rows))).collect(),
            _ => vec![("all tiers", intervals.sum(tiers.iter().flat_map(|tier| &tier.rows)))],
        };
        for (look, (tier, sums)) in lines.into_iter().enumerate() {
            let point =
                |(index, sum)| Point::at((intervals.edge(index) + intervals.length / 2.0).round(), sum);
            let label = run.label(Name { text: tier.into(), look }, &[("tier", tier)]);
            plot.add(&label, sums.into_iter().enumerate().map(point).collect(), None);
        }
    }
    plot
}

/// Adds up neighbouring rows if there are too many, and returns a caption that says what a row is.
fn pool(tiers: &mut [Band], intervals: &Intervals) -> String {
    let switches: usize = tiers.iter().map(|tier| tier.rows.len()).sum();
    // Tiers with few rows keep theirs, so that one crowded tier does not squeeze them out of sight.
    let most = if switches > MOST_ROWS { (MOST_ROWS / tiers.len()).max(1) } else { MOST_ROWS };
    let mut largest = 1;
    for tier in tiers.iter_mut().filter(|tier| tier.rows.len() > most) {
        let size = tier.rows.len().div_ceil(most);
        let row = |rows: &[(String, Vec<f64>)]| match rows {
            [(first, _), .., (last, _)] => (format!("{first} to {last}"), intervals.sum(rows)),
            _ => rows[0].clone(),
        };
        (tier.rows, largest) = (tier.rows.chunks(size).map(row).collect(), largest.max(size));
    }
    let rows =
        if largest > 1 { format!("A row adds up as many as {largest}") } else { "Each has a row".into() };
    let length = Unit::Nanoseconds.show(intervals.length);
    format!("{} detoured packets. {rows}, and a cell is {length}.", counted(switches as u64, "switch", "es"))
}

fn data(tiers: &[Band], intervals: &Intervals) -> String {
    let mut csv = Csv::new(&["tier", "node", "start_ns", "detours"]);
    for tier in tiers {
        for (name, cells) in &tier.rows {
            for (index, &detours) in cells.iter().enumerate().filter(|(_, detours)| **detours > 0.0) {
                [&tier.name, name].into_iter().for_each(|text| csv.text(text));
                [intervals.edge(index), detours].into_iter().for_each(|number| csv.number(number));
                csv.end_row();
            }
        }
    }
    csv.finish()
}
