//! Cuts a run into tiles, issues their gate numbers, and picks the threads.

use hushgate_circuit::{Circuit, Lanes};
use hushgate_crypto::hash::HashSeed;
use hushgate_crypto::{Block, Delta, Kernel};
use hushgate_device::Device;
use hushgate_net::Result;
use hushgate_ot::{Extension, Piece};

use super::interpreter::{GateNumbers, Memory, Run};
use super::role::Role;
use super::stream::{Chunk, Pipe, Stream, TILE};
use super::three_halves::{self, Dice};
use super::workers;
use super::{Scheme, half_gates};

/// Lanes run together only while their working memory stays under this many labels (16 MiB).
const MAX_LABELS: usize = 1 << 20;

/// Below this many gates, starting threads costs more than it saves.
const PARALLEL_GATES: usize = 1 << 18;

/// How one party runs. Only `scheme`, `piece` and `extension` change what is sent.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The instruction set.
    pub kernel: Kernel,
    /// The threads that garble or evaluate.
    pub threads: usize,
    /// The most bytes of tables that wait between those threads and the socket.
    pub buffer_bytes: usize,
    /// How AND gates are garbled.
    pub scheme: Scheme,
    /// The OT extension's parameter.
    pub piece: Piece,
    /// For the evaluator's inputs, if the link is slow and they are many.
    pub extension: Extension,
}

/// What only the garbler knows.
pub(super) struct Secrets {
    pub(super) delta: Delta,
    pub(super) dice: Dice,
}

impl Secrets {
    pub(super) fn random() -> Self {
        Self { delta: Delta::random(), dice: Dice::random() }
    }
}

pub(super) struct Engine<D: ?Sized = dyn Device> {
    pub(super) settings: Settings,
    /// If there is one, it runs every gate.
    pub(super) device: Option<Box<D>>,
    /// At a garbler it never goes back, so no tweak serves twice even under one hash.
    next_gate: u64,
    memory: Memory,
    chunk: Chunk,
}

impl Engine {
    pub(super) fn new(settings: Settings) -> Self {
        Self::with_device(settings, None)
    }
}

impl<D: Device + ?Sized> Engine<D> {
    pub(super) fn with_device(settings: Settings, device: Option<Box<D>>) -> Self {
        assert!(
            device.is_none() || settings.scheme == Scheme::HalfGates,
            "devices have one scheme"
        );
        Self { settings, device, next_gate: 0, memory: Memory::new(), chunk: Chunk::new() }
    }

    /// For an evaluator whose garbler starts anew, under another hash.
    pub(super) fn restart(&mut self, scheme: Scheme) {
        (self.settings.scheme, self.next_gate) = (scheme, 0);
    }

    /// As if `first_gate` gates had run, which no test has the time for.
    #[cfg(test)]
    pub(super) fn starting_at(self, first_gate: u64) -> Self {
        Self { next_gate: first_gate, ..self }
    }

    pub(super) fn garble(
        &mut self,
        Secrets { delta, dice }: &Secrets,
        seed: &HashSeed,
        pipe: &mut dyn Pipe,
        circuit: &Circuit,
        lanes: Lanes<'_, Block>,
    ) -> Result<u64> {
        match self.settings.scheme {
            Scheme::HalfGates => self.run(half_gates::Garbling(delta), seed, pipe, circuit, lanes),
            Scheme::ThreeHalves => {
                self.run(three_halves::Garbling(delta, dice), seed, pipe, circuit, lanes)
            }
        }
    }

    pub(super) fn evaluate(
        &mut self,
        seed: &HashSeed,
        pipe: &mut dyn Pipe,
        circuit: &Circuit,
        lanes: Lanes<'_, Block>,
    ) -> Result<u64> {
        match self.settings.scheme {
            Scheme::HalfGates => self.run(half_gates::Evaluating, seed, pipe, circuit, lanes),
            Scheme::ThreeHalves => self.run(three_halves::Evaluating, seed, pipe, circuit, lanes),
        }
    }

    /// Whole tiles run on the tape in its written order; the other lanes follow by levels.
    fn run(
        &mut self,
        role: impl Role,
        seed: &HashSeed,
        pipe: &mut dyn Pipe,
        circuit: &Circuit,
        mut lanes: Lanes<'_, Block>,
    ) -> Result<u64> {
        let mut and_gates = 0;
        if lanes.range.len() >= TILE && circuit.tape().slots() * TILE <= MAX_LABELS {
            let tiles = lanes.take(lanes.range.len() / TILE * TILE);
            and_gates += self.run_lanes(role, seed, pipe, circuit, tiles, TILE)?;
        }
        if !lanes.range.is_empty() {
            let slots = circuit.level_tape().slots();
            let width = (MAX_LABELS / slots).min(lanes.range.len()).clamp(1, TILE - 1);
            and_gates += self.run_lanes(role, seed, pipe, circuit, lanes, width)?;
        }
        Ok(and_gates)
    }

    fn run_lanes<R: Role>(
        &mut self,
        role: R,
        seed: &HashSeed,
        pipe: &mut dyn Pipe,
        circuit: &Circuit,
        lanes: Lanes<'_, Block>,
        width: usize,
    ) -> Result<u64> {
        let tape = circuit.tape_for(width);
        let gates = tape.and_gates() * lanes.range.len();
        let first = self.next_gate.next_multiple_of(TILE as u64);
        self.next_gate = first + gates as u64;
        let numbers = GateNumbers(first..self.next_gate);
        if let Some(device) = &mut self.device {
            let mut stream = Stream::new(pipe, &mut self.chunk, gates);
            device.run(hushgate_device::Run {
                circuit,
                lanes,
                width,
                one: role.one(),
                seed: seed.seed(),
                first_gate: first,
                tables: &mut |tables| stream.exchange(tables, R::GARBLES),
            })?;
            stream.finish()?;
        } else if self.settings.threads > 1 && gates >= PARALLEL_GATES && lanes.range.len() > width
        {
            workers::run(self.settings, role, seed, numbers, tape, lanes, width, pipe)?;
        } else {
            let (memory, stream) = (&mut self.memory, Stream::new(pipe, &mut self.chunk, gates));
            self.settings.kernel.run(Run {
                role,
                seed,
                numbers,
                tape,
                lanes,
                width,
                memory,
                stream,
            })?;
        }
        Ok(gates as u64)
    }
}
