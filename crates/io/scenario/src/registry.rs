//! The names that a scenario may use for congestion controls and traffic patterns.

use std::sync::Arc;

use tidegate_congestion::{Algorithm, Factory};
use tidegate_traffic::Plan;
use tidegate_traffic::pattern::{self, Context, Pattern};
use toml::Table;

use crate::error::Error;
use crate::section::{Section, to_table};

type ReadAlgorithm = fn(&mut Section<'_>) -> Result<(Arc<dyn Factory>, Table), Error>;
type ReadPattern = fn(&mut Section<'_>, &Context<'_>) -> Result<(Plan, Table), Error>;

pub(crate) struct AlgorithmEntry {
    pub name: &'static str,
    pub ecn: bool,
    /// Returns the algorithm and its resolved parameters.
    pub read: ReadAlgorithm,
}

/// The built-in mechanisms, and any that a program adds.
pub struct Registry {
    pub(crate) algorithms: Vec<AlgorithmEntry>,
    pub(crate) patterns: Vec<(&'static str, ReadPattern)>,
}

impl Default for Registry {
    fn default() -> Self {
        let mut registry = Self { algorithms: Vec::new(), patterns: Vec::new() };
        tidegate_congestion::register_builtins(&mut registry);
        pattern::register_builtins(&mut registry);
        registry
    }
}

impl Registry {
    /// Adds a congestion control, in place of any other of its name. Scenarios choose it with
    /// `transport.kind` and set its parameters in `[transport.NAME]`.
    pub fn with_algorithm<A: Algorithm>(mut self) -> Self {
        tidegate_congestion::Registrar::register::<A>(&mut self);
        self
    }

    /// Adds a traffic pattern, in place of any other of its kind.
    pub fn with_pattern<P: Pattern>(mut self) -> Self {
        pattern::Registrar::register::<P>(&mut self);
        self
    }
}

impl tidegate_congestion::Registrar for Registry {
    fn register<A: Algorithm>(&mut self) {
        let read: ReadAlgorithm = |section| {
            let parameters: A = section.rest()?;
            parameters.check().map_err(|invalid| section.invalid(invalid))?;
            let resolved = to_table(&parameters);
            Ok((Arc::new(parameters), resolved))
        };
        self.algorithms.retain(|entry| entry.name != A::NAME);
        self.algorithms.push(AlgorithmEntry { name: A::NAME, ecn: A::ECN, read });
    }
}

impl pattern::Registrar for Registry {
    fn register<P: Pattern>(&mut self) {
        let read: ReadPattern = |section, context| {
            let settings: P = section.rest()?;
            Ok((settings.plan(context).map_err(|invalid| section.invalid(invalid))?, to_table(&settings)))
        };
        self.patterns.retain(|(kind, _)| *kind != P::KIND);
        self.patterns.push((P::KIND, read));
    }
}
