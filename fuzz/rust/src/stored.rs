//! Sealed files, and the entries and lots inside them, which are read here without their seal.

use std::fs;
use std::io::{Cursor, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use hushgate::{IntType, Ints, Op, Options, Protocol, Session};
use hushgate_protocol::Lot;
use hushgate_protocol::yao::Entry;
use hushgate_store::{Key, Reader, Writer};

use crate::{file_of, tagged, vacant};

const PURPOSE: &str = "fuzzing";

fn key() -> Key {
    Key::new([7; 32].into())
}

pub fn check(input: &[u8]) {
    let [kind, bytes @ ..] = input else { return };
    match kind % 4 {
        0 => drop(Entry::open(Box::new(Cursor::new(bytes.to_vec()))).map(|it| it.table_bytes())),
        1 => {
            if let Ok(lot) = Lot::read(&mut &*bytes, bytes.len() as u64) {
                let mut written = Vec::new();
                lot.write(&mut written).unwrap();
                assert!(written.len() <= bytes.len());
                assert!(Lot::read(&mut &*written, written.len() as u64).is_ok());
            }
        }
        2 => assert!(opened(&file_of(bytes)).is_none_or(|content| content == b"content")),
        _ => check_damage(bytes),
    }
}

/// A file of up to four segments reads back from any place, but not after any change or cut.
fn check_damage(input: &[u8]) {
    let [a, b, c, d, e, f, flip, ..] = *input else { return };
    let [length, place] =
        [[a, b, c & 3, 0], [d, e, f, 0]].map(|bytes| u32::from_le_bytes(bytes) as usize);
    let mut content = vec![0; length];
    blake3::Hasher::new().finalize_xof().fill(&mut content);
    let path = sealed(&content);
    let (mut reader, mut rest) = (Reader::open(&path, &key(), PURPOSE).unwrap(), Vec::new());
    reader.seek(SeekFrom::Start(place as u64)).unwrap();
    reader.read_to_end(&mut rest).unwrap();
    assert!(rest == content[place.min(length)..]);
    let mut file = fs::read(path).unwrap();
    let place = place % file.len();
    match flip {
        0 => file.truncate(place),
        _ => file[place] ^= flip,
    }
    assert!(opened(&file_of(&file)).is_none());
}

fn sealed(content: &[u8]) -> PathBuf {
    let path = vacant("sealed");
    let mut writer = Writer::create(&path, &key(), PURPOSE).unwrap();
    writer.write_all(content).unwrap();
    writer.finish().unwrap();
    path
}

fn opened(path: &Path) -> Option<Vec<u8>> {
    let mut content = Vec::new();
    Reader::open(path, &key(), PURPOSE).ok()?.read_to_end(&mut content).ok()?;
    Some(content)
}

pub fn seeds() -> Vec<Vec<u8>> {
    vec![
        tagged(&[0], entry()),
        tagged(&[1], lot()),
        tagged(&[2], fs::read(sealed(b"content")).unwrap()),
        vec![3, 0, 0, 1, 52, 0, 1, 0],
    ]
}

fn entry() -> Vec<u8> {
    let (mut options, path, ty) = (Options::default(), vacant("seed"), IntType::unsigned(3));
    options.protocol = Protocol::Yao;
    let mut s = Session::recording(&options, (&path, &key(), PURPOSE), 1 << 20).unwrap();
    let own = Ints::new(ty, [1u8]).unwrap();
    let [a, b] = [0, 1].map(|party| s.input(party, ty, Some(1), Some(&own)).unwrap());
    let sum = s.apply(Op::Add, vec![a.into(), b.into()], ty).unwrap();
    s.reveal(&[sum], &[1]).unwrap();
    s.finish_recording().unwrap();
    opened(&path).unwrap()
}

fn lot() -> Vec<u8> {
    let listener = hushgate::listen("127.0.0.1:0", Options::default()).unwrap();
    let (target, path) =
        (hushgate::Target::Invite(listener.invite().parse().unwrap()), vacant("seed"));
    let make = |mut s: Session| s.make_stock(1000).and_then(|lot| s.close().map(|()| lot)).unwrap();
    let guest =
        std::thread::spawn(move || make(hushgate::connect(&target, Options::default()).unwrap()));
    make(listener.accept().unwrap()).save(&path, &key(), PURPOSE).unwrap();
    guest.join().unwrap();
    opened(&path).unwrap()
}
