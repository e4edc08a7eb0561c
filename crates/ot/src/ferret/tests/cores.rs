//! Both sides in one thread, on base COTs from a dealer.

use std::collections::HashSet;

use bytemuck::{bytes_of, bytes_of_mut};
use hushgate_crypto::{Block, Delta, Kernel, random_block};

use super::{SESSION, TINY, assert_correlated, block, deal, draw, numbers};
use crate::ferret::setup::{Answer, Challenge, HEAD, Offer, Receiver, Sender};
use crate::ferret::trees::{Forest, stream};
use crate::ferret::{Instance, Parameters, Table};
use crate::model::number;

/// Changes to the three messages on their way.
#[derive(Default)]
struct Tampering<'a> {
    offer: Option<&'a dyn Fn(&mut Offer)>,
    challenge: Option<&'a dyn Fn(&mut Challenge)>,
    answer: Option<&'a dyn Fn(&mut Answer)>,
}

fn start_checked(
    set: Parameters,
    [keys, macs]: [Table; 2],
    delta: Block,
    tampering: Tampering<'_>,
) -> Result<[Instance; 2], &'static str> {
    let (sender, mut offer) = Sender::new(Kernel::fastest(), set, SESSION, keys, delta);
    tampering.offer.inspect(|change| change(&mut offer));
    let receiver = Receiver::new(Kernel::fastest(), set, SESSION, macs, &offer);
    let mut challenge = receiver.challenge();
    tampering.challenge.inspect(|change| change(&mut challenge));
    let (sending, mut answer) = sender.answer(&challenge);
    tampering.answer.inspect(|change| change(&mut answer));
    Ok([sending, receiver.anticipate().verify(&answer)?])
}

