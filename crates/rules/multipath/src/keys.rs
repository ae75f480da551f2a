//! What RFC 8684 derives from the keys in MP_CAPABLE. Whoever saw the first subflow's handshake can derive it too.

use std::net::IpAddr;

use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;

use crate::option::Address;

/// The name by which a join asks for the connection of the end that owns `key` (section 3.1).
pub fn token(key: u64) -> u32 {
    u32::from_be_bytes(leftmost(&Sha256::digest(key.to_be_bytes()).into()))
}

/// The initial data sequence number of the end that owns `key`. Its first byte of data has the next (section 3.1).
pub fn initial_sequence(key: u64) -> u64 {
    rightmost(&Sha256::digest(key.to_be_bytes()).into())
}

/// The HMAC in a join's SYN/ACK (`N` = 8) or third ACK (`N` = 20). Each pair is the sender's, then the receiver's
/// (section 3.2).
pub fn join_hmac<const N: usize>(keys: [u64; 2], nonces: [u32; 2]) -> [u8; N] {
    leftmost(&hmac(&concatenate(keys), &[&nonces[0].to_be_bytes(), &nonces[1].to_be_bytes()]))
}

/// The HMAC in an ADD_ADDR. The keys are the sender's, then the receiver's (section 3.4.1).
pub fn address_hmac(keys: [u64; 2], address: Address) -> [u8; 8] {
    let ip: &[u8] = match address.ip {
        IpAddr::V4(ip) => &ip.octets(),
        IpAddr::V6(ip) => &ip.octets(),
    };
    let port = address.port.unwrap_or(0).to_be_bytes();
    rightmost(&hmac(&concatenate(keys), &[&[address.id], ip, &port])).to_be_bytes()
}

/// The paper's static badge, which is not in the RFC. It follows from the server's token, and every join shows that.
pub fn static_badge(token: u32) -> [u8; 8] {
    leftmost(&Sha256::digest(token.to_be_bytes()).into())
}

pub(crate) fn hmac(key: &[u8], message: &[&[u8]]) -> [u8; 32] {
    let mut mac = Hmac::<Sha256>::new_from_slice(key).expect("HMAC takes a key of any length");
    message.iter().for_each(|part| mac.update(part));
    mac.finalize().into_bytes().into()
}

/// Compares in constant time.
pub(crate) fn same<const N: usize>(a: [u8; N], b: [u8; N]) -> bool {
    a.ct_eq(&b).into()
}

pub(crate) fn concatenate(keys: [u64; 2]) -> [u8; 16] {
    (u128::from(keys[0]) << 64 | u128::from(keys[1])).to_be_bytes()
}

pub(crate) fn leftmost<const N: usize>(digest: &[u8; 32]) -> [u8; N] {
    const { assert!(N <= 32) };
    std::array::from_fn(|i| digest[i])
}

fn rightmost(digest: &[u8; 32]) -> u64 {
    u64::from_be_bytes(std::array::from_fn(|i| digest[24 + i]))
}
