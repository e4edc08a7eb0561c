//! Authenticated garbling for two parties, of which one may cheat: Wang, Ranellucci and Katz (2017),
//! with the two rows a gate of Katz, Ranellucci, Rosulek and Wang (2018).
//!
//! Party 0 garbles. Each wire has a mask that neither party knows, and labels are indexed by the
//! masked value, so what a false table does is independent of every input. `docs/protocols.md` has
//! the messages and the bound.

mod buckets;
mod garbling;
mod line;
mod products;
mod shares;
#[cfg(test)]
mod tests;
mod triples;

use std::sync::Arc;

use bytemuck::cast_slice;
use garbling::{Evaluating, Garbling, Segment};
use hushgate_circuit::Circuit;
use hushgate_circuit::optimize::Goal;
use hushgate_crypto::{Block, Delta, Prg, random_block};
use hushgate_net::{Mesh, Result};
use hushgate_ot::{Cots, Order};
use line::{Line, Message};
use shares::{Digest, Party, Share};
use triples::Stock;

use crate::deferred::{Backlog, CELL_WIRES, Cell, Deferred, Engine, Handle, Plane, Walker};
use crate::packed::Packed;
use crate::{Bits, Parties, Tuning, allocate};

const GARBLER: usize = 0;
const EVALUATOR: usize = 1;

/// Either party.
pub type Malicious = Deferred<Authenticated>;

impl Malicious {
    /// Draws `party`'s key, and sends nothing yet.
    pub fn new(party: usize, tuning: Tuning) -> Self {
        // Bit 0 of both keys carries the transfers' choices. Bit 1 of their sum is set.
        let delta = Delta::random_with_bit_1(party == GARBLER);
        let one = Block::from_halves(1, 0);
        let label_of_one = if party == GARBLER { delta.expose() ^ one } else { one };
        Self::over(Authenticated {
            cots: Cots::new(tuning.extension(true), &delta),
            party: Party { number: party, delta, tuning, line: Line::default() },
            stock: Stock::default(),
            segment: Segment::default(),
            planes: Planes {
                masks: Plane::new(0, &[Block::ZERO; 2]),
                labels: Plane::new(1, &[label_of_one]),
                values: Plane::new(2, &[one]),
            },
        })
    }
}

/// The state of a party, beneath the calls that wait.
pub struct Authenticated {
    party: Party,
    cots: Cots,
    stock: Stock,
    segment: Segment,
    planes: Planes,
}

struct Planes {
    /// This party's [`Share`] of the mask.
    masks: Plane,
    /// The garbler's label for the masked value 0, whose bit 0 is clear. The evaluator's label, whose
    /// bit 0 is therefore the masked value.
    labels: Plane,
    /// At the garbler, the masked value in bit 0, once the evaluator has proved it.
    values: Plane,
}

impl Engine for Authenticated {
    const GOAL: Goal = Goal::Ands;

    fn patience_bytes(&self) -> usize {
        self.party.tuning.memory_bytes / 12
    }

    fn call_bytes(&self, circuit: &Circuit, lanes: usize) -> usize {
        lanes * circuit.netlist().output_bits().len() * self.wire_bytes()
    }

    fn wire_bytes(&self) -> usize {
        4 * size_of::<Block>()
    }

    /// Deviation: the peer's share of an input's mask is 0, where the paper draws one and opens it to
    /// the owner. Either way the owner alone knows the mask, and is bound to it by its MAC.
    fn input(&mut self, mesh: &mut Mesh, cells: &[Vec<Arc<Cell>>], own: &[u8]) -> Result<()> {
        let (party, planes) = (&mut self.party, &self.planes);
        let (ours, theirs) = (&cells[party.number], &cells[1 - party.number]);
        let count = theirs.iter().map(|cell| cell.len).sum();
        let mut masked = [Packed::of(own.len(), own.iter().copied()), Packed::zeros(count)];
        let piece = party.tuning.piece(16, size_of::<Share>());
        let (mut macs, mut keys) = (allocate(piece.min(own.len()))?, allocate(piece.min(count))?);
        let mut masks = [planes.masks.writer(ours), planes.masks.writer(theirs)];
        self.cots.expect(own.len().max(count) as u64);
        for first in (0..own.len().max(count)).step_by(piece) {
            let macs = &mut macs[..piece.min(own.len().saturating_sub(first))];
            let keys = &mut keys[..piece.min(count.saturating_sub(first))];
            self.cots.fill(mesh, &mut [Order { keys, macs }])?;
            for (at, mac) in (first..).zip(&*macs) {
                masked[0].set(at, mac.lsb());
                masks[0].push(&[*mac, Block::ZERO]);
            }
            keys.iter().for_each(|key| masks[1].push(&[Block::ZERO, *key]));
        }

        let [announced, heard] = &mut masked;
        party.line.swap(mesh, Message::MaskedInputs, announced.bytes(), heard.bytes_mut())?;
        // The evaluator's labels come from a seed, and the garbler's are set to match.
        let mut labels = Prg::new(party.seed_from_garbler(mesh, Message::InputLabels)?);
        masked.rotate_left(party.number);
        let mut random = allocate::<Block>(CELL_WIRES)?;
        for (cells, masked) in cells.iter().zip(&masked) {
            let mut writers = [planes.labels.writer(cells), planes.values.writer(cells)];
            for at in 0..masked.len() {
                if at % CELL_WIRES == 0 {
                    labels.fill(&mut random);
                    mesh.check_interrupt()?;
                }
                let active = random[at % CELL_WIRES].with_lsb(masked.bit(at));
                if party.number == GARBLER {
                    writers[0].push(&[active ^ party.delta.expose().times_lsb(active)]);
                    writers[1].push(&[Block::ZERO.with_lsb(active.lsb())]);
                } else {
                    writers[0].push(&[active]);
                }
            }
        }
        Ok(())
    }

