//! Every operation's netlist and bounds against arithmetic on `i128`, and their AND counts.

use hushgate_circuit::*;
use num_bigint::BigInt;
use num_integer::Integer;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

fn exact(op: Op, x: &[i128]) -> i128 {
    let amount = || if (0..128).contains(&x[1]) { Some(x[1] as u32) } else { None };
    match op {
        Op::Convert | Op::Index => x[0],
        Op::Add => x.iter().sum(),
        Op::Subtract => x[0] - x[1],
        Op::Negate => -x[0],
        Op::Absolute => x[0].abs(),
        Op::Multiply => x[0].wrapping_mul(x[1]),
        Op::Square => x[0].wrapping_mul(x[0]),
        Op::MultiplyAdd => x[0].wrapping_mul(x[1]).wrapping_add(x[2]),
        Op::FloorDivide | Op::Remainder if x[1] == 0 => 0,
        Op::FloorDivide => Integer::div_floor(&x[0], &x[1]),
        Op::Remainder => x[0].mod_floor(&x[1]),
        Op::And => x[0] & x[1],
        Op::Or => x[0] | x[1],
        Op::Xor => x[0] ^ x[1],
        Op::Not => !x[0],
        Op::ShiftLeft => amount().map_or(0, |amount| x[0] << amount),
        Op::ShiftRight => x[0] >> amount().unwrap_or(127),
        Op::Less => (x[0] < x[1]).into(),
        Op::LessEqual => (x[0] <= x[1]).into(),
        Op::Equal => (x[0] == x[1]).into(),
        Op::NotEqual => (x[0] != x[1]).into(),
        Op::Minimum => x[0].min(x[1]),
        Op::Maximum => x[0].max(x[1]),
        Op::Select => x[if x[0] != 0 { 1 } else { 2 }],
        Op::SquareRoot => x[0].max(0).isqrt(),
        Op::CountOnes => x[0].abs().count_ones().into(),
        Op::BitLength => (128 - x[0].max(0).leading_zeros()).into(),
        _ => panic!("{op:?} has no oracle"),
    }
}

fn wrap(value: i128, ty: IntType) -> i128 {
    let unused = 128 - ty.bits;
    if ty.signed {
        value << unused >> unused
    } else {
        ((value as u128) << unused >> unused) as i128
    }
}

fn lower(op: Op, bounds: &[Bounds], ty: IntType, goal: Goal) -> (Circuit, Bounds) {
    let result = op.bounds(&bounds.iter().collect::<Vec<_>>(), ty).wrapped(ty);
    let term = |x: &Bounds| x.value().cloned().map_or(Term::Secret(x.live_type()), Term::Public);
    let terms = bounds.iter().map(term).collect();
    (Operation::Apply { op, terms, bits: result.live_type().bits }.lower(goal).into(), result)
}

/// Checks `op` on each case, under both goals and all schedules. A range of one value is a public
/// operand.
fn check(op: Op, ranges: &[(i128, i128)], ty: IntType, cases: &[Vec<i128>]) {
    let bounds: Vec<_> =
        ranges.iter().map(|&(low, high)| Bounds { low: low.into(), high: high.into() }).collect();
    let (circuit, result) = lower(op, &bounds, ty, Goal::Ands);
    let (shallow, _) = lower(op, &bounds, ty, Goal::Depth);
    let live = result.live_type();
    let secret = bounds.iter().enumerate().filter(|(_, x)| x.value().is_none());
    let arrays: Vec<(usize, Vec<u8>)> = secret
        .map(|(i, x)| {
            let width = x.live_type().bits;
            let bits =
                cases.iter().flat_map(|case| (0..width).map(move |bit| (case[i] >> bit) as u8 & 1));
            (width, bits.collect())
        })
        .collect();
    let inputs: Vec<_> = arrays
        .iter()
        .map(|(width, wires)| Column { wires, width: *width, rows: Rows::InOrder })
        .collect();
    for tape in [circuit.tape(), circuit.level_tape(), shallow.shallow_tape()] {
        let mut bits = vec![0; cases.len() * live.bits];
        let outputs = vec![Output { wires: &mut bits, width: live.bits }];
        simulate(tape, Lanes { range: 0..cases.len(), inputs: &inputs, outputs });
        for (case, bits) in cases.iter().zip(bits.chunks(live.bits)) {
            let got = wrap(bits.iter().rev().fold(0, |sum, bit| sum << 1 | i128::from(*bit)), live);
            assert_eq!(got, wrap(exact(op, case), ty), "{op:?} of {case:?} in {ranges:?} as {ty}");
            assert!(result.low <= BigInt::from(got) && BigInt::from(got) <= result.high);
        }
    }
}

fn arity(op: Op) -> usize {
    (1..=3).rev().find(|count| op.takes(*count)).unwrap()
}

fn product<T: Clone>(choices: &[Vec<T>]) -> Vec<Vec<T>> {
    choices.iter().fold(vec![vec![]], |all, choice| {
        let longer = |start: &Vec<T>, last: &T| [&start[..], std::slice::from_ref(last)].concat();
        all.iter().flat_map(|start| choice.iter().map(move |last| longer(start, last))).collect()
    })
}

