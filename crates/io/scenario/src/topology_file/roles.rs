//! The nodes of an edge list: their order, and which of them are hosts.

use std::collections::HashMap;

use tidegate_fabric::topology::{Blueprint, Cable, Graph, MAX_HOSTS};
use tidegate_units::{Invalid, Rate};

use super::Draft;
use crate::error::Error;
use crate::section::Section;

const MAX_NAME_CHARS: usize = 200;

/// The names that have been seen, numbered as they came.
#[derive(Default)]
pub(super) struct Names {
    labels: Vec<String>,
    /// By what is left of a name when ways of saving it are set aside.
    numbers: HashMap<String, u32>,
}

impl Names {
    pub fn number(&mut self, name: &str) -> Result<u32, String> {
        let plain = name.strip_suffix(".0").filter(|id| id.parse::<u64>().is_ok()).unwrap_or(name);
        let key = plain.to_lowercase();
        if let Some(&number) = self.numbers.get(&key) {
            let known = &self.labels[number as usize];
            return if known == plain {
                Ok(number)
            } else {
                Err(format!("{name} may or may not be {known}; spell each node one way"))
            };
        }
        if name.chars().count() > MAX_NAME_CHARS || name.contains(char::is_control) || name.starts_with('#') {
            return Err(format!(
                "this is no name; use 1 to {MAX_NAME_CHARS} printable characters, without a leading #"
            ));
        }
        if name.parse::<Rate>().is_ok() {
            return Err(format!("{name} is a rate; name both ends first, and use one separator throughout"));
        }
        self.numbers.insert(key, self.labels.len() as u32);
        self.labels.push(plain.into());
        Ok(self.labels.len() as u32 - 1)
    }

    pub fn has(&self, name: &str) -> bool {
        self.numbers.contains_key(&name.to_lowercase())
    }

    /// Renumbers the graph's nodes in order of their names, so that the order of rows makes no difference.
    pub fn label(self, graph: &mut Graph) {
        let mut nodes: Vec<_> = self.labels.into_iter().enumerate().collect();
        nodes.sort_by_cached_key(|(_, label)| (natural(label), label.to_lowercase()));
        let mut numbers = vec![0; nodes.len()];
        (0..).zip(&nodes).for_each(|(new, &(old, _))| numbers[old] = new);
        graph.cables.iter_mut().for_each(|cable| cable.ends = cable.ends.map(|end| numbers[end as usize]));
        graph.labels = nodes.into_iter().map(|(_, label)| label).collect();
    }
}

/// Sorts h2 before h10, by putting each number's length before it.
fn natural(name: &str) -> Vec<u8> {
    let mut key = Vec::new();
    for run in name.to_lowercase().as_bytes().chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()) {
        let zeros = run.iter().take_while(|&&byte| byte == b'0').count();
        if run[0].is_ascii_digit() {
            key.extend([b'0', (run.len() - zeros) as u8]);
        }
        key.extend(&run[zeros..]);
    }
    key
}

/// Which nodes are hosts.
pub(super) enum Roles {
    /// Those with one link.
    ByLinks,
    /// Those whose names match, with `*` for any text.
    ByName(String),
    /// None: every node is a switch, and gets this many.
    Added(u32),
}

impl Roles {
    pub fn new(
        section: &Section<'_>,
        hosts: Option<String>,
        hosts_per_switch: Option<u32>,
    ) -> Result<Self, Error> {
        match (hosts, hosts_per_switch) {
            (None, None) => Ok(Self::ByLinks),
            (Some(pattern), None) => Ok(Self::ByName(pattern)),
            (None, Some(count)) => Invalid::unless_within("hosts_per_switch", count, 1..=MAX_HOSTS)
                .map(|()| Self::Added(count))
                .map_err(|invalid| section.invalid(invalid)),
            _ => Err(section.error(
                "hosts",
                "with hosts_per_switch the file has only switches",
                "remove one of the two keys",
            )),
        }
    }

    pub fn assign(&self, draft: &mut Draft, section: &Section<'_>) -> Result<(), Error> {
        let graph = &mut draft.graph;
        match self {
            Self::ByLinks => {
                let mut links = vec![0u32; graph.labels.len()];
                graph.cables.iter().flat_map(|cable| cable.ends).for_each(|end| links[end as usize] += 1);
                graph.is_host = links.iter().map(|&links| links == 1).collect();
                if !graph.is_host.contains(&true) {
                    let problem = "no node has just one link, so it is unclear which are hosts";
                    let fix = "name them, as in hosts = \"h*\"; or if the file lists only switches, add hosts_per_switch = 4";
                    return Err(section.error("path", problem, fix));
                }
                check_names(draft)
            }
            Self::ByName(pattern) => {
                let pattern = pattern.to_lowercase();
                graph.is_host =
                    graph.labels.iter().map(|label| matches(&pattern, &label.to_lowercase())).collect();
                let fix = || {
                    format!(
                        "the nodes run from {} to {}; write * for any text",
                        graph.labels[0],
                        graph.labels[graph.labels.len() - 1]
                    )
                };
                if graph.is_host.contains(&true) {
                    Ok(())
                } else {
                    Err(section.error("hosts", "no node has such a name", fix()))
                }
            }
            &Self::Added(count) => {
                let switches = graph.labels.len() as u32;
                let hosts = u64::from(switches) * u64::from(count);
                Blueprint::check_size(hosts as f64, (hosts + graph.cables.len() as u64) as f64)
                    .map_err(|invalid| section.error("hosts_per_switch", invalid.problem, invalid.fix))?;
                graph.is_host = vec![false; switches as usize];
                for host in 0..hosts as u32 {
                    let switch = host / count;
                    graph.cables.push(Cable { ends: [switches + host, switch], rate: None, delay: None });
                    graph.labels.push(format!("{}/{host}", graph.labels[switch as usize]));
                    graph.is_host.push(true);
                }
                Ok(())
            }
        }
    }
}

/// Where names tell kinds of node apart, a multi-homed host must not pass for a switch, nor a stub for a host.
fn check_names(draft: &Draft) -> Result<(), Error> {
    let Graph { labels, is_host, cables, .. } = &draft.graph;
    // For each name without its numbers, the first switch and the first host.
    let mut kinds = HashMap::<_, [Option<usize>; 2]>::new();
    for (node, label) in labels.iter().enumerate() {
        let stem = label.to_lowercase().replace(|c: char| c.is_ascii_digit(), "");
        kinds.entry(stem).or_default()[usize::from(is_host[node])].get_or_insert(node);
    }
    let mixed = kinds.values().filter_map(|&[switch, host]| switch.zip(host)).min();
    let Some((switch, host)) = mixed.filter(|_| kinds.len() > 1) else { return Ok(()) };
    let cable = cables.iter().rposition(|cable| cable.ends.contains(&(switch as u32))).unwrap_or(0);
    Err(Error::new(
        draft.lines.place_of(draft.cable_lines[cable]),
        format!(
            "{} has several links and {} has one, so it is unclear which nodes are hosts",
            labels[switch], labels[host]
        ),
        "name the hosts beside the path, as in hosts = \"h*\"",
    ))
}

fn matches(pattern: &str, name: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return pattern == name };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inside = name.strip_prefix(start).and_then(|name| name.strip_suffix(end));
    inside
        .and_then(|inside| middle.split('*').try_fold(inside, |left, part| Some(left.split_once(part)?.1)))
        .is_some()
}
