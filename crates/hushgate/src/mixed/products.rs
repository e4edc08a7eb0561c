//! A product on shares, as terms. A factor that a party knows needs half the work of a shared one, so
//! one that is joined from several parties' blocks is taken apart.

use hushgate_circuit::{Bilinear, Bounds};
use hushgate_net::{Cost, Mesh};
use hushgate_protocol::allocate;
use hushgate_protocol::arithmetic::{Arithmetic, Estimates, Factor, Holder, Method, Words};

use super::forms::{clear_lanes, shared_lanes};
use super::words::{self, WORD_BITS, collect};
use crate::secret::UNNUMBERED;
use crate::step::{Action, Step};
use crate::{BigInt, EVERYONE, Operand, Owners, Result};

/// Of `[batch, rows, inner, columns]`, the axes of the left factor, the right one and the result.
const AXES: [[usize; 3]; 3] = [[0, 1, 2], [0, 2, 3], [0, 1, 3]];

pub(super) struct Product<'a> {
    shape: Bilinear,
    factors: [&'a Operand; 2],
    ring: usize,
    terms: Vec<Term>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Public,
    /// All of the factor.
    KnownTo(usize),
    /// A party's own elements, and 0 for the others. Party 0 has the public ones too.
    ShareOf(usize),
    Shared,
}

struct Term {
    parts: [Part; 2],
    shape: Bilinear,
    /// Along each axis, the places that count, unless all do.
    places: Option<[Vec<usize>; 4]>,
    /// `None` if no message is needed.
    method: Option<Method>,
    cost: Cost,
}

impl<'a> Product<'a> {
    /// The cheapest way, which is the same at every party.
    pub(super) fn of(
        step: &'a Step,
        ring: usize,
        estimates: &Estimates,
        forced: Option<Method>,
    ) -> Self {
        let shape = match &step.action {
            Action::MatMul(shape) => *shape,
            _ => Bilinear::elementwise(step.results[0].len()),
        };
        let factors = [&step.operands[0], step.operands.get(1).unwrap_or(&step.operands[0])];
        let mut product = Self { shape, factors, ring, terms: Vec::new() };
        let owners = factors.map(Operand::owners);
        let whole = owners.each_ref().map(|owners| match owners {
            Some(Owners::Everyone) => Part::Public,
            Some(Owners::One(party)) => Part::KnownTo(*party),
            _ => Part::Shared,
        });
        product.terms.push(product.term(whole, None, estimates, forced));

        let is_joined = owners.iter().any(|owners| matches!(owners, Some(Owners::Each(_))));
        if is_joined && shape.window.is_none() && !whole.contains(&Part::Public) {
            let [lefts, rights] =
                [0, 1].map(|side| blocks(&shape, side, whole[side], &owners[side]));
            let mut terms = Vec::new();
            for ((left, ours), (right, theirs)) in
                lefts.iter().flat_map(|left| rights.iter().map(move |right| (left, right)))
            {
                let common = |axis: usize| {
                    (0..shape.sizes[axis])
                        .filter(|at| ours[axis][*at] && theirs[axis][*at])
                        .collect()
                };
                let places: [Vec<_>; 4] = [0, 1, 2, 3].map(common);
                if !places.iter().any(Vec::is_empty) {
                    terms.push(product.term([*left, *right], Some(places), estimates, forced));
                }
            }
            let price =
                |terms: &[Term]| estimates.prices.of(terms.iter().map(|term| term.cost).sum());
            // A forced plan is for tests, and small ones should get here too.
            if forced.is_some() || price(&terms) < price(&product.terms) {
                product.terms = terms;
            }
        }
        product
    }

    pub(super) fn cost(&self) -> Cost {
        self.terms.iter().map(|term| term.cost).sum()
    }

    pub(super) fn methods(&self) -> impl Iterator<Item = Method> {
        self.terms.iter().filter_map(|term| term.method)
    }

    /// Factors without owners have shares in the ring.
    pub(super) fn run(&self, arithmetic: &mut Arithmetic<'_>, mesh: &mut Mesh) -> Result<Words> {
        let mut sums = allocate::<u64>(self.shape.lens()[2])?;
        for term in &self.terms {
            let [left, right] = [0, 1].map(|side| self.words(term, side, mesh.party));
            let words = [left?, right?];
            let part = if let Some(method) = term.method {
                let factors = [0, 1].map(|side| Factor {
                    words: &words[side],
                    holder: self.holder(side, term.parts[side]),
                    id: self.id(term, side),
                });
                arithmetic.product(mesh, &term.shape, factors, self.ring, method)?
            } else {
                let (lens, mut part) = (term.shape.lens(), allocate(term.shape.lens()[2])?);
                let counts = mesh.party == 0 || term.parts != [Part::Public; 2];
                if counts && [words[0].len(), words[1].len()] == lens[..2] {
                    arithmetic.add_own_product(&term.shape, [&words[0], &words[1]], &mut part);
                }
                part
            };
            match &term.places {
                None => return Ok(part),
                Some(places) => block(&self.shape, 2, places)
                    .zip(&*part)
                    .for_each(|(at, share)| sums[at] = sums[at].wrapping_add(*share)),
            }
        }
        Ok(sums)
    }

