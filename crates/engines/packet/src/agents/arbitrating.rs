//! PASE's control plane as packets. They go in the top class, along the path of the flow that they are about.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use tidegate_arbitration::pase::{Failed, Grant, Leg, MESSAGE_BYTES, Report, Request, Site};
use tidegate_fabric::{Label, Network, Routes};
use tidegate_transport::Kind;
use tidegate_units::Time;

use super::itinerary::{Itinerary, Stop};
use crate::annex::Annexes;
use crate::wire::{Body, Packet};

/// The flow that a message is about, or that prompted it.
#[derive(Clone, Copy)]
pub(crate) struct Parties {
    pub label: Label,
    /// The host and the slot of each end.
    pub sender: (u32, u32),
    pub receiver: (u32, u32),
    /// The switch that has its central arbitrator, if it uses one.
    pub centre: u32,
    /// What a packet takes on the wire besides its message.
    pub header: u16,
}

#[derive(Clone, Copy)]
pub(crate) enum Message {
    Request(Request),
    /// With the node that it is for.
    Report(Report, u32),
    Grant(Grant),
}

#[derive(Clone, Copy)]
pub(crate) struct Errand {
    pub parties: Parties,
    pub message: Message,
}

/// Where a node sends a message.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Way {
    /// To the next switch, if there is a way.
    Port(Option<u32>),
    /// As an answer.
    Source,
    Destination,
}

impl Errand {
    pub fn into_packet(self, way: Way, annexes: &Annexes) -> Packet {
        let Parties { label, sender, receiver, header, .. } = self.parties;
        let ((host, slot), kind) =
            if way == Way::Source { (sender, Kind::Answer) } else { (receiver, Kind::Request) };
        let bytes = match &self.message {
            Message::Report(report, _) => report.bytes(),
            Message::Request(_) | Message::Grant(_) => MESSAGE_BYTES,
        };
        let body = annexes.errands.attach(label, Body::new(slot, kind, 0), self);
        let packet = Packet::new(host, label, header + bytes, 0, false, body);
        if matches!(way, Way::Port(_)) { packet.alerting() } else { packet }
    }
}

pub(crate) struct Arbitrators<'a> {
    network: &'a Network,
    routes: Arc<Routes>,
    first_node: u32,
    sites: Vec<Site>,
    /// Each switch's port toward a central arbitrator.
    centres: HashMap<u32, Vec<Option<u32>>>,
    /// The links of the flow that was looked up last.
    path: (Option<Label>, Vec<u32>),
    /// How many it has put on the network.
    pub messages: u64,
}

impl<'a> Arbitrators<'a> {
    pub fn new(network: &'a Network, nodes: Range<u32>) -> Self {
        Self {
            network,
            routes: Arc::clone(network.routes()),
            first_node: nodes.start,
            sites: nodes.map(|_| Site::default()).collect(),
            centres: HashMap::default(),
            path: (None, Vec::new()),
            messages: 0,
        }
    }

    pub fn reroute(&mut self, routes: &Arc<Routes>) {
        (self.routes, self.path.0) = (Arc::clone(routes), None);
        self.centres.clear();
    }

    pub fn site(&mut self, node: u32) -> &mut Site {
        &mut self.sites[(node - self.first_node) as usize]
    }

    /// Does what `node` can for a message that has reached it or starts from it, and hands what follows to `send`.
    pub fn handle(&mut self, now: Time, node: u32, errand: Errand, send: &mut dyn FnMut(Way, Errand)) {
        let (parties, mut sent) = (errand.parties, 0);
        let mut send = |way, message| {
            sent += u64::from(way != Way::Source || node != parties.sender.0);
            send(way, Errand { parties, message });
        };
        match errand.message {
            Message::Request(request) if request.leg == Leg::Down && node == parties.sender.0 => {
                send(Way::Destination, errand.message);
            }
            Message::Request(request) => drop(self.serve(now, node, &parties, request, &mut send)),
            Message::Report(report, parent) if node == parent => {
                let capacity = self.network.rate_at(report.link, now);
                if let Ok(grant) = self.site(node).on_report(now, &report, capacity) {
                    send(self.toward(node, grant.child, &parties), Message::Grant(grant));
                }
            }
            Message::Grant(grant) if node == grant.child => self.site(node).on_grant(now, &grant),
            Message::Report(_, target) | Message::Grant(Grant { child: target, .. }) => {
                send(self.toward(node, target, &parties), errand.message);
            }
        }
        self.messages += sent;
    }

    /// Takes a request through the links that `node` arbitrates, and then up or back.
    fn serve(
        &mut self,
        now: Time,
        node: u32,
        parties: &Parties,
        mut request: Request,
        send: &mut impl FnMut(Way, Message),
    ) -> Result<(), Failed> {
        while request.goes_on()
            && let Some(Stop { link, site, parent }) = self.next_stop(&request, parties)
        {
            if site != node {
                let way = if request.leg == Leg::Whole {
                    self.toward_centre(node, site)
                } else {
                    self.toward(node, site, parties)
                };
                send(way, Message::Request(request));
                return Ok(());
            }
            let capacity = self.network.rate_at(link, now);
            let Some(parent) = parent else {
                self.site(node).serve(now, &mut request, link, capacity)?;
                continue;
            };
            if let Some(report) =
                self.site(node).serve_delegated(now, &mut request, (link, node), capacity)?
            {
                send(self.toward(node, parent, parties), Message::Report(report, parent));
            }
        }
        if !request.is_release() {
            send(Way::Source, Message::Request(request));
        }
        Ok(())
    }

    fn next_stop(&mut self, request: &Request, parties: &Parties) -> Option<Stop> {
        if request.leg == Leg::Local {
            let (site, topology) = (parties.sender.0, self.network.topology());
            return (request.served == 0).then(|| Stop {
                link: topology.ports(site).start,
                site,
                parent: None,
            });
        }
        self.itinerary(parties).next_stop(request, parties.centre)
    }

    /// Every node knows the routes and their hashes, and so any flow's path.
    fn itinerary(&mut self, parties: &Parties) -> Itinerary<'_> {
        if self.path.0.replace(parties.label) != Some(parties.label) {
            self.path.1.clear();
            self.path.1.extend(self.routes.path(parties.sender.0, parties.receiver.0, parties.label));
        }
        Itinerary { topology: self.network.topology(), links: &self.path.1 }
    }

    fn toward(&mut self, node: u32, target: u32, parties: &Parties) -> Way {
        Way::Port(self.itinerary(parties).toward(node, target))
    }

    fn toward_centre(&mut self, node: u32, centre: u32) -> Way {
        let topology = self.network.topology();
        Way::Port(match node.checked_sub(topology.hosts()) {
            Some(switch) => {
                self.centres.entry(centre).or_insert_with(|| self.routes.toward(centre))[switch as usize]
            }
            None => Some(topology.ports(node).start),
        })
    }
}
