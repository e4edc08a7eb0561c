//! A garbler with no peer, which writes an entry.

use std::io::Write;
use std::sync::Arc;

use bytemuck::cast_slice;
use hushgate_circuit::optimize::Goal;
use hushgate_circuit::{Circuit, Lanes, Output};
use hushgate_crypto::hash::HashSeed;
use hushgate_crypto::{Block, Prg, random_block};
use hushgate_device::GarblingDevice;
use hushgate_net::{Mesh, Result};
use zeroize::Zeroizing;

use super::{digest, entry};
use crate::stored::unwritable;
use crate::yao::Settings;
use crate::yao::engine::{Engine, Secrets};
use crate::yao::parties::{EVALUATOR, and_gates, blank, count_of};
use crate::yao::stream::Sink;
use crate::{Bits, Input, Parties, Protocol, Wires};

/// What a run takes beside its tables and labels.
const RUN_BYTES: usize = 49;

/// It never reads an input's value, so an entry holds nothing of either party's data.
pub struct Recorder<W> {
    secrets: Secrets,
    hash: HashSeed,
    labels: Prg,
    engine: Engine<dyn GarblingDevice>,
    file: W,
    /// The bytes that are left for runs; `None` once one has not fitted.
    room: Option<usize>,
    choices: u64,
}

struct Writing<'a, W>(&'a mut W);

impl<W: Write> Sink for Writing<'_, W> {
    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        self.0.write_all(bytes).map_err(unwritable)
    }
}

impl<W: Write> Recorder<W> {
    /// Draws the entry's secrets. It keeps as many of the first runs as fit in `most_bytes`.
    pub fn new(
        settings: Settings,
        device: Option<Box<dyn GarblingDevice>>,
        mut file: W,
        most_bytes: usize,
    ) -> Result<Self> {
        let secrets = Secrets::random();
        let head = Zeroizing::new([secrets.delta.expose(), random_block(), random_block()]);
        entry::write_head(&mut file, settings.scheme, &head).map_err(unwritable)?;
        let (hash, labels) = (HashSeed::new(head[1]), Prg::new(head[2]));
        let engine = Engine::with_device(settings, device);
        Ok(Self { secrets, hash, labels, engine, file, room: Some(most_bytes), choices: 0 })
    }

    /// Ends the entry. Returns its file, and whether every run is in it.
    pub fn finish(mut self) -> Result<(W, bool)> {
        entry::write_end(&mut self.file, self.choices).map_err(unwritable)?;
        Ok((self.file, self.room.is_some()))
    }
}

impl<W: Write> Protocol for Recorder<W> {
    type Wire = Block;

    const GOAL: Goal = Goal::Ands;

    fn input(&mut self, _: &mut Mesh, inputs: &[Input<'_>]) -> Result<Vec<Wires<Block>>> {
        self.choices += count_of(EVALUATOR, inputs) as u64;
        let mut arrays = blank(inputs)?;
        arrays.iter_mut().for_each(|array| self.labels.fill(array));
        Ok(arrays)
    }

    fn constant(&self, bit: u8) -> Block {
        self.secrets.delta.expose().times(bit)
    }

    fn run(
        &mut self,
        _: &mut Mesh,
        circuit: &Arc<Circuit>,
        mut lanes: Lanes<'_, Block>,
    ) -> Result<u64> {
        let (scheme, count) = (self.engine.settings.scheme, lanes.range.len());
        let (gates, labels) =
            (and_gates(circuit, &lanes), count * circuit.netlist().output_bits().len());
        let bytes = RUN_BYTES + scheme.table_bytes(gates) + labels * size_of::<Block>();
        self.room = self.room.and_then(|room| room.checked_sub(bytes));
        if self.room.is_none() {
            return Ok(0);
        }
        entry::write_run(&mut self.file, digest(circuit, &lanes), [gates, labels])
            .map_err(unwritable)?;
        let outputs =
            lanes.outputs.iter_mut().map(|port| Output { wires: port.wires, width: port.width });
        let lent =
            Lanes { range: lanes.range.clone(), inputs: lanes.inputs, outputs: outputs.collect() };
        let sink = &mut Writing(&mut self.file);
        self.engine.garble(
            &self.secrets,
            &self.hash,
            &mut *scheme.sending(sink, gates),
            circuit,
            lent,
        )?;
        for port in &lanes.outputs {
            sink.send(cast_slice(&port.wires[..count * port.width]))?;
        }
        Ok(gates as u64)
    }

    /// Decoding is no part of an entry.
    fn reveal(&mut self, _: &mut Mesh, _: &[&[Block]], _: Parties) -> Result<Option<Bits>> {
        Ok(None)
    }
}
