//! Seals bytes as they come.

use std::fs::{File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use ring::aead::{Aad, LessSafeKey};
use zeroize::Zeroizing;

use crate::{HEADER_BYTES, Key, MAGIC, SEGMENT_BYTES, TAG_BYTES, VERSION, nonce};

/// A new sealed file. It opens only after [`Writer::finish`].
pub struct Writer {
    file: File,
    key: LessSafeKey,
    number: u64,
    /// It never grows, which would leave copies behind.
    segment: Zeroizing<Vec<u8>>,
}

impl Writer {
    /// Makes a file that only its owner can read. Never overwrites.
    pub fn create(path: &Path, key: &Key, purpose: &str) -> io::Result<Self> {
        let mut options = OpenOptions::new();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
        let mut file = options.write(true).create_new(true).open(path)?;
        let mut header = [0; HEADER_BYTES];
        let (start, salt) = header.split_at_mut(MAGIC.len() + VERSION.len());
        start.copy_from_slice(&[&MAGIC[..], &VERSION].concat());
        getrandom::fill(salt).expect("the operating system gave no randomness");
        file.write_all(&header)?;
        let segment = Vec::with_capacity(SEGMENT_BYTES + TAG_BYTES).into();
        Ok(Self { file, key: key.for_file(&header, purpose), number: 0, segment })
    }

    /// Ends the file, and waits until it is on the disk.
    pub fn finish(mut self) -> io::Result<()> {
        self.seal(true)?;
        self.file.sync_all()
    }

    fn seal(&mut self, is_last: bool) -> io::Result<()> {
        let nonce = nonce(self.number, is_last);
        self.number += 1;
        self.key
            .seal_in_place_append_tag(nonce, Aad::empty(), &mut *self.segment)
            .expect("a segment is short");
        let written = self.file.write_all(&self.segment);
        self.segment.clear();
        written
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = bytes.len().min(SEGMENT_BYTES - self.segment.len());
        self.segment.extend_from_slice(&bytes[..count]);
        if self.segment.len() == SEGMENT_BYTES {
            self.seal(false)?;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
