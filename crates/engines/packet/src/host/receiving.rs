//! A flow's receiver, wired to its host.

use tidegate_arbitration::pdq::Header;
use tidegate_transport::{Kind, Receiver, Sack, Segment};
use tidegate_units::Time;

use super::End;
use super::nic::Nic;
use crate::annex::Annexes;
use crate::shim::Mouth;
use crate::wire::{Body, Outbox, Packet};

pub(crate) struct Receiving {
    pub end: End,
    pub receiver: Receiver,
    /// When new payload last arrived.
    pub last_delivery: Time,
    /// Unused unless it has a tunnel.
    pub mouth: Mouth,
    /// Whether the resequencer has merged the segment that it is passing up with the next, and how many it has merged.
    pub is_continued: bool,
    pub merged: u64,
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
        (packet, segment): (&Packet, Segment),
        scheduled: &mut Option<&Packet>,
        nic: &mut Nic,
        annexes: &Annexes,
        out: &mut Outbox,
    ) -> u64 {
        let before = self.receiver.delivered_bytes();
        self.receiver.on_merged(
            now,
            segment,
            (packet.is_marked(), self.is_continued),
            #[inline(always)]
            |ack, sack| {
                nic.send_other(
                    now,
                    {
                        // The echo of a probe that went first does too.
                        let class = if ack.kind == Kind::ProbeAck {
                            self.end.class.min(packet.class())
                        } else {
                            self.end.class
                        };
                        reply(&self.end, class, ack, sack, scheduled.take(), annexes)
                    },
                    out,
                );
            },
        );
        if self.receiver.delivered_bytes() > before {
            self.last_delivery = now;
        }
        self.end.timer.fire_by(self.receiver.poll_timeout(), now, out);
        self.receiver.delivered_bytes() - before
    }

    pub fn on_wake(&mut self, now: Time, nic: &mut Nic, annexes: &Annexes, out: &mut Outbox) {
        self.receiver.on_timeout(now, |ack, sack| {
            nic.send_other(now, reply(&self.end, self.end.class, ack, sack, None, annexes), out);
        });
        self.end.timer.fire_by(self.receiver.poll_timeout(), now, out);
    }
}

#[inline(always)]
fn reply(
    end: &End,
    class: u8,
    ack: Segment,
    sack: Option<&Sack>,
    scheduled: Option<&Packet>,
    annexes: &Annexes,
) -> Packet {
    let body = Body::new(end.peer_slot, ack.kind, ack.seq);
    let packet = |bytes, body| Packet::new(end.peer, end.label, bytes, class, false, body);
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
