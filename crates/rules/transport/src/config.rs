//! A transport's settings, with every default already chosen.

use std::sync::Arc;

use tidegate_congestion::Factory;
use tidegate_units::{Rate, Time};

use crate::Framing;

/// How the flows of one traffic group are carried.
#[derive(Clone)]
pub struct Transport {
    /// Segment and header sizes.
    pub framing: Framing,
    /// The most that one flow sends per second, headers included.
    pub rate: Option<Rate>,
    /// TCP or UDP.
    pub protocol: Protocol,
}

/// The protocols that there are.
#[derive(Clone)]
pub enum Protocol {
    /// Reliable, under a congestion controller.
    Tcp(Arc<Tcp>),
    /// Sends each segment once, at [`Transport::rate`] or else at line rate.
    Udp,
}

/// TCP's settings.
pub struct Tcp {
    /// Makes each flow's controller.
    pub congestion: Arc<dyn Factory>,
    /// Whether data is ECN-capable.
    pub ecn: bool,
    /// In segments.
    pub initial_window: u32,
    /// Whether a flow waits for SYN and SYN-ACK before sending.
    pub handshake: bool,
    /// The least retransmission timeout, and the one used before a round trip is measured.
    pub min_rto: Time,
    /// Timeouts in a row, without progress, that a flow survives.
    pub max_retries: u8,
    /// Segments SACKed beyond a hole before it counts as lost; `None` leaves all loss to the timer.
    pub reorder_threshold: Option<u32>,
    /// How long a receiver waits for a second segment before acknowledging; `None` never waits.
    pub ack_delay: Option<Time>,
}

impl Transport {
    /// Whether switches may mark its data.
    pub fn is_ecn_capable(&self) -> bool {
        matches!(&self.protocol, Protocol::Tcp(tcp) if tcp.ecn)
    }

    /// Whether a flow's time includes a handshake.
    pub fn has_handshake(&self) -> bool {
        matches!(&self.protocol, Protocol::Tcp(tcp) if tcp.handshake)
    }
}
