//! The record protocol after the handshake: RFC 8446, sections 5.2 to 5.5, 4.6.3, 7.2 and 7.3.

use std::io::{self, ErrorKind};
use std::ops::Range;

use ring::hkdf::{HKDF_SHA256, KeyType, Prk};
use rustls::{AlertDescription, Error, InvalidMessage};
use zeroize::Zeroizing;

use super::cipher::{Algorithm, Cipher, NONCE_BYTES, TAG_BYTES};
use crate::queue::Queue;

pub(super) const HEADER_BYTES: usize = 5;
const MAX_CONTENT: usize = 1 << 14;
/// A header, the content's kind and a tag.
const OVERHEAD: usize = HEADER_BYTES + 1 + TAG_BYTES;
/// Section 5.5 allows AES-GCM 2^24.5.
const RECORDS_PER_KEY: u64 = 1 << 24;

const ALERT: u8 = 21;
const HANDSHAKE: u8 = 22;
const DATA: u8 = 23;
/// The kind and length of the message `KeyUpdate`, and that it asks for none in return.
const KEY_UPDATE: [u8; 5] = [24, 0, 0, 1, 0];

pub(super) type Secret = Zeroizing<[u8; 32]>;

/// The most that `count` bytes become, if they are fewer than a key may seal.
pub(crate) const fn sealed_bytes(count: usize) -> usize {
    count + count.div_ceil(MAX_CONTENT) * OVERHEAD + KEY_UPDATE.len() + OVERHEAD
}

/// The length of the record that starts with `header`.
pub(super) fn record_bytes(header: &[u8; HEADER_BYTES]) -> usize {
    HEADER_BYTES + usize::from(u16::from_be_bytes([header[3], header[4]]))
}

/// One direction's key, and how many records it has served.
pub(super) struct Keys {
    algorithm: Algorithm,
    secret: Secret,
    cipher: Cipher,
    iv: Zeroizing<[u8; NONCE_BYTES]>,
    sequence: u64,
}

impl Keys {
    pub(super) fn new(algorithm: Algorithm, secret: Secret, sequence: u64) -> Self {
        let (mut key, mut iv) = (Secret::default(), Zeroizing::new([0; NONCE_BYTES]));
        let key = &mut key[..algorithm.key_bytes()];
        expand(&secret, b"key", key);
        expand(&secret, b"iv", &mut *iv);
        Self { algorithm, secret, cipher: Cipher::new(algorithm, key), iv, sequence }
    }

    fn update(&mut self) {
        let mut next = Secret::default();
        expand(&self.secret, b"traffic upd", &mut *next);
        *self = Self::new(self.algorithm, next, 0);
    }

    fn next_nonce(&mut self) -> [u8; NONCE_BYTES] {
        let mut nonce = *self.iv;
        let number = self.sequence.to_be_bytes();
        nonce[NONCE_BYTES - 8..].iter_mut().zip(number).for_each(|(byte, of)| *byte ^= of);
        self.sequence += 1;
        nonce
    }

    /// Writes one record, and returns its length.
    fn seal(&mut self, kind: u8, content: &[u8], room: &mut [u8]) -> usize {
        let (header, sealed) = room[..content.len() + OVERHEAD].split_at_mut(HEADER_BYTES);
        let [high, low] = (sealed.len() as u16).to_be_bytes();
        header.copy_from_slice(&[DATA, 3, 3, high, low]);
        let nonce = self.next_nonce();
        self.cipher.seal(nonce, header, content, kind, sealed);
        content.len() + OVERHEAD
    }
}

/// `HKDF-Expand-Label` with no context (7.1). Both of our suites hash with SHA-256.
fn expand(secret: &Secret, label: &[u8], output: &mut [u8]) {
    struct Length(usize);
    impl KeyType for Length {
        fn len(&self) -> usize {
            self.0
        }
    }
    let lengths = [0, output.len() as u8, (b"tls13 ".len() + label.len()) as u8];
    Prk::new_less_safe(HKDF_SHA256, &**secret)
        .expand(&[&lengths, b"tls13 ", label, &[0]], Length(output.len()))
        .and_then(|material| material.fill(output))
        .expect("the output is short");
}

/// Both directions of a connection.
pub(crate) struct Records {
    sending: Keys,
    receiving: Keys,
    owes_update: bool,
    /// For a record that does not fit the reader's buffer, and what is still to be read of it.
    stage: Zeroizing<Box<[u8]>>,
    staged: Range<usize>,
    /// The first fault ends the stream, so a forger has one try.
    fault: Option<Error>,
}

impl Records {
    pub(super) fn new(sending: Keys, receiving: Keys) -> Self {
        let stage = Zeroizing::new(vec![0; MAX_CONTENT + 1].into());
        Self { sending, receiving, owes_update: false, stage, staged: 0..0, fault: None }
    }

