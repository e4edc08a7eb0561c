//! Bytes that wait between a socket and its user, in one piece.

use std::io::{self, Write};

#[derive(Default)]
pub(crate) struct Queue {
    /// It keeps its length, so that room is cleared only once.
    buffer: Vec<u8>,
    start: usize,
    end: usize,
}

impl Queue {
    pub(crate) fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.start == self.end
    }

    /// Drops the first `count` bytes.
    pub(crate) fn consume(&mut self, count: usize) {
        self.start += count;
        assert!(self.start <= self.end, "only what is there can be consumed");
    }

    /// Gives `fill` room for `most` bytes, and adds as many as it says that it wrote.
    pub(crate) fn add(
        &mut self,
        most: usize,
        fill: impl FnOnce(&mut [u8]) -> io::Result<usize>,
    ) -> io::Result<usize> {
        if self.start > 0 {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        if self.buffer.len() < self.end + most {
            self.buffer.resize(self.end + most, 0);
        }
        let count = fill(&mut self.buffer[self.end..][..most])?;
        self.end += count;
        Ok(count)
    }
}

impl Write for Queue {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.add(bytes.len(), |mut room| room.write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
