//! The data sequence signal (RFC 8684, section 3.3), plain or encrypted.
//!
//! In the paper a receiver tells the two apart by comparing the number with the start signal, which it cannot do before
//! it knows whether to decrypt. Here an encrypted DSS is another option, and names its key.

use super::{Session, Step, find};
use crate::Refusal;
use crate::cipher::{Cipher, Plain};
use crate::option::{Capable, Dss, DssMapping, Extension, MptcpOption, Number, Options};
use crate::secrets::End;

/// Where a run of a subflow's bytes belongs in the stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mapping {
    /// Of the first byte, from the start of the stream.
    pub offset: u64,
    /// Of the first byte, from the subflow's SYN: its first byte of data is 1.
    pub subflow_seq: u32,
    /// The number of bytes, plus one for a DATA_FIN.
    pub len: u16,
}

impl Mapping {
    fn end(self) -> u64 {
        self.offset.saturating_add(self.len.into())
    }
}

/// What a DSS says. Nothing authenticates it, so the caller checks it against its windows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DataSignal {
    /// The offset of the next byte that the sender expects.
    pub data_ack: Option<u64>,
    /// Where the packet's bytes belong.
    pub mapping: Option<Mapping>,
    /// Whether the mapping ends the stream.
    pub data_fin: bool,
}

fn lane(sender: End, subflow: u8) -> u8 {
    (sender as u8) << 1 | u8::from(subflow == 0)
}

impl Session {
    /// Whether this end's DSSs on `subflow` are encrypted by now.
    pub fn is_encrypting(&self, subflow: u8) -> bool {
        self.protector(subflow).is_some_and(|join| self.cipher(join).is_some())
    }

    /// The DSS for one packet. Call it again for a retransmission, so that no ciphertext is sent twice.
    ///
    /// Until the client hears that its third ACK arrived, its first segment carries MP_CAPABLE instead.
    pub fn write_dss(
        &mut self,
        subflow: u8,
        data_ack: Option<u64>,
        mapping: Option<Mapping>,
        data_fin: bool,
    ) -> Result<Options, Refusal> {
        let is_established = self.check_ready(subflow)?;
        if !is_established && subflow != 0 && mapping.is_some() {
            return Err(Refusal::NotReady);
        }
        if data_fin && mapping.is_none() {
            return Err(Refusal::FinWithoutMapping);
        }
        let signal = DataSignal { data_ack, mapping, data_fin };
        let option = match (self.protector(subflow).filter(|_| self.defences.encrypt), mapping) {
            (Some(join), _) => self.encrypt(subflow, join, signal)?,
            (None, Some(Mapping { offset: 0, subflow_seq: 1, len })) if !is_established && !data_fin => {
                let form = Capable::Data { keys: self.keys()?, len, checksum: None };
                MptcpOption::Capable { flags: self.flags(), form }
            }
            (None, _) => self.add_bases(signal),
        };
        self.sent.reach = self.sent.reach.max(mapping.map_or(0, Mapping::end));
        Ok(Options::of(&option)?)
    }

    /// Takes in a packet's DSS, or the MP_CAPABLE that stands for the first one.
    pub fn read_dss(&mut self, subflow: u8, bytes: &[u8]) -> Result<DataSignal, Refusal> {
        let option = find(bytes, |option| match option {
            MptcpOption::Dss(_) | MptcpOption::Extension(Extension::Dss { .. }) => Some(option),
            MptcpOption::Capable { form: Capable::Data { .. }, .. } if subflow == 0 => Some(option),
            _ => None,
        })?;
        let signal = match option {
            MptcpOption::Capable { form: Capable::Data { len, .. }, .. } => {
                let mapping = Some(Mapping { offset: 0, subflow_seq: 1, len });
                self.check_plain(subflow, mapping)?;
                self.read_handshake(subflow, Step::ThirdAck, bytes)?;
                DataSignal { data_ack: None, mapping, data_fin: false }
            }
            MptcpOption::Dss(dss) => {
                self.check_ready(subflow)?;
                let signal = self.subtract_bases(dss);
                self.check_plain(subflow, signal.mapping)?;
                signal
            }
            MptcpOption::Extension(Extension::Dss { join, block, has_ack, mapping, data_fin }) => {
                self.check_ready(subflow)?;
                let Plain { ack, offset, .. } = self.decrypt(subflow, join, block)?;
                if (!has_ack && ack != 0) || (mapping.is_none() && offset != 0) {
                    return Err(Refusal::Garbled);
                }
                let mapping = mapping.map(|(subflow_seq, len)| Mapping { offset, subflow_seq, len });
                DataSignal { data_ack: has_ack.then_some(ack), mapping, data_fin }
            }
            _ => return Err(Refusal::Missing),
        };
        self.received.reach = self.received.reach.max(signal.mapping.map_or(0, Mapping::end));
        // The server sends no DSS before the third ACK, so one stands for the fourth, unless that has more to say.
        let is_implied = !self.is_long_join(subflow);
        self.subflow_mut(subflow)?.is_established |= is_implied;
        Ok(signal)
    }

