//! Sends to a peer on the same machine without the kernel's copy.
//!
//! On loopback the sender's core also does the receiver's half of TCP, and the kernel's allocating,
//! clearing and filling of pages then costs more than garbling. So the socket is given references
//! to our own pages. They stay untouched until the peer has said that it has read past them.
//!
//! The pages only ever hold what is meant for that peer, as long as each [`Parcel`](crate::Parcel)
//! serves one channel. So a peer that answers a mark too early gets later bytes of its own channel
//! in place of earlier ones. Under TLS the pages hold plaintext for a moment, until its
//! records overwrite it. Such a peer could therefore have large messages sent unencrypted, and through a
//! local tunnel they would leave the machine so. That gives away only what the peer gets anyway.

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
#[path = "linux.rs"]
mod system;
#[cfg(not(target_os = "linux"))]
#[path = "elsewhere.rs"]
mod system;

use std::collections::VecDeque;
use std::io;
use std::net::TcpStream;
use std::ops::Range;

pub(crate) use system::Pages;
use system::Splicer;

/// Smaller writes are copied.
pub(crate) const LEAST_BYTES: usize = 64 << 10;
/// Marks count modulo this, to fit a frame's header.
const MARKS: usize = 1 << 24;

pub(crate) struct Lender {
    splicer: Splicer,
    /// Oldest first.
    lent: VecDeque<Pages>,
    /// How many were lent before those.
    returned: usize,
}

impl Lender {
    /// `None` if the system cannot do it.
    pub(crate) fn new() -> Option<Self> {
        Some(Self { splicer: Splicer::new().ok()?, lent: VecDeque::new(), returned: 0 })
    }

    /// Pages that the kernel does not refer to, if any are left.
    pub(crate) fn spare(&self) -> Option<Pages> {
        self.splicer.spare()
    }

    /// Whether `pages` came from [`Lender::spare`].
    pub(crate) fn owns(&self, pages: &Pages) -> bool {
        self.splicer.owns(pages)
    }

    /// Queues `range` of `pages`. Nothing may be waiting for [`Lender::flush`].
    pub(crate) fn lend(&mut self, pages: Pages, range: Range<usize>) -> io::Result<()> {
        self.lent.push_back(pages);
        self.splicer.queue(self.lent.back_mut().expect("it was just added"), range)
    }

    /// Passes on what the socket has room for; `true` if nothing is left.
    pub(crate) fn flush(&mut self, socket: &TcpStream) -> io::Result<bool> {
        self.splicer.flush(socket)
    }

    /// What the peer should say once it has read all that was lent so far.
    pub(crate) fn mark(&self) -> Option<usize> {
        (!self.lent.is_empty()).then(|| (self.returned + self.lent.len()) % MARKS)
    }

    /// Takes back the pages before `mark`; `false` if there is no such mark.
    pub(crate) fn take_back(&mut self, mark: usize) -> bool {
        let count = (mark + MARKS - self.returned) % MARKS;
        let is_known = count <= self.lent.len();
        if is_known {
            self.lent.drain(..count);
            self.returned = mark;
        }
        is_known
    }
}
