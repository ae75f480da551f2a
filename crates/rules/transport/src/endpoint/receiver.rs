//! Any protocol's receiver.

use tidegate_units::Time;

use super::seldom;
use crate::segment::Extent;
use crate::{Protocol, Sack, Segment, Transport, mptcp, tcp, udp};

/// The receiving end of a flow.
pub struct Receiver(AnyReceiver);

#[repr(u8)]
enum AnyReceiver {
    Tcp(tcp::Receiver),
    Udp(udp::Receiver),
    Multipath(Box<mptcp::Receiver>),
}

impl From<Box<mptcp::Receiver>> for Receiver {
    fn from(receiver: Box<mptcp::Receiver>) -> Self {
        Self(AnyReceiver::Multipath(receiver))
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
            AnyReceiver::Udp(udp) => seldom(udp).on_segment(segment),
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
            AnyReceiver::Udp(_) => seldom(Time::NEVER),
            AnyReceiver::Multipath(receiver) => seldom(receiver.poll_timeout()),
        }
    }

    /// Payload that has arrived, each byte counted once.
    #[inline]
    pub fn delivered_bytes(&self) -> u64 {
        match &self.0 {
            AnyReceiver::Tcp(tcp) => tcp.delivered,
            AnyReceiver::Udp(udp) => seldom(udp.delivered),
            AnyReceiver::Multipath(receiver) => seldom(receiver.delivered_bytes()),
        }
    }

    /// Whether the flow is over without the sender's word: each datagram has arrived or been lost.
    #[inline]
    pub fn is_settled(&self) -> bool {
        matches!(&self.0, AnyReceiver::Udp(udp) if udp.is_settled())
    }
}
