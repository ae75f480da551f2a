//! `[[traffic]]`.

use std::collections::HashSet;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use tidegate_fabric::port::Discipline;
use tidegate_fabric::{DetourPolicy, Network, Packet, TierConfig};
use tidegate_packet::{Carriage, Simulation};
use tidegate_sharing::Objective;
use tidegate_traffic::pattern::Context;
use tidegate_traffic::{Deadline, Group, MAX_FLOWS};
use tidegate_transport::Fabric;
use tidegate_units::{Invalid, Rate, Time};
use toml::{Table, Value};

use super::transport::{Choice, Company};
use crate::error::{Error, suggest};
use crate::inputs::Inputs;
use crate::memory::Budget;
use crate::registry::{PatternEntry, Registry};
use crate::section::{Section, put};
use crate::{flow_list, size_file};

pub(crate) const MAX_GROUPS: usize = 4_096;
const MAX_NAME_CHARS: usize = 200;
pub(crate) const FILE: &str = "file";

/// Each group's name: its own, or else its kind, with its index if others without a name share the kind.
pub(crate) fn group_names(groups: &[Value]) -> Vec<String> {
    fn text<'v>(group: &'v Value, key: &str) -> Option<&'v str> {
        group.get(key).and_then(Value::as_str)
    }
    let plain: Vec<_> =
        groups.iter().map(|group| text(group, "name").or(text(group, "kind")).unwrap_or("")).collect();
    let mut seen = HashSet::new();
    let repeated: HashSet<_> = plain.iter().filter(|&name| !seen.insert(name)).collect();
    let name = |(index, name): (usize, &&str)| match text(&groups[index], "name") {
        None if repeated.contains(name) && !name.is_empty() => format!("{name}-{index}"),
        _ => name.to_string(),
    };
    plain.iter().enumerate().map(name).collect()
}

pub(crate) fn check_name(key: &str, name: &str) -> Result<(), Invalid> {
    if (1..=MAX_NAME_CHARS).contains(&name.chars().count()) && !name.contains(char::is_control) {
        return Ok(());
    }
    Err(Invalid::new(key, "this is no name", format!("use 1 to {MAX_NAME_CHARS} printable characters")))
}

/// A group of flows. `kind` is one of those below, and every kind takes these keys.
#[derive(Deserialize, JsonSchema)]
pub(crate) struct Common {
    /// Names it in results and in `--set`, and seeds its flows. By default its kind, with its index if other
    /// groups without a name share that: `bulk-1`.
    name: Option<String>,
    /// Whose traffic it is, in results and under `[sharing]`.
    tenant: Option<String>,
    /// What its flows want under SCC. By default `"deadline"` if the group has one, and else `"completion"`.
    objective: Option<Objective>,
    /// A kind, or a table of changes to `[transport]`: `{ kind = "cubic", min_rto = "10ms" }`.
    #[serde(default)]
    #[schemars(schema_with = "own_transport")]
    transport: Option<Value>,
    /// The most that each flow sends per second, headers included.
    rate: Option<Rate>,
    /// Its class, in both directions; 0 is served first.
    #[schemars(extend("default" = 0))]
    priority: Option<u8>,
    /// Puts it in the last class, and last in line under a scheme that schedules flows. With one class and no such
    /// scheme that changes nothing, and the summary says so.
    #[serde(default)]
    background: bool,
    /// When it begins.
    #[serde(default)]
    start: Time,
    /// When it starts no more flows, and its endless ones end.
    stop: Option<Time>,
    /// How long each flow may take.
    deadline: Option<Deadline>,
}

fn own_transport(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "anyOf": [{ "type": "string", "$ref": "#/definitions/scheme" }, { "type": "object", "$ref": "#/definitions/transport" }] })
}

/// A group whose common keys have been read. Its pattern waits for the network.
pub(crate) struct Draft<'d> {
    section: Section<'d>,
    kind: String,
    pub name: String,
    pub tenant: Option<String>,
    pub objective: Objective,
    start: Time,
    stop: Option<Time>,
    deadline: Option<Deadline>,
    /// Its changes to `[transport]`, laid over that.
    transport: Section<'d>,
    pub choice: Choice,
    /// `None` for background traffic.
    pub priority: Option<u8>,
    resolved: Table,
}

/// What planning a group needs from the rest of the scenario.
pub(crate) struct Surroundings<'a> {
    pub network: &'a Network,
    pub registry: &'a Registry,
    pub duration: Option<Time>,
    // What the groups so far have left and added.
    pub memory: Budget,
    pub inputs: Inputs<'a>,
    pub notes: Vec<String>,
    pub groups: Vec<Group>,
}

impl<'d> Draft<'d> {
    pub fn read(
        mut section: Section<'d>,
        name: String,
        transport: &Section<'d>,
        registry: &Registry,
    ) -> Result<Self, Error> {
        let mut resolved = Table::new();
        put(&mut resolved, "name", Some(&name));
        resolved.extend(section.table.clone());
        let kind = section.require("kind", "\"poisson\"")?;
        let Common {
            name: own_name,
            tenant,
            objective,
            transport: own,
            rate,
            priority,
            background,
            start,
            stop,
            deadline,
        } = section.take_keys()?;
        for (key, text) in [("name", &own_name), ("tenant", &tenant)] {
            text.iter()
                .try_for_each(|text| check_name(key, text))
                .map_err(|invalid| section.invalid(invalid))?;
        }
        let objective =
            objective.unwrap_or(if deadline.is_some() { Objective::Deadline } else { Objective::Completion });

        let own = match own {
            Some(Value::String(kind)) => Table::from_iter([("kind".into(), kind.into())]),
            Some(table) => section.parse("transport", table)?,
            None => Table::new(),
        };
        let own = section.child("transport", own);
        let mut choice = Choice::read(own.clone(), transport.clone(), registry)?;
        choice.rate = rate.or(choice.rate);
        let priority = match (priority, background) {
            (Some(_), true) => {
                return Err(section.error(
                    "priority",
                    "background traffic has the last class",
                    "remove one of the two keys",
                ));
            }
            (_, true) => None,
            (priority, _) => Some(priority.unwrap_or(0)),
        };
        Invalid::unless_within("priority", priority.unwrap_or(0), 0..=Packet::<()>::CLASSES - 1)
            .map_err(|invalid| section.invalid(invalid))?;

        if stop.is_some_and(|stop| stop <= start) {
            return Err(section.error(
                "stop",
                "the group stops before it starts",
                format!("use a time after {start}"),
            ));
        }
        let transport = own.over(transport);
        Ok(Self {
            section,
            kind,
            name,
            tenant,
            objective,
            start,
            stop,
            deadline,
            transport,
            choice,
            priority,
            resolved,
        })
    }

