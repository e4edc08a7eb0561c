//! Garbled tables on their way, a chunk at a time.

use bytemuck::{Pod, Zeroable, cast_slice_mut};
use hushgate_crypto::Block;
use hushgate_net::{Channel, Parcel, Result};
use zeroize::DefaultIsZeroes;

pub(super) const TILE: usize = hushgate_circuit::Circuit::TILE;

/// The gates whose tables travel together.
pub(super) const CHUNK_GATES: usize = Parcel::BYTES / (2 * size_of::<Block>());

/// One block for each lane of a tile, on whole cache lines.
#[derive(Clone, Copy, Default, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Row(pub(super) [Block; TILE]);

impl DefaultIsZeroes for Row {}

/// Room for the tables of [`CHUNK_GATES`] gates.
#[derive(Default)]
pub(super) struct Chunk(Parcel);

impl Chunk {
    pub(super) fn new() -> Self {
        Self(Parcel::new())
    }

    #[inline(always)]
    pub(super) fn tables(&mut self, gates: usize) -> &mut [Block] {
        &mut cast_slice_mut(self.0.bytes())[..2 * gates]
    }
}

/// Where tables come from or go.
pub(super) trait Pipe {
    /// Called before `gates` gates use `chunk`: the evaluator's pipe fills it.
    fn open(&mut self, chunk: &mut Chunk, gates: usize) -> Result<()>;
    /// Called after they have: the garbler's pipe takes what it holds.
    fn close(&mut self, chunk: &mut Chunk, gates: usize) -> Result<()>;
}

/// Where a garbler's bytes go.
pub(super) trait Sink {
    fn send(&mut self, bytes: &[u8]) -> Result<()>;

    /// As [`Channel::send_parcel`].
    fn send_parcel(&mut self, parcel: &mut Parcel, count: usize) -> Result<()> {
        self.send(&parcel.bytes()[..count])
    }
}

/// Where an evaluator's come from.
pub(super) trait Source {
    fn receive(&mut self, buffer: &mut [u8]) -> Result<()>;
}

impl Sink for Channel {
    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        Channel::send(self, bytes)
    }

    fn send_parcel(&mut self, parcel: &mut Parcel, count: usize) -> Result<()> {
        Channel::send_parcel(self, parcel, count)
    }
}

impl Source for Channel {
    fn receive(&mut self, buffer: &mut [u8]) -> Result<()> {
        Channel::receive(self, buffer)
    }
}

/// The garbler's pipe to its peer.
pub(super) struct Sending<'a>(pub(super) &'a mut dyn Sink);

impl Pipe for Sending<'_> {
    fn open(&mut self, _: &mut Chunk, _: usize) -> Result<()> {
        Ok(())
    }

    fn close(&mut self, chunk: &mut Chunk, gates: usize) -> Result<()> {
        self.0.send_parcel(&mut chunk.0, 2 * gates * size_of::<Block>())
    }
}

/// The evaluator's pipe from its peer.
pub(super) struct Receiving<'a>(pub(super) &'a mut dyn Source);

impl Pipe for Receiving<'_> {
    fn open(&mut self, chunk: &mut Chunk, gates: usize) -> Result<()> {
        self.0.receive(cast_slice_mut(chunk.tables(gates)))
    }

    fn close(&mut self, _: &mut Chunk, _: usize) -> Result<()> {
        Ok(())
    }
}

/// The tables of a known number of gates, in order.
pub(super) struct Stream<'a> {
    pipe: &'a mut dyn Pipe,
    chunk: &'a mut Chunk,
    /// The gates of the open chunk, and how many of them are done.
    open: usize,
    done: usize,
    /// The gates after the open chunk.
    later: usize,
}

impl<'a> Stream<'a> {
    pub(super) fn new(pipe: &'a mut dyn Pipe, chunk: &'a mut Chunk, gates: usize) -> Self {
        Self { pipe, chunk, open: 0, done: 0, later: gates }
    }

    /// The tables of the next gates: at least one, and at most `most`.
    #[inline(always)]
    pub(super) fn take(&mut self, most: usize) -> Result<&mut [Block]> {
        if self.done == self.open {
            self.turn()?;
        }
        let start = self.done;
        self.done = self.open.min(start + most);
        Ok(&mut self.chunk.tables(self.done)[2 * start..])
    }

    /// Copies the next tables from `tables` if it `gives` them, and otherwise to it.
    pub(super) fn exchange(&mut self, mut tables: &mut [Block], gives: bool) -> Result<()> {
        while !tables.is_empty() {
            let ours = self.take(tables.len() / 2)?;
            let theirs = tables.split_off_mut(..ours.len()).expect("it takes no more than asked");
            if gives { ours.copy_from_slice(theirs) } else { theirs.copy_from_slice(ours) }
        }
        Ok(())
    }

    /// Closes the last chunk.
    pub(super) fn finish(self) -> Result<()> {
        assert!(self.later == 0 && self.done == self.open, "every table is used exactly once");
        if self.open == 0 { Ok(()) } else { self.pipe.close(self.chunk, self.open) }
    }

    #[cold]
    fn turn(&mut self) -> Result<()> {
        if self.open > 0 {
            self.pipe.close(self.chunk, self.open)?;
        }
        (self.open, self.done) = (self.later.min(CHUNK_GATES), 0);
        self.later -= self.open;
        self.pipe.open(self.chunk, self.open)
    }
}
