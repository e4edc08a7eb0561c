//! A session's life: it queues steps, runs them at a reveal, and is dead for good after a failure.

mod backend;
mod clock;
mod parts;
mod serving;
mod sets;
mod steps;
mod trace;

use std::panic::Location;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use hushgate_crypto::Kernel;
use hushgate_device::Meter;
use hushgate_net::{Mesh, Traffic};
use hushgate_protocol::{Parties, Plain, Spent};

use self::clock::Spans;
pub use self::clock::{Cycles, Feed, State};
use self::serving::Interlude;
pub use self::serving::{Claim, Stock};
pub use self::trace::Trace;
use crate::agreement::{Agreement, Description, END, MAX_ANNOUNCEMENT};
use crate::machine::{Backend, Machine};
use crate::step::{Line, Step};
use crate::terms::Terms;
use crate::{
    Circuit, Device, DeviceUsage, Error, Goal, Ints, Network, Operand, Options, Protocol, Reason,
    Result, Secret, hello, require,
};

/// The queue runs when it has this many steps, or this many bytes, or a quarter of the memory.
const QUEUE_STEPS: usize = 6000;
const QUEUE_BYTES: u64 = 4 << 20;
/// A plan is the better for seeing further.
const PLANNED_QUEUE_BYTES: u64 = 64 << 20;

/// What a session has cost, up to its last reveal.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The AND gates that ran.
    pub and_gates: u64,
    /// The protocol's bytes, without TLS and heartbeats.
    pub bytes_sent: u64,
    /// The same from the peers.
    pub bytes_received: u64,
    /// Waits for an answer; in a group, from the peer that was awaited most often.
    pub rounds: u64,
    /// Since the parties met.
    pub seconds: f64,
    /// The session's protocol.
    pub protocol: Protocol,
    /// What the parties chose to save: [`Network::Fast`] or [`Network::Slow`].
    pub network: Network,
    /// What this party's device has done, if it has one.
    pub device: Option<DeviceUsage>,
}

/// One party's part in a computation. End it with [`Session::close`]: dropping it tells the peers
/// that this party failed.
pub struct Session {
    serial: u64,
    party: usize,
    parties: usize,
    protocol: Protocol,
    goal: Goal,
    kernel: Kernel,
    /// After a failure only its cause is left: the offset and all other secrets are gone.
    state: Result<Live>,
    arrays: u64,
    plan_seed: Option<u64>,
    annotation: Option<(Line, Vec<u8>)>,
    met: Instant,
    meter: Meter,
    stats: Stats,
    checks_peer: bool,
    /// What further backends are made from.
    origin: Option<(Options, Terms)>,
    interlude: Option<Interlude>,
}

struct Live {
    mesh: Mesh,
    backend: Box<dyn Backend>,
    /// The backend for entries, or while that runs, the usual one.
    aside: Option<Box<dyn Backend>>,
    /// Of the backends that were replaced.
    retired_gates: u64,
    agreement: Agreement,
    spans: Spans,
    queue: Vec<Step>,
    queue_bytes: usize,
    queue_limit: usize,
}

impl Live {
    fn flush(&mut self) -> Result<()> {
        self.agreement.confirm(&mut self.mesh)?;
        self.queue_bytes = 0;
        self.backend.execute(&mut self.mesh, std::mem::take(&mut self.queue))
    }
}

impl Session {
    pub(crate) fn open(mut mesh: Mesh, options: &Options) -> Result<Self> {
        let met = Instant::now();
        let terms = hello::settle(&mut mesh, options).inspect_err(|error| mesh.abandon(error))?;
        let (protocol, meter) = (terms.hardware.protocol(options.protocol), Meter::default());
        let backend = backend::choose(&mesh, options, &terms, &meter, None)
            .inspect_err(|error| mesh.abandon(error))?;
        let most = if protocol == Protocol::Auto { PLANNED_QUEUE_BYTES } else { QUEUE_BYTES };
        let (queue_limit, plan_seed) = (most.min(terms.memory / 4) as usize, options.plan_seed);
        let device = (options.device != Device::Cpu).then(|| meter.read());
        let stats =
            Stats { protocol, network: terms.network.on(terms.link), device, ..Stats::default() };
        let mut session = Self {
            met,
            meter,
            stats,
            plan_seed,
            kernel: options.kernel,
            checks_peer: terms.checks_peer && protocol == Protocol::Yao,
            origin: Some((options.clone(), terms)),
            ..Self::new(mesh, protocol, backend, queue_limit)
        };
        session.live()?.agreement.bind(terms);
        Ok(session)
    }

