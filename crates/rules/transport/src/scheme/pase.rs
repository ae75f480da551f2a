//! PASE's end-host transport: it follows its arbitrators' verdicts from queue to queue, drains before it moves up, and
//! probes while it is in the low ones.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_arbitration::pase::{
    Guidance, Leg, MESSAGE_BYTES, Mode, RateControl, Request, Rules, Source, Timing,
};
use tidegate_arbitration::{Order, Purpose};
use tidegate_congestion::{Algorithm, dctcp};
use tidegate_units::{Invalid, Rate, Time};

use super::probing::{Patience, Probing};
use super::{Needs, Scheduled, Scheme, Setup, Stamp, Stamped};
use crate::settings::check_time;
use crate::{Framing, Kind, Progress, Sack, Segment, SenderState, Tcp, Transport, Window};

/// Early pruning lets the flows of this many queues go up.
const UNPRUNED_QUEUES: u8 = 2;
/// The paper's timeouts are 10 ms in the top queue and 200 ms below.
const LOW_RTO_FACTOR: u64 = 20;
/// A flow that has reached the top queue waits this many round trips for the packets that it left below, beyond the
/// lookahead in which the flow before it ends.
const DRAIN_ROUNDS: u64 = 3;
/// In requests. Those of n flows then take about ln(n) percent of a link.
const SPACING: u32 = 100;
/// Any less, and the requests of many flows would leave no room for their data.
const LEAST_SPACING: u32 = 16;
const PATIENCE: Patience = Patience { probe_from: 1, insist_after: 3, backs_off: true };

/// Who arbitrates.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Arbitration {
    /// Each link has its own arbitrator, at its lower end.
    #[default]
    Distributed,
    /// Only the sender's own link has one.
    Local,
    /// One arbitrator, beside the switch `centre`, has every link.
    Central,
}

/// PASE. Arbitrators give each flow a priority queue and a rate. Ports get 8 classes by default, of which background
/// traffic has the last to itself. Its data is ECN-capable by default.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Parameters {
    /// Which flows go first.
    pub order: Order,
    /// Who arbitrates.
    pub arbitration: Arbitration,
    /// The name of a switch; by default the first of the top tier.
    pub centre: Option<String>,
    /// Whether only the flows of the top two queues ask higher arbitrators.
    pub early_pruning: bool,
    /// Whether each rack arbitrates its own part of the links above its uplinks.
    pub delegation: bool,
    /// Whether verdicts set the window. If not, every flow is DCTCP in the queue that it is given.
    pub reference_rate: bool,
    /// Whether a flow sends a bare header to learn if its data was lost: after a timeout below the top queue, and when
    /// the end of its data is overdue. It also does on entering the last queue.
    pub probing: bool,
    /// Whether a flow far back in line asks less often, so that requests take only a few percent of a link.
    /// Without it they still never fill one.
    pub suppression: bool,
    /// Whether a flow that waits for one part of its path leaves the rest to less urgent flows.
    pub yielding: bool,
    /// A flow demands no more than would finish it in this many round trips. That lets the next one begin in time, since
    /// a verdict must be asked for, come back, and wait for the flow to drain.
    pub lookahead: f64,
    /// How often a flow asks; by default once in its base round trip.
    pub period: Option<Time>,
    /// How often a rack's part of a link is resized; by default once in the fabric's base round trip.
    pub resize_every: Option<Time>,
    /// The least timeout below the top queue; by default 20 times `min_rto`.
    pub low_rto: Option<Time>,
    /// How long an arbitrator may be silent before its flows fall back to DCTCP. By default, three round trips and twice
    /// the time to drain a full buffer, the latter up to 64 round trips.
    pub failure_after: Option<Time>,
    /// The weight of the latest round in DCTCP's alpha.
    pub g: f64,
    /// Alpha before the first round.
    pub initial_alpha: f64,
}

