//! How evenly the links between switches are used.

use std::io;

use tidegate_results::Unit;

use crate::html::Gallery;
use crate::plot::{Axis, Name, Plot, Point, Scale, Shape};
use crate::stored::Run;

/// Fewer links than this have no spread to show.
const FEWEST_LINKS: usize = 4;
const MOST_POINTS: usize = 200;

/// A line for each run and each tier of uplinks.
pub(super) fn gallery(runs: &[Run<'_>]) -> io::Result<Gallery> {
    let x = Axis::new("Links, busiest first", "share_of_links", Unit::Fraction, Scale::Between(0.0, 1.0));
    let y = Axis::new("Use", "utilization", Unit::Fraction, Scale::Linear);
    let mut plot = Plot::new("hotspots", "Use of the uplinks", Shape::Steps, x, y);
    plot.say("A flat line means that a tier's links share the load. A high left end means hotspots.");
    for run in runs {
        let mut tiers: Vec<(&str, &str)> = Vec::new();
        for tier in run.summary.tiers.iter().filter(|tier| tier.from != "host" && tier.to != "host") {
            tiers.extend(
                Some((&*tier.from, &*tier.to))
                    .filter(|&(from, to)| !tiers.contains(&(to, from)) && !tiers.contains(&(from, to))),
            );
        }
        let mut uses = vec![Vec::new(); tiers.len()];
        run.scan("ports", &["tier", "peer_tier", "utilization"], |batch| {
            let (from, to, used) =
                (batch.texts("tier"), batch.texts("peer_tier"), batch.numbers("utilization"));
            for row in batch.rows() {
                let tier = tiers.iter().position(|&tier| tier == (from.at(row), to.at(row)));
                tier.into_iter().for_each(|tier| uses[tier].push(used.at(row)));
            }
        })?;
        for (look, ((from, to), mut uses)) in
            tiers.into_iter().zip(uses).enumerate().filter(|(_, (_, uses))| uses.len() >= FEWEST_LINKS)
        {
            uses.sort_by(|a, b| b.total_cmp(a));
            let places = (0..uses.len()).step_by(uses.len().div_ceil(MOST_POINTS)).chain([uses.len()]);
            let point =
                |place: usize| Point::at(place as f64 / uses.len() as f64, uses[place.min(uses.len() - 1)]);
            let label = run
                .label(Name { text: format!("{from} to {to}"), look }, &[("tier", from), ("peer_tier", to)]);
            plot.add(&label, places.map(point).collect(), None);
        }
    }
    let mut gallery = Gallery::default();
    plot.figure().into_iter().for_each(|figure| gallery.add(figure, &[]));
    Ok(gallery)
}
