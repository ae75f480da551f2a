//! Whose traffic is whose, and what the coordinator knows of that on the hosts' behalf.

mod cuts;
mod link_map;
mod shares;

use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use foldhash::HashSet;
use tidegate_sharing::{Control, Kind, Limit, Objective};
use tidegate_units::{Rate, Time};

pub(crate) use self::link_map::Atlas;
pub use self::shares::Shares;
pub(crate) use self::shares::{Accountant, Progress};

/// The tenants of a run.
pub struct Tenancy {
    /// Every group has one.
    pub tenants: Vec<Tenant>,
    /// Under SCC a tenant has one for each objective, and otherwise just one. They are in the order of the tenants.
    pub divisions: Vec<Division>,
    /// Each group's.
    pub division_of: Vec<u16>,
    /// Changes of weight.
    pub reweighs: Vec<Reweigh>,
    /// What enforces the weights, if anything.
    pub control: Option<Control>,
}

/// Someone who has a weight.
pub struct Tenant {
    /// Unique in a scenario.
    pub name: String,
    /// At the start. The least is about 1.
    pub weight: f64,
    /// The most that it sends from all hosts together.
    pub cap: Option<Rate>,
    /// What receivers let it send. The strictest that applies holds.
    pub limits: Vec<Restriction>,
}

/// The flows of one tenant that share an objective.
#[derive(Clone, Copy, Debug)]
pub struct Division {
    /// The tenant's index.
    pub tenant: u16,
    /// What they want.
    pub objective: Objective,
    /// Its part of the tenant's weight.
    pub part: f64,
}

/// Some receivers' limit on each of some senders. Both lists are in rising order.
pub struct Restriction {
    /// Who sets it.
    pub receivers: Vec<u32>,
    /// Whom it holds.
    pub senders: Vec<u32>,
    /// To what.
    pub limit: Limit,
}

/// A tenant gets a new weight.
#[derive(Clone, Copy, Debug)]
pub struct Reweigh {
    /// When.
    pub at: Time,
    /// The tenant's index.
    pub tenant: u16,
    /// On the scale of [`Tenant::weight`].
    pub weight: f64,
}

impl Tenancy {
    /// Whether SCC enforces the weights.
    pub fn is_stacked(&self) -> bool {
        self.control.is_some_and(|control| control.settings.kind == Kind::Scc)
    }

    /// All the divisions of one's tenant. They are next to each other.
    pub(crate) fn siblings(&self, division: u16) -> std::ops::Range<u16> {
        let tenant = self.division(division).0.tenant;
        let end = |is_before: &dyn Fn(u16) -> bool| {
            self.divisions.partition_point(|it| is_before(it.tenant)) as u16
        };
        end(&|other| other < tenant)..end(&|other| other <= tenant)
    }

    /// The division with this index, and its tenant.
    pub fn division(&self, division: u16) -> (&Division, &Tenant) {
        let division = &self.divisions[usize::from(division)];
        (division, &self.tenants[usize::from(division.tenant)])
    }
}

impl Tenant {
    pub(crate) fn limit(&self, src: u32, dst: u32) -> Limit {
        let applies =
            |it: &&Restriction| it.senders.binary_search(&src).and(it.receivers.binary_search(&dst)).is_ok();
        self.limits.iter().filter(applies).map(|it| it.limit).min().unwrap_or_default()
    }
}

/// What a tracker adds up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Topic {
    /// A division's reference weights.
    Weights(u16),
    /// A tenant's rates.
    Rates(u16),
}

/// What a cluster's manager tells every host. It changes only between windows.
pub(crate) struct Directory(RwLock<Listing>);

pub(crate) struct Listing {
    /// By tenant.
    pub weights: Vec<f64>,
    /// The hosts that each tenant has sent from, in the order that they began. They are the candidates for its trackers.
    pub sources: Vec<Vec<u32>>,
    listed: HashSet<(u16, u32)>,
}

impl Directory {
    pub fn new(tenancy: Option<&Tenancy>) -> Self {
        let weights: Vec<_> = tenancy.iter().flat_map(|it| &it.tenants).map(|tenant| tenant.weight).collect();
        Self(RwLock::new(Listing {
            sources: vec![Vec::new(); weights.len()],
            weights,
            listed: HashSet::default(),
        }))
    }

    pub fn read(&self) -> RwLockReadGuard<'_, Listing> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn set_weight(&self, tenant: u16, weight: f64) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).weights[usize::from(tenant)] = weight;
    }

    pub fn add_source(&self, tenant: u16, host: u32) {
        let mut listing = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if listing.listed.insert((tenant, host)) {
            listing.sources[usize::from(tenant)].push(host);
        }
    }
}
