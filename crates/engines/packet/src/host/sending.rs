//! A flow's sender, wired to its host.

use tidegate_fabric::port::{Discipline, MAX_BUFFER_BYTES};
use tidegate_multipath::resequencer::Flowcells;
use tidegate_transport::{Kind, Segment, Sender, SenderState};
use tidegate_units::Time;

use super::nic::{Batch, Nic};
use super::{End, Timer, timer};
use crate::shim::{Lane, Queue};
use crate::wire::{Body, Outbox, Packet};
use crate::{Carriage, NicQueue, Simulation};

/// Where a sender's packets go: to its tunnel's queue if it has one, or else to the NIC.
pub(super) type Outlet<'o> = (&'o mut Nic, Option<&'o mut Queue>);

pub(crate) struct Sending {
    pub end: End,
    /// Fires when pacing or the NIC lets it send again. It is apart from the timeout, which would otherwise be
    /// set anew after every such wait.
    pub(super) ready: Timer,
    slot: u32,
    pub(super) ecn_capable: bool,
    /// Its timeout, if its timer stops while a NIC that goes by rank holds its packets. It can do nothing until they
    /// leave, and that timeout is so short that starved flows would keep the engine busy.
    sleeps: Option<Time>,
    has_ended: bool,
    /// Present under backpressure, unless it has a tunnel.
    pub(super) batch: Option<Batch>,
    /// The same at its host's other interfaces, if it uses any.
    pub(super) other_batches: Box<[Batch]>,
    /// Presto's count of what it has sent, if switches go by flowcells.
    flowcells: Option<Flowcells>,
    /// Whether it has no tunnel, no scheme and one path.
    pub(super) is_plain: bool,
    pub lane: Option<Lane>,
    pub sender: Sender,
}

/// A sender's batch at `interface`. It takes the two fields, so that the rest of the sender can be borrowed.
#[inline(always)]
pub(super) fn batch_of<'b>(
    interface: u8,
    first: &'b Option<Batch>,
    others: &'b [Batch],
) -> Option<&'b Batch> {
    interface.checked_sub(1).map_or(first.as_ref(), |other| others.get(usize::from(other)))
}

#[inline(always)]
fn batch_of_mut<'b>(
    interface: u8,
    first: &'b mut Option<Batch>,
    others: &'b mut [Batch],
) -> Option<&'b mut Batch> {
    interface.checked_sub(1).map_or(first.as_mut(), |other| others.get_mut(usize::from(other)))
}

impl AsRef<End> for Sending {
    fn as_ref(&self) -> &End {
        &self.end
    }
}

impl Sending {
    #[inline(always)]
    pub fn new(
        end: End,
        (host, slot): (u32, u32),
        sender: Sender,
        lane: Option<Lane>,
        carriage: &Carriage,
        simulation: &Simulation,
    ) -> Self {
        let batch = match simulation.nic {
            _ if lane.is_some() => None,
            NicQueue::Backpressure(limit) => Some(Batch::new(
                limit.bytes(carriage.transport.framing.full_bytes()).min(MAX_BUFFER_BYTES) as u32,
            )),
            NicQueue::DropTail => None,
        };
        let is_multipath = carriage.transport.multipath().is_some();
        let other_batches = match &batch {
            Some(batch) if is_multipath => {
                vec![batch.clone(); simulation.network.topology().ports(host).len() - 1].into()
            }
            _ => Box::default(),
        };
        let ready = end.timer.sibling(timer::READY | slot);
        Self {
            end,
            ready,
            slot,
            ecn_capable: carriage.transport.is_ecn_capable(),
            sleeps: carriage
                .transport
                .fixed_timeout()
                .filter(|_| simulation.network.queue(0).discipline == Discipline::Rank),
            has_ended: false,
            other_batches,
            batch,
            flowcells: simulation.network.has_flowcells().then(Flowcells::default),
            is_plain: lane.is_none() && !sender.is_scheduled() && !is_multipath,
            lane,
            sender,
        }
    }

    /// Reads the memory beside its sender, and returns something that depends on all of it.
    #[inline]
    pub fn prefetch(&self) -> u64 {
        self.end.timer.fires_at.0
            ^ self.ready.fires_at.0
            ^ self.batch.as_ref().map_or(0, Batch::prefetch)
            ^ u64::from(self.slot)
            ^ u64::from(self.sender.is_scheduled())
    }

    /// Runs its timers that are due.
    pub fn on_timeout(&mut self, now: Time) {
        if self.sender.poll_timeout() <= now {
            let left_host = |interface: u8, sent| match (
                batch_of(interface, &self.batch, &self.other_batches),
                &self.lane,
            ) {
                (Some(batch), _) => batch.left_by(sent),
                (_, Some(lane)) => lane.left_by(sent),
                (None, None) => Time::ZERO,
            };
            match self.sender.multipath() {
                Some(sender) => sender.on_timeout(now, left_host),
                None => self.sender.on_timeout(now, |sent| left_host(0, sent)),
            }
        }
    }

