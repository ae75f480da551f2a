//! The first subflow's handshake (RFC 8684, section 3.1), which also settles the defences.

use super::{Session, Step, find};
use crate::option::{Capable, MptcpOption, flag};
use crate::secrets::Share;
use crate::{Priority, Refusal, keys};

const NEGOTIATED: u8 = flag::ENCRYPT | flag::KEYED_BADGE;

impl Session {
    /// What this end offers, and once it has heard from the peer, what both do.
    pub(super) fn flags(&self) -> u8 {
        let encrypt = if self.defences.encrypt { flag::ENCRYPT } else { 0 };
        let badge = if self.defences.priority == Priority::KeyedBadge { flag::KEYED_BADGE } else { 0 };
        flag::HMAC_SHA256 | encrypt | badge
    }

    pub(super) fn write_capable(&self, step: Step) -> Result<Option<MptcpOption>, Refusal> {
        let form = match step {
            Step::Syn => Capable::Syn,
            Step::SynAck => Capable::SynAck { key: self.key },
            Step::ThirdAck => Capable::Ack { keys: self.keys()? },
            Step::FourthAck => return Ok(None),
        };
        Ok(Some(MptcpOption::Capable { flags: self.flags(), form }))
    }

    pub(super) fn read_capable(&mut self, step: Step, bytes: &[u8]) -> Result<(), Refusal> {
        let (flags, form) = find(bytes, |option| match option {
            MptcpOption::Capable { flags, form } => Some((flags, form)),
            _ => None,
        })?;
        if flags & (flag::CHECKSUM | flag::EXTENSIBILITY | flag::HMAC_SHA256) != flag::HMAC_SHA256 {
            return Err(Refusal::Unsupported);
        }
        let peer_key = match (step, form) {
            (Step::Syn, Capable::Syn) => None,
            (Step::SynAck, Capable::SynAck { key }) => Some(key),
            (
                Step::ThirdAck,
                Capable::Ack { keys: [key, echo] } | Capable::Data { keys: [key, echo], .. },
            ) => {
                if !keys::same(echo.to_be_bytes(), self.key.to_be_bytes()) {
                    return Err(Refusal::WrongConnection);
                }
                Some(key)
            }
            _ => return Err(Refusal::Missing),
        };
        if self.subflow(0)?.theirs.is_none() {
            self.agree(flags);
        } else if self.flags() & NEGOTIATED & !flags != 0 {
            // A later packet must not take back a defence.
            return Err(Refusal::Conflict);
        }
        match (self.peer_key, peer_key) {
            (Some(known), Some(key)) if !keys::same(known.to_be_bytes(), key.to_be_bytes()) => {
                return Err(Refusal::Conflict);
            }
            (None, Some(key)) => {
                self.peer_key = Some(key);
                self.received.base = keys::initial_sequence(key).wrapping_add(1);
            }
            _ => {}
        }
        self.subflow_mut(0)?.theirs = Some(Share::default());
        Ok(())
    }

    fn agree(&mut self, flags: u8) {
        self.defences.encrypt &= flags & flag::ENCRYPT != 0;
        if self.defences.priority == Priority::KeyedBadge && flags & flag::KEYED_BADGE == 0 {
            self.defences.priority = Priority::OwnSubflow;
        }
    }
}
