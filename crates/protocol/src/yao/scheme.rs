//! The choice of a garbling scheme, and how each one's tables travel.

use hushgate_crypto::Block;

use super::packing::{Packing, Unpacking, packed_bytes};
use super::stream::{Pipe, Receiving, Sending, Sink, Source};

/// How AND gates are garbled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scheme {
    /// 256 bits a gate, and the least work.
    HalfGates = 0,
    /// 197 bits a gate, for links that are slower than the garbler.
    ThreeHalves = 1,
}

impl Scheme {
    /// The one for a link that is slow, or is not.
    pub fn for_link(is_slow: bool) -> Self {
        if is_slow { Self::ThreeHalves } else { Self::HalfGates }
    }

    /// Undoes `as u8`.
    pub(super) fn numbered(number: u8) -> Option<Self> {
        [Self::HalfGates, Self::ThreeHalves].into_iter().find(|scheme| *scheme as u8 == number)
    }

    /// What is sent for a run of `gates` AND gates.
    pub fn table_bytes(self, gates: usize) -> usize {
        match self {
            Self::HalfGates => 2 * size_of::<Block>() * gates,
            Self::ThreeHalves => packed_bytes(gates),
        }
    }

    /// The garbler's pipe for a run of `gates` AND gates.
    pub(super) fn sending(self, channel: &mut dyn Sink, gates: usize) -> Box<dyn Pipe + '_> {
        match self {
            Self::HalfGates => Box::new(Sending(channel)),
            Self::ThreeHalves => Box::new(Packing::new(channel, gates)),
        }
    }

    /// The evaluator's.
    pub(super) fn receiving(self, channel: &mut dyn Source, gates: usize) -> Box<dyn Pipe + '_> {
        match self {
            Self::HalfGates => Box::new(Receiving(channel)),
            Self::ThreeHalves => Box::new(Unpacking::new(channel, gates)),
        }
    }
}
