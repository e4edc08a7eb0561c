//! 128 random OTs on Ristretto, against a cheating peer: Masny and Rindal, "Endemic Oblivious Transfer" (2019), with one
//! sender's point for the batch. The index in the key derivation is what makes that sound
//! (McQuoid, Rosulek and Roy, "Batching Base Oblivious Transfers", 2021).
//!
//! Each side speaks once, when it is made, and neither waits for the other to do so.
//!
//! Deviation: masks and shared points are doubled. That permutes the group, so each keeps its
//! distribution, and a batch of doubles is encoded with one inversion in place of a root for each.

pub(crate) mod semi_honest;

use std::array::from_fn;

use hushgate_crypto::Block;
use hushgate_crypto::group::{self, Encoded, Point, PointTable, Scalar};
use hushgate_net::{Channel, Result};
use subtle::{Choice, ConditionallySelectable};
use zeroize::Zeroizing;

use crate::direction::Id;
use crate::pinned::{Pinned, pin};

/// The number of OTs: one for each bit of a block.
pub(crate) const COUNT: usize = 128;

/// The pairs that the receiver makes and sends together, so that the sender can start early.
const BATCH: usize = 16;

const BAD_POINT: &str = "it sent an invalid point in base OT";

/// The receiver's `R_0` and `R_1` for each OT.
type Pairs = [[Encoded; 2]; COUNT];

/// Both keys of each OT.
pub(crate) type BothKeys = Zeroizing<[[Block; 2]; COUNT]>;
/// The key of each OT that its choice picks.
pub(crate) type ChosenKeys = Pinned<[Block; COUNT]>;

/// The side that gets both keys.
pub(crate) struct Sender {
    secret: Pinned<Scalar>,
    offer: Encoded,
}

impl Sender {
    pub(crate) fn start(channel: &mut Channel) -> Result<Self> {
        let secret = Box::new(group::random_scalar());
        let offer = group::encode(&Point::mul_base(&secret));
        channel.send(&offer)?;
        Ok(Self { secret, offer })
    }

    pub(crate) fn finish(self, channel: &mut Channel, id: &Id) -> Result<BothKeys> {
        let mut pairs: Pairs = [[[0; 32]; 2]; COUNT];
        let mut shared = Zeroizing::new(Vec::with_capacity(2 * COUNT));
        for (index, pair) in pairs.iter_mut().enumerate() {
            channel.receive(pair.as_flattened_mut())?;
            for side in 0..2 {
                let half = half_mask(id, index, side as u8, &pair[1 - side]);
                shared.push((decode(channel, &pair[side])? + half + half) * **self.secret);
            }
        }
        let shared = group::encode_doubles(&shared);
        Ok(Zeroizing::new(from_fn(|index| {
            let (pair, shared) = (&pairs[index], &shared[2 * index..]);
            from_fn(|side| key(id, index, side as u8, &self.offer, pair, &shared[side]))
        })))
    }
}

/// The side that chooses.
pub(crate) struct Receiver {
    choices: Pinned<Block>,
    /// Half of each `b`.
    halves: Vec<Zeroizing<Scalar>>,
    pairs: Box<Pairs>,
}

impl Receiver {
    /// Bit `i` of `choices` picks in OT `i`.
    pub(crate) fn start(channel: &mut Channel, id: &Id, choices: Block) -> Result<Self> {
        let halves: Vec<Zeroizing<Scalar>> = (0..COUNT).map(|_| group::random_scalar()).collect();
        let mut pairs = Box::new([[[0; 32]; 2]; COUNT]);
        for (first, pairs) in (0..).step_by(BATCH).zip(pairs.chunks_mut(BATCH)) {
            // Either point of a pair, in the order of its making, would show the choice.
            let others = Zeroizing::new([(); BATCH].map(|()| group::random_point()));
            let others = group::encode_doubles(&*others);
            let chosen = Zeroizing::new(from_fn::<_, BATCH, _>(|offset| {
                let index = first + offset;
                let mask = half_mask(id, index, choices.bit(index), &others[offset]);
                Point::mul_base(&halves[index]) - mask
            }));
            let chosen = group::encode_doubles(&*chosen);
            for (offset, pair) in pairs.iter_mut().enumerate() {
                *pair = [chosen[offset], others[offset]];
                let ([left, right], choice) = (pair, Choice::from(choices.bit(first + offset)));
                for (left, right) in left.iter_mut().zip(right) {
                    u8::conditional_swap(left, right, choice);
                }
            }
            channel.send(pairs.as_flattened().as_flattened())?;
            channel.flush()?;
        }
        Ok(Self { choices: pin(choices), halves, pairs })
    }

