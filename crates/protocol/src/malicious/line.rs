//! Everything that a party sends passes here under a name, so that tests can make it cheat.

use hushgate_crypto::commit;
use hushgate_crypto::tracking::public;
use hushgate_net::{Mesh, Result};

use crate::exchange::exchange;

/// The kinds of message, beside those of the transfers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Message {
    MaskedInputs,
    InputLabels,
    LeakySeed,
    LeakyRows,
    ProductsCommitment,
    Products,
    VerdictCommitment,
    /// The digest of a batch, and a coin.
    Verdict,
    /// What opens a commitment.
    Nonce,
    /// The committed value, as it leaves.
    Opened,
    Differences,
    DifferenceMacs,
    GarblingSeed,
    Tables,
    Colours,
    MaskedValues,
    Labels,
    GateMacs,
    OutputMasks,
    OutputMacs,
}

#[cfg(test)]
pub(super) type Tamper = Box<dyn FnMut(Message, &mut [u8]) + Send + Sync>;

#[derive(Default)]
pub(super) struct Line {
    #[cfg(test)]
    pub(super) tamper: Option<Tamper>,
    /// If there is a list, failed checks go on it and stop nothing, as at a cheater.
    #[cfg(test)]
    pub(super) ignored: Option<Vec<&'static str>>,
}

impl Line {
    pub(super) fn send(&mut self, mesh: &mut Mesh, message: Message, bytes: &[u8]) -> Result<()> {
        mesh.channels[0].send(&self.outgoing(message, bytes))
    }

    /// Sends `ours` while the peer sends `theirs`.
    pub(super) fn swap(
        &mut self,
        mesh: &mut Mesh,
        message: Message,
        ours: &[u8],
        theirs: &mut [u8],
    ) -> Result<()> {
        exchange(mesh, &[&self.outgoing(message, ours)], &mut [theirs])
    }

    /// Like [`Line::swap`], but each party is bound to its value before it sees the other's.
    pub(super) fn swap_committed(
        &mut self,
        mesh: &mut Mesh,
        [commitment, message]: [Message; 2],
        ours: &[u8],
        theirs: &mut [u8],
    ) -> Result<()> {
        let (session, purpose) = (*mesh.channels[0].id(), format!("{message:?}"));
        let ours = self.outgoing(message, ours);
        let (digest, nonce) = commit::commit(&session, &purpose, mesh.party, &ours);
        let mut promised = [0; 32];
        self.swap(mesh, commitment, &digest, &mut promised)?;
        self.send(mesh, Message::Nonce, &nonce)?;
        // Both fit the window of a channel.
        self.send(mesh, Message::Opened, &ours)?;
        let channel = &mut mesh.channels[0];
        let nonce = channel.receive_array()?;
        channel.receive(theirs)?;
        let holds = commit::verify(&session, &purpose, 1 - mesh.party, theirs, &nonce, &promised);
        self.require(mesh, holds, "it opened a commitment to another value")
    }

    /// Ends the session unless a check `holds`.
    pub(super) fn require(
        &mut self,
        mesh: &Mesh,
        holds: bool,
        evidence: &'static str,
    ) -> Result<()> {
        #[cfg(test)]
        if let Some(ignored) = &mut self.ignored {
            ignored.extend((!holds).then_some(evidence));
            return Ok(());
        }
        if public(holds) { Ok(()) } else { Err(mesh.channels[0].cheated(evidence)) }
    }

    #[cfg(not(test))]
    fn outgoing<'a>(&mut self, _: Message, bytes: &'a [u8]) -> std::borrow::Cow<'a, [u8]> {
        bytes.into()
    }

    #[cfg(test)]
    fn outgoing(&mut self, message: Message, bytes: &[u8]) -> Vec<u8> {
        let mut bytes = bytes.to_vec();
        if let Some(tamper) = self.tamper.as_mut().filter(|_| !bytes.is_empty()) {
            tamper(message, &mut bytes);
        }
        bytes
    }
}
