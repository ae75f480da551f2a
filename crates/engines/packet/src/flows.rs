//! The open flows: setting up their two ends, and writing their records when they close.
//!
//! Both ends are freed together, once the sender is done, so a receiver answers for as long as it is needed.

use std::io;
use std::sync::Arc;

use slab::Slab;
use tidegate_congestion::Path;
use tidegate_fabric::schedule::Layout;
use tidegate_fabric::topology::address;
use tidegate_fabric::{Hop, Label, Routes};
use tidegate_traffic::{Flow, FlowRecord, Jobs, Status};
use tidegate_transport::mptcp::{self, Pair, Reach};
use tidegate_transport::{Framing, Identity, Receiver, Sender, SenderState};
use tidegate_units::Time;
use tidegate_units::random::Seed;

use crate::crew::Crew;
use crate::host::{End, Receiving, Sending, Timer};
use crate::shim::{Key, Lane, Mouth};
use crate::tenancy::{Accountant, Atlas, Directory, Progress};
use crate::wire::{Body, Packet};
use crate::{Carriage, Observer, Simulation, ideal};

/// A start is ordered like an arrival, on ways in that no link uses.
const FIRST_START_WAY: u32 = 1 << 29;

struct Open {
    flow: Flow,
    sender_slot: u32,
    receiver_slot: u32,
    ideal: Option<Time>,
    warmup_bytes: u64,
    /// Whether it has had more than one path.
    rerouted: bool,
    detours: u64,
    /// The payload that the accountant knows of.
    accounted: u64,
}

pub(crate) struct Flows<'a> {
    simulation: &'a Simulation,
    layout: &'a Layout,
    open: Slab<Open>,
    jobs: Jobs,
    path: Vec<Hop>,
    seed: Seed,
    /// The latest start, and how many flows have had it.
    together: (Time, u32),
    /// How many open flows a run without a duration waits for.
    pub awaited: u64,
    pub ended: u64,
    /// The MP_PRIOs that their senders obeyed and refused.
    pub priorities: (u64, u64),
    pub in_warmup: bool,
    /// The routes in use.
    pub routes: Arc<Routes>,
    atlas: Atlas,
    pub accountant: Option<Accountant<'a>>,
}

impl<'a> Flows<'a> {
    pub fn new(simulation: &'a Simulation, layout: &'a Layout, directory: &'a Directory) -> Self {
        Self {
            simulation,
            layout,
            open: Slab::new(),
            jobs: Jobs::default(),
            path: Vec::new(),
            seed: simulation.network.seed().named("senders"),
            together: (Time::ZERO, 0),
            awaited: 0,
            ended: 0,
            priorities: (0, 0),
            in_warmup: simulation.warmup > Time::ZERO,
            routes: Arc::clone(simulation.network.routes()),
            atlas: Atlas::default(),
            accountant: simulation
                .tenancy
                .as_ref()
                .map(|tenancy| Accountant::new(simulation, tenancy, directory)),
        }
    }

    pub fn open_count(&self) -> u64 {
        self.open.len() as u64
    }

    /// The open flow that has this entry.
    pub fn at(&self, entry: u32) -> Option<Flow> {
        self.open.get(entry as usize).map(|open| open.flow)
    }

