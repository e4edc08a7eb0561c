//! Private set intersection. A *key* is a block, and a party's keys are distinct.
//!
//! Every party pads its keys with random ones to its public *size*, so that neither messages nor
//! work depend on how many it really has.

mod bins;
mod blocks;
mod cuckoo;
mod group;
mod hashes;
mod okvs;
mod oprf;
mod pair;
mod programmed;
mod tags;
#[cfg(test)]
mod tests;

pub use bins::{Binned, NO_KEY, match_in_bins};
use hushgate_crypto::{Block, Kernel};
use hushgate_net::{Error, Mesh, Result};

/// A wrong result, or a seed that shows anything of the keys, has a probability of two to the minus
/// this.
const STATISTICAL_BITS: u32 = 40;

/// About what a run takes for each key of the largest set.
const KEY_BYTES: usize = 128;

/// One party's view of the sets.
#[derive(Clone, Copy)]
pub struct Sets<'a> {
    /// The instruction set.
    pub kernel: Kernel,
    /// Every party's size.
    pub sizes: &'a [usize],
    /// This party's keys, at most its size.
    pub keys: &'a [Block],
}

impl Sets<'_> {
    /// An empty set counts as one random key, which spares every protocol a special case.
    fn size(&self, party: usize) -> usize {
        self.sizes[party].max(1)
    }

    /// Fails if the system would refuse the memory as one block. Its many parts cannot fail cleanly.
    fn check_room(&self) -> Result<()> {
        let bytes = self.sizes.iter().max().map_or(0, |size| size.saturating_mul(KEY_BYTES));
        let mut room = Vec::<u8>::new();
        let outcome = room.try_reserve_exact(bytes);
        // The compiler may assume that an allocation which nothing sees succeeds.
        std::hint::black_box(room);
        outcome.map_err(|_| {
            Error::Input(format!(
                "out of memory: sets of this size take {} MiB; `cluster psi` works in shards",
                bytes >> 20
            ))
        })
    }

    fn padded(&self, party: usize) -> blocks::Blocks {
        blocks::padded(self.keys, self.size(party))
    }
}

/// Tells each party in `to` which of its keys all parties have. With `checked`, one of two parties
/// may cheat.
///
/// # Panics
/// If `to` is empty, or a group asks for checks.
pub fn intersect(
    mesh: &mut Mesh,
    sets: Sets<'_>,
    to: &[usize],
    checked: bool,
) -> Result<Option<Vec<bool>>> {
    assert!(!checked || mesh.parties() == 2, "only two parties can be checked");
    sets.check_room()?;
    // The receiver sends twice the bytes for each key. But a cheater must not pick its role.
    let cost = |party: &usize| (if checked { 0 } else { sets.sizes[*party] }, *party);
    let receiver = to.iter().copied().min_by_key(cost).expect("there is a recipient");
    let found = match mesh.parties() {
        2 => pair::intersect(mesh, sets, receiver, to.contains(&(1 - receiver)), checked),
        _ => group::intersect(mesh, sets, receiver, to),
    }?;
    mesh.flush()?;
    Ok(found.map(|mut found| {
        found.truncate(sets.keys.len());
        found
    }))
}
