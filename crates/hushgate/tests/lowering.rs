//! Parties compare their versions and their steps, never the gates that they make of those steps.
//! Two that lowered differently under one version would misread each other's tables.

use std::thread;

use blake3::Hasher;
use hushgate::{FloatOp, FloatType, IntType, Ints, Op, Options, Protocol, Result, Session, Target};
use hushgate_circuit::{Circuit, Goal, Operation, Term};

/// The number after the slash in `VERSION`, and the digest of the lowering that it stands for.
const PINNED: (u32, &str) = (9, "15168244f1f4fa0183a63488c28f5df3");

fn revision() -> u32 {
    let source = include_str!("../src/hello.rs");
    let line = source.lines().find(|line| line.contains("const VERSION")).unwrap();
    line.split(['/', '"']).find_map(|part| part.parse().ok()).expect("VERSION ends in /NUMBER")
}

fn operations() -> Vec<Operation> {
    let (unsigned, signed) = (IntType::unsigned, IntType::signed);
    let mut all = Vec::new();
    for ty in [IntType::BOOL, unsigned(8), signed(13), unsigned(32), signed(64), unsigned(130)] {
        let (own, other) = (Term::Secret(ty), Term::Secret(signed(5)));
        let seconds = [own.clone(), other, Term::Public(10.into()), Term::Public((-7).into())];
        for (op, _) in Op::ALL {
            for count in (1..=3).filter(|count| op.takes(*count)) {
                for (second, bits) in seconds.iter().flat_map(|x| [(x, ty.bits), (x, 2 * ty.bits)])
                {
                    let terms = [own.clone(), second.clone(), own.clone()][..count].to_vec();
                    all.push(Operation::Apply { op, terms, bits });
                }
            }
        }
        all.push(Operation::CompareSwap(ty));
    }
    for (float, bits) in FloatType::ALL.into_iter().zip([16, 32, 64]) {
        for op in FloatOp::ALL.map(|op| Op::Float(op, float)) {
            let count = if op.takes(1) { 1 } else { 2 };
            let is_scaled =
                matches!(op, Op::Float(FloatOp::Scale | FloatOp::Truncate | FloatOp::Nearest, _));
            let second = Term::Secret(if is_scaled { signed(5) } else { unsigned(bits) });
            let terms = [Term::Secret(unsigned(bits)), second][..count].to_vec();
            all.push(Operation::Apply { op, terms, bits });
        }
    }
    let (types, limb) = ([unsigned(40); 3], 8);
    all.extend([Operation::MultiplyLimb { types, limb }, Operation::DivideLimb { types, limb }]);
    all
}

/// Tapes, not netlists: the schedule orders the tables, and the slots set the size of a group.
fn hash_tapes(hasher: &mut Hasher, operation: &Operation) {
    let [small, shallow] =
        [Goal::Ands, Goal::Depth].map(|goal| Circuit::from(operation.lower(goal)));
    for tape in [small.tape(), small.level_tape(), shallow.shallow_tape()] {
        let mut numbers = [&[tape.slots() as u32], tape.outputs()].concat();
        for (xors, ands) in tape.layers() {
            numbers.extend([xors.len() as u32, ands.len() as u32]);
            numbers.extend(xors.iter().chain(ands).flat_map(|gate| [gate.a, gate.b, gate.out]));
        }
        hasher.update(&Vec::from_iter(numbers.into_iter().flat_map(u32::to_le_bytes)));
    }
}

/// The AND gates after each step that is made of several circuits. A session shows no more of them.
fn staged_costs(s: &mut Session) -> Result<Vec<u64>> {
    let (word, wide) = (IntType::signed(32), IntType::signed(1100));
    let mut input = |ty, len| s.input(0, ty, Some(len), Some(&Ints::new(ty, vec![0; len])?));
    let (x, y) = (&input(IntType::signed(9), 150)?, &input(wide, 1)?);
    let root = &input(IntType::unsigned(2100), 1)?;
    let public = &s.constant(&Ints::new(word, (0..150).map(|n| n % 7))?)?;
    let steps: [&dyn Fn(&mut Session) -> Result<_>; 11] = [
        &|s| s.power(x.into(), 5, word),
        &|s| s.accumulate(Op::Add, x.into(), 2, word),
        &|s| s.apply(Op::Multiply, vec![x.into(), public.into()], word),
        &|s| s.apply(Op::SquareRoot, vec![root.into()], wide),
        &|s| s.reduce(Op::Add, x.into(), 2, word),
        &|s| s.reduce(Op::Maximum, x.into(), 2, word),
        &|s| s.matmul(x.into(), x.into(), [1, 2, 75, 2], word),
        &|s| s.matmul(x.into(), x.into(), [1, 15, 10, 15], word),
        &|s| s.sort(x.into(), 2, word),
        &|s| s.apply(Op::Multiply, vec![y.into(), y.into()], wide),
        &|s| s.apply(Op::Remainder, vec![y.into(), y.into()], wide),
    ];
    let mut costs = Vec::new();
    for step in steps {
        let result = step(s)?;
        s.reveal(&[result], &[0])?;
        costs.push(s.stats().and_gates);
    }
    s.close().map(|()| costs)
}

#[test]
fn the_lowering_changes_only_with_the_version() -> Result<()> {
    let mut hasher = Hasher::new();
    for operation in operations() {
        hash_tapes(&mut hasher, &operation);
    }
    let mut options = Options::default();
    options.protocol = Protocol::Plain;
    let listener = hushgate::listen("127.0.0.1:0", options.clone())?;
    let target = Target::Invite(listener.invite().parse()?);
    let guest = thread::spawn(move || staged_costs(&mut hushgate::connect(&target, options)?));
    for cost in staged_costs(&mut listener.accept()?)? {
        hasher.update(&cost.to_le_bytes());
    }
    guest.join().unwrap()?;

    // The new digest is shown only under a new version, so that pinning it is not the easy way out.
    let found = (revision(), &hasher.finalize().to_hex()[..32]);
    assert!(found.0 == PINNED.0, "VERSION is new: set PINNED to {found:?}");
    assert!(found.1 == PINNED.1, "the lowering changed: raise VERSION in src/hello.rs, and rerun");
    Ok(())
}
