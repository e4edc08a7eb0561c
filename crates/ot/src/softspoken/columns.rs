//! The column check (Roy 2022, the consistency check of subspace VOLE): that the receiver used the
//! same choices `c` in every tree.
//!
//! A column is one bit of every label, and so a row of the matrices before their transposition.
//! Cut into blocks, it hashes to `f = sum chi_t block_t` in GF(2^128), and each column must have
//! `f(w_j) = f(v_j) ^ Delta_j f(c)`. The last block has the coefficient 1 and is discarded, so that
//! `f(c)` is uniform whatever the challenge.
//!
//! Deviations: the receiver sends a digest of the `f(v_j)`, which the sender can compute. And column
//! 0 already holds zeros and `c`, so that the check is on the labels as they are handed out. A
//! cheater gains nothing in a column whose bit of `Delta` is public: it knows `w_j`, and any `w_j`
//! is the honest outcome of some `v_j`. Its `c` is fixed by the other columns.

use bytemuck::{Pod, Zeroable, cast_slice};
use hushgate_crypto::field::ProductSum;
use hushgate_crypto::simd::MAX_WIDTH;
use hushgate_crypto::tracking::public;
use hushgate_crypto::transpose::Transposer;
use hushgate_crypto::{Block, Job, Kernel, Prg, Simd};
use zeroize::Zeroizing;

/// The OTs at the end of a checked run that hide the others' choices, and must be discarded.
pub(super) const PAD: usize = 128;

/// The matrices that are hashed together, so that each column's sum stays in registers.
const MATRICES: usize = 4;

/// `f` of each column.
pub(super) struct Hashes(Zeroizing<[Block; 128]>);

/// The receiver's answer to a challenge.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub(super) struct Answer {
    /// `f(c)`.
    choices: Block,
    digest: [u8; 32],
}

impl Hashes {
    /// Hashes the untransposed OTs of both `parts` as one run, and turns them into labels in place.
    /// The second ends with the pad.
    pub(super) fn transposing(kernel: Kernel, challenge: Block, parts: [&mut [Block]; 2]) -> Self {
        assert!(!parts[1].is_empty(), "a check without a pad would show the choices");
        kernel.run(Hashing { challenge, parts })
    }

    /// The receiver's part.
    pub(super) fn answer(&self, session: &[u8; 32]) -> Answer {
        Answer { choices: self.0[0], digest: *self.digest(session).as_bytes() }
    }

    /// The sender's part.
    #[must_use]
    pub(super) fn verify(mut self, session: &[u8; 32], delta: Block, answer: &Answer) -> bool {
        for (column, hash) in self.0.iter_mut().enumerate() {
            *hash ^= answer.choices.times(delta.bit(column));
        }
        public(self.digest(session) == answer.digest)
    }

    fn digest(&self, session: &[u8; 32]) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new_derive_key("hushgate SoftSpoken columns");
        hasher.update(session).update(cast_slice(&*self.0)).finalize()
    }
}

struct Hashing<'a> {
    challenge: Block,
    parts: [&'a mut [Block]; 2],
}

impl Job for Hashing<'_> {
    type Output = Hashes;

    #[inline(always)]
    fn run<S: Simd>(self, simd: S) -> Hashes {
        let size = 128 * S::WIDTH;
        let mut left = (self.parts[0].len() + self.parts[1].len()) / 128;
        let mut stream = Prg::new(self.challenge);
        let mut coefficients = [Block::ZERO; MATRICES * MAX_WIDTH];
        let mut sums = [ProductSum::new(simd); 128];
        let mut transposer = Transposer::default();
        for part in self.parts {
            for group in part.chunks_mut(MATRICES * size) {
                let coefficients = &mut coefficients[..group.len() / 128];
                stream.fill(coefficients);
                left -= coefficients.len();
                if left == 0 {
                    coefficients[coefficients.len() - 1] = Block::from_halves(1, 0);
                }
                if group.len() == MATRICES * size {
                    add_products::<S, MATRICES>(simd, &mut sums, group, coefficients);
                } else {
                    for (matrix, coefficients) in
                        group.chunks(size).zip(coefficients.chunks(S::WIDTH))
                    {
                        add_products::<S, 1>(simd, &mut sums, matrix, coefficients);
                    }
                }
                for matrix in group.chunks_exact_mut(size) {
                    transposer.transpose(simd, matrix);
                }
            }
        }
        let mut hashes = Zeroizing::new([Block::ZERO; 128]);
        for (hash, sum) in hashes.iter_mut().zip(&sums) {
            *hash = sum.total(simd);
        }
        Hashes(hashes)
    }
}

#[inline(always)]
fn add_products<S: Simd, const N: usize>(
    simd: S,
    sums: &mut [ProductSum<S>; 128],
    matrices: &[Block],
    coefficients: &[Block],
) {
    let matrices = &matrices[..N * 128 * S::WIDTH];
    let mut factors = [simd.splat(Block::ZERO); N];
    for (matrix, factor) in factors.iter_mut().enumerate() {
        *factor = simd.load(&coefficients[matrix * S::WIDTH..]);
    }
    for column in 0..128 {
        let mut sum = sums[column];
        for (matrix, factor) in factors.iter().enumerate() {
            sum.add(simd, simd.load(&matrices[(128 * matrix + column) * S::WIDTH..]), *factor);
        }
        sums[column] = sum;
    }
}
