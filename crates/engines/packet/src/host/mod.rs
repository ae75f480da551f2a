//! The hosts of one shard: their NICs, and the ends of their flows.

mod nic;
mod receiving;
mod scheduled;
mod sending;

use std::ops::Range;

use slab::Slab;
use tidegate_fabric::Label;
use tidegate_fabric::port::{Pool, Port, PortUse};
use tidegate_fabric::schedule::{Address, Event, Layout, Nodes};
use tidegate_transport::{Sack, Segment};
use tidegate_units::Time;

use self::nic::Nic;
pub(crate) use self::receiving::Receiving;
pub(crate) use self::sending::Sending;
use crate::agents::Agents;
use crate::annex::{Annexed, Annexes, segment_of};
use crate::outcome::Amount;
use crate::wire::{Body, Outbox, Packet};
use crate::{Carriage, Simulation};

// A timer's token is its kind above its slot. The NIC's fires first, so that it has room for the others.
const SLOT_BITS: u32 = 28;
const NIC_TIMER: u32 = 0;
const SENDER_TIMER: u32 = 1 << SLOT_BITS;
const READY_TIMER: u32 = 2 << SLOT_BITS;
const RECEIVER_TIMER: u32 = 3 << SLOT_BITS;

/// More than a core's cache holds.
const MANY_SENDERS: usize = 1_000;

/// What both ends of a flow know.
pub(crate) struct End {
    pub flow: u32,
    pub label: Label,
    /// The flow's place in the coordinator's table.
    pub entry: u32,
    pub peer: u32,
    pub peer_slot: u32,
    pub group: u16,
    pub class: u8,
    pub timer: Timer,
}

/// The end of a packet's flow in `slot`. A packet that outlives its flow finds the slot empty or someone else's.
#[inline(always)]
fn end_of<'s, E: AsRef<End>>(packet: &Packet, ends: &'s mut Slab<E>, slot: u32) -> Option<&'s mut E> {
    ends.get_mut(slot as usize).filter(|end| end.as_ref().label == packet.label())
}

/// A lazy timer. It is moved only to fire sooner; one that fires early finds nothing due and is set again.
pub(crate) struct Timer {
    address: Address,
    fires_at: Time,
}

impl Timer {
    pub fn sender(layout: &Layout, host: u32, slot: u32) -> Self {
        Self { address: layout.timer(host, SENDER_TIMER | slot), fires_at: Time::NEVER }
    }

    pub fn receiver(layout: &Layout, host: u32, slot: u32) -> Self {
        Self { address: layout.timer(host, RECEIVER_TIMER | slot), fires_at: Time::NEVER }
    }

    #[inline]
    fn fire_by(&mut self, at: Time, now: Time, out: &mut Outbox) {
        if at < self.fires_at {
            self.fires_at = at.max(now);
            out.set_timer(self.fires_at, self.address);
        }
    }

    /// Whether an event at `address` is the one awaited, rather than one left over from an earlier setting.
    fn claim(&mut self, address: Address, now: Time) -> bool {
        let is_awaited = self.fires_at == now && self.address == address;
        if is_awaited {
            self.fires_at = Time::NEVER;
        }
        is_awaited
    }
}

pub(crate) struct Hosts<'a> {
    first_host: u32,
    nics: Vec<Nic>,
    pub senders: Slab<Sending>,
    pub receivers: Slab<Receiving>,
    /// The flows that ended in this window: when, their numbers, and their entries.
    pub ended: Vec<(Time, u32, u32)>,
    pub delivered: Amount,
    /// The payload that has arrived, by group.
    pub payload: Vec<u64>,
    annexes: &'a Annexes,
    carriage: &'a [Carriage],
    pub agents: Option<Agents<'a>>,
}

impl<'a> Hosts<'a> {
    pub fn new(
        simulation: &'a Simulation,
        layout: &Layout,
        hosts: Range<u32>,
        annexes: &'a Annexes,
        agents: Option<Agents<'a>>,
    ) -> Self {
        let network = &simulation.network;
        let nic = |host| {
            let link = network.topology().ports(host).start;
            let port = Port::new(network, layout, link, NIC_TIMER);
            Nic { port, sent: Amount::default(), timer: layout.timer(host, NIC_TIMER), link }
        };
        Self {
            first_host: hosts.start,
            nics: hosts.map(nic).collect(),
            senders: Slab::new(),
            receivers: Slab::new(),
            ended: Vec::new(),
            delivered: Amount::default(),
            // The spare counters keep these off the cache line of another thread's.
            payload: vec![0; simulation.groups.len() + 16],
            annexes,
            carriage: &simulation.carriage,
            agents,
        }
    }

