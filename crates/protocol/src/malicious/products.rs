//! Spends a bucket on each gate, to share the product of its operands' masks `a` and `b`.
//!
//! The parties open `d_i = b ^ y_i` for each triple, and `e = a ^ sum x_i`. Then
//! `ab = e b ^ sum (z_i ^ d_i x_i)`. One `x_i` that a cheater does not know hides `a`.
//!
//! Deviation: the papers first merge a bucket by opening `y_1 ^ y_i`, and then spend it by opening
//! `b ^ y_1` and `e`. These are sums of the same bits, and take one round.

use hushgate_crypto::Block;
use hushgate_crypto::simd::prepare_to_read;
use hushgate_net::{Mesh, Result};

use super::buckets::MOST_DEPTH;
use super::line::Message;
use super::shares::{Digest, Party, Share};
use super::triples::Buckets;
use crate::packed::Packed;

/// Adds each gate's product to `sums`. They are of no use unless this succeeds.
pub(super) fn add(
    mesh: &mut Mesh,
    party: &mut Party,
    buckets: Buckets<'_>,
    operands: &[[Share; 2]],
    sums: &mut [Share],
) -> Result<()> {
    let (depth, delta) = (buckets.depth(), party.delta.expose());
    let mut ours = Packed::zeros(buckets.len() * (depth + 1));
    let mut macs = Digest::new(mesh, Message::DifferenceMacs, party.number);
    each_bucket::<1>(&buckets, |gate, rows, at| {
        let ([a, b], mut bits) = (&operands[gate], 0);
        let mut e = a.mac;
        for (row, [triples, _]) in rows.iter().enumerate() {
            let [x, y, _] = triples[at];
            let d = b.mac ^ y;
            macs.push(d);
            (e, bits) = (e ^ x, bits | u64::from(d.lsb()) << row);
        }
        macs.push(e);
        ours.set_field(gate * (depth + 1), depth + 1, bits | u64::from(e.lsb()) << depth);
    });
    let mut theirs = Packed::zeros(ours.len());
    party.line.swap(mesh, Message::Differences, ours.bytes(), theirs.bytes_mut())?;
    party.line.send(mesh, Message::DifferenceMacs, macs.finish().as_bytes())?;
    mesh.flush()?;

    let mut expected = Digest::new(mesh, Message::DifferenceMacs, 1 - party.number);
    each_bucket::<2>(&buckets, |gate, rows, at| {
        let ([a, b], mut sum) = (&operands[gate], sums[gate]);
        let claimed = theirs.field(gate * (depth + 1));
        let opened = claimed ^ ours.field(gate * (depth + 1));
        let offset = |row: usize| delta & Block::mask_of_public((claimed >> row) as u8);
        let mut e = a.key;
        for (row, [macs, keys]) in rows.iter().enumerate() {
            let [x, y, z] =
                [0, 1, 2].map(|part| Share { mac: macs[at][part], key: keys[at][part] });
            expected.push(b.key ^ y.key ^ offset(row));
            e ^= x.key;
            sum ^= z ^ x.times((opened >> row) as u8);
        }
        expected.push(e ^ offset(depth));
        sums[gate] = sum ^ b.times((opened >> depth) as u8);
    });
    expected.check(mesh, &mut party.line, "it opened a false share of a triple")
}

/// Visits each bucket with its number, and with its place in the given MACs and keys of every row.
/// With one of `SIDES`, only the MACs will be read.
#[inline(always)]
fn each_bucket<const SIDES: usize>(
    buckets: &Buckets<'_>,
    mut visit: impl FnMut(usize, &[[&[[Block; 3]]; 2]], usize),
) {
    const AHEAD: usize = 16;
    let (mut first, mut rows) = (0, [[&[][..]; 2]; MOST_DEPTH]);
    let rows = &mut rows[..buckets.depth()];
    while first < buckets.len() {
        rows.iter_mut().enumerate().for_each(|(row, place)| *place = buckets.row(row, first));
        let count = rows.iter().map(|[macs, _]| macs.len()).min().expect("a bucket has rows");
        for at in 0..count {
            // The rows are far more streams than the CPU follows by itself.
            for triple in rows
                .iter()
                .flat_map(|row| row[..SIDES].iter())
                .filter_map(|side| side.get(at + AHEAD))
            {
                prepare_to_read(&triple[0]);
            }
            visit(first + at, rows, at);
        }
        first += count;
    }
}
