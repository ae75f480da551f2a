//! A flow's receiver, wired to its host.

use tidegate_arbitration::pdq::Header;
use tidegate_transport::{Receiver, Sack, Segment};
use tidegate_units::Time;

use super::End;
use super::nic::Nic;
use crate::annex::Annexes;
use crate::wire::{Body, Outbox, Packet};

pub(crate) struct Receiving {
    pub end: End,
    pub receiver: Receiver,
    /// When new payload last arrived.
    pub last_delivery: Time,
}

impl AsRef<End> for Receiving {
    fn as_ref(&self) -> &End {
        &self.end
    }
}

impl Receiving {
    /// Returns how much new payload that was. If the segment came in a `scheduled` packet, the first reply takes over its
    /// annex.
    #[inline(always)]
    pub fn on_segment(
        &mut self,
        now: Time,
        (segment, marked): (Segment, bool),
        scheduled: &mut Option<&Packet>,
        nic: &mut Nic,
        annexes: &Annexes,
        out: &mut Outbox,
    ) -> u64 {
        let before = self.receiver.delivered_bytes();
        self.receiver.on_segment(
            now,
            segment,
            marked,
            #[inline(always)]
            |ack, sack| nic.send_other(now, reply(&self.end, ack, sack, scheduled.take(), annexes), out),
        );
        if self.receiver.delivered_bytes() > before {
            self.last_delivery = now;
        }
        self.end.timer.fire_by(self.receiver.poll_timeout(), now, out);
        self.receiver.delivered_bytes() - before
    }

    pub fn on_wake(&mut self, now: Time, nic: &mut Nic, annexes: &Annexes, out: &mut Outbox) {
        self.receiver.on_timeout(now, |ack, sack| {
            nic.send_other(now, reply(&self.end, ack, sack, None, annexes), out);
        });
        self.end.timer.fire_by(self.receiver.poll_timeout(), now, out);
    }
}

#[inline(always)]
fn reply(
    end: &End,
    ack: Segment,
    sack: Option<&Sack>,
    scheduled: Option<&Packet>,
    annexes: &Annexes,
) -> Packet {
    let body = Body::new(end.peer_slot, ack.kind, ack.seq);
    let packet = |bytes, body| Packet::new(end.peer, end.label, bytes, end.class, false, body);
    match (scheduled, sack) {
        (Some(arrival), _) => {
            if let Some(&sack) = sack {
                annexes.schedules.with(arrival, |schedule| schedule.sack = Some(sack));
            }
            packet(ack.bytes + Header::BYTES, body.with_annex(arrival.body.annex())).alerting()
        }
        (None, Some(sack)) => packet(ack.bytes, annexes.sacks.attach(end.label, body, *sack)),
        (None, None) => packet(ack.bytes, body),
    }
}
