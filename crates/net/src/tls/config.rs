//! TLS 1.3 between keys known by their fingerprints. No authority, name or date plays a part.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, ring, verify_tls13_signature};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{
    CertificateError, ClientConfig, ClientConnection, DigitallySignedStruct, DistinguishedName,
    Error, ServerConfig, ServerConnection, SignatureScheme,
};

use super::handshake::{Handshake, Secrets};
use crate::Fingerprint;

/// The error of a handshake with a listener that has another key.
pub(crate) const WRONG_KEY: Error =
    Error::InvalidCertificate(CertificateError::ApplicationVerificationFailure);

pub(super) fn provider() -> CryptoProvider {
    use ring::cipher_suite::{TLS13_AES_128_GCM_SHA256, TLS13_CHACHA20_POLY1305_SHA256};
    // AES-128 matches the labels' strength, and every table byte passes through it.
    let cipher_suites = vec![TLS13_AES_128_GCM_SHA256, TLS13_CHACHA20_POLY1305_SHA256];
    #[allow(deprecated, reason = "ring has no post-quantum key exchange, but neither has base OT")]
    let defaults = ring::default_provider();
    CryptoProvider { cipher_suites, ..defaults }
}

/// The listener's side. It checks that a guest holds the key that it shows; admission then decides
/// whether that key, or an invite, lets the guest in.
pub(crate) struct Server(ServerConfig);

impl Server {
    pub(crate) fn new(key: Arc<CertifiedKey>) -> Self {
        let mut config = ServerConfig::builder_with_provider(provider().into())
            .with_protocol_versions(&[&rustls::version::TLS13])
            .expect("the provider has TLS 1.3")
            .with_client_cert_verifier(Arc::new(AnyKey))
            .with_cert_resolver(Arc::new(SingleCertAndKey::from(key)));
        config.send_tls13_tickets = 0;
        config.enable_secret_extraction = true;
        Self(config)
    }

    pub(crate) fn accept(&self) -> Handshake {
        let (mut config, secrets) = (self.0.clone(), Arc::<Secrets>::default());
        config.key_log = secrets.clone();
        let connection = ServerConnection::new(config.into()).expect("the configuration is valid");
        Handshake::new(connection.into(), secrets)
    }
}

/// The guest's side, which talks only to the holder of `listener`.
pub(crate) fn client(listener: Fingerprint, key: Option<Arc<CertifiedKey>>) -> Handshake {
    client_of(provider(), listener, key)
}

pub(super) fn client_of(
    provider: CryptoProvider,
    listener: Fingerprint,
    key: Option<Arc<CertifiedKey>>,
) -> Handshake {
    let config = ClientConfig::builder_with_provider(provider.into())
        .with_protocol_versions(&[&rustls::version::TLS13])
        .expect("the provider has TLS 1.3")
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(Pinned(listener)));
    let mut config = match key {
        Some(key) => config.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
        None => config.with_no_client_auth(),
    };
    config.enable_sni = false;
    config.resumption = rustls::client::Resumption::disabled();
    config.enable_secret_extraction = true;
    let secrets = Arc::<Secrets>::default();
    config.key_log = secrets.clone();
    let name = ServerName::try_from("hushgate").expect("the name is valid");
    let connection =
        ClientConnection::new(config.into(), name).expect("the configuration is valid");
    Handshake::new(connection.into(), secrets)
}

/// The part of both verifiers that checks the handshake's signature.
macro_rules! verify_signatures {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer<'_>,
            _: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            Err(rustls::PeerIncompatible::Tls12NotOffered.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            certificate: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, Error> {
            verify_tls13_signature(
                message,
                certificate,
                signed,
                &provider().signature_verification_algorithms,
            )
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            vec![SignatureScheme::ED25519]
        }
    };
}

#[derive(Debug)]
struct Pinned(Fingerprint);

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: &ServerName<'_>,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        (Fingerprint::of(certificate) == Some(self.0))
            .then(ServerCertVerified::assertion)
            .ok_or(WRONG_KEY)
    }

    verify_signatures!();
}

#[derive(Debug)]
struct AnyKey;

impl ClientCertVerifier for AnyKey {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        _: &CertificateDer<'_>,
        _: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, Error> {
        Ok(ClientCertVerified::assertion())
    }

    verify_signatures!();
}
