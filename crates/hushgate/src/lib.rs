//! Parties compute on data that they do not show each other.
//!
//! Every party makes the same calls on its own [`Session`]. Arrays are flat, and hold integers of
//! any width. `examples/salaries.rs` is a whole program.
//!
//! ```
//! use hushgate::{IntType, Ints, Op, Options, Result, Session};
//!
//! fn richer(s: &mut Session, wealth: u32) -> Result<bool> {
//!     let ty = IntType::unsigned(32);
//!     let own = Ints::new(ty, [wealth])?;
//!     let first = s.input(0, ty, Some(1), Some(&own))?;
//!     let second = s.input(1, ty, Some(1), Some(&own))?;
//!     let less = s.apply(Op::Less, vec![first.into(), second.into()], IntType::BOOL)?;
//!     let answer = s.reveal(&[less], &[0, 1])?.expect("both parties are recipients");
//!     s.close()?;
//!     Ok(answer[0].to_vec::<u8>()? == [1])
//! }
//!
//! let listener = hushgate::listen("127.0.0.1:0", Options::default())?;
//! let invite = listener.invite().parse()?;
//! let guest = std::thread::spawn(|| {
//!     richer(&mut hushgate::connect(&hushgate::Target::Invite(invite), Options::default())?, 70)
//! });
//! assert!(richer(&mut listener.accept()?, 40)?);
//! assert!(guest.join().unwrap()?);
//! # Ok::<(), hushgate::Error>(())
//! ```

mod agreement;
#[doc(hidden)]
pub mod bench;
mod circuit;
mod hello;
#[doc(hidden)]
pub mod hw;
mod ints;
mod line;
mod machine;
mod meet;
mod mixed;
mod options;
mod owners;
mod probe;
mod secret;
mod session;
mod step;
mod terms;

pub use circuit::Circuit;
pub use hushgate_circuit::formats::Format;
pub use hushgate_circuit::optimize::Goal;
#[doc(hidden)]
pub use hushgate_circuit::unroll::Pattern;
pub use hushgate_circuit::{FloatOp, FloatType, IntType, Op, Port, Window};
pub use hushgate_crypto::Kernel;
pub use hushgate_device::{Choice as Device, Shape as CoreShape, Usage as DeviceUsage};
#[doc(hidden)]
pub use hushgate_net::Seat;
pub use hushgate_net::{
    Address, Error, Fault, Fingerprint, Identity, Invite, Link, Observer, Reason, Result, Roster,
    Target,
};
pub use ints::Ints;
pub use meet::{Listener, connect, connect_from, listen};
pub use num_bigint::BigInt;
pub use options::{Network, Options, Protocol};
pub use owners::{EVERYONE, Owners};
pub use secret::{Operand, Secret};
pub use session::{Cycles, Feed, Session, State, Stats, Trace};

/// What the Python package's servers and clients are made of.
#[doc(hidden)]
pub mod serve {
    pub use hushgate_net::{Caller, Gate};
    pub use hushgate_store::{Key, Reader, Writer};

    pub use crate::line::Line;
    pub use crate::session::{Claim, Stock};
}

/// Returns an [`Error::Input`] with this message unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::Input(format!($($message)+)));
        }
    };
}
pub(crate) use require;
