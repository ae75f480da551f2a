//! TCP's receiver: cumulative and selective acknowledgements, delayed or not, and the ECN echo.

use tidegate_units::Time;

use super::ranges::Ranges;
use crate::segment::{Extent, widen};
use crate::{Kind, LossDetection, Sack, Segment, Tcp};

pub(crate) struct Receiver {
    extent: Extent,
    /// The first segment that is missing.
    next: u64,
    pub delivered: u64,
    /// Segments that it had already.
    pub duplicates: u64,
    reports_duplicates: bool,
    tears_down: bool,
    ack_delay: Option<Time>,
    /// When the ACK being held back is due.
    ack_due: Time,
    /// Whether the latest segment was marked.
    marked: bool,
    beyond_hole: Ranges,
    /// A segment from each of the runs reported last, the latest first.
    reported: [u32; Sack::MAX_BLOCKS],
}

impl Receiver {
    pub fn new(extent: Extent, config: &Tcp) -> Self {
        Self {
            extent,
            next: 0,
            delivered: 0,
            duplicates: 0,
            reports_duplicates: config.loss_detection != LossDetection::Fixed,
            tears_down: config.teardown,
            ack_delay: config.ack_delay,
            ack_due: Time::NEVER,
            marked: false,
            beyond_hole: Ranges::default(),
            reported: [0; Sack::MAX_BLOCKS],
        }
    }

    #[inline(always)]
    pub fn on_segment(
        &mut self,
        now: Time,
        segment: Segment,
        (marked, is_continued): (bool, bool),
        mut reply: impl FnMut(Segment, Option<&Sack>),
    ) {
        if segment.kind != Kind::Data {
            if segment.kind == Kind::Syn {
                reply(Segment { kind: Kind::SynAck, ..segment }, None);
            } else if segment.kind == Kind::Fin && self.tears_down {
                reply(Segment { kind: Kind::FinAck, ..segment }, None);
            } else if segment.kind == Kind::Probe {
                self.hurry(&mut reply);
                reply(Segment { kind: Kind::ProbeAck, ..segment }, None);
            }
            return;
        }
        // RFC 8257 section 3.2: no ACK covers both marked and unmarked data.
        let mark_changed = marked != self.marked;
        if self.ack_due != Time::NEVER && mark_changed {
            reply(self.ack(), None);
        }
        self.marked = marked;
        let seq = widen(segment.seq, self.next);
        if seq != self.next || !self.beyond_hole.is_empty() {
            // RFC 5681 section 4.2: these are acknowledged at once.
            let (ack, sack) = self.on_disorder(seq);
            // A duplicate is reported by itself.
            if !is_continued || sack.is_some_and(|sack| sack.reports_duplicate()) {
                reply(ack, sack.as_ref());
            }
            return;
        }
        self.next += 1;
        self.delivered += u64::from(segment.bytes - self.extent.framing.header);
        match self.ack_delay {
            _ if is_continued => self.ack_due = now,
            Some(delay)
                if self.ack_due == Time::NEVER && !mark_changed && self.next < self.extent.segments =>
            {
                self.ack_due = now + delay;
            }
            _ => reply(self.ack(), None),
        }
    }

    /// Sends the ACK that is being held back, if there is one.
    pub fn hurry(&mut self, mut reply: impl FnMut(Segment, Option<&Sack>)) {
        if self.ack_due != Time::NEVER {
            reply(self.ack(), None);
        }
    }

    /// The low bits of the first segment that is missing.
    pub fn next(&self) -> u32 {
        self.next as u32
    }

    pub fn is_last(&self, seq: u32) -> bool {
        widen(seq, self.next) + 1 == self.extent.segments
    }

    #[inline]
    pub fn poll_timeout(&self) -> Time {
        self.ack_due
    }

    #[inline]
    pub fn ack(&mut self) -> Segment {
        self.ack_due = Time::NEVER;
        let kind = if self.marked { Kind::EchoAck } else { Kind::Ack };
        Segment { kind, seq: self.next as u32, bytes: self.extent.framing.ack_bytes() }
    }

    /// Takes in a segment that is a duplicate, lies beyond a hole or fills one.
    #[inline(never)]
    fn on_disorder(&mut self, seq: u64) -> (Segment, Option<Sack>) {
        let mut sack = Sack::default();
        let before = self.delivered;
        if seq >= self.next {
            self.beyond_hole.insert(seq..seq + 1, |new| self.delivered += self.extent.payload(new));
            self.next = self.beyond_hole.advance(self.next);
        }
        if self.delivered == before {
            self.duplicates += 1;
            if self.reports_duplicates {
                sack = Sack::of_duplicate(seq);
            }
        }
        // RFC 2018 section 4: this segment's run comes first, then those reported most recently.
        let candidates = std::iter::once(seq).chain(self.reported.map(|seq| widen(seq, self.next)));
        let mut latest = 0..self.next;
        for seq in candidates.filter(|&seq| seq > self.next) {
            if !latest.contains(&seq)
                && let Some(run) = self.beyond_hole.run_at(seq)
            {
                sack.push(run.clone());
                latest = run;
            }
        }
        for (slot, block) in self.reported.iter_mut().zip(sack.blocks()) {
            *slot = block.0;
        }
        let ack = self.ack();
        if sack.blocks().is_empty() {
            return (ack, None);
        }
        (Segment { bytes: ack.bytes + sack.option_bytes(), ..ack }, Some(sack))
    }
}
