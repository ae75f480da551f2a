//! The receiving end: a TCP receiver for each subflow, and one stream put together from them all.

use std::collections::VecDeque;
use std::sync::Arc;

use tidegate_multipath::{Options, Priority};
use tidegate_units::Time;

use super::{Config, Header, Plan, Routed, Signal, Wire};
use crate::scheme::Setup;
use crate::segment::Extent;
use crate::{Kind, Sack, Segment, tcp};

/// Nothing acknowledges an MP_PRIO, so each is sent this many times.
const PRIORITY_COPIES: usize = 3;

/// The receiving end of an MPTCP connection.
pub struct Receiver {
    /// Each with the payload that it was the first to bring.
    subflows: Box<[(tcp::Receiver, u64)]>,
    stream: Stream,
    /// Whether it has the sender's key.
    is_established: bool,
    delays_acks: bool,
    /// A bit for each of its interfaces that the sender has not echoed.
    unannounced: u8,
    /// The copies of MP_PRIOs that it has sent.
    priorities_sent: usize,
    /// When it may next send either, and how far apart.
    signal_at: Time,
    patience: Time,
    start: Time,
    config: Arc<Config>,
}

/// What every reply is made from.
struct Stream {
    extent: Extent,
    /// The first segment that is missing.
    next: u64,
    /// A bit for each segment that has come, from the word that holds `next` on. Subflows leave many small holes.
    arrived: VecDeque<u64>,
    delivered: u64,
    plan: Plan,
    wire: Wire,
}

impl Stream {
    /// Returns how much new payload that is.
    #[inline]
    fn add(&mut self, data: u64) -> u64 {
        if data < self.next {
            return 0;
        }
        let (word, bit) = ((data / 64 - self.next / 64) as usize, 1 << (data % 64));
        if word >= self.arrived.len() {
            self.arrived.resize(word + 1, 0);
        }
        let new = if self.arrived[word] & bit == 0 { self.extent.payload(data..data + 1) } else { 0 };
        self.arrived[word] |= bit;
        self.next = self.next / 64 * 64;
        while self.arrived.pop_front_if(|word| *word == u64::MAX).is_some() {
            self.next += 64;
        }
        self.next += self.arrived.front().map_or(0, |word| word.trailing_ones().into());
        self.delivered += new;
        new
    }

    /// A subflow's reply, with the option that goes with it.
    #[inline(never)]
    fn reply(&mut self, subflow: u8, segment: Segment, sack: Option<&Sack>, send: &mut dyn FnMut(Routed)) {
        let signal = match segment.kind {
            Kind::SynAck => Signal::Handshake,
            Kind::FinAck => Signal::DataFin,
            _ => Signal::DataAck(self.next),
        };
        self.routed(subflow, segment, signal, sack).into_iter().for_each(send);
    }

    #[inline(always)]
    fn routed(
        &mut self,
        subflow: u8,
        segment: Segment,
        signal: Signal,
        sack: Option<&Sack>,
    ) -> Option<Routed> {
        let (route, framing) = (self.plan.routes[usize::from(subflow)].reversed(), self.extent.framing);
        let mut header = self.wire.dress((subflow, route), segment, signal, false)?;
        header.sack = sack.map(|sack| sack.within((Options::CAPACITY as u8 - header.option_bytes).into()));
        let bare = if segment.kind == Kind::SynAck { framing.syn_bytes() } else { framing.ack_bytes() };
        let bytes = bare + u16::from(header.option_bytes) + header.sack.map_or(0, |sack| sack.option_bytes());
        Some(Routed { segment: Segment { bytes, ..segment }, header, route })
    }
}

impl Receiver {
    pub(super) fn new(config: &Arc<Config>, plan: Plan, setup: &Setup<'_>, wire: Wire) -> Self {
        let (extent, has_handshake) = (setup.extent(), setup.tcp.handshake);
        Self {
            subflows: plan
                .routes
                .iter()
                .map(|_| (tcp::Receiver::new(Extent::new(None, extent.framing), setup.tcp), 0))
                .collect(),
            is_established: !has_handshake,
            delays_acks: setup.tcp.ack_delay.is_some(),
            unannounced: if has_handshake { plan.announced() } else { 0 },
            priorities_sent: 0,
            signal_at: Time::ZERO,
            patience: setup.tcp.fabric.patience(),
            start: setup.identity.start,
            config: Arc::clone(config),
            stream: Stream { extent, next: 0, arrived: VecDeque::new(), delivered: 0, plan, wire },
        }
    }

