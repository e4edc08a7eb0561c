//! The messages of a long instance after its OTs, and Wolverine's check of the sender's trees (Weng,
//! Yang, Katz and Wang, ePrint 2020/925).
//!
//! ```text
//! sender:    offer       the corrections of every piece
//! receiver:  challenge   its coin, phi                    (checked mode only)
//! sender:    answer      hash of its sum                  (checked mode only)
//! ```
//!
//! One check covers all pieces, so a cheating sender learns at most whether one guess about the noise
//! was right. Each side sums its leaves as it encodes them, and the receiver's outputs are wiped unless
//! the check passes.
//!
//! Deviation: as in Ferret here, leaf `i` of tree `l` has the coefficient `a_i b_l`.

use bytemuck::{cast_slice, cast_slice_mut};
use hushgate_crypto::field::{inner_product, multiply};
use hushgate_crypto::tracking::public;
use hushgate_crypto::{Block, Delta, encrypt_under, random_block};
use hushgate_net::{Channel, Error, Result};
use zeroize::Zeroizing;

use super::base::{self, BITS};
use super::code::Code;
use super::instance::{HALF, Instance, Piece};
use super::noise::{Noise, offer_len};
use super::{Keys, Macs};
use crate::ferret::{Table, stream};

pub(super) const FALSE_NOISE: &str = "its trees for VOLE are inconsistent";
const COEFFICIENTS: &str = "hushgate VOLE coefficients";
const CHECK: &str = "hushgate VOLE check";

type Cots = Zeroizing<Box<[Block]>>;

/// The side that holds `Delta`, with its trees.
pub(super) struct Sender<'a> {
    instance: &'a Instance,
    delta: Delta,
    noise: Vec<Noise>,
    /// The key of the base correlation that hides `phi`, if checked.
    mask: Zeroizing<Block>,
}

impl<'a> Sender<'a> {
    /// Plants the trees. Also returns the offer, which is still to be sent.
    pub(super) fn new(
        channel: &mut Channel,
        instance: &'a Instance,
        delta: Delta,
        cots: Cots,
    ) -> Result<(Self, Vec<Block>)> {
        let mut offer = Vec::with_capacity(instance.pieces.iter().copied().map(offer_len).sum());
        let (mut noise, mut cots) = (Vec::new(), &cots[..]);
        for &piece in &instance.pieces {
            channel.check_interrupt()?;
            let own = cots.split_off(..piece.cots()).expect("they were counted");
            noise.push(Noise::plant(instance, piece, delta.expose(), own, &mut offer));
        }
        let mask = base::pack(instance.kernel, masks(instance, cots)).next().unwrap_or_default();
        Ok((Self { instance, delta, noise, mask: Zeroizing::new(mask) }, offer))
    }

    /// Appends the outputs to `out`, and answers the challenge.
    pub(super) fn finish(self, channel: &mut Channel, out: &mut Keys) -> Result<()> {
        let Self { instance, delta, noise, mask } = self;
        let mut challenge = [Block::ZERO; 2];
        channel.flush()?;
        if instance.checked {
            channel.receive(cast_slice_mut(&mut challenge))?;
        }
        let [coin, phi] = challenge;
        let mut sum =
            Sum::new(instance, coin, *mask ^ multiply(instance.kernel, phi, delta.expose()));
        let grow = |piece: Piece, tree, keys: &mut [[Block; 1]]| {
            noise[piece.number].keys(tree, keys.as_flattened_mut());
            sum.add(piece, tree, keys.as_flattened());
        };
        encode(channel, instance, grow, |keys| out.keys.extend_from_slice(keys.as_flattened()))?;
        if instance.checked {
            // Only a hash: the sum itself would give `Delta` to a receiver that lies about `phi`.
            channel.send(sum.digest().as_bytes())?;
        }
        Ok(())
    }
}

/// The side that gets the values, with its trees.
pub(super) struct Receiver<'a> {
    instance: &'a Instance,
    pub(super) noise: Vec<Noise>,
    /// The value and the MAC of the base correlation that hides `phi`, if checked.
    pub(super) mask: Zeroizing<[Block; 2]>,
}

impl<'a> Receiver<'a> {
    /// Reads the offer.
    pub(super) fn new(channel: &mut Channel, instance: &'a Instance, cots: Cots) -> Result<Self> {
        let (mut noise, mut cots) = (Vec::new(), &cots[..]);
        for &piece in &instance.pieces {
            let mut offer = vec![Block::ZERO; offer_len(piece)];
            channel.receive(cast_slice_mut(&mut offer))?;
            let own = cots.split_off(..piece.cots()).expect("they were counted");
            noise.push(Noise::puncture(instance, piece, own, &offer));
        }
        let cots = masks(instance, cots);
        let mask = [base::values(cots).next(), base::pack(instance.kernel, cots).next()];
        Ok(Self { instance, noise, mask: Zeroizing::new(mask.map(Option::unwrap_or_default)) })
    }

