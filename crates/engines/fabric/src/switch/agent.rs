//! Code of the engine's that runs at switches, such as arbitrators. It sees the packets that ask for it.

use tidegate_units::Time;

use super::bank::Bank;
use crate::schedule::Outbox;
use crate::{Loss, Packet, Payload};

/// What the switches of one shard do with [alerting](Packet::alerting) packets.
pub trait Agent<B> {
    /// Takes over a packet, which goes no farther unless this sends it on.
    fn on_alert(&mut self, packet: Packet<B>, visit: &mut Visit<'_, B>);

    /// Whether it is to see every other packet that passes a switch.
    fn watches(&self, _switch: u32) -> bool {
        false
    }

    /// Sees such a packet. Returns whether that goes on.
    fn on_passing(&mut self, _packet: &Packet<B>, _visit: &mut Visit<'_, B>) -> bool {
        true
    }
}

/// A switch, while an alerting packet is at it. Ports go by their numbers in the topology.
pub struct Visit<'v, B> {
    /// When.
    pub now: Time,
    /// Which switch.
    pub switch: u32,
    /// Its port on the link that the packet came by.
    pub way_in: u32,
    /// The port that leads to the packet's destination.
    pub way_out: u32,
    pub(super) bank: &'v mut Bank<B>,
    pub(super) out: &'v mut Outbox<B>,
}

impl<B: Payload> Visit<'_, B> {
    /// The bytes that wait at one of its ports.
    pub fn queued_bytes(&mut self, port: u32) -> u32 {
        let (port, pool) = self.bank.port(self.switch, port);
        port.settle(self.now, pool, self.out);
        port.queue().1
    }

    /// Hands a packet to one of its ports. It takes no detour.
    #[inline]
    pub fn send(&mut self, port: u32, packet: Packet<B>) {
        let node = (self.switch - self.bank.nodes.start) as usize;
        self.bank.admit(node, port - self.bank.first_port, self.now, packet, self.out);
    }

    /// Sends a packet toward its destination.
    pub fn forward(&mut self, packet: Packet<B>) {
        self.send_or_lose(self.bank.routes.next_port(self.switch, packet.label(), packet.address()), packet);
    }

    /// Sends a packet by `port`, or without one counts it as having no route.
    pub fn send_or_lose(&mut self, port: Option<u32>, packet: Packet<B>) {
        match port {
            Some(port) => self.send(port, packet),
            None => drop(self.out.lose(&packet, Loss::Unreachable)),
        }
    }
}
