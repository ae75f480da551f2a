//! The format described from the structs that read it: as a JSON schema, and as a reference page.

mod json;
mod markdown;

use schemars::generate::SchemaSettings;
use schemars::transform::{RecursiveTransform, Transform};
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Map, Value, json};
use tidegate_fabric::LinkEvent;
use tidegate_fabric::settings::SwitchSettings;
use tidegate_fabric::topology::Shape;

use crate::sections::{
    event, header, nodes, observer, probe, resequencer, tenant, topology, traffic, transport,
};
use crate::{Registry, flow_list, grid, size_file, topology_file};
use tidegate_transport::mptcp;

/// Makes the schema of a mechanism's settings.
pub(crate) type Describe = fn(&mut SchemaGenerator) -> Schema;

/// For a mechanism from another crate, whose keys are not known.
pub(crate) fn any_keys(_: &mut SchemaGenerator) -> Schema {
    schemars::json_schema!({ "type": "object", "description": "Added by this program.", "additionalProperties": true })
}

/// Some keys of a table.
#[derive(Clone, Default)]
struct Keys {
    about: String,
    each: Map<String, Value>,
    required: Vec<Value>,
    /// Whether it may have others too.
    is_open: bool,
}

impl Keys {
    fn of(schema: &Value) -> Self {
        Self {
            about: schema["description"].as_str().unwrap_or_default().into(),
            each: schema["properties"].as_object().cloned().unwrap_or_default(),
            required: schema["required"].as_array().cloned().unwrap_or_default(),
            is_open: schema["additionalProperties"] == true,
        }
    }

    /// These and `more`, with this description.
    fn and(mut self, more: &Self) -> Self {
        self.each.extend(more.each.clone());
        self.required.extend_from_slice(&more.required);
        Self { is_open: self.is_open || more.is_open, ..self }
    }
}

/// A table in which `kind` chooses further keys.
struct Choice {
    common: Keys,
    kinds: Vec<(String, Keys)>,
}

/// The whole format.
pub struct Format {
    header: Keys,
    topology: Choice,
    switch: Keys,
    host: Keys,
    defences: Keys,
    /// And its steps.
    observer: [Keys; 2],
    /// Here each kind's keys are a table of their own.
    transport: Choice,
    traffic: Choice,
    size_file: Keys,
    sharing: Keys,
    tenant: Keys,
    /// The tables within those two, by their paths.
    inner: [(&'static str, Keys); 4],
    event: Keys,
    reweigh: Keys,
    outage: Keys,
    probe: Keys,
    sweep: Keys,
    /// The kinds of value that have names.
    values: Map<String, Value>,
}

struct Describer(SchemaGenerator);

impl Describer {
    fn schema(&mut self, describe: Describe) -> Value {
        without_nulls(describe(&mut self.0))
    }

    fn keys<T: JsonSchema>(&mut self) -> Keys {
        Keys::of(&self.schema(T::json_schema))
    }

    fn kinds<'a>(&mut self, kinds: impl Iterator<Item = (&'a str, Describe)>) -> Vec<(String, Keys)> {
        kinds.map(|(name, describe)| (name.into(), Keys::of(&self.schema(describe)))).collect()
    }

    fn shapes(&mut self) -> Vec<(String, Keys)> {
        let variant = |variant: &Value| {
            let (name, keys) = variant["properties"].as_object()?.iter().next()?;
            Some((name.clone(), Keys { about: Keys::of(variant).about, ..Keys::of(keys) }))
        };
        let shapes = self.schema(Shape::json_schema);
        let file = self.keys::<topology_file::Settings>().and(&self.keys::<topology_file::EdgeSettings>());
        shapes["oneOf"]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(variant)
            .chain([("file".into(), file)])
            .collect()
    }
}

impl Format {
    /// With the mechanisms in `registry`.
    pub fn new(registry: &Registry) -> Self {
        let mut describer = Describer(SchemaSettings::draft07().into_generator());
        let algorithms = registry.algorithms.iter().map(|entry| (entry.name.as_str(), entry.describe));
        let patterns = registry.patterns.iter().map(|entry| (entry.kind, entry.describe));
        Self {
            header: describer.keys::<header::Header>(),
            topology: Choice { common: describer.keys::<topology::Links>(), kinds: describer.shapes() },
            switch: describer.keys::<SwitchSettings>(),
            host: describer.keys::<nodes::Host>().and(&describer.keys::<resequencer::Settings>()),
            defences: describer.keys::<tidegate_multipath::Defences>(),
            observer: [describer.keys::<observer::Observer>(), describer.keys::<observer::Move>()],
            transport: Choice {
                common: describer.keys::<tidegate_transport::Settings>(),
                kinds: describer.kinds(algorithms.chain([
                    (transport::MPTCP, mptcp::Parameters::json_schema as Describe),
                    (transport::UDP, transport::Udp::json_schema),
                ])),
            },
            traffic: Choice {
                common: describer.keys::<traffic::Common>(),
                kinds: describer
                    .kinds(patterns.chain([(traffic::FILE, flow_list::Settings::json_schema as Describe)])),
            },
            size_file: describer.keys::<size_file::Settings>(),
            sharing: describer.keys::<tidegate_sharing::Settings>(),
            tenant: describer.keys::<tenant::Declared>(),
            inner: [
                ("[sharing.seawall]", describer.keys::<tidegate_sharing::Seawall>()),
                ("[sharing.scc]", describer.keys::<tidegate_sharing::Scc>()),
                ("[tenant.divisions]", describer.keys::<tenant::Parts>()),
                ("[[tenant.limit]]", describer.keys::<tenant::ReceiverLimit>()),
            ],
            reweigh: describer.keys::<tenant::WeightEvent>(),
            event: describer.keys::<LinkEvent>(),
            outage: describer.keys::<event::ArbitratorEvent>(),
            probe: describer.keys::<probe::Settings>(),
            sweep: Keys::of(&describer.schema(grid::describe)),
            values: (describer.0.take_definitions(false).into_iter())
                .map(|(name, schema)| (name, Schema::try_from(schema).map_or(Value::Null, without_nulls)))
                .collect(),
        }
    }
}

/// TOML has no null: a key that is `None` is left out. Descriptions also lose the line breaks of their comments.
fn without_nulls(mut schema: Schema) -> Value {
    let tidy = |schema: &mut Schema| {
        let Some(keys) = schema.as_object_mut() else { return };
        keys.retain(|key, value| key != "format" && key != "title" && !value.is_null());
        if let Some(Value::String(about)) = keys.get_mut("description") {
            *about = about.replace('\n', " ");
        }
        for list in ["type", "enum", "anyOf"] {
            if let Some(Value::Array(items)) = keys.get_mut(list) {
                items.retain(|item| !item.is_null() && item != "null" && *item != json!({ "type": "null" }));
            }
        }
        if let Some([only]) = keys.get("type").and_then(Value::as_array).map(Vec::as_slice) {
            keys["type"] = only.clone();
        }
        if let Some([Value::Object(only)]) = keys.get("anyOf").and_then(Value::as_array).cloned().as_deref() {
            keys.shift_remove("anyOf");
            for (key, value) in only {
                keys.entry(key).or_insert(value.clone());
            }
        }
    };
    RecursiveTransform(tidy).transform(&mut schema);
    schema.to_value()
}
