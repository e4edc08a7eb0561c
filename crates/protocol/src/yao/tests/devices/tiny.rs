//! The small evaluator, on the simulator's line and behind a stand-in for Linux's `spidev`.

use std::collections::HashSet;
use std::io;

use bytemuck::cast_slice;
use hushgate_crypto::encrypt_under;
use hushgate_device::Choice;
use hushgate_device::tiny::spidev::{Buffer, Kernel, Spidev, Transfer};
use hushgate_device::tiny::{Link, SimulatedLink, Tiny};

use super::*;

// The words and numbers of docs/small-evaluator.md.
const XOR: u16 = 0x2000;
const AND: u16 = 0x4000;
const READ: u16 = 0x6000;
const LABEL: u16 = 0x8000;
const OFFSET: u16 = 0x8001;
const KEY: u16 = 0x8002;
const STATUS: u16 = 0xA55A;
const RESET: u16 = 0xC33C;
const MALFORMED: u8 = 1;
const SHORT: u8 = 2;
const OVERRUN: u8 = 3;
const EARLY: u8 = 4;
const WIPE_CYCLES: u32 = 16_400;

/// Its serial clock has this period and phase, in thousandths of the core's cycle.
fn driver(period: u32, phase: u32, gaps: u8, meter: &Meter) -> Tiny {
    let mut link = SimulatedLink::start().unwrap();
    link.pace(period, gaps).and_then(|()| link.wait(phase)).unwrap();
    Tiny::new(Box::new(link), meter.clone()).unwrap()
}

#[test]
fn it_makes_the_cpus_labels_across_keys_and_seeds() {
    let (small, medium) = (&*random_circuit(1, 8, 24), &*random_circuit(2, 40, 150));
    let (twins, xors, wires) = (&*twins(2, 20), &xors_only(), &wires_only());
    let runs = [(medium, 1), (small, 19), (twins, 15), (xors, 33), (wires, 2), (small, 7)];
    check(driver(1000, 0, 0, &Meter::default()), false, (1 << 40) - 203, &runs);
}

#[test]
fn the_serial_clock_may_have_any_phase_and_any_gaps() {
    let circuit = random_circuit(3, 10, 70);
    // At a period of 750, every word follows the last as closely as jitter can ever bring it.
    for (period, phase, gaps) in
        [(1000, 363, 0), (1000, 862, 0), (1001, 0, 0), (1000, 0, 20), (2718, 0, 3), (750, 0, 0)]
    {
        check(driver(period, phase, gaps, &Meter::default()), false, 48, &[(&circuit, 1)]);
    }
}

/// All of `count` values are live at once, and all are outputs if `shows_all`.
fn crowd(count: usize, shows_all: bool) -> Circuit {
    let mut b = Builder::default();
    let mut bits = b.input("x", 3);
    for n in 0..count {
        let (last, other) = (bits[n + 2], bits[n / 2]);
        bits.push(if n % 40 == 0 { b.and(last, other) } else { b.xor(last, other) });
    }
    let sum = bits.iter().rev().fold(Bit::FALSE, |sum, bit| b.xor(sum, *bit));
    b.output("y", &[&[sum], &bits[..if shows_all { bits.len() } else { 5 }]].concat());
    b.finish().into()
}

#[test]
fn labels_that_do_not_fit_go_through_the_host() {
    let (large, shown) = (crowd(540, false), crowd(20, true));
    assert!(16 * large.tape().slots() > 8192 + 256);
    check(driver(1000, 0, 0, &Meter::default()), false, 0, &[(&large, 16), (&shown, 16)]);
}

#[test]
fn an_and_takes_77_cycles_and_an_xor_12_with_the_link() {
    // The difference between two lengths leaves out inputs, outputs and the seed's offsets.
    let cycles = |is_and: bool, gates: usize| {
        let mut b = Builder::default();
        let mut bits = b.input("x", 2);
        for n in 0..gates {
            let (x, y) = (bits[n], bits[n + 1]);
            bits.push(if is_and { b.and(x, y) } else { b.xor(x, y) });
        }
        b.output("y", &bits[gates + 1..]);
        let (circuit, meter): (Circuit, _) = (b.finish().into(), Meter::default());
        assert_eq!(circuit.tape().and_gates(), if is_and { gates } else { 0 });
        check(driver(1000, 0, 0, &meter), false, 0, &[(&circuit, 16)]);
        meter.read().cycles
    };
    // Also 40 for each of 10 keys, and one between frames.
    assert_eq!(cycles(true, 44) - cycles(true, 4), 640 * 76 + 10 * 40 + 6);
    assert_eq!(cycles(false, 44) - cycles(false, 4), 640 * 12 + 1);
}

/// A core without the driver.
struct Bare(SimulatedLink);

impl Bare {
    fn new() -> Self {
        let mut core = Self(SimulatedLink::start().unwrap());
        core.finish_wipe();
        core
    }

