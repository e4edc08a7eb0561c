//! A connection between a server and a client, which carries messages until it becomes a session.

use hushgate_net::{Caller, Mesh};

use crate::{Address, Fault, Fingerprint, Identity, Link, Options, Result, Session};

/// A message's room grows only as its bytes arrive.
const PIECE_BYTES: usize = 1 << 20;

/// The server is party 0.
pub struct Line {
    mesh: Mesh,
    options: Options,
}

impl Line {
    /// Calls the holder of `listener`, whom messages call `title`.
    pub fn call(
        title: &str,
        address: &Address,
        listener: Fingerprint,
        identity: Option<&Identity>,
        options: Options,
    ) -> Result<Self> {
        let mesh = hushgate_net::call(title, address, listener, identity, &options.patience())?;
        Ok(Self { mesh, options })
    }

    /// Lets `caller` in.
    pub fn answer(caller: Caller, options: Options) -> Result<Self> {
        Ok(Self { mesh: caller.admit(&options.patience())?, options })
    }

    /// Sends one message at once.
    pub fn send(&mut self, message: &[u8]) -> Result<()> {
        let channel = &mut self.mesh.channels[0];
        channel.send(&(message.len() as u64).to_le_bytes())?;
        channel.send(message)?;
        channel.flush()
    }

    /// The next message, which may have `most` bytes.
    pub fn receive(&mut self, most: usize) -> Result<Vec<u8>> {
        let (channel, mut message) = (&mut self.mesh.channels[0], Vec::new());
        let length = u64::from_le_bytes(channel.receive_array()?);
        if length > most as u64 {
            return Err(channel.fault(Fault::Malformed("it is too long")));
        }
        while message.len() < length as usize {
            let start = message.len();
            message.resize((start + PIECE_BYTES).min(length as usize), 0);
            channel.receive(&mut message[start..])?;
        }
        Ok(message)
    }

    /// From now on, holds back what this side sends as `link` would.
    pub fn emulate(&mut self, link: Link) {
        self.mesh.channels[0].emulate(link);
    }

    /// The messages' bytes, sent and received.
    pub fn bytes(&self) -> [u64; 2] {
        let traffic = self.mesh.traffic();
        [traffic.bytes_sent, traffic.bytes_received]
    }

    /// Both sides call it. `adjust` sets the options that the messages have settled.
    pub fn into_session(mut self, adjust: impl FnOnce(&mut Options)) -> Result<Session> {
        adjust(&mut self.options);
        self.options.check()?;
        self.options.device.check_role(self.mesh.party)?;
        Session::open(self.mesh, &self.options)
    }

    /// Ends it in good order.
    pub fn close(mut self) {
        self.mesh.close(None);
    }
}
