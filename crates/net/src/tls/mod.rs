//! TLS 1.3. rustls makes the handshake, and then hands over its keys, as it would to a kernel:
//! its own record layer copies each byte two or three times, which costs half as much as garbling.

mod cipher;
mod config;
mod handshake;
mod records;
#[cfg(test)]
mod tests;

pub(crate) use config::{Server, WRONG_KEY, client};
pub(crate) use handshake::{Established, Handshake};
pub(crate) use records::sealed_bytes;
