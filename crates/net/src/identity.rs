//! A party's long-term key, and the fingerprint by which others know it.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;
use std::str::FromStr;
use std::{fmt, sync::Arc};

use data_encoding::{HEXLOWER, HEXLOWER_PERMISSIVE};
use rcgen::{CertificateParams, KeyPair, PKCS_ED25519, PublicKeyData};
use rustls::pki_types::{CertificateDer, PrivatePkcs8KeyDer};
use rustls::server::ParsedCertificate;
use rustls::sign::CertifiedKey;
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::{Error, Result};

const MAGIC: &str = "hushgate-identity";
const VERSION: &str = "1";
const MAX_FILE_BYTES: usize = 4096;

/// An Ed25519 key.
pub struct Identity(Box<Zeroizing<KeyPair>>);

/// The SHA-256 of a public key's `SubjectPublicKeyInfo`, written as 64 hexadecimal digits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Fingerprint([u8; 32]);

impl Identity {
    /// Draws a new key.
    pub fn generate() -> Self {
        let key =
            KeyPair::generate_for(&PKCS_ED25519).expect("the operating system gave no randomness");
        Self(Zeroizing::new(key).into())
    }

    /// Reads an identity file.
    pub fn load(path: &Path) -> Result<Self> {
        let error =
            |problem: &dyn fmt::Display| Error::Input(format!("{}: {problem}", path.display()));
        let mut bytes = Zeroizing::new(Vec::with_capacity(MAX_FILE_BYTES + 1));
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES as u64).read_to_end(&mut bytes))
            .map_err(|cause| error(&cause))?;
        let text = str::from_utf8(&bytes).unwrap_or_default().trim_start_matches('\u{feff}');
        match text.split_ascii_whitespace().collect::<Vec<_>>()[..] {
            [MAGIC, VERSION, key] => {
                let key =
                    Zeroizing::new(HEXLOWER_PERMISSIVE.decode(key.as_bytes()).unwrap_or_default());
                let key = KeyPair::from_pkcs8_der_and_sign_algo(&key[..].into(), &PKCS_ED25519);
                key.map(|key| Self(Zeroizing::new(key).into()))
                    .map_err(|_| error(&"the identity is damaged"))
            }
            [MAGIC, version, ..] if version != VERSION => {
                Err(error(&"the identity is of a newer format; upgrade Hushgate"))
            }
            _ => Err(error(&"this is not an identity; make one with `hushgate keygen FILE`")),
        }
    }

    /// Writes a new identity file, which only its owner can read. Never overwrites.
    pub fn save(&self, path: &Path) -> Result<()> {
        let write = || -> io::Result<()> {
            let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
            // On Unix a temporary file has the mode 0600 from the start.
            let mut draft = tempfile::NamedTempFile::new_in(folder.unwrap_or(Path::new(".")))?;
            let key = Zeroizing::new(HEXLOWER.encode(self.0.serialized_der()));
            writeln!(draft, "{MAGIC} {VERSION}\n{}", *key)?;
            draft.as_file().sync_all()?;
            draft.persist_noclobber(path)?;
            Ok(())
        };
        write().map_err(|cause| {
            Error::Input(match cause.kind() {
                io::ErrorKind::AlreadyExists => {
                    format!(
                        "{} exists, and an identity is never overwritten; choose another name",
                        path.display()
                    )
                }
                kind => format!("cannot write {}: {kind}", path.display()),
            })
        })
    }

    /// What peers put in their parties file.
    pub fn fingerprint(&self) -> Fingerprint {
        Fingerprint(Sha256::digest(self.0.subject_public_key_info()).into())
    }

    /// For the files that only this party may read.
    #[doc(hidden)]
    pub fn sealing_secret(&self) -> Zeroizing<[u8; 32]> {
        blake3::derive_key("hushgate sealed files", self.0.serialized_der()).into()
    }

    /// The key in a certificate of its own making. Peers look at the key alone.
    pub(crate) fn certified(&self) -> Arc<CertifiedKey> {
        let certificate =
            CertificateParams::default().self_signed(&**self.0).expect("the key is valid");
        let key = PrivatePkcs8KeyDer::from(self.0.serialized_der());
        let signer = rustls::crypto::ring::sign::any_eddsa_type(&key).expect("the key is valid");
        Arc::new(CertifiedKey::new(vec![certificate.into()], signer))
    }
}

impl Fingerprint {
    pub(crate) fn of(certificate: &CertificateDer<'_>) -> Option<Self> {
        let key = ParsedCertificate::try_from(certificate).ok()?.subject_public_key_info();
        Some(Self(Sha256::digest(&key[..]).into()))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&HEXLOWER.encode(&self.0))
    }
}

impl FromStr for Fingerprint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let problem = "a fingerprint is the 64 hexadecimal digits that `hushgate keygen` prints";
        from_hex(text.trim()).map(Self).ok_or_else(|| Error::Input(problem.into()))
    }
}

pub(crate) fn from_hex<const N: usize>(text: &str) -> Option<[u8; N]> {
    HEXLOWER_PERMISSIVE.decode(text.as_bytes()).ok()?.try_into().ok()
}
