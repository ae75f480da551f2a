//! `[switch]` and `[host]` as a scenario writes them, and the defaults that suit a fabric.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, DeserializeOwned, IntoDeserializer};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_untagged::UntaggedEnumVisitor;
use tidegate_units::{Bytes, Invalid, QueueSize, Rate, Time};

use crate::port::{Discipline, Ecn, MAX_BUFFER_BYTES, MarkAt, QueueConfig};
use crate::topology::Topology;
use crate::{DetourPolicy, Packet, Routing, SharedBuffer, TierConfig};

/// One value for every port, or a table of values by the port's rate.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum ByRate<T> {
    /// The same everywhere.
    All(T),
    /// Such as `{ "1Gbps" = "20pkt", "10Gbps" = "65pkt" }`.
    Each(BTreeMap<Rate, T>),
}

/// What a switch does with a packet that finds its port full.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Overflow {
    /// Drops it.
    #[default]
    Drop,
    /// DIBS: marks it and sends it to a neighbouring switch, or drops it if no port to one has room.
    Detour,
}

/// Every switch. A table such as `[switch.core]` sets any of these keys for one tier.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SwitchSettings {
    /// How much may wait at a port, in each class; or a table of that by port rate, such as
    /// `{ "1Gbps" = "100pkt", "10Gbps" = "250pkt" }`. By default, scaled to the fabric.
    pub buffer: Option<ByRate<QueueSize>>,
    /// When to mark; or a table of that by port rate. By default, scaled to the fabric.
    pub ecn: Option<ByRate<Ecn>>,
    /// Whether to mark on the way in or out.
    #[schemars(extend("default" = MarkAt::default()))]
    pub ecn_at: Option<MarkAt>,
    /// Whether chance decides who gets the last places in a queue that has overflowed, as jitter would.
    #[schemars(extend("default" = true))]
    pub dither: Option<bool>,
    /// The order in which a port sends. By default, the one that the transports need.
    pub discipline: Option<Discipline>,
    /// How many strict-priority classes a port has, up to 8; by default as many as the traffic and its transports use.
    /// A packet of a later class joins the last.
    pub classes: Option<u8>,
    /// What becomes of a packet that finds its port full.
    #[schemars(extend("default" = Overflow::default()))]
    pub overflow: Option<Overflow>,
    /// Where detours go, if there are any; by default `"random"`.
    pub detour: Option<DetourPolicy>,
    /// Memory that a switch's ports share.
    pub shared_buffer: Option<Bytes>,
    /// A queue may grow while it is under this multiple of the free shared memory; by default 1.
    pub alpha: Option<f64>,
    /// From a packet's arrival until it reaches its output queue.
    #[schemars(extend("default" = Time::ZERO))]
    pub latency: Option<Time>,
    /// A packet is dropped by the `ttl`-th switch that it meets.
    #[schemars(extend("default" = u8::MAX))]
    pub ttl: Option<u8>,
    /// How to choose among equally short paths.
    #[schemars(extend("default" = Routing::default()))]
    pub routing: Option<Routing>,
    /// The pause after which a flow may change paths, under `"flowlet"`. By default, two empty round trips.
    pub flowlet_gap: Option<Time>,
}

/// The facts about a scenario that defaults are scaled to.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    /// The round trip across the fabric with empty queues.
    pub base_rtt: Time,
    /// The largest packet.
    pub packet_bytes: u16,
    /// How many priority classes the traffic uses.
    pub classes: u8,
    /// The discipline that its transports need.
    pub discipline: Discipline,
    /// Whether they need buffers many round trips long.
    pub deep_buffers: bool,
}

