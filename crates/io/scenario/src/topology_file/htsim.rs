//! htsim's fat trees: a header, and then a block of `Key value` lines for each tier.

use std::collections::HashMap;

use tidegate_fabric::topology::{Blueprint, Cable, MAX_HOSTS, Preset};
use tidegate_units::{QueueSize, Rate, Time};

use super::{Draft, attributes};
use crate::error::{Error, Place, suggest};
use crate::text::Lines;

const HEADER_KEYS: [&str; 4] = ["nodes", "tiers", "podsize", "tier"];
const TIER_KEYS: [&str; 10] = [
    "tier",
    "downlink_speed_gbps",
    "downlink_latency_ns",
    "switch_latency_ns",
    "radix_down",
    "radix_up",
    "bundle",
    "oversubscribed",
    "queue_down",
    "queue_up",
];

/// The header, or one tier's lines. Each value is in bits per second, picoseconds or ones.
struct Block {
    name: String,
    place: Place,
    values: HashMap<String, (u64, Place)>,
}

impl Block {
    fn get(&self, key: &str) -> Option<u64> {
        self.values.get(key).map(|(value, _)| *value)
    }

    fn require(&self, key: &str) -> Result<u64, Error> {
        self.get(key)
            .ok_or_else(|| self.error(key, format!("{} has no {key}", self.name), "add a line for it"))
    }

    /// How many links join two switches, one of this tier and one below.
    fn bundle(&self) -> u64 {
        self.get("bundle").unwrap_or(1)
    }

    /// How many times `part`, which is `what`, goes into the value of `key`.
    fn divide(&self, key: &str, part: u64, what: &str) -> Result<u64, Error> {
        let whole = self.require(key)?;
        if whole.is_multiple_of(part) {
            return Ok(whole / part);
        }
        Err(self.error(
            key,
            format!("{key} is not a multiple of {what}, which is {part}"),
            "change one of the two",
        ))
    }

    fn error(&self, key: &str, problem: impl Into<String>, fix: impl Into<String>) -> Error {
        Error::new(self.values.get(key).map_or(&self.place, |(_, place)| place).clone(), problem, fix)
    }
}

/// One tier of switches, in groups that have the same hosts below.
#[derive(Clone, Copy)]
struct Level {
    groups: u64,
    width: u64,
    bundle: u64,
    /// Groups of the level below in each of its own.
    children: u64,
}

pub(super) fn read(draft: &mut Draft) -> Result<(), Error> {
    let (header, tiers) = blocks(&mut draft.lines)?;
    let hosts = header.require("nodes")?;
    let levels = levels(&header, &tiers)?;
    let links_below =
        |level: &Level| (level.groups * level.children * level.bundle) as f64 * level.width as f64;
    let links: f64 = levels.iter().map(links_below).sum();
    Blueprint::check_size(hosts as f64, links)
        .map_err(|invalid| header.error("nodes", invalid.problem, invalid.fix))?;
    draft.check_links(links as u64)?;

    let graph = &mut draft.graph;
    graph.is_host = vec![true; hosts as usize];
    let (mut first_below, mut width_below) = (0, 1);
    for (tier, &Level { groups, width, bundle, children }) in tiers.iter().zip(&levels) {
        let rate = Some(Rate(tier.require("downlink_speed_gbps")?));
        let delay = Some(Time(tier.require("downlink_latency_ns")?));
        let first = graph.is_host.len() as u64;
        for switch in 0..groups * width {
            for child in 0..children {
                let below =
                    first_below + (switch / width * children + child) * width_below + switch % width_below;
                let cable = Cable { ends: [below as u32, (first + switch) as u32], rate, delay };
                graph.cables.extend(std::iter::repeat_n(cable, bundle as usize));
            }
            graph.is_host.push(false);
        }
        graph.presets.push(preset(tier)?);
        (first_below, width_below) = (first, width);
    }
    let top = &tiers[tiers.len() - 1];
    let unused = ["radix_up", "queue_up"].into_iter().filter(|key| top.get(key).is_some());
    draft
        .remarks
        .extend(unused.map(|key| format!("ignored the {key} of {}, which has no uplinks", top.name)));
    Ok(())
}

