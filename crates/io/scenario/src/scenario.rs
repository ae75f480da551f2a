//! Putting the sections together.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use tidegate_fabric::port::Discipline;
use tidegate_fabric::settings::Scale;
use tidegate_fabric::topology::Topology;
use tidegate_fabric::{Network, Packet, PortChange};
use tidegate_multipath::resequencer::Rules;
use tidegate_packet::{NicQueue, Simulation, base_rtt};
use tidegate_traffic::Group;
use tidegate_transport::Fabric;
use tidegate_units::Time;
use tidegate_units::random::Seed;
use toml::{Table, Value};

use crate::error::Error;
use crate::inputs::{Input, Inputs};
use crate::memory::Budget;
use crate::registry::Registry;
use crate::section::{Section, put, to_table};
use crate::sections::event::Events;
use crate::sections::header::Header;
use crate::sections::nodes::Nodes;
use crate::sections::tenant::Tenants;
use crate::sections::traffic::{Draft, MAX_GROUPS, Surroundings, group_names};
use crate::sections::transport::{Choice, Company};
use crate::sections::{event, observer, probe, topology};
use crate::{Source, fit};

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
    let (mut resolved, seed, duration) = (to_table(&header), Seed(header.seed), header.duration);
    let names = group_names(root.table.get("traffic").and_then(Value::as_array).map_or(&[], Vec::as_slice));
    let (topology, switch, host) =
        (root.section("topology")?, root.section("switch")?, root.section("host")?);
    let (transport, traffic, events) =
        (root.section("transport")?, root.sections("traffic")?, root.sections("event")?);
    let (sharing, tenants, probe) =
        (root.section("sharing")?, root.sections("tenant")?, root.section("probe")?);
    let (observers, sweep) = (root.sections("observer")?, root.take::<Table>("sweep")?);
    root.finish()?;

    let (mut memory, mut notes) = (Budget::of_machine(), Vec::new());
    let (topology, topology_table) = topology::read(topology, seed, &mut memory, &mut inputs, &mut notes)?;
    let nodes = Nodes::read(switch, host, &topology, &mut notes)?;
    let Events { changes, outages, weights, resolved: event_tables } = event::read(events, &topology)?;
    let tenants = Tenants::read(sharing, tenants)?;
    let choice = Choice::read(transport.child("", Table::new()), transport.clone(), registry)?;
    let mut drafts = read_groups(&root, traffic.into_iter().zip(names), &transport, registry)?;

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
    let Surroundings { memory, inputs: Inputs { files: inputs, .. }, mut notes, groups, .. } = around;
    fit::check_end(&root, duration, &groups)?;

    let (nic, base_rtt) = (nodes.nic(), scale.base_rtt);
    let resequencer = nodes.resequencer(&network, scale, &mut resolved)?;
    let fabric = fabric(&network, scale, (nic, resequencer), &groups, &drafts);
    let (onlookers, observer_tables) = observer::read(observers, network.topology(), duration, base_rtt)?;
    let reads_options = !onlookers.is_empty() || probe.table.contains_key("capture");
    let company = Company { defers: tenants.defers(), reads_options };
    let carriage =
        drafts.iter().map(|it| it.carriage(&network, &fabric, company)).collect::<Result<_, _>>()?;
    put(&mut resolved, "transport", Some(choice.resolved(drafts.iter().map(|draft| &draft.choice), &fabric)));
    let tenancy = tenants.tenancy(
        &drafts,
        &weights,
        (&network, shared_fabric(&network, &fabric, scale)),
        &mut resolved,
        &mut notes,
    )?;
    put(&mut resolved, "traffic", Some(group_tables));
    put(&mut resolved, "event", Some(event_tables).filter(|events| !events.is_empty()));
    put(&mut resolved, "observer", Some(observer_tables).filter(|observers| !observers.is_empty()));
    let subjects = probe::Subjects { topology: network.topology(), groups: &groups, duration, base_rtt };
    let (probes, probe_table) = probe::read(probe, &subjects)?.unzip();
    put(&mut resolved, "probe", probe_table);
    put(&mut resolved, "sweep", sweep);
    let simulation = Simulation {
        network,
        groups,
        carriage,
        nic,
        resequencer,
        onlookers,
        outages,
        tenancy,
        duration,
        warmup: header.warmup,
        probes,
        memory: memory.left(),
    };
    fit::check(&simulation, &drafts)?;
    notes.extend(fit::remarks(&simulation, &fabric));
    Ok(Scenario { simulation, base_rtt, resolved: resolved.to_string(), path: None, inputs, notes })
}

fn read_groups<'d>(
    root: &Section<'d>,
    traffic: impl ExactSizeIterator<Item = (Section<'d>, String)>,
    transport: &Section<'d>,
    registry: &Registry,
) -> Result<Vec<Draft<'d>>, Error> {
    if !(1..=MAX_GROUPS).contains(&traffic.len()) {
        let problem = format!("there are {} traffic groups", traffic.len());
        return Err(root.error("traffic", problem, format!("give 1 to {MAX_GROUPS} [[traffic]] tables")));
    }
    traffic.map(|(section, name)| Draft::read(section, name, transport, registry)).collect()
}

/// What sharing scales its defaults to.
fn shared_fabric(network: &Network, fabric: &Fabric, scale: Scale) -> tidegate_sharing::Fabric {
    let Fabric { line_rate, base_rtt, switch_drain: drain, .. } = *fabric;
    let least_rate = network.topology().links().iter().fold(line_rate, |least, link| least.min(link.rate));
    tidegate_sharing::Fabric { line_rate, least_rate, base_rtt, drain, packet_bytes: scale.packet_bytes }
}

/// What the transports scale their defaults to.
fn fabric(
    network: &Network,
    scale: Scale,
    (nic, resequencer): (NicQueue, Option<Rules>),
    groups: &[Group],
    drafts: &[Draft<'_>],
) -> Fabric {
    let per_flow = match nic {
        NicQueue::Backpressure(limit) => limit.bytes(scale.packet_bytes),
        NicQueue::DropTail => 0,
    };
    let flows: u64 = groups.iter().map(|group| group.plan.burst_per_host).sum();
    let (topology, switches) = (network.topology(), &network.tiers()[1..]);
    Fabric {
        base_rtt: scale.base_rtt,
        line_rate: topology.fastest_line_rate(),
        switch_drain: network.longest_drain(scale.packet_bytes),
        host_drain: topology.links()[0].rate.time_for(per_flow.saturating_mul(flows)),
        classes: network.classes() - u8::from(drafts.iter().any(|draft| draft.priority.is_none())),
        pushes_back: nic != NicQueue::DropTail,
        ranks: switches
            .iter()
            .flat_map(|tier| tier.queues.values())
            .all(|queue| queue.discipline == Discipline::Rank),
        detours: network.has_detours() && topology.switches().len() > 1,
        merges_for: resequencer.map(|rules| rules.inseq_timeout),
        is_multi_homed: topology.is_multi_homed(),
    }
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
    let needs = || drafts.iter().map(|draft| draft.choice.needs());
    let most = Packet::<()>::CLASSES;
    let scale = Scale {
        base_rtt: Time::ZERO,
        packet_bytes: framing.full_bytes(),
        classes: if needs().any(|needs| needs.classes) {
            most
        } else {
            most.min(classes + u8::from(has_background))
        },
        discipline: if needs().any(|needs| needs.ranks) { Discipline::Rank } else { Discipline::Fifo },
        deep_buffers: needs().any(|needs| needs.deep_buffers),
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
