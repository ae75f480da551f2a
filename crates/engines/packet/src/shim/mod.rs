//! The shim at one host, which drives the rules of `tidegate_sharing`: the sending ends of its tunnels, their receiving
//! ends, and its trackers. It shares nothing with other hosts but packets.

mod inbound;
mod notices;
mod pacer;
mod stacked;
mod tunnel;
mod turns;

use std::collections::BTreeMap;

use foldhash::HashMap;
use slab::Slab;
use tidegate_fabric::schedule::Layout;
use tidegate_sharing::tracker::{Member, Tracker};
use tidegate_sharing::{Allocator, Control};
use tidegate_units::Time;
use tidegate_units::random::Seed;

use self::inbound::Inbound;
pub(crate) use self::inbound::Mouth;
pub(crate) use self::notices::{Notice, Post};
pub(crate) use self::tunnel::{Lane, Queue, Stage, Tunnel};
use self::turns::Turns;
use crate::host::{End, Receiving, Sending, Timer};
use crate::tenancy::{Directory, Tenancy, Topic};
use crate::wire::Outbox;

/// What every shim of a run goes by.
#[derive(Clone, Copy)]
pub(crate) struct Policy<'a> {
    pub control: &'a Control,
    pub tenancy: &'a Tenancy,
    pub directory: &'a Directory,
}

/// A tunnel, as one of its two hosts knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Key {
    pub division: u16,
    /// The other host.
    pub peer: u32,
}

/// A division's presence on this host.
struct Entity {
    division: u16,
    allocator: Allocator,
    /// Its place in the count of its division's weights, and in that of its tenant's rates.
    weights: Member,
    rates: Member,
    /// Under SCC, the sum of the reference weights of its tunnels that count.
    reference: f64,
}

/// What every packet touches comes first.
#[repr(C, align(64))]
pub(crate) struct Shim<'a> {
    pub tunnels: Slab<Tunnel>,
    /// Grows whenever the allowances of several tunnels may have changed.
    version: u64,
    pub turns: Turns,
    host: u32,
    policy: Policy<'a>,
    entities: Slab<Entity>,
    by_division: HashMap<u16, u32>,
    by_key: HashMap<Key, u32>,
    inbound: Slab<Inbound>,
    inbound_by_key: HashMap<Key, u32>,
    /// The slots of the receivers that have counted packets since the last tick.
    counting: Vec<u32>,
    trackers: BTreeMap<Topic, Tracker>,
    /// How many tunnels it has ever opened.
    pub opened: u64,
    pub clock: Timer,
    /// Its ticks come this long after each whole period.
    phase: Time,
    seed: Seed,
}

impl<'a> Shim<'a> {
    pub fn new(policy: Policy<'a>, layout: &Layout, host: u32, seed: Seed) -> Self {
        let seed = seed.named("shims").numbered(host.into());
        Self {
            host,
            policy,
            entities: Slab::new(),
            by_division: HashMap::default(),
            tunnels: Slab::new(),
            by_key: HashMap::default(),
            inbound: Slab::new(),
            inbound_by_key: HashMap::default(),
            counting: Vec::new(),
            trackers: BTreeMap::new(),
            turns: Turns::new(policy.control, Timer::turns(layout, host)),
            version: 1,
            opened: 0,
            clock: Timer::tick(layout, host),
            phase: Time(seed.named("phase").0 % policy.control.period.0),
            seed,
        }
    }

    /// A flow will use the tunnel with `key`, which crosses `links`. Returns its index.
    pub fn attach<L: IntoIterator<Item = u64>>(
        &mut self,
        now: Time,
        key: Key,
        links: impl FnOnce() -> L,
    ) -> u32 {
        let index = match self.by_key.get(&key) {
            Some(&index) => index,
            None => {
                let entity = self.entity(now, key.division);
                let id = self.entities[entity as usize].allocator.open(self.policy.control, now, links());
                let index = self.tunnels.vacant_key() as u32;
                let (timer, seed) =
                    (self.clock.of_tunnel(index), self.seed.numbered(now.0 ^ u64::from(index)));
                self.tunnels.insert(Tunnel::new(self.policy, key, (entity, id), timer, seed));
                self.by_key.insert(key, index);
                self.opened += 1;
                index
            }
        };
        self.tunnels[index as usize].flows += 1;
        index
    }

    fn entity(&mut self, now: Time, division: u16) -> u32 {
        *self.by_division.entry(division).or_insert_with(|| {
            let Policy { control, tenancy, directory } = self.policy;
            let (own, tenant) = tenancy.division(division);
            if tenancy.is_stacked() || tenant.cap.is_some() {
                directory.add_source(own.tenant, self.host);
            }
            let (listing, member) =
                (directory.read(), Member::new(u64::from(division) << 32 | u64::from(self.host)));
            let mut allocator =
                Allocator::new(control, now, listing.weights[usize::from(own.tenant)] * own.part);
            let candidates = listing.sources[usize::from(own.tenant)].len();
            allocator.set_cap(tenant.cap.map(|cap| member.part_of(control, cap, candidates)));
            let entity = Entity { division, allocator, weights: member, rates: member, reference: 0.0 };
            self.turns.forgive(self.entities.vacant_key());
            self.entities.insert(entity) as u32
        })
    }

