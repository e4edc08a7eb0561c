//! Products of secret factors.
//!
//! The schoolbook pays two ANDs for each pair of bits: one to multiply them, one to add. With the
//! digits of one factor taken as +1 and -1, each row adds or subtracts the other, which halves
//! that. Those rows yield `z - x * y` more cheaply than `x * y`, so everything here computes that,
//! and `z + x * y` is `!(!z - x * y)`.

use super::bounded::Bounded;
use super::multiple::add_multiple;
use super::{Columns, Word};
use crate::{Bit, Bounds, Builder, Goal, IntType, Op};

/// Above this many secret bits in both factors, the schoolbook never wins.
const SCHOOLBOOK_BITS: usize = 6;
/// The widths of the narrower factor between which both rows and splitting are worth a try.
const SPLIT_FROM: usize = 18;
const ROWS_UP_TO: usize = 96;
/// From this width of the narrower factor, a far wider one is cut into pieces without a trial.
const LOPSIDED_SPLIT_FROM: usize = 36;

/// `x * y + z`, right modulo `2^width`. It costs less if a factor is public, or if both are the
/// same wires.
pub fn multiply_add(b: &mut Builder, x: &Word, y: &Word, z: &Word, width: usize) -> Word {
    let [x, y, z] = [x, y, z].map(|word| Bounded::of(word).cut(width));
    match (x.bounds.value(), y.bounds.value()) {
        (_, Some(factor)) => return add_multiple(b, &x, factor, &z, width),
        (Some(factor), _) => return add_multiple(b, &y, factor, &z, width),
        _ => {}
    }
    let secret_bits = |x: &Bounded| x.word.bits().iter().filter(|x| x.value().is_none()).count();
    let is_small = secret_bits(&x).min(secret_bits(&y)) <= SCHOOLBOOK_BITS;
    b.cheapest([false].into_iter().chain(is_small.then_some(true)), |b, by_schoolbook| {
        if !by_schoolbook {
            return subtract_product(b, &z.inverted(), &x, &y, width).inverted().word;
        }
        let mut sum = Columns::new(width);
        sum.add(&z.word, 0);
        sum.add_product(&x.word, &y.word);
        sum.total(b)
    })
}

/// `x * y`, right modulo `2^width`.
pub fn multiply(b: &mut Builder, x: &Word, y: &Word, width: usize) -> Word {
    multiply_add(b, x, y, &Bit::FALSE.into(), width)
}

/// A way to multiply `x` by a `y` that is no wider.
#[derive(Clone, Copy)]
enum Plan {
    /// A row for each bit of `y`, or of `x` if `swap`. `z` joins the first row, or else the result.
    Rows { swap: bool, z_first: bool },
    /// The same rows, all summed at once.
    Tree { swap: bool },
    /// Half the rows, for a square.
    Triangle,
    /// Three products of halves, cut at this bit.
    Karatsuba(usize),
    /// Two products, with `x` cut at this bit.
    Split(usize),
}

/// `z - x * y` modulo `2^width`, by whichever plan suits the goal best.
fn subtract_product(
    b: &mut Builder,
    z: &Bounded,
    x: &Bounded,
    y: &Bounded,
    width: usize,
) -> Bounded {
    let [z, x, y] = [z, x, y].map(|value| value.cut(width));
    let (x, y) = if x.width() < y.width() { (y, x) } else { (x, y) };
    let any = IntType::BOOL;
    let mut product = Op::Multiply.bounds(&[&x.bounds, &y.bounds], any);
    if is_square(&x, &y) {
        product.low = product.low.max(0.into());
    }
    let bounds = Op::Subtract.bounds(&[&z.bounds, &product], any);
    let width = width.min(bounds.live_type().bits);
    let plans = match b.goal() {
        Goal::Ands => plans(&z, &x, &y, width),
        // Splitting would put whole adders before and after the tree.
        Goal::Depth if is_square(&x, &y) => vec![Plan::Triangle],
        Goal::Depth if y.width() > ROWS_UP_TO => vec![Plan::Tree { swap: false }],
        Goal::Depth => vec![Plan::Tree { swap: false }, Plan::Tree { swap: true }],
    };
    let word = b.cheapest(plans, |b, plan| {
        let word = match plan {
            Plan::Rows { swap, z_first } => {
                let (x, y) = if swap { (&y, &x) } else { (&x, &y) };
                if z_first {
                    rows(b, &z, x, &y.word, width)
                } else {
                    let negated = rows(b, &Bounded::zero(), x, &y.word, width);
                    let negated =
                        Bounded::new(&negated, Op::Negate.bounds(&[&product], any), width);
                    Bounded::sum(b, &[&z, &negated], &[], width).word
                }
            }
            Plan::Tree { swap: false } => tree(b, &z.word, &x.word, &y.word, width),
            Plan::Tree { swap: true } => tree(b, &z.word, &y.word, &x.word, width),
            Plan::Triangle => triangle(b, &z.word, &x.word, width),
            Plan::Karatsuba(at) => karatsuba(b, &z, &x, &y, at, width).word,
            Plan::Split(at) => split(b, &z, &x, &y, at, width).word,
        };
        Word::new(word.low_bits(width), false)
    });
    Bounded::new(&word, bounds, width)
}

