//! Whole sessions under `auto`: steps in the clear at their owner, and conversions between domains.

use std::thread;

use hushgate::{
    FloatOp, FloatType, IntType, Ints, Kernel, Listener, Network, Op, Options, Result, Secret,
    Session, Target,
};
use hushgate_crypto::tracking;

use crate::parties::{HOUR, assert_tracked, secrets};

const LEN: usize = 13;
const TYPES: [IntType; 2] = [IntType::signed(16), IntType::unsigned(64)];

pub(crate) fn at_home(kernel: Kernel) {
    meet(kernel, None, |s| {
        let mut results = Vec::new();
        for ty in TYPES {
            let [a, b] = [input(s, 0, ty)?, input(s, 0, ty)?];
            results.extend(steps(s, &a, &b, ty)?);
            // These run their circuits in the clear.
            results.push(s.apply(Op::FloorDivide, vec![(&a).into(), (&b).into()], ty)?);
            if ty.bits == 64 {
                let sum = Op::Float(FloatOp::Add, FloatType::Double);
                results.push(s.apply(sum, vec![a.into(), b.into()], ty)?);
            }
        }
        Ok(results)
    });
}

/// Each seed draws other domains for the steps.
pub(crate) fn across_domains(kernel: Kernel) {
    for seed in 0..2 {
        meet(kernel, Some(seed), |s| {
            let [a, b] = [input(s, 0, TYPES[0])?, input(s, 1, TYPES[0])?];
            let sum = s.apply(Op::Add, vec![(&a).into(), b.into()], TYPES[0])?;
            let other = s.apply(Op::Xor, vec![(&sum).into(), a.into()], TYPES[0])?;
            steps(s, &sum, &other, TYPES[0])
        });
    }
}

fn steps(s: &mut Session, a: &Secret, b: &Secret, ty: IntType) -> Result<Vec<Secret>> {
    let mut results = Vec::new();
    for op in [Op::Add, Op::Multiply, Op::And, Op::Minimum, Op::Maximum] {
        results.push(s.apply(op, vec![a.into(), b.into()], ty)?);
    }
    for op in [Op::Less, Op::LessEqual, Op::Equal, Op::NotEqual] {
        let truth = s.apply(op, vec![a.into(), b.into()], IntType::BOOL)?;
        results.push(s.apply(Op::Select, vec![truth.into(), a.into(), b.into()], ty)?);
    }
    results.push(s.apply(Op::ShiftRight, vec![a.into(), 3.into()], ty)?);
    results.push(s.reduce(Op::Maximum, a.into(), 1, ty)?);
    results.push(s.sort(a.into(), 1, ty)?);
    Ok(results)
}

fn input(s: &mut Session, owner: usize, ty: IntType) -> Result<Secret> {
    let own = Ints::from_le_bytes(ty, &secrets(LEN * Ints::stride(ty)))?;
    s.input(owner, ty, Some(LEN), Some(&own))
}

/// Party 1 gets what `program` returns.
fn meet(
    kernel: Kernel,
    plan_seed: Option<u64>,
    program: impl Fn(&mut Session) -> Result<Vec<Secret>> + Sync,
) {
    let mut options = Options::default();
    (options.kernel, options.plan_seed, options.network) = (kernel, plan_seed, Network::Fast);
    (options.threads, options.wait, options.timeout) = (1, HOUR, HOUR);
    let play = |session: Result<Session>| -> Result<()> {
        let s = &mut session?;
        tracking::conceal_randomness();
        let results = program(s)?;
        s.reveal(&results, &[1])?
            .iter()
            .flatten()
            .for_each(|ints| assert_tracked(ints.as_le_bytes()));
        s.close()
    };
    let address = "127.0.0.1:0".parse().expect("it is an address");
    let listener =
        Listener::open(&address, None, None, options.clone()).expect("loopback has a port");
    let target = Target::Insecure(listener.invite().parse().expect("it is an address"));
    thread::scope(|scope| {
        scope.spawn(|| play(listener.accept()).expect("both are honest"));
        scope.spawn(|| play(hushgate::connect(&target, options)).expect("both are honest"));
    });
}
