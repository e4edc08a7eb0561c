//! Blocks, AES, hashes and generators. All SIMD code of the workspace lives here.

#[cfg(target_endian = "big")]
compile_error!("labels are sent as they lie in memory, which must be little-endian");

mod block;
pub mod commit;
pub mod equality;
pub mod field;
pub mod group;
pub mod hash;
mod random;
mod short_hashes;
pub mod simd;
#[cfg(feature = "testing")]
pub mod testing;
pub mod tracking;
pub mod transpose;

pub use block::{Block, Delta};
pub use random::{Prg, encrypt_under, fill_random, random_block};
pub use short_hashes::ShortHashes;
pub use simd::{Job, Kernel, Simd};
