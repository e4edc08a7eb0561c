//! The first message in each direction, which decides whether a connection becomes a channel.
//!
//! Its layout never changes, so that parties of different versions can meet and say so.

use std::io::{self, ErrorKind, IoSlice};

use crate::transport::Transport;

const MAGIC: &[u8; 8] = b"hushgate";
const BYTES: usize = MAGIC.len() + 1 + 32;

/// The listener's code for a guest that may come in.
pub(crate) const WELCOME: u8 = 0;
/// The guest's key or invite is wrong, or its place is taken.
pub(crate) const REFUSED: u8 = 1;
/// A server has no room for now.
pub(crate) const BUSY: u8 = 2;
/// In place of a party's number, from a server's client.
pub(crate) const CLIENT: u8 = 0x80;

pub(crate) struct Greeting {
    /// From the guest, its party number. From the listener, its verdict.
    pub(crate) code: u8,
    /// The guest's proof of an invite; otherwise random.
    pub(crate) token: [u8; 32],
}

impl Greeting {
    pub(crate) fn send(&self, transport: &mut Transport) -> io::Result<()> {
        transport
            .write(&mut [IoSlice::new(&[&MAGIC[..], &[self.code], &self.token].concat())])
            .map(drop)
    }
}

/// A greeting that arrives in pieces.
#[derive(Default)]
pub(crate) struct Arrival(Vec<u8>);

impl Arrival {
    /// Reads on, and returns the greeting once it is whole. The first wrong byte is an error.
    pub(crate) fn read(&mut self, transport: &mut Transport) -> io::Result<Option<Greeting>> {
        transport.flush()?;
        while self.0.len() < BYTES {
            let mut more = [0; BYTES];
            match transport.read(&mut more[..BYTES - self.0.len()])? {
                0 => return Ok(None),
                count => self.0.extend(&more[..count]),
            }
            if self.0.iter().zip(MAGIC).any(|(got, expected)| got != expected) {
                return Err(io::Error::new(ErrorKind::InvalidData, "not a Hushgate greeting"));
            }
        }
        Ok(self.0.last_chunk().map(|token| Greeting { code: self.0[MAGIC.len()], token: *token }))
    }
}

/// The id of the channel that these greetings opened.
pub(crate) fn channel_id(transport: &Transport, guest: &Greeting, host: &Greeting) -> [u8; 32] {
    let binding = transport.binding().unwrap_or_default();
    blake3::derive_key("hushgate channel id", &[binding, guest.token, host.token].concat())
}

#[cfg(test)]
mod tests {
    use std::net::TcpStream;
    use std::thread;

    use rustix::event::PollFlags;

    use super::*;
    use crate::testing::patience;
    use crate::watch::TICK;
    use crate::{Door, Identity, Invite, Mesh, tls};

    /// A waiting listener, its invite, and two TLS connections to it that have not yet greeted.
    fn two_calls() -> (thread::JoinHandle<Mesh>, Invite, [Transport; 2]) {
        let identity = Identity::generate();
        let door = Door::open(&"127.0.0.1:0".parse().unwrap(), None, Some(&identity)).unwrap();
        let invite: Invite = door.invite().parse().unwrap();
        let host = thread::spawn(|| door.accept(&patience()).unwrap());
        let calls = [(); 2].map(|()| {
            let stream = TcpStream::connect(invite.address.to_string()).unwrap();
            let tls = tls::client(invite.fingerprint, None);
            let mut transport = Transport::new(stream, Some(tls)).unwrap();
            while !transport.handshake().unwrap() {
                transport.socket().wait(PollFlags::IN, TICK);
            }
            transport
        });
        (host, invite, calls)
    }

    fn greeting_on(transport: &Transport, invite: &Invite) -> Greeting {
        Greeting { code: 1, token: invite.proof(&transport.binding().unwrap()).into() }
    }

    fn answer_to(greeting: &Greeting, transport: &mut Transport) -> Greeting {
        greeting.send(transport).unwrap();
        let mut arrival = Arrival::default();
        loop {
            match arrival.read(transport).unwrap() {
                Some(answer) => return answer,
                None => transport.socket().wait(PollFlags::IN, TICK),
            }
        }
    }

    #[test]
    fn a_proof_is_refused_on_another_connection() {
        let (host, invite, [mut first, mut second]) = two_calls();
        let greeting = greeting_on(&first, &invite);
        // The replay goes first, so that it is not refused merely because the invite is spent.
        assert_eq!(answer_to(&greeting, &mut second).code, REFUSED);
        assert_eq!(answer_to(&greeting, &mut first).code, WELCOME);
        host.join().unwrap();
    }

    #[test]
    fn the_same_greetings_give_another_id_on_another_connection() {
        let (host, invite, [mut first, second]) = two_calls();
        let greeting = greeting_on(&first, &invite);
        let answer = answer_to(&greeting, &mut first);
        let id = *host.join().unwrap().channels[0].id();
        assert_eq!(channel_id(&first, &greeting, &answer), id);
        assert_ne!(channel_id(&second, &greeting, &answer), id);
    }
}
