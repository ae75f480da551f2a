//! From values to bytes.

use std::net::IpAddr;

use super::{Capable, Dss, Extension, Join, KIND, Malformed, MptcpOption, Number, form, subtype};

/// Counts past the end of its buffer, so that one check at the end finds an overflow.
struct Writer<'a> {
    out: &'a mut [u8],
    len: usize,
}

impl Writer<'_> {
    #[inline]
    fn put<const N: usize>(&mut self, bytes: [u8; N]) -> &mut Self {
        if let Some(room) = self.out.get_mut(self.len..).and_then(|rest| rest.first_chunk_mut()) {
            *room = bytes;
        }
        self.len += N;
        self
    }

    #[inline]
    fn head(&mut self, subtype: u8, bits: impl Into<u8>) -> &mut Self {
        self.put([KIND, 0, subtype << 4 | bits.into()])
    }

    #[inline]
    fn private(&mut self, form: u8, backup: bool, fourth: u8) -> &mut Self {
        self.head(subtype::PRIVATE, form << 1 | u8::from(backup)).put([fourth])
    }

    #[inline]
    fn optional<const N: usize>(&mut self, bytes: Option<[u8; N]>) -> &mut Self {
        match bytes {
            Some(bytes) => self.put(bytes),
            None => self,
        }
    }

    #[inline]
    fn number(&mut self, number: Option<Number>) -> &mut Self {
        match number {
            Some(Number::Short(number)) => self.put(number.to_be_bytes()),
            Some(Number::Long(number)) => self.put(number.to_be_bytes()),
            None => self,
        }
    }

    fn capable(&mut self, flags: u8, form: Capable) -> &mut Self {
        self.head(subtype::CAPABLE, 1).put([flags]);
        match form {
            Capable::Syn => self,
            Capable::SynAck { key } => self.put(key.to_be_bytes()),
            Capable::Ack { keys } => self.put(keys[0].to_be_bytes()).put(keys[1].to_be_bytes()),
            Capable::Data { keys, len, checksum } => {
                self.put(keys[0].to_be_bytes()).put(keys[1].to_be_bytes());
                self.put(len.to_be_bytes()).optional(checksum.map(u16::to_be_bytes))
            }
        }
    }

    fn join(&mut self, join: Join) -> &mut Self {
        match join {
            Join::Syn { backup, id, token, nonce } => {
                self.head(subtype::JOIN, backup).put([id]).put(token.to_be_bytes()).put(nonce.to_be_bytes())
            }
            Join::SynAck { backup, id, hmac, nonce } => {
                self.head(subtype::JOIN, backup).put([id]).put(hmac).put(nonce.to_be_bytes())
            }
            Join::Ack { hmac } => self.head(subtype::JOIN, 0).put([0]).put(hmac),
        }
    }

    #[inline]
    fn dss(&mut self, Dss { ack, mapping, data_fin }: Dss) -> &mut Self {
        let bits = |number| match number {
            None => 0b00,
            Some(Number::Short(_)) => 0b01,
            Some(Number::Long(_)) => 0b11,
        };
        let sequence = mapping.map(|mapping| mapping.sequence);
        let flags = u8::from(data_fin) << 4 | bits(sequence) << 2 | bits(ack);
        self.head(subtype::DSS, 0).put([flags]).number(ack).number(sequence);
        let Some(mapping) = mapping else { return self };
        self.put(mapping.subflow_seq.to_be_bytes()).put(mapping.len.to_be_bytes());
        self.optional(mapping.checksum.map(u16::to_be_bytes))
    }

    #[inline]
    fn extension(&mut self, extension: Extension) -> Result<&mut Self, Malformed> {
        Ok(match extension {
            Extension::JoinSyn { backup, id, token, number, nonce } => {
                self.private(form::JOIN_SYN, backup, id).put(token.to_be_bytes()).put([number]).put(nonce)
            }
            Extension::JoinSynAck { backup, id, hmac, nonce } => {
                self.private(form::JOIN_SYN_ACK, backup, id).put(hmac).put(nonce)
            }
            Extension::JoinAck { first_join, start, hmac } => {
                self.private(form::JOIN_ACK, false, first_join).put(start.to_be_bytes()).put(hmac)
            }
            Extension::Dss { join: 32.., .. } => return Err(Malformed::Field("join's number")),
            Extension::Dss { join, block, has_ack, mapping, data_fin } => {
                let flags = u8::from(data_fin) << 2 | u8::from(mapping.is_some()) << 1 | u8::from(has_ack);
                self.private(form::DSS, false, join << 3 | flags).put(block);
                match mapping {
                    Some((subflow_seq, len)) => self.put(subflow_seq.to_be_bytes()).put(len.to_be_bytes()),
                    None => self,
                }
            }
            Extension::StaticPriority { backup, id, badge } => {
                self.private(form::STATIC_PRIORITY, backup, id).put(badge)
            }
            Extension::KeyedPriority { backup, id, badge, nonce } => {
                self.private(form::KEYED_PRIORITY, backup, id).put(badge).put(nonce.to_be_bytes())
            }
        })
    }
}

impl MptcpOption {
    /// Writes the option, unpadded, at the start of `out`, and returns its length.
    #[inline]
    pub fn encode(&self, out: &mut [u8]) -> Result<usize, Malformed> {
        let writer = &mut Writer { out, len: 0 };
        let Writer { out, len } = match *self {
            Self::Capable { flags, form } => writer.capable(flags, form),
            Self::Join(join) => writer.join(join),
            Self::Dss(dss) => writer.dss(dss),
            Self::AddAddress { address, hmac } => {
                writer.head(subtype::ADD_ADDR, hmac.is_none()).put([address.id]);
                match address.ip {
                    IpAddr::V4(ip) => writer.put(ip.octets()),
                    IpAddr::V6(ip) => writer.put(ip.octets()),
                };
                writer.optional(address.port.map(u16::to_be_bytes)).optional(hmac)
            }
            Self::RemoveAddress(ids) => ids
                .as_slice()
                .iter()
                .fold(writer.head(subtype::REMOVE_ADDR, 0), |writer, &id| writer.put([id])),
            Self::Priority { backup, id } => writer.head(subtype::PRIO, backup).optional(id.map(|id| [id])),
            Self::Fail { sequence } => writer.head(subtype::FAIL, 0).put([0]).put(sequence.to_be_bytes()),
            Self::FastClose { key } => writer.head(subtype::FASTCLOSE, 0).put([0]).put(key.to_be_bytes()),
            Self::Reset { transient, reason } => writer.head(subtype::TCPRST, transient).put([reason]),
            Self::Extension(extension) => writer.extension(extension)?,
        };
        out.get_mut(..*len).ok_or(Malformed::NoRoom)?[1] = *len as u8;
        Ok(*len)
    }
}
