//! A packet as the fabric sees it.

/// The fields that switches read, around a `body` that only hosts do.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Packet<B> {
    /// The destination host.
    pub dst: u32,
    /// The flow's number. With `dst` it picks the path under ECMP.
    pub flow: u32,
    /// Size, class, ECN bits and switches crossed, in one word so that it stays in a register.
    bits: u32,
    /// What the hosts say to each other.
    pub body: B,
}

const CLASS_SHIFT: u32 = 16;
const ECN_CAPABLE: u32 = 1 << 19;
const MARKED: u32 = 1 << 20;
const CROSSED_SHIFT: u32 = 24;

impl<B> Packet<B> {
    /// How many priority classes a packet can name.
    pub const CLASSES: u8 = 8;

    /// A packet of `bytes` on the wire. Class 0 is served first.
    #[inline]
    pub fn new(dst: u32, flow: u32, bytes: u16, class: u8, ecn_capable: bool, body: B) -> Self {
        let class = u32::from(class % Self::CLASSES) << CLASS_SHIFT;
        Self { dst, flow, bits: u32::from(bytes) | class | (u32::from(ecn_capable) * ECN_CAPABLE), body }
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

    /// Whether a port has marked it.
    #[inline]
    pub fn is_marked(&self) -> bool {
        self.bits & MARKED != 0
    }

    /// Marks it if `congested` and it is ECN-capable, and says whether it did.
    #[inline]
    pub(crate) fn mark_if(&mut self, congested: bool) -> bool {
        let marks = congested & (self.bits & ECN_CAPABLE != 0);
        self.bits |= u32::from(marks) * MARKED;
        marks
    }

    /// Counts one more switch crossed, and returns the total.
    #[inline]
    pub(crate) fn cross_switch(&mut self) -> u8 {
        self.bits += 1 << CROSSED_SHIFT;
        (self.bits >> CROSSED_SHIFT) as u8
    }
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
