//! What a reader should know before trusting a run's figures.

use tidegate_packet::{Ending, Simulation};
use tidegate_transport::Protocol;
use tidegate_units::Time;

use crate::statistics::GroupStatistics;
use crate::{GroupSummary, Summary};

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
        Ending::TooManyFlows => Some("more flows were open than memory holds; lower the load"),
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
            warnings.extend(about_timeouts(group, statistics.timed_out, tcp.min_rto));
            if group.failed > 0 {
                warnings.push(format!(
                    "{} flows of {} gave up after {} retries.",
                    group.failed, group.name, tcp.max_retries
                ));
            }
        }
    }
    if summary.ttl_drops > 0 {
        warnings.push(format!("{} packets ran out of TTL.", summary.ttl_drops));
    }
    warnings
}

/// Timeouts dominate when they take a third of all the flows' time, or make the slowest hundredth slow.
fn about_timeouts(group: &GroupSummary, (flows, timeouts): (u64, u64), min_rto: Time) -> Option<String> {
    let (time, count, least) = (group.flows.time_ns?, group.flows.count, min_rto.as_nanos() as f64);
    let what = if 3.0 * timeouts as f64 * least >= time.mean * count as f64 {
        "completion times"
    } else if flows * 100 >= count && 2.0 * least >= time.p99 {
        "tail"
    } else {
        return None;
    };
    Some(format!(
        "Timeouts dominate the {what} of {}: {flows} of {count} flows waited at least min_rto ({min_rto:.3}).",
        group.name
    ))
}
