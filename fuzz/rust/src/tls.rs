//! TLS records that are changed on their way. A party must get the right result, or none.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::thread;

use hushgate::{Network, Options, Protocol, Target, connect, listen};

use crate::wire::{QUIET, change, masked};

/// The input is the sender, and six bytes for each change.
pub fn check(input: &[u8]) {
    let [sender, edits @ ..] = input else { return };
    let mut options = Options::default();
    (options.protocol, options.network, options.threads) = (Protocol::Plain, Network::Fast, 1);
    (options.wait, options.timeout) = (QUIET / 2, QUIET / 2);
    let listener = listen("127.0.0.1:0", options.clone()).unwrap();
    let (invite, front) = (listener.invite(), TcpListener::bind("127.0.0.1:0").unwrap());
    let address = invite.split('/').nth(2).unwrap();
    let relayed = invite.replace(address, &front.local_addr().unwrap().to_string());
    let (first, target) = (TcpStream::connect(address).unwrap(), relayed.parse().unwrap());
    thread::scope(|scope| {
        let guest = scope.spawn(|| masked(&mut connect(&Target::Invite(target), options)?));
        let ends = [first, front.accept().unwrap().0];
        for party in 0..2 {
            let [from, to] = [party, 1 - party].map(|end| ends[end].try_clone().unwrap());
            let edits = if party == usize::from(sender & 1) { edits.as_chunks().0 } else { &[] };
            scope.spawn(move || relay(&from, &to, edits).or_else(|_| to.shutdown(Shutdown::Write)));
        }
        let results = [listener.accept().and_then(|mut s| masked(&mut s)), guest.join().unwrap()];
        ends.iter().for_each(|end| drop(end.shutdown(Shutdown::Both)));
        assert!(!results.iter().any(|result| matches!(result, Ok(false))));
    });
}

fn relay(mut from: &TcpStream, mut to: &TcpStream, edits: &[[u8; 6]]) -> io::Result<()> {
    to.set_nodelay(true)?;
    for number in (0..16).cycle() {
        let mut record = vec![0; 5];
        from.read_exact(&mut record)?;
        from.take(u16::from_be_bytes([record[3], record[4]]).into()).read_to_end(&mut record)?;
        let own = edits.iter().filter(|edit| edit[0] % 16 == number);
        own.for_each(|edit| change(&mut record, *edit));
        to.write_all(&record)?;
    }
    Ok(())
}

pub fn seeds() -> Vec<Vec<u8>> {
    // A record's kind, its length, and its first byte.
    let of_record = |n: u8| [0, 3, 4, 5].map(|place| vec![n % 2, n / 2, 0, place, 0, 0, 1]);
    (0..16).flat_map(of_record).chain([vec![0]]).collect()
}