impl Default for Parameters {
    fn default() -> Self {
        let dctcp::Parameters { g, initial_alpha } = Default::default();
        Self {
            order: Order::default(),
            arbitration: Arbitration::default(),
            centre: None,
            early_pruning: true,
            delegation: true,
            reference_rate: true,
            probing: true,
            suppression: true,
            yielding: true,
            lookahead: 2.5,
            period: None,
            resize_every: None,
            low_rto: None,
            failure_after: None,
            g,
            initial_alpha,
        }
    }
}

impl Parameters {
    fn dctcp(&self) -> dctcp::Parameters {
        dctcp::Parameters { g: self.g, initial_alpha: self.initial_alpha }
    }

    fn source(&self, setup: &Setup<'_>, lowest: u8) -> Source {
        let (fabric, is_distributed) = (&setup.tcp.fabric, self.arbitration == Arbitration::Distributed);
        let legs: &'static [Leg] = match self.arbitration {
            // Within a rack the two hosts need nobody else.
            Arbitration::Distributed if setup.path.hops <= 2 => &[Leg::Local, Leg::Down],
            Arbitration::Distributed => &[Leg::Local, Leg::Up, Leg::Down],
            Arbitration::Local => &[Leg::Local],
            Arbitration::Central => &[Leg::Whole],
        };
        let rules = Rules {
            lowest,
            prune_from: if self.early_pruning && is_distributed {
                UNPRUNED_QUEUES.min(lowest)
            } else {
                u8::MAX
            },
            resize_every: (self.delegation && is_distributed)
                .then(|| self.resize_every.unwrap_or(fabric.base_rtt)),
            spacing_bytes: if self.suppression { SPACING } else { LEAST_SPACING }
                * u32::from(setup.transport.framing.header + MESSAGE_BYTES),
            naps: self.suppression,
            yields: self.yielding,
        };
        let timing = Timing {
            period: self.period.unwrap_or(setup.path.base_rtt),
            start_after: fabric.base_rtt * 2,
            patience: self.failure_after.unwrap_or(fabric.patience()),
            seed: setup.identity.seed.named("asking"),
        };
        Source::new(setup.identity.flow, legs, rules, timing)
    }
}

impl Scheme for Parameters {
    fn needs(&self) -> Needs {
        Needs { ecn: true, classes: true, agents: true, centre: self.centre.clone(), ..Needs::default() }
    }

    fn check(&self) -> Result<(), Invalid> {
        self.dctcp().check()?;
        Invalid::unless_within("lookahead", self.lookahead, 1.0..=100.0)?;
        check_time("period", self.period)?;
        check_time("resize_every", self.resize_every)?;
        check_time("low_rto", self.low_rto)?;
        check_time("failure_after", self.failure_after)
    }

    fn remarks(&self, tcp: &Tcp, _: &Transport, class: u8) -> Vec<String> {
        let remark =
            "PASE has only one priority queue here; raise switch.classes, or lower the group's priority.";
        (tcp.fabric.classes < class + 2).then(|| remark.into()).into_iter().collect()
    }

    fn start(&self, setup: &Setup<'_>) -> Box<dyn Scheduled> {
        let (purpose, min_rto) = (setup.purpose(), setup.tcp.min_rto);
        // A flow's queues run from its own class to the last that is not the background's.
        let last = setup.tcp.fabric.classes.saturating_sub(1).saturating_sub(purpose.class);
        let tcp = setup.sender(|control| RateControl::new(self.dctcp().start(setup.path, control)));
        let mut pase = Pase {
            inner: Probing::new(tcp),
            source: (!setup.identity.is_background).then(|| self.source(setup, last.max(1))),
            ask_at: Time::NEVER,
            is_asking: false,
            is_claiming: false,
            order: self.order,
            purpose,
            framing: setup.transport.framing,
            rtt: setup.path.base_rtt,
            lookahead: Time::from_secs_f64(self.lookahead * setup.path.base_rtt.as_secs_f64()),
            timeouts: (min_rto, self.low_rto.unwrap_or(min_rto * LOW_RTO_FACTOR).min(Time::secs(60))),
            last,
            is_guided: self.reference_rate,
            probes: self.probing,
            given: None,
            queue: 0,
            drain_until: Time::NEVER,
            tail_due: Time::NEVER,
        };
        if pase.source.is_none() {
            pase.follow(purpose.start, 1, Mode::Unguided);
        }
        Box::new(pase)
    }
}

