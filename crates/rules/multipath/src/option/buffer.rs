//! The option space of a TCP header.

use std::fmt;
use std::ops::Deref;

use super::{KIND, Malformed, MptcpOption};

const END: u8 = 0;
const NOP: u8 = 1;

/// The options of one TCP header. It dereferences to their bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Options {
    bytes: [u8; Self::CAPACITY],
    len: u8,
}

impl Options {
    /// The most that a TCP header holds.
    pub const CAPACITY: usize = 40;

    /// No options. The unused space is full of NOPs, so padding needs no writing.
    pub const EMPTY: Self = Self { bytes: [NOP; Self::CAPACITY], len: 0 };

    /// Just `option`, padded to a multiple of four bytes.
    #[inline]
    pub fn of(option: &MptcpOption) -> Result<Self, Malformed> {
        let mut options = Self::EMPTY;
        options.len = option.encode(&mut options.bytes)?.next_multiple_of(4) as u8;
        Ok(options)
    }

    /// Appends `option`, padded to a multiple of four bytes. A failure changes nothing.
    pub fn push(&mut self, option: &MptcpOption) -> Result<(), Malformed> {
        self.extend(&Self::of(option)?)
    }

    /// Appends bytes as they are, such as a timestamp option. A failure changes nothing.
    pub fn extend(&mut self, bytes: &[u8]) -> Result<(), Malformed> {
        let free = &mut self.bytes[self.len.into()..];
        free.get_mut(..bytes.len()).ok_or(Malformed::NoRoom)?.copy_from_slice(bytes);
        self.len += bytes.len() as u8;
        Ok(())
    }

    /// The MPTCP options among them.
    pub fn mptcp(&self) -> Iter<'_> {
        iter(self)
    }
}

impl Default for Options {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Deref for Options {
    type Target = [u8];

    #[inline]
    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Options({:02x?})", &**self)
    }
}

/// The MPTCP options in a header's option bytes. It passes over other kinds, and ends after one whose length is
/// impossible, since the next cannot be found.
pub fn iter(bytes: &[u8]) -> Iter<'_> {
    Iter(bytes)
}

/// See [`iter`].
#[derive(Clone, Debug)]
pub struct Iter<'a>(&'a [u8]);

impl Iterator for Iter<'_> {
    type Item = Result<MptcpOption, Malformed>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        loop {
            let bytes = std::mem::take(&mut self.0);
            match *bytes {
                [] | [END, ..] => return None,
                [NOP, ..] => self.0 = &bytes[1..],
                [_, len @ 0..2, ..] => return Some(Err(Malformed::Length(len))),
                [kind, len, ..] if usize::from(len) <= bytes.len() => {
                    self.0 = &bytes[len.into()..];
                    if kind == KIND {
                        return Some(MptcpOption::decode(bytes));
                    }
                }
                _ => return Some(Err(Malformed::Truncated)),
            }
        }
    }
}
