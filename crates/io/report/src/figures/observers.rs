//! MPTCP's throughput past each observer and elsewhere, beside what it inferred.

use std::io;

use tidegate_results::Unit;

use crate::html::Gallery;
use crate::plot::{Axis, Label, Name, Plot, Point, Scale};
use crate::stored::Run;

const MOST_FIGURES: usize = 8;
/// A row's bytes are spread over the bins that it spans.
const BINS: usize = 100;

pub(super) fn gallery(runs: &[Run<'_>]) -> io::Result<Gallery> {
    let mut gallery = Gallery::default();
    let all =
        runs.iter().flat_map(|run| run.summary.observers.iter().map(move |observer| (run, &observer.node)));
    for (run, node) in all.take(MOST_FIGURES) {
        over_time(run, node)?.figure().into_iter().for_each(|figure| gallery.add(figure, &[]));
    }
    Ok(gallery)
}

fn over_time(run: &Run<'_>, node: &str) -> io::Result<Plot> {
    let name = run.name.as_ref().map_or(node.to_owned(), |run| format!("{node}, {}", run.text));
    let y = Axis::new("Throughput", "throughput_bps", Unit::BitsPerSecond, Scale::Linear);
    let mut plot = super::over_time(
        std::slice::from_ref(run),
        &format!("observer-{name}"),
        &format!("The observer at {name}"),
        y,
    );
    plot.say("The payload of the MPTCP connections that passed it, and dashed, its estimate for their other paths.");
    let (width, mut lines) = (run.summary.simulated_ns.max(1) as f64 / BINS as f64, [[0.0; BINS]; 3]);
    run.scan(
        "observations",
        &["node", "start_ns", "end_ns", "seen_bytes", "unseen_bytes", "inferred_bytes"],
        |batch| {
            let [starts, ends] = ["start_ns", "end_ns"].map(|name| batch.numbers(name));
            let (nodes, columns) = (
                batch.texts("node"),
                ["seen_bytes", "unseen_bytes", "inferred_bytes"].map(|name| batch.numbers(name)),
            );
            for row in batch.rows().filter(|&row| nodes.at(row) == node && ends.at(row) > starts.at(row)) {
                let (start, end) = (starts.at(row) / width, ends.at(row) / width);
                for bin in start as usize..(end.ceil() as usize).min(BINS) {
                    let part = (end.min(bin as f64 + 1.0) - start.max(bin as f64)) / (end - start);
                    lines
                        .iter_mut()
                        .zip(columns)
                        .for_each(|(line, bytes)| line[bin] += 8e9 * bytes.at(row) * part / width);
                }
            }
        },
    )?;
    let label = |text: &str, look| Label {
        run: None,
        item: Name { text: text.into(), look },
        keys: vec![("line".into(), text.into())],
    };
    let points = |line: [f64; BINS]| {
        (0..).zip(line).map(|(bin, rate)| Point::at(((f64::from(bin) + 0.5) * width).round(), rate.round()))
    };
    let [seen, unseen, inferred] = lines;
    plot.add(&label("past it", 0), points(seen).collect(), None);
    plot.add(&label("elsewhere", 1), points(unseen).collect(), None);
    // Taking ciphertext for numbers gives rates that would flatten the other lines.
    let most = 10.0 * seen.into_iter().chain(unseen).fold(0.0, f64::max);
    if inferred.iter().any(|rate| rate.abs() > most) {
        plot.say("Estimates that are off the scale are left out.");
    }
    plot.add_target(
        &label("elsewhere, inferred", 1),
        points(inferred).filter(|point| (0.0..=most).contains(&point.y)).collect(),
    );
    Ok(plot)
}