    fn term(
        &self,
        parts: [Part; 2],
        places: Option<[Vec<usize>; 4]>,
        estimates: &Estimates,
        forced: Option<Method>,
    ) -> Term {
        let narrowed = |places: &[Vec<usize>; 4]| Bilinear::matrix(places.each_ref().map(Vec::len));
        let shape = places.as_ref().map_or(self.shape, narrowed);
        let is_local = parts.contains(&Part::Public)
            || parts[0].party().is_some_and(|party| parts[1].party() == Some(party));
        let (method, cost) = if is_local {
            let products = shape.sizes.iter().map(|size| *size as f64).product::<f64>();
            (None, Cost { nanoseconds: products, ..Cost::default() })
        } else {
            let holders = [0, 1].map(|side| self.holder(side, parts[side]));
            let (method, cost) = estimates.product(&shape, holders, self.ring, forced);
            (Some(method), cost)
        };
        Term { parts, shape, places, method, cost }
    }

    fn holder(&self, side: usize, part: Part) -> Holder {
        let Some(party) = part.party() else { return Holder::All };
        let mut bounds = self.factors[side].bounds();
        if part == Part::ShareOf(party) {
            bounds = bounds.union(Bounds::exactly(BigInt::ZERO));
        }
        let bits = ((&bounds.high - &bounds.low).bits() as usize).clamp(1, WORD_BITS);
        Holder::One { party, low: words::of_number(&bounds.low, 1)[0], bits }
    }

    /// Empty at a party that holds nothing of this part.
    fn words(&self, term: &Term, side: usize, party: usize) -> Result<Words> {
        let (factor, len, part) = (self.factors[side], self.shape.lens()[side], term.parts[side]);
        let words = match part {
            _ if part.party().is_some_and(|holder| holder != party) => return Ok(Words::default()),
            Part::Public | Part::KnownTo(_) => clear_lanes(factor, len, 1)?,
            Part::ShareOf(_) | Part::Shared => shared_lanes(factor, len, party)?,
        };
        let Some(places) = &term.places else { return Ok(words) };
        collect(term.shape.lens()[side], block(&self.shape, side, places).map(|at| words[at]))
    }

    /// An array never changes, so its number and the places that are read name the words.
    fn id(&self, term: &Term, side: usize) -> Option<[u8; 16]> {
        let (factor, party) = (self.factors[side], term.parts[side].party()?);
        let number = factor.secret().map(|secret| secret.0.number).filter(|n| *n != UNNUMBERED)?;
        let mut hasher = blake3::Hasher::new_derive_key("hushgate factor");
        let mut add = |numbers: &[usize]| {
            let numbers: Vec<_> = numbers.iter().map(|number| *number as u64).collect();
            hasher.update(&(numbers.len() as u64).to_le_bytes());
            hasher.update(bytemuck::cast_slice(&numbers));
        };
        let is_whole = term.parts[side] == Part::KnownTo(party);
        add(&[number as usize, party, is_whole.into(), self.shape.lens()[side]]);
        if let Some(places) = &term.places {
            for axis in AXES[side] {
                add(&[self.shape.sizes[axis]]);
                add(&places[axis]);
            }
        }
        add(&[]);
        if let Operand::Picked(_, positions) = factor {
            hasher.update(bytemuck::cast_slice(positions));
        }
        hasher.finalize().as_bytes().first_chunk().copied()
    }
}

impl Part {
    fn party(self) -> Option<usize> {
        match self {
            Self::KnownTo(party) | Self::ShareOf(party) => Some(party),
            Self::Public | Self::Shared => None,
        }
    }
}

/// The parts of one factor, each with the places along each axis at which it may be other than 0.
fn blocks(
    shape: &Bilinear,
    side: usize,
    whole: Part,
    owners: &Option<Owners>,
) -> Vec<(Part, [Vec<bool>; 4])> {
    let Some(Owners::Each(each)) = owners else {
        return vec![(whole, shape.sizes.map(|size| vec![true; size]))];
    };
    // For each place along an axis, the set of parties that have an element there.
    let mut sets = [0, 1, 2, 3]
        .map(|axis| vec![if AXES[side].contains(&axis) { 0 } else { u32::MAX }; shape.sizes[axis]]);
    let [first, second, third] = AXES[side];
    for (row, owners) in each.chunks(shape.sizes[third]).enumerate() {
        let mut all = 0;
        for (set, owner) in sets[third].iter_mut().zip(owners) {
            let party = 1 << if *owner == EVERYONE { 0 } else { *owner };
            (*set, all) = (*set | party, all | party);
        }
        sets[first][row / shape.sizes[second]] |= all;
        sets[second][row % shape.sizes[second]] |= all;
    }
    let all = sets[first].iter().fold(0, |all, set| all | set);
    let of = |party: usize| {
        let has = |sets: &Vec<u32>| sets.iter().map(|set| set >> party & 1 == 1).collect();
        (Part::ShareOf(party), sets.each_ref().map(has))
    };
    (0..u32::BITS as usize).filter(|party| all >> party & 1 == 1).map(of).collect()
}

/// Where the elements at `places` lie in the left factor, the right one or the result.
fn block(shape: &Bilinear, which: usize, places: &[Vec<usize>; 4]) -> impl Iterator<Item = usize> {
    let [outer, middle, inner] = AXES[which];
    let (rows, columns) = (shape.sizes[middle], shape.sizes[inner]);
    places[outer].iter().flat_map(move |batch| {
        places[middle].iter().flat_map(move |row| {
            places[inner].iter().map(move |column| (batch * rows + row) * columns + column)
        })
    })
}
