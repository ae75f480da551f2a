//! The state of a shard's switches, and what one of them does with a packet that has been routed.

use std::ops::Range;
use std::sync::Arc;

use tidegate_units::Time;

use super::backlog::Backlog;
use super::detour::{Detour, Detourer};
use super::spread::Spreader;
use crate::port::{Admission, Pool, Port};
use crate::routing::{Router, trunks};
use crate::schedule::{Layout, MAX_NODES, Outbox};
use crate::{Network, Packet, Payload, Routes};

/// The token of the backlog's timer. Any other is a port's.
const SWEEP: u32 = (1 << 30) - 1;

/// What every packet reads fills the first cache line.
#[derive(Default)]
#[repr(C, align(128))]
pub(super) struct Switch {
    pub router: Router,
    /// Into the shard's ports.
    pub ports: Range<u32>,
    /// A packet that has crossed this many switches is dropped: one less than the TTL.
    pub crossed_limit: u32,
    pub pool: Pool,
    pub is_watched: bool,
    detourer: Option<Box<Detourer>>,
    pub spreader: Option<Box<Spreader>>,
}

pub(super) struct Bank<B> {
    pub nodes: Range<u32>,
    pub first_port: u32,
    /// With room for any node that an event can name, which spares a bounds check.
    pub switches: Box<[Switch; MAX_NODES]>,
    pub ports: Vec<Port<B>>,
    pub routes: Arc<Routes>,
    backlog: Backlog,
}

impl<B: Payload> Bank<B> {
    pub fn new(network: &Network, layout: &Layout, nodes: Range<u32>) -> Self {
        let topology = network.topology();
        let ports = topology.ports(nodes.start).start..topology.ports(nodes.end - 1).end;
        let own = |range: Range<u32>| range.start - ports.start..range.end - ports.start;
        let switch = |node: u32| {
            let (config, seed) =
                (network.config(node), network.seed().named("detouring").numbered(node.into()));
            Switch {
                router: *network.routes().router(node),
                ports: own(topology.ports(node)),
                crossed_limit: u32::from(config.ttl) - 1,
                pool: Pool { shared: config.shared_buffer, ..Pool::default() },
                is_watched: false,
                spreader: Spreader::new(
                    network,
                    node,
                    network.seed().named("spreading").numbered(node.into()),
                )
                .map(Box::new),
                detourer: config
                    .detour
                    .map(|policy| Box::new(Detourer::new(policy, own(trunks(topology, node)), seed))),
            }
        };
        let mut switches = nodes.clone().map(switch);
        Self {
            first_port: ports.start,
            switches: Box::new(std::array::from_fn(|_| switches.next().unwrap_or_default())),
            ports: ports.clone().map(|port| Port::new(network, layout, port, port - ports.start)).collect(),
            routes: Arc::clone(network.routes()),
            backlog: Backlog::new(ports.len(), layout.timer(nodes.start, SWEEP)),
            nodes,
        }
    }

    /// Whether no port holds packets, no buffer is shared and nothing detours.
    pub fn is_plain(&self) -> bool {
        !self.ports.iter().any(Port::can_hold)
            && self.switches.iter().all(|switch| switch.pool.shared.is_none() && switch.detourer.is_none())
    }

    /// Both go by their numbers in the topology.
    pub fn port(&mut self, switch: u32, port: u32) -> (&mut Port<B>, &mut Pool) {
        let pool = &mut self.switches[(switch - self.nodes.start) as usize].pool;
        (&mut self.ports[(port - self.first_port) as usize], pool)
    }

    /// Hands a packet to the port at `index`, or to another if the switch detours it.
    #[inline(always)]
    pub fn forward(
        &mut self,
        node: usize,
        mut index: u32,
        now: Time,
        mut packet: Packet<B>,
        out: &mut Outbox<B>,
    ) {
        let Switch { detourer, pool, .. } = &self.switches[node];
        if detourer.as_ref().is_some_and(|it| it.may_detour(now, &packet, &self.ports[index as usize], pool))
        {
            (index, packet) = self.detour(node, index, now, packet, out);
        }
        self.admit(node, index, now, packet, out);
    }

    #[inline(never)]
    pub fn forward_rarely(
        &mut self,
        node: usize,
        index: u32,
        now: Time,
        packet: Packet<B>,
        out: &mut Outbox<B>,
    ) {
        self.forward(node, index, now, packet, out);
    }

