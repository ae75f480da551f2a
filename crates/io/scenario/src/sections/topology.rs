//! `[topology]`.

use serde::de::DeserializeOwned;
use tidegate_fabric::topology::{Blueprint, Link, Shape, Topology};
use tidegate_packet::Simulation;
use tidegate_units::random::Seed;
use tidegate_units::{Invalid, Time};
use toml::{Table, Value};

use crate::error::Error;
use crate::memory::Budget;
use crate::section::{Section, to_table};

pub(crate) fn read(
    mut section: Section<'_>,
    seed: Seed,
    memory: &mut Budget,
) -> Result<(Topology, Table), Error> {
    let kind: String = section.require("kind", "\"fat-tree\"")?;
    let rate: Value = section.require("rate", "\"10Gbps\"")?;
    let delay: Value = section.take("delay")?.unwrap_or_else(|| "1us".into());
    let shape: Shape = section.rest_as_variant(&kind)?;
    let blueprint = shape.blueprint().map_err(|invalid| section.invalid(invalid))?;
    let what = format!("{} hosts and {} links", blueprint.hosts, blueprint.links);
    memory
        .reserve(2 * blueprint.links * Simulation::BYTES_PER_PORT, &what, "use a smaller topology")
        .map_err(|invalid| section.invalid(invalid))?;

    let rates = per_tier(&section, "rate", &rate, &blueprint)?;
    let delays = per_tier(&section, "delay", &delay, &blueprint)?;
    for &delay in &delays {
        Invalid::unless_within("delay", delay, Time::ZERO..=Time::secs(10))
            .map_err(|invalid| section.invalid(invalid))?;
    }
    let links = rates.into_iter().zip(delays).map(|(rate, delay)| Link { rate, delay }).collect();

    let mut resolved = Table::from_iter([("kind".into(), kind.as_str().into())]);
    resolved.extend(to_table(&shape).get(&kind).and_then(Value::as_table).cloned().unwrap_or_default());
    resolved.extend([("rate".into(), rate), ("delay".into(), delay)]);
    Ok((blueprint.build(links, seed), resolved))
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
