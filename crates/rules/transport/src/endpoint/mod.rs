//! One interface over every protocol's sender and receiver.

mod receiver;
mod sender;

pub use receiver::Receiver;
pub use sender::Sender;
use tidegate_units::Time;
use tidegate_units::random::Seed;

/// Whether a sender has more to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SenderState {
    /// It has.
    Open,
    /// Everything is acknowledged.
    Done,
    /// It ran out of retries.
    GaveUp,
    /// It stopped on purpose, since it could not meet its deadline.
    Quit,
}

/// Which flow a sender is for.
#[derive(Clone, Copy, Debug)]
pub struct Identity {
    /// Unique among the flows.
    pub flow: u32,
    /// The job that it is part of.
    pub job: Option<u32>,
    /// When it starts.
    pub start: Time,
    /// Its priority class.
    pub class: u8,
    /// Whether it should get only what other flows leave.
    pub is_background: bool,
    /// Spreads its repeated timeouts.
    pub seed: Seed,
}

/// A sender's counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// Segments sent again, SYNs included.
    pub retransmits: u64,
    /// Expiries of the retransmission timer.
    pub timeouts: u64,
    /// Segments that were sent once, and acknowledged after later ones.
    pub reordered: u64,
    /// The MP_PRIOs that it has obeyed, and those that it has refused.
    pub priorities: (u64, u64),
    /// The length of every run of timeouts but the last, and when the last began and ended.
    stalls: (Time, Time, Time),
}

impl Progress {
    /// How long it had waited for the retransmission timer by `end`, which is no earlier than its last stall began.
    pub fn stalled_before(&self, end: Time) -> Time {
        let (earlier, from, to) = self.stalls;
        earlier + to.min(end).since(from)
    }

    /// A timer set at `since` has expired, and not because the flow was waiting its turn.
    /// It `repeats` if there was no progress after the last one.
    pub(crate) fn on_stall(&mut self, since: Time, now: Time, repeats: bool) {
        self.stalls = if repeats {
            (self.stalls.0, self.stalls.1, now)
        } else {
            (self.stalled_before(since), since, now)
        };
    }
}

/// What limits a TCP sender.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    /// The segments that its controller allows in flight.
    pub segments: f64,
    /// The segments that it believes to be in flight.
    pub in_flight: u64,
    /// Its estimate of the round trip.
    pub smoothed_rtt: Time,
}

/// Has the compiler test for TCP first, where it would jump through a table several times a packet.
#[inline(always)]
fn seldom<T>(value: T) -> T {
    std::hint::cold_path();
    value
}
