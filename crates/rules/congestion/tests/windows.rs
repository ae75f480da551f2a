//! Each controller's window through scripted rounds, against its RFC's formulas.

use tidegate_congestion::{
    Ack, AnyController, Cause, Congestion, Control, Controller, Factory, Path, cubic, d2tcp, dctcp, l2dct,
    newreno,
};
use tidegate_units::{Rate, Time};

struct Flow {
    controller: AnyController,
    control: Control,
    now: Time,
    rtt: Time,
}

impl Flow {
    fn new(algorithm: &dyn Factory, window: f64, rtt: Time) -> Self {
        Self::of_size(algorithm, window, rtt, None, None)
    }

    fn of_size(
        algorithm: &dyn Factory,
        window: f64,
        rtt: Time,
        bytes: Option<u64>,
        deadline: Option<Time>,
    ) -> Self {
        let path = Path {
            mss: 1_000,
            header: 40,
            line_rate: Rate::gbps(10),
            base_rtt: rtt,
            hops: 2,
            bytes,
            deadline,
        };
        let mut control = Control::new(window);
        Self { controller: algorithm.controller(&path, &mut control), control, now: Time::ZERO, rtt }
    }

    /// One window of ACKs, `gap` apart, of which the first `marked` echo a mark. Returns the new window.
    fn round(&mut self, gap: Time, marked: u32) -> f64 {
        let (count, start) = (self.control.window as u32, self.now);
        for index in 0..count {
            let ack = Ack {
                now: start + gap * index.into(),
                segments: 1,
                bytes: 1_000,
                marked_bytes: if index < marked { 1_000 } else { 0 },
                rtt: Some(self.rtt),
                smoothed_rtt: self.rtt,
                ends_round: index + 1 == count,
                may_grow: marked == 0,
            };
            self.controller.on_ack(&ack, &mut self.control);
        }
        self.now = start + self.rtt.max(gap * count.into());
        self.control.window
    }

    fn rounds(&mut self, count: usize) -> f64 {
        (0..count).for_each(|_| _ = self.round(Time::ZERO, 0));
        self.control.window
    }

    fn hit(&mut self, cause: Cause, repeat: bool) -> f64 {
        self.controller
            .on_congestion(&Congestion { now: self.now, cause, flight: 10_000, repeat }, &mut self.control);
        self.control.window
    }
}

#[track_caller]
fn assert_near(found: f64, expected: f64, within: f64) {
    assert!((found - expected).abs() <= within, "{found} is not {expected}");
}

#[test]
fn newreno_doubles_halves_and_adds_one() {
    let mut flow = Flow::new(&newreno::Parameters {}, 10.0, Time::micros(100));
    assert_eq!(flow.rounds(3), 80.0);
    assert_eq!(flow.hit(Cause::Loss, false), 40.0);
    assert_near(flow.rounds(10), 50.0, 0.3);
    assert_eq!(flow.hit(Cause::Timeout, false), 1.0);
    // A second timeout leaves the threshold, near 25, alone.
    assert_eq!(flow.hit(Cause::Timeout, true), 1.0);
    assert_eq!(flow.rounds(4), 16.0);
    assert_near(flow.rounds(1), 25.2, 0.3);
}

#[test]
fn dctcp_cuts_by_half_of_alpha_and_halves_on_loss() {
    let mut flow = Flow::new(&dctcp::Parameters::default(), 100.0, Time::micros(100));
    (0..200).for_each(|_| _ = flow.round(Time::ZERO, 20));
    assert_near(flow.hit(Cause::Mark, false), 90.0, 0.001);
    // A loss in the same window of data makes it one halving in all.
    assert_eq!(flow.hit(Cause::Loss, true), 50.0);
    assert_eq!(flow.hit(Cause::Loss, false), 25.0);
}

#[test]
fn dctcp_starts_as_cautious_as_reno() {
    assert_eq!(
        Flow::new(&dctcp::Parameters::default(), 40.0, Time::micros(100)).hit(Cause::Mark, false),
        20.0
    );
}

#[test]
fn d2tcp_yields_less_the_nearer_its_deadline() {
    let parameters = d2tcp::Parameters { initial_alpha: 0.25, ..Default::default() };
    // At three quarters of 100 segments each 100 us, 750 KB take 1 ms.
    let kept = |deadline: Option<u64>, now| {
        let deadline = deadline.map(Time::micros);
        let mut flow = Flow::of_size(&parameters, 100.0, Time::micros(100), Some(750_000), deadline);
        flow.now = Time::micros(now);
        flow.hit(Cause::Mark, false)
    };
    assert_near(kept(Some(50_000), 0), 75.0, 1e-9);
    assert_near(kept(Some(1_000), 0), 87.5, 1e-9);
    assert_near(kept(Some(1_000), 900), 96.875, 1e-9);
    assert_near(kept(Some(1_000), 1_001), 75.0, 1e-9);
    assert_near(kept(None, 0), 87.5, 1e-9);
}

#[test]
fn l2dct_grows_less_and_yields_more_as_a_flow_goes_on() {
    let parameters = l2dct::Parameters { g: 0.0, initial_alpha: 0.25, ..Default::default() };
    let mut flow = Flow::new(&parameters, 64.0, Time::micros(100));
    // A quarter to the power 2.5 is a thirty-second.
    assert_near(flow.hit(Cause::Mark, false), 63.0, 1e-9);
    assert_near(flow.rounds(1), 64.0, 0.01);
    let long = flow.rounds(20);
    assert_near(flow.rounds(10) - long, 0.5, 0.01);
    let before = flow.control.window;
    assert_near(flow.hit(Cause::Mark, false) / before, 1.0 - 0.25f64.powf(0.125) / 2.0, 1e-9);
}

#[test]
fn cubic_returns_to_its_peak_after_k_seconds_and_then_probes() {
    let mut flow = Flow::new(&cubic::Parameters::default(), 1_000.0, Time::millis(100));
    assert_eq!(flow.hit(Cause::Loss, false), 700.0);
    // K is the cube root of 300 / 0.4: 9.09 s.
    assert_near(flow.rounds(45), 1_000.0 - 0.4 * 4.59f64.powi(3), 8.0);
    assert_near(flow.rounds(46), 1_000.0, 1.0);
    assert_near(flow.rounds(50), 1_000.0 + 0.4 * 5.01f64.powi(3), 8.0);
}

#[test]
fn cubic_keeps_up_with_reno_on_short_paths() {
    let mut flow = Flow::new(&cubic::Parameters::default(), 100.0, Time::micros(20));
    flow.hit(Cause::Loss, false);
    assert_near(flow.rounds(40), 70.0 + 40.0 * 3.0 * 0.3 / 1.7, 0.5);
}

#[test]
fn hystart_ends_slow_start_once_acks_fill_a_round_trip() {
    // The path holds 100 segments.
    let mut flow = Flow::new(&cubic::Parameters::default(), 10.0, Time::micros(100));
    let windows: Vec<_> = (0..8).map(|_| flow.round(Time::micros(1), 0)).collect();
    assert_eq!(windows[..3], [20.0, 40.0, 80.0]);
    assert!((100.0..280.0).contains(&windows[7]), "{windows:?}");
}
