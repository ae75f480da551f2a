//! Secret splitting: what follows from the first subflow's keys together with one join's nonces.

use crate::cipher::Cipher;
use crate::keys::{concatenate, hmac, leftmost};

/// One end of a connection. Everything that both ends derive names its sender, so that nothing can be reflected.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum End {
    Client,
    Server,
}

impl End {
    pub fn peer(self) -> Self {
        match self {
            Self::Client => Self::Server,
            Self::Server => Self::Client,
        }
    }
}

/// One end's share of a join.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Share {
    pub id: u8,
    pub backup: bool,
    /// Padded with zeros where the option has room for less.
    pub nonce: [u8; 32],
}

/// The first byte of each HMAC's message, which keeps one use's output from serving another.
enum Use {
    Cipher,
    SynAck,
    Confirmation,
    Mask,
    Badge,
}

/// A long join's secret, which only someone who saw both that join and the first handshake can know.
#[derive(Clone)]
pub(crate) struct Secret([u8; 32]);

impl Secret {
    /// Each pair is the client's, then the server's. All that the SYN and SYN/ACK say goes in, so every HMAC covers it.
    pub fn new(keys: [u64; 2], flags: u8, number: u8, [a, b]: [Share; 2]) -> Self {
        let fields = [flags, number, a.id, a.backup.into(), b.id, b.backup.into()];
        Self(hmac(&concatenate(keys), &[&fields, &a.nonce, &b.nonce]))
    }

    pub fn cipher(&self) -> Cipher {
        Cipher::new(self.derive(Use::Cipher, &[], &[]))
    }

    pub fn syn_ack_hmac(&self) -> [u8; 8] {
        self.derive(Use::SynAck, &[], &[])
    }

    pub fn confirmation_hmac(&self, sender: End, first_join: u8, start: u64) -> [u8; 16] {
        self.derive(Use::Confirmation, &[sender as u8, first_join], &start.to_be_bytes())
    }

    /// Hides the start signal, which would tell this path how much the first has carried. An end's signal never
    /// changes, so the mask only ever covers one value.
    pub fn mask(&self, sender: End) -> u64 {
        u64::from_be_bytes(self.derive(Use::Mask, &[sender as u8], &[]))
    }

    /// The paper's badge covers only the nonce and the ID, so its backup bit could be flipped.
    pub fn badge(&self, sender: End, target: u8, id: u8, backup: bool, nonce: u32) -> [u8; 8] {
        self.derive(Use::Badge, &[sender as u8, target, id, backup.into()], &nonce.to_be_bytes())
    }

    fn derive<const N: usize>(&self, purpose: Use, fields: &[u8], number: &[u8]) -> [u8; N] {
        leftmost(&hmac(&self.0, &[&[purpose as u8], fields, number]))
    }
}
