//! Builds a simulator with Verilator, once, and keeps it in the user's cache.

use std::env::{self, consts::EXE_SUFFIX};
use std::fs::{self, DirBuilder, File};
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use hushgate_net::{Error, Result};

use super::scratch::Scratch;
use crate::rtl;

/// The rounds of AES are most of the work, and gain nothing from a slower build.
const FLAGS: &[&str] = &[
    "--cc",
    "--exe",
    "--build",
    "-j",
    "2",
    "-O3",
    "--assert",
    "-Wno-fatal",
    "--prefix",
    "Vcore",
    "--Mdir",
    "build",
    "--output-split",
    "0",
    "-CFLAGS",
    "-std=c++17",
    "-MAKEFLAGS",
    "OPT_FAST=-O1 OPT_SLOW=-O0 OPT_GLOBAL=-O0",
];

/// What a simulator is built from.
pub struct Design<'a> {
    /// The top module.
    pub top: &'a str,
    /// Its parameters, each as `NAME=VALUE`.
    pub parameters: Vec<String>,
    /// The RTL, and then the bench.
    pub files: [&'a [rtl::File]; 2],
}

fn verilator() -> Option<PathBuf> {
    let folders = env::var_os("PATH").unwrap_or_default();
    let mut paths = env::split_paths(&folders).map(|folder| folder.join("verilator"));
    paths.find(|path| path.is_file())?.canonicalize().ok()
}

/// Refuses a machine without Verilator.
pub fn check_tools() -> Result<()> {
    if verilator().is_some() {
        return Ok(());
    }
    Err(Error::Input(
        "a simulated device needs Verilator 5, make and a C++ compiler, but `verilator` is not on \
         the path; install it, or choose the device cpu"
            .into(),
    ))
}

impl Design<'_> {
    pub(super) fn executable(&self) -> Result<PathBuf> {
        let folder = cache()?;
        let path = folder.join(format!("{}-{}{EXE_SUFFIX}", self.top, self.digest()));
        if !path.is_file() {
            check_tools()?;
            self.build(&folder, &path).map_err(|error| {
                Error::Input(format!("cannot build a simulator in {}: {error}", folder.display()))
            })?;
        }
        Ok(path)
    }

    fn files(&self) -> impl Iterator<Item = &rtl::File> {
        self.files.iter().copied().flatten()
    }

    fn digest(&self) -> String {
        let mut hasher = blake3::Hasher::new();
        let parameters = self.parameters.iter().map(String::as_str);
        let texts = self.files().map(|(_, text)| *text);
        for part in texts.chain(parameters).chain(FLAGS.iter().copied()).chain([env::consts::ARCH])
        {
            hasher.update(part.as_bytes()).update(&[0]);
        }
        // A simulator may load the libraries of the Verilator that built it, which may go away.
        hasher.update(verilator().unwrap_or_default().as_os_str().as_encoded_bytes());
        hasher.finalize().to_hex()[..32].to_owned()
    }

    fn build(&self, folder: &Path, path: &Path) -> io::Result<()> {
        let mut private = DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut private, 0o700);
        private.recursive(true).create(folder)?;
        let lock = File::create(path.with_extension("lock"))?;
        lock.lock()?;
        if path.is_file() {
            return Ok(());
        }
        // Not in the cache, whose path may have spaces, which make cannot take.
        let work = Scratch::new()?;
        let mut command = Command::new("verilator");
        command
            .current_dir(work.path())
            .stdin(Stdio::null())
            .args(FLAGS)
            .args(["--top-module", self.top]);
        command.args(self.parameters.iter().map(|parameter| format!("-G{parameter}")));
        for (name, text) in self.files() {
            let name = Path::new(name).file_name().expect("a file has a name");
            fs::write(work.path().join(name), text)?;
            command.args(Path::new(name).extension().is_some_and(|it| it != "h").then_some(name));
        }
        let output = command.output()?;
        if !output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr);
            let lines = log.lines().skip_while(|line| !line.to_lowercase().contains("error"));
            let lines: Vec<_> = lines.take(8).collect();
            return Err(io::Error::other(format!("Verilator failed:\n{}", lines.join("\n"))));
        }
        let partial = path.with_extension("partial");
        fs::copy(work.path().join(format!("build/Vcore{EXE_SUFFIX}")), &partial)?;
        File::open(&partial)?.sync_all()?;
        fs::rename(partial, path)
    }
}

fn cache() -> Result<PathBuf> {
    let set = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = set("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
    let base = base.ok_or_else(|| {
        Error::Input(
            "simulators are kept in the user's cache; set XDG_CACHE_HOME to a folder".into(),
        )
    })?;
    Ok(base.join("hushgate").join("simulators"))
}