impl SwitchSettings {
    /// The configuration of a tier. What was left to defaults is filled in, unless that follows the transports.
    pub fn resolve(&mut self, topology: &Topology, tier: usize, scale: Scale) -> Result<TierConfig, Invalid> {
        let shared_buffer = match (self.shared_buffer, self.alpha) {
            (None, Some(_)) => {
                return Err(Invalid::new(
                    "alpha",
                    "there is no shared buffer for it to divide",
                    "set shared_buffer too",
                ));
            }
            (None, None) => None,
            (Some(Bytes(bytes)), _) => Some(SharedBuffer { bytes, alpha: *self.alpha.get_or_insert(1.0) }),
        };
        Invalid::unless_within("alpha", self.alpha.unwrap_or(1.0), 0.001..=1e6)?;
        Invalid::unless_within("classes", self.classes.unwrap_or(scale.classes), 1..=Packet::<()>::CLASSES)?;
        let ttl = *self.ttl.get_or_insert(u8::MAX);
        Invalid::unless_within("ttl", ttl, 1..=u8::MAX)?;
        let preset = topology.tiers()[tier].preset;
        self.buffer = self.buffer.take().or(preset.buffer.map(ByRate::All));
        let latency = *self.latency.get_or_insert(preset.latency.unwrap_or_default());
        Invalid::unless_within("latency", latency, Time::ZERO..=Time::secs(1))?;
        self.ecn_at.get_or_insert_default();
        self.dither.get_or_insert(true);
        let detours = *self.overflow.get_or_insert_default() == Overflow::Detour;
        let detour = detours.then(|| *self.detour.get_or_insert_default());

        let ports = topology.typical_ports().filter(|&port| topology.tier_of(topology.owner(port)) == tier);
        let rates: BTreeSet<_> = ports.map(|port| topology.link(port).rate).collect();
        let line_rate = topology.fastest_line_rate();
        let queues = rates.into_iter().map(|rate| Ok((rate, self.queue(rate, line_rate, scale)?)));
        let queues = queues.collect::<Result<_, Invalid>>()?;
        self.buffer = Some(ByRate::of(&queues, |queue| queue.buffer));
        self.ecn = Some(ByRate::of(&queues, |queue| queue.ecn));
        let routing = *self.routing.get_or_insert_default();
        if routing == Routing::Flowlet {
            let gap = *self.flowlet_gap.get_or_insert(scale.base_rtt * 2);
            Invalid::unless_within("flowlet_gap", gap, Time::ZERO..=Time::secs(3_600))?;
        }
        Ok(TierConfig {
            queues,
            shared_buffer,
            detour,
            latency,
            ttl,
            routing,
            flowlet_gap: self.flowlet_gap.unwrap_or_default(),
        })
    }

    fn queue(&self, rate: Rate, line_rate: Rate, scale: Scale) -> Result<QueueConfig, Invalid> {
        let discipline = self.discipline.unwrap_or(scale.discipline);
        let (packet, in_flight) = (u64::from(scale.packet_bytes), rate.bytes_in(scale.base_rtt));
        let ecn = self.ecn.as_ref().map(|ecn| ecn.at("ecn", rate)).transpose()?;
        let threshold = match ecn {
            Some(Ecn::Step(size) | Ecn::Ramp { max: size, .. }) => size.bytes(scale.packet_bytes),
            _ => 0,
        };
        let buffer = match (&self.buffer, self.shared_buffer) {
            (Some(buffer), _) => buffer.at("buffer", rate)?,
            (None, Some(Bytes(shared))) => QueueSize::Bytes(shared.min(MAX_BUFFER_BYTES)),
            (None, None) => {
                let bytes = match discipline {
                    // pFabric's authors give even the faster ports twice a host's BDP.
                    Discipline::Rank => {
                        rate.min(line_rate).bytes_in(scale.base_rtt).saturating_mul(2).max(8 * packet)
                    }
                    _ => in_flight.saturating_mul(if scale.deep_buffers { 32 } else { 4 }).max(100 * packet),
                };
                QueueSize::Bytes(bytes.max(threshold.saturating_mul(4)).min(MAX_BUFFER_BYTES))
            }
        };
        if let QueueSize::Bytes(bytes) = buffer {
            Invalid::unless_within("buffer", Bytes(bytes), Bytes(0)..=Bytes(MAX_BUFFER_BYTES))?;
        }
        // Under dynamic thresholds, one queue stops at alpha / (1 + alpha) of the shared memory.
        let share = self
            .shared_buffer
            .zip(self.alpha)
            .map(|(shared, alpha)| (shared.0 as f64 * alpha / (1.0 + alpha)) as u64);
        let longest =
            share.filter(|&share| share < buffer.bytes(scale.packet_bytes)).map_or(buffer, QueueSize::Bytes);
        let room = longest.bytes(scale.packet_bytes);
        if let Some(Ecn::Step(first) | Ecn::Ramp { min: first, .. }) = ecn
            && (threshold > room || first.bytes(scale.packet_bytes) >= room)
        {
            let problem = format!(
                "at {rate} the threshold is at or above the buffer, where packets are dropped instead"
            );
            return Err(Invalid::new("ecn", problem, format!("keep it below {longest}, or write \"off\"")));
        }
        // DCTCP's authors mark at 20 packets at 1 Gb/s, and show that a seventh of the BDP is the least.
        let default = (20 * packet).max(in_flight / 2).min(room / 3).max(1);
        let default = match longest {
            QueueSize::Packets(_) => QueueSize::Packets(default.div_ceil(packet)),
            QueueSize::Bytes(_) => QueueSize::Bytes(default),
        };
        let ecn = ecn.unwrap_or(if default.bytes(scale.packet_bytes) < room {
            Ecn::Step(default)
        } else {
            Ecn::Off
        });
        Ok(QueueConfig {
            buffer,
            ecn,
            mark_at: self.ecn_at.unwrap_or_default(),
            classes: self.classes.unwrap_or(scale.classes),
            discipline,
            // Only plain tail drop lets one sender lock the others out.
            dither: self.dither != Some(false)
                && discipline == Discipline::Fifo
                && self.overflow != Some(Overflow::Detour),
            // An ACK with its options can be larger than a tiny segment.
            largest_packet: scale.packet_bytes.saturating_add(56),
        })
    }
}

