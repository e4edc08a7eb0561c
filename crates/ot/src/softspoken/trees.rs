//! All-but-one random OT from GGM trees (Roy 2022, the punctured PRF).
//!
//! Tree `t` belongs to bits `k t` to `k t + k - 1` of `Delta`, and branches on the highest first.
//! Deviation: a node's children are the encryptions under it of its level's two salts, which needs
//! only that AES is a PRF. There are too few nodes for their key schedules' cost to matter.

use bytemuck::cast_slice;
use hushgate_crypto::tracking::public;
use hushgate_crypto::{Block, encrypt_under, random_block};
use zeroize::Zeroizing;

use super::{Piece, salts};
use crate::base::COUNT;

/// The leaves of all trees, one tree after another.
pub(super) type Leaves = Zeroizing<Box<[Block]>>;

fn no_leaves(piece: Piece) -> Leaves {
    Zeroizing::new(vec![Block::ZERO; piece.trees() << piece as usize].into())
}

fn children(node: Block, salts: [Block; 2]) -> [Block; 2] {
    let mut children = salts;
    encrypt_under(node, &mut children);
    children
}

/// The OT receiver's trees. For each bit of `Delta` it offers, under the base OT's key for that
/// bit's value, the XOR of the nodes on the *other* side of their level.
pub(super) fn grow(
    session: &[u8; 32],
    piece: Piece,
    pads: &[[Block; 2]; COUNT],
) -> (Leaves, [[Block; 2]; COUNT]) {
    let k = piece as usize;
    let (mut leaves, mut offers) = (no_leaves(piece), *pads);
    let trees = leaves.chunks_exact_mut(1 << k).zip(offers.chunks_exact_mut(k));
    for (tree, (nodes, offers)) in trees.enumerate() {
        nodes[0] = random_block();
        for (level, offer) in offers.iter_mut().rev().enumerate() {
            let salts = salts::of_level(session, tree, level);
            for parent in (0..1 << level).rev() {
                let [left, right] = children(nodes[parent], salts);
                (nodes[2 * parent], nodes[2 * parent + 1]) = (left, right);
                offer[0] ^= right;
                offer[1] ^= left;
            }
        }
    }
    (leaves, offers)
}

/// The OT sender's view. Leaf `x` is stored at `x ^ delta`, so the one that it cannot know is
/// always at 0, and no memory access depends on `delta`.
pub(super) fn puncture(
    session: &[u8; 32],
    piece: Piece,
    delta: Block,
    pads: &[Block; COUNT],
    offers: &[[Block; 2]; COUNT],
) -> Leaves {
    let k = piece as usize;
    let mut leaves = no_leaves(piece);
    for (tree, nodes) in leaves.chunks_exact_mut(1 << k).enumerate() {
        for (level, index) in (k * tree..k * (tree + 1)).rev().enumerate() {
            let in_view = |[left, right]: [Block; 2]| {
                let swap = (left ^ right).times(delta.bit(index));
                [left ^ swap, right ^ swap]
            };
            let salts = salts::of_level(session, tree, level);
            let mut sibling = in_view(offers[index])[0] ^ pads[index];
            for parent in (1..1 << level).rev() {
                [nodes[2 * parent], nodes[2 * parent + 1]] =
                    in_view(children(nodes[parent], salts));
                sibling ^= nodes[2 * parent + 1];
            }
            nodes[1] = sibling;
        }
    }
    leaves
}

/// What a leaf is checked by. It has 256 bits, so that no two leaves can be found that share one.
type Tag = [Block; 2];

/// The receiver's claim that each tree has one set of leaves, whichever the sender lacks.
pub(super) struct Proof {
    /// The XOR of each tree's tags.
    pub(super) sums: Vec<Tag>,
    /// Of all tags in order.
    pub(super) digest: [u8; 32],
}

/// The receiver's part of the tree check (Roy 2022, the consistency check of the punctured PRF).
/// It replaces each leaf by a seed that its tag says nothing about.
pub(super) fn prove(session: &[u8; 32], piece: Piece, leaves: &mut Leaves) -> Proof {
    let tags = split_off_tags(session, piece, leaves);
    let sums = tags.chunks_exact(1 << piece as usize).map(sum).collect();
    Proof { sums, digest: *digest(session, &tags).as_bytes() }
}

/// The sender's part, on its view. It rebuilds the one tag of each tree that it cannot compute.
#[must_use]
pub(super) fn verify(
    session: &[u8; 32],
    piece: Piece,
    delta: Block,
    leaves: &mut Leaves,
    proof: &Proof,
) -> bool {
    let k = piece as usize;
    let mut tags = split_off_tags(session, piece, leaves);
    for (tree, tags) in tags.chunks_exact_mut(1 << k).enumerate() {
        tags[0] = proof.sums[tree];
        tags[0] = sum(tags);
        // From the view's order to the receiver's, with no access that depends on `delta`.
        for bit in 0..k {
            for low in (0..1 << k).filter(|leaf| leaf >> bit & 1 == 0) {
                let [first, second] = tags.get_disjoint_mut([low, low | 1 << bit]).expect("two");
                for (first, second) in first.iter_mut().zip(second) {
                    let swap = (*first ^ *second).times(delta.bit(k * tree + bit));
                    (*first, *second) = (*first ^ swap, *second ^ swap);
                }
            }
        }
    }
    public(digest(session, &tags) == proof.digest)
}

/// Hashes each leaf into a tag, which it returns, and a seed, which takes the leaf's place.
fn split_off_tags(session: &[u8; 32], piece: Piece, leaves: &mut Leaves) -> Zeroizing<Vec<Tag>> {
    let start = blake3::Hasher::new_derive_key("hushgate SoftSpoken leaf");
    let split = |(index, leaf): (usize, &mut Block)| {
        let (mut hasher, mut output) = (start.clone(), Zeroizing::new([Block::ZERO; 3]));
        hasher.update(session).update(&[(index >> piece as usize) as u8]).update(&leaf.to_bytes());
        hasher.finalize_xof().fill(bytemuck::cast_slice_mut(&mut *output));
        *leaf = output[2];
        [output[0], output[1]]
    };
    Zeroizing::new(leaves.iter_mut().enumerate().map(split).collect())
}

fn sum(tags: &[Tag]) -> Tag {
    tags.iter().fold([Block::ZERO; 2], |sum, tag| [sum[0] ^ tag[0], sum[1] ^ tag[1]])
}

fn digest(session: &[u8; 32], tags: &[Tag]) -> blake3::Hash {
    let mut hasher = blake3::Hasher::new_derive_key("hushgate SoftSpoken tags");
    hasher.update(session).update(cast_slice(tags)).finalize()
}
