//! Runs the protocols under Valgrind's memcheck, with every input and all randomness marked as
//! undefined, so that it reports any branch or address that depends on one.
//!
//! `cargo run --release -p hushgate-constant-time [PART]` runs the cases whose names contain `PART`.
//! It needs x86-64 and `valgrind`, which hides VAES and AVX-512 from the program.

mod circuits;
mod mixed;
mod parties;
mod primitives;
mod shares;
mod transfers;

use std::ops::RangeInclusive;
use std::process::{Command, ExitCode};

use hushgate_crypto::simd::lanes::LaneKernel;
use hushgate_crypto::{Kernel, tracking};

/// A name, the reports that are right, and the work.
type Case<K> = (&'static str, RangeInclusive<usize>, fn(K));

const NONE: RangeInclusive<usize> = 0..=0;
const SOME: RangeInclusive<usize> = 1..=usize::MAX;

const CASES: &[Case<Kernel>] = &[
    ("control: a branch on an offset", SOME, primitives::leak_by_branch),
    ("control: an address from a hash", SOME, primitives::leak_by_address),
    ("hash", NONE, primitives::hash),
    ("GF(2^128)", NONE, primitives::field),
    ("equality test", NONE, primitives::equality),
    ("half-gates", NONE, circuits::half_gates),
    ("three-halves", NONE, circuits::three_halves),
    // The garbler branches on whether the returned labels are right, which the evaluator then sees.
    ("yao's output to the garbler", 0..=1, circuits::output_to_garbler),
    ("SoftSpoken", NONE, transfers::softspoken),
    ("Ferret", NONE, transfers::ferret),
    ("VOLE", NONE, transfers::vole),
    ("malicious", NONE, circuits::malicious),
    ("gmw", NONE, circuits::gmw),
    ("bmr", NONE, circuits::bmr),
    ("shares", NONE, shares::arithmetic),
    ("auto, at home", NONE, mixed::at_home),
    ("auto, across domains", NONE, mixed::across_domains),
];

const LANE_CASES: &[Case<LaneKernel>] = &[("RLWE", NONE, shares::encryption)];

fn main() -> ExitCode {
    if tracking::reports().is_none() {
        return start_under_valgrind();
    }
    tracking::conceal_randomness();
    let wanted = std::env::args().nth(1).unwrap_or_default();
    let verdicts = [
        check(CASES, Kernel::available(), &wanted),
        check(LANE_CASES, LaneKernel::available(), &wanted),
    ];
    let verdicts = verdicts.concat();
    if verdicts.is_empty() || verdicts.contains(&false) {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}

/// Whether each wanted case has the right reports, on each kernel.
fn check<K: Copy + std::fmt::Debug>(cases: &[Case<K>], kernels: &[K], wanted: &str) -> Vec<bool> {
    let (count, mut verdicts) = (|| tracking::reports().expect("Valgrind runs"), Vec::new());
    for (name, right, work) in cases.iter().filter(|case| case.0.contains(wanted)) {
        for kernel in kernels {
            let before = count();
            work(*kernel);
            let reports = count() - before;
            verdicts.push(right.contains(&reports));
            let verdict = if right.contains(&reports) { "ok" } else { "FAILED" };
            println!("{verdict:6} {name} on {kernel:?}: {reports} reports");
        }
    }
    verdicts
}

fn start_under_valgrind() -> ExitCode {
    if !cfg!(target_arch = "x86_64") || cfg!(debug_assertions) {
        eprintln!("this check needs x86-64 and `--release`: a test for overflow is a branch");
        return ExitCode::FAILURE;
    }
    let status = Command::new("valgrind")
        .args(["--quiet", "--error-limit=no", "--leak-check=no", "--fair-sched=try"])
        .arg(concat!("--suppressions=", env!("CARGO_MANIFEST_DIR"), "/harmless.supp"))
        .arg(std::env::current_exe().expect("a program has a path"))
        .args(std::env::args().skip(1))
        .status();
    match status {
        Ok(status) if status.success() => ExitCode::SUCCESS,
        Ok(_) => ExitCode::FAILURE,
        Err(cause) => {
            eprintln!("`valgrind` cannot be started: {cause}");
            ExitCode::FAILURE
        }
    }
}
