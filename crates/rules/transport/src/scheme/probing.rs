//! Timeouts for a flow that may only be waiting behind more urgent ones. It sends a bare header after its data, and
//! sends the data again only if that comes back alone.

use tidegate_congestion::Controller;
use tidegate_units::Time;

use crate::{Kind, Sack, Segment, tcp};

/// How a sender takes timeouts in a row.
#[derive(Clone, Copy)]
pub(super) struct Patience {
    /// From this one on, it probes instead of sending data again.
    pub probe_from: u32,
    /// Silence cannot tell a long wait from a cut link. After this many, probes go first in every queue, and only
    /// those count as retries.
    pub insist_after: u32,
    /// Whether the timeout doubles before that.
    pub backs_off: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Probe {
    None,
    Due { insists: bool },
    Sent,
}

pub(super) struct Probing<C> {
    pub tcp: tcp::Sender<C>,
    probe: Probe,
    timeouts: u32,
}

impl<C: Controller> Probing<C> {
    pub fn new(tcp: tcp::Sender<C>) -> Self {
        Self { tcp, probe: Probe::None, timeouts: 0 }
    }

    /// Sends no more data until it hears from the receiver.
    pub fn probe(&mut self) {
        self.probe = Probe::Due { insists: false };
    }

    /// Goes back to sending data.
    pub fn resume(&mut self, now: Time) {
        if self.probe != Probe::None || self.timeouts > 0 {
            (self.probe, self.timeouts) = (Probe::None, 0);
            self.tcp.restart_timer(now);
        }
    }

    #[inline]
    pub fn on_reply(&mut self, now: Time, reply: Segment, sack: Option<&Sack>) {
        self.tcp.on_reply(now, reply, sack);
        if self.tcp.reveals_loss(reply) {
            // The first timeout, if there was one that sent data again, has already lowered the threshold.
            self.tcp.presume_lost(now, self.tcp.has_timed_out());
        }
        self.resume(now);
    }

    /// Without `patience`, timeouts are TCP's.
    pub fn on_timeout(&mut self, now: Time, left_host: &dyn Fn(Time) -> Time, patience: Option<Patience>) {
        let Some(patience) = patience.filter(|_| self.tcp.is_established()) else {
            if self.tcp.on_timeout(now, left_host) {
                self.probe = Probe::None;
            }
            return;
        };
        let is_probing = self.probe != Probe::None;
        if !self.tcp.is_overdue(now, |sent| left_host(if is_probing { now } else { sent })) {
            return;
        }
        if self.timeouts > patience.insist_after {
            self.tcp.retry(now);
        } else {
            self.tcp.wait_again(now, patience.backs_off);
        }
        self.timeouts += 1;
        if is_probing || self.timeouts >= patience.probe_from {
            self.probe = Probe::Due { insists: self.timeouts > patience.insist_after };
        } else {
            self.tcp.presume_lost(now, self.timeouts > 1);
        }
    }

    /// When it next has a segment to send, if it `may_send` data.
    #[inline]
    pub fn ready_at(&self, may_send: bool) -> Time {
        match self.probe {
            _ if !self.tcp.is_established() => self.tcp.ready_at(),
            Probe::Due { .. } => Time::ZERO,
            Probe::None if may_send => self.tcp.ready_at(),
            Probe::None | Probe::Sent => Time::NEVER,
        }
    }

    /// The next segment, and whether it must go first in every queue.
    #[inline]
    pub fn transmit(&mut self, now: Time) -> (Segment, bool) {
        match self.probe {
            Probe::Due { insists } if self.tcp.is_established() => {
                self.probe = Probe::Sent;
                (self.tcp.probe(now), insists)
            }
            _ => {
                let segment = self.tcp.transmit(now);
                (segment, segment.kind != Kind::Data)
            }
        }
    }
}