/// The header, and the tiers from the racks up.
fn blocks(lines: &mut Lines) -> Result<(Block, Vec<Block>), Error> {
    let block = |name, place| Block { name, place, values: HashMap::new() };
    let mut header = block("the header".into(), lines.place(None));
    let (mut tiers, mut current) = ([None, None, None], None);
    while lines.advance()? {
        let key = lines.cell(0).to_lowercase();
        let known = if current.is_some() { &TIER_KEYS[..] } else { &HEADER_KEYS[..] };
        if !known.contains(&key.as_str()) {
            let is_title = current.is_none() && header.values.is_empty();
            if is_title {
                continue;
            }
            return Err(lines.error(Some(0), "unknown key", suggest(&key, known)));
        }
        lines.expect_form(&format!("{} VALUE", lines.cell(0)))?;
        if key == "tier" {
            let index = lines.whole(1, "tier")?;
            let fix = || "number the tiers from 0, and set Tiers to 2 or 3";
            let slot = tiers
                .get_mut(index as usize)
                .filter(|_| header.get("tiers").is_none_or(|count| index < count));
            let slot =
                slot.ok_or_else(|| lines.error(Some(1), format!("there is no tier {index}"), fix()))?;
            current = Some(slot.get_or_insert(block(format!("tier {index}"), lines.place(None))));
            continue;
        }
        let entry = (value(lines, &key)?, lines.place(Some(1)));
        if current.as_deref_mut().unwrap_or(&mut header).values.insert(key, entry).is_some() {
            return Err(lines.error(Some(0), "this is given twice", "remove one"));
        }
    }
    let count = header.require("tiers")?;
    if !(2..=3).contains(&count) {
        return Err(header.error("tiers", format!("htsim has no trees of {count} tiers"), "use 2 or 3"));
    }
    let missing = |index| header.error("tiers", format!("tier {index} is missing"), "add a block for it");
    let tiers = (0..count)
        .zip(tiers)
        .map(|(index, tier)| tier.ok_or_else(|| missing(index)))
        .collect::<Result<_, _>>()?;
    Ok((header, tiers))
}

fn value(lines: &Lines, key: &str) -> Result<u64, Error> {
    let most = match key {
        "downlink_speed_gbps" => {
            return Ok(lines.parse(1, key, |text, numbers| attributes::rate(text, Some("Gbps"), numbers))?.0);
        }
        "downlink_latency_ns" | "switch_latency_ns" => {
            return Ok(lines.parse(1, key, |text, numbers| attributes::delay(text, Some("ns"), numbers))?.0);
        }
        "queue_down" | "queue_up" => tidegate_fabric::port::MAX_BUFFER_BYTES,
        _ => MAX_HOSTS.into(),
    };
    match lines.whole(1, key)? {
        value if (1..=most).contains(&value) => Ok(value),
        value => {
            Err(lines.error(Some(1), format!("{key}: {value} is out of range"), format!("use 1 to {most}")))
        }
    }
}

/// Works out how many switches the radixes make, and checks that the rest agrees.
fn levels(header: &Block, tiers: &[Block]) -> Result<Vec<Level>, Error> {
    if tiers[0].bundle() > 1 {
        return Err(tiers[0].error(
            "bundle",
            "bundles at hosts are not modelled",
            "leave each host one link, or list the links in an edge list",
        ));
    }
    let rack = tiers[0].require("radix_down")?;
    let pods = header.divide("nodes", header.require("podsize")?, "podsize")?;
    let racks_per_pod = header.divide("podsize", rack, "tier 0's radix_down")?;
    if tiers.len() == 2 && pods > 1 {
        let fix = "make Podsize equal to Nodes, or add a third tier";
        return Err(header.error("podsize", "nothing joins the pods", fix));
    }
    let mut levels = vec![Level { groups: pods * racks_per_pod, width: 1, bundle: 1, children: rack }];
    for (pair, children) in tiers.windows(2).zip([racks_per_pod, pods]) {
        let (lower, upper, below) = (&pair[0], &pair[1], levels[levels.len() - 1]);
        let parents = lower.divide("radix_up", upper.bundle(), "the bundle of the tier above")?;
        let (radix, bundle) = (upper.require("radix_down")?, upper.bundle());
        if radix != children * bundle {
            let problem =
                format!("{radix} ports do not fit {children} switches below and a bundle of {bundle}");
            return Err(upper.error(
                "radix_down",
                problem,
                format!("use {}, or change Bundle", children * bundle),
            ));
        }
        check_oversubscription(lower, upper)?;
        levels.push(Level {
            groups: below.groups / children,
            width: below.width * parents,
            bundle,
            children,
        });
    }
    Ok(levels)
}

/// The radixes say it all. htsim compares this key with the ratio of ports in one place, and of rates in another.
fn check_oversubscription(lower: &Block, upper: &Block) -> Result<(), Error> {
    let Some(stated) = lower.get("oversubscribed") else { return Ok(()) };
    let ratio = |a: u64, b: u64| a as f64 / b as f64;
    let ports = ratio(lower.require("radix_down")?, lower.require("radix_up")?);
    let rates = ports * ratio(lower.require("downlink_speed_gbps")?, upper.require("downlink_speed_gbps")?);
    if [ports, rates].iter().any(|ratio| (ratio - stated as f64).abs() < 1e-9) {
        return Ok(());
    }
    let problem = format!("the radixes and speeds make the oversubscription {rates}");
    Err(lower.error("oversubscribed", problem, "change them, or remove this line"))
}

fn preset(tier: &Block) -> Result<Preset, Error> {
    let (down, up) = (tier.get("queue_down"), tier.get("queue_up"));
    if down != up && tier.get("radix_up").is_some() {
        let key = if up.is_some() { "queue_up" } else { "queue_down" };
        let fix = "give Queue_Up and Queue_Down the same value, or set the buffer by rate in [switch]";
        return Err(tier.error(key, "a switch's buffers cannot differ by direction", fix));
    }
    Ok(Preset { latency: tier.get("switch_latency_ns").map(Time), buffer: down.map(QueueSize::Bytes) })
}
