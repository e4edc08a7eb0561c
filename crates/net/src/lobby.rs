//! The connections to an open port that have yet to greet. Strangers cannot hold it up: every
//! connection advances without blocking, and one that fails or stalls is dropped.

use std::collections::{HashMap, VecDeque};
use std::io::{self, ErrorKind};
use std::net::{IpAddr, TcpListener};
use std::time::{Duration, Instant};

use rustix::event::{PollFd, PollFlags};

use crate::admission::{Arrival, Greeting, WELCOME, channel_id};
use crate::transport::{Transport, wait_for};
use crate::watch::TICK;
use crate::{Channel, Patience, tls};

/// One more pushes out the oldest from the address that has the most.
const MAX_PENDING: usize = 128;
const GREETING_TIME: Duration = Duration::from_secs(20);

#[derive(Default)]
pub(crate) struct Lobby(VecDeque<Pending>);

struct Pending {
    transport: Transport,
    arrival: Arrival,
    from: IpAddr,
    since: Instant,
}

/// A connection that has greeted, or has failed to.
pub(crate) struct Visitor {
    pub(crate) transport: Transport,
    pub(crate) from: IpAddr,
    pub(crate) greeting: Result<Greeting, &'static str>,
}

impl Lobby {
    /// Waits a moment, and takes every connection as far as it goes.
    pub(crate) fn attend(
        &mut self,
        listener: &TcpListener,
        server: Option<&tls::Server>,
    ) -> Vec<Visitor> {
        let sockets = self.0.iter().map(|one| &*one.transport.socket().0);
        let sockets = sockets.map(|socket| PollFd::new(socket, PollFlags::IN));
        wait_for(
            &mut sockets.chain([PollFd::new(listener, PollFlags::IN)]).collect::<Vec<_>>(),
            TICK,
        );
        self.accept(listener, server);

        let mut visitors = Vec::new();
        for mut one in std::mem::take(&mut self.0) {
            let greeting = match one.greeting() {
                Ok(None) if one.since.elapsed() < GREETING_TIME => {
                    self.0.push_back(one);
                    continue;
                }
                Ok(greeting) => greeting.ok_or("it sent no greeting"),
                Err(error) => Err(explain(&error)),
            };
            visitors.push(Visitor { transport: one.transport, from: one.from, greeting });
        }
        visitors
    }

    /// Takes few enough that each gets its turn before it can be pushed out.
    fn accept(&mut self, listener: &TcpListener, server: Option<&tls::Server>) {
        for _ in 0..MAX_PENDING / 8 {
            let (stream, from) = match listener.accept() {
                Ok(accepted) => accepted,
                Err(error) if error.kind() == ErrorKind::WouldBlock => return,
                // With no descriptor left, the port stays ready, and polling it would spin.
                Err(_) => return std::thread::sleep(TICK / 10),
            };
            if let Ok(transport) = Transport::new(stream, server.map(tls::Server::accept)) {
                let (from, since) = (from.ip().to_canonical(), Instant::now());
                self.0.push_back(Pending { transport, arrival: Arrival::default(), from, since });
            }
            if self.0.len() > MAX_PENDING {
                self.0.remove(oldest_of_the_most(self.0.iter().map(|one| network(one.from))));
            }
        }
    }
}

/// In IPv6, whoever has one address has its whole /64.
fn network(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V6(address) => IpAddr::V6((address.to_bits() >> 64 << 64).into()),
        v4 => v4,
    }
}

fn oldest_of_the_most(mut addresses: impl Iterator<Item = IpAddr> + Clone) -> usize {
    let mut counts = HashMap::<_, usize>::new();
    addresses.clone().for_each(|address| *counts.entry(address).or_default() += 1);
    let most = counts.values().max();
    addresses.position(|address| counts.get(&address) == most).unwrap_or(0)
}

impl Pending {
    fn greeting(&mut self) -> io::Result<Option<Greeting>> {
        if self.transport.handshake()? { self.arrival.read(&mut self.transport) } else { Ok(None) }
    }
}

impl Visitor {
    /// Makes it a channel, unless it has failed or hung up.
    pub(crate) fn welcome(mut self, title: String, patience: &Patience) -> Option<Channel> {
        let answer = Greeting { code: WELCOME, token: crate::random_bytes() };
        let id = channel_id(&self.transport, self.greeting.as_ref().ok()?, &answer);
        answer.send(&mut self.transport).ok()?;
        Some(Channel::new(self.transport, title, id, patience))
    }

    pub(crate) fn refuse(mut self, code: u8) {
        // One that has hung up needs no answer.
        let _ = Greeting { code, token: crate::random_bytes() }.send(&mut self.transport);
    }
}

fn explain(error: &io::Error) -> &'static str {
    match error.get_ref().and_then(|cause| cause.downcast_ref()) {
        Some(rustls::Error::AlertReceived(_)) => "it expected another fingerprint",
        _ if error.kind() == ErrorKind::InvalidData => {
            "it is not Hushgate, or only one side has --insecure"
        }
        _ => "it hung up",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flood_from_one_address_pushes_out_only_its_own() {
        let addresses = [1, 2, 3, 2, 1, 2].map(|last| IpAddr::from([10, 0, 0, last]));
        assert_eq!(oldest_of_the_most(addresses.into_iter()), 1);
        let [first, second, other] =
            ["1::1", "1::2:3", "1:0:0:1::1"].map(|ip| network(ip.parse().unwrap()));
        assert!(first == second && second != other);
    }
}
