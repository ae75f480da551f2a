//! The report of one run.

use std::io;

use maud::html;
use tidegate_results::{Summary, Unit, counted, grouped};

use super::scenario_text;
use crate::html::{MOST_ROWS, Page, table};
use crate::stored::{self, Run, Source};
use crate::{figures, map};

/// `sources` holds one run.
pub(crate) fn run(sources: Vec<Source<'_>>) -> io::Result<String> {
    let title = sources[0].name.clone();
    let runs = stored::open(sources)?;
    let (run, summary) = (&runs[0], runs[0].summary);
    let mut page = Page::new(&title, subtitle(run));
    page.headline(&headline(summary));
    page.warn(&summary.warnings);
    figures::add_to(&mut page, &runs, "")?;
    page.section("Fabric", map::section(run)?);
    let listings = summary.listings(&run.scenario.tenants);
    page.section(
        "Summary",
        html! { @for listing in listings { (table(&listing.header, &listing.rows, MOST_ROWS)) } },
    );
    page.section("Scenario", scenario_text(&run.scenario));
    Ok(page.finish())
}

fn subtitle(Run { summary, scenario, .. }: &Run<'_>) -> String {
    let time = |nanos: u64| Unit::Nanoseconds.show(nanos as f64);
    let kinds = ["topology", "transport"].into_iter().filter_map(|table| scenario.word(table, "kind"));
    let kinds = kinds.chain(scenario.word("sharing", "kind").filter(|&kind| kind != "none"));
    let mut parts: Vec<_> = kinds.map(String::from).collect();
    parts.extend([
        counted(summary.hosts.into(), "host", "s"),
        counted(summary.switches.into(), "switch", "es"),
        format!("base RTT {}", time(summary.base_rtt_ns)),
        format!("{} simulated in {}", time(summary.simulated_ns), time((summary.wall_seconds * 1e9) as u64)),
    ]);
    parts.extend((summary.warmup_ns > 0).then(|| format!("{} of warm-up", time(summary.warmup_ns))));
    parts.join(" · ")
}

fn headline(summary: &Summary) -> Vec<(&'static str, String)> {
    let bound = if summary.all.unfinished > 0 { "≥ " } else { "" };
    let mut figures = vec![("Flows", grouped(summary.flows)), ("Unfinished", grouped(summary.unfinished))];
    figures.extend((summary.endless > 0).then(|| ("Endless", grouped(summary.endless))));
    for (label, time) in
        summary.all.time_ns.iter().flat_map(|time| [("Mean FCT", time.mean), ("p99 FCT", time.p99)])
    {
        figures.push((label, format!("{bound}{}", Unit::Nanoseconds.show(time))));
    }
    figures
        .extend(summary.all.slowdown.map(|slowdown| ("p99 slowdown", format!("{bound}{:.2}", slowdown.p99))));
    let busiest = summary.tiers.iter().map(|tier| tier.max_utilization).reduce(f64::max);
    figures.extend(busiest.map(|share| ("Busiest link", Unit::Fraction.show(share))));
    let errors = summary.tenants.iter().filter_map(|tenant| tenant.error.map(f64::abs));
    figures.extend(errors.reduce(f64::max).map(|error| ("Worst share error", Unit::Fraction.show(error))));
    figures.push(("Drops", grouped(summary.drops)));
    figures.extend((summary.link_drops > 0).then(|| ("Lost to failed links", grouped(summary.link_drops))));
    figures.extend((summary.detours > 0).then(|| ("Detours", grouped(summary.detours))));
    figures.push(("Timeouts", grouped(summary.timeouts)));
    figures
}
