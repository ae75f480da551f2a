//! TCP's sender: the window, loss recovery and the retransmission timer.

mod opening;
mod reordering;
mod steering;

use std::sync::Arc;

use tidegate_congestion::{Ack, AnyController, Cause, Congestion, Control, Controller, Path};
use tidegate_units::random::Seed;
use tidegate_units::{Rate, Time};

use self::reordering::Tolerance;
use super::prr::Prr;
use super::rto::Rto;
use super::scoreboard::{Delivery, Scoreboard};
use crate::pacer::Pacer;
use crate::segment::{Extent, widen};
use crate::{Kind, Progress, Sack, Segment, SenderState, Tcp, Window};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Stage {
    SynDue,
    SynSent,
    ConfirmDue,
    /// Only for a subflow that joins.
    ConfirmSent,
    Established,
    /// Established, with a probe for a lost tail to send.
    ProbeDue,
    FinDue,
    FinSent,
    LastAckDue,
    Done,
    GaveUp,
}

pub(crate) struct Sender<C = AnyController> {
    config: Arc<Tcp>,
    extent: Extent,
    stage: Stage,
    board: Scoreboard,
    controller: C,
    control: Control,
    /// The window in whole segments, and the lower of the pacing rate and the cap.
    window: u64,
    pace: Option<Rate>,
    /// The congestion event being answered, until all below `recover` is acknowledged.
    episode: Option<Cause>,
    recover: u64,
    prr: Prr,
    /// The round ends when this segment is acknowledged.
    round_end: u64,
    /// Segments below this were sent with the window in full use.
    window_used_until: u64,
    rto: Rto,
    rto_at: Time,
    /// RACK's timer.
    early_at: Time,
    /// Absent if the threshold for loss is fixed.
    tolerance: Option<Box<Tolerance>>,
    is_joining: bool,
    retries: u8,
    /// When it last sent a SYN, a FIN or a probe.
    asked_at: Time,
    rate: Option<Rate>,
    pacer: Pacer,
    seed: Seed,
    pub progress: Progress,
}

impl<C: Controller> Sender<C> {
    pub fn new(
        config: &Arc<Tcp>,
        extent: Extent,
        rate: Option<Rate>,
        path: &Path,
        seed: Seed,
        start: impl FnOnce(&mut Control) -> C,
    ) -> Self {
        let mut control = Control::new(config.initial_window.into());
        let mut sender = Self {
            config: Arc::clone(config),
            extent,
            stage: if config.handshake { Stage::SynDue } else { Stage::Established },
            board: Scoreboard::default(),
            controller: start(&mut control),
            control,
            window: 1,
            pace: None,
            episode: None,
            recover: 0,
            prr: Prr::default(),
            round_end: 0,
            window_used_until: 0,
            rto: Rto::new(config.min_rto, path.base_rtt),
            rto_at: Time::NEVER,
            early_at: Time::NEVER,
            tolerance: Tolerance::new(config),
            is_joining: false,
            retries: 0,
            asked_at: Time::ZERO,
            rate,
            pacer: Pacer::default(),
            seed,
            progress: Progress::default(),
        };
        sender.obey();
        sender
    }

    #[inline]
    pub fn state(&self) -> SenderState {
        match self.stage {
            Stage::Done => SenderState::Done,
            Stage::GaveUp => SenderState::GaveUp,
            _ => SenderState::Open,
        }
    }

    #[inline(always)]
    pub fn on_reply(&mut self, now: Time, reply: Segment, sack: Option<&Sack>) {
        match (self.stage, reply.kind) {
            (Stage::Established, Kind::Ack | Kind::EchoAck) => self.on_ack(now, reply, sack),
            (Stage::ProbeDue, Kind::Ack | Kind::EchoAck) => {
                self.stage = Stage::Established;
                self.on_unusual_ack(now, reply, sack);
            }
            _ => self.on_other_reply(now, reply.kind),
        }
    }

