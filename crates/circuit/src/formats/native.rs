//! Our own format. `docs/circuits.md` has its layout.

use std::collections::HashSet;
use std::io::{self, BufRead, BufWriter, Read, Write};

use super::{FormatError, MAX_GATES, MAX_NAME_BYTES, MAX_PORT_BITS, MAX_PORTS};
use crate::{Bit, GateKind, Netlist, Port};

pub(super) const MAGIC: &[u8] = b"\x89hushgate netlist\n";
/// Adds flip-flops to version 1, which is still written for a netlist that has none.
const VERSION: u32 = 2;

/// Marks an AND, in the top bit of a gate's first operand.
const AND: u32 = 1 << 31;

pub(super) fn write(netlist: &Netlist, sink: &mut impl Write) -> io::Result<()> {
    sink.write_all(MAGIC)?;
    let version = if netlist.initial.is_empty() { 1 } else { VERSION };
    sink.write_all(&version.to_le_bytes())?;
    write_body(netlist, sink)?;
    sink.write_all(&digest(netlist))
}

pub(crate) fn digest(netlist: &Netlist) -> [u8; 32] {
    let mut hasher = blake3::Hasher::new();
    let mut sink = BufWriter::with_capacity(1 << 16, &mut hasher);
    write_body(netlist, &mut sink).and_then(|()| sink.flush()).expect("hashing cannot fail");
    drop(sink);
    hasher.finalize().into()
}

fn write_body(netlist: &Netlist, sink: &mut impl Write) -> io::Result<()> {
    let count = |count: usize| (count as u32).to_le_bytes();
    for ports in [&netlist.inputs, &netlist.outputs] {
        sink.write_all(&count(ports.len()))?;
        for port in ports {
            sink.write_all(&count(port.width))?;
            sink.write_all(&count(port.name.len()))?;
            sink.write_all(port.name.as_bytes())?;
        }
    }
    sink.write_all(&count(netlist.gates.len()))?;
    for gate in &netlist.gates {
        let [a, b] = gate.operands;
        sink.write_all(&(a.0 | if gate.kind == GateKind::And { AND } else { 0 }).to_le_bytes())?;
        sink.write_all(&b.0.to_le_bytes())?;
    }
    let mut bits = netlist.output_bits.iter().chain(&netlist.initial);
    bits.try_for_each(|bit| sink.write_all(&bit.0.to_le_bytes()))
}

pub(super) fn read(source: &mut dyn BufRead) -> Result<Netlist, FormatError> {
    let mut file = Fields(source);
    file.bytes::<{ MAGIC.len() }>()?;
    let version = file.number()?;
    if !(1..=VERSION).contains(&version) {
        return Err(FormatError::Content(format!(
            "the netlist has format version {version}, but this Hushgate reads up to {VERSION}; upgrade it"
        )));
    }
    let mut netlist = Netlist::default();
    for Port { name, width } in file.ports()? {
        netlist.add_input(name, width);
    }
    let outputs = file.ports()?;
    for _ in 0..file.count("gates", MAX_GATES)? {
        let (first, second) = (file.number()?, file.number()?);
        let kind = if first & AND == 0 { GateKind::Xor } else { GateKind::And };
        netlist.add_gate(kind, known(&netlist, first & !AND)?, known(&netlist, second)?);
    }
    for Port { name, width } in outputs {
        let bits: Result<Vec<_>, _> = (0..width).map(|_| known(&netlist, file.number()?)).collect();
        netlist.add_output(name, &bits?);
    }
    if version > 1 {
        let initial = initial(&netlist, &mut file)?;
        netlist = netlist.with_flip_flops(initial);
    }
    if file.bytes()? != digest(&netlist) || !file.0.fill_buf()?.is_empty() {
        return Err(damaged("its checksum does not match"));
    }
    Ok(netlist)
}

/// The first value of each flip-flop. The last ports tell how many there are.
fn initial(netlist: &Netlist, file: &mut Fields<'_>) -> Result<Vec<Bit>, FormatError> {
    let state = netlist.inputs.last().filter(|port| port.name.is_empty() && port.width > 0);
    let state = state.filter(|port| netlist.outputs.last() == Some(port));
    let count = state.ok_or_else(|| damaged("it has no ports for its flip-flops"))?.width;
    (0..count)
        .map(|_| match Bit(file.number()?) {
            bit if bit.wire() + count <= netlist.input_bits => Ok(bit),
            _ => Err(damaged("a flip-flop starts from neither a constant nor an input")),
        })
        .collect()
}

fn damaged(problem: &str) -> FormatError {
    FormatError::Content(format!("the netlist is damaged: {problem}"))
}

fn known(netlist: &Netlist, code: u32) -> Result<Bit, FormatError> {
    let bit = Bit(code);
    if bit.wire() < netlist.wires() { Ok(bit) } else { Err(damaged("it reads an unset wire")) }
}

struct Fields<'a>(&'a mut dyn BufRead);

impl Fields<'_> {
    fn fill(&mut self, bytes: &mut [u8]) -> Result<(), FormatError> {
        Read::read_exact(self.0, bytes).map_err(|error| match error.kind() {
            io::ErrorKind::UnexpectedEof => damaged("it is cut short"),
            _ => error.into(),
        })
    }

    fn bytes<const N: usize>(&mut self) -> Result<[u8; N], FormatError> {
        let mut bytes = [0; N];
        self.fill(&mut bytes)?;
        Ok(bytes)
    }

    fn number(&mut self) -> Result<u32, FormatError> {
        self.bytes().map(u32::from_le_bytes)
    }

    fn count(&mut self, what: &str, limit: u64) -> Result<usize, FormatError> {
        match self.number()? {
            count if u64::from(count) <= limit => Ok(count as usize),
            count => Err(FormatError::Content(format!(
                "the netlist claims {count} {what}, but the limit is {limit}"
            ))),
        }
    }

    fn ports(&mut self) -> Result<Vec<Port>, FormatError> {
        let (mut ports, mut names, mut room) = (Vec::new(), HashSet::new(), MAX_PORT_BITS);
        for _ in 0..self.count("ports", MAX_PORTS)? {
            let width = self.count("more bits of ports", room)?;
            room -= width as u64;
            let mut name = vec![0; self.count("bytes in a name", MAX_NAME_BYTES)?];
            self.fill(&mut name)?;
            let name = String::from_utf8(name).ok().filter(|name| !name.contains(char::is_control));
            let name = name.filter(|name| names.insert(name.clone()));
            let name = name.ok_or_else(|| damaged("a port's name is repeated or is not text"))?;
            ports.push(Port { name, width });
        }
        Ok(ports)
    }
}
