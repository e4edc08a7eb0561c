//! The ways to meet: by invite, by parties file, or without TLS.

use std::io::ErrorKind;
use std::net::TcpListener;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crate::gathering::gather;
use crate::guest::Call;
use crate::host::{Credential, Guest, Host, admit, bind};
use crate::roster::Member;
use crate::{Address, Error, Fingerprint, Identity, Invite, Mesh, Observer, Result, Roster, tls};

/// How long to wait, and who may interrupt the wait.
#[derive(Clone)]
pub struct Patience {
    /// For the peers to arrive.
    pub wait: Duration,
    /// For a sign of life from a peer that has arrived.
    pub timeout: Duration,
    /// Asked during every wait.
    pub observer: Option<Arc<dyn Observer>>,
}

/// When [`Patience::wait`] runs out.
#[derive(Clone, Copy)]
pub(crate) struct Deadline(Option<Instant>);

impl Deadline {
    pub(crate) fn after(wait: Duration) -> Self {
        Self(Instant::now().checked_add(wait))
    }

    pub(crate) fn has_passed(self) -> bool {
        self.0.is_some_and(|deadline| Instant::now() >= deadline)
    }
}

/// Whom to meet.
#[non_exhaustive]
pub enum Target {
    /// A listener that printed this invite. The caller is party 1.
    Invite(Invite),
    /// A listener without TLS. The caller is party 1.
    Insecure(Address),
    /// A standing group, in which each party calls those before it.
    Group {
        /// The members.
        roster: Roster,
        /// This party's number.
        party: usize,
        /// This party's key, unless the group meets without TLS.
        identity: Option<Identity>,
    },
}

/// Meets the peers of `target`.
pub fn join(target: &Target, patience: &Patience) -> Result<Mesh> {
    let (address, invite) = match target {
        Target::Invite(invite) => (&invite.address, Some(invite)),
        Target::Insecure(address) => (address, None),
        Target::Group { roster, party, identity } => {
            return join_group(roster, *party, identity.as_ref(), None, patience);
        }
    };
    let listener = invite.map(|invite| invite.fingerprint);
    let call =
        Call { address, title: "party 0".into(), listener, party: 1, identity: None, invite };
    Ok(Mesh { party: 1, channels: vec![call.place(patience, Deadline::after(patience.wait))?] })
}

fn join_group<'a>(
    roster: &'a Roster,
    party: usize,
    identity: Option<&'a Identity>,
    listener: Option<TcpListener>,
    patience: &Patience,
) -> Result<Mesh> {
    let deadline = Deadline::after(patience.wait);
    let own = &roster.0
        [roster.0.get(party).map_or_else(|| roster.party(&party.to_string()), |_| Ok(party))?];
    let identity = match (own.fingerprint, identity) {
        (None, _) => None,
        (Some(_), None) => {
            return Err(Error::Input(
                "a parties file needs this party's identity; give --identity FILE".into(),
            ));
        }
        (Some(listed), Some(identity)) => {
            // The peers' own files decide who is let in, so a stale line here is only a hint.
            if let Some(observer) =
                patience.observer.as_ref().filter(|_| listed != identity.fingerprint())
            {
                observer.warn(&format!(
                    "this identity has the fingerprint {}, but the parties file gives another for {}",
                    identity.fingerprint(),
                    roster.title(party),
                ));
            }
            Some(identity)
        }
    };
    let guests: Vec<_> = (party + 1..roster.parties())
        .map(|guest| Guest {
            party: guest,
            title: roster.title(guest),
            credential: roster.0[guest].fingerprint.map_or(Credential::Nothing, Credential::Key),
        })
        .collect();
    let address = own.address.as_ref().filter(|_| !guests.is_empty());
    let listener = listener.map(Ok).or_else(|| address.map(bind_listed)).transpose()?;

    let call = |(host, member): (usize, &'a Member)| Call {
        address: member.address.as_ref().expect("only the last party may lack an address"),
        title: roster.title(host),
        listener: member.fingerprint,
        party,
        identity,
        invite: None,
    };
    let calls: Vec<_> = roster.0[..party].iter().enumerate().map(call).collect();
    let server = identity.map(|identity| tls::Server::new(identity.certified()));
    let host =
        listener.as_ref().map(|listener| Host::new(listener, server.as_ref(), guests, patience));
    Ok(Mesh::new(party, gather(roster, &calls, host, patience, deadline)?, patience))
}

