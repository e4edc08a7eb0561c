//! An ordered stream of bytes to one peer, which tells a busy peer from a lost one.
//!
//! The session's own thread does the I/O, so no buffer changes hands. A second thread only sends
//! heartbeats.

use std::io::{self, IoSlice};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::PollFlags;
use zeroize::Zeroizing;

use crate::frame::{DATA, DONE, HEARTBEAT, MARK, STOP, Stop, header};
use crate::inlet::{End, Inlet, lost};
use crate::lender::LEAST_BYTES;
use crate::neighbours::{Neighbour, Neighbours};
use crate::transport::{Socket, Transport};
use crate::watch::{TICK, Watch};
use crate::{Error, Fault, Link, Meter, Parcel, Patience, Reason, Result, Traffic, lock};

/// Small messages gather until there are this many bytes, or until an answer is awaited.
const GATHER_BYTES: usize = 32 << 10;
const FRAME_BYTES: usize = 512 << 10;
/// The most that a peer may send ahead while this party is itself blocked on sending.
const MAX_BACKLOG_BYTES: usize = 16 << 20;
/// The bytes from one mark to the next.
const MARK_BYTES: usize = 1 << 20;
/// How long closing waits for the last bytes to reach the peer.
const LINGER: Duration = Duration::from_millis(200);

/// A connection to one authenticated peer.
pub struct Channel {
    peer: String,
    id: [u8; 32],
    transport: Arc<Mutex<Transport>>,
    socket: Socket,
    /// Sets the time between heartbeats; dropping it ends them.
    pulse: Option<mpsc::Sender<Duration>>,
    timeout: Duration,
    watch: Watch,
    /// This and `head` never grow, which would leave copies behind.
    gathered: Zeroizing<Vec<u8>>,
    /// The start of the frame that is being sent.
    head: Zeroizing<Vec<u8>>,
    /// The bytes sent since the last mark.
    unmarked: usize,
    inlet: Arc<Mutex<Inlet>>,
    neighbours: Neighbours,
    meter: Meter,
}

impl Channel {
    pub(crate) fn new(
        transport: Transport,
        peer: String,
        id: [u8; 32],
        patience: &Patience,
    ) -> Self {
        let socket = transport.socket().clone();
        let transport = Arc::new(Mutex::new(transport));
        let inlet = Arc::new(Mutex::new(Inlet::new(transport.clone())));
        let (pulse, intervals) = mpsc::channel();
        let shared = Arc::downgrade(&transport);
        thread::spawn(move || -> Option<()> {
            // Until the peer has said what it needs, beat fast enough for any timeout.
            let mut interval = TICK;
            loop {
                match intervals.recv_timeout(interval) {
                    Ok(new) => interval = new,
                    Err(mpsc::RecvTimeoutError::Timeout) => {
                        let transport = shared.upgrade()?;
                        let mut transport = lock(&transport);
                        if transport.flush().ok()? {
                            transport.write(&mut [IoSlice::new(&header(HEARTBEAT, 0))]).ok()?;
                        }
                    }
                    Err(mpsc::RecvTimeoutError::Disconnected) => return None,
                }
            }
        });
        Self {
            peer,
            id,
            transport,
            socket,
            pulse: Some(pulse),
            timeout: patience.timeout,
            watch: Watch::new(patience.observer.clone()),
            gathered: Vec::with_capacity(GATHER_BYTES).into(),
            head: Vec::with_capacity(2 * header(DATA, 0).len() + GATHER_BYTES).into(),
            unmarked: 0,
            inlet,
            neighbours: Neighbours::new(Vec::new()),
            meter: Meter::default(),
        }
    }

    /// The peer, who is `party`, for the other channels of a mesh.
    pub(crate) fn as_neighbour(&self, party: usize) -> Neighbour {
        let (title, inlet) = (self.peer.clone(), self.inlet.clone());
        Neighbour { party, title, inlet, socket: self.socket.clone() }
    }

    /// Makes it one channel of a mesh, which has `neighbours` too.
    pub(crate) fn join(&mut self, neighbours: Vec<Neighbour>, patience: &Patience) {
        self.neighbours = Neighbours::new(neighbours);
        self.watch = Watch::new(patience.observer.clone());
    }

    /// How the stream has ended, if it has, and whether any data came first. Nothing may have been
    /// received yet.
    pub(crate) fn early_end(&self) -> Option<(End, bool)> {
        let mut inlet = lock(&self.inlet);
        inlet.fill_backlog(GATHER_BYTES).err()?;
        Some((inlet.end.clone()?, inlet.backlog_bytes() > 0))
    }

