//! The error that a mechanism gives for a setting it cannot use.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

/// A setting that cannot be used. The caller knows which file and line the key stands on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invalid {
    /// The setting's name within its section; dots reach into nested tables.
    pub key: String,
    /// What is wrong.
    pub problem: String,
    /// What to write instead.
    pub fix: String,
}

impl Invalid {
    /// Describes a bad setting and its remedy.
    pub fn new(key: impl Into<String>, problem: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { key: key.into(), problem: problem.into(), fix: fix.into() }
    }

    /// Checks that `value` lies in `range`.
    pub fn unless_within<T: PartialOrd + Display>(
        key: &str,
        value: T,
        range: RangeInclusive<T>,
    ) -> Result<(), Self> {
        if range.contains(&value) {
            return Ok(());
        }
        let fix = format!("use a value from {} to {}", range.start(), range.end());
        Err(Self::new(key, format!("{value} is out of range"), fix))
    }
}

impl Display for Invalid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}; {}", self.key, self.problem, self.fix)
    }
}

impl std::error::Error for Invalid {}
