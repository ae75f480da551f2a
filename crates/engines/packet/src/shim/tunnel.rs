//! A tunnel's sending end: its queue, and each flow's part in that.

use std::collections::VecDeque;

use tidegate_sharing::TunnelId;
use tidegate_units::Time;
use tidegate_units::random::Seed;

use super::pacer::Pacer;
use super::stacked::Stack;
use super::{Key, Policy};
use crate::host::Timer;
use crate::wire::Packet;

/// What a tunnel waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stage {
    /// A packet.
    Empty,
    /// Its pacer.
    Paced,
    /// Its turn at the NIC.
    InLine,
}

/// What every packet touches comes first.
#[repr(C)]
pub(crate) struct Tunnel {
    pub queue: Queue,
    pub pacer: Pacer,
    pub timer: Timer,
    pub stage: Stage,
    pub is_blocked: bool,
    /// Whether a flow has started in it since it last had none.
    pub(super) is_awake: bool,
    /// That of its shim when its pacer was set, or 0 if that must be done again.
    pub(super) version: u64,
    /// The slot of the sender whose packet last left.
    pub last_slot: u32,
    /// The bytes of data in this period.
    pub sent: u64,
    /// What its turns at the NIC go by.
    pub(super) weight: f64,
    /// Its reference weight, and that again if it counts toward its division's.
    pub(super) reference: f64,
    pub(super) counted: f64,
    pub(super) stack: Option<Box<Stack>>,
    pub(super) key: Key,
    pub(super) entity: u32,
    pub(super) id: TunnelId,
    pub(super) flows: u32,
}

impl Tunnel {
    pub(super) fn new(
        policy: Policy<'_>,
        key: Key,
        (entity, id): (u32, TunnelId),
        timer: Timer,
        seed: Seed,
    ) -> Self {
        let (scc, is_stacked) = (policy.control.settings.scc, policy.tenancy.is_stacked());
        let (limit, mark_at) = if is_stacked { (scc.queue, scc.mark_at) } else { (0, u32::MAX) };
        Self {
            queue: Queue { packets: VecDeque::with_capacity(1), limit, mark_at },
            pacer: Pacer::new(seed),
            timer,
            stage: Stage::Empty,
            is_blocked: false,
            is_awake: false,
            version: 0,
            last_slot: 0,
            sent: 0,
            weight: policy.directory.read().weights
                [usize::from(policy.tenancy.division(key.division).0.tenant)],
            reference: 0.0,
            counted: 0.0,
            stack: is_stacked.then(Box::default),
            key,
            entity,
            id,
            flows: 0,
        }
    }
}

/// A packet in a tunnel.
#[derive(Clone, Copy)]
pub(crate) struct Queued {
    pub packet: Packet,
    /// Its sender's slot, and when that sent it.
    pub slot: u32,
    pub sent: Time,
    pub(super) rank: u32,
}

/// Packets in order of rank, and then of arrival. None is dropped: a full queue makes flows wait, as a socket would.
pub(crate) struct Queue {
    pub(super) packets: VecDeque<Queued>,
    /// From this length, a flow adds a packet only as one of its own leaves. Under Seawall that is always, and so flows take turns.
    limit: u32,
    mark_at: u32,
}

impl Queue {
    /// The switches' marks are for the tunnel. Its flows see only those that it makes here (SCC, section 6.2).
    #[inline]
    pub fn push(&mut self, now: Time, packet: Packet, slot: u32, lane: &mut Lane) {
        let ahead = match self.packets.back() {
            Some(last) if last.rank > lane.rank => {
                self.packets.partition_point(|other| other.rank <= lane.rank)
            }
            _ => self.packets.len(),
        };
        let queued = Queued {
            packet: packet.tunnelled(ahead >= self.mark_at as usize),
            slot,
            sent: now,
            rank: lane.rank,
        };
        if ahead == self.packets.len() {
            self.packets.push_back(queued);
        } else {
            self.packets.insert(ahead, queued);
        }
        lane.held += 1;
        lane.is_waiting = self.packets.len() >= self.limit as usize;
    }

    #[inline]
    pub fn pop(&mut self) -> Option<Queued> {
        self.packets.pop_front()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.packets.is_empty()
    }

    /// The size of the first packet, or 0.
    #[inline]
    pub fn next_bytes(&self) -> u16 {
        self.packets.front().map_or(0, |first| first.packet.bytes())
    }
}

/// One flow's part in its tunnel.
pub(crate) struct Lane {
    pub tunnel: u32,
    /// How many of its packets wait there.
    held: u32,
    /// Whether it has found the queue full, and so waits until one of them leaves.
    pub is_waiting: bool,
    pub(super) rank: u32,
    /// When the last packet that left was sent, when it left, and the longest that any has waited.
    last_sent: Time,
    last_left: Time,
    longest_wait: Time,
    /// Its payload, less that of each packet that has left.
    pub(super) remaining: Option<u64>,
    pub(super) deadline: Option<Time>,
}

impl Lane {
    #[inline]
    pub fn prefetch(&self) -> u64 {
        self.last_left.0
    }

    /// A flow of a later `class` waits for those of earlier ones.
    pub fn new(tunnel: u32, class: u8, bytes: Option<u64>, deadline: Option<Time>) -> Self {
        let [last_sent, last_left, longest_wait] = [Time::ZERO; 3];
        let rank = u32::from(class) << Packet::RANK_BITS;
        Self {
            tunnel,
            held: 0,
            is_waiting: false,
            rank,
            last_sent,
            last_left,
            longest_wait,
            remaining: bytes,
            deadline,
        }
    }

    #[inline]
    pub fn on_left(&mut self, now: Time, queued: &Queued, payload: u16) {
        self.is_waiting = false;
        (self.held, self.last_sent, self.last_left) = (self.held - 1, queued.sent, now);
        self.longest_wait = self.longest_wait.max(now - queued.sent);
        self.remaining = self.remaining.map(|bytes| bytes.saturating_sub(payload.into()));
    }

    /// When a packet that the flow sent at `sent` has left at the latest.
    pub fn left_by(&self, sent: Time) -> Time {
        if self.held > 0 && sent >= self.last_sent {
            Time::NEVER
        } else {
            self.last_left.min(sent + self.longest_wait)
        }
    }
}
