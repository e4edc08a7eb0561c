//! Normalises keys, hashes them, and finds the distinct ones.

use std::hash::{BuildHasher, RandomState};
use std::hint::black_box;

use caseless::Caseless;
use hushgate_crypto::ShortHashes;
use unicode_normalization::UnicodeNormalization;

use crate::Problem;

/// A row's group must fit an `i32`.
pub(crate) const MAX_ROWS: usize = i32::MAX as usize;
const BLANK: i32 = -1;
const PLACEHOLDERS: [&str; 10] =
    ["null", "none", "nan", "n/a", "#n/a", "na", "\\n", "-", "total", "grand total"];

/// Which spellings of a text count as one key.
#[derive(Clone, Copy, Default)]
pub struct Normalize {
    /// Unicode's canonical equivalence.
    pub nfc: bool,
    /// Unicode's compatibility equivalence.
    pub nfkc: bool,
    /// Unicode's full case folding.
    pub casefold: bool,
    /// White space at either end does not count.
    pub trim: bool,
}

impl Normalize {
    /// Appends the normal form, by the Unicode Standard, section 3.13, D144 to D146.
    fn apply(self, text: &str, out: &mut Vec<u8>) {
        let trimmed = |text| if self.trim { str::trim_matches(text, is_space) } else { text };
        if text.is_ascii() {
            let start = out.len();
            out.extend_from_slice(trimmed(text).as_bytes());
            if self.casefold {
                out[start..].make_ascii_lowercase();
            }
            return;
        }
        let normal: String = match (self.nfkc, self.nfc, self.casefold) {
            (true, _, true) => {
                text.nfd().default_case_fold().nfkd().default_case_fold().nfkc().collect()
            }
            (true, _, false) => text.nfkc().collect(),
            (false, true, true) => text.nfd().default_case_fold().nfc().collect(),
            (false, true, false) => text.nfc().collect(),
            (false, false, true) => text.chars().default_case_fold().collect(),
            (false, false, false) => return out.extend_from_slice(trimmed(text).as_bytes()),
        };
        let normal = if self.trim { normal.trim_matches(is_space) } else { &normal };
        out.extend_from_slice(normal.as_bytes());
    }
}

/// White space, and the two characters of no width that pasted text carries at its ends.
fn is_space(character: char) -> bool {
    character.is_whitespace() || matches!(character, '\u{200b}' | '\u{feff}')
}

fn is_address_with_capitals(text: &str) -> bool {
    // With no early exit, the loop is vectorised.
    text.bytes().fold(false, |found, byte| found | byte.is_ascii_uppercase()) && text.contains('@')
}

/// Something about a row that may cost a match or make a false one, and that the user should hear.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Oddity {
    /// The key is blank, or the record has no variant.
    Blank,
    /// The key has spaces round it, which count.
    Padded,
    /// The key is an e-mail address with capitals, which count.
    Capitals,
    /// The key is a word such as `NULL` or `Total`.
    Placeholder,
    /// The key reads like `1.23457E+15`, which is what a spreadsheet leaves of a long number.
    Rounded,
    /// The key has a line break, as when two stray quotes join the rows between them.
    Multiline,
    /// The row has fewer cells than the table has columns.
    Short,
    /// The row repeats the header.
    Header,
    /// An allele has more bases in common with the reference than it needs.
    Untrimmed,
}

impl Oddity {
    /// Its name in Python.
    pub fn name(self) -> &'static str {
        match self {
            Self::Blank => "blank",
            Self::Padded => "padded",
            Self::Capitals => "capitals",
            Self::Placeholder => "placeholder",
            Self::Rounded => "rounded",
            Self::Multiline => "multiline",
            Self::Short => "short",
            Self::Header => "header",
            Self::Untrimmed => "untrimmed",
        }
    }
}

/// How many places have an oddity.
pub struct Tally {
    /// Which one.
    pub oddity: Oddity,
    /// Each place counts once.
    pub count: u64,
    /// The first such place.
    pub first: u64,
    last: u64,
}

/// The keys of a list, each once.
pub struct Distinct {
    /// In order of first appearance.
    pub digests: Vec<[u8; 16]>,
    /// Each row's index into `digests`, or -1 if it has no key.
    pub groups: Vec<i32>,
    /// What was odd.
    pub tallies: Vec<Tally>,
}

/// Takes keys part by part.
///
/// A key's digest is the first 16 bytes of BLAKE3 over its parts, each after its length as eight
/// little-endian bytes. So no choice of cells makes two different keys one.
#[derive(Default)]
pub struct KeyList {
    normalize: Normalize,
    keeps_blank_parts: bool,
    place: u64,
    parts: Vec<u8>,
    /// The length of `parts` up to the last that is not blank.
    filled: usize,
    has_blank_part: bool,
    digests: Vec<[u8; 16]>,
    /// Keys that are not hashed yet, and the places of their digests.
    short_keys: ShortHashes,
    waiting: Vec<usize>,
    groups: Vec<i32>,
    tallies: Vec<Tally>,
}

impl KeyList {
    /// A key is blank if any part is, or with `keeps_blank_parts` if all are. The latter suits
    /// whole rows, whose blank cells at the end do not count.
    pub fn new(normalize: Normalize, keeps_blank_parts: bool) -> Self {
        Self { normalize, keeps_blank_parts, ..Self::default() }
    }

