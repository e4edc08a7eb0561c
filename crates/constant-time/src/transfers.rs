//! Base OT and all that extends it, with and without the checks against cheating.

use hushgate_crypto::{Block, Delta, Kernel};
use hushgate_ot::{Cots, Extension, Order, vole};

use crate::parties::{assert_tracked, play, tuning};

pub(crate) fn softspoken(kernel: Kernel) {
    correlate(kernel, false);
}

pub(crate) fn ferret(kernel: Kernel) {
    correlate(kernel, true);
}

pub(crate) fn vole(kernel: Kernel) {
    for (checked, len) in [(false, 10), (true, 1000)] {
        play(2, |mesh| match mesh.party {
            0 => vole::send(mesh.channel_to(1), kernel, checked, len)
                .map(|out| assert_tracked(&out.keys)),
            _ => vole::receive(mesh.channel_to(0), kernel, checked, len)
                .map(|out| assert_tracked(&out.macs)),
        });
    }
}

fn correlate(kernel: Kernel, slow_link: bool) {
    const ANNOUNCED: u64 = 1 << 18;
    for checked in [false, true] {
        let extension = Extension { slow_link, ..tuning(kernel).extension(checked) };
        assert_eq!(extension.is_silent(1, ANNOUNCED), slow_link);
        play(2, |mesh| {
            let (mut cots, mut blocks) =
                (Cots::new(extension, &Delta::random()), [Block::ZERO; 5000]);
            let (keys, macs) = blocks.split_at_mut(if mesh.party == 0 { 5000 } else { 0 });
            cots.expect(ANNOUNCED);
            cots.fill(mesh, &mut [Order { keys, macs }])?;
            assert_tracked(&blocks);
            Ok(())
        });
    }
}
