//! Output-queued switches.

use std::ops::Range;
use std::sync::Arc;

use tidegate_units::Time;

use crate::port::{Pool, Port, PortUse};
use crate::routing::Router;
use crate::schedule::{Layout, Nodes, Outbox};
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

struct Switch {
    router: Router,
    /// Into the shard's ports.
    ports: Range<u32>,
    ttl: u8,
    pool: Pool,
    peak_bytes: u64,
}

/// The switches of one shard.
pub struct Switches<B> {
    first_node: u32,
    first_port: u32,
    switches: Vec<Switch>,
    ports: Vec<Port<B>>,
    /// Present unless each switch's own router is enough.
    searched: Option<Arc<Routes>>,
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
            pool: Pool { bytes: 0, shared: network.config(node).shared_buffer },
            peak_bytes: 0,
        };
        let mut shard = Self {
            first_node: nodes.start,
            first_port: ports.start,
            switches: nodes.map(switch).collect(),
            ports: ports.clone().map(|port| Port::new(network, layout, port, port - ports.start)).collect(),
            searched: None,
        };
        shard.reroute(network.routes());
        shard
    }

    /// Forwards by `routes` from now on.
    pub fn reroute(&mut self, routes: &Arc<Routes>) {
        self.searched = routes.are_searched().then(|| Arc::clone(routes));
    }

    /// One of these switches' ports, by its number in the topology.
    pub fn port(&mut self, port: u32) -> &mut Port<B> {
        &mut self.ports[(port - self.first_port) as usize]
    }

    /// Appends each port's use and each switch's peak of waiting bytes, since the start or the last call.
    pub fn take_use(&mut self, now: Time, ports: &mut Vec<PortUse>, peaks: &mut Vec<u64>) {
        for switch in &mut self.switches {
            let own = &mut self.ports[switch.ports.start as usize..switch.ports.end as usize];
            ports.extend(own.iter_mut().map(|port| port.take_use(now, &mut switch.pool)));
            peaks.push(std::mem::replace(&mut switch.peak_bytes, switch.pool.bytes));
        }
    }

    /// The packets that ports hold. Those of eager ports are already in the calendar.
    pub fn held(&self) -> impl Iterator<Item = &Packet<B>> {
        self.ports.iter().flat_map(Port::held)
    }
}

impl Switch {
    /// The pool's count is an upper bound. Only when it passes the peak is the exact figure needed.
    #[cold]
    fn update_peak<B: Copy + Default>(&mut self, now: Time, ports: &mut [Port<B>]) {
        if self.ports.len() <= Layout::MAX_EAGER_RADIX {
            for port in &mut ports[self.ports.start as usize..self.ports.end as usize] {
                port.retire(now, &mut self.pool);
            }
        }
        self.peak_bytes = self.peak_bytes.max(self.pool.bytes);
    }
}

impl<B: Copy + Default> Nodes<B> for Switches<B> {
    #[inline(always)]
    fn arrive(&mut self, node: usize, now: Time, mut packet: Packet<B>, out: &mut Outbox<B>) {
        let switch = &mut self.switches[node];
        if packet.cross_switch() >= switch.ttl {
            out.lose(packet, Loss::Expired);
            return;
        }
        let port = match &self.searched {
            None => switch.ports.start + switch.router.next_port(packet.flow, packet.dst),
            Some(routes) => match routes.next_port(self.first_node + node as u32, packet.flow, packet.dst) {
                Some(port) => port - self.first_port,
                None => {
                    out.lose(packet, Loss::Unreachable);
                    return;
                }
            },
        };
        self.ports[port as usize].offer(now, packet, &mut switch.pool, out);
        if switch.pool.bytes > switch.peak_bytes {
            switch.update_peak(now, &mut self.ports);
        }
    }

    fn wake(&mut self, node: usize, token: u32, now: Time, out: &mut Outbox<B>) {
        self.ports[token as usize].wake(now, &mut self.switches[node].pool, out, |_, _| {});
    }
}
