//! `[topology]`.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tidegate_fabric::topology::{Blueprint, Link, Shape, Topology};
use tidegate_packet::Simulation;
use tidegate_units::random::Seed;
use tidegate_units::{Invalid, Rate, Time};
use toml::{Table, Value};

use crate::error::Error;
use crate::inputs::Inputs;
use crate::memory::Budget;
use crate::section::{Section, put, to_table};
use crate::topology_file::{self, Imported};

const FILE: &str = "file";
const DELAY: &str = "1us";

/// The fabric. `kind` is one of those below. Nodes are named by tier and number: `host-3`, `edge-0`, `core-15`.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Links {
    /// Required, unless a file gives every link's. One value for all links, a list from the root down such as
    /// `["40Gbps", "10Gbps"]`, or a table by the tier at each link's lower end such as
    /// `{ leaf = "40Gbps", host = "10Gbps" }`.
    #[serde(default)]
    #[schemars(schema_with = "by_tier::<Rate>")]
    rate: Option<Value>,
    /// Each link's propagation delay, in the same forms.
    #[serde(default)]
    #[schemars(schema_with = "by_tier::<Time>", extend("default" = DELAY))]
    delay: Option<Value>,
    /// How many copies of a star, tree, leaf-spine or fat-tree there are. Each host has a link to each, and only MPTCP uses
    /// any but the first.
    #[schemars(extend("default" = 1))]
    planes: Option<u32>,
}

fn by_tier<T: JsonSchema>(generator: &mut SchemaGenerator) -> Schema {
    let each = generator.subschema_for::<T>();
    json_schema!({ "anyOf": [each, { "type": "array", "items": each }, { "type": "object", "additionalProperties": each }] })
}

pub(crate) fn read(
    mut section: Section<'_>,
    seed: Seed,
    memory: &mut Budget,
    inputs: &mut Inputs<'_>,
    notes: &mut Vec<String>,
) -> Result<(Topology, Table), Error> {
    let kind: String = section.require("kind", "\"fat-tree\"")?;
    if kind != FILE && section.table.contains_key("path") {
        return Err(section.error(
            "kind",
            "only a topology of kind \"file\" has a path",
            "write kind = \"file\"",
        ));
    }
    let mut resolved = Table::from_iter([("kind".into(), kind.as_str().into())]);
    let Links { rate, mut delay, planes } = section.take_keys()?;
    if rate.is_none() && kind != FILE {
        return Err(section.missing("rate", "add rate = \"10Gbps\""));
    }
    let Imported { blueprint, lacks_rate, lacks_delay } = if kind == FILE {
        topology_file::read(&mut section, memory, inputs, notes, &mut resolved)?
    } else {
        let shape: Shape = section.rest_as_variant(&kind)?;
        resolved.extend(to_table(&shape).get(&kind).and_then(Value::as_table).cloned().unwrap_or_default());
        let blueprint = shape.blueprint().map_err(|invalid| section.invalid(invalid))?;
        Imported { blueprint, lacks_rate: true, lacks_delay: true }
    };
    let planes = planes.unwrap_or(1);
    let blueprint = blueprint.in_planes(planes).map_err(|invalid| section.invalid(invalid))?;
    put(&mut resolved, "planes", Some(planes));
    let what = format!("{} hosts and {} links", blueprint.hosts, blueprint.links);
    memory
        .reserve(2 * blueprint.links * Simulation::BYTES_PER_PORT, &what, "use a smaller topology")
        .map_err(|invalid| section.invalid(invalid))?;

    if lacks_rate && rate.is_none() {
        return Err(section.error(
            "path",
            "the file leaves some links without a rate",
            "add rate = \"10Gbps\" for them",
        ));
    }
    for (key, value, is_needed) in [("rate", &rate, lacks_rate), ("delay", &delay, lacks_delay)] {
        if value.is_some() && !is_needed {
            return Err(section.error(
                key,
                format!("the file gives every link its {key}"),
                "remove this key",
            ));
        }
    }
    delay = delay.or(lacks_delay.then(|| DELAY.into()));
    // A value that no link lacks is never used.
    let rates =
        per_tier(&section, "rate", rate.as_ref().unwrap_or(&Rate::MIN.to_string().into()), &blueprint)?;
    let delays = per_tier(&section, "delay", delay.as_ref().unwrap_or(&"0s".into()), &blueprint)?;
    for &delay in &delays {
        Invalid::unless_within("delay", delay, Time::ZERO..=Link::MAX_DELAY)
            .map_err(|invalid| section.invalid(invalid))?;
    }
    let links = rates.into_iter().zip(delays).map(|(rate, delay)| Link { rate, delay }).collect();

    put(&mut resolved, "rate", rate);
    put(&mut resolved, "delay", delay);
    let topology = blueprint.build(links, seed);
    notes.extend(mistakable_switch(&topology));
    Ok((topology, resolved))
}

/// A remark on the first switch whose name in its file is that of another one in results.
fn mistakable_switch(topology: &Topology) -> Option<String> {
    let mut switches = (0..).zip(topology.labels()).skip(topology.hosts() as usize);
    let (node, label) =
        switches.find(|(node, label)| topology.find(label).is_some_and(|other| other != *node))?;
    Some(format!(
        "The topology file's {label} is {} in the tables; the nodes table lists them all.",
        topology.name(node)
    ))
}

/// One value for all links, a list from the root down, or a table by the tier at each link's lower end.
/// The result runs from the hosts up.
fn per_tier<T: DeserializeOwned + Clone>(
    section: &Section<'_>,
    key: &str,
    value: &Value,
    blueprint: &Blueprint,
) -> Result<Vec<T>, Error> {
    let tiers = &blueprint.tiers[..blueprint.link_tiers];
    match value {
        Value::Array(items) if items.len() != tiers.len() => {
            let order: Vec<_> = tiers.iter().rev().map(|tier| format!("{tier} uplinks")).collect();
            let problem = format!("there are {} values for {} tiers of links", items.len(), tiers.len());
            Err(section.error(key, problem, format!("give one value, or one each for {}", order.join(", "))))
        }
        Value::Array(_) => Ok(section.parse::<Vec<T>>(key, value.clone())?.into_iter().rev().collect()),
        Value::Table(table) => {
            let mut by_tier = section.child(key, table.clone());
            let values: Vec<Option<T>> =
                tiers.iter().map(|tier| by_tier.take(tier)).collect::<Result<_, _>>()?;
            by_tier.finish()?;
            let fix = format!("give one each for {}", tiers.join(", "));
            values
                .into_iter()
                .zip(tiers)
                .map(|(value, tier)| value.ok_or_else(|| by_tier.missing(tier, &fix)))
                .collect()
        }
        _ => Ok(vec![section.parse(key, value.clone())?; tiers.len()]),
    }
}
