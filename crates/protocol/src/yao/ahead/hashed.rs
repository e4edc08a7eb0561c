//! Hashed transfers, which give the evaluator labels under an entry's offset `De`.
//!
//! A correlated transfer under the session's own offset `D` gives the garbler `K`, and the evaluator
//! `K ^ c D`. The garbler sends `H(K) ^ H(K ^ D) ^ De`, and keeps `R = H(K)`. The evaluator then has
//! `R ^ c De`. So whatever a cheater finds out about `D` tells it nothing of any entry.

use bytemuck::{cast_slice, cast_slice_mut};
use hushgate_crypto::hash::HashSeed;
use hushgate_crypto::{Block, Delta, Kernel, random_block};
use hushgate_net::{Mesh, Result};

use super::PIECE;
use crate::yao::parties::{EVALUATOR, GARBLER};
use crate::yao::{Evaluator, Garbler};
use crate::{Input, Protocol, Wires, allocate};

/// The garbler's side: `R` for `count` choices.
pub(super) fn offer(
    transfers: &mut Garbler,
    mesh: &mut Mesh,
    kernel: Kernel,
    delta: &Delta,
    count: usize,
) -> Result<Wires<Block>> {
    let mut keys =
        transfers.input(mesh, &[Input { owner: EVALUATOR, count, bits: &[] }])?.remove(0);
    if count == 0 {
        return Ok(keys);
    }
    // A cheater can influence its keys, so the hash is drawn after them.
    let (hash, channel) = (HashSeed::new(random_block()), mesh.channel_to(EVALUATOR));
    channel.send(&hash.seed().to_bytes())?;
    let (mut rows, offset) = (allocate::<Block>(PIECE.min(count))?, transfers.constant(1));
    for (tweak, keys) in (0..).step_by(PIECE).zip(keys.chunks_mut(PIECE)) {
        let rows = &mut rows[..keys.len()];
        rows.iter_mut().zip(&*keys).for_each(|(row, key)| *row = *key ^ offset);
        hash.hash(kernel, tweak, keys);
        hash.hash(kernel, tweak, rows);
        rows.iter_mut().zip(&*keys).for_each(|(row, key)| *row ^= *key ^ delta.expose());
        channel.send(cast_slice(rows))?;
    }
    Ok(keys)
}

/// The evaluator's side: `R ^ c De` for each `c` of `bits`.
pub(super) fn choose(
    transfers: &mut Evaluator,
    mesh: &mut Mesh,
    kernel: Kernel,
    bits: &[u8],
) -> Result<Wires<Block>> {
    let choices = Input { owner: EVALUATOR, count: bits.len(), bits };
    let mut labels = transfers.input(mesh, &[choices])?.remove(0);
    if bits.is_empty() {
        return Ok(labels);
    }
    let channel = mesh.channel_to(GARBLER);
    HashSeed::new(Block::from_bytes(channel.receive_array()?)).hash(kernel, 0, &mut labels);
    let mut rows = allocate::<Block>(PIECE.min(bits.len()))?;
    for (labels, bits) in labels.chunks_mut(PIECE).zip(bits.chunks(PIECE)) {
        channel.receive(cast_slice_mut(&mut rows[..bits.len()]))?;
        labels
            .iter_mut()
            .zip(&*rows)
            .zip(bits)
            .for_each(|((label, row), bit)| *label ^= row.times(*bit));
    }
    Ok(labels)
}
