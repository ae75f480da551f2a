//! Output-queued switches.

use std::ops::Range;
use std::sync::Arc;

use tidegate_units::Time;

use crate::port::{Pool, Port, PortUse};
use crate::routing::Router;
use crate::schedule::{Address, Calendar, Event, Layout, MAX_NODES, Nodes, Outbox};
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

const BLOCK: usize = 128;
const NO_PORT: u32 = u32::MAX;
/// In place of an arrival that needs no filing.
const FILED: (Time, Address) = (Time::NEVER, Address::NOWHERE);

#[derive(Default)]
#[repr(align(128))]
struct Switch {
    router: Router,
    /// Into the shard's ports.
    ports: Range<u32>,
    ttl: u8,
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
            pool: Pool { shared: network.config(node).shared_buffer, ..Pool::default() },
        };
        let mut switches = nodes.clone().map(switch);
        Self {
            nodes,
            first_port: ports.start,
            switches: Box::new(std::array::from_fn(|_| switches.next().unwrap_or_default())),
            ports: ports.clone().map(|port| Port::new(network, layout, port, port - ports.start)).collect(),
            routes: Arc::clone(network.routes()),
        }
    }

    /// Forwards by `routes` from now on.
    pub fn reroute(&mut self, routes: &Arc<Routes>) {
        self.routes = Arc::clone(routes);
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

    /// Notes the port of each event that is a plain arrival.
    #[inline(never)]
    fn route(&self, events: &[Event<B>], ports: &mut [u32]) {
        let is_searched = self.routes.are_searched();
        for (event, port) in events.iter().zip(ports) {
            let (switch, packet) = (&self.switches[event.node()], &event.packet);
            *port = if !event.is_arrival() || packet.links_crossed() >= switch.ttl {
                std::hint::cold_path();
                NO_PORT
            } else if is_searched {
                self.look_up(event.node(), packet)
            } else {
                switch.ports.start + switch.router.next_port(packet.label(), packet.dst())
            };
        }
    }

    fn look_up(&self, node: usize, packet: &Packet<B>) -> u32 {
        let port = self.routes.next_port(self.nodes.start + node as u32, packet.label(), packet.dst());
        port.map_or(NO_PORT, |port| port - self.first_port)
    }

    /// Queues each event's packet, and notes when and where it arrives if that is still to be filed.
    #[inline(never)]
    fn enqueue(&mut self, events: &[Event<B>], ports: &[u32], arrivals: &mut [(Time, Address)], out: &mut Outbox<B>) {
        let base = out.calendar.base();
        for ((event, &index), arrival) in events.iter().zip(ports).zip(arrivals) {
            let (now, bytes, switch) = (base + event.offset(), event.packet.bytes(), &mut self.switches[event.node()]);
            if let Some(port) = self.ports.get_mut(index as usize)
                && !out.has_timer_before(event)
            {
                *arrival = match port.accept_quickly(now, bytes, &mut switch.pool) {
                    Some(start) => port.occupy(start, bytes),
                    None => {
                        port.offer_carefully(now, &event.packet, &mut switch.pool, out);
                        FILED
                    }
                };
                switch.check_peak(now, &mut self.ports);
            } else {
                *arrival = FILED;
                self.dispatch(event, out);
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn dispatch(&mut self, event: &Event<B>, out: &mut Outbox<B>) {
        out.dispatch(event, self);
    }
}

#[inline(never)]
fn file<B: Copy + Default>(events: &[Event<B>], arrivals: &[(Time, Address)], calendar: &mut Calendar<B>) {
    for (event, &(at, to)) in events.iter().zip(arrivals) {
        calendar.push_with(at, to, || event.packet.after_link());
    }
}

impl Switch {
    /// The pool's count is an upper bound. Only when it passes the peak is the exact figure needed.
    #[inline(always)]
    fn check_peak<B: Copy + Default>(&mut self, now: Time, ports: &mut [Port<B>]) {
        if self.pool.headroom < 0 {
            self.update_peak(now, ports);
        }
    }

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
    /// Routing, queueing and filing a packet make one long chain of dependent steps. Each in a loop of its own,
    /// the steps of many packets overlap.
    fn run(&mut self, events: &[Event<B>], out: &mut Outbox<B>) {
        let (mut ports, mut arrivals) = ([0; BLOCK], [(Time::ZERO, Address::NOWHERE); BLOCK]);
        for events in events.chunks(BLOCK) {
            self.route(events, &mut ports);
            self.enqueue(events, &ports, &mut arrivals, out);
            file(events, &arrivals, &mut out.calendar);
        }
    }

    fn arrive(&mut self, node: usize, now: Time, packet: &Packet<B>, out: &mut Outbox<B>) {
        let (index, switch) = (self.look_up(node, packet), &mut self.switches[node]);
        if packet.links_crossed() >= switch.ttl {
            out.lose(packet, Loss::Expired);
        } else if let Some(port) = self.ports.get_mut(index as usize) {
            port.offer(now, packet, &mut switch.pool, out);
            switch.check_peak(now, &mut self.ports);
        } else {
            out.lose(packet, Loss::Unreachable);
        }
    }

    #[inline(never)]
    fn wake(&mut self, node: usize, token: u32, now: Time, out: &mut Outbox<B>) {
        self.ports[token as usize].wake(now, &mut self.switches[node].pool, out, |_, _| {});
    }
}
