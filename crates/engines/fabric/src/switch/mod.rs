//! Output-queued switches, and the loops that take a shard's events through them.

mod agent;
mod backlog;
mod bank;
mod detour;
mod spread;

use std::hint::select_unpredictable;
use std::ops::Range;
use std::sync::Arc;

pub use agent::{Agent, Visit};
pub use detour::{Detour, DetourPolicy};
use tidegate_units::Time;

use self::bank::{Bank, Switch};
use crate::port::{Admission, Pool, Port, PortUse};
use crate::schedule::{Address, Calendar, Clock, Event, Layout, Nodes, Outbox};
use crate::{Loss, Network, Packet, Payload, Routes};

/// Memory that all of a switch's ports share, under dynamic thresholds (Choudhury and Hahne, 1998).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SharedBuffer {
    /// Its size.
    pub bytes: u64,
    /// A queue may grow while it is shorter than this multiple of the free memory.
    pub alpha: f64,
}

/// How many events go through the three loops at a time.
const BLOCK: usize = 512;
// In place of a port: for a timer or a packet whose TTL has run out, and for one that has no route.
const STOPPED: u32 = u32::MAX;
const NO_ROUTE: u32 = u32::MAX - 1;
/// In place of an arrival that needs no filing.
const FILED: (Time, Address) = (Time::NEVER, Address::NOWHERE);

/// The switches of one shard.
pub struct Switches<B, A> {
    bank: Bank<B>,
    /// Without one, alerting packets pass like any other.
    pub agent: Option<A>,
    /// Whether every packet simply joins a FIFO.
    is_plain: bool,
    spreads: bool,
    ttl_can_expire: bool,
}

impl<B: Payload, A: Agent<B>> Switches<B, A> {
    /// Builds the switches numbered `nodes`.
    pub fn new(network: &Network, layout: &Layout, nodes: Range<u32>, agent: Option<A>) -> Self {
        let mut bank = Bank::new(network, layout, nodes.clone());
        for (node, switch) in nodes.zip(bank.switches.iter_mut()) {
            switch.is_watched = agent.as_ref().is_some_and(|agent| agent.watches(node));
        }
        Self {
            spreads: bank.switches.iter().any(|switch| switch.spreader.is_some()),
            is_plain: bank.is_plain() && agent.is_none(),
            ttl_can_expire: network.ttl_can_expire(),
            bank,
            agent,
        }
    }

    /// Forwards by `routes` from now on.
    pub fn reroute(&mut self, routes: &Arc<Routes>) {
        self.bank.routes = Arc::clone(routes);
    }

    /// A port of one of these switches, and the memory that it draws on. Both go by their numbers in the topology.
    pub fn port(&mut self, switch: u32, port: u32) -> (&mut Port<B>, &mut Pool) {
        self.bank.port(switch, port)
    }

    /// Appends each port's use and each switch's peak of waiting bytes, since the start or the last call.
    pub fn take_use(&mut self, now: Time, ports: &mut Vec<PortUse>, peaks: &mut Vec<u64>) {
        for switch in &mut self.bank.switches[..self.bank.nodes.len()] {
            let own = &mut self.bank.ports[switch.ports.start as usize..switch.ports.end as usize];
            ports.extend(own.iter_mut().map(|port| port.take_use(now, &mut switch.pool)));
            peaks.push(switch.pool.reset_peak());
        }
    }

    /// The packets that ports hold. Eager ones are already in the calendar.
    pub fn held(&self) -> impl Iterator<Item = &Packet<B>> {
        self.bank.ports.iter().flat_map(Port::held)
    }

    /// Notes each event's port.
    #[inline(never)]
    fn route(
        &self,
        events: &mut [Event<B>],
        ports: &mut [u32],
        choose: impl Fn(usize, &Switch, &mut Packet<B>) -> u32,
    ) {
        for (event, port) in events.iter_mut().zip(ports) {
            *port = choose(event.node(), &self.bank.switches[event.node()], &mut event.packet);
        }
    }

    fn look_up(&self, node: usize, packet: &Packet<B>) -> u32 {
        let Bank { routes, nodes, first_port, .. } = &self.bank;
        let (router, key) = (&self.bank.switches[node].router, packet.key());
        let port = routes.next_port_by(nodes.start + node as u32, key, |count| router.choose(count, key));
        port.map_or(NO_ROUTE, |port| port - first_port)
    }

    /// Notes each event's port, where some switches move flows from path to path.
    #[inline(never)]
    fn spread(&mut self, events: &mut [Event<B>], ports: &mut [u32], clock: Clock) {
        let Bank { routes, nodes, first_port, switches, .. } = &mut self.bank;
        let are_searched = routes.are_searched();
        for (event, port) in events.iter_mut().zip(ports) {
            let Switch { router, spreader, crossed_limit, ports, .. } = &mut switches[event.node()];
            if !event.packet.enter_switch(*crossed_limit) {
                *port = STOPPED;
                continue;
            }
            let (packet, key) = (&event.packet, event.packet.key());
            let choose = |count| match spreader {
                Some(spreader) if !B::keeps_path(packet) => {
                    spreader.choose(clock.time(event), packet, count, router)
                }
                _ => router.choose(count, key),
            };
            *port = if are_searched {
                routes
                    .next_port_by(nodes.start + event.node() as u32, key, choose)
                    .map_or(NO_ROUTE, |port| port - *first_port)
            } else {
                ports.start + router.next_port_by(key, choose)
            };
        }
    }