    /// A flow has left its tunnel.
    pub fn detach(&mut self, now: Time, index: u32) {
        let tunnel = &mut self.tunnels[index as usize];
        tunnel.flows -= 1;
        // What its last flow left behind is still sent, at the rate that it had.
        if tunnel.flows == 0 && std::mem::take(&mut tunnel.is_awake) {
            let entity = &mut self.entities[tunnel.entity as usize];
            self.version += u64::from(entity.allocator.is_divided(self.policy.control));
            entity.allocator.rest(now, tunnel.id);
            tunnel.stack.iter_mut().for_each(|stack| stack.flows.clear());
            entity.reference = (entity.reference - std::mem::take(&mut tunnel.counted)).max(0.0);
            tunnel.reference = 0.0;
        }
    }

    /// The flow of the sender in `slot` starts.
    pub fn on_start(&mut self, now: Time, slot: u32, senders: &mut Slab<Sending>, out: &mut Outbox) {
        let Sending { lane: Some(Lane { tunnel: index, .. }), end: End { label, .. }, .. } =
            senders[slot as usize]
        else {
            return;
        };
        let tunnel = &mut self.tunnels[index as usize];
        if !std::mem::replace(&mut tunnel.is_awake, true) {
            let allocator = &mut self.entities[tunnel.entity as usize].allocator;
            tunnel.pacer.grant(allocator.wake(self.policy.control, now, tunnel.id));
            self.version += u64::from(allocator.is_divided(self.policy.control));
            tunnel.version = 0;
        }
        if self.policy.tenancy.is_stacked() {
            self.declare(now, index, (slot, label), senders);
        }
        self.keep_ticking(now, out);
    }

    #[inline]
    fn keep_ticking(&mut self, now: Time, out: &mut Outbox) {
        if !self.clock.is_set() {
            let period = self.policy.control.period;
            let next = self.phase + period * ((now + period - self.phase).0 / period.0);
            self.clock.fire_by(next, now, out);
        }
    }

    /// Brings a tunnel's pacer up to date.
    #[inline]
    pub fn refresh(&mut self, now: Time, index: u32) -> &mut Tunnel {
        let tunnel = &mut self.tunnels[index as usize];
        if tunnel.version != self.version && tunnel.is_awake {
            let allowance =
                self.entities[tunnel.entity as usize].allocator.allowance(self.policy.control, tunnel.id);
            tunnel.pacer.set_rate(self.policy.control, now, allowance.rate);
            (tunnel.version, tunnel.is_blocked) = (self.version, allowance.is_blocked);
        }
        tunnel
    }

    /// A tunnel that waits for its pacer may now have less to wait.
    fn hasten(&mut self, now: Time, index: u32, out: &mut Outbox) {
        if self.tunnels[index as usize].stage == Stage::Paced {
            let tunnel = self.refresh(now, index);
            tunnel.timer.fire_by(if tunnel.is_blocked { now } else { tunnel.pacer.wake_at() }, now, out);
        }
    }

    /// A tunnel waits for room at the NIC. Entities take turns by weight, and under SCC so do their tunnels.
    pub fn line_up(&mut self, index: u32) {
        let tunnel = &self.tunnels[index as usize];
        let owner = if tunnel.stack.is_some() { index } else { tunnel.entity };
        self.turns.join(index, owner as usize, f64::from(tunnel.queue.next_bytes()) / tunnel.weight);
    }

    /// The directory has a new weight for a tenant.
    pub fn reweigh(&mut self, tenant: u16, weight: f64) {
        let tenancy = self.policy.tenancy;
        // SCC's next tick sees to it.
        if tenancy.is_stacked() {
            return;
        }
        let is_own = |division| tenancy.division(division).0.tenant == tenant;
        for (_, entity) in self.entities.iter_mut().filter(|(_, entity)| is_own(entity.division)) {
            entity.allocator.set_weight(weight);
        }
        self.tunnels
            .iter_mut()
            .filter(|(_, it)| is_own(it.key.division))
            .for_each(|(_, it)| it.weight = weight);
        self.version += 1;
    }

    /// Runs one period's rules, and frees what has long been idle.
    pub fn tick(
        &mut self,
        now: Time,
        (senders, receivers): (&mut Slab<Sending>, &mut Slab<Receiving>),
        post: &mut Post<'_>,
    ) {
        self.send_feedback(now, receivers, post);
        self.trackers.retain(|_, tracker| tracker.tick(now));
        for (_, tunnel) in self.tunnels.iter_mut().filter(|(_, tunnel)| tunnel.sent > 0) {
            self.entities[tunnel.entity as usize]
                .allocator
                .on_sent(tunnel.id, std::mem::take(&mut tunnel.sent));
        }
        if self.policy.tenancy.is_stacked() {
            self.review(now, senders);
        }
        for index in 0..self.entities.capacity() {
            if let Some(entity) = self.entities.get_mut(index) {
                let used = entity.allocator.tick(self.policy.control, now);
                self.report(now, index, used, post);
            }
        }
        self.free_idle(now);
        self.version += 1;
        for index in 0..self.tunnels.capacity() {
            if self.tunnels.contains(index) {
                self.hasten(now, index as u32, post.out);
            }
        }
        if self.tunnels.len() + self.inbound.len() + self.trackers.len() > 0 {
            self.keep_ticking(now, post.out);
        }
    }

    fn free_idle(&mut self, now: Time) {
        self.tunnels.retain(|_, tunnel| {
            let allocator = &mut self.entities[tunnel.entity as usize].allocator;
            let is_kept = tunnel.flows > 0
                || tunnel.stage != Stage::Empty
                || !allocator.has_expired(self.policy.control, tunnel.id);
            if !is_kept {
                allocator.close(now, tunnel.id);
                self.by_key.remove(&tunnel.key);
            }
            is_kept
        });
        self.entities.retain(|_, entity| {
            let is_kept = !entity.allocator.is_empty();
            if !is_kept {
                self.by_division.remove(&entity.division);
            }
            is_kept
        });
    }
}
