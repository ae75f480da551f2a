//! SCC's private congestion control at one host: its tunnels' weights, and the order of their flows.

use slab::Slab;
use tidegate_arbitration::Purpose;
use tidegate_fabric::Label;
use tidegate_sharing::{Control, Objective, Transfer};
use tidegate_units::Time;

use super::{Lane, Policy, Shim};
use crate::host::Sending;
use crate::wire::Packet;

/// What a tunnel has besides under SCC.
#[derive(Default)]
pub(crate) struct Stack {
    /// Its flows' slots and labels. Some may have ended since the last tick.
    flows: Vec<(u32, Label)>,
    /// When its turns at the NIC so far end, in virtual time.
    pub finish: f64,
}

impl Lane {
    fn transfer(&self, control: &Control) -> Transfer {
        let (deadline, max_rate) = (self.deadline, control.fabric.line_rate);
        Transfer {
            remaining: self.remaining,
            purpose: Purpose { class: 0, start: Time::ZERO, task: None, deadline, max_rate },
        }
    }

    fn take_place(&mut self, control: &Control, objective: Objective, now: Time) {
        if control.settings.scc.in_tunnel {
            self.rank = self.rank >> Packet::RANK_BITS << Packet::RANK_BITS
                | objective.rank(now, &self.transfer(control));
        }
    }
}

impl Shim<'_> {
    /// A flow has started. Its tunnel's weight does not wait for the next tick.
    pub(super) fn declare(&mut self, now: Time, flow: (u32, Label), lane: &mut Lane) {
        let (Policy { control, tenancy, .. }, tunnel) =
            (self.policy, &mut self.tunnels[lane.tunnel as usize]);
        let objective = tenancy.division(tunnel.key.division).0.objective;
        tunnel.stack.iter_mut().for_each(|stack| stack.flows.push(flow));
        lane.take_place(control, objective, now);
        let reference = objective.reference(control, now, std::iter::once(lane.transfer(control)), 0);
        tunnel.reference += reference;
        self.entities[tunnel.entity as usize].reference += reference;
        self.scale(lane.tunnel as usize);
        self.version = self.version.wrapping_add(1);
    }

    /// Equation 6.4.
    fn scale(&mut self, index: usize) {
        let (Policy { tenancy, directory, .. }, tunnel) = (self.policy, &mut self.tunnels[index]);
        let (entity, (division, _)) =
            (&mut self.entities[tunnel.entity as usize], tenancy.division(tunnel.key.division));
        let weight = directory.read().weights[usize::from(division.tenant)] * division.part;
        tunnel.weight =
            tunnel.reference * entity.weights.scale(weight, entity.reference.max(tunnel.reference));
        entity.allocator.set_tunnel_weight(tunnel.id, tunnel.weight);
    }

    /// The start of a decision slot: takes stock of each tunnel's flows.
    pub(super) fn review(&mut self, now: Time, senders: &mut Slab<Sending>) {
        let Policy { control, tenancy, .. } = self.policy;
        self.entities.iter_mut().for_each(|(_, entity)| entity.reference = 0.0);
        for (_, tunnel) in &mut self.tunnels {
            let (Some(stack), objective) =
                (&mut tunnel.stack, tenancy.division(tunnel.key.division).0.objective)
            else {
                continue;
            };
            stack.flows.retain(|&(slot, label)| {
                let sending = senders.get_mut(slot as usize).filter(|sending| sending.end.label == label);
                sending
                    .and_then(|it| it.lane.as_mut())
                    .map(|lane| lane.take_place(control, objective, now))
                    .is_some()
            });
            let lane = |slot: u32, label| {
                senders.get(slot as usize).filter(|it| it.end.label == label)?.lane.as_ref()
            };
            let flows =
                stack.flows.iter().filter_map(|&(slot, label)| Some(lane(slot, label)?.transfer(control)));
            tunnel.reference = objective.reference(control, now, flows, tunnel.queue.packets.len());
            self.entities[tunnel.entity as usize].reference += tunnel.reference;

            let packets = tunnel.queue.packets.make_contiguous();
            for queued in packets.iter_mut() {
                queued.rank = lane(queued.slot, queued.packet.label()).map_or(queued.rank, |lane| lane.rank);
            }
            packets.sort_by_key(|queued| queued.rank);
        }
        for index in 0..self.tunnels.capacity() {
            if self.tunnels.get(index).is_some_and(|tunnel| tunnel.reference > 0.0) {
                self.scale(index);
            }
        }
    }
}
