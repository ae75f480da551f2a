//! PDQ (Hong, Caesar and Godfrey, SIGCOMM 2012): each link gives its capacity to its most urgent flows and pauses the
//! rest, through a header on every packet and its ACK.

mod scheduler;

pub use scheduler::Scheduler;
use tidegate_units::{Rate, Time};

use crate::Urgency;

/// How a flow is to be scheduled. Its headers carry this, so that links need no settings.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Rules {
    /// K: flows that end within this many round trips in all are not counted against the next.
    pub early_start: f32,
    /// X: the round trips between a paused flow's probes, for each flow ahead of it.
    pub suppression: f32,
    /// For that, a round trip counts as at least the time of this many bytes, or probes could crowd out the data.
    pub least_round_bytes: u32,
    /// The round trips for which a flow that has just been admitted keeps others from its share of the link.
    pub dampening: f32,
}

/// The scheduling header. The receiver copies it into its ACK, which goes back by the same links.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Header {
    /// Unique among the flows.
    pub flow: u32,
    /// Its deadline and size, as a place in line.
    pub urgency: Urgency,
    /// R: the most that the sender can use, and then the least that a link has allowed.
    pub rate: Rate,
    /// P: the link that has paused the flow.
    pub paused_by: Option<u32>,
    /// Whether that link has seen this packet. If not, it is no longer on the path.
    pub is_confirmed: bool,
    /// T: how long the rest of the flow takes to send.
    pub time_left: Time,
    /// The flow's round trip through empty queues. The paper measures it, but then a queue makes early start admit more
    /// flows, and they lengthen the queue.
    pub rtt: Time,
    /// I: how long a paused flow should wait before it probes.
    pub wait: Time,
    /// How long a link remembers the flow beyond that.
    pub lifetime: Time,
    /// How to schedule it.
    pub rules: Rules,
}

impl Header {
    /// Its size on the wire.
    pub const BYTES: u16 = 16;

    /// The rate at which the flow may send.
    #[inline]
    pub fn allowed(&self) -> Rate {
        if self.paused_by.is_some() { Rate(0) } else { self.rate }
    }
}
