//! A port's counters.

use tidegate_units::Time;

use super::Depth;

/// What a port did over a stretch of time.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PortUse {
    /// Packets that it began to send.
    pub packets: u64,
    /// Their size on the wire.
    pub bytes: u64,
    /// Time spent sending.
    pub busy: Time,
    /// The most packets that waited at once.
    pub peak_packets: u32,
    /// The most bytes that waited at once.
    pub peak_bytes: u32,
    /// The queue's length in packets, integrated over seconds.
    pub packet_seconds: f64,
    /// The queue's length in bytes, integrated over seconds.
    pub byte_seconds: f64,
    /// Packets marked.
    pub marks: u64,
    /// Packets that found no room.
    pub drops: u64,
}

/// The integral of a queue's length is the sum of its packets' waits. Those sums wrap, so that a wait can be
/// booked in two halves: minus the time of joining, plus the time of leaving.
#[derive(Clone, Copy, Default)]
#[repr(C, packed(8))]
pub(super) struct Meter {
    packets: u64,
    packet_wait: u128,
    bytes: u64,
    byte_wait: u128,
    busy: Time,
}

impl Meter {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    #[inline]
    pub fn on_transmit(&mut self, bytes: u16, duration: Time) {
        self.packets += 1;
        self.bytes += u64::from(bytes);
        self.on_busy(duration);
    }

    #[inline]
    pub fn on_busy(&mut self, duration: Time) {
        self.busy += duration;
    }

    /// Books a whole wait, or the half that ends at `wait`.
    #[inline]
    pub fn on_wait(&mut self, bytes: u16, wait: Time) {
        self.packet_wait = self.packet_wait.wrapping_add(wait.0.into());
        self.byte_wait = self.byte_wait.wrapping_add(u128::from(wait.0) * u128::from(bytes));
    }

    /// Books the half of a wait that begins at `now`.
    #[inline]
    pub fn on_join(&mut self, joining: Depth, now: Time) {
        self.packet_wait = self.packet_wait.wrapping_sub(u128::from(now.0) * u128::from(joining.packets()));
        self.byte_wait = self.byte_wait.wrapping_sub(u128::from(now.0) * u128::from(joining.bytes()));
    }

    /// Reads the counters, and starts the next stretch with what was booked `ahead`.
    pub fn take(&mut self, ahead: Self) -> PortUse {
        let seconds = |all: u128, ahead: u128| all.wrapping_sub(ahead) as f64 / Time::secs(1).0 as f64;
        let all = std::mem::replace(self, ahead);
        PortUse {
            packets: all.packets - ahead.packets,
            bytes: all.bytes - ahead.bytes,
            busy: all.busy - ahead.busy,
            packet_seconds: seconds(all.packet_wait, ahead.packet_wait),
            byte_seconds: seconds(all.byte_wait, ahead.byte_wait),
            ..PortUse::default()
        }
    }
}
