//! PASE (Munir et al., SIGCOMM 2014), in the order of the paper.
//!
//! | Part | Where |
//! |---|---|
//! | Algorithm 1, for one link | [`Arbitrator`] |
//! | Bottom-up arbitration and early pruning | [`Request`], and the [`Site`] that serves it |
//! | Delegation | [`Report`] and [`Grant`] |
//! | Asking every round trip; failed arbitrators | [`Source`] |
//! | Algorithm 2 | [`RateControl`] |

mod arbitrator;
mod delegation;
mod rate;
mod request;
mod site;
mod source;

pub use arbitrator::{Arbitrator, Claim, Rules, Verdict};
pub use delegation::{Bundles, Grant, Report};
pub use rate::{Mode, RateControl};
pub use request::{Leg, Request};
pub use site::{Failed, Site};
pub use source::{Guidance, Source, Timing};

/// What a request, an answer or a grant adds to a packet's headers.
pub const MESSAGE_BYTES: u16 = 12;
