//! The calling side of a meeting.

use std::io::{self, ErrorKind};
use std::net::{TcpStream, ToSocketAddrs};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use rustix::event::PollFlags;

use crate::admission::{Arrival, BUSY, CLIENT, Greeting, WELCOME, channel_id};
use crate::meeting::Deadline;
use crate::transport::Transport;
use crate::watch::{TICK, Watch};
use crate::{Address, Channel, Error, Fault, Fingerprint, Identity, Invite, Patience, Result, tls};

const CONNECT_TIME: Duration = Duration::from_secs(5);

/// An invite is printed only once its port is open, so a closed port means that it is spent. The
/// grace is for a tunnel that is just starting.
const INVITE_GRACE: Duration = Duration::from_secs(2);

type Verdict = std::result::Result<[u8; 32], u8>;

/// One party's call to another.
pub(crate) struct Call<'a> {
    pub(crate) address: &'a Address,
    pub(crate) title: String,
    /// `None` without TLS.
    pub(crate) listener: Option<Fingerprint>,
    pub(crate) party: usize,
    pub(crate) identity: Option<&'a Identity>,
    pub(crate) invite: Option<&'a Invite>,
}

impl Call<'_> {
    /// Calls until the listener answers, since the parties may start in any order.
    pub(crate) fn place(&self, patience: &Patience, deadline: Deadline) -> Result<Channel> {
        let mut watch = Watch::new(patience.observer.clone());
        let started = Instant::now();
        let mut trouble = String::from("no answer");
        loop {
            let failure = match self.attempt(&mut watch, deadline)? {
                Ok((transport, Ok(id))) => {
                    return Ok(Channel::new(transport, self.title.clone(), id, patience));
                }
                Ok((_, Err(BUSY))) if self.is_client() => {
                    io::Error::other("it has all the connections that it takes")
                }
                Ok((_, Err(_))) if self.is_client() => {
                    return Err(self.unmet(&match self.identity {
                        Some(own) => {
                            format!(
                                "does not admit the fingerprint {}; ask its operator to add it",
                                own.fingerprint()
                            )
                        }
                        None => "admits only clients that it knows; give --identity FILE".into(),
                    }));
                }
                Ok((_, Err(_))) if self.invite.is_some() => {
                    return Err(
                        self.unmet("refused the invite: it is wrong or used; ask for a new one")
                    );
                }
                Ok((_, Err(_))) => {
                    return Err(self.unmet("refused this party; check that both sides have the same parties file, with this party's fingerprint"));
                }
                Err(failure) => failure,
            };
            if failure.get_ref().and_then(|cause| cause.downcast_ref()) == Some(&tls::WRONG_KEY) {
                let source = if self.invite.is_some() {
                    "invite, which may be an old one"
                } else if self.is_client() {
                    "one that its operator gave you"
                } else {
                    "parties file"
                };
                return Err(self
                    .unmet(&format!("has another fingerprint than expected; check the {source}")));
            }
            match failure.kind() {
                ErrorKind::InvalidData if self.is_client() => {
                    return Err(self.unmet("is not Hushgate; check the address"));
                }
                ErrorKind::InvalidData => {
                    return Err(self.unmet("is not Hushgate, or only one side has --insecure"));
                }
                ErrorKind::ConnectionRefused
                    if self.invite.is_some() && started.elapsed() > INVITE_GRACE =>
                {
                    return Err(self.unmet("is not listening: the invite is used, its listener has stopped, or that needs --advertise; ask for a new one"));
                }
                ErrorKind::NotFound
                    if self.invite.is_some() && started.elapsed() > INVITE_GRACE =>
                {
                    return Err(self.unmet("has a name that is unknown here; let the listener give its address with --advertise"));
                }
                ErrorKind::TimedOut => {}
                _ => trouble = failure.to_string(),
            }
            if deadline.has_passed() {
                let address =
                    if self.invite.is_some() { "listener's --advertise" } else { "address" };
                let hint = format!(
                    "{}: {trouble}; check the {address} and the firewall, or raise --wait",
                    self.address
                );
                return Err(self.error(Fault::Absent { waited: patience.wait, hint }));
            }
            thread::sleep((started.elapsed() / 8).clamp(Duration::from_millis(1), 4 * TICK));
        }
    }

    fn is_client(&self) -> bool {
        self.party == usize::from(CLIENT)
    }

    /// One connection. It yields the channel's id, or the listener's code for a refusal.
    fn attempt(
        &self,
        watch: &mut Watch,
        deadline: Deadline,
    ) -> Result<io::Result<(Transport, Verdict)>> {
        // Looking up a name and connecting both block, so they run where they can be abandoned.
        let (sender, connected) = mpsc::channel();
        let address = self.address.clone();
        thread::spawn(move || sender.send(connect(&address)));
        let mut exchange = None;
        loop {
            watch.check()?;
            let step = match &mut exchange {
                None => match connected.recv_timeout(TICK) {
                    Ok(stream) => stream.and_then(|stream| self.begin(stream)).map(|begun| {
                        exchange = Some(begun);
                        None
                    }),
                    Err(_) => Ok(None),
                },
                Some(exchange) => self.advance(exchange),
            };
            match (step, exchange.take()) {
                (Err(failure), _) => return Ok(Err(failure)),
                (Ok(Some(answer)), Some(Exchange { transport, greeting: Some(greeting), .. })) => {
                    let id = (answer.code == WELCOME)
                        .then(|| channel_id(&transport, &greeting, &answer));
                    return Ok(Ok((transport, id.ok_or(answer.code))));
                }
                _ if deadline.has_passed() => return Ok(Err(ErrorKind::TimedOut.into())),
                (_, unfinished) => exchange = unfinished,
            }
        }
    }

    fn begin(&self, stream: TcpStream) -> io::Result<Exchange> {
        let tls = self
            .listener
            .map(|listener| tls::client(listener, self.identity.map(Identity::certified)));
        Ok(Exchange {
            transport: Transport::new(stream, tls)?,
            greeting: None,
            arrival: Arrival::default(),
        })
    }

    /// Takes the handshake and the greetings as far as they go, then waits a moment for more.
    fn advance(&self, exchange: &mut Exchange) -> io::Result<Option<Greeting>> {
        let Exchange { transport, greeting, arrival } = exchange;
        if transport.handshake()? {
            if greeting.is_none() {
                let proof = self
                    .invite
                    .zip(transport.binding())
                    .map(|(invite, binding)| invite.proof(&binding));
                let token = proof.map_or_else(crate::random_bytes, Into::into);
                greeting.insert(Greeting { code: self.party as u8, token }).send(transport)?;
            }
            if let Some(answer) = arrival.read(transport)? {
                return Ok(Some(answer));
            }
        }
        transport.socket().wait(PollFlags::IN, TICK);
        Ok(None)
    }

    fn unmet(&self, what: &str) -> Error {
        self.error(Fault::Unmet(format!("at {} {what}", self.address)))
    }

    fn error(&self, fault: Fault) -> Error {
        Error::Peer { peer: self.title.clone(), fault }
    }
}

struct Exchange {
    transport: Transport,
    greeting: Option<Greeting>,
    arrival: Arrival,
}

fn connect(address: &Address) -> io::Result<TcpStream> {
    let unknown = || io::Error::new(ErrorKind::NotFound, "the host's name is unknown");
    let mut failure = unknown();
    for target in (address.host.as_str(), address.port).to_socket_addrs().map_err(|_| unknown())? {
        match TcpStream::connect_timeout(&target, CONNECT_TIME) {
            // Calling a closed port on this machine now and then connects the socket to itself.
            Ok(stream) if stream.local_addr()? == target => {
                failure = ErrorKind::ConnectionRefused.into()
            }
            Ok(stream) => return Ok(stream),
            Err(error) => failure = error,
        }
    }
    Err(failure)
}
