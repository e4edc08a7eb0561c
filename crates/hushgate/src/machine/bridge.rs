//! What lets a machine be one of several in a session: arrays enter and leave its circuits as shares.

use hushgate_circuit::Bounds;
use hushgate_net::Mesh;
use hushgate_protocol::{Bits, Input, Plain, Spent, Wires, XorShared, allocate};

use super::array::{Array, View};
use super::runner::Gates;
use super::{Backend, Machine, Progress, wires_of};
use crate::step::Step;
use crate::{EVERYONE, IntType, Op, Owners, Result, Secret};

/// This party's part of an array: the live bits of each element.
pub(crate) enum Source {
    /// The elements that it knows, by the array's owners.
    Owned(Bits),
    /// Shares by XOR.
    Xor(Bits),
    /// Shares that add up.
    Sum(Bits),
}

pub(crate) struct Import<'a> {
    pub(crate) array: &'a Secret,
    pub(crate) source: Source,
}

/// A [`Machine`] of any protocol whose wires are shared by XOR. Counts are of AND gates.
pub(crate) trait Circuits: Backend {
    /// Gives arrays their wires, all at once so that they share their round trips.
    fn import(&mut self, mesh: &mut Mesh, imports: Vec<Import<'_>>) -> Result<u64>;
    fn shares(&mut self, mesh: &mut Mesh, array: &Secret) -> Result<Bits>;
    fn count(&mut self, mesh: &mut Mesh, steps: &mut dyn Iterator<Item = &Step>) -> Result<u64>;
    fn run(&mut self, mesh: &mut Mesh, step: Step, progress: &mut Option<Progress>) -> Result<u64>;
    fn spent_later(&self) -> Spent;
}

impl<P: XorShared + Send + Sync + 'static> Circuits for Machine<P> {
    fn import(&mut self, mesh: &mut Mesh, mut imports: Vec<Import<'_>>) -> Result<u64> {
        let (party, parties) = (mesh.party, mesh.parties());
        let counts: Vec<_> = imports.iter().map(|import| import.counts(parties)).collect();
        let own = imports.iter_mut().map(|import| import.own_bits(party));
        let own = own.collect::<Result<Vec<_>>>()?;
        let mut inputs = Vec::new();
        for (counts, own) in counts.iter().zip(&own) {
            inputs.extend(counts.iter().enumerate().map(|(owner, count)| Input {
                owner,
                count: *count,
                bits: if owner == party { &own[..*count] } else { &[] },
            }));
        }
        let mut wires = self.protocol.input(mesh, &inputs)?.into_iter();

        let (slot, mut runner) = (self.slot, self.runner(mesh, None, None));
        for Import { array, source } in imports {
            let (len, width) = (array.len(), array.live_type().bits);
            let mut parts: Vec<_> = wires.by_ref().take(parties).collect();
            let joined = match (source, array.owners()) {
                _ if len == 0 => Wires::default(),
                (Source::Owned(_), Some(Owners::One(owner))) => parts.swap_remove(*owner),
                (Source::Owned(bits), Some(owners)) => {
                    let mut parts: Vec<_> = parts.iter().map(|part| part.chunks(width)).collect();
                    let mut joined = allocate(len * width)?;
                    let elements = joined.chunks_mut(width).zip(bits.chunks(width));
                    for (place, (wires, bits)) in elements.enumerate() {
                        match parts.get_mut(usize::from(owners.at(place))) {
                            Some(part) => {
                                wires.clone_from_slice(part.next().expect("it was counted"))
                            }
                            None => (wires.iter_mut().zip(bits))
                                .for_each(|(wire, bit)| *wire = runner.gates.constant(*bit)),
                        }
                    }
                    joined
                }
                (source, _) => {
                    let ty = IntType::unsigned(width);
                    let part = |wires| Array { wires, bounds: Bounds::of(ty) };
                    let mut parts: Vec<_> = parts.into_iter().map(part).collect();
                    while parts.len() > 1 {
                        let is_sum = matches!(source, Source::Sum(_));
                        let terms = parts.split_off(if is_sum { 0 } else { parts.len() - 2 });
                        let views: Vec<_> = terms.iter().map(Array::view).collect();
                        parts.push(runner.apply(
                            if is_sum { Op::Add } else { Op::Xor },
                            &views,
                            len,
                            ty,
                        )?);
                    }
                    parts.remove(0).wires
                }
            };
            super::store(slot, array, joined);
        }
        Ok(runner.done)
    }

    fn shares(&mut self, mesh: &mut Mesh, array: &Secret) -> Result<Bits> {
        self.protocol.shares(mesh, wires_of(&array.0, self.slot))
    }

    fn count(&mut self, mesh: &mut Mesh, steps: &mut dyn Iterator<Item = &Step>) -> Result<u64> {
        self.count_ands(mesh, steps)
    }

    fn run(&mut self, mesh: &mut Mesh, step: Step, progress: &mut Option<Progress>) -> Result<u64> {
        self.run_step(mesh, step, progress)
    }

    fn spent_later(&self) -> Spent {
        self.protocol.spent_later()
    }
}

impl Import<'_> {
    /// The bits that each party gives.
    fn counts(&self, parties: usize) -> Vec<usize> {
        let (len, width) = (self.array.len(), self.array.live_type().bits);
        let (Source::Owned(_), Some(owners)) = (&self.source, self.array.owners()) else {
            return vec![len * width; parties];
        };
        let mut counts = vec![0; parties];
        for owner in (0..len).map(|place| owners.at(place)).filter(|owner| *owner != EVERYONE) {
            counts[usize::from(owner)] += width;
        }
        counts
    }

    fn own_bits(&mut self, party: usize) -> Result<Bits> {
        let width = self.array.live_type().bits;
        match (&mut self.source, self.array.owners()) {
            (Source::Owned(bits), Some(owners @ (Owners::Each(_) | Owners::Everyone))) => {
                let is_own = |(place, _): &(usize, _)| usize::from(owners.at(*place)) == party;
                let elements = bits.chunks(width).enumerate().filter(is_own);
                let mut own = allocate(elements.clone().count() * width)?;
                own.chunks_mut(width).zip(elements).for_each(|(own, it)| own.copy_from_slice(it.1));
                Ok(own)
            }
            (Source::Owned(bits) | Source::Xor(bits) | Source::Sum(bits), _) => {
                Ok(std::mem::take(bits))
            }
        }
    }
}

impl Machine<Plain> {
    /// The live bits of the results of `step`, from those of each operand's lanes.
    pub(crate) fn compute(
        &mut self,
        mesh: &mut Mesh,
        step: &Step,
        operands: Vec<Bits>,
    ) -> Result<Vec<Bits>> {
        let arrays = operands.into_iter().zip(&step.operands);
        let arrays: Vec<_> = arrays.map(|(wires, x)| Array { wires, bounds: x.bounds() }).collect();
        let views: Vec<View<'_, u8>> = arrays.iter().map(Array::view).collect();
        self.runner(mesh, None, None).compute(&step.action, &views, &step.results)
    }
}
