//! The line of tunnels that wait for their host's link, in start-time fair order.
//!
//! A NIC that makes senders wait gives no mark and no loss, so no control loop could divide it. The shim keeps the NIC's
//! queue short and chooses for it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use tidegate_sharing::Control;
use tidegate_units::Time;

use crate::host::{Nic, Timer};
use crate::wire::Outbox;

/// The NIC is left this many packets, or this long's worth if that is more.
const NIC_PACKETS: u64 = 4;
const NIC_TIME: Time = Time::micros(2);

pub(crate) struct Turns {
    /// The bits of each one's virtual start, which order like the number, and its index.
    line: BinaryHeap<Reverse<(u64, u32)>>,
    virtual_time: f64,
    /// When each owner's turns so far end.
    finishes: Vec<f64>,
    /// What the NIC may hold, and what it is known to have room for.
    limit: i64,
    room: i64,
    /// When it will have room again, if it has none.
    opens_at: Time,
    pub timer: Timer,
}

impl Turns {
    pub fn new(control: &Control, timer: Timer) -> Self {
        let packets = NIC_PACKETS * u64::from(control.fabric.packet_bytes);
        let limit = packets.max(control.fabric.line_rate.bytes_in(NIC_TIME)) as i64;
        Self {
            line: BinaryHeap::new(),
            virtual_time: 0.0,
            finishes: Vec::new(),
            limit,
            room: 0,
            opens_at: Time::ZERO,
            timer,
        }
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.line.is_empty()
    }

    #[inline]
    pub fn has_room(&mut self, now: Time, nic: &mut Nic) -> bool {
        if self.room <= 0 && self.opens_at <= now {
            let queued = nic.queued_bytes(now);
            self.room = self.limit - i64::from(queued);
            self.opens_at = if self.room > 0 { now } else { now + nic.time_for(queued.into()) };
        }
        self.room > 0
    }

    #[inline]
    pub fn on_sent(&mut self, bytes: u16) {
        self.room -= i64::from(bytes);
    }

    /// Sets its timer, now that the NIC has no room.
    pub fn wait(&mut self, now: Time, out: &mut Outbox) {
        self.timer.fire_by(self.opens_at, now, out);
    }

    /// A tunnel joins for a turn of `length`, after those of its `owner`, which is a small number.
    #[inline]
    pub fn join(&mut self, tunnel: u32, owner: usize, length: f64) {
        self.finishes.resize(self.finishes.len().max(owner + 1), 0.0);
        let start = self.finishes[owner].max(self.virtual_time);
        self.finishes[owner] = start + length;
        self.line.push(Reverse((start.to_bits(), tunnel)));
    }

    /// Drops what an owner owes for its past turns, since those were at another weight or somebody else's.
    pub fn forgive(&mut self, owner: usize) {
        self.finishes.get_mut(owner).into_iter().for_each(|finish| *finish = 0.0);
    }

    #[inline]
    pub fn next(&mut self) -> Option<u32> {
        let Reverse((start, tunnel)) = self.line.pop()?;
        self.virtual_time = f64::from_bits(start);
        Some(tunnel)
    }
}
