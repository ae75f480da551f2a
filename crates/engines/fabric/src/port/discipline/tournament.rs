//! The least and the greatest of some keys, any of which may be taken out.
//!
//! A heap has only one end, and a search tree's branches cannot be predicted. A change here is a short loop of
//! comparisons, with no branch but the one that ends it.

use std::hint::select_unpredictable;

/// A complete binary tree in an array, whose second half has a leaf for each slot.
pub(super) struct Tournament {
    nodes: Vec<Extremes>,
    /// The lowest node above all the slots used since it was last empty. Those above it are not kept up.
    root: usize,
}

/// The least and the greatest key below a node, and their slots.
#[derive(Clone, Copy)]
pub(super) struct Extremes {
    pub least: u64,
    pub greatest: u64,
    pub least_slot: u32,
    pub greatest_slot: u32,
}

impl Extremes {
    const NONE: Self = Self { least: u64::MAX, greatest: 0, least_slot: 0, greatest_slot: 0 };

    #[inline]
    fn and(self, other: Self) -> Self {
        let (is_less, is_greater) = (self.least < other.least, self.greatest > other.greatest);
        Self {
            least: select_unpredictable(is_less, self.least, other.least),
            greatest: select_unpredictable(is_greater, self.greatest, other.greatest),
            least_slot: select_unpredictable(is_less, self.least_slot, other.least_slot),
            greatest_slot: select_unpredictable(is_greater, self.greatest_slot, other.greatest_slot),
        }
    }
}

impl Tournament {
    pub fn new() -> Self {
        Self { nodes: vec![Extremes::NONE; 2], root: 1 }
    }

    fn slots(&self) -> usize {
        self.nodes.len() / 2
    }

    /// Gives `slot` a key that no other has, or takes its key away. Memory and time follow the highest slot.
    #[inline]
    pub fn set(&mut self, slot: u32, key: Option<u64>) {
        while (slot as usize) << self.root.ilog2() >= self.slots() {
            self.raise_root();
        }
        let mut node = self.slots() + slot as usize;
        let mut below = key.map_or(Extremes::NONE, |key| Extremes {
            least: key,
            greatest: key,
            least_slot: slot,
            greatest_slot: slot,
        });
        while node > self.root {
            let old = std::mem::replace(&mut self.nodes[node], below);
            if (old.least == below.least) & (old.greatest == below.greatest) {
                return;
            }
            (below, node) = (below.and(self.nodes[node ^ 1]), node / 2);
        }
        self.nodes[node] = below;
        if below.least > below.greatest {
            self.root = self.slots();
        }
    }

    /// Without any keys, the least is [`u64::MAX`] and the greatest is zero.
    #[inline]
    pub fn extremes(&self) -> &Extremes {
        &self.nodes[self.root]
    }

    fn raise_root(&mut self) {
        if self.root == 1 {
            // The old tree becomes the left half of each level.
            let mut nodes = vec![Extremes::NONE; 2 * self.nodes.len()];
            for width in (0..self.nodes.len().ilog2()).map(|level| 1 << level) {
                nodes[2 * width..3 * width].copy_from_slice(&self.nodes[width..2 * width]);
            }
            (self.nodes, self.root) = (nodes, 2);
        }
        self.nodes[self.root / 2] = self.nodes[self.root];
        self.root /= 2;
    }
}