    #[inline(always)]
    fn on_ack(&mut self, now: Time, reply: Segment, sack: Option<&Sack>) {
        let first = self.board.first();
        if sack.is_none()
            && let Some(delivery) = self.board.acknowledge_one(reply.seq, &self.extent)
        {
            return self.on_delivery(now, reply.kind, first, delivery, false);
        }
        self.on_unusual_ack(now, reply, sack);
    }

    #[inline(never)]
    fn on_unusual_ack(&mut self, now: Time, reply: Segment, sack: Option<&Sack>) {
        let (first, mut delivery) = (self.board.first(), Delivery::default());
        self.board.acknowledge(widen(reply.seq, first), &self.extent, &mut delivery);
        let found_loss = sack.is_some_and(|sack| self.on_sack(sack, &mut delivery));
        self.progress.reordered += u64::from(delivery.reordered);
        if delivery.segments > 0 {
            self.on_delivery(now, reply.kind, first, delivery, found_loss);
        }
        if sack.is_some_and(Sack::reports_duplicate) {
            self.on_duplicate();
        }
    }

    /// An ACK has reported something new. `first` was the first outstanding segment before it.
    #[inline(always)]
    fn on_delivery(&mut self, now: Time, kind: Kind, first: u64, delivery: Delivery, found_loss: bool) {
        let rtt = delivery.rtt(now);
        if let Some(rtt) = rtt {
            self.rto.on_sample(rtt);
        }
        let has_advanced = self.board.first() > first;
        if has_advanced {
            self.on_progress(now);
        }
        let found_loss = found_loss || (self.tolerance.is_some() && self.weigh(now, &{ delivery }));

        let marked = kind == Kind::EchoAck;
        let cause = match self.episode {
            None | Some(Cause::Mark) if self.board.has_lost() => Some(Cause::Loss),
            None if marked => Some(Cause::Mark),
            _ => None,
        };
        let ends_round = self.board.first() > self.round_end;
        if ends_round {
            self.round_end = self.board.next();
        }
        let ack = Ack {
            now,
            segments: delivery.segments,
            bytes: delivery.bytes,
            marked_bytes: if marked { delivery.bytes } else { 0 },
            rtt,
            smoothed_rtt: self.rto.smoothed_rtt(),
            ends_round,
            // RFC 3042 section 2: duplicate ACKs release data, but leave the window as it is.
            may_grow: has_advanced
                && cause.is_none()
                && !self.is_reducing()
                && first < self.window_used_until,
        };
        if ack.segments > 2 && self.config.fabric.merges_for.is_some() {
            self.on_merged_ack(ack);
        } else {
            self.controller.on_ack(&ack, &mut self.control);
        }
        self.obey();
        if let Some(cause) = cause {
            self.begin_episode(now, cause, self.episode.is_some());
        }
        if self.is_reducing() {
            let repairs_arrive = has_advanced && !found_loss;
            self.prr.on_ack(delivery.segments.into(), self.board.pipe(), self.window, repairs_arrive);
            // RFC 6675 section 5, step 4.3: the first retransmission does not wait.
            self.prr.quota = self.prr.quota.max((cause == Some(Cause::Loss)).into());
        }
    }

    /// Controllers grow by at most two segments an ACK (RFC 3465). Linux lifts that limit for ACKs of merged segments.
    #[inline(never)]
    fn on_merged_ack(&mut self, mut ack: Ack) {
        while ack.segments > 0 {
            let segments = ack.segments.min(2);
            let [bytes, marked_bytes] =
                [ack.bytes, ack.marked_bytes].map(|all| all * u64::from(segments) / u64::from(ack.segments));
            let is_last = segments == ack.segments;
            let part = Ack {
                segments,
                bytes,
                marked_bytes,
                rtt: ack.rtt.filter(|_| is_last),
                ends_round: ack.ends_round && is_last,
                ..ack
            };
            self.controller.on_ack(&part, &mut self.control);
            ack = Ack {
                segments: ack.segments - segments,
                bytes: ack.bytes - bytes,
                marked_bytes: ack.marked_bytes - marked_bytes,
                ..ack
            };
        }
    }

