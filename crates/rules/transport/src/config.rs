//! A transport's settings, with every default already chosen.

use std::sync::Arc;

use tidegate_congestion::Factory;
use tidegate_units::{Rate, Time};

use crate::scheme::{Needs, Scheme};
use crate::{Framing, LossDetection, mptcp};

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
    /// Reliable, under a congestion controller or a scheme.
    Tcp(Arc<Tcp>),
    /// Sends each segment once, at [`Transport::rate`] or else at line rate.
    Udp,
}

/// What decides when TCP sends.
#[derive(Clone)]
pub enum Steering {
    /// Each flow's own controller.
    Congestion(Arc<dyn Factory>),
    /// A scheme that schedules flows.
    Scheme(Arc<dyn Scheme>),
    /// MPTCP, among its subflows.
    Multipath(Arc<mptcp::Config>),
}

impl Steering {
    /// What it asks of the fabric.
    pub fn needs(&self) -> Needs {
        match self {
            Self::Congestion(_) | Self::Multipath(_) => Needs::default(),
            Self::Scheme(scheme) => scheme.needs(),
        }
    }
}

/// What a transport knows of the fabric, and scales its defaults to.
#[derive(Clone, Copy, Debug)]
pub struct Fabric {
    /// The round trip across it with empty queues.
    pub base_rtt: Time,
    /// The rate of its hosts' links; where they differ, the fastest.
    pub line_rate: Rate,
    /// The longest that a switch port takes to drain a full buffer.
    pub switch_drain: Time,
    /// The same for what the flows that one host starts together may queue at its NIC.
    pub host_drain: Time,
    /// Whether a NIC makes a flow wait, rather than queue all that it sends.
    pub pushes_back: bool,
    /// Its priority classes, without the one that background traffic has to itself.
    pub classes: u8,
    /// Whether all its switches go by rank.
    pub ranks: bool,
    /// Whether its switches detour packets, and so reorder them.
    pub detours: bool,
    /// How long its hosts hold segments back to merge them, if they resequence.
    pub merges_for: Option<Time>,
    /// Whether any host has several links.
    pub is_multi_homed: bool,
}

impl Fabric {
    /// The segments that keep a host's link busy through a few full queues, for a sender that something else holds back.
    pub fn ample_window(&self, framing: Framing) -> f64 {
        let in_flight =
            self.line_rate.bytes_in(self.base_rtt * 2 + self.switch_drain.min(Time::millis(25)) * 4);
        (in_flight / u64::from(framing.full_bytes())).max(64) as f64
    }

    /// How long a message in the top class may take to be answered. Marks keep that class well short of a deep buffer.
    pub(crate) fn patience(&self) -> Time {
        self.base_rtt * 3 + (self.switch_drain * 2).min(self.base_rtt * 64)
    }
}

/// TCP's settings.
#[derive(Clone)]
pub struct Tcp {
    /// What decides when it sends.
    pub steering: Steering,
    /// The fabric that it runs on.
    pub fabric: Fabric,
    /// Whether data is ECN-capable.
    pub ecn: bool,
    /// In segments.
    pub initial_window: u32,
    /// Whether a flow waits for SYN and SYN-ACK before sending.
    pub handshake: bool,
    /// Whether it ends with an exchange of FINs.
    pub teardown: bool,
    /// How `reorder_threshold` is used.
    pub loss_detection: LossDetection,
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

    /// What it asks of the fabric.
    pub fn needs(&self) -> Needs {
        match &self.protocol {
            Protocol::Tcp(tcp) => tcp.steering.needs(),
            Protocol::Udp => Needs::default(),
        }
    }

    /// Whether a scheme schedules its flows.
    pub fn is_scheme(&self) -> bool {
        matches!(&self.protocol, Protocol::Tcp(tcp) if matches!(tcp.steering, Steering::Scheme(_)))
    }

    /// Its settings, if it is MPTCP.
    pub fn multipath(&self) -> Option<&mptcp::Config> {
        let Protocol::Tcp(tcp) = &self.protocol else { return None };
        if let Steering::Multipath(config) = &tcp.steering { Some(config) } else { None }
    }

    /// Its timeout, if that is short and always the same, as under a scheme that goes by rank.
    pub fn fixed_timeout(&self) -> Option<Time> {
        match &self.protocol {
            Protocol::Tcp(tcp) if tcp.steering.needs().ranks => Some(tcp.min_rto),
            _ => None,
        }
    }

    /// What a user should know about its settings, for flows in `class`.
    pub fn remarks(&self, class: u8) -> Vec<String> {
        let Protocol::Tcp(tcp) = &self.protocol else { return Vec::new() };
        let mut remarks = match &tcp.steering {
            Steering::Scheme(scheme) => scheme.remarks(tcp, self, class),
            Steering::Congestion(_) | Steering::Multipath(_) => Vec::new(),
        };
        if self.is_scheme() && tcp.loss_detection == LossDetection::Rack {
            remarks.push(
                "A scheme times its own losses, so it uses the adaptive threshold in place of RACK.".into(),
            );
        }
        if tcp.fabric.detours
            && !self.needs().keeps_path
            && tcp.loss_detection == LossDetection::Fixed
            && tcp.reorder_threshold.is_some_and(|threshold| threshold <= 3)
        {
            remarks.push(
                "Detours look like loss; turn transport.fast_retransmit off, or raise dupack_threshold."
                    .into(),
            );
        }
        remarks
    }

    /// Whether a flow's time includes a handshake.
    pub fn has_handshake(&self) -> bool {
        matches!(&self.protocol, Protocol::Tcp(tcp) if tcp.handshake)
    }

    /// Whether it includes closing the connection.
    pub fn has_teardown(&self) -> bool {
        matches!(&self.protocol, Protocol::Tcp(tcp) if tcp.teardown)
    }
}