    #[inline(never)]
    fn detour(
        &mut self,
        node: usize,
        wanted: u32,
        now: Time,
        mut packet: Packet<B>,
        out: &mut Outbox<B>,
    ) -> (u32, Packet<B>) {
        let switch = &mut self.switches[node];
        if switch.pool.shared.is_some() {
            switch.settle(now, &mut self.ports, out);
        }
        let Switch { detourer: Some(detourer), pool, .. } = switch else { return (wanted, packet) };
        // A failed link is no reason for a detour, and no way for one.
        if self.ports[wanted as usize].is_down() {
            return (wanted, packet);
        }
        let chosen = detourer.choose(&packet, wanted, |index| {
            let port = &mut self.ports[index as usize];
            port.settle(now, pool, out);
            (port.fill(now, &packet, pool), port.queue().1)
        });
        if chosen.is_some() {
            self.ports[wanted as usize].on_detour(&mut packet);
            out.detours.push(Detour { at: now, switch: self.nodes.start + node as u32, packet });
        }
        (chosen.unwrap_or(wanted), packet)
    }

    #[inline(always)]
    pub fn admit(&mut self, node: usize, index: u32, now: Time, mut packet: Packet<B>, out: &mut Outbox<B>) {
        let (switch, mut port) = (&mut self.switches[node], &mut self.ports[index as usize]);
        let may_lack_room = port.may_lack_shared_room(packet.bytes(), &switch.pool);
        if !may_lack_room
            && port.may_be_eager(now, &packet)
            && let Some(start) = port.admit_quickly(now, packet.bytes(), &mut switch.pool)
        {
            port.transmit(start, packet, out);
        } else {
            if may_lack_room {
                switch.settle(now, &mut self.ports, out);
                port = &mut self.ports[index as usize];
            }
            port.advance(now, &mut switch.pool, out, |_, _, _| {});
            match port.admit_exactly(now, &mut packet, 0, &mut switch.pool, out) {
                Admission::Leaves(start) => port.transmit(start, packet, out),
                Admission::Held if switch.is_large() => port.set_timer(out),
                Admission::Held => self.backlog.add(node, index, port.next_departure()),
                Admission::Dropped => {}
            }
        }
        if switch.pool.headroom < 0 {
            switch.update_peak(now, &mut self.ports, out);
        }
    }

    pub fn wake(&mut self, node: usize, token: u32, now: Time, out: &mut Outbox<B>) {
        if let Some(port) = self.ports.get_mut(token as usize) {
            port.advance(now, &mut self.switches[node].pool, out, |_, _, _| {});
            if self.switches[node].is_large() {
                port.set_timer(out);
            }
        }
    }

    /// Sends the held packets whose turn comes in this step.
    #[inline]
    pub fn sweep(&mut self, out: &mut Outbox<B>) {
        self.backlog.sweep(out, |node, index, out| {
            let port = &mut self.ports[index as usize];
            port.advance(out.end - Time(1), &mut self.switches[node].pool, out, |_, _, _| {});
            port.next_departure()
        });
    }
}

impl Switch {
    #[inline]
    pub fn next_port<B>(&self, packet: &Packet<B>) -> u32 {
        self.ports.start + self.router.next_port(packet.key())
    }

    /// Whether it has too many ports to visit. They then hold every packet, and each has a timer.
    #[inline]
    fn is_large(&self) -> bool {
        self.ports.len() > Layout::MAX_EAGER_RADIX
    }

    /// Makes the pool's count, which is otherwise an upper bound, exact.
    #[inline(never)]
    fn settle<B: Payload>(&mut self, now: Time, ports: &mut [Port<B>], out: &mut Outbox<B>) {
        if !self.is_large() {
            for port in &mut ports[self.ports.start as usize..self.ports.end as usize] {
                port.settle(now, &mut self.pool, out);
            }
        }
    }

    /// The pool's count has passed its peak.
    #[cold]
    #[inline(never)]
    pub fn update_peak<B: Payload>(&mut self, now: Time, ports: &mut [Port<B>], out: &mut Outbox<B>) {
        self.settle(now, ports, out);
        if self.pool.headroom < 0 {
            self.pool.reset_peak();
        }
    }
}
