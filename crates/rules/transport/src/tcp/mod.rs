//! TCP: one sender and one receiver for every congestion controller.

mod prr;
mod ranges;
mod receiver;
mod rto;
mod scoreboard;
mod sender;

pub(crate) use receiver::Receiver;
pub(crate) use sender::Sender;
