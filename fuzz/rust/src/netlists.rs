//! Netlist files and Yosys's JSON. What is read must come back from every writer as the same logic.

use std::fs;

use hushgate_circuit::formats::{self, Format};
use hushgate_circuit::{Bit, Builder, GateKind, Netlist};

use crate::vacant;

const MAGIC: &[u8] = b"\x89hushgate netlist\n";
/// A header alone may declare millions of bits, and writing those would take all the time.
const MOST_WRITTEN_BITS: usize = 2000;

pub fn check_file(input: &[u8]) {
    let mut file = input.to_vec();
    // Our own format gets a true checksum, so that its changes reach what lies behind.
    if input.starts_with(MAGIC) && input.len() >= MAGIC.len() + 4 + 32 {
        let (body, checksum) = file[MAGIC.len() + 4..].split_last_chunk_mut().unwrap();
        *checksum = blake3::hash(body).into();
    }
    if let Ok(netlist) = formats::read(&file[..]) {
        survives_writers(&netlist);
    }
}

pub fn check_cells(input: &[u8]) {
    if let Ok(netlist) = hushgate_hdl::synthesize(input, &[]) {
        survives_writers(&netlist);
    }
}

fn survives_writers(netlist: &Netlist) {
    if netlist.wires() + netlist.output_bits().len() > MOST_WRITTEN_BITS {
        return;
    }
    for (format, name) in Format::ALL {
        let mut file = Vec::new();
        if formats::write(netlist, &mut file, format).is_err() || format == Format::Verilog {
            continue;
        }
        let back = formats::read(&file[..]).unwrap_or_else(|error| panic!("{name}: {error}"));
        match format {
            Format::Hushgate => assert_eq!(*netlist, back),
            // It orders the ports by their roles, and may add flip-flops.
            Format::Scd => assert_eq!(own_output_bits(netlist), own_output_bits(&back)),
            _ => assert_eq!(outputs(netlist), outputs(&back), "{name}"),
        }
    }
}

fn own_output_bits(netlist: &Netlist) -> usize {
    netlist.own_outputs().iter().map(|port| port.width).sum()
}

/// On 64 fixed inputs.
fn outputs(netlist: &Netlist) -> Vec<u64> {
    let input = |wire: u64| wire.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(wire as u32);
    let mut wires: Vec<u64> = (0..netlist.first_gate_wire() as u64).map(input).collect();
    let value = |wires: &[u64], bit: Bit| {
        if bit.is_inverted() { !wires[bit.wire()] } else { wires[bit.wire()] }
    };
    for gate in netlist.gates() {
        let [a, b] = gate.operands.map(|bit| value(&wires, bit));
        wires.push(if gate.kind == GateKind::And { a & b } else { a ^ b });
    }
    netlist.output_bits().iter().map(|bit| value(&wires, *bit)).collect()
}

pub fn seeds() -> Vec<Vec<u8>> {
    // TinyGarble2's two forms have no writer.
    let words = [3, 8, 1, 1, 1, 0, 1, 0, 1, 7, 2, 5, 3, 3, 4, 6, 0, 5, 6, 7, 1u32];
    let mut seeds = vec![
        words.iter().flat_map(|word| word.to_le_bytes()).collect(),
        b"3 8\n1 1 1 0 1 0 1\n\n2 1 7 2 5 DFF\n2 1 3 4 6 AND\n2 1 5 6 7 XOR\n".to_vec(),
        b"3 8\n2 2 2\n1 3\n\n4 2 0 1 2 3 4 5 MAND\n1 1 1 6 EQ\n1 1 4 7 EQW\n".to_vec(),
    ];
    for netlist in [adder(false), adder(true)] {
        for (format, _) in Format::ALL {
            for path in ["seed", "seed.gz", "seed.xz"].map(vacant) {
                if formats::save(&netlist, &path, format).is_ok() {
                    seeds.push(fs::read(path).unwrap());
                }
            }
        }
    }
    seeds
}

fn adder(keeps_carry: bool) -> Netlist {
    let mut builder = Builder::default();
    let (x, y) = (builder.input("g_input", 2), builder.input("e_input", 2));
    let carry = if keeps_carry { builder.input("", 1)[0] } else { Bit::TRUE };
    let (low, carry) = builder.full_adder(x[0], y[0], carry);
    let (high, carry) = builder.full_adder(x[1], y[1], carry);
    builder.output("o", &[low, !high, Bit::TRUE, x[0]]);
    if !keeps_carry {
        return builder.finish();
    }
    builder.output("", &[carry]);
    builder.finish().with_flip_flops(vec![Bit::FALSE])
}
