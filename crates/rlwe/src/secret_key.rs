//! The party that encrypts: BFV under a secret key (Fan and Vercauteren, ePrint 2012/144).
//!
//! A ciphertext is a body and a mask. Its phase, `body - mask * key`, is `q m / 2^ring` plus noise.

use hushgate_crypto::tracking;
use hushgate_net::Fault;
use zeroize::Zeroizing;

use crate::buffer::{Buffer, sign_extend};
use crate::layout::Places;
use crate::parameters::{BODY_SPARE_BITS, MASK_SPARE_BITS, limbs};
use crate::prime::power;
use crate::ring::Ring;
use crate::sampler::Sampler;
use crate::wire::{Message, Reader};

/// The evaluations of a ternary polynomial.
pub(crate) struct SecretKey {
    pub ring: Ring,
    pub residues: Buffer,
    /// In [`Ring::wide_field`].
    wide: Buffer,
}

/// The room in which a [`SecretKey`] works.
pub(crate) struct Workspace {
    polynomials: [Buffer; 5],
    phases: Zeroizing<Box<[u128]>>,
}

impl Workspace {
    pub fn new(degree: usize) -> Self {
        let phases = Zeroizing::new(vec![0; degree].into());
        Self { polynomials: [(); 5].map(|()| Buffer::zeros(degree)), phases }
    }
}

impl SecretKey {
    pub fn generate(ring: Ring, sampler: &mut Sampler) -> Self {
        let degree = ring.parameters.degree;
        let [mut key, mut wide, mut residues] =
            [degree, degree, ring.parameters.words()].map(Buffer::zeros);
        sampler.ternary(&mut key);
        let all = ring.fields().zip(residues.chunks_exact_mut(degree));
        for (field, values) in all.chain([(ring.wide_field(), &mut *wide)]) {
            field.lift(values, &key, 0);
            field.forward(values);
        }
        Self { ring, residues, wide }
    }

    /// Encrypts `words` modulo `2^bits`. With no places, that makes a public key. The message is the
    /// seed of the mask, and the body's evaluations.
    pub fn encrypt(
        &self,
        (words, places): (&[u64], &Places),
        bits: usize,
        sampler: &mut Sampler,
        workspace: &mut Workspace,
        message: &mut Message,
    ) {
        let (parameters, modulus) = (self.ring.parameters, self.ring.low_word());
        let [low, high, error, body, mask] = workspace.polynomials.each_mut().map(|x| &mut **x);
        // With a uniform u below t = 2^bits, floor((q m + u) / t) is q m / t on average, so the
        // errors of rounding cannot add up. Modulo q it is (u - (q m + u) mod t) / t.
        sampler.uniform(&mut error[..places.len().next_multiple_of(2)]);
        low.fill(0);
        high.fill(0);
        let (below, mut next) = (u64::MAX >> (64 - bits), 0);
        places.for_each(|position, index| {
            let dither = error[next] & below;
            let rest = modulus.wrapping_mul(words[index]).wrapping_add(dither) & below;
            low[position] = (dither & 0xffff_ffff).wrapping_sub(rest & 0xffff_ffff);
            high[position] = (dither >> 32).wrapping_sub(rest >> 32);
            next += 1;
        });
        sampler.errors(error);

        let (seed, mut writer) =
            (tracking::public(sampler.seed()), message.writer(parameters.ciphertext_bytes()));
        seed.to_bytes().into_iter().for_each(|byte| writer.put(byte.into(), 8));
        let mut public = Sampler::new(seed);
        for (field, key) in self.ring.fields().zip(self.residues.chunks_exact(parameters.degree)) {
            let prime = field.prime.value;
            let over_two_to = |exponent: usize| power(prime.div_ceil(2), exponent as u64, prime);
            field.lift(body, error, 0);
            field.add_scaled(body, low, over_two_to(bits));
            if bits > 32 {
                field.add_scaled(body, high, over_two_to(bits - 32));
            }
            field.forward(body);
            public.public_residues(mask, prime);
            field.add_product(body, mask, key);
            body.iter().for_each(|residue| writer.put(*residue, parameters.prime_bits));
        }
    }

    /// The phases of a reply's results in the order of `places`, in units of 2^-128 of the modulus.
    pub fn phases<'a>(
        &self,
        mut reply: Reader<'_>,
        places: &Places,
        bits: usize,
        workspace: &'a mut Workspace,
    ) -> Result<&'a [u128], Fault> {
        let [limb, values, product, ..] = workspace.polynomials.each_mut().map(|x| &mut **x);
        let (field, phases) = (self.ring.wide_field(), &mut workspace.phases[..places.len()]);
        let (prime, half) = (field.prime.value, field.prime.value / 2);
        phases.fill(0);
        for (lowest, width) in limbs(bits + MASK_SPARE_BITS) {
            limb.fill_with(|| sign_extend(reply.take(width), width));
            field.lift(values, limb, 0);
            field.forward(values);
            product.fill(0);
            field.add_product(product, values, &self.wide);
            field.inverse(product, field.prime.inverse(limb.len() as u64));
            // Half the prime, added here and taken off below, finds the sign without a branch.
            field.lift(values, product, half.wrapping_sub(prime));
            let (shift, mut next) = (128 - bits - MASK_SPARE_BITS + lowest, 0);
            places.for_each(|position, _| {
                let exact = u128::from(values[position]).wrapping_sub(half.into());
                phases[next] = phases[next].wrapping_sub(exact << shift);
                next += 1;
            });
        }
        for phase in phases.iter_mut() {
            for (lowest, width) in limbs(bits + BODY_SPARE_BITS) {
                let shift = 128 - bits - BODY_SPARE_BITS + lowest;
                *phase = phase.wrapping_add(u128::from(reply.take(width)) << shift);
            }
        }
        if !reply.ends_cleanly() {
            return Err(Fault::Malformed("an encrypted result has stray bits"));
        }
        Ok(phases)
    }
}

/// The nearest number of `bits` to a fraction in units of 2^-128.
#[inline]
pub(crate) fn round(fraction: u128, bits: usize) -> u128 {
    fraction.wrapping_add(1 << (127 - bits)) >> (128 - bits)
}
