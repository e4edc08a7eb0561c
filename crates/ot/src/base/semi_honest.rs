//! 128 random OTs between semi-honest parties, as 64 that choose one of four: Naor and Pinkas,
//! "Efficient Oblivious Transfer Protocols" (2001), with one sender's point for the batch. Assumes
//! CDH and a random oracle.
//!
//! With `C` a point whose logarithm nobody knows, and `d` a digit of two choices, the receiver sends
//! `B = b G + d C` and the sender `A = a G`. Key `j` comes from `a (B - j C)`, which is `b A` for
//! `j = d`, and otherwise differs from that by a multiple of `a C`.
//!
//! `B` is uniform whatever `d` is, so one message serves all senders. Each side then pays half a
//! product for an OT, where the endemic OT takes two, and two maps to the group.

use std::array::from_fn;
use std::sync::LazyLock;

use hushgate_crypto::Block;
use hushgate_crypto::group::{self, Encoded, Point, PointTable, Scalar};
use hushgate_net::{Channel, Result};
use subtle::{Choice, ConditionallySelectable};
use zeroize::Zeroizing;

use super::{BothKeys, COUNT, ChosenKeys, Sender, decode, instance};
use crate::direction::Id;
use crate::pinned::pin;

const DIGITS: usize = COUNT / 2;

/// `C`.
static OFFSET: LazyLock<Point> = LazyLock::new(|| {
    group::hash_to_point(&blake3::Hasher::new_derive_key("hushgate semi-honest base OT offset"))
});

/// The side that chooses, and makes the same choices with any number of senders.
pub(crate) struct Receiver {
    choices: Zeroizing<Block>,
    secrets: Vec<Zeroizing<Scalar>>,
    points: Vec<Encoded>,
}

impl Receiver {
    /// Bit `i` of `choices` picks in OT `i`.
    pub(crate) fn new(choices: Block) -> Self {
        let secrets: Vec<Zeroizing<Scalar>> = (0..DIGITS).map(|_| group::random_scalar()).collect();
        let point = |(digit, secret): (usize, &Zeroizing<Scalar>)| {
            let mut point = Point::mul_base(secret);
            for (bit, offset) in [*OFFSET, *OFFSET + *OFFSET].into_iter().enumerate() {
                let choice = Choice::from(choices.bit(2 * digit + bit));
                point = Point::conditional_select(&point, &(point + offset), choice);
            }
            group::encode(&point)
        };
        let points = secrets.iter().enumerate().map(point).collect();
        Self { choices: Zeroizing::new(choices), secrets, points }
    }

    pub(crate) fn start(&self, channel: &mut Channel) -> Result<()> {
        channel.send(self.points.as_flattened())
    }

    pub(crate) fn finish(&self, channel: &mut Channel, id: &Id) -> Result<ChosenKeys> {
        let offer = channel.receive_array()?;
        let table = PointTable::create(&decode(channel, &offer)?);
        let shared = Zeroizing::new(Vec::from_iter(self.secrets.iter().map(|b| &table * &**b)));
        let shared = group::encode_doubles(&shared);
        let mut chosen = pin([Block::ZERO; COUNT]);
        for (digit, chosen) in chosen.as_chunks_mut().0.iter_mut().enumerate() {
            let value = self.choices.bit(2 * digit) | self.choices.bit(2 * digit + 1) << 1;
            *chosen = keys(id, digit, value, &[offer, self.points[digit], shared[digit]]);
        }
        Ok(chosen)
    }
}

