//! The carries of the sum of two parties' words: CrypTFlow2 (Rathee and others 2020), Algorithm 1, on
//! correlated transfers as in Cheetah (Huang, Lu, Hong and Ding 2022).
//!
//! A run of bits *generates* a carry, or *propagates* one. For each digit, a 1-of-N transfer shares
//! these two flags, and a tree of ANDs merges them.
//!
//! The 1-of-N transfer is that of Naor and Pinkas (1999): entry `v` has the pad `F(k_j, v)` of one key
//! for each bit `j` of `v`. `F(k, v)` is bit `v` of the key's hash, so no bit of a hash pads two entries.
//!
//! Deviations: the sender's share is entry 0, which is not sent. The two ANDs of a merge have one
//! operand in common, so they share their transfers, and no triple is made.

use hushgate_crypto::Block;
use hushgate_net::{Mesh, Result};

use super::bits::halves;
use super::tree::{Digit, MOST_DIGIT_BITS, Merge, Question, Tree};
use super::words::{Post, low_bits, opaque_one, pack, packed_len, spread, unpack, vectorised};
use super::{Arithmetic, Words};
use crate::group::{Pads, Role};
use crate::{Bits, allocate};

/// For each bit of a digit, the entries of a table in whose number it is set.
const ENTRIES_WITH_BIT: [u64; MOST_DIGIT_BITS] = [
    0xaaaa_aaaa_aaaa_aaaa,
    0xcccc_cccc_cccc_cccc,
    0xf0f0_f0f0_f0f0_f0f0,
    0xff00_ff00_ff00_ff00,
    0xffff_0000_ffff_0000,
];

