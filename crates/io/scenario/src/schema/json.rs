//! The JSON schema, in draft 7, which is what editors of TOML read.

use schemars::Schema;
use schemars::transform::{RemoveRefSiblings, Transform};
use serde_json::{Value, json};

use super::{Choice, Format, Keys};

fn table(keys: &Keys) -> Value {
    json!({
        "description": keys.about,
        "type": "object",
        "properties": keys.each,
        "required": keys.required,
        "additionalProperties": keys.is_open,
    })
}

fn named(name: &str) -> Value {
    json!({ "$ref": format!("#/definitions/{name}") })
}

/// One table for each kind.
fn one_of(choice: &Choice) -> Value {
    let variant = |(name, own): &(String, Keys)| {
        let kind = json!({ "properties": { "kind": { "const": name, "description": own.about } }, "required": ["kind"] });
        table(&Keys { about: own.about.clone(), ..Keys::of(&kind) }.and(&choice.common).and(own))
    };
    json!({ "description": choice.common.about, "oneOf": choice.kinds.iter().map(variant).collect::<Vec<_>>() })
}

impl Format {
    /// The schema's text.
    pub fn json_schema(&self) -> String {
        let (mut definitions, mut transport) = (self.values.clone(), self.transport.common.clone());
        let kinds = self
            .transport
            .kinds
            .iter()
            .map(|(name, keys)| json!({ "const": name, "description": keys.about }));
        definitions.insert("scheme".into(), json!({ "oneOf": kinds.collect::<Vec<_>>() }));
        transport.each.insert("kind".into(), named("scheme"));
        transport.each.extend(self.transport.kinds.iter().map(|(name, keys)| (name.clone(), table(keys))));
        definitions.insert("transport".into(), table(&transport));
        definitions.insert("tier".into(), table(&self.switch));
        if let Some(sizes) = definitions.get_mut("size").and_then(|size| size["anyOf"].as_array_mut()) {
            sizes.push(table(&self.size_file));
        }

        let (mut root, mut switch) = (table(&self.header), table(&self.switch));
        switch["additionalProperties"] = named("tier");
        let mut sweep = table(&self.sweep);
        sweep["additionalProperties"] = json!({ "type": ["array", "object"] });
        for (key, schema) in [
            ("topology", one_of(&self.topology)),
            ("switch", switch),
            ("host", table(&self.host)),
            ("transport", named("transport")),
            ("traffic", json!({ "type": "array", "minItems": 1, "items": one_of(&self.traffic) })),
            (
                "event",
                json!({ "type": "array", "items": { "oneOf": [table(&self.event), table(&self.outage), table(&self.reweigh)] } }),
            ),
            ("sharing", table(&self.sharing)),
            ("tenant", json!({ "type": "array", "items": table(&self.tenant) })),
            ("observer", json!({ "type": "array", "items": table(&self.observer[0]) })),
            ("probe", table(&self.probe)),
            ("sweep", sweep),
        ] {
            root["properties"][key] = schema;
        }
        root["$schema"] = "http://json-schema.org/draft-07/schema#".into();
        root["title"] = "Tidegate scenario".into();
        root["required"] = json!(["topology", "traffic"]);
        root["definitions"] = definitions.into();
        let mut schema = Schema::try_from(root).expect("it is an object");
        RemoveRefSiblings::default().transform(&mut schema);
        format!("{:#}\n", schema.as_value())
    }
}