fn complaint(tampering: Tampering<'_>) -> &'static str {
    let delta = Delta::random().expose();
    let base = deal(TINY.base(), random_block(), delta);
    start_checked(TINY, base, delta, tampering).err().unwrap_or("none")
}

#[test]
fn the_sets_have_the_documented_sizes() {
    let outputs = Parameters::SETS.map(Parameters::outputs);
    assert_eq!(outputs, [870_400, 2_396_160, 6_225_920, 15_564_800]);
    assert_eq!(Parameters::SETS.map(Parameters::base), [97_348, 187_368, 361_248, 701_088]);
    let offers = Parameters::SETS.map(|set| Offer::blank(set).bytes().len());
    assert_eq!(offers, [244_848, 374_448, 535_088, 729_648]);
    assert_eq!([size_of::<Challenge>(), size_of::<Answer>()], [32, 64]);
}

#[test]
fn outputs_are_correlated_however_each_side_cuts_them_and_whatever_its_kernel() {
    let (delta, mut kernels) = (Delta::random().expose(), Kernel::available().iter().cycle());
    for set in [TINY, Parameters { stripes: 1, ..TINY }] {
        for (piece, &kernel) in [1, 3, 127, 128, 129, 1000].into_iter().zip(&mut kernels) {
            let [keys, macs] = deal(set.base(), block(3), delta);
            let (sender, offer) = Sender::new(Kernel::fastest(), set, SESSION, keys, delta);
            let mut receiving = Receiver::new(kernel, set, SESSION, macs, &offer).unchecked();
            let mut macs = vec![Block::ZERO; set.outputs()];
            macs.chunks_mut(piece).for_each(|macs| receiving.draw(macs));
            assert_correlated(&draw(&mut sender.unchecked(), set.outputs()), &macs, delta);
            assert_eq!(receiving.remaining(), 0);
        }
    }
}

#[test]
fn the_smallest_real_set_gives_distinct_keys_and_balanced_choices() {
    let (set, delta) = (Parameters::SETS[0], Delta::random().expose());
    let base = deal(set.base(), block(4), delta);
    let mut seen: HashSet<_> = numbers(&base[0]).into_iter().collect();
    let instances = start_checked(set, base, delta, Tampering::default()).unwrap();
    let [keys, macs] = instances.map(|mut instance| draw(&mut instance, set.outputs()));
    assert_correlated(&keys, &macs, delta);
    assert!(keys.iter().all(|key| seen.insert(number(*key))));
    // Seven standard deviations.
    let ones = macs.iter().filter(|mac| mac.lsb() == 1).count();
    assert!(ones.abs_diff(set.outputs() / 2) < 3300, "{ones}");
}

/// With all choices of LPN's secret clear, the outputs' choices are the noise.
#[test]
fn each_tree_has_one_noisy_position_and_it_is_uniform() {
    let set = Parameters { runs: 6400, depth: 6, ..TINY };
    let delta = Delta::random().expose();
    let [keys, mut macs] = deal(set.base(), block(5), delta);
    macs[..set.secret()].copy_from_slice(&keys[..set.secret()]);
    let [_, mut receiving] = start_checked(set, [keys, macs], delta, Tampering::default()).unwrap();
    let mut counts = [0.0f64; 64];
    for run in draw(&mut receiving, set.outputs()).chunks(64) {
        let noisy: Vec<_> = (0..64).filter(|leaf| run[*leaf].lsb() == 1).collect();
        assert_eq!(noisy.len(), 1);
        counts[noisy[0]] += 1.0;
    }
    // With 63 degrees of freedom, one sample in a thousand exceeds 103.
    let chi_squared: f64 = counts.iter().map(|count| (count - 100.0).powi(2) / 100.0).sum();
    assert!(chi_squared < 103.0, "{chi_squared}");
}

#[test]
fn a_false_correction_is_caught_at_every_level_of_every_tree() {
    assert_eq!(complaint(Tampering::default()), "none");
    for level in 0..TINY.levels() {
        let change = |offer: &mut Offer| offer.0[HEAD + level] ^= block(2 << (level % 127));
        let complaint = complaint(Tampering { offer: Some(&change), ..Default::default() });
        assert!(complaint.contains("inconsistent"), "{level}: {complaint}");
    }
}

/// The two errors would cancel if the trees shared their coefficients: both have the same path.
#[test]
fn equal_errors_in_two_trees_do_not_cancel() {
    let delta = Delta::random().expose();
    let mut base = deal(TINY.base(), block(6), delta);
    for table in &mut base {
        table.copy_within(TINY.secret()..TINY.secret() + TINY.depth, TINY.secret() + TINY.depth);
    }
    let change = |offer: &mut Offer| {
        (1..=2).for_each(|tree| offer.0[HEAD + tree * TINY.depth - 1] ^= block(2));
    };
    let tampering = Tampering { offer: Some(&change), ..Default::default() };
    assert!(start_checked(TINY, base, delta, tampering).is_err());
}

#[test]
fn a_change_to_any_other_byte_is_caught() {
    for byte in 0..16 * HEAD {
        let change = |offer: &mut Offer| offer.bytes()[byte] ^= 1;
        let complaint = complaint(Tampering { offer: Some(&change), ..Default::default() });
        assert!(complaint.contains(if byte < 16 { "inconsistent" } else { "committed" }));
    }
    for byte in 0..size_of::<Challenge>() {
        let change = |challenge: &mut Challenge| bytes_of_mut(challenge)[byte] ^= 1;
        let complaint = complaint(Tampering { challenge: Some(&change), ..Default::default() });
        assert!(complaint.contains("inconsistent"));
    }
    for byte in 0..size_of::<Answer>() {
        let change = |answer: &mut Answer| bytes_of_mut(answer)[byte] ^= 1;
        let complaint = complaint(Tampering { answer: Some(&change), ..Default::default() });
        assert!(complaint.contains(if byte < 32 { "committed" } else { "inconsistent" }));
    }
}

/// With `phi` off by one, the sender's sum is the receiver's plus `Delta`.
#[test]
fn a_false_phi_gets_only_a_hash() {
    let (kernel, delta) = (Kernel::fastest(), Delta::random().expose());
    let [keys, macs] = deal(TINY.base(), block(7), delta);
    let (sender, offer) = Sender::new(kernel, TINY, SESSION, keys, delta);
    let mut receiver = Receiver::new(kernel, TINY, SESSION, macs, &offer);
    let mut challenge = receiver.challenge();
    challenge.phi ^= block(1);
    let (_, answer) = sender.answer(&challenge);
    let sum = receiver.context.sum(&mut receiver.material, challenge.coin) ^ delta;
    let mut hasher = blake3::Hasher::new_derive_key("hushgate Ferret check");
    hasher.update(SESSION).update(&offer.0[0].to_bytes()).update(&sum.to_bytes());
    assert_eq!(hasher.finalize(), answer.digest);
    assert!(bytes_of(&answer).windows(16).all(|bytes| bytes != sum.to_bytes()));
}

/// Unmasked, `phi` would be an equation about the noise.
#[test]
fn phi_is_masked_by_the_choices_of_the_last_base_cots() {
    let (kernel, delta) = (Kernel::fastest(), Delta::random().expose());
    let [keys, macs] = deal(TINY.base(), block(8), delta);
    let (_, offer) = Sender::new(kernel, TINY, SESSION, keys, delta);
    let mut receiver = Receiver::new(kernel, TINY, SESSION, macs, &offer);
    for bit in 0..128 {
        let before = receiver.challenge().phi;
        receiver.material.base[TINY.secret() + TINY.levels() + bit] ^= delta;
        assert_eq!(number(receiver.challenge().phi ^ before), 1 << bit);
    }
}

/// The choices depend on the base COTs and the code alone.
#[test]
fn the_same_base_cots_get_new_trees_and_a_new_code() {
    let (kernel, delta) = (Kernel::fastest(), Delta::random().expose());
    let run = |checked: bool| {
        let [keys, macs] = deal(TINY.base(), block(9), delta);
        let (sender, offer) = Sender::new(kernel, TINY, SESSION, keys, delta);
        let receiver = Receiver::new(kernel, TINY, SESSION, macs, &offer);
        let mut instance = if checked {
            let (_, answer) = sender.answer(&receiver.challenge());
            receiver.anticipate().verify(&answer).unwrap()
        } else {
            receiver.unchecked()
        };
        (
            numbers(&offer.0),
            draw(&mut instance, 128).iter().map(|mac| mac.lsb()).collect::<Vec<_>>(),
        )
    };
    for checked in [false, true] {
        let (first, second) = (run(checked), run(checked));
        assert!(first.0.iter().zip(&second.0).all(|(first, second)| first != second));
        assert_ne!(first.1, second.1);
    }
}

/// A sender that knew the coin could fit false corrections to the coefficients.
#[test]
fn the_same_offer_gets_a_new_coin() {
    let (kernel, delta) = (Kernel::fastest(), Delta::random().expose());
    let (_, offer) = Sender::new(kernel, TINY, SESSION, Table::new(TINY.base()).unwrap(), delta);
    let [first, second] = deal(TINY.base(), block(11), Block::ZERO)
        .map(|macs| number(Receiver::new(kernel, TINY, SESSION, macs, &offer).challenge().coin));
    assert_ne!(first, second);
}

#[test]
fn the_same_salt_and_delta_get_new_roots() {
    let (mut roots, leaves) = (HashSet::new(), &mut vec![Block::ZERO; TINY.leaves()]);
    for _ in 0..2 {
        let forest = Forest::plant(Kernel::fastest(), TINY, block(12), block(13));
        for tree in 0..TINY.runs {
            let root = &mut [Block::ZERO];
            forest.grow_and_correct(tree, leaves, root);
            assert!(roots.insert(number(root[0])));
        }
    }
}

/// Bit 0 is the one that the leaves drop.
#[test]
fn trees_under_another_delta_are_caught_whichever_the_answer_uses() {
    let (kernel, delta) = (Kernel::fastest(), Delta::random().expose());
    for other in [delta, delta.with_lsb(0), delta ^ block(2), delta ^ block(1 << 127), block(0)] {
        for answering in [delta, other] {
            let [keys, macs] = deal(TINY.base(), block(14), delta);
            let (mut sender, offer) = Sender::new(kernel, TINY, SESSION, keys, other);
            let receiver = Receiver::new(kernel, TINY, SESSION, macs, &offer);
            **sender.delta = answering;
            let (_, answer) = sender.answer(&receiver.challenge());
            let passes = receiver.anticipate().verify(&answer).is_ok();
            assert_eq!(passes, number(other) == number(delta));
        }
    }
}

/// Otherwise a sender could steer the choices, or learn the noise from how they change.
#[test]
fn no_corrections_change_the_choices() {
    let delta = Delta::random().expose();
    let choices = |kernel, corrections: &[Block]| {
        let ([_, macs], mut offer) = (deal(TINY.base(), block(15), delta), Offer::blank(TINY));
        offer.0[HEAD..].copy_from_slice(corrections);
        let mut instance = Receiver::new(kernel, TINY, SESSION, macs, &offer).unchecked();
        Vec::from_iter(draw(&mut instance, TINY.outputs()).iter().map(|mac| mac.lsb()))
    };
    let [zeros, ones] = [0, u128::MAX].map(|value| vec![block(value); TINY.levels()]);
    let expected = choices(Kernel::fastest(), &zeros);
    for &kernel in Kernel::available() {
        assert_eq!(choices(kernel, &ones), expected);
        assert_eq!(choices(kernel, &stream(block(16), TINY.levels())), expected);
    }
}
