//! No lost packet hangs a flow, under any transport.

mod common;

use std::collections::VecDeque;
use std::sync::Arc;

use common::{PATH, sender, settings, steered};
use tidegate_arbitration::pase::{Request, Site};
use tidegate_arbitration::pdq::{Header, Scheduler};
use tidegate_congestion::{cubic, d2tcp, dctcp, l2dct, newreno};
use tidegate_transport::scheme::{Stamp, pase, pdq, pfabric};
use tidegate_transport::{Receiver, Sack, Segment, Sender, SenderState, Settings, Steering, Transport};
use tidegate_units::Time;

enum Packet {
    Segment(Segment, Option<Sack>, Option<Header>),
    /// A request, which comes back as its own answer.
    Answer(Request),
}

/// Both ends of a flow, and the arbitrator and the scheduler of the one link between them.
struct Ends {
    sender: Sender,
    receiver: Receiver,
    site: Site,
    scheduler: Scheduler,
}

impl Ends {
    fn arrive(&mut self, now: Time, packet: Packet, sent: &mut Vec<Packet>) {
        match packet {
            Packet::Answer(request) => self.sender.scheduled().unwrap().on_answer(now, &request),
            Packet::Segment(segment, sack, header) if segment.kind.is_reply() => {
                self.sender.on_reply(now, segment, sack.as_ref());
                if let Some(mut header) = header {
                    self.scheduler.on_ack(now, 0, &mut header);
                    self.sender.scheduled().unwrap().on_header(now, &header);
                }
            }
            Packet::Segment(segment, _, mut header) => {
                let reply =
                    |ack, sack: Option<&Sack>| sent.push(Packet::Segment(ack, sack.copied(), header.take()));
                self.receiver.on_segment(now, segment, false, reply);
            }
        }
    }

    fn send(&mut self, now: Time) -> Option<Packet> {
        let Some(sender) = self.sender.scheduled() else {
            return (self.sender.ready_at() <= now)
                .then(|| Packet::Segment(self.sender.transmit(now), None, None));
        };
        if let Some(mut request) = sender.poll_request(now) {
            self.site.serve(now, &mut request, 0, PATH.line_rate).unwrap();
            return Some(Packet::Answer(request));
        }
        let stamped = (sender.ready_at() <= now).then(|| sender.transmit(now))?;
        let Stamp::Schedule(mut header) = stamped.stamp else {
            return Some(Packet::Segment(stamped.segment, None, None));
        };
        self.scheduler.on_data(now, 0, &mut header, || (PATH.line_rate, 0));
        Some(Packet::Segment(stamped.segment, None, Some(header)))
    }
}

/// Runs a flow over a link that drops the packets with these numbers, counting both directions.
/// Returns how many packets there were.
fn run_dropping(transport: &Transport, payload: u64, lost: &[usize]) -> usize {
    let (sender, receiver) = (sender(transport, payload), Receiver::new(transport, Some(payload)));
    let mut ends = Ends { sender, receiver, site: Site::default(), scheduler: Scheduler::default() };
    let (mut now, mut count, mut link) = (Time::ZERO, 0, VecDeque::<(Time, Packet)>::new());
    while ends.sender.state() == SenderState::Open {
        assert!(now < Time::secs(1), "the flow hangs after losing {lost:?}");
        let mut sent = Vec::new();
        if let Some((_, packet)) = link.pop_front_if(|(at, _)| *at <= now) {
            ends.arrive(now, packet, &mut sent);
        }
        ends.receiver.on_timeout(now, |ack, sack| sent.push(Packet::Segment(ack, sack.copied(), None)));
        ends.sender.on_timeout(now, |_| Time::ZERO);
        sent.extend(std::iter::from_fn(|| ends.send(now)));
        for packet in sent {
            if !lost.contains(&count) {
                link.push_back((now + Time::micros(50), packet));
            }
            count += 1;
        }
        let timers = ends.sender.poll_timeout().min(ends.sender.ready_at()).min(ends.receiver.poll_timeout());
        now = timers.min(link.front().map_or(Time::NEVER, |next| next.0));
    }
    assert_eq!(
        (ends.sender.state(), ends.receiver.delivered_bytes()),
        (SenderState::Done, payload),
        "after losing {lost:?}"
    );
    count
}

#[test]
fn no_lost_packet_or_pair_of_them_hangs_a_flow() {
    let transports = [
        Steering::Congestion(Arc::new(newreno::Parameters {})),
        Steering::Congestion(Arc::new(cubic::Parameters::default())),
        Steering::Congestion(Arc::new(dctcp::Parameters::default())),
        Steering::Congestion(Arc::new(d2tcp::Parameters::default())),
        Steering::Congestion(Arc::new(l2dct::Parameters::default())),
        Steering::Scheme(Arc::new(pfabric::Parameters::default())),
        Steering::Scheme(Arc::new(pfabric::Parameters { probe_after: 1, ..Default::default() })),
        Steering::Scheme(Arc::new(pdq::Parameters::default())),
        Steering::Scheme(Arc::new(pase::Parameters::default())),
    ];
    for steering in transports {
        for options in 0..8 {
            let [handshake, delayed_ack, fast_retransmit] = [1, 2, 4].map(|bit| options & bit != 0);
            let settings =
                Settings { handshake, delayed_ack, fast_retransmit: Some(fast_retransmit), ..settings() };
            let transport = steered(&settings, steering.clone());
            for payload in [25, 120] {
                let packets = run_dropping(&transport, payload, &[]);
                for first in 0..packets {
                    for second in first..packets + 4 {
                        run_dropping(&transport, payload, &[first, second]);
                    }
                }
            }
        }
    }
}
