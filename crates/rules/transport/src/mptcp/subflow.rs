//! One subflow's sender: a TCP, and the map from its segments to the connection's.

use std::collections::VecDeque;

use tidegate_congestion::coupled::{Coupled, Share};
use tidegate_congestion::{Ack, AnyController, Congestion, Control, Controller};
use tidegate_units::Time;

use super::Route;
use super::scheduler::{Brief, Standing};
use crate::segment::widen;
use crate::{Sack, Segment, SenderState, tcp};

pub(super) enum Steer {
    Coupled(Coupled),
    Alone(AnyController),
}

impl Steer {
    #[inline(always)]
    fn with(&mut self, call: impl FnOnce(&mut dyn Controller)) {
        match self {
            Self::Coupled(controller) => call(controller),
            Self::Alone(controller) => call(controller),
        }
    }
}

impl Controller for Steer {
    #[inline]
    fn on_ack(&mut self, ack: &Ack, control: &mut Control) {
        self.with(|controller| controller.on_ack(ack, control));
    }

    fn on_congestion(&mut self, event: &Congestion, control: &mut Control) {
        self.with(|controller| controller.on_congestion(event, control));
    }

    fn on_false_alarm(&mut self, window: f64, control: &mut Control) {
        self.with(|controller| controller.on_false_alarm(window, control));
    }

    fn on_timer(&mut self, now: Time, control: &mut Control) {
        self.with(|controller| controller.on_timer(now, control));
    }
}

pub(super) struct Subflow {
    /// Its stream is endless: the connection decides when there is data.
    pub tcp: tcp::Sender<Steer>,
    /// The connection's number for each of its outstanding segments.
    mappings: VecDeque<u64>,
    /// Under the redundant scheduler, the first of the connection's segments that it has not sent.
    pub next_data: u64,
    pub is_stalled: bool,
    pub route: Route,
}

impl Subflow {
    pub fn new(tcp: tcp::Sender<Steer>, route: Route) -> Self {
        Self { tcp, mappings: VecDeque::new(), next_data: 0, is_stalled: false, route }
    }

    #[inline]
    pub fn on_reply(&mut self, now: Time, reply: Segment, sack: Option<&Sack>) {
        self.tcp.on_reply(now, reply, sack);
        let outstanding = self.tcp.outstanding();
        while self.mappings.len() as u64 > outstanding.end - outstanding.start {
            self.mappings.pop_front();
        }
    }

    /// The connection's segment that goes in the one that it has just sent. A new one takes `fresh`; if that has none, as
    /// a probe may find, it repeats the last.
    #[inline]
    pub fn map(&mut self, seq: u32, fresh: impl FnOnce(&mut u64) -> Option<u64>) -> u64 {
        let first = self.tcp.outstanding().start;
        if let Some(&data) = self.mappings.get((widen(seq, first) - first) as usize) {
            return data;
        }
        let data = fresh(&mut self.next_data).or(self.mappings.back().copied()).unwrap_or_default();
        self.mappings.push_back(data);
        data
    }

    /// The connection's segments that it has sent and not heard of.
    pub fn missing(&self) -> impl Iterator<Item = u64> {
        let first = self.tcp.outstanding().start;
        self.tcp.missing().map(move |seq| self.mappings[(seq - first) as usize])
    }

    /// It may overlook a segment that it took over from another subflow, since those are out of order.
    pub fn has_sent(&self, data: u64) -> bool {
        self.mappings.binary_search(&data).is_ok()
    }

    /// Whether the connection, which has all below `acknowledged`, waits for it.
    pub fn holds_up(&self, acknowledged: u64) -> bool {
        self.missing().any(|data| data >= acknowledged) || (acknowledged == 0 && !self.tcp.carries_data())
    }

    #[inline]
    pub fn brief(&self, is_backup: bool) -> Brief {
        let standing = match () {
            () if !self.tcp.carries_data() => Standing::Unusable,
            () if self.is_stalled => Standing::Stalled,
            () if is_backup => Standing::Backup,
            () => Standing::Regular,
        };
        Brief {
            ready_at: self.tcp.ready_at(),
            rtt: self.tcp.smoothed_rtt(),
            standing,
            has_own: self.tcp.has_segment_of_its_own(),
        }
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.tcp.state() == SenderState::Open
    }

    /// Its share, if its coupled controller wants a new increase.
    #[inline]
    pub fn stale_share(&self) -> Option<Share> {
        let Steer::Coupled(coupled @ Coupled { per_round: None, .. }) = self.tcp.controller() else {
            return None;
        };
        let (window, between_losses) = (self.tcp.window(), coupled.between_losses());
        Some(Share {
            window: window.segments,
            rounds: 1.0 / window.smoothed_rtt.0.max(1) as f64,
            between_losses,
        })
    }

    pub fn set_increase(&mut self, per_round: f64) {
        self.tcp.steer(|steer, _| {
            if let Steer::Coupled(coupled) = steer {
                coupled.per_round = Some(per_round);
            }
        });
    }
}
