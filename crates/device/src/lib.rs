//! Hardware that garbles or evaluates beneath the protocol, and makes the CPU's very bytes.
//!
//! The RTL is in `hw/`. `docs/drivers.md` specifies its registers and streams.

mod array;
pub mod axi;
mod choice;
mod homes;
mod meter;
pub mod programmable;
pub mod rtl;
mod shelf;
pub mod simulator;
mod spill;
pub mod tiny;

pub use array::Array;
pub use choice::{Choice, Shape};
use hushgate_circuit::{Circuit, Lanes, Tape};
use hushgate_crypto::Block;
use hushgate_net::{Error, Result};
pub use meter::{Meter, Usage};

/// Lanes of one circuit, which run `width` at a time. Gates are numbered, and their tables go, group
/// by group, within a group in the tape's order, and within a gate by lane.
pub struct Run<'a> {
    /// What each lane computes.
    pub circuit: &'a Circuit,
    /// The labels in, and the place for those out.
    pub lanes: Lanes<'a, Block>,
    /// From 1 to 16. The last group may be narrower.
    pub width: usize,
    /// The label for constant 1: the offset at a garbler, and zero at an evaluator.
    pub one: Block,
    /// The hash's seed.
    pub seed: Block,
    /// The number of the first AND.
    pub first_gate: u64,
    /// Takes a garbler's next tables, or gives an evaluator's: two blocks a gate.
    pub tables: &'a mut dyn FnMut(&mut [Block]) -> Result<()>,
}

impl<'a> Run<'a> {
    /// The gates, in order.
    pub fn tape(&self) -> &'a Tape {
        self.circuit.tape_for(self.width)
    }

    fn input_bits(&self) -> usize {
        self.circuit.netlist().first_gate_wire() - 1
    }
}

/// A garbler or an evaluator of half-gates. After an error it is of no more use.
pub trait Device: Send + Sync {
    /// Garbles or evaluates.
    fn run(&mut self, run: Run<'_>) -> Result<()>;
}

/// A garbler, which also makes the labels of its own inputs.
pub trait GarblingDevice: Device {
    /// Fills `arrays` in turn from the stream of a seed, which it returns. The device may mix its
    /// own entropy into the one that it is given.
    fn generate(&mut self, seed: Block, arrays: &mut [&mut [Block]]) -> Result<Block>;
}

/// The error for a device that does not do as it should.
fn failure(cause: impl std::fmt::Display) -> Error {
    Error::Input(format!("the device failed: {cause}"))
}
