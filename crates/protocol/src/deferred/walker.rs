//! One pass over the waiting calls. It does the XORs itself and hands out the ANDs, so it can pause
//! anywhere, and passes on other planes can follow it at a distance.

use std::cell::Cell;

use hushgate_circuit::{Instruction, Place, Tape};
use hushgate_crypto::Block;

use super::cell::{Plane, PlaneWriter, Span};
use super::{Backlog, Call};
use crate::Wires;

/// The lanes that run together, unless that would take more slots than this. With fewer than half
/// of them, the gates go by level. All this is wire format: it fixes the order of the ANDs.
const LANES: usize = 16;
const MOST_SLOTS: usize = 1 << 16;

/// `STRIDE` is the plane's, or 0 if that is known only at run time.
pub(crate) struct Walker<'a, const STRIDE: usize> {
    plane: &'a Plane,
    /// The first of these is under way, unless it has no lanes left.
    calls: &'a [Call],
    lanes_left: usize,
    inputs: &'a [Span],
    outputs: PlaneWriter<'a>,
    /// Of the lanes that are loaded.
    tape: Option<&'a Tape>,
    width: usize,
    next_layer: Place,
    /// What is left of the layer, of whose first gate `lane` lanes are done.
    ands: &'a [Instruction],
    lane: usize,
    /// Slot `s` of lane `l` is value `s * width + l`.
    slots: Wires<Block>,
}

impl<'a, const STRIDE: usize> Walker<'a, STRIDE> {
    pub(crate) fn new(backlog: &'a Backlog, plane: &'a Plane) -> Self {
        assert!(STRIDE == 0 || STRIDE == plane.stride());
        let first = &backlog.calls[0];
        Self {
            plane,
            calls: &backlog.calls,
            lanes_left: first.lanes,
            inputs: &first.inputs,
            outputs: plane.writer(&first.outputs),
            tape: None,
            width: 0,
            next_layer: Place::default(),
            ands: &[],
            lane: 0,
            slots: Wires::default(),
        }
    }

    /// Writes the left and the right operand of each of the next ANDs, and returns how many those
    /// are: at least one, no more than fit, and none that reads another. [`Walker::scatter`] must follow.
    #[inline(always)]
    pub(crate) fn gather(&mut self, operands: &mut [Block]) -> usize {
        assert!(self.advance(), "an AND is left");
        let (stride, row) = (self.stride(), self.width * self.stride());
        let count = (self.ands.len() * self.width - self.lane).min(operands.len() / (2 * stride));
        let (mut pairs, mut lane) =
            (operands[..2 * stride * count].chunks_exact_mut(2 * stride), self.lane);
        for gate in self.ands {
            let [lefts, rights] = [gate.a, gate.b].map(|slot| {
                self.slots[slot as usize * row..][lane * stride..row].chunks_exact(stride)
            });
            for ((left, right), pair) in lefts.zip(rights).zip(&mut pairs) {
                pair[..stride].copy_from_slice(left);
                pair[stride..].copy_from_slice(right);
            }
            if pairs.len() == 0 {
                break;
            }
            lane = 0;
        }
        count
    }

    /// Takes the results of the ANDs that were just gathered.
    #[inline(always)]
    pub(crate) fn scatter(&mut self, mut results: &[Block]) {
        let (stride, row) = (self.stride(), self.width * self.stride());
        while !results.is_empty() {
            let room = &mut self.slots[self.ands[0].out as usize * row..][self.lane * stride..row];
            let count = room.len().min(results.len());
            if count == stride {
                room[..stride].copy_from_slice(&results[..stride]);
            } else {
                room[..count].copy_from_slice(&results[..count]);
            }
            (results, self.lane) = (&results[count..], self.lane + count / stride);
            if self.lane == self.width {
                (self.ands, self.lane) = (&self.ands[1..], 0);
            }
        }
    }

