//! Headers too rare or too large to earn a place in every event. A packet holds the only handle to its annex.

use slab::Slab;
use spin::mutex::{SpinMutex, SpinMutexGuard};
use tidegate_arbitration::pdq::Header;
use tidegate_fabric::Label;
use tidegate_transport::{Kind, Sack, Segment, mptcp};

use crate::agents::{Errand, Schedule};
use crate::shim::Notice;
use crate::wire::{Body, Packet};

const STRIPES: usize = 64;

/// Annexes of one type, striped by flow so that threads seldom meet. Handles differ from run to run, and nothing
/// depends on them.
pub(crate) struct Store<T>([Stripe<T>; STRIPES]);

/// PDQ takes this lock at every hop, and a lock that cannot sleep costs half as much.
#[repr(align(64))]
struct Stripe<T>(SpinMutex<Slab<T>, spin::Yield>);

impl<T> Store<T> {
    fn new() -> Self {
        Self(std::array::from_fn(|_| Stripe(SpinMutex::default())))
    }

    #[inline]
    fn stripe(&self, label: Label) -> SpinMutexGuard<'_, Slab<T>> {
        self.0[label.0 as usize % STRIPES].0.lock()
    }

    /// Gives `body`, which is for a packet of the flow with `label`, an annex.
    #[inline]
    pub fn attach(&self, label: Label, body: Body, annex: T) -> Body {
        body.with_annex(self.stripe(label).insert(annex))
    }

    /// Takes the annex of a packet that has one.
    #[inline]
    pub fn detach(&self, packet: &Packet) -> T {
        self.stripe(packet.label()).remove(packet.body.annex())
    }

    /// Looks at the annex of a packet that has one.
    #[inline]
    pub fn with<R>(&self, packet: &Packet, visit: impl FnOnce(&mut T) -> R) -> R {
        visit(&mut self.stripe(packet.label())[packet.body.annex()])
    }
}

pub(crate) struct Annexes {
    pub sacks: Store<Sack>,
    pub errands: Store<Errand>,
    pub schedules: Store<Schedule>,
    pub notices: Store<Notice>,
    pub subflows: Store<mptcp::Header>,
}

/// Which store a packet's annex is in.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Annexed {
    Sack,
    Errand,
    Schedule,
    Notice,
    Subflow,
}

impl Annexed {
    #[inline]
    pub fn of(packet: &Packet) -> Option<Self> {
        packet.body.has_annex().then(|| match packet.body.kind() {
            _ if packet.body.is_on_subflow() => Self::Subflow,
            Some(Kind::Request | Kind::Answer) => Self::Errand,
            Some(Kind::Notice) => Self::Notice,
            _ if packet.is_alerting() => Self::Schedule,
            _ => Self::Sack,
        })
    }
}

/// What a packet says to the other end of its flow. `None` for a flow's start.
#[inline]
pub(crate) fn segment_of(packet: &Packet) -> Option<Segment> {
    let header = if Annexed::of(packet) == Some(Annexed::Schedule) { Header::BYTES } else { 0 };
    Some(Segment { kind: packet.body.kind()?, seq: packet.body.seq(), bytes: packet.bytes() - header })
}

impl Annexes {
    pub fn new() -> Self {
        Self {
            sacks: Store::new(),
            errands: Store::new(),
            schedules: Store::new(),
            notices: Store::new(),
            subflows: Store::new(),
        }
    }

    /// Frees the annex of a packet that was lost.
    #[inline]
    pub fn discard(&self, packet: &Packet) {
        match Annexed::of(packet) {
            Some(Annexed::Sack) => drop(self.sacks.detach(packet)),
            Some(Annexed::Errand) => drop(self.errands.detach(packet)),
            Some(Annexed::Schedule) => drop(self.schedules.detach(packet)),
            Some(Annexed::Notice) => drop(self.notices.detach(packet)),
            Some(Annexed::Subflow) => drop(self.take_header(packet)),
            None => {}
        }
    }

    /// Takes the header of one of MPTCP's packets.
    #[inline(always)]
    pub fn take_header(&self, packet: &Packet) -> mptcp::Header {
        packet.body.packed().unwrap_or_else(|| self.subflows.detach(packet))
    }

    /// The same for one that is still on its way.
    #[inline(always)]
    pub fn peek_header(&self, packet: &Packet) -> mptcp::Header {
        packet.body.packed().unwrap_or_else(|| self.subflows.with(packet, |header| *header))
    }

    /// The SACK blocks of a packet that is still on its way.
    pub fn peek_sack(&self, packet: &Packet) -> Option<Sack> {
        match Annexed::of(packet)? {
            Annexed::Sack => self.sacks.with(packet, |sack| Some(*sack)),
            Annexed::Schedule => self.schedules.with(packet, |schedule| schedule.sack),
            Annexed::Subflow => self.peek_header(packet).sack,
            Annexed::Errand | Annexed::Notice => None,
        }
    }
}
