//! Transports that schedule flows with the fabric's help. Each wraps TCP's sender, and decides when it may send and
//! what its packets tell the switches.

pub mod pase;
pub mod pdq;
pub mod pfabric;
mod probing;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tidegate_arbitration::Purpose;
use tidegate_arbitration::pase::Request;
use tidegate_arbitration::pdq::Header;
use tidegate_congestion::{Control, Controller, Path};
use tidegate_units::{Invalid, Time};

use crate::segment::Extent;
use crate::{Identity, Progress, Sack, Segment, SenderState, Settings, Tcp, Transport, Window, tcp};

/// Something that collects schemes by type, such as the scenario reader.
pub trait Registrar {
    /// Adds `S` under `name`, which is a value of `transport.kind`.
    fn register<S: Scheme + Default + Serialize + DeserializeOwned + JsonSchema>(
        &mut self,
        name: &'static str,
    );
}

/// Hands every built-in scheme to `registrar`.
pub fn register_builtins(registrar: &mut impl Registrar) {
    registrar.register::<pfabric::Parameters>("pfabric");
    registrar.register::<pdq::Parameters>("pdq");
    registrar.register::<pase::Parameters>("pase");
}

/// What a scheme asks of the fabric.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// Marks on its data.
    pub ecn: bool,
    /// Every priority class that a port can have.
    pub classes: bool,
    /// Ports that go by rank.
    pub ranks: bool,
    /// Buffers many round trips long.
    pub deep_buffers: bool,
    /// Arbitrators or schedulers at hosts and switches.
    pub agents: bool,
    /// That its packets are never detoured.
    pub keeps_path: bool,
    /// Bytes that it adds to each packet.
    pub header: u16,
    /// The name of the switch that its central arbitrator is beside.
    pub centre: Option<String>,
}

/// A scheme, implemented on the struct of its parameters.
pub trait Scheme: Send + Sync + 'static {
    /// What it asks of the fabric.
    fn needs(&self) -> Needs;

    /// Refuses parameters that cannot work.
    fn check(&self) -> Result<(), Invalid>;

    /// Fills in the settings for which it has defaults of its own.
    fn choose_defaults(&self, _settings: &mut Settings, _fabric: &crate::Fabric) {}

    /// What a user should know about running it with these settings, in `class`.
    fn remarks(&self, _tcp: &Tcp, _transport: &Transport, _class: u8) -> Vec<String> {
        Vec::new()
    }

    /// Starts a flow.
    fn start(&self, setup: &Setup<'_>) -> Box<dyn Scheduled>;
}

/// All that is known when a flow starts.
pub struct Setup<'a> {
    pub(crate) transport: &'a Transport,
    pub(crate) tcp: &'a std::sync::Arc<Tcp>,
    pub(crate) path: &'a Path,
    pub(crate) identity: &'a Identity,
}

impl Setup<'_> {
    pub(crate) fn sender<C: Controller>(&self, start: impl FnOnce(&mut Control) -> C) -> tcp::Sender<C> {
        tcp::Sender::new(self.tcp, self.extent(), self.transport.rate, self.path, self.identity.seed, start)
    }

    pub(crate) fn extent(&self) -> Extent {
        Extent::new(self.path.bytes, self.transport.framing)
    }

    fn purpose(&self) -> Purpose {
        let (Identity { class, start, job, .. }, line_rate) = (*self.identity, self.path.line_rate);
        let max_rate = self.transport.rate.map_or(line_rate, |cap| cap.min(line_rate));
        Purpose { class, start, task: job, deadline: self.path.deadline, max_rate }
    }
}

/// What a packet tells the switches, besides its class.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stamp {
    /// Nothing.
    None,
    /// Its urgency: lower is sooner.
    Rank(u32),
    /// PDQ's header. The segment's size leaves it out.
    Schedule(Header),
}

/// A segment, and how it is to travel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamped {
    /// What it says to the receiver.
    pub segment: Segment,
    /// Its priority class.
    pub class: u8,
    /// What it says to the switches.
    pub stamp: Stamp,
}

/// One flow's sender under a scheme. The methods that [`crate::Sender`] also has mean the same.
#[expect(missing_docs, reason = "they are those of Sender")]
pub trait Scheduled: Send {
    fn on_reply(&mut self, now: Time, reply: Segment, sack: Option<&Sack>);
    fn on_timeout(&mut self, now: Time, left_host: &dyn Fn(Time) -> Time);
    fn ready_at(&self) -> Time;
    fn poll_timeout(&self) -> Time;
    fn state(&self) -> SenderState;
    fn window(&self) -> Window;
    fn progress(&self) -> Progress;
    fn prefetch(&self) -> u64;

    /// The next segment. Call it only once [`Scheduled::ready_at`] has come.
    fn transmit(&mut self, now: Time) -> Stamped;

    /// Takes in the header that came with a reply.
    fn on_header(&mut self, _now: Time, _header: &Header) {}

    /// The next request for its arbitrators. Call it after everything else, until there is none.
    fn poll_request(&mut self, _now: Time) -> Option<Request> {
        None
    }

    /// Takes in a request that has come back.
    fn on_answer(&mut self, _now: Time, _request: &Request) {}
}