struct Pase {
    inner: Probing<RateControl>,
    /// Background flows have none.
    source: Option<Source>,
    ask_at: Time,
    /// Whether the source may have requests to send, or news that is yet to be heeded.
    is_asking: bool,
    is_claiming: bool,
    order: Order,
    purpose: Purpose,
    framing: Framing,
    rtt: Time,
    lookahead: Time,
    /// The least timeout in the top queue, and below it.
    timeouts: (Time, Time),
    /// The last queue that has a class of its own.
    last: u8,
    is_guided: bool,
    probes: bool,
    /// The queue that it has been given, and what sets its window there.
    given: Option<(u8, Mode)>,
    /// The queue that its packets use. It is later than the given one while they drain.
    queue: u8,
    drain_until: Time,
    /// When to probe for the last of its data, if that is all sent in the top queue.
    tail_due: Time,
}

impl Pase {
    fn heed_source(&mut self, now: Time) {
        let Some(source) = &self.source else { return };
        self.ask_at = source.next_ask();
        match source.guidance() {
            Guidance::Pending => {}
            Guidance::Fallback => self.follow(now, 0, Mode::Unguided),
            Guidance::Follow(verdict) => {
                let mode = match verdict.queue {
                    _ if !self.is_guided => Mode::Unguided,
                    0 => {
                        let bits = verdict.rate.min(self.purpose.max_rate).0 as f64 * self.rtt.as_secs_f64();
                        Mode::Top((bits / 8.0 / f64::from(self.framing.full_bytes())).ceil().max(1.0))
                    }
                    queue if queue < self.last => Mode::Intermediate,
                    _ => Mode::Lowest,
                };
                self.follow(now, verdict.queue, mode);
            }
        }
    }

    fn follow(&mut self, now: Time, queue: u8, mode: Mode) {
        let before = self.given.replace((queue, mode));
        if before == self.given {
            return;
        }
        let (tcp, was) = (&mut self.inner.tcp, before.map_or(0, |(queue, _)| queue));
        if (queue == 0) != (was == 0) {
            tcp.set_min_rto(now, if queue == 0 { self.timeouts.0 } else { self.timeouts.1 }, self.rtt);
            // Not in the paper: a packet that is stuck or lost below would otherwise keep the top queue idle.
            self.drain_until =
                if queue == 0 { now + self.lookahead + self.rtt * DRAIN_ROUNDS } else { Time::NEVER };
        }
        let is_stuck = queue < was && tcp.oldest_sent().is_some_and(|sent| sent + self.rtt * 2 < now);
        let enters_last = mode == Mode::Lowest && before.is_none_or(|(_, mode)| mode != Mode::Lowest);
        if self.probes && (is_stuck || enters_last) {
            self.inner.probe();
        }
        self.change_queue(now);
    }

    /// Moves down at once, but up only when nothing is left for its packets to overtake.
    fn change_queue(&mut self, now: Time) {
        let Some((queue, mode)) = self.given else { return };
        if queue < self.queue {
            if self.inner.tcp.in_flight() > 0 {
                return;
            }
            self.inner.resume(now);
            self.inner.tcp.end_reduction();
        }
        (self.queue, self.drain_until) = (queue, Time::NEVER);
        self.inner.tcp.steer(|rate, control| rate.guide(mode, control));
    }

    fn is_draining(&self) -> bool {
        self.given.is_some_and(|(queue, _)| queue < self.queue)
    }

    /// In the top queue, what has been sent needs no more of the link. Below, it may wait for long.
    fn remaining(&self) -> Option<u64> {
        match self.inner.tcp.state() {
            SenderState::Open if self.queue == 0 => self.inner.tcp.bytes_to_send(),
            SenderState::Open => self.inner.tcp.unacknowledged_bytes(),
            _ => Some(0),
        }
    }

