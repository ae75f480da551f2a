//! An output port: a queue in front of one direction of a link.
//!
//! A FIFO knows when a packet will leave as soon as it accepts it, so it schedules the arrival at the next node
//! at once and remembers only sizes (`eager`). So does the first of several classes, and any port whose link is
//! free. Other packets are held until their turn (`held`). A general port, such as one that can fail, holds all
//! that wait. Both ways give the same results where both apply.

mod config;
mod discipline;
mod eager;
mod held;
mod meter;
mod tail;

pub(crate) use config::Depth;
pub use config::{Ecn, MAX_BUFFER_BYTES, MarkAt, QueueConfig};
pub use discipline::Discipline;
pub use meter::PortUse;
use tidegate_units::{ByteTime, Time};

use self::config::Marker;
use self::held::Held;
use self::meter::{Meter, Tally};
use self::tail::Tail;
use crate::schedule::{Address, Layout, Outbox};
use crate::{Network, Packet, Payload, SharedBuffer};

/// What a port did with a packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    /// It starts onto the link at this time.
    Leaves(Time),
    /// It waits, and [`Port::wake`] will report when it goes.
    Held,
    /// It is in the outbox's list of losses.
    Dropped,
}

/// The memory that a node's ports draw on. It counts the bytes that wait, and those that a port has not
/// yet noticed leaving.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C)]
pub struct Pool {
    /// How far that count is below `peak`.
    pub(crate) headroom: i64,
    pub(crate) peak: u64,
    pub(crate) shared: Option<SharedBuffer>,
}

impl Pool {
    #[inline]
    fn bytes(&self) -> u64 {
        (self.peak as i64 - self.headroom) as u64
    }

    /// Whether a shared buffer, if there is one, takes `count` packets into a queue with `ahead` waiting.
    #[inline]
    fn admits(&self, bytes: u16, ahead: Depth, count: u64) -> bool {
        self.shared.is_none_or(|shared| {
            let earlier = (count - 1) * u64::from(bytes);
            let free = (shared.bytes - self.bytes()).saturating_sub(earlier);
            u64::from(bytes) <= free
                && ((u64::from(ahead.bytes()) + earlier) as f64) < shared.alpha * free as f64
        })
    }

    /// Makes the present count the peak, and returns the old one.
    pub(crate) fn reset_peak(&mut self) -> u64 {
        std::mem::replace(self, Self { headroom: 0, peak: self.bytes(), ..*self }).peak
    }
}

/// One output port. The fields that every packet touches fill its first two cache lines.
#[repr(C, align(64))]
pub struct Port<B> {
    busy_until: Time,
    byte_time: ByteTime,
    delay: Time,
    peer: Address,
    /// What has joined the eager queue, less `left`, is its depth.
    joined: Depth,
    left: Depth,
    /// How far `joined` can go without a new peak, a drop or a mark.
    calm: Depth,
    /// The bytes of `joined` at each of its counts of packets. Empty for a general port, which thus never takes
    /// the quick way.
    notes: Box<[u32]>,
    tally: Tally,
    /// What `held` holds.
    backlog: Depth,
    /// The classes below this wait the eager way.
    eager_classes: u8,
    held: Option<Box<Held<B>>>,
    /// Up to this depth, `tail` has nothing to say unless the pool is shared, and `tally` cannot overflow.
    safe: Depth,

    meter: Box<Meter>,
    tail: Box<Tail>,
    peak: Depth,
    marks: u64,
    marker: Marker,
    /// At a rate that needs it: a figure that changes when the queue empties, and when the first packet not
    /// forgotten starts if it has not.
    known_start: Option<Box<(u64, Time)>>,
}

