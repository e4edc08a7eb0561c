//! Parties on loopback, and their secrets.

use std::thread;
use std::time::Duration;

use bytemuck::Pod;
use hushgate_crypto::{Kernel, fill_random, tracking};
use hushgate_net::{Mesh, Patience, Result, Roster, Seat};
use hushgate_protocol::Tuning;

/// Valgrind runs one thread at a time, and that slowly.
pub(crate) const HOUR: Duration = Duration::from_secs(3600);

/// Runs `role` as each party, in a thread each. What a party receives counts as public, since it has
/// passed through the system. There is no TLS, in whose assembly memcheck sees secrets that are none.
pub(crate) fn play(parties: usize, role: impl Fn(&mut Mesh) -> Result<()> + Sync) {
    let patience = &Patience { wait: HOUR, timeout: HOUR, observer: None };
    let seats: Vec<_> = (0..parties).map(|_| Seat::open().expect("loopback has a port")).collect();
    let roster = Roster::of(seats.iter().map(Seat::card)).expect("they are few");
    let (roster, role) = (&roster.without_tls(), &role);
    thread::scope(|scope| {
        for (party, seat) in seats.into_iter().enumerate() {
            scope.spawn(move || {
                let mut mesh = seat.join(roster, party, patience).expect("the others come");
                tracking::conceal_randomness();
                role(&mut mesh).and_then(|()| mesh.flush()).expect("all are honest");
                mesh.close(None);
            });
        }
    });
}

pub(crate) fn tuning(kernel: Kernel) -> Tuning {
    Tuning { kernel, memory_bytes: 256_000_000, slow_link: false, saves_rounds: false }
}

pub(crate) fn secrets<T: Pod>(count: usize) -> Vec<T> {
    let mut values = vec![T::zeroed(); count];
    fill_random(bytemuck::cast_slice_mut(&mut values));
    values
}

pub(crate) fn secret_bits(count: usize) -> Vec<u8> {
    secrets::<u8>(count).into_iter().map(|byte| byte & 1).collect()
}

/// Were the marks lost on the way, a case would pass without having looked.
#[track_caller]
pub(crate) fn assert_tracked<T: Pod>(results: &[T]) {
    assert!(tracking::is_concealed(results), "the secrets were not followed to the result");
}
