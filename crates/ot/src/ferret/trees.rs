//! COTs whose choices are one-hot in each tree, from correlated GGM trees: Guo, Yang, Wang, Zhang,
//! Xie, Zhang and Liu, "Half-Tree", ePrint 2022/1431, Figure 3.
//!
//! The first level is `(r, r ^ Delta)`, and a node `x` has the children `H(x)` and `x ^ H(x)`, so
//! every level sums to `Delta`. The sender adds a base COT's key to the sum of each level's left
//! nodes. With its MAC, the receiver gets the sum of the side that its choice names, and so every
//! node but those on the path that takes the other side. For these it holds the node plus `Delta`.
//!
//! Assumes that `H(x) = AES(x) ^ sigma(x)` is circular correlation-robust.
//! Deviations: each tree has its own AES key, so that one guess of `Delta` can be tested against
//! one path only; the root is random; and the leaves' bit 0 is replaced by the choice.
//!
//! Node `i` of a level of `n` has the children `i` and `n + i`: bit `j` of a leaf's number is its
//! side at level `j`.

use hushgate_crypto::simd::{KEY_BATCH, MAX_WIDTH};
use hushgate_crypto::{Block, Job, Kernel, Prg, Simd, fill_random};
use zeroize::Zeroizing;

use super::Parameters;
use crate::pinned::{Pinned, pin};

/// The vectors that are hashed together.
const GROUP: usize = 8;
const ALL_BITS: Block = Block::from_halves(u64::MAX, u64::MAX);

/// The size of a forest.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) runs: usize,
    pub(crate) depth: usize,
}

impl From<Parameters> for Shape {
    fn from(Parameters { runs, depth, .. }: Parameters) -> Self {
        Self { runs, depth }
    }
}

/// One side's trees. It holds only their seeds, and grows the leaves whenever they are needed.
pub(crate) struct Forest {
    kernel: Kernel,
    depth: usize,
    /// Each tree's public AES key.
    keys: Vec<Block>,
    seeds: Seeds,
}

enum Seeds {
    Sender { delta: Pinned<Block>, roots: Zeroizing<Vec<Block>> },
    Receiver { sums: Zeroizing<Vec<Block>>, paths: Zeroizing<Vec<u32>> },
}

impl Forest {
    /// The sender's trees, for a fresh public `salt`.
    ///
    /// The roots come from the system. A root and `Delta` explain all that the receiver holds of a
    /// tree, so with roots from a seed, one guess at a seed could be tested against every instance.
    pub(crate) fn plant(kernel: Kernel, set: impl Into<Shape>, salt: Block, delta: Block) -> Self {
        let set = set.into();
        let mut roots = Zeroizing::new(vec![Block::ZERO; set.runs]);
        fill_random(bytemuck::cast_slice_mut(&mut roots));
        let seeds = Seeds::Sender { delta: pin(delta), roots };
        Self { kernel, depth: set.depth, keys: stream(salt, set.runs), seeds }
    }

    /// The receiver's trees, from a MAC and the sender's correction for each level.
    pub(crate) fn puncture(
        kernel: Kernel,
        set: impl Into<Shape>,
        salt: Block,
        macs: &[Block],
        corrections: &[Block],
    ) -> Self {
        let set = set.into();
        let sums = macs.iter().zip(corrections).map(|(mac, correction)| *mac ^ *correction);
        let paths = macs.chunks(set.depth).map(|macs| {
            macs.iter().rev().fold(0, |path, mac| path << 1 | u32::from(mac.lsb() ^ 1))
        });
        let (sums, paths) = (Zeroizing::new(sums.collect()), Zeroizing::new(paths.collect()));
        let seeds = Seeds::Receiver { sums, paths };
        Self { kernel, depth: set.depth, keys: stream(salt, set.runs), seeds }
    }

    /// The receiver's noisy leaf in each tree, which is secret. The sender knows none.
    pub(crate) fn paths(&self) -> &[u32] {
        match &self.seeds {
            Seeds::Sender { .. } => &[],
            Seeds::Receiver { paths, .. } => paths,
        }
    }

    /// Overwrites `leaves` with those of `tree`.
    pub(crate) fn grow(&self, tree: usize, leaves: &mut [Block]) {
        self.grow_and_correct(tree, leaves, &mut []);
    }

    /// Also adds each level's sum to `base`, which turns the sender's keys into its corrections.
    pub(crate) fn grow_and_correct(&self, tree: usize, leaves: &mut [Block], base: &mut [Block]) {
        assert_eq!(leaves.len(), 1 << self.depth);
        self.kernel.run(Growth { forest: self, tree, nodes: leaves, base });
    }
}

/// The first `len` blocks of `seed`'s stream.
pub(crate) fn stream(seed: Block, len: usize) -> Vec<Block> {
    let mut blocks = vec![Block::ZERO; len];
    Prg::new(seed).fill(&mut blocks);
    blocks
}