    /// Queues each event's packet in plain switches, and notes when and where it arrives.
    #[inline(never)]
    fn enqueue_plainly(
        &mut self,
        events: &mut [Event<B>],
        ports: &[u32],
        arrivals: &mut [(Time, Address)],
        out: &mut Outbox<B>,
    ) {
        let clock = out.calendar.clock();
        for ((event, &index), arrival) in events.iter_mut().zip(ports).zip(arrivals) {
            let (now, bytes) = (clock.time(event), event.packet.bytes());
            let switch = &mut self.bank.switches[event.node()];
            let Some(port) = self.bank.ports.get_mut(index as usize) else {
                *arrival = FILED;
                self.stop(event, index, out);
                continue;
            };
            *arrival = match port.admit_quickly(now, bytes, &mut switch.pool) {
                Some(start) => port.occupy(start, bytes),
                None => match port.admit_eager(now, &mut event.packet, &mut switch.pool, out) {
                    Admission::Leaves(start) => port.occupy(start, bytes),
                    Admission::Held | Admission::Dropped => FILED,
                },
            };
            if switch.pool.headroom < 0 {
                switch.update_peak(now, &mut self.bank.ports, out);
            }
        }
    }

    /// Queues and sends each event's packet, in any switches.
    #[inline(never)]
    fn enqueue(&mut self, events: &[Event<B>], ports: &[u32], out: &mut Outbox<B>) {
        let clock = out.calendar.clock();
        for (event, &index) in events.iter().zip(ports) {
            out.catch_up(event, self);
            let (now, node, bank) = (clock.time(event), event.node(), &mut self.bank);
            if index >= NO_ROUTE {
                self.stop(event, index, out);
            } else if (event.packet.is_alerting() | bank.switches[node].is_watched)
                && let Some(agent) = &mut self.agent
            {
                let (switch, way_out) = (bank.nodes.start + node as u32, bank.first_port + index);
                let way_in = bank.first_port + bank.switches[node].ports.start + event.token();
                let visit = &mut Visit { now, switch, way_in, way_out, bank, out };
                if event.packet.is_alerting() {
                    agent.on_alert(event.packet, visit);
                } else if agent.on_passing(&event.packet, visit) {
                    visit.bank.forward_rarely(node, index, now, event.packet, visit.out);
                } else {
                    visit.out.lose(&event.packet, Loss::Unreachable);
                }
            } else {
                bank.forward(node, index, now, event.packet, out);
            }
        }
    }

    /// Runs a timer, or drops a packet that has no port.
    #[inline(never)]
    fn stop(&mut self, event: &Event<B>, index: u32, out: &mut Outbox<B>) {
        if event.is_arrival() {
            out.lose(&event.packet, if index == STOPPED { Loss::Expired } else { Loss::Unreachable });
        } else {
            self.wake(event.node(), event.token(), out.calendar.clock().time(event), out);
        }
    }
}

#[inline(never)]
fn file<B: Payload>(events: &[Event<B>], arrivals: &[(Time, Address)], calendar: &mut Calendar<B>) {
    calendar.push_all(events.iter().zip(arrivals).map(|(event, &(at, to))| (at, to, &event.packet)));
}

impl<B: Payload, A: Agent<B>> Nodes<B> for Switches<B, A> {
    /// Routing, queueing and filing a packet make one long chain of dependent steps. Each in a loop of its own,
    /// the steps of many packets overlap.
    fn run(&mut self, events: &mut [Event<B>], out: &mut Outbox<B>) {
        let (mut ports, mut arrivals) = std::mem::take(&mut out.scratch);
        ports.resize(BLOCK, STOPPED);
        arrivals.resize(BLOCK, FILED);
        for events in events.chunks_mut(BLOCK) {
            if self.spreads {
                self.spread(events, &mut ports, out.calendar.clock());
            } else if self.bank.routes.are_searched() {
                self.route(events, &mut ports, |node, switch, packet| {
                    if packet.enter_switch(switch.crossed_limit) {
                        self.look_up(node, packet)
                    } else {
                        STOPPED
                    }
                });
            } else if self.is_plain && !self.ttl_can_expire {
                self.route(events, &mut ports, |_, switch, packet| switch.next_port(packet));
            } else {
                self.route(events, &mut ports, |_, switch, packet| {
                    select_unpredictable(
                        packet.enter_switch(switch.crossed_limit),
                        switch.next_port(packet),
                        STOPPED,
                    )
                });
            }
            if self.is_plain {
                self.enqueue_plainly(events, &ports, &mut arrivals, out);
                file(events, &arrivals, &mut out.calendar);
            } else {
                self.enqueue(events, &ports, out);
            }
        }
        out.scratch = (ports, arrivals);
    }

    #[inline]
    fn end_step(&mut self, out: &mut Outbox<B>) {
        if !self.is_plain {
            self.bank.sweep(out);
        }
    }

    fn fold_tallies(&mut self) -> Time {
        self.bank.ports.iter_mut().map(Port::fold_tally).min().unwrap_or_default()
    }

    fn prefetch(&self, events: usize) -> u64 {
        if events < self.bank.ports.len() {
            0
        } else {
            self.bank.ports.iter().fold(0, |sum, port| sum ^ port.prefetch())
        }
    }

    #[inline(never)]
    fn wake(&mut self, node: usize, token: u32, now: Time, out: &mut Outbox<B>) {
        self.bank.wake(node, token, now, out);
    }
}
