//! The path managers: which subflows a connection has.

use tidegate_units::Time;
use tidegate_units::random::Seed;

use super::{Config, PathManager};

/// What lies between a connection's two hosts.
#[derive(Clone, Debug)]
pub struct Reach {
    /// The first is that of their first interfaces.
    pub pairs: Vec<Pair>,
    /// How many equal paths there are between that first pair.
    pub paths: u32,
    /// The receiver's number, for the addresses that it announces.
    pub receiver: u32,
}

/// An interface of the sender's, and one of the receiver's that it can reach.
#[derive(Clone, Copy, Debug)]
pub struct Pair {
    /// The sender's.
    pub from: u8,
    /// The receiver's.
    pub to: u8,
    /// The round trip between them with empty queues.
    pub base_rtt: Time,
}

/// A subflow's addresses and ports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Route {
    /// The interface that a packet leaves by.
    pub from: u8,
    /// The one that it goes to.
    pub to: u8,
    /// Stands for the sender's port. It is 0 for the first subflow, which so takes the path that TCP would.
    pub port: u16,
}

impl Route {
    pub(super) fn reversed(self) -> Self {
        Self { from: self.to, to: self.from, ..self }
    }
}

#[derive(Clone)]
pub(super) struct Plan {
    pub routes: Box<[Route]>,
    /// Under MMPTCP, what the first subflow adds to its threshold for loss.
    pub scatters_over: Option<u32>,
}

impl Plan {
    pub fn new(config: &Config, reach: &Reach, seed: Seed) -> Self {
        let pairs = if config.uses_all_interfaces() { &reach.pairs[..] } else { &reach.pairs[..1] };
        let route = |(index, &Pair { from, to, .. }): (u64, &Pair)| Route {
            from,
            to,
            port: if index == 0 { 0 } else { (seed.numbered(!index).0 >> 48) as u16 },
        };
        Self {
            routes: (0..config.subflows(pairs.len()) as u64).zip(pairs.iter().cycle()).map(route).collect(),
            scatters_over: (config.path_manager == PathManager::Mmptcp).then_some(if reach.paths > 1 {
                reach.paths
            } else {
                0
            }),
        }
    }

    /// A bit for each of the receiver's interfaces that it must announce.
    pub fn announced(&self) -> u8 {
        self.routes.iter().fold(0, |set, route| set | 1 << route.to) & !1
    }
}
