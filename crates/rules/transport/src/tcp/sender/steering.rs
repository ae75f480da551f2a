//! What a scheme or an MPTCP connection that wraps the sender may ask of it.

use tidegate_congestion::{Cause, Control, Controller};
use tidegate_units::Time;

use super::{Rto, Sender, Stage};
use crate::segment::widen;
use crate::{Kind, Segment};

impl<C: Controller> Sender<C> {
    #[inline]
    pub fn is_established(&self) -> bool {
        self.stage == Stage::Established
    }

    /// Whether it is open, and not yet closing.
    #[inline]
    pub fn carries_data(&self) -> bool {
        matches!(self.stage, Stage::Established | Stage::ProbeDue)
    }

    /// Whether it would send even without new data.
    #[inline]
    pub fn has_segment_of_its_own(&self) -> bool {
        self.stage.has_segment_due() || self.board.has_lost()
    }

    /// The segments that it has sent, from the first that is not acknowledged in order.
    #[inline]
    pub fn outstanding(&self) -> std::ops::Range<u64> {
        self.board.first()..self.board.next()
    }

    /// Those of them that are not SACKed.
    pub fn missing(&self) -> impl Iterator<Item = u64> {
        self.board.missing()
    }

    #[inline]
    pub fn controller(&self) -> &C {
        &self.controller
    }

    #[inline]
    pub fn in_flight(&self) -> u64 {
        self.board.pipe()
    }

    /// When the first outstanding segment was sent, if any segment is in flight.
    pub fn oldest_sent(&self) -> Option<Time> {
        self.board.first_sent().filter(|_| self.in_flight() > 0)
    }

    #[inline]
    pub fn smoothed_rtt(&self) -> Time {
        self.rto.smoothed_rtt()
    }

    pub fn full_bytes(&self) -> u16 {
        self.extent.framing.full_bytes()
    }

    /// The payload from the segment `seq` on. Like the next two, it is `None` for an endless flow.
    #[inline]
    pub fn bytes_from(&self, seq: u32) -> Option<u64> {
        self.extent.payload_from(widen(seq, self.board.first()))
    }

    #[inline]
    pub fn unacknowledged_bytes(&self) -> Option<u64> {
        self.extent.payload_from(self.board.first())
    }

    /// What it has never sent, and about what it must send again.
    #[inline]
    pub fn bytes_to_send(&self) -> Option<u64> {
        self.extent.payload_from(self.board.next() - self.board.lost())
    }

    /// Reads the memory that a timeout needs, and returns something that depends on all of it.
    #[inline]
    pub fn prefetch_timeout(&self) -> u64 {
        let times = [
            self.poll_timeout(),
            self.asked_at,
            self.rto.current(),
            self.board.first_sent().unwrap_or_default(),
        ];
        let counts = [
            self.progress.timeouts,
            self.board.first(),
            self.extent.segments,
            self.retries.into(),
            self.window,
            self.transmissions().into(),
        ];
        times
            .map(|time| time.0)
            .into_iter()
            .chain(counts)
            .fold(self.control.window.to_bits(), |sum, word| sum ^ word)
    }

    /// Changes its controller or what that has decided.
    #[inline]
    pub fn steer(&mut self, change: impl FnOnce(&mut C, &mut Control)) {
        change(&mut self.controller, &mut self.control);
        self.obey();
    }

    /// Whether it is recovering from a timeout.
    pub fn has_timed_out(&self) -> bool {
        self.episode == Some(Cause::Timeout)
    }

    /// Lets the window decide again, without waiting for the glide down to it.
    pub fn end_reduction(&mut self) {
        self.episode = self.episode.filter(|_| !self.is_reducing());
    }

    /// A segment without payload.
    pub fn bare(&self, kind: Kind) -> Segment {
        Segment { kind, seq: self.board.first() as u32, bytes: self.extent.framing.ack_bytes() }
    }

    /// A probe, which it times.
    pub fn probe(&mut self, now: Time) -> Segment {
        self.asked_at = now;
        self.start_timer(now);
        Segment { seq: self.transmissions(), ..self.bare(Kind::Probe) }
    }

    fn transmissions(&self) -> u32 {
        (self.board.next() + self.progress.retransmits) as u32
    }

    /// Whether `reply` echoes a probe that followed all of its data, while some of that is still unacknowledged.
    #[inline]
    pub fn reveals_loss(&self, reply: Segment) -> bool {
        reply.kind == Kind::ProbeAck && reply.seq == self.transmissions() && self.in_flight() > 0
    }

    /// Makes the timeout always its least.
    pub fn fix_timeout(&mut self) {
        self.rto.fix();
    }

    /// Starts its timeout afresh, since its packets will now wait very differently.
    pub fn set_min_rto(&mut self, now: Time, min_rto: Time, base_rtt: Time) {
        self.rto = Rto::new(min_rto, base_rtt);
        if self.rto_at != Time::NEVER {
            self.rto_at = now + self.rto.current();
        }
    }

    /// The receiver can be reached: forgets the retries, and times only what is in flight.
    pub fn restart_timer(&mut self, now: Time) {
        if self.is_established() {
            self.rto.end_back_off();
            self.rto_at = if self.in_flight() == 0 { Time::NEVER } else { now + self.rto.current() };
            self.retries = 0;
        }
    }
}