    pub fn invalid(&self, invalid: Invalid) -> Error {
        self.section.invalid(invalid)
    }

    pub fn carriage(&self, network: &Network, fabric: &Fabric, company: Company) -> Result<Carriage, Error> {
        let class = self.priority.unwrap_or(Packet::<()>::CLASSES - 1);
        Ok(Carriage {
            transport: self.choice.transport(fabric, company),
            class,
            reply_class: if self.choice.needs().ranks { 0 } else { class },
            is_background: self.priority.is_none(),
            centre: self
                .choice
                .centre(network.topology())
                .map_err(|invalid| self.transport.invalid(invalid))?,
        })
    }

    /// Adds the group to `around.groups`, and returns its resolved table.
    pub fn plan(&mut self, around: &mut Surroundings<'_>) -> Result<Table, Error> {
        self.check_fit(around)?;
        let (network, section) = (around.network, &mut self.section);
        let line_rate = network.topology().links()[0].rate;
        let context = Context {
            routes: network.routes(),
            framing: self.choice.framing(),
            seed: Group::seed(network.seed(), &self.name),
            span: self.stop.into_iter().chain(around.duration).min().map(|end| end - self.start),
            constant_rate: self.choice.is_udp().then(|| self.choice.rate.unwrap_or(line_rate)),
            at_line_rate: self.choice.rate.is_none(),
        };
        let (plan, settings) = match around.registry.patterns.iter().find(|entry| entry.kind == self.kind) {
            Some(PatternEntry { read, .. }) => {
                let files = size_file::inline(section, context.framing.mss, around)?;
                read(section, &context)
                    .map(|(plan, settings)| (plan, settings.into_iter().chain(files).collect()))?
            }
            None if self.kind == FILE => flow_list::read(section, &context, around)?,
            None => {
                let known: Vec<_> =
                    around.registry.patterns.iter().map(|entry| entry.kind).chain([FILE]).collect();
                return Err(section.error(
                    "kind",
                    format!("there is no traffic `{}`", self.kind),
                    suggest(&self.kind, &known),
                ));
            }
        };

        let together =
            around.groups.iter().filter(|group| group.start == self.start).map(|group| group.plan.burst);
        let burst = together.fold(plan.burst, u64::saturating_add);
        let fix = "use fewer hosts or connections, or spread the flows over time";
        (around.memory.check(
            burst.saturating_mul(Simulation::bytes_per_flow(self.choice.is_scheme())),
            &format!("{burst} flows open at once"),
            fix,
        ))
        .map_err(|invalid| section.invalid(invalid))?;
        let flows = around.groups.iter().map(|group| group.plan.flows).fold(plan.flows, u64::saturating_add);
        if flows > MAX_FLOWS {
            let fix = format!("a run takes up to {MAX_FLOWS}; lower the rate or the duration");
            return Err(section.error("", format!("this makes about {flows} flows"), fix));
        }
        let Self { start, stop, deadline, .. } = *self;
        around.groups.push(Group {
            name: self.name.clone(),
            tenant: self.tenant.clone(),
            start,
            stop,
            deadline,
            plan,
        });
        Ok(self.resolved.clone().into_iter().chain(settings).collect())
    }

    fn check_fit(&self, around: &mut Surroundings<'_>) -> Result<(), Error> {
        let (section, network) = (&self.section, around.network);
        if around.groups.iter().any(|group| group.name == self.name) {
            return Err(section.error(
                "name",
                format!("two groups are called {:?}", self.name),
                "give each its own name",
            ));
        }
        if let Some(duration) = around.duration.filter(|&duration| self.start >= duration) {
            return Err(section.error(
                "start",
                "the run is over by then",
                format!("use a time before {duration}"),
            ));
        }
        // Ranks, schedulers and early detours tell classes apart without a queue for each.
        let needs_no_queue = |tier: &TierConfig| {
            tier.detour == Some(DetourPolicy::Probabilistic)
                || tier.queues.values().any(|queue| queue.discipline == Discipline::Rank)
        };
        if self.choice.is_scheme() && !self.choice.needs().classes
            || network.tiers().iter().any(needs_no_queue)
        {
            return Ok(());
        }
        let classes = network.classes();
        if self.priority.is_none() && classes == 1 {
            around.notes.push(format!(
                "{} is background traffic, which has no effect with one class; set switch.classes = 2.",
                self.name
            ));
        }
        if let Some(priority) = self.priority.filter(|&priority| priority >= classes) {
            let fix = format!("raise switch.classes to {}, or leave it out", priority + 1);
            return Err(section.error("priority", format!("no port has a class {priority}"), fix));
        }
        Ok(())
    }
}
