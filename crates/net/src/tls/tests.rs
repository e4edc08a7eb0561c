//! Our records against rustls's own, and against forgeries.

use std::io::{ErrorKind, Read, Write};
use std::sync::Arc;

use rustls::crypto::ring::cipher_suite::TLS13_CHACHA20_POLY1305_SHA256;
use rustls::sign::CertifiedKey;
use rustls::{CertificateError, Connection, Error};

use super::cipher::Algorithm;
use super::records::Records;
use super::*;
use crate::parcel::LEAD;
use crate::queue::Queue;
use crate::{Identity, Parcel};

const ALGORITHMS: &[Algorithm] = &[
    Algorithm::AesGcm,
    #[cfg(target_arch = "x86_64")]
    Algorithm::WideAesGcm,
    Algorithm::ChaCha,
];

fn cause(error: std::io::Error) -> Error {
    *error.into_inner().unwrap().downcast().unwrap()
}

fn shake(guest: &mut Handshake, host: &mut Handshake) -> Result<(), Error> {
    let (mut to_host, mut to_guest) = Default::default();
    for _ in 0..2 {
        guest.advance(&mut to_guest, &mut to_host).map_err(cause)?;
        host.advance(&mut to_host, &mut to_guest).map_err(cause)?;
    }
    assert!(!guest.connection.is_handshaking() && !host.connection.is_handshaking());
    assert!(to_host.is_empty() && to_guest.is_empty());
    Ok(())
}

fn unshaken(algorithm: Algorithm) -> [Handshake; 2] {
    let identity = Identity::generate();
    let mut provider = config::provider();
    if matches!(algorithm, Algorithm::ChaCha) {
        provider.cipher_suites = vec![TLS13_CHACHA20_POLY1305_SHA256];
    }
    let guest = config::client_of(provider, identity.fingerprint(), None);
    [guest, Server::new(identity.certified()).accept()]
}

fn shaken(algorithm: Algorithm) -> [Handshake; 2] {
    let [mut guest, mut host] = unshaken(algorithm);
    shake(&mut guest, &mut host).unwrap();
    [guest, host]
}

fn both_ours(algorithm: Algorithm) -> [Records; 2] {
    shaken(algorithm).map(|side| side.finish_with(algorithm).unwrap().records)
}

/// Each algorithm, on each side, with rustls on the other.
fn beside_rustls() -> impl Iterator<Item = (Records, Connection)> {
    ALGORITHMS.iter().flat_map(|algorithm| {
        [0, 1].map(|turn| {
            let mut sides = shaken(*algorithm);
            sides.rotate_left(turn);
            let [ours, mut theirs] = sides;
            theirs.connection.set_buffer_limit(None);
            (ours.finish_with(*algorithm).unwrap().records, theirs.connection)
        })
    })
}

fn sealed(records: &mut Records, bytes: &[u8]) -> Vec<u8> {
    let mut room = vec![0; sealed_bytes(bytes.len())];
    let count = records.seal(bytes, &mut room);
    room[..count].to_vec()
}

/// Reads with a buffer of `step` bytes, while the stream arrives in pieces of that size too.
fn opened(records: &mut Records, stream: &[u8], step: usize) -> std::io::Result<Vec<u8>> {
    let (mut arrived, mut buffer, mut data) = (Queue::default(), vec![0; step], Vec::new());
    for piece in stream.chunks(step) {
        arrived.write_all(piece)?;
        while let count @ 1.. = records.open(&mut arrived, &mut buffer)? {
            data.extend(&buffer[..count]);
        }
    }
    Ok(data)
}

fn sent_by(rustls: &mut Connection, bytes: &[u8]) -> Vec<u8> {
    let mut stream = Vec::new();
    rustls.writer().write_all(bytes).unwrap();
    while rustls.wants_write() {
        rustls.write_tls(&mut stream).unwrap();
    }
    stream
}

fn read_by(rustls: &mut Connection, mut stream: &[u8]) -> Vec<u8> {
    let mut data = Vec::new();
    while !stream.is_empty() {
        rustls.read_tls(&mut stream).unwrap();
        rustls.process_new_packets().unwrap();
        let error = rustls.reader().read_to_end(&mut data).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::WouldBlock);
    }
    data
}

/// It ends in zeros, which must not pass for padding.
fn message(length: usize) -> Vec<u8> {
    (0..length).rev().map(|place| (place / 3 % 251) as u8).collect()
}

#[test]
fn showing_a_certificate_without_its_key_fails_on_either_side() {
    let (honest, thief) = (Identity::generate(), Identity::generate());
    let stolen =
        Arc::new(CertifiedKey::new(honest.certified().cert.clone(), thief.certified().key.clone()));
    let bad_signature = Err(Error::InvalidCertificate(CertificateError::BadSignature));
    let meet = |guest, host| {
        shake(&mut client(honest.fingerprint(), guest), &mut Server::new(host).accept())
    };
    assert_eq!(meet(Some(thief.certified()), honest.certified()), Ok(()));
    assert_eq!(meet(None, thief.certified()), Err(WRONG_KEY));
    assert_eq!(meet(None, stolen.clone()), bad_signature);
    assert_eq!(meet(Some(stolen), honest.certified()), bad_signature);
}

