//! The messages of the two parties: inputs, the hash's seed, tables and outputs.

use std::sync::Arc;

use bytemuck::cast_slice;
use hushgate_circuit::optimize::Goal;
use hushgate_circuit::{Circuit, Lanes};
use hushgate_crypto::hash::HashSeed;
use hushgate_crypto::{Block, Delta, Prg, random_block};
use hushgate_device::{Device, GarblingDevice};
use hushgate_net::{Channel, Mesh, Result};
use hushgate_ot::{BATCH, CotReceiver, CotSender};

use super::engine::{Engine, Secrets, Settings};
use super::silent::Silent;
use crate::wires::{bits_of, pack, pack_bits, receive_bits};
use crate::{Bits, Input, Parties, Protocol, Spent, Transfers, Wires, XorShared, allocate};

pub(super) const GARBLER: usize = 0;
pub(super) const EVALUATOR: usize = 1;

/// Party 0.
pub struct Garbler {
    pub(super) secrets: Secrets,
    transfer: Option<CotSender>,
    silent: Silent,
    /// `None` until a run needs it. An evaluator can influence the labels that it gets by OT, so
    /// the hash that they meet is always drawn after them.
    hash: Option<HashSeed>,
    engine: Engine<dyn GarblingDevice>,
}

/// Party 1.
pub struct Evaluator {
    transfer: Option<CotReceiver>,
    silent: Silent,
    hash: Option<HashSeed>,
    engine: Engine,
}

impl Garbler {
    /// Draws the session's secrets.
    pub fn new(settings: Settings) -> Self {
        Self::with_device(settings, None)
    }

    /// The same, with every gate on `device`, which needs half-gates.
    pub fn with_device(settings: Settings, device: Option<Box<dyn GarblingDevice>>) -> Self {
        Self::with_offset(settings, device, Delta::random())
    }

    /// In place of a new one's own offset and transfers, takes those of a lot.
    pub fn stocked(self, transfers: Transfers) -> Self {
        let (delta, silent) = Silent::stocked(self.engine.settings.extension, transfers);
        Self { secrets: Secrets { delta, ..self.secrets }, silent, ..self }
    }

    pub(super) fn with_offset(
        settings: Settings,
        device: Option<Box<dyn GarblingDevice>>,
        delta: Delta,
    ) -> Self {
        let secrets = Secrets { delta, ..Secrets::random() };
        Self {
            silent: Silent::new(settings.extension, &secrets.delta),
            secrets,
            transfer: None,
            hash: None,
            engine: Engine::with_device(settings, device),
        }
    }
}

impl Evaluator {
    /// Sends nothing yet.
    pub fn new(settings: Settings) -> Self {
        Self::with_device(settings, None)
    }

    /// The same, with every gate on `device`, which needs half-gates.
    pub fn with_device(settings: Settings, device: Option<Box<dyn Device>>) -> Self {
        let silent = Silent::new(settings.extension, &Delta::random());
        Self { transfer: None, silent, hash: None, engine: Engine::with_device(settings, device) }
    }

    /// As [`Garbler::stocked`].
    pub fn stocked(self, transfers: Transfers) -> Self {
        Self { silent: Silent::stocked(self.engine.settings.extension, transfers).1, ..self }
    }
}

impl Protocol for Garbler {
    type Wire = Block;

    const GOAL: Goal = Goal::Ands;

