//! One vector interface over every instruction set, and the choice among them at run time.
//!
//! Hot loops are written once, in safe code, as a [`Job`] that is generic over [`Simd`].
//! [`Kernel::run`] compiles the job once for each instruction set and calls the chosen one.

#[cfg(target_arch = "aarch64")]
#[allow(unsafe_code)]
mod arm;
pub mod lanes;
mod portable;
#[cfg(test)]
mod tests;
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
mod x86;

use std::sync::LazyLock;

pub use portable::Portable;

use crate::Block;

/// The most blocks in one vector.
pub const MAX_WIDTH: usize = 4;

/// The keys that [`Simd::expand`] takes at once.
pub const KEY_BATCH: usize = 8;

/// Constant-time operations on vectors of blocks. A value of this type proves that the CPU has
/// the instructions. Unless a method says otherwise, it treats each block on its own.
pub trait Simd: Copy {
    /// `WIDTH` blocks in a register.
    type Vector: Copy;
    /// An expanded AES-128 key.
    type Key;
    /// Blocks in a vector: 1, 2 or 4.
    const WIDTH: usize;

    /// Reads the first `WIDTH` of `blocks`.
    fn load(self, blocks: &[Block]) -> Self::Vector;
    /// Overwrites the first `WIDTH` of `blocks`.
    fn store(self, x: Self::Vector, blocks: &mut [Block]);
    /// `WIDTH` copies of `block`.
    fn splat(self, block: Block) -> Self::Vector;
    /// Bitwise exclusive or.
    fn xor(self, x: Self::Vector, y: Self::Vector) -> Self::Vector;
    /// Bitwise and.
    fn and(self, x: Self::Vector, y: Self::Vector) -> Self::Vector;
    /// Shifts each 64-bit half up.
    fn shift_left(self, x: Self::Vector, bits: i32) -> Self::Vector;
    /// Shifts each 64-bit half down.
    fn shift_right(self, x: Self::Vector, bits: i32) -> Self::Vector;
    /// All ones in the blocks whose bit 0 is set, and zero in the others.
    fn lsb_mask(self, x: Self::Vector) -> Self::Vector;
    /// All ones in the 64-bit halves whose bit 0 is set, and zero in the others.
    fn half_masks(self, x: Self::Vector) -> Self::Vector;
    /// Doubles each 64-bit half in GF(2^64), modulo x^64 + x^4 + x^3 + x + 1.
    fn sigma(self, x: Self::Vector) -> Self::Vector;
    /// The bytes of `x` and `y` in turn: those of their low halves, and those of their high ones.
    fn zip_bytes(self, x: Self::Vector, y: Self::Vector) -> [Self::Vector; 2];
    /// The low halves of `x` and `y`, and their high ones. It undoes itself.
    fn zip_halves(self, x: Self::Vector, y: Self::Vector) -> [Self::Vector; 2];
    /// The blocks of `x` and `y` in turn, across both results.
    fn zip_blocks(self, x: Self::Vector, y: Self::Vector) -> [Self::Vector; 2];
    /// Undoes [`Simd::zip_blocks`].
    fn unzip_blocks(self, x: Self::Vector, y: Self::Vector) -> [Self::Vector; 2];
    /// The product of two polynomials over GF(2), as `[low, middle, high]`: it is
    /// `low + middle X^64 + high X^128`. Bit `i` of a block is the coefficient of `X^i`.
    fn carryless_product(self, x: Self::Vector, y: Self::Vector) -> [Self::Vector; 3];
    /// Runs the AES-128 key schedule.
    fn expand(self, keys: &[Block; KEY_BATCH]) -> [Self::Key; KEY_BATCH];
    /// Erases a secret key that is about to be dropped.
    fn wipe(self, key: &mut Self::Key);
    /// Encrypts every block. Eight vectors fill the pipeline of today's CPUs.
    fn encrypt<const N: usize>(self, key: &Self::Key, x: [Self::Vector; N]) -> [Self::Vector; N];
}

/// Asks for the cache lines that lie a little after `blocks`, as many as `blocks` has. Garbled
/// tables go to memory that another core has just read, and a write would wait for it.
#[inline(always)]
pub fn prepare_to_write(blocks: &[Block]) {
    const AHEAD: usize = 128;
    for line in (0..blocks.len()).step_by(4) {
        let _place = blocks.as_ptr().wrapping_add(AHEAD + line);
        #[cfg(target_arch = "x86_64")]
        x86::prefetch_to_write(_place);
    }
}

