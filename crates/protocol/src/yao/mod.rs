//! Yao's protocol for two semi-honest parties, with free XOR, and half-gates or three-halves.
//!
//! Party 0 garbles, and holds each wire's false label. Party 1 evaluates, and holds the label of
//! the wire's value. `docs/garbling.md` specifies every byte.

mod ahead;
mod engine;
mod half_gates;
mod interpreter;
mod packing;
mod parties;
mod rehearsal;
mod role;
mod scheme;
mod silent;
mod slices;
mod solo;
mod stream;
#[cfg(test)]
mod tests;
mod three_halves;
mod workers;

pub use ahead::{EarlyEvaluator, EarlyGarbler, Entry, Recorder, Stored, Ticket};
pub use engine::Settings;
pub use parties::{Evaluator, Garbler};
pub use rehearsal::Rehearsal;
pub use scheme::Scheme;
pub use solo::Solo;
