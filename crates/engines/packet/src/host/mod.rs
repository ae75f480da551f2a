//! The hosts of one shard: their NICs, and the ends of their flows.

mod events;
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
use tidegate_fabric::schedule::Layout;
use tidegate_multipath::resequencer::{Released, Resequencer};
use tidegate_transport::{Progress, SenderState};
use tidegate_units::Time;

pub(crate) use self::nic::Nic;
use self::nic::Nics;
pub(crate) use self::receiving::Receiving;
use self::resequencing::Offload;
pub(crate) use self::sending::Sending;
pub(crate) use self::timer::Timer;
use crate::agents::Agents;
use crate::annex::Annexes;
use crate::outcome::Amount;
use crate::shim::{Policy, Shim};
use crate::tenancy::Directory;
use crate::wire::{Body, Packet};
use crate::{Carriage, Simulation};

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
    pub fn remove_sender(&mut self, now: Time, host: u32, slot: u32) -> (SenderState, Progress) {
        let Sending { sender, lane, .. } = &self.senders[slot as usize];
        let (ending, tunnel) = ((sender.state(), sender.progress()), lane.as_ref().map(|lane| lane.tunnel));
        self.senders.remove(slot as usize);
        tunnel.zip(self.shim(host)).into_iter().for_each(|(tunnel, shim)| shim.detach(now, tunnel));
        ending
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
}
