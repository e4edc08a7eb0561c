//! The protocol of Goldreich, Micali and Wigderson (1987), for semi-honest parties of which all but
//! one may collude. A wire's value is the XOR of one bit at each party.
//!
//! Each call starts at the round at which its inputs are ready, so independent ones share their
//! rounds. A slot holds 64 lanes in a word. `docs/protocols.md` has the messages.

use std::sync::Arc;

use hushgate_circuit::optimize::Goal;
use hushgate_circuit::{Circuit, Instruction, Place, Tape};
use hushgate_crypto::Block;
use hushgate_net::{Mesh, Result};
use zeroize::Zeroizing;

use crate::deferred::{Backlog, CELL_WIRES, Call, Cell, Deferred, Engine, Handle};
use crate::group::Group;
use crate::packed::Packed;
use crate::wires::bits_of;
use crate::{Bits, Parties, Shares, Spent, Tuning, Wires, XorShared};

/// Any party.
pub type Gmw = Deferred<Sharing>;

impl Gmw {
    /// Sends nothing yet.
    pub fn new(tuning: Tuning) -> Self {
        Self::over(Sharing(Group::new(tuning)))
    }

    /// For two parties, who start on a lot.
    pub fn stocked(tuning: Tuning, shares: Shares) -> Self {
        Self::over(Sharing(Group::stocked(tuning, shares)))
    }

    /// Wires of which this party has these `shares`.
    pub fn adopt(&mut self, shares: &[u8]) -> Result<Wires<Handle>> {
        let (wires, cells) = Self::blank(shares.len())?;
        for (cell, shares) in cells.iter().zip(shares.chunks(CELL_WIRES)) {
            store(cell, shares.iter().rev().fold(0, |word, bit| word << 1 | u64::from(*bit)));
        }
        Ok(wires)
    }

    /// Like [`Protocol::reveal`](crate::Protocol::reveal), from shares.
    pub fn open(&mut self, mesh: &mut Mesh, shares: &[Bits], to: Parties) -> Result<Option<Bits>> {
        let count = shares.iter().map(|bits| bits.len()).sum();
        let bits = shares.iter().flat_map(|bits| bits.iter().copied());
        self.engine.0.open(mesh, Packed::of(count, bits), to)
    }
}

impl XorShared for Gmw {
    fn shares(&mut self, mesh: &mut Mesh, wires: &[Handle]) -> Result<Bits> {
        self.catch_up(mesh, false)?;
        bits_of(wires, |wire| shares(wire.cell.as_deref(), wire.index, mesh.party) as u8 & 1)
    }

    fn spent_later(&self) -> Spent {
        self.spent
    }
}

/// The state of a party, beneath the calls that wait.
pub struct Sharing(pub(crate) Group);

impl Engine for Sharing {
    const GOAL: Goal = Goal::Depth;

    fn patience_bytes(&self) -> usize {
        self.0.tuning.memory_bytes / 4
    }

    fn call_bytes(&self, circuit: &Circuit, lanes: usize) -> usize {
        // A layer's operands and results take no more than twice the slots again.
        3 * circuit.shallow_tape().slots() * size_of::<u64>() * lanes.div_ceil(64)
            + (lanes * circuit.netlist().output_bits().len()).div_ceil(CELL_WIRES) * 160
    }

    fn wire_bytes(&self) -> usize {
        size_of::<Block>().div_ceil(CELL_WIRES)
    }

    /// Deviation: the owner's share is the bit, and the others are 0, so an input sends nothing. No
    /// share ever leaves a party but under a pad that serves once.
    fn input(&mut self, mesh: &mut Mesh, cells: &[Vec<Arc<Cell>>], own: &[u8]) -> Result<()> {
        let own = Packed::of(own.len(), own.iter().copied());
        for (owner, cells) in cells.iter().enumerate() {
            for (index, cell) in cells.iter().enumerate() {
                store(cell, if owner == mesh.party { own.field(CELL_WIRES * index) } else { 0 });
            }
        }
        Ok(())
    }

