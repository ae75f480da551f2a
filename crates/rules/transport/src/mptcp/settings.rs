//! `[transport.mptcp]`.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_congestion::Factory;
use tidegate_multipath::session::MAX_SUBFLOWS;
use tidegate_multipath::{Defences, length};
use tidegate_units::{Bytes, Invalid, Time};

use super::Scheduler;
use crate::Fabric;

const MAX_CHANGES: usize = 1_000;

/// Which subflows a connection opens.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PathManager {
    /// Only the first.
    Default,
    /// `subflows` between the same two interfaces, which ECMP spreads by their ports.
    Ndiffports,
    /// `subflows` for each pair of interfaces that reach each other.
    FullMesh,
    /// MMPTCP: one subflow that scatters its packets over all paths, until `scatter` is sent; then `subflows` more take over.
    Mmptcp,
}

/// How the subflows' windows grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Coupling {
    /// Each by itself, under `congestion`.
    Uncoupled,
    /// RFC 6356: together no faster than one TCP on the best of their paths.
    Lia,
    /// The same, with more of the traffic moved off congested paths.
    Olia,
}

/// The receiver asks with an MP_PRIO that a subflow be a backup, or no longer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub struct PriorityChange {
    /// How long after the flow's start.
    pub after: Time,
    /// Which subflow, from 0.
    pub subflow: u8,
    /// What it becomes.
    pub backup: bool,
}

/// Multipath TCP (RFC 8684). Without `transport.handshake`, its subflows are open from the start, as TCP is.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Parameters {
    /// By default `"full-mesh"` if any host has several links, and else `"ndiffports"`.
    pub path_manager: Option<PathManager>,
    /// By default 8, or 1 under `"full-mesh"`. A connection opens no more than 32 in all.
    pub subflows: Option<u8>,
    /// Which subflow takes the next segment.
    pub scheduler: Scheduler,
    /// By default `"lia"`, or `"uncoupled"` if `congestion` is given.
    pub coupling: Option<Coupling>,
    /// The congestion control of uncoupled subflows; by default `"newreno"`.
    pub congestion: Option<String>,
    /// What the receiver holds out of order, for all subflows together. By default Linux's 6 MiB, or more for a long fabric.
    pub receive_buffer: Option<Bytes>,
    /// The subflows, from 0, that carry data only while no other works.
    pub backup: Vec<u8>,
    /// Later changes to that, such as `[{ after = "2s", subflow = 1, backup = true }]`.
    pub priorities: Vec<PriorityChange>,
    /// What MMPTCP sends before it opens its other subflows.
    pub scatter: Bytes,
    /// See `[transport.mptcp.defences]`.
    pub defences: Defences,
}

impl Default for Parameters {
    fn default() -> Self {
        Self {
            path_manager: None,
            subflows: None,
            scheduler: Scheduler::LowestRtt,
            coupling: None,
            congestion: None,
            receive_buffer: None,
            backup: Vec::new(),
            priorities: Vec::new(),
            scatter: Bytes(100_000),
            defences: Defences::default(),
        }
    }
}

impl Parameters {
    /// Refuses parameters that cannot work.
    pub fn check(&self) -> Result<(), Invalid> {
        Invalid::unless_within("subflows", self.subflows.unwrap_or(1), 1..=MAX_SUBFLOWS)?;
        Invalid::unless_within(
            "receive_buffer",
            self.receive_buffer.unwrap_or(Bytes(1)),
            Bytes(1)..=Bytes(1 << 40),
        )?;
        Invalid::unless_within("priorities", self.priorities.len(), 0..=MAX_CHANGES)?;
        let named = self.backup.iter().map(|&it| ("backup", it));
        named
            .chain(self.priorities.iter().map(|it| ("priorities", it.subflow)))
            .try_for_each(|(key, subflow)| Invalid::unless_within(key, subflow, 0..=MAX_SUBFLOWS - 1))?;
        if self.congestion.is_some() && self.coupling.is_some_and(|coupling| coupling != Coupling::Uncoupled)
        {
            return Err(Invalid::new(
                "congestion",
                "coupled subflows are NewReno",
                "remove this key, or `coupling`",
            ));
        }
        Ok(())
    }

