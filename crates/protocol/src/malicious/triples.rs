//! Batches of leaky AND triples: Katz, Ranellucci, Rosulek and Wang (2018), Figure 5.
//!
//! With `D(x)` a party's share of `x` times the sum of both offsets, each party sends `U`, and finds `S`:
//!
//! ```text
//! U = H(K[x]) ^ H(K[x] ^ Delta) ^ D(y)
//! S = H(K[x]) ^ H'(M[x]) ^ x (U' ^ D(y)) ^ D(r)          primes mark the peer's
//! ```
//!
//! The two `S` add up to `xy ^ r` times that sum, whose bit 1 is set. So their bits 1 give
//! `d = xy ^ r`, and `S ^ d Delta` must be equal on both sides. A cheater can guess `x`, and is
//! caught if wrong. Deviation: the shares of `d` are committed first (Yang, Wang and Zhang 2020).

use bytemuck::{cast_slice, cast_slice_mut};
use hushgate_crypto::hash::HashSeed;
use hushgate_crypto::tracking::public;
use hushgate_crypto::{Block, random_block};
use hushgate_net::{Mesh, Result};
use hushgate_ot::{Cots, Order};

use super::buckets::{MOST_DEPTH, Shape};
use super::line::Message;
use super::shares::{Digest, Party, Share};
use crate::packed::Packed;
use crate::{Wires, allocate};

/// A MAC and a key for each of `x`, `y` and `z`, and `S`.
const TRIPLE_BYTES: usize = 7 * size_of::<Block>();
/// The rows `U` that are hashed and sent together, and how many such messages are on their way.
const MESSAGE_ROWS: usize = 2048;
const WINDOW: usize = 128;

/// The current batch: triples that have passed their check, and a fresh mask for each bucket.
#[derive(Default)]
pub(super) struct Stock {
    /// `x`, `y`, `z` of one triple after another, row by row; then the masks.
    pub(super) macs: Wires<Block>,
    keys: Wires<Block>,
    pub(super) shape: Shape,
    pub(super) rotations: [usize; MOST_DEPTH],
    /// The buckets of this batch that were handed out, and of all batches.
    taken: usize,
    spent: usize,
}

/// Buckets that nothing else will get.
pub(super) struct Buckets<'a> {
    stock: &'a Stock,
    range: std::ops::Range<usize>,
}

impl Stock {
    pub(super) fn spent(&self) -> usize {
        self.spent
    }

    /// If no bucket is left, makes a batch, on the way to `wanted` more.
    pub(super) fn replenish(
        &mut self,
        mesh: &mut Mesh,
        party: &mut Party,
        cots: &mut Cots,
        wanted: usize,
    ) -> Result<()> {
        if self.taken < self.shape.len {
            return Ok(());
        }
        let room = party.tuning.memory_bytes / 12 * 7;
        let shape =
            Shape::cheapest(wanted, |depth| room / (depth * TRIPLE_BYTES + size_of::<Share>()));
        let (triples, each) = (shape.len * shape.depth, 3 * shape.depth + 1);
        if self.macs.len() < shape.len * each {
            // The old ones go first, so that the two never take memory together.
            (self.macs, self.keys) = Default::default();
            (self.macs, self.keys) = (allocate(shape.len * each)?, allocate(shape.len * each)?);
        }
        cots.expect((wanted.max(shape.len) * each) as u64);

        // Both sides must get the same digest, so it names no sender.
        let mut digest = Digest::new(mesh, Message::Verdict, 0);
        let piece = party.tuning.piece(1, TRIPLE_BYTES).min(triples);
        let mut sums = allocate(piece)?;
        for first in (0..triples).step_by(piece) {
            let count = piece.min(triples - first);
            let end = if first + count == triples { shape.len * each } else { 3 * (first + count) };
            let (macs, keys) = (&mut self.macs[3 * first..end], &mut self.keys[3 * first..end]);
            cots.fill(mesh, &mut [Order { keys, macs }])?;
            let [macs, keys] = [macs, keys].map(|blocks| &mut blocks.as_chunks_mut().0[..count]);
            multiply(mesh, party, macs, keys, &mut sums[..count])?;
            correct(mesh, party, macs, keys, &sums[..count], &mut digest)?;
        }

        // A cheater is bound to its digest, and so to its attack, before it sees our coin.
        let (digest, coin, mut theirs) = (digest.finish(), random_block(), [0; 48]);
        let ours = [&digest.as_bytes()[..], &coin.to_bytes()].concat();
        let messages = [Message::VerdictCommitment, Message::Verdict];
        party.line.swap_committed(mesh, messages, &ours, &mut theirs)?;
        party.line.require(mesh, digest == theirs[..32], "its AND triples are false")?;
        self.rotations =
            shape.rotations(public(coin) ^ bytemuck::pod_read_unaligned(&theirs[32..]));
        (self.shape, self.taken) = (shape, 0);
        Ok(())
    }

    /// At least one bucket, after [`Stock::replenish`], and at most `most`.
    pub(super) fn take(&mut self, most: usize) -> Buckets<'_> {
        let range = self.taken..self.shape.len.min(self.taken + most);
        (self.taken, self.spent) = (range.end, self.spent + range.len());
        Buckets { stock: self, range }
    }
}

impl<'a> Buckets<'a> {
    pub(super) fn len(&self) -> usize {
        self.range.len()
    }

