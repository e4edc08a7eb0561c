//! The oblivious pseudorandom function of Rindal and Schoppmann (ePrint 2021/266).
//!
//! The *sender* can evaluate it on any key, and the *receiver* only on its own. With a VOLE
//! `C = B + D A`, and a store `P` that maps the receiver's keys to `H1`, the sender gets
//! `K = C + D P`. The function is `H2(x, Decode(K, x) + D H1(x))`.
//!
//! Deviation: the tossed coin `w` keys `H2`, where the paper adds it to an argument.

use bytemuck::{bytes_of, cast_slice, cast_slice_mut};
use hushgate_crypto::commit::{commit, verify};
use hushgate_crypto::field::add_multiples;
use hushgate_crypto::{Block, Kernel, ShortHashes, random_block};
use hushgate_net::{Channel, Result};
use hushgate_ot::vole;
use zeroize::Zeroize;

use crate::blocks::{self, Blocks};
use crate::hashes::{Hashes, Purpose};
use crate::okvs::{Okvs, Shape, with_fresh_seed};

/// The blocks that the sender takes in at once.
const PIECE: usize = 1 << 14;
pub(crate) const COIN: &str = "set intersection's coin";

/// What both sides have alike.
#[derive(Clone, Copy)]
pub(crate) struct Oprf {
    pub(crate) kernel: Kernel,
    /// Whether the peer may cheat.
    pub(crate) checked: bool,
    /// The blocks of each output.
    pub(crate) words: usize,
}

/// The receiver's keys, encoded. A fresh VOLE masks them each time, so they serve many senders.
pub(crate) struct Query<'a> {
    keys: &'a [Block],
    okvs: Okvs,
    table: Blocks,
}

impl<'a> Query<'a> {
    pub(crate) fn new(kernel: Kernel, keys: &'a [Block]) -> Result<Self> {
        with_fresh_seed(|hashes| {
            let okvs = Okvs { kernel, shape: Shape::new(keys.len()), hashes };
            let (mut values, mut table) =
                (blocks::zeros(keys.len()), blocks::zeros(okvs.shape.len()));
            hashes.hash(Purpose::Value, keys, &mut values);
            okvs.encode(keys, &values, &mut table).map(|()| Self { keys, okvs, table })
        })
    }
}

impl Oprf {
    /// The function on the keys of `query`.
    pub(crate) fn receive(self, channel: &mut Channel, query: &Query<'_>) -> Result<Blocks> {
        let mut vole = vole::receive(channel, self.kernel, self.checked, query.table.len())?;
        let commitment = self.checked.then(|| channel.receive_array::<32>()).transpose()?;
        channel.send(&query.okvs.hashes.0.to_bytes())?;
        for (masks, entries) in vole.values.chunks_mut(PIECE).zip(query.table.chunks(PIECE)) {
            blocks::add(masks, entries);
            channel.send(cast_slice(masks))?;
        }
        let mut coin = Block::ZERO;
        if let Some(commitment) = commitment {
            coin = random_block();
            channel.send(&coin.to_bytes())?;
            let (theirs, nonce) = (channel.receive_array::<16>()?, channel.receive_array()?);
            if !verify(channel.id(), COIN, 0, &theirs, &nonce, &commitment) {
                return Err(channel.cheated("it changed its coin in set intersection"));
            }
            coin ^= Block::from_bytes(theirs);
        }
        channel.flush()?;
        self.outputs(channel, &query.okvs, coin, query.keys, |keys, sums| {
            query.okvs.add_decoded(&vole.macs, keys, sums);
        })
    }

