//! Integers in the clear, on their way into or out of a session.

use hushgate_circuit::Bounds;
use hushgate_circuit::formats::MAX_PORT_BITS;
use hushgate_protocol::{Bits, allocate, unpack_bits, word_of_bits};
use num_bigint::{BigInt, Sign};
use zeroize::Zeroizing;

use crate::{Error, IntType, Result, require};

/// A flat array of one integer type. It may be private, so it cannot be printed, and is wiped when
/// dropped.
pub struct Ints {
    ty: IntType,
    bytes: Zeroizing<Box<[u8]>>,
}

impl Ints {
    /// Takes `values`, which must fit `ty`.
    pub fn new<T: Into<BigInt>>(
        ty: IntType,
        values: impl IntoIterator<Item = T, IntoIter: ExactSizeIterator>,
    ) -> Result<Self> {
        check_port_type(ty)?;
        let values = values.into_iter();
        let mut bytes = allocate(values.len() * Self::stride(ty))?;
        for (index, (value, element)) in
            values.zip(bytes.chunks_exact_mut(Self::stride(ty))).enumerate()
        {
            let value: BigInt = value.into();
            element.fill(if value.sign() == Sign::Minus { 0xff } else { 0 });
            element
                .iter_mut()
                .zip(value.to_signed_bytes_le())
                .for_each(|(place, byte)| *place = byte);
            require!(Bounds::exactly(value).fits(ty), "element {index} does not fit {ty}");
        }
        Ok(Self { ty, bytes })
    }

    /// Takes elements of [`Ints::stride`] bytes each, little-endian and in two's complement.
    pub fn from_le_bytes(ty: IntType, bytes: &[u8]) -> Result<Self> {
        check_port_type(ty)?;
        let stride = Self::stride(ty);
        require!(bytes.len().is_multiple_of(stride), "each {ty} takes {stride} bytes");
        for (index, element) in bytes.chunks_exact(stride).enumerate() {
            let sign = if ty.signed { bit(element, ty.bits - 1) } else { 0 };
            require!(
                (ty.bits..8 * stride).all(|at| bit(element, at) == sign),
                "element {index} does not fit {ty}"
            );
        }
        Ok(Self { ty, bytes: Zeroizing::new(bytes.into()) })
    }

    /// The bytes of one element: 1, 2, 4 or 8, as in the smallest machine type that holds `ty`, and
    /// past 64 bits as few as hold it.
    pub fn stride(ty: IntType) -> usize {
        if ty.bits <= 64 { ty.bits.div_ceil(8).next_power_of_two() } else { ty.bits.div_ceil(8) }
    }

    /// The elements' type.
    pub fn ty(&self) -> IntType {
        self.ty
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.bytes.len() / Self::stride(self.ty)
    }

    /// Whether there is no element.
    pub fn is_empty(&self) -> bool {
        self.bytes.is_empty()
    }

    /// The elements as [`Ints::from_le_bytes`] takes them.
    pub fn as_le_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// The elements.
    pub fn values(&self) -> impl Iterator<Item = BigInt> {
        self.elements().map(|element| match self.ty.signed {
            true => BigInt::from_signed_bytes_le(element),
            false => BigInt::from_bytes_le(Sign::Plus, element),
        })
    }

    /// The elements in a machine type.
    pub fn to_vec<T: TryFrom<BigInt>>(&self) -> Result<Vec<T>> {
        let too_wide =
            |_| Error::Input(format!("a {} does not fit {}", self.ty, std::any::type_name::<T>()));
        self.values().map(|value| T::try_from(value).map_err(too_wide)).collect()
    }

    /// Each element modulo `2^width`.
    pub(crate) fn to_bits(&self, width: usize) -> Result<Bits> {
        let mut bits = allocate(self.len() * width)?;
        let top = 8 * Self::stride(self.ty) - 1;
        for (element, bits) in self.elements().zip(bits.chunks_exact_mut(width)) {
            let (stored, beyond) = bits.split_at_mut(width.min(top + 1));
            unpack_bits(element, stored);
            beyond.fill(bit(element, top) & u8::from(self.ty.signed));
        }
        Ok(bits)
    }

    /// Reads elements of type `live`, each of which fits `ty`.
    pub(crate) fn from_bits(ty: IntType, live: IntType, bits: &[u8]) -> Result<Self> {
        let mut bytes = allocate::<u8>(bits.len() / live.bits * Self::stride(ty))?;
        for (element, bits) in
            bytes.chunks_exact_mut(Self::stride(ty)).zip(bits.chunks_exact(live.bits))
        {
            let sign = bits[live.bits - 1] & u8::from(live.signed);
            element.fill(sign.wrapping_neg());
            for (byte, bits) in element.iter_mut().zip(bits.chunks(8)) {
                *byte = (u64::from(*byte) << bits.len() | word_of_bits(bits)) as u8;
            }
        }
        Ok(Self { ty, bytes })
    }

    fn elements(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.chunks_exact(Self::stride(self.ty))
    }
}

fn bit(element: &[u8], at: usize) -> u8 {
    element[at / 8] >> (at % 8) & 1
}

pub(crate) fn check_type(ty: IntType) -> Result<()> {
    check_width(ty, IntType::MAX_BITS)
}

/// A value for a circuit's port may be wider than arithmetic allows.
pub(crate) fn check_port_type(ty: IntType) -> Result<()> {
    check_width(ty, MAX_PORT_BITS as usize)
}

fn check_width(ty: IntType, most: usize) -> Result<()> {
    require!((1..=most).contains(&ty.bits), "an integer has 1 to {most} bits, not {}", ty.bits);
    Ok(())
}
