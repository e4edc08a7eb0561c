//! What both sides of an instance know: its sizes and its public seeds.

use bytemuck::{cast_slice, pod_read_unaligned};
use hushgate_crypto::tracking::public;
use hushgate_crypto::{Block, Kernel, random_block};
use hushgate_net::{Channel, Result};

use super::base::BITS;
use crate::direction::Id;
use crate::ferret::Shape;
use crate::softspoken::Once;

/// The noisy positions in each half of a code word. `tests/hardness.rs` says why so many.
pub(super) const HALF: usize = 640;
/// The least and the greatest depth of a piece's trees. The greatest keeps a mixed half in the cache.
pub(super) const DEPTHS: [usize; 2] = [6, 10];
/// Up to this length, base correlations take about as few bytes as the smallest piece.
pub(super) const DIRECT: usize = 800;

#[derive(Clone, Copy)]
pub(super) enum Role {
    Sender,
    Receiver,
}

/// One problem of LPN, with its own noise and code.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    pub(super) number: usize,
    pub(super) depth: usize,
    /// The outputs that are wanted, of at most `HALF << depth`.
    pub(super) len: usize,
}

impl Piece {
    pub(super) fn leaves(self) -> usize {
        1 << self.depth
    }

    /// All of the mixed half, and then those of the other half that reach a wanted output.
    pub(super) fn trees(self) -> usize {
        HALF + self.len.div_ceil(self.leaves())
    }

    pub(super) fn shape(self) -> Shape {
        Shape { runs: self.trees(), depth: self.depth }
    }

    pub(super) fn levels(self) -> usize {
        self.trees() * self.depth
    }

    /// Those for each tree's value, and then one for each level.
    pub(super) fn cots(self) -> usize {
        self.trees() * BITS + self.levels()
    }
}

/// None, if `len` base correlations are cheaper.
pub(super) fn pieces(len: usize) -> Vec<Piece> {
    let ([least, greatest], whole) = (DEPTHS, if len > DIRECT { len } else { 0 });
    let piece = |(number, first): (usize, usize)| {
        let len = (whole - first).min(HALF << greatest);
        let depth = (least..greatest).find(|depth| len <= HALF << depth).unwrap_or(greatest);
        Piece { number, depth, len }
    };
    (0..whole).step_by(HALF << greatest).enumerate().map(piece).collect()
}

pub(super) struct Instance {
    pub(super) kernel: Kernel,
    pub(super) checked: bool,
    len: usize,
    pub(super) pieces: Vec<Piece>,
    id: Id,
    /// The receiver's nonce. The codes hide its values, so the sender has no say in them.
    codes: Block,
}

impl Instance {
    /// Exchanges nonces, so that neither side can make two instances share their hashes.
    pub(super) fn agree(
        channel: &mut Channel,
        role: Role,
        kernel: Kernel,
        checked: bool,
        len: usize,
    ) -> Result<Self> {
        let ours = public(random_block());
        channel.send(&ours.to_bytes())?;
        let theirs = Block::from_bytes(channel.receive_array()?);
        let nonces = match role {
            Role::Sender => [ours, theirs],
            Role::Receiver => [theirs, ours],
        };
        let mut hasher = blake3::Hasher::new_derive_key("hushgate VOLE instance");
        let id = hasher.update(channel.id()).update(cast_slice(&nonces)).finalize().into();
        Ok(Self { kernel, checked, len, pieces: pieces(len), id, codes: nonces[1] })
    }

    /// The OTs that it takes: those of each piece, and then the mask of the check.
    pub(super) fn cots(&self) -> Once {
        let Self { kernel, checked, id, .. } = *self;
        let of_pieces = self.pieces.iter().map(|piece| piece.cots()).sum::<usize>();
        let bases = if self.pieces.is_empty() { self.len } else { usize::from(checked) };
        Once { kernel, checked, id, count: of_pieces + bases * BITS }
    }

    pub(super) fn hash(&self, purpose: &str, blocks: &[Block]) -> blake3::Hash {
        blake3::Hasher::new_derive_key(purpose)
            .update(&self.id)
            .update(cast_slice(blocks))
            .finalize()
    }

    /// Two seeds for `piece`.
    pub(super) fn seeds(&self, purpose: &str, piece: Piece, coin: Block) -> [Block; 2] {
        pod_read_unaligned(self.hash(purpose, &[number(piece), coin]).as_bytes())
    }

    pub(super) fn code_seed(&self, piece: Piece) -> Block {
        let mut hasher = blake3::Hasher::new_derive_key("hushgate VOLE code");
        let hash = hasher.update(cast_slice(&[self.codes, number(piece)])).finalize();
        pod_read_unaligned(&hash.as_bytes()[..size_of::<Block>()])
    }
}

fn number(piece: Piece) -> Block {
    Block::from_halves(piece.number as u64, 0)
}
