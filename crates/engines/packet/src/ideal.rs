//! Times through an empty network.

use tidegate_fabric::topology::address;
use tidegate_fabric::{Hop, Label, Network};
use tidegate_traffic::Flow;
use tidegate_transport::mptcp::Config;
use tidegate_transport::{Framing, Transport};
use tidegate_units::Time;

/// The links that a flow crosses while none has failed.
pub(crate) fn hops(network: &Network, src: u32, dst: u32, flow: u32) -> impl Iterator<Item = Hop> {
    network.routes().path(src, dst, Label::of(flow)).map(|port| network.hop(port))
}

/// A packet of `out` bytes there and one of `back` bytes in return.
fn round_trip(path: &[Hop], out: u16, back: u16) -> Time {
    path.iter()
        .fold(Time::ZERO, |sum, hop| sum + hop.byte_time.of(out) + hop.tier_best.of(back) + hop.delay * 2)
}

/// The round trip of a full segment and its ACK.
pub(crate) fn path_rtt(path: &[Hop], framing: Framing) -> Time {
    round_trip(path, framing.full_bytes(), framing.ack_bytes())
}

/// The round trip of a full segment and its ACK between hosts that are about the farthest apart.
pub fn base_rtt(network: &Network, framing: Framing) -> Time {
    let topology = network.topology();
    let rtt = |src, dst| path_rtt(&hops(network, src, dst, 0).collect::<Vec<_>>(), framing);
    if !topology.is_uniform() {
        // Host 0 may be in the middle, but the host farthest from it is at the rim.
        let farthest = |dst| {
            let others = (0..topology.hosts()).filter(|&src| src != dst);
            others.map(|src| (rtt(src, dst), src)).max().unwrap_or_default()
        };
        return farthest(farthest(0).1).0;
    }
    let racks = topology.tiers()[1].nodes.clone();
    // In a random graph each rack looked at costs a search, and a few are enough to find the diameter.
    let targets = racks
        .rev()
        .filter(|&rack| !topology.hosts_below(rack).is_empty())
        .take(16)
        .filter_map(|rack| topology.hosts_below(rack).last())
        .filter(|&host| host != 0);
    targets.map(|dst| rtt(0, dst)).max().unwrap_or_default()
}

/// A lower bound on the completion time of a flow whose [`hops`] are `own`, unless it is endless. A lone flow
/// on the best path meets it, if its window never holds it back.
pub(crate) fn completion_time(
    network: &Network,
    flow: &Flow,
    own: &[Hop],
    transport: &Transport,
    rerouted: bool,
) -> Option<Time> {
    let (payload, framing, topology) = (flow.bytes?, transport.framing, network.topology());
    let multipath = transport.multipath();
    let mut best = network.best_paths(flow.src, flow.dst);
    let mut links = 1.0;
    if multipath.is_some_and(Config::uses_all_interfaces) && topology.is_multi_homed() {
        let paths = |(from, to)| {
            let (src, dst) = (address(flow.src, from), address(flow.dst, to));
            network.best_paths(src, dst).unwrap_or_else(|| vec![hops(network, src, dst, flow.id).collect()])
        };
        best = Some(topology.interface_pairs(flow.src, flow.dst).into_iter().flat_map(paths).collect());
        let rates = topology.ports(flow.src).map(|port| network.fastest_rate(port).0 as f64);
        links = rates.clone().sum::<f64>() / rates.fold(0.0, f64::max);
    }
    let least = |time: &dyn Fn(&[Hop]) -> Time| {
        best.iter().flatten().map(|path| time(path)).min().unwrap_or_else(|| time(own))
    };
    let (bare, spreads) = (framing.ack_bytes(), rerouted || network.spreads() || multipath.is_some());
    let one_way = |path: &[Hop], bytes| {
        path.iter().fold(Time::ZERO, |sum, hop| {
            sum + hop.delay + if spreads { hop.tier_best } else { hop.byte_time }.of(bytes)
        })
    };
    let mut setup = Time::ZERO;
    if transport.has_handshake() {
        // The ACK that completes the handshake leaves just ahead of the data.
        let syn = framing.syn_bytes();
        setup = least(&|path| if spreads { one_way(path, syn) * 2 } else { round_trip(path, syn, syn) })
            + own[0].byte_time.of(bare);
    }
    if transport.has_teardown() {
        setup +=
            least(&|path| path.iter().fold(Time::ZERO, |sum, hop| sum + hop.delay + hop.tier_best.of(bare)))
                * 3;
    }
    let ((segments, last), full) = (framing.cut(payload), framing.full_bytes());
    let transfer = if links > 1.0 {
        // The segments but one leave over all the host's links together, and that one by the best path.
        let fastest = topology
            .ports(flow.src)
            .map(|port| network.hop(port).byte_time.of(full))
            .min()
            .unwrap_or_default();
        let ahead = ((segments - 1) as f64 / links - 1.0).max(0.0);
        least(&|path| one_way(path, last)) + Time::from_secs_f64(fastest.as_secs_f64() * ahead)
    } else if spreads {
        // Its packets could use several paths at once, and only its host's link still bounds its rate.
        least(&|path| one_way(path, last)) + own[0].byte_time.of(full) * (segments - 1)
    } else {
        least(&|path| transfer_time(path, framing, payload))
    };
    Some(setup + transfer)
}

fn transfer_time(path: &[Hop], framing: Framing, payload: u64) -> Time {
    let ((segments, last), full) = (framing.cut(payload), framing.full_bytes());
    let delay = path.iter().fold(Time::ZERO, |sum, hop| sum + hop.delay);
    // When the first segment, the last full one and the very last have crossed each link, delays aside.
    let (mut first, mut last_full, mut end) = (Time::ZERO, Time::ZERO, Time::ZERO);
    for hop in path {
        if segments > 1 {
            let each = hop.byte_time.of(full);
            first += each;
            last_full = (last_full + each).max(first + each * (segments - 2));
        }
        end = end.max(last_full) + hop.byte_time.of(last);
    }
    delay + end
}
