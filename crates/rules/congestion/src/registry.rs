//! The list of built-in algorithms, and storage for any flow's controller.

use std::any::Any;

use schemars::JsonSchema;
use tidegate_units::Time;

use crate::{Ack, Algorithm, Congestion, Control, Controller, Path};

/// Something that collects algorithms by type, such as the scenario reader.
pub trait Registrar {
    /// Adds `A` under its name.
    fn register<A: Algorithm + JsonSchema>(&mut self);
}

/// An algorithm with its parameters, whatever its type.
pub trait Factory: Send + Sync {
    /// Starts a flow's controller.
    fn controller(&self, path: &Path, control: &mut Control) -> AnyController;
}

impl<A: Algorithm> Factory for A {
    fn controller(&self, path: &Path, control: &mut Control) -> AnyController {
        AnyController::new(self.start(path, control))
    }
}

/// A flow's controller. Built-in ones are stored in place; only other crates' are boxed.
pub struct AnyController(Stored);

impl AnyController {
    /// Wraps a controller.
    pub fn new(controller: impl Controller) -> Self {
        Self(Stored::new(controller))
    }
}

macro_rules! builtins {
    ($($variant:ident: $algorithm:ty,)*) => {
        /// Hands every built-in algorithm to `registrar`.
        pub fn register_builtins(registrar: &mut impl Registrar) {
            $(registrar.register::<$algorithm>();)*
        }

        enum Stored {
            $($variant(<$algorithm as Algorithm>::Controller),)*
            Boxed(Box<dyn Controller>),
        }

        impl Stored {
            fn new<C: Controller>(controller: C) -> Self {
                let mut slot = Some(controller);
                $(if let Some(own) = (&mut slot as &mut dyn Any).downcast_mut().and_then(Option::take) {
                    return Self::$variant(own);
                })*
                Self::Boxed(Box::new(slot.expect("no built-in type took the controller")))
            }

            #[inline(always)]
            fn with(&mut self, call: impl FnOnce(&mut dyn Controller)) {
                match self {
                    $(Self::$variant(controller) => call(controller),)*
                    Self::Boxed(controller) => call(controller.as_mut()),
                }
            }
        }
    };
}

builtins! {
    NewReno: crate::newreno::Parameters,
    Cubic: crate::cubic::Parameters,
    Dctcp: crate::dctcp::Parameters,
    D2tcp: crate::d2tcp::Parameters,
    L2dct: crate::l2dct::Parameters,
}

impl Controller for AnyController {
    #[inline(always)]
    fn on_ack(&mut self, ack: &Ack, control: &mut Control) {
        self.0.with(|controller| controller.on_ack(ack, control));
    }

    fn on_congestion(&mut self, event: &Congestion, control: &mut Control) {
        self.0.with(|controller| controller.on_congestion(event, control));
    }

    fn on_false_alarm(&mut self, window: f64, control: &mut Control) {
        self.0.with(|controller| controller.on_false_alarm(window, control));
    }

    fn on_timer(&mut self, now: Time, control: &mut Control) {
        self.0.with(|controller| controller.on_timer(now, control));
    }
}
