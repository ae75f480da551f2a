//! No congestion control, for a sender that something else holds back.

use crate::{Ack, AnyController, Congestion, Control, Controller, Factory, Path};

/// It has no window, and no answer to marks or loss.
#[derive(Clone, Copy, Debug)]
pub struct Unlimited;

impl Unlimited {
    /// Starts a flow.
    pub fn start(control: &mut Control) -> Self {
        control.window = f64::INFINITY;
        Self
    }
}

impl Controller for Unlimited {
    fn on_ack(&mut self, _: &Ack, _: &mut Control) {}

    fn on_congestion(&mut self, _: &Congestion, _: &mut Control) {}
}

impl Factory for Unlimited {
    fn controller(&self, _: &Path, control: &mut Control) -> AnyController {
        AnyController::new(Self::start(control))
    }
}
