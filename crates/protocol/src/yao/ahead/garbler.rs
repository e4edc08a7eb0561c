//! Party 0 spends an entry.

use std::sync::Arc;

use bytemuck::cast_slice;
use hushgate_circuit::optimize::Goal;
use hushgate_circuit::{Circuit, Lanes};
use hushgate_crypto::{Block, Prg, random_block};
use hushgate_net::{Channel, Mesh, Parcel, Result};

use super::entry::out_of_turn;
use super::{Entry, FRESH, PIECE, STORED, digest, hashed};
use crate::wires::receive_bits;
use crate::yao::parties::{EVALUATOR, GARBLER, blank, count_of, owned_by};
use crate::yao::{Garbler, Settings};
use crate::{Bits, Input, Parties, Protocol, Wires, allocate};

/// Between [`EarlyGarbler::begin`] and [`EarlyGarbler::end`], it is a protocol under one entry's offset.
pub struct EarlyGarbler {
    settings: Settings,
    memory_bytes: usize,
    /// Makes the transfers, under an offset that serves nothing else and lasts for the session.
    transfers: Garbler,
    spending: Option<Spending>,
    parcel: Parcel,
    stored_gates: u64,
}

struct Spending {
    /// Has the entry's offset.
    afresh: Garbler,
    labels: Prg,
    /// They serve the first inputs alone.
    early_keys: Wires<Block>,
    /// `None` from the first run that differs.
    entry: Option<Entry>,
}

impl EarlyGarbler {
    /// Sends nothing yet. The evaluator has room for `memory_bytes` of one entry's tables.
    pub fn new(settings: Settings, memory_bytes: usize) -> Self {
        let (transfers, parcel) = (Garbler::new(settings), Parcel::new());
        Self { settings, memory_bytes, transfers, spending: None, parcel, stored_gates: 0 }
    }

    /// Tells the evaluator of `entry`. If it is `early`, also makes the transfers, and sends the tables
    /// if they fit. Nothing that is sent here depends on an input, or decodes an output.
    pub fn offer(&mut self, mesh: &mut Mesh, entry: &mut Entry, early: bool) -> Result<()> {
        let fetches = early && entry.table_bytes() <= self.memory_bytes as u64;
        if entry.is_fetched.replace(fetches).is_some() {
            return Err(out_of_turn());
        }
        let choices = entry.choices.min((self.memory_bytes / size_of::<Block>()) as u64);
        let counts =
            [if fetches { entry.table_bytes() } else { 0 }, if early { choices } else { 0 }];
        let channel = mesh.channel_to(EVALUATOR);
        channel.send(&[entry.scheme as u8, fetches.into()])?;
        channel.send(&entry.hash_seed.to_bytes())?;
        channel.send(counts.map(u64::to_le_bytes).as_flattened())?;
        for run in entry.runs.clone().iter().filter(|_| fetches) {
            entry.send_tables(run, channel, &mut self.parcel)?;
        }
        let (kernel, count) = (self.settings.kernel, counts[1] as usize);
        entry.early_keys = hashed::offer(&mut self.transfers, mesh, kernel, &entry.delta, count)?;
        mesh.flush()
    }

    /// Starts on an entry that was offered.
    pub fn begin(&mut self, mut entry: Entry) -> Result<()> {
        if entry.is_fetched.is_none() || self.spending.is_some() {
            return Err(out_of_turn());
        }
        let afresh = Garbler::with_offset(self.settings, None, entry.delta.duplicate());
        let labels = std::mem::replace(&mut entry.labels, Prg::new(random_block()));
        let early_keys = std::mem::take(&mut entry.early_keys);
        self.spending = Some(Spending { afresh, labels, early_keys, entry: Some(entry) });
        Ok(())
    }

    /// Destroys the entry's secrets. Returns the AND gates that came from it.
    pub fn end(&mut self) -> u64 {
        self.spending = None;
        std::mem::take(&mut self.stored_gates)
    }
}

impl Protocol for EarlyGarbler {
    type Wire = Block;

