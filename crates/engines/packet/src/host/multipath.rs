//! What a host does for the ends of an MPTCP connection: it carries their headers, over any of its interfaces.

use tidegate_fabric::topology::address;
use tidegate_transport::Kind;
use tidegate_transport::mptcp::Routed;
use tidegate_units::Time;

use super::nic::Batch;
use super::sending::batch_of;
use super::{End, Hosts, Receiving, end_of};
use crate::annex::{Annexes, segment_of};
use crate::wire::{Body, Outbox, Packet};

/// The packet for what `end` sends.
#[inline(always)]
fn packet(
    end: &End,
    &Routed { segment, header, route }: &Routed,
    ecn_capable: bool,
    annexes: &Annexes,
) -> Packet {
    let (dst, body) =
        (address(end.peer, route.to.into()), Body::new(end.peer_slot, segment.kind, segment.seq));
    let body = body
        .packing(&header)
        .unwrap_or_else(|| annexes.subflows.attach(end.label, body.on_subflow(), header));
    Packet::new(dst, end.label, segment.bytes, end.class, ecn_capable && segment.kind == Kind::Data, body)
        .with_more_entropy(route.port.into())
}

impl Hosts<'_> {
    /// Lets the sender in `slot`, which is MPTCP's, do all that it can now. What goes into a tunnel stays there.
    #[inline(never)]
    pub(super) fn run_multipath(&mut self, node: usize, slot: u32, now: Time, out: &mut Outbox) {
        let sending = &mut self.senders[slot as usize];
        let ready_at = loop {
            let Some(sender) = sending.sender.multipath() else { return };
            let is_waiting = sending.lane.as_ref().is_some_and(|lane| lane.is_waiting);
            let opens_at = |interface: u8| match batch_of(interface, &sending.batch, &sending.other_batches) {
                _ if is_waiting => Time::NEVER,
                batch => batch.map_or(Time::ZERO, Batch::opens_at),
            };
            let routed = match sender.poll_transmit(now, opens_at) {
                Ok(routed) => routed,
                Err(ready_at) => break ready_at,
            };
            let queue =
                sending.lane.as_ref().map(|lane| &mut self.shims[node].tunnels[lane.tunnel as usize].queue);
            let packet = packet(&sending.end, &routed, sending.ecn_capable, self.annexes);
            let interface = routed.route.from;
            sending.put(now, packet, interface, (self.nics.of(node, interface), queue), out);
        };
        sending.rest(now, ready_at, out, &mut self.ended);
    }

    /// One of MPTCP's packets has reached a host.
    #[inline(never)]
    pub(super) fn on_subflow(&mut self, node: usize, now: Time, packet: &Packet, out: &mut Outbox) {
        let (Some(segment), slot) = (segment_of(packet), packet.body.slot()) else { return };
        let header = self.annexes.take_header(packet);
        if segment.kind.is_reply() {
            if let Some(sender) =
                end_of(packet, &mut self.senders, slot).and_then(|end| end.sender.multipath())
            {
                sender.on_reply(now, segment, &header);
                self.drive_other(node, slot, now, out);
            }
            return;
        }
        let Some(Receiving { end, receiver, last_delivery, mouth, is_continued, .. }) =
            end_of(packet, &mut self.receivers, slot)
        else {
            return;
        };
        let mut is_marked = packet.is_marked();
        if packet.is_tunnelled() {
            self.shims[node].count(now, mouth, packet, out);
            is_marked = packet.untunnelled().is_marked();
        }
        let before = receiver.delivered_bytes();
        if let Some(receiver) = receiver.multipath().filter(|_| !mouth.is_blocked) {
            receiver.on_segment(
                now,
                (segment, &header),
                (is_marked, *is_continued),
                #[inline(always)]
                |reply| {
                    self.nics.of(node, reply.route.from).send_other(
                        now,
                        self::packet(end, &reply, false, self.annexes),
                        out,
                    );
                },
            );
        }
        if receiver.delivered_bytes() > before {
            self.payload[usize::from(end.group)] += receiver.delivered_bytes() - before;
            *last_delivery = now;
        }
        end.timer.fire_by(receiver.poll_timeout(), now, out);
    }

    /// A receiver's timer has fired.
    pub(super) fn wake_receiver(&mut self, node: usize, slot: u32, now: Time, out: &mut Outbox) {
        let receiving = &mut self.receivers[slot as usize];
        if let Some(receiver) = receiving.receiver.multipath() {
            receiver.on_timeout(now, |reply| {
                let packet = packet(&receiving.end, &reply, false, self.annexes);
                self.nics.of(node, reply.route.from).send_other(now, packet, out);
            });
        }
        receiving.on_wake(now, &mut self.nics[node], self.annexes, out);
    }
}
