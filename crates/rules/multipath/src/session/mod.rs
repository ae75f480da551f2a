//! One end's view of a connection, at the level of option bytes.
//!
//! Both ends give a subflow the same index: 0 for the first, and up to 31 for joins, which the client starts. An index
//! is used once. Each end [opens](Session::open) it, and the two then exchange the four [`Step`]s. The client repeats
//! its latest step until the subflow [is established](Session::is_established), and the server answers every copy.
//!
//! ```
//! use tidegate_multipath::session::{Path, Step};
//! use tidegate_multipath::{Defences, Session};
//!
//! let defences = Defences { encrypt: true, ..Defences::default() };
//! // Each end needs 32 random bytes of its own.
//! let (mut client, mut server) = (Session::client(defences, [1; 32]), Session::server(defences, [2; 32]));
//! for subflow in 0..2 {
//!     client.open(subflow, Path { local: subflow, remote: 0 }, false)?;
//!     server.open(subflow, Path { local: 0, remote: subflow }, false)?;
//!     for (ask, answer) in [(Step::Syn, Step::SynAck), (Step::ThirdAck, Step::FourthAck)] {
//!         server.read_handshake(subflow, ask, &client.write_handshake(subflow, ask)?)?;
//!         client.read_handshake(subflow, answer, &server.write_handshake(subflow, answer)?)?;
//!     }
//! }
//! let options = server.write_dss(0, Some(1460), None, false)?;
//! assert!(server.is_encrypting(0));
//! assert_eq!(client.read_dss(0, &options)?.data_ack, Some(1460));
//! # Ok::<(), tidegate_multipath::Refusal>(())
//! ```

mod address;
mod capable;
mod data;
mod join;
mod priority;

use std::fmt;

pub use address::Announcement;
pub use data::{DataSignal, Mapping};
pub use priority::{PriorityChange, Subflows};

use crate::cipher::Cipher;
use crate::option::{self, MptcpOption, Options};
use crate::secrets::{End, Secret, Share};
use crate::{Defences, Refusal, keys};

/// The most subflows that a connection can ever have.
pub const MAX_SUBFLOWS: u8 = 32;

/// The packets of a subflow's handshake.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Step {
    /// From the client.
    Syn,
    /// From the server.
    SynAck,
    /// From the client.
    ThirdAck,
    /// From the server. It has options only in a long join; elsewhere a DSS from the server does as well.
    FourthAck,
}

impl Step {
    fn sender(self) -> End {
        match self {
            Self::Syn | Self::ThirdAck => End::Client,
            Self::SynAck | Self::FourthAck => End::Server,
        }
    }
}

/// A subflow's addresses, as the caller numbers them. The session chooses the address IDs on the wire.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Path {
    /// This end's.
    pub local: u8,
    /// The peer's.
    pub remote: u8,
}

#[derive(Clone)]
struct Subflow {
    path: Path,
    ours: Share,
    /// Known from the peer's SYN or SYN/ACK on.
    theirs: Option<Share>,
    is_established: bool,
    is_closed: bool,
    secret: Option<Secret>,
    cipher: Option<Cipher>,
    blocks_sent: u64,
    /// The latest nonces of keyed MP_PRIOs about this subflow, whichever subflow carried them.
    nonce_sent: u32,
    nonce_read: u32,
}

/// One direction of the connection.
#[derive(Clone, Default)]
struct Stream {
    /// The data sequence number of offset 0.
    base: u64,
    /// The end of the furthest mapping.
    reach: u64,
    /// The start signal: no plain mapping goes beyond this offset.
    start: Option<u64>,
}

/// One end of a connection.
#[derive(Clone)]
pub struct Session {
    end: End,
    defences: Defences,
    seed: [u8; 32],
    key: u64,
    peer_key: Option<u64>,
    subflows: Vec<Option<Subflow>>,
    /// This end's addresses, and their IDs.
    ids: Vec<(u8, u8)>,
    announced_ids: Vec<u8>,
    /// The join whose secret protects the first subflow. The client chooses, so simultaneous joins cannot race.
    first_join: Option<u8>,
    sent: Stream,
    received: Stream,
}

