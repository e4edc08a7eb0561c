//! What transfers take, for those who choose among protocols.

use hushgate_crypto::Block;
use hushgate_net::Cost;

use super::Parameters;
use super::plan::Plan;
use crate::Extension;

/// Nanoseconds for a transfer at either end, on an AMD EPYC with VAES.
const SOFTSPOKEN_NANOSECONDS: f64 = 3.0;
const FERRET_NANOSECONDS: f64 = 18.0;
const SOFTSPOKEN_BYTES: f64 = 3.875;

impl Extension {
    /// Of Ferret's first instance with one of `peers` in one direction, if there can be one.
    pub fn silent_start(self, peers: usize) -> Option<Cost> {
        Plan::new(self, peers).first(u64::MAX).map(bootstrap)
    }

    /// Of the first `volume` unchecked transfers with one of `peers` in one direction, without base OT.
    /// They are announced, and made in so many `orders`.
    pub fn estimate(self, peers: usize, volume: u64, orders: f64) -> Cost {
        let plan = Plan::new(self, peers);
        let Some(mut set) = plan.first(volume) else { return extended(volume as f64, orders) };
        let drawing = Cost { nanoseconds: volume as f64 * FERRET_NANOSECONDS, ..Cost::default() };
        let (mut cost, mut left) = (bootstrap(set) + drawing, volume);
        loop {
            let wanted = left.saturating_sub(set.outputs() as u64).max(volume - left);
            let next = plan.next(wanted, set.outputs());
            let made = (set.outputs() - next.base()) as u64;
            if left <= made {
                return cost;
            }
            // The largest set repeats to the end.
            let is_last = next == set && plan.ladder.last() == Some(&set);
            let times = if is_last { (left - 1) / made } else { 1 };
            cost = cost + Cost { flights: times as f64, ..start(next) * times as f64 };
            (set, left) = (next, left - times * made);
        }
    }
}

fn extended(count: f64, flights: f64) -> Cost {
    Cost {
        nanoseconds: count * SOFTSPOKEN_NANOSECONDS,
        bytes: count * SOFTSPOKEN_BYTES,
        flights,
        ..Cost::default()
    }
}

fn start(set: Parameters) -> Cost {
    Cost {
        nanoseconds: set.base() as f64 * FERRET_NANOSECONDS,
        bytes: (set.levels() * size_of::<Block>()) as f64,
        flights: 1.0,
        ..Cost::default()
    }
}

/// A start on base transfers from SoftSpoken.
fn bootstrap(set: Parameters) -> Cost {
    extended(set.base() as f64, 1.0) + start(set)
}
