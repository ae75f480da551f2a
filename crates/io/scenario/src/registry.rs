//! The names that a scenario may use for transports and traffic patterns.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tidegate_congestion::{Algorithm, Factory};
use tidegate_traffic::Plan;
use tidegate_traffic::pattern::{self, Context, Pattern};
use tidegate_transport::Steering;
use tidegate_transport::scheme::{self, Scheme};
use tidegate_units::Invalid;
use toml::{Table, Value};

use crate::error::Error;
use crate::schema::{Describe, any_keys};
use crate::section::{Section, to_table};
use crate::sections::transport::{MPTCP, UDP};

type ReadAlgorithm = Box<dyn Fn(&mut Section<'_>) -> Result<(Steering, Table), Error> + Send + Sync>;
type ReadPattern = fn(&mut Section<'_>, &Context<'_>) -> Result<(Plan, Table), Error>;

pub(crate) struct AlgorithmEntry {
    pub name: String,
    pub ecn: bool,
    /// Returns the algorithm and its resolved parameters.
    pub read: ReadAlgorithm,
    pub describe: Describe,
    /// Empty if its code is in the executable.
    fingerprint: String,
}

pub(crate) struct PatternEntry {
    pub kind: &'static str,
    pub read: ReadPattern,
    pub describe: Describe,
}

/// A congestion control whose code is outside the executable, such as a Python class.
pub trait Foreign: Send + Sync + 'static {
    /// The value of `transport.kind`, and the name of the table that holds the parameters.
    fn name(&self) -> String;
    /// Whether its packets are ECN-capable unless the scenario says otherwise.
    fn ecn(&self) -> bool;
    /// Changes whenever its code does.
    fn fingerprint(&self) -> String;
    /// Its parameters, with their defaults.
    fn defaults(&self) -> Table;
    /// The algorithm with these parameters, which are those of [`Foreign::defaults`] and of the same types.
    fn configure(&self, parameters: &Table) -> Result<Arc<dyn Factory>, Invalid>;
}

/// The built-in mechanisms, and any that a program adds.
pub struct Registry {
    pub(crate) algorithms: Vec<AlgorithmEntry>,
    pub(crate) patterns: Vec<PatternEntry>,
}

impl Default for Registry {
    fn default() -> Self {
        let mut registry = Self { algorithms: Vec::new(), patterns: Vec::new() };
        tidegate_congestion::register_builtins(&mut registry);
        scheme::register_builtins(&mut registry);
        pattern::register_builtins(&mut registry);
        registry
    }
}

impl Registry {
    /// Adds a congestion control, in place of any other of its name. Scenarios choose it with
    /// `transport.kind` and set its parameters in `[transport.NAME]`.
    pub fn with_algorithm<A: Algorithm>(mut self) -> Self {
        self.add_algorithm::<A>(any_keys);
        self
    }

    /// Adds a congestion control that is not written in Rust, in place of any other of its name.
    pub fn with_foreign(mut self, algorithm: impl Foreign) -> Self {
        let (name, ecn, fingerprint) = (algorithm.name(), algorithm.ecn(), algorithm.fingerprint());
        let read: ReadAlgorithm = Box::new(move |section| {
            let mut parameters = algorithm.defaults();
            for (key, value) in parameters.iter_mut() {
                let given = match value {
                    Value::Float(_) => section.take(key)?.map(Value::Float),
                    Value::Integer(_) => section.take(key)?.map(Value::Integer),
                    Value::Boolean(_) => section.take(key)?.map(Value::Boolean),
                    Value::String(_) => section.take(key)?.map(Value::String),
                    _ => section.take(key)?,
                };
                given.into_iter().for_each(|given| *value = given);
            }
            section.finish()?;
            let factory = algorithm.configure(&parameters).map_err(|invalid| section.invalid(invalid))?;
            Ok((Steering::Congestion(factory), parameters))
        });
        self.add(AlgorithmEntry { name, ecn, read, describe: any_keys, fingerprint });
        self
    }

    /// What `transport.kind` may be.
    pub fn transports(&self) -> Vec<&str> {
        self.algorithms.iter().map(|entry| entry.name.as_str()).chain([MPTCP, UDP]).collect()
    }

    /// Changes whenever the code of its mechanisms does, unless the executable does too.
    pub fn fingerprint(&self) -> String {
        self.algorithms.iter().map(|entry| entry.fingerprint.as_str()).collect()
    }

    fn add(&mut self, algorithm: AlgorithmEntry) {
        self.algorithms.retain(|entry| entry.name != algorithm.name);
        self.algorithms.push(algorithm);
    }

    /// Adds a traffic pattern, in place of any other of its kind.
    pub fn with_pattern<P: Pattern>(mut self) -> Self {
        self.add_pattern::<P>(any_keys);
        self
    }

    fn add_algorithm<A: Algorithm>(&mut self, describe: Describe) {
        let read: ReadAlgorithm = Box::new(|section| {
            let parameters: A = section.rest()?;
            parameters.check().map_err(|invalid| section.invalid(invalid))?;
            let resolved = to_table(&parameters);
            Ok((Steering::Congestion(Arc::new(parameters)), resolved))
        });
        self.add(AlgorithmEntry {
            name: A::NAME.into(),
            ecn: A::ECN,
            read,
            describe,
            fingerprint: String::new(),
        });
    }

    fn add_pattern<P: Pattern>(&mut self, describe: Describe) {
        let read: ReadPattern = |section, context| {
            let settings: P = section.rest()?;
            Ok((settings.plan(context).map_err(|invalid| section.invalid(invalid))?, to_table(&settings)))
        };
        self.patterns.retain(|entry| entry.kind != P::KIND);
        self.patterns.push(PatternEntry { kind: P::KIND, read, describe });
    }
}

impl tidegate_congestion::Registrar for Registry {
    fn register<A: Algorithm + JsonSchema>(&mut self) {
        self.add_algorithm::<A>(A::json_schema);
    }
}

impl scheme::Registrar for Registry {
    fn register<S: Scheme + Default + Serialize + DeserializeOwned + JsonSchema>(
        &mut self,
        name: &'static str,
    ) {
        let read: ReadAlgorithm = Box::new(|section| {
            let parameters: S = section.rest()?;
            parameters.check().map_err(|invalid| section.invalid(invalid))?;
            let resolved = to_table(&parameters);
            Ok((Steering::Scheme(Arc::new(parameters)), resolved))
        });
        let (ecn, describe) = (S::default().needs().ecn, S::json_schema);
        self.add(AlgorithmEntry { name: name.into(), ecn, read, describe, fingerprint: String::new() });
    }
}

impl pattern::Registrar for Registry {
    fn register<P: Pattern + JsonSchema>(&mut self) {
        self.add_pattern::<P>(P::json_schema);
    }
}
