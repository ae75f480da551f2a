//! The rules driven as a daemon would, over a link that is only arithmetic.

use rand::RngExt;
use rand::seq::SliceRandom;
use tidegate_arbitration::Purpose;
use tidegate_sharing::ideal::{Owner, Problem};
use tidegate_sharing::tracker::{Member, Tracker};
use tidegate_sharing::{
    Allocator, Control, Counts, Fabric, Feedback, Kind, Limit, Objective, Reporter, Settings, Transfer,
    TunnelId,
};
use tidegate_units::random::Seed;
use tidegate_units::{Rate, Time};

const PERIOD: Time = Time::millis(10);

fn control() -> Control {
    let fabric = Fabric {
        line_rate: Rate::gbps(1),
        least_rate: Rate::gbps(1),
        base_rtt: Time::micros(100),
        drain: Time::millis(1),
        packet_bytes: 1_500,
    };
    Settings { kind: Kind::Seawall, ..Settings::default() }.control(fabric).unwrap()
}

/// An entity with a tunnel to each destination, all behind link 0.
struct Entity {
    allocator: Allocator,
    tunnels: Vec<(TunnelId, Reporter, Counts)>,
}

impl Entity {
    fn new(weight: f64, destinations: u64) -> Self {
        let mut allocator = Allocator::new(&control(), Time::ZERO, weight);
        let mut open = |destination| {
            let tunnel = allocator.open(&control(), Time::ZERO, [0, destination]);
            allocator.wake(&control(), Time::ZERO, tunnel);
            (tunnel, Reporter::new(Time::ZERO), Counts::default())
        };
        Self { tunnels: (1..=destinations).map(&mut open).collect(), allocator }
    }

    fn megabits(&self, tunnel: usize) -> f64 {
        self.allocator.allowance(&control(), self.tunnels[tunnel].0).rate.0 as f64 / 1e6
    }

    fn total(&self) -> f64 {
        (0..self.tunnels.len()).map(|tunnel| self.megabits(tunnel)).sum()
    }

    /// Sends for `span` at up to `demand`, of which the link carries the part `carried`, and marks all if that is not all.
    fn send(&mut self, now: Time, span: Time, demand: &[f64], carried: f64) -> Vec<(TunnelId, Feedback)> {
        let mut reports = Vec::new();
        for index in 0..self.tunnels.len() {
            let rate = self.megabits(index).min(demand.get(index).copied().unwrap_or(f64::MAX));
            let (bytes, (tunnel, reporter, counts)) =
                (rate * 125e3 * span.as_secs_f64(), &mut self.tunnels[index]);
            self.allocator.on_sent(*tunnel, bytes as u64);
            counts.received += (bytes * carried) as u64;
            counts.marked += if carried < 1.0 { (bytes * carried) as u64 } else { 0 };
            counts.lost += (bytes * (1.0 - carried)) as u64;
            reports.extend(reporter.report(now, *counts, Limit::None).map(|feedback| (*tunnel, feedback)));
        }
        reports
    }

    fn period(&mut self, number: u64, demand: &[f64], carried: f64) {
        for (tunnel, feedback) in self.send(PERIOD * number, PERIOD, demand, carried) {
            self.allocator.on_feedback(&control(), PERIOD * number, tunnel, &feedback);
        }
        self.allocator.tick(&control(), PERIOD * number);
    }
}

#[test]
fn shares_follow_weights_despite_late_ticks_and_lost_repeated_or_reordered_feedback() {
    for seed in 0..10 {
        let (mut random, mut now) = (Seed(seed).stream(), Time::ZERO);
        let mut entities = [Entity::new(1.0, 5), Entity::new(2.0, 1), Entity::new(5.0, 2)];
        let (mut delayed, mut sent) = ([const { Vec::new() }; 3], [0.0; 3]);
        while now < Time::secs(23) {
            let span = PERIOD + if random.random_bool(0.2) { Time::millis(18) } else { Time::ZERO };
            let carried = (1_000.0 / entities.iter().map(Entity::total).sum::<f64>()).min(1.0);
            now += span;
            for ((entity, delayed), sent) in entities.iter_mut().zip(&mut delayed).zip(&mut sent) {
                *sent += if now > Time::secs(3) {
                    entity.total() * carried * span.as_secs_f64() / 20.0
                } else {
                    0.0
                };
                let mut reports = [std::mem::take(delayed), entity.send(now, span, &[], carried)].concat();
                reports.shuffle(&mut random);
                for (tunnel, feedback) in reports {
                    if random.random_bool(0.85) {
                        entity.allocator.on_feedback(&control(), now, tunnel, &feedback);
                    }
                    delayed.extend(random.random_bool(0.2).then_some((tunnel, feedback)));
                }
                entity.allocator.tick(&control(), now);
            }
        }
        let is_near = |(sent, wanted): (&f64, f64)| (sent / wanted - 1.0).abs() < 0.15;
        assert!(sent.iter().zip([125.0, 250.0, 625.0]).all(is_near), "seed {seed}: {sent:?}");
    }
}

