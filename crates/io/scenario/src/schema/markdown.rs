//! The reference page.

use std::collections::BTreeSet;

use serde_json::Value;

use super::{Choice, Format, Keys};

const INTRODUCTION: &str = "# Scenario reference\n\n\
    Every key of a [scenario](scenarios.md). `tidegate schema --markdown` writes this page from the code.\n";

impl Format {
    /// The page's text.
    pub fn markdown(&self) -> String {
        let mut page = format!("{INTRODUCTION}\n## Values\n\n| Value | Written as |\n|---|---|\n");
        let mut values: Vec<_> = self.values.iter().filter(|(_, schema)| words(schema).is_none()).collect();
        values.sort_by_key(|(name, _)| *name);
        for (name, schema) in values {
            page += &format!("| {name} | {} |\n", text(&schema["description"]));
        }
        page += &self.section("## Top level", &self.header);
        page += &self.choice("[topology]", &self.topology, |kind| format!("`kind = \"{kind}\"`"));
        page += &self.section("## `[switch]`", &self.switch);
        page += &self.section("## `[host]`", &self.host);
        page += &self.choice("[transport]", &self.transport, |kind| format!("`[transport.{kind}]`"));
        page += &self.section("### `[transport.mptcp.defences]`", &self.defences);
        page += &self.choice("[[traffic]]", &self.traffic, |kind| format!("`kind = \"{kind}\"`"));
        page += &self.section("### A `size` from a file", &self.size_file);
        let inner = |(path, keys): &(&str, Keys)| self.section(&format!("### `{path}`"), keys);
        page += &self.section("## `[sharing]`", &self.sharing);
        page.extend(self.inner[..2].iter().map(inner));
        page += &self.section("## `[[tenant]]`", &self.tenant);
        page.extend(self.inner[2..].iter().map(inner));
        page += &self.section("## `[[event]]`", &self.event);
        page += &self.section("### An arbitrator", &self.outage);
        page += &self.section("### A weight", &self.reweigh);
        page += &self.section("## `[[observer]]`", &self.observer[0]);
        page += &self.section("### `[[observer.step]]`", &self.observer[1]);
        page += &self.section("## `[probe]`", &self.probe);
        page + &self.section("## `[sweep]`", &self.sweep)
    }

    fn choice(&self, title: &str, choice: &Choice, subtitle: fn(&str) -> String) -> String {
        let kinds =
            choice.kinds.iter().map(|(kind, keys)| self.section(&format!("### {}", subtitle(kind)), keys));
        self.section(&format!("## `{title}`"), &choice.common) + &kinds.collect::<String>()
    }

    fn section(&self, heading: &str, keys: &Keys) -> String {
        let row = |(key, schema): (&String, &Value)| {
            let default = match &schema["default"] {
                _ if keys.required.contains(&key.as_str().into()) => "required".into(),
                Value::Null | Value::Object(_) => String::new(),
                default => format!("`{default}`"),
            };
            let choices = self.resolve(schema)["oneOf"].as_array().into_iter().flatten();
            let choices = choices
                .filter_map(|word| Some(format!(" `{}`: {}", word["const"], word["description"].as_str()?)));
            let meaning = text(&schema["description"]).to_owned() + &choices.collect::<String>();
            format!("| `{key}` | {} | {default} | {meaning} |\n", self.kind_of(schema))
        };
        let rows: String = keys.each.iter().map(row).collect();
        let header =
            if rows.is_empty() { "" } else { "\n| Key | Value | Default | Meaning |\n|---|---|---|---|\n" };
        format!("\n{heading}\n\n{}\n{header}{rows}", keys.about)
    }

    fn resolve<'a>(&'a self, schema: &'a Value) -> &'a Value {
        name(schema).and_then(|name| self.values.get(name)).unwrap_or(schema)
    }

    /// What a key takes, in a few words.
    fn kind_of(&self, schema: &Value) -> String {
        if let Some(words) = words(self.resolve(schema)) {
            return words;
        }
        if let Some(name) = name(schema).filter(|&name| self.values.contains_key(name)) {
            return name.into();
        }
        if let Some(options) = schema["anyOf"].as_array() {
            let mut seen = BTreeSet::new();
            let kinds =
                options.iter().map(|option| self.kind_of(option)).filter(|kind| seen.insert(kind.clone()));
            return kinds.collect::<Vec<_>>().join(" or ");
        }
        match text(schema["type"].get(0).unwrap_or(&schema["type"])) {
            "integer" => "whole number",
            "array" => "list",
            "object" => "table",
            "string" => "text",
            other => other,
        }
        .into()
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn name(schema: &Value) -> Option<&str> {
    schema["$ref"].as_str()?.rsplit('/').next()
}

/// The words that a value may be, if it can be nothing else.
fn words(schema: &Value) -> Option<String> {
    let described = || schema["oneOf"].as_array()?.iter().map(|word| word.get("const").cloned()).collect();
    let words: Vec<Value> = schema["enum"].as_array().cloned().or_else(described)?;
    Some(words.iter().map(|word| format!("`{word}`")).collect::<Vec<_>>().join(", "))
}