impl<B: Payload> Port<B> {
    /// The port numbered `port`. It uses `token` for its timer, if it needs one.
    pub fn new(network: &Network, layout: &Layout, port: u32, token: u32) -> Self {
        let topology = network.topology();
        let (node, peer) = (topology.owner(port), topology.peer(port));
        let config = network.queue(port);
        let config = QueueConfig { ecn: if layout.has_marks { config.ecn } else { Ecn::Off }, ..config };
        let is_general = config.mark_at == MarkAt::Dequeue || layout.must_hold(topology, port);
        let held = (is_general || config.classes > 1 || config.discipline != Discipline::Fifo)
            .then(|| Box::new(Held::new(&config, is_general, layout.timer(node, token))));
        let byte_time = ByteTime::new(topology.link(port).rate);
        let tail = Box::new(Tail::new(&config, network.seed().named("dropping").numbered(port.into())));
        let marker = Marker::new(config.ecn, network.seed().named("marking").numbered(port.into()));
        Self {
            busy_until: Time::ZERO,
            byte_time,
            delay: network.hop(port).delay,
            peer: layout.arrival(peer.node, peer.port - topology.ports(peer.node).start),
            joined: Depth::default(),
            left: Depth::default(),
            calm: Depth::default(),
            notes: Box::default(),
            tally: Tally::default(),
            meter: Box::default(),
            backlog: Depth::default(),
            eager_classes: held.as_ref().map_or(Packet::<B>::CLASSES, |held| held.eager_classes()),
            held,
            safe: tail.safe_depth(config.largest_packet).min(Tally::depth_limit(byte_time)),
            tail,
            peak: Depth::default(),
            marks: 0,
            marker,
            known_start: None,
        }
    }

    pub(crate) fn can_hold(&self) -> bool {
        self.held.is_some()
    }

    #[inline]
    fn eager_depth(&self) -> Depth {
        self.joined - self.left
    }

    /// An upper bound, until the port [settles](Port::settle).
    #[inline]
    fn depth(&self) -> Depth {
        self.eager_depth() + self.backlog
    }

    /// Whether `packet` may try [`Port::admit_quickly`].
    #[inline(always)]
    pub(crate) fn may_be_eager(&self, now: Time, packet: &Packet<B>) -> bool {
        ((packet.class() < self.eager_classes) | !self.is_busy(now)) & !self.has_backlog()
    }

    #[inline(always)]
    fn is_busy(&self, now: Time) -> bool {
        self.busy_until > now
    }

    /// Hands a packet to a port that shares no memory with others, and whose timer calls [`Port::wake`].
    #[inline(always)]
    pub fn offer(&mut self, now: Time, packet: Packet<B>, ticket: u32, out: &mut Outbox<B>) -> Admission {
        if (self.held.is_none() || self.may_be_eager(now, &packet))
            && let Some(start) = self.admit_quickly(now, packet.bytes(), &mut Pool::default())
        {
            self.transmit(start, packet, out);
            return Admission::Leaves(start);
        }
        // The address of a copy is taken, so that on the way above the packet can stay in registers.
        self.offer_exactly(now, &mut std::hint::black_box(packet), ticket, out)
    }

    #[inline(never)]
    fn offer_exactly(
        &mut self,
        now: Time,
        packet: &mut Packet<B>,
        ticket: u32,
        out: &mut Outbox<B>,
    ) -> Admission {
        let admission = self.admit_exactly(now, packet, ticket, &mut Pool::default(), out);
        match admission {
            Admission::Leaves(start) => self.transmit(start, *packet, out),
            Admission::Held => self.set_timer(out),
            Admission::Dropped => {}
        }
        admission
    }

    /// Whether the pool may refuse a packet. If so, every port of the pool must [`Port::settle`], and the
    /// packet must go to [`Port::admit_exactly`].
    #[inline]
    pub(crate) fn may_lack_shared_room(&self, bytes: u16, pool: &Pool) -> bool {
        !pool.admits(bytes, self.depth(), 2)
    }

    /// Queues, marks or drops a packet. If it is known to leave, the caller must [`Port::occupy`] the link.
    #[inline(always)]
    pub(crate) fn admit_exactly(
        &mut self,
        now: Time,
        packet: &mut Packet<B>,
        ticket: u32,
        pool: &mut Pool,
        out: &mut Outbox<B>,
    ) -> Admission {
        if self.held.is_some() {
            self.admit_held(now, packet, ticket, pool, out)
        } else {
            self.admit_eager(now, packet, pool, out)
        }
    }

