//! `[[observer]]`: the adversary of MPTCP's cross-path study.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_fabric::topology::Topology;
use tidegate_multipath::eavesdropper::Tactic;
use tidegate_packet::{Onlooker, Step};
use tidegate_units::{Invalid, Time};
use toml::Table;

use crate::error::Error;
use crate::section::{Section, to_table};

const MAX_OBSERVERS: usize = 64;
const MAX_STEPS: usize = 10_000;
/// Each interval ends a window, and is a row for each connection.
const MAX_INTERVALS: u64 = 1_000_000;

/// Someone at a switch who reads the options of the MPTCP packets that pass it, and infers what goes by other paths.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Observer {
    /// The switch's name.
    switch: String,
    /// How often it makes an estimate and repeats a forgery. By default a hundredth of `duration`, or else 100 round trips.
    interval: Option<Time>,
    /// What it does besides: see `[[observer.step]]`.
    #[serde(default)]
    step: Vec<Move>,
}

/// What an observer does from one time until its next step.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Move {
    /// From when.
    at: Time,
    /// What it slips in beside the receiver's ACKs.
    #[serde(default)]
    tactic: Tactic,
    /// The part of MPTCP's data packets that it drops.
    #[serde(default)]
    drop: f64,
}

impl Observer {
    fn onlooker(
        &mut self,
        topology: &Topology,
        duration: Option<Time>,
        base_rtt: Time,
    ) -> Result<Onlooker, Invalid> {
        let switch = topology.require("switch", &self.switch)?;
        if switch < topology.hosts() {
            let fix = format!("name a switch, such as {:?}", topology.name(topology.rack_of(switch)));
            return Err(Invalid::new("switch", "this is a host", fix));
        }
        let least = (duration.unwrap_or_default() / MAX_INTERVALS).max(Time::micros(1));
        let interval = *self
            .interval
            .get_or_insert(duration.map_or(base_rtt * 100, |duration| duration / 100).max(least));
        Invalid::unless_within("interval", interval, least..=Time::LIMIT)?;
        Invalid::unless_within("step", self.step.len(), 0..=MAX_STEPS)?;
        let mut steps = Vec::new();
        for (index, &Move { at, tactic, drop }) in self.step.iter().enumerate() {
            Invalid::unless_within(&format!("step.{index}.drop"), drop, 0.0..=1.0)?;
            steps.push(Step { at, tactic, drop });
        }
        steps.sort_by_key(|step| step.at);
        Ok(Onlooker { switch, steps, interval })
    }
}

/// Returns the observers, and their resolved tables.
pub(crate) fn read(
    sections: Vec<Section<'_>>,
    topology: &Topology,
    duration: Option<Time>,
    base_rtt: Time,
) -> Result<(Vec<Onlooker>, Vec<Table>), Error> {
    let (mut onlookers, mut tables) = (Vec::<Onlooker>::new(), Vec::new());
    for mut section in sections {
        if onlookers.len() == MAX_OBSERVERS {
            return Err(section.error(
                "",
                "there are too many observers",
                format!("keep to {MAX_OBSERVERS}"),
            ));
        }
        let mut observer: Observer = section.rest()?;
        let onlooker =
            observer.onlooker(topology, duration, base_rtt).map_err(|invalid| section.invalid(invalid))?;
        if onlookers.iter().any(|other| other.switch == onlooker.switch) {
            return Err(section.error(
                "switch",
                "another observer is here",
                "give that one the steps of both",
            ));
        }
        onlookers.push(onlooker);
        tables.push(to_table(&observer));
    }
    Ok((onlookers, tables))
}
