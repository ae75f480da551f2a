//! What a host does when its flows go through tunnels: it moves their packets into those, and from there to its NIC.

use std::hint::black_box;

use tidegate_fabric::Loss;
use tidegate_transport::{Kind, Segment};
use tidegate_units::Time;

use super::{Hosts, end_of};
use crate::shim::{Lane, Post, Stage};
use crate::wire::{Outbox, Packet};

/// No more than this many in a shard are taken to stay in the cache.
const FEW_SENDERS: usize = 200;

impl Hosts<'_> {
    /// Lets the sender in `slot`, which has a tunnel, do all that it can now.
    #[inline(never)]
    pub(super) fn drive_tunnelled(&mut self, node: usize, slot: u32, now: Time, out: &mut Outbox) {
        if let Some(tunnel) = self.fill(node, slot, now, out)
            && self.shims[node].tunnels[tunnel as usize].stage == Stage::Empty
        {
            self.serve(node, tunnel, false, now, out);
        }
    }

    /// Moves what the sender in `slot` has into its tunnel. Returns that, unless it had no room.
    #[inline(always)]
    fn fill(&mut self, node: usize, slot: u32, now: Time, out: &mut Outbox) -> Option<u32> {
        let sending = &mut self.senders[slot as usize];
        let &Lane { tunnel, is_waiting, .. } = sending.lane.as_ref()?;
        if sending.sender.is_scheduled() {
            self.run_scheduled(node, slot, now, out);
            return Some(tunnel);
        } else if sending.sender.multipath().is_some() {
            self.run_multipath(node, slot, now, out);
            return Some(tunnel);
        }
        if !is_waiting {
            let queue = &mut self.shims[node].tunnels[tunnel as usize].queue;
            let ready_at = sending.send_plain(now, (&mut self.nics[node], Some(queue)), out);
            // One that waits can do nothing until a packet leaves, and so needs no timer before then.
            if sending.lane.as_ref().is_some_and(|lane| !lane.is_waiting) {
                sending.rest(now, ready_at, out, &mut self.ended);
            }
        }
        sending.report_end(now, &mut self.ended);
        (!is_waiting).then_some(tunnel)
    }

    /// Sends what a tunnel may, and leaves it waiting for what it lacks. If it `is_called` from the line, one packet goes first.
    #[inline(never)]
    fn serve(&mut self, node: usize, index: u32, is_called: bool, now: Time, out: &mut Outbox) {
        let mut has_turn = is_called;
        loop {
            let (shim, nic) = (&mut self.shims[node], &mut self.nics[node]);
            let tunnel = shim.refresh(now, index);
            let bytes = tunnel.queue.next_bytes();
            let is_allowed = tunnel.pacer.allows(now, bytes);
            if tunnel.queue.is_empty() {
                tunnel.stage = Stage::Empty;
                return;
            } else if !is_allowed && !tunnel.is_blocked {
                tunnel.stage = Stage::Paced;
                return tunnel.timer.fire_by(tunnel.pacer.wake_at(), now, out);
            } else if is_allowed {
                let may_go =
                    std::mem::take(&mut has_turn) || shim.turns.is_empty() && shim.turns.has_room(now, nic);
                if !may_go {
                    shim.tunnels[index as usize].stage = Stage::InLine;
                    let was_empty = shim.turns.is_empty();
                    shim.line_up(index);
                    if was_empty && !is_called {
                        shim.turns.wait(now, out);
                    }
                    return;
                }
                shim.turns.on_sent(bytes);
            }
            self.release(node, index, is_allowed, now, out);
        }
    }

    /// Sends a tunnel's first packet or else drops it, and lets its sender put in the next.
    #[inline(always)]
    fn release(&mut self, node: usize, index: u32, is_allowed: bool, now: Time, out: &mut Outbox) {
        let tunnel = &mut self.shims[node].tunnels[index as usize];
        let Some(queued) = tunnel.queue.pop() else { return };
        tunnel.last_slot = queued.slot;
        let (packet, nic) = (queued.packet, &mut self.nics[node]);
        let is_data = matches!(packet.body.kind(), Some(Kind::Data | Kind::Datagram));
        if is_allowed {
            tunnel.pacer.on_sent(now, packet.bytes());
            nic.send_other(now, packet, out);
        } else {
            nic.sent.count(packet.bytes());
            out.lose(&packet.untunnelled(), Loss::Unreachable);
        }
        // A packet that has outlived its flow is not counted by the receiver either.
        if let Some(sending) = end_of(&packet, &mut self.senders, queued.slot)
            && let Some(lane) = &mut sending.lane
        {
            tunnel.sent += u64::from(is_data && is_allowed) * u64::from(packet.bytes());
            lane.on_left(now, &queued, packet.bytes().saturating_sub(self.header));
            sending.on_timeout(now);
            self.fill(node, queued.slot, now, out);
        }
    }

    pub(super) fn wake_tunnel(&mut self, node: usize, index: u32, now: Time, out: &mut Outbox) {
        let tunnel = &self.shims[node].tunnels[index as usize];
        if tunnel.stage == Stage::Paced {
            // Its next packet is most likely of the same flow, which can be fetched along with the packet instead of after it.
            if let Some(sending) =
                self.senders.get(tunnel.last_slot as usize).filter(|_| self.senders.len() > FEW_SENDERS)
            {
                let lane = sending.lane.as_ref().map_or(0, Lane::prefetch);
                black_box(
                    sending.prefetch()
                        ^ lane
                        ^ sending.sender.prefetch()
                        ^ u64::from(tunnel.queue.next_bytes()),
                );
            }
            self.serve(node, index, false, now, out);
        }
    }

    /// The NIC may have room for the tunnels in line.
    pub(super) fn take_turns(&mut self, node: usize, now: Time, out: &mut Outbox) {
        while self.shims[node].turns.has_room(now, &mut self.nics[node])
            && let Some(index) = self.shims[node].turns.next()
        {
            self.serve(node, index, true, now, out);
        }
        let turns = &mut self.shims[node].turns;
        if !turns.is_empty() {
            turns.wait(now, out);
        }
    }

    pub(super) fn tick(&mut self, node: usize, now: Time, out: &mut Outbox) {
        let post = &mut Post { nic: &mut self.nics[node], annexes: self.annexes, out, header: self.header };
        self.shims[node].tick(now, (&mut self.senders, &mut self.receivers), post);
    }

    pub(super) fn on_notice(&mut self, node: usize, now: Time, packet: &Packet, out: &mut Outbox) {
        let post = &mut Post { nic: &mut self.nics[node], annexes: self.annexes, out, header: self.header };
        self.shims[node].on_notice(now, self.annexes.notices.detach(packet), post);
    }

    /// A packet has come out of a tunnel.
    #[inline(never)]
    pub(super) fn on_tunnelled(
        &mut self,
        node: usize,
        now: Time,
        (packet, segment): (&Packet, Segment),
        scheduled: &mut Option<&Packet>,
        out: &mut Outbox,
    ) {
        let Some(receiving) = end_of(packet, &mut self.receivers, packet.body.slot()) else { return };
        self.shims[node].count(now, &mut receiving.mouth, packet, out);
        if !receiving.mouth.is_blocked {
            self.deliver(node, now, (&packet.untunnelled(), segment), scheduled, out);
        } else if segment.kind == Kind::Datagram {
            self.on_lost_datagram(now, packet);
        }
    }

    /// Tells a tunnel's receiving end that a packet was dropped.
    pub fn on_lost_in_tunnel(&mut self, packet: &Packet) {
        if let Some(receiving) = end_of(packet, &mut self.receivers, packet.body.slot()) {
            self.shims[(packet.dst() - self.first_host) as usize].on_loss(&receiving.mouth, packet);
        }
    }
}