struct Growth<'a> {
    forest: &'a Forest,
    tree: usize,
    nodes: &'a mut [Block],
    base: &'a mut [Block],
}

impl Job for Growth<'_> {
    type Output = ();

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) {
        let Self { forest: Forest { depth, keys, seeds, .. }, tree, nodes, base } = self;
        let [key, ..] = simd.expand(&[keys[tree]; KEY_BATCH]);
        [nodes[0], nodes[1]] = match seeds {
            Seeds::Sender { delta, roots } => [roots[tree], roots[tree] ^ ***delta],
            Seeds::Receiver { sums, .. } => [sums[tree * depth]; 2],
        };
        if let Some(first) = base.first_mut() {
            *first ^= nodes[0];
        }
        let mut padded = Zeroizing::new([[Block::ZERO; GROUP * MAX_WIDTH]; 2]);
        for level in 1..*depth {
            let (parents, is_last) = (1 << level, u8::from(level + 1 == *depth));
            let (left, right) = nodes[..2 * parents].split_at_mut(parents);
            let keep = ALL_BITS.with_lsb(is_last ^ 1);
            let sum = if parents >= GROUP * S::WIDTH {
                branch(simd, &key, keep, left, right)
            } else {
                let [lefts, rights] = &mut *padded;
                lefts[..parents].copy_from_slice(left);
                branch(simd, &key, keep, &mut lefts[..GROUP * S::WIDTH], rights);
                left.copy_from_slice(&lefts[..parents]);
                right.copy_from_slice(&rights[..parents]);
                total(left)
            };
            if let Some(base) = base.get_mut(level) {
                *base ^= sum;
            }
            if let Seeds::Receiver { sums, paths } = seeds {
                // The node on the path was hashed like any other, so that no address depends on
                // the path. Both of its children are off by what the sum is off by.
                let error = (sum ^ sums[tree * depth + level]) & keep;
                let (parent, side) = (paths[tree] as usize % parents, (paths[tree] >> level) as u8);
                add_at(simd, left, parent, error ^ Block::ZERO.with_lsb(is_last & !side));
                add_at(simd, right, parent, error ^ Block::ZERO.with_lsb(is_last & side));
            }
        }
    }
}

/// Replaces the nodes in `left` by their left children, whose sum it returns, and writes the right
/// ones. The children have only the bits of `keep`.
#[inline(always)]
fn branch<S: Simd>(
    simd: S,
    key: &S::Key,
    keep: Block,
    left: &mut [Block],
    right: &mut [Block],
) -> Block {
    let (keep, mut sum, size) = (simd.splat(keep), simd.splat(Block::ZERO), GROUP * S::WIDTH);
    for (left, right) in left.chunks_exact_mut(size).zip(right.chunks_exact_mut(size)) {
        let mut parents = [sum; GROUP];
        for (index, parent) in parents.iter_mut().enumerate() {
            *parent = simd.load(&left[index * S::WIDTH..]);
        }
        let mut children = simd.encrypt(key, parents);
        for (index, child) in children.iter_mut().enumerate() {
            *child = simd.and(simd.xor(*child, simd.sigma(parents[index])), keep);
            sum = simd.xor(sum, *child);
        }
        for (index, child) in children.into_iter().enumerate() {
            let other = simd.xor(simd.and(parents[index], keep), child);
            simd.store(child, &mut left[index * S::WIDTH..]);
            simd.store(other, &mut right[index * S::WIDTH..]);
        }
    }
    let mut sums = [Block::ZERO; MAX_WIDTH];
    simd.store(sum, &mut sums);
    total(&sums)
}

#[inline(always)]
fn total(blocks: &[Block]) -> Block {
    blocks.iter().fold(Block::ZERO, |sum, block| sum ^ *block)
}

/// Adds `value` to `nodes[place]`. The place is secret, so every node is rewritten.
#[inline(always)]
fn add_at<S: Simd>(simd: S, nodes: &mut [Block], place: usize, value: Block) {
    let size = GROUP * S::WIDTH;
    if nodes.len() < size {
        for (index, node) in nodes.iter_mut().enumerate() {
            *node ^= value.times(u8::from(index == place));
        }
        return;
    }
    let one_hot = 1u64 << (place % size);
    let lanes: [_; MAX_WIDTH] =
        std::array::from_fn(|lane| Block::from_halves(one_hot >> lane, one_hot >> lane));
    let mut values = [simd.load(&lanes); GROUP];
    for (index, vector) in values.iter_mut().enumerate() {
        let mask = simd.half_masks(simd.shift_right(*vector, (index * S::WIDTH) as i32));
        *vector = simd.and(mask, simd.splat(value));
    }
    for (number, group) in nodes.chunks_exact_mut(size).enumerate() {
        let mask = simd.splat(ALL_BITS.times(u8::from(number == place / size)));
        for (nodes, value) in group.chunks_exact_mut(S::WIDTH).zip(values) {
            simd.store(simd.xor(simd.load(nodes), simd.and(value, mask)), nodes);
        }
    }
}