    /// One with no peer, which computes on constants in the clear.
    #[doc(hidden)]
    pub fn alone() -> Self {
        let (mesh, backend) = (Mesh { party: 0, channels: Vec::new() }, Machine::new(Plain, None));
        Self::new(mesh, Protocol::Plain, Box::new(backend), QUEUE_BYTES as usize)
    }

    fn new(mesh: Mesh, protocol: Protocol, backend: Box<dyn Backend>, queue_limit: usize) -> Self {
        let agreement = Agreement::new(protocol == Protocol::Rehearsal);
        Self {
            serial: next_serial(),
            party: mesh.party,
            parties: mesh.parties(),
            protocol,
            goal: backend.goal(),
            kernel: Kernel::fastest(),
            state: Ok(Live {
                mesh,
                backend,
                aside: None,
                retired_gates: 0,
                agreement,
                spans: Spans::default(),
                queue: Vec::new(),
                queue_bytes: 0,
                queue_limit,
            }),
            arrays: 0,
            plan_seed: None,
            annotation: None,
            met: Instant::now(),
            meter: Meter::default(),
            stats: Stats::default(),
            checks_peer: false,
            origin: None,
            interlude: None,
        }
    }

    /// This party's number, from 0.
    pub fn party(&self) -> usize {
        self.party
    }

    /// The number of parties.
    pub fn parties(&self) -> usize {
        self.parties
    }

    /// The protocol.
    pub fn protocol(&self) -> Protocol {
        self.protocol
    }

    /// Whether party 0 is safe from a peer that departs from the protocol.
    #[doc(hidden)]
    pub fn resists_cheating(&self) -> bool {
        self.protocol == Protocol::Malicious || self.checks_peer
    }

    /// What its steps are built to have few of.
    pub fn goal(&self) -> Goal {
        self.goal
    }

    /// Whether it has neither failed nor been closed.
    pub fn is_open(&self) -> bool {
        self.state.is_ok()
    }

    /// The cost so far. Reading it sends nothing.
    pub fn stats(&self) -> Stats {
        self.stats
    }

    /// Like [`Session::stats`], up to now.
    #[doc(hidden)]
    pub fn stats_so_far(&mut self) -> Result<Stats> {
        let (seconds, live) = (self.met.elapsed().as_secs_f64(), self.live()?);
        let Traffic { bytes_sent, bytes_received, rounds } = live.mesh.traffic();
        let aside = live.aside.as_ref().map_or(0, |backend| backend.and_gates());
        Ok(Stats {
            and_gates: live.backend.and_gates() + aside + live.retired_gates,
            bytes_sent,
            bytes_received,
            rounds,
            seconds,
            device: self.stats.device.map(|_| self.meter.read()),
            ..self.stats
        })
    }

    /// The AND gates that have run, by the file and line that asked for them.
    pub fn and_gates_by_line(&mut self) -> Result<Vec<(String, u32, u64)>> {
        let ledger = self.live()?.backend.ledger().iter();
        Ok(ledger.map(|(line, count)| (line.file.to_string(), line.number, *count)).collect())
    }

    /// Under [`Protocol::Auto`], where the steps of each file and line have run.
    pub fn plan_by_line(&mut self) -> Result<Vec<(String, u32, Vec<&'static str>)>> {
        let plan = self.live()?.backend.plan().into_iter();
        Ok(plan.map(|(line, ways)| (line.file.to_string(), line.number, ways)).collect())
    }

    /// Under [`Protocol::Auto`], what the steps of each file and line took. A line may come again.
    #[doc(hidden)]
    pub fn spent_by_line(&mut self) -> Result<Vec<(String, u32, Spent)>> {
        let spending = self.live()?.backend.spending().into_iter();
        Ok(spending.map(|(line, spent)| (line.file.to_string(), line.number, spent)).collect())
    }

    /// For a front end: until the next call, messages name this line and not the Rust caller's, and
    /// the parties also compare `shapes`, which describes what flat arrays do not.
    pub fn annotate(&mut self, file: &str, number: u32, shapes: &[u8]) {
        let known =
            self.annotation.take().map(|(line, _)| line.file).filter(|known| **known == *file);
        self.annotation = Some((
            Line { file: known.unwrap_or_else(|| Arc::from(file)), number },
            shapes.to_vec(),
        ));
    }

