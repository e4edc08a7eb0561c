//! A port that stays open for any number of clients, and a client's call to it.

use std::net::{IpAddr, TcpListener};

use crate::admission::{BUSY, CLIENT, REFUSED};
use crate::guest::Call;
use crate::host::bind;
use crate::lobby::{Lobby, Visitor};
use crate::meeting::{Deadline, cannot_listen};
use crate::{Address, Error, Fault, Fingerprint, Identity, Mesh, Patience, Result, tls};

/// A server's open port.
pub struct Gate {
    listener: TcpListener,
    address: Address,
    server: tls::Server,
    lobby: Lobby,
}

/// Someone at a [`Gate`], who waits for the server's decision.
pub struct Caller(Visitor);

impl Gate {
    /// Opens `address`. Port 0 takes any free port.
    pub fn open(address: &Address, identity: &Identity) -> Result<Self> {
        let listener = bind(address).map_err(|error| cannot_listen(address, &error))?;
        let port = listener.local_addr().map_err(|error| cannot_listen(address, &error))?.port();
        let (address, server) =
            (Address { port, ..address.clone() }, tls::Server::new(identity.certified()));
        Ok(Self { listener, address, server, lobby: Lobby::default() })
    }

    /// With the port that it got.
    pub fn address(&self) -> &Address {
        &self.address
    }

    /// Those who have come, after a twentieth of a second at the most.
    pub fn attend(&mut self) -> Vec<Caller> {
        self.lobby.attend(&self.listener, Some(&self.server)).into_iter().map(Caller).collect()
    }
}

impl Caller {
    /// Where it calls from.
    pub fn address(&self) -> IpAddr {
        self.0.from
    }

    /// The key that it has proved to hold, if it showed one; or why it is no client.
    pub fn key(&self) -> std::result::Result<Option<Fingerprint>, &'static str> {
        match &self.0.greeting {
            Ok(greeting) if greeting.code == CLIENT => Ok(self.0.transport.peer_fingerprint()),
            Ok(_) => Err("it is no client, but came for a single run"),
            Err(cause) => Err(cause),
        }
    }

    /// Lets it in, as party 1.
    pub fn admit(self, patience: &Patience) -> Result<Mesh> {
        let peer = "the client";
        let gone = || Error::Peer { peer: peer.into(), fault: Fault::Lost("it hung up".into()) };
        let channel = self.0.welcome(peer.into(), patience).ok_or_else(gone)?;
        Ok(Mesh { party: 0, channels: vec![channel] })
    }

    /// Turns it away, for good or only because the server `is_busy`.
    pub fn refuse(self, is_busy: bool) {
        self.0.refuse(if is_busy { BUSY } else { REFUSED });
    }
}

/// Calls the [`Gate`] of the holder of `listener`, whom messages call `title`.
pub fn call(
    title: &str,
    address: &Address,
    listener: Fingerprint,
    identity: Option<&Identity>,
    patience: &Patience,
) -> Result<Mesh> {
    let (title, listener) = (title.into(), Some(listener));
    let call = Call { address, title, listener, party: CLIENT.into(), identity, invite: None };
    Ok(Mesh { party: 1, channels: vec![call.place(patience, Deadline::after(patience.wait))?] })
}
