//! What the party with the secret key can see.

use super::*;
use crate::Side;
use crate::buffer::Buffer;
use crate::evaluator::{Evaluator, expand};
use crate::layout::Places;
use crate::parameters::{BODY_SPARE_BITS, FLOOD_GAP, MASK_SPARE_BITS, two_to};
use crate::ring::Ring;
use crate::sampler::Sampler;
use crate::secret_key::{SecretKey, Workspace, round};
use crate::wire::Message;

const RING: usize = 24;

/// Both parties' state for a product that fills one polynomial.
struct Bench {
    plan: Plan,
    key: SecretKey,
    public_key: Buffer,
    sampler: Sampler,
    workspace: Workspace,
}

impl Bench {
    fn new(sizes: [usize; 4]) -> Self {
        Self::of(&Bilinear::matrix(sizes), Side::Right)
    }

    /// The factor that is not `encrypted` has bytes.
    fn of(shape: &Bilinear, encrypted: Side) -> Self {
        let mut spans = [INT8; 2];
        spans[encrypted as usize] = Span::FULL;
        let plan = plan(shape, spans, RING);
        assert_eq!((plan.encrypted(), plan.layout.counts()), (encrypted, [1; 4]));
        let mut sampler = Sampler::new(Block::ZERO);
        let ring = Ring::new(plan.parameters, LaneKernel::fastest());
        let key = SecretKey::generate(ring, &mut sampler);
        let (public_key, workspace) = (Buffer::zeros(0), Workspace::new(plan.parameters.degree));
        let mut bench = Self { plan, key, public_key, sampler, workspace };
        bench.public_key = bench.encrypt(&[], &Places::default());
        bench
    }

    fn encrypt(&mut self, words: &[u64], places: &Places) -> Buffer {
        let mut message = Message::default();
        let mut ciphertext = Buffer::zeros(2 * self.plan.parameters.words());
        self.key.encrypt(
            (words, places),
            RING,
            &mut self.sampler,
            &mut self.workspace,
            &mut message,
        );
        expand(self.key.ring, message.reader(), &mut ciphertext).unwrap();
        ciphertext
    }

    /// Of equal inputs and equal weights, and the evaluator that made it.
    fn product(&mut self, input: u64, weight: u64) -> (Buffer, Evaluator<'_>) {
        let (plan, own) = (self.plan, self.plan.encrypted() as usize);
        let ciphertext = self.encrypt(&vec![input; plan.lens[own]], &plan.encrypted_places(0, 0));
        let mut evaluator = Evaluator::new(self.key.ring, &self.public_key, &mut self.sampler);
        let (weights, mut sum) =
            (vec![weight; plan.lens[1 - own]], Buffer::zeros(ciphertext.len()));
        let places = plan.plain_places(0, 0, 0);
        evaluator.add_products((&weights, &places), plan.load.plain_bits, &ciphertext, &mut sum);
        (sum, evaluator)
    }

    /// The reply, and the phases that the key finds in it.
    fn reply(&mut self, input: u64, weight: u64) -> (Message, Vec<u128>) {
        let (places, mut message) = (self.plan.result_places(0, 0), Message::default());
        let (mut sum, mut evaluator) = self.product(input, weight);
        evaluator.release(&mut sum, (&mut vec![0; places.len()], &places), RING, &mut message);
        let phases = self.key.phases(message.reader(), &places, RING, &mut self.workspace);
        let phases = phases.unwrap().to_vec();
        (message, phases)
    }

    /// The noise of each of `places`, at full precision and in units of 1 over the modulus.
    fn noise(&self, ciphertext: &mut [u64], places: &[usize]) -> Vec<f64> {
        let (ring, degree) = (self.key.ring, self.plan.parameters.degree);
        let keys = ring.fields().zip(self.key.residues.chunks(degree));
        for ((field, key), both) in keys.zip(ciphertext.chunks_mut(2 * degree)) {
            let (body, mask) = both.split_at_mut(degree);
            let negated = key.iter().map(|x| field.prime.product(*x, field.prime.value - 1));
            field.add_product(body, mask, &Vec::from_iter(negated));
        }
        ring.interpolate(ciphertext, &vec![0; degree]);
        let modulus: f64 = ring.fields().map(|field| field.prime.value as f64).product();
        let noise = |at: &usize| offset(ring.fraction(ciphertext, *at)) / two_to(RING) * modulus;
        places.iter().map(noise).collect()
    }
}

