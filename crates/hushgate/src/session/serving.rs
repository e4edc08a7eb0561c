//! A session that lasts for many queries, and spends work that was done ahead of time.

use std::any::Any;
use std::path::Path;

use hushgate_device::Meter;
use hushgate_net::Mesh;
use hushgate_protocol::yao::{EarlyEvaluator, EarlyGarbler, Entry, Recorder, Scheme, Ticket};
use hushgate_protocol::{Lot, LotSize};
use hushgate_store::{Key, Reader, Writer};

use super::{Live, QUEUE_BYTES, Session, backend, next_serial};
use crate::agreement::{Description, END};
use crate::machine::{Backend, Machine};
use crate::terms::{Hardware, Terms};
use crate::{Error, Goal, Options, Protocol, Reason, Result, require};

/// One party's side of a garbling that serves one query.
pub struct Claim(Side);

enum Side {
    Garbler(Box<Entry>),
    Evaluator(Ticket),
}

/// One party's half of a lot of transfers and triples.
pub struct Stock(Lot);

impl Claim {
    /// Party 0's, from a sealed entry that is checked whole. Nobody else may be able to open it.
    pub fn of(mut file: Reader) -> Result<Self> {
        file.check().map_err(|cause| Error::Input(cause.to_string()))?;
        Ok(Self(Side::Garbler(Entry::open(Box::new(file))?.into())))
    }

    /// At party 1, what tells this entry from any other.
    pub fn hash_seed(&self) -> Option<[u8; 16]> {
        if let Side::Evaluator(ticket) = &self.0 { Some(ticket.hash_seed()) } else { None }
    }
}

impl Stock {
    /// From a sealed file that nobody else may be able to open.
    pub fn of(mut file: Reader) -> Result<Self> {
        let length = file.length();
        Lot::read(&mut file, length).map(Self)
    }

    /// Writes a new sealed file.
    pub fn save(self, path: &Path, key: &Key, purpose: &str) -> Result<()> {
        let mut file = Writer::create(path, key, purpose).map_err(unwritable)?;
        self.0.write(&mut file)?;
        file.finish().map_err(unwritable)
    }
}

fn unwritable(cause: std::io::Error) -> Error {
    Error::Input(format!("a file of the pool cannot be written: {cause}"))
}

/// What an entry's query sets aside.
pub(super) struct Interlude {
    serial: u64,
    protocol: Protocol,
    goal: Goal,
}

impl Session {
    /// Party 0 of two, with no peer. Its steps are garbled into an entry of about `most_bytes`.
    pub fn recording(
        options: &Options,
        (path, key, purpose): (&Path, &Key, &str),
        most_bytes: usize,
    ) -> Result<Self> {
        let (terms, meter) = (Terms::of(options), Meter::default());
        let file = Writer::create(path, key, purpose).map_err(unwritable)?;
        let settings = backend::yao_settings(options, &terms);
        let recorder = Recorder::new(settings, options.device.garbler(&meter)?, file, most_bytes)?;
        let machine = Machine::new(recorder, None).with_array(terms.hardware == Hardware::Array);
        let mesh = Mesh { party: 0, channels: Vec::new() };
        let session = Self::new(mesh, Protocol::Yao, Box::new(machine), QUEUE_BYTES as usize);
        Ok(Self { parties: 2, meter, checks_peer: options.checks_peer, ..session })
    }

    /// Ends a recording, once it is on the disk. Returns its AND gates, and whether they are all.
    pub fn finish_recording(&mut self) -> Result<(u64, bool)> {
        self.guarded(Live::flush)?;
        let Live { backend, .. } = std::mem::replace(&mut self.state, Err(super::closed()))?;
        let and_gates = backend.and_gates();
        let machine = (backend as Box<dyn Any>).downcast::<Machine<Recorder<Writer>>>();
        let machine = machine.map_err(|_| Error::Input("this session records nothing".into()))?;
        let (file, is_whole) = machine.protocol.finish()?;
        file.finish().map_err(unwritable).map(|()| (and_gates, is_whole))
    }

    /// Whether the terms of this session let party 0 offer `claim`.
    pub fn suits(&self, Claim(side): &Claim) -> bool {
        let has_device = self.origin.as_ref().is_some_and(|it| it.1.hardware != Hardware::None);
        matches!(side, Side::Garbler(entry) if !has_device || entry.scheme() == Scheme::HalfGates)
    }

    /// Party 0 passes its `claim`, and party 1 `None`; each gets its own back. If it is `early`, the
    /// tables and transfers go now.
    #[track_caller]
    pub fn share_entry(&mut self, claim: Option<Claim>, early: bool) -> Result<Claim> {
        let (options, terms) = self.origin()?;
        require!(
            matches!(self.protocol, Protocol::Yao | Protocol::Auto) && self.interlude.is_none(),
            "only yao and auto garble ahead of time, and between two queries"
        );
        self.record(Description::new("entry"))?;
        let meter = self.meter.clone();
        let shared = self.guarded(|live| {
            // Two checkpoints that are still unread would stand before the offer.
            live.agreement.announce(&mut live.mesh, |_| &[], true)?;
            let early_side = match &mut live.aside {
                Some(backend) => backend,
                none => {
                    live.mesh.channels[0].renew_id();
                    none.insert(backend::for_entries(live.mesh.party, &options, &terms, &meter)?)
                }
            };
            match (sides(early_side), claim) {
                ((Some(garbler), _), Some(Claim(Side::Garbler(mut entry)))) => {
                    garbler.offer(&mut live.mesh, &mut entry, early).map(|()| Side::Garbler(entry))
                }
                ((_, Some(evaluator)), None) => {
                    evaluator.accept(&mut live.mesh).map(Side::Evaluator)
                }
                _ => Err(misplaced()),
            }
        })?;
        self.stats = self.stats_so_far()?;
        Ok(Claim(shared))
    }