    /// All that it can send, or for the end of a flow what that takes over the lookahead.
    fn demand(&self, remaining: Option<u64>) -> Rate {
        let wire_bits = 8.0 * f64::from(self.framing.full_bytes()) / f64::from(self.framing.mss);
        let needed = remaining
            .map(|bytes| Rate((bytes as f64 * wire_bits / self.lookahead.as_secs_f64()).ceil() as u64));
        needed.unwrap_or(Rate::MAX).min(self.purpose.max_rate)
    }

    fn may_ask(&self) -> bool {
        self.source.is_some()
            && (self.inner.tcp.is_established() || self.inner.tcp.state() != SenderState::Open)
    }
}

impl Scheduled for Pase {
    fn on_reply(&mut self, now: Time, reply: Segment, sack: Option<&Sack>) {
        self.inner.on_reply(now, reply, sack);
        if self.is_draining() {
            self.change_queue(now);
        }
    }

    fn on_timeout(&mut self, now: Time, left_host: &dyn Fn(Time) -> Time) {
        if self.drain_until <= now {
            self.inner.tcp.presume_lost(now, false);
            self.change_queue(now);
        }
        if self.tail_due <= now {
            self.tail_due = Time::NEVER;
            self.inner.probe();
        }
        let is_low = self.given.is_some_and(|(queue, _)| queue > 0);
        self.inner.on_timeout(now, left_host, (is_low && self.probes).then_some(PATIENCE));
        if self.is_draining() {
            self.change_queue(now);
        }
    }

    fn poll_request(&mut self, now: Time) -> Option<Request> {
        // It withdraws its claim once all is sent, and claims again if some of that is lost.
        if (self.ask_at <= now || self.is_claiming == (self.remaining() == Some(0))) && self.may_ask() {
            let remaining = self.remaining();
            let (urgency, demand) =
                (self.order.urgency(&self.purpose, remaining, now), self.demand(remaining));
            self.source.as_mut()?.ask(now, urgency, remaining.unwrap_or(u64::MAX), demand);
            (self.ask_at, self.is_asking, self.is_claiming) = (Time::NEVER, true, remaining != Some(0));
        }
        if !self.is_asking {
            return None;
        }
        let request = self.source.as_mut()?.poll_request();
        if request.is_none() {
            self.is_asking = false;
            self.heed_source(now);
        }
        request
    }

    fn on_answer(&mut self, now: Time, request: &Request) {
        let Some(source) = &mut self.source else { return };
        source.on_answer(request);
        self.is_asking = source.has_requests();
        if !self.is_asking {
            self.heed_source(now);
        }
    }

    fn transmit(&mut self, now: Time) -> Stamped {
        let (segment, goes_first) = self.inner.transmit(now);
        if segment.kind == Kind::Data {
            // Not in the paper. A flow that fits one window is gone before any verdict, and may have lost its tail to others
            // that did the same.
            let is_tail = self.probes && self.queue == 0 && !self.inner.tcp.has_data();
            self.tail_due = if is_tail { now + self.inner.tcp.smoothed_rtt() * 2 } else { Time::NEVER };
        }
        let class = if goes_first { 0 } else { self.purpose.class + self.queue.min(self.last) };
        Stamped { segment, class, stamp: Stamp::None }
    }

    fn ready_at(&self) -> Time {
        self.inner.ready_at(self.given.is_some_and(|(queue, _)| queue == self.queue))
    }

    fn poll_timeout(&self) -> Time {
        self.inner.tcp.poll_timeout().min(self.ask_at).min(self.drain_until).min(self.tail_due)
    }

    fn state(&self) -> SenderState {
        self.inner.tcp.state()
    }

    fn window(&self) -> Window {
        self.inner.tcp.window()
    }

    fn progress(&self) -> Progress {
        self.inner.tcp.progress
    }

    fn prefetch(&self) -> u64 {
        let next_ask = self.source.as_ref().map_or(self.ask_at, Source::next_ask);
        self.inner.tcp.prefetch_timeout() ^ self.purpose.max_rate.0 ^ self.lookahead.0 ^ next_ask.0
    }
}
