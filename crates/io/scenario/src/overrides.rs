//! `--set KEY=VALUE`.

use toml::{Table, Value};

use crate::error::{Error, Place, suggest};
use crate::sections::traffic::group_names;

const FLAG: &str = "--set ";
const MAX_DEPTH: usize = 16;

/// An override that has been applied.
pub(crate) struct Override {
    argument: String,
    /// With names of list entries turned into indices.
    pub path: Vec<String>,
}

impl Override {
    pub fn apply(argument: &str, root: &mut Table) -> Result<Self, Error> {
        let mut set = Self { argument: argument.into(), path: Vec::new() };
        let parts = argument
            .split_once('=')
            .map(|(key, value)| (key.trim().split('.').collect::<Vec<_>>(), value.trim()));
        let Some((segments, text)) = parts.filter(|(key, _)| key.len() <= MAX_DEPTH && !key.contains(&""))
        else {
            return Err(Error::new(
                set.place(true),
                "this is not KEY=VALUE",
                "write it like --set switch.buffer=100pkt",
            ));
        };
        let mut whole = Value::Table(std::mem::take(root));
        let mut value = &mut whole;
        for segment in segments {
            let (name, inner) = descend(value, segment.trim_matches('"'), &set.path.join("."))
                .map_err(|(problem, fix)| Error::new(set.place(true), problem, fix))?;
            set.path.push(name);
            value = inner;
        }
        *value = text.parse().unwrap_or_else(|_| Value::String(text.into()));
        if let Value::Table(table) = whole {
            *root = table;
        }
        Ok(set)
    }

    /// The key or the value, on the command line.
    pub fn place(&self, of_key: bool) -> Place {
        let text = format!("{FLAG}{}", self.argument);
        let equals = text.find('=').unwrap_or(text.len());
        let span = if of_key { FLAG.len()..equals } else { (equals + 1).min(text.len())..text.len() };
        Place::Text { origin: "command line".into(), line: 1, text, span }
    }
}

/// The part of `value` called `segment`, made if it is a missing key, and its name in a path.
fn descend<'v>(
    value: &'v mut Value,
    segment: &str,
    parent: &str,
) -> Result<(String, &'v mut Value), (String, String)> {
    match value {
        Value::Table(table) => {
            Ok((segment.into(), table.entry(segment).or_insert_with(|| Table::new().into())))
        }
        Value::Array(items) => {
            let names = group_names(items);
            let by_index = segment.parse().ok().filter(|&index| index < items.len());
            let Some(index) = by_index.or_else(|| names.iter().position(|name| name == segment)) else {
                let indices: Vec<_> = (0..items.len().min(20)).map(|index| index.to_string()).collect();
                let known: Vec<_> = names
                    .iter()
                    .chain(&indices)
                    .map(String::as_str)
                    .filter(|name| !name.is_empty())
                    .collect();
                return Err((format!("{parent} has no entry `{segment}`"), suggest(segment, &known)));
            };
            Ok((index.to_string(), &mut items[index]))
        }
        _ => Err((
            format!("{parent} is a single value and has no `{segment}`"),
            format!("set {parent} as a whole"),
        )),
    }
}
