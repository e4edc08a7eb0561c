//! One libFuzzer program for every target. `fuzz/run.py` builds it, and names the target.

#![no_main]

mod names;
mod netlists;
mod stored;
mod tables;
mod tls;
mod wire;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

/// Takes one input, and panics at a fault.
type Check = fn(&[u8]);
type Seeds = fn() -> Vec<Vec<u8>>;

static TARGET: LazyLock<(Check, Seeds)> = LazyLock::new(|| match &*setting("TARGET") {
    "netlists" => (netlists::check_file, netlists::seeds),
    // Its seeds need Yosys, so `fuzz/python/yosys.py` writes them.
    "yosys" => (netlists::check_cells, Vec::new),
    "keys" => (tables::check, tables::seeds),
    "names" => (names::check, names::seeds),
    "stored" => (stored::check, stored::seeds),
    "records" => (tls::check, tls::seeds),
    "frames" => (wire::check_recording, wire::recordings),
    "protocols" => (wire::check_edits, wire::edits),
    other => panic!("there is no target {other}"),
});

libfuzzer_sys::fuzz_target!(init: write_seeds(), |input: &[u8]| (TARGET.0)(input));

fn setting(name: &str) -> String {
    env::var(format!("HUSHGATE_FUZZ_{name}")).expect("start this with fuzz/run.py")
}

fn write_seeds() {
    let corpus = PathBuf::from(setting("CORPUS"));
    if corpus.read_dir().unwrap().next().is_some() {
        return;
    }
    for (number, seed) in (TARGET.1)().iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
}

/// The path of a file that does not exist.
fn vacant(name: &str) -> PathBuf {
    let path = Path::new(&setting("SCRATCH")).join(name);
    let _ = fs::remove_file(&path);
    path
}

fn file_of(bytes: &[u8]) -> PathBuf {
    let path = vacant("input");
    fs::write(&path, bytes).unwrap();
    path
}

/// An input's first bytes are its settings.
fn tagged(settings: &[u8], rest: impl AsRef<[u8]>) -> Vec<u8> {
    [settings, rest.as_ref()].concat()
}