impl Arithmetic<'_> {
    /// Answers `question` about each sum of `operand(word)`. An XOR share of answer `i` is bit `i` of the
    /// lane's byte. The same call will then take `later` more transfers.
    pub(super) fn answer(
        &mut self,
        mesh: &mut Mesh,
        question: Question,
        words: &[u64],
        later: usize,
        operand: impl Fn(u64) -> u64,
    ) -> Result<Bits> {
        let (tree, _) = self.estimates(mesh).tree(words.len(), question);
        self.answer_by(mesh, &tree, words, later, operand)
    }

    pub(super) fn answer_by(
        &mut self,
        mesh: &mut Mesh,
        tree: &Tree,
        words: &[u64],
        later: usize,
        operand: impl Fn(u64) -> u64,
    ) -> Result<Bits> {
        let (mut answers, piece) =
            (allocate::<u8>(words.len())?, tree.lanes_at_once(self.group.tuning));
        let mut room = Room::new(tree, piece.min(words.len()).div_ceil(2))?;
        let mut ahead = words.len();
        for (words, answers) in words.chunks(piece).zip(answers.chunks_mut(piece)) {
            ahead -= words.len();
            room.half = words.len().div_ceil(2);
            room.operands.iter_mut().zip(words).for_each(|(place, word)| *place = operand(*word));
            self.prepare(mesh, tree, &mut room, ahead.div_ceil(2) * tree.transfers() + later)?;
            self.look_up_digits(mesh, tree, &mut room)?;
            let mut done = 0;
            for level in &tree.levels {
                self.merge(mesh, level, done, &mut room)?;
                done += level.len();
            }
            for (index, (digit, flag)) in tree.answers.iter().enumerate() {
                for (answer, flags) in answers.iter_mut().zip(&*room.digits[*digit]) {
                    *answer |= ((flags >> flag) as u8 & 1) << index;
                }
            }
        }
        Ok(answers)
    }

    /// Makes the transfers, and keeps only what is needed of their pads.
    fn prepare(
        &mut self,
        mesh: &mut Mesh,
        tree: &Tree,
        room: &mut Room,
        ahead: usize,
    ) -> Result<()> {
        let Room { half, digits, merges, choices, .. } = room;
        let (half, bits) = (*half, tree.bits());
        let [choosing, offering] = halves(mesh.party, half);
        let places = tree.digits.iter().enumerate();
        let places: Vec<_> =
            places.flat_map(|(at, digit)| (0..digit.bits).map(move |bit| (at, bit))).collect();
        choices.fill(0);
        self.group.draw(
            mesh,
            &[Role::BOTH],
            [tree.transfers(), half],
            ahead,
            #[inline(always)]
            |Pads { column, first_lane, offered: [zeros, ones], chosen, macs, .. }| {
                let low = |block: &Block| block.halves()[0];
                let (offered, chosen) = (zeros.iter().zip(ones), chosen.iter().zip(macs));
                if let Some((digit, bit)) = places.get(column) {
                    let (pads, entries) = (&mut digits[*digit], ENTRIES_WITH_BIT[*bit]);
                    let earlier = if *bit == 0 { 0 } else { u64::MAX };
                    for (pad, (zero, one)) in
                        pads[offering.start + first_lane..].iter_mut().zip(offered)
                    {
                        *pad = *pad & earlier ^ low(zero) & !entries ^ low(one) & entries;
                    }
                    let own = pads[choosing.start + first_lane..].iter_mut();
                    for ((pad, choice), (hash, mac)) in
                        own.zip(&mut choices[first_lane..]).zip(chosen)
                    {
                        *pad = *pad & earlier ^ low(hash);
                        *choice |= (low(mac) & 1) << column;
                    }
                } else {
                    let (merge, part) = ((column - bits) / 2, (column - bits) % 2);
                    let kept = merges[merge][part * half + first_lane..].iter_mut();
                    for (kept, ((zero, one), (hash, mac))) in kept.zip(offered.zip(chosen)) {
                        let (difference, sum) = (low(zero) ^ low(one), low(zero) ^ low(hash));
                        *kept = low(mac) & 1 | (difference & 3) << 1 | (sum & 3) << 3;
                    }
                }
            },
        )
    }

    /// The chooser says how far each of its digits is from its random choice, and the other side rotates
    /// its table by that much.
    fn look_up_digits(&mut self, mesh: &mut Mesh, tree: &Tree, room: &mut Room) -> Result<()> {
        let Room { half, operands, digits, choices, scratch, .. } = room;
        let (half, kernel, one) = (*half, self.group.tuning.kernel, opaque_one());
        let [choosing, offering] = halves(mesh.party, half);
        let (distances, tables) = scratch[..2 * half].split_at_mut(half);

        let mut post = Post::new([[packed_len(half, tree.bits()); 2]]);
        // With the top bit of each digit set aside, no borrow crosses into the next.
        let tops =
            tree.digits.iter().fold(0, |tops, digit| tops | 1 << (digit.first + digit.bits - 1));
        vectorised(
            kernel,
            #[inline(always)]
            || {
                let own = operands[choosing.clone()].iter().zip(&**choices);
                for (distance, (operand, choice)) in distances.iter_mut().zip(own) {
                    *distance =
                        (operand | tops).wrapping_sub(choice & !tops) ^ !(operand ^ choice) & tops;
                }
                pack(distances, tree.bits(), &mut &mut post.outgoing[0][..]);
            },
        );
        post.exchange(mesh)?;

        let bytes = tree.digits.iter().map(|digit| packed_len(half, digit.table_bits())).sum();
        let mut reply = Post::new([[bytes; 2]]);
        vectorised(
            kernel,
            #[inline(always)]
            || {
                unpack(&mut &post.incoming[0][..], tree.bits(), distances);
                let message = &mut &mut reply.outgoing[0][..];
                for (digit, pads) in tree.digits.iter().zip(&mut *digits) {
                    let own = operands[offering.clone()].iter().zip(&*distances);
                    let places = tables.iter_mut().zip(&mut pads[offering.clone()]);
                    for ((table, pad), (operand, distance)) in places.zip(own) {
                        (*table, *pad) = digit.offer(*operand, *distance, *pad, one);
                    }
                    pack(tables, digit.table_bits(), message);
                }
            },
        );
        reply.exchange(mesh)?;

        vectorised(
            kernel,
            #[inline(always)]
            || {
                let message = &mut &reply.incoming[0][..];
                for (digit, pads) in tree.digits.iter().zip(&mut *digits) {
                    unpack(message, digit.table_bits(), tables);
                    let known = tables.iter().zip(&**choices);
                    for (pad, (table, choice)) in pads[choosing.clone()].iter_mut().zip(known) {
                        *pad = digit.read(*table, *choice, *pad, one);
                    }
                }
            },
        );
        Ok(())
    }

    /// The high run's flag for propagating, times the low run's flags, as in
    /// [`Group::multiply`](crate::group::Group::multiply). `done` merges came before.
    fn merge(
        &mut self,
        mesh: &mut Mesh,
        level: &[Merge],
        done: usize,
        room: &mut Room,
    ) -> Result<()> {
        let Room { half, digits, merges, scratch, .. } = room;
        let (words, merges) = (&mut scratch[..2 * *half], &merges[done..]);
        let (kernel, one) = (self.group.tuning.kernel, opaque_one());
        let bytes = level.iter().map(|merge| packed_len(words.len(), 1 + merge.flags.count)).sum();
        let mut post = Post::new([[bytes; 2]]);
        vectorised(
            kernel,
            #[inline(always)]
            || {
                let message = &mut &mut post.outgoing[0][..];
                for (Merge { low, high, flags }, kept) in level.iter().zip(merges) {
                    let known = digits[*low].iter().zip(&*digits[*high]).zip(&**kept);
                    for (word, ((low, high), kept)) in words.iter_mut().zip(known) {
                        *word = (high >> 1 & 1 | low >> flags.first << 1) ^ kept;
                    }
                    pack(words, 1 + flags.count, message);
                }
            },
        );
        post.exchange(mesh)?;
        vectorised(
            kernel,
            #[inline(always)]
            || {
                let message = &mut &post.incoming[0][..];
                for (Merge { low, high, flags }, kept) in level.iter().zip(merges) {
                    unpack(message, 1 + flags.count, words);
                    let (below, above) = digits.split_at_mut(*high);
                    let known = below[*low].iter().zip(&*words).zip(&**kept);
                    for (high, ((low, theirs), kept)) in above[0].iter_mut().zip(known) {
                        let offered = low >> flags.first & spread(*high >> 1 ^ theirs, one);
                        let product = offered ^ theirs >> 1 & spread(*kept, one) ^ kept >> 3;
                        *high = *high & 1 ^ product << flags.first & 3;
                    }
                }
            },
        );
        Ok(())
    }
}

