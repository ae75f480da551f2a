//! `[transport]` as a scenario writes it, and its defaults.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_units::{Invalid, Time};

use crate::{Fabric, Framing, Steering, Tcp};

/// `kind` names one of the schemes below, by default `"dctcp"`. A scheme's own table is checked even while
/// another is chosen. UDP uses only `mss` and `header` of these keys.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// Payload bytes in a full segment.
    pub mss: u16,
    /// Bytes on the wire beyond the payload, and the size of an ACK. Use 78 to count Ethernet's framing and gap.
    pub header: u16,
    /// In segments. By default 10, unless the scheme has its own.
    pub initial_window: Option<u32>,
    /// Whether each flow opens a connection first.
    pub handshake: bool,
    /// Whether each flow closes its connection, and lasts until it acknowledges the receiver's FIN.
    pub teardown: bool,
    /// Whether data is ECN-capable; by default the scheme decides. NewReno and CUBIC treat a mark like a loss.
    pub ecn: Option<bool>,
    /// The least retransmission timeout. By default, one that suits the fabric.
    pub min_rto: Option<Time>,
    /// Timeouts in a row, without progress, that a flow survives.
    pub max_retries: u8,
    /// Whether SACK reveals loss; if not, only the timer does. By default it does, except under pFabric or
    /// detours with the usual fixed threshold.
    pub fast_retransmit: Option<bool>,
    /// Segments SACKed beyond a hole before it counts as lost.
    pub dupack_threshold: u32,
    /// How loss is told from reordering. The last two take back a cut that proves needless.
    pub loss_detection: LossDetection,
    /// Whether a receiver acknowledges every second segment rather than each.
    pub delayed_ack: bool,
    /// How long it waits for the second. By default, a quarter of `min_rto`, up to Linux's 40 ms.
    pub ack_delay: Option<Time>,
}

/// How a sender decides that a segment which others have overtaken is lost.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum LossDetection {
    /// When `dupack_threshold` of them have.
    Fixed,
    /// The same, but the threshold rises to the reordering that is seen, up to 300, until a timeout.
    Adaptive,
    /// By time, and with probes for a lost tail, as in Linux today (RFC 8985).
    Rack,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            mss: 1460,
            header: 40,
            initial_window: None,
            handshake: false,
            teardown: false,
            ecn: None,
            min_rto: None,
            max_retries: 15,
            fast_retransmit: None,
            dupack_threshold: 3,
            loss_detection: LossDetection::Fixed,
            delayed_ack: false,
            ack_delay: None,
        }
    }
}

impl Settings {
    /// Refuses settings that cannot work under a transport that adds `extra` bytes to each packet.
    pub fn check(&self, extra: u16) -> Result<(), Invalid> {
        Invalid::unless_within("header", self.header, 0..=1_000)?;
        Invalid::unless_within("mss", self.mss, 1..=u16::MAX - self.header - extra)?;
        Invalid::unless_within("initial_window", self.initial_window.unwrap_or(1), 1..=1_000_000)?;
        Invalid::unless_within("dupack_threshold", self.dupack_threshold, 1..=1_000_000)?;
        check_time("min_rto", self.min_rto)?;
        check_time("ack_delay", self.ack_delay)
    }

    /// How payload becomes packets.
    pub fn framing(&self) -> Framing {
        Framing { mss: self.mss, header: self.header }
    }

    /// Leaves loss to the timer by default, unless its detection allows for the reordering.
    pub(crate) fn expect_reordering(&mut self) {
        self.fast_retransmit.get_or_insert(
            self.dupack_threshold > Self::default().dupack_threshold
                || self.loss_detection != LossDetection::Fixed,
        );
    }

    /// These settings, with the defaults that suit `fabric` for `initial_window`, `min_rto` and `fast_retransmit`.
    pub fn with_defaults(&self, steering: Option<&Steering>, fabric: &Fabric) -> Self {
        let mut settings = self.clone();
        if let Some(Steering::Scheme(scheme)) = steering {
            scheme.choose_defaults(&mut settings, fabric);
        }
        if fabric.detours && !steering.is_some_and(|steering| steering.needs().keeps_path) {
            settings.expect_reordering();
        }
        // A timeout that a round trip through a few full queues does not reach. Queues that are meant to be infinite
        // count for a quarter of a second.
        let slowest =
            (fabric.base_rtt + (fabric.switch_drain + fabric.host_drain).min(Time::millis(250))) * 4;
        settings.min_rto.get_or_insert(Time::millis(slowest.0.div_ceil(Time::millis(1).0).clamp(1, 60_000)));
        settings.initial_window.get_or_insert(10);
        settings.fast_retransmit.get_or_insert(true);
        settings
    }

    /// TCP under `steering`, which asks for ECN or does not.
    pub fn tcp(&self, steering: Steering, wants_ecn: bool, fabric: &Fabric) -> Tcp {
        let Self { initial_window, min_rto, fast_retransmit, .. } =
            self.with_defaults(Some(&steering), fabric);
        // A fixed timeout never backs off, so one within a round trip would flood the fabric for good.
        let least = if steering.needs().ranks { fabric.base_rtt } else { Time::ZERO };
        let min_rto = min_rto.unwrap_or_default().max(least);
        Tcp {
            steering,
            fabric: *fabric,
            ecn: self.ecn.unwrap_or(wants_ecn),
            initial_window: initial_window.unwrap_or_default(),
            handshake: self.handshake,
            teardown: self.teardown,
            loss_detection: self.loss_detection,
            min_rto,
            max_retries: self.max_retries,
            reorder_threshold: (fast_retransmit == Some(true)).then_some(self.dupack_threshold),
            ack_delay: self
                .delayed_ack
                .then(|| self.ack_delay.unwrap_or((min_rto / 4).min(Time::millis(40)))),
        }
    }
}

/// Refuses a time that is given and out of range.
pub(crate) fn check_time(key: &str, time: Option<Time>) -> Result<(), Invalid> {
    time.map_or(Ok(()), |time| Invalid::unless_within(key, time, Time::nanos(100)..=Time::secs(60)))
}
