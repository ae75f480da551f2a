//! The contract between a sender and its congestion controller.

use serde::Serialize;
use serde::de::DeserializeOwned;
use tidegate_units::{Invalid, Rate, Time};

/// What a controller decides. The sender obeys it after every call.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Control {
    /// Segments that may be in flight. One always may, so a window below 1 needs `pacing` to bite.
    pub window: f64,
    /// The most to send per second, headers included.
    pub pacing: Option<Rate>,
    /// When to call [`Controller::on_timer`]. It is cleared before that call.
    pub timer: Option<Time>,
}

impl Control {
    /// A window, without pacing or a timer.
    pub fn new(window: f64) -> Self {
        Self { window, pacing: None, timer: None }
    }
}

/// What a flow knows about itself and its path when it starts.
#[derive(Clone, Copy, Debug)]
pub struct Path {
    /// Payload bytes in a full segment.
    pub mss: u16,
    /// Bytes that a packet takes on the wire beyond its payload.
    pub header: u16,
    /// The rate of the sender's own link.
    pub line_rate: Rate,
    /// The round trip of a full segment and its ACK through empty queues.
    pub base_rtt: Time,
    /// Links between the two hosts.
    pub hops: u32,
    /// The flow's payload, unless it is endless.
    pub bytes: Option<u64>,
    /// The instant by which it should have finished.
    pub deadline: Option<Time>,
}

/// An acknowledgement that reported new data, in order or by SACK.
#[derive(Clone, Copy, Debug, Default)]
pub struct Ack {
    /// When it arrived.
    pub now: Time,
    /// Segments that it newly reported.
    pub segments: u32,
    /// Their payload.
    pub bytes: u64,
    /// How much of `bytes` arrived with an ECN mark.
    pub marked_bytes: u64,
    /// A round-trip sample, unless a retransmission made it ambiguous.
    pub rtt: Option<Time>,
    /// The smoothed round trip.
    pub smoothed_rtt: Time,
    /// Whether it completes a round: all that was in flight when the round began is acknowledged.
    pub ends_round: bool,
    /// Whether it is no duplicate, the window has been in use, and no reduction is under way.
    pub may_grow: bool,
}

/// Why a sender should slow down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The first ECN mark in a window of data.
    Mark,
    /// The first loss that SACK revealed in a window of data.
    Loss,
    /// The retransmission timer expired.
    Timeout,
}

/// A congestion event. After a mark or a loss the sender glides down to the window that is left.
#[derive(Clone, Copy, Debug)]
pub struct Congestion {
    /// When it was noticed.
    pub now: Time,
    /// What happened.
    pub cause: Cause,
    /// Segments sent and not yet acknowledged in order.
    pub flight: u64,
    /// Whether an earlier event has already covered this window of data.
    pub repeat: bool,
}

/// One flow's congestion control.
pub trait Controller: Send + 'static {
    /// New data was acknowledged.
    fn on_ack(&mut self, ack: &Ack, control: &mut Control);

    /// A mark, a loss or a timeout. An ACK that causes one is passed to `on_ack` first.
    fn on_congestion(&mut self, event: &Congestion, control: &mut Control);

    /// The last loss was none. `window` is what it had before that.
    fn on_false_alarm(&mut self, window: f64, control: &mut Control) {
        control.window = control.window.max(window);
    }

    /// The time in [`Control::timer`] has come.
    fn on_timer(&mut self, _now: Time, _control: &mut Control) {}
}

/// A congestion control algorithm, implemented on the struct of its parameters.
pub trait Algorithm: Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The value of `transport.kind`, and the name of the table that holds the parameters.
    const NAME: &'static str;
    /// Whether its packets are ECN-capable unless the scenario says otherwise.
    const ECN: bool = false;
    /// Its state for one flow.
    type Controller: Controller;

    /// Refuses parameters that cannot work.
    fn check(&self) -> Result<(), Invalid> {
        Ok(())
    }

    /// Starts a flow. `control` holds the initial window and may be changed.
    fn start(&self, path: &Path, control: &mut Control) -> Self::Controller;
}
