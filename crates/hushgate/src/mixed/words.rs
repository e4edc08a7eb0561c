//! Integers as 64-bit words, lowest first. An element in the clear fills whole words, with its sign.

use hushgate_protocol::arithmetic::Words;
use hushgate_protocol::{Bits, allocate, word_of_bits, write_bits};

use crate::{BigInt, IntType, Operand, Result};

pub(super) const WORD_BITS: usize = u64::BITS as usize;

/// The words of one element.
pub(super) fn limbs(ty: IntType) -> usize {
    ty.bits.div_ceil(WORD_BITS)
}

/// `value` modulo `2^(64 limbs)`.
pub(super) fn of_number(value: &BigInt, limbs: usize) -> Vec<u64> {
    let reduced: BigInt = value & ((BigInt::from(1) << (WORD_BITS * limbs)) - 1);
    reduced.iter_u64_digits().chain(std::iter::repeat(0)).take(limbs).collect()
}

/// Reduces each element into `ty`.
pub(super) fn wrap(words: &mut [u64], ty: IntType) {
    let spare = WORD_BITS * limbs(ty) - ty.bits;
    for top in words.iter_mut().skip(limbs(ty) - 1).step_by(limbs(ty)) {
        let raised = *top << spare;
        *top = if ty.signed { (raised as i64 >> spare) as u64 } else { raised >> spare };
    }
}

pub(super) fn from_bits(bits: &[u8], ty: IntType) -> Result<Words> {
    let mut words = allocate(bits.len() / ty.bits * limbs(ty))?;
    let pieces = bits.chunks(ty.bits).flat_map(|element| element.chunks(WORD_BITS));
    words.iter_mut().zip(pieces).for_each(|(word, bits)| *word = word_of_bits(bits));
    wrap(&mut words, ty);
    Ok(words)
}

/// The low `ty.bits` bits of each element.
pub(super) fn to_bits(words: &[u64], ty: IntType) -> Result<Bits> {
    let mut bits = allocate(words.len() / limbs(ty) * ty.bits)?;
    let pieces = bits.chunks_mut(ty.bits).flat_map(|element| element.chunks_mut(WORD_BITS));
    pieces.zip(words).for_each(|(bits, word)| write_bits(*word, bits));
    Ok(bits)
}

/// Where each of `len` lanes lies in the operand's array.
pub(super) fn places(operand: &Operand, len: usize) -> impl Iterator<Item = usize> {
    let step = usize::from(operand.len() != 1);
    (0..len).map(move |lane| match operand {
        Operand::Picked(_, positions) => positions[lane * step] as usize,
        _ => lane * step,
    })
}

/// `count` words, which `values` gives.
pub(super) fn collect(count: usize, values: impl IntoIterator<Item = u64>) -> Result<Words> {
    let mut words = allocate(count)?;
    words.iter_mut().zip(values).for_each(|(word, value)| *word = value);
    Ok(words)
}

/// Replaces each of `words` by `f` of it and its lane of `other`.
#[inline(always)]
pub(super) fn update(words: &mut [u64], other: &[u64], f: impl Fn(u64, u64) -> u64) {
    words.iter_mut().zip(other).for_each(|(word, other)| *word = f(*word, *other));
}