/// Asks for the cache line of `_place`, without waiting for it.
#[inline(always)]
pub fn prepare_to_read(_place: &Block) {
    #[cfg(target_arch = "x86_64")]
    x86::prefetch_to_read(_place);
}

/// A loop to compile for every instruction set.
pub trait Job {
    /// What the loop returns.
    type Output;

    /// Mark this, and all that it calls with `simd`, `#[inline(always)]`, and keep vectors out of
    /// closures: code that is not inlined is compiled without the instruction set, and is slow.
    fn run<S: Simd>(self, simd: S) -> Self::Output;
}

/// An instruction set that this CPU has. All kernels compute the same bytes.
#[derive(Clone, Copy)]
pub struct Kernel(Path);

#[derive(Clone, Copy)]
enum Path {
    #[cfg(target_arch = "x86_64")]
    Vaes512(x86::Vaes512),
    #[cfg(target_arch = "x86_64")]
    Vaes256(x86::Vaes256),
    #[cfg(target_arch = "x86_64")]
    AesNi(x86::AesNi),
    #[cfg(target_arch = "aarch64")]
    Armv8(arm::Armv8),
    Portable,
}

impl Kernel {
    /// The kernels of this CPU, fastest first.
    pub fn available() -> &'static [Self] {
        static DETECTED: LazyLock<Vec<Kernel>> = LazyLock::new(|| {
            let paths = [
                #[cfg(target_arch = "x86_64")]
                x86::Vaes512::detect().map(Path::Vaes512),
                #[cfg(target_arch = "x86_64")]
                x86::Vaes256::detect().map(Path::Vaes256),
                #[cfg(target_arch = "x86_64")]
                x86::AesNi::detect().map(Path::AesNi),
                #[cfg(target_arch = "aarch64")]
                arm::Armv8::detect().map(Path::Armv8),
                Some(Path::Portable),
            ];
            paths.into_iter().flatten().map(Kernel).collect()
        });
        &DETECTED
    }

    /// The fastest kernel of this CPU.
    pub fn fastest() -> Self {
        Self::available()[0]
    }

    /// The kernel's name.
    pub fn name(self) -> &'static str {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Path::Vaes512(_) => "vaes512",
            #[cfg(target_arch = "x86_64")]
            Path::Vaes256(_) => "vaes256",
            #[cfg(target_arch = "x86_64")]
            Path::AesNi(_) => "aesni",
            #[cfg(target_arch = "aarch64")]
            Path::Armv8(_) => "armv8",
            Path::Portable => "portable",
        }
    }

    /// Lets the compiler use this instruction set in `work`, and in all that is inlined there.
    pub fn vectorise<T>(self, work: impl FnOnce() -> T) -> T {
        struct Work<F>(F);
        impl<T, F: FnOnce() -> T> Job for Work<F> {
            type Output = T;

            #[inline(always)]
            fn run<S: Simd>(self, _: S) -> T {
                self.0()
            }
        }
        self.run(Work(work))
    }

    /// Runs `job` on this instruction set.
    pub fn run<J: Job>(self, job: J) -> J::Output {
        match self.0 {
            #[cfg(target_arch = "x86_64")]
            Path::Vaes512(simd) => simd.enter(job),
            #[cfg(target_arch = "x86_64")]
            Path::Vaes256(simd) => simd.enter(job),
            #[cfg(target_arch = "x86_64")]
            Path::AesNi(simd) => simd.enter(job),
            #[cfg(target_arch = "aarch64")]
            Path::Armv8(simd) => simd.enter(job),
            Path::Portable => job.run(Portable::<1>),
        }
    }
}

impl std::fmt::Debug for Kernel {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

/// The round constants of the key schedule (FIPS 197, 5.2).
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
const ROUND_CONSTANTS: [u64; 10] = [0x01, 0x02, 0x04, 0x08, 0x10, 0x20, 0x40, 0x80, 0x1b, 0x36];

/// Byte indices that put the last word of a key, rotated, in all four words. `ShiftRows` leaves
/// such a state alone, so AES's last round then computes the key schedule's `SubWord`.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
const ROTATED_LAST_WORD: Block = Block::from_halves(0x0c0f_0e0d_0c0f_0e0d, 0x0c0f_0e0d_0c0f_0e0d);

/// `word` in each of a block's four 32-bit words.
#[cfg(any(target_arch = "x86_64", target_arch = "aarch64"))]
const fn in_every_word(word: u64) -> Block {
    Block::from_halves(word << 32 | word, word << 32 | word)
}
