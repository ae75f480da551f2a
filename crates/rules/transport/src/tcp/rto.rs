//! The retransmission timeout (RFC 6298).

use tidegate_units::Time;
use tidegate_units::random::Seed;

/// Section 2.5.
const MAX_RTO: Time = Time::secs(60);
/// The clock granularity G of section 2.
const GRANULARITY: Time = Time::micros(1);

pub(super) struct Rto {
    smoothed: Time,
    variation: Time,
    floor: Time,
    /// Before any back-off.
    ceiling: Time,
    current: Time,
    sampled: bool,
}

impl Rto {
    /// Section 2.1 starts at a second. Here the path's base round trip is known, and stands in.
    pub fn new(min_rto: Time, base_rtt: Time) -> Self {
        let (floor, ceiling, current) = (min_rto, Time::NEVER, min_rto.max(base_rtt * 3));
        Self { smoothed: base_rtt, variation: Time::ZERO, floor, ceiling, current, sampled: false }
    }

    /// Makes it the least timeout, whatever the samples.
    pub fn fix(&mut self) {
        (self.ceiling, self.current) = (self.floor, self.floor);
    }

    /// Sections 2.2 to 2.4. A sample also ends any back-off.
    #[inline(always)]
    pub fn on_sample(&mut self, rtt: Time) {
        if self.sampled {
            let error = self.smoothed.0.abs_diff(rtt.0);
            self.variation = Time((3 * self.variation.0 + error) / 4);
            self.smoothed = Time((7 * self.smoothed.0 + rtt.0) / 8);
        } else {
            (self.smoothed, self.variation, self.sampled) = (rtt, rtt / 2, true);
        }
        self.end_back_off();
    }

    #[inline(always)]
    pub fn end_back_off(&mut self) {
        let margin =
            if self.sampled { GRANULARITY.max(Time(4 * self.variation.0)) } else { self.smoothed * 2 };
        self.current = (self.smoothed + margin).max(self.floor).min(self.ceiling);
    }

    /// Section 5.5, and the wait until the next expiry. That is up to an eighth late, as Linux's timer
    /// wheel makes it: with exact timers, senders that collided once would collide on every retry.
    pub fn back_off(&mut self, draw: Seed) -> Time {
        self.current = (self.current * 2).min(MAX_RTO.max(self.current));
        self.current + Time(draw.0 % (self.current.0 / 8 + 1))
    }

    #[inline]
    pub fn current(&self) -> Time {
        self.current
    }

    #[inline]
    pub fn smoothed_rtt(&self) -> Time {
        self.smoothed
    }
}