    fn send(&mut self, words: &[u16]) {
        self.0.frame(cast_slice(words), &mut []).unwrap();
    }

    /// Whether it wipes, and its fault.
    fn status(&mut self) -> (u8, u8) {
        let mut answer = [0; 10];
        self.0.frame(&STATUS.to_le_bytes(), &mut answer).unwrap();
        assert_eq!(&answer[4..8], b"HGT\x01");
        (answer[8], answer[9])
    }

    fn read(&mut self, first: u16, count: usize) -> Vec<u8> {
        let mut answer = vec![0; 4 + 16 * count];
        self.0.frame(&(READ | first).to_le_bytes(), &mut answer).unwrap();
        answer.split_off(4)
    }

    fn finish_wipe(&mut self) {
        assert_eq!(self.status(), (1, 0));
        self.0.wait(1000 * WIPE_CYCLES).unwrap();
        assert_eq!(self.status(), (0, 0));
    }

    fn expect_and_reset(&mut self, fault: u8) {
        assert_eq!([self.status().1, self.status().1], [fault; 2]);
        self.send(&[RESET]);
        self.finish_wipe();
    }
}

fn with_block(command: u16, block: Block, place: u16) -> Vec<u16> {
    [&[command], cast_slice(&[block]), &[place]].concat()
}

fn and(a: u16, b: u16, to: u16) -> Vec<u16> {
    [with_block(AND | a, random_block(), b), cast_slice(&[random_block()]).to_vec(), vec![to]]
        .concat()
}

#[test]
fn a_bad_command_or_frame_raises_the_flag_until_a_reset() {
    let (mut core, block) = (Bare::new(), random_block());
    let key = |tweak| with_block(KEY, block, tweak);
    for (words, fault) in [
        ([key(126), and(0, 1, 2)].concat(), 0),
        (vec![0], MALFORMED),
        (vec![0xFFFF], MALFORMED),
        (vec![XOR, 0x2000, 0], MALFORMED),
        (vec![XOR, 0, 0, READ], MALFORMED),
        (with_block(OFFSET, block, 128), MALFORMED),
        (key(1), MALFORMED),
        (vec![XOR, 0], SHORT),
        ([key(0), vec![AND, 1, 2]].concat(), SHORT),
        (and(0, 1, 2), EARLY),
        ([key(126), and(0, 1, 2), and(0, 1, 2)].concat(), EARLY),
        (vec![RESET, XOR, 0, 0], EARLY),
    ] {
        core.send(&words);
        core.expect_and_reset(fault);
    }

    core.send(&with_block(LABEL, block, 8191));
    assert_eq!(core.read(8191, 1), block.to_bytes());
    core.0.frame(&[0], &mut []).unwrap();
    assert_eq!(core.read(8191, 1), [0; 16]);
    core.expect_and_reset(SHORT);

    core.0.pace(700, 0).unwrap();
    core.send(&[XOR, 0, 0].repeat(4));
    core.0.pace(1000, 0).unwrap();
    core.expect_and_reset(OVERRUN);
}

#[test]
fn a_reset_clears_the_keys_and_the_labels() {
    let mut core = Bare::new();
    assert_eq!([core.read(0, 4), core.read(8188, 4)], [[0; 64]; 2]);
    for by_pin in [true, false] {
        let [a, b, key, left, right] = [(); 5].map(|()| random_block());
        let blocks = [(LABEL, a, 0), (LABEL, b, 8191), (OFFSET, left, 126), (OFFSET, right, 127)];
        blocks.iter().for_each(|(word, block, at)| core.send(&with_block(*word, *block, *at)));
        core.send(&[with_block(KEY, key, 126), and(0, 8191, 5)].concat());
        let result = Block::from_bytes(core.read(5, 1).try_into().unwrap());
        // A command that was cut short leaves a label in the sum.
        core.send(&[XOR]);
        let mut hashed = [b ^ right];
        encrypt_under(key, &mut hashed);
        let secrets = [a, b, key, left, right, result, hashed[0]];
        let secrets: HashSet<u64> = cast_slice(&secrets).iter().copied().collect();
        let found = |core: &mut Bare| {
            let dump = core.0.dump().unwrap();
            let words =
                dump.windows(8).step_by(4).map(|it| u64::from_le_bytes(it.try_into().unwrap()));
            words.filter(|word| secrets.contains(word)).collect::<HashSet<_>>().len()
        };
        assert!(found(&mut core) >= 2 * 6);
        match by_pin {
            true => core.0.reset().unwrap(),
            false => core.send(&[RESET]),
        }
        core.finish_wipe();
        assert_eq!(found(&mut core), 0);
    }
}

/// Refuses what Linux's `spidev` refuses, and gives the rest to the simulator.
struct Board {
    link: SimulatedLink,
    mode: u32,
    supported: u32,
    /// Changes the bytes that were sent, or those received.
    damage: fn(&mut [u8], bool),
}