    /// Lets go of every packet that has started onto the link by `now`.
    #[inline(always)]
    pub(crate) fn settle(&mut self, now: Time, pool: &mut Pool, out: &mut Outbox<B>) {
        self.advance(now, pool, out, |_, _, _| {});
        self.retire(now, pool);
    }

    /// The bytes that wait at a port that shares no memory with others.
    pub fn queued_bytes(&mut self, now: Time) -> u32 {
        self.retire(now, &mut Pool::default());
        self.depth().bytes()
    }

    /// If not, a packet of `bytes` certainly fits.
    #[inline]
    pub(crate) fn may_be_full(&self, bytes: u16, pool: &Pool) -> bool {
        self.depth().with(bytes).exceeds(self.safe) || self.may_lack_shared_room(bytes, pool)
    }

    pub(crate) fn is_down(&self) -> bool {
        self.held.as_ref().is_some_and(|held| held.is_down)
    }

    /// How much of its room for `packet` a settled port has used: 1 if it would drop it, or else less.
    pub(crate) fn fill(&self, now: Time, packet: &Packet<B>, pool: &Pool) -> f64 {
        let ahead = match &self.held {
            Some(held) if held.is_down => return 1.0,
            _ if self.is_free(now) => return 0.0,
            Some(held) if packet.class() >= self.eager_classes => held.queue.depth_for(packet),
            _ => self.eager_depth(),
        };
        self.tail.fill(packet.bytes(), ahead, pool)
    }

    /// A packet that was meant for this port goes another way, and is marked for it.
    pub(crate) fn on_detour(&mut self, packet: &mut Packet<B>) {
        self.tail.detours += 1;
        self.marks += u64::from(packet.mark_if(true));
    }

    /// Whether to drop a packet that finds `ahead` waiting in its class.
    #[inline]
    fn is_dropped(&mut self, now: Time, bytes: u16, ahead: Depth, pool: &Pool) -> bool {
        (ahead.with(bytes).exceeds(self.safe) || pool.shared.is_some())
            && self.tail.drops(now, bytes, ahead, pool, self.byte_time)
    }

    /// Takes the link from `start`, and says when and where the packet arrives.
    #[inline(always)]
    pub(crate) fn occupy(&mut self, start: Time, bytes: u16) -> (Time, Address) {
        self.busy_until = start + self.byte_time.of(bytes);
        (self.busy_until + self.delay, self.peer)
    }

    #[inline(always)]
    pub(crate) fn transmit(&mut self, start: Time, packet: Packet<B>, out: &mut Outbox<B>) {
        let (at, to) = self.occupy(start, packet.bytes());
        out.sent.push((at, to, packet));
    }

    /// Empties the counters of the quick way, and says how long they can now go without that.
    pub fn fold_tally(&mut self) -> Time {
        self.meter.absorb(std::mem::take(&mut self.tally));
        Tally::lifetime(self.byte_time)
    }

    /// The packets and the bytes that wait. It is exact just after [`Port::take_use`].
    pub fn queue(&self) -> (u32, u32) {
        (self.depth().packets(), self.depth().bytes())
    }

    /// What the port did from the start of the run, or the last call, until just before `now`.
    pub fn take_use(&mut self, now: Time, pool: &mut Pool) -> PortUse {
        self.retire(now.since(Time(1)), pool);
        // The future of eager packets is counted already, and not even the past of held ones.
        let mut ahead = Meter::default();
        for (start, bytes) in self.waiting() {
            ahead.on_transmit(bytes);
            ahead.on_wait(bytes, start - now);
        }
        ahead.on_join(self.backlog, now);
        self.fold_tally();
        self.meter.settle_busy(self.byte_time, &ahead);
        let unsent = self.first_start().since(now);
        self.known_start = None;
        let peak = self.peak;
        self.set_peak(self.depth());
        let (marks, drops) = (std::mem::take(&mut self.marks), std::mem::take(&mut self.tail.drops));
        PortUse {
            peak_packets: peak.packets(),
            peak_bytes: peak.bytes(),
            marks,
            drops,
            detours: std::mem::take(&mut self.tail.detours),
            ..self.meter.take(ahead, unsent)
        }
    }
}
