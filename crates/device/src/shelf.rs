//! Compiled programs are kept for the next run. They hold nothing secret.

use std::collections::HashMap;
use std::sync::Arc;

use crate::Run;

/// About 50 MB of programs, unless one is larger by itself.
const MOST_WIRES: usize = 1 << 21;

/// A circuit, the run's width, which picks its tape, and the program's.
type Key = ([u8; 32], usize, usize);

pub(crate) struct Shelf<P> {
    programs: HashMap<Key, Arc<P>>,
    wires: usize,
}

impl<P> Shelf<P> {
    pub(crate) fn new() -> Self {
        Self { programs: HashMap::new(), wires: 0 }
    }

    /// The program for the tape of `run`, on `width` lanes.
    pub(crate) fn get(
        &mut self,
        run: &Run<'_>,
        width: usize,
        compile: impl FnOnce() -> P,
    ) -> Arc<P> {
        let key = (*run.circuit.digest(), run.width, width);
        if !self.programs.contains_key(&key) {
            if self.wires > MOST_WIRES {
                *self = Self::new();
            }
            self.wires += run.circuit.netlist().wires() + 100;
        }
        self.programs.entry(key).or_insert_with(|| Arc::new(compile())).clone()
    }
}
