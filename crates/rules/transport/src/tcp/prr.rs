//! Proportional rate reduction (RFC 6937).

/// Spreads one window reduction over a round trip of ACKs. All amounts are segments.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Prr {
    recover_fs: u64,
    delivered: u64,
    out: u64,
    /// The RFC's `sndcnt`: what may still be sent for the latest ACK.
    pub quota: u64,
}

impl Prr {
    pub fn start(flight: u64) -> Self {
        Self { recover_fs: flight.max(1), ..Self::default() }
    }

    /// Section 3. `target` is the RFC's `ssthresh`. The RFC offers two bounds; like Linux and ns-3, this takes
    /// the slow-start one only while `repairs_arrive`, since it overruns a full buffer and loses retransmissions.
    #[inline]
    pub fn on_ack(&mut self, delivered: u64, pipe: u64, target: u64, repairs_arrive: bool) {
        self.delivered += delivered;
        self.quota = if pipe > target {
            (self.delivered * target).div_ceil(self.recover_fs).saturating_sub(self.out)
        } else {
            (target - pipe)
                .min(self.delivered.saturating_sub(self.out).max(delivered) + u64::from(repairs_arrive))
        };
    }

    #[inline]
    pub fn on_sent(&mut self) {
        self.out += 1;
        self.quota = self.quota.saturating_sub(1);
    }
}