    /// The NIC has stopped holding one of the flow's packets.
    pub fn on_left_nic(&mut self, now: Time, interface: u8, out: &mut Outbox) {
        let Some(batch) = batch_of_mut(interface, &mut self.batch, &mut self.other_batches) else { return };
        batch.on_left(now);
        if batch.is_held() {
            return;
        }
        // Only a full batch has kept it waiting.
        if batch.opens_at() == now {
            let ready_at = if self.sender.multipath().is_some() { now } else { self.sender.ready_at() };
            self.ready.fire_by(ready_at, now, out);
        }
        if let Some(timeout) = self.sleeps {
            let due = if batch.opens_at() == now { self.sender.poll_timeout() } else { now + timeout };
            self.end.timer.fire_by(due, now, out);
        }
    }

    /// Sends all that may be sent now, and sets the timers for what comes next. It is only for a plain sender.
    #[inline(always)]
    pub fn drive(&mut self, now: Time, nic: &mut Nic, out: &mut Outbox, ended: &mut Vec<(Time, u32, u32)>) {
        let ready_at = self.send_plain(now, (nic, None), out);
        self.rest(now, ready_at, out, ended);
    }

    /// [`Sending::send_ready`], for a sender that is not scheduled.
    #[inline(always)]
    pub(super) fn send_plain(&mut self, now: Time, outlet: Outlet<'_>, out: &mut Outbox) -> Time {
        self.send_ready(
            now,
            outlet,
            out,
            #[inline(always)]
            |sending, _| {
                let Segment { kind, seq, bytes } = sending.sender.transmit(now);
                let End { label, peer, peer_slot, class, .. } = sending.end;
                let body = Body::new(peer_slot, kind, seq).with_rank(Body::LAST_RANK);
                // RFC 3168 section 6.1.1 keeps the handshake from being marked.
                Some(Packet::new(peer, label, bytes, class, sending.ecn_capable && kind == Kind::Data, body))
            },
        )
    }

    /// Sends what `next` makes for as long as the sender is ready and its outlet has room. Returns when that is next so.
    #[inline(always)]
    pub(super) fn send_ready(
        &mut self,
        now: Time,
        (nic, mut queue): Outlet<'_>,
        out: &mut Outbox,
        mut next: impl FnMut(&mut Self, &mut Nic) -> Option<Packet>,
    ) -> Time {
        loop {
            let ready_at = match (&queue, &self.lane) {
                (Some(_), Some(lane)) if lane.is_waiting => Time::NEVER,
                (Some(_), _) => self.sender.ready_at(),
                (None, _) => {
                    self.sender.ready_at().max(self.batch.as_ref().map_or(Time::ZERO, Batch::opens_at))
                }
            };
            if ready_at > now {
                return ready_at;
            }
            let Some(packet) = next(self, nic) else { continue };
            self.put(now, packet, 0, (nic, queue.as_deref_mut()), out);
        }
    }

    /// Hands a packet to its tunnel, or else to the NIC of `interface`.
    #[inline(always)]
    pub(super) fn put(
        &mut self,
        now: Time,
        mut packet: Packet,
        interface: u8,
        (nic, queue): Outlet<'_>,
        out: &mut Outbox,
    ) {
        if let Some(flowcells) = &mut self.flowcells {
            std::hint::cold_path();
            packet = packet.with_more_entropy(flowcells.cell_for(packet.bytes()).into());
        }
        if let (Some(queue), Some(lane)) = (queue, &mut self.lane) {
            return queue.push(now, packet, self.slot, lane);
        }
        let admission = nic.send(now, packet, self.slot, out);
        if let Some(batch) = batch_of_mut(interface, &mut self.batch, &mut self.other_batches) {
            batch.on_sent(now, packet.bytes(), admission);
        }
    }

    /// Returns whether it has ended.
    #[inline(always)]
    pub(super) fn report_end(&mut self, now: Time, ended: &mut Vec<(Time, u32, u32)>) -> bool {
        let is_over = self.sender.state() != SenderState::Open;
        if is_over && !std::mem::replace(&mut self.has_ended, true) {
            ended.push((now, self.end.flow, self.end.entry));
        }
        is_over
    }

    /// Sets its timers, or reports that it has ended.
    #[inline(always)]
    pub(super) fn rest(
        &mut self,
        now: Time,
        ready_at: Time,
        out: &mut Outbox,
        ended: &mut Vec<(Time, u32, u32)>,
    ) {
        if self.report_end(now, ended) {
            return;
        }
        self.ready.fire_by(ready_at, now, out);
        if !(self.sleeps.is_some() && self.batch.as_ref().is_some_and(Batch::is_held)) {
            self.end.timer.fire_by(self.sender.poll_timeout(), now, out);
        }
    }
}
