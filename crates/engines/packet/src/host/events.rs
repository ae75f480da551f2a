//! Which part of a host each arrival and each timer is for.

use tidegate_fabric::schedule::{Event, Nodes};
use tidegate_transport::{Kind, Sack, Segment};
use tidegate_units::Time;

use super::{Hosts, end_of, timer};
use crate::annex::{Annexed, segment_of};
use crate::wire::{Body, Outbox, Packet};

/// More than a core's cache holds.
const MANY_SENDERS: usize = 1_000;

impl Hosts<'_> {
    /// Reads the senders whose timers are among `events`. So many have left the cache since they last ran, and loops this
    /// tight fetch several at a time.
    #[inline(never)]
    fn prefetch_timers(&self, events: &[Event<Body>]) -> u64 {
        let timers = events
            .iter()
            .filter(|event| !event.is_arrival() && timer::split(event.token()).0 == timer::SENDER);
        let senders = timers.filter_map(|event| self.senders.get(timer::split(event.token()).1 as usize));
        let near = senders.clone().fold(0, |sum, sending| sum ^ sending.prefetch());
        senders.fold(near, |sum, sending| sum ^ sending.sender.prefetch())
    }

    fn wake_nic(&mut self, node: usize, interface: u8, now: Time, out: &mut Outbox) {
        self.nics.of(node, interface).port.wake(now, out, |packet, slot, out| {
            end_of(packet, &mut self.senders, slot)
                .into_iter()
                .for_each(|sending| sending.on_left_nic(now, interface, out));
        });
    }

    #[inline(never)]
    pub(super) fn start(&mut self, node: usize, slot: u32, now: Time, out: &mut Outbox) {
        if let Some(shim) = self.shims.get_mut(node) {
            shim.on_start(now, slot, &mut self.senders, out);
        }
        self.wake_sender(node, slot, now, out);
    }

    /// A flow starts, or one of its sender's timers has fired.
    #[inline(never)]
    fn wake_sender(&mut self, node: usize, slot: u32, now: Time, out: &mut Outbox) {
        let sending = &mut self.senders[slot as usize];
        sending.on_timeout(now);
        if !sending.is_plain {
            return self.drive_other(node, slot, now, out);
        }
        sending.drive(now, &mut self.nics[node], out, &mut self.ended);
    }

    /// Lets the sender in `slot`, which is not plain, do all that it can now.
    #[inline(always)]
    pub(super) fn drive_other(&mut self, node: usize, slot: u32, now: Time, out: &mut Outbox) {
        if !self.shims.is_empty() {
            self.drive_tunnelled(node, slot, now, out);
        } else if self.senders[slot as usize].sender.is_scheduled() {
            self.run_scheduled(node, slot, now, out);
        } else {
            self.run_multipath(node, slot, now, out);
        }
    }

    #[inline(always)]
    fn arrive(&mut self, node: usize, now: Time, packet: &Packet, out: &mut Outbox) {
        let Some(kind) = packet.body.kind() else {
            return self.start(node, packet.body.slot(), now, out);
        };
        self.delivered.count(packet.bytes());
        self.receive(node, now, (packet, kind), out);
    }

    #[inline(always)]
    pub(super) fn receive(
        &mut self,
        node: usize,
        now: Time,
        (packet, kind): (&Packet, Kind),
        out: &mut Outbox,
    ) {
        let segment = Segment { kind, seq: packet.body.seq(), bytes: packet.bytes() };
        if packet.body.has_annex() {
            self.arrive_with_annex(node, now, packet, out);
        } else if kind.is_reply() {
            self.on_reply(node, now, packet, segment, None, out);
        } else {
            self.on_segment(node, now, packet, segment, &mut None, out);
        }
    }

    #[inline(never)]
    fn arrive_with_annex(&mut self, node: usize, now: Time, packet: &Packet, out: &mut Outbox) {
        let (Some(annexed), Some(segment)) = (Annexed::of(packet), segment_of(packet)) else { return };
        match annexed {
            Annexed::Sack => {
                self.on_reply(node, now, packet, segment, Some(&self.annexes.sacks.detach(packet)), out);
            }
            Annexed::Subflow => self.on_subflow(node, now, packet, out),
            Annexed::Errand => self.on_errand(node, now, packet, out),
            Annexed::Notice => self.on_notice(node, now, packet, out),
            Annexed::Schedule if segment.kind.is_reply() => {
                self.on_scheduled_reply(node, now, packet, segment, out);
            }
            Annexed::Schedule => {
                let mut unanswered = Some(packet);
                self.on_segment(node, now, packet, segment, &mut unanswered, out);
                unanswered.into_iter().for_each(|packet| self.annexes.discard(packet));
            }
        }
    }

    #[inline(always)]
    fn on_reply(
        &mut self,
        node: usize,
        now: Time,
        packet: &Packet,
        reply: Segment,
        sack: Option<&Sack>,
        out: &mut Outbox,
    ) {
        let Some(sending) = end_of(packet, &mut self.senders, packet.body.slot()) else { return };
        if let Some(scheduled) = sending.sender.scheduled() {
            scheduled.on_reply(now, reply, sack);
            return self.drive_other(node, packet.body.slot(), now, out);
        }
        sending.sender.on_reply(now, reply, sack);
        if !self.shims.is_empty() {
            return self.drive_tunnelled(node, packet.body.slot(), now, out);
        }
        sending.drive(now, &mut self.nics[node], out, &mut self.ended);
    }

    #[inline(always)]
    fn on_segment(
        &mut self,
        node: usize,
        now: Time,
        packet: &Packet,
        segment: Segment,
        scheduled: &mut Option<&Packet>,
        out: &mut Outbox,
    ) {
        if packet.is_tunnelled() {
            return self.on_tunnelled(node, now, (packet, segment), scheduled, out);
        }
        self.deliver(node, now, (packet, segment), scheduled, out);
    }

    #[inline(always)]
    pub(super) fn deliver(
        &mut self,
        node: usize,
        now: Time,
        (packet, segment): (&Packet, Segment),
        scheduled: &mut Option<&Packet>,
        out: &mut Outbox,
    ) {
        let Some(receiving) = end_of(packet, &mut self.receivers, packet.body.slot()) else { return };
        self.payload[usize::from(receiving.end.group)] +=
            receiving.on_segment(now, (packet, segment), scheduled, &mut self.nics[node], self.annexes, out);
        if receiving.receiver.is_settled() {
            self.ended.push((now, receiving.end.flow, receiving.end.entry));
        }
    }
}

