//! ANDs of shared bits: Goldreich, Micali and Wigderson (1987), with transfers made ahead (Beaver 1995).
//!
//! A hashed transfer gives its sender bits `a`, `u` and its receiver bits `b`, `v`, with `u ^ v = ab`.
//! For the term `x_i y_j`, party `i` sends `d = x_i ^ a` and keeps `x_i e ^ u`, and party `j` sends
//! `e = y_j ^ b` and keeps `d b ^ v`.
//!
//! Deviation: no triple is made. This sends the same two bits to each peer as spending a triple does,
//! and nothing beforehand but the transfers.

use hushgate_crypto::Block;
use hushgate_net::{Mesh, Result};
use hushgate_ot::Order;

use super::Group;
use crate::exchange::exchange;
use crate::packed::Packed;
use crate::{Wires, allocate};

/// The blocks that are hashed together.
const PIECE: usize = 1024;

/// Hashed transfers, eight to a byte. Each serves once.
#[derive(Default)]
pub(super) struct Stock {
    /// For each peer, `a`, `b` and the sum of this party's `u` and `v`.
    bits: Vec<[Packed; 3]>,
    /// The bytes of each that are still unused.
    fresh: std::ops::Range<usize>,
    /// The transfers so far. It never goes back, so no tweak serves twice.
    next_tweak: u64,
    /// For each peer, room for keys and then for MACs.
    blocks: Wires<Block>,
}

impl Stock {
    /// With one peer.
    pub(super) fn of(bits: [Packed; 3]) -> Self {
        Self { fresh: 0..bits[0].bytes().len(), bits: vec![bits], ..Self::default() }
    }
}

impl Group {
    /// For a later group of the same two parties: `count` ANDs' worth, or as many as fit.
    pub(crate) fn triples(mut self, mesh: &mut Mesh, count: usize) -> Result<[Packed; 3]> {
        if count > 0 {
            self.replenish(mesh, count)?;
        }
        Ok(self.stock.bits.pop().unwrap_or_else(|| [0; 3].map(Packed::zeros)))
    }

    /// Shares of `x & y`, in one round. About `ahead` more ANDs will follow soon.
    pub(crate) fn multiply(
        &mut self,
        mesh: &mut Mesh,
        [x, y]: [&Packed; 2],
        ahead: usize,
    ) -> Result<Packed> {
        let (mut product, len) = (Packed::zeros(x.len()), x.bytes().len());
        let (x, y, mut done) = (x.bytes(), y.bytes(), 0);
        while done < len {
            self.meet(mesh)?;
            if self.stock.fresh.is_empty() {
                self.replenish(mesh, 8 * (len - done) + ahead)?;
            }
            let count = self.stock.fresh.len().min(len - done);
            let used = self.stock.fresh.start..self.stock.fresh.start + count;
            self.stock.fresh.start = used.end;
            let (x, y, z) = (&x[done..], &y[done..], &mut product.bytes_mut()[done..][..count]);

            let [mut ours, mut theirs] = [(); 2].map(|()| vec![0; 2 * count * self.peers.len()]);
            for (message, [a, b, _]) in ours.chunks_mut(2 * count).zip(&self.stock.bits) {
                let (d, e) = message.split_at_mut(count);
                for (sent, (share, pads)) in [(d, (x, a)), (e, (y, b))] {
                    let padded = share.iter().zip(&pads.bytes()[used.clone()]);
                    sent.iter_mut()
                        .zip(padded)
                        .for_each(|(sent, (share, pad))| *sent = share ^ pad);
                }
            }
            let outgoing: Vec<_> = ours.chunks(2 * count).collect();
            exchange(mesh, &outgoing, &mut theirs.chunks_mut(2 * count).collect::<Vec<_>>())?;

            z.iter_mut().zip(x.iter().zip(y)).for_each(|(z, (x, y))| *z = x & y);
            for (message, [_, b, kept]) in theirs.chunks(2 * count).zip(&self.stock.bits) {
                let ((d, e), x) = (message.split_at(count), &x[..count]);
                let (b, kept) = (&b.bytes()[used.clone()], &kept.bytes()[used.clone()]);
                for at in 0..count {
                    z[at] ^= x[at] & e[at] ^ d[at] & b[at] ^ kept[at];
                }
            }
            done += count;
        }
        Ok(product)
    }

    /// Makes `wanted` transfers each way with each peer, or as many as fit.
    fn replenish(&mut self, mesh: &mut Mesh, wanted: usize) -> Result<()> {
        self.meet(mesh)?;
        let Self { tuning, delta, cots, peers, stock, .. } = self;
        // A loop of reveals should not pay a round of transfers for each.
        let wanted = wanted.max((stock.next_tweak / 8).min(1 << 14) as usize);
        cots.expect(wanted as u64);
        // Three bits are kept of each, and a round sends and receives two more.
        let count = wanted.min(tuning.piece(8, peers.len())).next_multiple_of(128);
        let piece = count.min(tuning.piece(4, 2 * size_of::<Block>() * peers.len()));
        if stock.blocks.len() < 2 * piece * peers.len() {
            stock.blocks = Wires::default();
            stock.blocks = allocate(2 * piece * peers.len())?;
        }
        stock.bits = peers.iter().map(|_| [(); 3].map(|()| Packed::zeros(count))).collect();
        let (mut flipped, delta) = (allocate::<Block>(PIECE.min(piece))?, delta.expose());
        for first in (0..count).step_by(piece) {
            let len = piece.min(count - first);
            let halves = stock.blocks.chunks_exact_mut(2 * len).map(|both| both.split_at_mut(len));
            let mut orders: Vec<_> =
                halves.take(peers.len()).map(|(keys, macs)| Order { keys, macs }).collect();
            cots.fill(mesh, &mut orders)?;
            for ((order, peer), [a, b, kept]) in orders.iter_mut().zip(&*peers).zip(&mut stock.bits)
            {
                let pieces = order.keys.chunks_mut(PIECE).zip(order.macs.chunks_mut(PIECE));
                for (at, (keys, macs)) in (first..).step_by(PIECE).zip(pieces) {
                    let (flipped, tweak) =
                        (&mut flipped[..keys.len()], stock.next_tweak + at as u64);
                    flipped
                        .iter_mut()
                        .zip(&*keys)
                        .for_each(|(flipped, key)| *flipped = *key ^ delta);
                    add_low_bits(b, at, macs, None);
                    peer.hashes[0].hash(tuning.kernel, tweak, keys);
                    peer.hashes[0].hash(tuning.kernel, tweak, flipped);
                    peer.hashes[1].hash(tuning.kernel, tweak, macs);
                    add_low_bits(a, at, keys, Some(flipped));
                    add_low_bits(kept, at, keys, Some(macs));
                }
            }
            mesh.check_interrupt()?;
        }
        stock.next_tweak += count as u64;
        stock.fresh = 0..count / 8;
        Ok(())
    }
}

/// Adds bit 0 of each of `blocks` and of `more`, whose number 64 divides, from `at` on.
#[inline(always)]
fn add_low_bits(bits: &mut Packed, at: usize, blocks: &[Block], more: Option<&[Block]>) {
    for (word, group) in blocks.as_chunks::<64>().0.iter().enumerate() {
        let more = more.map(|more| &more[64 * word..][..64]);
        let low = |index: usize| {
            (group[index] ^ more.map_or(Block::ZERO, |more| more[index])).halves()[0]
        };
        bits.set_field(
            at + 64 * word,
            64,
            (0..64).fold(0, |field, index| field | (low(index) & 1) << index),
        );
    }
}
