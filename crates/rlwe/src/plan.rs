//! The choice of who encrypts, the blocks and the parameters, from public facts alone.

use std::ops::Range;

use hushgate_circuit::Bilinear;
use hushgate_net::{Cost, Prices};

use crate::layout::{Extent, Layout, Places, View};
use crate::parameters::{BODY_SPARE_BITS, Load, MASK_SPARE_BITS, Parameters, SETS, limbs};

/// One of a product's two factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// The rows, or the kernels.
    Left,
    /// The columns, or the images.
    Right,
}

/// What is public about a factor's words: each, minus `low`, is below `2^bits`.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    /// In two's complement.
    pub low: u64,
    /// Up to 64.
    pub bits: usize,
}

impl Span {
    /// Any words, such as shares.
    pub const FULL: Self = Self { low: 0, bits: 64 };

    /// The bits that hold each word modulo `2^ring` in two's complement.
    fn signed_bits(self, ring: usize) -> usize {
        let low = i128::from(self.low as i64);
        let bits = |end: i128| 129 - (end ^ end >> 127).leading_zeros() as usize;
        bits(low).max(bits(low + (1 << self.bits) - 1)).min(ring)
    }
}

/// How two parties compute one product. Equal arguments give equal plans on every machine.
#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub(crate) layout: Layout,
    pub(crate) parameters: Parameters,
    pub(crate) encrypted: Side,
    pub(crate) load: Load,
    pub(crate) lens: [usize; 3],
    /// The lines and the steps of a piece.
    pub(crate) piece: [usize; 2],
    /// The sums that the evaluator makes side by side.
    pub(crate) sums: usize,
    cost: Cost,
}

/// The ciphertexts that travel in one flight, and that the evaluator holds together.
///
/// A *line* is a block of the batch with a block of the encrypted factor's rows or columns. It has
/// one ciphertext for each *step*, which is a block of channels.
pub(crate) struct Piece {
    pub lines: Range<usize>,
    pub steps: Range<usize>,
}

/// Replies that are made side by side, so that its lines share the transform of a plain block, and
/// its blocks find a ciphertext in the cache. They leave block by block, and within that line by line.
pub(crate) struct Run {
    pub lines: Range<usize>,
    /// Of the plain factor's rows or columns.
    pub blocks: Range<usize>,
}

/// The sums of a run should stay in the cache.
const MOST_SUMS: usize = 4;

impl Plan {
    /// No plan costs less.
    pub const LEAST_COST: Cost = Cost {
        nanoseconds: 0.0,
        bytes: SETS[0].ciphertext_bytes() as f64,
        flights: 2.0,
        transfers: 0.0,
    };

    /// The cheapest plan for shares modulo `2^ring`, where `ring` is from 1 to 64. It holds
    /// ciphertexts of at most `memory_bytes`, or two if that is more. There is none for a product
    /// without terms, or for one that releases more than 2^31 results.
    pub fn new(
        shape: &Bilinear,
        spans: [Span; 2],
        ring: usize,
        memory_bytes: usize,
        prices: Prices,
    ) -> Option<Self> {
        assert!((1..=64).contains(&ring));
        if shape.sizes.contains(&0) {
            return None;
        }
        let mut best: Option<(f64, Self)> = None;
        let plain_bits = spans.map(|span| span.signed_bits(ring));
        let task = Task { lens: shape.lens(), ring, plain_bits, memory_bytes };
        for encrypted in [Side::Right, Side::Left] {
            for sets in SETS.chunk_by(|one, next| one.degree == next.degree) {
                let least = task.load(encrypted, 1.0, 1);
                let Some(first) = sets.iter().position(|set| set.hides(least)) else { continue };
                let mut all_fit = true;
                for view in View::all(*shape) {
                    for_each_layout(view, sets[0].degree, |layout| {
                        let Some(plan) = task.plan(layout, encrypted, &sets[first..]) else {
                            all_fit = false;
                            return;
                        };
                        let price = prices.of(plan.cost);
                        if best.as_ref().is_none_or(|(lowest, _)| price < *lowest) {
                            best = Some((price, plan));
                        }
                    });
                }
                // A higher degree costs more, unless it admits more blocks.
                if all_fit {
                    break;
                }
            }
        }
        best.map(|(_, plan)| plan)
    }

    /// Without the public key, which is sent once for each peer and parameter set.
    pub fn cost(&self) -> Cost {
        self.cost
    }

    /// Of the public key.
    pub fn key_bytes(&self) -> usize {
        self.parameters.ciphertext_bytes()
    }

