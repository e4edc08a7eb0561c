//! Yosys's flip-flops and memories, as plain registers with logic around them.

use super::json::TINYGARBLE_DFF;
use super::{Reader, json, resolve};
use crate::design::{Net, Op, Register, Signal};
use crate::{Result, refuse};

const MEMORY: &str = "$mem_v2";
const FLIP_FLOPS: [&str; 6] = ["$dff", "$dffe", "$adff", "$adffe", "$aldff", "$aldffe"];

pub fn holds(cell: &json::Cell) -> bool {
    [TINYGARBLE_DFF, MEMORY].iter().chain(&FLIP_FLOPS).any(|kind| cell.kind == *kind)
}

impl Reader {
    pub(super) fn state(&mut self, cells: &[&json::Cell]) -> Result<()> {
        for cell in cells {
            match &cell.kind[..] {
                MEMORY => self.memory(cell)?,
                TINYGARBLE_DFF => {
                    for &held in cell.pin("Q") {
                        let (next, start) = (cell.bit("D"), Some(cell.bit("I")));
                        self.design.registers.push(Register { held, next, start });
                    }
                }
                _ => self.flip_flop(cell),
            }
        }
        Ok(())
    }

    fn flip_flop(&mut self, cell: &json::Cell) {
        let q = cell.pin("Q");
        self.note_clock(cell.control("CLK"), q);
        let mut next = cell.pin("D").to_vec();
        if !cell.pin("EN").is_empty() {
            next = self.design.mux(cell.control("EN"), &next, q);
        }
        let initial = |net: &Net| self.initial.get(&net.number()).copied();
        let mut starts: Vec<_> = q.iter().map(initial).collect();
        let load = match cell.kind.trim_end_matches('e') {
            "$adff" => Some((cell.control("ARST"), cell.constant("ARST_VALUE"))),
            "$aldff" => Some((cell.control("ALOAD"), cell.pin("AD").to_vec())),
            _ => None,
        };
        let mut held = q.to_vec();
        if let Some((load, values)) = load {
            let values: Vec<_> = values.iter().map(|net| resolve(&self.aliases, *net)).collect();
            let is_marker = self.is_marker(load);
            for ((start, value), q) in starts.iter_mut().zip(&values).zip(q) {
                if value != q && (is_marker || start.is_none()) {
                    *start = Some(*value);
                }
            }
            if !is_marker {
                next = self.design.mux(load, &values, &next);
                held = self.load_at_once(q, load, &values);
            }
        }
        let bits = held.into_iter().zip(next).zip(starts);
        self.design.registers.extend(bits.map(|((held, next), start)| Register {
            held,
            next,
            start,
        }));
    }

    /// Whether `load` is TinyGarble's `rst`.
    fn is_marker(&self, load: Net) -> bool {
        let load = resolve(&self.aliases, load);
        let mut resets = self.design.inputs.iter().filter(|port| port.name == "rst");
        self.design.is_tinygarble && resets.any(|port| port.nets == [load])
    }

    /// Drives `q` with `values` as soon as `load` rises, and otherwise with the nets returned.
    fn load_at_once(&mut self, q: &[Net], mut load: Net, values: &[Net]) -> Vec<Net> {
        // Between clock edges, a process wakes only when `load` rises, not when `values` change.
        if !values.iter().all(|net| net.is_constant()) {
            let before = self.design.new_nets(1)[0];
            self.design.registers.push(Register {
                held: before,
                next: load,
                start: Some(Net::ZERO),
            });
            load = self.design.add(Op::And, vec![vec![load], vec![!before]], 1)[0];
        }
        let held = self.design.new_nets(q.len());
        let loaded = (0..q.len()).map(|i| if values[i] == q[i] { held[i] } else { values[i] });
        self.drive(q, Op::Mux, vec![held.clone(), loaded.collect(), vec![load]]);
        held
    }

    fn note_clock(&mut self, clock: Net, state: &[Net]) {
        if self.clocks.iter().all(|(known, _)| *known != clock) {
            self.clocks.push((clock, state.to_vec()));
        }
    }

    fn memory(&mut self, cell: &json::Cell) -> Result<()> {
        let name = cell.text("MEMID").trim_start_matches('\\').to_owned();
        let [size, width, address_bits, reads, writes] =
            ["SIZE", "WIDTH", "ABITS", "RD_PORTS", "WR_PORTS"].map(|x| cell.integer(x) as usize);
        let offset = cell.integer("OFFSET");
        if cell.flag("RD_CLK_ENABLE") {
            refuse!("memory `{name}` has a clocked read port, which Yosys was not asked to make");
        }
        if cell.constant("WR_CLK_ENABLE")[..writes].contains(&Net::ZERO) {
            refuse!("memory `{name}` is a latch; write it on a clock edge");
        }
        let initial = cell.constant("INIT");
        let words = if writes == 0 { initial.clone() } else { self.design.new_nets(size * width) };
        let part = |pin, port: usize, width: usize| &cell.pin(pin)[port * width..][..width];
        for port in 0..reads {
            let inputs = vec![words.clone(), part("RD_ADDR", port, address_bits).to_vec()];
            self.drive(part("RD_DATA", port, width), Op::Read { offset }, inputs);
        }
        if writes == 0 {
            return Ok(());
        }

        let place = cell.attributes.place();
        self.design.signals.push(Signal { name, nets: words.clone(), place });
        let mut next = words.clone();
        // A later port has priority over an earlier one.
        for (port, polarity) in
            cell.constant("WR_CLK_POLARITY").into_iter().take(writes).enumerate()
        {
            self.note_clock(cell.pin("WR_CLK")[port].flipped(polarity == Net::ZERO), &words);
            let address = part("WR_ADDR", port, address_bits).to_vec();
            let data = part("WR_DATA", port, width).to_vec();
            let enables = part("WR_EN", port, width).to_vec();
            // A loop over the whole memory makes a port for each word, which need not see the rest.
            let (touched, offset) = match word_at(&address, offset, size) {
                Some(word) => (word * width..(word + 1) * width, offset + word as i64),
                None => (0..next.len(), offset),
            };
            let inputs = vec![next[touched.clone()].to_vec(), address, data, enables];
            let written = self.design.add(Op::Write { offset }, inputs, touched.len());
            next[touched].copy_from_slice(&written);
        }
        for ((held, next), initial) in words.into_iter().zip(next).zip(initial) {
            let start = (initial.number() == 0).then_some(initial);
            self.design.registers.push(Register { held, next, start });
        }
        Ok(())
    }
}

/// Which of `size` words a constant address picks.
fn word_at(address: &[Net], offset: i64, size: usize) -> Option<usize> {
    let digit = |net: &Net| (net.number() == 0).then_some(i64::from(net.is_inverted()));
    let value =
        address.iter().rev().try_fold(0i64, |n, net| Some(n.checked_mul(2)? + digit(net)?))?;
    usize::try_from(value.checked_sub(offset)?).ok().filter(|word| *word < size)
}
