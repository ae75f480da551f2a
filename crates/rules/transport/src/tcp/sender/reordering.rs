//! Telling loss from reordering, as Linux does: by a threshold that adapts, or by time (RACK-TLP, RFC 8985). Both hear of
//! needless retransmissions from the receiver (D-SACK, RFC 2883), and then take back their cut (RFC 3708).

use std::collections::VecDeque;

use tidegate_congestion::{Cause, Controller};
use tidegate_units::Time;

use super::{Delivery, Sender, Stage};
use crate::{Kind, LossDetection, Segment, Steering, Tcp};

/// Linux's `tcp_max_reordering`.
const MAX_THRESHOLD: u32 = 300;
/// The recoveries for which a wider reordering window is kept (section 6.2, step 4).
const PERSISTENCE: u8 = 16;

pub(super) struct Tolerance {
    threshold: u32,
    least_rtt: Time,
    /// How far behind the latest segment that had been sent twice was, when it arrived.
    suspect_depth: u32,
    /// The window before the last cut for a loss, and how many retransmissions since may have been needed.
    undo: Option<(f64, u64)>,
    rack: Option<Rack>,
}

#[derive(Default)]
struct Rack {
    /// When the most recently sent of the delivered segments was sent, and its round trip.
    sent: Time,
    rtt: Time,
    has_seen_reordering: bool,
    /// The quarters of a round trip that the reordering window has grown by, and the recoveries that this still lasts.
    widening: (u64, u8),
    /// It grows once a round, until this segment is acknowledged.
    widened_until: u64,
    /// Retransmissions in the order of sending.
    resent: VecDeque<(u64, Time)>,
    /// Whether the timer is for a segment's reordering window, and not for a probe.
    awaits_straggler: bool,
    has_probed: bool,
}

impl Tolerance {
    pub fn new(config: &Tcp) -> Option<Box<Self>> {
        let (detection, threshold) = (config.loss_detection, config.reorder_threshold?);
        let rack = (detection == LossDetection::Rack && !matches!(config.steering, Steering::Scheme(_)))
            .then(Rack::default);
        (detection != LossDetection::Fixed)
            .then(|| Box::new(Self { threshold, least_rtt: Time::NEVER, suspect_depth: 0, undo: None, rack }))
    }

    fn allow_for(&mut self, depth: u32) {
        match &mut self.rack {
            Some(rack) => rack.has_seen_reordering = true,
            None => self.threshold = self.threshold.max((depth + 1).min(MAX_THRESHOLD)),
        }
    }

    pub fn on_resent(&mut self, now: Time, seq: u64) {
        self.undo.iter_mut().for_each(|(_, doubtful)| *doubtful += 1);
        self.rack.iter_mut().for_each(|rack| rack.resent.push_back((seq, now)));
    }

    /// A `window` is about to be cut. `threshold` is the configured one.
    pub fn on_episode(&mut self, cause: Cause, repeat: bool, window: f64, threshold: u32) {
        self.undo = (cause == Cause::Loss && !repeat).then_some((window, 0));
        if cause == Cause::Timeout {
            self.threshold = threshold;
        }
        if let Some(Rack { widening: (quarters, lasts), .. }) = &mut self.rack {
            *lasts = lasts.saturating_sub(u8::from(cause != Cause::Mark));
            *quarters *= u64::from(*lasts > 0);
        }
    }
}

impl<C: Controller> Sender<C> {
    /// Learns from what an ACK has reported. Returns whether that reveals a loss.
    #[inline(never)]
    pub(super) fn weigh(&mut self, now: Time, delivery: &Delivery) -> bool {
        let Some(tolerance) = &mut self.tolerance else { return false };
        tolerance.least_rtt = tolerance.least_rtt.min(delivery.rtt(now).unwrap_or(Time::NEVER));
        // Section 6.2, step 2: an answer this soon is to an earlier copy.
        let is_for_latest_copy =
            now - delivery.latest_sent >= tolerance.least_rtt.min(self.rto.smoothed_rtt());
        let Delivery { depth, resent_depth, .. } = *delivery;
        if depth > 0 || (resent_depth > 0 && !is_for_latest_copy) {
            tolerance.allow_for(if is_for_latest_copy { depth } else { depth.max(resent_depth) });
        }
        if resent_depth > 0 {
            tolerance.suspect_depth = resent_depth;
        }
        let Some(rack) = &mut tolerance.rack else { return self.board.detect_loss(tolerance.threshold) };
        if is_for_latest_copy {
            (rack.sent, rack.rtt) = (rack.sent.max(delivery.latest_sent), now - delivery.latest_sent);
        }
        rack.has_probed = false;
        self.detect_by_time(now)
    }

