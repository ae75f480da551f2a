//! Juggler's rules, one at a time, and its promises under random arrivals.

use rand::RngExt;
use tidegate_multipath::resequencer::{Flowcells, Piece, Released, Resequencer, Rules};
use tidegate_units::Time;
use tidegate_units::random::Seed;

const RULES: Rules =
    Rules { inseq_timeout: Time::micros(15), ofo_timeout: Time::micros(50), flows: 2, knows_cells: false };

struct Bench(Resequencer<u32>);

fn piece(seq: u32) -> Piece {
    Piece { seq: (seq, seq.wrapping_add(1)), bytes: 1_500, ..Piece::default() }
}

/// Such as `0+1 3`: segments that are merged are joined.
fn show(up: &[Released<u32>]) -> String {
    up.iter()
        .map(|it| format!("{}{}", it.item, if it.is_continued { "+" } else { " " }))
        .collect::<String>()
        .trim()
        .into()
}

impl Bench {
    fn send(&mut self, micros: u64, flow: u64, pieces: impl IntoIterator<Item = Piece>) -> String {
        let mut up = Vec::new();
        for piece in pieces {
            self.0.on_segment(Time::micros(micros), flow, piece, piece.seq.0, &mut up);
        }
        show(&up)
    }

    fn wait(&mut self, micros: u64) -> String {
        let mut up = Vec::new();
        self.0.on_timeout(Time::micros(micros), &mut up);
        show(&up)
    }
}

#[test]
fn a_run_waits_for_one_timeout_and_a_hole_for_the_other() {
    let mut bench = Bench(Resequencer::new(RULES));
    // Until the first flush, the start may move back.
    assert_eq!(bench.send(0, 7, [1, 0, 4, 2, 5].map(piece)), "");
    assert_eq!([14, 15, 64, 65].map(|at| bench.wait(at)), ["", "0+1+2", "", "4+5"]);
    assert_eq!(bench.send(70, 7, [piece(3)]), "3");
}

#[test]
fn a_full_segment_or_a_push_goes_up_at_once_and_marks_are_kept_apart() {
    let mut bench = Bench(Resequencer::new(RULES));
    assert_eq!(bench.send(0, 7, (0..42).map(piece)), "");
    assert_eq!(bench.send(0, 7, [piece(42)]).matches('+').count(), 42);
    let last = Piece { is_pushed: true, is_marked: true, ..piece(45) };
    assert_eq!(bench.send(1, 7, [last, piece(43), piece(44)]), "43+44 45");
}

#[test]
fn eviction_takes_an_empty_flow_first_and_one_in_recovery_last() {
    let mut bench = Bench(Resequencer::new(RULES));
    bench.send(0, 1, [10, 12].map(piece));
    assert_eq!([15, 65].map(|at| bench.wait(at)), ["10", "12"]);
    bench.send(66, 1, [piece(13)]);
    assert_eq!(bench.send(67, 2, [Piece { is_pushed: true, ..piece(20) }]), "20");
    assert_eq!(bench.send(68, 3, [piece(30)]), "");
    assert_eq!(bench.send(69, 4, [piece(40)]), "30");
    // The retransmission ends the recovery, and then it is the oldest.
    assert_eq!(bench.send(70, 1, [11, 14].map(piece)), "13 11");
    assert_eq!(bench.send(71, 4, [piece(41), Piece { is_pushed: true, ..piece(42) }, piece(43)]), "40+41+42");
    assert_eq!(bench.send(72, 5, [piece(50)]), "14");
}

#[test]
fn presto_waits_only_between_cells() {
    let mut bench = Bench(Resequencer::new(Rules { knows_cells: true, inseq_timeout: Time::ZERO, ..RULES }));
    assert_eq!(bench.send(0, 7, [0, 2].map(piece)), "0 2");
    assert_eq!(bench.send(1, 7, [Piece { cell: 1, ..piece(4) }]), "");
    assert_eq!(bench.send(9, 7, [piece(3)]), "3+4");
    let mut cells = Flowcells::default();
    assert_eq!([30_000, 35_536, 1, 65_535].map(|bytes| cells.cell_for(bytes)), [0, 0, 1, 1]);
}

#[test]
fn everything_comes_up_once_and_in_order_if_it_is_not_too_late() {
    for seed in 0..300 {
        let (mut random, first) = (Seed(seed).stream(), u32::MAX - 100);
        let (is_gentle, knows_cells) = (seed % 2 == 0, seed % 4 == 1);
        let flows = if is_gentle { 3 } else { random.random_range(1..4) };
        let mut table = Resequencer::new(Rules { flows, knows_cells, ..RULES });
        let mut arrivals = Vec::new();
        for (flow, index) in (0..3).flat_map(|flow| (0..300).map(move |index| (flow, index))) {
            let copies = if is_gentle { 1 } else { random.random_range(0..3) };
            let latest = if index == 0 {
                1
            } else if is_gentle {
                40
            } else {
                200
            };
            arrivals.extend(
                (0..copies)
                    .map(|_| (Time::micros(index + random.random_range(0..latest)), flow, index as u32)),
            );
        }
        arrivals.sort_unstable();
        let (mut up, mut due) = (Vec::new(), Time::NEVER);
        for &(at, flow, index) in &arrivals {
            while due <= at {
                due = table.on_timeout(due, &mut up);
            }
            let piece = Piece { cell: index as u16 / 43, ..piece(first.wrapping_add(index)) };
            due = due.min(table.on_segment(at, flow, piece, (flow, index), &mut up));
        }
        while due != Time::NEVER {
            due = table.on_timeout(due, &mut up);
        }
        assert_eq!(up.len(), arrivals.len(), "seed {seed}");
        let follows = |pair: &[Released<(u64, u32)>]| {
            !pair[0].is_continued || pair[1].item == (pair[0].item.0, pair[0].item.1 + 1)
        };
        assert!(up.windows(2).all(follows) && !up[up.len() - 1].is_continued, "seed {seed}");
        let is_sorted = |flow| up.iter().filter(|it| it.item.0 == flow).is_sorted_by_key(|it| it.item.1);
        assert!(!is_gentle || (0..3).all(is_sorted), "seed {seed}");
    }
}
