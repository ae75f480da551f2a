//! TCP as timed packet scripts: feed this in, expect that out. Times are microseconds.

mod common;

use std::ops::Range;

use std::sync::Arc;

use common::{sender, settings, steered};
use tidegate_congestion::{Ack, Congestion, Control, Controller, Factory, Path, newreno};
use tidegate_transport::{Kind, Receiver, Sack, Segment, Sender, SenderState, Settings, Steering, Transport};
use tidegate_units::{Rate, Time};

const MSS: u64 = 10;
const NONE: [u32; 0] = [];

fn transport(settings: &Settings, congestion: Arc<dyn Factory>) -> Transport {
    steered(settings, Steering::Congestion(congestion))
}

fn reno(settings: &Settings) -> Transport {
    transport(settings, Arc::new(newreno::Parameters {}))
}

/// A sender and its clock.
struct Script {
    sender: Sender,
    now: Time,
}

impl Script {
    fn new(transport: &Transport, segments: u64) -> Self {
        Self { sender: sender(transport, segments * MSS), now: Time::ZERO }
    }

    fn at(&mut self, micros: u64) -> &mut Self {
        self.now = Time::micros(micros);
        self
    }

    fn segments(&mut self) -> Vec<Segment> {
        std::iter::from_fn(|| (self.sender.ready_at() <= self.now).then(|| self.sender.transmit(self.now)))
            .collect()
    }

    /// The numbers of what it sends now.
    fn sends(&mut self) -> Vec<u32> {
        self.segments().iter().map(|segment| segment.seq).collect()
    }

    fn reply(&mut self, kind: Kind, seq: u32, blocks: &[Range<u64>]) -> &mut Self {
        let mut sack = Sack::default();
        blocks.iter().for_each(|block| sack.push(block.clone()));
        self.sender.on_reply(
            self.now,
            Segment { kind, seq, bytes: 40 },
            (!blocks.is_empty()).then_some(&sack),
        );
        self
    }

    fn ack(&mut self, seq: u32) -> &mut Self {
        self.reply(Kind::Ack, seq, &[])
    }

    fn sack(&mut self, seq: u32, block: Range<u64>) -> &mut Self {
        self.reply(Kind::Ack, seq, &[block])
    }

    /// Moves to the sender's next timeout and runs it.
    fn expire(&mut self) -> &mut Self {
        self.now = self.sender.poll_timeout();
        self.sender.on_timeout(self.now, |_| Time::ZERO);
        self
    }
}

#[test]
fn slow_start_sends_two_for_each_ack_and_a_short_last_segment() {
    let transport = reno(&Settings { initial_window: Some(2), ..settings() });
    let mut script = Script { sender: sender(&transport, 53), now: Time::ZERO };
    assert_eq!(script.sends(), [0, 1]);
    assert_eq!(script.at(100).ack(1).sends(), [2, 3]);
    let sizes: Vec<_> = script.at(101).ack(2).segments().iter().map(|segment| segment.bytes).collect();
    assert_eq!(sizes, [50, 43]);
    assert_eq!(script.at(200).ack(6).sender.state(), SenderState::Done);
    assert_eq!(script.sender.poll_timeout(), Time::NEVER);
}

#[test]
fn data_waits_for_the_handshake() {
    let mut script = Script::new(&reno(&Settings { handshake: true, ..settings() }), 2);
    assert_eq!(script.segments(), [Segment { kind: Kind::Syn, seq: 0, bytes: 48 }]);
    let kinds: Vec<_> =
        script.at(100).reply(Kind::SynAck, 0, &[]).segments().iter().map(|sent| sent.kind).collect();
    assert_eq!(kinds, [Kind::Confirm, Kind::Data, Kind::Data]);
}

#[test]
fn a_lost_syn_is_sent_again_and_leaves_a_window_of_one() {
    let mut script = Script::new(&reno(&Settings { handshake: true, ..settings() }), 20);
    script.segments();
    assert_eq!(script.expire().segments()[0].kind, Kind::Syn);
    assert_eq!(script.now, Time::millis(1));
    assert_eq!(script.at(1_100).reply(Kind::SynAck, 0, &[]).segments().len(), 2);
}

