//! Refuses what Yosys should never write, so that the later stages may count on the widths of pins.

use super::json::{Cell, Module};
use crate::{Result, refuse};

/// `bytes` is the length of the JSON.
pub fn check(module: &Module, bytes: usize) -> Result<()> {
    // Yosys numbers nets as it meets them.
    if module.nets().any(|net| net.number() > bytes) {
        refuse!("Yosys's output cannot be read: a net's number is out of range");
    }
    if let Some(cell) = module.cells.values().find(|cell| !pins_fit(cell)) {
        refuse!("Yosys's output cannot be read: the pins of a {} do not fit together", cell.kind);
    }
    Ok(())
}

fn pins_fit(cell: &Cell) -> bool {
    let [a, b, s, y, d, q] = ["A", "B", "S", "Y", "D", "Q"].map(|pin| cell.pin(pin).len());
    let for_each_choice = |width: usize| (s < 32).then(|| width << s);
    match &cell.kind[..] {
        "$mux" => s == 1,
        "$pmux" => s > 0 && b == s * y,
        "$bmux" => Some(a) == for_each_choice(y),
        "$demux" => Some(y) == for_each_choice(a),
        "$bwmux" => s == y,
        "$dlatch" | "$dff" | "$dffe" => d == q,
        "$adff" | "$adffe" => d == q && cell.text("ARST_VALUE").chars().count() == q,
        "$aldff" | "$aldffe" => d == q && cell.pin("AD").len() == q,
        "$mem_v2" => memory_fits(cell),
        _ => true,
    }
}

fn memory_fits(cell: &Cell) -> bool {
    let [size, width, address_bits, reads, writes] =
        ["SIZE", "WIDTH", "ABITS", "RD_PORTS", "WR_PORTS"].map(|name| cell.integer(name));
    let pins = [
        ("RD_ADDR", reads * address_bits),
        ("RD_DATA", reads * width),
        ("WR_CLK", writes),
        ("WR_ADDR", writes * address_bits),
        ("WR_DATA", writes * width),
        ("WR_EN", writes * width),
    ];
    let digits = |name| cell.text(name).chars().count() as i64;
    size.min(width) > 0
        && address_bits.min(reads).min(writes) >= 0
        && digits("INIT") == size * width
        && digits("WR_CLK_ENABLE").min(digits("WR_CLK_POLARITY")) >= writes
        && pins.iter().all(|(pin, bits)| cell.pin(pin).len() as i64 == *bits)
}
