//! Set intersection, which has protocols of its own.

use hushgate_crypto::Block;
use hushgate_psi::{Binned, Sets};
use zeroize::Zeroizing;

use super::Session;
use crate::agreement::Description;
use crate::{Result, require};

/// The most keys that a party may declare.
const MAX_SET_SIZE: usize = 1 << 26;
/// The most bytes of tags and payloads that one party may put into bins, or get from all peers.
const MAX_BINNED_BYTES: u64 = 1 << 31;

impl Session {
    /// Tells each party in `to` which of its `keys` all parties have; the others get `None`.
    ///
    /// Keys are distinct, and under [`Protocol::Malicious`](crate::Protocol::Malicious) must be cryptographic hashes. `sizes` has
    /// a public bound on each party's number of keys, and nothing else of that number is shown.
    #[track_caller]
    pub fn intersect(
        &mut self,
        keys: &[[u8; 16]],
        sizes: &[usize],
        to: &[usize],
    ) -> Result<Option<Vec<bool>>> {
        require!(!to.is_empty(), "an intersection needs a recipient");
        to.iter().try_for_each(|party| self.check_party(*party))?;
        let mut about = self.describe_sets("intersect", keys, sizes)?;
        about.wiring.number(to.iter().fold(0, |mask, party| mask | 1 << party));
        let checked = self.resists_cheating();
        self.with_sets(about, keys, sizes, |mesh, sets| {
            hushgate_psi::intersect(mesh, sets, to, checked)
        })
    }

    /// The first half of an intersection whose result stays secret. It is only semi-honest.
    #[doc(hidden)]
    #[track_caller]
    pub fn match_in_bins(
        &mut self,
        leader: usize,
        keys: &[[u8; 16]],
        sizes: &[usize],
        payloads: &[u8],
        payload_bytes: &[usize],
    ) -> Result<Binned> {
        self.check_party(leader)?;
        require!(!self.resists_cheating(), "matching in bins does not resist cheating");
        let mut about = self.describe_sets("match in bins", keys, sizes)?;
        require!(payload_bytes.len() == self.parties, "each party has one width of payloads");
        about.wiring.number(leader);
        let mut at_leader = 0_u64;
        for (party, width) in payload_bytes.iter().enumerate().filter(|(party, _)| *party != leader)
        {
            about.shapes.number(*width);
            let bytes =
                |size: usize| (*width as u64).saturating_add(16).saturating_mul(size as u64 + 96);
            at_leader = at_leader.saturating_add(bytes(sizes[leader]));
            require!(
                bytes(3 * sizes[party]).max(at_leader) <= MAX_BINNED_BYTES,
                "these sets and payloads are over the limit of 2 GiB for one join; work in pieces"
            );
        }
        require!(
            self.party == leader || payloads.len() == keys.len() * payload_bytes[self.party],
            "each key has one payload"
        );
        self.with_sets(about, keys, sizes, |mesh, sets| {
            hushgate_psi::match_in_bins(mesh, sets, leader, payloads, payload_bytes)
        })
    }

    fn describe_sets(
        &self,
        name: &'static str,
        keys: &[[u8; 16]],
        sizes: &[usize],
    ) -> Result<Description> {
        require!(sizes.len() == self.parties, "each party has one size");
        require!(
            sizes.iter().all(|size| *size <= MAX_SET_SIZE),
            "a set has at most {MAX_SET_SIZE} keys"
        );
        require!(keys.len() <= sizes[self.party], "this party has more keys than its size");
        let mut about = Description::new(name);
        sizes.iter().for_each(|size| about.shapes.number(*size));
        Ok(about)
    }

    #[track_caller]
    fn with_sets<T>(
        &mut self,
        about: Description,
        keys: &[[u8; 16]],
        sizes: &[usize],
        protocol: impl FnOnce(&mut hushgate_net::Mesh, Sets<'_>) -> Result<T>,
    ) -> Result<T> {
        self.check_answers()?;
        self.record(about)?;
        let kernel = self.kernel;
        let result = self.guarded(|live| {
            live.flush()?;
            let copy: Zeroizing<Box<[Block]>>;
            let keys = match bytemuck::try_cast_slice(keys) {
                Ok(aligned) => aligned,
                Err(_) => {
                    copy = Zeroizing::new(keys.iter().map(|key| Block::from_bytes(*key)).collect());
                    &copy[..]
                }
            };
            protocol(&mut live.mesh, Sets { kernel, sizes, keys })
        })?;
        self.stats = self.stats_so_far()?;
        Ok(result)
    }
}
