//! Spacing packets to a rate.

use tidegate_units::{Rate, Time};

/// Holds a sender to a rate. The gap follows the current rate, so a change takes effect at once.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Pacer {
    last_sent: Time,
    last_bytes: u16,
}

impl Pacer {
    /// When the next packet may leave.
    #[inline]
    pub fn ready_at(&self, rate: Rate) -> Time {
        // A packet's bits times a second in picoseconds fit 64 bits.
        let gap = (u64::from(self.last_bytes) * Time::secs(8).0).div_ceil(rate.0.max(1));
        self.last_sent + Time(gap)
    }

    #[inline]
    pub fn on_sent(&mut self, now: Time, bytes: u16) {
        (self.last_sent, self.last_bytes) = (now, bytes);
    }
}
