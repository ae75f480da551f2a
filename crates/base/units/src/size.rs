//! Amounts of data.

use std::fmt;
use std::str::FromStr;

use crate::quantity::{Units, stored_as_text};

const BYTES: Units = Units {
    name: "size",
    written: &[("B", 1), ("KB", 1_000), ("MB", 1_000_000), ("GB", 1_000_000_000), ("TB", 1_000_000_000_000)],
    other: |unit| match unit {
        "kB" => Some(1_000),
        "KiB" => Some(1 << 10),
        "MiB" => Some(1 << 20),
        "GiB" => Some(1 << 30),
        "TiB" => Some(1 << 40),
        _ => None,
    },
    usual: "B",
    listed: "B, KB, MB, GB, TB, KiB, MiB, GiB",
};

const QUEUE_BYTES: Units = Units { usual: "pkt", listed: "pkt, B, KB, MB, GB, KiB, MiB", ..BYTES };
const QUEUE_PACKETS: Units = Units { written: &[("pkt", 1), ("pkts", 1)], ..QUEUE_BYTES };

/// A number of bytes. `KB` is 1,000 and `KiB` 1,024.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Bytes(pub u64);

impl FromStr for Bytes {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        BYTES.parse(text).map(Self)
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        BYTES.write(f, self.0)
    }
}

stored_as_text!(Bytes);

/// The length of a queue: what waits, without the packet being sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum QueueSize {
    /// Packets of any size.
    Packets(u64),
    /// Bytes on the wire.
    Bytes(u64),
}

impl QueueSize {
    /// In bytes, if every packet is `packet_bytes` long.
    pub fn bytes(self, packet_bytes: u16) -> u64 {
        match self {
            Self::Packets(count) => count.saturating_mul(packet_bytes.into()),
            Self::Bytes(count) => count,
        }
    }

    /// Changes the number and keeps the unit.
    pub fn map(self, change: impl FnOnce(u64) -> u64) -> Self {
        match self {
            Self::Packets(count) => Self::Packets(change(count)),
            Self::Bytes(count) => Self::Bytes(change(count)),
        }
    }
}

impl FromStr for QueueSize {
    type Err = String;
    fn from_str(text: &str) -> Result<Self, String> {
        if text.contains("pkt") {
            QUEUE_PACKETS.parse(text).map(Self::Packets)
        } else {
            QUEUE_BYTES.parse(text).map(Self::Bytes)
        }
    }
}

impl fmt::Display for QueueSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Packets(count) => write!(f, "{count}pkt"),
            Self::Bytes(count) => BYTES.write(f, count),
        }
    }
}

stored_as_text!(QueueSize);