    /// The number of rows so far.
    pub fn rows(&self) -> usize {
        self.groups.len()
    }

    /// Sets the line or index under which oddities are counted.
    pub fn move_to(&mut self, place: u64) {
        self.place = place;
    }

    /// Adds a part to the current key.
    pub fn text(&mut self, text: &str) {
        let bare = text.trim_matches(is_space);
        if bare.is_empty() {
            return self.bytes(&[]);
        }
        if bare.len() < text.len() && !self.normalize.trim {
            self.note(Oddity::Padded);
        }
        if !self.normalize.casefold && is_address_with_capitals(bare) {
            self.note(Oddity::Capitals);
        }
        if !self.keeps_blank_parts || self.parts.is_empty() {
            if PLACEHOLDERS.iter().any(|word| bare.eq_ignore_ascii_case(word)) {
                self.note(Oddity::Placeholder);
            } else if let [b'1'..=b'9', b'.' | b',', .., b'E', b'+', _, _] = bare.as_bytes() {
                self.note(Oddity::Rounded);
            } else if bare.contains('\n') {
                self.note(Oddity::Multiline);
            }
        }
        let start = self.parts.len() + 8;
        self.parts.extend_from_slice(&[0; 8]);
        self.normalize.apply(text, &mut self.parts);
        self.filled = self.parts.len();
        let length = (self.filled - start) as u64;
        self.parts[start - 8..start].copy_from_slice(&length.to_le_bytes());
    }

    /// Adds a part that is not normalised.
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.parts.extend_from_slice(&(bytes.len() as u64).to_le_bytes());
        self.parts.extend_from_slice(bytes);
        if bytes.is_empty() {
            self.has_blank_part = true;
        } else {
            self.filled = self.parts.len();
        }
    }

    /// Ends the current key, and with it a row. Returns whether it can match.
    pub fn end_key(&mut self) -> Result<bool, Problem> {
        let can_match = self.filled > 0 && (self.keeps_blank_parts || !self.has_blank_part);
        self.skip_row()?;
        if can_match {
            let row = self.groups.len() - 1;
            self.groups[row] = self.digests.len() as i32;
            self.add_digest();
        } else {
            self.note(Oddity::Blank);
        }
        self.parts.clear();
        (self.filled, self.has_blank_part) = (0, false);
        Ok(can_match)
    }

    fn add_digest(&mut self) {
        let key = &self.parts[..self.filled];
        if key.len() > ShortHashes::BYTES {
            return self.digests.push(blake3::hash(key).as_bytes().as_chunks().0[0]);
        }
        self.short_keys.push(key);
        self.waiting.push(self.digests.len());
        self.digests.push([0; 16]);
        if self.waiting.len() == ShortHashes::MESSAGES {
            self.hash_waiting();
        }
    }

    fn hash_waiting(&mut self) {
        for (place, hash) in self.waiting.drain(..).zip(self.short_keys.drain()) {
            self.digests[place] = hash.as_chunks().0[0];
        }
    }

    /// Adds a row that has no key.
    pub(crate) fn skip_row(&mut self) -> Result<(), Problem> {
        if self.groups.len() == MAX_ROWS {
            return Err(Problem::TooMany);
        }
        self.groups.push(BLANK);
        Ok(())
    }

    pub(crate) fn note(&mut self, oddity: Oddity) {
        let place = self.place;
        match self.tallies.iter_mut().find(|tally| tally.oddity == oddity) {
            Some(tally) if tally.last == place => {}
            Some(tally) => (tally.count, tally.last) = (tally.count + 1, place),
            None => self.tallies.push(Tally { oddity, count: 1, first: place, last: place }),
        }
    }

    /// Merges equal keys, in place, with a table of indices under linear probing.
    pub fn finish(mut self) -> Distinct {
        const EMPTY: u32 = u32::MAX;
        const BATCH: usize = 64;
        self.hash_waiting();
        let Self { mut digests, mut groups, tallies, .. } = self;
        let mut slots = vec![EMPTY; (2 * digests.len()).next_power_of_two().max(2)];
        let (mask, shift) = (slots.len() - 1, 64 - slots.len().ilog2());
        // Whoever chose the keys cannot make them crowd into one part of the table.
        let multiplier = RandomState::new().hash_one(0) | 1;
        let home = |digest: &[u8; 16]| {
            ((u128::from_le_bytes(*digest) as u64).wrapping_mul(multiplier) >> shift) as usize
        };
        let mut distinct = 0;
        for batch in groups.chunks_mut(BATCH) {
            // These loads do not wait for each other, so their cache misses overlap.
            for &group in batch.iter().filter(|&&group| group != BLANK) {
                let slot = slots[home(&digests[group as usize])];
                black_box(digests[if slot == EMPTY { 0 } else { slot as usize }][0]);
            }
            for group in batch.iter_mut().filter(|group| **group != BLANK) {
                let digest = digests[*group as usize];
                let mut at = home(&digest);
                while slots[at] != EMPTY && digests[slots[at] as usize] != digest {
                    at = (at + 1) & mask;
                }
                if slots[at] == EMPTY {
                    (slots[at], digests[distinct]) = (distinct as u32, digest);
                    distinct += 1;
                }
                *group = slots[at] as i32;
            }
        }
        digests.truncate(distinct);
        Distinct { digests, groups, tallies }
    }
}
