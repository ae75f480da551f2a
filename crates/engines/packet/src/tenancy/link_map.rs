//! Seawall's map from paths to links. A tunnel's flows are spread over all the shortest paths, so the links that those
//! have at one distance from the sender count as one.

use foldhash::HashMap;
use smallvec::SmallVec;
use tidegate_fabric::Routes;
use tidegate_sharing::LinkMap;
use tidegate_units::random::Seed;

/// How many pairs of racks are remembered.
const MAX_PAIRS: usize = 1 << 18;

type Links = SmallVec<[u64; 5]>;

#[derive(Default)]
pub(crate) struct Atlas {
    by_racks: HashMap<[u32; 2], Links>,
}

/// The number that some ports go by together.
fn pooled(ports: impl IntoIterator<Item = u32>) -> u64 {
    ports.into_iter().fold(Seed(0), |seed, port| seed.numbered(port.into())).0
}

impl Atlas {
    /// The sender's own link needs no loop unless it must stand for all those unknown, since its scheduler divides it.
    pub fn links(&mut self, routes: &Routes, map: LinkMap, src: u32, dst: u32) -> Links {
        let topology = routes.topology();
        let [from, to] = [src, dst].map(|host| topology.rack_of(host));
        let mut links = match map {
            LinkMap::Hosts => Links::from_slice(&[pooled(topology.ports(src))]),
            _ if from == to => Links::new(),
            LinkMap::Racks => Links::from_slice(&[
                pooled(topology.uplinks(from)),
                pooled(topology.uplinks(to).map(|port| topology.peer(port).port)),
            ]),
            LinkMap::Full => {
                if self.by_racks.len() == MAX_PAIRS {
                    self.by_racks.clear();
                }
                self.by_racks
                    .entry([from, to])
                    .or_insert_with(|| routes.levels(from, dst).into_iter().map(pooled).collect())
                    .clone()
            }
        };
        links.push(pooled([topology.peer(topology.ports(dst).start).port]));
        links
    }
}
