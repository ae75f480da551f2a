//! The order in which a port sends the packets that it holds. To add a discipline, implement [`Queue`] in a file
//! here and give it a line in `disciplines!`.

mod classes;
mod ranked;
mod tournament;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Depth, QueueConfig};
use crate::{Packet, Payload};

/// A packet that waits, with a word of its sender's that comes back when it leaves.
#[derive(Clone, Copy)]
pub(super) struct Entry<B> {
    pub packet: Packet<B>,
    pub ticket: u32,
}

pub(super) trait Queue<B: Payload> {
    /// Whether class 0 leaves in order of arrival, ahead of all else, and has a buffer to itself. The port then
    /// need not hold it.
    const FIRST_IS_FIFO: bool;

    fn new(config: &QueueConfig) -> Self;

    /// The length that counts for dropping and marking `packet`.
    fn depth_for(&self, packet: &Packet<B>) -> Depth;

    fn push(&mut self, entry: Entry<B>);

    fn pop(&mut self) -> Option<Entry<B>>;

    /// There is no room for `arrival`. Takes out a packet that should be dropped in its place, if there is one.
    fn push_out(&mut self, _arrival: &Packet<B>) -> Option<Entry<B>> {
        None
    }

    fn entries(&self) -> Box<dyn Iterator<Item = &Entry<B>> + '_>;
}

macro_rules! disciplines {
    ($($(#[$about:meta])* $name:ident: $queue:ty,)*) => {
        /// The order in which a port sends what waits.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
        #[serde(rename_all = "kebab-case")]
        pub enum Discipline {
            $($(#[$about])* $name,)*
        }

        pub(super) enum AnyQueue<B> {
            $($name($queue),)*
        }

        impl<B: Payload> AnyQueue<B> {
            pub fn new(config: &QueueConfig) -> Self {
                match config.discipline {
                    $(Discipline::$name => Self::$name(Queue::new(config)),)*
                }
            }

            pub fn first_is_fifo(&self) -> bool {
                match self { $(Self::$name(_) => <$queue>::FIRST_IS_FIFO,)* }
            }

            #[inline]
            pub fn depth_for(&self, packet: &Packet<B>) -> Depth {
                match self { $(Self::$name(queue) => queue.depth_for(packet),)* }
            }

            #[inline]
            pub fn push(&mut self, entry: Entry<B>) {
                match self { $(Self::$name(queue) => queue.push(entry),)* }
            }

            #[inline]
            pub fn pop(&mut self) -> Option<Entry<B>> {
                match self { $(Self::$name(queue) => queue.pop(),)* }
            }

            pub fn push_out(&mut self, arrival: &Packet<B>) -> Option<Entry<B>> {
                match self { $(Self::$name(queue) => queue.push_out(arrival),)* }
            }

            pub fn entries(&self) -> impl Iterator<Item = &Entry<B>> {
                match self { $(Self::$name(queue) => queue.entries(),)* }
            }
        }
    };
}

disciplines! {
    /// In order of arrival, within each strict-priority class.
    #[default]
    Fifo: classes::Classes<B>,
    /// pFabric's: one buffer, which sends from the most urgent flow and drops the least urgent packet.
    Rank: ranked::Ranked<B>,
}
