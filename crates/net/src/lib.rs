//! Channels between parties: how they meet, prove who they are, and notice each other's loss.

mod address;
mod admission;
mod channel;
mod cost;
mod error;
mod frame;
mod gathering;
mod guest;
mod host;
mod identity;
mod inlet;
mod invite;
mod lender;
mod link;
mod lobby;
mod meeting;
mod mesh;
mod meter;
mod nearness;
mod neighbours;
mod outlet;
mod parcel;
mod queue;
mod roster;
mod service;
#[cfg(feature = "testing")]
pub mod testing;
mod tls;
mod transport;
mod watch;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use address::Address;
pub use channel::Channel;
pub use cost::{Cost, Prices};
pub use error::{Error, Fault, Reason, Result};
pub use identity::{Fingerprint, Identity};
pub use invite::Invite;
pub use link::Link;
pub use meeting::{Door, Patience, Seat, Target, join};
pub use mesh::Mesh;
pub use meter::{Meter, Traffic};
pub use parcel::Parcel;
pub use roster::{MAX_PARTIES, Roster};
pub use service::{Caller, Gate, call};
pub use watch::Observer;

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

fn random_bytes<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).expect("the operating system gave no randomness");
    bytes
}