    /// Every check of a segment has passed before the next begins, so none is ever pending.
    fn run(&mut self, mesh: &mut Mesh, backlog: &Backlog) -> Result<()> {
        let Self { party, cots, stock, segment, planes } = self;
        let mut masks = Walker::<2>::new(backlog, &planes.masks);
        let mut labels = Walker::<1>::new(backlog, &planes.labels);
        let mut values = Walker::<1>::new(backlog, &planes.values);
        let most = party.tuning.piece(12, Segment::GATE_BYTES);
        let (mut left, earlier) = (backlog.and_gates, stock.spent());
        while left > 0 {
            // Whoever has asked for much will likely ask for more.
            let ahead = if backlog.is_full { earlier + backlog.and_gates } else { 0 };
            stock.replenish(mesh, party, cots, (left + ahead).max((earlier / 8).min(most)))?;
            let buckets = stock.take(left.min(most));
            left -= buckets.len();
            let gates = segment.resize(buckets.len())?;
            buckets.masks(gates.sums);
            let kernel = party.tuning.kernel;
            kernel.vectorise(
                #[inline(always)]
                || {
                    let mut done = 0;
                    while done < gates.sums.len() {
                        let count =
                            masks.gather(bytemuck::cast_slice_mut(&mut gates.operands[done..]));
                        masks.scatter(cast_slice(&gates.sums[done..][..count]));
                        done += count;
                    }
                },
            );
            products::add(mesh, party, buckets, gates.operands, gates.sums)?;
            if party.number == GARBLER {
                kernel.run(Garbling {
                    mesh,
                    party,
                    gates,
                    labels: &mut labels,
                    values: &mut values,
                })?;
            } else {
                kernel.run(Evaluating { mesh, party, gates, labels: &mut labels })?;
            }
        }
        masks.finish();
        labels.finish();
        if party.number == GARBLER {
            values.finish();
        }
        Ok(())
    }

    /// A recipient knows the masked values, so it needs the peer's shares of the masks.
    fn reveal(
        &mut self,
        mesh: &mut Mesh,
        arrays: &[&[Handle]],
        to: Parties,
    ) -> Result<Option<Bits>> {
        let (party, planes) = (&mut self.party, &self.planes);
        let (count, wires) =
            (arrays.iter().map(|a| a.len()).sum(), arrays.iter().copied().flatten());
        let mask = |wire| cast_slice::<_, Share>(planes.masks.of(wire))[0];
        let [opens, learns] = [1 - party.number, party.number].map(|party| to.contains(party));

        let mut ours = Packed::zeros(if opens { count } else { 0 });
        let mut macs = Digest::new(mesh, Message::OutputMacs, party.number);
        for (at, share) in wires.clone().take(ours.len()).map(mask).enumerate() {
            ours.set(at, share.mac.lsb());
            macs.push(share.mac);
        }
        let mut bits = Packed::zeros(if learns { count } else { 0 });
        party.line.swap(mesh, Message::OutputMasks, ours.bytes(), bits.bytes_mut())?;
        if opens {
            party.line.send(mesh, Message::OutputMacs, macs.finish().as_bytes())?;
        }
        mesh.flush()?;
        if !learns {
            return Ok(None);
        }
        let masked = if party.number == GARBLER { &planes.values } else { &planes.labels };
        let mut expected = Digest::new(mesh, Message::OutputMacs, 1 - party.number);
        for (at, wire) in wires.enumerate() {
            let share = mask(wire);
            expected.push(share.key ^ party.delta.expose().times(bits.bit(at)));
            bits.set(at, share.mac.lsb() ^ masked.of(wire)[0].lsb());
        }
        expected.check(mesh, &mut party.line, "it opened a false mask of an output")?;
        bits.unpack().map(Some)
    }
}

impl Party {
    fn seed_from_garbler(&mut self, mesh: &mut Mesh, message: Message) -> Result<Block> {
        if self.number == EVALUATOR {
            return mesh.channels[0].receive_array().map(Block::from_bytes);
        }
        let seed = random_block();
        self.line.send(mesh, message, &seed.to_bytes())?;
        mesh.flush().map(|()| seed)
    }
}
