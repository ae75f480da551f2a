//! How traffic between random pairs of hosts is expected to spread over the links.

use std::ops::Range;

use crate::Routes;

/// For each port, the share of all traffic that crosses it, when each flow picks a sender from `senders`
/// and then another host from `receivers`, both evenly. Every sender needs a receiver besides itself.
pub fn uniform_pairs(routes: &Routes, senders: &[u32], receivers: &[u32]) -> Vec<f64> {
    let topology = routes.topology();
    let demand = Demand::new(topology.hosts(), senders, receivers);
    let mut shares = vec![0.0; topology.port_count() as usize];
    let top = if routes.are_searched() { topology.hosts() } else { topology.switches().end };
    spread_upward(routes, &demand, 0..top, &mut shares);
    if routes.are_searched() {
        spread_by_search(routes, &demand, &mut shares);
    }
    shares
}

/// Running totals over the hosts, so that any range of them costs two look-ups.
struct Demand {
    /// Of the share that each sender sends to each of its receivers.
    sending: Vec<f64>,
    /// Of receivers.
    receiving: Vec<f64>,
}

impl Demand {
    fn new(hosts: u32, senders: &[u32], receivers: &[u32]) -> Self {
        let (mut sending, mut receiving) = (vec![0.0; hosts as usize + 1], vec![0.0; hosts as usize + 1]);
        for &host in receivers {
            receiving[host as usize + 1] = 1.0;
        }
        for &host in senders {
            let choices = receivers.len() as f64 - receiving[host as usize + 1];
            sending[host as usize + 1] = 1.0 / (senders.len() as f64 * choices);
        }
        for host in 1..=hosts as usize {
            sending[host] += sending[host - 1];
            receiving[host] += receiving[host - 1];
        }
        Self { sending, receiving }
    }

    /// The share that goes from one range of hosts to another that does not overlap it.
    fn between(&self, from: &Range<u32>, to: &Range<u32>) -> f64 {
        let sum =
            |totals: &[f64], hosts: &Range<u32>| totals[hosts.end as usize] - totals[hosts.start as usize];
        sum(&self.sending, from) * sum(&self.receiving, to)
    }
}

/// What leaves or enters the hosts below a node is split evenly over the uplinks in use above them.
fn spread_upward(routes: &Routes, demand: &Demand, nodes: Range<u32>, shares: &mut [f64]) {
    let topology = routes.topology();
    let mut part = vec![1.0; topology.switches().end as usize];
    for node in nodes {
        let (inside, uplinks) = (topology.hosts_below(node), topology.uplinks(node));
        let outside = [0..inside.start, inside.end..topology.hosts()];
        let leaving: f64 = outside.iter().map(|outside| demand.between(&inside, outside)).sum();
        let entering: f64 = outside.iter().map(|outside| demand.between(outside, &inside)).sum();
        let ways = if node < topology.hosts() { 1 } else { routes.ways(node, uplinks.len()) };
        let own_part = part[node as usize];
        for (way, port) in uplinks.enumerate() {
            let (peer, each) = (topology.peer(port), if way < ways { own_part / ways as f64 } else { 0.0 });
            shares[port as usize] = leaving * each;
            shares[peer.port as usize] = entering * each;
            part[peer.node as usize] = each;
        }
    }
}

/// For each destination rack, pours the traffic toward it from the farthest switches inward.
fn spread_by_search(routes: &Routes, demand: &Demand, shares: &mut [f64]) {
    let topology = routes.topology();
    let racks = topology.tiers()[1].nodes.clone();
    let index = |switch: u32| (switch - topology.hosts()) as usize;
    for target in racks.clone() {
        let mut passing = vec![0.0; topology.switches().len()];
        for rack in racks.clone().filter(|&rack| rack != target) {
            passing[index(rack)] = demand.between(&topology.hosts_below(rack), &topology.hosts_below(target));
        }
        let mut outward = Vec::new();
        routes.visit_outward(target, |switch, _| outward.push(switch));
        for &switch in outward.iter().rev() {
            let amount = std::mem::take(&mut passing[index(switch)]);
            if amount > 0.0 {
                let ways = routes.ways(switch, routes.shortest(switch, target).count());
                for port in routes.shortest(switch, target).take(ways) {
                    shares[port as usize] += amount / ways as f64;
                    passing[index(topology.peer(port).node)] += amount / ways as f64;
                }
            }
        }
    }
}
