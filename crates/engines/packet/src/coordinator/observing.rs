//! Setting what observers of MPTCP believe beside what happened.

use std::io;

use tidegate_fabric::Label;
use tidegate_traffic::Status;
use tidegate_units::Time;

use super::Coordinator;
use crate::Observation;

impl Coordinator<'_, '_, '_, '_> {
    /// Ends a flow, after a last look by those who followed it.
    #[inline]
    pub(super) fn close(&mut self, entry: u32, now: Time, otherwise: Status) -> io::Result<()> {
        (0..self.simulation.onlookers.len()).try_for_each(|onlooker| self.account(onlooker, entry, now))?;
        self.flows.close(entry, now, otherwise, &mut self.crew, self.observer)
    }

    /// Ends an observer's interval, and has it forget the connections that are over.
    #[cold]
    pub(super) fn observe(&mut self, onlooker: usize, now: Time) -> io::Result<()> {
        let switch = self.simulation.onlookers[onlooker].switch;
        let Some(post) = self.crew.shards[self.layout.shard_of(switch)].post(switch) else { return Ok(()) };
        let samples: Vec<_> = post.connections.values().map(|followed| followed.sample).collect();
        for sample in samples {
            match self.crew.hosts(self.layout.shard_of(sample.dst())).entry_of(&sample) {
                Some(entry) => self.account(onlooker, entry, now)?,
                None => {
                    let post = self.crew.shards[self.layout.shard_of(switch)].post(switch);
                    post.and_then(|post| post.connections.remove(&sample.label().0));
                }
            }
        }
        self.observed_at[onlooker] = now;
        Ok(())
    }

    #[cold]
    fn account(&mut self, onlooker: usize, entry: u32, now: Time) -> io::Result<()> {
        let (switch, brought) =
            (self.simulation.onlookers[onlooker].switch, self.flows.bytes_by_subflow(entry, &mut self.crew));
        let Some(flow) = self.flows.at(entry) else { return Ok(()) };
        let post = self.crew.shards[self.layout.shard_of(switch)].post(switch);
        let Some(followed) = post.and_then(|post| post.connections.get_mut(&Label::of(flow.id).0)) else {
            return Ok(());
        };
        // Of ACKs alone it makes no estimate.
        if followed.subflows == 0 {
            return Ok(());
        }
        let mut bytes = [0; 2];
        for (subflow, total) in brought.iter().enumerate() {
            bytes[(followed.subflows >> subflow & 1) as usize] +=
                total - followed.brought.get(subflow).unwrap_or(&0);
        }
        followed.brought = brought;
        self.observer.on_observation(&Observation {
            switch,
            flow,
            start: self.observed_at[onlooker].max(flow.start),
            end: now,
            seen_bytes: bytes[1],
            unseen_bytes: bytes[0],
            inferred_bytes: followed.eavesdropper.take_estimate(),
        })
    }
}
