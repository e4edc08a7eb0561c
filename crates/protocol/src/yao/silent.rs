//! The evaluator's inputs from random transfers, with one bit for each that turns its choice into the
//! real one (Beaver 1995). They go this way if they are checked, stocked, or many on a slow link.

use hushgate_crypto::{Block, Delta};
use hushgate_net::{Mesh, Result};
use hushgate_ot::{Cots, Extension, Order};

use super::parties::{EVALUATOR, GARBLER};
use crate::Transfers;
use crate::wires::{pack, receive_bits};

/// Either party's side. Both see the same counts, so they switch to it alike, and for good.
pub(super) struct Silent {
    extension: Extension,
    cots: Cots,
    /// The bits that went another way, until the switch.
    passed: Option<u64>,
}

impl Silent {
    /// Only the garbler's `delta` is ever used. It sends nothing yet.
    pub(super) fn new(extension: Extension, delta: &Delta) -> Self {
        let passed = (!extension.checked).then_some(0);
        Self { extension, cots: Cots::new(extension, delta), passed }
    }

    /// One that starts on a lot's transfers, and their offset.
    pub(super) fn stocked(extension: Extension, transfers: Transfers) -> (Delta, Self) {
        let (delta, cots) = transfers.into_supply(extension);
        (delta, Self { extension, cots, passed: None })
    }

    /// Itself, if the next `count` bits are to go this way.
    pub(super) fn for_bits(&mut self, count: usize) -> Option<&mut Self> {
        // A program is taken to go on for as long as it has lasted.
        let volume = (count as u64).max(self.passed.unwrap_or(0));
        if let Some(passed) = &mut self.passed
            && !(count > 0 && self.extension.is_silent(1, volume))
        {
            *passed += count as u64;
            return None;
        }
        self.passed = None;
        self.cots.expect(volume);
        Some(self)
    }

    /// The garbler's side: fills `keys` with false labels.
    pub(super) fn send(
        &mut self,
        mesh: &mut Mesh,
        delta: &Delta,
        keys: &mut [Block],
    ) -> Result<()> {
        self.cots.fill(mesh, &mut [Order { keys, macs: &mut [] }])?;
        let flips = receive_bits(mesh.channel_to(EVALUATOR), keys.len())?;
        keys.iter_mut()
            .zip(flips.iter())
            .for_each(|(key, flip)| *key ^= delta.expose().times(*flip));
        Ok(())
    }

    /// The evaluator's: fills `labels` with those of the next `bits`.
    pub(super) fn receive(
        &mut self,
        mesh: &mut Mesh,
        bits: impl Iterator<Item = u8>,
        labels: &mut [Block],
    ) -> Result<()> {
        self.cots.fill(mesh, &mut [Order { keys: &mut [], macs: labels }])?;
        let flips = labels.iter().zip(bits).map(|(label, bit)| label.lsb() ^ bit);
        mesh.channel_to(GARBLER).send(&pack(labels.len(), flips)?)
    }
}
