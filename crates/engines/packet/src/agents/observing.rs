//! Observers of MPTCP at switches: what they see, drop and slip in.

use std::collections::BTreeMap;

use tidegate_fabric::Visit;
use tidegate_multipath::eavesdropper::{Eavesdropper, Tactic};
use tidegate_transport::Kind;
use tidegate_units::Time;
use tidegate_units::random::Seed;

use crate::annex::{Annexed, Annexes};
use crate::outcome::Amount;
use crate::wire::{Body, Packet};

/// Someone at a switch who reads the options of the MPTCP packets that pass it.
#[derive(Clone, Debug)]
pub struct Onlooker {
    /// The switch.
    pub switch: u32,
    /// What it does from each time on, in order.
    pub steps: Vec<Step>,
    /// How often it makes an estimate, and repeats a forgery.
    pub interval: Time,
}

/// What an [`Onlooker`] does until its next step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Step {
    /// From when.
    pub at: Time,
    /// What it forges.
    pub tactic: Tactic,
    /// The part of MPTCP's data packets that it drops.
    pub drop: f64,
}

/// One connection that has passed an observer.
pub(crate) struct Followed {
    pub eavesdropper: Eavesdropper,
    /// One of its packets, by which to find it.
    pub sample: Packet,
    /// A bit for each subflow whose data has passed.
    pub subflows: u32,
    /// What each subflow had brought when it was last accounted for.
    pub brought: Vec<u64>,
    forged_at: Option<Time>,
}

pub(crate) struct Post<'a> {
    pub onlooker: &'a Onlooker,
    /// By label.
    pub connections: BTreeMap<u32, Followed>,
    seed: Seed,
    draws: u64,
}

impl<'a> Post<'a> {
    pub fn new(onlooker: &'a Onlooker, seed: Seed) -> Self {
        let seed = seed.named("observers").numbered(onlooker.switch.into());
        Self { onlooker, connections: BTreeMap::new(), seed, draws: 0 }
    }

    /// Returns whether the packet goes on. Forgeries count as `sent`.
    pub fn on_passing(
        &mut self,
        packet: &Packet,
        visit: &mut Visit<'_, Body>,
        annexes: &Annexes,
        sent: &mut Amount,
    ) -> bool {
        if Annexed::of(packet) != Some(Annexed::Subflow) {
            return true;
        }
        let (Onlooker { steps, interval, .. }, now) = (self.onlooker, visit.now);
        let step = steps[..steps.partition_point(|step| step.at <= now)].last().copied().unwrap_or_default();
        let (header, kind) = (annexes.peek_header(packet), packet.body.kind());
        let followed = self.connections.entry(packet.label().0).or_insert_with(|| Followed {
            eavesdropper: Eavesdropper::default(),
            sample: *packet,
            subflows: 0,
            brought: Vec::new(),
            forged_at: None,
        });
        followed.eavesdropper.see(header.subflow, &header.options);
        if kind == Some(Kind::Data) {
            (followed.subflows, self.draws) = (followed.subflows | 1 << header.subflow, self.draws + 1);
            return self.seed.numbered(self.draws).fraction() >= step.drop;
        }
        // It copies an ACK for the addresses and the sequence numbers.
        if kind == Some(Kind::Ack)
            && followed.forged_at.is_none_or(|at| at < step.at || at + *interval <= now)
        {
            followed.forged_at = Some(now);
            for options in followed.eavesdropper.forge(step.tactic) {
                let (forged, sack) =
                    (header.forged(options), header.sack.map_or(0, |sack| sack.option_bytes()));
                let bytes =
                    packet.bytes() - sack - u16::from(header.option_bytes) + u16::from(forged.option_bytes);
                let body = Body::new(packet.body.slot(), Kind::Ack, packet.body.seq()).on_subflow();
                let body = annexes.subflows.attach(packet.label(), body, forged);
                sent.count(bytes);
                let copy = Packet::new(packet.address(), packet.label(), bytes, packet.class(), false, body);
                visit.send(visit.way_out, copy.with_more_entropy(packet.entropy()));
            }
        }
        true
    }
}