#[test]
fn small_widths_hold_exhaustively() {
    let secret = [(0, 1), (-1, 0), (0, 7), (-4, 3), (0, 15), (-16, 15), (3, 9), (-7, -2)];
    let public = [0, 1, -1, 2, 3, 4, 7, 11, -4, -5].map(|value| (value, value));
    for (op, name) in Op::ALL {
        assert_eq!(op.name(), name);
        let ranges = if arity(op) < 3 {
            [&secret[..], &public].concat()
        } else {
            [&secret[..4], &public[..5]].concat()
        };
        for ranges in product(&vec![ranges; arity(op)]) {
            let values: Vec<Vec<i128>> =
                ranges.iter().map(|&(low, high)| (low..=high).collect()).collect();
            for ty in [
                IntType::BOOL,
                IntType::signed(1),
                IntType::unsigned(4),
                IntType::signed(5),
                IntType::signed(12),
            ] {
                check(op, &ranges, ty, &product(&values));
            }
        }
    }
}

#[test]
fn wide_operands_hold_on_random_and_edge_values() {
    let mut rng = StdRng::seed_from_u64(1);
    for (op, _) in Op::ALL.into_iter().cycle().take(30 * Op::ALL.len()) {
        let mut random_type = || IntType { bits: rng.random_range(1..=64), signed: rng.random() };
        let ty = random_type();
        let types: Vec<IntType> = (0..arity(op)).map(|_| random_type()).collect();
        let range = |ty: &IntType| (ty.min().try_into().unwrap(), ty.max().try_into().unwrap());
        let mut ranges: Vec<(i128, i128)> = types.iter().map(range).collect();
        if rng.random_ratio(1, 3) {
            let public = rng.random_range(0..ranges.len());
            let value = rng.random_range(ranges[public].0..=ranges[public].1);
            ranges[public] = (value, value);
        }
        let mut draw = |&(low, high): &(i128, i128)| {
            let any = rng.random_range(low..=high);
            let choices = [low, high, 0, -1, any, any >> rng.random_range(0..64)];
            choices[rng.random_range(0..choices.len())].clamp(low, high)
        };
        let cases: Vec<Vec<i128>> =
            (0..100).map(|_| ranges.iter().map(&mut draw).collect()).collect();
        check(op, &ranges, ty, &cases);
    }
}

#[test]
fn and_counts_are_pinned() {
    let count =
        |op, operands: &[Bounds], ty| lower(op, operands, ty, Goal::Ands).0.tape().and_gates();
    let of =
        |op, ty| count(op, &vec![Bounds::of(ty); if op == Op::Add { 2 } else { arity(op) }], ty);
    let (u32, i32, u64) = (IntType::unsigned(32), IntType::signed(32), IntType::unsigned(64));
    let counts = [
        of(Op::Add, u32),
        of(Op::Add, IntType::unsigned(1024)),
        of(Op::Subtract, i32),
        of(Op::Less, i32),
        of(Op::Equal, u32),
        of(Op::Minimum, i32),
        of(Op::Xor, u32),
        of(Op::Multiply, i32),
        of(Op::Multiply, u64),
        of(Op::FloorDivide, u32),
        of(Op::FloorDivide, u64),
        of(Op::FloorDivide, i32),
        of(Op::Remainder, u32),
        of(Op::ShiftRight, u32),
    ];
    assert_eq!(counts, [31, 1023, 31, 32, 31, 64, 0, 558, 2142, 589, 2205, 653, 652, 192]);

    assert_eq!(count(Op::Add, &vec![Bounds::of(IntType::BOOL); 160], u64), 158);
    let by = |op, value: i32| count(op, &[Bounds::of(i32), Bounds::exactly(value.into())], i32);
    assert_eq!([by(Op::Multiply, 8), by(Op::FloorDivide, 8), by(Op::ShiftLeft, 3)], [0, 0, 0]);
    assert_eq!(by(Op::Multiply, 255), 30);
    assert_eq!(Circuit::from(Operation::CompareSwap(u32).lower(Goal::Ands)).tape().and_gates(), 64);
}

#[test]
fn working_memory_follows_the_live_wires() {
    let u64 = IntType::unsigned(64);
    let (product, _) = lower(Op::Multiply, &[Bounds::of(u64), Bounds::of(u64)], u64, Goal::Ands);
    assert!(product.netlist().wires() > 8000);
    assert!(product.tape().slots() < 320, "{}", product.tape().slots());
}

#[test]
fn the_widest_multiply_add_by_a_bit_is_built_in_linear_work() {
    let terms = [65_536, 1, 65_536].map(|bits| Term::Secret(IntType::unsigned(bits))).into();
    let operation = Operation::Apply { op: Op::MultiplyAdd, terms, bits: 65_536 };
    assert!(Circuit::from(operation.lower(Goal::Ands)).tape().and_gates() < 2 * 65_536);
}
