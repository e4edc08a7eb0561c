//! The first half of circuit PSI (Pinkas, Schneider, Tkachenko and Yanai 2019), semi-honest.
//!
//! The *leader* puts each of its keys into one of three bins, and every other party puts its own into
//! all three. That party draws a tag and a mask for each bin, and programs the tag and its masked
//! payload for each key there. So both hold the same tag just where the leader's key is the other's
//! too, and a circuit can compare them. All peers meet the same bins, as in Chandran and others (2021).

use hushgate_crypto::Block;
use hushgate_net::{Channel, Mesh, Result};
use zeroize::Zeroizing;

use crate::blocks::{self, Blocks};
use crate::hashes::{Hashes, Purpose};
use crate::okvs::with_fresh_seed;
use crate::oprf::{Oprf, Query};
use crate::programmed::{apply_hint, send_hint};
use crate::{STATISTICAL_BITS, Sets, cuckoo};

/// In [`Binned::places`], a bin with no key.
pub const NO_KEY: u32 = u32::MAX;

/// What one party has for each bin.
pub struct Binned {
    /// The number of bins.
    pub bins: usize,
    /// The bits of a tag.
    pub tag_bits: usize,
    /// At the leader, the number of each bin's key, or [`NO_KEY`]. Empty elsewhere.
    pub places: Vec<u32>,
    /// At the leader an entry for each peer, and elsewhere one. It has a row for each bin: a
    /// little-endian tag, and an XOR share of that peer's payload.
    pub shares: Vec<Zeroizing<Vec<u8>>>,
}

/// Lines up the other parties' keys and payloads with the leader's. `payload_bytes` has each party's
/// width, and `payloads` that many bytes for each own key; the leader's are not read.
pub fn match_in_bins(
    mesh: &mut Mesh,
    sets: Sets<'_>,
    leader: usize,
    payloads: &[u8],
    payload_bytes: &[usize],
) -> Result<Binned> {
    sets.check_room()?;
    let bins = cuckoo::bins_for(sets.size(leader));
    let tag_bits = (STATISTICAL_BITS + bins.next_power_of_two().ilog2()) as usize;
    let layout = |party: usize| Layout { bins, tag_bits, payload_bytes: payload_bytes[party] };
    let (places, shares) = match mesh.party {
        party if party == leader => lead(mesh, sets, layout)?,
        party => {
            let (keys, channel) = (sets.padded(party), mesh.channel_to(leader));
            (Vec::new(), vec![follow(channel, sets, leader, &keys, payloads, layout(party))?])
        }
    };
    Ok(Binned { bins, tag_bits, places, shares })
}

/// The rows of one pair of parties.
#[derive(Clone, Copy)]
struct Layout {
    bins: usize,
    tag_bits: usize,
    payload_bytes: usize,
}

impl Layout {
    fn tag_bytes(self) -> usize {
        self.tag_bits.div_ceil(8)
    }

    fn row_bytes(self) -> usize {
        self.tag_bytes() + self.payload_bytes
    }

    fn words(self) -> usize {
        self.row_bytes().div_ceil(16)
    }

    /// From whole words, bin after bin, to rows.
    fn cut(self, words: &[Block]) -> Zeroizing<Vec<u8>> {
        let mut rows = Zeroizing::new(vec![0; self.bins * self.row_bytes()]);
        for (row, words) in rows.chunks_mut(self.row_bytes()).zip(words.chunks(self.words())) {
            row.copy_from_slice(&bytemuck::cast_slice(words)[..self.row_bytes()]);
            row[self.tag_bytes() - 1] &= u8::MAX >> (8 * self.tag_bytes() - self.tag_bits);
        }
        rows
    }
}

/// Each key with its first choice of a bin, then each with its second, and each with its third.
fn pairs(hashes: Hashes, keys: &[Block]) -> Blocks {
    let mut pairs = blocks::zeros(3 * keys.len());
    for (choice, pairs) in pairs.chunks_mut(keys.len()).enumerate() {
        hashes.hash(Purpose::Pair(choice), keys, pairs);
    }
    pairs
}

type Led = (Vec<u32>, Vec<Zeroizing<Vec<u8>>>);

fn lead(mesh: &mut Mesh, sets: Sets<'_>, layout: impl Fn(usize) -> Layout) -> Result<Led> {
    let (kernel, bins, mut keys) = (sets.kernel, layout(mesh.party).bins, sets.padded(mesh.party));
    let (hashes, choices, picks) = with_fresh_seed(|hashes| {
        let choices = cuckoo::choices(hashes, &keys, bins);
        cuckoo::place(&choices, bins).map(|picks| (hashes, choices, picks))
    })?;
    mesh.peers().try_for_each(|(_, channel)| channel.send(&hashes.0.to_bytes()))?;
    mesh.flush()?;
    let (all, count) = (pairs(hashes, &keys), keys.len());
    let (mut homes, mut places) = (Vec::with_capacity(count), vec![NO_KEY; bins]);
    for (number, pick) in picks.into_iter().map(usize::from).enumerate() {
        keys[number] = all[pick * count + number];
        homes.push(choices[number][pick] as usize);
        places[homes[number]] = if number < sets.keys.len() { number as u32 } else { NO_KEY };
    }
    drop((all, choices));

    // Each peer can work on its hint while the leader turns to the next.
    let (query, mut outputs) = (Query::new(kernel, &keys)?, Vec::new());
    for (peer, channel) in mesh.peers() {
        let oprf = Oprf { kernel, checked: false, words: layout(peer).words() };
        outputs.push(oprf.receive(channel, &query)?);
    }
    let mut shares = Vec::new();
    for ((peer, channel), mut values) in mesh.peers().zip(outputs) {
        apply_hint(channel, kernel, 3 * sets.size(peer), &keys, &mut values)?;
        let words = layout(peer).words();
        let mut rows = blocks::random(bins * words);
        for (word, values) in values.chunks(count).enumerate() {
            homes.iter().zip(values).for_each(|(bin, value)| rows[bin * words + word] = *value);
        }
        shares.push(layout(peer).cut(&rows));
    }
    Ok((places, shares))
}

fn follow(
    channel: &mut Channel,
    sets: Sets<'_>,
    leader: usize,
    keys: &[Block],
    payloads: &[u8],
    layout: Layout,
) -> Result<Zeroizing<Vec<u8>>> {
    let (kernel, words, count) = (sets.kernel, layout.words(), keys.len());
    let hashes = Hashes(Block::from_bytes(channel.receive_array()?));
    let (pairs, choices) = (pairs(hashes, keys), cuckoo::choices(hashes, keys, layout.bins));
    let oprf = Oprf { kernel, checked: false, words };
    let mut masked = oprf.send(channel, sets.size(leader), &pairs)?;
    let (rows, mut own) = (blocks::random(layout.bins * words), blocks::zeros(words));
    for (number, bins) in choices.iter().enumerate() {
        // A random key repeats the last payload, which nobody can decode.
        if let Some(payload) =
            payloads.get(number * layout.payload_bytes..(number + 1) * layout.payload_bytes)
        {
            bytemuck::cast_slice_mut(&mut own)[layout.tag_bytes()..layout.row_bytes()]
                .copy_from_slice(payload);
        }
        for (choice, bin) in bins.iter().enumerate() {
            for (word, own) in own.iter().enumerate() {
                masked[(3 * word + choice) * count + number] ^=
                    rows[*bin as usize * words + word] ^ *own;
            }
        }
    }
    send_hint(channel, kernel, &pairs, &masked)?;
    Ok(layout.cut(&rows))
}
