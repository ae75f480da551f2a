//! The header bytes that a [`Session`](crate::Session)'s options take, padded to a multiple of four. Pass the defences
//! that the two ends agreed on.

use crate::session::Step;
use crate::{Defences, Priority};

/// The first segment of data, while it still carries MP_CAPABLE in place of a DSS.
pub const FIRST_DATA: usize = 24;

/// A step of the first subflow's handshake.
pub const fn capable(step: Step) -> usize {
    match step {
        Step::Syn => 4,
        Step::SynAck => 12,
        Step::ThirdAck => 20,
        Step::FourthAck => 0,
    }
}

/// A step of a join.
pub const fn join(defences: Defences, step: Step) -> usize {
    match (defences.has_long_joins(), step) {
        (true, Step::Syn | Step::SynAck) => 20,
        (true, Step::ThirdAck | Step::FourthAck) => 28,
        (false, Step::Syn) => 12,
        (false, Step::SynAck) => 16,
        (false, Step::ThirdAck) => 24,
        (false, Step::FourthAck) => 0,
    }
}

/// A DSS. The first subflow's are plain until [`Session::is_encrypting`](crate::Session::is_encrypting).
pub const fn dss(defences: Defences, has_ack: bool, has_mapping: bool) -> usize {
    let numbers = if defences.encrypt { 16 } else { 8 * (has_ack as usize + has_mapping as usize) };
    4 + numbers + 8 * has_mapping as usize
}

/// An MP_PRIO.
pub const fn priority(defences: Defences) -> usize {
    match defences.priority {
        Priority::AddressId | Priority::OwnSubflow => 4,
        Priority::StaticBadge => 12,
        Priority::KeyedBadge => 16,
    }
}

/// An ADD_ADDR, or its echo.
pub const fn add_address(is_ipv6: bool, has_port: bool, is_echo: bool) -> usize {
    8 + 12 * is_ipv6 as usize + 4 * has_port as usize + 8 * !is_echo as usize
}
