//! DIBS (Zarifis et al., EuroSys 2014): a packet that finds its port full goes to a neighbouring switch, which lends
//! its buffer.

use std::ops::Range;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_units::Time;
use tidegate_units::random::{Seed, mix};

use crate::port::{Pool, Port};
use crate::{Packet, Payload};

/// Which of the ports that lead to other switches, and have room, a detour takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DetourPolicy {
    /// Any, with equal chances.
    #[default]
    Random,
    /// The one with the fewest bytes waiting.
    LoadAware,
    /// The same for all of a flow's packets, while that has room.
    FlowBased,
    /// Any, and before the queue is full: with a chance that rises to 1 from 90% of the buffer for class 0, 80% for
    /// class 1, and so on.
    Probabilistic,
}

/// A packet that was sent another way.
#[derive(Clone, Copy, Debug)]
pub struct Detour<B> {
    /// When.
    pub at: Time,
    /// The switch that did it.
    pub switch: u32,
    /// The packet.
    pub packet: Packet<B>,
}

/// One switch's decisions.
pub(super) struct Detourer {
    policy: DetourPolicy,
    /// The ports that lead to other switches, among the shard's.
    trunks: Range<u32>,
    seed: Seed,
    draws: u64,
}

impl Detourer {
    pub fn new(policy: DetourPolicy, trunks: Range<u32>, seed: Seed) -> Self {
        Self { policy, trunks, seed, draws: 0 }
    }

    /// If not, [`Detourer::choose`] would leave the packet where it is.
    #[inline]
    pub fn may_detour<B: Payload>(&self, now: Time, packet: &Packet<B>, port: &Port<B>, pool: &Pool) -> bool {
        port.may_be_full(packet.bytes(), pool)
            || (self.policy == DetourPolicy::Probabilistic && !port.is_free(now))
    }

    /// The port to take in place of `wanted`, if any. `fill` tells how much of its room for the packet a port has
    /// used, with 1 for no room, and its waiting bytes.
    pub fn choose<B>(
        &mut self,
        packet: &Packet<B>,
        wanted: u32,
        mut fill: impl FnMut(u32) -> (f64, u32),
    ) -> Option<u32> {
        let (full, _) = fill(wanted);
        let onset = 0.9 - 0.1 * f64::from(packet.class());
        let is_early = self.policy == DetourPolicy::Probabilistic && full > onset;
        if full < 1.0 && !(is_early && self.draw().fraction() < (full - onset) / (1.0 - onset)) {
            return None;
        }
        let (first, count) = (self.trunks.start, self.trunks.len() as u64);
        let any = |word: u64| first + (((word >> 32) * count) >> 32) as u32;
        let from = |start: u32| (start..first + count as u32).chain(first..start);
        let mut waiting =
            |port| Some(port).filter(|&port| port != wanted).map(&mut fill).filter(|used| used.0 < 1.0);
        match self.policy {
            _ if count == 0 => None,
            DetourPolicy::FlowBased => from(any(mix(self.seed.0 ^ packet.label().to(packet.dst()))))
                .find(|&port| waiting(port).is_some()),
            DetourPolicy::LoadAware => {
                let loads = from(any(self.draw().0)).filter_map(|port| Some((waiting(port)?.1, port)));
                loads.min_by_key(|(bytes, _)| *bytes).map(|(_, port)| port)
            }
            // Most ports have room, so one guess usually does. If not, each gets a lot.
            DetourPolicy::Random | DetourPolicy::Probabilistic => {
                let (guess, lots) = (any(self.draw().0), self.draw());
                waiting(guess).map(|_| guess).or_else(|| {
                    from(first)
                        .filter(|&port| waiting(port).is_some())
                        .min_by_key(|&port| lots.numbered((port - first).into()).0)
                })
            }
        }
    }

    fn draw(&mut self) -> Seed {
        self.draws += 1;
        self.seed.numbered(self.draws)
    }
}
