//! From bytes to values.

use super::{
    Address, Capable, Dss, DssMapping, Extension, Ids, Join, KIND, Malformed, MptcpOption, Number, form,
    subtype,
};

type Decoded<T> = Result<T, Malformed>;

/// What is left of an option whose length byte is `len`.
struct Reader<'a> {
    rest: &'a [u8],
    len: u8,
}

impl Reader<'_> {
    #[inline]
    fn take<const N: usize>(&mut self) -> Decoded<[u8; N]> {
        let (bytes, rest) = self.rest.split_first_chunk().ok_or(Malformed::Length(self.len))?;
        self.rest = rest;
        Ok(*bytes)
    }

    #[inline]
    fn u8(&mut self) -> Decoded<u8> {
        self.take().map(u8::from_be_bytes)
    }

    #[inline]
    fn u16(&mut self) -> Decoded<u16> {
        self.take().map(u16::from_be_bytes)
    }

    #[inline]
    fn u32(&mut self) -> Decoded<u32> {
        self.take().map(u32::from_be_bytes)
    }

    #[inline]
    fn u64(&mut self) -> Decoded<u64> {
        self.take().map(u64::from_be_bytes)
    }

    /// The low bit says whether there is a number, and the next whether it is long.
    #[inline]
    fn number(&mut self, bits: u8) -> Decoded<Option<Number>> {
        Ok(match bits & 0b11 {
            0b01 => Some(Number::Short(self.u32()?)),
            0b11 => Some(Number::Long(self.u64()?)),
            _ => None,
        })
    }

    fn capable(&mut self, version: u8) -> Decoded<MptcpOption> {
        if version != 1 {
            return Err(Malformed::Version(version));
        }
        let flags = self.u8()?;
        let form = match self.len {
            4 => Capable::Syn,
            12 => Capable::SynAck { key: self.u64()? },
            20 => Capable::Ack { keys: [self.u64()?, self.u64()?] },
            _ => Capable::Data {
                keys: [self.u64()?, self.u64()?],
                len: self.u16()?,
                checksum: self.u16().ok(),
            },
        };
        Ok(MptcpOption::Capable { flags, form })
    }

    fn join(&mut self, backup: bool) -> Decoded<Join> {
        let id = self.u8()?;
        Ok(match self.len {
            12 => Join::Syn { backup, id, token: self.u32()?, nonce: self.u32()? },
            16 => Join::SynAck { backup, id, hmac: self.take()?, nonce: self.u32()? },
            _ => Join::Ack { hmac: self.take()? },
        })
    }

    #[inline]
    fn dss(&mut self) -> Decoded<Dss> {
        let flags = self.u8()?;
        let ack = self.number(flags)?;
        let mapping = match self.number(flags >> 2)? {
            Some(sequence) => Some(DssMapping {
                sequence,
                subflow_seq: self.u32()?,
                len: self.u16()?,
                checksum: self.u16().ok(),
            }),
            None => None,
        };
        Ok(Dss { ack, mapping, data_fin: flags & 0x10 != 0 })
    }

    fn add_address(&mut self, is_echo: bool) -> Decoded<MptcpOption> {
        let id = self.u8()?;
        // Only the length tells the family, and whether there is a port.
        let hmac_len = if is_echo { 0 } else { 8 };
        let is_ipv6 = self.rest.len() >= 16 + hmac_len;
        let ip = if is_ipv6 { self.take::<16>()?.into() } else { self.take::<4>()?.into() };
        let port = if self.rest.len() > hmac_len { Some(self.u16()?) } else { None };
        let hmac = if is_echo { None } else { Some(self.take()?) };
        Ok(MptcpOption::AddAddress { address: Address { id, ip, port }, hmac })
    }

    #[inline]
    fn extension(&mut self, form: u8, backup: bool) -> Decoded<Extension> {
        let fourth = self.u8()?;
        let id = fourth;
        Ok(match form {
            form::JOIN_SYN => {
                Extension::JoinSyn { backup, id, token: self.u32()?, number: self.u8()?, nonce: self.take()? }
            }
            form::JOIN_SYN_ACK => {
                Extension::JoinSynAck { backup, id, hmac: self.take()?, nonce: self.take()? }
            }
            form::JOIN_ACK => {
                Extension::JoinAck { first_join: fourth, start: self.u64()?, hmac: self.take()? }
            }
            form::DSS => Extension::Dss {
                join: fourth >> 3,
                block: self.take()?,
                has_ack: fourth & 0b001 != 0,
                mapping: if fourth & 0b010 != 0 { Some((self.u32()?, self.u16()?)) } else { None },
                data_fin: fourth & 0b100 != 0,
            },
            form::STATIC_PRIORITY => Extension::StaticPriority { backup, id, badge: self.take()? },
            form::KEYED_PRIORITY => {
                Extension::KeyedPriority { backup, id, badge: self.take()?, nonce: self.u32()? }
            }
            _ => return Err(Malformed::Form(form)),
        })
    }
}

impl MptcpOption {
    /// Reads the option at the start of `bytes`, and ignores what follows it.
    #[inline]
    pub fn decode(bytes: &[u8]) -> Result<Self, Malformed> {
        let &[kind, len, ..] = bytes else { return Err(Malformed::Truncated) };
        if kind != KIND {
            return Err(Malformed::Kind(kind));
        }
        let mut reader = Reader { rest: bytes.get(..len.into()).ok_or(Malformed::Truncated)?, len };
        let [_, _, third] = reader.take()?;
        let (bits, last_bit) = (third & 0xf, third & 1 != 0);
        let option = match third >> 4 {
            subtype::CAPABLE => reader.capable(bits)?,
            subtype::JOIN => Self::Join(reader.join(last_bit)?),
            subtype::DSS => Self::Dss(reader.dss()?),
            subtype::ADD_ADDR => reader.add_address(last_bit)?,
            subtype::REMOVE_ADDR => Self::RemoveAddress(
                Ids::new(std::mem::take(&mut reader.rest)).or(Err(Malformed::Length(len)))?,
            ),
            subtype::PRIO => Self::Priority { backup: last_bit, id: reader.u8().ok() },
            subtype::FAIL => Self::Fail { sequence: reader.u8().and_then(|_| reader.u64())? },
            subtype::FASTCLOSE => Self::FastClose { key: reader.u8().and_then(|_| reader.u64())? },
            subtype::TCPRST => Self::Reset { transient: last_bit, reason: reader.u8()? },
            subtype::PRIVATE => Self::Extension(reader.extension(bits >> 1, last_bit)?),
            unknown => return Err(Malformed::Subtype(unknown)),
        };
        if reader.rest.is_empty() { Ok(option) } else { Err(Malformed::Length(len)) }
    }
}
