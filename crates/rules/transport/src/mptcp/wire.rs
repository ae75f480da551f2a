//! How one end's signals travel: as real option bytes, or as the bare numbers with those bytes' length.

use tidegate_multipath::session::PriorityChange;
use tidegate_multipath::{Defences, Options, Refusal, Session, length};

use super::codec::{Codec, step};
use super::{Config, Header, Plan, Route, Signal};
use crate::scheme::Setup;
use crate::{Kind, Segment};

pub(super) struct Wire {
    /// Present if the connection spells its options out.
    codec: Option<Box<Codec>>,
    defences: Defences,
    /// Whether this end has a join's secret, from which point it encrypts on the first subflow too.
    has_joined: bool,
}

impl Wire {
    /// The sender's and the receiver's.
    pub fn pair(config: &Config, plan: &Plan, setup: &Setup<'_>, receiver: u32) -> [Self; 2] {
        let (client, server) = config.spells_out.then(|| Codec::pair(config, plan, setup, receiver)).unzip();
        let has_joined = !setup.tcp.handshake && plan.routes.len() > 1;
        [client, server].map(|codec| Self { codec, defences: config.defences, has_joined })
    }

    /// A segment's header. `is_first` marks data that repeats the keys. `None` if the handshake has not come far enough.
    #[inline(always)]
    pub fn dress(
        &mut self,
        (subflow, route): (u8, Route),
        segment: Segment,
        signal: Signal,
        is_first: bool,
    ) -> Option<Header> {
        if let Some(codec) = &mut self.codec {
            return Some(Header::new(
                subflow,
                route,
                signal,
                codec.write(subflow, route, segment, signal).ok()?,
            ));
        }
        let in_force = Defences { encrypt: self.defences.encrypt && self.has_joined, ..self.defences };
        let bytes = match signal {
            Signal::Mapping(_) if is_first => length::FIRST_DATA,
            Signal::Mapping(_) | Signal::DataFin => length::dss(in_force, true, true),
            Signal::DataAck(_) => length::dss(in_force, true, false),
            Signal::Handshake if subflow == 0 => length::capable(step(segment.kind)),
            Signal::Handshake => length::join(self.defences, step(segment.kind)),
            Signal::Address(_) => length::add_address(false, false, !segment.kind.is_reply()),
            Signal::Priority => length::priority(self.defences),
        };
        Some(Header { option_bytes: bytes as u8, ..Header::new(subflow, route, signal, Options::EMPTY) })
    }

    /// What a packet says. `route` is its subflow's, as seen from this end, whose stream has come to the segment `near`.
    #[inline(always)]
    pub fn read(&mut self, route: Route, kind: Kind, header: &Header, near: u64) -> Result<Signal, Refusal> {
        if let Some(codec) = &mut self.codec {
            return codec.read(route, kind, header);
        }
        let spare = u64::BITS - Header::NUMBER_BITS;
        let widen = |low: u64| near.wrapping_add_signed((low.wrapping_sub(near) << spare) as i64 >> spare);
        Ok(match header.signal {
            Signal::Mapping(low) => Signal::Mapping(widen(low)),
            Signal::DataAck(low) => Signal::DataAck(widen(low)),
            other => {
                self.has_joined |= other == Signal::Handshake && header.subflow > 0 && kind != Kind::Syn;
                other
            }
        })
    }

    /// An MP_PRIO for `target`, to go `on` a subflow.
    pub fn write_priority(&mut self, on: u8, target: u8, backup: bool) -> Result<Options, Refusal> {
        self.session()?.write_priority(on, target, backup)
    }

    pub fn read_priority(&mut self, header: &Header) -> Result<PriorityChange, Refusal> {
        self.session()?.read_priority(header.subflow, &header.options)
    }

    fn session(&mut self) -> Result<&mut Session, Refusal> {
        self.codec.as_mut().map(|codec| &mut codec.session).ok_or(Refusal::Missing)
    }
}