    /// Whether the peer has left or is lost, as far as is known without waiting.
    pub fn has_ended(&self) -> bool {
        lock(&self.inlet).fill_backlog(GATHER_BYTES).is_err()
    }

    /// Both ends call it before they start a protocol anew, so that its hashes differ from the last's.
    pub fn renew_id(&mut self) {
        self.id = blake3::derive_key("hushgate next channel id", &self.id);
    }

    /// How messages call the peer.
    pub fn peer(&self) -> &str {
        &self.peer
    }

    /// A fresh value that both ends share. With TLS it is bound to the connection's keys.
    pub fn id(&self) -> &[u8; 32] {
        &self.id
    }

    /// A value that both ends have alike only if they are on one machine, with no relay between.
    pub fn nearness(&self) -> Option<[u8; 32]> {
        let [first, second] = lock(&self.transport).local_ends?;
        Some(blake3::keyed_hash(&self.id, format!("{first} {second}").as_bytes()).into())
    }

    /// What the channel has carried.
    pub fn traffic(&self) -> Traffic {
        self.meter.traffic
    }

    /// For a rehearsal, which counts other bytes than it sends.
    pub fn meter(&mut self) -> &mut Meter {
        &mut self.meter
    }

    /// Spaces the heartbeats for a peer that gives up after `timeout`.
    pub fn pace_heartbeats(&mut self, timeout: Duration) {
        if let Some(pulse) = &self.pulse {
            // If the heartbeats have ended, the connection is broken, as the next call will find.
            let _ = pulse.send((timeout / 5).clamp(TICK / 5, Duration::from_secs(1)));
        }
    }

    /// From now on, holds back what this side sends as `link` would.
    pub fn emulate(&mut self, link: Link) {
        lock(&self.transport).emulate(link);
    }

    /// An error that blames the peer.
    pub fn fault(&self, fault: Fault) -> Error {
        Error::Peer { peer: self.peer.clone(), fault }
    }

    /// The error for a security check that the peer failed.
    pub fn cheated(&self, evidence: &'static str) -> Error {
        Error::Cheating { peer: self.peer.clone(), evidence }
    }

    /// Lets the observer interrupt. Long work without I/O should call this now and then.
    pub fn check_interrupt(&mut self) -> Result<()> {
        self.watch.check()
    }

    /// Sends `bytes`, at the latest on the next [`Channel::flush`] or [`Channel::receive`].
    pub fn send(&mut self, bytes: &[u8]) -> Result<()> {
        self.meter.sent(bytes.len());
        if self.gathered.len() + bytes.len() < GATHER_BYTES {
            self.gathered.extend_from_slice(bytes);
            return Ok(());
        }
        bytes.chunks(FRAME_BYTES).try_for_each(|piece| self.send_frame(piece))
    }

    /// Sends the first `count` bytes of `parcel`, and leaves it with any content.
    pub fn send_parcel(&mut self, parcel: &mut Parcel, count: usize) -> Result<()> {
        if count < LEAST_BYTES {
            return self.send(&parcel.bytes()[..count]);
        }
        self.meter.sent(count);
        self.start_frame(count)?;
        let sent = lock(&self.transport).write_parcel(&self.head, parcel, count);
        self.finish_frame(sent)
    }

    /// Sends what has gathered.
    pub fn flush(&mut self) -> Result<()> {
        if self.gathered.is_empty() { Ok(()) } else { self.send_frame(&[]) }
    }

    /// Fills `buffer` with the peer's next bytes, waiting for as long as the peer shows life.
    pub fn receive(&mut self, buffer: &mut [u8]) -> Result<()> {
        if buffer.is_empty() {
            return Ok(());
        }
        self.flush()?;
        self.meter.received(buffer.len());
        let (since, mut filled) = (Instant::now(), 0);
        while filled < buffer.len() {
            self.watch.check()?;
            let taken = lock(&self.inlet).take(&mut buffer[filled..]);
            match taken.map_err(|fault| self.failure(fault))? {
                0 => self.wait(since, PollFlags::IN, TICK)?,
                count => filled += count,
            }
        }
        Ok(())
    }

