//! Ports summed up by tier.

use std::collections::{BTreeMap, HashMap};

use tidegate_fabric::port::PortUse;
use tidegate_fabric::{Change, Network};
use tidegate_packet::Outcome;
use tidegate_units::Rate;

use crate::TierSummary;

/// `amount` per second of the time that the ports were measured for.
pub(crate) fn per_second(amount: f64, outcome: &Outcome) -> f64 {
    let seconds = outcome.end.since(outcome.measured_from).as_secs_f64();
    if seconds > 0.0 { amount / seconds } else { 0.0 }
}

pub(crate) fn utilization(port: &PortUse, outcome: &Outcome) -> f64 {
    per_second(port.busy.as_secs_f64(), outcome)
}

/// In the order in which a packet meets them: up, across and down.
pub(crate) fn summarise(network: &Network, outcome: &Outcome, offered: &[f64]) -> Vec<TierSummary> {
    let (topology, mut slowest) = (network.topology(), HashMap::new());
    for change in network.changes().iter().filter(|change| change.at < outcome.end) {
        if let Change::Rate(Rate(rate)) = change.change {
            let least = slowest.entry(change.port).or_insert(rate);
            *least = rate.min(*least);
        }
    }
    let mut tiers = BTreeMap::new();
    for (port, used) in (0..).zip(&outcome.ports) {
        let [from, to] = [topology.owner(port), topology.peer(port).node].map(|node| topology.tier_of(node));
        let order = if to >= from { from } else { usize::MAX - from };
        let rate = topology.link(port).rate.0;
        let tier = tiers.entry((order, to == from)).or_insert_with(|| TierSummary {
            from: topology.tiers()[from].name.clone(),
            to: topology.tiers()[to].name.clone(),
            rate_bps: rate,
            ..TierSummary::default()
        });
        tier.rate_bps = tier.rate_bps.min(rate);
        let load = offered.get(port as usize).filter(|&&bits| bits > 0.0);
        let load = load.map(|bits| bits / slowest.get(&port).map_or(rate, |&least| rate.min(least)) as f64);
        tier.offered_load = load.into_iter().chain(tier.offered_load).reduce(f64::max);
        tier.ports += 1;
        tier.mean_utilization += (utilization(used, outcome) - tier.mean_utilization) / f64::from(tier.ports);
        tier.max_utilization = tier.max_utilization.max(utilization(used, outcome));
        tier.max_mean_queue_packets =
            Some(per_second(used.packet_seconds, outcome).max(tier.max_mean_queue_packets.unwrap_or(0.0)));
        tier.peak_queue_packets = tier.peak_queue_packets.max(used.peak_packets);
        tier.peak_queue_bytes = tier.peak_queue_bytes.max(used.peak_bytes);
        tier.marks += used.marks;
        tier.drops += used.drops;
        tier.detours += used.detours;
    }
    tiers.into_values().collect()
}
