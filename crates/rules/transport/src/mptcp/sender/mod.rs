//! The sending end: it opens subflows, deals the stream out among them, and moves data off those that stall.

mod stream;
mod transmit;

use std::sync::Arc;

use smallvec::SmallVec;
use tidegate_congestion::Path;
use tidegate_congestion::coupled::{Coupled, Share, lia, olia};
use tidegate_multipath::Refusal;
use tidegate_units::random::Seed;
use tidegate_units::{Rate, Time};

use self::stream::Stream;
use super::scheduler::{Brief, Roster, Standing, members};
use super::subflow::{Steer, Subflow};
use super::{Config, Header, Pair, Plan, Route, Scheduler, Signal, Wire};
use crate::pacer::Pacer;
use crate::scheme::Setup;
use crate::segment::Extent;
use crate::{Progress, Segment, SenderState, Tcp, Window, tcp};

/// The sending end of an MPTCP connection.
pub struct Sender {
    stream: Stream,
    roster: Roster,
    /// `None` until it is opened, and while it is dormant.
    subflows: SmallVec<[Option<Box<Subflow>>; 9]>,
    state: SenderState,
    /// No subflow's timer is due before this.
    timeout_at: Time,
    scheduler: Scheduler,
    /// Whether its first subflow scatters its packets.
    scatters: bool,
    /// Bits for the subflows that are backups, and for those that are yet to be opened.
    backup: u32,
    unopened: u32,
    /// Those that were open from the start and have never sent. A short flow need not pay for setting them up.
    dormant: u32,
    /// Bits for the receiver's interfaces that it knows of, and for those that it must still echo, on this subflow.
    known: u8,
    echoes: (u8, u8),
    /// Whether it has heard that the receiver has its key. Only then may subflows join.
    is_confirmed: bool,
    rate: Option<Rate>,
    pacer: Pacer,
    wire: Wire,
    /// The MP_PRIOs that it has obeyed, and refused.
    priorities: (u64, u64),
    /// Its stalls; when it last heard that data had arrived in order; and whether a subflow has timed out since.
    stalls: (Progress, Time, bool),
    /// What coupling last knew of each subflow.
    shares: Box<[Share]>,
    plan: Plan,
    pairs: Vec<Pair>,
    config: Arc<Config>,
    tcp: Arc<Tcp>,
    path: Path,
    seed: Seed,
}

impl Sender {
    pub(super) fn new(
        config: &Arc<Config>,
        (plan, pairs): (Plan, Vec<Pair>),
        setup: &Setup<'_>,
        wire: Wire,
    ) -> Self {
        let mut sender = Self {
            stream: Stream::new(setup.extent(), config),
            roster: Roster::new(&plan.routes),
            shares: plan.routes.iter().map(|_| Share::default()).collect(),
            subflows: plan.routes.iter().map(|_| None).collect(),
            state: SenderState::Open,
            timeout_at: Time::NEVER,
            scheduler: config.scheduler,
            scatters: plan.scatters_over.is_some(),
            backup: config.backup,
            unopened: u32::MAX >> (32 - plan.routes.len()),
            dormant: 0,
            known: if setup.tcp.handshake { 1 } else { u8::MAX },
            echoes: (0, 0),
            is_confirmed: !setup.tcp.handshake,
            rate: setup.transport.rate,
            pacer: Pacer::default(),
            wire,
            priorities: (0, 0),
            plan,
            pairs,
            stalls: (Progress::default(), setup.identity.start, false),
            config: Arc::clone(config),
            tcp: Arc::clone(setup.tcp),
            path: *setup.path,
            seed: setup.identity.seed,
        };
        sender.open(0);
        sender.open_joins();
        sender
    }

    #[inline(never)]
    fn open(&mut self, index: usize) {
        // MMPTCP expects as much reordering as there are paths.
        let tolerant = self.plan.scatters_over.filter(|_| index == 0).map(|paths| {
            Arc::new(Tcp {
                reorder_threshold: self.tcp.reorder_threshold.map(|least| least + paths),
                ..Tcp::clone(&self.tcp)
            })
        });
        let floor = if self.config.is_olia && self.subflows.len() > 1 { 1.0 } else { 2.0 };
        let path = Path { base_rtt: self.base_rtt(index), ..self.path };
        let tcp = tcp::Sender::new(
            tolerant.as_ref().unwrap_or(&self.tcp),
            Extent::new(None, self.stream.extent.framing),
            None,
            &path,
            self.seed.numbered(index as u64),
            |control| match &self.config.uncoupled {
                Some(factory) => Steer::Alone(factory.controller(&path, control)),
                None => Steer::Coupled(Coupled::new(floor)),
            },
        );
        self.subflows[index] = Some(Box::new(Subflow::new(
            if index == 0 { tcp } else { tcp.joining() },
            self.plan.routes[index],
        )));
        (self.unopened, self.dormant) = (self.unopened & !(1 << index), self.dormant & !(1 << index));
        self.refresh(index);
    }