    pub(crate) fn finish(self, channel: &mut Channel, id: &Id) -> Result<ChosenKeys> {
        let offer = channel.receive_array()?;
        let point = decode(channel, &offer)?;
        let table = PointTable::create(&(point + point));
        let shared =
            Zeroizing::new(Vec::from_iter(self.halves.iter().map(|half| &table * &**half)));
        let shared = group::encode_doubles(&shared);
        Ok(pin(from_fn(|index| {
            key(id, index, self.choices.bit(index), &offer, &self.pairs[index], &shared[index])
        })))
    }
}

/// The sender's whole part, on a channel with only one direction.
pub(crate) fn send(channel: &mut Channel) -> Result<BothKeys> {
    let id = &channel.id().to_owned();
    Sender::start(channel)?.finish(channel, id)
}

/// The receiver's whole part.
pub(crate) fn receive(channel: &mut Channel, choices: Block) -> Result<ChosenKeys> {
    let id = &channel.id().to_owned();
    Receiver::start(channel, id, choices)?.finish(channel, id)
}

fn decode(channel: &Channel, point: &Encoded) -> Result<Point> {
    group::decode(point).ok_or_else(|| channel.cheated(BAD_POINT))
}

fn instance(purpose: &str, session: &[u8; 32], index: usize, side: u8) -> blake3::Hasher {
    let mut hasher = blake3::Hasher::new_derive_key(purpose);
    hasher.update(session).update(&[index as u8, side]);
    hasher
}

fn half_mask(session: &[u8; 32], index: usize, side: u8, other: &Encoded) -> Point {
    group::hash_to_point(instance("hushgate base OT mask", session, index, side).update(other))
}

/// `doubled` is twice the shared point.
fn key(
    session: &[u8; 32],
    index: usize,
    side: u8,
    offer: &Encoded,
    pair: &[Encoded; 2],
    doubled: &Encoded,
) -> Block {
    let mut hasher = instance("hushgate base OT key", session, index, side);
    hasher.update(offer).update(pair.as_flattened()).update(doubled);
    bytemuck::pod_read_unaligned(&hasher.finalize().as_bytes()[..size_of::<Block>()])
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use hushgate_net::Error;
    use hushgate_net::testing::run_pair;

    use super::*;
    use crate::model;

    #[test]
    fn the_receiver_gets_the_chosen_key_and_not_the_other() {
        let choices = hushgate_crypto::random_block();
        let (both, chosen) =
            run_pair(|c| send(c).unwrap(), |c| (receive(c, choices).unwrap(), c.traffic()));
        for index in 0..COUNT {
            let choice = usize::from(choices.bit(index));
            assert_eq!(chosen.0[index].to_bytes(), both[index][choice].to_bytes());
            assert_ne!(chosen.0[index].to_bytes(), both[index][1 - choice].to_bytes());
        }
        assert_eq!(chosen.1.bytes_sent + chosen.1.bytes_received, 8224);
    }

    #[test]
    fn a_receiver_that_repeats_one_point_still_gets_256_different_keys() {
        let point = group::encode(&group::random_point());
        let (keys, ()) =
            run_pair(|c| send(c).unwrap(), |c| c.send(&point.repeat(2 * COUNT)).unwrap());
        let distinct: HashSet<_> = keys.as_flattened().iter().map(|key| key.to_bytes()).collect();
        assert_eq!(distinct.len(), 2 * COUNT);
    }

    /// The mask takes both too, so whole runs would give different keys even if this did not.
    #[test]
    fn the_key_derivation_alone_separates_sessions_indices_and_sides() {
        let points = [(); 4].map(|()| group::random_point());
        let [offer, first, second, doubled] = points.each_ref().map(group::encode);
        let mut keys = HashSet::new();
        for session in [[1; 32], [2; 32]] {
            for (index, side) in (0..COUNT).flat_map(|index| [(index, 0), (index, 1)]) {
                let key = key(&session, index, side, &offer, &[first, second], &doubled);
                assert!(keys.insert(key.to_bytes()));
                assert_eq!(model::number(key), model::key(&session, index, side.into(), points));
            }
        }
    }

    /// The identity has no inverse to batch. Any receiver reaches it with `b = 0`, and the other
    /// keys must not become known with it.
    #[test]
    fn a_shared_identity_spoils_no_other_encoding() {
        let points = [group::random_point(), Point::default(), group::random_point()];
        assert_eq!(*group::encode_doubles(&points), points.map(|p| group::encode(&(p + p))));
    }

    #[test]
    fn the_identity_and_non_canonical_points_are_refused_by_both_sides() {
        for bad in [[0; 32], [0xff; 32]] {
            let (sender, ()) = run_pair(send, |c| c.send(&bad.repeat(2 * COUNT)).unwrap());
            assert!(matches!(sender, Err(Error::Cheating { .. })));
            let cheat =
                |c: &mut Channel| c.send(&bad).and_then(|()| c.receive_array::<8192>()).unwrap();
            let (receiver, _) = run_pair(|c| receive(c, Block::ZERO), cheat);
            assert!(matches!(receiver, Err(Error::Cheating { .. })));
        }
    }
}
