//! Coupled control for MPTCP's subflows: LIA (RFC 6356) and OLIA (Khalili et al., CoNEXT 2012). Each subflow is NewReno
//! with an increase that depends on all the others.

use crate::newreno::NewReno;
use crate::{Ack, Congestion, Control, Controller};

/// What coupling needs to know of one subflow.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share {
    /// In segments.
    pub window: f64,
    /// One over its round trip, in any unit.
    pub rounds: f64,
    /// OLIA's l: see [`Coupled::between_losses`].
    pub between_losses: f64,
}

/// RFC 6356, equations 1 and 2: the segments that `own`, which is one of `all`, gains in a round.
pub fn lia(own: Share, all: impl Iterator<Item = Share>) -> f64 {
    let (best, rate) = all.fold((0.0, 0.0), |(best, rate): (f64, f64), Share { window, rounds, .. }| {
        (best.max(window * rounds * rounds), rate + window * rounds)
    });
    (own.window * best / (rate * rate)).min(1.0)
}

/// The same under OLIA. It is negative for the largest window while a better path has a smaller one.
pub fn olia(own: Share, all: impl Iterator<Item = Share> + Clone) -> f64 {
    // The draft ranks paths by l * l / rtt, but its own estimate of their rates implies this.
    let quality = |share: &Share| share.between_losses * share.rounds * share.rounds;
    let (rate, count, best, largest) =
        all.clone().fold((0.0, 0.0, 0.0f64, 0.0f64), |(rate, count, best, largest), it| {
            (
                rate + it.window * it.rounds,
                count + 1.0,
                best.max(quality(&it)),
                largest.max(it.window.floor()),
            )
        });
    let is_largest = |share: &Share| share.window >= largest;
    let is_collected = |share: &Share| quality(share) >= best && !is_largest(share);
    let collected = all.clone().filter(is_collected).count() as f64;
    let alpha = match () {
        () if is_collected(&own) => 1.0 / (count * collected),
        () if is_largest(&own) && collected > 0.0 => -1.0 / (count * all.filter(is_largest).count() as f64),
        () => 0.0,
    };
    (own.window * own.rounds / rate).powi(2) + alpha
}

/// One subflow's controller.
#[derive(Clone, Debug)]
pub struct Coupled {
    reno: NewReno,
    /// What the window gains in a round. It is `None` when that should be worked out anew: once a round, and after a cut.
    pub per_round: Option<f64>,
    /// The least that a cut leaves.
    floor: f64,
    /// The segments acknowledged between the last two losses, and since.
    acknowledged: (u64, u64),
}

impl Coupled {
    /// With a `floor` for cuts: 2 segments under LIA, and 1 under OLIA with several paths.
    pub fn new(floor: f64) -> Self {
        Self { reno: NewReno::default(), per_round: None, floor, acknowledged: (0, 0) }
    }

    /// The more of the segments acknowledged between the last two losses, and since the last.
    pub fn between_losses(&self) -> f64 {
        self.acknowledged.0.max(self.acknowledged.1) as f64
    }
}

impl Controller for Coupled {
    #[inline]
    fn on_ack(&mut self, ack: &Ack, control: &mut Control) {
        self.acknowledged.1 += u64::from(ack.segments);
        let (was_slow_start, per_round) =
            (self.reno.in_slow_start(control.window), self.per_round.unwrap_or(0.0));
        self.reno.grow(per_round, ack, control);
        if per_round < 0.0 && !was_slow_start {
            // Shrinking must not lead back into slow start.
            self.reno.resume_at(control.window.max(1.0), control);
        }
        self.per_round = self.per_round.filter(|_| !ack.ends_round);
    }

    fn on_congestion(&mut self, event: &Congestion, control: &mut Control) {
        let half = control.window.min(event.flight as f64) / 2.0;
        self.reno.on_congestion(event, control);
        if !event.repeat {
            self.acknowledged = (self.acknowledged.1, 0);
            let window = control.window;
            self.reno.resume_at(half.max(self.floor), control);
            control.window = control.window.min(window);
        }
        self.per_round = None;
    }

    fn on_false_alarm(&mut self, window: f64, control: &mut Control) {
        self.reno.on_false_alarm(window, control);
    }
}