    /// Opens every subflow that can be opened by now.
    #[inline(never)]
    fn open_joins(&mut self) {
        let is_scattering = self.scatters && self.stream.bytes_sent() <= self.config.scatter;
        if !self.is_confirmed || is_scattering || self.stream.is_complete() {
            return;
        }
        for index in members(self.unopened) {
            if !self.tcp.handshake && !self.tcp.teardown {
                (self.unopened, self.dormant) = (self.unopened & !(1 << index), self.dormant | 1 << index);
                self.refresh(index);
            } else if self.known >> self.plan.routes[index].to & 1 == 1 {
                self.open(index);
            }
        }
    }

    /// Takes note of what has become of a subflow.
    #[inline(always)]
    fn refresh(&mut self, index: usize) {
        // Once another subflow is up, MMPTCP's first only drains.
        let is_backup = self.backup >> index & 1 == 1 || (index == 0 && self.scatters);
        let Some(subflow) = &self.subflows[index] else {
            if self.dormant >> index & 1 == 1 {
                let standing = if is_backup { Standing::Backup } else { Standing::Regular };
                self.roster.update(
                    index,
                    Brief { ready_at: Time::ZERO, rtt: self.base_rtt(index), standing, has_own: false },
                );
            }
            return;
        };
        self.roster.update(index, subflow.brief(is_backup));
        if subflow.is_open() {
            self.timeout_at = self.timeout_at.min(subflow.tcp.poll_timeout());
        } else if self.dormant == 0 && !self.any_is(SenderState::Open) {
            self.state = if self.any_is(SenderState::Done) { SenderState::Done } else { SenderState::GaveUp };
        }
    }

    fn base_rtt(&self, index: usize) -> Time {
        let Route { from, to, .. } = self.plan.routes[index];
        self.pairs
            .iter()
            .find(|pair| (pair.from, pair.to) == (from, to))
            .map_or(self.path.base_rtt, |pair| pair.base_rtt)
    }

    fn any_is(&self, state: SenderState) -> bool {
        self.subflows.iter().flatten().any(|subflow| subflow.tcp.state() == state)
    }

    /// Takes in a packet from the receiver.
    #[inline]
    pub fn on_reply(&mut self, now: Time, reply: Segment, header: &Header) {
        let index = usize::from(header.subflow);
        let Some(subflow) = self.subflows[index].as_deref_mut().filter(|subflow| subflow.is_open()) else {
            return;
        };
        let Ok(signal) = self.wire.read(subflow.route, reply.kind, header, self.stream.acknowledged) else {
            return;
        };
        match signal {
            Signal::Priority => return self.on_priority(header),
            Signal::Address(interface) => {
                (self.known, self.echoes) =
                    (self.known | 1 << interface, (self.echoes.0 | 1 << interface, header.subflow));
                return self.open_joins();
            }
            Signal::DataAck(data) => {
                if self.stream.acknowledge(data) {
                    (self.stalls.1, self.stalls.2) = (now, false);
                }
                self.is_confirmed = true;
            }
            _ => {}
        }
        subflow.on_reply(now, reply, header.sack.as_ref());
        if std::mem::take(&mut subflow.is_stalled) {
            self.stream.take_back(header.subflow);
        }
        self.refresh(index);
        self.couple(index);
        if self.stream.is_complete() {
            self.close();
        } else if self.unopened != 0 {
            self.open_joins();
        }
        if self.stream.wants_rescue() {
            self.rescue();
        }
    }

    /// RFC 6356 section 4.1 allows for working out the increase once a round.
    #[inline]
    fn couple(&mut self, index: usize) {
        let Some((own, subflow)) = self.subflows[index].as_mut().and_then(|it| Some((it.stale_share()?, it)))
        else {
            return;
        };
        self.shares[index] = own;
        let all = members(self.roster.peers_of(index)).map(|index| self.shares[index]);
        subflow.set_increase(if self.config.is_olia { olia(own, all) } else { lia(own, all) });
    }

