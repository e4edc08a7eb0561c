//! Between a word and its bits, each in a byte of its own: eight at a time, and in constant time.

const LOW_BITS: u64 = u64::from_le_bytes([1; 8]);

/// Up to 64 bits, each 0 or 1, as a word. The first is the lowest.
#[inline(always)]
pub fn word_of_bits(bits: &[u8]) -> u64 {
    let (bytes, rest) = bits.as_chunks::<8>();
    let top = rest.iter().rev().fold(0, |word, bit| word << 1 | u64::from(*bit));
    // The product moves bit 0 of each byte to its place in the top byte.
    let packed = |bits| u64::from_le_bytes(bits).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    bytes.iter().rev().fold(top, |word, bits| word << 8 | packed(*bits))
}

/// Undoes [`word_of_bits`], for as many as `bits` has.
#[inline(always)]
pub fn write_bits(mut word: u64, bits: &mut [u8]) {
    let (bytes, rest) = bits.as_chunks_mut::<8>();
    for bits in bytes {
        // Byte `i` of the product keeps bit `i`, which the sum carries to its top.
        let kept = (word & 0xff).wrapping_mul(LOW_BITS) & 0x8040_2010_0804_0201;
        *bits = (kept.wrapping_add(0x7f * LOW_BITS) >> 7 & LOW_BITS).to_le_bytes();
        word >>= 8;
    }
    rest.iter_mut().enumerate().for_each(|(at, bit)| *bit = (word >> at) as u8 & 1);
}

/// Writes the first bits of little-endian `bytes`.
#[inline(always)]
pub fn unpack_bits(bytes: &[u8], bits: &mut [u8]) {
    bits.chunks_mut(8).zip(bytes).for_each(|(bits, byte)| write_bits((*byte).into(), bits));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_in_every_place_comes_apart_and_together() {
        for word in (0..256u64).map(|byte| byte.wrapping_mul(0x9e37_79b9_7f4a_7c15)) {
            for count in 0..=64 {
                let expected: Vec<u8> = (0..count).map(|at| (word >> at) as u8 & 1).collect();
                let (mut written, mut unpacked) = (vec![9; count], vec![9; count]);
                write_bits(word, &mut written);
                unpack_bits(&word.to_le_bytes(), &mut unpacked);
                assert_eq!([&written, &unpacked], [&expected; 2]);
                assert_eq!(u128::from(word_of_bits(&expected)), u128::from(word) % (1 << count));
            }
        }
    }
}