    fn run(&mut self, mesh: &mut Mesh, backlog: &Backlog) -> Result<()> {
        let mut waiting: Vec<&Call> = backlog.calls.iter().collect();
        waiting.sort_by_key(|call| call.start);
        let (mut waiting, mut running) = (&waiting[..], Vec::<Running<'_>>::new());
        // Each round takes whole bytes of transfers.
        let mut ahead = backlog.and_gates + 7 * backlog.end as usize;
        for round in 0..=backlog.end {
            running.retain_mut(Running::advance);
            while let [call, rest @ ..] = waiting
                && call.start == round
            {
                let mut started = Running::new(call, mesh.party);
                if started.advance() {
                    running.push(started);
                }
                waiting = rest;
                mesh.check_interrupt()?;
            }
            let count = running.iter().map(|one| one.ands.len() * one.call.lanes).sum();
            let mut operands = [Packed::zeros(count), Packed::zeros(count)];
            running.iter().fold(0, |at, one| one.gather(&mut operands, at));
            ahead = ahead.saturating_sub(count.next_multiple_of(8));
            let expected = if backlog.is_full { ahead + backlog.and_gates } else { ahead };
            let products = self.0.multiply(mesh, operands.each_ref(), expected)?;
            running.iter_mut().fold(0, |at, one| one.scatter(&products, at));
        }
        assert!(waiting.is_empty() && running.is_empty(), "every call has run");
        Ok(())
    }

    fn reveal(
        &mut self,
        mesh: &mut Mesh,
        arrays: &[&[Handle]],
        to: Parties,
    ) -> Result<Option<Bits>> {
        let (count, party) = (arrays.iter().map(|array| array.len()).sum(), mesh.party);
        let share = |wire: &Handle| shares(wire.cell.as_deref(), wire.index, party) as u8 & 1;
        self.0.open(mesh, Packed::of(count, arrays.iter().copied().flatten().map(share)), to)
    }
}

fn store(cell: &Cell, shares: u64) {
    cell.fill(0, &[Block::from_halves(shares, 0)]);
}

/// From wire `first` on. With no cell, `first` is a constant, which party 0 holds.
fn shares(cell: Option<&Cell>, first: u8, party: usize) -> u64 {
    cell.map_or(u64::from(first) * u64::from(party == 0), |cell| {
        cell.values(0)[0].halves()[0] >> first
    })
}

/// A call that is under way.
struct Running<'a> {
    call: &'a Call,
    next_layer: Place,
    /// The gates of this round.
    ands: &'a [Instruction],
    /// The words of a slot.
    words: usize,
    slots: Zeroizing<Box<[u64]>>,
}

impl<'a> Running<'a> {
    fn new(call: &'a Call, party: usize) -> Self {
        let (words, inputs) =
            (call.lanes.div_ceil(64), call.circuit.netlist().first_gate_wire() - 1);
        let mut slots =
            Zeroizing::new(Box::from(vec![0; call.circuit.shallow_tape().slots() * words]));
        let slots_mut: &mut [u64] = &mut slots;
        slots_mut[Tape::TRUE as usize * words..][..words].fill(if party == 0 {
            u64::MAX
        } else {
            0
        });
        let (mut lane, mut input) = (0, 0);
        for span in &call.inputs {
            let bits = shares(span.cell.as_deref(), span.first, party);
            for bit in 0..span.len {
                let slot = Tape::FIRST_INPUT as usize + input + usize::from(bit);
                slots_mut[slot * words + lane / 64] |= (bits >> bit & 1) << (lane % 64);
            }
            input += usize::from(span.len);
            if input == inputs {
                (lane, input) = (lane + 1, 0);
            }
        }
        Self { call, next_layer: Place::default(), ands: &[], words, slots }
    }

    /// Runs up to the next ANDs. If there are none, stores the outputs, and returns `false`.
    fn advance(&mut self) -> bool {
        let (tape, words) = (self.call.circuit.shallow_tape(), self.words);
        let slots = std::cell::Cell::from_mut(&mut self.slots[..]).as_slice_of_cells();
        let row = |slot: u32| &slots[slot as usize * words..][..words];
        if let Some((xors, ands, next)) = tape.layer(self.next_layer) {
            for gate in xors {
                let operands = row(gate.a).iter().zip(row(gate.b));
                row(gate.out)
                    .iter()
                    .zip(operands)
                    .for_each(|(out, (a, b))| out.set(a.get() ^ b.get()));
            }
            (self.ands, self.next_layer) = (ands, next);
            if !ands.is_empty() {
                return true;
            }
        }
        let mut bits = (0..self.call.lanes).flat_map(|lane| {
            tape.outputs().iter().map(move |slot| row(*slot)[lane / 64].get() >> (lane % 64) & 1)
        });
        for cell in &self.call.outputs {
            store(cell, (0..cell.len).zip(&mut bits).fold(0, |word, (at, bit)| word | bit << at));
        }
        false
    }

    /// Writes the operands of this round's gates from `at` on, and returns where they end.
    fn gather(&self, [lefts, rights]: &mut [Packed; 2], mut at: usize) -> usize {
        for gate in self.ands {
            for word in 0..self.words {
                let count = (self.call.lanes - 64 * word).min(64);
                lefts.set_field(at, count, self.slots[gate.a as usize * self.words + word]);
                rights.set_field(at, count, self.slots[gate.b as usize * self.words + word]);
                at += count;
            }
        }
        at
    }

    /// Like [`Running::gather`], for the results.
    fn scatter(&mut self, products: &Packed, mut at: usize) -> usize {
        for gate in self.ands {
            for word in 0..self.words {
                self.slots[gate.out as usize * self.words + word] = products.field(at + 64 * word);
            }
            at += self.call.lanes;
        }
        at
    }
}
