//! `[[tenant]]`, `[sharing]`, and the events that change a weight.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_fabric::Network;
use tidegate_fabric::port::Ecn;
use tidegate_packet::{Division, Restriction, Reweigh, Tenancy, Tenant};
use tidegate_sharing::{Fabric, Kind, Limit, Objective, Settings};
use tidegate_traffic::HostSet;
use tidegate_units::{Invalid, Rate, Time};
use toml::Table;

use super::traffic::{Draft, MAX_GROUPS, check_name};
use crate::error::{Error, suggest};
use crate::section::{Section, put, to_table};

const MAX_LIMITS: usize = 256;

/// A tenant, which traffic groups name with `tenant`. Without any of these tables every tenant has a weight of 1. A group
/// that names none is a tenant of its own.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Declared {
    /// Names it in results and in `--set`.
    name: String,
    /// Its share of a link, against the others there.
    #[serde(default = "one")]
    weight: f64,
    /// The most that it sends from all hosts together, headers included.
    cap: Option<Rate>,
    /// How SCC divides its weight among the objectives that its groups have.
    #[serde(default)]
    divisions: Parts,
    /// What receivers let it send.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    limit: Vec<ReceiverLimit>,
}

fn one() -> f64 {
    1.0
}

/// A tenant's weight is divided in these proportions.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct Parts {
    /// For flows with deadlines.
    deadline: f64,
    /// For flows that should finish soon.
    completion: f64,
    /// For flows that want short queues.
    latency: f64,
}

impl Default for Parts {
    fn default() -> Self {
        Self { deadline: 1.0, completion: 1.0, latency: 1.0 }
    }
}

impl Parts {
    fn of(&self, objective: Objective) -> f64 {
        match objective {
            Objective::Deadline => self.deadline,
            Objective::Completion => self.completion,
            Objective::Latency => self.latency,
        }
    }
}

/// Receivers cap or block each of the tenant's senders. They say so in their feedback, so a cap takes up to a period to bite.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[schemars(inline)]
pub(crate) struct ReceiverLimit {
    /// The receivers.
    dst: HostSet,
    /// The senders; by default all.
    src: Option<HostSet>,
    /// The most from one sender to one receiver, headers included.
    rate: Option<Rate>,
    /// Whether they take nothing at all.
    #[serde(default)]
    block: bool,
}

/// With `tenant` in place of `link`, a tenant's weight changes.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct WeightEvent {
    /// When it happens.
    at: Time,
    /// The tenant's name.
    tenant: String,
    /// Its weight from then on.
    weight: f64,
}

fn check_weight(key: &str, weight: f64) -> Result<(), Invalid> {
    Invalid::unless_within(key, weight, 0.001..=1e6)
}

impl Declared {
    fn undeclared(name: &str) -> Self {
        Self { name: name.into(), weight: 1.0, cap: None, divisions: Parts::default(), limit: Vec::new() }
    }

    fn tenant(&self, hosts: u32) -> Result<Tenant, Invalid> {
        check_name("name", &self.name)?;
        check_weight("weight", self.weight)?;
        let Parts { deadline, completion, latency } = self.divisions;
        check_weight("divisions.deadline", deadline)?;
        check_weight("divisions.completion", completion)?;
        check_weight("divisions.latency", latency)?;
        if self.limit.len() > MAX_LIMITS {
            return Err(Invalid::new("limit", "there are too many", format!("give up to {MAX_LIMITS}")));
        }
        let restriction = |(index, own): (usize, &ReceiverLimit)| {
            let limit = match (own.rate, own.block) {
                (Some(rate), false) => Limit::Cap(rate),
                (None, true) => Limit::Block,
                _ => {
                    let fix = "give either rate = \"100Mbps\" or block = true";
                    return Err(Invalid::new(
                        format!("limit.{index}"),
                        "this neither just caps nor just blocks",
                        fix,
                    ));
                }
            };
            Ok(Restriction {
                receivers: own.dst.members(&format!("limit.{index}.dst"), hosts)?,
                senders: own.src.clone().unwrap_or_default().members(&format!("limit.{index}.src"), hosts)?,
                limit,
            })
        };
        let limits = self.limit.iter().enumerate().map(restriction).collect::<Result<_, _>>()?;
        Ok(Tenant { name: self.name.clone(), weight: self.weight, cap: self.cap, limits })
    }
}

/// What the scenario says of tenants, before it is set against the traffic.
pub(crate) struct Tenants<'d> {
    pub settings: Settings,
    /// Whether the scenario has `[sharing]` or `[[tenant]]`.
    is_wanted: bool,
    declared: Vec<(Declared, Section<'d>)>,
}

impl<'d> Tenants<'d> {
    pub fn read(mut sharing: Section<'d>, tenants: Vec<Section<'d>>) -> Result<Self, Error> {
        let is_wanted = !(sharing.table.is_empty() && tenants.is_empty());
        let settings: Settings = sharing.rest()?;
        settings.check().map_err(|invalid| sharing.invalid(invalid))?;
        if let Some(extra) = tenants.get(MAX_GROUPS) {
            return Err(extra.error("", "there are too many tenants", format!("give up to {MAX_GROUPS}")));
        }
        let declared = tenants.into_iter().map(|mut section| Ok((section.rest()?, section)));
        Ok(Self { settings, is_wanted, declared: declared.collect::<Result<_, Error>>()? })
    }

    /// Whether TCP leaves congestion control to its tunnel.
    pub fn defers(&self) -> bool {
        self.settings.kind == Kind::Seawall && self.settings.seawall.defer
    }

