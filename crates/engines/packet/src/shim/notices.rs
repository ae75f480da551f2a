//! What shims say to each other. It travels in the first class, and can be lost.

use tidegate_fabric::Label;
use tidegate_sharing::Feedback;
use tidegate_sharing::tracker::{MESSAGE_BYTES, Report, Tally, Tracker};
use tidegate_transport::Kind;
use tidegate_units::{Rate, Time};

use super::{Key, Policy, Shim};
use crate::annex::Annexes;
use crate::host::Nic;
use crate::tenancy::Topic;
use crate::wire::{Body, Outbox, Packet};

pub(crate) enum Notice {
    Feedback(Key, Feedback),
    /// From the entity with this key.
    Report(Topic, Key, Report),
    /// For the entity of this division.
    Tally(Topic, u16, Tally),
}

/// The way out of a host.
pub(crate) struct Post<'p> {
    pub nic: &'p mut Nic,
    pub annexes: &'p Annexes,
    pub out: &'p mut Outbox,
    /// The size of a packet's headers.
    pub header: u16,
}

impl Post<'_> {
    pub(super) fn send(&mut self, now: Time, from: u32, to: u32, notice: Notice) {
        let bytes = if matches!(notice, Notice::Feedback(..)) { Feedback::BYTES } else { MESSAGE_BYTES };
        // Each takes its own path, so that one failed link does not cut off all.
        let label = Label::of(from ^ now.as_nanos() as u32);
        let body = self.annexes.notices.attach(label, Body::new(u32::MAX, Kind::Notice, 0), notice);
        self.nic.send_other(now, Packet::new(to, label, self.header + bytes, 0, false, body), self.out);
    }
}

impl Shim<'_> {
    pub fn on_notice(&mut self, now: Time, notice: Notice, post: &mut Post<'_>) {
        let control = self.policy.control;
        match notice {
            Notice::Feedback(key, feedback) => {
                let Some(&index) = self.by_key.get(&key) else { return };
                let tunnel = &mut self.tunnels[index as usize];
                let allocator = &mut self.entities[tunnel.entity as usize].allocator;
                self.version += u64::from(allocator.on_feedback(control, now, tunnel.id, &feedback));
                tunnel.version = 0;
                self.hasten(now, index, post.out);
            }
            Notice::Report(topic, from, report) => {
                let tracker = self.trackers.entry(topic).or_insert_with(|| Tracker::new(now));
                if let Some(tally) = tracker.on_report(control, now, &report) {
                    self.tell(now, from.peer, Notice::Tally(topic, from.division, tally), post);
                }
                self.keep_ticking(now, post.out);
            }
            Notice::Tally(topic, division, tally) => {
                let Some(&index) = self.by_division.get(&division) else { return };
                match topic {
                    Topic::Weights(_) => self.entities[index as usize].weights.on_tally(&tally),
                    Topic::Rates(_) => {
                        self.entities[index as usize].rates.on_tally(&tally);
                        self.apply_cap(index as usize);
                    }
                }
            }
        }
    }

    fn tell(&mut self, now: Time, to: u32, notice: Notice, post: &mut Post<'_>) {
        if to == self.host {
            self.on_notice(now, notice, post);
        } else {
            post.send(now, self.host, to, notice);
        }
    }

    fn apply_cap(&mut self, index: usize) {
        let (Policy { control, tenancy, directory }, entity) = (self.policy, &mut self.entities[index]);
        let (division, tenant) = tenancy.division(entity.division);
        let candidates = directory.read().sources[usize::from(division.tenant)].len();
        entity.allocator.set_cap(tenant.cap.map(|cap| entity.rates.part_of(control, cap, candidates)));
        self.version += 1;
    }

    /// Sends an entity's reports to its trackers, if it has any and they are due.
    pub(super) fn report(&mut self, now: Time, index: usize, used: Rate, post: &mut Post<'_>) {
        let (Policy { control, tenancy, directory }, entity) = (self.policy, &mut self.entities[index]);
        let (from, (division, tenant)) =
            (Key { division: entity.division, peer: self.host }, tenancy.division(entity.division));
        if !tenancy.is_stacked() && tenant.cap.is_none() {
            return;
        }
        let mut reports = smallvec::SmallVec::<[_; 4]>::new();
        {
            let listing = directory.read();
            let candidates = &listing.sources[usize::from(division.tenant)];
            // One that wants to send counts, even if it has been able to send nothing.
            let rate = tenant.cap.map_or(0.0, |_| used.0.max(entity.allocator.is_awake().into()) as f64);
            for (topic, member, value) in [
                (Topic::Weights(from.division), &mut entity.weights, entity.reference),
                (Topic::Rates(division.tenant), &mut entity.rates, rate),
            ] {
                let due = member.poll(control, now, value, candidates.len());
                reports.extend(due.map(|report| (candidates[report.candidate], topic, report)));
            }
        }
        if tenant.cap.is_some() {
            self.apply_cap(index);
        }
        reports
            .into_iter()
            .for_each(|(to, topic, report)| self.tell(now, to, Notice::Report(topic, from, report), post));
    }
}
