//! MPTCP's TCP options as bytes (RFC 8684, section 3). Nothing here allocates, and no input panics. Reserved bits are
//! written as zero and ignored when read.
//!
//! Two things are not standard:
//! - [`flag::ENCRYPT`] and [`flag::KEYED_BADGE`] are MP_CAPABLE's unassigned bits G and F.
//! - Every [`Extension`] has subtype 0xf, which the RFC keeps for private use. The rest of that byte is a 3-bit form
//!   and the backup bit.
//!
//! | Form | Option | Fourth byte | Then, in bytes | Length |
//! |---|---|---|---|---|
//! | 0 | [`Extension::JoinSyn`] | address ID | token 4, number 1, nonce 11 | 20 |
//! | 1 | [`Extension::JoinSynAck`] | address ID | HMAC 8, nonce 8 | 20 |
//! | 2 | [`Extension::JoinAck`] | first join's number | start 8, HMAC 16 | 28 |
//! | 3 | [`Extension::Dss`] | join's number (5 bits), F, M, A | block 16; with M, subflow sequence 4, length 2 | 20, 26 |
//! | 4 | [`Extension::StaticPriority`] | address ID | badge 8 | 12 |
//! | 5 | [`Extension::KeyedPriority`] | address ID | badge 8, nonce 4 | 16 |

mod buffer;
mod decode;
mod encode;

use std::net::IpAddr;

pub use buffer::{Iter, Options, iter};

/// The TCP option kind of all MPTCP options.
pub const KIND: u8 = 30;

/// The bits of MP_CAPABLE's flags.
pub mod flag {
    /// A: the sender needs DSS checksums.
    pub const CHECKSUM: u8 = 0x80;
    /// B: reserved for extending the option.
    pub const EXTENSIBILITY: u8 = 0x40;
    /// C: the sender takes no joins at this address and port.
    pub const NO_JOINS_HERE: u8 = 0x20;
    /// F, not standard: MP_PRIO carries a keyed badge.
    pub const KEYED_BADGE: u8 = 0x04;
    /// G, not standard: data sequence numbers and data ACKs are encrypted.
    pub const ENCRYPT: u8 = 0x02;
    /// H: HMACs use SHA-256.
    pub const HMAC_SHA256: u8 = 0x01;
}

mod subtype {
    pub const CAPABLE: u8 = 0;
    pub const JOIN: u8 = 1;
    pub const DSS: u8 = 2;
    pub const ADD_ADDR: u8 = 3;
    pub const REMOVE_ADDR: u8 = 4;
    pub const PRIO: u8 = 5;
    pub const FAIL: u8 = 6;
    pub const FASTCLOSE: u8 = 7;
    pub const TCPRST: u8 = 8;
    pub const PRIVATE: u8 = 0xf;
}

mod form {
    pub const JOIN_SYN: u8 = 0;
    pub const JOIN_SYN_ACK: u8 = 1;
    pub const JOIN_ACK: u8 = 2;
    pub const DSS: u8 = 3;
    pub const STATIC_PRIORITY: u8 = 4;
    pub const KEYED_PRIORITY: u8 = 5;
}

/// Why bytes are not options, or a value cannot become bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    /// The bytes end before the option does.
    #[error("the option is cut short")]
    Truncated,
    /// It is another kind of TCP option.
    #[error("option kind {0} is not MPTCP's")]
    Kind(u8),
    /// No form of the option, with these flags, has this length.
    #[error("the option cannot be {0} bytes long")]
    Length(u8),
    /// The subtype is unassigned.
    #[error("MPTCP subtype {0} is unknown")]
    Subtype(u8),
    /// The private subtype holds something that is not an [`Extension`].
    #[error("form {0} of the private subtype is unknown")]
    Form(u8),
    /// An MP_CAPABLE is of another version.
    #[error("MPTCP version {0} is not supported")]
    Version(u8),
    /// The named field has no room for its value.
    #[error("the {0} does not fit its field")]
    Field(&'static str),
    /// The header is full.
    #[error("TCP options cannot exceed 40 bytes")]
    NoRoom,
}

/// One MPTCP option.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MptcpOption {
    /// MP_CAPABLE, version 1.
    Capable {
        /// See [`flag`].
        flags: u8,
        /// What this step of the handshake adds.
        form: Capable,
    },
    /// MP_JOIN.
    Join(Join),
    /// The data sequence signal.
    Dss(Dss),
    /// ADD_ADDR.
    AddAddress {
        /// What is announced.
        address: Address,
        /// Absent from an echo.
        hmac: Option<[u8; 8]>,
    },
    /// REMOVE_ADDR.
    RemoveAddress(Ids),
    /// MP_PRIO.
    Priority {
        /// Whether to use the subflow only when no other works.
        backup: bool,
        /// The sender's address whose subflows are meant. RFC 8684 removed it.
        id: Option<u8>,
    },
    /// MP_FAIL.
    Fail {
        /// The data sequence number at which a checksum failed.
        sequence: u64,
    },
    /// MP_FASTCLOSE.
    FastClose {
        /// The receiver's key.
        key: u64,
    },
    /// MP_TCPRST.
    Reset {
        /// Whether the subflow is worth trying again.
        transient: bool,
        /// A code from section 3.6.
        reason: u8,
    },
    /// One of the defences' options.
    Extension(Extension),
}