#[test]
fn an_old_report_changes_nothing_but_a_restarted_receiver_is_heard() {
    let mut entity = Entity::new(1.0, 1);
    let [(tunnel, marked)] = entity.send(PERIOD, PERIOD, &[], 0.9)[..] else { panic!("one tunnel reports") };
    (1..5).for_each(|number| entity.period(1 + number, &[], 1.0));
    let before = entity.total();
    entity.allocator.on_feedback(&control(), PERIOD * 6, tunnel, &marked);
    assert_eq!(entity.total(), before);
    let restarted = Feedback { since: PERIOD * 5, at: PERIOD * 6, ..marked };
    entity.allocator.on_feedback(&control(), PERIOD * 6, tunnel, &restarted);
    assert!(entity.total() < 0.9 * before);
}

#[test]
fn silence_counts_as_loss_only_after_sending() {
    let after_silence = |demand: f64| {
        let mut entity = Entity::new(1.0, 1);
        for number in 1..10 {
            entity.send(PERIOD * number, PERIOD, &[demand], 1.0);
            entity.allocator.tick(&control(), PERIOD * number);
        }
        entity.total()
    };
    assert!(after_silence(1_000.0) < 10.0);
    assert_eq!(after_silence(0.0), 62.5);
}

/// The example of section 4.3, with demands of 2x, x and x.
#[test]
fn a_share_is_divided_among_tunnels_by_their_use() {
    let mut entity = Entity::new(1.0, 3);
    entity.allocator.set_cap(Some(Rate(40_000_000)));
    (1..=4).for_each(|number| entity.period(number, &[20.0, 10.0, 10.0], 1.0));
    assert!(entity.megabits(0) > 0.8 * 20.0 && entity.megabits(1) >= 10.0 && entity.total() < 40.001);
    entity.allocator.rest(PERIOD * 4, entity.tunnels[1].0);
    entity.allocator.rest(PERIOD * 4, entity.tunnels[2].0);
    assert!((entity.megabits(0) - 40.0).abs() < 0.001);
}

#[test]
fn rate_that_is_not_used_is_not_saved_up() {
    let mut entity = Entity::new(1.0, 1);
    (1..100).for_each(|number| entity.period(number, &[100.0], 1.0));
    assert!((entity.total() - 300.0).abs() < 0.01);
    (100..120).for_each(|number| entity.period(number, &[0.0], 1.0));
    assert_eq!(entity.total(), 62.5);
}

#[test]
fn members_follow_the_first_tracker_that_answers() {
    let (control, mut members) = (control(), [0, 1, 2].map(Member::new));
    let mut trackers: [Option<Tracker>; 3] = Default::default();
    let mut rounds = |numbers: std::ops::Range<u64>, down: usize, values: [f64; 3]| {
        let mut scales = Vec::new();
        trackers[..down].fill_with(|| None);
        for now in numbers.map(|number| PERIOD * number) {
            for (member, value) in members.iter_mut().zip(values) {
                for report in member.poll(&control, now, value, 3).filter(|report| report.candidate >= down) {
                    let tracker = trackers[report.candidate].get_or_insert_with(|| Tracker::new(now));
                    member.on_tally(&tracker.on_report(&control, now, &report).unwrap());
                    assert_eq!(tracker.on_report(&control, now, &report), None);
                }
            }
            scales.push(members[2].scale(12.0, values[2], 3));
        }
        scales
    };
    assert_eq!(rounds(1..10, 0, [1.0, 2.0, 3.0]).last(), Some(&2.0));
    // Nobody takes more while two trackers fail in turn, or when they come back.
    assert!(rounds(10..40, 2, [1.0, 2.0, 3.0]).iter().all(|&scale| scale == 2.0));
    assert!((rounds(40..200, 2, [4.0, 5.0, 3.0])[159] - 1.0).abs() < 0.001);
    assert!(rounds(200..220, 0, [4.0, 5.0, 3.0]).iter().all(|scale| (scale - 1.0).abs() < 0.001));
    assert!((rounds(220..380, 0, [0.0, 0.0, 3.0])[159] - 4.0).abs() < 0.001);
    // A brief, huge figure elsewhere takes a sixteenth of its part for each period that it lasts.
    assert!((rounds(380..381, 0, [1e9, 0.0, 3.0])[0] - 3.75).abs() < 0.001);
}

