//! LIA and OLIA, against cases worked out on paper.

use tidegate_congestion::coupled::{Share, lia, olia};

fn share(window: f64, rtt: f64, between_losses: f64) -> Share {
    Share { window, rounds: 1.0 / rtt, between_losses }
}

fn gains(rule: impl Fn(Share, std::vec::IntoIter<Share>) -> f64, all: &[Share]) -> Vec<f64> {
    all.iter().map(|&own| (rule(own, Vec::from(all).into_iter()) * 1e6).round() / 1e6).collect()
}

#[test]
fn equal_paths_together_gain_a_part_of_one_tcps_segment() {
    // Alpha is 1/n, and so is each subflow's part of the whole window.
    for (count, each) in [(1, 1.0), (2, 0.25), (4, 0.0625)] {
        let all = vec![share(10.0, 3.0, 50.0); count];
        assert_eq!(gains(lia, &all), vec![each; count]);
        assert_eq!(gains(olia, &all), vec![each; count]);
    }
}

#[test]
fn lia_is_never_more_eager_than_tcp() {
    // The best term is 2/1, and the sum of the rates 2 + 40/20.
    assert_eq!(gains(lia, &[share(2.0, 1.0, 0.0), share(40.0, 20.0, 0.0)]), [0.25, 1.0]);
}

#[test]
fn olia_moves_window_from_the_largest_to_the_best() {
    let gains = |second| gains(olia, &[share(30.0, 1.0, 100.0), share(10.0, 1.0, second)]);
    assert_eq!(gains(50.0), [0.5625, 0.0625]);
    assert_eq!(gains(200.0), [0.5625 - 0.5, 0.0625 + 0.5]);
}