    /// The factor whose holder encrypts.
    pub fn encrypted(&self) -> Side {
        self.encrypted
    }

    pub(crate) fn pieces(&self) -> impl Iterator<Item = Piece> {
        let [batch, own, steps, _] = self.counts();
        ranges(0..batch * own, self.piece[0]).flat_map(move |lines| {
            ranges(0..steps, self.piece[1]).map(move |steps| Piece { lines: lines.clone(), steps })
        })
    }

    /// In the order of a piece's replies. The lines of a run lie in one block of the batch.
    pub(crate) fn runs(&self, piece: &Piece) -> impl Iterator<Item = Run> {
        let ([_, own, _, plain], Range { start, end }) = (self.counts(), piece.lines.clone());
        (start / own..end.div_ceil(own))
            .flat_map(move |at| ranges(start.max(at * own)..end.min((at + 1) * own), self.sums))
            .flat_map(move |lines| {
                let blocks = ranges(0..plain, self.sums / lines.len());
                blocks.map(move |blocks| Run { lines: lines.clone(), blocks })
            })
    }

    /// The results of each of a run's replies.
    pub(crate) fn replies(&self, Run { lines, blocks }: Run) -> impl Iterator<Item = Places> {
        blocks.flat_map(move |block| lines.clone().map(move |line| self.result_places(line, block)))
    }

    pub(crate) fn encrypted_places(&self, line: usize, step: usize) -> Places {
        let (batch, own) = self.split(line);
        match self.encrypted {
            Side::Left => self.layout.left(batch, own, step),
            Side::Right => self.layout.right(batch, step, own),
        }
    }

    pub(crate) fn plain_places(&self, line: usize, step: usize, block: usize) -> Places {
        let (batch, _) = self.split(line);
        match self.encrypted {
            Side::Left => self.layout.right(batch, step, block),
            Side::Right => self.layout.left(batch, block, step),
        }
    }

    pub(crate) fn result_places(&self, line: usize, block: usize) -> Places {
        let (batch, own) = self.split(line);
        match self.encrypted {
            Side::Left => self.layout.results(batch, own, block),
            Side::Right => self.layout.results(batch, block, own),
        }
    }

    fn split(&self, line: usize) -> (usize, usize) {
        let own = self.counts()[1];
        (line / own, line % own)
    }

    fn counts(&self) -> [usize; 4] {
        counts(&self.layout, self.encrypted)
    }
}

/// The blocks along the batch, the encrypted factor's own axis, the channels and the plain factor's.
fn counts(layout: &Layout, encrypted: Side) -> [usize; 4] {
    let [batch, rows, steps, columns] = layout.counts();
    match encrypted {
        Side::Left => [batch, rows, steps, columns],
        Side::Right => [batch, columns, steps, rows],
    }
}

fn ranges(all: Range<usize>, size: usize) -> impl Iterator<Item = Range<usize>> {
    all.clone().step_by(size).map(move |start| start..all.end.min(start + size))
}

/// What all candidates for a plan share.
struct Task {
    lens: [usize; 3],
    ring: usize,
    plain_bits: [usize; 2],
    memory_bytes: usize,
}

impl Task {
    /// If each result is released in `parts`.
    fn load(&self, encrypted: Side, terms: f64, parts: usize) -> Load {
        let plain_bits = self.plain_bits[usize::from(encrypted == Side::Left)];
        Load { ring: self.ring, plain_bits, terms, released: self.lens[2] as f64 * parts as f64 }
    }

    /// With the first of `sets` that hides the noise.
    fn plan(&self, layout: Layout, encrypted: Side, sets: &[Parameters]) -> Option<Plan> {
        let (counts, block) = (counts(&layout, encrypted), layout.block);
        let per_channel = match encrypted {
            Side::Left => layout.area(),
            Side::Right => block.rows * layout.view.taps[0] * layout.view.taps[1],
        };
        let plain_len = block.batch * block.channels * per_channel;
        sets.iter().find_map(|&parameters| {
            // A line takes a ciphertext for each step, and at most one for its sum.
            let room = (self.memory_bytes / (16 * parameters.words())).max(2);
            let steps = counts[2].min(room - 1);
            let parts = counts[2].div_ceil(steps);
            let load = self.load(encrypted, plain_len as f64 * steps as f64, parts);
            parameters.hides(load).then(|| {
                let piece = [(room / (steps + 1)).min(counts[0] * counts[1]), steps];
                let cost = estimate(parameters, load, counts, piece, plain_len);
                let sums = (room - piece[0] * steps).min(piece[0] * counts[3]).min(MOST_SUMS);
                Plan { layout, parameters, encrypted, load, lens: self.lens, piece, sums, cost }
            })
        })
    }
}

