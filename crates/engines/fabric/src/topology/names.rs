//! What nodes are called: by tier and number, and in the topology's file.

use tidegate_units::Invalid;

use super::Topology;

impl Topology {
    /// A node's name, such as "host-3" or "core-0".
    pub fn name(&self, node: u32) -> String {
        let tier = &self.tiers[self.tier_of(node)];
        format!("{}-{}", tier.name, node - tier.nodes.start)
    }

    /// The node with this name.
    pub fn find(&self, name: &str) -> Option<u32> {
        let (tier, index) = name.rsplit_once('-')?;
        let tier = self.tiers.iter().find(|known| known.name == tier)?;
        tier.nodes.clone().nth(index.parse().ok()?)
    }

    /// What the topology's file calls each node. Empty unless it names them.
    pub fn labels(&self) -> &[String] {
        &self.labels
    }

    /// The node that a scenario means by a name or a label, or by `@` and a label. If it could be two, the
    /// error blames `key`.
    pub fn look_up(&self, key: &str, name: &str) -> Result<Option<u32>, Invalid> {
        let label = name.strip_prefix('@').unwrap_or(name);
        let labelled = self.labels.iter().position(|known| known == label).map(|node| node as u32);
        match (self.find(name), labelled) {
            (Some(named), Some(labelled)) if named != labelled => {
                let problem =
                    format!("{name} could be {} or {}", self.describe(named), self.describe(labelled));
                let fix =
                    format!("use the file's name, as in \"@{}\" or \"@{name}\"", self.labels[named as usize]);
                Err(Invalid::new(key, problem, fix))
            }
            (named, labelled) => Ok(named.or(labelled)),
        }
    }

    /// A node's name and any label, for a message.
    pub(crate) fn describe(&self, node: u32) -> String {
        let name = self.name(node);
        self.labels.get(node as usize).map_or(name.clone(), |label| format!("{name} (the file's {label})"))
    }

    /// The node that the setting `key` names, or an error that says which there are.
    pub fn require(&self, key: &str, name: &str) -> Result<u32, Invalid> {
        self.look_up(key, name)?.ok_or_else(|| {
            let names =
                self.tiers().iter().map(|tier| format!("{0}-0 to {0}-{1}", tier.name, tier.nodes.len() - 1));
            let others = if self.labels().is_empty() { "" } else { ", or as the topology's file names them" };
            let fix = format!("the nodes are {}{others}", names.collect::<Vec<_>>().join(", "));
            Invalid::new(key, format!("there is no node {name:?}"), fix)
        })
    }
}
