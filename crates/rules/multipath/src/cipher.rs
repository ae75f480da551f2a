//! Encrypts a DSS's two numbers as one AES block. A counter inside the block makes every ciphertext new, and there is
//! no keystream to repeat. The paper's prototype XORs a fixed key, which leaves differences in plain sight.

use aes::cipher::{BlockCipherDecrypt, BlockCipherEncrypt, KeyInit};
use aes::{Aes128, Block};

const OFFSET_BITS: u32 = 46;
const COUNTER_BITS: u32 = 34;
const LANE_BITS: u32 = 2;
const _: () = assert!(2 * OFFSET_BITS + COUNTER_BITS + LANE_BITS == 128);

/// What a block holds, from its most significant bit down.
#[derive(Clone, Copy)]
pub(crate) struct Plain {
    pub ack: u64,
    pub offset: u64,
    pub counter: u64,
    /// Tells apart the four senders that may share a key: either end, on the join or on the first subflow.
    pub lane: u8,
}

/// Boxed because round keys are large, and most connections have none.
#[derive(Clone)]
pub(crate) struct Cipher(Box<Aes128>);

impl Cipher {
    pub fn new(key: [u8; 16]) -> Self {
        Self(Box::new(Aes128::new(&key.into())))
    }

    /// `None` if a number does not fit.
    pub fn encrypt(&self, Plain { ack, offset, counter, lane }: Plain) -> Option<[u8; 16]> {
        if (ack | offset) >> OFFSET_BITS != 0 || counter >> COUNTER_BITS != 0 {
            return None;
        }
        let offsets = u128::from(ack) << OFFSET_BITS | u128::from(offset);
        let word = (offsets << COUNTER_BITS | u128::from(counter)) << LANE_BITS | u128::from(lane);
        let mut block = Block::from(word.to_be_bytes());
        self.0.encrypt_block(&mut block);
        Some(block.into())
    }

    pub fn decrypt(&self, block: [u8; 16]) -> Plain {
        let mut block = Block::from(block);
        self.0.decrypt_block(&mut block);
        let word = u128::from_be_bytes(block.into());
        let field = |shift: u32, bits: u32| (word >> shift) as u64 & ((1 << bits) - 1);
        Plain {
            ack: field(LANE_BITS + COUNTER_BITS + OFFSET_BITS, OFFSET_BITS),
            offset: field(LANE_BITS + COUNTER_BITS, OFFSET_BITS),
            counter: field(LANE_BITS, COUNTER_BITS),
            lane: field(0, LANE_BITS) as u8,
        }
    }
}