    pub(super) fn depth(&self) -> usize {
        self.stock.shape.depth
    }

    /// Writes each bucket's mask.
    pub(super) fn masks(&self, masks: &mut [Share]) {
        let Stock { macs, keys, shape, .. } = self.stock;
        let first = 3 * shape.len * shape.depth + self.range.start;
        for (mask, (mac, key)) in masks.iter_mut().zip(macs[first..].iter().zip(&keys[first..])) {
            *mask = Share { mac: *mac, key: *key };
        }
    }

    /// The MACs and the keys of `row`'s triples, from bucket `first` on, as far as they lie in order.
    pub(super) fn row(&self, row: usize, first: usize) -> [&'a [[Block; 3]]; 2] {
        let Stock { macs, keys, shape: Shape { len, .. }, rotations, .. } = self.stock;
        let start = (self.range.start + first + rotations[row]) % len;
        let count = (len - start).min(self.len() - first);
        [macs, keys].map(|blocks| &blocks.as_chunks().0[row * len + start..][..count])
    }
}

/// Finds `S` of each triple.
fn multiply(
    mesh: &mut Mesh,
    party: &mut Party,
    macs: &[[Block; 3]],
    keys: &[[Block; 3]],
    sums: &mut [Block],
) -> Result<()> {
    // A cheating receiver can influence its MACs, so the hash is drawn after them.
    let (seed, kernel, delta) = (random_block(), party.tuning.kernel, party.delta.expose());
    party.line.send(mesh, Message::LeakySeed, &seed.to_bytes())?;
    let (ours, mut theirs) = (HashSeed::new(seed), None);
    let count = sums.len();
    let mut scratch = allocate::<Block>(2 * MESSAGE_ROWS.min(count))?;
    let rows = |message: usize| message * MESSAGE_ROWS..count.min((message + 1) * MESSAGE_ROWS);
    let messages = count.div_ceil(MESSAGE_ROWS);
    let lag = WINDOW.min(messages);
    for turn in 0..messages + lag {
        if turn < messages {
            let range = rows(turn);
            let (macs, keys) = (&macs[range.clone()], &keys[range.clone()]);
            let (sums, rows) = (&mut sums[range.clone()], &mut scratch[..range.len()]);
            for ((sum, row), [x, ..]) in sums.iter_mut().zip(&mut *rows).zip(keys) {
                (*sum, *row) = (*x, *x ^ delta);
            }
            ours.hash(kernel, range.start as u64, sums);
            ours.hash(kernel, range.start as u64, rows);
            for ((sum, row), (macs, keys)) in
                sums.iter_mut().zip(&mut *rows).zip(macs.iter().zip(keys))
            {
                let [y, r] = [1, 2].map(|at| macs[at] ^ keys[at] ^ delta.times_lsb(macs[at]));
                *row ^= *sum ^ y;
                *sum ^= y.times_lsb(macs[0]) ^ r;
            }
            party.line.send(mesh, Message::LeakyRows, cast_slice(rows))?;
        }
        if let Some(turn) = turn.checked_sub(lag) {
            let (range, channel) = (rows(turn), &mut mesh.channels[0]);
            let theirs: &HashSeed = match &mut theirs {
                Some(theirs) => theirs,
                none => none.insert(HashSeed::new(Block::from_bytes(channel.receive_array()?))),
            };
            let (macs, (hashes, rows)) = (&macs[range.clone()], scratch.split_at_mut(range.len()));
            hashes.iter_mut().zip(macs).for_each(|(hash, [x, ..])| *hash = *x);
            theirs.hash(kernel, range.start as u64, hashes);
            channel.receive(cast_slice_mut(&mut rows[..range.len()]))?;
            for ((sum, [x, ..]), (hash, row)) in
                sums[range].iter_mut().zip(macs).zip(hashes.iter().zip(&*rows))
            {
                *sum ^= *hash ^ row.times_lsb(*x);
            }
        }
    }
    Ok(())
}

/// Opens each `d`, which turns `r` into `xy`, and adds what must be equal to `digest`.
fn correct(
    mesh: &mut Mesh,
    party: &mut Party,
    macs: &mut [[Block; 3]],
    keys: &mut [[Block; 3]],
    sums: &[Block],
    digest: &mut Digest,
) -> Result<()> {
    let mut ours = Packed::zeros(sums.len());
    for (word, sums) in sums.chunks(64).enumerate() {
        let bits = sums.iter().rev().fold(0, |bits, sum| bits << 1 | u64::from(sum.bit(1)));
        ours.set_field(64 * word, sums.len(), bits);
    }
    let mut opened = Packed::zeros(sums.len());
    let messages = [Message::ProductsCommitment, Message::Products];
    party.line.swap_committed(mesh, messages, ours.bytes(), opened.bytes_mut())?;
    opened.add(ours.bytes());
    // A public 1 changes only the garbler's MAC and the evaluator's key.
    let (one, delta) = (party.one(), party.delta.expose());
    let (changed, one) =
        if party.number == super::GARBLER { (macs, one.mac) } else { (keys, one.key) };
    for (at, (sum, [_, _, r])) in sums.iter().zip(changed).enumerate() {
        let d = Block::mask_of_public(opened.bit(at));
        *r ^= one & d;
        digest.push(*sum ^ delta & d);
    }
    Ok(())
}
