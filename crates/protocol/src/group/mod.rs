//! What GMW and BMR share: bits that are the XOR of one share at each semi-honest party.

mod products;
#[cfg(test)]
mod tests;
mod transfers;

use bytemuck::{cast_slice, cast_slice_mut};
use hushgate_crypto::hash::HashSeed;
use hushgate_crypto::{Block, Delta, Prg, random_block};
use hushgate_net::{Mesh, Result};
use hushgate_ot::Cots;
use products::Stock;
pub(crate) use transfers::{Correlations, Pads, Role, TILE, blank_correlations};

use crate::arithmetic::Kept;
use crate::exchange::exchange;
use crate::packed::Packed;
use crate::{Bits, Parties, Shares, Tuning, allocate};

/// One party's ties to all the others.
pub(crate) struct Group {
    pub(crate) tuning: Tuning,
    pub(crate) delta: Delta,
    pub(crate) cots: Cots,
    /// In the order of the mesh's channels, once [`Group::meet`] has run.
    peers: Vec<Peer>,
    stock: Stock,
    /// For [`Group::take_tweaks`]. It never goes back.
    next_tweak: u64,
    pub(crate) kept: Kept,
    /// By party, from the first product by encryption on.
    pub(crate) rlwe: Vec<hushgate_rlwe::Peer>,
}

struct Peer {
    number: usize,
    /// A stream that this pair alone knows. Both add it, so it cancels in a sum over all parties.
    pads: Prg,
    /// For the transfers under our offset, and under the peer's.
    hashes: [HashSeed; 2],
}

impl Group {
    pub(crate) fn new(tuning: Tuning) -> Self {
        let delta = Delta::random();
        let cots = Cots::new(tuning.extension(false), &delta);
        let (stock, next_tweak, kept) = (Stock::default(), transfers::FIRST_TWEAK, Kept::default());
        Self { tuning, delta, cots, peers: Vec::new(), stock, next_tweak, kept, rlwe: Vec::new() }
    }

    pub(crate) fn stocked(tuning: Tuning, Shares { transfers, triples }: Shares) -> Self {
        let (delta, cots) = transfers.into_supply(tuning.extension(false));
        Self { delta, cots, stock: Stock::of(triples), ..Self::new(tuning) }
    }

    /// Exchanges seeds with every peer, unless that is done.
    pub(crate) fn meet(&mut self, mesh: &mut Mesh) -> Result<()> {
        if !self.peers.is_empty() {
            return Ok(());
        }
        let [mut ours, mut theirs] =
            [allocate(2 * mesh.channels.len())?, allocate(2 * mesh.channels.len())?];
        ours.fill_with(random_block);
        let outgoing: Vec<&[u8]> = ours.chunks(2).map(cast_slice).collect();
        exchange(
            mesh,
            &outgoing,
            &mut theirs.chunks_mut(2).map(cast_slice_mut).collect::<Vec<_>>(),
        )?;
        let seeds = ours.chunks(2).zip(theirs.chunks(2));
        let peer = |((number, _), (ours, theirs)): ((usize, _), (&[Block], &[Block]))| Peer {
            number,
            pads: Prg::new(ours[0] ^ theirs[0]),
            hashes: [ours[1], theirs[1]].map(HashSeed::new),
        };
        self.peers = mesh.peers().zip(seeds).map(peer).collect();
        Ok(())
    }

    /// Adds this party's share of zero among the parties from `first` on. Then shares that are sent
    /// show their sum and nothing else.
    pub(crate) fn pad(&mut self, mesh: &mut Mesh, first: usize, bytes: &mut [u8]) -> Result<()> {
        const PIECE: usize = 256;
        self.meet(mesh)?;
        let mut pads = allocate::<Block>(PIECE.min(bytes.len().div_ceil(size_of::<Block>())))?;
        for piece in bytes.chunks_mut(PIECE * size_of::<Block>()) {
            for peer in self.peers.iter_mut().filter(|peer| peer.number >= first) {
                let pads = &mut pads[..piece.len().div_ceil(size_of::<Block>())];
                peer.pads.fill(pads);
                piece
                    .iter_mut()
                    .zip(cast_slice::<_, u8>(pads))
                    .for_each(|(byte, pad)| *byte ^= pad);
            }
        }
        Ok(())
    }

    /// Like [`Group::pad`] among all parties, for words that are added.
    pub(crate) fn pad_words(&mut self, mesh: &mut Mesh, words: &mut [u64]) -> Result<()> {
        self.meet(mesh)?;
        let mut pads = allocate::<Block>(TILE.min(words.len().div_ceil(2)))?;
        for piece in words.chunks_mut(2 * TILE) {
            for peer in &mut self.peers {
                let pads = &mut pads[..piece.len().div_ceil(2)];
                peer.pads.fill(pads);
                let sign = if peer.number < mesh.party { u64::MAX } else { 1 };
                for (word, pad) in piece.iter_mut().zip(cast_slice::<_, u64>(pads)) {
                    *word = word.wrapping_add(pad.wrapping_mul(sign));
                }
            }
        }
        Ok(())
    }

    /// The blocks taken so far from the stream of each pair.
    #[cfg(test)]
    pub(crate) fn pads_used(&self) -> Vec<u64> {
        self.peers.iter().map(|peer| peer.pads.position()).collect()
    }

    /// Gives the sum of all parties' `shares` to those in `to`.
    pub(crate) fn open(
        &mut self,
        mesh: &mut Mesh,
        mut shares: Packed,
        to: Parties,
    ) -> Result<Option<Bits>> {
        self.pad(mesh, 0, shares.bytes_mut())?;
        let learns = to.contains(mesh.party);
        let blank = |_| Packed::zeros(if learns { shares.len() } else { 0 });
        let mut theirs: Vec<Packed> = self.peers.iter().map(blank).collect();
        let to_peer = |peer: &Peer| if to.contains(peer.number) { shares.bytes() } else { &[] };
        let outgoing: Vec<_> = self.peers.iter().map(to_peer).collect();
        exchange(
            mesh,
            &outgoing,
            &mut theirs.iter_mut().map(Packed::bytes_mut).collect::<Vec<_>>(),
        )?;
        theirs.iter().for_each(|theirs| shares.add(theirs.bytes()));
        learns.then(|| shares.unpack()).transpose()
    }
}
