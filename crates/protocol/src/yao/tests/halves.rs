//! What only three-halves has: dice, control bits and their packing.

use std::collections::HashSet;

use bytemuck::cast_slice_mut;
use hushgate_crypto::random_block;
use hushgate_net::testing::run_pair;

use super::gates::{SHARED, WIDE, garble, known_secrets, random_labels};
use super::model_halves::{bytes, evaluate, halves};
use super::*;
use crate::yao::engine::{Engine, Secrets};
use crate::yao::solo::Recording;
use crate::yao::stream::{CHUNK_GATES, Chunk};

fn engine(threads: usize) -> Engine {
    Engine::new(settings(Scheme::ThreeHalves, Kernel::fastest(), threads))
}

/// For each gate, the control pair that an evaluator with the labels `held` decodes, and `z`.
fn controls(seed: Block, held: [Block; 2], pipe: &Recording) -> Vec<(usize, usize)> {
    let decode = |(table, gate): (&[u128], u64)| {
        let ([c1, c2], _) = evaluate(number(seed), gate, number(held[0]), number(held[1]), table);
        ((c1 + 2 * c2) as usize, halves(table[1])[1] as usize)
    };
    numbers(&pipe.tables).chunks(2).zip(0..).map(decode).collect()
}

/// Pearson's test, which a fair sample fails less than once in 10^8 times.
fn assert_uniform(cells: usize, sample: impl Iterator<Item = usize>) {
    let mut counts = vec![0.0f64; cells];
    sample.for_each(|cell| counts[cell] += 1.0);
    let mean = counts.iter().sum::<f64>() / cells as f64;
    let excess: f64 = counts.iter().map(|count| (count - mean).powi(2) / mean).sum();
    assert!(mean > 30.0 && excess < 1.6 * cells as f64 + 50.0, "{counts:?}");
}

#[test]
fn the_model_gives_the_answers_in_the_specification() {
    let manual = include_str!("../../../../../docs/garbling.md");
    let (secrets, a, b) = known_secrets(Scheme::ThreeHalves);
    let mut tables = Vec::new();
    for gate in [0, 31, 32, 1 << 40] {
        let [first, second, c] = model_halves::garble(&secrets, gate, a, b);
        let ([g0, g1], [g2, z]) = (halves(first), halves(second));
        let row =
            format!("| {gate} | `{g0:016x}` | `{g1:016x}` | `{g2:016x}` | {z} | `{c:032x}` |");
        assert!(manual.contains(&row), "{row}");
        for (x, y) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            let (d, table) = (secrets.delta, [first, second]);
            let (_, label) = evaluate(secrets.seed, gate, a ^ (x * d), b ^ (y * d), &table);
            assert_eq!(label, c ^ (x * y * d));
        }
        tables.extend([first, second]);
    }
    let last = format!(
        "`{:02x} {:02x} {:02x}`",
        bytes(&tables)[96],
        bytes(&tables)[97],
        bytes(&tables)[98]
    );
    assert!(manual.contains(&last), "{last}");
}

#[test]
fn the_control_bits_are_uniform_whatever_the_inputs_and_colours() {
    let (circuit, seed, secrets) = (&copies(2, 1, 8192), random_block(), Secrets::random());
    let delta = secrets.delta.expose();
    for colours in 0..4 {
        let mut labels = random_labels(2);
        for (label, colour) in labels.iter_mut().zip([colours, colours >> 1]) {
            *label ^= delta.times(label.lsb() ^ colour);
        }
        let pipe = &mut Recording::default();
        garble(&mut engine(1), &secrets, seed, pipe, circuit, &labels);
        for values in 0..4 {
            let held = [labels[0] ^ delta.times(values), labels[1] ^ delta.times(values >> 1)];
            let controls = controls(seed, held, pipe);
            assert_uniform(4 * 32, controls.iter().map(|(pair, z)| 32 * pair + z));
            for distance in [1, 2, 4, 16, 32, 256] {
                let pairs = controls.iter().zip(&controls[distance..]);
                assert_uniform(4, pairs.map(|(one, other)| one.0 ^ other.0));
            }
        }
    }
}

