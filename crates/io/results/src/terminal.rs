//! The summary as people read it.

use std::fmt::{self, Display, Formatter};
use std::{iter, mem};

use comfy_table::{CellAlignment, Table, presets};
use tidegate_units::{Bytes, Rate, Time};

use crate::{Completion, GroupSummary, ObserverSummary, Summary, TenantSummary, Unit};

impl Display for Summary {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let (rtt, simulated) = (Time::nanos(self.base_rtt_ns), Time::nanos(self.simulated_ns));
        writeln!(
            f,
            "{}, {}, base RTT {rtt:.3}",
            counted(self.hosts.into(), "host", "s"),
            counted(self.switches.into(), "switch", "es")
        )?;
        write!(f, "{}, {} unfinished", counted(self.flows, "flow", "s"), grouped(self.unfinished))?;
        if self.endless > 0 {
            write!(f, ", {} endless", grouped(self.endless))?;
        }
        write!(f, "; {}", counted(self.drops, "drop", "s"))?;
        if self.link_drops > 0 {
            let blocks = if self.tenants.is_empty() { "" } else { " or blocks" };
            let observers = if self.observers.is_empty() { "" } else { " or observers" };
            write!(f, ", {} lost to failed links{blocks}{observers}", grouped(self.link_drops))?;
        }
        if self.detours > 0 {
            write!(f, ", {}", counted(self.detours, "detour", "s"))?;
        }
        write!(f, ", {}", counted(self.timeouts, "timeout", "s"))?;
        if self.arbitration_messages > 0 {
            write!(f, "; {}", counted(self.arbitration_messages, "arbitration message", "s"))?;
        }
        if self.priorities_obeyed + self.priorities_refused > 0 {
            let (obeyed, refused) =
                (counted(self.priorities_obeyed, "MP_PRIO", "s"), grouped(self.priorities_refused));
            write!(f, "; {obeyed} obeyed and {refused} refused")?;
        }
        writeln!(f)?;
        write!(f, "{simulated:.4} simulated")?;
        if self.warmup_ns > 0 {
            write!(f, " ({:.3} of warm-up)", Time::nanos(self.warmup_ns))?;
        }
        let (hops, threads) =
            (counted(self.packet_hops, "packet-hop", "s"), counted(self.threads as u64, "thread", "s"));
        writeln!(f, ": {hops} in {:.3} on {threads}", Time::from_secs_f64(self.wall_seconds))?;

        self.listings(&[]).iter().try_for_each(|listing| writeln!(f, "\n{listing}"))?;
        if !self.warnings.is_empty() {
            writeln!(f)?;
        }
        self.warnings.iter().try_for_each(|warning| writeln!(f, "warning: {warning}"))
    }
}

impl Summary {
    /// Its tables of completion times, groups, tenants, observers and links, but none without rows. `tenants` has each group's, or
    /// is empty.
    pub fn listings(&self, tenants: &[String]) -> Vec<Listing> {
        let tenants = tenants.iter().map(String::as_str).chain(iter::repeat(""));
        let groups: Vec<_> = self.groups.iter().zip(tenants).collect();
        let times = [
            "Completion time",
            "tenant",
            "count",
            "unfinished",
            "mean",
            "p50",
            "p99",
            "max",
            "slowdown",
            "p99",
        ];
        let totals = [
            "Group",
            "tenant",
            "throughput",
            "per flow",
            "delivered",
            "deadlines met",
            "retransmits",
            "needless",
            "reordered",
            "merged",
            "timeouts",
            "detours",
        ];
        let shares = ["Tenant", "share", "throughput", "ideal", "error", "converged in"];
        let observed = ["Observer", "past it", "elsewhere", "inferred", "correlation"];
        let links =
            ["Links", "rate", "offered", "mean use", "busiest", "peak queue", "marks", "drops", "detours"];
        let mut listings = vec![
            Listing::new(&times, self.completion_rows(&groups)),
            Listing::new(
                &totals,
                groups.iter().map(|(group, tenant)| self.group_row(group, tenant)).collect(),
            ),
            Listing::new(&shares, self.tenants.iter().map(tenant_row).collect()),
            Listing::new(&observed, self.observers.iter().map(observer_row).collect()),
            Listing::new(&links, self.tier_rows()),
        ];
        listings.retain(|listing| !listing.rows.is_empty());
        listings
    }

    fn completion_rows(&self, groups: &[(&GroupSummary, &str)]) -> Vec<Vec<String>> {
        let mut rows = Vec::new();
        let timed: Vec<_> = groups.iter().filter(|(group, _)| group.flows.count > 0).collect();
        for (group, tenant) in &timed {
            rows.push(completion_row(&group.name, tenant, &group.flows));
            if group.sizes.len() > 1 {
                rows.extend(
                    group
                        .sizes
                        .iter()
                        .map(|class| completion_row(&format!("  {}", class.name()), "", &class.completion)),
                );
            }
            rows.extend(group.jobs.map(|jobs| completion_row("  whole queries", "", &jobs)));
        }
        rows.extend((timed.len() > 1).then(|| completion_row("all flows", "", &self.all)));
        rows
    }

    fn tier_rows(&self) -> Vec<Vec<String>> {
        let rows = self.tiers.iter().map(|tier| {
            vec![
                format!("{} to {}", tier.from, tier.to),
                Rate(tier.rate_bps).to_string(),
                tier.offered_load.map(|load| Unit::Fraction.show(load)).unwrap_or_default(),
                Unit::Fraction.show(tier.mean_utilization),
                Unit::Fraction.show(tier.max_utilization),
                format!(
                    "{} pkt, {:.3}",
                    grouped(tier.peak_queue_packets.into()),
                    Bytes(tier.peak_queue_bytes.into())
                ),
                grouped(tier.marks),
                grouped(tier.drops),
                self.detours_cell(tier.detours),
            ]
        });
        rows.collect()
    }