fn is_square(x: &Bounded, y: &Bounded) -> bool {
    x.word == y.word
}

/// The plans that may win. Each is built to be counted, so wide products get only one or two.
fn plans(z: &Bounded, x: &Bounded, y: &Bounded, width: usize) -> Vec<Plan> {
    let (long, short) = (x.width().min(width), y.width().min(width));
    let is_lopsided = long > 4 * short;
    let may_split = short >= if is_lopsided { LOPSIDED_SPLIT_FROM } else { SPLIT_FROM };
    let try_rows = short <= ROWS_UP_TO && !(is_lopsided && may_split);
    let mut plans = Vec::new();
    if try_rows && is_square(x, y) {
        plans.push(Plan::Triangle);
    } else if try_rows {
        for swap in [false, true] {
            // Swapped rows would each be as wide as `z`, which squares the cost.
            let is_hopeless = swap && is_lopsided && z.width() > ROWS_UP_TO.max(4 * short);
            plans.extend((!is_hopeless).then_some(Plan::Rows { swap, z_first: true }));
            plans.extend((!z.is_zero()).then_some(Plan::Rows { swap, z_first: false }));
        }
    }
    if !may_split {
        return plans;
    }
    if 3 * long > 4 * short {
        plans.push(Plan::Split(short * (long / short).div_ceil(2)));
    } else if 3 * width < 4 * long {
        // Karatsuba cannot skip the upper half of a product. It pays on a square that covers most
        // of the lower half, which leaves two small corners (Mulders 2000).
        plans.push(Plan::Split(width * 7 / 10));
    } else {
        plans.push(Plan::Karatsuba(long / 2));
        plans
            .extend((long % 2 == 1 && long <= ROWS_UP_TO).then_some(Plan::Karatsuba(long / 2 + 1)));
    }
    plans
}

/// `z - x * y` at one AND and three XORs for each pair of bits.
///
/// `-y` is `!y[0]` plus the digits `(1 - 2 y[j+1]) * 2^j`, where the sign of `y` counts inverted.
/// The running sum is held XORed with `x`, and so is each carry: a full adder's other two XORs
/// then cancel between one row and the next.
fn rows(b: &mut Builder, z: &Bounded, x: &Bounded, y: &Word, width: usize) -> Word {
    let x_or_zero = x.bounds.clone().union(Bounds::exactly(0.into()));
    let start = Op::Add.bounds(&[&z.bounds, &x_or_zero], IntType::BOOL).union(x_or_zero);
    let window = start.live_type().join(IntType::signed(1)).bits.min(width);
    let mut first = Columns::new(window);
    first.add(&z.word, 0);
    first.add_product(&x.word, &(!y.bit(0)).into());
    let first = first.total(b);

    let x = &x.word;
    let mut held: Vec<Bit> = (0..window).map(|i| b.xor(first.bit(i), x.bit(i))).collect();
    let steps: Vec<Bit> = (0..window).map(|i| b.xor(x.bit(i), x.bit(i + 1))).collect();
    let mut bits = Vec::with_capacity(width);
    for subtract in digits(y).take(width) {
        bits.push(held[0]);
        let mut carry = x.bit(0);
        for i in 0..window.min(width - bits.len()) {
            let operand = b.xor(held[i], subtract);
            let both = b.and(carry, operand);
            held[i] = b.xor(held[(i + 1).min(window - 1)], both);
            carry = b.xor(steps[i], both);
        }
    }
    bits.extend(held.iter().enumerate().map(|(i, bit)| b.xor(*bit, x.bit(i))));
    Word::new(bits, true)
}

