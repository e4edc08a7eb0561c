//! Inputs, gates and outputs, under each protocol for circuits.

use std::sync::Arc;

use hushgate_circuit::{Builder, Circuit, Column, Lanes, Output, Rows};
use hushgate_crypto::Kernel;
use hushgate_net::{Mesh, Result};
use hushgate_ot::Piece;
use hushgate_protocol::yao::{Evaluator, Garbler, Scheme, Settings};
use hushgate_protocol::{Bmr, Gmw, Input, Malicious, Protocol};

use crate::parties::{assert_tracked, play, secret_bits, tuning};

/// The bits of each party in a lane.
const WIDTH: usize = 9;
/// Whole tiles, a few lanes and a single one take different loops.
const LANES: [usize; 2] = [69, 1];

pub(crate) fn half_gates(kernel: Kernel) {
    yao(kernel, Scheme::HalfGates, Piece::Two, &LANES, 1);
}

pub(crate) fn three_halves(kernel: Kernel) {
    yao(kernel, Scheme::ThreeHalves, Piece::Four, &LANES, 1);
}

pub(crate) fn output_to_garbler(kernel: Kernel) {
    yao(kernel, Scheme::HalfGates, Piece::Two, &LANES[..1], 0);
}

pub(crate) fn malicious(kernel: Kernel) {
    play(2, |mesh| compute(Malicious::new(mesh.party, tuning(kernel)), mesh, &LANES, &[0, 1]));
}

pub(crate) fn gmw(kernel: Kernel) {
    play(3, |mesh| compute(Gmw::new(tuning(kernel)), mesh, &LANES, &[0, 1, 2]));
}

pub(crate) fn bmr(kernel: Kernel) {
    play(3, |mesh| compute(Bmr::new(3, tuning(kernel)), mesh, &LANES, &[0, 1, 2]));
}

fn yao(kernel: Kernel, scheme: Scheme, piece: Piece, lanes: &[usize], to: usize) {
    let extension = tuning(kernel).extension(false);
    let settings = Settings { kernel, threads: 1, buffer_bytes: 1 << 24, scheme, piece, extension };
    play(2, |mesh| match mesh.party {
        0 => compute(Garbler::new(settings), mesh, lanes, &[to]),
        _ => compute(Evaluator::new(settings), mesh, lanes, &[to]),
    });
}

/// Seven layers of ANDs, in which all parties' bits meet.
fn circuit(parties: usize) -> Arc<Circuit> {
    let mut b = Builder::default();
    let mut bits: Vec<_> =
        (0..parties).flat_map(|party| b.input(format!("x{party}"), WIDTH)).collect();
    for layer in 0..7 {
        let gate = |at: usize| {
            let both = b.and(bits[at], !bits[(at + WIDTH + layer) % bits.len()]);
            b.xor(both, bits[(at + 1) % bits.len()])
        };
        bits = (0..bits.len()).map(gate).collect();
    }
    b.output("y", &bits[..WIDTH]);
    Arc::new(b.finish().into())
}

fn compute<P: Protocol>(
    mut protocol: P,
    mesh: &mut Mesh,
    lanes: &[usize],
    to: &[usize],
) -> Result<()> {
    let (circuit, party) = (circuit(mesh.parties()), mesh.party);
    for &lanes in lanes {
        let (count, bits) = (WIDTH * lanes, secret_bits(WIDTH * lanes));
        let input = |owner| Input { owner, count, bits: if owner == party { &bits } else { &[] } };
        let inputs: Vec<_> = (0..mesh.parties()).map(input).collect();
        let arrays = protocol.input(mesh, &inputs)?;
        let columns =
            arrays.iter().map(|wires| Column { wires, width: WIDTH, rows: Rows::InOrder });
        let (inputs, mut wires) = (&Vec::from_iter(columns), vec![P::Wire::default(); count]);
        let outputs = vec![Output { wires: &mut wires, width: WIDTH }];
        protocol.run(mesh, &circuit, Lanes { range: 0..lanes, inputs, outputs })?;
        if let Some(result) = protocol.reveal(mesh, &[&wires], to.iter().copied().collect())? {
            assert_tracked(&result);
        }
    }
    Ok(())
}
