//! PASE's rules on cases worked out on paper. Rates are Mb/s, and a link has 1,000.

use tidegate_arbitration::pase::{
    Arbitrator, Claim, Failed, Guidance, Leg, Mode, RateControl, Request, Rules, Site, Source, Timing,
    Verdict,
};
use tidegate_arbitration::{Order, Purpose, Urgency};
use tidegate_congestion::{Ack, Algorithm, Cause, Congestion, Control, Controller, Path, dctcp};
use tidegate_units::random::Seed;
use tidegate_units::{Rate, Time};

const LINK: Rate = Rate::gbps(1);
const RTT: Time = Time::micros(100);
const RULES: Rules =
    Rules { lowest: 3, prune_from: 2, resize_every: Some(RTT), spacing_bytes: 0, naps: false, yields: true };

fn mbps(count: u64) -> Rate {
    Rate(count * 1_000_000)
}

fn by_size(size: u64) -> Urgency {
    let purpose = Purpose { class: 0, start: Time::ZERO, task: None, deadline: None, max_rate: LINK };
    Order::Size.urgency(&purpose, Some(size), Time::ZERO)
}

fn claim(flow: u32, size: u64, demand: u64) -> Claim {
    let (urgency, lifetime) = (by_size(size), Time::millis(1));
    Claim { flow, urgency, size, demand: mbps(demand), is_blocked: false, lifetime, rules: RULES }
}

fn brief(verdict: Verdict) -> (u8, u64) {
    (verdict.queue, verdict.rate.0 / 1_000_000)
}

#[test]
fn algorithm_1_fills_each_queue_with_one_link_of_demand() {
    let mut link = Arbitrator::default();
    let claims = [300, 400, 1_000, 300, 1_000, 1_000, 1_000].into_iter().zip(0..);
    let claims: Vec<_> = claims.map(|(demand, flow)| claim(flow, 10 + u64::from(flow), demand)).collect();
    let mut round = |claims: &[Claim]| -> Vec<_> {
        claims.iter().map(|claim| brief(link.arbitrate(Time::ZERO, claim, LINK))).collect()
    };
    // The demand ahead is 0, 300, 700, 1,700, 2,000, 3,000 and 4,000.
    assert_eq!(round(&claims), [(0, 300), (0, 400), (0, 300), (1, 0), (2, 0), (3, 0), (3, 0)]);
    // The last becomes the shortest. A full link ahead is enough to lose the top queue.
    assert_eq!(round(&[claim(6, 1, 1_000), claims[0]]), [(0, 1_000), (1, 0)]);
}

#[test]
fn a_claim_ends_when_it_is_released_expires_or_is_blocked_elsewhere() {
    let (first, second) = (claim(0, 1, 1_000), claim(1, 2, 1_000));
    let queue_after = |change: fn(&mut Arbitrator, Claim), micros| {
        let mut link = Arbitrator::default();
        link.arbitrate(Time::ZERO, &first, LINK);
        change(&mut link, first);
        link.arbitrate(Time::micros(micros), &second, LINK).queue
    };
    assert_eq!(queue_after(|_, _| {}, 999), 1);
    assert_eq!(queue_after(|_, _| {}, 1_000), 0);
    assert_eq!(queue_after(|link, _| link.release(0), 0), 0);
    assert_eq!(
        queue_after(
            |link, first| _ = link.arbitrate(Time::ZERO, &Claim { is_blocked: true, ..first }, LINK),
            0
        ),
        0
    );
}

#[test]
fn ten_thousand_waiting_flows_ask_for_a_tenth_of_the_link() {
    let (mut link, rules) = (Arbitrator::default(), Rules { spacing_bytes: 5_200, ..RULES });
    let waits = (0..10_000)
        .map(|flow| link.arbitrate(Time::ZERO, &Claim { rules, ..claim(flow, 1, 1_000) }, LINK).wait);
    let share: f64 = waits.map(|wait| LINK.time_for(52).as_secs_f64() / wait.as_secs_f64()).sum();
    assert!((0.09..0.1).contains(&share), "{share}");
}

fn source(flow: u32, legs: &'static [Leg]) -> Source {
    Source::new(
        flow,
        legs,
        RULES,
        Timing { period: RTT, start_after: RTT * 2, patience: RTT * 5, seed: Seed(1) },
    )
}

fn request(flow: u32, size: u64, demand: u64) -> Request {
    let mut source = source(flow, &[Leg::Up]);
    source.ask(Time::ZERO, by_size(size), size, mbps(demand));
    source.poll_request().unwrap()
}

/// Takes a request up through `links` for as long as it goes on.
fn climb(site: &mut Site, mut request: Request, links: &[u32]) -> Request {
    for &link in links {
        if request.goes_on() {
            site.serve(request.asked_at, &mut request, link, LINK).unwrap();
        }
    }
    request
}

