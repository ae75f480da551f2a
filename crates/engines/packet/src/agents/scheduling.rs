//! PDQ's header on its way through the fabric, and back by the same links.

use std::ops::Range;

use smallvec::SmallVec;
use tidegate_arbitration::pdq::{Header, Scheduler};
use tidegate_fabric::{Network, Visit};
use tidegate_transport::{Kind, Sack};
use tidegate_units::Time;

use crate::wire::{Body, Packet};

/// The annex of a packet that is scheduled.
pub(crate) struct Schedule {
    pub header: Header,
    /// The host and the slot of its flow's sender.
    pub sender: (u32, u32),
    /// The port that it came in by at each switch.
    pub trail: SmallVec<[u32; 6]>,
    pub sack: Option<Sack>,
}

pub(crate) struct Schedulers<'a> {
    network: &'a Network,
    first_port: u32,
    /// By port.
    links: Vec<Scheduler>,
}

impl<'a> Schedulers<'a> {
    pub fn new(network: &'a Network, nodes: Range<u32>) -> Self {
        let ports = network.topology().ports(nodes.start).start..network.topology().ports(nodes.end - 1).end;
        Self { network, first_port: ports.start, links: ports.map(|_| Scheduler::default()).collect() }
    }

    /// Schedules a packet of `kind` at `port`, where `queued` bytes wait. Returns whether it has been answered there.
    ///
    /// The paper sends every probe to the receiver. One that stays paused by the same link has no news for the links
    /// beyond it, and with many senders such probes alone could fill those links.
    #[inline]
    pub fn outward(
        &mut self,
        now: Time,
        port: u32,
        kind: Kind,
        header: &mut Header,
        queued: impl FnOnce() -> u32,
    ) -> bool {
        let scheduler = &mut self.links[(port - self.first_port) as usize];
        if kind == Kind::Fin {
            scheduler.forget(header.flow);
            return false;
        }
        let was_paused_here = header.paused_by == Some(port);
        scheduler.on_data(now, port, header, || (self.network.rate_at(port, now), queued()));
        let is_answered = kind == Kind::Probe && was_paused_here && header.paused_by.is_some();
        if is_answered {
            scheduler.on_ack(now, port, header);
        }
        is_answered
    }

    /// The ACK of a packet that `port` sent has come back to it.
    #[inline]
    pub fn homeward(&mut self, now: Time, port: u32, header: &mut Header) {
        self.links[(port - self.first_port) as usize].on_ack(now, port, header);
    }

    /// Returns the port to leave by, and the packet to send there.
    #[inline]
    pub fn at_switch(
        &mut self,
        packet: Packet,
        schedule: &mut Schedule,
        visit: &mut Visit<'_, Body>,
    ) -> (u32, Packet) {
        let (kind, Visit { now, way_in, way_out, .. }) = (packet.body.kind().unwrap_or_default(), &*visit);
        let (now, way_in, way_out) = (*now, *way_in, *way_out);
        if kind.is_reply() {
            self.homeward(now, way_in, &mut schedule.header);
            return (schedule.trail.pop().expect("a reply meets the switches that its packet did"), packet);
        }
        if self.outward(now, way_out, kind, &mut schedule.header, || visit.queued_bytes(way_out)) {
            let ((host, slot), label) = (schedule.sender, packet.label());
            let body = Body::new(slot, Kind::ProbeAck, packet.body.seq()).with_annex(packet.body.annex());
            return (
                way_in,
                Packet::new(host, label, packet.bytes(), packet.class(), false, body).alerting(),
            );
        }
        schedule.trail.push(way_in);
        (way_out, packet)
    }
}
