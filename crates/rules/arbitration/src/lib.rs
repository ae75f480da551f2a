//! Deciding which flows may use a link, most urgent first. Nothing here has a clock or does I/O: messages and `now` go
//! in, and answers and the next wake-up come out. Any message may be late, repeated or lost.

mod line;
pub mod pase;
pub mod pdq;
mod urgency;

pub use urgency::{Order, Purpose, Urgency};
