//! Sealed files, which only the holder of a key can read or alter unnoticed.
//!
//! A file is a header and then segments, each under AES-256-GCM. A segment's nonce has its number and
//! whether it is the last, as in STREAM (Hoang, Reyhanitabar, Rogaway and Vizár, 2015). So none can be
//! moved, dropped or cut off. `docs/formats.md` has the bytes.

mod reader;
mod writer;

use std::io::{self, ErrorKind};

pub use reader::Reader;
use ring::aead::{AES_256_GCM, LessSafeKey, Nonce, UnboundKey};
pub use writer::Writer;
use zeroize::Zeroizing;

const MAGIC: &[u8; 16] = b"hushgate-sealed\n";
const VERSION: [u8; 4] = 1u32.to_le_bytes();
const HEADER_BYTES: usize = MAGIC.len() + VERSION.len() + 32;
const SEGMENT_BYTES: usize = 64 << 10;
const TAG_BYTES: usize = 16;

/// What seals a party's files.
pub struct Key(Zeroizing<[u8; 32]>);

impl Key {
    /// From a uniform secret.
    pub fn new(secret: Zeroizing<[u8; 32]>) -> Self {
        Self(secret)
    }

    /// The header's random salt gives each file a key of its own. A file opens only for the `purpose`
    /// that it was written for.
    fn for_file(&self, header: &[u8; HEADER_BYTES], purpose: &str) -> LessSafeKey {
        let mut hasher = blake3::Hasher::new_keyed(&self.0);
        let key = Zeroizing::new(<[u8; 32]>::from(
            hasher.update(header).update(purpose.as_bytes()).finalize(),
        ));
        LessSafeKey::new(UnboundKey::new(&AES_256_GCM, &*key).expect("the key has 256 bits"))
    }
}

fn nonce(segment: u64, is_last: bool) -> Nonce {
    let mut nonce = [0; 12];
    nonce[..8].copy_from_slice(&segment.to_le_bytes());
    nonce[8] = is_last.into();
    Nonce::assume_unique_for_key(nonce)
}

fn damaged() -> io::Error {
    io::Error::new(ErrorKind::InvalidData, "it is damaged, or belongs to another identity")
}
