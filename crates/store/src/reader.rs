//! Opens a sealed file, a segment at a time.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;

use ring::aead::{Aad, LessSafeKey};
use zeroize::Zeroizing;

use crate::{HEADER_BYTES, Key, MAGIC, SEGMENT_BYTES, TAG_BYTES, VERSION, damaged, nonce};

const SEGMENT: u64 = SEGMENT_BYTES as u64;
const SEALED_SEGMENT: u64 = (SEGMENT_BYTES + TAG_BYTES) as u64;

/// The content of a sealed file. No byte is given out before its segment has proved sound.
pub struct Reader {
    file: File,
    key: LessSafeKey,
    bytes: u64,
    position: u64,
    /// The number of the segment in `buffer`.
    loaded: Option<u64>,
    buffer: Zeroizing<Box<[u8]>>,
}

impl Reader {
    /// Reads the header and the last segment. The file may then be removed from its folder.
    pub fn open(path: &Path, key: &Key, purpose: &str) -> io::Result<Self> {
        let (mut file, mut header) = (File::open(path)?, [0; HEADER_BYTES]);
        let sealed = file.metadata()?.len().checked_sub(HEADER_BYTES as u64).ok_or_else(damaged)?;
        file.read_exact(&mut header)?;
        if !header.strip_prefix(MAGIC).ok_or_else(damaged)?.starts_with(&VERSION) {
            let problem = "it is of a newer format; upgrade Hushgate";
            return Err(io::Error::new(ErrorKind::InvalidData, problem));
        }
        // The last segment is never full.
        let rest = (sealed % SEALED_SEGMENT).checked_sub(TAG_BYTES as u64).ok_or_else(damaged)?;
        let mut reader = Self {
            file,
            key: key.for_file(&header, purpose),
            bytes: sealed / SEALED_SEGMENT * SEGMENT + rest,
            position: 0,
            loaded: None,
            buffer: Zeroizing::new(vec![0; sealed.min(SEALED_SEGMENT) as usize].into()),
        };
        reader.load(reader.bytes / SEGMENT)?;
        Ok(reader)
    }

    /// Of the content, in bytes.
    pub fn length(&self) -> u64 {
        self.bytes
    }

    /// Fails unless the whole file is sound.
    pub fn check(&mut self) -> io::Result<()> {
        (0..self.bytes / SEGMENT).try_for_each(|number| self.load(number).map(drop))
    }

    fn load(&mut self, number: u64) -> io::Result<&[u8]> {
        let count = (self.bytes - number * SEGMENT).min(SEGMENT) as usize;
        if self.loaded.take() != Some(number) {
            let sealed = &mut self.buffer[..count + TAG_BYTES];
            self.file.seek(SeekFrom::Start(HEADER_BYTES as u64 + number * SEALED_SEGMENT))?;
            self.file.read_exact(sealed)?;
            let nonce = nonce(number, count < SEGMENT_BYTES);
            self.key.open_in_place(nonce, Aad::empty(), sealed).map_err(|_| damaged())?;
        }
        self.loaded = Some(number);
        Ok(&self.buffer[..count])
    }
}

impl Read for Reader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let position = self.position.min(self.bytes);
        let count =
            (&self.load(position / SEGMENT)?[(position % SEGMENT) as usize..]).read(buffer)?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.bytes.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
