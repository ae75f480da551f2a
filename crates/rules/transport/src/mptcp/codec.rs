//! Signals as option bytes, and back.

use std::net::Ipv4Addr;

use tidegate_multipath::session::{Announcement, Mapping, Path, Step};
use tidegate_multipath::{Defences, Options, Refusal, Session};

use super::{Config, Header, Plan, Route, Signal};
use crate::scheme::Setup;
use crate::segment::Extent;
use crate::{Kind, Segment};

/// One end's keys, and what it needs to turn segments into bytes.
pub(super) struct Codec {
    pub session: Session,
    extent: Extent,
    backup: u32,
    receiver: u32,
    /// The sender's answer to each announcement.
    echoes: Vec<(u8, Options)>,
}

pub(super) fn step(kind: Kind) -> Step {
    match kind {
        Kind::Syn => Step::Syn,
        Kind::SynAck => Step::SynAck,
        Kind::Confirm => Step::ThirdAck,
        _ => Step::FourthAck,
    }
}

impl Codec {
    /// The sender's and the receiver's. Without a handshake on the network, they have had one before.
    pub fn pair(config: &Config, plan: &Plan, setup: &Setup<'_>, receiver: u32) -> (Box<Self>, Box<Self>) {
        let end = |name, start: fn(Defences, [u8; 32]) -> Session| {
            let seed = setup.identity.seed.named(name);
            let session =
                start(config.defences, std::array::from_fn(|index| seed.numbered(index as u64).0 as u8));
            Box::new(Self {
                session,
                extent: setup.extent(),
                backup: config.backup,
                receiver,
                echoes: Vec::new(),
            })
        };
        let (mut client, mut server) = (end("client", Session::client), end("server", Session::server));
        for (subflow, &route) in (0..).zip(&plan.routes).filter(|_| !setup.tcp.handshake) {
            for (ask, answer) in [(Kind::Syn, Kind::SynAck), (Kind::Confirm, Kind::Ack)] {
                client.greet(&mut server, subflow, route, ask);
                server.greet(&mut client, subflow, route.reversed(), answer);
            }
        }
        (client, server)
    }

    fn greet(&mut self, peer: &mut Self, subflow: u8, route: Route, kind: Kind) {
        let options = self.write(subflow, route, Segment { kind, seq: 0, bytes: 0 }, Signal::Handshake);
        let header = options.map(|options| Header::new(subflow, route, Signal::Handshake, options));
        header.and_then(|header| peer.read(route.reversed(), kind, &header)).expect("the two ends agree");
    }

    fn open(&mut self, subflow: u8, route: Route) -> Result<(), Refusal> {
        self.session.open(
            subflow,
            Path { local: route.from, remote: route.to },
            self.backup >> subflow & 1 == 1,
        )
    }

    fn offset(&self, data: u64) -> u64 {
        if data == 0 { 0 } else { self.extent.payload(0..data) }
    }

    #[inline(never)]
    pub fn write(
        &mut self,
        subflow: u8,
        route: Route,
        segment: Segment,
        signal: Signal,
    ) -> Result<Options, Refusal> {
        let is_reply = segment.kind.is_reply();
        match signal {
            Signal::Handshake => {
                self.open(subflow, route)?;
                self.session.write_handshake(subflow, step(segment.kind))
            }
            Signal::Mapping(data) => {
                let subflow_seq = segment.seq.wrapping_mul(self.extent.framing.mss.into()).wrapping_add(1);
                let mapping = Mapping {
                    offset: self.offset(data),
                    subflow_seq,
                    len: self.extent.payload(data..data + 1) as u16,
                };
                self.session.write_dss(subflow, Some(0), Some(mapping), false)
            }
            Signal::DataAck(data) => self.session.write_dss(subflow, Some(self.offset(data)), None, false),
            Signal::DataFin => {
                let all = self.offset(self.extent.segments);
                let (ack, offset) = if is_reply { (all + 1, 0) } else { (0, all) };
                self.session.write_dss(
                    subflow,
                    Some(ack),
                    Some(Mapping { offset, subflow_seq: 0, len: 1 }),
                    true,
                )
            }
            Signal::Address(interface) if is_reply => {
                let ip = Ipv4Addr::from(10 << 24 | u32::from(interface) << 20 | self.receiver);
                self.session.add_address(interface, ip.into(), None)
            }
            Signal::Address(interface) => self
                .echoes
                .iter()
                .find_map(|&(known, echo)| (known == interface).then_some(echo))
                .ok_or(Refusal::NotReady),
            Signal::Priority => Err(Refusal::Missing),
        }
    }

    /// What the options of a packet say. `route` is its subflow's, as seen from this end.
    #[inline(never)]
    pub fn read(&mut self, route: Route, kind: Kind, header: &Header) -> Result<Signal, Refusal> {
        let (Header { subflow, ref options, signal, .. }, mss) =
            (*header, u64::from(self.extent.framing.mss));
        match signal {
            Signal::Handshake => {
                self.open(subflow, route)?;
                self.session.read_handshake(subflow, step(kind), options)?;
            }
            Signal::Mapping(_) | Signal::DataAck(_) | Signal::DataFin => {
                let said = self.session.read_dss(subflow, options)?;
                return Ok(match said.mapping {
                    _ if said.data_fin => Signal::DataFin,
                    Some(mapping) => Signal::Mapping(mapping.offset / mss),
                    None => Signal::DataAck(said.data_ack.ok_or(Refusal::Missing)?.div_ceil(mss)),
                });
            }
            Signal::Address(interface) => {
                if let Announcement::Added { echo, .. } = self.session.read_address(options)? {
                    self.echoes.retain(|&(known, _)| known != interface);
                    self.echoes.push((interface, echo));
                }
            }
            Signal::Priority => {}
        }
        Ok(signal)
    }
}
