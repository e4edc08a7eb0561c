//! Party 1 evaluates an entry.

use std::sync::Arc;

use bytemuck::cast_slice_mut;
use hushgate_circuit::optimize::Goal;
use hushgate_circuit::{Circuit, Lanes};
use hushgate_crypto::hash::HashSeed;
use hushgate_crypto::{Block, fill_random};
use hushgate_device::Device;
use hushgate_net::{Channel, Fault, Mesh, Result};

use super::entry::out_of_turn;
use super::{FRESH, STORED, hashed};
use crate::wires::pack;
use crate::yao::engine::Engine;
use crate::yao::parties::{EVALUATOR, GARBLER, and_gates, blank, count_of, owned_by};
use crate::yao::stream::Source;
use crate::yao::{Evaluator, Scheme, Settings};
use crate::{Bits, Input, Parties, Protocol, Wires, allocate};

/// The peer of an [`EarlyGarbler`](super::EarlyGarbler).
pub struct EarlyEvaluator {
    settings: Settings,
    memory_bytes: usize,
    transfers: Evaluator,
    engine: Engine,
    ticket: Option<Ticket>,
    /// Whether the garbler has left the entry behind.
    is_fresh: bool,
    stored_gates: u64,
}

/// What the evaluator has of an entry.
pub struct Ticket {
    scheme: Scheme,
    hash: Box<HashSeed>,
    /// The tables, if they were fetched, and how many of their bytes are used.
    tables: Option<(Wires<u8>, usize)>,
    /// Random choices, and the labels that early transfers gave for them. They serve the first inputs.
    early: (Bits, Wires<Block>),
}

impl Ticket {
    /// No two entries have the same.
    pub fn hash_seed(&self) -> [u8; 16] {
        self.hash.seed().to_bytes()
    }
}

impl Source for &[u8] {
    fn receive(&mut self, buffer: &mut [u8]) -> Result<()> {
        buffer
            .copy_from_slice(self.split_off(..buffer.len()).expect("the run's length was checked"));
        Ok(())
    }
}

impl EarlyEvaluator {
    /// Sends nothing yet. One entry's tables may take `memory_bytes`.
    pub fn new(settings: Settings, device: Option<Box<dyn Device>>, memory_bytes: usize) -> Self {
        let (transfers, engine) = (Evaluator::new(settings), Engine::with_device(settings, device));
        Self {
            settings,
            memory_bytes,
            transfers,
            engine,
            ticket: None,
            is_fresh: false,
            stored_gates: 0,
        }
    }

    /// Takes the garbler's offer.
    pub fn accept(&mut self, mesh: &mut Mesh) -> Result<Ticket> {
        let channel = mesh.channel_to(GARBLER);
        let [scheme, fetches] = channel.receive_array()?;
        let hash = receive_hash(channel)?;
        let mut count = |most: usize| -> Result<_> {
            let count = u64::from_le_bytes(channel.receive_array()?);
            Ok((count <= most as u64).then_some(count as usize))
        };
        let counts = [count(self.memory_bytes)?, count(self.memory_bytes / size_of::<Block>())?];
        let suits = |scheme: &Scheme| self.engine.device.is_none() || *scheme == Scheme::HalfGates;
        let (Some(scheme), [Some(bytes), Some(choices)]) =
            (Scheme::numbered(scheme).filter(suits), counts)
        else {
            return Err(channel.fault(Fault::Malformed("its entry is out of range")));
        };
        let mut tables = allocate(bytes)?;
        channel.receive(&mut tables)?;
        let mut bits = allocate(choices)?;
        fill_random(&mut bits);
        bits.iter_mut().for_each(|bit| *bit &= 1);
        let labels = hashed::choose(&mut self.transfers, mesh, self.settings.kernel, &bits)?;
        Ok(Ticket {
            scheme,
            hash,
            tables: (fetches != 0).then_some((tables, 0)),
            early: (bits, labels),
        })
    }

    /// Starts on an entry.
    pub fn begin(&mut self, ticket: Ticket) {
        self.engine.restart(ticket.scheme);
        (self.ticket, self.is_fresh) = (Some(ticket), false);
    }

    /// Returns the AND gates that came from the entry.
    pub fn end(&mut self) -> u64 {
        self.ticket = None;
        std::mem::take(&mut self.stored_gates)
    }
}

fn receive_hash(channel: &mut Channel) -> Result<Box<HashSeed>> {
    Ok(HashSeed::new(Block::from_bytes(channel.receive_array()?)).into())
}

impl Protocol for EarlyEvaluator {
    type Wire = Block;

    const GOAL: Goal = Goal::Ands;

    fn input(&mut self, mesh: &mut Mesh, inputs: &[Input<'_>]) -> Result<Vec<Wires<Block>>> {
        let (mut arrays, count) = (blank(inputs)?, count_of(EVALUATOR, inputs));
        let mut bits = allocate::<u8>(count)?;
        let own =
            inputs.iter().filter(|input| input.owner == EVALUATOR).flat_map(|input| input.bits);
        bits.iter_mut().zip(own).for_each(|(place, bit)| *place = *bit);
        let ticket = self.ticket.as_mut().ok_or_else(out_of_turn)?;
        let (choices, early) =
            if count > 0 { std::mem::take(&mut ticket.early) } else { Default::default() };
        let (first, rest) = bits.split_at(count.min(choices.len()));
        let flips = first.iter().zip(choices.iter()).map(|(bit, choice)| bit ^ choice);
        mesh.channel_to(GARBLER).send(&pack(first.len(), flips)?)?;
        let late = hashed::choose(&mut self.transfers, mesh, self.settings.kernel, rest)?;
        let (mut pads, channel) =
            (early[..first.len()].iter().chain(late.iter()), mesh.channel_to(GARBLER));
        for (_, array) in owned_by(EVALUATOR, inputs, &mut arrays) {
            channel.receive(cast_slice_mut(array))?;
            array.iter_mut().zip(&mut pads).for_each(|(label, pad)| *label ^= *pad);
        }
        for (_, array) in owned_by(GARBLER, inputs, &mut arrays) {
            channel.receive(cast_slice_mut(array))?;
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
        let ticket = self.ticket.as_mut().ok_or_else(out_of_turn)?;
        let (channel, gates) = (mesh.channel_to(GARBLER), and_gates(circuit, &lanes));
        if !self.is_fresh {
            match channel.receive_array()? {
                [STORED] => self.stored_gates += gates as u64,
                [FRESH] => {
                    (ticket.scheme, ticket.hash) = (self.settings.scheme, receive_hash(channel)?);
                    (ticket.tables, self.is_fresh) = (None, true);
                    self.engine.restart(ticket.scheme);
                }
                _ => return Err(channel.fault(Fault::Malformed("a run has no known source"))),
            }
        }
        let Ticket { scheme, hash, tables, .. } = ticket;
        let Some((tables, used)) = tables else {
            return self.engine.evaluate(
                hash,
                &mut *scheme.receiving(channel, gates),
                circuit,
                lanes,
            );
        };
        let Some(mut ours) = tables[*used..].get(..scheme.table_bytes(gates)) else {
            return Err(channel.fault(Fault::Malformed("its entry has too few tables")));
        };
        *used += ours.len();
        self.engine.evaluate(hash, &mut *scheme.receiving(&mut ours, gates), circuit, lanes)
    }

    fn reveal(
        &mut self,
        mesh: &mut Mesh,
        arrays: &[&[Block]],
        to: Parties,
    ) -> Result<Option<Bits>> {
        self.transfers.reveal(mesh, arrays, to)
    }
}
