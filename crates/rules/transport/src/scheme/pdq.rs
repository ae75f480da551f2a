//! PDQ's sender: it sends at the rate that the links allow, probes while it is paused, and quits when its deadline is
//! out of reach.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_arbitration::pdq::{Header, Rules};
use tidegate_arbitration::{Order, Purpose};
use tidegate_congestion::FixedWindow;
use tidegate_units::{Invalid, Rate, Time};

use super::{Needs, Scheduled, Scheme, Setup, Stamp, Stamped};
use crate::{Kind, Progress, Sack, Segment, SenderState, Tcp, Transport, Window, tcp};

/// How many probes fit a round trip in the paper, with 1 Gb/s and 150 us.
const ROUND_PROBES: u32 = 335;

/// A flow that is stopped or cut off cannot say so, and holds its links for this long.
const LIFETIME_ROUNDS: u64 = 4;

/// PDQ. Each link gives its rate to its most urgent flows and pauses the others, through 16 more bytes on each packet.
/// Switches get a buffer of 32 BDPs by default.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Parameters {
    /// Which flows go first.
    pub order: Order,
    /// A flow starts while those ahead of it have this many round trips left; 0 is off.
    pub early_start: f64,
    /// Whether a flow quits once it cannot meet its deadline.
    pub early_termination: bool,
    /// The round trips between a paused flow's probes, for each flow ahead of it; 0 is off.
    pub suppression: f64,
    /// The round trips for which a flow that has just been admitted keeps others from its share of a link; 0 is off.
    pub dampening: f64,
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            order: Order::default(),
            early_start: 2.0,
            early_termination: true,
            suppression: 0.2,
            dampening: 0.1,
        }
    }
}

impl Scheme for Parameters {
    fn needs(&self) -> Needs {
        Needs {
            agents: true,
            keeps_path: true,
            deep_buffers: true,
            header: Header::BYTES,
            ..Needs::default()
        }
    }

    fn check(&self) -> Result<(), Invalid> {
        Invalid::unless_within("early_start", self.early_start, 0.0..=100.0)?;
        Invalid::unless_within("dampening", self.dampening, 0.0..=100.0)?;
        Invalid::unless_within("suppression", self.suppression, 0.0..=100.0)
    }

    fn remarks(&self, tcp: &Tcp, _: &Transport, _: u8) -> Vec<String> {
        let remark = "PDQ's early start overflows buffers of under about 16 BDP; raise switch.buffer, or leave it out.";
        let is_shallow = tcp.fabric.switch_drain < tcp.fabric.base_rtt * 15;
        (is_shallow && self.early_start > 0.0).then(|| remark.into()).into_iter().collect()
    }

    fn start(&self, setup: &Setup<'_>) -> Box<dyn Scheduled> {
        let (framing, purpose) = (setup.transport.framing, setup.purpose());
        let on_wire = f64::from(framing.full_bytes()) + f64::from(Header::BYTES);
        Box::new(Pdq {
            // PDQ has no window, but a failed NIC would take packets without end.
            tcp: setup.sender(|control| FixedWindow(setup.tcp.fabric.ample_window(framing)).start(control)),
            flow: setup.identity.flow,
            order: self.order,
            purpose,
            rules: Rules {
                early_start: self.early_start as f32,
                suppression: self.suppression as f32,
                least_round_bytes: ROUND_PROBES * u32::from(framing.ack_bytes() + Header::BYTES),
                dampening: self.dampening as f32,
            },
            base_rtt: setup.path.base_rtt,
            byte_picos: Time::secs(8).0 as f64 / purpose.max_rate.0 as f64 * on_wire / f64::from(framing.mss),
            without_header: f64::from(framing.full_bytes()) / on_wire,
            unpaced_from: if setup.tcp.fabric.pushes_back { setup.path.line_rate } else { Rate(u64::MAX) },
            quits_by: purpose.deadline.filter(|_| self.early_termination && setup.path.bytes.is_some()),
            rate: Rate(0),
            paused_by: None,
            last_sent: None,
            wait: Time::ZERO,
            awaits_probe: false,
            has_quit: false,
            has_signed_off: false,
        })
    }
}

struct Pdq {
    tcp: tcp::Sender<FixedWindow>,
    flow: u32,
    order: Order,
    purpose: Purpose,
    rules: Rules,
    base_rtt: Time,
    /// The least time that a byte of payload takes, with its share of the headers.
    byte_picos: f64,
    /// The part of a rate that TCP's pacer knows of.
    without_header: f64,
    /// The rate at which its NIC does the pacing, if there is one.
    unpaced_from: Rate,
    quits_by: Option<Time>,
    /// Zero while it is paused.
    rate: Rate,
    paused_by: Option<u32>,
    last_sent: Option<Time>,
    wait: Time,
    awaits_probe: bool,
    has_quit: bool,
    /// Whether it has told the links that it has ended.
    has_signed_off: bool,
}

