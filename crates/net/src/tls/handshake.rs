//! Drives rustls to the end of its handshake, and no byte further.

use std::io::{self, ErrorKind};
use std::sync::{Arc, Mutex};

use rustls::{Connection, ConnectionTrafficSecrets, KeyLog};

use super::cipher::Algorithm;
use super::records::{Keys, Records, Secret, record_bytes};
use crate::queue::Queue;
use crate::{Fingerprint, lock};

/// Takes the first traffic secrets of one connection. rustls hands over only the keys that follow
/// from them, and a key update needs the secrets.
#[derive(Default)]
pub(super) struct Secrets(Mutex<[Option<Secret>; 2]>);

const LABELS: [&str; 2] = ["CLIENT_TRAFFIC_SECRET_0", "SERVER_TRAFFIC_SECRET_0"];

impl KeyLog for Secrets {
    fn log(&self, label: &str, _: &[u8], secret: &[u8]) {
        if let Some(side) = LABELS.iter().position(|known| *known == label) {
            lock(&self.0)[side].insert(Secret::default()).copy_from_slice(secret);
        }
    }

    fn will_log(&self, label: &str) -> bool {
        LABELS.contains(&label)
    }
}

impl std::fmt::Debug for Secrets {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Secrets(..)")
    }
}

pub(crate) struct Handshake {
    pub(super) connection: Connection,
    secrets: Arc<Secrets>,
    /// The bytes of the current record that rustls has yet to get.
    record_left: usize,
}

/// What a handshake leaves.
pub(crate) struct Established {
    pub(crate) records: Records,
    /// A value that only the two ends know (RFC 8446, 7.5).
    pub(crate) binding: [u8; 32],
    /// The key that the peer proved to hold.
    pub(crate) peer: Option<Fingerprint>,
}

impl Handshake {
    /// `connection` must log to `secrets`, as no other does.
    pub(super) fn new(connection: Connection, secrets: Arc<Secrets>) -> Self {
        Self { connection, secrets, record_left: 0 }
    }

    /// Takes what has `arrived`, and adds the answer to `unsent`, which on an error is an alert.
    /// `true` once it is complete.
    pub(crate) fn advance(&mut self, arrived: &mut Queue, unsent: &mut Queue) -> io::Result<bool> {
        let outcome = self.take(arrived);
        while self.connection.wants_write() {
            self.connection.write_tls(unsent)?;
        }
        outcome.map(|()| !self.connection.is_handshaking())
    }

    fn take(&mut self, arrived: &mut Queue) -> io::Result<()> {
        while self.connection.is_handshaking() && !arrived.is_empty() {
            if self.record_left == 0 {
                let Some(header) = arrived.bytes().first_chunk() else { break };
                self.record_left = record_bytes(header);
            }
            let mut part = &arrived.bytes()[..self.record_left.min(arrived.bytes().len())];
            let count = self.connection.read_tls(&mut part)?;
            if count == 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            arrived.consume(count);
            self.record_left -= count;
            self.connection.process_new_packets().map_err(invalid)?;
        }
        Ok(())
    }

    /// Follows the call of [`Handshake::advance`] that completed it.
    pub(crate) fn finish(self) -> io::Result<Established> {
        self.finish_with(Algorithm::fastest_aes())
    }

    pub(super) fn finish_with(self, aes: Algorithm) -> io::Result<Established> {
        let Self { connection, secrets, .. } = self;
        let binding = connection.export_keying_material([0; 32], b"EXPORTER-hushgate", None);
        let peer = connection.peer_certificates().and_then(|chain| Fingerprint::of(chain.first()?));
        let [mut ours, mut theirs] = std::mem::take(&mut *lock(&secrets.0))
            .map(|secret| secret.expect("the handshake is complete"));
        if matches!(connection, Connection::Server(_)) {
            std::mem::swap(&mut ours, &mut theirs);
        }
        // Records go on from rustls's own counts, whatever it has sent under these keys.
        let handed = connection.dangerous_extract_secrets().map_err(invalid)?;
        let algorithm = match handed.tx.1 {
            ConnectionTrafficSecrets::Aes128Gcm { .. } => aes,
            ConnectionTrafficSecrets::Chacha20Poly1305 { .. } => Algorithm::ChaCha,
            _ => unreachable!("the provider has no other suite"),
        };
        let records = Records::new(
            Keys::new(algorithm, ours, handed.tx.0),
            Keys::new(algorithm, theirs, handed.rx.0),
        );
        Ok(Established { records, binding: binding.map_err(invalid)?, peer })
    }
}

fn invalid(error: rustls::Error) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, error)
}