impl Nodes<Body> for Hosts<'_> {
    #[inline(never)]
    fn run(&mut self, events: &mut [Event<Body>], out: &mut Outbox) {
        if self.senders.len() > MANY_SENDERS {
            std::hint::black_box(self.prefetch_timers(events));
        }
        if !self.offloads.is_empty() {
            return self.run_resequenced(events, out);
        }
        for event in events {
            out.catch_up(event, self);
            let now = out.calendar.clock().time(event);
            if event.is_arrival() {
                self.arrive(event.node(), now, &event.packet, out);
            } else {
                self.wake(event.node(), event.token(), now, out);
            }
        }
    }

    fn fold_tallies(&mut self) -> Time {
        self.nics.all.iter_mut().map(|nic| nic.port.fold_tally()).min().unwrap_or_default()
    }

    fn prefetch(&self, events: usize) -> u64 {
        if events < self.senders.capacity() + self.receivers.capacity() {
            return 0;
        }
        let nics = self.nics.all.iter().map(|nic| nic.port.prefetch() ^ nic.sent.packets);
        let senders =
            self.senders.iter().map(|(_, sending)| sending.end.timer.fires_at.0 ^ sending.sender.prefetch());
        let receivers = self
            .receivers
            .iter()
            .map(|(_, receiving)| receiving.end.timer.fires_at.0 ^ receiving.receiver.delivered_bytes());
        nics.chain(senders).chain(receivers).fold(0, |sum, word| sum ^ word)
    }

    #[inline(never)]
    fn wake(&mut self, node: usize, token: u32, now: Time, out: &mut Outbox) {
        let ((kind, slot), address) = (timer::split(token), self.nics[node].timer.with_token(token));
        match kind {
            timer::NIC => self.wake_nic(node, slot as u8, now, out),
            timer::SENDER | timer::READY => {
                if let Some(sending) = self.senders.get_mut(slot as usize)
                    && (sending.ready.claim(address, now) || sending.end.timer.claim(address, now))
                {
                    self.wake_sender(node, slot, now, out);
                }
            }
            timer::TUNNEL => {
                if self.shims[node]
                    .tunnels
                    .get_mut(slot as usize)
                    .is_some_and(|it| it.timer.claim(address, now))
                {
                    self.wake_tunnel(node, slot, now, out);
                }
            }
            timer::TURNS if self.shims[node].turns.timer.claim(address, now) => {
                self.take_turns(node, now, out);
            }
            timer::TICK if self.shims[node].clock.claim(address, now) => self.tick(node, now, out),
            timer::RESEQUENCER if self.offloads[node].timer.claim(address, now) => {
                self.wake_resequencer(node, now, out);
            }
            timer::TURNS | timer::TICK | timer::RESEQUENCER => {}
            _ => {
                if let Some(receiving) = self.receivers.get_mut(slot as usize)
                    && receiving.end.timer.claim(address, now)
                {
                    self.wake_receiver(node, slot, now, out);
                }
            }
        }
    }
}