/// From the nearest plaintext, in steps of one.
fn offset(phase: u128) -> f64 {
    (phase << RING) as i128 as f64 / two_to(128)
}

fn mean_square(values: &[f64]) -> f64 {
    values.iter().map(|value| value * value).sum::<f64>() / values.len() as f64
}

/// Whether each bit is set in about half of `numbers`.
fn looks_uniform(numbers: &[u64], bits: usize) -> bool {
    let (len, ones) = (numbers.len() as f64, |bit| numbers.iter().map(move |x| x >> bit & 1));
    (0..bits).all(|bit| (ones(bit).sum::<u64>() as f64 - len / 2.0).abs() < 2.5 * len.sqrt())
}

#[test]
fn keys_and_errors_have_the_standards_distributions() {
    let mut bench = Bench::new([1, 64, 1, 64]);
    let (ring, all) = (bench.key.ring, Vec::from_iter(0..4096));
    let (field, mut key) = (ring.fields().next().unwrap(), bench.key.residues[..4096].to_vec());
    field.inverse(&mut key, field.prime.inverse(4096));
    let counts = [field.prime.value - 1, 0, 1].map(|x| key.iter().filter(|y| **y == x).count());
    assert!(counts.iter().sum::<usize>() == 4096 && counts.iter().all(|n| n.abs_diff(1365) < 120));

    let [mut first, second] = [(); 2].map(|()| bench.encrypt(&[], &Places::default()));
    let masks = [&first[4096..8192], &second[4096..8192]];
    assert!(masks[0] != masks[1] && looks_uniform(masks[0], ring.parameters.prime_bits));
    assert!((mean_square(&bench.noise(&mut first, &all)) - 10.5).abs() < 1.0);
}

#[test]
fn the_bound_on_noise_is_tight_for_the_worst_factors() {
    let mut bench = Bench::new([1, 4, 1024, 1]);
    let bound = bench.plan.parameters.noise_variance(bench.plan.load);
    let mut places = Vec::new();
    bench.plan.result_places(0, 0).for_each(|position, _| places.push(position));
    // Under plain rounding, the second input would have an error of a half in every coefficient.
    // The second weight is outside its span.
    for (input, weight) in [(u64::MAX, -128i64 as u64), (1 << (RING - 1), 0x7f_ff80)] {
        let mut noise = Vec::new();
        for _ in 0..200 {
            let (mut sum, _) = bench.product(input, weight);
            noise.extend(bench.noise(&mut sum, &places));
        }
        let ratio = mean_square(&noise) / bound;
        assert!((0.75..1.2).contains(&ratio), "{ratio}");
    }
}

/// Every plain coefficient adds noise to every result, also one of another filter or another patch.
#[test]
fn the_bound_on_noise_holds_for_convolutions_whichever_factor_is_encrypted() {
    // A stride leaves gaps among the coefficients, which the bound counts too.
    for (shape, least) in [(layer(3, 16, [8, 3, 1]), 0.75), (layer(3, 8, [11, 3, 2]), 0.4)] {
        for encrypted in [Side::Right, Side::Left] {
            let (mut bench, mut places) = (Bench::of(&shape, encrypted), Vec::new());
            bench.plan.result_places(0, 0).for_each(|position, _| places.push(position));
            let mut noise = Vec::new();
            for _ in 0..100 {
                let (mut sum, _) = bench.product(u64::MAX, -128i64 as u64);
                noise.extend(bench.noise(&mut sum, &places));
            }
            let ratio = mean_square(&noise) / bench.plan.parameters.noise_variance(bench.plan.load);
            assert!((least..1.25).contains(&ratio), "{encrypted:?}: {ratio}");
        }
    }
}

