//! The 128-bit unit of labels, keys and tables.

use std::ops::{BitAnd, BitXor, BitXorAssign};

use bytemuck::{Pod, Zeroable};
use zeroize::{DefaultIsZeroes, Zeroizing};

/// 128 bits. Byte 0 is the least significant, in memory and on the wire.
///
/// A block is usually secret, so it can neither be printed nor compared with `==`.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(16))]
pub struct Block([u64; 2]);

impl DefaultIsZeroes for Block {}

impl Block {
    /// All bits clear.
    pub const ZERO: Self = Self([0, 0]);

    /// Joins two 64-bit halves.
    #[inline(always)]
    pub const fn from_halves(low: u64, high: u64) -> Self {
        Self([low, high])
    }

    /// The low and the high half.
    #[inline(always)]
    pub const fn halves(self) -> [u64; 2] {
        self.0
    }

    /// Reads a block in wire order.
    #[inline(always)]
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        bytemuck::cast(bytes)
    }

    /// The block in wire order.
    #[inline(always)]
    pub fn to_bytes(self) -> [u8; 16] {
        bytemuck::cast(self)
    }

    /// The bit at `index`, as 0 or 1.
    #[inline(always)]
    pub fn bit(self, index: usize) -> u8 {
        (self.0[index / 64] >> (index % 64)) as u8 & 1
    }

    /// Bit 0: a label's colour.
    #[inline(always)]
    pub fn lsb(self) -> u8 {
        self.bit(0)
    }

    /// `self` if `bit` is 1 and zero if it is 0, in constant time.
    #[inline(always)]
    pub fn times(self, bit: u8) -> Self {
        // Hiding the mask's origin stops the optimiser from turning the select into a branch.
        let mask = std::hint::black_box(u64::from(bit & 1).wrapping_neg());
        Self([self.0[0] & mask, self.0[1] & mask])
    }

    /// `self` times bit 0 of `other`, in constant time.
    #[inline(always)]
    pub fn times_lsb(self, other: Self) -> Self {
        self.times(other.0[0] as u8)
    }

    /// Bit 0 of `bit` in every place. It may compile to a branch, so the bit must be no secret.
    #[inline(always)]
    pub fn mask_of_public(bit: u8) -> Self {
        Self([u64::from(bit & 1).wrapping_neg(); 2])
    }

    /// `self`, with bit 0 of `bit` as its own.
    #[inline(always)]
    pub fn with_lsb(self, bit: u8) -> Self {
        Self([self.0[0] & !1 | u64::from(bit & 1), self.0[1]])
    }
}

impl BitAnd for Block {
    type Output = Self;

    #[inline(always)]
    fn bitand(self, other: Self) -> Self {
        Self([self.0[0] & other.0[0], self.0[1] & other.0[1]])
    }
}

impl BitXor for Block {
    type Output = Self;

    #[inline(always)]
    fn bitxor(self, other: Self) -> Self {
        Self([self.0[0] ^ other.0[0], self.0[1] ^ other.0[1]])
    }
}

impl BitXorAssign for Block {
    #[inline(always)]
    fn bitxor_assign(&mut self, other: Self) {
        *self = *self ^ other;
    }
}

/// The global offset of free XOR (Kolesnikov and Schneider 2008). It is wiped when dropped.
///
/// ```compile_fail
/// println!("{:?}", hushgate_crypto::Delta::random());
/// ```
pub struct Delta(Zeroizing<Block>);

impl Delta {
    /// Draws an offset whose bit 0 is set, so that a wire's two labels differ in colour.
    pub fn random() -> Self {
        let [low, high] = crate::random_block().halves();
        Self(Zeroizing::new(Block::from_halves(low | 1, high)))
    }

    /// Like [`Delta::random`], with this as bit 1.
    pub fn random_with_bit_1(bit: bool) -> Self {
        let [low, high] = Self::random().0.halves();
        Self(Zeroizing::new(Block::from_halves(low & !2 | u64::from(bit) << 1, high)))
    }

    /// One that [`Delta::random`] drew for work that was then stored.
    pub fn stored(offset: Block) -> Self {
        Self(Zeroizing::new(offset.with_lsb(1)))
    }

    /// The offset itself, for a kernel to compute with.
    #[inline(always)]
    pub fn expose(&self) -> Block {
        *self.0
    }

    /// A second handle on the same offset, for the OTs made under it.
    pub fn duplicate(&self) -> Self {
        Self(self.0.clone())
    }
}
