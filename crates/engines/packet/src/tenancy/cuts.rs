//! What bounds a flow that takes many paths: at each distance from its sender, all the ports that it may cross there.

use foldhash::HashMap;
use tidegate_fabric::Routes;
use tidegate_fabric::topology::address;

/// Above the number of any port.
const POOL: u64 = 1 << 40;
/// How many pairs of hosts are remembered.
const MAX_PAIRS: usize = 1 << 16;

#[derive(Default)]
pub(super) struct Cuts {
    /// The ports of each pool, and the other way round.
    pools: Vec<Vec<u32>>,
    by_ports: HashMap<Vec<u32>, u64>,
    by_hosts: HashMap<(u32, u32, bool), Vec<u64>>,
}

impl Cuts {
    /// The routes have changed.
    pub fn forget(&mut self) {
        self.by_hosts.clear();
    }

    /// The numbers of the cuts between two hosts' first interfaces, or between `all`. That of a lone port is the port's.
    pub fn between(&mut self, routes: &Routes, src: u32, dst: u32, all: bool) -> &[u64] {
        if self.by_hosts.len() == MAX_PAIRS {
            self.forget();
        }
        self.by_hosts.entry((src, dst, all)).or_insert_with(|| {
            let number = |ports: Vec<u32>| match ports[..] {
                [port] => port.into(),
                _ => *self.by_ports.entry(ports).or_insert_with_key(|ports| {
                    self.pools.push(ports.clone());
                    POOL | (self.pools.len() as u64 - 1)
                }),
            };
            pooled(routes, src, dst, all).into_iter().map(number).collect()
        })
    }

    /// The ports that a number stands for.
    pub fn ports(&self, cut: u64) -> impl Iterator<Item = u32> {
        let pool = cut.checked_sub(POOL).map_or(&[][..], |index| &self.pools[index as usize]);
        pool.iter().copied().chain((cut < POOL).then_some(cut as u32))
    }
}

fn pooled(routes: &Routes, src: u32, dst: u32, all: bool) -> Vec<Vec<u32>> {
    let topology = routes.topology();
    let levels = |(from, to)| {
        let (first, last) =
            (topology.access(address(src, from)), topology.peer(topology.access(address(dst, to))));
        let trunks = routes.levels(topology.peer(first).node, address(dst, to));
        [vec![vec![first]], trunks, vec![vec![last.port]]].concat()
    };
    let pairs = if all { topology.interface_pairs(src, dst) } else { vec![(0, 0)] };
    let mut each: Vec<_> = pairs.into_iter().map(levels).collect();
    // Where paths differ in length, only their ends line up.
    if each.iter().any(|levels| levels.len() != each[0].len()) {
        each.iter_mut().for_each(|levels| drop(levels.drain(1..levels.len() - 1)));
    }
    let together = |level: usize| {
        let mut ports: Vec<_> = each.iter().flat_map(|levels| &levels[level]).copied().collect();
        ports.sort_unstable();
        ports.dedup();
        ports
    };
    (0..each[0].len()).map(together).collect()
}
