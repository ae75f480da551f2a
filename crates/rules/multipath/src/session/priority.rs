//! MP_PRIO under each of the paper's defences (section 7.4.2).

use super::{MAX_SUBFLOWS, Session, find};
use crate::option::{Extension, MptcpOption, Options};
use crate::secrets::Secret;
use crate::{Priority, Refusal, keys};

/// A set of subflows: bit `i` stands for index `i`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Subflows(pub u32);

impl Subflows {
    /// Whether `subflow` is in the set.
    pub fn contains(self, subflow: u8) -> bool {
        subflow < MAX_SUBFLOWS && self.0 >> subflow & 1 != 0
    }

    /// The indices, in order.
    pub fn iter(self) -> impl Iterator<Item = u8> {
        (0..MAX_SUBFLOWS).filter(move |&subflow| self.contains(subflow))
    }
}

/// What an accepted MP_PRIO asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PriorityChange {
    /// The open subflows that it applies to. An address ID names all at that address, unless a keyed badge picks one.
    pub subflows: Subflows,
    /// Whether to send on them only when no other works.
    pub backup: bool,
}

#[derive(Clone, Copy)]
enum Badge {
    None,
    Static([u8; 8]),
    Keyed([u8; 8], u32),
}

impl Session {
    /// Asks the peer, in a packet on subflow `on`, to make `target` a backup or a regular subflow.
    ///
    /// The target must be established, so that the peer knows its ID. A keyed badge for the first subflow also needs a
    /// join to have been. Each call makes a new badge, so call it again to retransmit.
    pub fn write_priority(&mut self, on: u8, target: u8, backup: bool) -> Result<Options, Refusal> {
        self.check_ready(on)?;
        if !self.check_ready(target)? {
            return Err(Refusal::NotReady);
        }
        let id = self.subflow(target)?.ours.id;
        let option = match self.defences.priority {
            Priority::OwnSubflow if on != target => return Err(Refusal::AddressIdNotAllowed),
            Priority::OwnSubflow => MptcpOption::Priority { backup, id: None },
            Priority::AddressId => MptcpOption::Priority { backup, id: Some(id) },
            Priority::StaticBadge => {
                MptcpOption::Extension(Extension::StaticPriority { backup, id, badge: self.static_badge()? })
            }
            Priority::KeyedBadge => {
                // The peer's start signal shows that it knows which join protects the first subflow.
                let secret = self.received.start.and(self.secret(target)).ok_or(Refusal::NotReady)?;
                let nonce = self.subflow(target)?.nonce_sent.checked_add(1).ok_or(Refusal::Exhausted)?;
                let badge = secret.badge(self.end, target, id, backup, nonce);
                self.subflow_mut(target)?.nonce_sent = nonce;
                MptcpOption::Extension(Extension::KeyedPriority { backup, id, badge, nonce })
            }
        };
        Ok(Options::of(&option)?)
    }

    /// Judges the MP_PRIO in a packet that came on subflow `on`.
    pub fn read_priority(&mut self, on: u8, bytes: &[u8]) -> Result<PriorityChange, Refusal> {
        self.check_ready(on)?;
        let (backup, id, badge) = find(bytes, |option| match option {
            MptcpOption::Priority { backup, id } => Some((backup, id, Badge::None)),
            MptcpOption::Extension(Extension::StaticPriority { backup, id, badge }) => {
                Some((backup, Some(id), Badge::Static(badge)))
            }
            MptcpOption::Extension(Extension::KeyedPriority { backup, id, badge, nonce }) => {
                Some((backup, Some(id), Badge::Keyed(badge, nonce)))
            }
            _ => None,
        })?;
        if id.is_some_and(|id| !self.is_peer_id(id)) {
            return Err(Refusal::UnknownId { reset: self.defences.reject_invalid_ids });
        }
        let subflows = match (self.defences.priority, id, badge) {
            (Priority::AddressId | Priority::OwnSubflow, None, _) => Subflows(1 << on),
            (Priority::OwnSubflow, Some(_), _) => return Err(Refusal::AddressIdNotAllowed),
            (Priority::AddressId, Some(id), _) => self.subflows_at(id),
            (Priority::StaticBadge, Some(id), Badge::Static(badge)) => {
                if !keys::same(badge, self.static_badge()?) {
                    return Err(Refusal::BadBadge);
                }
                self.subflows_at(id)
            }
            (Priority::KeyedBadge, Some(id), Badge::Keyed(badge, nonce)) => {
                Subflows(1 << self.spend_badge(id, backup, badge, nonce)?)
            }
            (Priority::StaticBadge | Priority::KeyedBadge, ..) => return Err(Refusal::NoBadge),
        };
        Ok(PriorityChange { subflows, backup })
    }

    /// Finds the one subflow that a badge is for. If it spoke for the whole address, the secret of any join that
    /// claimed the same ID would control the others.
    fn spend_badge(&mut self, id: u8, backup: bool, badge: [u8; 8], nonce: u32) -> Result<u8, Refusal> {
        let is_for = |&target: &u8| {
            let expected =
                self.secret(target).map(|secret| secret.badge(self.end.peer(), target, id, backup, nonce));
            expected.is_some_and(|expected| keys::same(badge, expected))
        };
        let target = self.subflows_at(id).iter().find(is_for).ok_or(Refusal::BadBadge)?;
        let state = self.subflow_mut(target)?;
        if nonce <= state.nonce_read {
            return Err(Refusal::Replay);
        }
        state.nonce_read = nonce;
        Ok(target)
    }

    fn subflows_at(&self, id: u8) -> Subflows {
        let is_at = |&subflow: &u8| {
            self.subflow(subflow).is_ok_and(|state| state.theirs.is_some_and(|theirs| theirs.id == id))
        };
        Subflows((0..MAX_SUBFLOWS).filter(is_at).map(|subflow| 1 << subflow).sum())
    }

    fn secret(&self, subflow: u8) -> Option<&Secret> {
        self.slot(self.protector(subflow)?)?.secret.as_ref()
    }

    fn static_badge(&self) -> Result<[u8; 8], Refusal> {
        let [_, server_key] = self.client_first(self.keys()?);
        Ok(keys::static_badge(keys::token(server_key)))
    }
}
