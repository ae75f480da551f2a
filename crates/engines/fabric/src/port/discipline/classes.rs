//! Strict priority. With one class it is a FIFO.

use std::collections::VecDeque;

use super::{Depth, Entry, Queue, QueueConfig};
use crate::{Packet, Payload};

/// A FIFO for each class; the lowest-numbered class that has a packet is served.
pub(in crate::port) struct Classes<B> {
    classes: Box<[Class<B>]>,
    /// A bit for each that has packets.
    occupied: u32,
}

struct Class<B> {
    entries: VecDeque<Entry<B>>,
    depth: Depth,
}

impl<B> Classes<B> {
    fn index(&self, packet: &Packet<B>) -> usize {
        usize::from(packet.class()).min(self.classes.len() - 1)
    }
}

impl<B: Payload> Queue<B> for Classes<B> {
    const FIRST_IS_FIFO: bool = true;

    fn new(config: &QueueConfig) -> Self {
        let class = |_| Class { entries: VecDeque::new(), depth: Depth::default() };
        Self { classes: (0..config.classes).map(class).collect(), occupied: 0 }
    }

    #[inline]
    fn depth_for(&self, packet: &Packet<B>) -> Depth {
        self.classes[self.index(packet)].depth
    }

    #[inline]
    fn push(&mut self, entry: Entry<B>) {
        let index = self.index(&entry.packet);
        let class = &mut self.classes[index];
        class.depth = class.depth.with(entry.packet.bytes());
        class.entries.push_back(entry);
        self.occupied |= 1 << index;
    }

    #[inline]
    fn pop(&mut self) -> Option<Entry<B>> {
        let index = self.occupied.trailing_zeros();
        let class = self.classes.get_mut(index as usize)?;
        let entry = class.entries.pop_front()?;
        class.depth = class.depth.without(entry.packet.bytes());
        self.occupied ^= u32::from(class.entries.is_empty()) << index;
        Some(entry)
    }

    fn entries(&self) -> Box<dyn Iterator<Item = &Entry<B>> + '_> {
        Box::new(self.classes.iter().flat_map(|class| &class.entries))
    }
}
