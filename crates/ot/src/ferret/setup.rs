//! The messages that start an instance, and the check of the sender's trees (Yang, Weng, Lan,
//! Zhang and Wang, ePrint 2020/924, Figure 6 and Appendix C).
//!
//! ```text
//! sender:    offer       salt, commitment to its coin, corrections
//! receiver:  challenge   its coin, phi                              (checked mode only)
//! sender:    answer      its coin, hash of V                        (checked mode only)
//! ```
//!
//! An instance has one check, which covers all its trees before any output exists. So a cheating
//! sender learns at most whether one guess about the noise was right, and is caught if it was not:
//! the leakage that the paper's LPN assumption allows. The price is that the trees are grown again.
//!
//! Deviation: leaf `i` of tree `l` has the coefficient `a_i b_l`, not an independent one. A nonzero
//! error still vanishes with probability at most 2^-127, and the coefficients cost no AES.

use bytemuck::{Pod, Zeroable, cast_slice};
use hushgate_crypto::field::{inner_product, multiply};
use hushgate_crypto::tracking::public;
use hushgate_crypto::{Block, Kernel, commit, encrypt_under, random_block};
use subtle::ConstantTimeEq;
use zeroize::Zeroizing;

use super::instance::Material;
use super::parameters::MASKS;
use super::trees::{Forest, stream};
use super::{Instance, Parameters, Table};
use crate::pinned::{Pinned, pin};

/// The purpose of the sender's commitment. The direction's id names the sender, so its number is 0.
const COIN: &str = "Ferret's code";

/// The sender's first message.
pub(super) struct Offer(pub(super) Vec<Block>);

/// The blocks of an offer before its corrections.
pub(super) const HEAD: usize = 3;

impl Offer {
    /// Room for the peer's offer.
    pub(super) fn blank(set: Parameters) -> Self {
        Self(vec![Block::ZERO; HEAD + set.levels()])
    }

    pub(super) fn bytes(&mut self) -> &mut [u8] {
        bytemuck::cast_slice_mut(&mut self.0)
    }
}

/// The receiver's message.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Challenge {
    pub(super) coin: Block,
    /// The sum of the noisy leaves' coefficients, masked by the choices of 128 base COTs.
    pub(super) phi: Block,
}

/// The sender's last message.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Answer {
    pub(super) coin: Block,
    pub(super) nonce: [u8; 16],
    /// Only a hash: the sum itself would give `Delta` to a receiver that lies about `phi`.
    pub(super) digest: [u8; 32],
}

/// What makes an instance's hashes its own.
pub(super) struct Context {
    /// The id of the direction.
    session: [u8; 32],
    salt: Block,
}

impl Context {
    fn hash(&self, purpose: &str, blocks: &[Block]) -> [u8; 32] {
        let mut hasher = blake3::Hasher::new_derive_key(purpose);
        hasher.update(&self.session).update(&self.salt.to_bytes()).update(cast_slice(blocks));
        hasher.finalize().into()
    }

    fn seed(&self, purpose: &str, blocks: &[Block]) -> Block {
        bytemuck::pod_read_unaligned(&self.hash(purpose, blocks)[..16])
    }

    fn instance(&self, material: Material, coins: &[Block]) -> Instance {
        Instance::new(material, self.seed("hushgate Ferret code", coins))
    }

    fn coefficients(&self, coin: Block) -> [Block; 2] {
        ["hushgate Ferret leaves", "hushgate Ferret trees"].map(|each| self.seed(each, &[coin]))
    }

    fn digest(&self, sum: Block) -> [u8; 32] {
        self.hash("hushgate Ferret check", &[sum])
    }

    /// The leaves times their coefficients, plus the masks packed into one element.
    pub(super) fn sum(&self, material: &mut Material, coin: Block) -> Block {
        let Material { kernel, set, base, forest, leaves } = material;
        let [of_leaves, of_trees] = self.coefficients(coin);
        let of_leaves = stream(of_leaves, set.leaves());
        let powers: [_; MASKS] =
            std::array::from_fn(|power| Block::from_bytes((1u128 << power).to_le_bytes()));
        let mut sum = inner_product(*kernel, &powers, masks(base));
        for (tree, coefficient) in stream(of_trees, set.runs).into_iter().enumerate() {
            forest.grow(tree, leaves);
            sum ^= multiply(*kernel, coefficient, inner_product(*kernel, &of_leaves, leaves));
        }
        sum
    }
}

fn masks(base: &[Block]) -> &[Block] {
    &base[base.len() - MASKS..]
}

/// The side that holds `Delta`, after its offer.
pub(super) struct Sender {
    context: Context,
    material: Material,
    pub(super) delta: Pinned<Block>,
    opening: (Block, [u8; 16]),
}

