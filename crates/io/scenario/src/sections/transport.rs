//! `[transport]`, its tables of parameters, and a traffic group's changes to it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_congestion::FixedWindow;
use tidegate_fabric::topology::Topology;
use tidegate_transport::scheme::Needs;
use tidegate_transport::{Fabric, Framing, Protocol, Settings, Steering, Transport, mptcp};
use tidegate_units::{Invalid, Rate};
use toml::Table;

use crate::error::{Error, suggest};
use crate::registry::Registry;
use crate::section::{Section, put, to_table};

pub(crate) const UDP: &str = "udp";
pub(crate) const MPTCP: &str = "mptcp";

/// What a transport must allow for in the rest of the scenario.
#[derive(Clone, Copy)]
pub(crate) struct Company {
    /// Whether TCP defers to a tunnel, and so has no congestion control. A scheme keeps its own.
    pub defers: bool,
    /// Whether anything reads the bytes of MPTCP's options.
    pub reads_options: bool,
}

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
    /// What steers TCP and whether it wants ECN, unless the transport is UDP or coupled MPTCP.
    steering: Option<(Steering, bool)>,
    pub multipath: Option<mptcp::Parameters>,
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
        let mut multipath_table = scheme(MPTCP)?;
        let is_written = !multipath_table.table.is_empty();
        let multipath: mptcp::Parameters = multipath_table.rest()?;
        multipath.check().map_err(|invalid| multipath_table.invalid(invalid))?;
        let mut unread = Vec::new();
        for entry in &registry.algorithms {
            unread.push((entry, scheme(&entry.name)?));
        }

        let mut section = own.over(&base);
        let kind: String = section.take("kind")?.unwrap_or_else(|| "dctcp".into());
        if is_written || kind == MPTCP {
            parameters.insert(MPTCP.into(), to_table(&multipath).into());
        }
        let multipath = (kind == MPTCP).then_some(multipath);
        let chosen = multipath.as_ref().map_or(Some(kind.as_str()), mptcp::Parameters::uncoupled);
        let mut steering = None;
        // A table is checked even while another scheme is chosen.
        for (entry, mut table) in unread
            .into_iter()
            .filter(|(entry, table)| Some(entry.name.as_str()) == chosen || !table.table.is_empty())
        {
            let (read, resolved) = (entry.read)(&mut table)?;
            parameters.insert(entry.name.clone(), resolved.into());
            if Some(entry.name.as_str()) == chosen {
                steering = Some((read, entry.ecn));
            }
        }
        if let Some(name) =
            chosen.filter(|_| kind == MPTCP && !matches!(steering, Some((Steering::Congestion(_), _))))
        {
            let problem = format!("there is no congestion control `{name}` for a subflow");
            return Err(multipath_table.error(
                "congestion",
                problem,
                "use one such as \"cubic\" or \"dctcp\"",
            ));
        } else if steering.is_none() && kind != UDP && kind != MPTCP {
            let known = registry.transports();
            return Err(section.error(
                "kind",
                format!("there is no transport `{kind}`"),
                suggest(&kind, &known),
            ));
        }
        let rate = udp.rate.filter(|_| kind == UDP);
        let choice = Self { kind, settings: section.rest()?, steering, multipath, rate, parameters };
        choice.check().map_err(|invalid| section.invalid(invalid))?;
        Ok(choice)
    }

    fn check(&self) -> Result<(), Invalid> {
        self.settings.check(self.needs().header)?;
        if self.settings.teardown && self.is_scheme() {
            let problem = format!("{} ends its flows in its own way", self.kind);
            return Err(Invalid::new("teardown", problem, "turn it off for this transport"));
        }
        let options = self.multipath.as_ref().map_or(0, mptcp::Parameters::option_bytes);
        Invalid::unless_within("mss", self.settings.mss, options + 1..=u16::MAX)
    }

    pub fn framing(&self) -> Framing {
        self.settings.framing()
    }

    pub fn is_udp(&self) -> bool {
        self.kind == UDP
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

    pub fn transport(&self, fabric: &Fabric, Company { defers, reads_options }: Company) -> Transport {
        // Seawall's section 4.5.
        let window = fabric.ample_window(self.framing());
        let (mut steering, ecn) = match self.steering.clone() {
            _ if defers && !self.is_udp() && !self.is_scheme() => {
                (Some(Steering::Congestion(Arc::new(FixedWindow(window)))), false)
            }
            Some((steering, ecn)) => (Some(steering), ecn),
            None => (None, false),
        };
        let mut framing = self.framing();
        if let Some(multipath) = &self.multipath {
            let uncoupled =
                if let Some(Steering::Congestion(factory)) = steering { Some(factory) } else { None };
            steering =
                Some(Steering::Multipath(Arc::new(multipath.config(fabric, uncoupled, reads_options))));
            // A packet stays the same size.
            framing.mss -= multipath.option_bytes();
        }
        let protocol = steering.map_or(Protocol::Udp, |steering| {
            Protocol::Tcp(Arc::new(self.settings.tcp(steering, ecn, fabric)))
        });
        Transport { framing, rate: self.rate, protocol }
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
