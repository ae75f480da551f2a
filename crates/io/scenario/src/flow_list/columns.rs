//! What a flow list's columns mean, and reading their cells.

use std::borrow::Cow;

use tidegate_traffic::{Arrival, MAX_FLOW_BYTES};
use tidegate_units::{Bytes, DecimalError, Time, scale_decimal};

use super::{Numbers, Rows};
use crate::error::{Error, closest, split_fix};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Field {
    Src,
    Dst,
    Bytes,
    Start,
    Deadline,
}

const EXPECTED: [&str; 5] = ["src", "dst", "bytes", "start_ns", "deadline_ns"];

#[derive(Clone, Copy)]
struct Column {
    index: usize,
    /// The worth of a bare number in bytes or picoseconds, if the header names a unit.
    scale: Option<u64>,
}

/// The field that a header names, whatever its case and punctuation, and the worth of its unit.
pub(super) fn recognise(header: &str) -> Option<(Field, Option<u64>)> {
    let name: String = header.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
    let time = |field, unit: &str| match unit.strip_prefix("time").unwrap_or(unit) {
        "" => Some((field, None)),
        unit => format!("1{unit}")
            .parse()
            .ok()
            .filter(|_| !unit.starts_with(char::is_numeric))
            .map(|Time(scale)| (field, Some(scale))),
    };
    match name.as_str() {
        "src" | "source" => Some((Field::Src, Some(1))),
        "dst" | "dest" | "destination" => Some((Field::Dst, Some(1))),
        "bytes" | "sizebytes" => Some((Field::Bytes, Some(1))),
        "size" => Some((Field::Bytes, None)),
        _ => match (name.strip_prefix("start"), name.strip_prefix("deadline")) {
            (Some(unit), _) => time(Field::Start, unit),
            (_, Some(unit)) => time(Field::Deadline, unit),
            _ => None,
        },
    }
}

pub(super) struct Columns {
    /// By [`Field`].
    found: [Option<Column>; 5],
    headers: Vec<String>,
    hosts: u32,
    pub ignored: Vec<String>,
}

impl Columns {
    /// Reads the header, on which `rows` stands.
    pub fn new(rows: &dyn Rows, hosts: u32) -> Result<Self, Error> {
        let headers: Vec<_> = (0..rows.width()).map(|index| rows.cell(index).to_string()).collect();
        let (mut found, mut ignored) = ([None; 5], Vec::new());
        for (index, header) in headers.iter().enumerate() {
            match recognise(header) {
                Some((field, scale)) if found[field as usize].replace(Column { index, scale }).is_some() => {
                    let problem = format!("two columns could be {}", EXPECTED[field as usize]);
                    return Err(Error::new(rows.place(Some(index)), problem, "rename or remove one"));
                }
                None if !header.is_empty() => ignored.push(header.clone()),
                _ => {}
            }
        }
        // Flows without a start all start at once, unless some other column may have been meant for it.
        let required = if ignored.is_empty() { 3 } else { 4 };
        if let Some(name) = (0..required).find(|&field| found[field].is_none()).map(|field| EXPECTED[field]) {
            let meant = headers
                .iter()
                .position(|header| recognise(header).is_none() && closest(header, [name]).is_some());
            let fix = "the header names src, dst, bytes and start_ns (or start_us, start_ms, start_s)";
            return Err(Error::new(rows.place(meant), format!("there is no column {name}"), fix));
        }
        Ok(Self { found, headers, hosts, ignored })
    }

