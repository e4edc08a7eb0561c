//! The table of one AND gate. With masks `lu`, `lv`, `lw`, row `(a, b)` and garbler `j`'s column:
//!
//! ```text
//! x          = ab ^ a lv ^ b lu ^ lu lv ^ lw
//! T[a, b, j] = k_w^j ^ x D_j ^ the sum over garblers i of H_i(k_u^i ^ a D_i) ^ H_i(k_v^i ^ b D_i)
//! ```
//!
//! Every hash has a tweak of its own, by gate, row, operand and column. Were the row left out, the
//! four rows of a column would add up to its offset.

use std::ops::Range;

use hushgate_crypto::hash::{HashKeys, HashSeed};
use hushgate_crypto::tracking::public;
use hushgate_crypto::{Block, Delta, Job, Simd};
use hushgate_net::Result;

use crate::allocate;
use crate::deferred::Walker;

/// The most gates that the evaluator takes from a layer at once.
const STAGE_GATES: usize = 16;

/// The gates whose transfers are made together.
pub(super) struct Segment<'a> {
    /// This party's keys, with its shares of the masks in bit 0.
    pub(super) operands: &'a [[Block; 2]],
    pub(super) results: &'a [Block],
    /// Column by column and gate by gate, shares of `lu D_j`, `lv D_j` and `(lu lv ^ lw) D_j`.
    pub(super) scaled: &'a mut [Block],
    pub(super) columns: usize,
}

pub(super) fn first_tweak(gate: u64, columns: usize) -> u64 {
    gate * 8 * columns as u64
}

impl Segment<'_> {
    /// Writes this party's share of `(x ^ ab) D_j`, by gate, row and column.
    pub(super) fn share_rows(&self, gates: Range<usize>, tables: &mut [Block]) {
        let (scaled, columns) = (self.scaled.as_chunks().0, self.columns);
        for (gate, table) in gates.zip(tables.chunks_exact_mut(4 * columns)) {
            for column in 0..columns {
                let [lu, lv, rest] = scaled[column * self.results.len() + gate];
                for (row, share) in
                    [rest, rest ^ lu, rest ^ lv, rest ^ lu ^ lv].into_iter().enumerate()
                {
                    table[row * columns + column] = share;
                }
            }
        }
    }

    /// Writes what a garbler hashes, in the order of the tweaks.
    pub(super) fn keys_to_hash(&self, gates: Range<usize>, delta: &Delta, pads: &mut [Block]) {
        let mut pads = pads.chunks_exact_mut(self.columns);
        for pair in &self.operands[gates] {
            let [u, v] = pair.map(|key| [key.with_lsb(0), key.with_lsb(0) ^ delta.expose()]);
            let keys = [u[0], v[0], u[0], v[1], u[1], v[0], u[1], v[1]];
            keys.into_iter().zip(&mut pads).for_each(|(key, pads)| pads.fill(key));
        }
    }

    /// Adds a garbler's hashes to every column, and its output key and `ab D` to its own.
    pub(super) fn encrypt(
        &self,
        gates: Range<usize>,
        column: usize,
        delta: &Delta,
        pads: &[Block],
        tables: &mut [Block],
    ) {
        let rows = tables.chunks_exact_mut(self.columns).zip(pads.chunks_exact(2 * self.columns));
        for (index, (row, pads)) in rows.enumerate() {
            let (lefts, rights) = pads.split_at(self.columns);
            row.iter_mut().zip(lefts.iter().zip(rights)).for_each(|(x, (u, v))| *x ^= *u ^ *v);
            let both = delta.expose() & Block::mask_of_public(u8::from(index % 4 == 3));
            row[column] ^= self.results[gates.start + index / 4].with_lsb(0) ^ both;
        }
    }
}

/// Opens one row of each of some whole tables.
pub(super) struct Evaluating<'a, 'b> {
    pub(super) hashes: Vec<&'a HashSeed>,
    /// Of the first gate.
    pub(super) number: u64,
    pub(super) tables: &'a [Block],
    pub(super) active: &'a mut Walker<'b, 0>,
}

impl Job for Evaluating<'_, '_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Result<()> {
        let (columns, mut number) = (self.hashes.len(), self.number);
        let mut hashes = Vec::with_capacity(columns);
        for seed in self.hashes {
            hashes.push(HashKeys::new(simd, seed, first_tweak(number, columns) / 2));
        }
        let mut operands = allocate::<Block>(2 * columns * STAGE_GATES)?;
        let mut results = allocate::<Block>(columns * STAGE_GATES)?;
        let mut pads = allocate::<Block>(2 * columns)?;
        let mut tables = self.tables.chunks_exact(4 * columns);
        while tables.len() > 0 {
            let count =
                self.active.gather(&mut operands[..2 * columns * tables.len().min(STAGE_GATES)]);
            let results = &mut results[..columns * count];
            let gates = results.chunks_exact_mut(columns).zip(operands.chunks_exact(2 * columns));
            for ((result, keys), table) in gates.zip(&mut tables) {
                // Masked values are no secret from the evaluator.
                let row = usize::from(public(2 * keys[0].lsb() + keys[columns].lsb()));
                result.copy_from_slice(&table[row * columns..][..columns]);
                for (garbler, hash) in hashes.iter_mut().enumerate() {
                    pads[..columns].fill(keys[garbler]);
                    pads[columns..].fill(keys[columns + garbler]);
                    hash.hash(first_tweak(number, columns) + (2 * columns * row) as u64, &mut pads);
                    for (column, key) in result.iter_mut().enumerate() {
                        *key ^= pads[column] ^ pads[columns + column];
                    }
                }
                number += 1;
            }
            self.active.scatter(results);
        }
        Ok(())
    }
}
