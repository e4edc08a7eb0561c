//! Every operation on arithmetic shares, and products by encryption.

use hushgate_circuit::{Bilinear, IntType, Window};
use hushgate_crypto::Kernel;
use hushgate_crypto::simd::lanes::LaneKernel;
use hushgate_net::{Link, Prices};
use hushgate_protocol::Gmw;
use hushgate_protocol::arithmetic::{Factor, Format, Holder, Method};
use hushgate_rlwe::{Peer, Plan, Side, Span};

use crate::parties::{assert_tracked, play, secret_bits, secrets, tuning};

const LEN: usize = 75;

fn shapes() -> [Bilinear; 3] {
    let window = Window { images: 1, channels: 2, image: [6; 2], kernel: [3; 2], stride: [1; 2] };
    [Bilinear::matrix([1, 3, 5, 7]), Bilinear::elementwise(11), Bilinear::convolution(1, 3, window)]
}

pub(crate) fn arithmetic(kernel: Kernel) {
    for parties in [2, 3] {
        play(parties, |mesh| {
            let mut gmw = Gmw::new(tuning(kernel));
            let mut shares = gmw.arithmetic(Prices::new(Link::IDEAL, false));
            let (words, bits) = (secrets::<u64>(LEN), secret_bits(LEN));
            for shape in shapes() {
                let words = [0, 1].map(|side| secrets::<u64>(shape.lens()[side]));
                let factors =
                    words.each_ref().map(|words| Factor { words, holder: Holder::All, id: None });
                assert_tracked(&shares.product(mesh, &shape, factors, 37, Method::Transfers)?);
            }
            assert_tracked(&shares.select(mesh, &bits, &words, 32)?);
            assert_tracked(&shares.from_bits(mesh, &bits, IntType::signed(5), 32)?);
            if parties == 2 {
                assert_tracked(&shares.is_negative(mesh, &words, 32)?);
                assert_tracked(&shares.is_zero(mesh, &words, 64)?);
                for live in [31, 32].map(IntType::signed) {
                    assert_tracked(&shares.shift_right(
                        mesh,
                        &words,
                        Format { ring: 32, live },
                        12,
                        40,
                    )?);
                }
            }
            shares.reveal(mesh, &words, 32, (0..parties).collect()).map(drop)
        });
    }
}

pub(crate) fn encryption(kernel: LaneKernel) {
    play(2, |mesh| {
        let (mut peer, party) = (Peer::new(kernel), mesh.party);
        for (shape, ring) in shapes().iter().zip([64, 16, 32]) {
            let prices = Prices::new(Link::IDEAL, true);
            let plan =
                Plan::new(shape, [Span::FULL; 2], ring, 1 << 26, prices).expect("it is small");
            let (words, mut sums) = (secrets(shape.lens()[party]), vec![0; shape.lens()[2]]);
            let side = [Side::Left, Side::Right][party];
            peer.add_product(mesh.channel_to(1 - party), &plan, side, &words, &mut sums)?;
            assert_tracked(&sums);
        }
        Ok(())
    });
}
