//! What a reader should know before trusting a run's figures.

use tidegate_packet::{Ending, Outcome, Probes, Simulation};
use tidegate_transport::Protocol;
use tidegate_units::Time;

use crate::statistics::{GroupStatistics, Stalls};
use crate::{GroupSummary, Summary, counted};

pub(crate) fn for_run(
    summary: &Summary,
    ending: Ending,
    simulation: &Simulation,
    groups: &[GroupStatistics],
) -> Vec<String> {
    let mut warnings = Vec::new();
    let end = Time::nanos(summary.simulated_ns);
    let cause = match ending {
        Ending::Interrupted => Some("it was interrupted"),
        Ending::OutOfMemory => Some("its open flows and their packets outgrew the memory"),
        Ending::TimeLimit => Some("that is the longest that a run can be"),
        Ending::Drained | Ending::Duration => None,
    };
    warnings
        .extend(cause.map(|cause| format!("Partial result: the run stopped at {end:.4} because {cause}.")));

    let (all, later) = (&summary.all, if summary.warmup_ns > 0 { " after the warm-up" } else { "" });
    if let Some(time) = all.time_ns.filter(|_| all.unfinished > 0) {
        let mean = Time::from_secs_f64(time.mean / 1e9);
        warnings
            .push(format!("{} of {} unfinished{later}, mean at least {mean:.4}.", all.unfinished, all.count));
    }
    for group in summary.groups.iter().filter(|group| group.terminated > 0) {
        warnings.push(format!(
            "Terminated on purpose: {} of {} that could not finish by the deadline. They count as unfinished.",
            counted(group.terminated, "flow", "s"),
            group.name
        ));
    }
    if summary.unfinished > all.unfinished {
        warnings
            .push(format!("{} flows from the warm-up are unfinished.", summary.unfinished - all.unfinished));
    }
    if summary.not_started > 0 {
        warnings.push(format!("{} listed flows never started.", summary.not_started));
    }
    if simulation.warmup > Time::ZERO && (end <= simulation.warmup || all.count + summary.endless == 0) {
        warnings.push(format!("The warm-up of {} leaves no flows to measure.", simulation.warmup));
    }

    let loads = summary.tiers.iter().filter_map(|tier| Some((tier.offered_load?, tier)));
    if let Some((load, tier)) =
        loads.max_by(|a, b| a.0.total_cmp(&b.0)).filter(|(load, _)| *load > 1.0 + 1e-6)
    {
        warnings.push(format!(
            "The load exceeds capacity: {:.0}% on the busiest link from {} to {}. Results depend on the run's length.",
            100.0 * load,
            tier.from,
            tier.to,
        ));
    }
    for ((group, statistics), carriage) in summary.groups.iter().zip(groups).zip(&simulation.carriage) {
        if let Protocol::Tcp(tcp) = &carriage.transport.protocol {
            warnings.extend(about_timeouts(group, statistics.stalls, tcp.min_rto));
            if group.failed > 0 {
                warnings.push(format!(
                    "{} flows of {} gave up after {} retries.",
                    group.failed, group.name, tcp.max_retries
                ));
            }
        }
    }
    // Under a scheme, a flow that waits its turn times out by design.
    let groups = summary.groups.iter().zip(&simulation.carriage);
    let expected: u64 =
        groups.filter(|(_, carriage)| carriage.transport.is_scheme()).map(|(group, _)| group.timeouts).sum();
    if summary.timeouts - expected > 10 * (summary.drops + summary.ttl_drops + summary.link_drops) {
        warnings.push("Most timeouts were for packets that were only late; raise transport.min_rto.".into());
    }
    if summary.ttl_drops > 0 {
        warnings.push(format!("The TTL ran out for {}.", counted(summary.ttl_drops, "packet", "s")));
    }
    warnings
}

pub(crate) fn for_probes(probes: &Probes, outcome: &Outcome) -> Vec<String> {
    let probed = outcome.probed;
    if outcome.end <= probes.start {
        return vec![format!("The run ended at {:.4}, before probe.start.", outcome.end)];
    }
    let capped = |what, fix| move |at: Time| format!("The {what} at {at:.4}; {fix}.");
    let missed = format!(
        "{} of the flows to probe were open at no sample; check their numbers, or shorten probe.interval.",
        probed.missed_flows
    );
    [
        probed.samples_capped_at.map(capped("traces end", "raise probe.max_rows or probe.interval")),
        probed.capture_capped_at.map(capped("capture ends", "raise probe.max_packets, or set probe.start")),
        (probed.missed_flows > 0 && probed.samples_capped_at.is_none()).then_some(missed),
    ]
    .into_iter()
    .flatten()
    .collect()
}

/// Timeouts dominate when they take a third of all the flows' time, or most of the time of one flow in 100.
fn about_timeouts(group: &GroupSummary, stalls: Stalls, min_rto: Time) -> Option<String> {
    let (name, count) = (&group.name, group.flows.count + group.endless);
    let share = stalls.stalled_seconds / stalls.elapsed_seconds;
    let what = match share >= 1.0 / 3.0 {
        true => "",
        false if stalls.flows * 100 >= count.max(1) => "the tail of ",
        false => return None,
    };
    Some(format!(
        "Timeouts dominate {what}{name}: they took {:.0}% of its flows' time, and most of it for {} of {count} \
         (min_rto is {min_rto:.3}).",
        100.0 * share,
        stalls.flows,
    ))
}
