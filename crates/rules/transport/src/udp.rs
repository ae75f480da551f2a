//! A constant-rate sender that ignores congestion.

use tidegate_units::{Rate, Time};

use crate::pacer::Pacer;
use crate::segment::Extent;
use crate::{Kind, Segment};

pub(crate) struct Sender {
    extent: Extent,
    rate: Rate,
    next: u64,
    pacer: Pacer,
}

impl Sender {
    pub fn new(extent: Extent, rate: Rate) -> Self {
        Self { extent, rate, next: 0, pacer: Pacer::default() }
    }

    pub fn transmit(&mut self, now: Time) -> Segment {
        let segment = self.extent.segment(Kind::Datagram, self.next);
        self.next += 1;
        self.pacer.on_sent(now, segment.bytes);
        segment
    }

    pub fn ready_at(&self) -> Time {
        if self.next < self.extent.segments { self.pacer.ready_at(self.rate) } else { Time::NEVER }
    }
}

pub(crate) struct Receiver {
    extent: Extent,
    /// Datagrams that arrived or are known to be lost.
    settled: u64,
    pub delivered: u64,
}

impl Receiver {
    pub fn new(extent: Extent) -> Self {
        Self { extent, settled: 0, delivered: 0 }
    }

    pub fn on_segment(&mut self, segment: Segment) {
        self.settled += 1;
        self.delivered += u64::from(segment.bytes - self.extent.framing.header);
    }

    pub fn on_lost(&mut self) {
        self.settled += 1;
    }

    pub fn is_settled(&self) -> bool {
        self.settled == self.extent.segments
    }
}
