//! `[[event]]`: changes to links and to weights, and arbitrators that fail.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_fabric::topology::Topology;
use tidegate_fabric::{LinkEvent, PortChange, State};
use tidegate_packet::Outage;
use tidegate_units::Time;
use toml::Table;

use super::tenant::WeightEvent;
use crate::error::Error;
use crate::section::{Section, to_table};

/// With `arbitrator` in place of `link`, PASE's arbitrators at one node fail or recover. The node still forwards.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct ArbitratorEvent {
    /// When it happens.
    at: Time,
    /// The name of a host or a switch, such as `"edge-0"`.
    arbitrator: String,
    /// Whether they work from then on.
    state: State,
}

#[derive(Default)]
pub(crate) struct Events<'d> {
    pub changes: Vec<PortChange>,
    pub outages: Vec<Outage>,
    /// They wait for the tenants.
    pub weights: Vec<(WeightEvent, Section<'d>)>,
    pub resolved: Vec<Table>,
}

pub(crate) fn read<'d>(sections: Vec<Section<'d>>, topology: &Topology) -> Result<Events<'d>, Error> {
    let mut events = Events::default();
    for mut section in sections {
        if section.table.contains_key("arbitrator") {
            let event: ArbitratorEvent = section.rest()?;
            let node = topology
                .require("arbitrator", &event.arbitrator)
                .map_err(|invalid| section.invalid(invalid))?;
            events.outages.push(Outage { at: event.at, node, is_down: event.state == State::Down });
            events.resolved.push(to_table(&event));
        } else if section.table.contains_key("tenant") || section.table.contains_key("weight") {
            let event: WeightEvent = section.rest()?;
            events.resolved.push(to_table(&event));
            events.weights.push((event, section));
        } else {
            let event: LinkEvent = section.rest()?;
            events.changes.extend(event.port_changes(topology).map_err(|invalid| section.invalid(invalid))?);
            events.resolved.push(to_table(&event));
        }
    }
    Ok(events)
}