    /// Returns whether the blocks revealed a new loss.
    fn on_sack(&mut self, sack: &Sack, delivery: &mut Delivery) -> bool {
        let first = self.board.first();
        for &(start, end) in sack.blocks() {
            self.board.sack(widen(start, first)..widen(end, first), &self.extent, delivery);
        }
        self.board.note_highest();
        self.tolerance.is_none()
            && self.config.reorder_threshold.is_some_and(|threshold| self.board.detect_loss(threshold))
    }

    /// The cumulative acknowledgement moved.
    #[inline(always)]
    fn on_progress(&mut self, now: Time) {
        self.retries = 0;
        // RFC 6298 sections 5.2 and 5.3.
        self.rto_at = if self.board.flight() == 0 { Time::NEVER } else { now + self.rto.current() };
        // RFC 3168 section 6.1.2: marks on data sent before a cut must not cause another.
        if self.board.first() >= self.recover + u64::from(self.episode == Some(Cause::Mark)) {
            self.episode = None;
        }
        if self.board.first() == self.extent.segments {
            self.close();
        }
    }

    fn begin_episode(&mut self, now: Time, cause: Cause, repeat: bool) {
        let event = Congestion { now, cause, flight: self.board.flight(), repeat };
        if let (Some(tolerance), Some(threshold)) = (&mut self.tolerance, self.config.reorder_threshold) {
            tolerance.on_episode(cause, repeat, self.control.window, threshold);
        }
        self.controller.on_congestion(&event, &mut self.control);
        self.obey();
        (self.episode, self.recover) = (Some(cause), self.board.next());
        self.prr = Prr::start(self.board.flight());
    }

    /// Whether PRR, rather than the window, decides what is sent.
    #[inline]
    fn is_reducing(&self) -> bool {
        matches!(self.episode, Some(Cause::Mark | Cause::Loss))
    }

    /// Takes up what the controller has decided.
    #[inline(always)]
    fn obey(&mut self) {
        // The cap keeps what is outstanding well within half the wire's sequence space.
        self.window = (self.control.window as i32).clamp(1, 1 << 24) as u64;
        self.pace = match (self.rate, self.control.pacing) {
            (Some(cap), Some(pacing)) => Some(cap.min(pacing)),
            (cap, pacing) => cap.or(pacing),
        };
    }

    /// Returns whether the retransmission timer expired.
    pub fn on_timeout(&mut self, now: Time, left_host: impl Fn(Time) -> Time) -> bool {
        if self.early_at <= now {
            self.on_early_timeout(now, &left_host);
        }
        if self.control.timer.take_if(|at| *at <= now).is_some() {
            self.controller.on_timer(now, &mut self.control);
            self.obey();
            // Time must move, whatever the controller asks for.
            self.control.timer = self.control.timer.map(|at| at.max(now + Time::nanos(1)));
        }
        if !self.is_overdue(now, left_host) {
            return false;
        }
        // RFC 5681 section 3.1: only a segment's first timeout lowers the threshold.
        let repeat = self.retries > 0;
        self.retry(now);
        match self.stage {
            Stage::Established | Stage::ProbeDue => self.presume_lost(now, repeat),
            stage => self.stage = stage.again(),
        }
        true
    }

    /// Whether the retransmission timer has expired.
    pub fn is_overdue(&mut self, now: Time, left_host: impl FnOnce(Time) -> Time) -> bool {
        if self.rto_at > now {
            return false;
        }
        // A packet cannot be late before it has left the host. With none in flight, a retransmission is
        // itself waiting for the host's queue.
        let oldest_sent = self
            .board
            .first_sent()
            .map_or(self.asked_at, |sent| if self.board.pipe() == 0 { now } else { sent });
        self.rto_at = left_host(oldest_sent).min(now) + self.rto.current();
        self.rto_at <= now
    }

