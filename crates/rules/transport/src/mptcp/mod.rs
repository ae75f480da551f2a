//! Multipath TCP (RFC 8684): one stream of segments over several subflows, each of which is a TCP.
//!
//! The sender is the client, and opens every subflow.

mod codec;
mod plan;
mod receiver;
mod scheduler;
mod sender;
mod settings;
mod subflow;
mod wire;

pub use plan::{Pair, Reach, Route};
pub use receiver::Receiver;
pub use scheduler::Scheduler;
pub use sender::Sender;
pub use settings::{Config, Coupling, Parameters, PathManager, PriorityChange};
use tidegate_congestion::Path;
use tidegate_multipath::Options;

use self::plan::Plan;
use self::wire::Wire;
use crate::scheme::Setup;
use crate::{Identity, Kind, Protocol, Sack, Segment, Steering, Transport};

/// What a packet says besides its segment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// Stands for its addresses and ports.
    pub subflow: u8,
    /// The interface that it leaves by, and the one that it goes to.
    pub interfaces: (u8, u8),
    /// The length of its MPTCP options, which the segment's size includes.
    pub option_bytes: u8,
    signal: Signal,
    /// Its SACK blocks.
    pub sack: Option<Sack>,
    /// Its MPTCP options, if the connection [spells them out](Config::spells_out). They then overrule all else.
    pub options: Options,
}

/// What a packet's MPTCP option means. Numbers count segments.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Signal {
    Handshake,
    Mapping(u64),
    DataAck(u64),
    DataFin,
    /// One of the receiver's interfaces, announced or echoed.
    Address(u8),
    /// Only its bytes say more.
    Priority,
}

impl Header {
    /// The low bits of a number that [`Header::pack`] keeps.
    pub const NUMBER_BITS: u32 = 25;
    /// So many segments may be outstanding, and still be told apart by those.
    const MOST_AHEAD: u64 = 1 << (Self::NUMBER_BITS - 2);

    #[inline(always)]
    fn new(subflow: u8, route: Route, signal: Signal, options: Options) -> Self {
        Self {
            subflow,
            interfaces: (route.from, route.to),
            option_bytes: options.len() as u8,
            signal,
            sack: None,
            options,
        }
    }

    /// The number that, with the subflow, is all that the other end needs of the usual header.
    #[inline(always)]
    pub fn pack(&self) -> Option<u32> {
        let (Signal::Mapping(number) | Signal::DataAck(number)) = self.signal else { return None };
        (self.sack.is_none() && self.options.is_empty()).then_some(number as u32 % (1 << Self::NUMBER_BITS))
    }

    /// Such a header again, for a segment of this `kind`. It lacks what only an onlooker would read.
    #[inline(always)]
    pub fn unpack(kind: Kind, subflow: u8, number: u32) -> Self {
        let signal =
            if kind == Kind::Data { Signal::Mapping(number.into()) } else { Signal::DataAck(number.into()) };
        Self::new(subflow, Route { from: 0, to: 0, port: 0 }, signal, Options::EMPTY)
    }

    /// What someone on the path would make of an ACK with this header to deliver an MP_PRIO.
    pub fn forged(&self, options: Options) -> Self {
        Self { option_bytes: options.len() as u8, signal: Signal::Priority, sack: None, options, ..*self }
    }
}

/// A segment, and how it is to travel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Routed {
    /// Its subflow's part.
    pub segment: Segment,
    /// The connection's part.
    pub header: Header,
    /// Its way, as seen from the end that sends it.
    pub route: Route,
}

/// The two ends of a connection, unless `transport` is not MPTCP.
#[inline]
pub fn connect(
    transport: &Transport,
    path: &Path,
    identity: &Identity,
    reach: impl FnOnce() -> Reach,
) -> Option<(Box<Sender>, Box<Receiver>)> {
    let Protocol::Tcp(tcp) = &transport.protocol else { return None };
    let Steering::Multipath(config) = &tcp.steering else { return None };
    let (setup, reach) = (Setup { transport, tcp, path, identity }, reach());
    let plan = Plan::new(config, &reach, identity.seed);
    let [client, server] = Wire::pair(config, &plan, &setup, reach.receiver);
    let receiver = Box::new(Receiver::new(config, plan.clone(), &setup, server));
    Some((Box::new(Sender::new(config, (plan, reach.pairs), &setup, client)), receiver))
}
