//! BLAKE3 of many messages that each fit one block, side by side. The `blake3` crate takes one message
//! at a time, and a lone compression leaves most of a core waiting.
//!
//! O'Connor, Aumasson, Neves and Wilcox-O'Hearn, "BLAKE3", sections 2.2 to 2.4.

use zeroize::Zeroizing;

use crate::Kernel;

const LANES: usize = 16;
const IV: [u32; 8] = [
    0x6a09_e667,
    0xbb67_ae85,
    0x3c6e_f372,
    0xa54f_f53a,
    0x510e_527f,
    0x9b05_688c,
    0x1f83_d9ab,
    0x5be0_cd19,
];
const ROUNDS: usize = 7;
const PERMUTATION: [usize; 16] = [2, 6, 3, 10, 7, 0, 4, 13, 1, 11, 12, 5, 9, 14, 15, 8];
/// The flags `CHUNK_START`, `CHUNK_END` and `ROOT`.
const WHOLE_MESSAGE: u32 = 1 | 2 | 8;
const KEYED_HASH: u32 = 16;

/// One word of every message.
type Word = [u32; LANES];

/// Messages that wait to be hashed together. No branch or address depends on their bytes.
pub struct ShortHashes {
    kernel: Kernel,
    key: [u32; 8],
    flags: u32,
    words: Zeroizing<[Word; 16]>,
    lengths: Word,
    count: usize,
}

/// As `blake3::hash`.
impl Default for ShortHashes {
    fn default() -> Self {
        let (words, lengths, count) = Default::default();
        Self { kernel: Kernel::fastest(), key: IV, flags: WHOLE_MESSAGE, words, lengths, count }
    }
}

impl ShortHashes {
    /// The most that can wait.
    pub const MESSAGES: usize = LANES;
    /// The longest message.
    pub const BYTES: usize = 64;

    /// As `blake3::keyed_hash`.
    pub fn keyed(kernel: Kernel, key: &[u8; 32]) -> Self {
        let (key, flags) = (bytemuck::cast(*key), WHOLE_MESSAGE | KEYED_HASH);
        Self { kernel, key, flags, ..Self::default() }
    }

    /// Panics beyond [`Self::MESSAGES`] or [`Self::BYTES`].
    pub fn push(&mut self, message: &[u8]) {
        let mut block = [0u32; 16];
        bytemuck::bytes_of_mut(&mut block)[..message.len()].copy_from_slice(message);
        self.words.iter_mut().zip(block).for_each(|(word, own)| word[self.count] = own);
        self.lengths[self.count] = message.len() as u32;
        self.count += 1;
    }

    /// The hashes of the waiting messages, in order.
    pub fn drain(&mut self) -> impl Iterator<Item = [u8; 32]> + use<> {
        let mut state = [[0; LANES]; 16];
        for (word, start) in state.iter_mut().zip(self.key.iter().chain(&IV[..4])) {
            *word = [*start; LANES];
        }
        (state[14], state[15]) = (self.lengths, [self.flags; LANES]);
        let state = Zeroizing::new(self.kernel.vectorise(
            #[inline(always)]
            || compress(state, &self.words),
        ));
        (0..std::mem::take(&mut self.count)).map(move |lane| {
            bytemuck::cast::<[u32; 8], _>(std::array::from_fn(|at| {
                state[at][lane] ^ state[at + 8][lane]
            }))
        })
    }
}

#[inline(always)]
fn compress(mut state: [Word; 16], words: &[Word; 16]) -> [Word; 16] {
    let mut order: [usize; 16] = std::array::from_fn(|at| at);
    for _ in 0..ROUNDS {
        let pair = |at: usize| [&words[order[2 * at]], &words[order[2 * at + 1]]];
        mix(&mut state, [0, 4, 8, 12], pair(0));
        mix(&mut state, [1, 5, 9, 13], pair(1));
        mix(&mut state, [2, 6, 10, 14], pair(2));
        mix(&mut state, [3, 7, 11, 15], pair(3));
        mix(&mut state, [0, 5, 10, 15], pair(4));
        mix(&mut state, [1, 6, 11, 12], pair(5));
        mix(&mut state, [2, 7, 8, 13], pair(6));
        mix(&mut state, [3, 4, 9, 14], pair(7));
        order = PERMUTATION.map(|at| order[at]);
    }
    state
}

/// The function `G`.
#[inline(always)]
fn mix(state: &mut [Word; 16], [a, b, c, d]: [usize; 4], words: [&Word; 2]) {
    for (word, [first, second]) in words.into_iter().zip([[16, 12], [8, 7]]) {
        state[a] = sum(sum(state[a], *word), state[b]);
        state[d] = turned_xor(state[d], state[a], first);
        state[c] = sum(state[c], state[d]);
        state[b] = turned_xor(state[b], state[c], second);
    }
}

#[inline(always)]
fn sum(mut x: Word, y: Word) -> Word {
    for lane in 0..LANES {
        x[lane] = x[lane].wrapping_add(y[lane]);
    }
    x
}

#[inline(always)]
fn turned_xor(mut x: Word, y: Word, bits: u32) -> Word {
    for lane in 0..LANES {
        x[lane] = (x[lane] ^ y[lane]).rotate_right(bits);
    }
    x
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_length_count_and_kernel_gives_the_librarys_hash() {
        let mut bytes = [0; 2 * ShortHashes::BYTES];
        blake3::Hasher::new().finalize_xof().fill(&mut bytes);
        let key = blake3::hash(&bytes).into();
        let messages: Vec<_> = (0..=ShortHashes::BYTES).map(|len| &bytes[len..2 * len]).collect();
        for kernel in Kernel::available() {
            let mut plain = ShortHashes { kernel: *kernel, ..ShortHashes::default() };
            let mut keyed = ShortHashes::keyed(*kernel, &key);
            for some in (1..=LANES).flat_map(|count| messages.chunks(count)) {
                for message in some {
                    plain.push(message);
                    keyed.push(message);
                }
                assert!(plain.drain().eq(some.iter().map(|it| *blake3::hash(it).as_bytes())));
                let expected = some.iter().map(|it| *blake3::keyed_hash(&key, it).as_bytes());
                assert!(keyed.drain().eq(expected));
            }
        }
    }
}