impl<T: Copy + PartialEq> ByRate<T> {
    fn at(&self, key: &str, rate: Rate) -> Result<T, Invalid> {
        match self {
            Self::All(value) => Ok(*value),
            Self::Each(values) => values.get(&rate).copied().ok_or_else(|| {
                Invalid::new(
                    key,
                    format!("there is no entry for the ports at {rate}"),
                    format!("add \"{rate}\" = ..."),
                )
            }),
        }
    }

    fn of(queues: &BTreeMap<Rate, QueueConfig>, setting: fn(&QueueConfig) -> T) -> Self {
        let mut values = queues.values().map(setting);
        match values.next() {
            Some(first) if values.all(|value| value == first) => Self::All(first),
            _ => Self::Each(queues.iter().map(|(&rate, queue)| (rate, setting(queue))).collect()),
        }
    }
}

/// A table whose first key starts with a digit is by rate; any other is a `T` of its own.
impl<'de, T: DeserializeOwned> Deserialize<'de> for ByRate<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        UntaggedEnumVisitor::new()
            .expecting("a size such as \"100pkt\", or a table of them by rate")
            .string(|text| T::deserialize(text.into_deserializer()).map(Self::All))
            .i64(|number| T::deserialize(number.into_deserializer()).map(Self::All))
            .map(|mut map| {
                let first: Option<String> = de::MapAccess::next_key(&mut map)?;
                let is_by_rate =
                    first.as_ref().is_none_or(|key| key.starts_with(|c: char| c.is_ascii_digit()));
                let whole = de::value::MapAccessDeserializer::new(Resumed { first, rest: map });
                if is_by_rate {
                    BTreeMap::deserialize(whole).map(Self::Each)
                } else {
                    T::deserialize(whole).map(Self::All)
                }
            })
            .deserialize(deserializer)
    }
}

/// A map whose first key has been looked at.
struct Resumed<M> {
    first: Option<String>,
    rest: M,
}

impl<'de, M: de::MapAccess<'de>> de::MapAccess<'de> for Resumed<M> {
    type Error = M::Error;

    fn next_key_seed<K: de::DeserializeSeed<'de>>(&mut self, seed: K) -> Result<Option<K::Value>, M::Error> {
        match self.first.take() {
            Some(key) => seed.deserialize(key.into_deserializer()).map(Some),
            None => self.rest.next_key_seed(seed),
        }
    }

    fn next_value_seed<V: de::DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, M::Error> {
        self.rest.next_value_seed(seed)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct RampTable {
    min: QueueSize,
    max: QueueSize,
    probability: Option<f64>,
}

impl<T: JsonSchema> JsonSchema for ByRate<T> {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        format!("{} by rate", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let each = generator.subschema_for::<T>();
        json_schema!({ "anyOf": [each, { "type": "object", "additionalProperties": each, "propertyNames": { "pattern": "^[0-9]" } }] })
    }
}

tidegate_units::schema!(Ecn, "marking", |generator| {
    "description": "A threshold as a queue, `\"off\"`, or a ramp: `{ min = \"20pkt\", max = \"80pkt\", probability = 0.2 }`. \
        The chance rises from 0 at `min` to `probability` (by default 1) at `max`, and from there every packet is marked.",
    "anyOf": [{ "const": "off" }, generator.subschema_for::<QueueSize>(), RampTable::json_schema(generator)],
});

impl<'de> Deserialize<'de> for Ecn {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        use de::Error;
        let step = |text: &str| match text {
            "off" => Ok(Self::Off),
            _ => match text.parse::<QueueSize>().map_err(Error::custom)? {
                size if size.bytes(1) == 0 => {
                    Err(Error::custom("this would mark every packet; write \"off\" for no marks"))
                }
                size => Ok(Self::Step(size)),
            },
        };
        UntaggedEnumVisitor::new()
            .expecting("\"off\", a size such as \"65pkt\", or a table with min and max")
            .string(step)
            .i64(|number| step(&number.to_string()))
            .map(|map| {
                let RampTable { min, max, probability } = map.deserialize()?;
                let probability = probability.unwrap_or(1.0);
                if min.map(|_| 0) != max.map(|_| 0) || min.bytes(1) >= max.bytes(1) {
                    return Err(Error::custom(
                        "the ramp does not rise; give min below max, in the same unit",
                    ));
                }
                if !(0.0..=1.0).contains(&probability) {
                    return Err(Error::custom(format!(
                        "{probability} is no probability; use a value from 0 to 1"
                    )));
                }
                Ok(Self::Ramp { min, max, probability })
            })
            .deserialize(deserializer)
    }
}

impl Serialize for Ecn {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Off => serializer.serialize_str("off"),
            Self::Step(size) => size.serialize(serializer),
            Self::Ramp { min, max, probability } => {
                RampTable { min, max, probability: Some(probability) }.serialize(serializer)
            }
        }
    }
}
