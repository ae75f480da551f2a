//! Putting the sections together.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tidegate_fabric::settings::Scale;
use tidegate_fabric::topology::Topology;
use tidegate_fabric::{LinkEvent, Network, Packet, PortChange};
use tidegate_packet::{NicQueue, Simulation, base_rtt};
use tidegate_traffic::Group;
use tidegate_transport::Settings;
use tidegate_units::Time;
use tidegate_units::random::Seed;
use toml::{Table, Value};

use crate::Source;
use crate::error::Error;
use crate::inputs::{Input, Inputs};
use crate::memory::Budget;
use crate::registry::Registry;
use crate::section::{Section, put, to_table};
use crate::sections::header::Header;
use crate::sections::nodes::Nodes;
use crate::sections::traffic::{Draft, MAX_GROUPS, Surroundings, group_names};
use crate::sections::transport::Choice;
use crate::sections::{probe, topology};

/// A scenario that has been checked and is ready to run.
pub struct Scenario {
    /// What the engine runs.
    pub simulation: Simulation,
    /// The round trip across the fabric with empty queues.
    pub base_rtt: Time,
    /// The scenario as TOML, with overrides applied and defaults filled in.
    pub resolved: String,
    /// The file that it was read from.
    pub path: Option<PathBuf>,
    /// The other files that it reads.
    pub inputs: Vec<Input>,
    /// Things that its author should know, such as columns that were ignored.
    pub notes: Vec<String>,
}

impl Scenario {
    /// Reads a scenario file. Each of `overrides` is a `KEY=VALUE`, as `--set` takes.
    pub fn load(path: &Path, overrides: &[String], registry: &Registry) -> Result<Self, Error> {
        Source::read(path)?.with(overrides).load(registry)
    }

    /// Reads a scenario from text. Paths in it are relative to the working directory.
    pub fn parse(text: &str, overrides: &[String], registry: &Registry) -> Result<Self, Error> {
        Source::from_text(text.into(), Path::new("")).with(overrides).load(registry)
    }
}

pub(crate) fn read(
    mut root: Section<'_>,
    mut inputs: Inputs<'_>,
    registry: &Registry,
) -> Result<Scenario, Error> {
    let header = Header::read(&mut root)?;
    let (mut resolved, seed, Header { duration, warmup, .. }) =
        (to_table(&header), Seed(header.seed), header);
    let names = group_names(root.table.get("traffic").and_then(Value::as_array).map_or(&[], Vec::as_slice));
    let (topology, switch, host) =
        (root.section("topology")?, root.section("switch")?, root.section("host")?);
    let (transport, traffic, events) =
        (root.section("transport")?, root.sections("traffic")?, root.sections("event")?);
    let probe = root.section("probe")?;
    let sweep: Option<Table> = root.take("sweep")?;
    root.finish()?;

    let (mut memory, mut notes) = (Budget::of_machine(), Vec::new());
    let (topology, topology_table) = topology::read(topology, seed, &mut memory, &mut inputs, &mut notes)?;
    let nodes = Nodes::read(switch, host, &topology, &mut notes)?;
    let (changes, event_tables) = read_events(events, &topology)?;
    let choice = Choice::read(transport.child("", Table::new()), transport.clone(), registry)?;
    if !(1..=MAX_GROUPS).contains(&traffic.len()) {
        let problem = format!("there are {} traffic groups", traffic.len());
        return Err(root.error("traffic", problem, format!("give 1 to {MAX_GROUPS} [[traffic]] tables")));
    }
    let drafts = traffic
        .into_iter()
        .zip(names)
        .map(|(section, name)| Draft::read(section, name, &transport, registry));
    let mut drafts: Vec<_> = drafts.collect::<Result<_, _>>()?;

    resolved.insert("topology".into(), topology_table.into());
    let (network, scale) = build_network(topology, &nodes, changes, &drafts, seed, &mut resolved)?;
    if network.routes().are_searched() || network.has_failures() {
        (memory.reserve(2 * network.routes().table_bytes(), "its routing tables", "use fewer racks"))
            .map_err(|invalid| root.error("topology", invalid.problem, invalid.fix))?;
    }
    let mut around =
        Surroundings { network: &network, registry, duration, memory, inputs, notes, groups: Vec::new() };
    let group_tables: Vec<_> =
        drafts.iter_mut().map(|draft| draft.plan(&mut around)).collect::<Result<_, _>>()?;
    let Surroundings { memory, inputs: Inputs { files: inputs, .. }, notes, groups, .. } = around;
    if duration.is_none() && !groups.iter().any(|group| group.comes_to_an_end()) {
        let fix = "add duration = \"100ms\" at the top of the file, or give the flows a size";
        return Err(root.error("traffic.0", "every flow is endless, so the run would be too", fix));
    }

    let (nic, base_rtt) = (nodes.nic(), scale.base_rtt);
    let min_rto = default_min_rto(&network, scale, nic, &groups);
    let carriage = drafts.iter().map(|draft| draft.carriage(min_rto)).collect();
    put(&mut resolved, "transport", Some(choice.resolved(min_rto)));
    put(&mut resolved, "traffic", Some(group_tables));
    put(&mut resolved, "event", Some(event_tables).filter(|events| !events.is_empty()));
    let subjects = probe::Subjects { topology: network.topology(), groups: &groups, duration, base_rtt };
    let (probes, probe_table) = probe::read(probe, &subjects)?.unzip();
    put(&mut resolved, "probe", probe_table);
    put(&mut resolved, "sweep", sweep);
    let simulation =
        Simulation { network, groups, carriage, nic, duration, warmup, probes, memory: memory.left() };
    Ok(Scenario { simulation, base_rtt, resolved: resolved.to_string(), path: None, inputs, notes })
}

