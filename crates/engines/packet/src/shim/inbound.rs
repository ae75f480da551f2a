//! The receiving ends of tunnels.

use tidegate_sharing::{Counts, Limit, Reporter};
use tidegate_units::Time;

use super::{Key, Notice, Post, Shim};
use crate::wire::{Outbox, Packet};

pub(crate) struct Inbound {
    counts: Counts,
    /// Packets have no room for a tunnel's sequence number, so the engine tells of each loss. It counts only once a later
    /// packet arrives, as a gap would.
    gap: u64,
    limit: Limit,
    key: Key,
    pub flows: u32,
    reporter: Reporter,
}

impl Inbound {
    pub fn on_loss(&mut self, packet: &Packet) {
        self.gap += u64::from(packet.bytes());
    }
}

impl Shim<'_> {
    /// A flow will arrive by the tunnel with `key`. Returns its index.
    pub fn attach_inbound(&mut self, now: Time, key: Key) -> u32 {
        let index = *self.inbound_by_key.entry(key).or_insert_with(|| {
            let limit = self.policy.tenancy.division(key.division).1.limit(key.peer, self.host);
            let (counts, reporter) = (Counts::default(), Reporter::new(now));
            self.inbound.insert(Inbound { counts, gap: 0, limit, key, flows: 0, reporter }) as u32
        });
        self.inbound[index as usize].flows += 1;
        index
    }

    /// Counts a packet. Returns whether it is let in.
    #[inline]
    pub fn receive(&mut self, now: Time, index: u32, packet: &Packet, out: &mut Outbox) -> bool {
        self.keep_ticking(now, out);
        let (Inbound { counts, gap, limit, .. }, bytes) =
            (&mut self.inbound[index as usize], u64::from(packet.bytes()));
        counts.received += bytes;
        counts.marked += u64::from(packet.is_marked()) * bytes;
        counts.lost += std::mem::take(gap);
        *limit != Limit::Block
    }

    /// Also frees the ends that have long been idle.
    pub(super) fn send_feedback(&mut self, now: Time, post: &mut Post<'_>) {
        self.inbound.retain(|_, Inbound { counts, limit, key, flows, reporter, .. }| {
            if let Some(feedback) = reporter.report(now, *counts, *limit) {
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
