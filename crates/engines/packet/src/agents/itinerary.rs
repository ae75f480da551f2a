//! Where the arbitrators of a flow's links are, and the way from one to the next.
//!
//! A link's arbitrator is at its lower end, so each half of a path is arbitrated from the bottom up. Where a fabric has
//! no up and down, it is at the sending end, and only the destination's own link is in the destination's half.

use tidegate_arbitration::pase::{Leg, Request};
use tidegate_fabric::topology::Topology;

/// One link for a request to visit.
#[derive(Clone, Copy)]
pub(super) struct Stop {
    pub link: u32,
    /// The node to ask.
    pub site: u32,
    /// The link's own site, if `site` has only a part of it.
    pub parent: Option<u32>,
}

/// The links of one flow, from its source to its destination.
pub(super) struct Itinerary<'a> {
    pub topology: &'a Topology,
    pub links: &'a [u32],
}

impl Itinerary<'_> {
    fn leads_down(&self, link: u32) -> bool {
        let [from, to] = self.ends(link).map(|node| self.topology.tier_of(node));
        to == 0 || (to < from && self.topology.is_layered())
    }

    fn ends(&self, link: u32) -> [u32; 2] {
        [self.topology.owner(link), self.topology.peer(link).node]
    }

    /// The next link for `request`, unless it has been to all. A central arbitrator is at `centre`.
    pub fn next_stop(&self, request: &Request, centre: u32) -> Option<Stop> {
        let (links, served) = (self.links.iter().copied(), usize::from(request.served));
        let link = match request.leg {
            Leg::Local => links.take(1).nth(served)?,
            Leg::Up => links.skip(1).filter(|&link| !self.leads_down(link)).nth(served)?,
            Leg::Down => links.rev().filter(|&link| self.leads_down(link)).nth(served)?,
            Leg::Whole => {
                return self.links.get(served).map(|&link| Stop { link, site: centre, parent: None });
            }
        };
        let site = self.ends(link)[usize::from(request.leg == Leg::Down)];
        let is_delegated = request.claim.rules.resize_every.is_some()
            && self.topology.is_layered()
            && self.topology.link_tier(link) > 1;
        if !is_delegated {
            return Some(Stop { link, site, parent: None });
        }
        let rack = if request.leg == Leg::Down {
            self.ends(*self.links.last()?)[0]
        } else {
            self.ends(self.links[0])[1]
        };
        Some(Stop { link, site: rack, parent: Some(site) })
    }

    /// The port from `node` toward `target` along the path, in either direction. `None` if a change of routes has left
    /// either off it.
    pub fn toward(&self, node: u32, target: u32) -> Option<u32> {
        let place = |node| {
            let later =
                || self.links.iter().position(|&link| self.topology.peer(link).node == node).map(|at| at + 1);
            if self.topology.owner(*self.links.first()?) == node { Some(0) } else { later() }
        };
        let here = place(node)?;
        Some(if here < place(target)? {
            self.links[here]
        } else {
            self.topology.peer(self.links[here - 1]).port
        })
    }
}