#[test]
fn the_encryption_of_zero_is_fresh_and_has_the_noise_that_is_allowed_for() {
    let mut bench = Bench::new([1, 64, 1, 64]);
    let (mut sum, mut evaluator) = bench.product(1, 0);
    evaluator.rerandomise(&mut sum);
    // Back to the evaluations.
    let ring = bench.key.ring;
    for (field, both) in ring.fields().zip(sum.chunks_mut(8192)) {
        let others =
            ring.fields().map(|other| other.prime.value).filter(|p| *p != field.prime.value);
        let factor = others.fold(1, |all, prime| field.prime.product(all, prime));
        both.iter_mut().for_each(|x| *x = field.prime.product(*x, factor));
        both.chunks_mut(4096).for_each(|values| field.forward(values));
    }
    let load = crate::parameters::Load { terms: 0.0, ..bench.plan.load };
    let noise = bench.noise(&mut sum, &Vec::from_iter(0..4096));
    let ratio = mean_square(&noise) / ring.parameters.noise_variance(load);
    assert!((0.85..1.15).contains(&ratio), "{ratio}");

    let masks = [(); 2].map(|()| {
        let (message, _) = bench.reply(1, 0);
        let mut reader = message.reader();
        Vec::from_iter((0..4096).map(|_| reader.take(RING + MASK_SPARE_BITS)))
    });
    assert!(masks[0] != masks[1] && looks_uniform(&masks[0], RING + MASK_SPARE_BITS));
}

#[test]
fn shares_are_uniform_and_noise_is_alike_for_zero_and_the_largest_weights() {
    let mut bench = Bench::new([1, 64, 1, 64]);
    let flood = 3.0 / 12.0 / two_to(2 * FLOOD_GAP);
    let rounding =
        1.0 / 12.0 / two_to(2 * BODY_SPARE_BITS) + 4096.0 / 18.0 / two_to(2 * MASK_SPARE_BITS);
    let sorted = [0, -128i64 as u64].map(|weight| {
        let phases = Vec::from_iter((0..4).flat_map(|_| bench.reply(u64::MAX, weight).1));
        assert!(looks_uniform(
            &Vec::from_iter(phases.iter().map(|x| round(*x, RING) as u64)),
            RING
        ));
        let mut noise = Vec::from_iter(phases.into_iter().map(offset));
        assert!((mean_square(&noise) / (flood + rounding) - 1.0).abs() < 0.05);
        noise.sort_by(f64::total_cmp);
        noise
    });
    // Kolmogorov and Smirnov's test, at a level of 10^-4.
    let rank = |value: &f64| sorted[1].partition_point(|other| other < value);
    let gap = sorted[0].iter().enumerate().map(|(own, value)| own.abs_diff(rank(value))).max();
    assert!((gap.unwrap() as f64) < 2.23 * (2.0 * sorted[0].len() as f64).sqrt());
}

#[test]
fn a_reply_holds_the_results_and_nothing_else_of_the_body() {
    let (message, phases) = Bench::new([1, 4, 512, 2]).reply(1, 1);
    assert_eq!(phases.len(), 8);
    assert_eq!(8 * message.bytes().len(), 4096 * (RING + 10) + 8 * (RING + 3));
}

#[test]
fn plans_count_every_term_and_every_release() {
    let shapes =
        [Bilinear::matrix([3, 50, 700, 9]), layer(8, 40, [12, 3, 1]), layer(4, 9, [70, 5, 2])];
    for shape in shapes {
        for spans in [[INT8, Span::FULL], [Span::FULL, INT8]] {
            for memory in [1 << 19, 64 << 20] {
                let (plan, mut released) = (plan_within(&shape, spans, 48, memory), 0);
                for piece in plan.pieces() {
                    let held = piece.lines.len() * piece.steps.len() + plan.sums;
                    assert!(held == 2 || held * 16 * plan.parameters.words() <= memory);
                    for run in plan.runs(&piece) {
                        for block in run.blocks.clone() {
                            let terms =
                                |step| plan.plain_places(run.lines.start, step, block).len();
                            let terms: usize = piece.steps.clone().map(terms).sum();
                            assert!(terms as f64 <= plan.load.terms);
                        }
                        released += plan.replies(run).map(|places| places.len()).sum::<usize>();
                    }
                }
                assert_eq!(released as f64, plan.load.released);
                let shift = plan.parameters.noise_variance(plan.load).sqrt();
                let width = two_to(plan.parameters.primes * plan.parameters.prime_bits - 48 - 3);
                assert!((3.0 * released as f64).sqrt() * shift / width <= 1.0 / two_to(40));
            }
        }
    }
}
