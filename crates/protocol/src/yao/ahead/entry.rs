//! An entry as it is stored. `docs/formats.md` has the bytes.

use std::collections::VecDeque;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};

use bytemuck::{cast_slice, cast_slice_mut};
use hushgate_crypto::{Block, Delta, Prg};
use hushgate_net::{Channel, Error, Parcel, Result};
use zeroize::Zeroizing;

use crate::Wires;
use crate::stored::{expect_magic, read_array, read_number, unreadable};
use crate::yao::Scheme;

const MAGIC: &[u8; 16] = b"hushgate-entry\n\x01";
const RUN: u8 = 1;
const END: u8 = 0;

/// Where an entry is read from.
pub trait Stored: Read + Seek + Send + Sync {}

impl<T: Read + Seek + Send + Sync> Stored for T {}

/// A garbling that nobody has seen. Whoever opens one must have made sure that nobody else can.
pub struct Entry {
    pub(super) scheme: Scheme,
    pub(super) delta: Delta,
    pub(super) hash_seed: Block,
    /// Gives the false labels of the inputs.
    pub(super) labels: Prg,
    pub(super) runs: VecDeque<Run>,
    /// The bits that the evaluator gave when it was made.
    pub(super) choices: u64,
    /// Of the transfers that were made early, on random choices.
    pub(super) early_keys: Wires<Block>,
    /// Whether the evaluator has been told of it, and then whether it has the tables.
    pub(super) is_fetched: Option<bool>,
    file: Box<dyn Stored>,
}

#[derive(Clone)]
pub(super) struct Run {
    pub(super) digest: blake3::Hash,
    pub(super) and_gates: u64,
    /// Where the tables start. The output labels follow them.
    start: u64,
    table_bytes: u64,
}

pub(super) fn write_head(
    file: &mut impl Write,
    scheme: Scheme,
    secrets: &[Block; 3],
) -> io::Result<()> {
    file.write_all(MAGIC)?;
    file.write_all(&[scheme as u8])?;
    file.write_all(cast_slice(secrets))
}

/// Its tables and output labels are to follow.
pub(super) fn write_run(
    file: &mut impl Write,
    digest: blake3::Hash,
    [and_gates, labels]: [usize; 2],
) -> io::Result<()> {
    let counts = [and_gates, labels].map(|count| (count as u64).to_le_bytes());
    file.write_all(&[&[RUN], &digest.as_bytes()[..], counts.as_flattened()].concat())
}

pub(super) fn write_end(file: &mut impl Write, choices: u64) -> io::Result<()> {
    file.write_all(&[&[END], &choices.to_le_bytes()[..]].concat())
}

impl Entry {
    /// Reads all but the tables and the labels.
    pub fn open(file: Box<dyn Stored>) -> Result<Self> {
        Self::index(file).map_err(unreadable)
    }

    fn index(mut file: Box<dyn Stored>) -> io::Result<Self> {
        let length = file.seek(SeekFrom::End(0))?;
        file.rewind()?;
        expect_magic(&mut file, MAGIC)?;
        let scheme =
            Scheme::numbered(read_array::<1>(&mut file)?[0]).ok_or(ErrorKind::InvalidData)?;
        let mut secrets = Zeroizing::new([Block::ZERO; 3]);
        file.read_exact(cast_slice_mut(&mut *secrets))?;
        let mut runs = VecDeque::new();
        while read_array(&mut file)? == [RUN] {
            let digest = blake3::Hash::from_bytes(read_array(&mut file)?);
            let (and_gates, labels) =
                (read_number(&mut file, length)?, read_number(&mut file, length)?);
            let (start, table_bytes) =
                (file.stream_position()?, scheme.table_bytes(and_gates) as u64);
            runs.push_back(Run { digest, and_gates: and_gates as u64, start, table_bytes });
            file.seek(SeekFrom::Start(start + table_bytes + (labels * size_of::<Block>()) as u64))?;
        }
        let choices = u64::from_le_bytes(read_array(&mut file)?);
        let (delta, hash_seed, labels) =
            (Delta::stored(secrets[0]), secrets[1], Prg::new(secrets[2]));
        Ok(Self {
            scheme,
            delta,
            hash_seed,
            labels,
            runs,
            choices,
            early_keys: Wires::default(),
            is_fetched: None,
            file,
        })
    }

    /// Of the runs that are left.
    pub fn table_bytes(&self) -> u64 {
        self.runs.iter().map(|run| run.table_bytes).sum()
    }

    /// How its gates are garbled.
    pub fn scheme(&self) -> Scheme {
        self.scheme
    }

    pub(super) fn send_tables(
        &mut self,
        run: &Run,
        channel: &mut Channel,
        parcel: &mut Parcel,
    ) -> Result<()> {
        self.file.seek(SeekFrom::Start(run.start)).map_err(unreadable)?;
        for done in (0..run.table_bytes).step_by(Parcel::BYTES) {
            let count = (run.table_bytes - done).min(Parcel::BYTES as u64) as usize;
            self.file.read_exact(&mut parcel.bytes()[..count]).map_err(unreadable)?;
            channel.send_parcel(parcel, count)?;
        }
        Ok(())
    }

    pub(super) fn read_outputs<'a>(
        &mut self,
        run: &Run,
        mut ports: impl Iterator<Item = &'a mut [Block]>,
    ) -> Result<()> {
        self.file.seek(SeekFrom::Start(run.start + run.table_bytes)).map_err(unreadable)?;
        ports
            .try_for_each(|labels| self.file.read_exact(cast_slice_mut(labels)))
            .map_err(unreadable)
    }
}

pub(super) fn out_of_turn() -> Error {
    Error::Input("an entry is offered once, and then serves one query".into())
}