    /// Takes in a segment, `marked` if a switch set its ECN mark, and hands any replies to `reply`. If it `is_continued` by
    /// the next, the two get one ACK.
    #[inline]
    pub fn on_segment(
        &mut self,
        now: Time,
        (segment, header): (Segment, &Header),
        (marked, is_continued): (bool, bool),
        mut reply: impl FnMut(Routed),
    ) {
        let (stream, subflow) = (&mut self.stream, header.subflow);
        let route = stream.plan.routes[usize::from(subflow)].reversed();
        let Ok(signal) = stream.wire.read(route, segment.kind, header, stream.next) else { return };
        // RFC 8684 section 3.1: the keys come with the third ACK, and again with the first data.
        self.is_established |= (signal == Signal::Handshake && segment.kind == Kind::Confirm)
            || (signal == Signal::Mapping(0) && segment.seq == 0);
        let (tcp, brought) = &mut self.subflows[usize::from(subflow)];
        match signal {
            Signal::Mapping(_) if !self.is_established => return,
            Signal::Mapping(data) => *brought += stream.add(data),
            Signal::Address(interface) => return self.unannounced &= !(1 << interface),
            Signal::Handshake if segment.kind == Kind::Confirm && subflow > 0 => {
                stream.routed(subflow, tcp.ack(), signal, None).into_iter().for_each(&mut reply);
            }
            _ => {}
        }
        tcp.on_segment(
            now,
            segment,
            (marked, is_continued),
            #[inline(always)]
            |ack, sack| match sack {
                None if ack.kind == Kind::Ack => {
                    if let Some(routed) = stream.routed(subflow, ack, Signal::DataAck(stream.next), None) {
                        reply(routed);
                    }
                }
                _ => stream.reply(subflow, ack, sack, &mut reply),
            },
        );
        if stream.next == stream.extent.segments {
            tcp.hurry(|ack, sack| stream.reply(subflow, ack, sack, &mut reply));
        } else if now >= self.signal_at && self.is_established {
            self.signal(now, subflow, &mut reply);
        }
    }

    /// Sends the ADD_ADDRs and the MP_PRIO that are due. A segment has just come on `subflow`.
    #[inline(never)]
    fn signal(&mut self, now: Time, subflow: u8, reply: &mut dyn FnMut(Routed)) {
        let bare = Segment { kind: Kind::Ack, seq: 0, bytes: self.stream.extent.framing.ack_bytes() };
        let on = |subflows: &[(tcp::Receiver, u64)], subflow: u8| Segment {
            seq: subflows[usize::from(subflow)].0.next(),
            ..bare
        };
        for interface in (0..8).filter(|interface| self.unannounced >> interface & 1 == 1) {
            let announcement =
                self.stream.routed(subflow, on(&self.subflows, subflow), Signal::Address(interface), None);
            announcement.into_iter().for_each(&mut *reply);
        }
        let change = self.config.priorities.get(self.priorities_sent / PRIORITY_COPIES);
        let change_at = change.map_or(Time::NEVER, |change| self.start + change.after);
        self.signal_at =
            if self.unannounced == 0 { change_at.max(now + self.patience) } else { now + self.patience };
        let Some(change) = change.filter(|_| change_at <= now) else { return };
        let Some(route) = self.stream.plan.routes.get(usize::from(change.subflow)) else {
            return self.priorities_sent += PRIORITY_COPIES;
        };
        // An address ID lets it go by another path, in case its own is dead.
        let by_itself = self.config.defences.priority == Priority::OwnSubflow
            || self.priorities_sent % PRIORITY_COPIES == 1;
        let (subflow, route) =
            if by_itself { (change.subflow, route) } else { (0, &self.stream.plan.routes[0]) };
        if let Ok(options) = self.stream.wire.write_priority(subflow, change.subflow, change.backup) {
            let header = Header::new(subflow, route.reversed(), Signal::Priority, options);
            let segment = Segment { bytes: bare.bytes + options.len() as u16, ..on(&self.subflows, subflow) };
            reply(Routed { segment, header, route: route.reversed() });
            self.priorities_sent += 1;
        }
    }

    /// Sends the delayed ACKs that are due.
    pub fn on_timeout(&mut self, now: Time, mut reply: impl FnMut(Routed)) {
        for (subflow, (tcp, _)) in
            (0..).zip(&mut self.subflows).filter(|(_, (tcp, _))| tcp.poll_timeout() <= now)
        {
            tcp.hurry(|ack, sack| self.stream.reply(subflow, ack, sack, &mut reply));
        }
    }

    #[inline]
    pub(crate) fn poll_timeout(&self) -> Time {
        let subflows = self.subflows.iter().take_while(|_| self.delays_acks);
        subflows.map(|(tcp, _)| tcp.poll_timeout()).min().unwrap_or(Time::NEVER)
    }

    #[inline]
    pub(crate) fn delivered_bytes(&self) -> u64 {
        self.stream.delivered
    }

    /// The payload that each subflow was the first to bring.
    pub fn bytes_by_subflow(&self) -> impl Iterator<Item = u64> {
        self.subflows.iter().map(|&(_, brought)| brought)
    }

    pub(crate) fn duplicates(&self) -> u64 {
        self.subflows.iter().map(|(tcp, _)| tcp.duplicates).sum()
    }

    /// Whether a packet holds the end of the stream.
    pub fn is_last(&self, header: &Header) -> bool {
        let is_last =
            |low: u64| (low ^ (self.stream.extent.segments - 1)).is_multiple_of(1 << Header::NUMBER_BITS);
        matches!(header.signal, Signal::Mapping(low) if is_last(low))
            && self.stream.extent.segments - self.stream.next <= Header::MOST_AHEAD
    }
}
