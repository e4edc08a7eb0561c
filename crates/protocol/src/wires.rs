//! Buffers of wires and of bits, which are wiped when dropped.

use hushgate_net::{Channel, Error, Result};
use zeroize::{Zeroize, Zeroizing};

/// What a party holds for one secret bit.
pub trait Wire: Clone + Default + Zeroize + Send + Sync + 'static {
    /// The bits themselves, if the protocol does not hide them.
    fn in_clear(wires: &[Self]) -> Option<&[u8]>;
}

/// For counting gates.
impl Wire for () {
    fn in_clear(_: &[()]) -> Option<&[u8]> {
        None
    }
}

impl Wire for u8 {
    fn in_clear(wires: &[u8]) -> Option<&[u8]> {
        Some(wires)
    }
}

/// An arithmetic share.
impl Wire for u64 {
    fn in_clear(_: &[Self]) -> Option<&[u8]> {
        None
    }
}

impl Wire for hushgate_crypto::Block {
    fn in_clear(_: &[Self]) -> Option<&[u8]> {
        None
    }
}

/// An array of wires. It is sized once, because growth would leave copies behind.
pub type Wires<W> = Zeroizing<Box<[W]>>;

/// Private bits, each a byte that is 0 or 1.
pub type Bits = Wires<u8>;

/// `count` blank wires, or an error where the system would otherwise end the process.
pub fn allocate<W: Wire>(count: usize) -> Result<Wires<W>> {
    let mut wires = reserve(count)?;
    #[cfg(target_os = "linux")]
    prefer_huge_pages(wires.spare_capacity_mut());
    wires.resize(count, W::default());
    Ok(Zeroizing::new(wires.into()))
}

/// Fails if the system would refuse `bytes` as one block. Many small blocks cannot fail cleanly.
pub(crate) fn check_room(bytes: usize) -> Result<()> {
    // The compiler may assume that an allocation which nothing sees succeeds.
    std::hint::black_box(reserve::<u8>(bytes)).map(drop)
}

fn reserve<T>(count: usize) -> Result<Vec<T>> {
    let mut items = Vec::new();
    items.try_reserve_exact(count).map_err(|_| {
        let megabytes = count.saturating_mul(size_of::<T>()) >> 20;
        Error::Input(format!(
            "out of memory for a secret array of {megabytes} MiB; work in smaller pieces"
        ))
    })?;
    Ok(items)
}

/// Touching a large array page by page is a large part of what a cheap operation costs.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn prefer_huge_pages<T>(memory: &mut [T]) {
    const HUGE_PAGE: usize = 2 << 20;
    let start = memory.as_mut_ptr().cast::<u8>();
    let skipped = start.align_offset(HUGE_PAGE);
    let length = size_of_val(memory).saturating_sub(skipped) / HUGE_PAGE * HUGE_PAGE;
    if length > 0 {
        // SAFETY: the range lies within `memory`, and this advice changes none of its content.
        // If it is refused, the array is only slower.
        let _ = unsafe {
            rustix::mm::madvise(
                start.add(skipped).cast(),
                length,
                rustix::mm::Advice::LinuxHugepage,
            )
        };
    }
}

/// `count` bits, eight to a byte, the first in the lowest place.
pub(crate) fn pack(count: usize, mut bits: impl Iterator<Item = u8>) -> Result<Wires<u8>> {
    let mut bytes = allocate::<u8>(count.div_ceil(8))?;
    for byte in bytes.iter_mut() {
        *byte = (0..8).zip(&mut bits).fold(0, |byte, (at, bit)| byte | bit << at);
    }
    Ok(bytes)
}

/// As [`pack`], and faster.
pub(crate) fn pack_bits(bits: &[u8]) -> Result<Wires<u8>> {
    let mut bytes = allocate::<u8>(bits.len().div_ceil(8))?;
    for (byte, bits) in bytes.iter_mut().zip(bits.chunks(8)) {
        *byte = crate::word_of_bits(bits) as u8;
    }
    Ok(bytes)
}

/// Receives what [`pack`] made of `count` bits.
pub(crate) fn receive_bits(channel: &mut Channel, count: usize) -> Result<Bits> {
    let mut bytes = allocate::<u8>(count.div_ceil(8))?;
    channel.receive(&mut bytes)?;
    let mut bits = allocate::<u8>(count)?;
    crate::unpack_bits(&bytes, &mut bits);
    Ok(bits)
}

/// The bit that `of` finds in each of `wires`.
pub(crate) fn bits_of<W>(wires: &[W], of: impl Fn(&W) -> u8) -> Result<Bits> {
    let mut bits = allocate(wires.len())?;
    bits.iter_mut().zip(wires).for_each(|(bit, wire)| *bit = of(wire));
    Ok(bits)
}
