//! `[switch]`, its tables for single tiers, and `[host]`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_fabric::port::{Ecn, MAX_BUFFER_BYTES, MarkAt};
use tidegate_fabric::settings::{ByRate, Scale, SwitchSettings};
use tidegate_fabric::topology::Topology;
use tidegate_fabric::{Network, TierConfig};
use tidegate_multipath::resequencer::Rules;
use tidegate_packet::NicQueue;
use tidegate_units::{Bytes, Invalid, QueueSize, Time};
use toml::Table;

use super::resequencer;
use crate::error::Error;
use crate::section::{Section, put, to_table};

/// The keys of `[switch]` that a drop-tail NIC follows unless `[host]` sets them.
const DROP_TAIL_KEYS: [&str; 4] = ["buffer", "ecn", "ecn_at", "dither"];

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Queue {
    /// A flow that has queued `flow_limit` waits until that has left, much as under Linux's TCP small queues,
    /// and the NIC neither drops nor marks.
    #[default]
    Backpressure,
    /// The NIC does both, like a switch port.
    DropTail,
}

/// Every host's NIC.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Host {
    /// What happens when its flows send faster than its link.
    #[serde(default)]
    queue: Queue,
    /// Under backpressure, what each flow may queue.
    #[serde(default = "two_packets")]
    flow_limit: QueueSize,
    /// Under drop-tail; by default that of `[switch]`.
    buffer: Option<ByRate<QueueSize>>,
    /// Under drop-tail; by default that of `[switch]`.
    ecn: Option<ByRate<Ecn>>,
    /// Under drop-tail; by default that of `[switch]`.
    ecn_at: Option<MarkAt>,
    /// Under drop-tail; by default that of `[switch]`.
    dither: Option<bool>,
    /// Its strict-priority classes; by default those of `[switch]`.
    classes: Option<u8>,
    /// Added to each packet that the host receives.
    #[schemars(extend("default" = Time::ZERO))]
    latency: Option<Time>,
}

fn two_packets() -> QueueSize {
    QueueSize::Packets(2)
}

/// The settings of every tier, from the hosts up.
pub(crate) struct Nodes<'d> {
    tiers: Vec<(Section<'d>, SwitchSettings)>,
    queue: Queue,
    flow_limit: QueueSize,
    resequencer: resequencer::Settings,
}

pub(crate) struct Resolved {
    pub tiers: Vec<TierConfig>,
    pub switch: Table,
    pub host: Table,
}

impl<'d> Nodes<'d> {
    pub fn read(
        mut switch: Section<'d>,
        mut host: Section<'d>,
        topology: &Topology,
        notes: &mut Vec<String>,
    ) -> Result<Self, Error> {
        let own: Vec<_> =
            topology.tiers()[1..].iter().map(|tier| switch.section(&tier.name)).collect::<Result<_, _>>()?;
        let common: SwitchSettings = switch.clone().rest()?;

        let Host { queue, flow_limit, buffer, ecn, ecn_at, dither, classes, latency } = host.take_keys()?;
        let limit = Bytes(flow_limit.bytes(1));
        Invalid::unless_within("flow_limit", limit, Bytes(1)..=Bytes(MAX_BUFFER_BYTES))
            .map_err(|invalid| host.invalid(invalid))?;
        let (dither, classes) = (dither.or(common.dither), classes.or(common.classes));
        let mut nic =
            SwitchSettings { buffer, ecn, ecn_at, dither, classes, latency, ..SwitchSettings::default() };
        let resequencer = host.take_keys()?;
        host.finish()?;
        if queue == Queue::DropTail {
            nic.buffer = nic.buffer.or(common.buffer);
            nic.ecn = nic.ecn.or(common.ecn);
            nic.ecn_at = nic.ecn_at.or(common.ecn_at);
        } else {
            if nic.buffer.is_some() || nic.ecn.is_some() || nic.ecn_at.is_some() {
                notes.push(
                    "host.buffer and host.ecn have no effect unless host.queue is \"drop-tail\".".into(),
                );
            }
            nic.buffer = Some(ByRate::All(QueueSize::Bytes(MAX_BUFFER_BYTES)));
            (nic.ecn, nic.ecn_at) = (Some(ByRate::All(Ecn::Off)), None);
        }

        let mut tiers = vec![(host.over(&switch), nic)];
        for section in own {
            let mut section = section.over(&switch);
            let settings = section.rest()?;
            tiers.push((section, settings));
        }
        Ok(Self { tiers, queue, flow_limit, resequencer })
    }

    pub fn nic(&self) -> NicQueue {
        match self.queue {
            Queue::Backpressure => NicQueue::Backpressure(self.flow_limit),
            Queue::DropTail => NicQueue::DropTail,
        }
    }

    /// The hosts' resequencer. Its keys join `[host]` in the `resolved` scenario.
    pub fn resequencer(
        &self,
        network: &Network,
        scale: Scale,
        resolved: &mut Table,
    ) -> Result<Option<Rules>, Error> {
        let mut settings = self.resequencer.clone();
        let rules = settings.resolve(network, scale).map_err(|invalid| self.tiers[0].0.invalid(invalid))?;
        resolved["host"].as_table_mut().into_iter().for_each(|host| host.extend(to_table(&settings)));
        Ok(rules)
    }

    pub fn resolve(&self, topology: &Topology, scale: Scale) -> Result<Resolved, Error> {
        let (mut tiers, mut tables) = (Vec::new(), Vec::new());
        for (tier, (section, settings)) in self.tiers.iter().enumerate() {
            let mut settings = settings.clone();
            tiers.push(settings.resolve(topology, tier, scale).map_err(|invalid| section.invalid(invalid))?);
            tables.push(to_table(&settings));
        }

        // What all tiers agree on is written once, so that `--set switch.KEY` works on a saved scenario.
        let mut nic = tables.remove(0);
        let mut common = tables[0].clone();
        common.retain(|key, value| tables.iter().all(|table| table.get(key) == Some(value)));
        let mut switch = common.clone();
        for (tier, mut table) in topology.tiers()[1..].iter().zip(tables) {
            table.retain(|key, _| !common.contains_key(key));
            put(&mut switch, &tier.name, Some(table).filter(|table| !table.is_empty()));
        }
        nic.retain(|key, value| {
            let is_inherited =
                key == "classes" || (self.queue == Queue::DropTail && DROP_TAIL_KEYS.contains(&key));
            key == "latency" || (is_inherited && common.get(key) != Some(value))
        });
        let mut host = Table::new();
        put(&mut host, "queue", Some(self.queue));
        put(&mut host, "flow_limit", Some(self.flow_limit).filter(|_| self.queue == Queue::Backpressure));
        host.extend(nic);
        Ok(Resolved { tiers, switch, host })
    }
}
