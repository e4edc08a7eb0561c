//! Lowers a word-level operation to a netlist.

use num_bigint::BigInt;

use crate::library::Dot;
use crate::word::{self, Columns, Word};
use crate::{Bit, Builder, Goal, IntType, Netlist, Op, float};

/// An operand as lowering sees it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Term {
    /// An input port of this live type.
    Secret(IntType),
    /// A value that folds into the gates.
    Public(BigInt),
}

/// All that decides a netlist, so that equal operations can share one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    /// The low `bits` bits of `op`'s result.
    Apply {
        /// What to compute.
        op: Op,
        /// Each secret one is an input port.
        terms: Vec<Term>,
        /// The width of the output port.
        bits: usize,
    },
    /// `(a + b) (c + d) + total`, in one netlist so that the sums are never stored.
    ProductOfSums {
        /// The types of the five inputs, in that order.
        terms: [IntType; 5],
        /// What the two sums wrap into.
        sums: [IntType; 2],
        /// The width of the output port.
        bits: usize,
    },
    /// Two values in, the lesser and the greater out.
    CompareSwap(IntType),
    /// One limb of a product that is too wide for one netlist, by Horner's rule. It takes
    /// `(total, queue, factor)`, and moves `limb` bits from the top of `queue` into `total`.
    MultiplyLimb {
        /// The types of the three inputs. The outputs are the next `total` and `queue`.
        types: [IntType; 3],
        /// The bits to consume.
        limb: usize,
    },
    /// One limb of a long division. It takes `(remainder, queue, divisor)`; `limb` bits of the
    /// dividend leave the top of `queue`, and as many of the quotient enter at its bottom.
    DivideLimb {
        /// The types of the three inputs. The outputs are the next `remainder` and `queue`.
        types: [IntType; 3],
        /// The bits to consume.
        limb: usize,
    },
    /// What the multiply-accumulate array garbles.
    Dot(Dot),
}

impl Operation {
    /// Builds the netlist. It computes the same under either goal.
    pub fn lower(&self, goal: Goal) -> Netlist {
        let mut b = Builder::new(goal);
        let mut ports = 0..;
        let mut input = |b: &mut Builder, ty: IntType| {
            Word::new(b.input(format!("in{}", ports.next().unwrap_or(0)), ty.bits), ty.signed)
        };
        let outputs = match self {
            Self::Apply { op, terms, bits } => {
                let words: Vec<Word> = terms
                    .iter()
                    .map(|term| match term {
                        Term::Secret(ty) => input(&mut b, *ty),
                        Term::Public(value) => Word::constant(value),
                    })
                    .collect();
                vec![apply(&mut b, *op, &words, *bits).low_bits(*bits)]
            }
            Self::ProductOfSums { terms, sums, bits } => {
                let words = terms.map(|ty| input(&mut b, ty));
                let [x, y] = [0, 1].map(|side| {
                    let IntType { bits, signed } = sums[side];
                    let sum = apply(&mut b, Op::Add, &words[2 * side..][..2], bits);
                    Word::new(sum.low_bits(bits), signed)
                });
                vec![word::multiply_add(&mut b, &x, &y, &words[4], *bits).low_bits(*bits)]
            }
            Self::CompareSwap(ty) => {
                let (x, y) = (input(&mut b, *ty), input(&mut b, *ty));
                word::compare_swap(&mut b, &x, &y).into()
            }
            Self::MultiplyLimb { types, limb } => {
                let [total, queue, factor] = types.map(|ty| input(&mut b, ty));
                let (top, rest) = pop(&queue, *limb);
                let raised = |bits: &[Bit]| [&vec![Bit::FALSE; *limb], bits].concat();
                let (width, total) = (total.width(), Word::new(raised(total.bits()), false));
                let sum = word::multiply_add(&mut b, &factor, &top, &total, width);
                vec![sum.low_bits(width), raised(rest)]
            }
            Self::DivideLimb { types, limb } => {
                let [remainder, queue, divisor] = types.map(|ty| input(&mut b, ty));
                let (top, rest) = pop(&queue, *limb);
                let division =
                    word::long_division(&mut b, remainder.bits(), top.bits(), divisor.bits());
                vec![division.remainder, [&division.quotient, rest].concat()]
            }
            Self::Dot(dot) => {
                let mut bits = |width| input(&mut b, IntType::signed(width)).bits().to_vec();
                let sum = bits(dot.sum_bits());
                let factors: Vec<_> = (0..2 * dot.terms).map(|_| bits(dot.bits)).collect();
                vec![dot.build(&mut b, sum, &factors)]
            }
        };
        for (index, bits) in outputs.iter().enumerate() {
            b.output(format!("out{index}"), bits);
        }
        b.finish()
    }
}

