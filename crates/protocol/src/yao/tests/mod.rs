//! The kernels against a slow model written from `docs/garbling.md`, and the mistakes that no
//! output would show.

mod ahead;
mod devices;
mod gates;
mod halves;
mod inputs;
mod model;
mod model_halves;
mod sessions;

use std::sync::Arc;

use hushgate_circuit::*;
use hushgate_crypto::{Block, Kernel};
use hushgate_ot::{Extension, Piece};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::{Scheme, Settings};

const SCHEMES: [Scheme; 2] = [Scheme::HalfGates, Scheme::ThreeHalves];

fn number(block: Block) -> u128 {
    u128::from_le_bytes(block.to_bytes())
}

fn numbers(blocks: &[Block]) -> Vec<u128> {
    blocks.iter().copied().map(number).collect()
}

fn settings(scheme: Scheme, kernel: Kernel, threads: usize) -> Settings {
    let slow_link = scheme == Scheme::ThreeHalves;
    let extension = Extension { kernel, checked: false, slow_link, memory_bytes: 64 << 20 };
    Settings { kernel, threads, buffer_bytes: 2 << 20, scheme, piece: Piece::Four, extension }
}

/// Lends `run` the lanes of a circuit with one port each way, and returns their outputs.
fn with_lanes<W: Clone + Default>(
    circuit: &Circuit,
    wires: &[W],
    run: impl FnOnce(Lanes<'_, W>),
) -> Vec<W> {
    let (width, out) = (circuit.netlist().inputs()[0].width, circuit.netlist().outputs()[0].width);
    let count = wires.len() / width;
    let mut outputs = vec![W::default(); count * out];
    let inputs = &[Column { wires, width, rows: Rows::InOrder }];
    run(Lanes {
        range: 0..count,
        inputs,
        outputs: vec![Output { wires: &mut outputs, width: out }],
    });
    outputs
}

fn random_circuit(seed: u64, width: usize, gates: usize) -> Arc<Circuit> {
    let mut rng = StdRng::seed_from_u64(seed);
    let mut b = Builder::default();
    let mut bits = b.input("x", width);
    for _ in 0..gates {
        let [x, y, z] =
            [(); 3].map(|()| bits[rng.random_range(bits.len().saturating_sub(200)..bits.len())]);
        let product = if rng.random() { b.and(x, y) } else { b.or(x, !y) };
        bits.push(b.xor(product, z));
    }
    b.output("y", &[&bits[bits.len() - 20..], &[Bit::TRUE, Bit::FALSE, !bits[0]]].concat());
    Arc::new(b.finish().into())
}

/// `width` bits in; `count` ANDs of the first with itself out. Only their tweaks tell them apart.
fn twins(width: usize, count: usize) -> Arc<Circuit> {
    copies(width, 0, count)
}

/// Like [`twins`], but the ANDs take bit `other` as their right input.
fn copies(width: usize, other: usize, count: usize) -> Arc<Circuit> {
    let wires = width + count;
    let gates: String = (width..wires).map(|wire| format!("2 1 0 {other} {wire} AND\n")).collect();
    let text = format!("{count} {wires}\n1 {width}\n1 {count}\n{gates}");
    Arc::new(formats::read(text.as_bytes()).unwrap().into())
}

/// A basis of all the XORs of `vectors`.
fn span(vectors: &[u128]) -> Vec<u128> {
    vectors.iter().fold(Vec::new(), |basis, x| [&basis[..], &[reduce(&basis, *x)]].concat())
}

/// The same for any two vectors that differ by one in the span of `basis`, and zero for those in it.
fn reduce(basis: &[u128], x: u128) -> u128 {
    basis.iter().fold(x, |x, row| x.min(x ^ row))
}

fn in_span(vectors: &[u128], target: u128) -> bool {
    reduce(&span(vectors), target) == 0
}
