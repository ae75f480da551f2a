//! The arbitrators, schedulers and observers that run at the nodes of one shard, and the packets that reach them.

mod arbitrating;
mod itinerary;
mod observing;
mod scheduling;

use std::ops::Range;

use tidegate_fabric::{Agent, Visit};

pub(crate) use self::arbitrating::{Arbitrators, Errand, Message, Parties, Way};
pub(crate) use self::observing::Post;
pub use self::observing::{Onlooker, Step};
pub(crate) use self::scheduling::{Schedule, Schedulers};
use crate::Simulation;
use crate::annex::{Annexed, Annexes};
use crate::outcome::Amount;
use crate::wire::{Body, Packet};

pub(crate) struct Agents<'a> {
    pub arbitrators: Arbitrators<'a>,
    pub schedulers: Schedulers<'a>,
    pub posts: Vec<Post<'a>>,
    annexes: &'a Annexes,
    /// The packets that began, and that ended, at switches.
    pub sent: Amount,
    pub delivered: Amount,
}

impl<'a> Agents<'a> {
    /// `None` if no transport needs any, and no observer is here.
    pub fn new(simulation: &'a Simulation, nodes: Range<u32>, annexes: &'a Annexes) -> Option<Self> {
        let here = simulation.onlookers.iter().filter(|onlooker| nodes.contains(&onlooker.switch));
        let posts: Vec<_> = here.map(|onlooker| Post::new(onlooker, simulation.network.seed())).collect();
        let are_needed = simulation.carriage.iter().any(|carriage| carriage.transport.needs().agents);
        (are_needed || !posts.is_empty()).then(|| Self {
            posts,
            arbitrators: Arbitrators::new(&simulation.network, nodes.clone()),
            schedulers: Schedulers::new(&simulation.network, nodes),
            annexes,
            sent: Amount::default(),
            delivered: Amount::default(),
        })
    }

    #[inline(never)]
    fn on_errand(&mut self, packet: &Packet, visit: &mut Visit<'_, Body>) {
        self.delivered.count(packet.bytes());
        let next = self.arbitrators.relay(visit.now, visit.switch, packet, self.annexes);
        let reports = self
            .arbitrators
            .reports
            .drain(..)
            .map(|(way, errand)| (way, errand.new_packet(way, self.annexes)));
        for (way, packet) in reports.chain(next) {
            self.sent.count(packet.bytes());
            match way {
                Way::Port(port) => visit.send_or_lose(port, packet),
                Way::Source | Way::Destination => visit.forward(packet),
            }
        }
    }
}

impl Agent<Body> for Agents<'_> {
    #[inline]
    fn on_alert(&mut self, packet: Packet, visit: &mut Visit<'_, Body>) {
        if Annexed::of(&packet) == Some(Annexed::Errand) {
            return self.on_errand(&packet, visit);
        }
        let (port, packet) = self
            .annexes
            .schedules
            .with(&packet, |schedule| self.schedulers.at_switch(packet, schedule, visit));
        visit.send(port, packet);
    }

    fn watches(&self, switch: u32) -> bool {
        self.posts.iter().any(|post| post.onlooker.switch == switch)
    }

    #[inline(never)]
    fn on_passing(&mut self, packet: &Packet, visit: &mut Visit<'_, Body>) -> bool {
        let post = self.posts.iter_mut().find(|post| post.onlooker.switch == visit.switch);
        post.is_none_or(|post| post.on_passing(packet, visit, self.annexes, &mut self.sent))
    }
}