impl Sender {
    /// Plants fresh trees on `base`, which are keys under `delta`.
    pub(super) fn new(
        kernel: Kernel,
        set: Parameters,
        session: &[u8; 32],
        base: Table,
        delta: Block,
    ) -> (Self, Offer) {
        let (salt, coin) = (public(random_block()), random_block());
        let forest = Forest::plant(kernel, set, salt, delta);
        let mut material = Material::new(kernel, set, base, forest);
        let (commitment, nonce) = commit::commit(session, COIN, 0, &coin.to_bytes());
        let mut offer = Offer::blank(set);
        offer.0[0] = salt;
        offer.bytes()[16..16 * HEAD].copy_from_slice(&commitment);
        offer.0[HEAD..].copy_from_slice(&material.base[set.secret()..][..set.levels()]);
        for (tree, keys) in offer.0[HEAD..].chunks_mut(set.depth).enumerate() {
            material.forest.grow_and_correct(tree, &mut material.leaves, keys);
        }
        let (context, delta) = (Context { session: *session, salt }, pin(delta));
        (Self { context, material, delta, opening: (coin, nonce) }, offer)
    }

    /// The instance, with a semi-honest peer. The code then comes from the session and the salt.
    pub(super) fn unchecked(self) -> Instance {
        self.context.instance(self.material, &[])
    }

    /// The instance, and the proof that its trees are consistent.
    pub(super) fn answer(mut self, challenge: &Challenge) -> (Instance, Answer) {
        let offset = multiply(self.material.kernel, challenge.phi, **self.delta);
        let digest =
            self.context.digest(self.context.sum(&mut self.material, challenge.coin) ^ offset);
        let (coin, nonce) = public(self.opening);
        let instance = self.context.instance(self.material, &[coin, challenge.coin]);
        (instance, Answer { coin, nonce, digest })
    }
}

/// The side that chooses, after the offer.
pub(super) struct Receiver {
    pub(super) context: Context,
    pub(super) material: Material,
    commitment: [u8; 32],
    coin: Block,
}

impl Receiver {
    /// Takes the trees that `offer` describes. `base` are MACs.
    pub(super) fn new(
        kernel: Kernel,
        set: Parameters,
        session: &[u8; 32],
        base: Table,
        offer: &Offer,
    ) -> Self {
        let (salt, macs) = (offer.0[0], &base[set.secret()..][..set.levels()]);
        let forest = Forest::puncture(kernel, set, salt, macs, &offer.0[HEAD..]);
        Self {
            context: Context { session: *session, salt },
            material: Material::new(kernel, set, base, forest),
            commitment: bytemuck::pod_read_unaligned(cast_slice(&offer.0[1..HEAD])),
            coin: public(random_block()),
        }
    }

    /// The instance, with a semi-honest peer.
    pub(super) fn unchecked(self) -> Instance {
        self.context.instance(self.material, &[])
    }

    /// It needs no leaves, so it can go out at once, and both sides sum theirs at the same time.
    pub(super) fn challenge(&self) -> Challenge {
        let Material { kernel, set, base, forest, .. } = &self.material;
        let [of_leaves, of_trees] = self.context.coefficients(self.coin);
        // Encrypted afresh, since a look-up would show the paths to the cache.
        let noisy = forest.paths().iter().map(|path| Block::from_halves(u64::from(*path), 0));
        let mut noisy = Zeroizing::new(noisy.collect::<Vec<_>>());
        encrypt_under(of_leaves, &mut noisy);
        let choices = masks(base).iter().rev().fold(0, |sum, mac| sum << 1 | u128::from(mac.lsb()));
        let sum = inner_product(*kernel, &noisy, &stream(of_trees, set.runs));
        Challenge { coin: self.coin, phi: sum ^ Block::from_bytes(choices.to_le_bytes()) }
    }

    /// Works out what the answer must be.
    pub(super) fn anticipate(mut self) -> Verifier {
        let expected = self.context.digest(self.context.sum(&mut self.material, self.coin));
        Verifier { receiver: self, expected }
    }
}

/// The side that chooses, waiting for the answer.
pub(super) struct Verifier {
    receiver: Receiver,
    expected: [u8; 32],
}

impl Verifier {
    /// The instance, or the evidence that the sender cheated.
    pub(super) fn verify(self, answer: &Answer) -> Result<Instance, &'static str> {
        let Receiver { context, material, commitment, coin } = self.receiver;
        let theirs = answer.coin.to_bytes();
        if !commit::verify(&context.session, COIN, 0, &theirs, &answer.nonce, &commitment) {
            return Err("its coin for silent OT is not the one that it committed to");
        }
        if !public(bool::from(self.expected.ct_eq(&answer.digest))) {
            return Err("its trees for silent OT are inconsistent");
        }
        Ok(context.instance(material, &[answer.coin, coin]))
    }
}