/// A parties file says where the *others* reach a party. That may be a router's address, or a name
/// that means loopback at home; then the party listens on every interface.
fn bind_listed(address: &Address) -> Result<TcpListener> {
    let is_literal = address.ip().is_some() || address.host == "localhost";
    let host = if address.host.contains(':') { "::" } else { "0.0.0.0" };
    match is_literal.then(|| bind(address)) {
        Some(Err(error)) if error.kind() != ErrorKind::AddrNotAvailable => Err(error),
        Some(Ok(listener)) => Ok(listener),
        _ => bind(&Address { host: host.into(), port: address.port }),
    }
    .map_err(|error| cannot_listen(address, &error))
}

pub(crate) fn cannot_listen(address: &Address, error: &std::io::Error) -> Error {
    Error::Input(format!("cannot listen on {address}: {error}; choose another address or port"))
}

/// A place in a group that is made up on the spot, on this machine: a port that is already open,
/// so that nobody else can take it, and a key that is never stored.
pub struct Seat {
    listener: TcpListener,
    address: Address,
    identity: Identity,
}

impl Seat {
    /// Opens a free port on loopback.
    pub fn open() -> Result<Self> {
        let mut address = Address { host: "127.0.0.1".into(), port: 0 };
        let listener = bind(&address).map_err(|error| cannot_listen(&address, &error))?;
        address.port =
            listener.local_addr().map_err(|error| cannot_listen(&address, &error))?.port();
        Ok(Self { listener, address, identity: Identity::generate() })
    }

    /// What the others need, for [`Roster::of`].
    pub fn card(&self) -> (Address, Fingerprint) {
        (self.address.clone(), self.identity.fingerprint())
    }

    /// Meets the others, as member `party` of `roster`.
    pub fn join(self, roster: &Roster, party: usize, patience: &Patience) -> Result<Mesh> {
        join_group(roster, party, Some(&self.identity), Some(self.listener), patience)
    }
}

/// Party 0's open port, for one guest.
pub struct Door {
    listener: TcpListener,
    address: Address,
    secure: Option<(Invite, tls::Server)>,
}

impl Door {
    /// Opens `address`, with TLS if there is an `identity`. Guests are told `advertise`, which is
    /// `HOST[:PORT]`, or else that address, with the machine's name for a wildcard.
    pub fn open(
        address: &Address,
        advertise: Option<&str>,
        identity: Option<&Identity>,
    ) -> Result<Self> {
        let listener = bind(address).map_err(|error| cannot_listen(address, &error))?;
        let bound = listener.local_addr().map_err(|error| cannot_listen(address, &error))?;
        let host = match advertise {
            Some(advertised) => advertised.into(),
            None if bound.ip().is_unspecified() => {
                gethostname::gethostname().to_string_lossy().into_owned()
            }
            None => address.host.clone(),
        };
        let address = Address::with_default_port(&host, Some(bound.port()))?;
        let secure = identity.map(|identity| {
            (
                Invite::new(address.clone(), identity.fingerprint()),
                tls::Server::new(identity.certified()),
            )
        });
        Ok(Self { listener, address, secure })
    }

    /// What the guest needs: the invite, or without TLS the address.
    pub fn invite(&self) -> String {
        self.secure
            .as_ref()
            .map_or_else(|| self.address.to_string(), |(invite, _)| invite.to_string())
    }

    /// Waits for the guest, then closes the port, which spends the invite.
    pub fn accept(self, patience: &Patience) -> Result<Mesh> {
        let (credential, server) = match &self.secure {
            Some((invite, server)) => (Credential::Invite(invite), Some(server)),
            None => (Credential::Nothing, None),
        };
        let guest = Guest { party: 1, title: "party 1".into(), credential };
        let channel =
            admit(&self.listener, server, guest, patience, Deadline::after(patience.wait))?;
        Ok(Mesh { party: 0, channels: vec![channel] })
    }
}
