//! Netlist files. A reader tells the format and the compression by content, and allocates for what
//! a file holds, never for what it claims.

mod bristol_read;
mod bristol_write;
mod compression;
mod emp;
mod native;
mod scd_read;
mod scd_write;
mod text;
mod verilog;
mod wires;

use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Write};
use std::path::Path;

pub(crate) use native::digest;

use self::text::Lines;
use crate::{Bit, Netlist};

/// The most gates in a file.
pub const MAX_GATES: u64 = 1 << 27;
/// The most input bits in a file, and the most output bits.
pub const MAX_PORT_BITS: u64 = 1 << 22;
/// The most input ports in a file, and the most output ports.
pub const MAX_PORTS: u64 = 1 << 16;
/// The longest name of a port in a file.
pub const MAX_NAME_BYTES: u64 = 1024;

/// A file format for netlists.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// Our own: binary, with named ports and a checksum.
    Hushgate,
    /// Bristol Fashion.
    Bristol,
    /// The first Bristol format, with two inputs and one output.
    BristolOld,
    /// TinyGarble's, whose ports are told by their role.
    Scd,
    /// One structural module. It is written, not read.
    Verilog,
}

impl Format {
    /// Every format, with its name.
    pub const ALL: [(Self, &'static str); 5] = [
        (Self::Hushgate, "hushgate"),
        (Self::Bristol, "bristol"),
        (Self::BristolOld, "bristol-old"),
        (Self::Scd, "scd"),
        (Self::Verilog, "verilog"),
    ];
}

/// Why a netlist could not be read or written.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    /// A text file is malformed or over a limit.
    #[error("line {line}: {problem}")]
    Line {
        /// Where, from 1.
        line: u64,
        /// What is wrong.
        problem: String,
    },
    /// A binary file is malformed, or a format cannot hold the netlist.
    #[error("{0}")]
    Content(String),
    /// The file or its compression failed.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// Reads the netlist at `path`.
pub fn load(path: &Path) -> Result<Netlist, FormatError> {
    read(File::open(path)?)
}

/// Reads a netlist in any format, plain or compressed.
pub fn read(source: impl Read) -> Result<Netlist, FormatError> {
    // TinyGarble2's binary form has no magic number, so its gate count may look like gzip's.
    let (start, source) = peek(source, emp::HEADER_BYTES)?;
    let source =
        if emp::is_binary(&start) { Box::new(source) } else { compression::decompress(source)? };
    let (start, source) = peek(source, emp::HEADER_BYTES)?;
    let source: &mut dyn BufRead = &mut BufReader::with_capacity(1 << 16, source);
    if start.starts_with(native::MAGIC) {
        native::read(source)
    } else if emp::is_binary(&start) {
        emp::read_binary(source)
    } else if scd_read::is_binary(&start) {
        Err(FormatError::Content(
            "this looks like binary SCD (MessagePack), whose layout varies and which Hushgate does \
             not read; make text SCD with a released TinyGarble, or run `hushgate synth` on the Verilog"
                .into(),
        ))
    } else {
        read_text(&mut Lines::new(source))
    }
}

/// SCD shows in the first line. The others share it, and differ in the next two.
fn read_text(lines: &mut Lines<'_>) -> Result<Netlist, FormatError> {
    let first = lines.header()?;
    let &[gates, wires] = &first.numbers[..] else {
        return scd_read::read(lines, &first);
    };
    check_counts(gates, wires).map_err(|problem| first.error(problem))?;
    let second = lines.header()?;
    let gate_follows = !lines.advance()? || !lines.name.is_empty();
    lines.stay();
    if gate_follows && matches!(second.numbers.len(), 5 | 7) {
        emp::read_text(lines, [gates, wires], &second)
    } else {
        bristol_read::read(lines, [gates, wires], &second)
    }
}

/// Writes `netlist` to `path`, compressed if that ends in `.gz` or `.xz`. A failure leaves an
/// existing file as it was.
pub fn save(netlist: &Netlist, path: &Path, format: Format) -> Result<(), FormatError> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let mut draft = tempfile::Builder::new()
        .prefix(".hushgate-")
        .make_in(folder.unwrap_or(Path::new(".")), |path| File::create_new(path))?;
    compression::compress(path, draft.as_file_mut(), |sink| {
        let mut sink = BufWriter::with_capacity(1 << 16, sink);
        write(netlist, &mut sink, format)?;
        Ok(sink.flush()?)
    })?;
    draft.as_file().sync_all()?;
    draft.persist(path).map_err(io::Error::from)?;
    Ok(())
}

/// Writes `netlist`, uncompressed.
pub fn write(netlist: &Netlist, sink: &mut impl Write, format: Format) -> Result<(), FormatError> {
    match format {
        Format::Hushgate => Ok(native::write(netlist, sink)?),
        Format::Bristol | Format::BristolOld if !netlist.initial.is_empty() => {
            Err(FormatError::Content(format!(
                "Bristol cannot hold flip-flops, and this circuit has {}; use the format hushgate, scd or verilog",
                netlist.initial.len()
            )))
        }
        Format::Bristol => Ok(bristol_write::fashion(netlist, sink)?),
        Format::BristolOld => bristol_write::old(netlist, sink),
        Format::Scd => scd_write::write(netlist, sink),
        Format::Verilog => Ok(verilog::write(netlist, sink)?),
    }
}

/// The first `count` bytes of `source`, or all if it is shorter, and the whole of it again.
fn peek(mut source: impl Read, count: usize) -> io::Result<(Vec<u8>, impl Read)> {
    let mut start = Vec::new();
    source.by_ref().take(count as u64).read_to_end(&mut start)?;
    Ok((start.clone(), io::Cursor::new(start).chain(source)))
}

fn check_counts(gates: u64, wires: u64) -> Result<(), String> {
    check_claim(gates, "gates", MAX_GATES)?;
    check_claim(wires, "wires", MAX_GATES + MAX_PORT_BITS)
}

fn check_claim(claim: u64, what: &str, limit: u64) -> Result<(), String> {
    if claim > limit {
        return Err(format!("the file claims {claim} {what}; the limit is {limit}"));
    }
    Ok(())
}

/// Refuses ports that have too many bits together.
fn check_widths(widths: &[u64], what: &str) -> Result<(), String> {
    check_claim(widths.iter().fold(0, |sum, width| sum.saturating_add(*width)), what, MAX_PORT_BITS)
}

fn cut_short(done: u64, count: u64, what: &str) -> String {
    format!("the file is cut short: it has {done} of its {count} {what}")
}

/// Adds those of the input ports that have a width. TinyGarble's files list the absent ones too.
fn add_inputs<'a>(netlist: &mut Netlist, ports: impl IntoIterator<Item = (&'a str, u64)>) {
    for (name, width) in ports.into_iter().filter(|(_, width)| *width > 0) {
        netlist.add_input(name.into(), width as usize);
    }
}

/// Adds those of the output ports that have a width.
fn add_outputs<const N: usize>(netlist: &mut Netlist, ports: [(&str, &[Bit]); N]) {
    for (name, bits) in ports.into_iter().filter(|(_, bits)| !bits.is_empty()) {
        netlist.add_output(name.into(), bits);
    }
}
