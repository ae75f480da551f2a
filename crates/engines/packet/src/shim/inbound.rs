//! The receiving ends of tunnels.

use slab::Slab;
use tidegate_sharing::{Counts, Limit, Reporter};
use tidegate_units::{Rate, Time};

use super::{Key, Notice, Post, Shim};
use crate::host::Receiving;
use crate::wire::{Outbox, Packet};

pub(super) struct Inbound {
    counts: Counts,
    limit: Limit,
    key: Key,
    flows: u32,
    reporter: Reporter,
}

/// Where one flow comes out of its tunnel. It counts for the tunnel until the next tick, which spares the cache.
#[derive(Default)]
pub(crate) struct Mouth {
    host: u32,
    inbound: u32,
    pub is_blocked: bool,
    received: u64,
    marked: u64,
}

impl Inbound {
    fn collect(&mut self, mouth: &mut Mouth) {
        self.counts.received += std::mem::take(&mut mouth.received);
        self.counts.marked += std::mem::take(&mut mouth.marked);
    }
}

impl Shim<'_> {
    /// A flow will arrive by the tunnel with `key`.
    pub fn attach_inbound(&mut self, now: Time, key: Key) -> Mouth {
        let index = *self.inbound_by_key.entry(key).or_insert_with(|| {
            let limit = self.policy.tenancy.division(key.division).1.limit(key.peer, self.host);
            let (counts, reporter) = (Counts::default(), Reporter::new(now));
            self.inbound.insert(Inbound { counts, limit, key, flows: 0, reporter }) as u32
        });
        let inbound = &mut self.inbound[index as usize];
        inbound.flows += 1;
        Mouth {
            host: self.host,
            inbound: index,
            is_blocked: inbound.limit == Limit::Block,
            ..Mouth::default()
        }
    }

    /// That flow has ended.
    pub fn detach_inbound(&mut self, mouth: &mut Mouth) {
        let inbound = &mut self.inbound[mouth.inbound as usize];
        inbound.collect(mouth);
        inbound.flows -= 1;
    }

    #[inline]
    pub fn count(&mut self, now: Time, mouth: &mut Mouth, packet: &Packet, out: &mut Outbox) {
        if mouth.received == 0 {
            self.counting.push(packet.body.slot());
            self.keep_ticking(now, out);
        }
        mouth.received += u64::from(packet.bytes());
        mouth.marked += u64::from(packet.is_marked()) * u64::from(packet.bytes());
    }

    /// Packets have no room for a tunnel's sequence number, so the engine tells of each loss. As with a gap, it is reported
    /// only along with packets that arrive.
    pub fn on_loss(&mut self, mouth: &Mouth, packet: &Packet) {
        self.inbound[mouth.inbound as usize].counts.lost += u64::from(packet.bytes());
    }

    /// Also frees the ends that have long been idle.
    pub(super) fn send_feedback(&mut self, now: Time, receivers: &mut Slab<Receiving>, post: &mut Post<'_>) {
        for slot in self.counting.drain(..) {
            // The slot may have passed to a flow of another host.
            if let Some(receiving) = receivers.get_mut(slot as usize).filter(|it| it.mouth.host == self.host)
            {
                self.inbound[receiving.mouth.inbound as usize].collect(&mut receiving.mouth);
            }
        }
        self.inbound.retain(|_, Inbound { counts, limit, key, flows, reporter }| {
            // Under SCC a sender may have a tunnel for each objective, and they split the cap.
            let limit = match *limit {
                Limit::Cap(rate) => {
                    let siblings =
                        self.policy.tenancy.siblings(key.division).map(|division| Key { division, ..*key });
                    Limit::Cap(Rate::MIN.max(Rate(
                        rate.0 / siblings.filter(|key| self.inbound_by_key.contains_key(key)).count() as u64,
                    )))
                }
                other => other,
            };
            if let Some(feedback) = reporter.report(now, *counts, limit) {
                let notice = Notice::Feedback(Key { peer: self.host, ..*key }, feedback);
                post.send(now, self.host, key.peer, notice);
            }
            let is_kept = *flows > 0 || reporter.idle_for(now) < self.policy.control.lifetime();
            if !is_kept {
                self.inbound_by_key.remove(key);
            }
            is_kept
        });
    }
}
