//! What all parties follow, and the choices that come of it.

use std::time::Duration;

use crate::{Device, Link, Network, Options, Protocol};

/// Below this, computing is cheaper than sending.
pub(crate) const FAST_BITS_PER_SECOND: u64 = 2_000_000_000;
/// Above this, larger pieces gain more by their rounds than they lose in the cache.
pub(crate) const SHORT_ROUND_TRIP: Duration = Duration::from_millis(1);

/// The same at every party. Nothing that changes what is sent may come from elsewhere.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub(crate) network: Network,
    pub(crate) memory: u64,
    /// The slowest of those emulated and measured.
    pub(crate) link: Link,
    pub(crate) hardware: Hardware,
    pub(crate) checks_peer: bool,
}

/// What the parties' devices ask of the protocol. Each asks all that the one before does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Hardware {
    None,
    /// Yao's protocol, with half-gates.
    HalfGates,
    /// Matrix products in the array's netlist.
    Array,
}

impl Hardware {
    pub(crate) fn of(device: &Device) -> Self {
        match device {
            Device::Cpu => Self::None,
            Device::SimMac(_) => Self::Array,
            _ => Self::HalfGates,
        }
    }

    /// The protocol that runs for a party that has chosen `protocol`.
    pub(crate) fn protocol(self, protocol: Protocol) -> Protocol {
        if protocol == Protocol::Auto && self != Self::None { Protocol::Yao } else { protocol }
    }
}

impl Terms {
    /// One party's own.
    pub(crate) fn of(options: &Options) -> Self {
        let Options { network, memory, link, checks_peer, .. } = *options;
        Self { network, memory, link, hardware: Hardware::of(&options.device), checks_peer }
    }

    /// Those that suit both parties.
    pub(crate) fn with(self, other: Self) -> Self {
        Self {
            network: self.network.max(other.network),
            memory: self.memory.min(other.memory),
            link: self.link.slower(other.link),
            hardware: self.hardware.max(other.hardware),
            checks_peer: self.checks_peer || other.checks_peer,
        }
    }

    /// Whether to spend CPU time to save bytes.
    pub(crate) fn slow_link(self) -> bool {
        self.network.on(self.link) == Network::Slow
    }

    pub(crate) fn saves_rounds(self) -> bool {
        self.slow_link() || self.link.round_trip() > SHORT_ROUND_TRIP
    }
}

impl Network {
    /// What it comes to on `link`. That is never `Auto`.
    #[doc(hidden)]
    pub fn on(self, link: Link) -> Self {
        match self {
            Self::Auto if link.bits_per_second() < FAST_BITS_PER_SECOND => Self::Slow,
            Self::Auto => Self::Fast,
            named => named,
        }
    }
}
