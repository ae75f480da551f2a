//! One interface over every protocol's sender and receiver.

use tidegate_congestion::Path;
use tidegate_units::Time;
use tidegate_units::random::Seed;

use crate::scheme::{Scheduled, Setup};
use crate::segment::Extent;
use crate::{Protocol, Sack, Segment, Steering, Transport, mptcp, tcp, udp};

/// Whether a sender has more to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SenderState {
    /// It has.
    Open,
    /// Everything is acknowledged.
    Done,
    /// It ran out of retries.
    GaveUp,
    /// It stopped on purpose, since it could not meet its deadline.
    Quit,
}

/// Which flow a sender is for.
#[derive(Clone, Copy, Debug)]
pub struct Identity {
    /// Unique among the flows.
    pub flow: u32,
    /// The job that it is part of.
    pub job: Option<u32>,
    /// When it starts.
    pub start: Time,
    /// Its priority class.
    pub class: u8,
    /// Whether it should get only what other flows leave.
    pub is_background: bool,
    /// Spreads its repeated timeouts.
    pub seed: Seed,
}

/// A sender's counters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// Segments sent again, SYNs included.
    pub retransmits: u64,
    /// Expiries of the retransmission timer.
    pub timeouts: u64,
    /// Segments that were sent once, and acknowledged after later ones.
    pub reordered: u64,
    /// The MP_PRIOs that it has obeyed, and those that it has refused.
    pub priorities: (u64, u64),
    /// The length of every run of timeouts but the last, and when the last began and ended.
    stalls: (Time, Time, Time),
}

impl Progress {
    /// How long it had waited for the retransmission timer by `end`, which is no earlier than its last stall began.
    pub fn stalled_before(&self, end: Time) -> Time {
        let (earlier, from, to) = self.stalls;
        earlier + to.min(end).since(from)
    }

    /// A timer set at `since` has expired, and not because the flow was waiting its turn.
    /// It `repeats` if there was no progress after the last one.
    pub(crate) fn on_stall(&mut self, since: Time, now: Time, repeats: bool) {
        self.stalls = if repeats {
            (self.stalls.0, self.stalls.1, now)
        } else {
            (self.stalled_before(since), since, now)
        };
    }
}

/// What limits a TCP sender.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    /// The segments that its controller allows in flight.
    pub segments: f64,
    /// The segments that it believes to be in flight.
    pub in_flight: u64,
    /// Its estimate of the round trip.
    pub smoothed_rtt: Time,
}

/// The sending end of a flow.
pub struct Sender(AnySender);

#[expect(clippy::large_enum_variant, reason = "nearly every sender is TCP, and a box costs a cache miss")]
enum AnySender {
    Tcp(tcp::Sender),
    Udp(udp::Sender),
    Scheduled(Box<dyn Scheduled>),
    Multipath(Box<mptcp::Sender>),
}

impl From<mptcp::Sender> for Sender {
    fn from(sender: mptcp::Sender) -> Self {
        Self(AnySender::Multipath(Box::new(sender)))
    }
}

impl Sender {
    /// A sender of the bytes that `path` names.
    ///
    /// # Panics
    /// For MPTCP, whose two ends come from [`mptcp::connect`].
    pub fn new(transport: &Transport, path: &Path, identity: &Identity) -> Self {
        let Protocol::Tcp(tcp) = &transport.protocol else {
            let (extent, rate) =
                (Extent::new(path.bytes, transport.framing), transport.rate.unwrap_or(path.line_rate));
            return Self(AnySender::Udp(udp::Sender::new(extent, rate)));
        };
        let setup = Setup { transport, tcp, path, identity };
        Self(match &tcp.steering {
            Steering::Congestion(factory) => {
                AnySender::Tcp(setup.sender(|control| factory.controller(path, control)))
            }
            Steering::Scheme(scheme) => AnySender::Scheduled(scheme.start(&setup)),
            Steering::Multipath(_) => panic!("an MPTCP sender needs its paths"),
        })
    }

    /// Whether a scheme schedules it.
    #[inline(always)]
    pub fn is_scheduled(&self) -> bool {
        matches!(self.0, AnySender::Scheduled(_))
    }

    /// Its other side, if a scheme schedules it. Such a sender's segments should be taken from there, with their stamps.
    #[inline(always)]
    pub fn scheduled(&mut self) -> Option<&mut dyn Scheduled> {
        match &mut self.0 {
            AnySender::Scheduled(scheduled) => Some(scheduled.as_mut()),
            _ => None,
        }
    }

