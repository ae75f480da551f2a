//! Routing that moves a flow from path to path: spraying (Dixit et al., INFOCOM 2013), flowlets (LetFlow, NSDI 2017) and
//! Presto's flowcells (SIGCOMM 2015).

use tidegate_units::Time;
use tidegate_units::random::{Seed, mix};

use crate::routing::Router;
use crate::{Network, Packet, Routing};

/// A switch remembers this many flows for each port. Those that hash alike share an entry, as in hardware.
const ENTRIES_PER_PORT: usize = 64;
const MAX_ENTRIES: usize = 1 << 16;
/// A flowlet's entry has its last packet's time above its draw.
const DRAW_BITS: u32 = 16;

enum Rule {
    Random,
    /// Each flow's count of packets.
    RoundRobin(Box<[u16]>),
    Flowlet {
        gap_nanos: u64,
        table: Box<[u64]>,
    },
    /// Moves on once in so many cells, since the tiers below have that many ways to take first.
    Flowcell {
        stride: u32,
    },
}

/// One switch's choices.
pub(super) struct Spreader {
    rule: Rule,
    seed: u64,
    draws: u64,
}

impl Spreader {
    /// `None` for a switch that keeps each flow on one path.
    pub fn new(network: &Network, switch: u32, seed: Seed) -> Option<Self> {
        let (topology, config) = (network.topology(), network.config(switch));
        let entries = (topology.ports(switch).len() * ENTRIES_PER_PORT).next_power_of_two().min(MAX_ENTRIES);
        let rule = match config.routing {
            Routing::Ecmp | Routing::SinglePath => return None,
            Routing::Spray => Rule::Random,
            Routing::RoundRobin => Rule::RoundRobin(vec![0; entries].into()),
            Routing::Flowlet => {
                Rule::Flowlet { gap_nanos: config.flowlet_gap.as_nanos(), table: vec![0; entries].into() }
            }
            Routing::Flowcell => {
                let below =
                    topology.tiers()[1..topology.tier_of(switch)].iter().filter(|_| topology.is_layered());
                let ways = below.map(|tier| topology.uplinks(tier.nodes.start).len() as u32);
                Rule::Flowcell { stride: ways.fold(1, u32::saturating_mul) }
            }
        };
        Some(Self { rule, seed: seed.0, draws: 0 })
    }

    /// Which of `count` equal choices a packet takes.
    #[inline]
    pub fn choose<B>(&mut self, now: Time, packet: &Packet<B>, count: u32, router: &Router) -> u32 {
        let place = |entries: usize| (mix(packet.key() ^ self.seed) >> 32) as usize & (entries - 1);
        let scaled = |draw: u64| ((draw % (1 << DRAW_BITS) * u64::from(count)) >> DRAW_BITS) as u32;
        self.draws += 1;
        let draw = || mix(self.seed.wrapping_add(self.draws));
        match &mut self.rule {
            Rule::Random => (((draw() >> 32) * u64::from(count)) >> 32) as u32,
            Rule::RoundRobin(counts) => {
                let sent = &mut counts[place(counts.len())];
                *sent = sent.wrapping_add(1);
                (u32::from(*sent) + router.choose(count, packet.key())) % count
            }
            Rule::Flowlet { gap_nanos, table } => {
                let (entry, stamp) = (&mut table[place(table.len())], (now.as_nanos() + 1) << DRAW_BITS);
                let idle = stamp.wrapping_sub(*entry >> DRAW_BITS << DRAW_BITS) >> DRAW_BITS;
                let chosen = if *entry == 0 || idle > *gap_nanos { draw() } else { *entry };
                *entry = stamp | (chosen % (1 << DRAW_BITS));
                scaled(chosen)
            }
            Rule::Flowcell { stride } => {
                (router.choose(count, packet.label().to(packet.address())) + packet.entropy() / *stride)
                    % count
            }
        }
    }
}
