//! Matrix products and convolutions, in the memory of their result.

use std::ops::Range;

use hushgate_circuit::{Bilinear, Operation};

use super::array::{Array, View};
use super::runner::{Gates, Runner};
use crate::{Goal, IntType, Op, Result};

/// With fewer results than this, several terms of each are multiplied at once to fill the lanes.
const FEW_RESULTS: usize = 128;
const STRIP_LANES: usize = 1024;
/// Beyond this width, storing a sum costs nothing beside the product.
const WORD_BITS: usize = 128;
/// Where depth is the goal, a strip's factors have about this many bits, and its products are summed
/// as a tree. Strips still follow each other, which bounds the memory.
const SHALLOW_STRIP_BITS: usize = 1 << 19;
/// Roughly the ANDs for each bit of a prefix adder.
const SHALLOW_ADDER: usize = 4;

/// Where the factors of each term of each result lie.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    shape: Bilinear,
    /// The elements of each right factor of the batch.
    right_len: usize,
}

impl Layout {
    pub(super) fn new(shape: Bilinear) -> Self {
        Self { shape, right_len: shape.lens()[1] / shape.sizes[0].max(1) }
    }

    pub(super) fn left(&self, result: usize, term: usize) -> usize {
        let [_, _, inner, columns] = self.shape.sizes;
        result / columns * inner + term
    }

    pub(super) fn right(&self, result: usize, term: usize) -> usize {
        let [_, rows, _, columns] = self.shape.sizes;
        result / (rows * columns) * self.right_len
            + self.shape.term_offset(term)
            + self.shape.column_offset(result % columns)
    }

    /// Counted through the whole batch.
    fn column(&self, result: usize) -> usize {
        let [_, rows, _, columns] = self.shape.sizes;
        result / (rows * columns) * columns + result % columns
    }
}

/// An array, and its element for a result and a term.
type Source<'a, W> = (&'a View<'a, W>, &'a dyn Fn(usize, usize) -> usize);