    /// The name of the subflows' congestion control, if they are uncoupled.
    pub fn uncoupled(&self) -> Option<&str> {
        self.congestion.as_deref().or((self.coupling == Some(Coupling::Uncoupled)).then_some("newreno"))
    }

    /// What its options take from each segment's payload.
    pub fn option_bytes(&self) -> u16 {
        length::dss(self.defences, true, true) as u16
    }

    /// With every default chosen. `uncoupled` is the control that [`Parameters::uncoupled`] names. If something `is_watching`,
    /// packets carry their options' real bytes.
    pub fn config(&self, fabric: &Fabric, uncoupled: Option<Arc<dyn Factory>>, is_watching: bool) -> Config {
        let usual = if fabric.is_multi_homed { PathManager::FullMesh } else { PathManager::Ndiffports };
        let path_manager = self.path_manager.unwrap_or(usual);
        // RFC 6182 section 5.3, for two paths.
        let in_flight =
            fabric.line_rate.bytes_in((fabric.base_rtt + fabric.switch_drain.min(Time::millis(25))) * 4);
        let mut priorities = self.priorities.clone();
        priorities.sort_by_key(|change| change.after);
        Config {
            path_manager,
            subflows: self.subflows.unwrap_or(if path_manager == PathManager::FullMesh { 1 } else { 8 }),
            scheduler: self.scheduler,
            is_olia: self.coupling == Some(Coupling::Olia),
            uncoupled,
            receive_buffer: self.receive_buffer.map_or(in_flight.max(6 << 20), |bytes| bytes.0),
            backup: self.backup.iter().fold(0, |set, subflow| set | 1 << subflow),
            scatter: self.scatter.0,
            defences: self.defences,
            spells_out: is_watching || !priorities.is_empty(),
            priorities,
        }
    }
}

/// [`Parameters`] with nothing left to defaults.
pub struct Config {
    pub(super) path_manager: PathManager,
    pub(super) subflows: u8,
    pub(super) scheduler: Scheduler,
    pub(super) is_olia: bool,
    pub(super) uncoupled: Option<Arc<dyn Factory>>,
    pub(super) receive_buffer: u64,
    /// A bit for each subflow.
    pub(super) backup: u32,
    pub(super) priorities: Vec<PriorityChange>,
    pub(super) scatter: u64,
    pub(super) defences: Defences,
    /// Whether the two ends write and read real option bytes, with real keys. If not they pass the same numbers in the
    /// clear and count the same lengths, which is faster.
    pub spells_out: bool,
}

impl Config {
    /// Whether a connection may use any interface but its hosts' first.
    pub fn uses_all_interfaces(&self) -> bool {
        self.path_manager == PathManager::FullMesh
    }

    /// How many subflows a connection has between hosts with so many `pairs` of interfaces.
    pub fn subflows(&self, pairs: usize) -> usize {
        let each = usize::from(self.subflows);
        let wanted = match self.path_manager {
            PathManager::Default => 1,
            PathManager::Ndiffports => each,
            PathManager::FullMesh => each * pairs,
            PathManager::Mmptcp => each + 1,
        };
        wanted.min(MAX_SUBFLOWS.into())
    }

    /// What a user should know, if no connection has over so many `pairs` of interfaces.
    pub fn remark(&self, pairs: usize) -> Option<String> {
        let named = self.priorities.iter().fold(self.backup, |set, change| set | 1 << change.subflow);
        let (last, count) = (named.checked_ilog2()?, self.subflows(pairs));
        (last as usize >= count)
            .then(|| format!("MPTCP has no subflow {last}: it opens {count}, counted from 0."))
    }
}