/// What is drawn from a session's seed.
enum Draw {
    Key,
    Nonce,
    Id,
}

impl Session {
    /// The end that connects. Its key, nonces and address IDs all follow from `random`, which must be fresh.
    pub fn client(defences: Defences, random: [u8; 32]) -> Self {
        Self::new(End::Client, defences, random)
    }

    /// The end that accepts. Its key, nonces and address IDs all follow from `random`, which must be fresh.
    pub fn server(defences: Defences, random: [u8; 32]) -> Self {
        Self::new(End::Server, defences, random)
    }

    fn new(end: End, defences: Defences, seed: [u8; 32]) -> Self {
        let key = u64::from_be_bytes(keys::leftmost(&keys::hmac(&seed, &[&[Draw::Key as u8, end as u8]])));
        Self {
            end,
            defences,
            seed,
            key,
            peer_key: None,
            subflows: Vec::new(),
            ids: Vec::new(),
            announced_ids: Vec::new(),
            first_join: None,
            sent: Stream { base: keys::initial_sequence(key).wrapping_add(1), ..Stream::default() },
            received: Stream::default(),
        }
    }

    /// The defences in force. The first handshake takes away those that the peer lacks.
    pub fn defences(&self) -> Defences {
        self.defences
    }

    /// The token by which the peer's joins name this connection.
    pub fn token(&self) -> u32 {
        keys::token(self.key)
    }

    /// Makes room for a subflow, before its SYN is written or read. Opening it again changes nothing.
    ///
    /// A join tells the peer if it is a `backup`. MP_CAPABLE cannot, so the first subflow needs an MP_PRIO.
    pub fn open(&mut self, subflow: u8, path: Path, backup: bool) -> Result<(), Refusal> {
        if subflow >= MAX_SUBFLOWS || self.slot(subflow).is_some_and(|known| known.is_closed) {
            return Err(Refusal::NoSuchSubflow);
        }
        if let Some(known) = self.slot(subflow) {
            let is_same = (known.path, known.ours.backup) == (path, backup);
            return if is_same { Ok(()) } else { Err(Refusal::Conflict) };
        }
        let nonce = if subflow == 0 { [0; 32] } else { self.draw_nonce(subflow)? };
        let ours = Share { id: self.assign_id(path.local), backup, nonce };
        let index = usize::from(subflow);
        self.subflows.resize(self.subflows.len().max(index + 1), None);
        self.subflows[index] = Some(Subflow {
            path,
            ours,
            theirs: None,
            is_established: false,
            is_closed: false,
            secret: None,
            cipher: None,
            blocks_sent: 0,
            nonce_sent: 0,
            nonce_read: 0,
        });
        Ok(())
    }

    /// Ends a subflow. Its secret stays, since the first subflow may depend on it, and so does its address ID, so that
    /// a late MP_PRIO is not taken for a guess.
    pub fn close(&mut self, subflow: u8) {
        if let Ok(subflow) = self.subflow_mut(subflow) {
            subflow.is_closed = true;
        }
    }

    /// An open subflow's addresses.
    pub fn path(&self, subflow: u8) -> Option<Path> {
        self.subflow(subflow).ok().map(|subflow| subflow.path)
    }

    /// Whether this end has finished the handshake. A join carries no data before; the first subflow carries the
    /// client's from the SYN/ACK on.
    pub fn is_established(&self, subflow: u8) -> bool {
        self.subflow(subflow).is_ok_and(|subflow| subflow.is_established)
    }

    /// Whether the peer's MP_JOIN asked for this subflow to be a backup.
    pub fn joined_as_backup(&self, subflow: u8) -> bool {
        self.subflow(subflow).is_ok_and(|subflow| subflow.theirs.is_some_and(|theirs| theirs.backup))
    }

