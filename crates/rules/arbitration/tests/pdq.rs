//! PDQ's link on cases worked out on paper. It has 1,000 Mb/s, and a round trip is 100 us.

use tidegate_arbitration::pdq::{Header, Rules, Scheduler};
use tidegate_arbitration::{Order, Purpose};
use tidegate_units::{Rate, Time};

const HERE: u32 = 3;
const RULES: Rules = Rules { early_start: 2.0, suppression: 0.2, least_round_bytes: 0, dampening: 0.0 };

/// For a flow with so many round trips left.
fn header(flow: u32, rounds: f64, mbps: u64) -> Header {
    let (rtt, time_left, rate) =
        (Time::micros(100), Time::from_secs_f64(rounds / 1e4), Rate(mbps * 1_000_000));
    let purpose = Purpose { class: 0, start: Time::ZERO, task: None, deadline: None, max_rate: rate };
    let urgency = Order::Size.urgency(&purpose, Some(time_left.0), Time::ZERO);
    let (wait, lifetime) = (Time::ZERO, Time::millis(1));
    Header {
        flow,
        urgency,
        rate,
        paused_by: None,
        is_confirmed: false,
        time_left,
        rtt,
        wait,
        lifetime,
        rules: RULES,
    }
}

fn there_and_back(link: &mut Scheduler, micros: u64, mut header: Header, queued: u32) -> Header {
    link.on_data(Time::micros(micros), HERE, &mut header, || (Rate::gbps(1), queued));
    link.on_ack(Time::micros(micros), HERE, &mut header);
    header
}

fn allowed<const N: usize>(link: &mut Scheduler, headers: [Header; N]) -> [u64; N] {
    headers.map(|header| there_and_back(link, 0, header, 0).allowed().0 / 1_000_000)
}

#[test]
fn each_flow_gets_what_the_more_urgent_leave() {
    let link = &mut Scheduler::default();
    assert_eq!(
        allowed(link, [header(0, 10.0, 600), header(1, 20.0, 600), header(2, 30.0, 600)]),
        [600, 400, 0]
    );
    // A shorter one preempts them.
    assert_eq!(allowed(link, [header(3, 5.0, 1_000), header(0, 10.0, 600)]), [1_000, 0]);
    link.forget(3);
    assert_eq!(allowed(link, [header(0, 10.0, 600)]), [600]);
}

#[test]
fn early_start_overlooks_two_round_trips_of_flows() {
    let flows = [(0, 1.1), (1, 1.2), (2, 1.3), (3, 1.4)].map(|(flow, rounds)| header(flow, rounds, 1_000));
    // 1.1 is under 2, so the second is overlooked too; 2.3 is not, so the third counts.
    assert_eq!(allowed(&mut Scheduler::default(), flows), [1_000, 1_000, 1_000, 0]);
    let without = flows.map(|header| Header { rules: Rules { early_start: 0.0, ..RULES }, ..header });
    assert_eq!(allowed(&mut Scheduler::default(), without), [1_000, 0, 0, 0]);
}

#[test]
fn a_paused_flow_probes_less_often_the_farther_back_it_is() {
    let link = &mut Scheduler::default();
    let answers: Vec<_> = (0..11).map(|flow| there_and_back(link, 0, header(flow, 50.0, 1_000), 0)).collect();
    assert_eq!((answers[10].paused_by, answers[10].is_confirmed), (Some(HERE), true));
    assert_eq!([0, 5, 10].map(|flow| answers[flow].wait.as_nanos()), [0, 100_000, 200_000]);
}

#[test]
fn a_flow_that_is_paused_elsewhere_or_falls_silent_is_forgotten() {
    let (link, first, second) = (&mut Scheduler::default(), header(0, 10.0, 1_000), header(1, 20.0, 1_000));
    assert_eq!(
        allowed(link, [first, second, Header { paused_by: Some(9), ..first }, second]),
        [1_000, 0, 0, 1_000]
    );
    assert_eq!(allowed(link, [first, second]), [1_000, 0]);
    assert_eq!(there_and_back(link, 1_000, second, 0).allowed(), Rate::gbps(1));
}

#[test]
fn the_rate_controller_drains_a_queue_in_two_round_trips() {
    let (link, flow) = (&mut Scheduler::default(), header(0, 10.0, 1_000));
    // The queue takes 40 us, and so makes a round trip of 100 us last 140.
    let rates =
        [(0, 5_000), (199, 0), (200, 0)].map(|(at, queued)| there_and_back(link, at, flow, queued).rate.0);
    assert_eq!(rates.map(|bits| (bits + 500_000) / 1_000_000), [857, 857, 1_000]);
}

#[test]
fn dampening_admits_one_of_a_burst() {
    let admitted = |dampening| {
        let mut link = Scheduler::default();
        // Each is more urgent than the last.
        let burst = (0..5).map(|flow| Header {
            rules: Rules { dampening, ..RULES },
            ..header(flow, f64::from(50 - flow), 1_000)
        });
        burst.filter(|&probe| there_and_back(&mut link, 0, probe, 0).paused_by.is_none()).count()
    };
    assert_eq!([admitted(0.0), admitted(0.1)], [5, 1]);
}
