//! The cases that need no peer, and two leaks that the check must find.

use std::hint::black_box;

use hushgate_crypto::equality::Offer;
use hushgate_crypto::field::{add_multiples, add_products, inner_product, invert};
use hushgate_crypto::hash::HashSeed;
use hushgate_crypto::{Block, Delta, Kernel, ShortHashes, random_block};

use crate::parties::{assert_tracked, secrets};

pub(crate) fn leak_by_branch(_: Kernel) {
    if Delta::random().expose().bit(77) == 1 {
        std::thread::yield_now();
    }
}

pub(crate) fn leak_by_address(kernel: Kernel) {
    let mut blocks = secrets::<Block>(1);
    HashSeed::new(Block::ZERO).hash(kernel, 0, &mut blocks);
    black_box(black_box(&[0u8; 256])[usize::from(blocks[0].to_bytes()[5])]);
}

pub(crate) fn hash(kernel: Kernel) {
    let mut blocks = secrets::<Block>(2051);
    HashSeed::new(random_block()).hash(kernel, 5, &mut blocks);
    assert_tracked(&blocks);
    let mut hashes = ShortHashes::keyed(kernel, &[0; 32]);
    blocks[..3].iter().for_each(|block| hashes.push(&block.to_bytes()));
    hashes.drain().for_each(|hash| assert_tracked(&hash));
}

pub(crate) fn field(kernel: Kernel) {
    let [mut sums, x, y] = [(); 3].map(|()| secrets::<Block>(67));
    add_products(kernel, &mut sums, &x, &y);
    add_multiples(kernel, &mut sums, x[0], &y);
    assert_tracked(&[invert(kernel, inner_product(kernel, &sums, &x))]);
}

pub(crate) fn equality(_: Kernel) {
    let offers = [(); 2].map(|()| Offer::new(&[0; 32], &secrets(1)[0]));
    let theirs = *offers[1].message();
    let [ours, _] = offers;
    let confirmation = ours.confirm(&theirs).expect("the point is valid");
    assert_tracked(confirmation.message());
    assert!(!confirmation.equal(&[0; 32]));
}
