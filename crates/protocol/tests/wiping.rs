//! What a party leaves in the memory that it frees.

#![allow(unsafe_code)]

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::Arc;

use hushgate_circuit::{Builder, Column, Lanes, Output, Rows};
use hushgate_crypto::{Block, Delta, Kernel};
use hushgate_net::Mesh;
use hushgate_net::testing::run_meshes;
use hushgate_ot::{Cots, Extension, Order, Piece};
use hushgate_protocol::yao::{Evaluator, Garbler, Scheme, Settings};
use hushgate_protocol::{Input, Protocol, allocate};

thread_local! {
    /// What this thread looks for, and how often it has freed that.
    static SOUGHT: Cell<[Option<[u64; 2]>; 2]> = const { Cell::new([None; 2]) };
    static FOUND: Cell<usize> = const { Cell::new(0) };
}

struct Searching;

#[global_allocator]
static ALLOCATOR: Searching = Searching;

// SAFETY: the system's allocator does the work.
unsafe impl GlobalAlloc for Searching {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's duties are the same.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        if let sought @ [Some(_), _] = SOUGHT.get()
            && layout.align() >= align_of::<Block>()
        {
            for index in 0..layout.size() / size_of::<Block>() {
                // SAFETY: the block is still allocated and aligned, and all its bytes were written.
                let halves = unsafe { start.cast::<[u64; 2]>().add(index).read_volatile() };
                FOUND.set(FOUND.get() + usize::from(sought.contains(&Some(halves))));
            }
        }
        // SAFETY: the caller's duties are the same.
        unsafe { System.dealloc(start, layout) }
    }
}

fn seek(place: usize, block: Block) {
    let mut sought = SOUGHT.get();
    sought[place] = Some(block.halves());
    SOUGHT.set(sought);
}

/// Also shows that a copy would have been found.
fn assert_none_was_left(case: &str) {
    assert_eq!(FOUND.get(), 0, "{case}");
    let [low, high] = SOUGHT.get()[0].expect("something is sought");
    drop(std::hint::black_box(vec![Block::from_halves(low, high)]));
    assert_eq!(FOUND.take(), 1);
    SOUGHT.take();
}

fn extension(checked: bool, slow_link: bool) -> Extension {
    Extension { kernel: Kernel::fastest(), checked, slow_link, memory_bytes: 64 << 20 }
}

#[test]
fn no_copy_of_the_offset_outlives_its_transfers() {
    for (checked, slow_link) in [(false, false), (true, false), (true, true)] {
        let play = |mesh: &mut Mesh| {
            let delta = Delta::random();
            seek(0, delta.expose());
            let mut cots = Box::new(Cots::new(extension(checked, slow_link), &delta));
            let [mut keys, mut macs] = [(); 2].map(|()| allocate(1000).unwrap());
            cots.expect(1 << 18);
            cots.fill(mesh, &mut [Order { keys: &mut keys, macs: &mut macs }]).unwrap();
            drop(cots);
            assert_none_was_left(&format!("checked: {checked}, Ferret: {slow_link}"));
        };
        run_meshes(play, play);
    }
}

#[test]
fn neither_the_offset_nor_a_label_outlives_a_garbler_and_its_arrays() {
    for scheme in [Scheme::HalfGates, Scheme::ThreeHalves] {
        let (kernel, extension) = (Kernel::fastest(), extension(false, false));
        let settings = Settings {
            kernel,
            threads: 1,
            buffer_bytes: 1 << 20,
            scheme,
            piece: Piece::Four,
            extension,
        };
        let garble = |mesh: &mut Mesh| {
            let garbler = Box::new(Garbler::new(settings));
            seek(0, garbler.constant(1));
            compute(garbler, mesh, 1);
            assert_none_was_left(&format!("{scheme:?}"));
        };
        run_meshes(garble, |mesh| {
            compute(Box::new(Evaluator::new(settings)), mesh, 0);
            assert_none_was_left(&format!("{scheme:?}"));
        });
    }
}

/// One AND on party 1's bits, the first of whose labels is then sought in `place`.
#[allow(clippy::boxed_local, reason = "only the heap is searched")]
fn compute(mut protocol: Box<impl Protocol<Wire = Block>>, mesh: &mut Mesh, place: usize) {
    const LANES: usize = 19;
    let mut b = Builder::default();
    let bits = b.input("x", 2);
    let both = b.and(bits[0], bits[1]);
    b.output("y", &[both]);
    let bits = &[1; 2 * LANES][..2 * LANES * mesh.party];
    let arrays = protocol.input(mesh, &[Input { owner: 1, count: 2 * LANES, bits }]).unwrap();
    seek(place, arrays[0][0]);
    let inputs = &[Column { wires: &arrays[0], width: 2, rows: Rows::InOrder }];
    let mut wires = allocate(LANES).unwrap();
    let lanes =
        Lanes { range: 0..LANES, inputs, outputs: vec![Output { wires: &mut wires, width: 1 }] };
    protocol.run(mesh, &Arc::new(b.finish().into()), lanes).unwrap();
    protocol.reveal(mesh, &[&wires], [0, 1].into_iter().collect()).unwrap();
}