    /// Runs what follows the last AND.
    pub(crate) fn finish(mut self) {
        assert!(!self.advance(), "every AND has run");
    }

    #[inline(always)]
    fn stride(&self) -> usize {
        if STRIDE == 0 { self.plane.stride() } else { STRIDE }
    }

    /// Runs up to the next AND; `false` if there is none.
    #[inline(always)]
    fn advance(&mut self) -> bool {
        while self.ands.is_empty() {
            match self.tape.and_then(|tape| tape.layer(self.next_layer)) {
                Some((xors, ands, next)) => {
                    (self.ands, self.next_layer) = (ands, next);
                    // A row of known length has no loop.
                    match self.width {
                        1 => self.xor(xors, self.stride()),
                        LANES => self.xor(xors, LANES * self.stride()),
                        width => self.xor(xors, width * self.stride()),
                    }
                }
                None if self.change_lanes() => {}
                None => return false,
            }
        }
        true
    }

    #[inline(always)]
    fn xor(&mut self, gates: &[Instruction], row: usize) {
        let slots = Cell::from_mut(&mut self.slots[..]).as_slice_of_cells();
        for gate in gates {
            let of = |slot: u32| &slots[slot as usize * row..][..row];
            let (a, b, out) = (of(gate.a), of(gate.b), of(gate.out));
            // Reading four blocks before writing any lets them share a vector.
            for at in (0..row / 4).map(|four| 4 * four) {
                let sum = |next: usize| a[at + next].get() ^ b[at + next].get();
                let sums = [sum(0), sum(1), sum(2), sum(3)];
                out[at..][..4].iter().zip(sums).for_each(|(place, sum)| place.set(sum));
            }
            for at in row - row % 4..row {
                out[at].set(a[at].get() ^ b[at].get());
            }
        }
    }

    /// Stores the outputs of the loaded lanes, and loads the next; `false` if there are none.
    #[inline(never)]
    fn change_lanes(&mut self) -> bool {
        let stride = self.stride();
        if let Some(tape) = self.tape.take() {
            for lane in 0..self.width {
                for slot in tape.outputs() {
                    let at = (*slot as usize * self.width + lane) * stride;
                    self.outputs.push(&self.slots[at..][..stride]);
                }
            }
        }
        if self.lanes_left == 0 {
            let [_, call, ..] = self.calls else { return false };
            (self.calls, self.lanes_left) = (&self.calls[1..], call.lanes);
            (self.inputs, self.outputs.cells) = (&call.inputs, &call.outputs);
        }
        let circuit = &self.calls[0].circuit;
        let fitting =
            |tape: &Tape| (MOST_SLOTS / tape.slots()).clamp(1, LANES).min(self.lanes_left);
        let is_wide = fitting(circuit.tape()) >= LANES / 2;
        let tape = if is_wide { circuit.tape() } else { circuit.level_tape() };
        (self.tape, self.width, self.next_layer) = (Some(tape), fitting(tape), Place::default());
        self.lanes_left -= self.width;
        if self.slots.len() < tape.slots() * self.width * stride {
            self.slots = Wires::new(vec![Block::ZERO; tape.slots() * self.width * stride].into());
        }
        self.load(Tape::FIRST_INPUT as usize + circuit.netlist().first_gate_wire() - 1);
        true
    }

    /// Fills the slots before `end`: the two constants, and the inputs.
    fn load(&mut self, end: usize) {
        let stride = self.stride();
        for lane in 0..self.width {
            let (mut slot, mut values) = (Tape::FALSE as usize, self.plane.read(None, 0, 2));
            loop {
                for value in values.chunks_exact(stride) {
                    self.slots[(slot * self.width + lane) * stride..][..stride]
                        .copy_from_slice(value);
                    slot += 1;
                }
                if slot == end {
                    break;
                }
                let span = self.inputs.split_off_first().expect("a call has all its inputs");
                values = self.plane.read(span.cell.as_deref(), span.first, span.len);
            }
        }
    }
}
