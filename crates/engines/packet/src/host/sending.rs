//! A flow's sender, wired to its host.

use tidegate_fabric::port::MAX_BUFFER_BYTES;
use tidegate_transport::{Kind, Sack, Segment, Sender, SenderState};
use tidegate_units::Time;

use super::nic::{Batch, Nic};
use super::{End, READY_TIMER, Timer};
use crate::wire::{Body, Outbox, Packet};
use crate::{Carriage, NicQueue};

pub(crate) struct Sending {
    pub end: End,
    /// Fires when pacing or the NIC lets it send again. It is apart from the timeout, which would otherwise be
    /// set anew after every such wait.
    pub(super) ready: Timer,
    slot: u32,
    ecn_capable: bool,
    has_ended: bool,
    /// Present under backpressure.
    batch: Option<Batch>,
    pub sender: Sender,
}

impl AsRef<End> for Sending {
    fn as_ref(&self) -> &End {
        &self.end
    }
}

impl Sending {
    pub fn new(end: End, slot: u32, sender: Sender, carriage: &Carriage, nic: NicQueue) -> Self {
        let batch = match nic {
            NicQueue::Backpressure(limit) => Some(Batch::new(
                limit.bytes(carriage.transport.framing.full_bytes()).min(MAX_BUFFER_BYTES) as u32,
            )),
            NicQueue::DropTail => None,
        };
        let ready =
            Timer { address: end.timer.address.with_token(READY_TIMER | slot), fires_at: Time::NEVER };
        Self {
            end,
            ready,
            slot,
            ecn_capable: carriage.transport.is_ecn_capable(),
            has_ended: false,
            batch,
            sender,
        }
    }

    #[inline(always)]
    pub fn on_reply(
        &mut self,
        now: Time,
        reply: Segment,
        sack: Option<&Sack>,
        nic: &mut Nic,
        out: &mut Outbox,
        ended: &mut Vec<(Time, u32, u32)>,
    ) {
        self.sender.on_reply(now, reply, sack);
        self.drive(now, nic, out, ended);
    }

    /// The flow starts, or its timer has fired.
    #[inline(never)]
    pub fn on_wake(&mut self, now: Time, nic: &mut Nic, out: &mut Outbox, ended: &mut Vec<(Time, u32, u32)>) {
        if self.sender.poll_timeout() <= now {
            self.sender
                .on_timeout(now, |sent| self.batch.as_ref().map_or(Time::ZERO, |batch| batch.left_by(sent)));
        }
        self.drive(now, nic, out, ended);
    }

    /// A general port has stopped holding one of the flow's packets.
    pub fn on_left_nic(&mut self, now: Time, out: &mut Outbox) {
        if let Some(batch) = &mut self.batch {
            batch.on_left(now);
            self.ready.fire_by(self.sender.ready_at().max(batch.opens_at()), now, out);
        }
    }

    /// Sends all that may be sent now, and sets the timer for what comes next.
    #[inline(always)]
    fn drive(&mut self, now: Time, nic: &mut Nic, out: &mut Outbox, ended: &mut Vec<(Time, u32, u32)>) {
        if self.sender.state() != SenderState::Open {
            if !std::mem::replace(&mut self.has_ended, true) {
                ended.push((now, self.end.flow, self.end.entry));
            }
            return;
        }
        let ready_at = loop {
            let ready_at =
                self.sender.ready_at().max(self.batch.as_ref().map_or(Time::ZERO, Batch::opens_at));
            if ready_at > now {
                break ready_at;
            }
            let Segment { kind, seq, bytes } = self.sender.transmit(now);
            let End { label, peer, peer_slot, class, .. } = self.end;
            let body = Body::forward(peer_slot, kind, seq, self.slot);
            // RFC 3168 section 6.1.1 keeps the handshake from being marked.
            let ecn_capable = self.ecn_capable && kind == Kind::Data;
            let admission = nic.send(now, Packet::new(peer, label, bytes, class, ecn_capable, body), out);
            if let Some(batch) = &mut self.batch {
                batch.on_sent(now, bytes, admission);
            }
        };
        self.ready.fire_by(ready_at, now, out);
        self.end.timer.fire_by(self.sender.poll_timeout(), now, out);
    }
}
