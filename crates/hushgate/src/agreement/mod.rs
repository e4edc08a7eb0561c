//! Makes sure that the parties run the same steps, before any of them runs.
//!
//! Wherever a party may wait for a peer, it first sends all a checkpoint with a digest of its steps
//! so far. So two programs that have drifted apart never wait for each other: each finds the
//! other's checkpoint, and they go on to find the line.
//!
//! The digest leaves out constants and indices. Those are compared by a private equality test.

mod description;
mod diagnosis;

use std::collections::VecDeque;

pub(crate) use description::Description;
use description::{Digest, shorten};
pub(crate) use diagnosis::END;
use hushgate_crypto::equality::{Confirmation, Offer};
use hushgate_net::{Channel, Mesh};

use crate::step::Line;
use crate::terms::Terms;
use crate::{Fault, Result};

/// The most bytes in an announcement.
pub(crate) const MAX_ANNOUNCEMENT: usize = 1 << 16;
/// The most checkpoints that a party sends without reading its peer's.
const MAX_UNCHECKED: usize = 256;

/// A message's first byte.
const CHECKPOINT: u8 = 1;
const DIAGNOSE: u8 = 2;

/// What is kept of a step until the parties have agreed on it.
struct Record {
    name: &'static str,
    line: Line,
    /// The wiring and the shapes.
    public: [Digest; 2],
    /// All of this step and of those before it.
    so_far: Digest,
}

#[derive(Default)]
pub(crate) struct Agreement {
    /// Of all steps, without their values.
    structure: blake3::Hasher,
    /// Of the values since the last agreement, if there were any.
    values: Option<blake3::Hasher>,
    /// The values that were last found equal. A loop repeats them, and then needs no new test.
    tested: [u8; 32],
    records: Vec<Record>,
    /// The digests that were sent, and not yet compared with the peer's.
    unchecked: VecDeque<Digest>,
    allows_other_values: bool,
}

impl Agreement {
    /// A rehearsal goes on where values differ, so that it can report them all.
    pub(crate) fn new(is_rehearsal: bool) -> Self {
        Self { allows_other_values: is_rehearsal, ..Self::default() }
    }

    /// Makes `terms` a part of every checkpoint. Parties to whom a third has told different things
    /// then stop before any step, instead of misreading each other's bytes.
    pub(crate) fn bind(&mut self, terms: Terms) {
        let [rate, round_trip] = terms.link.to_numbers();
        let numbers = [terms.network as u64, terms.hardware as u64, terms.memory, rate, round_trip];
        self.structure.update(numbers.map(u64::to_le_bytes).as_flattened());
    }

    /// The steps since the last agreement.
    pub(crate) fn pending(&self) -> usize {
        self.records.len()
    }

    pub(crate) fn record(&mut self, about: &Description, line: Line) {
        let public = [&about.wiring, &about.shapes].map(description::Aspect::digest);
        let values = about.values.digest();
        let name = about.name.as_bytes();
        self.structure
            .update(name)
            .update(&[about.values.is_empty().into()])
            .update(public.as_flattened());
        if !about.values.is_empty() {
            self.values.get_or_insert_default().update(&values);
        }
        let before = self.records.last().map_or(Digest::default(), |record| record.so_far);
        let so_far =
            shorten(blake3::hash(&[&before, public.as_flattened(), &values, name].concat()));
        self.records.push(Record { name: about.name, line, public, so_far });
    }