#[test]
fn rustls_reads_our_records_and_we_read_its() {
    for (mut ours, mut rustls) in beside_rustls() {
        for length in [1, 2, 16_383, 16_384, 16_385, 70_000] {
            let message = message(length);
            assert_eq!(read_by(&mut rustls, &sealed(&mut ours, &message)), message);
            for step in [7, 16_384, 16_385, 100_000] {
                let stream = sent_by(&mut rustls, &message);
                assert_eq!(opened(&mut ours, &stream, step).unwrap(), message);
            }
        }
    }
}

#[test]
fn a_parcel_is_sealed_within_its_own_pages() {
    for (mut ours, mut rustls) in beside_rustls() {
        let (head, content) = (message(2 << 10), message(Parcel::BYTES));
        let mut pages = [&[0; LEAD][..], &content].concat();
        let count = ours.seal_within(&head, &mut pages, LEAD..LEAD + content.len());
        assert_eq!(read_by(&mut rustls, &pages[..count]), [head, content].concat());
    }
}

#[test]
fn keys_are_updated_in_step_with_rustls() {
    for (mut ours, mut rustls) in beside_rustls() {
        for _ in 0..3 {
            rustls.refresh_traffic_keys().unwrap();
            assert_eq!(opened(&mut ours, &sent_by(&mut rustls, b"ask"), 99).unwrap(), b"ask");
            let answer = sealed(&mut ours, b"answer");
            assert_eq!(answer.len(), sealed_bytes(6), "an update comes first");
            assert_eq!(read_by(&mut rustls, &answer), b"answer");
        }
        rustls.send_close_notify();
        let end = opened(&mut ours, &sent_by(&mut rustls, b""), 99).unwrap_err();
        assert_eq!(end.kind(), ErrorKind::UnexpectedEof);
    }
}

#[test]
fn a_worn_key_is_replaced_in_the_middle_of_a_message() {
    let [mut sender, mut receiver] = both_ours(Algorithm::fastest_aes());
    sender.wear(2);
    receiver.wear(2);
    let message = message(70_000);
    let stream = sealed(&mut sender, &message);
    assert_eq!(stream.len(), sealed_bytes(message.len()));
    assert_eq!(opened(&mut receiver, &stream, 1 << 20).unwrap(), message);
    assert!(sealed(&mut sender, &message).len() < stream.len());
}

#[test]
fn data_that_comes_with_the_last_of_the_handshake_is_kept() {
    let [mut guest, mut host] = unshaken(Algorithm::AesGcm);
    let (mut to_host, mut to_guest) = Default::default();
    assert!(!guest.advance(&mut to_guest, &mut to_host).unwrap());
    assert!(!host.advance(&mut to_host, &mut to_guest).unwrap());
    assert!(guest.advance(&mut to_guest, &mut to_host).unwrap());
    to_host.write_all(&sealed(&mut guest.finish().unwrap().records, b"early")).unwrap();
    assert!(host.advance(&mut to_host, &mut to_guest).unwrap());
    let records = &mut host.finish().unwrap().records;
    assert_eq!(opened(records, to_host.bytes(), 99).unwrap(), b"early");
}

#[test]
fn any_changed_byte_ends_the_stream_for_good() {
    for algorithm in ALGORITHMS {
        for place in 0..3 + 22 {
            let [mut sender, mut receiver] = both_ours(*algorithm);
            let honest = [sealed(&mut sender, b"one"), sealed(&mut sender, &[2; 999])].concat();
            let mut forged = honest.clone();
            forged[place] ^= 1;
            for stream in [&forged, &honest, &honest[3 + 22..]] {
                let error = opened(&mut receiver, stream, 1 + place * 9).unwrap_err();
                assert_eq!(error.kind(), ErrorKind::InvalidData, "{algorithm:?} {place}");
            }
        }
    }
}

#[test]
fn a_record_that_is_repeated_skipped_reflected_or_of_no_possible_length_is_refused() {
    type Forgery = fn([Vec<u8>; 3]) -> Vec<u8>;
    let forgeries: [(Forgery, Error); 5] = [
        (|[first, ..]| first.repeat(2), Error::DecryptError),
        (|[_, second, _]| second, Error::DecryptError),
        (|[.., own]| own, Error::DecryptError),
        (|_| vec![23, 3, 3, 0, 16], Error::DecryptError),
        (|_| vec![23, 3, 3, 0x40, 18], Error::PeerSentOversizedRecord),
    ];
    for (forge, expected) in forgeries {
        let [mut sender, mut receiver] = both_ours(Algorithm::fastest_aes());
        let records =
            [sealed(&mut sender, b"a"), sealed(&mut sender, b"b"), sealed(&mut receiver, b"a")];
        assert_eq!(cause(opened(&mut receiver, &forge(records), 99).unwrap_err()), expected);
    }
}
