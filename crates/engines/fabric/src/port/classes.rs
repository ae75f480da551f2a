//! The strict-priority discipline. With one class it is a FIFO.

use std::collections::VecDeque;

use super::Depth;
use crate::Packet;

/// A FIFO for each class; the lowest-numbered class that has a packet is served.
pub(super) struct Classes<B>(Box<[Class<B>]>);

struct Class<B> {
    packets: VecDeque<Packet<B>>,
    depth: Depth,
}

impl<B> Classes<B> {
    pub fn new(count: u8) -> Self {
        Self((0..count).map(|_| Class { packets: VecDeque::new(), depth: Depth::default() }).collect())
    }

    fn index(&self, packet: &Packet<B>) -> usize {
        usize::from(packet.class()).min(self.0.len() - 1)
    }

    /// The length that counts for dropping and marking `packet`.
    pub fn depth_for(&self, packet: &Packet<B>) -> Depth {
        self.0[self.index(packet)].depth
    }

    pub fn iter(&self) -> impl Iterator<Item = &Packet<B>> {
        self.0.iter().flat_map(|class| &class.packets)
    }

    pub fn push(&mut self, packet: Packet<B>) {
        let class = &mut self.0[self.index(&packet)];
        class.depth = class.depth.with(packet.bytes());
        class.packets.push_back(packet);
    }

    pub fn pop(&mut self) -> Option<Packet<B>> {
        self.0.iter_mut().find_map(|class| {
            class.packets.pop_front().inspect(|packet| class.depth = class.depth.without(packet.bytes()))
        })
    }
}