    /// Writes `bytes` as records into `room`, which has [`sealed_bytes`]. Returns their length.
    pub(crate) fn seal(&mut self, bytes: &[u8], room: &mut [u8]) -> usize {
        let mut filled = 0;
        for content in bytes.chunks(MAX_CONTENT) {
            if self.owes_update || self.sending.sequence >= RECORDS_PER_KEY {
                filled += self.sending.seal(HANDSHAKE, &KEY_UPDATE, &mut room[filled..]);
                self.sending.update();
                self.owes_update = false;
            }
            filled += self.sending.seal(DATA, content, &mut room[filled..]);
        }
        filled
    }

    /// Like [`Records::seal`], on `head` and then the `content` of `room`, which must start more
    /// than a record further in. Each record takes the place of the last one's content, which is
    /// in the cache.
    pub(crate) fn seal_within(
        &mut self,
        head: &[u8],
        room: &mut [u8],
        content: Range<usize>,
    ) -> usize {
        let mut filled = self.seal(head, &mut room[..content.start]);
        for start in content.clone().step_by(MAX_CONTENT) {
            let (before, rest) = room[..content.end].split_at_mut(start);
            filled += self.seal(&rest[..rest.len().min(MAX_CONTENT)], &mut before[filled..]);
        }
        filled
    }

    /// Gives the next data that `arrived` holds in whole records, which may be none. The bytes of
    /// `buffer` after it may be overwritten.
    pub(crate) fn open(&mut self, arrived: &mut Queue, buffer: &mut [u8]) -> io::Result<usize> {
        let mut filled = 0;
        while self.fault.is_none() && filled < buffer.len() {
            match self.next_data(arrived, &mut buffer[filled..]) {
                Ok(0) => break,
                Ok(count) => filled += count,
                Err(fault) => self.fault = Some(fault),
            }
        }
        match self.fault.clone().filter(|_| filled == 0) {
            None => Ok(filled),
            Some(Error::AlertReceived(AlertDescription::CloseNotify)) => {
                Err(ErrorKind::UnexpectedEof.into())
            }
            Some(fault) => Err(io::Error::new(ErrorKind::InvalidData, fault)),
        }
    }

    fn next_data(&mut self, arrived: &mut Queue, buffer: &mut [u8]) -> Result<usize, Error> {
        while self.staged.is_empty() {
            let Some((header, text, tag)) = whole_record(arrived.bytes())? else { return Ok(0) };
            let fits = text.len() <= buffer.len();
            let plain = &mut if fits { &mut *buffer } else { &mut *self.stage }[..text.len()];
            let nonce = self.receiving.next_nonce();
            if !self.receiving.cipher.open(nonce, header, text, tag, plain) {
                return Err(Error::DecryptError);
            }
            arrived.consume(record_bytes(header));
            // Padding is zeros, after the kind.
            let count = plain.iter().rposition(|byte| *byte != 0).unwrap_or(0);
            match (plain[count], &plain[..count]) {
                (DATA, []) => {}
                (DATA, _) if fits => return Ok(count),
                (DATA, _) => self.staged = 0..count,
                (HANDSHAKE, [message @ .., asks @ (0 | 1)]) if *message == KEY_UPDATE[..4] => {
                    self.owes_update |= *asks == 1;
                    self.receiving.update();
                }
                (ALERT, [_, description]) => {
                    return Err(Error::AlertReceived((*description).into()));
                }
                _ => return Err(InvalidMessage::UnexpectedMessage("after the handshake").into()),
            }
        }
        let count = buffer.len().min(self.staged.len());
        buffer[..count].copy_from_slice(&self.stage[self.staged.start..][..count]);
        self.staged.start += count;
        Ok(count)
    }

    /// As if all but `left` of each key's records had been sent.
    #[cfg(test)]
    pub(super) fn wear(&mut self, left: u64) {
        (self.sending.sequence, self.receiving.sequence) =
            (RECORDS_PER_KEY - left, RECORDS_PER_KEY - left);
    }
}

type Record<'a> = (&'a [u8; HEADER_BYTES], &'a [u8], &'a [u8; TAG_BYTES]);

/// The header, ciphertext and tag of the first record, once it is whole.
fn whole_record(bytes: &[u8]) -> Result<Option<Record<'_>>, Error> {
    let Some(header) = bytes.first_chunk() else { return Ok(None) };
    let length = record_bytes(header);
    if header[0] != DATA {
        return Err(InvalidMessage::InvalidContentType.into());
    } else if length < OVERHEAD {
        return Err(Error::DecryptError);
    } else if length > MAX_CONTENT + OVERHEAD {
        return Err(Error::PeerSentOversizedRecord);
    }
    let parts = bytes.get(HEADER_BYTES..length).and_then(<[u8]>::split_last_chunk);
    Ok(parts.map(|(text, tag)| (header, text, tag)))
}