    /// Receives a message of fixed size.
    pub fn receive_array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.receive(&mut bytes)?;
        Ok(bytes)
    }

    /// Ends the stream, and tells the peer why if the session is unfinished.
    pub fn close(&mut self, reason: Option<Reason>) {
        close_all(std::slice::from_mut(self), reason.map(|reason| Stop { reason, culprit: None }));
    }

    /// Sends one frame of what has gathered and then `bytes`, and waits until it has left.
    fn send_frame(&mut self, bytes: &[u8]) -> Result<()> {
        self.start_frame(bytes.len())?;
        let sent =
            lock(&self.transport).write(&mut [IoSlice::new(&self.head), IoSlice::new(bytes)]);
        self.finish_frame(sent)
    }

    /// Sets `head` for `count` more bytes: a mark if one is due, a header, and what has gathered.
    fn start_frame(&mut self, count: usize) -> Result<()> {
        let count = self.gathered.len() + count;
        self.head.clear();
        self.unmarked += count;
        if self.unmarked >= MARK_BYTES {
            self.unmarked = 0;
            if lock(&self.transport).lender().is_some() {
                // This hears the answers to earlier marks.
                self.fill_backlog()?;
            }
            let mark = lock(&self.transport).lender().and_then(|lender| lender.mark());
            self.head.extend(mark.iter().flat_map(|mark| header(MARK, *mark)));
        }
        self.head.extend(header(DATA, count));
        self.head.append(&mut self.gathered);
        Ok(())
    }

    fn finish_frame(&mut self, mut sent: io::Result<bool>) -> Result<()> {
        let since = Instant::now();
        loop {
            self.watch.check()?;
            if matches!(sent, Ok(true)) {
                return Ok(());
            }
            // Reading on hears the heartbeats, lets both sides send at once, and after a failure
            // may find the peer's own account of it.
            self.fill_backlog()?;
            sent.map_err(|error| self.failure(lost(&error)))?;
            if lock(&self.transport).is_direct() {
                self.wait(since, PollFlags::IN | PollFlags::OUT, TICK)?;
            } else {
                self.wait(since, PollFlags::IN, Duration::from_millis(2))?;
            }
            sent = lock(&self.transport).flush();
        }
    }

    fn fill_backlog(&mut self) -> Result<()> {
        let filled = lock(&self.inlet).fill_backlog(MAX_BACKLOG_BYTES);
        filled.map_err(|fault| self.failure(fault))?;
        if lock(&self.inlet).backlog_bytes() > MAX_BACKLOG_BYTES {
            return Err(self.fault(Fault::Malformed("it sends without reading")));
        }
        Ok(())
    }

    /// Silence counts from `since` at the earliest: before that, this party was not listening.
    fn wait(&mut self, since: Instant, events: PollFlags, most: Duration) -> Result<()> {
        let left = lock(&self.inlet).patience_left(since, self.timeout);
        let left = left.map_err(|fault| self.failure(fault))?;
        self.neighbours.check(self.timeout)?;
        self.neighbours.wait(&self.socket, events, most.min(left));
        Ok(())
    }

    /// The error for a stream that has ended with `fault`.
    fn failure(&self, fault: Fault) -> Error {
        let end = lock(&self.inlet).fail(fault).clone();
        self.neighbours.first_cause(&self.peer, end, self.timeout)
    }
}

/// Ends the streams, with `stop` if the session is unfinished. Each stage is done for all channels
/// before the next, so that their waits overlap.
pub(crate) fn close_all(channels: &mut [Channel], stop: Option<Stop>) {
    let open: Vec<&Channel> =
        channels.iter_mut().filter_map(|one| one.pulse.take().map(|_| &*one)).collect();
    let last = stop.map_or(header(DONE, 0), |stop| header(STOP, stop.to_number()));
    for channel in &open {
        // A peer that is already gone needs no goodbye.
        let _ = lock(&channel.transport).write(&mut [IoSlice::new(&last)]);
    }
    let deadline = Instant::now() + LINGER;
    let is_unsent = |channel: &&&Channel| matches!(lock(&channel.transport).flush(), Ok(false));
    while open.iter().filter(is_unsent).count() > 0 && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(1));
    }
    open.iter().for_each(|channel| lock(&channel.transport).shut_down(LINGER));
    // Closing a socket with unread bytes resets it, which can discard what was just sent.
    let deadline = Instant::now() + LINGER;
    for channel in open {
        let mut transport = lock(&channel.transport);
        while transport.read(&mut [0; 16 << 10]).is_ok() && Instant::now() < deadline {
            channel.socket.wait(PollFlags::IN, TICK / 10);
        }
    }
}

impl Drop for Channel {
    fn drop(&mut self) {
        self.close(Some(Reason::Failed));
    }
}