impl Sender {
    /// Like [`Sender::finish`], with this module's receiver. Its key in OT `i` is from the set that
    /// its choice in OT `i ^ 1` names, so the sender pads each message with both sets.
    pub(crate) fn finish_semi_honest(
        self,
        channel: &mut Channel,
        id: &Id,
    ) -> Result<[BothKeys; 2]> {
        let mut points = [[0; 32]; DIGITS];
        channel.receive(points.as_flattened_mut())?;
        let step = Zeroizing::new(*OFFSET * **self.secret);
        let mut shared = Zeroizing::new(Vec::with_capacity(4 * DIGITS));
        for point in &points {
            let product = decode(channel, point)? * **self.secret;
            shared.extend(std::iter::successors(Some(product), |last| Some(last - *step)).take(4));
        }
        let mut sets = from_fn(|_| Zeroizing::new([[Block::ZERO; 2]; COUNT]));
        for (index, shared) in group::encode_doubles(&shared).iter().enumerate() {
            let (digit, high, low) = (index / 4, index / 2 % 2, index % 2);
            [sets[high][2 * digit][low], sets[low][2 * digit + 1][high]] =
                keys(id, digit, index as u8 % 4, &[self.offer, points[digit], *shared]);
        }
        Ok(sets)
    }
}

/// The keys of a digit's two OTs. The points are `A`, `B` and twice the shared one.
fn keys(session: &[u8; 32], digit: usize, value: u8, points: &[Encoded; 3]) -> [Block; 2] {
    let mut hasher = instance("hushgate semi-honest base OT key", session, digit, value);
    bytemuck::cast(*hasher.update(points.as_flattened()).finalize().as_bytes())
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use hushgate_net::Error;
    use hushgate_net::testing::run_pair;

    use super::*;

    const ID: &Id = &[7; 32];

    fn all_keys(sets: &[BothKeys; 2]) -> impl Iterator<Item = [u8; 16]> {
        sets.iter().flat_map(|set| set.as_flattened()).map(|key| key.to_bytes())
    }

    fn send(channel: &mut Channel) -> Result<[BothKeys; 2]> {
        Sender::start(channel)?.finish_semi_honest(channel, ID)
    }

    #[test]
    fn one_receiver_gets_the_chosen_keys_of_each_sender_and_no_key_twice() {
        let choices = hushgate_crypto::random_block();
        let (receiver, mut seen) = (Receiver::new(choices), HashSet::new());
        for _ in 0..2 {
            let receive = |c: &mut Channel| receiver.start(c).and_then(|()| receiver.finish(c, ID));
            let (sets, chosen) = run_pair(|c| send(c).unwrap(), |c| receive(c).unwrap());
            for (index, key) in chosen.iter().enumerate() {
                let [set, side] = [index ^ 1, index].map(|bit| usize::from(choices.bit(bit)));
                assert_eq!(key.to_bytes(), sets[set][index][side].to_bytes());
            }
            assert!(all_keys(&sets).all(|key| seen.insert(key)));
        }
    }

    #[test]
    fn equal_choices_give_different_points() {
        for choices in [Block::ZERO, Block::from_halves(u64::MAX, u64::MAX)] {
            let points = [(); 2].map(|()| Receiver::new(choices).points).concat();
            assert_eq!(points.iter().collect::<HashSet<_>>().len(), 2 * DIGITS);
        }
    }

    /// `C` itself makes some shared points the identity, which has no inverse to batch.
    #[test]
    fn a_receiver_that_repeats_the_offset_still_gets_512_different_keys() {
        let message = group::encode(&OFFSET).repeat(DIGITS);
        let (keys, ()) = run_pair(|c| send(c).unwrap(), |c| c.send(&message).unwrap());
        assert_eq!(all_keys(&keys).collect::<HashSet<_>>().len(), 4 * COUNT);
    }

    #[test]
    fn the_identity_and_non_canonical_points_are_refused_by_both_sides() {
        let receiver = Receiver::new(Block::ZERO);
        for bad in [[0; 32], [0xff; 32]] {
            let (sent, ()) = run_pair(send, |c| c.send(&bad.repeat(DIGITS)).unwrap());
            assert!(matches!(sent, Err(Error::Cheating { .. })));
            let (received, ()) = run_pair(|c| receiver.finish(c, ID), |c| c.send(&bad).unwrap());
            assert!(matches!(received, Err(Error::Cheating { .. })));
        }
    }
}