    /// The two ends of an open flow.
    pub fn ends<'c>(&self, entry: u32, crew: &'c Crew<'_, '_, '_>) -> (&'c Sender, &'c Receiver) {
        let Open { flow, sender_slot, receiver_slot, .. } = &self.open[entry as usize];
        let hosts =
            |host| crew.shards[self.layout.shard_of(host)].hosts().expect("a host's shard holds hosts");
        (
            &hosts(flow.src).senders[*sender_slot as usize].sender,
            &hosts(flow.dst).receivers[*receiver_slot as usize].receiver,
        )
    }

    /// The payload that each subflow of an open flow has brought, if it is MPTCP's.
    pub fn bytes_by_subflow(&self, entry: u32, crew: &mut Crew<'_, '_, '_>) -> Vec<u64> {
        let Open { flow, receiver_slot, .. } = &self.open[entry as usize];
        let receiver =
            &mut crew.hosts(self.layout.shard_of(flow.dst)).receivers[*receiver_slot as usize].receiver;
        receiver.multipath().map_or_else(Vec::new, |receiver| receiver.bytes_by_subflow().collect())
    }

    /// Sets up a flow that starts in the current window, and returns its entry.
    pub fn start(&mut self, flow: Flow, crew: &mut Crew<'_, '_, '_>) -> u32 {
        let layout = self.layout;
        let carriage = &self.simulation.carriage[usize::from(flow.group)];
        let (transport, ideal) = (&carriage.transport, self.ideal(&flow, false));
        let (path, identity) = (self.describe_path(&flow), self.identity(&flow));
        let reach = || self.reach(&flow, &path);
        let (sender, receiver) = mptcp::connect(transport, &path, &identity, reach).unzip();

        let (src_shard, dst_shard) = (layout.shard_of(flow.src), layout.shard_of(flow.dst));
        let sender_slot = crew.hosts(src_shard).senders.vacant_key() as u32;
        let receiver_slot = crew.hosts(dst_shard).receivers.vacant_key() as u32;
        let entry = self.open.insert(Open {
            flow,
            sender_slot,
            receiver_slot,
            ideal,
            warmup_bytes: 0,
            rerouted: false,
            detours: 0,
            accounted: 0,
        }) as u32;
        let (lane, mouth) = self.attach(&flow, crew).unzip();
        let end = |peer, peer_slot, timer| End {
            flow: flow.id,
            label: Label::of(flow.id),
            entry,
            peer,
            peer_slot,
            group: flow.group,
            class: carriage.class,
            timer,
        };
        crew.hosts(src_shard).senders.insert(Sending::new(
            end(flow.dst, receiver_slot, Timer::sender(layout, flow.src, sender_slot)),
            (flow.src, sender_slot),
            sender.map_or_else(|| Sender::new(transport, &path, &identity), Sender::from),
            lane,
            carriage,
            self.simulation,
        ));
        crew.hosts(dst_shard).receivers.insert(Receiving {
            end: End {
                class: carriage.reply_class,
                ..end(flow.src, sender_slot, Timer::receiver(layout, flow.dst, receiver_slot))
            },
            receiver: receiver.map_or_else(|| Receiver::new(transport, flow.bytes), Receiver::from),
            is_continued: false,
            merged: 0,
            last_delivery: flow.start,
            mouth: mouth.unwrap_or_default(),
        });
        self.awaited += u64::from(self.is_awaited(&flow));

        self.together = (flow.start, if self.together.0 == flow.start { self.together.1 + 1 } else { 0 });
        let way = layout.arrival(flow.src, FIRST_START_WAY + self.together.1 % FIRST_START_WAY);
        crew.workers[0].out.calendar.push(
            flow.start,
            way,
            &Packet::new(flow.src, Label::of(flow.id), 0, 0, false, Body::start(sender_slot)),
        );
        entry
    }

    /// Gives a flow its place in the two ends of its tunnel, if flows have tunnels.
    #[inline]
    fn attach(&mut self, flow: &Flow, crew: &mut Crew<'_, '_, '_>) -> Option<(Lane, Mouth)> {
        let tenancy = self.simulation.tenancy.as_ref()?;
        let (map, division) =
            (tenancy.control?.settings.seawall.map, tenancy.division_of[usize::from(flow.group)]);
        let links = || match tenancy.is_stacked() {
            true => [flow.dst.into()].into_iter().collect(),
            false => self.atlas.links(self.simulation.network.routes(), map, flow.src, flow.dst),
        };
        let sender = crew.hosts(self.layout.shard_of(flow.src)).shim(flow.src)?;
        let tunnel = sender.attach(flow.start, Key { division, peer: flow.dst }, links);
        let receiver = crew.hosts(self.layout.shard_of(flow.dst)).shim(flow.dst)?;
        let mouth = receiver.attach_inbound(flow.start, Key { division, peer: flow.src });
        let (class, deadline) = (
            self.simulation.carriage[usize::from(flow.group)].class,
            flow.deadline.map(|time| flow.start + time),
        );
        Some((Lane::new(tunnel, class, flow.bytes, deadline), mouth))
    }

    /// Its links are in `self.path`.
    #[inline]
    fn describe_path(&self, flow: &Flow) -> Path {
        let (network, framing) =
            (&self.simulation.network, self.simulation.carriage[usize::from(flow.group)].transport.framing);
        Path {
            mss: framing.mss,
            header: framing.header,
            line_rate: network.topology().line_rate(flow.src),
            base_rtt: ideal::path_rtt(&self.path, framing),
            hops: self.path.len() as u32,
            bytes: flow.bytes,
            deadline: flow.deadline.map(|deadline| flow.start + deadline),
        }
    }

    /// What MPTCP needs to know besides its first `path`.
    fn reach(&self, flow: &Flow, path: &Path) -> Reach {
        let (network, framing) = (&self.simulation.network, Framing { mss: path.mss, header: path.header });
        let pair = |(from, to)| {
            let hops = || {
                ideal::hops(network, address(flow.src, from), address(flow.dst, to), flow.id)
                    .collect::<Vec<_>>()
            };
            let base_rtt =
                if (from, to) == (0, 0) { path.base_rtt } else { ideal::path_rtt(&hops(), framing) };
            Pair { from: from as u8, to: to as u8, base_rtt }
        };
        Reach {
            pairs: network.topology().interface_pairs(flow.src, flow.dst).into_iter().map(pair).collect(),
            paths: network.routes().path_count(flow.src, flow.dst),
            receiver: flow.dst,
        }
    }

    fn identity(&self, flow: &Flow) -> Identity {
        let Carriage { class, is_background, .. } = self.simulation.carriage[usize::from(flow.group)];
        let (job, seed) = (flow.job.map(|job| job.id), self.seed.numbered(flow.id.into()));
        Identity { flow: flow.id, job, start: flow.start, class, is_background, seed }
    }

    /// Leaves the flow's links in `self.path`.
    fn ideal(&mut self, flow: &Flow, rerouted: bool) -> Option<Time> {
        self.path.clear();
        self.path.extend(ideal::hops(&self.simulation.network, flow.src, flow.dst, flow.id));
        let transport = &self.simulation.carriage[usize::from(flow.group)].transport;
        ideal::completion_time(&self.simulation.network, flow, &self.path, transport, rerouted)
    }

    fn is_awaited(&self, flow: &Flow) -> bool {
        self.simulation.groups[usize::from(flow.group)].comes_to_an_end()
    }

    /// Frees a flow and reports it. Unless every byte has arrived, it ends at `now` with `otherwise`.
    pub fn close(
        &mut self,
        entry: u32,
        now: Time,
        otherwise: Status,
        crew: &mut Crew<'_, '_, '_>,
        observer: &mut dyn Observer,
    ) -> io::Result<()> {
        let Open { flow, sender_slot, receiver_slot, ideal, warmup_bytes, rerouted, detours, accounted } =
            self.open.remove(entry as usize);
        let (state, progress) =
            crew.hosts(self.layout.shard_of(flow.src)).remove_sender(now, flow.src, sender_slot);
        let otherwise = if state == SenderState::Quit { Status::Terminated } else { otherwise };
        let receiving = crew.hosts(self.layout.shard_of(flow.dst)).remove_receiver(flow.dst, receiver_slot);
        self.awaited -= u64::from(self.is_awaited(&flow));
        self.ended += 1;

        let delivered_bytes = receiving.receiver.delivered_bytes();
        if let Some(accountant) = &mut self.accountant {
            accountant.add_fixed(Progress { flow, delivered: (accounted, delivered_bytes) }, &self.routes);
        }
        self.priorities =
            (self.priorities.0 + progress.priorities.0, self.priorities.1 + progress.priorities.1);
        let tears_down = self.simulation.carriage[usize::from(flow.group)].transport.has_teardown();
        let has_finished = flow.bytes == Some(delivered_bytes) && (!tears_down || state == SenderState::Done);
        let end = if has_finished && !tears_down { receiving.last_delivery } else { now };
        let record = FlowRecord {
            flow,
            status: if has_finished { Status::Finished } else { otherwise },
            elapsed: end.since(flow.start),
            ideal: if rerouted || detours > 0 { self.ideal(&flow, true) } else { ideal },
            delivered_bytes,
            warmup_bytes: if self.in_warmup { delivered_bytes } else { warmup_bytes },
            retransmits: progress.retransmits,
            timeouts: progress.timeouts,
            stalled: progress.stalled_before(end),
            detours,
            reordered: progress.reordered,
            spurious_retransmits: receiving.receiver.duplicates(),
            merged: receiving.merged,
        };
        observer.on_flow(&record)?;
        self.jobs.on_flow(&record).map_or(Ok(()), |job| observer.on_job(&job))
    }

    /// The entries of the open flows that pass `filter`, in order of the flows' numbers.
    pub fn entries(&self, filter: impl Fn(&Flow) -> bool) -> Vec<u32> {
        let mut entries: Vec<_> =
            self.open.iter().filter(|(_, open)| filter(&open.flow)).map(|(entry, _)| entry as u32).collect();
        entries.sort_unstable_by_key(|&entry| self.open[entry as usize].flow.id);
        entries
    }

    /// Counts a detour for its packet's flow, if that is still open.
    pub fn on_detour(&mut self, packet: &Packet, crew: &mut Crew<'_, '_, '_>) {
        if let Some(entry) = crew.hosts(self.layout.shard_of(packet.dst())).entry_of(packet) {
            self.open[entry as usize].detours += 1;
        }
    }

    /// Notes the flows that a change of routes moves to or from a detour.
    pub fn on_reroute(&mut self, new: &Arc<Routes>) {
        self.accountant.iter_mut().for_each(Accountant::on_reroute);
        let (intact, old) =
            (self.simulation.network.routes(), &std::mem::replace(&mut self.routes, Arc::clone(new)));
        for (_, Open { flow, rerouted, .. }) in &mut self.open {
            let [usual, old, new] = [intact, old, new]
                .map(|routes| routes.path(flow.src, flow.dst, Label::of(flow.id)).collect::<Vec<_>>());
            let is_detour = |path: &Vec<u32>| *path != usual && path.last() == usual.last();
            *rerouted |= old != new && (is_detour(&old) || is_detour(&new));
        }
    }

    /// Accounts for the tenants' shares up to `now`.
    pub fn settle(&mut self, now: Time, crew: &mut Crew<'_, '_, '_>) {
        let Some(accountant) = &mut self.accountant else { return };
        let progress = |(_, open): (_, &mut Open)| {
            let hosts = crew.hosts(self.layout.shard_of(open.flow.dst));
            let delivered = hosts.receivers[open.receiver_slot as usize].receiver.delivered_bytes();
            Progress {
                flow: open.flow,
                delivered: (std::mem::replace(&mut open.accounted, delivered), delivered),
            }
        };
        accountant.settle(now, &self.open.iter_mut().map(progress).collect::<Vec<_>>(), &self.routes);
    }

    pub fn end_warmup(&mut self, crew: &mut Crew<'_, '_, '_>) {
        self.in_warmup = false;
        for (_, open) in &mut self.open {
            let hosts = crew.hosts(self.layout.shard_of(open.flow.dst));
            open.warmup_bytes = hosts.receivers[open.receiver_slot as usize].receiver.delivered_bytes();
        }
    }
}
