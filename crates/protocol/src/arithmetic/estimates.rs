//! What operations take, from public facts alone.
//!
//! Bytes are those of a session's first operation, but for base OT. Times were fitted on an AMD EPYC
//! with VAES, and leave out what [`Prices`] adds for bytes and flights.

use hushgate_circuit::{Bilinear, IntType};
use hushgate_net::{Cost, Prices};

use super::bits::conversion_rings;
use super::columns::lanes_at_once;
use super::compare::Truncation;
use super::gilboa::message_bytes;
use super::tiles::Choice;
use super::tree::{MOST_DIGIT_BITS, Question, Tree};
use super::{Format, Holder, Method};
use crate::Tuning;

/// Nanoseconds at the busier party, beside making the transfers.
mod nanoseconds {
    /// A call, with its buffers and the keys of its hashes.
    pub(super) const CALL: f64 = 5000.0;
    /// A multiplication and an addition in the clear.
    pub(super) const LOCAL_TERM: f64 = 0.5;
    /// Fetching a word of a span, and adding to its sum.
    pub(super) const SPAN_WORD: f64 = 1.0;
    /// Padding it for one bit.
    pub(super) const PADDED_WORD: f64 = 1.0;
    /// Finding an element, and where its span and its sums lie.
    pub(super) const ELEMENT: f64 = 12.0;
    /// Choosing with one of its bits.
    pub(super) const CHOICE: f64 = 3.0;
    /// A bit times a word, in one direction.
    pub(super) const BIT_TIMES_WORD: f64 = 8.0;
    /// A transfer of a comparison, in one direction.
    pub(super) const COMPARING: f64 = 4.0;
}

/// Public estimates, for the planner. They take microseconds, and leave out base OT.
#[derive(Clone, Copy)]
pub struct Estimates {
    /// From 2 to 32.
    pub parties: usize,
    /// That of the protocol.
    pub tuning: Tuning,
    /// Those that the operations will be given.
    pub prices: Prices,
}

impl Estimates {
    /// The cheapest method, or `forced` where it can do the work.
    pub fn product(
        &self,
        shape: &Bilinear,
        holders: [Holder; 2],
        ring: usize,
        forced: Option<Method>,
    ) -> (Method, Cost) {
        let is_local_too =
            (0..self.parties).any(|party| holders.iter().all(|one| one.includes(party)));
        let terms = shape.sizes.iter().map(|size| *size as f64).product::<f64>();
        let local = work(f64::from(u8::from(is_local_too)) * terms * nanoseconds::LOCAL_TERM);
        let by_transfers = self.choice(shape, holders, ring, [false; 2]).1;
        // Most products are small, and need no search for a packing.
        let may_win =
            self.prices.of(by_transfers) > self.prices.of(hushgate_rlwe::Plan::LEAST_COST);
        let by_encryption = forced
            .map_or(may_win, |method| method == Method::Rlwe)
            .then(|| self.by_encryption(shape, holders, ring))
            .flatten();
        match by_encryption {
            Some(cost)
                if forced.is_some() || self.prices.of(cost) < self.prices.of(by_transfers) =>
            {
                (Method::Rlwe, cost + local)
            }
            _ => (Method::Transfers, by_transfers + local),
        }
    }

    /// Of [`Arithmetic::select`](super::Arithmetic::select).
    pub fn select(&self, len: usize, ring: usize) -> Cost {
        let steps = if self.parties == 2 { 1 } else { self.parties };
        self.bits_times_words(len, &[ring], [2, steps], 0)
    }

    /// Of [`Arithmetic::from_bits`](super::Arithmetic::from_bits).
    pub fn from_bits(&self, len: usize, live: IntType, ring: usize) -> Cost {
        let rings = conversion_rings(live, ring);
        match self.parties {
            2 => self.bits_times_words(len.div_ceil(2), &rings, [2, 1], 0),
            _ => self.bits_times_words(len, &rings, [1, self.parties - 1], 0),
        }
    }

    /// Of [`Arithmetic::is_negative`](super::Arithmetic::is_negative).
    pub fn is_negative(&self, len: usize, bits: usize) -> Cost {
        if bits > 1 { self.tree(len, Question::Carry(bits - 1)).1 } else { Cost::default() }
    }

    /// Of [`Arithmetic::is_zero`](super::Arithmetic::is_zero).
    pub fn is_zero(&self, len: usize, bits: usize) -> Cost {
        self.tree(len, Question::AllOnes(bits)).1
    }

    /// Of [`Arithmetic::shift_right`](super::Arithmetic::shift_right).
    pub fn shift_right(&self, len: usize, from: Format, shift: usize, ring: usize) -> Cost {
        let truncation = Truncation::new(from, shift, ring);
        let rings: Vec<_> = truncation.weights(ring).iter().map(|one| ring - one.shift).collect();
        let (before, carries) = truncation.question.map_or((0, Cost::default()), |question| {
            let (tree, cost) = self.tree(len, question);
            (len.div_ceil(2) * tree.transfers(), cost)
        });
        carries + self.bits_times_words(len.div_ceil(2), &rings, [2, 1], before)
    }

    /// Of starting Ferret in both directions, if the link and the memory allow it.
    pub fn silent_start(&self) -> Option<Cost> {
        let peers = self.parties - 1;
        Some(at_busiest(self.tuning.extension(false).silent_start(peers)?, 2, peers))
    }