fn estimate(
    parameters: Parameters,
    load: Load,
    [batch, own, steps, plain]: [usize; 4],
    piece: [usize; 2],
    plain_len: usize,
) -> Cost {
    // Nanoseconds for each residue of a polynomial, or for each element.
    const ENCRYPT: f64 = 7.0;
    const TRANSFORM: f64 = 1.3;
    const MULTIPLY: f64 = 0.6;
    const REPLY: f64 = 8.0;
    const ELEMENT: f64 = 1.5;
    const RESULT: f64 = 15.0;

    let (lines, parts) = (batch as f64 * own as f64, steps.div_ceil(piece[1]) as f64);
    let (ciphertexts, replies) = (lines * steps as f64, lines * plain as f64 * parts);
    let runs = batch as f64 * own.div_ceil(piece[0].min(MOST_SUMS)) as f64;
    let transforms = runs * steps as f64 * plain as f64;
    let residues = ciphertexts * (ENCRYPT + plain as f64 * MULTIPLY)
        + transforms * TRANSFORM
        + replies * REPLY;
    // Decryption runs beside the next reply, but for that of the last.
    let decryption = limbs(load.ring + MASK_SPARE_BITS).count() * parameters.degree;
    Cost {
        nanoseconds: residues * parameters.words() as f64
            + (transforms * plain_len as f64 + 3.0 * decryption as f64) * ELEMENT
            + load.released * RESULT,
        bytes: ciphertexts * parameters.ciphertext_bytes() as f64
            + replies * parameters.reply_bytes(load.ring, 0) as f64
            + load.released * (load.ring + BODY_SPARE_BITS) as f64 / 8.0,
        flights: 2.0 * (batch * own).div_ceil(piece[0]) as f64 * parts,
        transfers: 0.0,
    }
}

/// 1, 2, 3, 4, 6, 9 and so on, up to `most`.
fn ladder(most: usize) -> impl Iterator<Item = usize> {
    let next = |rung: &usize| Some(rung + (rung / 2).max(1));
    std::iter::successors(Some(1), next).take_while(move |rung| *rung <= most)
}

/// The smallest size that cuts `whole` into as few blocks as `most` does.
fn balance(whole: usize, most: usize) -> usize {
    if most >= whole { whole } else { whole.div_ceil(whole.div_ceil(most)) }
}

/// Visits a spread of layouts that fill a polynomial of `degree`.
fn for_each_layout(view: View, degree: usize, mut visit: impl FnMut(Layout)) {
    let (whole, mut last_area) = (view.whole, 0);
    for share in ladder(degree) {
        let Some((images, output)) = tile(&view, degree / share) else { return };
        let mut layout = Layout { view, block: Extent { images, output, ..whole } };
        let area = layout.area();
        if std::mem::replace(&mut last_area, area) == area {
            continue;
        }
        let (room, mut last_channels) = (degree / area, 0);
        for rows in ladder(room).map(|rows| rows.min(whole.rows)) {
            let channels = balance(whole.channels, room / rows);
            if std::mem::replace(&mut last_channels, channels) == channels {
                continue;
            }
            let rows = balance(whole.rows, room / channels);
            let batch = balance(whole.batch, (room / channels / rows).isqrt());
            layout.block = Extent { batch, rows, channels, images, output };
            visit(layout);
            if rows == whole.rows {
                break;
            }
        }
        // Fewer columns would make room that only more of the batch could use.
        if room >= whole.rows.saturating_mul(whole.channels) {
            return;
        }
    }
}

/// The images and the output of a block whose pixels are at most `area`.
fn tile(view: &View, area: usize) -> Option<(usize, [usize; 2])> {
    let (Extent { images, output, .. }, taps) = (view.whole, view.taps);
    let [height, width] = view.tile(output);
    if height * width <= area {
        return Some((balance(images, area / (height * width)), output));
    }
    // Neighbours overlap, so squares waste least, unless strips reach across or down the image.
    let of_width = |width: usize| {
        let across = balance(output[1], width.checked_sub(taps[1])? + 1);
        let height = area / (across + taps[1] - 1);
        Some([balance(output[0], height.checked_sub(taps[0])? + 1), across])
    };
    let widths = [width, area.isqrt(), area / height, area / taps[0]];
    let tiles = |size: &[usize; 2]| output[0].div_ceil(size[0]) * output[1].div_ceil(size[1]);
    widths.into_iter().filter_map(of_width).min_by_key(tiles).map(|size| (1, size))
}
