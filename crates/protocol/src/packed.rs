//! Bits as they travel: eight to a byte, the first in the lowest place.

use bytemuck::{cast_slice, cast_slice_mut};
use zeroize::Zeroizing;

use crate::{Bits, allocate, unpack_bits};

/// A fixed number of bits, which are wiped when dropped.
pub(crate) struct Packed {
    /// With one to spare, so that any field lies within two.
    words: Zeroizing<Box<[u64]>>,
    len: usize,
}

impl Packed {
    pub(crate) fn zeros(len: usize) -> Self {
        Self { words: Zeroizing::new(vec![0; len / 64 + 2].into()), len }
    }

    /// The first `len` of `bits`, each 0 or 1.
    pub(crate) fn of(len: usize, bits: impl IntoIterator<Item = u8>) -> Self {
        let (mut packed, mut bits) = (Self::zeros(len), bits.into_iter().take(len));
        for word in &mut packed.words[..len.div_ceil(64)] {
            *word = (0..64).zip(&mut bits).fold(0, |word, (at, bit)| word | u64::from(bit) << at);
        }
        packed
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &cast_slice(&self.words)[..self.len.div_ceil(8)]
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        &mut cast_slice_mut(&mut self.words)[..self.len.div_ceil(8)]
    }

    #[inline(always)]
    pub(crate) fn bit(&self, at: usize) -> u8 {
        (self.words[at / 64] >> (at % 64)) as u8 & 1
    }

    /// Adds `bit` to the one at `at`.
    #[inline(always)]
    pub(crate) fn set(&mut self, at: usize, bit: u8) {
        self.words[at / 64] ^= u64::from(bit) << (at % 64);
    }

    /// The 64 bits from `at` on. Those past the end are arbitrary.
    #[inline(always)]
    pub(crate) fn field(&self, at: usize) -> u64 {
        let pair = u128::from(self.words[at / 64 + 1]) << 64 | u128::from(self.words[at / 64]);
        (pair >> (at % 64)) as u64
    }

    /// Adds the low `count` bits of `field`, which are 1 to 64, from `at` on.
    #[inline(always)]
    pub(crate) fn set_field(&mut self, at: usize, count: usize, field: u64) {
        let pair = u128::from(field & u64::MAX >> (64 - count)) << (at % 64);
        self.words[at / 64] ^= pair as u64;
        self.words[at / 64 + 1] ^= (pair >> 64) as u64;
    }

    pub(crate) fn add(&mut self, other: &[u8]) {
        self.bytes_mut().iter_mut().zip(other).for_each(|(own, other)| *own ^= other);
    }

    pub(crate) fn unpack(&self) -> hushgate_net::Result<Bits> {
        let mut bits = allocate(self.len)?;
        unpack_bits(self.bytes(), &mut bits);
        Ok(bits)
    }
}
