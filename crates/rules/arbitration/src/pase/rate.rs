//! Algorithm 2: a window that follows the flow's queue and reference rate.

use std::mem::discriminant;

use tidegate_congestion::dctcp::Dctcp;
use tidegate_congestion::{Ack, Congestion, Control, Controller};

/// What sets a flow's window between marks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mode {
    /// In the top queue: this many segments, which is the reference rate times the round trip.
    Top(f64),
    /// In an intermediate queue: one segment at first, and one more each round.
    Intermediate,
    /// In the last queue: one segment.
    Lowest,
    /// Without guidance: DCTCP.
    Unguided,
}

/// One flow's window. Marks and losses cut it as they do DCTCP's.
#[derive(Clone, Debug)]
pub struct RateControl {
    dctcp: Dctcp,
    mode: Mode,
    /// Whether a cut is still in force.
    is_cut: bool,
}

impl RateControl {
    /// It starts unguided.
    pub fn new(dctcp: Dctcp) -> Self {
        Self { dctcp, mode: Mode::Unguided, is_cut: false }
    }

    /// Takes up a verdict.
    pub fn guide(&mut self, mode: Mode, control: &mut Control) {
        let is_new = discriminant(&mode) != discriminant(&std::mem::replace(&mut self.mode, mode));
        self.is_cut &= !is_new;
        match mode {
            Mode::Top(window) if self.is_cut => control.window = control.window.min(window),
            Mode::Top(window) => self.dctcp.resume_at(window, control),
            Mode::Intermediate | Mode::Lowest if is_new => self.dctcp.resume_at(1.0, control),
            Mode::Intermediate | Mode::Lowest | Mode::Unguided => {}
        }
    }
}

impl Controller for RateControl {
    #[inline]
    fn on_ack(&mut self, ack: &Ack, control: &mut Control) {
        // The paper prints 1 + 1/cwnd for an intermediate queue, where its equation 4.1 has DCTCP's increase.
        self.dctcp.on_ack(ack, control);
        self.is_cut &= !ack.may_grow;
        match self.mode {
            Mode::Top(window) if !self.is_cut => control.window = window,
            Mode::Lowest => control.window = 1.0,
            _ => {}
        }
    }

    fn on_congestion(&mut self, event: &Congestion, control: &mut Control) {
        let before = control.window;
        self.dctcp.on_congestion(event, control);
        // DCTCP's least window is two segments, but a cut must not raise one of a single segment.
        (control.window, self.is_cut) = (control.window.min(before), true);
    }
}
