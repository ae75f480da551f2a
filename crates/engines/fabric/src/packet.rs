//! A packet as the fabric sees it.

/// What stands for a flow's addresses and ports: its number, scrambled once so that switches need only a cheap
/// hash. Different numbers give different labels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Label(pub u32);

impl Label {
    /// The label of the flow numbered `flow`, by MurmurHash3's finaliser.
    pub fn of(flow: u32) -> Self {
        let word = (flow ^ (flow >> 16)).wrapping_mul(0x85eb_ca6b);
        let word = (word ^ (word >> 13)).wrapping_mul(0xc2b2_ae35);
        Self(word ^ (word >> 16))
    }

    /// What ECMP hashes for the flow's packets to `address`.
    #[inline]
    pub(crate) fn to(self, address: u32) -> u64 {
        u64::from(self.0) << 32 | u64::from(address)
    }
}

/// What hosts put in a packet.
pub trait Payload: Copy + Default {
    /// Its urgency within its class, for ports that go by rank: lower is sooner. It fits [`Packet::RANK_BITS`].
    fn rank(&self) -> u32 {
        0
    }

    /// Whether it follows its flow's hash even where switches spray.
    fn keeps_path(_packet: &Packet<Self>) -> bool {
        false
    }
}

/// The fields that switches read, around a `body` that only hosts do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Packet<B> {
    /// The flow's label, the packet's entropy and its destination's address, as ECMP hashes them.
    key: u64,
    /// Size, class, flags and switches crossed, in one word so that it stays in a register.
    bits: u32,
    /// What the hosts say to each other.
    pub body: B,
}

const ENTROPY_SHIFT: u32 = crate::topology::ADDRESS_BITS;
const CLASS_SHIFT: u32 = 16;
const ECN_CAPABLE: u32 = 1 << 19;
const MARKED: u32 = 1 << 20;
const ALERT: u32 = 1 << 21;
const TUNNELLED: u32 = 1 << 22;
const MARKED_INSIDE: u32 = 1 << 23;
const CROSSED_SHIFT: u32 = 24;

impl<B> Packet<B> {
    /// How many priority classes a packet can name.
    pub const CLASSES: u8 = 8;
    /// How many bits a rank may have.
    pub const RANK_BITS: u32 = 27;
    /// How many values its [entropy](Packet::entropy) can take.
    pub const ENTROPIES: u32 = 1 << (u32::BITS - ENTROPY_SHIFT);

    /// A packet of `bytes` on the wire, for a host or [one of its interfaces](crate::topology::address). Class 0 is served first.
    #[inline]
    pub fn new(dst: u32, label: Label, bytes: u16, class: u8, ecn_capable: bool, body: B) -> Self {
        let class = u32::from(class % Self::CLASSES) << CLASS_SHIFT;
        Self {
            key: label.to(dst),
            bits: u32::from(bytes) | class | (u32::from(ecn_capable) * ECN_CAPABLE),
            body,
        }
    }

    /// Asks each switch to hand it to its [`crate::Agent`], as IP's router alert does.
    #[inline]
    pub fn alerting(self) -> Self {
        Self { bits: self.bits | ALERT, ..self }
    }

    /// Whether it asks that.
    #[inline]
    pub fn is_alerting(&self) -> bool {
        self.bits & ALERT != 0
    }

    /// In a tunnel, where it is ECN-capable whatever it is inside. There it is marked if it can be and the tunnel's own queue
    /// is `congested`.
    #[inline]
    pub fn tunnelled(self, congested: bool) -> Self {
        let inside = u32::from(congested & self.is_ecn_capable()) * MARKED_INSIDE;
        Self { bits: self.bits | TUNNELLED | ECN_CAPABLE | inside, ..self }
    }

    /// Whether it is in a tunnel.
    #[inline]
    pub fn is_tunnelled(&self) -> bool {
        self.bits & TUNNELLED != 0
    }

    /// Out of its tunnel, with only the mark that it had inside.
    #[inline]
    pub fn untunnelled(self) -> Self {
        let mark = u32::from(self.bits & MARKED_INSIDE != 0) * MARKED;
        Self { bits: self.bits & !(TUNNELLED | MARKED_INSIDE | MARKED) | mark, ..self }
    }

    /// The destination host.
    #[inline]
    pub fn dst(&self) -> u32 {
        crate::topology::host_of(self.address())
    }

    /// The destination's interface.
    #[inline]
    pub fn address(&self) -> u32 {
        address_in(self.key)
    }

    /// What stands for a source port that its sender varies, so that switches choose other paths for the same flow.
    #[inline]
    pub fn entropy(&self) -> u32 {
        self.key as u32 >> ENTROPY_SHIFT
    }

    /// With `more` added to its entropy, which wraps round.
    #[inline]
    pub fn with_more_entropy(self, more: u32) -> Self {
        Self { key: self.label().to((self.key as u32).wrapping_add(more << ENTROPY_SHIFT)), ..self }
    }

    #[inline]
    pub(crate) fn key(&self) -> u64 {
        self.key
    }

    /// Its flow's label.
    #[inline]
    pub fn label(&self) -> Label {
        Label((self.key >> 32) as u32)
    }

    /// Its size on the wire.
    #[inline]
    pub fn bytes(&self) -> u16 {
        self.bits as u16
    }

    /// Its priority class.
    #[inline]
    pub fn class(&self) -> u8 {
        (self.bits >> CLASS_SHIFT) as u8 % Self::CLASSES
    }

    /// Whether ports may mark it.
    #[inline]
    pub fn is_ecn_capable(&self) -> bool {
        self.bits & ECN_CAPABLE != 0
    }

    /// Whether a port has marked it.
    #[inline]
    pub fn is_marked(&self) -> bool {
        self.bits & MARKED != 0
    }

    /// Marks it if `congested` and it is ECN-capable, and says whether it did.
    #[inline]
    pub(crate) fn mark_if(&mut self, congested: bool) -> bool {
        let marks = congested & self.is_ecn_capable();
        self.bits |= u32::from(marks) * MARKED;
        marks
    }

    /// Counts one more switch, unless it has crossed `limit` already. Returns whether it may go on.
    #[inline]
    pub(crate) fn enter_switch(&mut self, limit: u32) -> bool {
        let may_pass = self.bits >> CROSSED_SHIFT < limit;
        self.bits += u32::from(may_pass) << CROSSED_SHIFT;
        may_pass
    }

    /// What a timer carries in place of a packet. No switch lets it pass.
    #[inline]
    pub(crate) fn blank() -> Self
    where
        B: Default,
    {
        Self { bits: u32::MAX, ..Self::default() }
    }
}

/// The destination in what ECMP hashes.
#[inline]
pub(crate) fn address_in(key: u64) -> u32 {
    key as u32 % (1 << ENTROPY_SHIFT)
}

/// Why a packet never arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Loss {
    /// A buffer was full.
    Overflow,
    /// Its TTL ran out.
    Expired,
    /// Its link had failed, or failures left no route.
    Unreachable,
}
