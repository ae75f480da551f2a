//! The calendar and the worker against a plain sort.

use std::sync::Arc;

use rand::RngExt;
use tidegate_fabric::schedule::{Calendar, Event, Layout, Nodes, Outbox, Worker};
use tidegate_fabric::settings::{Scale, SwitchSettings};
use tidegate_fabric::topology::{Link, Shape};
use tidegate_fabric::{Label, Network, Packet};
use tidegate_units::random::Seed;
use tidegate_units::{Rate, Time};

const HOSTS: usize = 20;

/// Each node's events in the order in which they ran.
#[derive(Debug, PartialEq)]
struct Log(Vec<Vec<(Time, u32)>>);

impl Nodes<()> for Log {
    fn run(&mut self, events: &mut [Event<()>], out: &mut Outbox<()>) {
        events
            .iter()
            .for_each(|event| self.0[event.node()].push((out.calendar.clock().time(event), event.token())));
    }

    fn fold_tallies(&mut self) -> Time {
        Time::ZERO
    }

    fn prefetch(&self, _: usize) -> u64 {
        0
    }

    fn wake(&mut self, _: usize, _: u32, _: Time, _: &mut Outbox<()>) {
        unreachable!("no timer is set");
    }
}

fn layout() -> Layout {
    let link = Link { rate: Rate::gbps(1), delay: Time::ZERO };
    let topology = Shape::Star { hosts: HOSTS as u32 }.blueprint().unwrap().build(vec![link], Seed(1));
    let scale = Scale {
        base_rtt: Time::ZERO,
        packet_bytes: 1_500,
        classes: 1,
        discipline: Default::default(),
        deep_buffers: false,
    };
    let tiers = [0, 1].map(|tier| SwitchSettings::default().resolve(&topology, tier, scale).unwrap());
    Layout::new(&Network::new(Arc::new(topology), tiers.into(), Vec::new(), Seed(1)), 1_000, true)
}

#[test]
fn each_nodes_events_run_in_order_of_time_and_way() {
    let layout = layout();
    for seed in 0..200 {
        let mut random = Seed(seed).stream();
        let width = Time((1 << random.random_range(0..26)) + random.random_range(0..3));
        // From thousands of events in a window to many windows, and whole turns of the ring, between events.
        let (span, grain) = (width.0 << random.random_range(0..18), 1 << random.random_range(0..12));
        let mut worker = Worker::new(Calendar::new(layout.shards().len(), width, Time::ZERO));
        let mut expected = Log(vec![Vec::new(); HOSTS]);
        for _ in 0..1 << random.random_range(0..12) {
            let (node, way) = (random.random_range(0..HOSTS), random.random_range(0..1_000));
            let at = Time(random.random_range(0..span) / grain * grain);
            worker.out.calendar.push(
                at,
                layout.arrival(node as u32, way),
                &Packet::new(0, Label(0), 1, 0, false, ()),
            );
            expected.0[node].push((at, way));
        }
        expected.0.iter_mut().for_each(|events| events.sort());

        let (mut log, mut inbox) = (Log(vec![Vec::new(); HOSTS]), Vec::new());
        while worker.out.calendar.next_due() != Time::NEVER {
            let calendar = &mut worker.out.calendar;
            calendar.advance(calendar.next_due());
            calendar.take_due(|_, chunk| inbox.push(chunk));
            // Some windows are cut short, and their rest runs in a later step.
            worker.out.end = calendar.base() + calendar.width() / random.random_range(1..=2);
            worker.run(0, &mut inbox, &mut log);
        }
        assert_eq!(log, expected, "seed {seed}");
    }
}