    /// Reads the row on which `rows` stands.
    pub fn flow(&self, rows: &dyn Rows) -> Result<Arrival, Error> {
        if let Some(extra) = (self.headers.len()..rows.width()).find(|&index| !rows.cell(index).is_empty()) {
            let fix = "check for a stray separator, or a comma inside a number";
            return Err(Error::new(rows.place(Some(extra)), "this row has more cells than the header", fix));
        }
        let value = |field: Field| {
            let Some(column) = self.found[field as usize] else { return Ok(None) };
            self.read_cell(field, column, rows).map_err(|message| {
                let (problem, fix) = split_fix(&message);
                Error::new(
                    rows.place(Some(column.index)),
                    format!("{}: {problem}", self.headers[column.index]),
                    fix,
                )
            })
        };
        let (src, dst) = (value(Field::Src)?.unwrap_or(0) as u32, value(Field::Dst)?.unwrap_or(0) as u32);
        if src == dst {
            return Err(Error::new(
                rows.place(None),
                format!("host {src} sends to itself"),
                "change src or dst, or remove the row",
            ));
        }
        let (bytes, start, deadline) = (value(Field::Bytes)?, value(Field::Start)?, value(Field::Deadline)?);
        Ok(Arrival {
            src,
            dst,
            bytes,
            start: Time(start.unwrap_or(0)),
            deadline: deadline.map(Time),
            ..Arrival::default()
        })
    }

    fn read_cell(&self, field: Field, column: Column, rows: &dyn Rows) -> Result<Option<u64>, String> {
        let (text, is_time) = (rows.cell(column.index), matches!(field, Field::Start | Field::Deadline));
        // R and pandas write a missing value as NA or NaN.
        if matches!(text, "" | "NA" | "NaN" | "nan") {
            return if field == Field::Deadline {
                Ok(None)
            } else {
                Err("the cell is empty; fill it in, or remove the row".into())
            };
        }
        let number = plain_number(text, is_time, rows.numbers())?;
        let value = match (scale_decimal(&number, column.scale.unwrap_or(1)), column.scale) {
            (Ok((0, true)), _) => 0,
            (Ok(_), None) => {
                let named = if is_time { "its unit, as in start_us" } else { "its unit: bytes" };
                return Err(format!("{text} has no unit; name the column for {named}"));
            }
            (Ok((value, is_whole)), _) if is_whole || is_time => value,
            (Ok(_), _) => return Err(format!("{text} is not a whole number; round it")),
            (Err(DecimalError::Negative), _) => return Err(format!("{text} is negative; use 0 or more")),
            (Err(DecimalError::TooLarge), _) => u64::MAX,
            (Err(DecimalError::Malformed), _) => match field {
                Field::Src | Field::Dst => return Err(format!("{text:?} is not a host; write its number")),
                Field::Bytes => number.parse::<Bytes>()?.0,
                Field::Start | Field::Deadline => number.parse::<Time>()?.0,
            },
        };
        match field {
            Field::Src | Field::Dst if value >= self.hosts.into() => {
                Err(format!("host {text} is out of range; the hosts are 0 to {}", self.hosts - 1))
            }
            Field::Bytes if !(1..=MAX_FLOW_BYTES).contains(&value) => {
                Err(format!("a flow cannot have {text} bytes; use 1B to {}", Bytes(MAX_FLOW_BYTES)))
            }
            Field::Start | Field::Deadline if value > Time::LIMIT.0 => Err(format!(
                "{text} is past the limit of 30 days; count times from the start of the run, and check their unit"
            )),
            _ => Ok(Some(value)),
        }
    }
}

/// The text with a decimal point, unless its separators could mean two things.
fn plain_number(text: &str, may_have_fraction: bool, numbers: Numbers) -> Result<Cow<'_, str>, String> {
    let Some((whole, rest)) = text.split_once(['.', ',']).filter(|_| numbers != Numbers::Exact) else {
        return Ok(text.into());
    };
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    let looks_grouped = digits == 3
        && (1..=3).contains(&whole.len())
        && !whole.starts_with('0')
        && !rest.contains(['e', 'E']);
    let (has_comma, decimal_commas) = (text.contains(','), numbers == Numbers::EitherMark);
    let is_surely_decimal = !has_comma && !decimal_commas && (may_have_fraction || digits < rest.len());
    if rest.contains(['.', ',']) || (looks_grouped && !is_surely_decimal) || (has_comma && !decimal_commas) {
        return Err(format!(
            "{text} is ambiguous: its separator may mark thousands or decimals; \
             save numbers without thousands separators, and fractions with commas between columns"
        ));
    }
    Ok(text.replace(',', ".").into())
}
