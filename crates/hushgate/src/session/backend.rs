//! From the agreed terms to the protocol that runs.

use hushgate_device::Meter;
use hushgate_net::{Mesh, Prices};
use hushgate_ot::Piece;
use hushgate_protocol::arithmetic::Estimates;
use hushgate_protocol::yao::{self, Rehearsal, Scheme};
use hushgate_protocol::{Bmr, Gmw, Lot, Malicious, Plain, Tuning};

use crate::machine::{Backend, Circuits, Machine};
use crate::mixed::Mixed;
use crate::terms::{Hardware, Terms};
use crate::{Network, Options, Protocol, Result};

/// This party's side of the protocol, which starts on `lot` if there is one.
pub(super) fn choose(
    mesh: &Mesh,
    options: &Options,
    terms: &Terms,
    meter: &Meter,
    lot: Option<Lot>,
) -> Result<Box<dyn Backend>> {
    let (tuning, settings) = (tuning(options, terms), yao_settings(options, terms));
    let (mut labels, shares) = lot.map(|lot| (lot.labels, lot.shares)).unzip();
    let gmw = || shares.map_or_else(|| Gmw::new(tuning), |shares| Gmw::stocked(tuning, shares));
    let mut garbled = || -> Result<Box<dyn Circuits>> {
        Ok(if mesh.party == 0 {
            let new = yao::Garbler::with_device(settings, options.device.garbler(meter)?);
            Box::new(garbling(
                labels.take().into_iter().fold(new, yao::Garbler::stocked),
                options,
                terms,
            ))
        } else {
            let new = yao::Evaluator::with_device(settings, options.device.evaluator(meter)?);
            Box::new(garbling(
                labels.take().into_iter().fold(new, yao::Evaluator::stocked),
                options,
                terms,
            ))
        })
    };
    let parties = mesh.parties();
    Ok(match terms.hardware.protocol(options.protocol) {
        Protocol::Auto => {
            let garbled = match parties {
                2 => garbled()?,
                _ => Box::new(Machine::new(Bmr::new(parties, tuning), options.observer.clone())),
            };
            // Under `auto` the link decides, and only a named `slow` is a wish to save bytes beyond it.
            let prices = Prices::new(terms.link, terms.network == Network::Slow);
            let (estimates, observer) =
                (Estimates { parties, tuning, prices }, options.observer.clone());
            Box::new(Mixed::new(garbled, gmw(), estimates, observer, options.plan_seed))
        }
        Protocol::Plain => machine(Plain, options),
        Protocol::Rehearsal if parties > 2 => machine(Plain, options),
        Protocol::Rehearsal => machine(Rehearsal::new(settings), options),
        Protocol::Yao => garbled()?,
        Protocol::Malicious => machine(Malicious::new(mesh.party, tuning), options),
        Protocol::Gmw => machine(gmw(), options),
        Protocol::Bmr => machine(Bmr::new(parties, tuning), options),
    })
}

/// This party's side of the queries that spend an entry.
pub(super) fn for_entries(
    party: usize,
    options: &Options,
    terms: &Terms,
    meter: &Meter,
) -> Result<Box<dyn Backend>> {
    let (settings, memory) = (yao_settings(options, terms), tuning(options, terms).memory_bytes);
    Ok(if party == 0 {
        Box::new(garbling(yao::EarlyGarbler::new(settings, memory), options, terms))
    } else {
        let device = options.device.evaluator(meter)?;
        Box::new(garbling(yao::EarlyEvaluator::new(settings, device, memory), options, terms))
    })
}

pub(super) fn tuning(options: &Options, terms: &Terms) -> Tuning {
    Tuning {
        kernel: options.kernel,
        memory_bytes: usize::try_from(terms.memory).unwrap_or(usize::MAX),
        slow_link: terms.slow_link(),
        saves_rounds: terms.saves_rounds(),
    }
}

pub(super) fn yao_settings(options: &Options, terms: &Terms) -> yao::Settings {
    yao::Settings {
        kernel: options.kernel,
        threads: options.threads,
        buffer_bytes: usize::try_from(terms.memory / 2).unwrap_or(usize::MAX),
        scheme: Scheme::for_link(terms.slow_link() && terms.hardware == Hardware::None),
        piece: if terms.network == Network::Fast { Piece::Two } else { Piece::Four },
        extension: tuning(options, terms).extension(terms.checks_peer),
    }
}

fn garbling<P: hushgate_protocol::Protocol>(
    protocol: P,
    options: &Options,
    terms: &Terms,
) -> Machine<P> {
    Machine::new(protocol, options.observer.clone()).with_array(terms.hardware == Hardware::Array)
}

fn machine(
    protocol: impl hushgate_protocol::Protocol + Send + Sync + 'static,
    options: &Options,
) -> Box<dyn Backend> {
    Box::new(Machine::new(protocol, options.observer.clone()))
}
