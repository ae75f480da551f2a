//! The fabric: a map of its links, and its busiest ports.

mod draw;
mod graph;
mod layout;

use std::io;

use graph::{Graph, Load, Port};
use maud::{Markup, html};
use tidegate_results::{Listing, Unit, grouped};

use crate::html::{self, Gallery};
use crate::stored::Run;

const BUSIEST: usize = 5;

/// What the map's colours can stand for.
struct Measure {
    title: &'static str,
    column: &'static str,
    unit: Unit,
    of: fn(&Load) -> f64,
    /// What a line shows of the several ports that it stands for.
    pooled: &'static str,
    /// For the caption.
    remark: &'static str,
}

/// The last is only for runs that have any.
const MEASURES: [Measure; 4] = [
    Measure {
        title: "Utilization",
        column: "utilization",
        unit: Unit::Fraction,
        of: |load| load.utilization,
        pooled: "the busiest",
        remark: "",
    },
    Measure {
        title: "Drops",
        column: "drops",
        unit: Unit::Number,
        of: |load| load.drops,
        pooled: "the sum",
        remark: "",
    },
    Measure {
        title: "Peak queue",
        column: "peak_queue_packets",
        unit: Unit::Packets,
        of: |load| load.peak_queue,
        pooled: "the longest",
        remark: "",
    },
    Measure {
        title: "Detours",
        column: "detours",
        unit: Unit::Number,
        of: |load| load.detours,
        pooled: "the sum",
        remark: " A detour counts at the port that had no room for the packet.",
    },
];

pub(crate) fn section(run: &Run<'_>) -> io::Result<Markup> {
    let graph = Graph::read(run)?;
    if graph.ports.is_empty() {
        return Ok(html! {});
    }
    let (layout, mut gallery) = (layout::Layout::of(&graph), Gallery::default());
    let has_detours = run.summary.detours > 0;
    for measure in &MEASURES[..MEASURES.len() - usize::from(!has_detours)] {
        gallery.add(draw::figure(&layout, measure, run.summary.warmup_ns > 0), &[measure.title]);
    }
    let Listing { header, rows } = busiest(&graph, has_detours);
    Ok(html! {
        (gallery)
        @if run.summary.link_drops + run.summary.ttl_drops > 0 {
            p.note {
                "Drops here are those of full buffers. Packets lost to failed links or to TTL: "
                (grouped(run.summary.link_drops + run.summary.ttl_drops)) "."
            }
        }
        @if !run.labels.is_empty() {
            p.note { "Nodes have the names of the topology's file. The nodes table gives those of the other tables." }
        }
        h3 { "Busiest ports" }
        p.note {
            "Of " (grouped(graph.ports.len() as u64)) " ports, the top " (BUSIEST)
            " by each of utilization, drops" @if has_detours { ", detours" } " and peak queue."
        }
        (html::table(&header, &rows, html::MOST_ROWS))
    })
}

fn busiest(graph: &Graph, has_detours: bool) -> Listing {
    let ports = &graph.ports;
    let order = |measure: &Measure, a: usize, b: usize| {
        (measure.of)(&ports[b].load).total_cmp(&(measure.of)(&ports[a].load)).then(a.cmp(&b))
    };
    let mut chosen = Vec::new();
    for measure in &MEASURES {
        let mut used: Vec<_> =
            (0..ports.len()).filter(|&port| (measure.of)(&ports[port].load) > 0.0).collect();
        if used.len() > BUSIEST {
            used.select_nth_unstable_by(BUSIEST, |&a, &b| order(measure, a, b));
        }
        chosen.extend(used.into_iter().take(BUSIEST));
    }
    chosen.sort_unstable_by(|&a, &b| order(&MEASURES[0], a, b));
    chosen.dedup();
    let row = |Port { node, peer, load, rate_bps, mean_queue, marks }: &Port| {
        vec![
            format!("{} to {}", graph.name(*node), graph.name(*peer)),
            Unit::BitsPerSecond.show(*rate_bps),
            Unit::Fraction.show(load.utilization),
            format!("{mean_queue:.1} pkt"),
            format!("{} pkt", grouped(load.peak_queue as u64)),
            grouped(*marks as u64),
            grouped(load.drops as u64),
            if has_detours { grouped(load.detours as u64) } else { String::new() },
        ]
    };
    let header = ["Port", "rate", "utilization", "mean queue", "peak queue", "marks", "drops", "detours"];
    Listing::new(&header, chosen.into_iter().map(|port| row(&ports[port])).collect())
}
