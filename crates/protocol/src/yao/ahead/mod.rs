//! Garbling ahead of time, into entries that each serve one query.
//!
//! An entry has an offset, a hash and input labels of its own. For each run of a circuit up to the
//! first reveal, it holds the tables, the output labels, and a digest of what was garbled. The garbler
//! takes a run from the entry only if the digests are equal, and from the first difference on it
//! garbles afresh. So an entry never changes what is computed. The tables that it leaves unused are
//! garbled gates whose outputs nobody decodes.
//!
//! The evaluator may have the tables before it picks its input, so this assumes adaptive security.
//! `docs/garbling.md` has the messages.

mod entry;
mod evaluator;
mod garbler;
mod hashed;
mod recorder;

use bytemuck::cast_slice;
pub use entry::{Entry, Stored};
pub use evaluator::{EarlyEvaluator, Ticket};
pub use garbler::EarlyGarbler;
use hushgate_circuit::{Circuit, Lanes};
use hushgate_crypto::Block;
pub use recorder::Recorder;
use zeroize::Zeroizing;

/// Before each run, the garbler says where its tables are, until it has once said [`FRESH`].
const STORED: u8 = 1;
const FRESH: u8 = 0;

/// The labels that are hashed or sent at a time.
const PIECE: usize = 1024;

/// With an entry's offset and hash, and the runs before it, this decides every table of a run.
fn digest(circuit: &Circuit, lanes: &Lanes<'_, Block>) -> blake3::Hash {
    let mut hasher = Zeroizing::new(blake3::Hasher::new_derive_key("hushgate garbled run"));
    hasher.update(circuit.digest()).update(&(lanes.range.len() as u64).to_le_bytes());
    // BLAKE3 is several times faster on long pieces.
    let mut piece = Zeroizing::new(Vec::<Block>::with_capacity(PIECE));
    for input in lanes.inputs {
        for part in lanes.range.clone().flat_map(|lane| input.element(lane).chunks(PIECE)) {
            if piece.len() + part.len() > PIECE {
                hasher.update(cast_slice(&piece));
                piece.clear();
            }
            piece.extend_from_slice(part);
        }
    }
    hasher.update(cast_slice(&piece)).finalize()
}