    /// Counts an expiry as a retry, and gives up after the last.
    pub fn retry(&mut self, now: Time) {
        self.progress.on_stall(now.since(self.rto.current()), now, self.retries > 0);
        self.wait_again(now, true);
        if self.retries == self.config.max_retries {
            self.give_up();
        } else {
            self.retries += 1;
        }
    }

    pub fn give_up(&mut self) {
        (self.stage, self.rto_at, self.early_at) = (Stage::GaveUp, Time::NEVER, Time::NEVER);
    }

    /// Counts an expiry and sets the timer (RFC 6298 sections 5.5 and 5.6).
    pub fn wait_again(&mut self, now: Time, backs_off: bool) {
        self.progress.timeouts += 1;
        let draw = || self.seed.numbered(self.progress.timeouts);
        self.rto_at = now + if backs_off { self.rto.back_off(draw()) } else { self.rto.current() };
    }

    /// Everything in flight is to be sent again, as after a timeout.
    pub fn presume_lost(&mut self, now: Time, repeat: bool) {
        self.begin_episode(now, Cause::Timeout, repeat);
        self.board.lose_all();
        self.early_at = Time::NEVER;
        if self.stage == Stage::ProbeDue {
            self.stage = Stage::Established;
        }
    }

    pub fn window(&self) -> Window {
        Window {
            segments: self.control.window,
            in_flight: self.board.pipe(),
            smoothed_rtt: self.rto.smoothed_rtt(),
        }
    }

    #[inline]
    pub fn prefetch(&self) -> u64 {
        self.board.prefetch() ^ self.control.window.to_bits() ^ self.rto.current().0 ^ self.prr.quota
    }

    #[inline]
    pub fn poll_timeout(&self) -> Time {
        self.rto_at.min(self.early_at).min(self.control.timer.unwrap_or(Time::NEVER))
    }

    /// Whether it has a segment to send, when it may.
    #[inline]
    pub fn has_data(&self) -> bool {
        self.board.has_lost() || self.board.next() < self.extent.segments
    }

    #[inline]
    pub fn ready_at(&self) -> Time {
        if self.stage != Stage::Established {
            return if self.stage.has_segment_due() { Time::ZERO } else { Time::NEVER };
        }
        let pipe = self.board.pipe();
        let has_room = if self.is_reducing() { self.prr.quota > 0 || pipe == 0 } else { pipe < self.window };
        if !has_room || !self.has_data() {
            return Time::NEVER;
        }
        self.pace.map_or(Time::ZERO, |rate| self.pacer.ready_at(rate))
    }

    #[inline(always)]
    pub fn transmit(&mut self, now: Time) -> Segment {
        if self.stage != Stage::Established {
            return self.transmit_other(now);
        }
        // RFC 6675 `NextSeg`, rules 1 and 2. Rules 3 and 4 are optional and left out.
        let seq = if self.board.has_lost() {
            let seq = self.board.resend(now);
            self.on_resent(now, seq);
            seq
        } else {
            self.board.send_new(now)
        };
        let segment = self.extent.segment(Kind::Data, seq);
        self.prr.on_sent();
        self.pacer.on_sent(now, segment.bytes);
        // RFC 7661: a window held back by the NIC or by pacing must not grow without end. As in Linux's
        // slow start, half of it in flight counts as use.
        if 2 * self.board.pipe() >= self.window {
            self.window_used_until = self.board.next();
        }
        self.start_timer(now);
        segment
    }

    fn on_resent(&mut self, now: Time, seq: u64) {
        self.progress.retransmits += 1;
        self.tolerance.iter_mut().for_each(|tolerance| tolerance.on_resent(now, seq));
    }

    /// RFC 6298 section 5.1.
    #[inline]
    fn start_timer(&mut self, now: Time) {
        if self.rto_at == Time::NEVER {
            self.rto_at = now + self.rto.current();
            if self.tolerance.is_some() {
                self.early_at = self.probe_due(now);
            }
        }
    }
}
