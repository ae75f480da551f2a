//! Whether a scenario's mechanisms fit together.

use std::collections::BTreeSet;

use tidegate_multipath::eavesdropper::Tactic;
use tidegate_packet::{Carriage, Simulation};
use tidegate_traffic::Group;
use tidegate_transport::Fabric;
use tidegate_transport::mptcp::Config;
use tidegate_units::{Invalid, Time};

use crate::error::Error;
use crate::section::Section;
use crate::sections::traffic::Draft;

fn uses_all_interfaces(carriage: &Carriage) -> bool {
    carriage.transport.multipath().is_some_and(Config::uses_all_interfaces)
}

/// Refuses a run that would never end.
pub(crate) fn check_end(root: &Section<'_>, duration: Option<Time>, groups: &[Group]) -> Result<(), Error> {
    if duration.is_some() || groups.iter().any(Group::comes_to_an_end) {
        return Ok(());
    }
    let fix = "add duration = \"100ms\" at the top of the file, or give the flows a size";
    Err(root.error("traffic.0", "every flow is endless, so the run would be too", fix))
}

/// Refuses what cannot be modelled.
pub(crate) fn check(simulation: &Simulation, drafts: &[Draft<'_>]) -> Result<(), Error> {
    let forges =
        simulation.onlookers.iter().flat_map(|it| &it.steps).any(|step| step.tactic != Tactic::Watch);
    let is_unseen = |it: &Carriage| it.transport.multipath().is_some() && !it.transport.has_handshake();
    if let Some(group) = simulation.carriage.iter().position(is_unseen).filter(|_| forges) {
        let problem = "an observer forges from what it reads in MPTCP's handshakes, and there are none";
        return Err(drafts[group].invalid(Invalid::new("", problem, "set transport.handshake = true")));
    }
    let has_tunnels = simulation.tenancy.as_ref().is_some_and(|tenancy| tenancy.control.is_some());
    let group = simulation.carriage.iter().position(uses_all_interfaces);
    let Some(group) = group.filter(|_| has_tunnels && simulation.network.topology().is_multi_homed()) else {
        return Ok(());
    };
    let problem = "MPTCP would use every interface, but tunnels leave by a host's first";
    Err(drafts[group].invalid(Invalid::new(
        "",
        problem,
        "set transport.mptcp.path_manager = \"ndiffports\", or remove [sharing]",
    )))
}

/// What is odd, or has no effect.
pub(crate) fn remarks(simulation: &Simulation, fabric: &Fabric) -> BTreeSet<String> {
    let Simulation { network, carriage, .. } = simulation;
    let (mut multipath, topology) =
        (carriage.iter().filter_map(|it| it.transport.multipath()), network.topology());
    let remarks_on = |it: &Carriage| it.transport.remarks(if it.is_background { 0 } else { it.class });
    let mut remarks: BTreeSet<_> = carriage.iter().flat_map(remarks_on).collect();
    let pairs = || topology.interface_pairs(0, 1).len().max(topology.most_interfaces());
    remarks.extend(multipath.clone().filter_map(|config| config.remark(pairs())));
    let has_arbitrators = carriage.iter().any(|it| it.transport.needs().classes);
    let knows_cells = simulation.resequencer.is_some_and(|rules| rules.knows_cells);
    for (is_so, remark) in [
        (network.has_detours() && !fabric.detours, "A lone switch has nowhere to detour to."),
        (
            !simulation.outages.is_empty() && !has_arbitrators,
            "Events for arbitrators have no effect without PASE.",
        ),
        (
            network.spreads() && has_arbitrators,
            "PASE arbitrates one path for each flow, but its data takes others too.",
        ),
        (
            network.spreads() && carriage.iter().any(|it| it.transport.needs().keeps_path),
            "PDQ's flows each keep to one path, whatever switch.routing says.",
        ),
        (
            knows_cells && !network.has_flowcells(),
            "Presto's resequencer waits at no hole unless switch.routing is \"flowcell\".",
        ),
        (
            !simulation.onlookers.is_empty() && multipath.next().is_none(),
            "Observers see nothing without MPTCP.",
        ),
        (
            topology.is_multi_homed() && !carriage.iter().any(uses_all_interfaces),
            "Hosts use only their first link, except under MPTCP's full mesh.",
        ),
    ] {
        remarks.extend(is_so.then(|| remark.to_owned()));
    }
    remarks
}
