//! What a packet carries between hosts.

use tidegate_arbitration::Urgency;
use tidegate_fabric::Payload;
use tidegate_transport::Kind;
use tidegate_transport::mptcp::Header;

pub(crate) type Packet = tidegate_fabric::Packet<Body>;
pub(crate) type Outbox = tidegate_fabric::schedule::Outbox<Body>;

const KIND_MASK: u32 = 0xf;
const HAS_ANNEX: u32 = 0x10;
/// In an annex's handle: it is MPTCP's; and the rest is no handle, but all that the annex would hold besides the subflow.
const ON_SUBFLOW: u32 = 1 << 31;
const IS_PACKED: u32 = 1 << 30;
const HANDLES: u32 = 1 << Header::NUMBER_BITS;
/// Above them is the subflow of such a packet.
const SLOT_BITS: u32 = 27;
const VALUE_SHIFT: u32 = u32::BITS - Urgency::RANK_BITS;

#[derive(Clone, Copy, Debug, Default)]
#[repr(C, packed(4))]
pub(crate) struct Body {
    /// The sequence number above the slot. Written as one word, it can be copied as one without a stall.
    word: u64,
    /// The kind in the low bits, then whether it has an annex. Above them, that annex or else its rank.
    tag: u32,
}

impl Body {
    /// The rank of data that states none.
    pub const LAST_RANK: u32 = u32::MAX >> VALUE_SHIFT;

    /// For the endpoint in `slot`, with the first rank.
    #[inline]
    pub fn new(slot: u32, kind: Kind, seq: u32) -> Self {
        Self { word: u64::from(seq) << 32 | u64::from(slot), tag: kind as u32 }
    }

    /// Not a packet, but the coordinator's word to the sender in `slot` that its flow starts.
    pub fn start(slot: u32) -> Self {
        Self { word: slot.into(), tag: KIND_MASK }
    }

    #[inline]
    pub fn with_rank(self, rank: u32) -> Self {
        Self { tag: self.tag | rank << VALUE_SHIFT, ..self }
    }

    /// Says that the annex which it is about to get is MPTCP's.
    #[inline]
    pub fn on_subflow(self) -> Self {
        Self { tag: self.tag | ON_SUBFLOW, ..self }
    }

    /// With one of MPTCP's headers in place of an annex, if that is small enough.
    #[inline(always)]
    pub fn packing(self, header: &Header) -> Option<Self> {
        let tag = self.tag | HAS_ANNEX | ON_SUBFLOW | IS_PACKED | header.pack()? << VALUE_SHIFT;
        Some(Self { word: self.word | u64::from(header.subflow) << SLOT_BITS, tag })
    }

    /// Such a header, for a body that [is on a subflow](Body::is_on_subflow).
    #[inline(always)]
    pub fn packed(self) -> Option<Header> {
        let kind = self.kind().filter(|_| self.tag & IS_PACKED != 0)?;
        Some(Header::unpack(kind, (self.word as u32 >> SLOT_BITS) as u8, self.annex() as u32))
    }

    /// Whether the annex that it has is MPTCP's.
    #[inline]
    pub fn is_on_subflow(self) -> bool {
        self.tag & ON_SUBFLOW != 0
    }

    /// A handle fits, since the memory limit ends a run long before a stripe holds 33 million annexes.
    #[inline]
    pub fn with_annex(self, annex: usize) -> Self {
        assert!(annex < HANDLES as usize, "too many packets in flight");
        Self { tag: self.tag | HAS_ANNEX | (annex as u32) << VALUE_SHIFT, ..self }
    }

    /// The endpoint's slot in the destination's shard. Slots are reused, so the flow's label must match too.
    #[inline]
    pub fn slot(self) -> u32 {
        self.word as u32 % (1 << SLOT_BITS)
    }

    #[inline]
    pub fn seq(self) -> u32 {
        (self.word >> 32) as u32
    }

    /// `None` for a flow's start.
    #[inline]
    pub fn kind(self) -> Option<Kind> {
        Kind::ALL.get((self.tag & KIND_MASK) as usize).copied()
    }

    #[inline]
    pub fn has_annex(self) -> bool {
        self.tag & HAS_ANNEX != 0
    }

    /// The handle of the annex that it has.
    #[inline]
    pub fn annex(self) -> usize {
        ((self.tag >> VALUE_SHIFT) % HANDLES) as usize
    }
}

impl Payload for Body {
    #[inline]
    fn rank(&self) -> u32 {
        match self.has_annex() {
            false => self.tag >> VALUE_SHIFT,
            true if self.is_on_subflow() && !self.kind().is_some_and(Kind::is_reply) => Self::LAST_RANK,
            true => 0,
        }
    }

    /// Arbitrators and schedulers each stand for one link.
    #[inline]
    fn keeps_path(packet: &Packet) -> bool {
        packet.is_alerting()
    }
}

#[cfg(test)]
mod tests {
    use tidegate_fabric::schedule::Event;

    use super::*;

    #[test]
    fn an_event_is_half_a_cache_line() {
        assert_eq!(size_of::<Event<Body>>(), 32);
    }

    #[test]
    fn a_port_is_three_cache_lines() {
        assert_eq!(size_of::<tidegate_fabric::port::Port<Body>>(), 192);
    }

    #[test]
    fn every_kind_survives_packing() {
        for kind in Kind::ALL {
            let [ranked, annexed] =
                [Body::new(1, kind, 2).with_rank(Body::LAST_RANK), Body::new(1, kind, 2).with_annex(3)];
            assert_eq!(
                (ranked.kind(), ranked.has_annex(), ranked.rank()),
                (Some(kind), false, Body::LAST_RANK)
            );
            assert_eq!((annexed.kind(), annexed.annex(), annexed.rank()), (Some(kind), 3, 0));
        }
        assert_eq!((Body::start(1).kind(), Body::start(1).has_annex()), (None, false));
    }
}
