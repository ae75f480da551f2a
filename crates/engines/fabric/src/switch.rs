//! Output-queued switches.

use std::ops::Range;
use std::sync::Arc;

use tidegate_units::Time;

use crate::port::{Pool, Port, PortUse};
use crate::routing::Router;
use crate::schedule::{Layout, MAX_NODES, Nodes, Outbox};
use crate::{Loss, Network, Packet, Routes};

/// Memory that all of a switch's ports share, under dynamic thresholds (Choudhury and Hahne, 1998).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SharedBuffer {
    /// Its size.
    pub bytes: u64,
    /// A queue may grow while it is shorter than this multiple of the free memory.
    pub alpha: f64,
}

impl SharedBuffer {
    #[inline]
    pub(crate) fn admits(self, packet_bytes: u16, queue_bytes: u32, used: u64) -> bool {
        let free = self.bytes - used;
        u64::from(packet_bytes) <= free && f64::from(queue_bytes) < self.alpha * free as f64
    }
}

#[derive(Default)]
#[repr(align(128))]
struct Switch {
    router: Router,
    /// Into the shard's ports.
    ports: Range<u32>,
    ttl: u8,
    /// Its TTL if the router is enough, and otherwise 0, so that one test finds every unusual packet.
    quick_ttl: u8,
    pool: Pool,
}

/// The switches of one shard.
pub struct Switches<B> {
    nodes: Range<u32>,
    first_port: u32,
    /// With room for any node that an event can name, which spares a bounds check.
    switches: Box<[Switch; MAX_NODES]>,
    ports: Vec<Port<B>>,
    routes: Arc<Routes>,
}

impl<B: Copy + Default> Switches<B> {
    /// Builds the switches numbered `nodes`.
    pub fn new(network: &Network, layout: &Layout, nodes: Range<u32>) -> Self {
        let topology = network.topology();
        let ports = topology.ports(nodes.start).start..topology.ports(nodes.end - 1).end;
        let switch = |node: u32| Switch {
            router: *network.routes().router(node),
            ports: topology.ports(node).start - ports.start..topology.ports(node).end - ports.start,
            ttl: network.config(node).ttl,
            quick_ttl: 0,
            pool: Pool { shared: network.config(node).shared_buffer, ..Pool::default() },
        };
        let mut switches = nodes.clone().map(switch);
        let mut shard = Self {
            nodes,
            first_port: ports.start,
            switches: Box::new(std::array::from_fn(|_| switches.next().unwrap_or_default())),
            ports: ports.clone().map(|port| Port::new(network, layout, port, port - ports.start)).collect(),
            routes: Arc::clone(network.routes()),
        };
        shard.reroute(network.routes());
        shard
    }

    /// Forwards by `routes` from now on.
    pub fn reroute(&mut self, routes: &Arc<Routes>) {
        self.routes = Arc::clone(routes);
        for switch in &mut self.switches[..self.nodes.len()] {
            switch.quick_ttl = if routes.are_searched() { 0 } else { switch.ttl };
        }
    }

    /// One of these switches' ports, by its number in the topology.
    pub fn port(&mut self, port: u32) -> &mut Port<B> {
        &mut self.ports[(port - self.first_port) as usize]
    }

    /// Appends each port's use and each switch's peak of waiting bytes, since the start or the last call.
    pub fn take_use(&mut self, now: Time, ports: &mut Vec<PortUse>, peaks: &mut Vec<u64>) {
        for switch in &mut self.switches[..self.nodes.len()] {
            let own = &mut self.ports[switch.ports.start as usize..switch.ports.end as usize];
            ports.extend(own.iter_mut().map(|port| port.take_use(now, &mut switch.pool)));
            peaks.push(switch.pool.reset_peak());
        }
    }

    /// The packets that ports hold. Those of eager ports are already in the calendar.
    pub fn held(&self) -> impl Iterator<Item = &Packet<B>> {
        self.ports.iter().flat_map(Port::held)
    }

    /// Routes by table, or drops the packet.
    #[cold]
    #[inline(never)]
    fn look_up(&self, node: usize, packet: &Packet<B>, out: &mut Outbox<B>) -> Option<u32> {
        if packet.links_crossed() >= self.switches[node].ttl {
            out.lose(packet, Loss::Expired);
            return None;
        }
        let port = self.routes.next_port(self.nodes.start + node as u32, packet.label(), packet.dst());
        if port.is_none() {
            out.lose(packet, Loss::Unreachable);
        }
        port.map(|port| port - self.first_port)
    }
}

impl Switch {
    /// The pool's count is an upper bound. Only when it passes the peak is the exact figure needed.
    #[cold]
    #[inline(never)]
    fn update_peak<B: Copy + Default>(&mut self, now: Time, ports: &mut [Port<B>]) {
        if self.ports.len() <= Layout::MAX_EAGER_RADIX {
            for port in &mut ports[self.ports.start as usize..self.ports.end as usize] {
                port.retire(now, &mut self.pool);
            }
        }
        if self.pool.headroom < 0 {
            self.pool.reset_peak();
        }
    }
}

impl<B: Copy + Default> Nodes<B> for Switches<B> {
    #[inline(always)]
    fn arrive(&mut self, node: usize, now: Time, packet: &Packet<B>, out: &mut Outbox<B>) {
        let switch = &self.switches[node];
        let port = if packet.links_crossed() < switch.quick_ttl {
            switch.ports.start + switch.router.next_port(packet.label(), packet.dst())
        } else {
            let Some(port) = self.look_up(node, packet, out) else { return };
            port
        };
        let switch = &mut self.switches[node];
        self.ports[port as usize].offer(now, packet, &mut switch.pool, out);
        if switch.pool.headroom < 0 {
            switch.update_peak(now, &mut self.ports);
        }
    }

    #[inline(never)]
    fn wake(&mut self, node: usize, token: u32, now: Time, out: &mut Outbox<B>) {
        self.ports[token as usize].wake(now, &mut self.switches[node].pool, out, |_, _| {});
    }
}
