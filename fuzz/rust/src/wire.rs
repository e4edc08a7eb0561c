//! What a party receives, on loopback and without TLS. It may fail, but must not panic or hang.
//!
//! A recording gets as far as the first check on fresh randomness. So the later messages come from
//! a live peer, and the input is a list of changes to them.

use std::io::{self, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use hushgate::*;

use crate::tagged;

const GREETING_BYTES: usize = 41;
const DATA: u8 = 1;
/// A change may leave both parties waiting, so the relay hangs up after this long without data.
pub const QUIET: Duration = Duration::from_millis(500);
const SHORT: IntType = IntType::unsigned(8);
const INPUTS: [[u8; 4]; 2] = [[3, 200, 0, 77], [250, 9, 1, 77]];

/// Returns whether what it learnt is right.
type Program = fn(&mut Session) -> Result<bool>;

const CASES: [(Protocol, Network, Program); 13] = [
    (Protocol::Plain, Network::Fast, masked),
    (Protocol::Yao, Network::Fast, masked),
    (Protocol::Yao, Network::Slow, masked),
    (Protocol::Malicious, Network::Fast, masked),
    (Protocol::Gmw, Network::Fast, masked),
    (Protocol::Bmr, Network::Fast, masked),
    (Protocol::Auto, Network::Fast, mixed),
    (Protocol::Auto, Network::Slow, mixed),
    (Protocol::Auto, Network::Auto, mixed),
    (Protocol::Yao, Network::Fast, intersection),
    (Protocol::Malicious, Network::Fast, intersection),
    (Protocol::Yao, Network::Fast, bins),
    (Protocol::Plain, Network::Fast, disagreement),
];

fn inputs(s: &mut Session, length: Option<usize>) -> Result<[Operand; 2]> {
    let own = Ints::new(SHORT, INPUTS[s.party()])?;
    let first = s.input(0, SHORT, length, Some(&own))?;
    Ok([first.into(), s.input(1, SHORT, length, Some(&own))?.into()])
}

fn revealed(s: &mut Session, secret: Secret) -> Result<Vec<u8>> {
    s.reveal(&[secret], &[0, 1])?.expect("both are recipients")[0].to_vec()
}

/// Every input bit enters an AND, so that no change is merely the choice of another input.
pub fn masked(s: &mut Session) -> Result<bool> {
    let operands = inputs(s, Some(4))?;
    let both = s.apply(Op::And, operands.into(), SHORT)?;
    Ok(revealed(s, both)? == [2, 8, 0, 77])
}

fn mixed(s: &mut Session) -> Result<bool> {
    let [a, b] = inputs(s, None)?;
    let product = s.matmul(a, b, [1, 2, 2, 2], SHORT)?;
    let square = s.apply(Op::Multiply, vec![product.clone().into(), product.into()], SHORT)?;
    let most = s.apply(Op::Maximum, vec![square.into(), 9.into()], SHORT)?;
    Ok(revealed(s, most)? == [100, 137, 41, 145])
}

fn keys(s: &Session) -> [[u8; 16]; 4] {
    INPUTS[s.party()].map(|key| *blake3::hash(&[key]).as_bytes().first_chunk().unwrap())
}

/// Even a malicious peer may withhold a key.
fn intersection(s: &mut Session) -> Result<bool> {
    let found = s.intersect(&keys(s), &[4, 4], &[0, 1])?.expect("both are recipients");
    Ok(found[..3] == [false; 3])
}

fn bins(s: &mut Session) -> Result<bool> {
    s.announce_all(b"facts")?;
    let payloads = &INPUTS[1][..4 * s.party()];
    s.match_in_bins(0, &keys(s), &[4, 4], payloads, &[0, 1]).map(|_| true)
}

/// The parties exchange their diagnoses.
fn disagreement(s: &mut Session) -> Result<bool> {
    let (operands, op) = (inputs(s, None)?, [Op::Add, Op::Xor][s.party()]);
    let result = s.apply(op, operands.into(), SHORT)?;
    revealed(s, result).map(|_| true)
}

/// A changed hello may ask for a link so slow that the run would take minutes.
struct Deadline(Instant);

impl Observer for Deadline {
    fn interrupted(&self) -> bool {
        self.0.elapsed() > Duration::from_secs(10)
    }
}

/// Starts an honest party. Returns the other end of its connection.
fn start(case: u8, party: usize) -> (TcpStream, thread::JoinHandle<Result<bool>>) {
    let (protocol, network, program) = CASES[usize::from(case) % CASES.len()];
    let mut options = Options::default();
    (options.protocol, options.network, options.threads) = (protocol, network, 1);
    options.timeout = Duration::from_secs(5);
    options.wait = if party == 0 { QUIET } else { QUIET / 5 };
    options.observer = Some(Arc::new(Deadline(Instant::now())));
    let play = move |session: Result<Session>| {
        let mut session = session?;
        // A wrong value counts even if closing would then fail.
        Ok(program(&mut session)? && session.close().map(|()| true)?)
    };
    let (stream, thread) = if party == 0 {
        let address = "127.0.0.1:0".parse().unwrap();
        let listener = Listener::open(&address, None, None, options).unwrap();
        let stream = TcpStream::connect(listener.invite()).unwrap();
        (stream, thread::spawn(move || play(listener.accept())))
    } else {
        let front = TcpListener::bind("127.0.0.1:0").unwrap();
        let target = Target::Insecure(front.local_addr().unwrap().to_string().parse().unwrap());
        let kept = front.try_clone().unwrap();
        // The port stays ours for as long as the party may call it again.
        let thread = thread::spawn(move || (play(connect(&target, options)), kept).0);
        (front.accept().unwrap().0, thread)
    };
    stream.set_nodelay(true).unwrap();
    (stream, thread)
}

/// The input is a case, the party that listens to it, and all that its peer sends.
pub fn check_recording(input: &[u8]) {
    let [case, party, sent @ ..] = input else { return };
    let (mut stream, party) = start(*case, usize::from(party & 1));
    let _ = stream.write_all(sent).and_then(|()| stream.shutdown(Shutdown::Write));
    let _ = io::copy(&mut stream, &mut io::sink());
    let _ = party.join().unwrap();
}

/// The input is a case, the sender, and six bytes for each change.
pub fn check_edits(input: &[u8]) {
    let [case, sender, edits @ ..] = input else { return };
    let (sender, protocol) = (usize::from(sender & 1), CASES[usize::from(*case) % CASES.len()].0);
    let (edits, _) = edits.as_chunks();
    for (result, _) in through_relay(*case, sender, edits) {
        if edits.is_empty() || protocol == Protocol::Malicious {
            assert!(!matches!(result, Ok(false)), "a party accepted a wrong result");
        }
    }
}

/// Each party's result, and what it sent.
fn through_relay(case: u8, sender: usize, edits: &[[u8; 6]]) -> [(Result<bool>, Vec<u8>); 2] {
    let [(first, first_party), (second, second_party)] = [0, 1].map(|party| start(case, party));
    let (ends, frames) = ([&first, &second], &AtomicUsize::new(0));
    thread::scope(|scope| {
        let watcher = thread::current();
        let [a, b] = [0, 1].map(|party| {
            let (edits, watcher) = (if party == sender { edits } else { &[] }, watcher.clone());
            scope.spawn(move || {
                let sent = relay(ends[party], ends[1 - party], edits, frames);
                watcher.unpark();
                sent
            })
        });
        let (mut seen, mut since) = (0, Instant::now());
        while !(a.is_finished() && b.is_finished()) && since.elapsed() < QUIET {
            thread::park_timeout(Duration::from_millis(5));
            if std::mem::replace(&mut seen, frames.load(Relaxed)) != seen {
                since = Instant::now();
            }
        }
        ends.iter().for_each(|end| drop(end.shutdown(Shutdown::Both)));
        [(first_party, a), (second_party, b)]
            .map(|(party, relay)| (party.join().unwrap(), relay.join().unwrap()))
    })
}

fn relay(
    mut from: &TcpStream,
    mut to: &TcpStream,
    edits: &[[u8; 6]],
    frames: &AtomicUsize,
) -> Vec<u8> {
    let (mut sent, mut number) = (vec![0; GREETING_BYTES], 0);
    let mut forward = || -> io::Result<()> {
        from.read_exact(&mut sent)?;
        to.write_all(&sent)?;
        loop {
            let mut header = [0; 4];
            from.read_exact(&mut header)?;
            let mut data = Vec::new();
            if let [low, middle, high, DATA] = header {
                from.take(u32::from_le_bytes([low, middle, high, 0]).into())
                    .read_to_end(&mut data)?;
                let own = edits.iter().filter(|edit| edit[0] % 32 == number % 32);
                own.for_each(|edit| change(&mut data, *edit));
                header = (data.len() as u32 | u32::from(DATA) << 24).to_le_bytes();
                number = number.wrapping_add(1);
                frames.fetch_add(1, Relaxed);
            }
            let frame = [&header[..], &data].concat();
            sent.extend(&frame);
            to.write_all(&frame)?;
        }
    };
    forward().unwrap_err();
    let _ = to.shutdown(Shutdown::Write);
    sent
}

/// A change has its frame's number, its kind, a place from either end, a length and a byte.
pub fn change(data: &mut Vec<u8>, [_, kind, low, high, length, byte]: [u8; 6]) {
    let place = i32::from(i16::from_le_bytes([low, high])).rem_euclid(data.len().max(1) as i32);
    let span = place as usize..data.len().min(place as usize + usize::from(length % 64) + 1);
    match kind % 8 {
        0..3 => data[span].iter_mut().take(1).for_each(|old| *old ^= byte),
        3..6 => data[span].fill(byte),
        6 => drop(data.drain(span)),
        _ => drop(data.splice(span.start..span.start, vec![byte; span.len()])),
    }
}

pub fn recordings() -> Vec<Vec<u8>> {
    let record = |case| {
        let [(_, first), (_, second)] = through_relay(case, 0, &[]);
        [tagged(&[case, 1], first), tagged(&[case, 0], second)]
    };
    (0..CASES.len() as u8).flat_map(record).collect()
}

pub fn edits() -> Vec<Vec<u8>> {
    let of_case = |case| {
        let changed = (0..12).map(move |at| vec![case, at % 2, at / 2, 0, 40, 0, 0, 1]);
        changed.chain([vec![case, 0]])
    };
    (0..CASES.len() as u8).flat_map(of_case).collect()
}