    /// Checks that the peer has proved itself on `subflow`, and returns whether that is established too.
    #[inline]
    pub(super) fn check_ready(&self, subflow: u8) -> Result<bool, Refusal> {
        let state = self.subflow(subflow)?;
        let is_ready = state.is_established || (self.end == End::Client && state.theirs.is_some());
        if is_ready { Ok(state.is_established) } else { Err(Refusal::NotReady) }
    }

    /// Plain packets from before the switch may arrive at any time, but they map nothing beyond the start signal.
    #[inline]
    fn check_plain(&self, subflow: u8, mapping: Option<Mapping>) -> Result<(), Refusal> {
        let is_late =
            || self.received.start.zip(mapping).is_some_and(|(start, mapping)| mapping.end() > start);
        if self.defences.encrypt && (subflow != 0 || is_late()) { Err(Refusal::NotEncrypted) } else { Ok(()) }
    }

    #[inline]
    fn add_bases(&self, DataSignal { data_ack, mapping, data_fin }: DataSignal) -> MptcpOption {
        let ack = data_ack.map(|ack| Number::Long(self.received.base.wrapping_add(ack)));
        let mapping = mapping.map(|Mapping { offset, subflow_seq, len }| {
            let sequence = Number::Long(self.sent.base.wrapping_add(offset));
            DssMapping { sequence, subflow_seq, len, checksum: None }
        });
        MptcpOption::Dss(Dss { ack, mapping, data_fin })
    }

    #[inline]
    fn subtract_bases(&self, Dss { ack, mapping, data_fin }: Dss) -> DataSignal {
        let offset = |number: Number, stream: &super::Stream| {
            number.widen(stream.base.wrapping_add(stream.reach)).wrapping_sub(stream.base)
        };
        let mapping = mapping.map(|DssMapping { sequence, subflow_seq, len, .. }| Mapping {
            offset: offset(sequence, &self.received),
            subflow_seq,
            len,
        });
        DataSignal { data_ack: ack.map(|ack| offset(ack, &self.sent)), mapping, data_fin }
    }

    #[inline]
    fn cipher(&self, join: u8) -> Option<&Cipher> {
        self.slot(join)?.cipher.as_ref()
    }

    #[inline]
    fn encrypt(&mut self, subflow: u8, join: u8, signal: DataSignal) -> Result<MptcpOption, Refusal> {
        let DataSignal { data_ack, mapping, data_fin } = signal;
        let plain = Plain {
            ack: data_ack.unwrap_or(0),
            offset: mapping.map_or(0, |mapping| mapping.offset),
            counter: self.subflow(subflow)?.blocks_sent,
            lane: lane(self.end, subflow),
        };
        let block = self.cipher(join).ok_or(Refusal::NotReady)?.encrypt(plain).ok_or(Refusal::Exhausted)?;
        self.subflow_mut(subflow)?.blocks_sent += 1;
        let mapping = mapping.map(|mapping| (mapping.subflow_seq, mapping.len));
        Ok(MptcpOption::Extension(Extension::Dss {
            join,
            block,
            has_ack: data_ack.is_some(),
            mapping,
            data_fin,
        }))
    }

    /// The client's packets on the first subflow may overtake the third ACK that names their key. Until that comes,
    /// the server takes each packet's word for it.
    #[inline]
    fn decrypt(&self, subflow: u8, join: u8, block: [u8; 16]) -> Result<Plain, Refusal> {
        let cipher = self.cipher(join).filter(|_| self.protector(subflow).is_none_or(|known| known == join));
        let plain = cipher.ok_or(Refusal::Garbled)?.decrypt(block);
        if plain.lane == lane(self.end.peer(), subflow) { Ok(plain) } else { Err(Refusal::Garbled) }
    }
}