impl Pdq {
    fn time_left(&self) -> Time {
        self.tcp.bytes_to_send().map_or(Time::LIMIT, |bytes| {
            Time((bytes as i64 as f64 * self.byte_picos) as i64 as u64).min(Time::LIMIT)
        })
    }

    /// Early termination: when its deadline goes out of reach, unless it gets on before then.
    fn quits_at(&self) -> Time {
        let Some(deadline) = self.quits_by else { return Time::NEVER };
        let is_paused = self.rate.0 == 0 && self.tcp.has_data();
        let needed = self.time_left().max(if is_paused { self.tcp.smoothed_rtt() } else { Time::ZERO });
        (deadline + Time(1)).since(needed)
    }

    fn is_over(&self) -> bool {
        self.has_quit || self.tcp.state() != SenderState::Open
    }

    fn data_at(&self) -> Time {
        if self.rate.0 > 0 || !self.tcp.is_established() { self.tcp.ready_at() } else { Time::NEVER }
    }

    /// A flow with a rate so low that it sends less than a packet each round trip also probes.
    fn probe_at(&self) -> Time {
        if self.awaits_probe || !self.tcp.is_established() || !self.tcp.has_data() {
            return Time::NEVER;
        }
        self.last_sent.map_or(Time::ZERO, |at| at + self.wait.max(self.tcp.smoothed_rtt()))
    }
}

impl Scheduled for Pdq {
    fn on_reply(&mut self, now: Time, reply: Segment, sack: Option<&Sack>) {
        self.tcp.on_reply(now, reply, sack);
        // Any reply does for a probe's, which may have been lost.
        if std::mem::take(&mut self.awaits_probe) && self.tcp.in_flight() == 0 {
            self.tcp.restart_timer(now);
        }
    }

    fn on_header(&mut self, _: Time, header: &Header) {
        (self.paused_by, self.wait) = (header.paused_by.filter(|_| header.is_confirmed), header.wait);
        if std::mem::replace(&mut self.rate, header.allowed()) != self.rate {
            let pacing = Rate((self.rate.0 as f64 * self.without_header) as u64).max(Rate::MIN);
            self.tcp
                .steer(|_, control| control.pacing = Some(pacing).filter(|_| self.rate < self.unpaced_from));
        }
    }

    fn on_timeout(&mut self, now: Time, left_host: &dyn Fn(Time) -> Time) {
        if self.tcp.on_timeout(now, left_host) {
            // The links may have given its rate away by now, so it asks again.
            (self.rate, self.wait, self.awaits_probe) = (Rate(0), Time::ZERO, false);
        }
        self.has_quit |= self.quits_at() <= now;
    }

    fn transmit(&mut self, now: Time) -> Stamped {
        let segment = if self.is_over() {
            self.has_signed_off = true;
            self.tcp.bare(Kind::Fin)
        } else if self.data_at() <= now {
            self.tcp.transmit(now)
        } else {
            self.awaits_probe = true;
            self.tcp.probe(now)
        };
        self.last_sent = Some(now);
        let header = Header {
            flow: self.flow,
            urgency: self.order.urgency(&self.purpose, self.tcp.bytes_to_send(), now),
            rate: self.purpose.max_rate,
            paused_by: self.paused_by,
            is_confirmed: false,
            time_left: self.time_left(),
            rtt: self.base_rtt,
            wait: Time::ZERO,
            lifetime: self.tcp.smoothed_rtt() * LIFETIME_ROUNDS,
            rules: self.rules,
        };
        Stamped { segment, class: self.purpose.class, stamp: Stamp::Schedule(header) }
    }

    fn ready_at(&self) -> Time {
        match self.is_over() {
            true if self.has_signed_off => Time::NEVER,
            true => Time::ZERO,
            false => self.data_at().min(self.probe_at()),
        }
    }

    fn poll_timeout(&self) -> Time {
        if self.is_over() { Time::NEVER } else { self.tcp.poll_timeout().min(self.quits_at()) }
    }

    fn state(&self) -> SenderState {
        match self.tcp.state() {
            _ if !self.has_signed_off => SenderState::Open,
            SenderState::Open => SenderState::Quit,
            ended => ended,
        }
    }

    /// The window that its rate amounts to.
    fn window(&self) -> Window {
        let window = self.tcp.window();
        Window {
            segments: self.rate.bytes_in(window.smoothed_rtt) as f64 / f64::from(self.tcp.full_bytes()),
            ..window
        }
    }

    fn progress(&self) -> Progress {
        self.tcp.progress
    }

    fn prefetch(&self) -> u64 {
        self.tcp.prefetch_timeout() ^ self.purpose.max_rate.0 ^ self.wait.0 ^ u64::from(self.flow)
    }
}