    /// `owner` makes `message` public. Returns it there, and at a party that chooses to `listen`,
    /// which costs a wait.
    #[track_caller]
    pub fn announce(
        &mut self,
        owner: usize,
        message: &[u8],
        listen: bool,
    ) -> Result<Option<Vec<u8>>> {
        self.check_party(owner)?;
        require!(
            message.len() <= MAX_ANNOUNCEMENT,
            "an announcement has at most {MAX_ANNOUNCEMENT} bytes"
        );
        let own = (owner == self.party).then(|| message.to_vec());
        if listen && own.is_none() {
            self.check_answers()?;
        }
        let mut about = Description::new("announce");
        about.wiring.number(owner);
        self.record(about)?;
        let (message, listen) = (own.as_deref().unwrap_or_default(), listen && own.is_none());
        let all =
            self.guarded(|live| live.agreement.announce(&mut live.mesh, |_| message, listen))?;
        let heard = all.map(|mut all| all.swap_remove(owner - usize::from(owner > self.party)));
        self.flush_if_full()?;
        Ok(own.or(heard))
    }

    /// Every party makes its `message` public. Returns them all, in the parties' order.
    #[track_caller]
    pub fn announce_all(&mut self, message: &[u8]) -> Result<Vec<Vec<u8>>> {
        self.check_answers()?;
        require!(
            message.len() <= MAX_ANNOUNCEMENT,
            "an announcement has at most {MAX_ANNOUNCEMENT} bytes"
        );
        self.record(Description::new("announcements"))?;
        let heard =
            self.guarded(|live| live.agreement.announce(&mut live.mesh, |_| message, true))?;
        let mut all = heard.unwrap_or_default();
        all.insert(self.party, message.to_vec());
        self.flush_if_full()?;
        Ok(all)
    }

    /// Returns only if every party has this circuit, and has made the same steps so far.
    #[track_caller]
    pub fn agree_on(&mut self, circuit: &Circuit) -> Result<()> {
        let mut about = Description::new("circuit");
        about.values.bytes(circuit.0.digest());
        self.record(about)?;
        self.guarded(Live::flush)
    }

    /// The only way out: runs the queued steps, and gives `arrays` to the parties in `to`. The
    /// others get `None`.
    #[track_caller]
    pub fn reveal(&mut self, arrays: &[Secret], to: &[usize]) -> Result<Option<Vec<Ints>>> {
        self.check_peers()?;
        to.iter().try_for_each(|party| self.check_party(*party))?;
        let (operands, to): (Vec<Operand>, Parties) =
            (arrays.iter().map(Operand::from).collect(), to.iter().copied().collect());
        self.check_operands(&operands)?;
        let mut about = Description::new("reveal");
        about.wiring.number(to.mask() as usize);
        about.operands(&operands);
        self.record(about)?;
        self.open_to(arrays, to)
    }

    /// Like [`Session::reveal`], for a session that is [`Session::alone`].
    #[doc(hidden)]
    pub fn read(&mut self, arrays: &[Secret]) -> Result<Option<Vec<Ints>>> {
        require!(
            self.live()?.mesh.channels.is_empty(),
            "among parties, only `reveal` gives values"
        );
        self.check_operands(&arrays.iter().map(Operand::from).collect::<Vec<_>>())?;
        self.open_to(arrays, [0].into_iter().collect())
    }

    fn open_to(&mut self, arrays: &[Secret], to: Parties) -> Result<Option<Vec<Ints>>> {
        let bits = self.guarded(|live| {
            live.flush()?;
            let bits = live.backend.reveal(&mut live.mesh, arrays, to)?;
            live.mesh.flush().map(|()| bits)
        })?;
        self.stats = self.stats_so_far()?;
        let Some(bits) = bits else { return Ok(None) };
        let mut rest = &bits[..];
        let read = |array: &Secret| {
            let bits = rest
                .split_off(..array.len() * array.live_type().bits)
                .expect("all bits were revealed");
            Ints::from_bits(array.ty(), array.live_type(), bits)
        };
        arrays.iter().map(read).collect::<Result<_>>().map(Some)
    }

