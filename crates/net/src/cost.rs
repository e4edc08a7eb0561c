//! Estimates of what work takes, by which parties choose among ways to do it.

use std::iter::Sum;
use std::ops::{Add, Mul};

use crate::Link;

/// Every party must reach the same figures, so they come from public facts, by nothing but the four
/// operations that IEEE 754 rounds alike everywhere.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cost {
    /// Of computing, at the busiest party, on a typical core.
    pub nanoseconds: f64,
    /// Over the busiest link, in both directions together.
    pub bytes: f64,
    /// Messages that must arrive, one after another: each takes half a round trip.
    pub flights: f64,
    /// Over that link, in both directions together. The other figures already hold what they take.
    pub transfers: f64,
}

/// What a byte and a flight are worth, in nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Prices {
    byte: f64,
    flight: f64,
}

impl Prices {
    /// If bytes are to be saved, they count as on a link of at most 100 Mbit/s.
    pub fn new(link: Link, saves_bytes: bool) -> Self {
        /// TLS and the kernel, and waking a thread.
        const LEAST: Prices = Prices { byte: 0.6, flight: 25_000.0 };
        let rate = link.bits_per_second().min(if saves_bytes { 100_000_000 } else { u64::MAX });
        Self {
            byte: LEAST.byte + 8e9 / rate as f64,
            flight: LEAST.flight + link.round_trip().as_nanos() as f64 / 2.0,
        }
    }

    /// The whole of `cost`, in nanoseconds.
    pub fn of(self, cost: Cost) -> f64 {
        cost.nanoseconds + cost.bytes * self.byte + cost.flights * self.flight
    }
}

impl Cost {
    /// Of waiting alone.
    pub fn flights(flights: f64) -> Self {
        Self { flights, ..Self::default() }
    }
}

impl Add for Cost {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            nanoseconds: self.nanoseconds + other.nanoseconds,
            bytes: self.bytes + other.bytes,
            flights: self.flights + other.flights,
            transfers: self.transfers + other.transfers,
        }
    }
}

/// So many side by side, which share their flights.
impl Mul<f64> for Cost {
    type Output = Self;

    fn mul(self, count: f64) -> Self {
        Self {
            nanoseconds: self.nanoseconds * count,
            bytes: self.bytes * count,
            transfers: self.transfers * count,
            ..self
        }
    }
}

impl Sum for Cost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        costs.fold(Self::default(), Add::add)
    }
}
