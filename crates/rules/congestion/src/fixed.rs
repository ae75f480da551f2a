//! No congestion control, for a sender that something else holds back.

use crate::{Ack, AnyController, Congestion, Control, Controller, Factory, Path};

/// A window of this many segments, whatever the marks and losses.
#[derive(Clone, Copy, Debug)]
pub struct FixedWindow(pub f64);

impl FixedWindow {
    /// Starts a flow.
    pub fn start(self, control: &mut Control) -> Self {
        control.window = self.0;
        self
    }
}

impl Controller for FixedWindow {
    fn on_ack(&mut self, _: &Ack, _: &mut Control) {}

    fn on_congestion(&mut self, _: &Congestion, _: &mut Control) {}
}

impl Factory for FixedWindow {
    fn controller(&self, _: &Path, control: &mut Control) -> AnyController {
        AnyController::new(self.start(control))
    }
}
