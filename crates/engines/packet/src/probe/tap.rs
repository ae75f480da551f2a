//! Packet capture, from the arrivals that are about to run.

use std::collections::{HashMap, HashSet};
use std::io;

use tidegate_fabric::schedule::Layout;
use tidegate_fabric::topology::Topology;
use tidegate_traffic::Flow;
use tidegate_units::Time;

use super::{Captured, Probes};
use crate::Observer;
use crate::annex::{Annexed, Annexes, segment_of};
use crate::crew::Crew;
use crate::flows::Flows;
use crate::wire::Packet;

pub(crate) struct Tap<'a> {
    probes: &'a Probes,
    topology: &'a Topology,
    layout: &'a Layout,
    annexes: &'a Annexes,
    /// The shards that the captured ports lead to.
    shards: HashSet<usize>,
    /// By label. A packet can outlive its flow.
    seen: HashMap<u32, Flow>,
    packets: u64,
    pub capped_at: Option<Time>,
}

impl<'a> Tap<'a> {
    pub fn new(probes: &'a Probes, topology: &'a Topology, layout: &'a Layout, annexes: &'a Annexes) -> Self {
        let shards = probes.capture.iter().map(|&port| layout.shard_of(topology.peer(port).node)).collect();
        Self { probes, topology, layout, annexes, shards, seen: HashMap::new(), packets: 0, capped_at: None }
    }

    /// Reports the packets in the inboxes of the `active` shards that arrive before `end`.
    pub fn look(
        &mut self,
        active: &[usize],
        end: Time,
        flows: &Flows<'_>,
        crew: &mut Crew<'_, '_, '_>,
        observer: &mut dyn Observer,
    ) -> io::Result<()> {
        let calendar = &crew.workers[0].out.calendar;
        if self.capped_at.is_some() || end <= self.probes.start || calendar.base() >= self.probes.stop {
            return Ok(());
        }
        let (clock, during) = (calendar.clock(), self.probes.start..end.min(self.probes.stop));
        let mut arrivals: Vec<(Time, u32, Packet)> = Vec::new();
        for &shard in active.iter().filter(|shard| self.shards.contains(shard)) {
            for event in crew.shards[shard].inbox.iter().flatten().filter(|event| event.is_arrival()) {
                let mut ways = self.topology.ports(self.layout.shards()[shard].start + event.node() as u32);
                if let Some(port) = ways.nth(event.token() as usize).map(|way| self.topology.peer(way).port)
                    && during.contains(&clock.time(event))
                    && self.probes.capture.binary_search(&port).is_ok()
                {
                    arrivals.push((clock.time(event), port, event.packet));
                }
            }
        }
        arrivals.sort_unstable_by_key(|&(at, port, _)| (at, port));
        for (at, port, packet) in arrivals {
            let (Some(flow), Some(segment)) = (self.flow_of(&packet, flows, crew), segment_of(&packet))
            else {
                continue;
            };
            if self.packets == self.probes.max_packets {
                self.capped_at = Some(at);
                break;
            }
            self.packets += 1;
            let (sack, is_ecn_capable, is_marked) =
                (self.annexes.peek_sack(&packet), packet.is_ecn_capable(), packet.is_marked());
            let is_on_subflow = Annexed::of(&packet) == Some(Annexed::Subflow);
            let multipath = is_on_subflow.then(|| self.annexes.peek_header(&packet));
            observer.on_packet(&Captured {
                at,
                port,
                flow,
                segment,
                sack,
                multipath,
                is_ecn_capable,
                is_marked,
            })?;
        }
        Ok(())
    }

    /// `None` for a tunnel's notice, and for a stray duplicate of a flow that ended before any of its packets came by.
    fn flow_of(&mut self, packet: &Packet, flows: &Flows<'_>, crew: &mut Crew<'_, '_, '_>) -> Option<Flow> {
        if Annexed::of(packet) == Some(Annexed::Notice) {
            return None;
        }
        if let Some(&flow) = self.seen.get(&packet.label().0) {
            return Some(flow);
        }
        let flow = flows.at(crew.hosts(self.layout.shard_of(packet.dst())).entry_of(packet)?)?;
        self.seen.insert(packet.label().0, flow);
        Some(flow)
    }
}
