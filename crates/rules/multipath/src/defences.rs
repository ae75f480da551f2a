//! The defences as a scenario writes them. Every combination is valid.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// How an MP_PRIO names its subflow, and what vouches for it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum Priority {
    /// By address ID, with no proof (RFC 6824). Anyone on one path can stop the others.
    AddressId,
    /// It applies only to the subflow that carries it (RFC 8684).
    #[default]
    OwnSubflow,
    /// By address ID, with a fixed badge. Anyone who has seen the badge or a join's token can use it.
    StaticBadge,
    /// By address ID, with a badge that is good once and needs secrets from two paths. Unless both ends choose it,
    /// it becomes `own-subflow`.
    KeyedBadge,
}

/// What keeps an observer of one path from watching or steering the others. The defaults are plain RFC 8684.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
pub struct Defences {
    /// How a request to make a subflow a backup (MP_PRIO) names that subflow, and what vouches for it.
    pub priority: Priority,
    /// Whether a subflow is reset when it carries an MP_PRIO that names an unknown address ID.
    pub reject_invalid_ids: bool,
    /// Whether address IDs are drawn from 1 to 255 instead of counted up. The first subflow's is always 0.
    pub random_ids: bool,
    /// Whether data sequence numbers and data ACKs are encrypted, from the first join on. Both ends must choose it.
    pub encrypt: bool,
}

impl Defences {
    /// Whether a join must exchange secrets, which RFC 8684's 32-bit nonces are too short to be.
    pub const fn has_long_joins(self) -> bool {
        self.encrypt || matches!(self.priority, Priority::KeyedBadge)
    }
}