    const GOAL: Goal = Goal::Ands;

    /// The labels are fixed already, so they cannot come from a seed, or be the transfers' own keys.
    fn input(&mut self, mesh: &mut Mesh, inputs: &[Input<'_>]) -> Result<Vec<Wires<Block>>> {
        let Spending { afresh, labels, early_keys, .. } =
            self.spending.as_mut().ok_or_else(out_of_turn)?;
        let (mut arrays, count) = (blank(inputs)?, count_of(EVALUATOR, inputs));
        arrays.iter_mut().for_each(|array| labels.fill(array));
        let early = if count > 0 { std::mem::take(early_keys) } else { Wires::default() };
        let (early, delta) = (&early[..count.min(early.len())], &afresh.secrets.delta);
        // These turn the random choices into the real ones (Beaver 1995).
        let flips = receive_bits(mesh.channel_to(EVALUATOR), early.len())?;
        let late = hashed::offer(
            &mut self.transfers,
            mesh,
            self.settings.kernel,
            delta,
            count - early.len(),
        )?;
        let flipped =
            early.iter().zip(flips.iter()).map(|(key, flip)| *key ^ delta.expose().times(*flip));
        let (mut keys, channel) = (flipped.chain(late.iter().copied()), mesh.channel_to(EVALUATOR));
        for (_, array) in owned_by(EVALUATOR, inputs, &mut arrays) {
            send_sums(channel, array, &mut keys)?;
        }
        for (input, array) in owned_by(GARBLER, inputs, &mut arrays) {
            send_sums(channel, array, &mut input.bits.iter().map(|bit| afresh.constant(*bit)))?;
        }
        Ok(arrays)
    }

    fn constant(&self, bit: u8) -> Block {
        self.spending.as_ref().expect("steps run between `begin` and `end`").afresh.constant(bit)
    }

    fn run(
        &mut self,
        mesh: &mut Mesh,
        circuit: &Arc<Circuit>,
        mut lanes: Lanes<'_, Block>,
    ) -> Result<u64> {
        let spending = self.spending.as_mut().ok_or_else(out_of_turn)?;
        if let Some(entry) = &mut spending.entry {
            let channel = mesh.channel_to(EVALUATOR);
            if let Some(run) =
                entry.runs.pop_front().filter(|run| run.digest == digest(circuit, &lanes))
            {
                channel.send(&[STORED])?;
                if entry.is_fetched == Some(false) {
                    entry.send_tables(&run, channel, &mut self.parcel)?;
                }
                let count = lanes.range.len();
                let ports =
                    lanes.outputs.iter_mut().map(|port| &mut port.wires[..count * port.width]);
                entry.read_outputs(&run, ports)?;
                self.stored_gates += run.and_gates;
                return Ok(run.and_gates);
            }
            channel.send(&[FRESH])?;
            spending.entry = None;
        }
        spending.afresh.run(mesh, circuit, lanes)
    }

    fn reveal(
        &mut self,
        mesh: &mut Mesh,
        arrays: &[&[Block]],
        to: Parties,
    ) -> Result<Option<Bits>> {
        let spending = self.spending.as_mut().ok_or_else(out_of_turn)?;
        // No table that was sent early may meet an input that is chosen after this decoding.
        spending.labels = Prg::new(random_block());
        spending.afresh.reveal(mesh, arrays, to)
    }
}

/// Sends each of `labels` with the next of `terms` added.
fn send_sums(
    channel: &mut Channel,
    labels: &[Block],
    terms: &mut impl Iterator<Item = Block>,
) -> Result<()> {
    let mut sums = allocate::<Block>(PIECE.min(labels.len()))?;
    labels.chunks(PIECE).try_for_each(|labels| {
        let sums = &mut sums[..labels.len()];
        sums.iter_mut()
            .zip(labels)
            .zip(&mut *terms)
            .for_each(|((sum, label), term)| *sum = *label ^ term);
        channel.send(cast_slice(sums))
    })
}
