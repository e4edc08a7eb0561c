//! The listening side of a meeting, which expects certain guests.

use std::io;
use std::net::TcpListener;

use crate::admission::REFUSED;
use crate::lobby::{Lobby, Visitor};
use crate::meeting::Deadline;
use crate::watch::Watch;
use crate::{Address, Channel, Error, Fault, Fingerprint, Invite, Patience, Result, tls};

/// So that a port scan does not fill the screen.
const MAX_WARNINGS: usize = 5;

/// A party that is expected to call.
pub(crate) struct Guest<'a> {
    pub(crate) party: usize,
    pub(crate) title: String,
    pub(crate) credential: Credential<'a>,
}

pub(crate) enum Credential<'a> {
    Invite(&'a Invite),
    Key(Fingerprint),
    Nothing,
}

pub(crate) fn bind(address: &Address) -> io::Result<TcpListener> {
    let listener = TcpListener::bind((address.host.as_str(), address.port))?;
    listener.set_nonblocking(true)?;
    Ok(listener)
}

/// Waits for one `guest`.
pub(crate) fn admit(
    listener: &TcpListener,
    server: Option<&tls::Server>,
    guest: Guest<'_>,
    patience: &Patience,
    deadline: Deadline,
) -> Result<Channel> {
    let (mut host, mut channels) = (Host::new(listener, server, vec![guest], patience), [None]);
    loop {
        match channels[0].take() {
            Some(channel) => return Ok(channel),
            None if deadline.has_passed() => return Err(host.absence(0)),
            None => host.attend(&mut channels)?,
        }
    }
}

/// An open port, and who may come through it.
pub(crate) struct Host<'a> {
    listener: &'a TcpListener,
    server: Option<&'a tls::Server>,
    guests: Vec<Guest<'a>>,
    patience: &'a Patience,
    lobby: Lobby,
    watch: Watch,
    hint: String,
    refusals: usize,
}

impl<'a> Host<'a> {
    pub(crate) fn new(
        listener: &'a TcpListener,
        server: Option<&'a tls::Server>,
        guests: Vec<Guest<'a>>,
        patience: &'a Patience,
    ) -> Self {
        Self {
            listener,
            server,
            guests,
            patience,
            lobby: Lobby::default(),
            watch: Watch::new(patience.observer.clone()),
            hint: "check the address and the firewall, or raise --wait".into(),
            refusals: 0,
        }
    }

    /// The error for the guest at `index`, who has not come.
    pub(crate) fn absence(&self, index: usize) -> Error {
        let fault = Fault::Absent { waited: self.patience.wait, hint: self.hint.clone() };
        Error::Peer { peer: self.guests[index].title.clone(), fault }
    }

    /// Waits a moment, and admits the guests that have come. `channels` has each guest's.
    pub(crate) fn attend(&mut self, channels: &mut [Option<Channel>]) -> Result<()> {
        for visitor in self.lobby.attend(self.listener, self.server) {
            let from = visitor.from;
            let cause = match judge(&visitor, &self.guests, channels) {
                Ok(index) => {
                    channels[index] =
                        visitor.welcome(self.guests[index].title.clone(), self.patience);
                    channels[index].is_none().then_some("it hung up")
                }
                Err(cause) => {
                    visitor.refuse(REFUSED);
                    Some(cause)
                }
            };
            if let Some(cause) = cause {
                self.hint = format!("refused a connection from {from}: {cause}");
                self.refusals += 1;
                if self.refusals <= MAX_WARNINGS {
                    self.watch.warn(&format!("{}; still waiting", self.hint));
                }
            }
        }
        self.watch.check()
    }
}

/// Which of `guests` this is.
fn judge(
    Visitor { transport, greeting, .. }: &Visitor,
    guests: &[Guest<'_>],
    channels: &[Option<Channel>],
) -> std::result::Result<usize, &'static str> {
    let greeting = greeting.as_ref().map_err(|cause| *cause)?;
    let index = guests.iter().position(|guest| guest.party == usize::from(greeting.code));
    let index =
        index.filter(|index| channels[*index].is_none()).ok_or("that party is not expected")?;
    match guests[index].credential {
        Credential::Invite(invite) => transport
            .binding()
            .filter(|binding| invite.proof(binding) == greeting.token)
            .map(|_| index)
            .ok_or("its invite is wrong"),
        Credential::Key(expected) if transport.peer_fingerprint() == Some(expected) => Ok(index),
        Credential::Key(_) => Err("its fingerprint is not the one in the parties file"),
        Credential::Nothing => Ok(index),
    }
}
