//! The parts of Yosys's `write_json` that matter here.

use indexmap::IndexMap;
use serde::Deserialize;

use crate::design::Net;

/// TinyGarble's flip-flop, which Yosys knows only by its pins.
pub const TINYGARBLE_DFF: &str = "DFF";

#[derive(Deserialize)]
pub struct File {
    pub modules: IndexMap<String, Module>,
}

#[derive(Deserialize)]
pub struct Module {
    pub attributes: Attributes,
    pub ports: IndexMap<String, Port>,
    pub cells: IndexMap<String, Cell>,
    pub netnames: IndexMap<String, Wire>,
}

#[derive(Deserialize)]
pub struct Attributes {
    pub top: Option<String>,
    pub init: Option<String>,
    src: Option<String>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Input,
    Output,
    Inout,
}

#[derive(Deserialize)]
pub struct Port {
    pub direction: Direction,
    pub bits: Vec<Net>,
}

#[derive(Deserialize)]
pub struct Wire {
    pub hide_name: u8,
    pub bits: Vec<Net>,
    pub attributes: Attributes,
}

#[derive(Deserialize)]
pub struct Cell {
    #[serde(rename = "type")]
    pub kind: String,
    pub attributes: Attributes,
    parameters: IndexMap<String, String>,
    #[serde(default)]
    port_directions: IndexMap<String, Direction>,
    pub connections: IndexMap<String, Vec<Net>>,
}

impl<'de> Deserialize<'de> for Net {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Number(u32),
            Constant(char),
        }
        Ok(match Written::deserialize(deserializer)? {
            Written::Number(number) => Net::numbered(Net::CONSTANTS + number as usize),
            Written::Constant(digit) => constant(digit),
        })
    }
}

fn constant(digit: char) -> Net {
    match digit {
        '0' => Net::ZERO,
        '1' => Net::ONE,
        'z' => Net::FLOATING,
        _ => Net::UNKNOWN,
    }
}

/// The bits of a constant, lowest first.
pub fn constants(digits: &str) -> impl Iterator<Item = Net> {
    digits.chars().rev().map(constant)
}

impl Module {
    /// Wherever they stand, with repeats.
    pub fn nets(&self) -> impl Iterator<Item = Net> {
        let ports = self.ports.values().map(|port| &port.bits);
        let pins = self.cells.values().flat_map(|cell| cell.connections.values());
        self.netnames.values().map(|wire| &wire.bits).chain(ports).chain(pins).flatten().copied()
    }
}

impl Attributes {
    /// `FILE:LINE`, or empty. Yosys writes `FILE:LINE.COLUMN-LINE.COLUMN`, and joins several by `|`.
    pub fn place(&self) -> String {
        let last = self.src.as_deref().and_then(|src| src.rsplit('|').next()?.rsplit_once(':'));
        let line = |span: &str| span.split('.').next().unwrap_or(span).to_owned();
        last.map_or(String::new(), |(file, span)| format!("{file}:{}", line(span)))
    }
}

impl Cell {
    /// The nets on a pin, or none if it is open.
    pub fn pin(&self, name: &str) -> &[Net] {
        self.connections.get(name).map_or(&[], |nets| nets)
    }

    /// The net on a pin of one bit.
    pub fn bit(&self, name: &str) -> Net {
        self.pin(name).first().copied().unwrap_or(Net::FLOATING)
    }

    /// A pin of one bit, inverted if its polarity is low.
    pub fn control(&self, name: &str) -> Net {
        self.bit(name).flipped(!self.flag(&format!("{name}_POLARITY")))
    }

    /// The nets that it drives.
    pub fn driven(&self) -> impl Iterator<Item = Net> {
        // The readers of cells drive these pins whatever their declared direction.
        let is_known = self.kind.starts_with('$') || self.kind == TINYGARBLE_DFF;
        let is_output = move |name: &String| {
            (is_known && matches!(&name[..], "Y" | "Q" | "RD_DATA"))
                || self.port_directions.get(name) == Some(&Direction::Output)
        };
        let outputs = self.connections.iter().filter(move |(name, _)| is_output(name));
        outputs.flat_map(|(_, nets)| nets).copied()
    }

    pub fn text(&self, name: &str) -> &str {
        self.parameters.get(name).map_or("", |text| text)
    }

    pub fn constant(&self, name: &str) -> Vec<Net> {
        constants(self.text(name)).collect()
    }

    pub fn flag(&self, name: &str) -> bool {
        self.text(name).contains('1')
    }

    /// A parameter that is a signed number of 32 bits.
    pub fn integer(&self, name: &str) -> i64 {
        let bits = self.text(name).bytes().fold(0u32, |n, digit| n << 1 | u32::from(digit == b'1'));
        (bits as i32).into()
    }
}