    /// The options for a step of a handshake. They are the same every time.
    pub fn write_handshake(&self, subflow: u8, step: Step) -> Result<Options, Refusal> {
        if step.sender() != self.end {
            return Err(Refusal::WrongEnd);
        }
        let state = self.subflow(subflow)?;
        let is_ready = match step {
            Step::Syn => true,
            Step::SynAck | Step::ThirdAck => state.theirs.is_some(),
            Step::FourthAck => state.is_established,
        };
        if !is_ready {
            return Err(Refusal::NotReady);
        }
        let option = if subflow == 0 { self.write_capable(step)? } else { self.write_join(subflow, step)? };
        Ok(option.as_ref().map_or(Ok(Options::EMPTY), Options::of)?)
    }

    /// Takes in the options of a step from the peer. A repeat succeeds and changes nothing.
    pub fn read_handshake(&mut self, subflow: u8, step: Step, bytes: &[u8]) -> Result<(), Refusal> {
        if step.sender() == self.end {
            return Err(Refusal::WrongEnd);
        }
        let is_ack = matches!(step, Step::ThirdAck | Step::FourthAck);
        if self.subflow(subflow)?.theirs.is_none() && is_ack {
            return Err(Refusal::NotReady);
        }
        match (subflow, step) {
            (_, Step::FourthAck) if !self.is_long_join(subflow) => {}
            (0, _) => self.read_capable(step, bytes)?,
            (_, Step::Syn) => self.read_join_syn(subflow, bytes)?,
            (_, Step::SynAck) => self.read_join_syn_ack(subflow, bytes)?,
            _ => self.read_join_ack(subflow, bytes)?,
        }
        self.subflow_mut(subflow)?.is_established |= is_ack;
        Ok(())
    }

    fn is_long_join(&self, subflow: u8) -> bool {
        subflow != 0 && self.defences.has_long_joins()
    }

    /// A subflow, even if it is closed.
    #[inline]
    fn slot(&self, subflow: u8) -> Option<&Subflow> {
        self.subflows.get(usize::from(subflow))?.as_ref()
    }

    #[inline]
    fn subflow(&self, subflow: u8) -> Result<&Subflow, Refusal> {
        self.slot(subflow).filter(|subflow| !subflow.is_closed).ok_or(Refusal::NoSuchSubflow)
    }

    #[inline]
    fn subflow_mut(&mut self, subflow: u8) -> Result<&mut Subflow, Refusal> {
        let slot = self.subflows.get_mut(usize::from(subflow)).and_then(Option::as_mut);
        slot.filter(|subflow| !subflow.is_closed).ok_or(Refusal::NoSuchSubflow)
    }

    /// The join whose secret protects `subflow`.
    #[inline]
    fn protector(&self, subflow: u8) -> Option<u8> {
        if subflow == 0 { self.first_join } else { Some(subflow) }
    }

    /// This end's key, then the peer's.
    fn keys(&self) -> Result<[u64; 2], Refusal> {
        Ok([self.key, self.peer_key.ok_or(Refusal::NotReady)?])
    }

    /// Reorders this end's value and the peer's as the client's and the server's.
    fn client_first<T>(&self, [ours, theirs]: [T; 2]) -> [T; 2] {
        if self.end == End::Client { [ours, theirs] } else { [theirs, ours] }
    }

    fn draw(&self, purpose: Draw, index: u8) -> [u8; 32] {
        keys::hmac(&self.seed, &[&[purpose as u8, self.end as u8, index]])
    }
}

/// Leaves out the secrets.
impl fmt::Debug for Session {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session")
            .field("end", &self.end)
            .field("defences", &self.defences)
            .finish_non_exhaustive()
    }
}

/// The first option that `pick` wants. As in TCP, a malformed option does not spoil its neighbours.
#[inline]
fn find<T>(bytes: &[u8], pick: impl Fn(MptcpOption) -> Option<T>) -> Result<T, Refusal> {
    let mut refusal = Refusal::Missing;
    for option in option::iter(bytes) {
        match option.map(&pick) {
            Ok(Some(found)) => return Ok(found),
            Ok(None) => {}
            Err(malformed) => refusal = malformed.into(),
        }
    }
    Err(refusal)
}
