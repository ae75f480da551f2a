//! What it takes to use many paths: a [`resequencer`] that hides reordering, and Multipath TCP's wire format.
//!
//! Multipath TCP (RFC 8684) is here at the level of option bytes, with the cross-path defences of Munir (2019, section 7.4).
//! Whoever drives a [`Session`] carries its options in packets, which may be lost, repeated or out of order.
//!
//! | In the paper | Here |
//! |---|---|
//! | Address ID removal, the static badge, the dynamic badge | [`Priority`] |
//! | Invalid address ID rejection, address ID randomization | [`Defences`] |
//! | Secure MP_PRIO, secure DSS, the start signal | [`option::Extension`] |

mod cipher;
mod defences;
pub mod eavesdropper;
pub mod keys;
pub mod length;
pub mod option;
mod refusal;
pub mod resequencer;
mod secrets;
pub mod session;

pub use defences::{Defences, Priority};
pub use option::{MptcpOption, Options};
pub use refusal::Refusal;
pub use session::Session;
