//! A path, and flows on it.

use std::sync::Arc;

use tidegate_congestion::Path;
use tidegate_transport::{Fabric, Identity, Protocol, Sender, Settings, Steering, Transport};
use tidegate_units::random::Seed;
use tidegate_units::{Rate, Time};

pub const PATH: Path = Path {
    mss: 10,
    header: 40,
    line_rate: Rate::gbps(1),
    base_rtt: Time::micros(100),
    hops: 2,
    bytes: None,
    deadline: None,
};

pub fn settings() -> Settings {
    Settings { mss: 10, min_rto: Some(Time::millis(1)), ..Settings::default() }
}

pub fn sender(transport: &Transport, payload: u64) -> Sender {
    let identity =
        Identity { flow: 0, job: None, start: Time::ZERO, class: 0, is_background: false, seed: Seed(1) };
    Sender::new(transport, &Path { bytes: Some(payload), ..PATH }, &identity)
}

pub fn steered(settings: &Settings, steering: Steering) -> Transport {
    let (Path { base_rtt, line_rate, .. }, switch_drain) = (PATH, Time::micros(100));
    let fabric = Fabric {
        merges_for: None,
        is_multi_homed: false,
        base_rtt,
        line_rate,
        switch_drain,
        host_drain: Time::ZERO,
        pushes_back: false,
        classes: 8,
        ranks: true,
        detours: false,
    };
    let protocol = Protocol::Tcp(Arc::new(settings.tcp(steering, true, &fabric)));
    Transport { framing: settings.framing(), rate: None, protocol }
}
