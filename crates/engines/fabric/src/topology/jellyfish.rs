//! Random regular graphs.

use std::collections::HashSet;

use rand::RngExt;
use rand::seq::SliceRandom;
use tidegate_units::random::Seed;

const SWAPS_PER_LINK: usize = 10;

/// A connected graph in which each of `nodes` has `degree` distinct neighbours.
///
/// The Jellyfish paper joins free ports at random, which can get stuck or leave islands. This starts from
/// a ring with chords and shuffles the chords by swapping ends: the ring keeps it connected.
pub(super) fn regular_graph(nodes: u32, degree: u32, seed: Seed) -> Vec<(u32, u32)> {
    let ordered = |a: u32, b: u32| (a.min(b), a.max(b));
    let mut links: Vec<_> =
        (1..=degree / 2).flat_map(|step| (0..nodes).map(move |a| ordered(a, (a + step) % nodes))).collect();
    if degree % 2 == 1 {
        links.extend((0..nodes / 2).map(|a| (a, a + nodes / 2)));
    }

    let mut random = seed.stream();
    let mut present: HashSet<_> = links.iter().copied().collect();
    let chords = links.get_mut(nodes as usize..).unwrap_or_default();
    for _ in 0..chords.len() * SWAPS_PER_LINK {
        let [first, second] = [(); 2].map(|()| random.random_range(0..chords.len()));
        let ((a, b), (c, d)) = (chords[first], chords[second]);
        let swapped =
            if random.random() { [ordered(a, c), ordered(b, d)] } else { [ordered(a, d), ordered(b, c)] };
        if first != second && swapped.iter().all(|link| link.0 != link.1 && !present.contains(link)) {
            present.remove(&(a, b));
            present.remove(&(c, d));
            present.extend(swapped);
            [chords[first], chords[second]] = swapped;
        }
    }

    // Without this, racks with consecutive numbers would always be neighbours.
    let mut label: Vec<u32> = (0..nodes).collect();
    label.shuffle(&mut random);
    links.into_iter().map(|(a, b)| ordered(label[a as usize], label[b as usize])).collect()
}