    /// The receiver has had a segment twice.
    pub(super) fn on_duplicate(&mut self) {
        let Some(tolerance) = &mut self.tolerance else { return };
        tolerance.allow_for(tolerance.suspect_depth);
        if let Some(rack) = tolerance.rack.as_mut().filter(|rack| self.board.first() >= rack.widened_until) {
            (rack.widening, rack.widened_until) = ((rack.widening.0 + 1, PERSISTENCE), self.board.next());
        }
        let Some((window, doubtful)) = &mut tolerance.undo else { return };
        *doubtful = doubtful.saturating_sub(1);
        if *doubtful == 0 && !self.board.has_lost() {
            self.controller.on_false_alarm(*window, &mut self.control);
            (tolerance.undo, self.episode) = (None, None);
            self.obey();
        }
    }

    /// Section 6.2, steps 4 and 5. Returns whether it found a loss, and sets the timer.
    fn detect_by_time(&mut self, now: Time) -> bool {
        let Some(Tolerance { rack: Some(rack), threshold, least_rtt, .. }) = self.tolerance.as_deref_mut()
        else {
            return false;
        };
        let is_recovering = matches!(self.episode, Some(Cause::Loss | Cause::Timeout));
        let window =
            if !rack.has_seen_reordering && (is_recovering || self.board.sacked_above() >= *threshold) {
                Time::ZERO
            } else {
                (*least_rtt / 4 * (1 + rack.widening.0)).min(self.rto.smoothed_rtt())
            };
        let (pipe, patience) = (self.board.pipe(), rack.rtt + window);
        let mut straggler = self.board.detect_loss_by(rack.sent, |sent| sent + patience <= now);
        while let Some(&(seq, sent)) = rack.resent.front() {
            if self.board.is_on_its_way_again(seq, sent) {
                if sent >= rack.sent {
                    break;
                } else if sent + patience > now {
                    straggler = straggler.min(sent);
                    break;
                }
                self.board.lose_again(seq);
            }
            rack.resent.pop_front();
        }
        rack.awaits_straggler = straggler != Time::NEVER;
        self.early_at = if rack.awaits_straggler { straggler + patience } else { self.probe_due(now) };
        self.board.pipe() < pipe
    }

    /// Section 7.2: when to probe for the loss of a tail, if nothing happens after `now`.
    pub(super) fn probe_due(&self, now: Time) -> Time {
        let may_probe = self.tolerance.iter().flat_map(|it| &it.rack).any(|rack| !rack.has_probed);
        if !may_probe
            || self.board.flight() == 0
            || matches!(self.episode, Some(Cause::Loss | Cause::Timeout))
        {
            return Time::NEVER;
        }
        let held_back = self.config.ack_delay.filter(|_| self.board.flight() == 1).unwrap_or_default();
        now + self.rto.smoothed_rtt() * 2 + self.config.fabric.merges_for.unwrap_or_default() + held_back
    }

    /// RACK's timer has fired.
    #[cold]
    pub(super) fn on_early_timeout(&mut self, now: Time, left_host: impl Fn(Time) -> Time) {
        self.early_at = Time::NEVER;
        let Some(Tolerance { rack: Some(rack), .. }) = self.tolerance.as_deref() else { return };
        if self.stage != Stage::Established {
        } else if !rack.awaits_straggler {
            let last_left = self.board.last_sent().map_or(now, |sent| left_host(sent).clamp(sent, now));
            match self.probe_due(last_left) {
                due if due <= now => self.stage = Stage::ProbeDue,
                due => self.early_at = due,
            }
        } else if self.detect_by_time(now) {
            if matches!(self.episode, None | Some(Cause::Mark)) {
                self.begin_episode(now, Cause::Loss, self.episode.is_some());
            }
            self.prr.quota = self.prr.quota.max(1);
        }
    }

    /// Section 7.3: new data if there is any, or else the last segment again.
    pub(super) fn probe_tail(&mut self, now: Time) -> Segment {
        let seq = if self.board.next() < self.extent.segments {
            self.board.send_new(now)
        } else {
            let seq = self.board.resend_last(now);
            self.on_resent(now, seq);
            seq
        };
        self.tolerance.iter_mut().flat_map(|it| &mut it.rack).for_each(|rack| rack.has_probed = true);
        (self.stage, self.rto_at) = (Stage::Established, now + self.rto.current());
        self.extent.segment(Kind::Data, seq)
    }
}