impl Digit {
    /// The table to send, and this party's shares of the flags. Each flag has half of `pad`.
    #[inline(always)]
    fn offer(self, operand: u64, distance: u64, pad: u64, one: u64) -> (u64, u64) {
        let entries = 1 << self.bits;
        let (last, all) = (entries - 1, low_bits(entries as usize));
        let (own, distance) = (operand >> self.first & last, distance >> self.first & last);
        let propagates = one << (last - own);
        let generates = all & (propagates << 1).wrapping_neg();
        let hide = |table: u64, pad: u64| {
            let hidden = (table | table << entries) >> distance ^ pad;
            (((hidden ^ spread(hidden, one)) & all) >> 1, hidden & 1)
        };
        let (low, high) = (hide(generates, pad), hide(propagates, pad >> 32));
        ((low.0 | high.0 << last) >> (self.flags.first as u64 * last), low.1 | high.1 << 1)
    }

    /// The chooser's shares of the flags. One that was not asked for is arbitrary.
    #[inline(always)]
    fn read(self, table: u64, choice: u64, pad: u64, one: u64) -> u64 {
        let last = low_bits(self.bits);
        let (table, choice) =
            (table << (self.flags.first as u64 * last), choice >> self.first & last);
        // With a plain 1 this becomes a test of a bit, which Valgrind takes for an address.
        let entry = |table: u64, pad: u64| (table << 1 ^ pad) >> choice & one;
        entry(table, pad) | entry(table >> last, pad >> 32) << 1
    }
}

/// The words of a piece of `2 * half` lanes. A last lane that is spare works on what is left there.
struct Room {
    half: usize,
    operands: Words,
    /// For each digit, the pad of its table, and then the flags of the run that it is the top of.
    digits: Vec<Words>,
    /// For each merge, the random choice, two bits of the difference of the pads offered, and two of the
    /// sum of pad 0 and the pad chosen.
    merges: Vec<Words>,
    /// The random digits, in the lanes that this party chooses in.
    choices: Words,
    scratch: Words,
}

impl Room {
    fn new(tree: &Tree, half: usize) -> Result<Self> {
        let rows = |count| (0..count).map(|_| allocate(2 * half)).collect::<Result<_>>();
        Ok(Self {
            half,
            operands: allocate(2 * half)?,
            digits: rows(tree.digits.len())?,
            merges: rows(tree.merges())?,
            choices: allocate(half)?,
            scratch: allocate(2 * half)?,
        })
    }
}
