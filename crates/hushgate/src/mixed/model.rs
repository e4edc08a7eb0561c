//! What each way to run a step or convert an array would take. The constants were measured on one
//! core of a recent x86 server; they need only be right in proportion.

use std::ops::Add;

use hushgate_net::Cost;
use hushgate_protocol::arithmetic::{Estimates, Format};

use super::Domain;
use super::products::Product;
use super::recipe::Recipe;
use super::sizes::{self, Size, log};
use crate::secret::Node;
use crate::step::{Action, Step};
use crate::{Op, Owners};

/// The two kinds of set-up that a session may need, as a set.
pub(super) type Engines = u8;
pub(super) const GARBLING: Engines = 1;
pub(super) const TRANSFERS: Engines = 2;

/// In nanoseconds.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Price {
    pub(super) work: f64,
    /// For the layers of GMW, which independent steps share.
    pub(super) wait: f64,
    pub(super) engines: Engines,
    /// How many it draws for shares and GMW.
    pub(super) transfers: f64,
}

impl Price {
    pub(super) const NEVER: Self =
        Self { work: f64::INFINITY, wait: 0.0, engines: 0, transfers: 0.0 };
}

impl Add for Price {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            work: self.work + other.work,
            wait: self.wait + other.wait,
            engines: self.engines | other.engines,
            transfers: self.transfers + other.transfers,
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Model {
    pub(super) estimates: Estimates,
    /// Whether plans count on Ferret for GMW's transfers. It starts by its own rule, once enough are drawn.
    pub(super) is_silent: bool,
}

impl Model {
    /// Of the base OTs.
    pub(super) fn set_up(&self, engines: Engines) -> f64 {
        let each =
            Cost { nanoseconds: 8e6 * self.peers(), bytes: 16e3, flights: 4.0, ..Cost::default() };
        f64::from(engines.count_ones()) * self.estimates.prices.of(each)
    }

    pub(super) fn circuit(&self, domain: Domain, size: Size) -> Price {
        let (is_slow, peers) = (self.estimates.tuning.slow_link, self.peers());
        let each = |nanoseconds, bytes| Cost { nanoseconds, bytes, ..Cost::default() };
        if domain == Domain::Boolean {
            let and = match (is_slow, self.is_silent) {
                (_, true) => each(45.0 * peers, 0.7),
                (true, _) => each(25.0 * peers, 8.25),
                _ => each(25.0 * peers, 16.5),
            };
            let work = self.estimates.prices.of(and * size.shallow_ands) + 6.0 * size.wires;
            let wait = self.estimates.prices.of(Cost::flights(size.layers));
            return Price {
                work,
                wait,
                engines: if size.shallow_ands > 0.0 { TRANSFERS } else { 0 },
                transfers: 2.0 * size.shallow_ands,
            };
        }
        let and = match self.estimates.parties {
            2 if is_slow => each(16.0, 24.7),
            2 => each(9.0, 32.0),
            _ => each(
                peers * (150.0 + 45.0 * peers),
                64.0 * peers + if is_slow { 2.0 } else { 64.0 },
            ),
        };
        self.price(and * size.ands + each(peers, 0.0) * size.wires, GARBLING)
    }

    /// For a result modulo `2^ring`, from operands that are in the rings it needs.
    pub(super) fn on_shares(&self, step: &Step, recipe: Recipe, ring: usize) -> Price {
        let (estimates, len) = (&self.estimates, step.results[0].len());
        let read = match &step.action {
            Action::Scatter(positions) => positions.len(),
            _ => step.operands.iter().map(|operand| operand.len()).sum::<usize>() + len,
        };
        let ordering = |len, bits| estimates.is_negative(len, bits) + estimates.select(len, ring);
        let cost = match recipe {
            Recipe::Linear | Recipe::Write => Cost::default(),
            Recipe::Product => Product::of(step, ring, estimates, None).cost(),
            Recipe::Gate(_) => estimates.select(len, ring),
            Recipe::Compare(Op::Equal | Op::NotEqual, bits) => estimates.is_zero(len, bits),
            Recipe::Compare(_, bits) => estimates.is_negative(len, bits),
            Recipe::Extreme(_, bits) if matches!(step.action, Action::Reduce(_)) => {
                let values = step.operands[0].len();
                let all = ordering(values - len, bits);
                Cost { flights: all.flights * log(values / len) as f64, ..all }
            }
            Recipe::Extreme(_, bits) => ordering(len, bits),
            Recipe::Shift(amount) => {
                let live = step.operands[0].live_type();
                let from = Format { ring: recipe.need(0, live.bits, ring).wish, live };
                estimates.shift_right(len, from, amount, ring)
            }
        };
        let moves = Cost { nanoseconds: 2.0 * read as f64, ..Cost::default() };
        self.price(cost + moves, if cost.flights > 0.0 { TRANSFERS } else { 0 })
    }

    /// Of giving an array with one form another. Shares are to be modulo `2^ring`.
    pub(super) fn conversion(&self, array: &Node, from: Domain, to: Domain, ring: usize) -> Price {
        let (len, live, parties) = (array.len, array.live, self.estimates.parties);
        let bits = Size { wires: (len * live.bits) as f64, ..Size::default() };
        let adder = || self.circuit(to, sizes::sum(parties, live.bits, live.bits).times(len, 1));
        // Party 1 gets its labels by OT. In a group, each input bit is announced.
        let inputs = |share: f64, flights| {
            let bytes = if parties == 2 { 4.0 } else { 0.125 };
            let each = Cost { nanoseconds: 8.0 * self.peers(), bytes, flights, ..Cost::default() };
            self.price(each * (share * bits.wires), GARBLING)
        };
        match (from, to) {
            _ if from == to => Price::default(),
            (_, Domain::Local) => Price::NEVER,
            (Domain::Local, Domain::Shares) => Price::default(),
            (_, Domain::Shares) if live.bits > ring => Price::NEVER,
            (_, Domain::Shares) => self.price(self.estimates.from_bits(len, live, ring), TRANSFERS),
            (Domain::Shares, Domain::Boolean) => adder(),
            (_, Domain::Boolean) => self.circuit(to, bits),
            // These come in together, before the steps.
            (Domain::Local, Domain::Garbled) => match array.owners {
                Some(Owners::Everyone) => self.circuit(to, bits),
                Some(Owners::One(0)) if parties == 2 => self.circuit(to, bits),
                _ => self.circuit(to, bits) + inputs(1.0, 0.0),
            },
            (Domain::Shares, Domain::Garbled) => adder() + inputs(self.peers(), 2.0),
            (_, Domain::Garbled) => self.circuit(to, bits) + inputs(self.peers(), 2.0),
        }
    }

    /// Of bringing shares modulo `2^from` into a wider ring.
    pub(super) fn widening(&self, array: &Node, from: usize, ring: usize) -> Price {
        if self.estimates.parties > 2 {
            return self.conversion(array, Domain::Shares, Domain::Boolean, ring)
                + self.conversion(array, Domain::Boolean, Domain::Shares, ring);
        }
        let from = Format { ring: from, live: array.live };
        self.price(self.estimates.shift_right(array.len, from, 0, ring), TRANSFERS)
    }

    fn price(&self, cost: Cost, engines: Engines) -> Price {
        Price {
            work: self.estimates.prices.of(cost),
            wait: 0.0,
            engines,
            transfers: cost.transfers,
        }
    }

    fn peers(&self) -> f64 {
        (self.estimates.parties - 1) as f64
    }
}