const QUAD: u32 = 0x200 | 0x800;

fn board(supported: u32, damage: fn(&mut [u8], bool)) -> Result<Tiny> {
    let board = Board { link: SimulatedLink::start()?, mode: 0, supported, damage };
    Tiny::new(Box::new(Spidev::new(Box::new(board), 25_000_000)?), Meter::default())
}

impl Kernel for Board {
    fn set_mode(&mut self, mode: u32) -> io::Result<u32> {
        self.mode = mode & (self.supported | !QUAD);
        Ok(self.mode)
    }

    fn message(&mut self, transfers: &mut [Transfer<'_>]) -> io::Result<()> {
        assert!(self.mode == QUAD && transfers.iter().all(|it| it.lines == 4));
        self.link.pace(30_000_000 / (transfers[0].hz / 1000), 0).unwrap();
        let mut buffers = transfers.iter_mut().map(|transfer| &mut transfer.buffer);
        let (mut sent, received) = match (buffers.next(), buffers.next(), buffers.next()) {
            (Some(Buffer::Send(sent)), None, _) => (sent.to_vec(), &mut [][..]),
            (Some(Buffer::Send(sent)), Some(Buffer::Receive(it)), None) => {
                (sent.to_vec(), &mut **it)
            }
            _ => panic!("the core knows no such frame"),
        };
        assert!(sent.len() <= 4096 && received.len() <= 4096);
        (self.damage)(&mut sent, true);
        self.link.frame(&sent, received).unwrap();
        (self.damage)(received, false);
        Ok(())
    }
}

#[test]
fn spidevs_transfers_drive_the_core() {
    let runs = [(&*random_circuit(4, 10, 120), 1), (&crowd(20, true), 16)];
    check(board(QUAD, |_, _| ()).unwrap(), false, 0, &runs);
}

#[test]
fn one_wrong_bit_on_the_line_fails_the_run() {
    let damages: [fn(&mut [u8], bool); 2] = [
        |bytes, is_sent| _ = bytes.get_mut(12).filter(|_| is_sent).map(|byte| *byte ^= 4),
        |bytes, is_sent| _ = bytes.get_mut(12).filter(|_| !is_sent).map(|byte| *byte ^= 4),
    ];
    for damage in damages {
        let (labels, mut wires) = (random_labels(3), [Block::ZERO; 4]);
        let inputs = [Column { wires: &labels, width: 3, rows: Rows::InOrder }];
        let outputs = vec![Output { wires: &mut wires, width: 4 }];
        let error = board(QUAD, damage).unwrap().run(hushgate_device::Run {
            circuit: &xors_only(),
            lanes: Lanes { range: 0..1, inputs: &inputs, outputs },
            width: 1,
            one: Block::ZERO,
            seed: random_block(),
            first_gate: 0,
            tables: &mut |_| Ok(()),
        });
        assert!(error.unwrap_err().to_string().contains("bytes changed on the line"));
    }
}

#[test]
fn a_board_that_cannot_serve_is_refused_with_the_cause() {
    fn refuses<T>(result: Result<T>, words: &str) {
        let message = result.err().expect("it is refused").to_string();
        assert!(message.contains(words), "{message}");
    }
    refuses(board(0x200, |_, _| ()), "cannot use four data lines");
    refuses(board(QUAD, |bytes, _| bytes.iter_mut().skip(4).for_each(|it| *it = 255)), "ffffffff");
    #[cfg(target_os = "linux")]
    {
        let file = std::env::temp_dir().join(format!("hushgate-{:x}", number(random_block())));
        refuses(Spidev::open(&file, 1000), "No such file");
        let other = std::fs::File::create(&file).unwrap();
        let unlocked = Spidev::open(&file, 1000);
        let locked = other.lock().map(|()| Spidev::open(&file, 1000));
        std::fs::remove_file(file).unwrap();
        refuses(unlocked, "it is no SPI device");
        refuses(locked.unwrap(), "another session has it");
    }

    let choice = |text: &str| text.parse::<Choice>();
    let board = Choice::Spidev { path: "/dev/spidev1.0".into(), hz: 20_000_000 };
    assert_eq!(choice("/dev/spidev1.0, hz=20000000").unwrap(), board);
    refuses(board.check_role(0), "for party 1");
    refuses(choice("sim-tiny").unwrap().garbler(&Meter::default()), "for party 1");
    refuses(choice("sim-tiny,labels=256"), "takes nothing");
    refuses(choice("/dev/spidev1.0,hz=fast"), "takes hz=N");
    refuses(choice("/dev/spidev1.0,hz=0"), "1 to 30000000 Hz");
    refuses(choice("/dev/spidev1.0,hz=30000001"), "1 to 30000000 Hz");
    refuses(choice("/dev/spidev1"), "there is no device");
}
