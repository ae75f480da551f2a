//! Any protocol's sender.

use tidegate_congestion::Path;
use tidegate_units::Time;

use super::{Identity, Progress, SenderState, Window, seldom};
use crate::scheme::{Scheduled, Setup};
use crate::segment::Extent;
use crate::{Protocol, Sack, Segment, Steering, Transport, mptcp, tcp, udp};

/// The sending end of a flow.
pub struct Sender(AnySender);

#[expect(clippy::large_enum_variant, reason = "nearly every sender is TCP, and a box costs a cache miss")]
// A tag of its own is quicker to read than one hidden in a field.
#[repr(u8)]
enum AnySender {
    Tcp(tcp::Sender),
    Udp(udp::Sender),
    Scheduled(Box<dyn Scheduled>),
    Multipath(Box<mptcp::Sender>),
}

impl From<Box<mptcp::Sender>> for Sender {
    fn from(sender: Box<mptcp::Sender>) -> Self {
        Self(AnySender::Multipath(sender))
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
            AnySender::Scheduled(scheduled) => seldom(scheduled).on_reply(now, reply, sack),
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
            AnySender::Udp(udp) => seldom(udp.transmit(now)),
            AnySender::Scheduled(scheduled) => seldom(scheduled.transmit(now).segment),
            AnySender::Multipath(_) => unreachable!("it is never ready"),
        }
    }

    /// When it next has a segment to send, if no reply or timeout comes first.
    #[inline(always)]
    pub fn ready_at(&self) -> Time {
        match &self.0 {
            AnySender::Tcp(tcp) => tcp.ready_at(),
            AnySender::Udp(udp) => seldom(udp.ready_at()),
            AnySender::Scheduled(scheduled) => seldom(scheduled.ready_at()),
            AnySender::Multipath(_) => seldom(Time::NEVER),
        }
    }

    /// When to call [`Sender::on_timeout`].
    #[inline]
    pub fn poll_timeout(&self) -> Time {
        match &self.0 {
            AnySender::Tcp(tcp) => tcp.poll_timeout(),
            AnySender::Udp(_) => seldom(Time::NEVER),
            AnySender::Scheduled(scheduled) => seldom(scheduled.poll_timeout()),
            AnySender::Multipath(sender) => seldom(sender.poll_timeout()),
        }
    }

    /// Whether it has more to do.
    #[inline]
    pub fn state(&self) -> SenderState {
        match &self.0 {
            AnySender::Tcp(tcp) => tcp.state(),
            // Only the receiving side can tell when the last datagram has arrived or been lost.
            AnySender::Udp(_) => seldom(SenderState::Open),
            AnySender::Scheduled(scheduled) => seldom(scheduled.state()),
            AnySender::Multipath(sender) => seldom(sender.state()),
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
