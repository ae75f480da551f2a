//! The resequencer between a host's NICs and its receivers.

use tidegate_fabric::schedule::{Event, Nodes};
use tidegate_multipath::resequencer::{Piece, Released, Resequencer};
use tidegate_transport::Kind;
use tidegate_units::Time;

use super::{Hosts, Timer, end_of};
use crate::annex::Annexed;
use crate::wire::{Body, Outbox, Packet};

pub(super) struct Offload {
    pub table: Resequencer<Packet>,
    pub timer: Timer,
}

impl Hosts<'_> {
    /// Runs events at hosts that resequence.
    #[inline(never)]
    pub(super) fn run_resequenced(&mut self, events: &[Event<Body>], out: &mut Outbox) {
        for event in events {
            out.catch_up(event, self);
            let (node, now, packet) = (event.node(), out.calendar.clock().time(event), &event.packet);
            match packet.body.kind() {
                _ if !event.is_arrival() => self.wake(node, event.token(), now, out),
                None => self.start(node, packet.body.slot(), now, out),
                Some(kind) => {
                    self.delivered.count(packet.bytes());
                    if !(matches!(kind, Kind::Data | Kind::Probe | Kind::Fin)
                        && self.hold(node, now, packet, out))
                    {
                        self.receive_later(node, now, packet, out);
                    }
                }
            }
        }
    }

    /// Hands a packet to the resequencer. Returns whether that has taken it.
    #[inline]
    fn hold(&mut self, node: usize, now: Time, packet: &Packet, out: &mut Outbox) -> bool {
        let Some(receiving) = end_of(packet, &mut self.receivers, packet.body.slot()) else { return false };
        let seq = packet.body.seq();
        let (subflow, is_pushed) = match receiving.receiver.multipath() {
            Some(receiver) if Annexed::of(packet) == Some(Annexed::Subflow) => {
                let header = self.annexes.peek_header(packet);
                (header.subflow, receiver.is_last(&header))
            }
            _ => (0, receiving.receiver.is_last(seq)),
        };
        let (key, is_data) =
            (u64::from(packet.label().0) << 8 | u64::from(subflow), packet.body.kind() == Some(Kind::Data));
        let Offload { table, timer } = &mut self.offloads[node];
        if is_data {
            let (bytes, cell, is_marked) = (packet.bytes(), packet.entropy() as u16, packet.is_marked());
            let piece = Piece { seq: (seq, seq.wrapping_add(1)), bytes, cell, is_marked, is_pushed };
            timer.fire_by(table.on_segment(now, key, piece, *packet, &mut self.released), now, out);
        } else {
            // A probe must not overtake the data that it asks about.
            table.flush(now, key, &mut self.released);
        }
        if !self.released.is_empty() {
            self.pass_up(node, now, out);
        }
        is_data
    }

    pub(super) fn wake_resequencer(&mut self, node: usize, now: Time, out: &mut Outbox) {
        let Offload { table, timer } = &mut self.offloads[node];
        timer.fire_by(table.on_timeout(now, &mut self.released), now, out);
        self.pass_up(node, now, out);
    }

    #[inline(never)]
    fn pass_up(&mut self, node: usize, now: Time, out: &mut Outbox) {
        let mut released = std::mem::take(&mut self.released);
        for Released { item: packet, is_continued } in released.drain(..) {
            if let Some(receiving) = end_of(&packet, &mut self.receivers, packet.body.slot()) {
                receiving.merged += u64::from(std::mem::replace(&mut receiving.is_continued, is_continued));
            }
            self.receive_later(node, now, &packet, out);
        }
        self.released = released;
    }

    /// [`Hosts::receive`], out of line.
    #[inline(never)]
    fn receive_later(&mut self, node: usize, now: Time, packet: &Packet, out: &mut Outbox) {
        if let Some(kind) = packet.body.kind() {
            self.receive(node, now, (packet, kind), out);
        }
    }
}
