//! Why a session would not read or write an option.

use crate::option::Malformed;

/// Why a [`Session`](crate::Session) refused. A refused option changes nothing in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The bytes are not valid options.
    #[error(transparent)]
    Malformed(#[from] Malformed),
    /// The option is absent, or in a form that the ends did not agree on.
    #[error("the packet lacks the expected MPTCP option")]
    Missing,
    /// The subflow was never opened, is closed, or has an index of 32 or more.
    #[error("there is no such subflow")]
    NoSuchSubflow,
    /// An earlier step is outstanding. Drop the packet, or write it later.
    #[error("the handshake has not come far enough")]
    NotReady,
    /// A client was asked to do the server's part, or the reverse.
    #[error("this step belongs to the other end")]
    WrongEnd,
    /// A step was repeated with other contents, or a join's number is not its subflow's index.
    #[error("this contradicts what is known of the subflow")]
    Conflict,
    /// The peer's MP_CAPABLE asks for something that a session does not do. Fall back to TCP.
    #[error("the peer needs checksums, or something other than version 1 with HMAC-SHA256")]
    Unsupported,
    /// A join's token, or the key that a third ACK echoes, is not this end's.
    #[error("the token or key belongs to another connection")]
    WrongConnection,
    /// An MP_JOIN or ADD_ADDR is forged or altered.
    #[error("the HMAC is wrong")]
    BadHmac,
    /// An MP_PRIO lacks the kind of badge that is in force.
    #[error("the MP_PRIO has no badge of the agreed kind")]
    NoBadge,
    /// An MP_PRIO is forged or altered.
    #[error("the MP_PRIO's badge is wrong")]
    BadBadge,
    /// An MP_PRIO is genuine, but it or a later one for that subflow has been obeyed.
    #[error("the MP_PRIO's nonce is used or out of date")]
    Replay,
    /// An MP_PRIO names an address that the peer has neither used nor announced.
    #[error("the MP_PRIO names an unknown address ID")]
    UnknownId {
        /// Whether the caller must reset the subflow that carried it.
        reset: bool,
    },
    /// Under `own-subflow`, an MP_PRIO cannot speak for another subflow.
    #[error("an MP_PRIO may not name an address")]
    AddressIdNotAllowed,
    /// A DSS is plain on a joined subflow, or maps bytes beyond the peer's start signal.
    #[error("the DSS should have been encrypted")]
    NotEncrypted,
    /// An encrypted DSS does not decrypt to one that the peer could have sent on this subflow.
    #[error("the encrypted DSS is altered or misplaced")]
    Garbled,
    /// A DATA_FIN takes a data sequence number, which only a mapping can give it.
    #[error("a DATA_FIN needs a mapping")]
    FinWithoutMapping,
    /// Going on would repeat a nonce or a ciphertext, or cut an offset short.
    #[error("a counter or an offset has outgrown its field")]
    Exhausted,
}
