//! Transfers and triples that two semi-honest parties make while idle, for any later program (Glova
//! and others, "Establishing Cooperative Computation with Hardware Embassies", IV-A).
//!
//! A lot has offsets of its own, which the protocols that take it keep as theirs. So each party must
//! give its half to one session only. `docs/formats.md` has the bytes.

use std::io::{self, Read, Write};

use bytemuck::{cast_slice, cast_slice_mut};
use hushgate_crypto::{Block, Delta};
use hushgate_net::{Mesh, Result};
use hushgate_ot::{Cots, Extension, Order};
use zeroize::Zeroizing;

use crate::group::Group;
use crate::packed::Packed;
use crate::stored::{expect_magic, read_number, unreadable, unwritable};
use crate::{Tuning, Wires, allocate};

const MAGIC: &[u8; 16] = b"hushgate-stock\n\x01";

/// One party's half of a lot.
pub struct Lot {
    /// For Yao's evaluator.
    pub labels: Transfers,
    /// For GMW and arithmetic shares.
    pub shares: Shares,
}

/// Correlated OTs that are not yet used.
pub struct Transfers {
    pub(crate) delta: Delta,
    /// Keys under `delta`, and MACs under the peer's offset.
    pub(crate) blocks: [Wires<Block>; 2],
}

/// What serves GMW and arithmetic shares.
pub struct Shares {
    pub(crate) transfers: Transfers,
    /// As [`Group::multiply`] spends them.
    pub(crate) triples: [Packed; 3],
}

/// What a lot holds, at both parties alike.
#[derive(Clone, Copy)]
pub struct LotSize {
    /// Input bits of Yao's evaluator.
    pub labels: usize,
    /// Transfers that party 0 offers, and those that party 1 does.
    pub transfers: [usize; 2],
    /// AND gates of GMW.
    pub triples: usize,
}

impl Lot {
    /// Both parties call it.
    pub fn make(mesh: &mut Mesh, tuning: Tuning, size: LotSize) -> Result<Self> {
        let extension = tuning.extension(false);
        let labels = Transfers::make(mesh, extension, [size.labels, 0])?;
        let transfers = Transfers::make(mesh, extension, size.transfers)?;
        mesh.channels[0].renew_id();
        let triples =
            Group::new(Tuning { saves_rounds: true, ..tuning }).triples(mesh, size.triples)?;
        mesh.flush()?;
        Ok(Self { labels, shares: Shares { transfers, triples } })
    }

    /// Spends it, so that only the file has it.
    pub fn write(self, file: &mut impl Write) -> Result<()> {
        let Shares { transfers, triples } = &self.shares;
        let mut write = || {
            file.write_all(MAGIC)?;
            for Transfers { delta, blocks } in [&self.labels, transfers] {
                file.write_all(&*Zeroizing::new(delta.expose().to_bytes()))?;
                blocks.iter().try_for_each(|blocks| write_counted(file, cast_slice(blocks)))?;
            }
            triples.iter().try_for_each(|bits| write_counted(file, bits.bytes()))
        };
        write().map_err(unwritable)
    }

    /// From a file of `length` bytes.
    pub fn read(file: &mut impl Read, length: u64) -> Result<Self> {
        expect_magic(file, MAGIC).map_err(unreadable)?;
        let (labels, transfers) = (Transfers::read(file, length)?, Transfers::read(file, length)?);
        let mut bits = || -> io::Result<_> {
            let mut bits = Packed::zeros(8 * read_number(file, length)?);
            file.read_exact(bits.bytes_mut()).map(|()| bits)
        };
        let triples =
            [bits().map_err(unreadable)?, bits().map_err(unreadable)?, bits().map_err(unreadable)?];
        if triples.iter().any(|bits| bits.len() != triples[0].len()) {
            return Err(unreadable(io::ErrorKind::InvalidData.into()));
        }
        Ok(Self { labels, shares: Shares { transfers, triples } })
    }
}

impl Transfers {
    /// `counts` are those under party 0's offset, and under party 1's.
    fn make(mesh: &mut Mesh, extension: Extension, counts: [usize; 2]) -> Result<Self> {
        let (delta, party) = (Delta::random(), mesh.party);
        let [mut keys, mut macs] = [allocate(counts[party])?, allocate(counts[1 - party])?];
        mesh.channels[0].renew_id();
        Cots::new(extension, &delta)
            .fill(mesh, &mut [Order { keys: &mut keys, macs: &mut macs }])?;
        Ok(Self { delta, blocks: [keys, macs] })
    }

    fn read(file: &mut impl Read, length: u64) -> Result<Self> {
        let mut delta = Zeroizing::new([Block::ZERO]);
        file.read_exact(cast_slice_mut(&mut *delta)).map_err(unreadable)?;
        let mut blocks = || -> Result<_> {
            let mut blocks =
                allocate(read_number(file, length).map_err(unreadable)? / size_of::<Block>())?;
            file.read_exact(cast_slice_mut(&mut blocks)).map_err(unreadable).map(|()| blocks)
        };
        Ok(Self { blocks: [blocks()?, blocks()?], delta: Delta::stored(delta[0]) })
    }

    /// Transfers that start with these, and go on under the same offset.
    pub(crate) fn into_supply(self, extension: Extension) -> (Delta, Cots) {
        let cots = Cots::with_reserve(extension, &self.delta, self.blocks);
        (self.delta, cots)
    }
}

fn write_counted(file: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    file.write_all(&(bytes.len() as u64).to_le_bytes())?;
    file.write_all(bytes)
}
