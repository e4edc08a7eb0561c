//! What a sealed file keeps, hides and notices.

use std::fs;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;

use hushgate_store::{Key, Reader, Writer};

const HEADER: usize = 52;
const SEGMENT: usize = 1 << 16;
const SEALED: usize = SEGMENT + 16;

fn key(byte: u8) -> Key {
    Key::new([byte; 32].into())
}

fn content(length: usize) -> Vec<u8> {
    (0..length).map(|at| (at % 251) as u8).collect()
}

fn seal(path: &Path, content: &[u8]) -> Vec<u8> {
    let mut writer = Writer::create(path, &key(1), "test").unwrap();
    content.chunks(9973).for_each(|piece| writer.write_all(piece).unwrap());
    writer.finish().unwrap();
    fs::read(path).unwrap()
}

fn check(path: &Path, key: &Key, purpose: &str) -> io::Result<()> {
    Reader::open(path, key, purpose)?.check()
}

#[test]
fn any_length_comes_back_from_any_place() {
    let folder = tempfile::tempdir().unwrap();
    for length in [0, 1, SEGMENT - 1, SEGMENT, SEGMENT + 1, 3 * SEGMENT] {
        let (path, content) = (folder.path().join(length.to_string()), content(length));
        seal(&path, &content);
        let mut reader = Reader::open(&path, &key(1), "test").unwrap();
        assert_eq!(reader.length(), length as u64);
        for start in [length, length / 2, 0] {
            let mut read = Vec::new();
            reader.seek(SeekFrom::Start(start as u64)).unwrap();
            reader.read_to_end(&mut read).unwrap();
            assert!(read == content[start..]);
        }
    }
}

#[test]
fn equal_contents_share_nothing_and_no_file_is_overwritten() {
    let folder = tempfile::tempdir().unwrap();
    let files = ["a", "b"].map(|name| seal(&folder.path().join(name), &[0; 2 * SEGMENT]));
    let mut starts: Vec<_> =
        files.iter().flat_map(|file| file[HEADER..].chunks(SEALED)).map(|one| &one[..16]).collect();
    starts.sort();
    starts.dedup();
    assert_eq!(starts.len(), 6);
    assert!(Writer::create(&folder.path().join("a"), &key(1), "test").is_err());
}

#[test]
fn every_kind_of_change_is_noticed() {
    let folder = tempfile::tempdir().unwrap();
    let path = &folder.path().join("file");
    let whole = seal(path, &content(2 * SEGMENT + 5));
    check(path, &key(1), "test").unwrap();
    assert!(check(path, &key(2), "test").is_err() && check(path, &key(1), "other").is_err());
    let flipped = |at: usize| [&whole[..at], &[whole[at] ^ 1], &whole[at + 1..]].concat();
    let (header, [first, second, last]) =
        (&whole[..HEADER], [0, 1, 2].map(|n| whole[HEADER..].chunks(SEALED).nth(n).unwrap()));
    let mut changes = Vec::from([0, 16, 30, HEADER, HEADER + SEALED, whole.len() - 1].map(flipped));
    changes.extend([0, 20, HEADER, HEADER + SEALED, whole.len() - 1].map(|n| whole[..n].to_vec()));
    changes.extend([[header, second, first, last].concat(), [header, first, last].concat()]);
    for changed in changes {
        fs::write(path, changed).unwrap();
        assert!(check(path, &key(1), "test").is_err());
    }
}
