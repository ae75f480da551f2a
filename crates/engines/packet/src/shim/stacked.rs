//! SCC's private congestion control at one host: its tunnels' weights, and the order of their flows.

use std::ops::BitOr;

use slab::Slab;
use tidegate_arbitration::Purpose;
use tidegate_fabric::Label;
use tidegate_sharing::{Control, Objective, Transfer};
use tidegate_units::Time;

use super::{Entity, Lane, Policy, Shim, Tunnel};
use crate::host::Sending;
use crate::tenancy::Listing;
use crate::wire::Packet;

/// What a tunnel has besides under SCC.
#[derive(Default)]
pub(crate) struct Stack {
    /// Its flows' slots and labels. Some may have ended since the last tick.
    pub flows: Vec<(u32, Label)>,
}

impl Lane {
    fn transfer(&self, control: &Control) -> Transfer {
        let (deadline, max_rate) = (self.deadline, control.fabric.line_rate);
        Transfer {
            remaining: self.remaining,
            purpose: Purpose { class: 0, start: Time::ZERO, task: None, deadline, max_rate },
        }
    }

    /// Returns whether that is a new one.
    fn take_place(&mut self, control: &Control, objective: Objective, now: Time) -> bool {
        let (before, class) = (self.rank, self.rank >> Packet::RANK_BITS << Packet::RANK_BITS);
        self.rank = class | objective.rank(now, &self.transfer(control));
        self.rank != before
    }
}

/// The lane of a flow that is still open.
fn lane_of(senders: &mut Slab<Sending>, (slot, label): (u32, Label)) -> Option<&mut Lane> {
    senders.get_mut(slot as usize).filter(|sending| sending.end.label == label)?.lane.as_mut()
}

impl Tunnel {
    /// In-tunnel scheduling: sorts its packets by their flows' places as of now. A lone flow needs none.
    fn schedule(&mut self, control: &Control, objective: Objective, now: Time, senders: &mut Slab<Sending>) {
        let Some(stack) =
            self.stack.as_ref().filter(|it| it.flows.len() > 1 && control.settings.scc.in_tunnel)
        else {
            return;
        };
        let moves =
            |&flow| lane_of(senders, flow).is_some_and(|lane| lane.take_place(control, objective, now));
        if stack.flows.iter().map(moves).fold(false, BitOr::bitor) {
            let packets = self.queue.packets.make_contiguous();
            for queued in packets.iter_mut() {
                queued.rank = lane_of(senders, (queued.slot, queued.packet.label()))
                    .map_or(queued.rank, |lane| lane.rank);
            }
            packets.sort_by_key(|queued| queued.rank);
        }
    }
}

impl Shim<'_> {
    /// A flow has started. Its tunnel's weight does not wait for the next tick.
    pub(super) fn declare(&mut self, now: Time, index: u32, flow: (u32, Label), senders: &mut Slab<Sending>) {
        let (Policy { control, tenancy, .. }, tunnel) = (self.policy, &mut self.tunnels[index as usize]);
        let objective = tenancy.division(tunnel.key.division).0.objective;
        let (Some(stack), Some(lane)) = (&mut tunnel.stack, lane_of(senders, flow)) else { return };
        self.turns.forgive(index as usize);
        let reference = objective.reference(control, now, std::iter::once(lane.transfer(control)), 0);
        stack.flows.push(flow);
        if stack.flows.len() == 2 {
            tunnel.schedule(control, objective, now, senders);
        } else if control.settings.scc.in_tunnel {
            lane.take_place(control, objective, now);
        }
        tunnel.reference += reference;
        Self::count_toward_division(&mut self.entities[tunnel.entity as usize], tunnel);
        self.scale(index as usize, &self.policy.directory.read());
    }

    /// Adds a tunnel's reference weight to its entity's. In the paper all count, and then one that meets no congestion
    /// takes weight from those that do.
    fn count_toward_division(entity: &mut Entity, tunnel: &mut Tunnel) {
        let counted = if entity.allocator.is_contested(tunnel.id) { tunnel.reference } else { 0.0 };
        entity.reference =
            (entity.reference + counted - std::mem::replace(&mut tunnel.counted, counted)).max(counted);
    }

    /// Equation 6.4.
    fn scale(&mut self, index: usize, listing: &Listing) {
        let (Policy { tenancy, .. }, tunnel) = (self.policy, &mut self.tunnels[index]);
        let (entity, (division, _)) =
            (&mut self.entities[tunnel.entity as usize], tenancy.division(tunnel.key.division));
        let (tenant, own) =
            (usize::from(division.tenant), entity.reference + (tunnel.reference - tunnel.counted));
        let scale =
            entity.weights.scale(listing.weights[tenant] * division.part, own, listing.sources[tenant].len());
        tunnel.weight = tunnel.reference * scale;
        entity.allocator.set_tunnel_weight(tunnel.id, tunnel.weight);
        tunnel.version = 0;
    }

    /// The start of a decision slot: takes stock of each tunnel's flows.
    pub(super) fn review(&mut self, now: Time, senders: &mut Slab<Sending>) {
        let Policy { control, tenancy, .. } = self.policy;
        self.entities.iter_mut().for_each(|(_, entity)| entity.reference = 0.0);
        for (_, tunnel) in self.tunnels.iter_mut().filter(|(_, tunnel)| tunnel.is_awake) {
            let (Some(stack), objective) =
                (&mut tunnel.stack, tenancy.division(tunnel.key.division).0.objective)
            else {
                continue;
            };
            stack.flows.retain(|&flow| lane_of(senders, flow).is_some());
            let flows =
                stack.flows.iter().filter_map(|&flow| Some(lane_of(senders, flow)?.transfer(control)));
            tunnel.reference = objective.reference(control, now, flows, tunnel.queue.packets.len());
            tunnel.counted = 0.0;
            Self::count_toward_division(&mut self.entities[tunnel.entity as usize], tunnel);
            tunnel.schedule(control, objective, now, senders);
        }
        let listing = self.policy.directory.read();
        for index in 0..self.tunnels.capacity() {
            if self.tunnels.get(index).is_some_and(|tunnel| tunnel.reference > 0.0) {
                self.scale(index, &listing);
            }
        }
    }
}
