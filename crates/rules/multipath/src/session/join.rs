//! Joins: RFC 8684's (section 3.2), and the long ones that exchange a secret.
//!
//! The paper sends the start signals in the SYN and SYN/ACK, when neither end knows if or when the join will finish.
//! Here each end signals one step later, once it has proof that the peer holds the secret. So it can encrypt from that
//! very moment, and never has to wait or to guess an offset.

use super::{Draw, Session, Step, find};
use crate::Refusal;
use crate::keys::{self, join_hmac, leftmost, same};
use crate::option::{Extension, Join, MptcpOption};
use crate::secrets::{End, Secret, Share};

fn share(id: u8, backup: bool, bytes: &[u8]) -> Share {
    let mut nonce = [0; 32];
    nonce[..bytes.len()].copy_from_slice(bytes);
    Share { id, backup, nonce }
}

fn short_nonce(share: Share) -> u32 {
    u32::from_be_bytes(leftmost(&share.nonce))
}

impl Session {
    /// As many random bytes as this end's option has room for.
    pub(super) fn draw_nonce(&self, subflow: u8) -> Result<[u8; 32], Refusal> {
        // Only the first handshake tells whether joins are long.
        self.keys()?;
        let len = match (self.defences.has_long_joins(), self.end) {
            (false, _) => 4,
            (true, End::Client) => 11,
            (true, End::Server) => 8,
        };
        let mut nonce = self.draw(Draw::Nonce, subflow);
        nonce[len..].fill(0);
        Ok(nonce)
    }

    pub(super) fn write_join(&self, subflow: u8, step: Step) -> Result<Option<MptcpOption>, Refusal> {
        if self.defences.has_long_joins() {
            return Ok(Some(MptcpOption::Extension(self.write_long_join(subflow, step)?)));
        }
        let (state, keys) = (self.subflow(subflow)?, self.keys()?);
        let Share { id, backup, .. } = state.ours;
        let nonces = [state.ours, state.theirs.unwrap_or_default()].map(short_nonce);
        Ok(Some(MptcpOption::Join(match step {
            Step::Syn => Join::Syn { backup, id, token: keys::token(keys[1]), nonce: nonces[0] },
            Step::SynAck => Join::SynAck { backup, id, hmac: join_hmac(keys, nonces), nonce: nonces[0] },
            Step::ThirdAck => Join::Ack { hmac: join_hmac(keys, nonces) },
            Step::FourthAck => return Ok(None),
        })))
    }

    fn write_long_join(&self, subflow: u8, step: Step) -> Result<Extension, Refusal> {
        let state = self.subflow(subflow)?;
        let Share { id, backup, nonce } = state.ours;
        if step == Step::Syn {
            let token = keys::token(self.keys()?[1]);
            return Ok(Extension::JoinSyn { backup, id, token, number: subflow, nonce: leftmost(&nonce) });
        }
        let secret = state.secret.as_ref().ok_or(Refusal::NotReady)?;
        if step == Step::SynAck {
            return Ok(Extension::JoinSynAck {
                backup,
                id,
                hmac: secret.syn_ack_hmac(),
                nonce: leftmost(&nonce),
            });
        }
        // Every join repeats the signal, in case the first one's path dies before its third ACK.
        let (first_join, start) = self.first_join.zip(self.sent.start).ok_or(Refusal::NotReady)?;
        let start = start ^ secret.mask(self.end);
        Ok(Extension::JoinAck {
            first_join,
            start,
            hmac: secret.confirmation_hmac(self.end, first_join, start),
        })
    }

    pub(super) fn read_join_syn(&mut self, subflow: u8, bytes: &[u8]) -> Result<(), Refusal> {
        let is_long = self.defences.has_long_joins();
        let (token, number, theirs) = find(bytes, |option| match option {
            MptcpOption::Join(Join::Syn { backup, id, token, nonce }) if !is_long => {
                Some((token, subflow, share(id, backup, &nonce.to_be_bytes())))
            }
            MptcpOption::Extension(Extension::JoinSyn { backup, id, token, number, nonce }) if is_long => {
                Some((token, number, share(id, backup, &nonce)))
            }
            _ => None,
        })?;
        if !same(token.to_be_bytes(), self.token().to_be_bytes()) {
            return Err(Refusal::WrongConnection);
        }
        if number != subflow {
            return Err(Refusal::Conflict);
        }
        let secret = if is_long { Some(self.secret_with(subflow, theirs)?) } else { None };
        self.keep_share(subflow, theirs, secret)
    }

