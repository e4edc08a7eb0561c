//! Entries, lots and checked transfers: what no output would show.

use std::collections::HashSet;
use std::io::Cursor;

use hushgate_net::testing::run_meshes;
use hushgate_net::{Error, Mesh};

use super::*;
use crate::yao::{EarlyEvaluator, EarlyGarbler, Entry, Evaluator, Garbler, Recorder};
use crate::{Input, Lot, LotSize, Parties, Protocol, Tuning};

const MEMORY: usize = 1 << 20;
const BITS: usize = 24;

fn plain(scheme: Scheme) -> Settings {
    settings(scheme, Kernel::fastest(), 1)
}

fn checked() -> Settings {
    let settings = plain(Scheme::HalfGates);
    Settings { extension: Extension { checked: true, ..settings.extension }, ..settings }
}

/// Each party gives half of `bits`. Returns the input wires and the output wires.
fn run<P: Protocol>(
    p: &mut P,
    mesh: &mut Mesh,
    circuit: &Arc<Circuit>,
    bits: &[u8],
) -> [Vec<P::Wire>; 2] {
    let input = |(owner, half)| Input {
        owner,
        count: bits.len() / 2,
        bits: if owner == mesh.party { half } else { &[] },
    };
    let inputs: Vec<_> = bits.chunks(bits.len() / 2).enumerate().map(input).collect();
    let wires: Vec<_> = p.input(mesh, &inputs).unwrap().iter().flat_map(|it| it.to_vec()).collect();
    let outputs = with_lanes(circuit, &wires, |lanes| assert!(p.run(mesh, circuit, lanes).is_ok()));
    [wires, outputs]
}

fn record(scheme: Scheme, circuit: &Arc<Circuit>, bits: usize) -> Vec<u8> {
    let mut recorder = Recorder::new(plain(scheme), None, Vec::new(), MEMORY).unwrap();
    run(&mut recorder, &mut Mesh { party: 0, channels: Vec::new() }, circuit, &vec![0; bits]);
    recorder.finish().unwrap().0
}

fn open(bytes: &[u8]) -> Result<Entry, Error> {
    Entry::open(Box::new(Cursor::new(bytes.to_vec())))
}

#[test]
fn each_entry_has_its_own_offset_hash_and_labels_and_gives_the_plain_result() {
    let (circuit, to) = (&random_circuit(4, BITS, 200), Parties::from_iter([0, 1]));
    let mut rng = StdRng::seed_from_u64(6);
    let bits: &Vec<u8> = &(0..BITS * 18).map(|_| rng.random_range(0..2)).collect();
    let expected = with_lanes(circuit, bits, |lanes| simulate(circuit.tape(), lanes));
    let cases = SCHEMES.map(|scheme| [(scheme, false), (scheme, true)]).concat();
    let (secrets, ()) = run_meshes(
        |mesh| {
            let (mut garbler, mut secrets) = (EarlyGarbler::new(checked(), MEMORY), Vec::new());
            for (scheme, early) in cases.clone() {
                let bytes = record(scheme, circuit, bits.len());
                secrets
                    .extend(bytes[17..65].as_chunks().0.iter().copied().map(u128::from_le_bytes));
                let mut entry = open(&bytes).unwrap();
                garbler.offer(mesh, &mut entry, early).unwrap();
                assert!(garbler.offer(mesh, &mut entry, early).is_err());
                garbler.begin(entry).unwrap();
                let [inputs, outputs] = run(&mut garbler, mesh, circuit, bits);
                assert!(**garbler.reveal(mesh, &[&outputs], to).unwrap().unwrap() == expected);
                assert_eq!(garbler.end() as usize, 18 * circuit.tape().and_gates());
                secrets.extend(numbers(&inputs));
            }
            secrets
        },
        |mesh| {
            let mut evaluator = EarlyEvaluator::new(checked(), None, MEMORY);
            for _ in &cases {
                let ticket = evaluator.accept(mesh).unwrap();
                evaluator.begin(ticket);
                let [_, outputs] = run(&mut evaluator, mesh, circuit, bits);
                assert!(**evaluator.reveal(mesh, &[&outputs], to).unwrap().unwrap() == expected);
                evaluator.end();
            }
        },
    );
    assert_eq!(secrets.iter().collect::<HashSet<_>>().len(), 4 * (3 + bits.len()));
}

#[test]
fn only_tables_go_early_and_the_transfers_give_one_label_of_each_pair() {
    let (circuit, settings) = (&copies(2, 1, 8), plain(Scheme::HalfGates));
    let ((delta, offer_bytes), view) = run_meshes(
        |mesh| {
            let mut garbler = EarlyGarbler::new(settings, 16 * 32);
            let mut recorder = Recorder::new(settings, None, Vec::new(), MEMORY).unwrap();
            // With no choices on record, the offer makes no transfer.
            let own = recorder.input(mesh, &[Input { owner: 0, count: 4, bits: &[0; 4] }]).unwrap();
            with_lanes(circuit, &own[0], |lanes| drop(recorder.run(mesh, circuit, lanes)));
            let mut entry = open(&recorder.finish().unwrap().0).unwrap();
            garbler.offer(mesh, &mut entry, true).unwrap();
            let offer_bytes = mesh.traffic().bytes_sent;
            garbler.begin(entry).unwrap();
            garbler.input(mesh, &[Input { owner: 1, count: 4, bits: &[] }]).unwrap();
            (number(garbler.constant(1)), offer_bytes)
        },
        |mesh| {
            let blocks = |mesh: &mut Mesh, count| {
                Vec::from_iter(
                    (0..count)
                        .map(|_| u128::from_le_bytes(mesh.channels[0].receive_array().unwrap())),
                )
            };
            mesh.channels[0].receive(&mut [0; 2]).unwrap();
            let offer = blocks(mesh, 2 + 32);
            let input = Input { owner: 1, count: 4, bits: &[0, 1, 1, 0] };
            let macs = Evaluator::new(settings).input(mesh, &[input]).unwrap().remove(0);
            let (rows, mut pads) = (blocks(mesh, 1 + 8), macs.to_vec());
            let seed = Block::from_bytes(rows[0].to_le_bytes());
            hushgate_crypto::hash::HashSeed::new(seed).hash(settings.kernel, 0, &mut pads);
            [offer, rows, numbers(&macs), numbers(&pads)].concat()
        },
    );
    assert_eq!(offer_bytes, 34 + 16 * 32);
    assert!(!in_span(&view, delta));
}

