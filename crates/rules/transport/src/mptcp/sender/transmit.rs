//! What the connection sends next, and on which subflow.

use tidegate_units::Time;

use super::Sender;
use crate::mptcp::scheduler::members;
use crate::mptcp::{Routed, Scheduler, Signal};
use crate::{Kind, Segment, SenderState};

impl Sender {
    /// The next packet, or else when there may be one. `opens_at` tells when an interface has room.
    #[inline(always)]
    pub fn poll_transmit(&mut self, now: Time, opens_at: impl Fn(u8) -> Time) -> Result<Routed, Time> {
        let paced_until = self.rate.map_or(Time::ZERO, |rate| self.pacer.ready_at(rate));
        if self.state != SenderState::Open {
            return Err(Time::NEVER);
        } else if self.echoes.0 != 0
            && let Some(echo) = self.echo()
        {
            return Ok(echo);
        }
        let (chosen, do_work) = self.roster.chosen();
        let offered = match self.scheduler {
            Scheduler::Redundant => {
                let lags = |&index: &usize| {
                    self.stream.has_from(self.subflows[index].as_ref().map_or(0, |it| it.next_data))
                };
                members(chosen).filter(lags).fold(0, |set, index| set | 1 << index)
            }
            _ => chosen & self.stream.takers(do_work),
        };
        let index = self.roster.choose(
            now,
            self.scheduler,
            (offered, || self.stream.bytes_left().map(|bytes| self.path.line_rate.time_for(bytes))),
            |interface| opens_at(interface).max(paced_until),
            |index| self.subflows[index].as_ref().map_or(Time::NEVER, |subflow| subflow.tcp.ready_at()),
        )?;
        self.transmit(now, index, do_work).ok_or(Time::NEVER)
    }

    /// The subflow takes over others' segments if it `may_repeat`.
    #[inline(always)]
    fn transmit(&mut self, now: Time, index: usize, may_repeat: bool) -> Option<Routed> {
        if self.dormant >> index & 1 == 1 {
            self.open(index);
        }
        let subflow = self.subflows[index].as_mut()?;
        let mut route = subflow.route;
        let mut segment = subflow.tcp.transmit(now);
        let signal = match segment.kind {
            Kind::Data => {
                let is_redundant = self.scheduler == Scheduler::Redundant;
                let data = subflow.map(segment.seq, |own_next| {
                    self.stream.take(index as u8, may_repeat, is_redundant.then_some(own_next))
                });
                segment.bytes = self.stream.extent.segment(Kind::Data, data).bytes;
                Signal::Mapping(data)
            }
            Kind::Fin => Signal::DataFin,
            Kind::LastAck => Signal::DataAck(0),
            _ => Signal::Handshake,
        };
        let is_first = !self.is_confirmed && segment.seq == 0;
        let header = self.wire.dress((index as u8, route), segment, signal, is_first);
        self.refresh(index);
        if self.scatters && index == 0 && segment.kind == Kind::Data {
            route.port = (self.seed.numbered(now.0).numbered(segment.seq.into()).0 >> 48) as u16;
            if self.unopened != 0 {
                self.open_joins();
            }
        }
        let header = header?;
        segment.bytes += u16::from(header.option_bytes);
        self.pacer.on_sent(now, segment.bytes);
        Some(Routed { segment, header, route })
    }

    /// RFC 8684 section 3.4.1.
    #[cold]
    fn echo(&mut self) -> Option<Routed> {
        let (interface, subflow) = (self.echoes.0.trailing_zeros() as u8, self.echoes.1);
        self.echoes.0 &= !(1 << interface);
        let (route, bare) = (
            self.plan.routes[usize::from(subflow)],
            self.subflows[usize::from(subflow)].as_ref()?.tcp.bare(Kind::Confirm),
        );
        let header = self.wire.dress((subflow, route), bare, Signal::Address(interface), false)?;
        Some(Routed {
            segment: Segment { bytes: bare.bytes + u16::from(header.option_bytes), ..bare },
            header,
            route,
        })
    }
}