    /// Sends a checkpoint on each channel, with the `message` for that channel's place. With
    /// `listen`, waits for the peers', and returns what each carries. A party that does not need
    /// that runs ahead.
    pub(crate) fn announce<'a>(
        &mut self,
        mesh: &mut Mesh,
        message: impl Fn(usize) -> &'a [u8],
        listen: bool,
    ) -> Result<Option<Vec<Vec<u8>>>> {
        let digest = shorten(self.structure.finalize());
        self.unchecked.push_back(digest);
        for (place, channel) in mesh.channels.iter_mut().enumerate() {
            let length = (message(place).len() as u32).to_le_bytes();
            channel.send(&[&[CHECKPOINT][..], &digest, &length, message(place)].concat())?;
        }
        mesh.flush()?;
        if !listen && self.unchecked.len() < MAX_UNCHECKED {
            return Ok(None);
        }
        let mut last = Vec::new();
        // One checkpoint from all before the next from any, so all find the same first difference.
        while let Some(ours) = self.unchecked.pop_front() {
            let mut agrees = Vec::new();
            last.clear();
            for channel in &mut mesh.channels {
                let Message::Checkpoint(theirs, message) = receive(channel)? else {
                    return Err(channel.fault(Fault::Malformed("a checkpoint is missing")));
                };
                agrees.push(theirs == ours);
                last.push(message);
            }
            diagnosis::require_all(mesh, &agrees, &self.records)?;
        }
        Ok(listen.then_some(last))
    }

    /// Returns only if every peer has recorded the same steps, with the same values.
    pub(crate) fn confirm(&mut self, mesh: &mut Mesh) -> Result<()> {
        let values = self.values.take().map(|values| *values.finalize().as_bytes());
        let untested = values.filter(|values| *values != self.tested);
        let offer = |channel: &Channel| untested.map(|values| Offer::new(channel.id(), &values));
        let offers: Vec<_> = mesh.channels.iter().map(offer).collect();
        let ours = |place: usize| offers[place].as_ref().map_or(&[][..], |offer| offer.message());
        let theirs = self.announce(mesh, ours, true)?.unwrap_or_default();

        // All tests share their second round too.
        let mut tests = Vec::new();
        for ((channel, offer), theirs) in mesh.channels.iter_mut().zip(offers).zip(theirs) {
            tests.push(match (offer, theirs.try_into()) {
                (Some(offer), Ok(theirs)) => Test::Open(answer(channel, offer, &theirs)?),
                (None, Err(nothing)) => Test::Decided(Vec::is_empty(&nothing)),
                _ => Test::Decided(false),
            });
        }
        mesh.flush()?;
        let outcome = |(channel, test): (&mut Channel, Test)| match test {
            Test::Open(confirmation) => Ok(confirmation.equal(&channel.receive_array()?)),
            Test::Decided(equal) => Ok(equal),
        };
        let agrees =
            mesh.channels.iter_mut().zip(tests).map(outcome).collect::<Result<Vec<_>>>()?;
        if !self.allows_other_values {
            diagnosis::require_all(mesh, &agrees, &self.records)?;
        }
        self.tested = untested.unwrap_or(self.tested);
        self.records.clear();
        Ok(())
    }
}

/// Of whether one peer has the same values.
enum Test {
    Open(Confirmation),
    Decided(bool),
}

/// Sends the second message of an equality test.
fn answer(channel: &mut Channel, offer: Offer, theirs: &[u8; 32]) -> Result<Confirmation> {
    let confirmation = offer
        .confirm(theirs)
        .ok_or_else(|| channel.cheated("it sent an invalid point in an equality test"))?;
    channel.send(confirmation.message())?;
    Ok(confirmation)
}

enum Message {
    Checkpoint(Digest, Vec<u8>),
    /// The peer has seen a difference, and has this many records.
    Diagnose(usize),
}

fn receive(channel: &mut Channel) -> Result<Message> {
    let number = |channel: &mut Channel| {
        channel.receive_array().map(|bytes| u32::from_le_bytes(bytes) as usize)
    };
    match channel.receive_array()? {
        [CHECKPOINT] => {
            let (digest, length) = (channel.receive_array()?, number(channel)?);
            if length > MAX_ANNOUNCEMENT {
                return Err(channel.fault(Fault::Malformed("an announcement is too long")));
            }
            let mut message = vec![0; length];
            channel.receive(&mut message)?;
            Ok(Message::Checkpoint(digest, message))
        }
        [DIAGNOSE] => number(channel).map(Message::Diagnose),
        _ => Err(channel.fault(Fault::Malformed("a checkpoint was due"))),
    }
}

#[cfg(test)]
mod tests {
    use crate::terms::Hardware;
    use hushgate_net::testing::run_group;

    use super::*;
    use crate::{Error, Network};

    #[test]
    fn parties_that_were_told_of_different_links_stop() {
        let results = run_group(3, |mesh| {
            let link = ["1ms", "1ms", "50ms"][mesh.party].parse().unwrap();
            let mut agreement = Agreement::default();
            agreement.bind(Terms {
                network: Network::Auto,
                memory: 1 << 30,
                link,
                hardware: Hardware::None,
                checks_peer: false,
            });
            agreement.confirm(mesh)
        });
        assert!(results.iter().all(|result| matches!(result, Err(Error::Mismatch(_)))));
    }
}
