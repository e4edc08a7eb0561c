//! Oblivious transfer, and VOLE from it.

mod base;
mod cots;
mod direction;
mod ferret;
#[cfg(test)]
mod model;
mod pinned;
mod softspoken;
pub mod vole;

pub use cots::{Cots, Extension, Order};
pub use softspoken::{BATCH, CotReceiver, CotSender, Piece};
