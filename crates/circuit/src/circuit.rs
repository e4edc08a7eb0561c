//! A netlist with what is derived from it, each made once.

use std::sync::OnceLock;

use crate::schedule::{Order, schedule};
use crate::{GateKind, Netlist, Tape, formats};

/// A netlist, ready to run.
#[derive(Debug)]
pub struct Circuit {
    netlist: Netlist,
    written: OnceLock<Tape>,
    levels: OnceLock<Tape>,
    shallow: OnceLock<Tape>,
    digest: OnceLock<[u8; 32]>,
    size: OnceLock<[usize; 2]>,
}

impl From<Netlist> for Circuit {
    fn from(netlist: Netlist) -> Self {
        let (written, levels, shallow, digest, size) = Default::default();
        Self { netlist, written, levels, shallow, digest, size }
    }
}

impl Circuit {
    /// The lanes that are garbled together. It is wire format: it fixes the order of tables and tweaks.
    pub const TILE: usize = 16;

    /// The netlist.
    pub fn netlist(&self) -> &Netlist {
        &self.netlist
    }

    /// The gates in the netlist's order, for many lanes at once.
    pub fn tape(&self) -> &Tape {
        self.written.get_or_init(|| schedule(&self.netlist, Order::Written))
    }

    /// The gates by level, for few lanes.
    pub fn level_tape(&self) -> &Tape {
        self.levels.get_or_init(|| schedule(&self.netlist, Order::Levels))
    }

    /// The gates as they are garbled for so many `lanes`: written order for a tile, and else by level.
    pub fn tape_for(&self, lanes: usize) -> &Tape {
        if lanes < Self::TILE { self.level_tape() } else { self.tape() }
    }

    /// The gates in the fewest layers, however many wires that keeps live.
    pub fn shallow_tape(&self) -> &Tape {
        self.shallow.get_or_init(|| schedule(&self.netlist, Order::Depth))
    }

    /// The AND gates, and their layers.
    pub fn size(&self) -> [usize; 2] {
        *self.size.get_or_init(|| [self.netlist.count(GateKind::And), self.netlist.depth()])
    }

    /// A hash of the ports and gates, whatever file they came from.
    pub fn digest(&self) -> &[u8; 32] {
        self.digest.get_or_init(|| formats::digest(&self.netlist))
    }
}