    /// Its other side, if it is MPTCP. Such a sender takes its replies and timeouts, and gives its segments, only there.
    #[inline(always)]
    pub fn multipath(&mut self) -> Option<&mut mptcp::Sender> {
        if let AnySender::Multipath(sender) = &mut self.0 { Some(sender) } else { None }
    }

    /// Takes in a reply from the receiver.
    #[inline(always)]
    pub fn on_reply(&mut self, now: Time, reply: Segment, sack: Option<&Sack>) {
        match &mut self.0 {
            AnySender::Tcp(tcp) => tcp.on_reply(now, reply, sack),
            AnySender::Udp(_) | AnySender::Multipath(_) => {}
            AnySender::Scheduled(scheduled) => scheduled.on_reply(now, reply, sack),
        }
    }

    /// Runs the timers that are due. `left_host` tells when a packet that was sent at a given time left the
    /// host's own queue, or will; [`Time::ZERO`] if that is unknown.
    pub fn on_timeout(&mut self, now: Time, left_host: impl Fn(Time) -> Time) {
        match &mut self.0 {
            AnySender::Tcp(tcp) => drop(tcp.on_timeout(now, left_host)),
            AnySender::Udp(_) | AnySender::Multipath(_) => {}
            AnySender::Scheduled(scheduled) => scheduled.on_timeout(now, &left_host),
        }
    }

    /// The next segment. Call it only once [`Sender::ready_at`] has come.
    #[inline(always)]
    pub fn transmit(&mut self, now: Time) -> Segment {
        debug_assert!(self.ready_at() <= now);
        match &mut self.0 {
            AnySender::Tcp(tcp) => tcp.transmit(now),
            AnySender::Udp(udp) => udp.transmit(now),
            AnySender::Scheduled(scheduled) => scheduled.transmit(now).segment,
            AnySender::Multipath(_) => unreachable!("it is never ready"),
        }
    }

    /// When it next has a segment to send, if no reply or timeout comes first.
    #[inline]
    pub fn ready_at(&self) -> Time {
        match &self.0 {
            AnySender::Tcp(tcp) => tcp.ready_at(),
            AnySender::Udp(udp) => udp.ready_at(),
            AnySender::Scheduled(scheduled) => scheduled.ready_at(),
            AnySender::Multipath(_) => Time::NEVER,
        }
    }

    /// When to call [`Sender::on_timeout`].
    #[inline]
    pub fn poll_timeout(&self) -> Time {
        match &self.0 {
            AnySender::Tcp(tcp) => tcp.poll_timeout(),
            AnySender::Udp(_) => Time::NEVER,
            AnySender::Scheduled(scheduled) => scheduled.poll_timeout(),
            AnySender::Multipath(sender) => sender.poll_timeout(),
        }
    }

    /// Whether it has more to do.
    #[inline]
    pub fn state(&self) -> SenderState {
        match &self.0 {
            AnySender::Tcp(tcp) => tcp.state(),
            // Only the receiving side can tell when the last datagram has arrived or been lost.
            AnySender::Udp(_) => SenderState::Open,
            AnySender::Scheduled(scheduled) => scheduled.state(),
            AnySender::Multipath(sender) => sender.state(),
        }
    }

    /// Reads the memory that its next packets will need, and returns something that depends on all of it.
    #[inline]
    pub fn prefetch(&self) -> u64 {
        match &self.0 {
            AnySender::Tcp(tcp) => tcp.prefetch(),
            AnySender::Udp(udp) => udp.ready_at().0,
            AnySender::Scheduled(scheduled) => scheduled.prefetch(),
            AnySender::Multipath(sender) => sender.poll_timeout().0,
        }
    }

    /// Its window, if it has one.
    pub fn window(&self) -> Option<Window> {
        match &self.0 {
            AnySender::Tcp(tcp) => Some(tcp.window()),
            AnySender::Scheduled(scheduled) => Some(scheduled.window()),
            AnySender::Multipath(sender) => sender.window(),
            AnySender::Udp(_) => None,
        }
    }

    /// Its counters.
    pub fn progress(&self) -> Progress {
        match &self.0 {
            AnySender::Tcp(tcp) => tcp.progress,
            AnySender::Udp(_) => Progress::default(),
            AnySender::Scheduled(scheduled) => scheduled.progress(),
            AnySender::Multipath(sender) => sender.progress(),
        }
    }
}