/// RFC 6937 section 3.1, "Single Loss": 20 in flight and the first is lost.
#[test]
fn one_loss_follows_the_prr_example() {
    let mut script = Script::new(&reno(&Settings { initial_window: Some(20), ..settings() }), 100);
    assert_eq!(script.sends().len(), 20);
    script.at(100);
    // Limited transmit, then the retransmission on the third duplicate.
    assert_eq!(script.sack(0, 1..2).sends(), [20]);
    assert_eq!(script.sack(0, 1..3).sends(), [21]);
    assert_eq!(script.sack(0, 1..4).sends(), [0]);
    // From here on about every second ACK sends, with no silence and no burst.
    let sent: Vec<_> = (5..=22).map(|end| script.sack(0, 1..end).sends().len()).collect();
    assert_eq!(sent.iter().sum::<usize>(), 9);
    assert!(
        sent.iter().all(|&count| count <= 1) && sent.windows(3).all(|three| three.contains(&1)),
        "{sent:?}"
    );
    // Recovery ends with half the window in flight.
    assert_eq!(script.at(200).ack(22).sends(), [31]);
    assert_eq!(script.sender.progress().retransmits, 1);
}

#[test]
fn several_holes_are_repaired_in_one_recovery() {
    let mut script = Script::new(&reno(&settings()), 10);
    script.sends();
    assert_eq!(script.at(100).reply(Kind::Ack, 0, &[5..10, 3..4, 1..2]).sends(), [0, 2, 4]);
    assert_eq!(script.at(200).ack(10).sender.state(), SenderState::Done);
    assert_eq!(script.sender.progress().timeouts, 0);
}

#[test]
fn reordering_below_the_threshold_is_no_loss() {
    let mut script = Script::new(&reno(&Settings { dupack_threshold: 6, ..settings() }), 10);
    script.sends();
    assert_eq!(script.at(100).sack(0, 1..6).sends(), NONE);
    assert_eq!(script.ack(6).sends(), NONE);
    assert_eq!(script.sender.progress().retransmits, 0);
}

#[test]
fn without_fast_retransmit_only_the_timer_resends_and_only_the_hole() {
    let mut script = Script::new(&reno(&Settings { fast_retransmit: Some(false), ..settings() }), 10);
    script.sends();
    assert_eq!(script.at(100).sack(0, 1..10).sends(), NONE);
    assert_eq!(script.expire().sends(), [0]);
    assert_eq!(script.ack(10).sender.state(), SenderState::Done);
}

#[test]
fn a_timeout_restarts_from_one_segment() {
    let mut script = Script::new(&reno(&settings()), 50);
    script.sends();
    assert_eq!(script.expire().sends(), [0]);
    assert_eq!(script.at(1_100).ack(1).sends(), [1, 2]);
    assert_eq!(script.at(1_200).ack(3).sends(), [3, 4, 5, 6]);
}

#[test]
fn timeouts_double_and_then_the_sender_gives_up() {
    let mut script = Script::new(&reno(&Settings { max_retries: 4, ..settings() }), 1);
    script.sends();
    assert_eq!(script.expire().sends(), [0]);
    for millis in [2, 4, 8, 16] {
        let (before, least) = (script.now, Time::millis(millis));
        script.expire().sends();
        assert!((least..=least + least / 8).contains(&(script.now - before)));
    }
    assert_eq!(script.sender.state(), SenderState::GaveUp);
    assert_eq!((script.sender.progress().retransmits, script.sender.progress().timeouts), (4, 5));
}

/// RFC 6298 sections 2.2, 2.3 and 3.
#[test]
fn the_timeout_follows_samples_but_none_from_a_retransmission() {
    let mut script = Script::new(&reno(&Settings { min_rto: Some(Time::micros(1)), ..settings() }), 4);
    script.sends();
    assert_eq!(script.at(80).ack(1).sender.poll_timeout(), Time::micros(80 + 80 + 4 * 40));
    assert_eq!(script.at(160).ack(2).sender.poll_timeout(), Time::micros(160 + 90 + 4 * 50));
    assert_eq!(script.expire().sends(), [2]);
    assert_eq!(script.at(451).ack(3).sender.poll_timeout(), Time::micros(451 + 2 * 290));
}

#[test]
fn packets_that_the_host_still_holds_do_not_time_out() {
    let mut script = Script::new(&reno(&settings()), 2);
    script.sends();
    script.sender.on_timeout(Time::millis(1), |_| Time::NEVER);
    assert_eq!((script.sender.progress().timeouts, script.sender.poll_timeout()), (0, Time::millis(2)));
    script.sender.on_timeout(Time::millis(2), |_| Time::micros(1_900));
    assert_eq!((script.sender.progress().timeouts, script.sender.poll_timeout()), (0, Time::micros(2_900)));
}