    /// The function on `keys`, for a receiver whose query has `size` keys.
    pub(crate) fn send(self, channel: &mut Channel, size: usize, keys: &[Block]) -> Result<Blocks> {
        let (kernel, shape) = (self.kernel, Shape::new(size));
        let mut vole = vole::send(channel, kernel, self.checked, shape.len())?;
        let mut coin = if self.checked { random_block() } else { Block::ZERO };
        let (commitment, nonce) = commit(channel.id(), COIN, 0, &coin.to_bytes());
        if self.checked {
            channel.send(&commitment)?;
        }
        let okvs =
            Okvs { kernel, shape, hashes: Hashes(Block::from_bytes(channel.receive_array()?)) };
        let mut buffer = blocks::zeros(PIECE);
        for sums in vole.keys.chunks_mut(PIECE) {
            let masked = &mut buffer[..sums.len()];
            channel.receive(cast_slice_mut(masked))?;
            add_multiples(kernel, sums, vole.delta, masked);
        }
        if self.checked {
            let theirs = Block::from_bytes(channel.receive_array()?);
            channel.send(&[coin.to_bytes(), nonce].concat())?;
            channel.flush()?;
            coin ^= theirs;
        }
        self.outputs(channel, &okvs, coin, keys, |keys, sums| {
            let values = &mut buffer[..keys.len()];
            okvs.hashes.hash(Purpose::Value, keys, values);
            add_multiples(kernel, sums, vole.delta, values);
            okvs.add_decoded(&vole.keys, keys, sums);
        })
    }

    /// `H2` of each key and of what `decode` adds up for it.
    fn outputs(
        self,
        channel: &mut Channel,
        okvs: &Okvs,
        coin: Block,
        keys: &[Block],
        mut decode: impl FnMut(&[Block], &mut [Block]),
    ) -> Result<Blocks> {
        let context = [&channel.id()[..], &okvs.hashes.0.to_bytes(), &coin.to_bytes()].concat();
        let hash_key = blake3::derive_key("hushgate oblivious function", &context);
        let (mut outputs, mut sums) =
            (blocks::zeros(self.words * keys.len()), blocks::zeros(PIECE));
        for (start, some) in (0..).step_by(PIECE).zip(keys.chunks(PIECE)) {
            channel.check_interrupt()?;
            let sums = &mut sums[..some.len()];
            decode(some, sums);
            stretch(self.kernel, &hash_key, [some, sums], self.words, |at, output| {
                for (word, block) in output.iter().enumerate() {
                    outputs[word * keys.len() + start + at] = *block;
                }
            });
            sums.iter_mut().for_each(Zeroize::zeroize);
        }
        Ok(outputs)
    }
}

/// Gives `take` each place, and `words` blocks of the keyed BLAKE3 of both blocks there.
fn stretch(
    kernel: Kernel,
    key: &[u8; 32],
    [left, right]: [&[Block]; 2],
    words: usize,
    mut take: impl FnMut(usize, &[Block]),
) {
    let mut pairs = left.iter().zip(right).map(|(left, right)| [*left, *right]);
    let mut output = blocks::zeros(words.max(2));
    if words > 2 {
        for (at, pair) in pairs.enumerate() {
            let mut hash = blake3::Hasher::new_keyed(key).update(bytes_of(&pair)).finalize_xof();
            hash.fill(cast_slice_mut(&mut output));
            take(at, &output);
        }
        return;
    }
    let mut hashes = ShortHashes::keyed(kernel, key);
    for first in (0..left.len()).step_by(ShortHashes::MESSAGES) {
        pairs.by_ref().take(ShortHashes::MESSAGES).for_each(|pair| hashes.push(bytes_of(&pair)));
        for (at, hash) in (first..).zip(hashes.drain()) {
            cast_slice_mut(&mut output).copy_from_slice(&hash);
            take(at, &output[..words]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outputs_of_any_length_are_keyed_blake3() {
        let (key, inputs) = ([7; 32], [(); 2].map(|()| [(); 37].map(|()| random_block())));
        for words in 1..=3 {
            let mut outputs = Vec::new();
            stretch(Kernel::fastest(), &key, [&inputs[0], &inputs[1]], words, |at, output| {
                outputs.push((at, cast_slice::<_, u8>(output).to_vec()));
            });
            let expected = (0..37).map(|at| {
                let (mut hasher, mut bytes) =
                    (blake3::Hasher::new_keyed(&key), vec![0; 16 * words]);
                hasher
                    .update(bytes_of(&inputs.map(|side| side[at])))
                    .finalize_xof()
                    .fill(&mut bytes);
                (at, bytes)
            });
            assert!(outputs.into_iter().eq(expected));
        }
    }
}