impl<G: Gates> Runner<'_, G> {
    /// Works modulo the width of `ty`.
    pub(super) fn matmul(
        &mut self,
        left: &View<'_, G::Wire>,
        right: &View<'_, G::Wire>,
        shape: Bilinear,
        ty: IntType,
    ) -> Result<Array<G::Wire>> {
        if self.cache.has_array
            && let Some(product) = self.matmul_in_tiles([left, right], shape, ty)?
        {
            return Ok(product);
        }
        let ([batch, rows, inner, columns], at) = (shape.sizes, &Layout::new(shape));
        let len = batch * rows * columns;
        let is_paired = inner > 1 && pairing_pays(left, right, shape.sizes, ty, self.cache.goal);
        let pairs = if is_paired { inner / 2 } else { 0 };
        let mut total = self.apply(Op::Convert, &[View::public(0)], len, ty)?;
        if pairs > 0 {
            // Winograd, "A New Algorithm for Inner Product" (1968): for two terms of a result,
            // a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1, and the last two products serve
            // a whole row and a whole column.
            let a = |half| move |result, pair| at.left(result, 2 * pair + half);
            let b = |half| move |result, pair| at.right(result, 2 * pair + half);
            let in_row = |half| move |row, pair| a(half)(row * columns, pair);
            let first_of = |column: usize| column / columns * rows * columns + column % columns;
            let in_column = |half| move |column, pair| b(half)(first_of(column), pair);
            let [of_rows, of_columns] = [batch * rows, batch * columns]
                .map(|len| self.apply(Op::Convert, &[View::public(0)], len, ty));
            let of_rows = self.add_products(
                of_rows?,
                [&[(left, &in_row(0))], &[(left, &in_row(1))]],
                0..pairs,
                ty,
            )?;
            let of_columns = self.add_products(
                of_columns?,
                [&[(right, &in_column(0))], &[(right, &in_column(1))]],
                0..pairs,
                ty,
            )?;
            let [of_rows, of_columns] = [
                self.apply(Op::Negate, &[of_rows.view()], batch * rows, ty)?,
                self.apply(Op::Negate, &[of_columns.view()], batch * columns, ty)?,
            ];
            let (of_rows, of_columns) = (of_rows.view(), of_columns.view());
            let corrections = [
                of_rows.pick((0..len).map(|result| result / columns)),
                of_columns.pick((0..len).map(|result| at.column(result))),
            ];
            total = self.apply(Op::Add, &corrections, len, ty)?;
            total = self.add_products(
                total,
                [&[(left, &a(0)), (right, &b(1))], &[(left, &a(1)), (right, &b(0))]],
                0..pairs,
                ty,
            )?;
        }
        let (a, b) = (|result, term| at.left(result, term), |result, term| at.right(result, term));
        self.add_products(total, [&[(left, &a)], &[(right, &b)]], 2 * pairs..inner, ty)
    }

    /// Adds to each element of `total` a product for each of `terms`. A factor is a sum of sources.
    fn add_products(
        &mut self,
        mut total: Array<G::Wire>,
        factors: [&[Source<'_, G::Wire>]; 2],
        terms: Range<usize>,
        ty: IntType,
    ) -> Result<Array<G::Wire>> {
        let len = total.view().len;
        let factor_bits: usize = factors.iter().map(|sources| sources[0].0.live.bits.max(4)).sum();
        let strip = match self.cache.goal {
            Goal::Depth => (SHALLOW_STRIP_BITS / factor_bits / len).max(1),
            Goal::Ands if len < FEW_RESULTS => STRIP_LANES / len,
            Goal::Ands => 1,
        };
        for first in terms.clone().step_by(strip) {
            let terms = first..terms.end.min(first + strip);
            let lanes =
                || (0..len).flat_map(|result| terms.clone().map(move |term| (result, term)));
            let parts = factors.map(|sources| {
                let picked = sources.iter().map(|(array, place)| {
                    array.pick(lanes().map(|(result, term)| place(result, term)))
                });
                picked.collect::<Vec<_>>()
            });
            if terms.len() == 1
                && let Some(next) = self.add_product_of_sums(&parts, &total.view(), ty)?
            {
                total = next;
                continue;
            }
            let mut sum = |parts: &[View<'_, G::Wire>]| {
                (parts.len() > 1)
                    .then(|| self.apply(Op::Add, parts, len * terms.len(), ty))
                    .transpose()
            };
            let sums = [sum(&parts[0])?, sum(&parts[1])?];
            let [a, b] = [0, 1].map(|side| {
                sums[side].as_ref().map_or_else(|| parts[side][0].clone(), Array::view)
            });
            total = if terms.len() == 1 {
                self.apply(Op::MultiplyAdd, &[a, b, total.view()], len, ty)?
            } else {
                let products = self.apply(Op::Multiply, &[a, b], len * terms.len(), ty)?;
                let sums = self.reduce(Op::Add, &products.view(), len, ty)?;
                self.apply(Op::Add, &[total.view(), sums.view()], len, ty)?
            };
        }
        Ok(total)
    }

    /// What two additions and [`Op::MultiplyAdd`] give, or `None` unless all operands are secret words.
    fn add_product_of_sums(
        &mut self,
        factors: &[Vec<View<'_, G::Wire>>; 2],
        total: &View<'_, G::Wire>,
        ty: IntType,
    ) -> Result<Option<Array<G::Wire>>> {
        let ([a, b], [c, d]) = (&factors[0][..], &factors[1][..]) else { return Ok(None) };
        let terms = [a, b, c, d, total];
        if ty.bits > WORD_BITS || terms.iter().any(|term| term.known(0).is_some()) {
            return Ok(None);
        }
        let [x, y] =
            [[a, b], [c, d]].map(|[a, b]| Op::Add.bounds(&[&a.bounds, &b.bounds], ty).wrapped(ty));
        let bounds = Op::MultiplyAdd.bounds(&[&x, &y, &total.bounds], ty).wrapped(ty);
        let circuit = self.cache.get(Operation::ProductOfSums {
            terms: terms.map(|term| term.live),
            sums: [x.live_type(), y.live_type()],
            bits: bounds.live_type().bits,
        });
        let wires = self.run(&circuit, &terms.map(View::column), total.len)?.remove(0);
        Ok(Some(Array { wires, bounds }))
    }
}

/// Pairing halves the products, but widens both factors to the wider one and a bit.
fn pairing_pays<W>(
    left: &View<'_, W>,
    right: &View<'_, W>,
    [_, rows, _, columns]: [usize; 4],
    ty: IntType,
    goal: Goal,
) -> bool {
    let product = |a: usize, b: usize| {
        (0..a.min(ty.bits)).map(|row| b.min(ty.bits - row)).sum::<usize>() + ty.bits
    };
    let (a, b) = (left.live.bits, right.live.bits);
    let sum = Op::Add.bounds(&[&left.bounds, &right.bounds], ty).wrapped(ty).live_type().bits;
    let each = product(sum, sum) + 2 * sum * if goal == Goal::Depth { SHALLOW_ADDER } else { 1 };
    let is_secret = left.known(0).is_none() && right.known(0).is_none();
    is_secret
        && rows * columns * each + rows * product(a, a) + columns * product(b, b)
            < rows * columns * 2 * product(a, b) * 9 / 10
}