    /// The receiver's buffer is full behind a segment. If that is on a far slower subflow, the others send what that has too
    /// (Raiciu et al., NSDI 2012).
    #[cold]
    fn rescue(&mut self) {
        let fastest =
            members(self.roster.chosen().0).map(|index| self.roster.rtt(index)).min().unwrap_or_default();
        let all =
            (0..).zip(&self.subflows).filter(|&(index, _)| self.roster.rtt(usize::from(index)) / 2 > fastest);
        let (mut slow, head) =
            (all.filter_map(|(index, subflow)| Some((index, subflow.as_ref()?))), self.stream.acknowledged);
        if let Some((index, holder)) = slow.find(|(_, subflow)| subflow.has_sent(head)) {
            self.stream.offer_again(index, holder.missing());
        }
        self.stream.note_rescue();
    }

    #[cold]
    fn on_priority(&mut self, header: &Header) {
        match self.wire.read_priority(header) {
            Ok(change) => {
                self.priorities.0 += 1;
                self.backup = if change.backup {
                    self.backup | change.subflows.0
                } else {
                    self.backup & !change.subflows.0
                };
                change.subflows.iter().for_each(|index| self.refresh(index.into()));
            }
            Err(refusal) => {
                self.priorities.1 += 1;
                if refusal == (Refusal::UnknownId { reset: true }) {
                    self.abandon(header.subflow.into());
                }
            }
        }
    }

    fn stall(&mut self, index: usize) {
        if let Some(subflow) = self.subflows[index].as_mut().filter(|subflow| !subflow.is_stalled) {
            subflow.is_stalled = true;
            self.stream.offer_again(index as u8, subflow.missing());
        }
    }

    fn abandon(&mut self, index: usize) {
        self.stall(index);
        self.subflows[index].iter_mut().for_each(|subflow| subflow.tcp.give_up());
        self.refresh(index);
    }

    /// Everything has arrived. A join that is under way finishes first, if the connection is to be torn down.
    #[inline(never)]
    fn close(&mut self) {
        if !self.tcp.teardown {
            return self.state = SenderState::Done;
        }
        for index in 0..self.subflows.len() {
            match &mut self.subflows[index] {
                Some(subflow) if subflow.is_stalled => self.abandon(index),
                Some(subflow) if subflow.tcp.carries_data() => subflow.tcp.close(),
                _ => {}
            }
            self.refresh(index);
        }
    }

    /// Runs the timers that are due. `left_host` tells when a packet that was sent at a given time left an interface.
    pub fn on_timeout(&mut self, now: Time, left_host: impl Fn(u8, Time) -> Time) {
        self.timeout_at = Time::NEVER;
        for index in 0..self.subflows.len() {
            let Some(Subflow { tcp, route, .. }) =
                self.subflows[index].as_deref_mut().filter(|subflow| subflow.is_open())
            else {
                continue;
            };
            if tcp.poll_timeout() <= now && tcp.on_timeout(now, |sent| left_host(route.from, sent)) {
                if !self.stream.is_complete() {
                    // A subflow that holds nothing that the receiver still waits for delays nobody.
                    if self.subflows[index]
                        .as_ref()
                        .is_some_and(|it| !it.is_stalled && it.holds_up(self.stream.acknowledged))
                        || !self.roster.chosen().1
                    {
                        let repeats = std::mem::replace(&mut self.stalls.2, true);
                        self.stalls.0.on_stall(self.stalls.1, now, repeats);
                    }
                    self.stall(index);
                } else if self.any_is(SenderState::Done) {
                    self.abandon(index);
                }
            }
            self.refresh(index);
        }
    }

    #[inline]
    pub(crate) fn poll_timeout(&self) -> Time {
        self.timeout_at
    }

    #[inline]
    pub(crate) fn state(&self) -> SenderState {
        self.state
    }

    /// The sum of its subflows' windows, with the shortest of their round trips.
    pub(crate) fn window(&self) -> Option<Window> {
        let open = self.subflows.iter().flatten().filter(|subflow| subflow.is_open());
        open.map(|subflow| subflow.tcp.window()).reduce(|a, b| Window {
            segments: a.segments + b.segments,
            in_flight: a.in_flight + b.in_flight,
            smoothed_rtt: a.smoothed_rtt.min(b.smoothed_rtt),
        })
    }

    pub(crate) fn progress(&self) -> Progress {
        let all = || self.subflows.iter().flatten().map(|subflow| subflow.tcp.progress);
        let mut sum = self.stalls.0;
        sum.retransmits = all().map(|progress| progress.retransmits).sum::<u64>() + self.stream.reinjections;
        sum.timeouts = all().map(|progress| progress.timeouts).sum();
        sum.reordered = all().map(|progress| progress.reordered).sum();
        sum.priorities = self.priorities;
        sum
    }
}
