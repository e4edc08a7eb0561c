//! Three-halves' tables on the wire, where the control bits of eight gates share five bytes.
//!
//! Bundles count from the start of a run. Chunks end wherever a thread's share does, so each side
//! carries an unfinished bundle from one chunk to the next.

use bytemuck::cast_slice_mut;
use hushgate_net::Result;

use super::stream::{Chunk, Pipe, Sink, Source};

/// `G0`, `G1`, `G2` and `z`.
type Table = [u64; 4];

const BUNDLE: usize = 8;
const WORD_BYTES: usize = 24;
const CONTROL_BITS: usize = 5;
const CONTROL_MASK: u64 = (1 << CONTROL_BITS) - 1;

/// The bytes of a run of `gates` gates.
pub(super) fn packed_bytes(gates: usize) -> usize {
    WORD_BYTES * gates + (CONTROL_BITS * gates).div_ceil(8)
}

/// The garbler's pipe to its peer, for one run.
pub(super) struct Packing<'a> {
    channel: &'a mut dyn Sink,
    /// The gates that have yet to come.
    later: usize,
    /// The start of a bundle.
    held: Vec<Table>,
    bytes: Vec<u8>,
}

impl<'a> Packing<'a> {
    pub(super) fn new(channel: &'a mut dyn Sink, gates: usize) -> Self {
        Self { channel, later: gates, held: Vec::new(), bytes: Vec::new() }
    }
}

impl Pipe for Packing<'_> {
    fn open(&mut self, _: &mut Chunk, _: usize) -> Result<()> {
        Ok(())
    }

    fn close(&mut self, chunk: &mut Chunk, gates: usize) -> Result<()> {
        self.later -= gates;
        let ready = self.held.len() + gates;
        let ready = if self.later == 0 { ready } else { ready / BUNDLE * BUNDLE };
        let mut tables: &[Table] = cast_slice_mut(chunk.tables(gates));
        self.bytes.resize(packed_bytes(ready), 0);
        for (first, bytes) in (0..).step_by(BUNDLE).zip(self.bytes.chunks_mut(packed_bytes(BUNDLE)))
        {
            let bundle;
            (bundle, tables) = tables.split_at(BUNDLE.min(ready - first) - self.held.len());
            if self.held.is_empty() {
                pack(bundle, bytes);
            } else {
                self.held.extend(bundle);
                pack(&self.held, bytes);
                self.held.clear();
            }
        }
        self.held.extend(tables);
        self.channel.send(&self.bytes)
    }
}

/// The evaluator's pipe from its peer, for one run.
pub(super) struct Unpacking<'a> {
    channel: &'a mut dyn Source,
    /// The gates that have yet to be received.
    later: usize,
    /// The end of a bundle.
    held: Vec<Table>,
    bytes: Vec<u8>,
}

impl<'a> Unpacking<'a> {
    pub(super) fn new(channel: &'a mut dyn Source, gates: usize) -> Self {
        Self { channel, later: gates, held: Vec::new(), bytes: Vec::new() }
    }
}

impl Pipe for Unpacking<'_> {
    fn open(&mut self, chunk: &mut Chunk, gates: usize) -> Result<()> {
        let tables: &mut [Table] = cast_slice_mut(chunk.tables(gates));
        let (known, tables) = tables.split_at_mut(gates.min(self.held.len()));
        known.copy_from_slice(self.held.drain(..known.len()).as_slice());
        let coming = tables.len().next_multiple_of(BUNDLE).min(self.later);
        self.later -= coming;
        self.bytes.resize(packed_bytes(coming), 0);
        self.channel.receive(&mut self.bytes)?;
        for (bundle, bytes) in
            tables.chunks_mut(BUNDLE).zip(self.bytes.chunks(packed_bytes(BUNDLE)))
        {
            // The control bits of a bundle are too few to pass for one more gate.
            let count = bytes.len() / WORD_BYTES;
            if bundle.len() == count {
                unpack(bytes, bundle);
            } else {
                self.held.resize(count, Table::default());
                unpack(bytes, &mut self.held);
                bundle.copy_from_slice(self.held.drain(..bundle.len()).as_slice());
            }
        }
        Ok(())
    }

    fn close(&mut self, _: &mut Chunk, _: usize) -> Result<()> {
        Ok(())
    }
}

fn pack(bundle: &[Table], bytes: &mut [u8]) {
    let (words, last) = bytes.split_at_mut(WORD_BYTES * bundle.len());
    let mut controls = 0;
    for (words, &[g0, g1, g2, z]) in words.as_chunks_mut().0.iter_mut().zip(bundle).rev() {
        *words = bytemuck::cast::<_, [u8; WORD_BYTES]>([g0, g1, g2]);
        controls = controls << CONTROL_BITS | z & CONTROL_MASK;
    }
    last.copy_from_slice(&controls.to_le_bytes()[..last.len()]);
}

fn unpack(bytes: &[u8], bundle: &mut [Table]) {
    let (words, last) = bytes.as_chunks::<WORD_BYTES>();
    let mut controls = last.iter().rfold(0, |higher, byte| higher << 8 | u64::from(*byte));
    for (table, words) in bundle.iter_mut().zip(words) {
        let [g0, g1, g2] = bytemuck::cast::<_, [u64; 3]>(*words);
        *table = [g0, g1, g2, controls & CONTROL_MASK];
        controls >>= CONTROL_BITS;
    }
}