    /// Empty in a run without detours, which then has no such column.
    fn detours_cell(&self, detours: u64) -> String {
        if self.detours > 0 { grouped(detours) } else { String::new() }
    }

    fn group_row(&self, group: &GroupSummary, tenant: &str) -> Vec<String> {
        let met = group
            .deadlines
            .map(|deadlines| Unit::Fraction.show(deadlines.met as f64 / deadlines.flows as f64));
        // These have a column only where there is reordering or merging to speak of.
        let is_shown = self.groups.iter().any(|group| group.reordered + group.merged > 0);
        let rare = |count| if is_shown { grouped(count) } else { String::new() };
        let per_flow = group.flow_throughput_bps.filter(|_| group.flows.count + group.endless > 1);
        vec![
            group.name.clone(),
            tenant.into(),
            format!("{:.3}", Rate(group.throughput_bps as u64)),
            per_flow.map(|rate| format!("{:.3}", Rate(rate as u64))).unwrap_or_default(),
            format!("{:.3}", Bytes(group.delivered_bytes)),
            met.unwrap_or_default(),
            grouped(group.retransmits),
            rare(group.spurious_retransmits),
            rare(group.reordered),
            rare(group.merged),
            grouped(group.timeouts),
            self.detours_cell(group.detours),
        ]
    }
}

fn observer_row(observer: &ObserverSummary) -> Vec<String> {
    let inferred = |rate: f64| {
        if (0.0..1e15).contains(&rate) { Unit::BitsPerSecond.show(rate) } else { format!("{rate:.2e} bps") }
    };
    vec![
        observer.node.clone(),
        Unit::BitsPerSecond.show(observer.seen_bps),
        Unit::BitsPerSecond.show(observer.unseen_bps),
        observer.inferred_bps.map(inferred).unwrap_or_default(),
        observer.correlation.map(|it| format!("{it:.2}")).unwrap_or_default(),
    ]
}

fn tenant_row(tenant: &TenantSummary) -> Vec<String> {
    let converged =
        tenant.converged.map(|_| tenant.convergence_ns.map(|nanos| Unit::Nanoseconds.show(nanos as f64)));
    vec![
        tenant.name.clone(),
        Unit::Fraction.show(tenant.share),
        Unit::BitsPerSecond.show(tenant.throughput_bps),
        Unit::BitsPerSecond.show(tenant.ideal_bps),
        tenant.error.map(|error| format!("{:+.1}%", 100.0 * error)).unwrap_or_default(),
        converged.map(|time| time.unwrap_or("never".into())).unwrap_or_default(),
    ]
}

fn completion_row(name: &str, tenant: &str, completion: &Completion) -> Vec<String> {
    let bound = if completion.unfinished > 0 { ">= " } else { "" };
    let times = completion.time_ns.into_iter().flat_map(|time| [time.mean, time.p50, time.p99, time.max]);
    let slowdowns = completion.slowdown.into_iter().flat_map(|slowdown| [slowdown.mean, slowdown.p99]);
    [name.into(), tenant.into(), grouped(completion.count), grouped(completion.unfinished)]
        .into_iter()
        .chain(times.map(|nanos| format!("{bound}{}", Unit::Nanoseconds.show(nanos))))
        .chain(slowdowns.map(|slowdown| format!("{bound}{slowdown:.2}")))
        .collect()
}

/// Leaves out a table without rows, and a column without cells.
pub fn write_table(f: &mut Formatter<'_>, header: &[&str], rows: Vec<Vec<String>>) -> fmt::Result {
    let listing = Listing::new(header, rows);
    if listing.header.is_empty() { Ok(()) } else { writeln!(f, "\n{listing}") }
}

/// A table of text, which displays as the terminal shows it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listing {
    /// The columns' names.
    pub header: Vec<String>,
    /// A cell for each column. A row that is part of the one above begins with two spaces.
    pub rows: Vec<Vec<String>>,
}

impl Listing {
    /// Leaves out a column without cells.
    pub fn new(header: &[impl AsRef<str>], mut rows: Vec<Vec<String>>) -> Self {
        rows.iter_mut().for_each(|row| row.resize(header.len(), String::new()));
        let used: Vec<_> =
            (0..header.len()).filter(|&column| rows.iter().any(|row| !row[column].is_empty())).collect();
        let kept = |mut row: Vec<String>| used.iter().map(|&column| mem::take(&mut row[column])).collect();
        Self {
            header: used.iter().map(|&column| header[column].as_ref().into()).collect(),
            rows: rows.into_iter().map(kept).collect(),
        }
    }
}

impl Display for Listing {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).set_header(&self.header).add_rows(&self.rows);
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding(if index == 0 { (0, 0) } else { (2, 0) });
            column.set_cell_alignment(if index == 0 { CellAlignment::Left } else { CellAlignment::Right });
        }
        f.write_str(&table.trim_fmt())
    }
}

/// `count` with commas between its thousands.
pub fn grouped(count: u64) -> String {
    if count < 1_000 { count.to_string() } else { format!("{},{:03}", grouped(count / 1_000), count % 1_000) }
}

/// `count` and its noun, which ends in `plural` unless there is one.
pub fn counted(count: u64, noun: &str, plural: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { plural })
}
