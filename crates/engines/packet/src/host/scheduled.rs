//! What a host does for a sender that a scheme schedules: it carries its requests, and stamps its packets.

use tidegate_arbitration::pdq::Header;
use tidegate_transport::scheme::{Scheduled, Stamp, Stamped};
use tidegate_transport::{Kind, Segment, Sender};
use tidegate_units::Time;

use super::nic::Nic;
use super::{Hosts, end_of};
use crate::agents::{Agents, Errand, Message, Parties, Schedule, Way};
use crate::annex::Annexes;
use crate::wire::{Body, Outbox, Packet};

impl Hosts<'_> {
    /// Lets the sender in `slot`, which is scheduled, do all that it can now. What goes into a tunnel stays there.
    #[inline(never)]
    pub(super) fn run_scheduled(&mut self, node: usize, slot: u32, now: Time, out: &mut Outbox) {
        let (sending, nic) = (&mut self.senders[slot as usize], &mut self.nics[node]);
        let host = self.first_host + node as u32;
        let carriage = &self.carriage[usize::from(sending.end.group)];
        let mut station = Station {
            now,
            parties: Parties {
                label: sending.end.label,
                sender: (host, slot),
                receiver: (sending.end.peer, sending.end.peer_slot),
                centre: carriage.centre,
                header: carriage.transport.framing.header,
            },
            ecn_capable: sending.ecn_capable,
            is_pushed_back: sending.batch.is_some() || sending.lane.is_some(),
            agents: self.agents.as_mut(),
            annexes: self.annexes,
        };
        let ready_at = loop {
            let queue =
                sending.lane.as_ref().map(|lane| &mut self.shims[node].tunnels[lane.tunnel as usize].queue);
            let ready_at = sending.send_ready(now, (nic, queue), out, |sending, nic| {
                station.stamp(sending.sender.scheduled()?, nic)
            });
            // What it has sent may begin its claim or end it, and an answer may let it send.
            if !station.ask(&mut sending.sender, nic, out) {
                break ready_at;
            }
        };
        sending.rest(now, ready_at, out, &mut self.ended);
    }

    /// One of PASE's messages has reached a host.
    pub(super) fn on_errand(&mut self, node: usize, now: Time, packet: &Packet, out: &mut Outbox) {
        if packet.body.kind() == Some(Kind::Request) {
            let next = self
                .agents
                .as_mut()
                .and_then(|it| it.arbitrators.relay(now, packet.dst(), packet, self.annexes));
            return next.into_iter().for_each(|(_, next)| self.nics[node].send_other(now, next, out));
        }
        let slot = packet.body.slot();
        if let Message::Request(answer) = &self.annexes.errands.detach(packet).message
            && let Some(sender) =
                end_of(packet, &mut self.senders, slot).and_then(|end| end.sender.scheduled())
        {
            sender.on_answer(now, answer);
            self.drive_other(node, slot, now, out);
        }
    }

    /// A reply with PDQ's header has reached its sender's host.
    pub(super) fn on_scheduled_reply(
        &mut self,
        node: usize,
        now: Time,
        packet: &Packet,
        reply: Segment,
        out: &mut Outbox,
    ) {
        let (Schedule { mut header, sack, .. }, slot) =
            (self.annexes.schedules.detach(packet), packet.body.slot());
        if let Some(agents) = &mut self.agents
            && let Some(sender) =
                end_of(packet, &mut self.senders, slot).and_then(|end| end.sender.scheduled())
        {
            agents.schedulers.homeward(now, self.nics[node].link, &mut header);
            sender.on_reply(now, reply, sack.as_ref());
            sender.on_header(now, &header);
            self.drive_other(node, slot, now, out);
        }
    }
}

/// One sender's surroundings, for one moment.
struct Station<'s, 'a> {
    now: Time,
    parties: Parties,
    ecn_capable: bool,
    is_pushed_back: bool,
    agents: Option<&'s mut Agents<'a>>,
    annexes: &'a Annexes,
}

impl Station<'_, '_> {
    /// Takes its requests to the host's own arbitrator, which answers at once, or puts them on the network.
    /// Returns whether there were any.
    #[inline]
    fn ask(&mut self, sender: &mut Sender, nic: &mut Nic, out: &mut Outbox) -> bool {
        let (Some(sender), Some(agents)) = (sender.scheduled(), &mut self.agents) else { return false };
        let mut has_asked = false;
        let (now, parties, annexes) = (self.now, self.parties, self.annexes);
        while let Some(request) = sender.poll_request(now) {
            has_asked = true;
            let mut errand = Errand { parties, message: Message::Request(request) };
            match (agents.arbitrators.handle(now, parties.sender.0, &mut errand), &errand.message) {
                (Some(Way::Source), Message::Request(answer)) => sender.on_answer(now, answer),
                (Some(way), _) => nic.send_other(now, errand.new_packet(way, annexes), out),
                (None, _) => {}
            }
        }
        has_asked
    }

    /// Its next packet. `None` if that is a probe which the host's own link has answered.
    #[inline]
    fn stamp(&mut self, sender: &mut dyn Scheduled, nic: &mut Nic) -> Option<Packet> {
        let (now, Parties { label, receiver: (peer, slot), .. }) = (self.now, self.parties);
        let Stamped { segment: Segment { kind, seq, bytes }, class, stamp } = sender.transmit(now);
        let (body, ecn_capable) = (Body::new(slot, kind, seq), self.ecn_capable && kind == Kind::Data);
        let packet = |bytes, body| Packet::new(peer, label, bytes, class, ecn_capable, body);
        let mut header = match stamp {
            Stamp::None => return Some(packet(bytes, body.with_rank(Body::LAST_RANK))),
            Stamp::Rank(rank) => return Some(packet(bytes, body.with_rank(rank))),
            Stamp::Schedule(header) => header,
        };
        // Under backpressure the few packets at a NIC are no queue to be drained.
        let queued = || if self.is_pushed_back { 0 } else { nic.port.queued_bytes(now) };
        if self.agents.as_mut()?.schedulers.outward(now, nic.link, kind, &mut header, queued) {
            sender.on_reply(now, Segment { kind: Kind::ProbeAck, seq, bytes }, None);
            sender.on_header(now, &header);
            return None;
        }
        let schedule =
            Schedule { header, sender: self.parties.sender, trail: Default::default(), sack: None };
        Some(packet(bytes + Header::BYTES, self.annexes.schedules.attach(label, body, schedule)).alerting())
    }
}
