//! Opening and closing a connection.

use tidegate_congestion::Controller;
use tidegate_units::Time;

use super::{Sender, Stage};
use crate::{Kind, Segment};

impl<C: Controller> Sender<C> {
    /// Makes it a subflow that joins a connection, and so sends no data before its own ACK has been acknowledged.
    pub fn joining(self) -> Self {
        Self { is_joining: true, ..self }
    }

    /// Takes in a reply that is no ACK for data on an open connection.
    #[inline(never)]
    pub(super) fn on_other_reply(&mut self, now: Time, kind: Kind) {
        let stage = match (self.stage, kind) {
            (Stage::SynSent | Stage::SynDue, Kind::SynAck) => {
                self.on_syn_ack(now);
                Stage::ConfirmDue
            }
            (Stage::ConfirmSent, Kind::Ack | Kind::EchoAck) => Stage::Established,
            (Stage::FinSent | Stage::FinDue, Kind::FinAck) => Stage::LastAckDue,
            _ => return,
        };
        (self.stage, self.rto_at, self.retries) = (stage, Time::NEVER, 0);
    }

    fn on_syn_ack(&mut self, now: Time) {
        if self.retries == 0 {
            self.rto.on_sample(now - self.asked_at);
        } else {
            // RFC 5681 section 3.1: a lost SYN leaves a window of one segment.
            self.control.window = self.control.window.min(1.0);
            self.obey();
        }
    }

    /// All its data has arrived, by one way or another.
    #[inline(never)]
    pub fn close(&mut self) {
        self.stage = if self.config.teardown { Stage::FinDue } else { Stage::Done };
        self.board.clear();
        (self.rto_at, self.early_at, self.retries) = (Time::NEVER, Time::NEVER, 0);
    }

    /// The segment that a stage other than the established one has due.
    #[inline(never)]
    pub(super) fn transmit_other(&mut self, now: Time) -> Segment {
        let (kind, stage) = match self.stage {
            Stage::ProbeDue => return self.probe_tail(now),
            Stage::SynDue => (Kind::Syn, Stage::SynSent),
            Stage::ConfirmDue if self.is_joining => (Kind::Confirm, Stage::ConfirmSent),
            Stage::ConfirmDue => (Kind::Confirm, Stage::Established),
            Stage::FinDue => (Kind::Fin, Stage::FinSent),
            _ => (Kind::LastAck, Stage::Done),
        };
        self.stage = stage;
        if stage.again() != stage {
            self.asked_at = now;
            self.progress.retransmits += u64::from(self.retries > 0);
            self.start_timer(now);
        }
        match kind {
            Kind::Syn => Segment { kind, seq: 0, bytes: self.extent.framing.syn_bytes() },
            _ => self.bare(kind),
        }
    }
}

impl Stage {
    /// The stage that repeats what this one waits for an answer to.
    pub(super) fn again(self) -> Self {
        match self {
            Self::SynSent => Self::SynDue,
            Self::ConfirmSent => Self::ConfirmDue,
            Self::FinSent => Self::FinDue,
            other => other,
        }
    }

    #[inline]
    pub(super) fn has_segment_due(self) -> bool {
        matches!(self, Self::SynDue | Self::ConfirmDue | Self::ProbeDue | Self::FinDue | Self::LastAckDue)
    }
}