    fn input(&mut self, mesh: &mut Mesh, inputs: &[Input<'_>]) -> Result<Vec<Wires<Block>>> {
        let Settings { kernel, piece, .. } = self.engine.settings;
        let mut arrays = blank(inputs)?;
        let mut silent = self.silent.for_bits(count_of(EVALUATOR, inputs));
        transfer_in_batches(inputs, &mut arrays, |keys| {
            self.hash = None;
            if let Some(silent) = &mut silent {
                return silent.send(mesh, &self.secrets.delta, keys);
            }
            let channel = mesh.channel_to(EVALUATOR);
            let transfer = match &mut self.transfer {
                Some(transfer) => transfer,
                none => none.insert(CotSender::new(channel, kernel, piece, &self.secrets.delta)?),
            };
            transfer.extend(channel, keys)
        })?;
        // The evaluator's labels for our inputs come from a seed, whatever the inputs are. The
        // false labels are then set to match.
        if count_of(GARBLER, inputs) > 0 {
            let (channel, mut seed) = (mesh.channel_to(EVALUATOR), random_block());
            let mut labels = self.engine.device.is_none().then(|| Prg::new(seed));
            if let Some(device) = &mut self.engine.device {
                let own = owned_by(GARBLER, inputs, &mut arrays).map(|(_, array)| array);
                seed = device.generate(seed, &mut own.collect::<Vec<_>>())?;
            }
            channel.send(&seed.to_bytes())?;
            for (input, array) in owned_by(GARBLER, inputs, &mut arrays) {
                labels.iter_mut().for_each(|labels| labels.fill(array));
                array
                    .iter_mut()
                    .zip(input.bits)
                    .for_each(|(label, bit)| *label ^= self.constant(*bit));
                channel.check_interrupt()?;
            }
        }
        Ok(arrays)
    }

    fn constant(&self, bit: u8) -> Block {
        self.secrets.delta.expose().times(bit)
    }

    fn run(
        &mut self,
        mesh: &mut Mesh,
        circuit: &Arc<Circuit>,
        lanes: Lanes<'_, Block>,
    ) -> Result<u64> {
        let channel = mesh.channel_to(EVALUATOR);
        let hash = match &mut self.hash {
            Some(hash) => hash,
            none => {
                let seed = random_block();
                channel.send(&seed.to_bytes())?;
                none.insert(HashSeed::new(seed))
            }
        };
        let mut pipe = self.engine.settings.scheme.sending(channel, and_gates(circuit, &lanes));
        self.engine.garble(&self.secrets, hash, &mut *pipe, circuit, lanes)
    }

    fn reveal(
        &mut self,
        mesh: &mut Mesh,
        arrays: &[&[Block]],
        to: Parties,
    ) -> Result<Option<Bits>> {
        let channel = mesh.channel_to(EVALUATOR);
        let colours = colours_of(arrays)?;
        if to.contains(EVALUATOR) {
            channel.send(&pack_bits(&colours)?)?;
        }
        channel.flush()?;
        if !to.contains(GARBLER) {
            return Ok(None);
        }
        // The evaluator sends colours, and a hash of its labels in place of the labels. To change
        // a bit it would have to guess the offset.
        let bits = receive_values(channel, &colours)?;
        // Both sides hash at the same time. BLAKE3 is several times faster on long pieces.
        let (mut hasher, mut values) = (output_hasher(channel.id()), bits.iter());
        let mut active = zeroize::Zeroizing::new([Block::ZERO; 1024]);
        for labels in arrays.iter().flat_map(|array| array.chunks(1024)) {
            for ((place, label), bit) in active.iter_mut().zip(labels).zip(&mut values) {
                *place = *label ^ self.constant(*bit);
            }
            hasher.update(cast_slice(&active[..labels.len()]));
        }
        if hasher.finalize() != channel.receive_array()? {
            return Err(channel.cheated("its output labels are not those of the circuit"));
        }
        Ok(Some(bits))
    }
}

impl Protocol for Evaluator {
    type Wire = Block;

    const GOAL: Goal = Goal::Ands;

    fn input(&mut self, mesh: &mut Mesh, inputs: &[Input<'_>]) -> Result<Vec<Wires<Block>>> {
        let Settings { kernel, piece, .. } = self.engine.settings;
        let mut arrays = blank(inputs)?;
        let mut choices =
            inputs.iter().filter(|input| input.owner == EVALUATOR).flat_map(|input| input.bits);
        let mut silent = self.silent.for_bits(count_of(EVALUATOR, inputs));
        transfer_in_batches(inputs, &mut arrays, |labels| {
            self.hash = None;
            let choices = choices.by_ref().take(labels.len()).copied();
            if let Some(silent) = &mut silent {
                return silent.receive(mesh, choices, labels);
            }
            let channel = mesh.channel_to(GARBLER);
            let transfer = match &mut self.transfer {
                Some(transfer) => transfer,
                none => none.insert(CotReceiver::new(channel, kernel, piece)?),
            };
            transfer.extend(channel, &pack(labels.len(), choices)?, labels)
        })?;
        if count_of(GARBLER, inputs) > 0 {
            let channel = mesh.channel_to(GARBLER);
            let mut labels = Prg::new(Block::from_bytes(channel.receive_array()?));
            for (_, array) in owned_by(GARBLER, inputs, &mut arrays) {
                labels.fill(array);
                channel.check_interrupt()?;
            }
        }
        Ok(arrays)
    }

    fn constant(&self, _: u8) -> Block {
        Block::ZERO
    }

    fn run(
        &mut self,
        mesh: &mut Mesh,
        circuit: &Arc<Circuit>,
        lanes: Lanes<'_, Block>,
    ) -> Result<u64> {
        let channel = mesh.channel_to(GARBLER);
        let hash = match &mut self.hash {
            Some(hash) => hash,
            none => none.insert(HashSeed::new(Block::from_bytes(channel.receive_array()?))),
        };
        let mut pipe = self.engine.settings.scheme.receiving(channel, and_gates(circuit, &lanes));
        self.engine.evaluate(hash, &mut *pipe, circuit, lanes)
    }

    fn reveal(
        &mut self,
        mesh: &mut Mesh,
        arrays: &[&[Block]],
        to: Parties,
    ) -> Result<Option<Bits>> {
        let channel = mesh.channel_to(GARBLER);
        let colours = colours_of(arrays)?;
        let bits = to.contains(EVALUATOR).then(|| receive_values(channel, &colours)).transpose()?;
        if to.contains(GARBLER) {
            channel.send(&pack_bits(&colours)?)?;
            let mut hasher = output_hasher(channel.id());
            arrays.iter().for_each(|array| _ = hasher.update(cast_slice(array)));
            channel.send(hasher.finalize().as_bytes())?;
            channel.flush()?;
        }
        Ok(bits)
    }
}

/// The colour of the false label, and that of the active one, differ by the value.
impl XorShared for Garbler {
    fn shares(&mut self, _: &mut Mesh, labels: &[Block]) -> Result<Bits> {
        bits_of(labels, |label| label.lsb())
    }

