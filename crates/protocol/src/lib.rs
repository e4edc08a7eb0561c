//! The protocols. Each is called once for a batch of lanes, never once for a gate.

pub mod arithmetic;
mod bit_bytes;
mod bmr;
mod deferred;
mod exchange;
mod gmw;
mod group;
mod lot;
mod malicious;
mod packed;
mod plain;
mod spent;
mod stored;
#[cfg(test)]
mod tests;
mod tuning;
mod wires;
pub mod yao;

use std::sync::Arc;

pub use bit_bytes::{unpack_bits, word_of_bits, write_bits};
pub use bmr::Bmr;
pub use gmw::Gmw;
use hushgate_circuit::optimize::Goal;
use hushgate_circuit::{Circuit, Lanes};
use hushgate_net::{Mesh, Result};
pub use lot::{Lot, LotSize, Shares, Transfers};
pub use malicious::Malicious;
pub use plain::Plain;
pub use spent::{Spent, Stopwatch};
pub use tuning::Tuning;
pub use wires::{Bits, Wire, Wires, allocate};

/// One party's bits, as every party sees them.
pub struct Input<'a> {
    /// Whose they are.
    pub owner: usize,
    /// How many there are.
    pub count: usize,
    /// The bits, each 0 or 1, at their owner. Empty elsewhere.
    pub bits: &'a [u8],
}

/// A set of parties.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Parties(u32);

impl Parties {
    /// Whether `party` is in the set.
    pub fn contains(self, party: usize) -> bool {
        self.0 >> party & 1 == 1
    }

    /// Bit `i` is set if party `i` is in the set.
    pub fn mask(self) -> u32 {
        self.0
    }
}

impl FromIterator<usize> for Parties {
    fn from_iter<I: IntoIterator<Item = usize>>(parties: I) -> Self {
        Self(parties.into_iter().fold(0, |mask, party| mask | 1 << party))
    }
}

/// One party's side of a protocol. All parties make the same calls in the same order, and after an
/// error none may be made.
pub trait Protocol {
    /// What this party holds for one secret bit.
    type Wire: Wire;

    /// What circuits should have few of, to suit it.
    const GOAL: Goal;

    /// Brings in `inputs`, all at once so that they share their round trips.
    fn input(&mut self, mesh: &mut Mesh, inputs: &[Input<'_>]) -> Result<Vec<Wires<Self::Wire>>>;

    /// The wire for a public bit.
    fn constant(&self, bit: u8) -> Self::Wire;

    /// Runs `circuit` on each lane, now or before the next reveal, and returns its AND gates.
    fn run(
        &mut self,
        mesh: &mut Mesh,
        circuit: &Arc<Circuit>,
        lanes: Lanes<'_, Self::Wire>,
    ) -> Result<u64>;

    /// The bits of `arrays`, joined, for the parties in `to`. The others get `None`.
    fn reveal(
        &mut self,
        mesh: &mut Mesh,
        arrays: &[&[Self::Wire]],
        to: Parties,
    ) -> Result<Option<Bits>>;
}

/// A semi-honest protocol in which a wire's value is the XOR of a bit that each party has.
pub trait XorShared: Protocol {
    /// This party's bit of each of `wires`. It may depend on the value, so it must never be sent bare.
    fn shares(&mut self, mesh: &mut Mesh, wires: &[Self::Wire]) -> Result<Bits>;

    /// What gates have taken that ran after their call of [`Protocol::run`].
    fn spent_later(&self) -> Spent;
}