    /// Until [`Session::conclude`], the protocol is Yao's under the entry's offset. No array from
    /// before can be used, nor any from within it afterwards.
    #[track_caller]
    pub fn begin_entry(&mut self, Claim(side): Claim) -> Result<()> {
        require!(self.interlude.is_none(), "another entry is in use");
        require!(self.live()?.queue.is_empty(), "an entry starts between two queries");
        self.record(Description::new("query on an entry"))?;
        self.guarded(|live| {
            let early_side = live.aside.as_mut().ok_or_else(misplaced)?;
            match (sides(early_side), side) {
                ((Some(garbler), _), Side::Garbler(entry)) => garbler.begin(*entry)?,
                ((_, Some(evaluator)), Side::Evaluator(ticket)) => evaluator.begin(ticket),
                _ => return Err(misplaced()),
            }
            std::mem::swap(early_side, &mut live.backend);
            Ok(())
        })?;
        let Self { serial, protocol, goal, .. } = *self;
        self.interlude = Some(Interlude { serial, protocol, goal });
        (self.serial, self.protocol, self.goal) = (next_serial(), Protocol::Yao, Goal::Ands);
        Ok(())
    }

    /// Waits until both programs have ended at this same step, and stays open for another query.
    /// Returns the AND gates that came from an entry.
    #[track_caller]
    pub fn conclude(&mut self) -> Result<u64> {
        self.check_peers()?;
        self.annotation.iter_mut().for_each(|(_, shapes)| shapes.clear());
        self.record(Description::new(END))?;
        self.guarded(|live| live.flush().and_then(|()| live.mesh.flush()))?;
        self.stats = self.stats_so_far()?;
        let Some(Interlude { serial, protocol, goal }) = self.interlude.take() else {
            return Ok(0);
        };
        (self.serial, self.protocol, self.goal) = (serial, protocol, goal);
        let live = self.live()?;
        let early_side = live.aside.as_mut().ok_or_else(misplaced)?;
        std::mem::swap(early_side, &mut live.backend);
        let (garbler, evaluator) = sides(early_side);
        Ok(garbler.map_or(0, EarlyGarbler::end) + evaluator.map_or(0, EarlyEvaluator::end))
    }

    /// Both parties make a lot of about `bytes` each, or as much as their memory allows.
    #[track_caller]
    pub fn make_stock(&mut self, bytes: u64) -> Result<Stock> {
        let (options, terms) = self.origin()?;
        let size = lot_size(self.stockable()?, bytes.min(terms.memory) as usize);
        let mut about = Description::new("stock");
        about.shapes.number(bytes as usize);
        self.record(about)?;
        let lot = self.guarded(|live| {
            live.flush()?;
            Lot::make(&mut live.mesh, backend::tuning(&options, &terms), size)
        })?;
        self.stats = self.stats_so_far()?;
        Ok(Stock(lot))
    }

    /// Starts the protocol anew on the two halves of one lot. No earlier array can be used.
    #[track_caller]
    pub fn spend_stock(&mut self, Stock(lot): Stock) -> Result<()> {
        let ((options, terms), meter) = (self.origin()?, self.meter.clone());
        self.stockable()?;
        self.record(Description::new("spend a stock"))?;
        self.guarded(|live| {
            live.flush()?;
            live.mesh.channels[0].renew_id();
            let renewed = backend::choose(&live.mesh, &options, &terms, &meter, Some(lot))?;
            live.retired_gates += std::mem::replace(&mut live.backend, renewed).and_gates();
            Ok(())
        })?;
        self.serial = next_serial();
        Ok(())
    }

    /// Whether the peer has neither left nor been lost, as far as is known without waiting.
    pub fn is_connected(&mut self) -> bool {
        if self.live().is_ok_and(|live| live.mesh.channels.iter().any(|one| one.has_ended())) {
            self.abort(Reason::Peer);
        }
        self.is_open()
    }

    fn origin(&self) -> Result<(Options, Terms)> {
        let origin = self.origin.clone().filter(|_| self.parties == 2);
        origin.ok_or_else(|| Error::Input("work ahead of time takes two parties".into()))
    }

    fn stockable(&self) -> Result<Protocol> {
        require!(
            matches!(self.protocol, Protocol::Auto | Protocol::Yao | Protocol::Gmw)
                && !self.checks_peer
                && self.interlude.is_none(),
            "only auto, gmw and unchecked yao keep a stock"
        );
        Ok(self.protocol)
    }
}

fn lot_size(protocol: Protocol, bytes: usize) -> LotSize {
    let blocks = bytes / 16;
    match protocol {
        Protocol::Yao => LotSize { labels: blocks, transfers: [0; 2], triples: 0 },
        // A triple takes three bits, but as long to make as two transfers.
        Protocol::Gmw => LotSize { labels: 0, transfers: [0; 2], triples: 2 * blocks },
        _ => LotSize {
            labels: blocks / 16,
            transfers: [blocks / 16 * 7, blocks / 16 * 7],
            triples: blocks / 2,
        },
    }
}

fn sides(
    backend: &mut Box<dyn Backend>,
) -> (Option<&mut EarlyGarbler>, Option<&mut EarlyEvaluator>) {
    let backend: &mut dyn Any = &mut **backend;
    if backend.is::<Machine<EarlyGarbler>>() {
        (backend.downcast_mut::<Machine<_>>().map(|it| &mut it.protocol), None)
    } else {
        (None, backend.downcast_mut::<Machine<_>>().map(|it| &mut it.protocol))
    }
}

fn misplaced() -> Error {
    Error::Input("party 0 gives the entry, and both parties share it before they use it".into())
}
