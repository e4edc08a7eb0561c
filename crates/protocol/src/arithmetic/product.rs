//! Sums of products. Each party multiplies its own words, and each pair shares its cross terms.

use hushgate_circuit::Bilinear;
use hushgate_net::{Mesh, Result};

use super::{Arithmetic, Factor, Holder, Method, Words, check, check_ring};
use crate::allocate;

/// Whether party `left`'s words of the left factor meet another party's, `right`, of the right one.
pub(super) fn is_cross_term(holders: [Holder; 2], [left, right]: [usize; 2]) -> bool {
    left != right && holders[0].includes(left) && holders[1].includes(right)
}

impl Arithmetic<'_> {
    /// Shares modulo `2^ring` of the product of `factors`, the left and the right one of `shape`.
    pub fn product(
        &mut self,
        mesh: &mut Mesh,
        shape: &Bilinear,
        factors: [Factor<'_>; 2],
        ring: usize,
        method: Method,
    ) -> Result<Words> {
        check_ring(ring)?;
        let lens = shape.lens();
        for (Factor { words, holder, .. }, len) in factors.iter().zip(lens) {
            check(
                (0..mesh.parties()).any(|party| holder.includes(party)),
                "a holder of each factor",
            )?;
            let len = if holder.includes(mesh.party) { len } else { 0 };
            check(words.len() == len, "factors that fit the shape, at their holders alone")?;
        }
        let mut sums = allocate(lens[2])?;
        if lens.contains(&0) {
            return Ok(sums);
        }
        match method {
            Method::Transfers => {
                self.add_cross_terms_by_transfers(mesh, shape, factors, ring, &mut sums)?
            }
            Method::Rlwe => {
                self.add_cross_terms_by_encryption(mesh, shape, factors, ring, &mut sums)?
            }
        }
        if factors.iter().all(|factor| factor.holder.includes(mesh.party)) {
            self.add_own_product(shape, [factors[0].words, factors[1].words], &mut sums);
        }
        Ok(sums)
    }

    /// [`Bilinear::add_product`], on this party's instruction set.
    pub fn add_own_product(&self, shape: &Bilinear, [left, right]: [&[u64]; 2], sums: &mut [u64]) {
        self.group.tuning.kernel.vectorise(
            #[inline(always)]
            || shape.add_product(left, right, sums),
        );
    }
}
