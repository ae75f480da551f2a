//! The keys of `[host]` that put segments back in order.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tidegate_fabric::Network;
use tidegate_fabric::settings::Scale;
use tidegate_multipath::resequencer::{MERGED_BYTES, Rules};
use tidegate_units::{Invalid, Time};

/// Deeper buffers than this count for no more.
const MAX_QUEUE_PACKETS: u64 = 1_000;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
enum Resequencer {
    /// TCP gets each segment as it comes.
    #[default]
    None,
    /// Holds segments behind a hole for `ofo_timeout`, and merges those in order into up to 64 KB with one ACK.
    Juggler,
    /// The same, but for `"flowcell"` routing: it does not wait at a hole within a cell, and learns how long to wait at others.
    Presto,
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Settings {
    /// What lies between its NICs and TCP.
    #[serde(default)]
    resequencer: Resequencer,
    /// How long a resequencer holds segments that are in order. By default, the time of 64 KB on the host's link.
    inseq_timeout: Option<Time>,
    /// How long it waits at a hole. By default, the time that the slowest switch port takes to drain its buffer, and half a
    /// round trip.
    ofo_timeout: Option<Time>,
    /// The flows that it keeps track of. By default, the bursts of 64 KB that can come within `ofo_timeout`, from 8 to 64.
    resequencer_flows: Option<usize>,
}

impl Settings {
    /// Fills in the defaults that suit a fabric.
    pub fn resolve(&mut self, network: &Network, scale: Scale) -> Result<Option<Rules>, Invalid> {
        for (key, time) in [("inseq_timeout", self.inseq_timeout), ("ofo_timeout", self.ofo_timeout)] {
            Invalid::unless_within(key, time.unwrap_or_default(), Time::ZERO..=Time::secs(60))?;
        }
        Invalid::unless_within("resequencer_flows", self.resequencer_flows.unwrap_or(1), 1..=1_024)?;
        if self.resequencer == Resequencer::None {
            return Ok(None);
        }
        let topology = network.topology();
        let burst = topology.fastest_line_rate().time_for(MERGED_BYTES.into()).min(Time::secs(60));
        let slowest = topology
            .links()
            .iter()
            .map(|link| link.rate.time_for(MAX_QUEUE_PACKETS * u64::from(scale.packet_bytes)));
        let drain = network.longest_drain(scale.packet_bytes).min(slowest.max().unwrap_or_default());
        let ofo_timeout = *self.ofo_timeout.get_or_insert((drain + scale.base_rtt / 2).min(Time::secs(60)));
        Ok(Some(Rules {
            inseq_timeout: *self.inseq_timeout.get_or_insert(burst),
            ofo_timeout,
            flows: *self
                .resequencer_flows
                .get_or_insert((ofo_timeout.0 / burst.0.max(1)).clamp(8, 64) as usize),
            knows_cells: self.resequencer == Resequencer::Presto,
        }))
    }
}
