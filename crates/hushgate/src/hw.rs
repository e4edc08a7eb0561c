//! For `hushgate hw`: the RTL, and circuits as the cores take them.

use hushgate_circuit::library::Dot;
use hushgate_circuit::{Goal, Operation};
pub use hushgate_device::programmable::Program;
pub use hushgate_device::rtl;

use crate::{Circuit, CoreShape, Result, require};

/// The program that a core of `shape` is given for `lanes` copies of `circuit` at a time.
pub fn compile(Circuit(circuit): &Circuit, lanes: usize, shape: CoreShape) -> Result<Program> {
    require!((1..=Dot::LANES).contains(&lanes), "a program has 1 to 16 lanes, not {lanes}");
    let tape = circuit.tape_for(lanes);
    let input_bits = circuit.netlist().first_gate_wire() - 1;
    Ok(hushgate_device::programmable::compile(tape, input_bits, lanes, shape.check()?))
}

/// The widths that the array's factors may have, and the results that a core works on at once.
pub const ARRAY_SHAPE: ([usize; 3], usize) = (Dot::WIDTHS, Dot::LANES);

/// What the multiply-accumulate array garbles: a sum, and then the two factors of each term, in.
pub fn array_circuit(bits: usize, terms: usize, relu: bool) -> Result<Circuit> {
    require!(Dot::WIDTHS.contains(&bits), "the array's factors have 8, 16 or 32 bits, not {bits}");
    require!(
        (1..=Dot::MOST_TERMS).contains(&terms),
        "the array's netlist has 1 to {} terms, not {terms}",
        Dot::MOST_TERMS
    );
    Ok(Operation::Dot(Dot { bits, terms, relu }).lower(Goal::Ands).into())
}
