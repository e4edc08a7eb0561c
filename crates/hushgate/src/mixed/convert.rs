//! From one form of an array to another: Demmler, Schneider and Zohner, "ABY" (2015).
//!
//! The colour of a label, and a party's share in GMW, are both XOR shares of a wire, at no cost. So
//! every way out of a circuit starts from those.

use hushgate_net::Mesh;
use hushgate_protocol::arithmetic::Format;
use hushgate_protocol::{Bits, Parties, allocate, write_bits};

use super::forms::{clear_lanes, owned_lanes};
use super::words::{self, WORD_BITS, collect, limbs};
use super::{Domain, Mixed};
use crate::machine::{Circuits, Import, Source};
use crate::{Operand, Result, Secret};

/// Shared arrays of at most this many elements are revealed together, all in the widest ring.
const FEW_ELEMENTS: usize = 1024;

impl Mixed {
    /// Gives each of `arrays` wires in the circuits of `domain`, in one exchange.
    pub(super) fn give_wires<'a>(
        &mut self,
        mesh: &mut Mesh,
        domain: Domain,
        arrays: impl Iterator<Item = &'a Secret>,
    ) -> Result<u64> {
        let (mut imports, mut seen) = (Vec::new(), std::collections::HashSet::new());
        for array in arrays.filter(|array| !array.0.has(domain)) {
            if !seen.insert(std::sync::Arc::as_ptr(&array.0)) {
                continue;
            }
            let (len, live) = (array.len(), array.live_type());
            let source = match array.0.shares() {
                Some(shares) if !has_bits(array) => {
                    Source::Sum(words::to_bits(&shares.words, live)?)
                }
                _ if domain == Domain::Boolean => {
                    let shares = self.xor_shares(mesh, array)?;
                    self.adopt(array, &shares)?;
                    continue;
                }
                _ if array.owners().is_some() => {
                    let values = clear_lanes(&array.into(), len, limbs(live))?;
                    Source::Owned(words::to_bits(&values, live)?)
                }
                _ => Source::Xor(self.xor_shares(mesh, array)?),
            };
            imports.push(Import { array, source });
        }
        if imports.is_empty() { Ok(0) } else { self.circuits(domain).import(mesh, imports) }
    }

    /// Makes XOR shares the wires of `array` in GMW.
    pub(super) fn adopt(&mut self, array: &Secret, shares: &[u8]) -> Result<()> {
        let wires = self.boolean.protocol.adopt(shares)?;
        self.boolean.store(array, wires);
        Ok(())
    }

    /// This party's XOR shares of the live bits of `array`.
    pub(super) fn xor_shares(&mut self, mesh: &mut Mesh, array: &Secret) -> Result<Bits> {
        let (len, live) = (array.len(), array.live_type());
        if array.owners().is_some() {
            let whole = Operand::from(array);
            return words::to_bits(&owned_lanes(&whole, len, limbs(live), mesh.party)?, live);
        }
        if array.0.has(Domain::Garbled) {
            return self.garbled.shares(mesh, array);
        }
        // No carry reaches bit 0.
        if let Some(shares) = array.0.shares().filter(|_| live.bits == 1) {
            return words::to_bits(&shares.words, live);
        }
        if !array.0.has(Domain::Boolean) {
            self.books.and_gates += self.give_wires(mesh, Domain::Boolean, [array].into_iter())?;
        }
        self.boolean.shares(mesh, array)
    }

    /// Unless `array` has owners, or shares modulo `2^ring`, gives it shares modulo `2^wish`.
    pub(super) fn give_shares(
        &mut self,
        mesh: &mut Mesh,
        array: &Secret,
        ring: usize,
        wish: usize,
    ) -> Result<()> {
        let (live, narrow) = (array.live_type(), array.0.shares());
        if array.owners().is_some() || narrow.as_ref().is_some_and(|shares| shares.ring >= ring) {
            return Ok(());
        }
        let (wide, prices) = (wish.max(ring).max(live.bits), self.planner.model.estimates.prices);
        let words = match narrow.filter(|_| mesh.parties() == 2) {
            Some(shares) => {
                let from = Format { ring: shares.ring, live };
                self.boolean.protocol.arithmetic(prices).shift_right(
                    mesh,
                    &shares.words,
                    from,
                    0,
                    wide,
                )?
            }
            None => {
                let bits = self.xor_shares(mesh, array)?;
                self.boolean.protocol.arithmetic(prices).from_bits(mesh, &bits, live, wide)?
            }
        };
        array.0.set_shares(wide, words);
        Ok(())
    }

    /// Opens each array in the form that it has, and those of one form together.
    pub(super) fn open(
        &mut self,
        mesh: &mut Mesh,
        arrays: &[Secret],
        to: Parties,
    ) -> Result<Option<Bits>> {
        let count = |array: &Secret| array.len() * array.live_type().bits;
        let mut groups = std::collections::BTreeMap::<_, Vec<_>>::new();
        let mut total = 0;
        for (index, array) in arrays.iter().enumerate() {
            let group = match Domain::ALL.into_iter().find(|domain| array.0.has(*domain)) {
                Some(Domain::Garbled) => (Domain::Garbled, 0),
                Some(Domain::Shares) if array.len() > FEW_ELEMENTS => (Domain::Shares, 1 + index),
                Some(Domain::Shares) => (Domain::Shares, 0),
                _ => (Domain::Boolean, 0),
            };
            groups.entry(group).or_default().push((total, array.clone()));
            total += count(array);
        }
        let is_one_group = groups.len() == 1;
        let room = if is_one_group { 0 } else { total };
        let mut all = to.contains(mesh.party).then(|| allocate(room)).transpose()?;
        for ((domain, _), members) in groups {
            let (starts, arrays): (Vec<usize>, Vec<Secret>) = members.into_iter().unzip();
            let bits = match domain {
                Domain::Garbled => self.garbled.reveal(mesh, &arrays, to)?,
                Domain::Shares => self.open_shares(mesh, &arrays, to)?,
                _ => {
                    let shares = arrays.iter().map(|array| self.xor_shares(mesh, array));
                    let shares = shares.collect::<Result<Vec<_>>>()?;
                    self.boolean.protocol.open(mesh, &shares, to)?
                }
            };
            if is_one_group {
                return Ok(bits);
            }
            if let Some((all, bits)) = all.as_mut().zip(bits) {
                let mut rest = &bits[..];
                for (start, array) in starts.into_iter().zip(&arrays) {
                    let part = rest.split_off(..count(array)).expect("all bits were revealed");
                    all[start..][..part.len()].copy_from_slice(part);
                }
            }
        }
        Ok(all)
    }

    /// A narrower array goes in the high bits of the ring, so that its carries fall off.
    fn open_shares(
        &mut self,
        mesh: &mut Mesh,
        arrays: &[Secret],
        to: Parties,
    ) -> Result<Option<Bits>> {
        let widths =
            || arrays.iter().flat_map(|x| std::iter::repeat_n(x.live_type().bits, x.len()));
        let ring = widths().max().unwrap_or(WORD_BITS);
        let shares: Vec<_> = arrays.iter().filter_map(|array| array.0.shares()).collect();
        let words = shares.iter().flat_map(|shares| &*shares.words).zip(widths());
        let raised = collect(widths().count(), words.map(|(word, bits)| word << (ring - bits)))?;
        let mut arithmetic = self.boolean.protocol.arithmetic(self.planner.model.estimates.prices);
        let Some(sums) = arithmetic.reveal(mesh, &raised, ring, to)? else { return Ok(None) };
        let mut bits = allocate(widths().sum())?;
        let mut rest = &mut bits[..];
        for (sum, width) in sums.iter().zip(widths()) {
            write_bits(
                sum >> (ring - width),
                rest.split_off_mut(..width).expect("each has its bits"),
            );
        }
        Ok(Some(bits))
    }

    pub(super) fn circuits(&mut self, domain: Domain) -> &mut dyn Circuits {
        if domain == Domain::Garbled { &mut *self.garbled } else { &mut self.boolean }
    }
}

/// Whether XOR shares of `array` cost nothing.
fn has_bits(array: &Secret) -> bool {
    let domains = [Domain::Local, Domain::Garbled, Domain::Boolean];
    array.live_type().bits == 1 || domains.into_iter().any(|domain| array.0.has(domain))
}
