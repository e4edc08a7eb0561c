//! How parties name each other and their link. What is read must print as what reads the same.

use std::fmt::Display;
use std::fs;
use std::str::FromStr;

use hushgate::{Address, Fingerprint, Identity, Invite, Link, Roster};

use crate::{file_of, tagged, vacant};

pub fn check(input: &[u8]) {
    let [kind, bytes @ ..] = input else { return };
    let text = String::from_utf8_lossy(bytes);
    match kind % 6 {
        0 => prints_back::<Address>(&text),
        1 => prints_back::<Fingerprint>(&text),
        2 => prints_back::<Invite>(&text),
        3 => {
            if let Ok(link) = text.parse::<Link>() {
                assert_eq!(Link::from_numbers(link.to_numbers()), Some(link));
            }
        }
        4 => drop(Identity::load(&file_of(bytes)).map(|identity| identity.fingerprint())),
        _ => drop(Roster::load(&file_of(bytes)).and_then(|roster| roster.party("b"))),
    }
}

fn prints_back<T: FromStr + Display>(text: &str) {
    if let Ok(printed) = text.parse::<T>().map(|value| value.to_string()) {
        assert_eq!(printed.parse::<T>().ok().map(|value| value.to_string()), Some(printed));
    }
}

pub fn seeds() -> Vec<Vec<u8>> {
    let ([first, second], path) = ([(); 2].map(|()| Identity::generate()), vacant("seed"));
    first.save(&path).unwrap();
    let [a, b] = [first, second].map(|identity| identity.fingerprint());
    let roster = format!(
        "[[party]]\nname = \"a\"\naddress = \"a.example:70\"\nfingerprint = \"{a}\"\n\n\
         [[party]] # the last\nname = 'b'\nfingerprint = \"{b}\"\n"
    );
    vec![
        tagged(&[0], "a.example:70"),
        tagged(&[0], "[::ffff:127.0.0.1]:70"),
        tagged(&[1], a.to_string()),
        tagged(&[2], hushgate::listen("127.0.0.1:0", Default::default()).unwrap().invite()),
        tagged(&[3], "200mbit,0.6 ms"),
        tagged(&[4], fs::read(path).unwrap()),
        tagged(&[5], roster),
    ]
}
