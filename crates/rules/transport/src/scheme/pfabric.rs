//! pFabric's hosts (Alizadeh et al., SIGCOMM 2013): each packet carries its flow's urgency, the switches do the
//! scheduling, and rate control only prevents collapse.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_arbitration::{Order, Purpose};
use tidegate_congestion::newreno::NewReno;
use tidegate_congestion::{Ack, Congestion, Control, Controller};
use tidegate_units::{Invalid, Time};

use super::probing::{Patience, Probing};
use super::{Needs, Scheduled, Scheme, Setup, Stamp, Stamped};
use crate::{Fabric, Framing, Kind, Progress, Sack, Segment, SenderState, Settings, Tcp, Transport, Window};

/// The authors' timeout, in round trips.
const RTO_ROUNDS: u64 = 3;
const INSIST_AFTER: u32 = 1_024;

/// pFabric. Switches go by rank, with a buffer of two BDPs. By default `initial_window` is one BDP, `min_rto` is three
/// round trips and `fast_retransmit` is off. The timeout is always `min_rto`, or the base RTT if that is longer.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Parameters {
    /// Which flows go first.
    pub order: Order,
    /// After this many timeouts in a row a flow sends only headers, until one is answered.
    pub probe_after: u32,
    /// In segments. By default, one less than twice `initial_window` or twice the BDP, whichever is more.
    pub max_window: Option<u32>,
}

impl Default for Parameters {
    fn default() -> Self {
        Self { order: Order::default(), probe_after: 5, max_window: None }
    }
}

fn bdp_segments(fabric: &Fabric, framing: Framing) -> u32 {
    fabric.line_rate.bytes_in(fabric.base_rtt).div_ceil(framing.full_bytes().into()).clamp(1, 1_000_000)
        as u32
}

impl Scheme for Parameters {
    fn needs(&self) -> Needs {
        Needs { ranks: true, ..Needs::default() }
    }

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless_within("probe_after", self.probe_after, 1..=INSIST_AFTER)?;
        Invalid::unless_within("max_window", self.max_window.unwrap_or(1), 1..=10_000_000)
    }

    fn choose_defaults(&self, settings: &mut Settings, fabric: &Fabric) {
        let timeout = Time::nanos((fabric.base_rtt * RTO_ROUNDS).as_nanos());
        settings.initial_window = settings.initial_window.or(Some(bdp_segments(fabric, settings.framing())));
        settings.min_rto.get_or_insert(timeout.clamp(Time::nanos(100), Time::secs(60)));
        settings.expect_reordering();
    }

    fn remarks(&self, tcp: &Tcp, transport: &Transport, _: u8) -> Vec<String> {
        let (timeout, window) =
            (tcp.fabric.base_rtt * RTO_ROUNDS, bdp_segments(&tcp.fabric, transport.framing));
        let slow = (tcp.min_rto > timeout * 3).then(|| {
            format!("pFabric is meant to time out after about {timeout:.3}; min_rto is {:.3}.", tcp.min_rto)
        });
        let small = (tcp.initial_window < window / 2).then(|| {
            format!(
                "pFabric is meant to start with {window} segments; initial_window is {}.",
                tcp.initial_window
            )
        });
        let unranked = (!tcp.fabric.ranks).then(|| "pFabric needs switch.discipline = \"rank\".".into());
        slow.into_iter().chain(small).chain(unranked).collect()
    }

    fn start(&self, setup: &Setup<'_>) -> Box<dyn Scheduled> {
        let usual =
            || 2 * setup.tcp.initial_window.max(bdp_segments(&setup.tcp.fabric, setup.transport.framing)) - 1;
        let most = self.max_window.unwrap_or_else(usual).into();
        let mut tcp = setup.sender(|control| {
            control.window = control.window.min(most);
            Capped { reno: NewReno::default(), most }
        });
        tcp.fix_timeout();
        let patience =
            Patience { probe_from: self.probe_after, insist_after: INSIST_AFTER, backs_off: false };
        Box::new(Pfabric { inner: Probing::new(tcp), patience, order: self.order, purpose: setup.purpose() })
    }
}

/// TCP's window, up to a limit.
struct Capped {
    reno: NewReno,
    most: f64,
}

impl Controller for Capped {
    #[inline]
    fn on_ack(&mut self, ack: &Ack, control: &mut Control) {
        self.reno.on_ack(ack, control);
        control.window = control.window.min(self.most);
    }

    fn on_congestion(&mut self, event: &Congestion, control: &mut Control) {
        self.reno.on_congestion(event, control);
    }
}

struct Pfabric {
    inner: Probing<Capped>,
    patience: Patience,
    order: Order,
    purpose: Purpose,
}

impl Scheduled for Pfabric {
    fn on_reply(&mut self, now: Time, reply: Segment, sack: Option<&Sack>) {
        self.inner.on_reply(now, reply, sack);
    }

    fn on_timeout(&mut self, now: Time, left_host: &dyn Fn(Time) -> Time) {
        self.inner.on_timeout(now, left_host, Some(self.patience));
    }

    fn transmit(&mut self, now: Time) -> Stamped {
        let (segment, goes_first) = self.inner.transmit(now);
        if goes_first {
            return Stamped { segment, class: 0, stamp: Stamp::Rank(0) };
        }
        let tcp = &self.inner.tcp;
        let remaining = if segment.kind == Kind::Probe {
            tcp.unacknowledged_bytes()
        } else {
            tcp.bytes_from(segment.seq)
        };
        let urgency = self.order.urgency(&self.purpose, remaining, now);
        Stamped { segment, class: self.purpose.class, stamp: Stamp::Rank(urgency.rank()) }
    }

    fn ready_at(&self) -> Time {
        self.inner.ready_at(true)
    }

    fn poll_timeout(&self) -> Time {
        self.inner.tcp.poll_timeout()
    }

    fn state(&self) -> SenderState {
        self.inner.tcp.state()
    }

    fn window(&self) -> Window {
        self.inner.tcp.window()
    }

    fn progress(&self) -> Progress {
        self.inner.tcp.progress
    }

    fn prefetch(&self) -> u64 {
        self.inner.tcp.prefetch_timeout() ^ self.purpose.max_rate.0 ^ u64::from(self.patience.probe_from)
    }
}