/// An ACK waits behind a full switch buffer, and behind what every flow of its host has queued at the NIC.
fn default_min_rto(network: &Network, scale: Scale, nic: NicQueue, groups: &[Group]) -> Time {
    let per_flow = match nic {
        NicQueue::Backpressure(limit) => limit.bytes(scale.packet_bytes),
        NicQueue::DropTail => 0,
    };
    let flows: u64 = groups.iter().map(|group| group.plan.burst_per_host).sum();
    let nic_drain = network.topology().links()[0].rate.time_for(per_flow.saturating_mul(flows));
    Settings::default_min_rto(scale.base_rtt, network.longest_drain(scale.packet_bytes) + nic_drain)
}

fn read_events(
    sections: Vec<Section<'_>>,
    topology: &Topology,
) -> Result<(Vec<PortChange>, Vec<Table>), Error> {
    let (mut changes, mut tables) = (Vec::new(), Vec::new());
    for mut section in sections {
        let event: LinkEvent = section.rest()?;
        changes.extend(event.port_changes(topology).map_err(|invalid| section.invalid(invalid))?);
        tables.push(to_table(&event));
    }
    Ok((changes, tables))
}

/// Returns the network with defaults that suit it, and the facts that they were scaled to.
fn build_network(
    topology: Topology,
    nodes: &Nodes<'_>,
    changes: Vec<PortChange>,
    drafts: &[Draft<'_>],
    seed: Seed,
    resolved: &mut Table,
) -> Result<(Network, Scale), Error> {
    let framings = drafts.iter().map(|draft| draft.choice.framing());
    let framing = framings.max_by_key(|framing| framing.full_bytes()).expect("there is traffic");
    let classes = drafts.iter().filter_map(|draft| draft.priority).max().map_or(1, |last| last + 1);
    // Where there are classes at all, background traffic gets one to itself.
    let has_background = classes > 1 && drafts.iter().any(|draft| draft.priority.is_none());
    let classes = (classes + u8::from(has_background)).min(Packet::<()>::CLASSES);
    let scale = Scale {
        base_rtt: Time::ZERO,
        packet_bytes: framing.full_bytes(),
        classes,
        discipline: Default::default(),
    };
    // The round trip does not depend on the buffers, but their defaults depend on it.
    let topology = Arc::new(topology);
    let sketch =
        Network::new(Arc::clone(&topology), nodes.resolve(&topology, scale)?.tiers, Vec::new(), seed);
    let scale = Scale { base_rtt: base_rtt(&sketch, framing), ..scale };
    let settled = nodes.resolve(&topology, scale)?;
    resolved.extend([("switch".into(), settled.switch.into()), ("host".into(), settled.host.into())]);
    Ok((Network::new(topology, settled.tiers, changes, seed), scale))
}
