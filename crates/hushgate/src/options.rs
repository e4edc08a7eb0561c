//! What a party may choose about a session.

use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use hushgate_net::{MAX_PARTIES, Patience};

use crate::terms::Hardware;
use crate::{Device, Error, Kernel, Link, Observer, Result, require};

/// How secrets are kept.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Protocol {
    /// The fastest semi-honest mix: each step runs at one party, on shares, or as a circuit.
    #[default]
    Auto,
    /// Garbled circuits between two semi-honest parties.
    Yao,
    /// Authenticated garbling between two parties, of which one may cheat.
    Malicious,
    /// Secret sharing among semi-honest parties, with a round for each layer of ANDs.
    Gmw,
    /// Garbled circuits among semi-honest parties.
    Bmr,
    /// No privacy: for debugging.
    Plain,
    /// No privacy, but the costs that [`Protocol::Yao`] would have. Constants may differ.
    #[doc(hidden)]
    Rehearsal,
}

impl Protocol {
    /// The name of the protocol that runs.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Yao => "yao",
            // As long as the name above, so that the greeting has as many bytes.
            Self::Rehearsal => "dry",
            Self::Malicious => "malicious",
            Self::Gmw => "gmw",
            Self::Bmr => "bmr",
            Self::Plain => "plain",
        }
    }

    /// Refuses a number of parties that it cannot serve. No other protocol ever stands in.
    pub fn check_parties(self, parties: usize) -> Result<()> {
        require!(
            (2..=MAX_PARTIES).contains(&parties),
            "a session has 2 to {MAX_PARTIES} parties, not {parties}"
        );
        require!(
            parties == 2 || self != Self::Yao,
            "the protocol yao is for two parties, not {parties}; choose auto, gmw or bmr"
        );
        require!(
            parties == 2 || self != Self::Malicious,
            "the protocol malicious is for two parties, not {parties}; \
             this version has none that resists cheating among more"
        );
        Ok(())
    }
}

impl FromStr for Protocol {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "auto" => Ok(Self::Auto),
            "yao" => Ok(Self::Yao),
            "malicious" => Ok(Self::Malicious),
            "gmw" => Ok(Self::Gmw),
            "bmr" => Ok(Self::Bmr),
            "plain" => Ok(Self::Plain),
            _ => Err(Error::Input(format!(
                "this version has no protocol {name:?}; it has auto, yao, malicious, gmw, bmr and plain"
            ))),
        }
    }
}

/// What to save. If the parties differ, the later of these wins.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Network {
    /// Measure the link, and save bytes if it is slow.
    #[default]
    Auto,
    /// Save CPU time.
    Fast,
    /// Save bytes and rounds.
    Slow,
}

impl Network {
    /// As the option is written.
    pub fn name(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Fast => "fast",
            Self::Slow => "slow",
        }
    }
}

impl FromStr for Network {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "auto" => Ok(Self::Auto),
            "fast" => Ok(Self::Fast),
            "slow" => Ok(Self::Slow),
            _ => Err(Error::Input(format!("network is auto, fast or slow, not {name:?}"))),
        }
    }
}

/// A session's options. Start from [`Options::default`].
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// It must be the same at every party.
    pub protocol: Protocol,
    /// What to save.
    pub network: Network,
    /// The threads that garble or evaluate; by default one a core.
    pub threads: usize,
    /// Bytes for preprocessing, queued steps and buffers. The parties use the smallest of their budgets.
    pub memory: u64,
    /// How long the peers may take to arrive.
    pub wait: Duration,
    /// How long a peer may be silent. One that is busy with its own work is not silent.
    pub timeout: Duration,
    /// A link to emulate. The parties use the slowest of theirs.
    pub link: Link,
    /// Where this party garbles or evaluates. Any but the CPU makes the protocol [`Protocol::Yao`].
    pub device: Device,
    /// The instruction set; by default the fastest.
    pub kernel: Kernel,
    /// Hears of warnings and progress, and may interrupt.
    pub observer: Option<Arc<dyn Observer>>,
    /// Under [`Protocol::Yao`], checks what party 1 sends, so that it gains nothing by cheating.
    #[doc(hidden)]
    pub checks_peer: bool,
    /// For tests: [`Protocol::Auto`] draws its plan from this, which must be the same at every party.
    /// Every plan is as private as any other.
    #[doc(hidden)]
    pub plan_seed: Option<u64>,
    /// For estimates: choices are made as on this link, which is not emulated.
    #[doc(hidden)]
    pub assumed_link: Link,
}

pub(crate) const LEAST_MEMORY: u64 = 4_000_000;
const LEAST_TIMEOUT: Duration = Duration::from_millis(200);
const MOST_THREADS: usize = 1024;

impl Default for Options {
    fn default() -> Self {
        Self {
            protocol: Protocol::default(),
            network: Network::default(),
            threads: std::thread::available_parallelism().map_or(1, usize::from).min(MOST_THREADS),
            memory: 256_000_000,
            wait: Duration::from_secs(600),
            timeout: Duration::from_secs(30),
            link: Link::IDEAL,
            device: Device::Cpu,
            kernel: Kernel::fastest(),
            observer: None,
            checks_peer: false,
            plan_seed: None,
            assumed_link: Link::IDEAL,
        }
    }
}

impl Options {
    /// Refuses a value that is out of range.
    pub fn check(&self) -> Result<()> {
        require!(
            (1..=MOST_THREADS).contains(&self.threads),
            "threads must be from 1 to {MOST_THREADS}"
        );
        require!(
            self.memory >= LEAST_MEMORY,
            "memory must be at least {}MB",
            LEAST_MEMORY / 1_000_000
        );
        require!(
            self.timeout >= LEAST_TIMEOUT,
            "timeout must be at least {} seconds",
            LEAST_TIMEOUT.as_secs_f32()
        );
        require!(
            self.device == Device::Cpu || self.own_protocol() == Protocol::Yao,
            "the device {} serves only the protocol yao, not {}",
            self.device.name(),
            self.protocol.name()
        );
        self.device.check()
    }

    /// Refuses a number of parties that the protocol or the device cannot serve.
    pub fn check_parties(&self, parties: usize) -> Result<()> {
        require!(
            self.device == Device::Cpu || parties == 2,
            "the device {} is for two parties, not {parties}",
            self.device.name()
        );
        self.protocol.check_parties(parties)
    }

    /// The protocol, as far as this party decides it.
    #[doc(hidden)]
    pub fn own_protocol(&self) -> Protocol {
        Hardware::of(&self.device).protocol(self.protocol)
    }

    pub(crate) fn patience(&self) -> Patience {
        Patience { wait: self.wait, timeout: self.timeout, observer: self.observer.clone() }
    }
}