    fn spent_later(&self) -> Spent {
        Spent::default()
    }
}

impl XorShared for Evaluator {
    fn shares(&mut self, _: &mut Mesh, labels: &[Block]) -> Result<Bits> {
        bits_of(labels, |label| label.lsb())
    }

    fn spent_later(&self) -> Spent {
        Spent::default()
    }
}

pub(super) fn and_gates(circuit: &Circuit, lanes: &Lanes<'_, Block>) -> usize {
    // Both tapes have the same gates. Asking the one that will run saves scheduling the other.
    circuit.tape_for(lanes.range.len()).and_gates() * lanes.range.len()
}

pub(super) fn blank(inputs: &[Input<'_>]) -> Result<Vec<Wires<Block>>> {
    inputs.iter().map(|input| allocate(input.count)).collect()
}

pub(super) fn count_of(owner: usize, inputs: &[Input<'_>]) -> usize {
    inputs.iter().filter(|input| input.owner == owner).map(|input| input.count).sum()
}

pub(super) fn owned_by<'a>(
    owner: usize,
    inputs: &'a [Input<'a>],
    arrays: &'a mut [Wires<Block>],
) -> impl Iterator<Item = (&'a Input<'a>, &'a mut [Block])> {
    inputs
        .iter()
        .zip(arrays.iter_mut().map(|array| &mut array[..]))
        .filter(move |(input, _)| input.owner == owner)
}

/// Fills the evaluator's arrays from `transfer`, in full batches however small the arrays are.
fn transfer_in_batches(
    inputs: &[Input<'_>],
    arrays: &mut [Wires<Block>],
    mut transfer: impl FnMut(&mut [Block]) -> Result<()>,
) -> Result<()> {
    let count = count_of(EVALUATOR, inputs);
    let mut batch = allocate(count.min(BATCH))?;
    let mut places = owned_by(EVALUATOR, inputs, arrays).flat_map(|(_, array)| array);
    for done in (0..count).step_by(BATCH) {
        let batch = &mut batch[..BATCH.min(count - done)];
        transfer(batch)?;
        batch.iter().zip(&mut places).for_each(|(label, place)| *place = *label);
    }
    Ok(())
}

fn colours_of(arrays: &[&[Block]]) -> Result<Bits> {
    let mut colours = allocate::<u8>(arrays.iter().map(|array| array.len()).sum())?;
    let mut places = colours.iter_mut();
    for array in arrays {
        array.iter().zip(&mut places).for_each(|(label, colour)| *colour = label.lsb());
    }
    Ok(colours)
}

/// A value is the sum of both sides' colours.
fn receive_values(channel: &mut Channel, colours: &[u8]) -> Result<Bits> {
    let mut bits = receive_bits(channel, colours.len())?;
    bits.iter_mut().zip(colours).for_each(|(bit, colour)| *bit ^= colour);
    Ok(bits)
}

/// For the labels that a reveal opens. Hashes compare in constant time.
fn output_hasher(session: &[u8; 32]) -> blake3::Hasher {
    blake3::Hasher::new_keyed(&blake3::derive_key("hushgate output labels", session))
}
