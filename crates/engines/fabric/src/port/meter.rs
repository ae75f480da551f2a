//! A port's counters.

use tidegate_units::{ByteTime, QueueSize, Time};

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
    /// Packets that were sent another way instead.
    pub detours: u64,
}

impl PortUse {
    /// This stretch and the `next` one together.
    pub fn then(self, next: Self) -> Self {
        Self {
            packets: self.packets + next.packets,
            bytes: self.bytes + next.bytes,
            busy: self.busy + next.busy,
            peak_packets: self.peak_packets.max(next.peak_packets),
            peak_bytes: self.peak_bytes.max(next.peak_bytes),
            packet_seconds: self.packet_seconds + next.packet_seconds,
            byte_seconds: self.byte_seconds + next.byte_seconds,
            marks: self.marks + next.marks,
            drops: self.drops + next.drops,
            detours: self.detours + next.detours,
        }
    }
}

/// What the quick way counts, in three words where a [`Meter`] takes seven. None overflows if the tally is moved
/// to the meter every [`Tally::lifetime`], and no more than [`Tally::depth_limit`] waits.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub(super) struct Tally {
    packet_wait: u64,
    /// Packets above bytes.
    sent: u64,
    byte_wait: u64,
}

impl Tally {
    /// A second, or less if a gigabyte takes less.
    pub fn lifetime(byte_time: ByteTime) -> Time {
        byte_time.of_many(1 << 30).min(Time::secs(1))
    }

    /// Four megabytes, or less if they take over a second.
    pub fn depth_limit(byte_time: ByteTime) -> Depth {
        Depth::level(QueueSize::Bytes((Time::secs(1).0 / byte_time.of(1).0).min(4_000_000)))
    }

    #[inline(always)]
    pub fn add(&mut self, bytes: u16, wait: Time) {
        self.sent += 1 << 32 | u64::from(bytes);
        self.packet_wait += wait.0;
        self.byte_wait += wait.0 * u64::from(bytes);
    }

    pub fn bytes(&self) -> u64 {
        u64::from(self.sent as u32)
    }
}

/// The integral of a queue's length is the sum of its packets' waits. Those sums wrap, so that a wait can be
/// booked in two halves: minus the time of joining, plus the time of leaving.
#[derive(Clone, Copy, Default)]
pub(super) struct Meter {
    packets: u64,
    packet_wait: u128,
    bytes: u64,
    byte_wait: u128,
    /// How long the first `timed_bytes` took.
    busy: Time,
    timed_bytes: u64,
}

impl Meter {
    pub fn bytes(&self) -> u64 {
        self.bytes
    }

    #[inline]
    pub fn on_transmit(&mut self, bytes: u16) {
        self.packets += 1;
        self.bytes += u64::from(bytes);
    }

    pub fn absorb(&mut self, tally: Tally) {
        self.packets += tally.sent >> 32;
        self.bytes += tally.bytes();
        self.packet_wait = self.packet_wait.wrapping_add(tally.packet_wait.into());
        self.byte_wait = self.byte_wait.wrapping_add(tally.byte_wait.into());
    }

    /// Works out how long the bytes since the last call took, at the rate that they all had. Those booked
    /// `ahead` have not started yet.
    pub fn settle_busy(&mut self, byte_time: ByteTime, ahead: &Self) {
        let started = self.bytes - ahead.bytes;
        self.busy += byte_time.of_many(started - std::mem::replace(&mut self.timed_bytes, started));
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

    /// Reads the counters, and starts the next stretch with what was booked `ahead`, and `busy_ahead` of sending.
    pub fn take(&mut self, ahead: Self, busy_ahead: Time) -> PortUse {
        let seconds = |all: u128, ahead: u128| all.wrapping_sub(ahead) as f64 / Time::secs(1).0 as f64;
        let all = std::mem::replace(self, Self { busy: busy_ahead, ..ahead });
        PortUse {
            packets: all.packets - ahead.packets,
            bytes: all.bytes - ahead.bytes,
            busy: all.busy.since(busy_ahead),
            packet_seconds: seconds(all.packet_wait, ahead.packet_wait),
            byte_seconds: seconds(all.byte_wait, ahead.byte_wait),
            ..PortUse::default()
        }
    }
}
