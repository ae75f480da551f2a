//! PASE's control plane as packets. They go in the top class, along the path of the flow that they are about.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;
use tidegate_arbitration::pase::{Grant, Leg, MESSAGE_BYTES, Report, Request, Site};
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
    /// Its packet, to which `annex` adds the errand itself.
    #[inline]
    pub fn packet(&self, way: Way, annex: impl FnOnce(Body) -> Body) -> Packet {
        let Parties { label, sender, receiver, header, .. } = self.parties;
        let ((host, slot), kind) =
            if way == Way::Source { (sender, Kind::Answer) } else { (receiver, Kind::Request) };
        let bytes = match &self.message {
            Message::Report(Report { bundles, .. }, _) | Message::Grant(Grant { bundles, .. }) => {
                bundles.bytes()
            }
            Message::Request(_) => MESSAGE_BYTES,
        };
        let packet = Packet::new(host, label, header + bytes, 0, false, annex(Body::new(slot, kind, 0)));
        if matches!(way, Way::Port(_)) { packet.alerting() } else { packet }
    }

    /// The packet of an errand that has no annex yet.
    #[inline]
    pub fn new_packet(&self, way: Way, annexes: &Annexes) -> Packet {
        self.packet(way, |body| annexes.errands.attach(self.parties.label, body, *self))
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
    /// Those that the last request prompted, for the caller to send.
    pub reports: Vec<(Way, Errand)>,
    /// How many messages it has put on the network.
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
            reports: Vec::new(),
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

    /// Does what `node` can for a message that has reached it or starts from it. Returns where what the message has
    /// become goes next, if anywhere.
    #[inline]
    pub fn handle(&mut self, now: Time, node: u32, Errand { parties, message }: &mut Errand) -> Option<Way> {
        let is_source = node == parties.sender.0;
        let way = match message {
            Message::Request(request) if request.leg == Leg::Down && is_source => Way::Destination,
            Message::Request(request) => self.serve(now, node, parties, request)?,
            Message::Report(report, parent) if node == *parent => {
                let capacity = self.network.rate_at(report.link, now);
                let grant = self.site(node).on_report(now, report, capacity).ok()?;
                *message = Message::Grant(grant);
                self.toward(node, grant.child, parties)
            }
            Message::Grant(grant) if node == grant.child => {
                self.site(node).on_grant(now, grant);
                return None;
            }
            Message::Report(_, target) | Message::Grant(Grant { child: target, .. }) => {
                self.toward(node, *target, parties)
            }
        };
        self.messages += u64::from(way != Way::Source || !is_source);
        Some(way)
    }

    /// The same for a message that came in `packet`. Returns the packet that takes it on.
    #[inline]
    pub fn relay(
        &mut self,
        now: Time,
        node: u32,
        packet: &Packet,
        annexes: &Annexes,
    ) -> Option<(Way, Packet)> {
        let next = annexes.errands.with(packet, |errand| {
            let way = self.handle(now, node, errand)?;
            Some((way, errand.packet(way, |body| body.with_annex(packet.body.annex()))))
        });
        if next.is_none() {
            annexes.discard(packet);
        }
        next
    }

    /// Takes a request through the links that `node` arbitrates, and then up or back.
    fn serve(&mut self, now: Time, node: u32, parties: &Parties, request: &mut Request) -> Option<Way> {
        while request.goes_on()
            && let Some(Stop { link, site, parent }) = self.next_stop(request, parties)
        {
            if site != node {
                let is_central = request.leg == Leg::Whole;
                return Some(if is_central {
                    self.toward_centre(node, site)
                } else {
                    self.toward(node, site, parties)
                });
            }
            let capacity = self.network.rate_at(link, now);
            let Some(parent) = parent else {
                self.site(node).serve(now, request, link, capacity).ok()?;
                continue;
            };
            if let Some(report) =
                self.site(node).serve_delegated(now, request, (link, node), capacity).ok()?
            {
                let way = self.toward(node, parent, parties);
                self.reports
                    .push((way, Errand { parties: *parties, message: Message::Report(report, parent) }));
                self.messages += 1;
            }
        }
        (!request.is_release()).then_some(Way::Source)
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
