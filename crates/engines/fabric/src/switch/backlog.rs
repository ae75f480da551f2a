//! The ports of a shard that hold packets. One pass over them at the end of a window costs less than a timer for
//! each packet.

use tidegate_units::Time;

use crate::Payload;
use crate::schedule::{Address, Outbox};

pub(super) struct Backlog {
    waiting: Vec<Waiting>,
    /// By port.
    is_listed: Vec<bool>,
    /// No packet leaves before this.
    next: Time,
    /// Brings the shard into the window in which one may.
    timer: Address,
    wakes_at: Time,
}

struct Waiting {
    /// None of its packets leaves before this.
    due: Time,
    node: u32,
    port: u32,
}

impl Backlog {
    pub fn new(ports: usize, timer: Address) -> Self {
        let is_listed = vec![false; ports];
        Self { waiting: Vec::new(), is_listed, next: Time::NEVER, timer, wakes_at: Time::NEVER }
    }

    #[inline]
    pub fn add(&mut self, node: usize, port: u32, due: Time) {
        if !std::mem::replace(&mut self.is_listed[port as usize], true) {
            self.waiting.push(Waiting { due, node: node as u32, port });
            self.next = self.next.min(due);
        }
    }

    /// Calls `advance` with each node and port that is due in this step. It returns when the port is next due.
    #[inline]
    pub fn sweep<B: Payload>(
        &mut self,
        out: &mut Outbox<B>,
        mut advance: impl FnMut(usize, u32, &mut Outbox<B>) -> Time,
    ) {
        if self.next < out.end {
            let (mut next, mut index) = (Time::NEVER, 0);
            while let Some(Waiting { due, node, port }) = self.waiting.get_mut(index) {
                if *due < out.end {
                    *due = advance(*node as usize, *port, out);
                }
                next = next.min(*due);
                if *due == Time::NEVER {
                    self.is_listed[*port as usize] = false;
                    self.waiting.swap_remove(index);
                } else {
                    index += 1;
                }
            }
            self.next = next;
        }
        if self.next != Time::NEVER && (self.next < self.wakes_at || self.wakes_at < out.end) {
            self.wakes_at = self.next;
            out.set_timer(self.next, self.timer);
        }
    }
}
