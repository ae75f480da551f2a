//! Flows and jobs, before and after they run.

use tidegate_units::Time;

/// A transfer from one host to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flow {
    /// Unique in a run. Flow lists are numbered first, by row; generated flows follow as they start.
    pub id: u32,
    /// The index of its traffic group.
    pub group: u16,
    /// The sending host.
    pub src: u32,
    /// The receiving host.
    pub dst: u32,
    /// Its payload, or `None` if it is endless.
    pub bytes: Option<u64>,
    /// When it starts.
    pub start: Time,
    /// How long it may take.
    pub deadline: Option<Time>,
    /// The job that it is part of.
    pub job: Option<Job>,
}

/// Flows that are done only when all of them are, such as the responses to one query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Job {
    /// Unique in a run.
    pub id: u32,
    /// How many flows it has.
    pub flows: u32,
}

/// How a flow or a job ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Every byte arrived.
    Finished,
    /// It was stopped on purpose.
    Terminated,
    /// Its sender gave up, or some of its datagrams were lost.
    Failed,
    /// The run ended first.
    Open,
}

impl Status {
    /// As result tables spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Finished => "finished",
            Self::Terminated => "terminated",
            Self::Failed => "failed",
            Self::Open => "open",
        }
    }
}

/// What became of a flow.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlowRecord {
    /// The flow.
    pub flow: Flow,
    /// How it ended.
    pub status: Status,
    /// From its start until its last byte arrived, or under teardown its last FIN; or, unless it finished, until it ended.
    pub elapsed: Time,
    /// A lower bound on its completion time, unless it is endless.
    pub ideal: Option<Time>,
    /// Payload that arrived, each byte counted once.
    pub delivered_bytes: u64,
    /// The part of that which arrived during the warm-up.
    pub warmup_bytes: u64,
    /// Segments sent again.
    pub retransmits: u64,
    /// Expiries of the retransmission timer.
    pub timeouts: u64,
    /// How much of `elapsed` it spent waiting for them.
    pub stalled: Time,
    /// Detours that its packets took while it was open, ACKs included.
    pub detours: u64,
    /// Segments that were sent once, and that TCP got after later ones.
    pub reordered: u64,
    /// Segments that were sent again and arrived twice.
    pub spurious_retransmits: u64,
    /// Segments that its receiver's resequencer merged with the one before.
    pub merged: u64,
}

/// What became of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct JobRecord {
    /// The job.
    pub job: Job,
    /// The index of its traffic group.
    pub group: u16,
    /// The payload of all its flows.
    pub bytes: u64,
    /// When its first flow started.
    pub start: Time,
    /// Finished, or else the status of a flow that did not.
    pub status: Status,
    /// From its start until its last flow ended.
    pub elapsed: Time,
}