    pub(super) fn read_join_syn_ack(&mut self, subflow: u8, bytes: &[u8]) -> Result<(), Refusal> {
        let is_long = self.defences.has_long_joins();
        let (hmac, theirs) = find(bytes, |option| match option {
            MptcpOption::Join(Join::SynAck { backup, id, hmac, nonce }) if !is_long => {
                Some((hmac, share(id, backup, &nonce.to_be_bytes())))
            }
            MptcpOption::Extension(Extension::JoinSynAck { backup, id, hmac, nonce }) if is_long => {
                Some((hmac, share(id, backup, &nonce)))
            }
            _ => None,
        })?;
        let secret = if is_long { Some(self.secret_with(subflow, theirs)?) } else { None };
        let expected = match &secret {
            Some(secret) => secret.syn_ack_hmac(),
            None => self.peer_hmac(subflow, theirs)?,
        };
        if !same(hmac, expected) {
            return Err(Refusal::BadHmac);
        }
        self.keep_share(subflow, theirs, secret)?;
        if is_long {
            self.protect_first_subflow(subflow);
        }
        Ok(())
    }

    pub(super) fn read_join_ack(&mut self, subflow: u8, bytes: &[u8]) -> Result<(), Refusal> {
        let state = self.subflow(subflow)?;
        let Some(secret) = &state.secret else {
            let hmac = find(bytes, |option| match option {
                MptcpOption::Join(Join::Ack { hmac }) => Some(hmac),
                _ => None,
            })?;
            let expected = self.peer_hmac(subflow, state.theirs.ok_or(Refusal::NotReady)?)?;
            return if same(hmac, expected) { Ok(()) } else { Err(Refusal::BadHmac) };
        };
        let (first_join, masked, hmac) = find(bytes, |option| match option {
            MptcpOption::Extension(Extension::JoinAck { first_join, start, hmac }) => {
                Some((first_join, start, hmac))
            }
            _ => None,
        })?;
        if !same(hmac, secret.confirmation_hmac(self.end.peer(), first_join, masked)) {
            return Err(Refusal::BadHmac);
        }
        let start = masked ^ secret.mask(self.end.peer());
        if self.slot(first_join).is_none_or(|join| join.secret.is_none())
            || self.first_join.is_some_and(|known| known != first_join)
            || self.received.start.is_some_and(|known| known != start)
        {
            return Err(Refusal::Conflict);
        }
        self.received.start = Some(start);
        self.protect_first_subflow(first_join);
        Ok(())
    }

    /// The HMAC that the peer owes in a standard join.
    fn peer_hmac<const N: usize>(&self, subflow: u8, theirs: Share) -> Result<[u8; N], Refusal> {
        let [key, peer_key] = self.keys()?;
        Ok(join_hmac([peer_key, key], [theirs, self.subflow(subflow)?.ours].map(short_nonce)))
    }

    fn secret_with(&self, subflow: u8, theirs: Share) -> Result<Secret, Refusal> {
        let shares = self.client_first([self.subflow(subflow)?.ours, theirs]);
        Ok(Secret::new(self.client_first(self.keys()?), self.flags(), subflow, shares))
    }

    /// The first share stands. If a forged SYN could replace it, one path could change the first subflow's key.
    fn keep_share(&mut self, subflow: u8, theirs: Share, secret: Option<Secret>) -> Result<(), Refusal> {
        let encrypt = self.defences.encrypt;
        let state = self.subflow_mut(subflow)?;
        if let Some(known) = state.theirs {
            return if known == theirs { Ok(()) } else { Err(Refusal::Conflict) };
        }
        state.theirs = Some(theirs);
        state.cipher = secret.as_ref().filter(|_| encrypt).map(Secret::cipher);
        state.secret = secret;
        Ok(())
    }

    fn protect_first_subflow(&mut self, join: u8) {
        self.first_join.get_or_insert(join);
        self.sent.start.get_or_insert(self.sent.reach);
    }
}