    /// Waits until every party's program has ended at this same step. Steps after the last reveal
    /// are dropped.
    #[track_caller]
    pub fn close(&mut self) -> Result<()> {
        self.check_peers()?;
        self.annotation.iter_mut().for_each(|(_, shapes)| shapes.clear());
        self.record(Description::new(END))?;
        self.guarded(|live| live.agreement.confirm(&mut live.mesh))?;
        self.end(|mesh| mesh.close(None), closed());
        Ok(())
    }

    /// Ends the session at once, and tells the peers `reason`.
    pub fn abort(&mut self, reason: Reason) {
        self.end(|mesh| mesh.close(Some(reason)), closed());
    }

    fn end(&mut self, close: impl FnOnce(&mut Mesh), cause: Error) {
        if let Ok(live) = &mut self.state {
            close(&mut live.mesh);
            self.state = Err(cause);
        }
    }

    /// Does work that involves the peers. Any failure ends the session: a second attempt with the
    /// same offset could leak it.
    fn guarded<T>(&mut self, work: impl FnOnce(&mut Live) -> Result<T>) -> Result<T> {
        // While the work runs the session counts as dead, so a panic leaves it so.
        let unfinished = Err(Error::Input("the session ended with an internal error".into()));
        let mut state = std::mem::replace(&mut self.state, unfinished);
        let result = state.as_mut().map_err(|cause| cause.clone()).and_then(work);
        self.state = state;
        result.inspect_err(|error| self.end(|mesh| mesh.abandon(error), error.clone()))
    }

    fn live(&mut self) -> Result<&mut Live> {
        self.state.as_mut().map_err(|cause| cause.clone())
    }

    #[track_caller]
    fn line(&self) -> Line {
        let caller = Location::caller();
        let annotated = self.annotation.as_ref().map(|(line, _)| line.clone());
        annotated.unwrap_or_else(|| Line { file: caller.file().into(), number: caller.line() })
    }

    #[track_caller]
    fn record(&mut self, mut about: Description) -> Result<()> {
        self.annotation.iter().for_each(|(_, shapes)| about.shapes.bytes(shapes));
        let line = self.line();
        self.live()?.agreement.record(&about, line);
        Ok(())
    }

    #[track_caller]
    fn enqueue(&mut self, step: Step) -> Result<()> {
        self.record(step.describe())?;
        let live = self.live()?;
        live.queue_bytes += step.weight();
        live.queue.push(step);
        self.flush_if_full()
    }

    fn flush_if_full(&mut self) -> Result<()> {
        let live = self.live()?;
        let is_full =
            live.agreement.pending() >= QUEUE_STEPS || live.queue_bytes >= live.queue_limit;
        if is_full {
            self.guarded(|live| live.flush().and_then(|()| live.mesh.flush()))
        } else {
            Ok(())
        }
    }

    fn check_peers(&self) -> Result<()> {
        require!(
            self.parties > 1 || self.state.is_err(),
            "a traced function has no parties, so it has no input, reveal or randomness"
        );
        Ok(())
    }

    /// A recording has a peer in name only.
    fn check_answers(&self) -> Result<()> {
        self.check_peers()?;
        require!(self.origin.is_some() || self.state.is_err(), "it waits for word from the client");
        Ok(())
    }

    fn check_party(&self, party: usize) -> Result<()> {
        self.check_peers()?;
        require!(
            party < self.parties(),
            "there is no party {party}; the parties are 0 to {}",
            self.parties() - 1
        );
        Ok(())
    }

    fn check_operands(&self, operands: &[Operand]) -> Result<()> {
        for operand in operands {
            if let Operand::Whole(secret) | Operand::Picked(secret, _) = operand {
                require!(
                    secret.0.session == self.serial,
                    "a secret array belongs to another session"
                );
            }
            if let Operand::Picked(secret, positions) = operand {
                check_positions(positions, secret.len())?;
            }
        }
        Ok(())
    }
}

/// Tells the arrays of one offset from those of another.
fn next_serial() -> u64 {
    static SERIALS: AtomicU64 = AtomicU64::new(0);
    SERIALS.fetch_add(1, Ordering::Relaxed)
}

fn closed() -> Error {
    Error::Input("the session is closed".into())
}

fn check_positions(positions: &[u32], len: usize) -> Result<()> {
    require!(
        positions.iter().all(|position| (*position as usize) < len),
        "a position is outside an array of {len} elements"
    );
    Ok(())
}