    /// Challenges the sender, and appends the outputs to `out`. After an error they must not be used.
    pub(super) fn finish(self, channel: &mut Channel, out: &mut Macs) -> Result<()> {
        let (instance, coin) = (self.instance, random_block());
        if instance.checked {
            channel.send(cast_slice(&[coin, self.phi(coin)]))?;
            channel.flush()?;
        }
        let mut sum = Sum::new(instance, coin, self.mask[1]);
        let mut leaves = Zeroizing::new(vec![Block::ZERO; 2 * instance.pieces[0].leaves()]);
        let grow = |piece: Piece, tree, pairs: &mut [[Block; 2]]| {
            let (macs, values) = leaves[..2 * pairs.len()].split_at_mut(pairs.len());
            self.noise[piece.number].macs(tree, macs, values);
            sum.add(piece, tree, macs);
            for (pair, (value, mac)) in pairs.iter_mut().zip(values.iter().zip(&*macs)) {
                *pair = [*value, *mac];
            }
        };
        encode(channel, instance, grow, |pairs| {
            out.values.extend(pairs.iter().map(|[value, _]| *value));
            out.macs.extend(pairs.iter().map(|[_, mac]| *mac));
        })?;
        // Hashes are compared in constant time.
        if instance.checked && public(sum.digest() != channel.receive_array::<32>()?) {
            return Err(channel.cheated(FALSE_NOISE));
        }
        Ok(())
    }

    /// The masked sum of the values times their coefficients. It needs no leaves, so it can go out
    /// at once, and both sides encode at the same time.
    pub(super) fn phi(&self, coin: Block) -> Block {
        let (kernel, mut phi) = (self.instance.kernel, self.mask[0]);
        for (&piece, noise) in self.instance.pieces.iter().zip(&self.noise) {
            let [of_leaves, of_trees] = self.instance.seeds(COEFFICIENTS, piece, coin);
            // Encrypted afresh, since a look-up would show the paths to the cache.
            let noisy =
                noise.forest.paths().iter().map(|path| Block::from_halves((*path).into(), 0));
            let mut noisy = Zeroizing::new(noisy.collect::<Vec<_>>());
            encrypt_under(of_leaves, &mut noisy);
            for (coefficient, value) in noisy.iter_mut().zip(&*noise.values) {
                *coefficient = multiply(kernel, *coefficient, *value);
            }
            phi ^= inner_product(kernel, &noisy, &stream(of_trees, piece.trees()));
        }
        phi
    }
}

/// The OTs of the check's mask, among those that the pieces have left.
fn masks<'a>(instance: &Instance, left: &'a [Block]) -> &'a [Block] {
    &left[..usize::from(instance.checked) * BITS]
}

/// One side's keys or MACs, times their coefficients.
struct Sum<'a> {
    instance: &'a Instance,
    coin: Block,
    /// For the current piece's leaves, and for its trees.
    coefficients: [Vec<Block>; 2],
    total: Zeroizing<Block>,
}

impl<'a> Sum<'a> {
    fn new(instance: &'a Instance, coin: Block, start: Block) -> Self {
        Self { instance, coin, coefficients: Default::default(), total: Zeroizing::new(start) }
    }

    /// Takes each piece's trees in order.
    fn add(&mut self, piece: Piece, tree: usize, leaves: &[Block]) {
        let Instance { kernel, checked: true, .. } = *self.instance else { return };
        if tree == 0 {
            let [of_leaves, of_trees] = self.instance.seeds(COEFFICIENTS, piece, self.coin);
            self.coefficients =
                [stream(of_leaves, piece.leaves()), stream(of_trees, piece.trees())];
        }
        let [of_leaves, of_trees] = &self.coefficients;
        *self.total ^= multiply(kernel, of_trees[tree], inner_product(kernel, of_leaves, leaves));
    }

    fn digest(&self) -> blake3::Hash {
        self.instance.hash(CHECK, &[*self.total])
    }
}

/// Has each tree grown, and emits the outputs in order. Only a mixed half and one tree are held.
fn encode<const W: usize>(
    channel: &mut Channel,
    instance: &Instance,
    mut grow: impl FnMut(Piece, usize, &mut [[Block; W]]),
    mut emit: impl FnMut(&[[Block; W]]),
) -> Result<()> {
    let mut table = Table::new(W * (HALF + 1) * instance.pieces[0].leaves())
        .map_err(|_| Error::Input("out of memory for VOLE".into()))?;
    for &piece in &instance.pieces {
        channel.check_interrupt()?;
        let (mixed, rest) = table.as_chunks_mut::<W>().0.split_at_mut(HALF * piece.leaves());
        for (tree, leaves) in mixed.chunks_exact_mut(piece.leaves()).enumerate() {
            grow(piece, tree, leaves);
        }
        let mut code = Code::new(instance.kernel, instance.code_seed(piece));
        code.mix(mixed);
        let rows = &mut rest[..piece.leaves()];
        for (tree, first) in (HALF..).zip((0..piece.len).step_by(piece.leaves())) {
            channel.check_interrupt()?;
            grow(piece, tree, rows);
            code.expand(mixed, rows);
            emit(&rows[..piece.leaves().min(piece.len - first)]);
        }
    }
    Ok(())
}