    /// Adds its tables to `resolved`.
    pub fn tenancy(
        self,
        drafts: &[Draft<'_>],
        events: &[(WeightEvent, Section<'_>)],
        (network, fabric): (&Network, Fabric),
        resolved: &mut Table,
        notes: &mut Vec<String>,
    ) -> Result<Option<Tenancy>, Error> {
        if !self.is_wanted && events.is_empty() {
            return Ok(None);
        }
        let (control, hosts) = (self.settings.control(fabric), network.topology().hosts());
        let (period, initial_rate) = control.map(|control| (control.period, control.initial_rate)).unzip();
        let settings = control.map_or(self.settings, |_| Settings { period, initial_rate, ..self.settings });
        put(resolved, "sharing", Some(settings));
        let tables: Vec<_> = self.declared.iter().map(|(declared, _)| to_table(declared)).collect();
        put(resolved, "tenant", Some(tables).filter(|tables| !tables.is_empty()));

        let (mut tenants, mut parts) = (Vec::<Tenant>::new(), Vec::new());
        for (declared, section) in &self.declared {
            if tenants.iter().any(|other| other.name == declared.name) {
                let problem = format!("two tenants are called {:?}", declared.name);
                return Err(section.error("name", problem, "give each its own name"));
            }
            tenants.push(declared.tenant(hosts).map_err(|invalid| section.invalid(invalid))?);
            parts.push(declared.divisions);
        }
        let mut wanted = Vec::new();
        for draft in drafts {
            let name = draft.tenant.as_ref().unwrap_or(&draft.name);
            if (self.declared.is_empty() || draft.tenant.is_none()) && find(&tenants, name).is_err() {
                tenants.push(
                    Declared::undeclared(name).tenant(hosts).map_err(|invalid| draft.invalid(invalid))?,
                );
                parts.push(Parts::default());
            }
            let objective =
                if self.settings.kind == Kind::Scc { draft.objective } else { Objective::Completion };
            wanted.push((find(&tenants, name).map_err(|invalid| draft.invalid(invalid))?, objective));
        }
        let reweigh = |(WeightEvent { at, tenant, weight }, section): &(WeightEvent, Section<'_>)| {
            let tenant = check_weight("weight", *weight).and(find(&tenants, tenant));
            Ok(Reweigh {
                at: *at,
                tenant: tenant.map_err(|invalid| section.invalid(invalid))?,
                weight: *weight,
            })
        };
        let reweighs = events.iter().map(reweigh).collect::<Result<_, Error>>()?;
        let (divisions, division_of) = divide(&wanted, &parts);
        let mut tenancy = Tenancy { tenants, divisions, division_of, reweighs, control };
        normalise(&mut tenancy);
        notes.extend(remarks(&tenancy, drafts, network));
        Ok(Some(tenancy))
    }
}

fn find(tenants: &[Tenant], name: &str) -> Result<u16, Invalid> {
    tenants.iter().position(|tenant| tenant.name == name).map(|index| index as u16).ok_or_else(|| {
        let known: Vec<_> = tenants.iter().map(|tenant| tenant.name.as_str()).collect();
        Invalid::new("tenant", format!("no [[tenant]] is called {name:?}"), suggest(name, &known))
    })
}

/// The divisions that groups want, and each group's.
fn divide(wanted: &[(u16, Objective)], parts: &[Parts]) -> (Vec<Division>, Vec<u16>) {
    let distinct: Vec<_> = wanted.iter().copied().collect::<BTreeSet<_>>().into_iter().collect();
    let part = |&(tenant, objective): &(u16, Objective)| parts[usize::from(tenant)].of(objective);
    let divisions = distinct.chunk_by(|a, b| a.0 == b.0).flat_map(|own| {
        let whole: f64 = own.iter().map(part).sum();
        own.iter().map(move |it| Division { tenant: it.0, objective: it.1, part: part(it) / whole })
    });
    (
        divisions.collect(),
        wanted.iter().map(|own| distinct.partition_point(|other| other < own) as u16).collect(),
    )
}

/// Only the weights' ratios are to matter, and the laws are made for weights of 1 to 10. A wider range is centred on that.
fn normalise(Tenancy { tenants, divisions, reweighs, .. }: &mut Tenancy) {
    let weights = divisions.iter().map(|division| tenants[usize::from(division.tenant)].weight);
    let (least, most) = weights.fold((f64::MAX, 0.0), |(least, most), it| (it.min(least), it.max(most)));
    let unit = least.max((least * most / 10.0).sqrt());
    tenants.iter_mut().for_each(|tenant| tenant.weight /= unit);
    reweighs.iter_mut().for_each(|reweigh| reweigh.weight /= unit);
}

fn remarks(tenancy: &Tenancy, drafts: &[Draft<'_>], network: &Network) -> impl Iterator<Item = String> {
    let Tenancy { tenants, reweighs, control, .. } = tenancy;
    let is_set = |it: &Tenant| it.weight != tenants[0].weight || it.cap.is_some() || !it.limits.is_empty();
    let is_shared = control.is_some() && tenants.len() > 1;
    let mut queues = network.tiers()[1..].iter().flat_map(|tier| tier.queues.values());
    let remarks = [
        (
            control.is_none() && (tenants.iter().any(is_set) || !reweighs.is_empty()),
            "Nothing enforces the tenants' weights and limits; set sharing.kind to seawall or scc.",
        ),
        (
            is_shared && drafts.iter().any(|it| it.choice.is_scheme() || it.priority != drafts[0].priority),
            "Priorities, pFabric, PDQ and PASE put one tenant's flows before another's at the switches, whatever their weights.",
        ),
        (
            is_shared && tenancy.is_stacked() && queues.all(|queue| queue.ecn == Ecn::Off),
            "SCC needs ECN. Without it the flows inside its tunnels back off on loss, and weights do not hold.",
        ),
    ];
    remarks.into_iter().filter(|(applies, _)| *applies).map(|(_, remark)| remark.into())
}
