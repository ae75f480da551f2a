//! `[transport]`, its tables of parameters, and a traffic group's changes to it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_congestion::FixedWindow;
use tidegate_fabric::topology::Topology;
use tidegate_transport::scheme::Needs;
use tidegate_transport::{Fabric, Framing, Protocol, Settings, Steering, Transport};
use tidegate_units::{Invalid, Rate, Time};
use toml::Table;

use crate::error::{Error, suggest};
use crate::registry::Registry;
use crate::section::{Section, put, to_table};

pub(crate) const UDP: &str = "udp";

/// Datagrams at a constant rate, each sent once.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(crate) struct Udp {
    /// Each flow's rate, headers included. By default, that of the host's link.
    rate: Option<Rate>,
}

/// A transport that lacks only the defaults that depend on the fabric.
#[derive(Clone)]
pub(crate) struct Choice {
    kind: String,
    settings: Settings,
    /// What steers TCP and whether it wants ECN, unless the transport is UDP.
    steering: Option<(Steering, bool)>,
    pub rate: Option<Rate>,
    /// Every scheme's resolved parameters.
    parameters: Table,
}

impl Choice {
    /// Reads `own`, a group's changes, laid over `base`.
    pub fn read<'d>(mut own: Section<'d>, mut base: Section<'d>, registry: &Registry) -> Result<Self, Error> {
        let mut parameters = Table::new();
        let mut scheme = |name| Ok::<_, Error>(own.section(name)?.over(&base.section(name)?));
        let udp: Udp = scheme(UDP)?.rest()?;
        parameters.insert(UDP.into(), to_table(&udp).into());
        let mut unread = Vec::new();
        for entry in &registry.algorithms {
            unread.push((entry, scheme(&entry.name)?));
        }

        let mut section = own.over(&base);
        let kind: String = section.take("kind")?.unwrap_or_else(|| "dctcp".into());
        let mut steering = None;
        // A table is checked even while another scheme is chosen.
        for (entry, mut table) in
            unread.into_iter().filter(|(entry, table)| entry.name == kind || !table.table.is_empty())
        {
            let (read, resolved) = (entry.read)(&mut table)?;
            parameters.insert(entry.name.clone(), resolved.into());
            if entry.name == kind {
                steering = Some((read, entry.ecn));
            }
        }
        if steering.is_none() && kind != UDP {
            let known = registry.transports();
            return Err(section.error(
                "kind",
                format!("there is no transport `{kind}`"),
                suggest(&kind, &known),
            ));
        }
        let rate = udp.rate.filter(|_| kind == UDP);
        let choice = Self { kind, settings: section.rest()?, steering, rate, parameters };
        choice.settings.check(choice.needs().header).map_err(|invalid| section.invalid(invalid))?;
        Ok(choice)
    }

    pub fn framing(&self) -> Framing {
        self.settings.framing()
    }

    pub fn is_udp(&self) -> bool {
        self.steering.is_none()
    }

    pub fn is_scheme(&self) -> bool {
        matches!(self.steering, Some((Steering::Scheme(_), _)))
    }

    pub fn needs(&self) -> Needs {
        self.steering.as_ref().map(|(steering, _)| steering.needs()).unwrap_or_default()
    }

    /// The switch that has its central arbitrator, if it uses one.
    pub fn centre(&self, topology: &Topology) -> Result<u32, Invalid> {
        let (key, top) =
            (format!("{}.centre", self.kind), topology.tiers().last().map_or(0, |tier| tier.nodes.start));
        let centre = self.needs().centre.map_or(Ok(top), |name| topology.require(&key, &name))?;
        if centre < topology.hosts() {
            return Err(Invalid::new(
                key,
                "this is a host",
                format!("name a switch, such as {:?}", topology.name(top)),
            ));
        }
        Ok(centre)
    }

    /// If TCP `defers` to a tunnel it has no congestion control. A scheme keeps its own.
    pub fn transport(&self, fabric: &Fabric, defers: bool) -> Transport {
        // Seawall's section 4.5: enough to keep the tunnel busy through a few full queues.
        let in_flight =
            fabric.line_rate.bytes_in(fabric.base_rtt * 2 + fabric.switch_drain.min(Time::millis(25)) * 4);
        let window = (in_flight / u64::from(self.framing().full_bytes())).max(64) as f64;
        let tcp = |(steering, ecn): &(Steering, bool)| match steering {
            Steering::Congestion(_) if defers => {
                self.settings.tcp(Steering::Congestion(Arc::new(FixedWindow(window))), false, fabric)
            }
            _ => self.settings.tcp(steering.clone(), *ecn, fabric),
        };
        let protocol =
            self.steering.as_ref().map_or(Protocol::Udp, |steering| Protocol::Tcp(Arc::new(tcp(steering))));
        Transport { framing: self.framing(), rate: self.rate, protocol }
    }

    fn with_defaults(&self, fabric: &Fabric) -> Table {
        to_table(&self.settings.with_defaults(self.steering.as_ref().map(|(steering, _)| steering), fabric))
    }

    /// A default is written only if it is also that of all the `groups` that would inherit it. `ecn` and `ack_delay` always
    /// stay as written.
    pub fn resolved<'c>(&self, groups: impl Iterator<Item = &'c Self>, fabric: &Fabric) -> Table {
        let mut settings = self.with_defaults(fabric);
        for group in groups {
            let (written, theirs) = (to_table(&group.settings), group.with_defaults(fabric));
            settings.retain(|key, value| written.contains_key(key) || theirs.get(key) == Some(value));
        }
        let mut table = Table::new();
        put(&mut table, "kind", Some(&self.kind));
        table.extend(settings);
        table.extend(
            self.parameters
                .clone()
                .into_iter()
                .filter(|(_, table)| table.as_table().is_some_and(|table| !table.is_empty())),
        );
        table
    }
}
