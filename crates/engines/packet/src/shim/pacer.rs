//! A tunnel's rate limiter.
//!
//! Its timer fires a little late, by a random time, and it then sends all that is due. Streams as even as a clock would lock
//! into a phase at a full buffer, where one of them takes all the loss.

use tidegate_sharing::Control;
use tidegate_units::random::Seed;
use tidegate_units::{Rate, Time};

/// The timer is from half to all of this many packets late.
const LATE_PACKETS: u64 = 6;
/// It is never later than this many take at line rate. Many slow tunnels would make a ragged queue with their bursts.
const LATEST_PACKETS: u64 = 50;

pub(crate) struct Pacer {
    /// When the next packet may leave.
    due: Time,
    byte_picos: f64,
    slack: Time,
    /// Bytes that may leave besides.
    credit: u32,
    seed: Seed,
}

impl Pacer {
    pub fn new(seed: Seed) -> Self {
        Self { due: Time::ZERO, byte_picos: 1.0, slack: Time::ZERO, credit: 0, seed }
    }

    pub fn grant(&mut self, bytes: u64) {
        self.credit = bytes as u32;
    }

    /// What it has yet to wait shrinks or grows with the rate.
    pub fn set_rate(&mut self, control: &Control, now: Time, rate: Rate) {
        let byte_picos = Time::secs(8).0 as f64 / rate.0 as f64;
        if self.due > now && byte_picos != self.byte_picos {
            self.due = now + Time(((self.due - now).0 as f64 * byte_picos / self.byte_picos) as u64);
        }
        let packets = Time((byte_picos * f64::from(control.fabric.packet_bytes)) as u64) * LATE_PACKETS;
        let latest =
            control.fabric.line_rate.time_for(LATEST_PACKETS * u64::from(control.fabric.packet_bytes));
        (self.byte_picos, self.slack) = (byte_picos, packets.min(latest).min(control.period / 2));
    }

    #[inline]
    pub fn allows(&self, now: Time, bytes: u16) -> bool {
        self.due <= now || self.credit >= bytes.into()
    }

    #[inline]
    pub fn wake_at(&self) -> Time {
        let draw = self.seed.numbered(self.due.0).0 | 1 << 63;
        self.due + Time(((u128::from(draw) * u128::from(self.slack.0)) >> 64) as u64)
    }

    #[inline]
    pub fn on_sent(&mut self, now: Time, bytes: u16) {
        match self.credit.checked_sub(bytes.into()) {
            Some(left) => self.credit = left,
            None => {
                let gap = Time((f64::from(bytes) * self.byte_picos) as i64 as u64);
                self.due = self.due.max(now.since(self.slack)) + gap;
            }
        }
    }
}
