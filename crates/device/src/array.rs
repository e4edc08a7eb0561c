//! The multiply-accumulate array, with a programmable garbler beside it for all other gates.

use std::collections::HashMap;

use hushgate_circuit::library::Dot;
use hushgate_circuit::{Circuit, Goal, Lanes, Operation};
use hushgate_crypto::Block;
use hushgate_net::Result;
use zeroize::Zeroizing;

use crate::axi::{Controller, Inlet, Outlet};
use crate::programmable::Programmable;
use crate::{Device, GarblingDevice, Run};

/// The driver of both.
pub struct Array {
    array: Controller,
    rest: Programmable,
    digests: HashMap<Dot, [u8; 32]>,
}

impl Array {
    /// `array` takes whole tiles of a [`Dot`], and `rest` all else.
    pub fn new(array: Controller, rest: Programmable) -> Self {
        Self { array, rest, digests: HashMap::new() }
    }

    /// The job that garbles exactly this run's gates in their order, if there is one.
    fn job(&mut self, run: &Run<'_>) -> Option<Dot> {
        let is_tiled = run.width == Dot::LANES && run.lanes.range.len().is_multiple_of(Dot::LANES);
        let mut fitting = Dot::with_ports_of(run.circuit.netlist()).filter(|_| is_tiled);
        fitting.find(|dot| {
            let digest = || *Circuit::from(Operation::Dot(*dot).lower(Goal::Ands)).digest();
            self.digests.entry(*dot).or_insert_with(digest) == run.circuit.digest()
        })
    }

    /// Gives each core one tile of `lanes`.
    fn run_tiles(
        &mut self,
        run: &mut Run<'_>,
        dot: Dot,
        mut lanes: Lanes<'_, Block>,
    ) -> Result<()> {
        let (units, cores) = (self.array.shape.units, lanes.range.len() / Dot::LANES);
        let gates = run.tape().and_gates() * Dot::LANES;
        self.array.set(run, |unit| run.first_gate + unit * gates as u64)?;
        run.first_gate += (cores * gates) as u64;
        // Where a lane's label is, in the beats of one bit.
        let place = |lane: usize| lane % Dot::LANES * units + lane / Dot::LANES;
        let row = Dot::LANES * units;

        let order = loads(dot);
        let mut labels = Zeroizing::new(vec![Block::ZERO; order.len() * row]);
        for (beats, (port, bit)) in labels.chunks_mut(row).zip(order) {
            for (index, lane) in lanes.range.clone().enumerate() {
                beats[place(index)] = lanes.inputs[port].element(lane)[bit];
            }
        }
        let word = dot.bits | cores << 8 | dot.terms << 16;
        let word = Block::from_halves(word as u64 | u64::from(dot.relu) << 32, 0);
        self.array.send(Inlet::Program, &[word])?;
        self.array.send(Inlet::Labels, &labels)?;

        let mut tables = self.array.receive(Outlet::Tables, 2 * gates * units)?;
        for core in 0..cores {
            tables.chunks_mut(2).skip(core).step_by(units).try_for_each(&mut *run.tables)?;
        }
        let stored = dot.sum_bits() - usize::from(dot.relu);
        let labels = self.array.receive(Outlet::Labels, stored * row)?;
        let sums = lanes.outputs[0].wires.chunks_mut(dot.sum_bits());
        for (index, sum) in sums.enumerate() {
            // After a ReLU, the sign is constant 0.
            sum.fill(Block::ZERO);
            sum.iter_mut()
                .zip(labels.chunks(row))
                .for_each(|(bit, beats)| *bit = beats[place(index)]);
        }
        self.array.finish()
    }
}

/// The port and the bit of each input, in the order that the schedule needs them.
fn loads(dot: Dot) -> Vec<(usize, usize)> {
    let bits = |port: usize, from: usize, to: usize| (from..to).map(move |bit| (port, bit));
    let term = |term: usize| {
        let (x, y) = (1 + 2 * term, 2 + 2 * term);
        let sum = bits(0, 0, if term == 0 { dot.sum_bits() } else { 0 });
        bits(y, 0, 1).chain(bits(x, 0, dot.bits)).chain(bits(y, 1, dot.bits)).chain(sum)
    };
    (0..dot.terms).flat_map(term).collect()
}

impl Device for Array {
    fn run(&mut self, mut run: Run<'_>) -> Result<()> {
        let Some(dot) = self.job(&run) else { return self.rest.run(run) };
        self.array.meter.count(&run);
        while !run.lanes.range.is_empty() {
            let lanes = run.lanes.take(Dot::LANES * self.array.shape.units);
            self.run_tiles(&mut run, dot, lanes)?;
        }
        Ok(())
    }
}

impl GarblingDevice for Array {
    fn generate(&mut self, seed: Block, arrays: &mut [&mut [Block]]) -> Result<Block> {
        self.array.generate(seed, arrays)
    }
}
