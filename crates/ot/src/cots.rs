//! One party's source of random correlated OTs.

use hushgate_crypto::{Block, Delta, Kernel};
use hushgate_net::{Error, Mesh, Result};
use zeroize::{Zeroize, Zeroizing};

use crate::ferret::Supply;

/// How OTs are to be made.
#[derive(Clone, Copy, Debug)]
pub struct Extension {
    /// The instruction set.
    pub kernel: Kernel,
    /// Whether peers may cheat.
    pub checked: bool,
    /// Whether bytes cost more than computing.
    pub slow_link: bool,
    /// The budget for all peers and directions together.
    pub memory_bytes: usize,
}

/// What to make with one peer, whose order mirrors this one.
pub struct Order<'a> {
    /// `K`, under this party's `Delta`. Bit 0 is clear.
    pub keys: &'a mut [Block],
    /// `K ^ c * Delta` under the peer's `Delta`, for a random `c`, which is bit 0.
    pub macs: &'a mut [Block],
}

/// One party's random correlated OTs, with all its peers and in both directions.
///
/// They come from SoftSpoken, and on a slow link from Ferret once there are enough to pay for its start.
/// All parties make the same calls, with the same [`Extension`] but for its kernel.
pub struct Cots {
    supply: Supply,
    /// Keys and MACs with the first peer, which are handed out before any are made.
    reserves: [Reserve; 2],
    /// A failed check tells a cheater something about `Delta`, so it gets no second try.
    failure: Option<Error>,
}

/// Both ends see the same counts, so their reserves stay in step without a message.
#[derive(Default)]
struct Reserve {
    blocks: Zeroizing<Box<[Block]>>,
    used: usize,
}

impl Reserve {
    /// Fills the start of `order`, and returns the rest.
    fn serve<'a>(&mut self, order: &'a mut [Block]) -> &'a mut [Block] {
        let (served, rest) = order.split_at_mut(order.len().min(self.blocks.len() - self.used));
        served.copy_from_slice(&self.blocks[self.used..][..served.len()]);
        self.used += served.len();
        if self.used == self.blocks.len() {
            *self = Self::default();
        }
        rest
    }
}

impl Cots {
    /// Does no I/O.
    pub fn new(extension: Extension, delta: &Delta) -> Self {
        Self::with_reserve(extension, delta, Default::default())
    }

    /// For two parties. It starts on keys and MACs that were made under `delta`, and never used.
    pub fn with_reserve(
        extension: Extension,
        delta: &Delta,
        blocks: [Zeroizing<Box<[Block]>>; 2],
    ) -> Self {
        let reserves = blocks.map(|blocks| Reserve { blocks, used: 0 });
        Self { supply: Supply::new(extension, delta), reserves, failure: None }
    }

    /// Only for comparing speeds: Ferret with the LPN parameters of emp-ot 1.0, which give about 106
    /// bits of security.
    pub fn weakened_for_benchmark(extension: Extension, delta: &Delta) -> Self {
        let mut cots = Self::new(extension, delta);
        cots.supply.weaken_to_emp();
        cots
    }

    /// Hints that about `count` more are coming for each peer and used direction.
    pub fn expect(&mut self, count: u64) {
        self.supply.expect(count);
    }

    /// Fills the orders, which are parallel to the mesh's channels. An error leaves zeros in them,
    /// and every later call returns it again.
    pub fn fill(&mut self, mesh: &mut Mesh, orders: &mut [Order<'_>]) -> Result<()> {
        if self.failure.is_none() {
            let mut open: Vec<_> = (orders.iter_mut())
                .map(|order| Order { keys: &mut *order.keys, macs: &mut *order.macs })
                .collect();
            if let (Some(Order { keys, macs }), [own, theirs]) =
                (open.first_mut(), &mut self.reserves)
            {
                (*keys, *macs) =
                    (own.serve(std::mem::take(keys)), theirs.serve(std::mem::take(macs)));
            }
            self.failure = self.supply.fill(mesh, &mut open).err();
        }
        let Some(failure) = &self.failure else { return Ok(()) };
        for order in orders {
            order.keys.iter_mut().chain(&mut *order.macs).for_each(Zeroize::zeroize);
        }
        Err(failure.clone())
    }
}