#[test]
fn a_garbler_cannot_make_the_evaluator_allocate_or_read_past_its_tables() {
    let offer = |scheme: u8, bytes: u64, choices: u64| {
        [&[scheme, 1][..], &[0; 16], &bytes.to_le_bytes(), &choices.to_le_bytes()].concat()
    };
    let too_few = [offer(0, 31, 0), vec![0; 31], vec![1]].concat();
    let no_source = [offer(0, 0, 0), vec![7]].concat();
    for bytes in
        [offer(2, 0, 0), offer(0, MEMORY as u64 + 1, 0), offer(0, 0, u64::MAX), too_few, no_source]
    {
        let ((), verdict) = run_meshes(
            |mesh| {
                mesh.channels[0].send(&bytes).unwrap();
                mesh.channels[0].receive(&mut [0]).unwrap_err();
            },
            |mesh| {
                let mut evaluator = EarlyEvaluator::new(plain(Scheme::HalfGates), None, MEMORY);
                let mut verdict = evaluator.accept(mesh).map(|ticket| evaluator.begin(ticket));
                let circuit = &twins(1, 1);
                with_lanes(circuit, &[Block::ZERO], |lanes| {
                    verdict = verdict
                        .clone()
                        .and_then(|()| evaluator.run(mesh, circuit, lanes).map(drop));
                });
                verdict
            },
        );
        assert!(verdict.unwrap_err().to_string().contains("malformed"));
    }
}

#[test]
fn an_entry_that_is_cut_anywhere_does_not_open() {
    let bytes = record(Scheme::ThreeHalves, &twins(2, 3), 4);
    assert!(open(&bytes).is_ok());
    assert!((0..bytes.len()).all(|length| open(&bytes[..length]).is_err()));
}

#[test]
fn a_checking_garbler_catches_an_evaluator_whose_transfers_are_inconsistent() {
    let verdict = |settings: Settings| {
        run_meshes(
            |mesh| {
                Garbler::new(settings).input(mesh, &[Input { owner: 1, count: 1, bits: &[] }]).err()
            },
            |mesh| {
                // Its trees then fit no base OT that the garbler has made.
                mesh.channels[0].renew_id();
                drop(
                    Evaluator::new(settings)
                        .input(mesh, &[Input { owner: 1, count: 1, bits: &[1] }]),
                );
            },
        )
        .0
    };
    assert!(matches!(verdict(checked()), Some(Error::Cheating { .. })));
    assert!(verdict(plain(Scheme::HalfGates)).is_none());
}

#[test]
fn no_transfer_repeats_within_a_lot_or_after_it_and_each_lot_has_its_own_offset() {
    let tuning = Tuning {
        kernel: Kernel::fastest(),
        memory_bytes: 16 << 20,
        slow_link: false,
        saves_rounds: false,
    };
    let lot = |mesh: &mut Mesh| {
        let (size, mut file) = (LotSize { labels: 250, transfers: [1, 2], triples: 3 }, Vec::new());
        Lot::make(mesh, tuning, size).unwrap().write(&mut file).unwrap();
        assert!(
            (0..file.len()).step_by(7).all(|cut| Lot::read(&mut &file[..cut], cut as u64).is_err())
        );
        Lot::read(&mut &file[..], file.len() as u64).unwrap().labels
    };
    let (settings, bits) = (plain(Scheme::HalfGates), &[1; 100]);
    fn give(p: &mut impl Protocol<Wire = Block>, mesh: &mut Mesh, bits: &[u8]) -> Vec<u128> {
        let inputs = [Input { owner: 1, count: 100, bits }];
        (0..4).flat_map(|_| numbers(&p.input(mesh, &inputs).unwrap()[0])).collect()
    }
    let (garbled, labels) = run_meshes(
        |mesh| {
            [(); 2].map(|()| {
                let garbler = &mut Garbler::new(settings).stocked(lot(mesh));
                (give(garbler, mesh, &[]), number(garbler.constant(1)))
            })
        },
        |mesh| [(); 2].map(|()| give(&mut Evaluator::new(settings).stocked(lot(mesh)), mesh, bits)),
    );
    assert_ne!(garbled[0].1, garbled[1].1);
    for ((keys, delta), labels) in garbled.iter().zip(&labels) {
        assert!(keys.iter().zip(labels).all(|(key, label)| key ^ delta == *label));
    }
    assert_eq!(labels.concat().into_iter().collect::<HashSet<_>>().len(), 800);
}