/// `z - x * y` with the digits of [`rows`]. A row is `x` or `!x + 1`, so it takes no layer to make.
fn tree(b: &mut Builder, z: &Word, x: &Word, y: &Word, width: usize) -> Word {
    let mut sum = Columns::new(width);
    sum.add(z, 0);
    sum.add_product(x, &(!y.bit(0)).into());
    let x = Word::new(x.low_bits(x.magnitude_width() + 1), true);
    for (shift, subtract) in digits(y).enumerate() {
        sum.add_flipped(&x, subtract, shift);
        sum.add(&subtract.into(), shift);
    }
    sum.total(b)
}

/// Whether each digit of `-y` is -1.
fn digits(y: &Word) -> impl Iterator<Item = Bit> {
    (1..y.magnitude_width()).map(|j| y.bit(j)).chain([!y.sign()])
}

/// `z - x * x`, at one AND for each unordered pair of bits.
///
/// For `T(v) = v (v + 1)` and a bit `t`, `T(2v + t) = 4 T(v) - 2 (v ^ -t)`; and `x * x = T(x) - x`.
fn triangle(b: &mut Builder, z: &Word, x: &Word, width: usize) -> Word {
    let mut sum = Columns::new(width);
    sum.add(z, 0);
    sum.add(x, 0);
    for j in 0..x.magnitude_width() {
        let rest = (j + 1..=x.magnitude_width()).map(|i| x.bit(i)).collect();
        sum.add_flipped(&Word::new(rest, true), x.bit(j), 2 * j + 1);
    }
    sum.total(b)
}

/// With `B = 2^at`, `x y = (1 + B)(x0 y0 + B x1 y1) - B (x1 - x0)(y1 - y0)` (Karatsuba and Ofman
/// 1962). Factoring out `1 + B` saves half an addition (Bernstein, "Batch Binary Edwards", 2009).
fn karatsuba(
    b: &mut Builder,
    z: &Bounded,
    x: &Bounded,
    y: &Bounded,
    at: usize,
    width: usize,
) -> Bounded {
    let ((x0, x1), (y0, y1)) = (x.split(at), y.split(at));
    let (zero, upper) = (Bounded::zero(), width - at);
    let (lowest, carried) = subtract_product(b, &zero, &x0, &y0, width).split(at);
    let outer = subtract_product(b, &carried, &x1, &y1, upper);

    let dx = Bounded::sum(b, &[&x1], &[&x0], upper);
    let dy = if is_square(x, y) { dx.clone() } else { Bounded::sum(b, &[&y1], &[&y0], upper) };
    let middle = subtract_product(b, &zero, &dx, &dy, upper);

    // Two terms at a time: a third would keep a second carry alive up to the top column.
    let (low, z) = Bounded::sum(b, &[z, &lowest], &[], width).split(at);
    let high = Bounded::sum(b, &[&outer, &z], &[&middle], upper);
    Bounded::sum(b, &[&high, &outer.above(&lowest, at)], &[], upper).above(&low, at)
}

fn split(
    b: &mut Builder,
    z: &Bounded,
    x: &Bounded,
    y: &Bounded,
    at: usize,
    width: usize,
) -> Bounded {
    let (x0, x1) = x.split(at);
    if is_square(x, y) && 2 * at >= width {
        let (low, carried) = subtract_product(b, z, &x0, &x0, width).split(at + 1);
        return subtract_product(b, &carried, &x0, &x1, width - at - 1).above(&low, at + 1);
    }
    let (low, carried) = subtract_product(b, z, &x0, y, width).split(at);
    subtract_product(b, &carried, &x1, y, width - at).above(&low, at)
}