    /// Whether so many `transfers`, half in each direction, start Ferret.
    pub fn is_silent(&self, transfers: f64) -> bool {
        self.tuning.extension(false).is_silent(self.parties - 1, transfers as u64 / 2)
    }

    /// The cheaper side to choose with, if the transfers of those that `are_kept` exist.
    pub(super) fn choice(
        &self,
        shape: &Bilinear,
        holders: [Holder; 2],
        ring: usize,
        are_kept: [bool; 2],
    ) -> (Choice, Cost) {
        let directions = if holders == [Holder::All; 2] { 2 } else { 1 };
        let links = if holders.contains(&Holder::All) { self.parties - 1 } else { 1 };
        self.cheapest([0, 1].map(|side| {
            let choice = Choice::new(shape, holders, side, ring);
            let (count, words) =
                (choice.elements * choice.bits, choice.elements as f64 * choice.span as f64);
            if words == 0.0 {
                return (choice, Cost::default());
            }
            let pieces =
                choice.elements.div_ceil(choice.elements_at_once(self.tuning, self.parties)) as f64;
            let bytes = words * choice.payload_bits() as f64 / 8.0;
            // In one direction the messages stream. In two, each waits for the peer's.
            let messages = bytes / message_bytes(self.tuning, self.parties) as f64;
            let mut one_way = Cost {
                nanoseconds: words
                    * (nanoseconds::SPAN_WORD + choice.bits as f64 * nanoseconds::PADDED_WORD),
                bytes,
                flights: if directions == 2 { messages.floor().max(pieces) } else { 1.0 },
                ..Cost::default()
            };
            if !are_kept[side] {
                let nanoseconds = count as f64 * nanoseconds::CHOICE
                    + choice.elements as f64 * nanoseconds::ELEMENT;
                let choosing = Cost {
                    nanoseconds,
                    bytes: count as f64 / 8.0,
                    flights: 2.0 * pieces - 1.0,
                    ..Cost::default()
                };
                one_way = one_way
                    + choosing
                    + self.transfers(count, if directions == 2 { pieces } else { 0.0 });
            }
            (choice, at_busiest(one_way, directions, links))
        }))
    }

    /// The cheapest digits.
    pub(super) fn tree(&self, len: usize, question: Question) -> (Tree, Cost) {
        self.cheapest((2..=MOST_DIGIT_BITS).map(|digit_bits| {
            let tree = Tree::new(question, digit_bits);
            let (half, pieces) = (len.div_ceil(2), len.div_ceil(tree.lanes_at_once(self.tuning)));
            let count = half * tree.transfers();
            let one_way = Cost {
                nanoseconds: count as f64 * nanoseconds::COMPARING,
                bytes: half as f64 * tree.bits_sent() as f64 / 8.0,
                flights: (pieces * tree.flights()) as f64,
                ..Cost::default()
            };
            let cost = at_busiest(one_way + self.drawn(count, pieces), 2, 1);
            (tree, cost)
        }))
    }

    /// Each pair uses `directions`, and the group takes `steps` for that. The call has drawn some
    /// transfers `before`, which may have paid for Ferret's start.
    fn bits_times_words(
        &self,
        lanes: usize,
        rings: &[usize],
        [directions, steps]: [usize; 2],
        before: usize,
    ) -> Cost {
        let count = lanes * rings.len();
        if count == 0 {
            return Cost::default();
        }
        let pieces = lanes.div_ceil(lanes_at_once(self.tuning, self.parties, rings.len()));
        let paid = self.drawn(before, 0);
        let refund = Cost { flights: -paid.flights, ..paid * -1.0 };
        let one_way = Cost {
            nanoseconds: count as f64 * nanoseconds::BIT_TIMES_WORD,
            bytes: lanes as f64 * rings.iter().map(|ring| ring + 1).sum::<usize>() as f64 / 8.0,
            flights: pieces as f64,
            ..Cost::default()
        } + self.drawn(before + count, pieces)
            + refund;
        let one_way =
            Cost { flights: one_way.flights.max(pieces as f64) * steps as f64, ..one_way };
        at_busiest(one_way, directions, self.parties - 1)
    }

    /// Of `count` transfers that are drawn in `pieces`.
    fn drawn(&self, count: usize, pieces: usize) -> Cost {
        let order = self.tuning.order_len(self.parties - 1, count as u64);
        self.transfers(count, count.div_ceil(order).max(pieces) as f64)
    }

    /// Of `count` transfers in one direction, for which a party waits `orders` times.
    fn transfers(&self, count: usize, orders: f64) -> Cost {
        let cost = self.tuning.extension(false).estimate(self.parties - 1, count as u64, orders);
        Cost { transfers: count as f64, ..cost }
    }

    /// The first of the cheapest.
    fn cheapest<T>(&self, ways: impl IntoIterator<Item = (T, Cost)>) -> (T, Cost) {
        let by_price =
            |a: &(T, Cost), b: &(T, Cost)| self.prices.of(a.1).total_cmp(&self.prices.of(b.1));
        ways.into_iter().min_by(by_price).expect("there is a way")
    }
}

fn work(nanoseconds: f64) -> Cost {
    Cost { nanoseconds, ..Cost::default() }
}

/// `one_way` in `directions` on each of a party's `links`.
fn at_busiest(one_way: Cost, directions: usize, links: usize) -> Cost {
    let cost = (one_way + work(nanoseconds::CALL)) * directions as f64;
    Cost { nanoseconds: cost.nanoseconds * links as f64, ..cost }
}