/// The receiving end of a flow.
pub struct Receiver(AnyReceiver);

enum AnyReceiver {
    Tcp(tcp::Receiver),
    Udp(udp::Receiver),
    Multipath(Box<mptcp::Receiver>),
}

impl From<mptcp::Receiver> for Receiver {
    fn from(receiver: mptcp::Receiver) -> Self {
        Self(AnyReceiver::Multipath(Box::new(receiver)))
    }
}

impl Receiver {
    /// A receiver of `payload` bytes, or of an endless flow.
    pub fn new(transport: &Transport, payload: Option<u64>) -> Self {
        let extent = Extent::new(payload, transport.framing);
        Self(match &transport.protocol {
            Protocol::Tcp(tcp) => AnyReceiver::Tcp(tcp::Receiver::new(extent, tcp)),
            Protocol::Udp => AnyReceiver::Udp(udp::Receiver::new(extent)),
        })
    }

    /// Takes in a segment, `marked` if a switch set its ECN mark, and hands any replies to `reply`.
    #[inline]
    pub fn on_segment(
        &mut self,
        now: Time,
        segment: Segment,
        marked: bool,
        reply: impl FnMut(Segment, Option<&Sack>),
    ) {
        self.on_merged(now, segment, (marked, false), reply);
    }

    /// The same for a segment that `is_continued` by the next. The two then get one ACK.
    #[inline(always)]
    pub fn on_merged(
        &mut self,
        now: Time,
        segment: Segment,
        (marked, is_continued): (bool, bool),
        reply: impl FnMut(Segment, Option<&Sack>),
    ) {
        match &mut self.0 {
            AnyReceiver::Tcp(tcp) => tcp.on_segment(now, segment, (marked, is_continued), reply),
            AnyReceiver::Udp(udp) => udp.on_segment(segment),
            AnyReceiver::Multipath(_) => {}
        }
    }

    /// Its other side, if it is MPTCP. Such a receiver takes its segments and timeouts only there.
    #[inline(always)]
    pub fn multipath(&mut self) -> Option<&mut mptcp::Receiver> {
        if let AnyReceiver::Multipath(receiver) = &mut self.0 { Some(receiver) } else { None }
    }

    /// Whether the segment numbered `seq` is the last of a TCP flow.
    pub fn is_last(&self, seq: u32) -> bool {
        matches!(&self.0, AnyReceiver::Tcp(tcp) if tcp.is_last(seq))
    }

    /// Segments that came again after they had arrived.
    pub fn duplicates(&self) -> u64 {
        match &self.0 {
            AnyReceiver::Tcp(tcp) => tcp.duplicates,
            AnyReceiver::Udp(_) => 0,
            AnyReceiver::Multipath(receiver) => receiver.duplicates(),
        }
    }

    /// Learns from the network that a datagram will never come.
    pub fn on_lost_datagram(&mut self) {
        if let AnyReceiver::Udp(udp) = &mut self.0 {
            udp.on_lost();
        }
    }

    /// Sends a delayed ACK that is due.
    pub fn on_timeout(&mut self, now: Time, reply: impl FnMut(Segment, Option<&Sack>)) {
        if let AnyReceiver::Tcp(tcp) = &mut self.0
            && tcp.poll_timeout() <= now
        {
            tcp.hurry(reply);
        }
    }

    /// When to call [`Receiver::on_timeout`].
    #[inline]
    pub fn poll_timeout(&self) -> Time {
        match &self.0 {
            AnyReceiver::Tcp(tcp) => tcp.poll_timeout(),
            AnyReceiver::Udp(_) => Time::NEVER,
            AnyReceiver::Multipath(receiver) => receiver.poll_timeout(),
        }
    }

    /// Payload that has arrived, each byte counted once.
    #[inline]
    pub fn delivered_bytes(&self) -> u64 {
        match &self.0 {
            AnyReceiver::Tcp(tcp) => tcp.delivered,
            AnyReceiver::Udp(udp) => udp.delivered,
            AnyReceiver::Multipath(receiver) => receiver.delivered_bytes(),
        }
    }

    /// Whether the flow is over without the sender's word: each datagram has arrived or been lost.
    #[inline]
    pub fn is_settled(&self) -> bool {
        matches!(&self.0, AnyReceiver::Udp(udp) if udp.is_settled())
    }
}
