//! The netlist of the multiply-accumulate array. `hw/array/hg_array.sv` garbles these very ANDs, in
//! this order and with these operands, so any change is a change of hardware.

use crate::{Bit, Builder, Netlist};

/// A sum plus some products of signed factors. Its inputs are the sum, and then each term's two.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dot {
    /// Of a factor: one of [`Dot::WIDTHS`].
    pub bits: usize,
    /// From 1 to [`Dot::MOST_TERMS`].
    pub terms: usize,
    /// Whether a negative result becomes 0.
    pub relu: bool,
}

impl Dot {
    /// The widths that factors may have.
    pub const WIDTHS: [usize; 3] = [8, 16, 32];
    /// The lanes that one core works on.
    pub const LANES: usize = crate::Circuit::TILE;
    /// The most in one netlist.
    pub const MOST_TERMS: usize = 16;
    /// So many products never overflow the sum.
    pub const EXACT_TERMS: usize = 256;

    /// The sum wraps at this width.
    pub fn sum_bits(self) -> usize {
        2 * self.bits + 8
    }

    /// Those that have as many inputs as `netlist`, and factors as wide.
    pub fn with_ports_of(netlist: &Netlist) -> impl Iterator<Item = Self> {
        let (ports, terms) = (netlist.inputs(), netlist.inputs().len() / 2);
        let bits = ports.get(1).map_or(0, |port| port.width);
        let fits = Self::WIDTHS.contains(&bits) && terms <= Self::MOST_TERMS;
        [false, true].into_iter().filter(move |_| fits).map(move |relu| Self { bits, terms, relu })
    }

    /// `sum` plus the product of each pair of `factors`, at `bits^2 + sum_bits - 1` ANDs a term.
    pub(crate) fn build(
        self,
        b: &mut Builder,
        mut sum: Vec<Bit>,
        factors: &[Vec<Bit>],
    ) -> Vec<Bit> {
        for [x, y] in factors.as_chunks().0 {
            let negated = negated_product(b, x, y);
            let mut carry = Bit::TRUE;
            for (index, bit) in sum.iter_mut().enumerate() {
                (*bit, carry) = b.full_adder(*bit, !negated[index.min(negated.len() - 1)], carry);
            }
        }
        if self.relu {
            let is_kept = !sum[sum.len() - 1];
            sum.iter_mut().for_each(|bit| *bit = b.and(*bit, is_kept));
        }
        sum
    }
}

/// `-y` is `!y[0]` plus the digits `(1 - 2 y[j]) 2^(j-1)`, where the sign of `y` counts inverted.
fn negated_product(b: &mut Builder, x: &[Bit], y: &[Bit]) -> Vec<Bit> {
    let mut product: Vec<Bit> = x.iter().map(|bit| b.and(*bit, !y[0])).collect();
    for row in 1..y.len() {
        let subtract = if row == y.len() - 1 { !y[row] } else { y[row] };
        let (mut carry, mut sign) = (subtract, Bit::FALSE);
        for (bit, x) in product[row - 1..].iter_mut().zip(x) {
            let addend = b.xor(*x, subtract);
            let (left, right) = (b.xor(*bit, carry), b.xor(addend, carry));
            let both = b.and(left, right);
            (*bit, carry) = (b.xor(left, addend), b.xor(carry, both));
            sign = b.xor(*bit, both);
        }
        product.push(sign);
    }
    product
}
