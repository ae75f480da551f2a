//! The least and the greatest of some keys, any of which may be taken out.
//!
//! A heap has only one end, and a search tree's branches cannot be predicted. A change here is a short loop of
//! comparisons without branches.

/// A complete binary tree in an array. Its root is at 1, and its second half has a leaf for each slot.
#[derive(Default)]
pub(super) struct Tournament(Vec<Extremes>);

#[derive(Clone, Copy)]
struct Extremes {
    least: u128,
    greatest: u128,
}

impl Extremes {
    const NONE: Self = Self { least: u128::MAX, greatest: 0 };

    #[inline]
    fn and(self, other: Self) -> Self {
        Self { least: self.least.min(other.least), greatest: self.greatest.max(other.greatest) }
    }
}

impl Tournament {
    /// Gives `slot` a key, or takes its key away. Memory follows the highest slot.
    #[inline]
    pub fn set(&mut self, slot: usize, key: Option<u128>) {
        if 2 * slot >= self.0.len() {
            self.grow(slot);
        }
        let mut node = self.0.len() / 2 + slot;
        let mut below = key.map_or(Extremes::NONE, |key| Extremes { least: key, greatest: key });
        while node > 1 {
            self.0[node] = below;
            (below, node) = (below.and(self.0[node ^ 1]), node / 2);
        }
        self.0[1] = below;
    }

    /// The least and the greatest key.
    #[inline]
    pub fn extremes(&self) -> Option<(u128, u128)> {
        self.0.get(1).filter(|root| root.least <= root.greatest).map(|root| (root.least, root.greatest))
    }

    #[cold]
    fn grow(&mut self, slot: usize) {
        let (old, slots) = (self.0.len() / 2, (slot + 1).next_power_of_two());
        let mut nodes = vec![Extremes::NONE; 2 * slots];
        nodes[slots..slots + old].copy_from_slice(&self.0[old..]);
        for node in (1..slots).rev() {
            nodes[node] = nodes[2 * node].and(nodes[2 * node + 1]);
        }
        self.0 = nodes;
    }
}
