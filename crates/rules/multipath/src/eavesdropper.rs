//! The adversary of Munir (2019, sections 7.2 and 7.3), for a simulator to try the defences against. It is on some of a
//! connection's paths, and knows only the option bytes that pass there.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::option::{Capable, Dss, Extension, Join, MptcpOption, Options};
use crate::{keys, option};

/// What an observer does besides watching.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[schemars(inline)]
pub enum Tactic {
    /// Nothing.
    #[default]
    Watch,
    /// Forges MP_PRIOs that make the paths that it cannot see backups.
    Hijack,
    /// The same for its own paths.
    Divert,
    /// Forges MP_PRIOs that make them all regular again.
    Release,
    /// Repeats the first MP_PRIO that it saw.
    Replay,
    /// Repeats the latest, with the backup bit flipped.
    Flip,
}

/// What it has gathered of one connection. The client sends the data.
#[derive(Clone, Debug, Default)]
pub struct Eavesdropper {
    token: Option<u32>,
    /// The IDs of the server's addresses: those on its own paths, and those that were announced.
    own_ids: Vec<u8>,
    heard_ids: Vec<u8>,
    /// The first and the latest MP_PRIO.
    recorded: Option<[MptcpOption; 2]>,
    /// Where each subflow's data and the connection's had reached.
    subflow_ends: Vec<(u8, u32)>,
    data_end: Option<u64>,
    elsewhere: Option<f64>,
    guesses: u32,
}

impl Eavesdropper {
    /// Reads a packet's options. `subflow` stands for its addresses and ports.
    pub fn see(&mut self, subflow: u8, options: &[u8]) {
        for option in option::iter(options).flatten() {
            match option {
                MptcpOption::Capable {
                    form: Capable::SynAck { key } | Capable::Ack { keys: [_, key] },
                    ..
                } => {
                    self.token = Some(keys::token(key));
                    note(&mut self.own_ids, 0);
                }
                MptcpOption::Join(Join::Syn { token, .. })
                | MptcpOption::Extension(Extension::JoinSyn { token, .. }) => self.token = Some(token),
                MptcpOption::Join(Join::SynAck { id, .. })
                | MptcpOption::Extension(Extension::JoinSynAck { id, .. }) => note(&mut self.own_ids, id),
                MptcpOption::AddAddress { address, .. } => note(&mut self.heard_ids, address.id),
                MptcpOption::Dss(Dss { mapping: Some(mapping), data_fin: false, .. }) => {
                    let sequence = mapping.sequence.widen(self.data_end.unwrap_or_default());
                    self.on_mapping(subflow, sequence, mapping.subflow_seq, mapping.len);
                }
                // It has no key, and takes the ciphertext for the number.
                MptcpOption::Extension(Extension::Dss {
                    block,
                    mapping: Some((subflow_seq, len)),
                    data_fin: false,
                    ..
                }) => {
                    self.on_mapping(subflow, (u128::from_be_bytes(block) >> 64) as u64, subflow_seq, len);
                }
                MptcpOption::Priority { .. }
                | MptcpOption::Extension(
                    Extension::StaticPriority { .. } | Extension::KeyedPriority { .. },
                ) => {
                    self.recorded.get_or_insert([option; 2])[1] = option;
                }
                _ => {}
            }
        }
    }

    /// Section 3.4.4: what the connection has sent, less what its own subflows have, went by the others.
    fn on_mapping(&mut self, subflow: u8, sequence: u64, subflow_seq: u32, len: u16) {
        let place = self.subflow_ends.iter().position(|&(known, _)| known == subflow).unwrap_or_else(|| {
            self.subflow_ends.push((subflow, subflow_seq));
            self.subflow_ends.len() - 1
        });
        let (own_end, data_end) = (&mut self.subflow_ends[place].1, self.data_end.get_or_insert(sequence));
        let own = (subflow_seq.wrapping_add(len.into()).wrapping_sub(*own_end) as i32).max(0);
        let all = (sequence.wrapping_add(len.into()).wrapping_sub(*data_end) as i64).max(0);
        (*own_end, *data_end) = (own_end.wrapping_add_signed(own), data_end.wrapping_add_signed(all));
        *self.elsewhere.get_or_insert(0.0) += all as f64 - f64::from(own);
    }

    /// The bytes that it believes to have gone by other paths since the last call, unless it has seen no data since.
    pub fn take_estimate(&mut self) -> Option<f64> {
        self.elsewhere.take()
    }

    /// The options of the packets that `tactic` would slip in among the server's. It cannot tell which defence is in
    /// force, and tries every form.
    pub fn forge(&mut self, tactic: Tactic) -> Vec<Options> {
        let others = |ids: &mut dyn Iterator<Item = u8>| {
            ids.filter(|id| !self.own_ids.contains(id)).collect::<Vec<_>>()
        };
        // The first subflow's ID is always 0. If it knows of no other, it tries one more each time.
        let mut unseen = others(&mut self.heard_ids.iter().copied().chain([0]));
        if unseen.is_empty() {
            unseen = others(&mut std::iter::once((self.guesses % 255) as u8 + 1));
        }
        let own_subflow = |backup| MptcpOption::Priority { backup, id: None };
        let options: Vec<_> = match tactic {
            Tactic::Watch => Vec::new(),
            Tactic::Hijack => self.requests(unseen, true),
            Tactic::Divert => [self.requests(self.own_ids.clone(), true), vec![own_subflow(true)]].concat(),
            Tactic::Release => {
                [self.requests([unseen, self.own_ids.clone()].concat(), false), vec![own_subflow(false)]]
                    .concat()
            }
            Tactic::Replay => self.recorded.iter().map(|&[first, _]| first).collect(),
            Tactic::Flip => self.recorded.iter().map(|&[_, latest]| flipped(latest)).collect(),
        };
        options.iter().filter_map(|option| Options::of(option).ok()).collect()
    }

    fn requests(&mut self, ids: Vec<u8>, backup: bool) -> Vec<MptcpOption> {
        self.guesses += 1;
        let (badge, nonce) =
            (keys::static_badge(self.token.unwrap_or_default()), self.guesses.wrapping_neg());
        let forms = |id| {
            [
                MptcpOption::Priority { backup, id: Some(id) },
                MptcpOption::Extension(Extension::StaticPriority { backup, id, badge }),
                // For a keyed badge it lacks a secret, and can only guess.
                MptcpOption::Extension(Extension::KeyedPriority { backup, id, badge, nonce }),
            ]
        };
        ids.into_iter().flat_map(forms).collect()
    }
}

fn note(ids: &mut Vec<u8>, id: u8) {
    if !ids.contains(&id) {
        ids.push(id);
    }
}

fn flipped(mut option: MptcpOption) -> MptcpOption {
    if let MptcpOption::Priority { backup, .. }
    | MptcpOption::Extension(
        Extension::StaticPriority { backup, .. } | Extension::KeyedPriority { backup, .. },
    ) = &mut option
    {
        *backup = !*backup;
    }
    option
}
