//! Tells Valgrind's memcheck which values are secret, as in Langley's ctgrind (2010).
//!
//! Memcheck follows "undefined" bits through every instruction, and reports a branch or an address
//! that depends on one. `crates/constant-time` runs the protocols with their secrets so marked.
//! Outside Valgrind a request changes nothing, so the code that is checked is the code that ships.

use std::cell::Cell;

use bytemuck::Pod;

/// The numbers of Valgrind's client requests.
const IS_RUNNING: usize = 0x1001;
const COUNT_ERRORS: usize = 0x1201;
const MAKE_UNDEFINED: usize = 0x4d43_0001;
const MAKE_DEFINED: usize = 0x4d43_0002;
const READ_UNDEFINED_BITS: usize = 0x4d43_0008;

thread_local! {
    static DRAWS_SECRETS: Cell<bool> = const { Cell::new(false) };
}

/// Says that a peer knows `value`, or is about to. It may then decide a branch or an address.
#[inline(always)]
#[must_use]
pub fn public<T: Copy>(mut value: T) -> T {
    request(MAKE_DEFINED, [(&raw mut value).expose_provenance(), size_of::<T>(), 0]);
    value
}

/// Like [`public`], for bytes where they lie.
pub fn publish(bytes: &[u8]) {
    request(MAKE_DEFINED, [bytes.as_ptr().expose_provenance(), bytes.len(), 0]);
}

/// Says that `values` must decide no branch and no address.
pub fn conceal<T: Pod>(values: &mut [T]) {
    request(MAKE_UNDEFINED, [values.as_mut_ptr().expose_provenance(), size_of_val(values), 0]);
}

/// From now on, conceals all that this thread draws from the system's generator.
pub fn conceal_randomness() {
    DRAWS_SECRETS.set(true);
}

pub(crate) fn note_randomness(bytes: &mut [u8]) {
    if DRAWS_SECRETS.get() {
        conceal(bytes);
    }
}

/// Whether some bit of `values` comes from a concealed one.
pub fn is_concealed<T: Pod>(values: &[T]) -> bool {
    let mut marks = vec![0u8; size_of_val(values)];
    let places = [values.as_ptr().expose_provenance(), marks.as_mut_ptr().expose_provenance()];
    request(READ_UNDEFINED_BITS, [places[0], places[1], marks.len()]);
    marks.iter().any(|mark| *mark != 0)
}

/// How many reports there have been, if this runs under Valgrind.
pub fn reports() -> Option<usize> {
    (request(IS_RUNNING, [0; 3]) > 0).then(|| request(COUNT_ERRORS, [0; 3]))
}

/// Valgrind knows these instructions as a request. On a real CPU the answer is 0.
#[cfg(target_arch = "x86_64")]
#[allow(unsafe_code)]
#[inline(always)]
fn request(number: usize, [first, second, third]: [usize; 3]) -> usize {
    let (words, answer) = ([number, first, second, third, 0, 0], &mut 0);
    // SAFETY: the rotations add up to 128 bits and the exchange is of a register with itself, so only
    // the flags change. Valgrind writes only the buffer that `is_concealed` gives it.
    unsafe {
        std::arch::asm!(
            "rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
            in("rax") words.as_ptr(),
            inout("rdx") *answer,
            options(nostack),
        );
    }
    *answer
}

#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
fn request(_: usize, _: [usize; 3]) -> usize {
    0
}