#[test]
fn the_dice_never_repeat_across_workers_and_runs() {
    let (seed, secrets, label) = (random_block(), Secrets::random(), random_block());
    let (engine, pipe) = (&mut engine(3), &mut Recording::default());
    for (width, (gates, lanes)) in [(1, (64, 16)), (1, (64, 1)), (1, (64, 1)), (WIDE, SHARED)] {
        garble(engine, &secrets, seed, pipe, &twins(width, gates), &vec![label; width * lanes]);
    }
    // Inputs and colours are the same throughout, so equal dice would give equal pairs.
    let pairs: Vec<usize> = controls(seed, [label; 2], pipe).iter().map(|gate| gate.0).collect();
    let join = |pairs: &[usize]| pairs.iter().fold(0u128, |all, pair| 4 * all + *pair as u128);
    let stretches: HashSet<u128> = pairs.windows(48).map(join).collect();
    assert_eq!(stretches.len(), pairs.windows(48).len());
}

#[test]
fn nothing_that_the_evaluator_knows_decides_the_dice() {
    let (circuit, seed, labels) = (&copies(2, 1, 4096), random_block(), random_labels(2));
    let mut secrets = Secrets::random();
    let [first, second] = [(); 2].map(|()| {
        secrets.dice = Secrets::random().dice;
        let pipe = &mut Recording::default();
        garble(&mut engine(1), &secrets, seed, pipe, circuit, &labels);
        controls(seed, [labels[0], labels[1]], pipe)
    });
    assert_uniform(16, first.iter().zip(second).map(|(one, other)| 4 * one.0 + other.0));
}

/// Three-halves XORs any sum of the offset's halves onto either half of a hash. Its proof needs
/// `sigma` to be invertible when any such map is added.
#[test]
fn sigma_plus_any_map_of_the_halves_is_invertible() {
    for matrix in 0..16u64 {
        let image = |x: u128| {
            let [low, high] = halves(x);
            let row = |bits: u64| u128::from(((bits & 1) * low) ^ ((bits >> 1 & 1) * high));
            model::sigma(x) ^ row(matrix) ^ row(matrix >> 2) << 64
        };
        let images: Vec<u128> = (0..128).map(|bit| image(1 << bit)).collect();
        assert!((0..128).all(|bit| in_span(&images, 1 << bit)), "{matrix:04b}");
    }
}

#[test]
fn packed_tables_are_the_models_bytes_wherever_chunks_end() {
    let runs: [&[usize]; 8] = [
        &[],
        &[1],
        &[2, 1],
        &[8],
        &[7, 1, 8],
        &[3, 1, 2, 30, 1],
        &[CHUNK_GATES, 5, CHUNK_GATES, CHUNK_GATES - 1],
        &[9, 2],
    ];
    let tables = runs.map(|chunks| {
        let mut tables = random_labels(2 * chunks.iter().sum::<usize>());
        cast_slice_mut::<_, [u64; 4]>(&mut tables).iter_mut().for_each(|table| table[3] %= 32);
        tables
    });
    let (scheme, runs) = (Scheme::ThreeHalves, || runs.iter().zip(&tables));
    run_pair(
        |channel| {
            let chunk = &mut Chunk::new();
            for (chunks, tables) in runs().chain(runs()) {
                let (mut pipe, mut rest) = (scheme.sending(channel, tables.len() / 2), &tables[..]);
                for &gates in *chunks {
                    chunk.tables(gates).copy_from_slice(rest.split_off(..2 * gates).unwrap());
                    pipe.close(chunk, gates).unwrap();
                }
            }
        },
        |channel| {
            for (_, tables) in runs() {
                let mut sent = vec![0; scheme.table_bytes(tables.len() / 2)];
                channel.receive(&mut sent).unwrap();
                assert!(sent == bytes(&numbers(tables)));
            }
            let chunk = &mut Chunk::new();
            for (chunks, tables) in runs() {
                let (mut pipe, mut received) =
                    (scheme.receiving(channel, tables.len() / 2), vec![]);
                for &gates in chunks.iter().rev() {
                    pipe.open(chunk, gates).unwrap();
                    received.extend(numbers(chunk.tables(gates)));
                }
                assert!(received == numbers(tables));
            }
        },
    );
    assert!((3..1000).all(|gates| scheme.table_bytes(gates) < 25 * gates));
    assert_eq!(8 * scheme.table_bytes(1000), 197 * 1000);
}
