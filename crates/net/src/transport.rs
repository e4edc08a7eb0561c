//! A byte stream that never blocks, over TCP or TLS.

use std::io::{self, ErrorKind, IoSlice, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpStream};
use std::sync::Arc;
use std::time::Duration;

use rustix::event::{PollFd, PollFlags, Timespec, poll};

use crate::lender::{LEAST_BYTES, Lender};
use crate::link::DelayLine;
use crate::nearness::local_ends;
use crate::outlet::Outlet;
use crate::parcel::LEAD;
use crate::queue::Queue;
use crate::tls::{Established, Handshake, sealed_bytes};
use crate::{Fingerprint, Link, Parcel};

/// Small reads are served from this much. Without TLS, larger ones go straight to their buffer.
const LEAST_READ: usize = 4 << 10;
/// Ciphertext is read in pieces of up to this size, to save system calls.
const MOST_READ: usize = 256 << 10;
/// A longer head does not travel in its parcel's pages.
const MOST_HEAD: usize = 2 << 10;

pub(crate) struct Transport {
    socket: Socket,
    outlet: Outlet,
    pub(crate) local_ends: Option<[SocketAddr; 2]>,
    security: Security,
    /// What the socket has given, and the reader not yet taken.
    arrived: Queue,
    /// How much to ask of the socket. It grows with the traffic, so a quiet peer costs little memory.
    read_bytes: usize,
    /// What the socket has not taken yet. The channel sends one bounded frame at a time.
    unsent: Queue,
}

enum Security {
    None,
    /// Empty once it has failed.
    Starting(Option<Box<Handshake>>),
    Tls(Box<Established>),
}

/// A handle on the socket, to wait on while another thread uses the transport.
#[derive(Clone)]
pub(crate) struct Socket(pub(crate) Arc<TcpStream>);

impl Transport {
    pub(crate) fn new(stream: TcpStream, tls: Option<Handshake>) -> io::Result<Self> {
        stream.set_nonblocking(true)?;
        stream.set_nodelay(true)?;
        let socket = Socket(Arc::new(stream));
        Ok(Self {
            local_ends: local_ends(&socket.0),
            outlet: Outlet::new(socket.clone()),
            socket,
            security: tls.map_or(Security::None, |tls| Security::Starting(Some(tls.into()))),
            arrived: Queue::default(),
            read_bytes: LEAST_READ,
            unsent: Queue::default(),
        })
    }

    pub(crate) fn socket(&self) -> &Socket {
        &self.socket
    }

    pub(crate) fn emulate(&mut self, link: Link) {
        self.outlet = Outlet::Emulated(DelayLine::new(link, self.socket.clone()));
    }

    /// Advances the TLS handshake; `true` once it is complete, or if there is no TLS.
    pub(crate) fn handshake(&mut self) -> io::Result<bool> {
        while let Security::Starting(slot) = &mut self.security {
            let mut handshake = slot.take().ok_or(ErrorKind::NotConnected)?;
            match handshake.advance(&mut self.arrived, &mut self.unsent) {
                Ok(true) => self.security = Security::Tls(handshake.finish()?.into()),
                Ok(false) => *slot = Some(handshake),
                Err(error) => {
                    // The alert is a courtesy: the error stands whether or not it leaves.
                    let _ = self.flush();
                    return Err(error);
                }
            }
            self.flush()?;
            if self.tls().is_none() && self.read_ahead()? == 0 {
                return Ok(false);
            }
        }
        Ok(true)
    }

    fn tls(&self) -> Option<&Established> {
        if let Security::Tls(tls) = &self.security { Some(tls) } else { None }
    }

    /// A value that only the two ends of this TLS connection know.
    pub(crate) fn binding(&self) -> Option<[u8; 32]> {
        Some(self.tls()?.binding)
    }

    /// The key that the peer proved to hold.
    pub(crate) fn peer_fingerprint(&self) -> Option<Fingerprint> {
        self.tls()?.peer
    }

