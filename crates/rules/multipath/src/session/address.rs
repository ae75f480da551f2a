//! Address IDs, and announcing addresses (RFC 8684, section 3.4.1).

use std::net::IpAddr;

use super::{Draw, Session, find};
use crate::option::{Address, MptcpOption, Options};
use crate::{Refusal, keys};

/// What an ADD_ADDR says.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Announcement {
    /// The peer has this address.
    Added {
        /// The address.
        address: Address,
        /// What to send back.
        echo: Options,
    },
    /// The peer has heard of this address of ours. Nothing authenticates an echo.
    Echoed(Address),
}

impl Session {
    /// Announces the address that [`Path::local`](super::Path::local) calls `local`. Repeat it until it is echoed.
    pub fn add_address(&mut self, local: u8, ip: IpAddr, port: Option<u16>) -> Result<Options, Refusal> {
        let keys = self.keys()?;
        let address = Address { id: self.assign_id(local), ip, port };
        Ok(Options::of(&MptcpOption::AddAddress { address, hmac: Some(keys::address_hmac(keys, address)) })?)
    }

    /// Takes in an ADD_ADDR or its echo.
    pub fn read_address(&mut self, bytes: &[u8]) -> Result<Announcement, Refusal> {
        let [key, peer_key] = self.keys()?;
        let (address, hmac) = find(bytes, |option| match option {
            MptcpOption::AddAddress { address, hmac } => Some((address, hmac)),
            _ => None,
        })?;
        let Some(hmac) = hmac else { return Ok(Announcement::Echoed(address)) };
        if !keys::same(hmac, keys::address_hmac([peer_key, key], address)) {
            return Err(Refusal::BadHmac);
        }
        if !self.announced_ids.contains(&address.id) {
            self.announced_ids.push(address.id);
        }
        Ok(Announcement::Added {
            address,
            echo: Options::of(&MptcpOption::AddAddress { address, hmac: None })?,
        })
    }

    /// The ID of one of this end's addresses, once it has been used or announced.
    pub fn address_id(&self, local: u8) -> Option<u8> {
        self.ids.iter().find(|&&(address, _)| address == local).map(|&(_, id)| id)
    }

    pub(super) fn assign_id(&mut self, local: u8) -> u8 {
        if let Some(id) = self.address_id(local) {
            return id;
        }
        // The first subflow's address comes first, and the RFC gives it 0.
        let skip = if self.defences.random_ids && !self.ids.is_empty() {
            u64::from_be_bytes(keys::leftmost(&self.draw(Draw::Id, local))) % (256 - self.ids.len() as u64)
        } else {
            0
        };
        let mut free = (0..=u8::MAX).filter(|&id| self.ids.iter().all(|&(_, taken)| taken != id));
        let id = free.nth(skip as usize).expect("there are as many IDs as addresses");
        self.ids.push((local, id));
        id
    }

    pub(super) fn is_peer_id(&self, id: u8) -> bool {
        let mut shares = self.subflows.iter().flatten().filter_map(|subflow| subflow.theirs);
        self.announced_ids.contains(&id) || shares.any(|share| share.id == id)
    }
}
