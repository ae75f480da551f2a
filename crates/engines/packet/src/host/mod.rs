//! The hosts of one shard: their NICs, and the ends of their flows.

mod multipath;
mod nic;
mod receiving;
mod resequencing;
mod scheduled;
mod sending;
mod timer;
mod tunnelled;

use std::ops::Range;

use slab::Slab;
use tidegate_fabric::Label;
use tidegate_fabric::port::{Pool, Port, PortUse};
use tidegate_fabric::schedule::{Event, Layout, Nodes};
use tidegate_multipath::resequencer::{Released, Resequencer};
use tidegate_transport::{Kind, Sack, Segment, Sender};
use tidegate_units::Time;

pub(crate) use self::nic::Nic;
use self::nic::Nics;
pub(crate) use self::receiving::Receiving;
use self::resequencing::Offload;
pub(crate) use self::sending::Sending;
pub(crate) use self::timer::Timer;
use crate::agents::Agents;
use crate::annex::{Annexed, Annexes, segment_of};
use crate::outcome::Amount;
use crate::shim::{Policy, Shim};
use crate::tenancy::Directory;
use crate::wire::{Body, Outbox, Packet};
use crate::{Carriage, Simulation};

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

pub(crate) struct Hosts<'a> {
    first_host: u32,
    nics: Nics,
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
    /// By host, or none if flows have no tunnels.
    pub shims: Vec<Shim<'a>>,
    /// By host, or none if they do not resequence; and room for what those pass up.
    offloads: Vec<Offload>,
    released: Vec<Released<Packet>>,
    /// The size of a packet's headers, where groups differ the largest.
    header: u16,
}

impl<'a> Hosts<'a> {
    pub fn new(
        simulation: &'a Simulation,
        layout: &Layout,
        hosts: Range<u32>,
        annexes: &'a Annexes,
        agents: Option<Agents<'a>>,
        directory: &'a Directory,
    ) -> Self {
        let network = &simulation.network;
        let offload = |host| {
            Some(Offload {
                table: Resequencer::new(simulation.resequencer?),
                timer: Timer::resequencer(layout, host),
            })
        };
        let tenancy = simulation.tenancy.as_ref();
        let policy = tenancy
            .and_then(|tenancy| Some(Policy { control: tenancy.control.as_ref()?, tenancy, directory }));
        let shim = |host| policy.map(|policy| Shim::new(policy, layout, host, network.seed()));
        Self {
            first_host: hosts.start,
            shims: hosts.clone().map_while(shim).collect(),
            header: simulation
                .carriage
                .iter()
                .map(|it| it.transport.framing.header)
                .max()
                .unwrap_or_default(),
            offloads: hosts.clone().map_while(offload).collect(),
            released: Vec::new(),
            nics: Nics::new(network, layout, hosts),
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

    /// Both go by their numbers in the topology.
    pub fn port(&mut self, host: u32, port: u32) -> &mut Port<Body> {
        let node = (host - self.first_host) as usize;
        &mut self.nics.of(node, (port - self.nics[node].link) as u8).port
    }

    pub fn shim(&mut self, host: u32) -> Option<&mut Shim<'a>> {
        self.shims.get_mut((host - self.first_host) as usize)
    }

    #[inline]
    pub fn remove_sender(&mut self, now: Time, host: u32, slot: u32) -> Sender {
        let Sending { sender, lane, .. } = self.senders.remove(slot as usize);
        lane.zip(self.shim(host)).into_iter().for_each(|(lane, shim)| shim.detach(now, lane.tunnel));
        sender
    }

    #[inline]
    pub fn remove_receiver(&mut self, host: u32, slot: u32) -> Receiving {
        let mut receiving = self.receivers.remove(slot as usize);
        self.shim(host).into_iter().for_each(|shim| shim.detach_inbound(&mut receiving.mouth));
        receiving
    }

    pub fn take_use(&mut self, now: Time, ports: &mut Vec<PortUse>) {
        let mut nics: Vec<_> = self.nics.all.iter_mut().collect();
        nics.sort_by_key(|nic| nic.link);
        ports.extend(nics.into_iter().map(|nic| nic.port.take_use(now, &mut Pool::default())));
    }

    pub fn held(&self) -> impl Iterator<Item = &Packet> {
        self.nics.all.iter().flat_map(|nic| nic.port.held())
    }

    pub fn sent(&self) -> impl Iterator<Item = Amount> {
        self.nics.all.iter().map(|nic| nic.sent)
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
    fn start(&mut self, node: usize, slot: u32, now: Time, out: &mut Outbox) {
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
    fn drive_other(&mut self, node: usize, slot: u32, now: Time, out: &mut Outbox) {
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
    fn receive(&mut self, node: usize, now: Time, (packet, kind): (&Packet, Kind), out: &mut Outbox) {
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
    fn deliver(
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
                self.wake_resequencer(node, now, out)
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