/// The forms of MP_CAPABLE.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Capable {
    /// On the SYN.
    Syn,
    /// On the SYN/ACK.
    SynAck {
        /// The server's key.
        key: u64,
    },
    /// On the third ACK.
    Ack {
        /// The client's key, then the server's.
        keys: [u64; 2],
    },
    /// On the first data, in case the third ACK was lost.
    Data {
        /// The client's key, then the server's.
        keys: [u64; 2],
        /// The data-level length.
        len: u16,
        /// Present if checksums were agreed.
        checksum: Option<u16>,
    },
}

/// The forms of MP_JOIN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Join {
    /// On the SYN.
    Syn {
        /// Whether the sender wants this subflow used only when no other works.
        backup: bool,
        /// The sender's address ID.
        id: u8,
        /// The receiver's token.
        token: u32,
        /// The sender's challenge.
        nonce: u32,
    },
    /// On the SYN/ACK.
    SynAck {
        /// Whether the sender wants this subflow used only when no other works.
        backup: bool,
        /// The sender's address ID.
        id: u8,
        /// The answer to the SYN's challenge.
        hmac: [u8; 8],
        /// The sender's challenge.
        nonce: u32,
    },
    /// On the third ACK.
    Ack {
        /// The answer to the SYN/ACK's challenge.
        hmac: [u8; 20],
    },
}

/// A data sequence number or data ACK.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// Its low four bytes.
    Short(u32),
    /// All eight.
    Long(u64),
}

impl Number {
    /// The whole number, taking a short one to be within 2^31 of `near`.
    pub fn widen(self, near: u64) -> u64 {
        match self {
            Self::Short(low) => near.wrapping_add_signed((low.wrapping_sub(near as u32) as i32).into()),
            Self::Long(number) => number,
        }
    }
}

/// A plain data sequence signal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dss {
    /// The next data sequence number that the sender expects.
    pub ack: Option<Number>,
    /// Where this subflow's bytes belong.
    pub mapping: Option<DssMapping>,
    /// Whether the mapping's last number ends the stream.
    pub data_fin: bool,
}

/// A mapping as a plain DSS carries it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DssMapping {
    /// The first byte's data sequence number.
    pub sequence: Number,
    /// Its sequence number on the subflow, counted from the SYN's.
    pub subflow_seq: u32,
    /// How many data sequence numbers are mapped.
    pub len: u16,
    /// Present if checksums were agreed.
    pub checksum: Option<u16>,
}

/// An address as ADD_ADDR announces it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    /// Its name within the connection, which survives a NAT.
    pub id: u8,
    /// The address itself.
    pub ip: IpAddr,
    /// The port, if it is not the first subflow's.
    pub port: Option<u16>,
}

/// The address IDs of a REMOVE_ADDR: at least one, and no more than a header holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ids {
    ids: [u8; Options::CAPACITY - 3],
    len: u8,
}

impl Ids {
    /// Copies from 1 to 37 IDs.
    pub fn new(list: &[u8]) -> Result<Self, Malformed> {
        let mut ids = [0; Options::CAPACITY - 3];
        let room = ids.get_mut(..list.len()).filter(|room| !room.is_empty());
        room.ok_or(Malformed::Field("list of address IDs"))?.copy_from_slice(list);
        Ok(Self { ids, len: list.len() as u8 })
    }

    /// The IDs, in order.
    pub fn as_slice(&self) -> &[u8] {
        &self.ids[..self.len.into()]
    }
}

/// The defences' options. The first three replace MP_JOIN, and make a *long join*.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    /// On a join's SYN.
    JoinSyn {
        /// Whether the sender wants this subflow used only when no other works.
        backup: bool,
        /// The sender's address ID.
        id: u8,
        /// The receiver's token.
        token: u32,
        /// The subflow's index, by which later options name its secret.
        number: u8,
        /// The client's part of the secret.
        nonce: [u8; 11],
    },
    /// On a join's SYN/ACK.
    JoinSynAck {
        /// Whether the sender wants this subflow used only when no other works.
        backup: bool,
        /// The sender's address ID.
        id: u8,
        /// Covers all of this option and the SYN's.
        hmac: [u8; 8],
        /// The server's part of the secret.
        nonce: [u8; 8],
    },
    /// On a join's third and fourth ACKs.
    JoinAck {
        /// The join whose secret protects the first subflow.
        first_join: u8,
        /// The start signal, masked: the offset from which the sender encrypts on the first subflow.
        start: u64,
        /// Covers this option and the two before.
        hmac: [u8; 16],
    },
    /// An encrypted DSS.
    Dss {
        /// The join whose secret gives the key, below 32.
        join: u8,
        /// The data ACK and the mapping's offset, encrypted.
        block: [u8; 16],
        /// Whether the block holds a data ACK.
        has_ack: bool,
        /// The mapping's subflow sequence number and length, which this path can see anyway.
        mapping: Option<(u32, u16)>,
        /// Whether the mapping's last number ends the stream.
        data_fin: bool,
    },
    /// An MP_PRIO with a fixed badge.
    StaticPriority {
        /// Whether to use the subflows only when no other works.
        backup: bool,
        /// The sender's address whose subflows are meant.
        id: u8,
        /// See [`static_badge`](crate::keys::static_badge).
        badge: [u8; 8],
    },
    /// An MP_PRIO with a keyed badge.
    KeyedPriority {
        /// Whether to use the subflow only when no other works.
        backup: bool,
        /// The sender's address on that subflow.
        id: u8,
        /// An HMAC under that subflow's secret.
        badge: [u8; 8],
        /// Counts the sender's requests about that subflow, from 1.
        nonce: u32,
    },
}