/// The top `limb` bits of `queue`, and those below.
fn pop(queue: &Word, limb: usize) -> (Word, &[Bit]) {
    let (rest, top) = queue.bits().split_at(queue.width() - limb);
    (Word::new(top.to_vec(), false), rest)
}

/// A word whose low `bits` bits are those of the exact result.
fn apply(b: &mut Builder, op: Op, words: &[Word], bits: usize) -> Word {
    let sum = |b: &mut Builder, fill: &dyn Fn(&mut Columns)| {
        let mut columns = Columns::new(bits);
        fill(&mut columns);
        columns.total(b)
    };
    match (op, words) {
        (Op::Convert, [x]) | (Op::Index, [x, _]) => x.clone(),
        (Op::Add, all) => sum(b, &|columns| all.iter().for_each(|x| columns.add(x, 0))),
        (Op::Subtract, [x, y]) => sum(b, &|columns| {
            columns.add(x, 0);
            columns.subtract(y, 0);
        }),
        (Op::Negate, [x]) => sum(b, &|columns| columns.subtract(x, 0)),
        (Op::Absolute, [x]) => word::negate_if(b, x, x.sign(), bits),
        (Op::Multiply, [x, y]) => word::multiply(b, x, y, bits),
        (Op::Square, [x]) => word::multiply(b, x, x, bits),
        (Op::MultiplyAdd, [x, y, z]) => word::multiply_add(b, x, y, z, bits),
        (Op::FloorDivide, [x, y]) => word::quotient(b, x, y, bits),
        (Op::Remainder, [x, y]) => word::remainder(b, x, y, bits),
        (Op::And, [x, y]) => word::bitwise(b, x, y, Builder::and),
        (Op::Or, [x, y]) => word::bitwise(b, x, y, Builder::or),
        (Op::Xor, [x, y]) => word::bitwise(b, x, y, Builder::xor),
        (Op::Not, [x]) => word::bitwise(b, x, &Word::constant(&(-1).into()), Builder::xor),
        (Op::ShiftLeft, [x, y]) => word::shift_left(b, x, y, bits),
        (Op::ShiftRight, [x, y]) => word::shift_right(b, x, y),
        (Op::Less, [x, y]) => word::less(b, x, y).into(),
        (Op::LessEqual, [x, y]) => (!word::less(b, y, x)).into(),
        (Op::Equal, [x, y]) => (!word::differ(b, x, y)).into(),
        (Op::NotEqual, [x, y]) => word::differ(b, x, y).into(),
        (Op::Minimum | Op::Maximum, [x, y]) => {
            let less = word::less(b, x, y);
            if op == Op::Minimum {
                word::select(b, less, x, y)
            } else {
                word::select(b, less, y, x)
            }
        }
        (Op::Select, [condition, yes, no]) => {
            let condition = b.any(condition.bits());
            word::select(b, condition, yes, no)
        }
        (Op::SquareRoot, [x]) => word::floor_root(b, x),
        (Op::CountOnes, [x]) => word::count_ones(b, x),
        (Op::BitLength, [x]) => word::bit_length(b, x),
        (Op::Float(op, ty), _) => float::apply(b, op, ty.format(), words, bits),
        _ => panic!("{op:?} does not take {} operands", words.len()),
    }
}
