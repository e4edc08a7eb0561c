//! Buffers for bulk data, which a channel may lend to the kernel instead of having them copied.

use bytemuck::{Pod, Zeroable, cast_slice_mut};

use crate::lender::Pages;

/// Room before the content in lent pages: for frame headers, one TLS record, and what TLS adds.
pub(crate) const LEAD: usize = 21 << 10;
#[cfg(target_os = "linux")]
pub(crate) const WHOLE: usize = LEAD + Parcel::BYTES;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([u8; 64]);

/// A buffer for [`Channel::send_parcel`](crate::Channel::send_parcel). The default has no room.
///
/// One parcel serves a single channel. Sending may leave it with that channel's pages, and a peer
/// that gave them back too early can still read what is written there, whoever it is meant for.
#[derive(Default)]
pub struct Parcel {
    heap: Box<[CacheLine]>,
    pub(crate) pages: Option<Pages>,
}

impl Parcel {
    /// Enough to make system calls rare, and little enough to stay in the second-level cache.
    /// With TLS's additions, it just fits four of loopback's packets.
    pub const BYTES: usize = 255 << 10;

    /// One with room for [`Parcel::BYTES`].
    pub fn new() -> Self {
        Self { heap: vec![CacheLine::zeroed(); Self::BYTES / 64].into(), pages: None }
    }

    pub(crate) fn of(pages: Pages) -> Self {
        Self { heap: Box::default(), pages: Some(pages) }
    }

    /// The content, which starts on a cache line.
    #[inline(always)]
    pub fn bytes(&mut self) -> &mut [u8] {
        match &mut self.pages {
            Some(pages) => &mut pages.bytes()[LEAD..][..Self::BYTES],
            None => &mut cast_slice_mut(&mut self.heap)[..Self::BYTES],
        }
    }
}