#[test]
fn reference_weights_are_those_of_the_three_algorithms() {
    let flow = |kilobytes: u64, millis| Transfer {
        remaining: Some(1_000 * kilobytes),
        purpose: Purpose {
            class: 0,
            start: Time::ZERO,
            task: None,
            deadline: Some(Time::millis(millis)),
            max_rate: Rate::gbps(1),
        },
    };
    let flows = [flow(100, 4), flow(25, 2), flow(1_000, 1)];
    let reference =
        |objective: Objective, queued| objective.reference(&control(), Time::ZERO, flows.into_iter(), queued);
    // The third cannot meet its deadline.
    assert_eq!(reference(Objective::Deadline, 0).round(), 200e6 + 100e6 + 1e6);
    assert_eq!((reference(Objective::Completion, 0) * 8e6).round(), 10.0 + 40.0 + 1.0);
    assert_eq!([0, 6_020].map(|queued| (reference(Objective::Latency, queued) / 1e8).round()), [36.0, 72.0]);
    let ranks = flows.map(|flow| Objective::Deadline.rank(Time::ZERO, &flow));
    assert!(ranks[1] < ranks[0] && ranks[0] < ranks[2]);
}

fn owner(id: u64, weight: f64) -> Owner {
    Owner { id, weight }
}

#[test]
fn an_owners_share_of_a_link_goes_to_those_of_its_flows_that_can_use_it() {
    let mut problem = Problem::default();
    problem.add_flow(owner(0, 1.0), f64::INFINITY, [(0, 12.0), (1, 1.0)]);
    problem.add_flow(owner(0, 1.0), f64::INFINITY, [(0, 12.0)]);
    problem.add_flow(owner(1, 2.0), f64::INFINITY, [(0, 12.0)]);
    problem.add_fixed(owner(1, 2.0), 2.0, (0, 12.0));
    assert_eq!(problem.solve(), [1.0, 3.0, 6.0]);
}

/// With a flow for each owner this is weighted max-min: each has a full link where nobody gets more for its weight.
#[test]
fn every_ideal_flow_has_a_bottleneck() {
    for seed in 0..300 {
        let mut random = Seed(seed).stream();
        let capacities: Vec<f64> = (0..8).map(|_| random.random_range(1.0..10.0)).collect();
        let mut path =
            || (0..8).filter(|&link| link == seed as usize % 8 || random.random_bool(0.3)).collect();
        let flows: Vec<(f64, Vec<usize>)> = (0..12).map(|flow| (f64::from(1 + flow % 5), path())).collect();
        let mut problem = Problem::default();
        for (id, (weight, path)) in (0..).zip(&flows) {
            problem.add_flow(
                owner(id, *weight),
                4.0,
                path.iter().map(|&link| (link as u64, capacities[link])),
            );
        }
        let rates = problem.solve();
        let on = |link: usize| flows.iter().zip(&rates).filter(move |(flow, _)| flow.1.contains(&link));
        let use_of = |link: usize| on(link).map(|(_, rate)| rate).sum::<f64>() / capacities[link];
        assert!((0..8).all(|link| use_of(link) < 1.001));
        for ((weight, path), rate) in flows.iter().zip(&rates) {
            let is_largest = |link| on(link).all(|(other, its)| its / other.0 < 1.01 * rate / weight);
            assert!(
                *rate == 4.0 || path.iter().any(|&link| use_of(link) > 0.99 && is_largest(link)),
                "seed {seed}"
            );
        }
    }
}
