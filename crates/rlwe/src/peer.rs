//! The messages of a product, and the keys that last from one product to the next.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use hushgate_crypto::simd::lanes::LaneKernel;
use hushgate_crypto::{Block, random_block};
use hushgate_net::{Channel, Result};

use crate::buffer::Buffer;
use crate::evaluator::{Evaluator, expand};
use crate::layout::Places;
use crate::parameters::Parameters;
use crate::plan::{Plan, Side};
use crate::ring::Ring;
use crate::sampler::Sampler;
use crate::secret_key::{SecretKey, Workspace, round};
use crate::wire::Message;

/// What a party keeps for its products with one peer. Keys are made when first needed.
pub struct Peer {
    kernel: LaneKernel,
    sampler: Sampler,
    secret_keys: HashMap<Parameters, SecretKey>,
    public_keys: HashMap<Parameters, Buffer>,
}

impl Default for Peer {
    fn default() -> Self {
        Self::new(LaneKernel::fastest())
    }
}

impl Peer {
    /// One that computes on `kernel`.
    pub fn new(kernel: LaneKernel) -> Self {
        Self::from_seed(random_block(), kernel)
    }

    pub(crate) fn from_seed(seed: Block, kernel: LaneKernel) -> Self {
        let (secret_keys, public_keys) = Default::default();
        Self { kernel, sampler: Sampler::new(seed), secret_keys, public_keys }
    }

    /// Adds this party's shares of the product to `sums`. It knows `words`, the factor on `side`, and
    /// the peer calls this with the other factor and the same plan.
    ///
    /// Only one of the two writes at a time, so products cannot deadlock if all parties take them
    /// in one order.
    pub fn add_product(
        &mut self,
        channel: &mut Channel,
        plan: &Plan,
        side: Side,
        words: &[u64],
        sums: &mut [u64],
    ) -> Result<()> {
        assert_eq!([words.len(), sums.len()], [plan.lens[side as usize], plan.lens[2]]);
        let ring = Ring::new(plan.parameters, self.kernel);
        if side == plan.encrypted {
            self.ask(channel, plan, ring, words, sums)
        } else {
            self.answer(channel, plan, ring, words, sums)
        }
    }

    fn ask(
        &mut self,
        channel: &mut Channel,
        plan: &Plan,
        ring: Ring,
        words: &[u64],
        sums: &mut [u64],
    ) -> Result<()> {
        let (parameters, bits, sampler) = (plan.parameters, plan.load.ring, &mut self.sampler);
        let (workspace, message) =
            (&mut Workspace::new(parameters.degree), &mut Message::default());
        let key = match self.secret_keys.entry(parameters) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let key = SecretKey::generate(ring, sampler);
                key.encrypt((&[], &Places::default()), bits, sampler, workspace, message);
                channel.send(message.bytes())?;
                entry.insert(key)
            }
        };
        for piece in plan.pieces() {
            for step in piece.steps.clone() {
                for line in piece.lines.clone() {
                    let places = plan.encrypted_places(line, step);
                    key.encrypt((words, &places), bits, sampler, workspace, message);
                    channel.send(message.bytes())?;
                }
            }
            for run in plan.runs(&piece) {
                for places in plan.replies(run) {
                    let bytes = parameters.reply_bytes(bits, places.len());
                    let phases =
                        key.phases(message.receive(channel, bytes)?, &places, bits, workspace);
                    let mut phases = phases.map_err(|fault| channel.fault(fault))?.iter();
                    places.for_each(|_, index| {
                        let share = round(*phases.next().expect("one for each place"), bits);
                        sums[index] = sums[index].wrapping_add(share as u64);
                    });
                }
            }
        }
        Ok(())
    }

    fn answer(
        &mut self,
        channel: &mut Channel,
        plan: &Plan,
        ring: Ring,
        words: &[u64],
        shares: &mut [u64],
    ) -> Result<()> {
        let (len, message) = (2 * plan.parameters.words(), &mut Message::default());
        let receive = |channel: &mut Channel, message: &mut Message, into: &mut [u64]| {
            let message = message.receive(channel, plan.parameters.ciphertext_bytes())?;
            expand(ring, message, into).map_err(|fault| channel.fault(fault))
        };
        let public_key = match self.public_keys.entry(plan.parameters) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => {
                let mut key = Buffer::zeros(len);
                receive(channel, message, &mut key)?;
                entry.insert(key)
            }
        };
        let mut evaluator = Evaluator::new(ring, public_key, &mut self.sampler);
        let mut held = Buffer::zeros(plan.piece[0] * plan.piece[1] * len);
        let mut sums = Buffer::zeros(plan.sums * len);
        for piece in plan.pieces() {
            let held = &mut held[..piece.steps.len() * piece.lines.len() * len];
            held.chunks_exact_mut(len).try_for_each(|into| receive(channel, message, into))?;
            for run in plan.runs(&piece) {
                let (first, run_len) = (run.lines.start, run.lines.len() * len);
                sums[..run.blocks.len() * run_len].fill(0);
                for (step, held) in piece.steps.clone().zip(held.chunks(piece.lines.len() * len)) {
                    let ciphertexts = &held[(first - piece.lines.start) * len..][..run_len];
                    for (block, sums) in run.blocks.clone().zip(sums.chunks_exact_mut(run_len)) {
                        let plain = (words, &plan.plain_places(first, step, block));
                        evaluator.add_products(plain, plan.load.plain_bits, ciphertexts, sums);
                    }
                }
                for (places, sum) in plan.replies(run).zip(sums.chunks_exact_mut(len)) {
                    evaluator.release(sum, (shares, &places), plan.load.ring, message);
                    channel.send(message.bytes())?;
                }
                channel.check_interrupt()?;
            }
        }
        channel.flush()
    }
}
