//! Small secrets whose owners move in and out of vectors.
//!
//! A move copies bytes and wipes none, so a secret that lay in the vector itself would stay behind in
//! its freed memory.

use zeroize::{Zeroize, Zeroizing};

/// It has one place on the heap, and is wiped there.
pub(crate) type Pinned<T> = Box<Zeroizing<T>>;

pub(crate) fn pin<T: Zeroize>(secret: T) -> Pinned<T> {
    Box::new(Zeroizing::new(secret))
}
