//! Cross terms by ring-LWE encryption, one pair and one direction at a time.

use hushgate_circuit::Bilinear;
use hushgate_net::{Cost, Error, Mesh, Result};
use hushgate_rlwe::{Peer, Plan, Side, Span};

use super::product::is_cross_term;
use super::{Arithmetic, Estimates, Factor, Holder};

impl Estimates {
    /// Of all cross terms, without the public keys. None if encryption cannot do the work.
    pub(super) fn by_encryption(
        &self,
        shape: &Bilinear,
        holders: [Holder; 2],
        ring: usize,
    ) -> Option<Cost> {
        let (directions, turns) = match holders {
            // Each party sits out the turn in which it would meet itself.
            [Holder::All, Holder::All] => (2, if self.parties == 2 { 1 } else { self.parties }),
            [Holder::All, _] | [_, Holder::All] => (1, self.parties - 1),
            _ => (1, 1),
        };
        let (one, in_a_row) =
            (self.plan(shape, holders, ring)?.cost(), (directions * turns) as f64);
        Some(Cost {
            nanoseconds: one.nanoseconds * in_a_row,
            bytes: one.bytes * directions as f64,
            flights: one.flights * in_a_row,
            ..Cost::default()
        })
    }

    /// Every cross term has the same. The ciphertexts get a quarter of the memory.
    fn plan(&self, shape: &Bilinear, holders: [Holder; 2], ring: usize) -> Option<Plan> {
        let spans = holders.map(|holder| match holder {
            Holder::All => Span::FULL,
            Holder::One { low, bits, .. } => Span { low, bits },
        });
        Plan::new(shape, spans, ring, self.tuning.memory_bytes / 4, self.prices)
    }
}

impl Arithmetic<'_> {
    /// Adds this party's shares of every cross term to `sums`.
    pub(super) fn add_cross_terms_by_encryption(
        &mut self,
        mesh: &mut Mesh,
        shape: &Bilinear,
        factors: [Factor<'_>; 2],
        ring: usize,
        sums: &mut [u64],
    ) -> Result<()> {
        let (holders, party, parties) = (factors.map(|one| one.holder), mesh.party, mesh.parties());
        let plan = self.estimates(mesh).plan(shape, holders, ring).ok_or_else(|| {
            Error::Input("a product is too large for RLWE; work in smaller pieces".into())
        })?;
        self.group.rlwe.resize_with(parties, Peer::default);
        // Two parties meet in the turn that is the sum of their numbers. So the pairs of a turn work
        // side by side, and nobody waits in a circle.
        for peer in (0..parties).map(|turn| (turn + parties - party) % parties) {
            let (lower, higher) = (party.min(peer), party.max(peer));
            for pair in [[lower, higher], [higher, lower]] {
                if is_cross_term(holders, pair) {
                    let side = if pair[0] == party { Side::Left } else { Side::Right };
                    let (channel, words) = (mesh.channel_to(peer), factors[side as usize].words);
                    self.group.rlwe[peer].add_product(channel, &plan, side, words, sums)?;
                }
            }
        }
        Ok(())
    }
}
