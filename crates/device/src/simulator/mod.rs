//! RTL that runs in a child process. `hw/sim/host.h` has the other end of the pipes.

mod build;
mod scratch;

use std::io::{self, BufReader, BufWriter, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

pub use build::{Design, check_tools};
use hushgate_net::{Error, Result};
use zeroize::Zeroizing;

use crate::failure;

/// How a request ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// As it should.
    Done,
    /// The core would not have it.
    Refused,
    /// The core raised its error flag.
    Flagged,
    /// Nothing moved for a very long time.
    Stuck,
}

/// A running simulator, which ends when this is dropped.
pub struct Simulator {
    child: Child,
    requests: BufWriter<ChildStdin>,
    answers: BufReader<ChildStdout>,
    cycles: u64,
}

impl Simulator {
    /// Starts the simulator of `design`, after building it if this is its first use.
    pub fn start(design: &Design<'_>) -> Result<Self> {
        let path = design.executable()?;
        let mut child =
            Command::new(&path).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().map_err(
                |error| failure(format_args!("{} does not start: {error}", path.display())),
            )?;
        let requests = BufWriter::new(child.stdin.take().expect("it is piped"));
        let answers = BufReader::new(child.stdout.take().expect("it is piped"));
        Ok(Self { child, requests, answers, cycles: 0 })
    }

    /// Of the simulated clock, at the last answer.
    pub fn cycles(&self) -> u64 {
        self.cycles
    }

    /// Makes a request that has no answer.
    pub fn tell(&mut self, letter: u8, argument: u8, bytes: &[u8]) -> Result<()> {
        let length = u32::try_from(bytes.len()).map_err(|_| failure("a packet is over 4 GB"))?;
        [&[letter, argument][..], &length.to_le_bytes(), bytes]
            .iter()
            .try_for_each(|part| self.requests.write_all(part))
            .map_err(ended)
    }

    /// Makes a request, and waits for its answer.
    pub fn ask(
        &mut self,
        letter: u8,
        argument: u8,
        bytes: &[u8],
    ) -> Result<(Status, Zeroizing<Vec<u8>>)> {
        self.tell(letter, argument, bytes)?;
        self.requests.flush().map_err(ended)?;
        let [status] = self.take()?;
        let statuses = [Status::Done, Status::Refused, Status::Flagged, Status::Stuck];
        // A failed assertion is printed where the answer should be.
        let Some(status) = statuses.get(usize::from(status)) else {
            let mut message = String::new();
            self.answers.by_ref().take(300).read_to_string(&mut message).map_err(ended)?;
            return Err(failure(format_args!("its simulator says {}", message.trim())));
        };
        self.cycles = u64::from_le_bytes(self.take()?);
        let mut answer = Zeroizing::new(vec![0; u32::from_le_bytes(self.take()?) as usize]);
        self.answers.read_exact(&mut answer).map_err(ended)?;
        Ok((*status, answer))
    }

    fn take<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.answers.read_exact(&mut bytes).map(|()| bytes).map_err(ended)
    }
}

impl Drop for Simulator {
    fn drop(&mut self) {
        // It may have ended already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn ended(error: io::Error) -> Error {
    failure(format_args!("its simulator has ended ({error})"))
}