    /// Reads what has arrived, which may be nothing. The end of the stream is an error.
    pub(crate) fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let count @ 1.. = self.take_arrived(buffer)? {
            return Ok(count);
        }
        if self.tls().is_none() && buffer.len() >= LEAST_READ {
            return progress((&*self.socket.0).read(buffer));
        }
        // Only once, so that a peer cannot hold the caller with records that carry no data.
        self.read_ahead()?;
        self.take_arrived(buffer)
    }

    fn take_arrived(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        match &mut self.security {
            Security::None => {
                self.arrived.bytes().read(buffer).inspect(|count| self.arrived.consume(*count))
            }
            Security::Starting(_) => Err(ErrorKind::NotConnected.into()),
            Security::Tls(tls) => tls.records.open(&mut self.arrived, buffer),
        }
    }

    fn read_ahead(&mut self) -> io::Result<usize> {
        let mut socket = &*self.socket.0;
        let count = self.arrived.add(self.read_bytes, |room| progress(socket.read(room)))?;
        if count == self.read_bytes && self.tls().is_some() {
            self.read_bytes = MOST_READ.min(4 * count);
        }
        Ok(count)
    }

    /// Takes all of `parts`, and sends what the socket has room for; `true` if that was all.
    pub(crate) fn write(&mut self, mut parts: &mut [IoSlice<'_>]) -> io::Result<bool> {
        if !matches!(self.security, Security::None) {
            let mut pieces = parts.iter().flat_map(|part| part.chunks(Parcel::BYTES));
            pieces.try_for_each(|piece| self.seal(piece))?;
            return self.flush();
        }
        if self.unsent.is_empty() {
            let sent = progress(self.outlet.write_vectored(parts))?;
            IoSlice::advance_slices(&mut parts, sent);
        }
        parts.iter().try_for_each(|part| self.unsent.write_all(part))?;
        self.flush()
    }

    /// Encrypts at most a parcel's bytes: into lent pages if it can, and behind what is unsent.
    fn seal(&mut self, bytes: &[u8]) -> io::Result<()> {
        let Security::Tls(tls) = &mut self.security else {
            return Err(ErrorKind::NotConnected.into());
        };
        let (waiting, most) = (self.unsent.bytes().len(), sealed_bytes(bytes.len()));
        if bytes.len() >= LEAST_BYTES
            && self.outlet.drain()?
            && let Some(lender) = self.outlet.lender()
            && let Some(mut pages) = lender.spare()
            && let Some(room) = pages.bytes().get_mut(..waiting + most)
        {
            room[..waiting].copy_from_slice(self.unsent.bytes());
            self.unsent.consume(waiting);
            let count = waiting + tls.records.seal(bytes, &mut room[waiting..]);
            return lender.lend(pages, 0..count);
        }
        self.unsent.add(most, |room| Ok(tls.records.seal(bytes, room))).map(drop)
    }

    /// Like [`Transport::write`], on `head` and `count` bytes of `parcel`, which may be exchanged
    /// for another.
    pub(crate) fn write_parcel(
        &mut self,
        head: &[u8],
        parcel: &mut Parcel,
        count: usize,
    ) -> io::Result<bool> {
        // Lent pages are longer than their content, so slicing them would not catch this.
        assert!(count <= Parcel::BYTES, "a parcel holds at most Parcel::BYTES");
        let is_clear = head.len() <= MOST_HEAD && self.flush()?;
        let lender = self.outlet.lender().filter(|_| is_clear);
        let Some((spare, lender)) = lender.and_then(|lender| Some((lender.spare()?, lender)))
        else {
            return self.write(&mut [IoSlice::new(head), IoSlice::new(&parcel.bytes()[..count])]);
        };
        let mut full = std::mem::replace(parcel, Parcel::of(spare));
        let Some(mut pages) = full.pages.take_if(|pages| lender.owns(pages)) else {
            return self.write(&mut [IoSlice::new(head), IoSlice::new(&full.bytes()[..count])]);
        };
        let frame = match &mut self.security {
            Security::None => {
                pages.bytes()[LEAD - head.len()..LEAD].copy_from_slice(head);
                LEAD - head.len()..LEAD + count
            }
            Security::Starting(_) => return Err(ErrorKind::NotConnected.into()),
            Security::Tls(tls) => {
                0..tls.records.seal_within(head, pages.bytes(), LEAD..LEAD + count)
            }
        };
        lender.lend(pages, frame)?;
        self.flush()
    }

    pub(crate) fn lender(&mut self) -> Option<&mut Lender> {
        self.outlet.lender()
    }

    /// Sends what the socket has room for; `true` if nothing is left.
    pub(crate) fn flush(&mut self) -> io::Result<bool> {
        while !self.unsent.is_empty() {
            match progress(self.outlet.write(self.unsent.bytes()))? {
                0 => return Ok(false),
                sent => self.unsent.consume(sent),
            }
        }
        self.outlet.drain()
    }

    /// Whether it is the socket, and not an emulated link, that a writer must wait for.
    pub(crate) fn is_direct(&self) -> bool {
        !matches!(self.outlet, Outlet::Emulated(_))
    }

    /// Ends the outgoing stream, once an emulated link has delivered it or `patience` has run out.
    pub(crate) fn shut_down(&mut self, patience: Duration) {
        if let Outlet::Emulated(line) = &self.outlet {
            line.drain(patience);
        }
        // A peer that is already gone needs no goodbye.
        let _ = self.socket().0.shutdown(Shutdown::Write);
    }
}

/// The bytes that a call on a non-blocking socket moved: 0 if it would block.
pub(crate) fn progress(result: io::Result<usize>) -> io::Result<usize> {
    match result {
        Ok(0) => Err(ErrorKind::UnexpectedEof.into()),
        Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
            Ok(0)
        }
        other => other,
    }
}

/// Sleeps until one of `sockets` is ready, or for `patience`. The caller then tries its socket,
/// which reports any error.
pub(crate) fn wait_for(sockets: &mut [PollFd<'_>], patience: Duration) {
    let _ = poll(sockets, Timespec::try_from(patience).ok().as_ref());
}

impl Socket {
    pub(crate) fn wait(&self, events: PollFlags, patience: Duration) {
        wait_for(&mut [PollFd::new(&*self.0, events)], patience);
    }
}
