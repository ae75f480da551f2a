//! What the coordinator must do at exact times, cutting a window short if need be.

use tidegate_fabric::{Change, PortChange};
use tidegate_units::Time;

use crate::{Outage, Reweigh, Simulation};

#[derive(Clone, Copy)]
pub(crate) enum Action {
    ChangePort(PortChange),
    /// Routing learns that a port has failed or recovered.
    Notice {
        port: u32,
        is_down: bool,
    },
    Outage(Outage),
    Reweigh(Reweigh),
    EndWarmup,
    /// An observer's interval ends.
    Observe(usize),
    /// A group's endless flows end.
    StopGroup(u16),
}

/// The actions still to come, the next one last.
pub(crate) struct Timeline(Vec<(Time, Action)>);

impl Timeline {
    pub fn new(simulation: &Simulation) -> Self {
        let mut actions = Vec::new();
        if simulation.warmup > Time::ZERO {
            actions.push((simulation.warmup, Action::EndWarmup));
        }
        // Routing learns of a link's changes in their order, however slow it is to notice one of them.
        let mut last_noticed = std::collections::HashMap::new();
        for &change in simulation.network.changes() {
            actions.push((change.at, Action::ChangePort(change)));
            if matches!(change.change, Change::Down | Change::Up) {
                let noticed = last_noticed.entry(change.port).or_insert(Time::ZERO);
                *noticed = change.noticed.max(*noticed);
                actions.push((
                    *noticed,
                    Action::Notice { port: change.port, is_down: change.change == Change::Down },
                ));
            }
        }
        actions.extend(simulation.outages.iter().map(|&outage| (outage.at, Action::Outage(outage))));
        let reweighs = simulation.tenancy.iter().flat_map(|tenancy| &tenancy.reweighs);
        actions.extend(reweighs.map(|&reweigh| (reweigh.at, Action::Reweigh(reweigh))));
        for (index, group) in (0..).zip(&simulation.groups) {
            actions.extend(
                group.stop.filter(|_| group.plan.endless).map(|stop| (stop, Action::StopGroup(index))),
            );
        }
        actions.extend(
            simulation.onlookers.iter().enumerate().map(|(index, it)| (it.interval, Action::Observe(index))),
        );
        actions.sort_by_key(|(at, _)| *at);
        actions.reverse();
        Self(actions)
    }

    #[inline]
    pub fn next_at(&self) -> Time {
        self.0.last().map_or(Time::NEVER, |(at, _)| *at)
    }

    pub fn add(&mut self, at: Time, action: Action) {
        self.0.insert(self.0.partition_point(|(later, _)| *later > at), (at, action));
    }

    pub fn pop_due(&mut self, now: Time) -> Option<Action> {
        self.0.pop_if(|(at, _)| *at <= now).map(|(_, action)| action)
    }
}