    pub fn port(&mut self, host: u32) -> &mut Port<Body> {
        &mut self.nics[(host - self.first_host) as usize].port
    }

    pub fn take_use(&mut self, now: Time, ports: &mut Vec<PortUse>) {
        ports.extend(self.nics.iter_mut().map(|nic| nic.port.take_use(now, &mut Pool::default())));
    }

    pub fn held(&self) -> impl Iterator<Item = &Packet> {
        self.nics.iter().flat_map(|nic| nic.port.held())
    }

    pub fn sent(&self) -> impl Iterator<Item = Amount> {
        self.nics.iter().map(|nic| nic.sent)
    }

    /// The coordinator's entry for the flow of a packet that is on its way to these hosts, if that is still open.
    pub fn entry_of(&mut self, packet: &Packet) -> Option<u32> {
        if packet.body.kind()?.is_reply() {
            end_of(packet, &mut self.senders, packet.body.slot()).map(|sending| sending.end.entry)
        } else {
            end_of(packet, &mut self.receivers, packet.body.slot()).map(|receiving| receiving.end.entry)
        }
    }

    /// Tells a receiver that a datagram of its flow was dropped.
    pub fn on_lost_datagram(&mut self, now: Time, packet: &Packet) {
        if let Some(receiving) = end_of(packet, &mut self.receivers, packet.body.slot()) {
            receiving.receiver.on_lost_datagram();
            if receiving.receiver.is_settled() {
                self.ended.push((now, receiving.end.flow, receiving.end.entry));
            }
        }
    }

    /// Reads the senders whose timers are among `events`. So many have left the cache since they last ran, and loops this
    /// tight fetch several at a time.
    #[inline(never)]
    fn prefetch_timers(&self, events: &[Event<Body>]) -> u64 {
        let timers = events
            .iter()
            .filter(|event| !event.is_arrival() && event.token() >> SLOT_BITS << SLOT_BITS == SENDER_TIMER);
        let senders =
            timers.filter_map(|event| self.senders.get((event.token() % (1 << SLOT_BITS)) as usize));
        let near = senders.clone().fold(0, |sum, sending| sum ^ sending.prefetch());
        senders.fold(near, |sum, sending| sum ^ sending.sender.prefetch())
    }

    fn wake_nic(&mut self, node: usize, now: Time, out: &mut Outbox) {
        self.nics[node].port.wake(now, out, |packet, slot, out| {
            end_of(packet, &mut self.senders, slot)
                .into_iter()
                .for_each(|sending| sending.on_left_nic(now, out));
        });
    }

    /// A flow starts, or one of its sender's timers has fired.
    #[inline(never)]
    fn wake_sender(&mut self, node: usize, slot: u32, now: Time, out: &mut Outbox) {
        let sending = &mut self.senders[slot as usize];
        sending.on_timeout(now);
        if sending.sender.is_scheduled() {
            return self.drive_scheduled(node, slot, now, out);
        }
        sending.drive(now, &mut self.nics[node], out, &mut self.ended);
    }

    #[inline(always)]
    fn arrive(&mut self, node: usize, now: Time, packet: &Packet, out: &mut Outbox) {
        let Some(kind) = packet.body.kind() else {
            return self.wake_sender(node, packet.body.slot(), now, out);
        };
        self.delivered.count(packet.bytes());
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
            Annexed::Errand => self.on_errand(node, now, packet, out),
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
            return self.drive_scheduled(node, packet.body.slot(), now, out);
        }
        sending.sender.on_reply(now, reply, sack);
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
        self.nics.iter_mut().map(|nic| nic.port.fold_tally()).min().unwrap_or_default()
    }

    fn prefetch(&self, events: usize) -> u64 {
        if events < self.senders.capacity() + self.receivers.capacity() {
            return 0;
        }
        let nics = self.nics.iter().map(|nic| nic.port.prefetch() ^ nic.sent.packets);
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
        let (nic, slot) = (&mut self.nics[node], (token % (1 << SLOT_BITS)) as usize);
        let address = nic.timer.with_token(token);
        match token >> SLOT_BITS << SLOT_BITS {
            NIC_TIMER => self.wake_nic(node, now, out),
            SENDER_TIMER | READY_TIMER => {
                if let Some(sending) = self.senders.get_mut(slot)
                    && (sending.ready.claim(address, now) || sending.end.timer.claim(address, now))
                {
                    self.wake_sender(node, slot as u32, now, out);
                }
            }
            _ => {
                if let Some(receiving) = self.receivers.get_mut(slot)
                    && receiving.end.timer.claim(address, now)
                {
                    receiving.on_wake(now, nic, self.annexes, out);
                }
            }
        }
    }
}