#[test]
fn marks_cut_the_window_once_per_round() {
    let mut script = Script::new(&reno(&Settings { initial_window: Some(16), ..settings() }), 100);
    script.sends();
    script.at(100);
    let first_round: usize = (1..=16).map(|seq| script.reply(Kind::EchoAck, seq, &[]).sends().len()).sum();
    assert_eq!(first_round, 7);
    assert_eq!(script.sender.progress().retransmits, 0);
}

/// Sends one segment a millisecond, whatever its window, and halves that on its own timer.
struct Paced;

#[derive(serde::Serialize, serde::Deserialize)]
struct PacedParameters {}

impl tidegate_congestion::Algorithm for PacedParameters {
    const NAME: &'static str = "paced";
    type Controller = Paced;

    fn start(&self, _: &Path, control: &mut Control) -> Paced {
        (control.pacing, control.timer) = (Some(Rate(400_000)), Some(Time::micros(500)));
        Paced
    }
}

impl Controller for Paced {
    fn on_ack(&mut self, _: &Ack, _: &mut Control) {}

    fn on_congestion(&mut self, _: &Congestion, _: &mut Control) {}

    fn on_timer(&mut self, _: Time, control: &mut Control) {
        control.pacing = Some(Rate(200_000));
    }
}

#[test]
fn a_controller_can_pace_and_set_timers() {
    let mut script = Script::new(&transport(&settings(), Arc::new(PacedParameters {})), 10);
    assert_eq!(script.sends(), [0]);
    assert_eq!(script.sender.ready_at(), Time::millis(1));
    assert_eq!(script.expire().now, Time::micros(500));
    assert_eq!(script.sender.ready_at(), Time::millis(2));
}

type Reply = (Kind, u32, Vec<(u32, u32)>);

fn receive(receiver: &mut Receiver, seq: u32, marked: bool) -> Vec<Reply> {
    let mut replies = Vec::new();
    receiver.on_segment(Time::ZERO, Segment { kind: Kind::Data, seq, bytes: 50 }, marked, |ack, sack| {
        let blocks = sack.map_or(Vec::new(), |sack| sack.blocks().to_vec());
        assert_eq!(usize::from(ack.bytes), if blocks.is_empty() { 40 } else { 44 + 8 * blocks.len() });
        replies.push((ack.kind, ack.seq, blocks));
    });
    replies
}

/// RFC 2018 section 7, case 3: every second segment is lost, and then they come.
#[test]
fn sack_blocks_come_latest_first() {
    let mut receiver = Receiver::new(&reno(&settings()), Some(8 * MSS));
    let mut feed = |seq| receive(&mut receiver, seq, false).remove(0);
    assert_eq!(feed(0), (Kind::Ack, 1, vec![]));
    assert_eq!(feed(2), (Kind::Ack, 1, vec![(2, 3)]));
    assert_eq!(feed(4), (Kind::Ack, 1, vec![(4, 5), (2, 3)]));
    assert_eq!(feed(6), (Kind::Ack, 1, vec![(6, 7), (4, 5), (2, 3)]));
    assert_eq!(feed(3), (Kind::Ack, 1, vec![(2, 5), (6, 7)]));
    assert_eq!(feed(1), (Kind::Ack, 5, vec![(6, 7)]));
    assert_eq!(feed(1), (Kind::Ack, 5, vec![(6, 7)]));
    assert_eq!(receiver.delivered_bytes(), 6 * MSS);
}

#[test]
fn delayed_acks_cover_two_segments_but_never_a_change_of_mark() {
    let mut receiver = Receiver::new(&reno(&Settings { delayed_ack: true, ..settings() }), Some(6 * MSS));
    assert_eq!(receive(&mut receiver, 0, false), []);
    assert_eq!(receive(&mut receiver, 1, false), [(Kind::Ack, 2, vec![])]);
    assert_eq!(receive(&mut receiver, 2, false), []);
    assert_eq!(receive(&mut receiver, 3, true), [(Kind::Ack, 3, vec![]), (Kind::EchoAck, 4, vec![])]);
    assert_eq!(receive(&mut receiver, 4, true), []);

    let (due, mut late) = (receiver.poll_timeout(), Vec::new());
    receiver.on_timeout(due, |ack, _| late.push((ack.kind, ack.seq)));
    assert_eq!((due, late), (Time::micros(250), vec![(Kind::EchoAck, 5)]));
    // The last segment does not wait.
    assert_eq!(receive(&mut receiver, 5, true), [(Kind::EchoAck, 6, vec![])]);
}