#[test]
fn only_the_top_two_queues_go_up_and_a_flow_that_drops_out_withdraws_its_claim() {
    let (mut site, mut long) = (Site::default(), source(9, &[Leg::Up]));
    let mut ask = |site: &mut Site, round| {
        long.ask(RTT * round, by_size(900), 900, LINK);
        let answer = climb(site, long.poll_request().unwrap(), &[0, 1]);
        long.on_answer(&answer);
        (answer.verdict.queue, answer.served)
    };
    assert_eq!(ask(&mut site, 0), (0, 2));
    climb(&mut site, request(0, 1, 1_000), &[0]);
    assert_eq!(ask(&mut site, 1), (1, 2));
    climb(&mut site, request(1, 2, 1_000), &[0]);
    assert_eq!([ask(&mut site, 2), ask(&mut site, 3)], [(2, 2), (2, 1)]);
    assert_eq!(climb(&mut site, request(10, 999, 1_000), &[1]).verdict.queue, 0);
}

#[test]
fn virtual_links_are_resized_toward_the_more_urgent_rack() {
    let (mut parent, mut racks) = (Site::default(), [Site::default(), Site::default()]);
    let mut ask = |round, rack: usize, size, demand| {
        let (now, mut request) = (RTT * round, request(rack as u32, size, demand));
        if let Some(report) = racks[rack].serve_delegated(now, &mut request, (7, rack as u32), LINK).unwrap()
        {
            racks[rack].on_grant(now, &parent.on_report(now, &report, LINK).unwrap());
        }
        brief(request.verdict)
    };
    // Each has all of an idle link, until the parent has heard from both.
    assert_eq!([ask(0, 0, 10, 600), ask(0, 1, 20, 1_000)], [(0, 600), (0, 1_000)]);
    assert_eq!([ask(1, 0, 10, 600), ask(1, 1, 20, 1_000)], [(0, 600), (0, 400)]);
    // The second becomes the shorter, and after a resize it has the link.
    ask(2, 1, 5, 1_000);
    ask(2, 0, 10, 600);
    assert_eq!([ask(3, 0, 10, 600), ask(3, 1, 5, 1_000)], [(1, 0), (0, 1_000)]);
}

#[test]
fn a_source_takes_the_worse_half_and_falls_back_while_an_arbitrator_is_silent() {
    let (mut sites, mut flow) =
        ([(); 3].map(|()| Site::default()), source(5, &[Leg::Local, Leg::Up, Leg::Down]));
    let mut round = |sites: &mut [Site; 3], number| {
        flow.ask(RTT * number, by_size(50), 50, LINK);
        while let Some(mut request) = flow.poll_request() {
            if sites[request.leg as usize].serve(RTT * number, &mut request, 0, LINK) != Err(Failed) {
                flow.on_answer(&request);
            }
        }
        match flow.guidance() {
            Guidance::Follow(verdict) => Some(brief(verdict)),
            Guidance::Fallback => None,
            Guidance::Pending => panic!("every answer is in"),
        }
    };
    climb(&mut sites[1], request(0, 1, 700), &[0]);
    assert_eq!(round(&mut sites, 0), Some((0, 300)));
    climb(&mut sites[2], request(1, 1, 1_000), &[0]);
    assert_eq!(round(&mut sites, 1), Some((1, 0)));

    sites[2].set_down(true);
    let during: Vec<_> = (2..9).map(|number| round(&mut sites, number).is_some()).collect();
    assert_eq!(during, [true, true, true, true, true, false, false]);
    // It has forgotten the other flow, which has not asked again.
    sites[2].set_down(false);
    assert!(matches!(round(&mut sites, 9), Some((0, _))));
}

#[test]
fn algorithm_2_follows_the_queue_and_yields_to_marks() {
    let path =
        Path { mss: 1_000, header: 40, line_rate: LINK, base_rtt: RTT, hops: 2, bytes: None, deadline: None };
    let (mut control, parameters) = (Control::new(10.0), dctcp::Parameters { g: 0.0, initial_alpha: 0.5 });
    let mut rate = RateControl::new(parameters.start(&path, &mut control));
    let ack = |may_grow| Ack { segments: 1, bytes: 1_000, may_grow, ..Ack::default() };
    let mut windows = Vec::new();
    for step in
        ["top", "ack", "mark", "held", "top", "ack", "middle", "ack", "ack", "middle", "last", "ack", "mark"]
    {
        match step {
            "top" => rate.guide(Mode::Top(40.0), &mut control),
            "middle" => rate.guide(Mode::Intermediate, &mut control),
            "last" => rate.guide(Mode::Lowest, &mut control),
            "mark" => {
                let event = Congestion { now: Time::ZERO, cause: Cause::Mark, flight: 40, repeat: false };
                rate.on_congestion(&event, &mut control);
            }
            _ => rate.on_ack(&ack(step == "ack"), &mut control),
        }
        windows.push(control.window);
    }
    assert_eq!(windows, [40.0, 40.0, 30.0, 30.0, 30.0, 40.0, 1.0, 2.0, 2.5, 2.5, 1.0, 1.0, 1.0]);
}
