//! The best that a flow could find, where the paths between two hosts differ in rate or delay.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, PoisonError};

use tidegate_units::Time;

use crate::{Hop, Label, Network};

/// Past this many paths to a switch, none better than another, two give way to the best parts of both.
const MAX_RIVALS: usize = 8;
/// How many pairs of racks are remembered.
const MAX_PAIRS: usize = 1 << 16;

type Paths = Vec<Vec<Hop>>;

/// Finds the paths that bound all others.
#[derive(Debug)]
pub(crate) struct BestPaths {
    /// The highest rate and the least delay of any link between switches.
    best_trunk: Hop,
    by_racks: Mutex<HashMap<[u32; 2], Paths>>,
}

impl BestPaths {
    /// `None` if the links between switches are all alike.
    pub fn new(network: &Network) -> Option<Self> {
        let topology = network.topology();
        let trunks = (0..topology.port_count()).filter(|&port| topology.link_tier(port) > 0);
        let hops = trunks.map(|port| network.hop(port));
        let best_trunk = hops.clone().reduce(best_of)?;
        hops.clone().any(|hop| hop != best_trunk).then(|| Self { best_trunk, by_racks: Mutex::default() })
    }

    pub fn between(&self, network: &Network, src: u32, dst: u32) -> Paths {
        let topology = network.topology();
        let [first, last] =
            [topology.access(src), topology.peer(topology.access(dst)).port].map(|port| network.hop(port));
        let whole = |trunks: &[Hop]| [&[first], trunks, &[last]].concat();
        if network.can_stray() {
            return vec![whole(&self.with_detours(network, src, dst))];
        }
        let mut known = self.by_racks.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() == MAX_PAIRS {
            known.clear();
        }
        let racks = [src, dst].map(|host| topology.rack_of(host));
        let paths = known.entry(racks).or_insert_with(|| search(network, racks[0], dst));
        paths.iter().map(|trunks| whole(trunks)).collect()
    }

    /// A detour has no fewer links. It leaves one rack and enters the other, but in between may take any.
    fn with_detours(&self, network: &Network, src: u32, dst: u32) -> Vec<Hop> {
        let topology = network.topology();
        let uplinks = |host| topology.uplinks(topology.rack_of(host));
        let leaving = uplinks(src).map(|port| network.hop(port)).reduce(best_of);
        let entering = uplinks(dst).map(|port| network.hop(topology.peer(port).port)).reduce(best_of);
        let links = network.routes().path(src, dst, Label::of(0)).count() - 2;
        let between = std::iter::repeat_n(self.best_trunk, links.saturating_sub(2));
        leaving.into_iter().chain(between).chain(entering).take(links).collect()
    }
}

/// Follows every shortest path from `rack` to that of `dst`, a link at a time.
fn search(network: &Network, rack: u32, dst: u32) -> Paths {
    let topology = network.topology();
    let mut reached = BTreeMap::from([(rack, vec![Vec::new()])]);
    loop {
        if let Some(paths) = reached.remove(&topology.rack_of(dst)) {
            return paths;
        }
        for (switch, paths) in std::mem::take(&mut reached) {
            for port in network.routes().choices(switch, dst) {
                let rivals = reached.entry(topology.peer(port).node).or_default();
                paths.iter().for_each(|path| admit(rivals, [path, &[network.hop(port)][..]].concat()));
            }
        }
    }
}

fn admit(rivals: &mut Paths, mut path: Vec<Hop>) {
    if rivals.iter().any(|rival| is_no_worse(rival, &path)) {
        return;
    }
    rivals.retain(|rival| !is_no_worse(&path, rival));
    if rivals.len() == MAX_RIVALS {
        let rival = rivals.swap_remove(MAX_RIVALS - 1);
        path.iter_mut().zip(rival).for_each(|(hop, other)| *hop = best_of(*hop, other));
    }
    rivals.push(path);
}

fn is_no_worse(path: &[Hop], other: &[Hop]) -> bool {
    let delay = |path: &[Hop]| path.iter().fold(Time::ZERO, |sum, hop| sum + hop.delay);
    delay(path) <= delay(other) && path.iter().zip(other).all(|(a, b)| a.byte_time <= b.byte_time)
}

fn best_of(a: Hop, b: Hop) -> Hop {
    Hop {
        byte_time: a.byte_time.min(b.byte_time),
        tier_best: a.tier_best.min(b.tier_best),
        delay: a.delay.min(b.delay),
    }
}
