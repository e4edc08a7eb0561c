//! Randomness from the operating system, and the expansion of a seed.

use aes::Aes128Enc;
use aes::cipher::{Array, BlockCipherEncrypt, KeyInit};

use crate::Block;

/// Fills `bytes` from the operating system's generator.
///
/// # Panics
/// If the system has no generator: no protocol can run without one.
pub fn fill_random(bytes: &mut [u8]) {
    getrandom::fill(bytes).expect("the operating system gave no randomness");
    crate::tracking::note_randomness(bytes);
}

/// A block from the operating system's generator.
pub fn random_block() -> Block {
    let mut block = Block::ZERO;
    fill_random(bytemuck::bytes_of_mut(&mut block));
    block
}

/// AES-128 in counter mode: block `n` of the stream is the encryption of `n` under the seed.
pub struct Prg {
    cipher: Aes128Enc,
    position: u64,
}

impl Prg {
    /// Starts the stream of `seed`.
    pub fn new(seed: Block) -> Self {
        Self { cipher: cipher(seed), position: 0 }
    }

    /// The blocks that it has given.
    pub fn position(&self) -> u64 {
        self.position
    }

    /// Overwrites `blocks` with the next part of the stream.
    pub fn fill(&mut self, blocks: &mut [Block]) {
        for piece in blocks.chunks_mut(256) {
            for block in piece.iter_mut() {
                *block = Block::from_halves(self.position, 0);
                self.position += 1;
            }
            encrypt(&self.cipher, piece);
        }
    }
}

/// Encrypts each of `blocks` with AES-128, for a key that serves too few to need a kernel.
pub fn encrypt_under(key: Block, blocks: &mut [Block]) {
    encrypt(&cipher(key), blocks);
}

pub(crate) fn cipher(key: Block) -> Aes128Enc {
    Aes128Enc::new(&key.to_bytes().into())
}

pub(crate) fn encrypt(cipher: &Aes128Enc, blocks: &mut [Block]) {
    let bytes: &mut [[u8; 16]] = bytemuck::cast_slice_mut(blocks);
    cipher.encrypt_blocks(Array::cast_slice_from_core_mut(bytes));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stream_starts_with_the_published_encryption_of_zero_and_never_restarts() {
        let mut whole = [Block::ZERO; 600];
        Prg::new(Block::ZERO).fill(&mut whole);
        assert_eq!(u128::from_be_bytes(whole[0].to_bytes()), 0x66e94bd4ef8a2c3b884cfa59ca342b2e);

        let mut pieces = [Block::ZERO; 600];
        let mut prg = Prg::new(Block::ZERO);
        pieces.chunks_mut(77).for_each(|piece| prg.fill(piece));
        assert_eq!(pieces.map(Block::to_bytes), whole.map(Block::to_bytes));
    }
}
