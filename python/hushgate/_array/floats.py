"""The parts of an IEEE 754 number, and what is built from them and the core's float operations."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hushgate._array.dtypes import BOOL, FLOAT16, FLOAT32, DType, of_width
from hushgate._array.secret import SecretArray
from hushgate._array.steps import apply
from hushgate._array.tracing import fused
from hushgate._array.values import Value


def operation(name: str, result: DType | None = None) -> Callable[..., SecretArray]:
    """A loop that is one of the core's operations."""
    return lambda ty, *operands: apply(f"{ty}.{name}", result or ty, *operands)


def fraction_bits(ty: DType) -> int:
    """The stored bits of the significand."""
    return int(np.finfo(ty.numpy).nmant)


def infinity(ty: DType) -> int:
    """The raw form of infinity. A greater magnitude is a NaN's."""
    return (1 << ty.bits - 1) - (1 << fraction_bits(ty))


def magnitude(x: SecretArray) -> SecretArray:
    """All bits but the sign, which order the numbers that are not negative."""
    return apply("convert", of_width("u", x._type.bits - 1), x)


def sign_bit(x: SecretArray) -> SecretArray:
    """As `np.signbit`."""
    return apply("shift_right", BOOL, x, x._type.bits - 1)


def with_sign(x: SecretArray, sign: Value | int) -> SecretArray:
    """`x` with this sign bit."""
    return apply("multiply_add", x._type, sign, 1 << x._type.bits - 1, magnitude(x))


def quiet_nan(ty: DType) -> int:
    """The raw form of the one NaN that arithmetic makes."""
    return infinity(ty) + (1 << fraction_bits(ty) - 1)


def plus_zero(x: SecretArray) -> SecretArray:
    """`x + 0.0`, which changes only -0."""
    return with_sign(x, apply("select", BOOL, magnitude(x), sign_bit(x), 0))


def is_nan(x: SecretArray) -> SecretArray:
    """As `np.isnan`."""
    return apply("less", BOOL, infinity(x._type), magnitude(x))


def is_finite(x: SecretArray) -> SecretArray:
    """As `np.isfinite`."""
    return apply("less", BOOL, magnitude(x), infinity(x._type))


def to_key(x: SecretArray, *, nan_is_least: bool = False, zeros_tie: bool = False) -> SecretArray:
    """Signed integers in the order of `x`, with all NaNs equal, and last unless `nan_is_least`."""
    ty = of_width("i", x._type.bits)
    sign = sign_bit(x)
    key = apply("xor", ty, magnitude(x), apply("negate", ty, sign))
    key = apply("add", ty, key, sign) if zeros_tie else key
    return apply("select", ty, is_nan(x), ty.min if nan_is_least else ty.max, key)


def from_key(key: SecretArray, ty: DType) -> SecretArray:
    """Undoes `to_key` without `zeros_tie`."""
    flips = apply("shift_right", of_width("u", ty.bits - 1), key, ty.bits - 1)
    return apply("xor", ty, key, flips)


def _in_single_precision(function: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """NumPy works out a function of `float16` in `float32`, and rounds once."""

    def call(a: Any, b: Any) -> Any:
        ty, wide = a._type, FLOAT32 if a._type is FLOAT16 else a._type
        result = function(a.astype(wide), b.astype(wide)).astype(ty)
        # A NaN must not carry an operand's sign.
        return with_sign(result, sign_bit(result) & ~is_nan(result))

    return fused(call)


def _remainder_has_wrong_sign(rest: Any, b: Any) -> Any:
    return (rest != 0) & ((b < 0) != (rest < 0))


@_in_single_precision
def remainder(a: Any, b: Any) -> Any:
    """As `np.remainder`: C's `fmod`, brought to the sign of `b`."""
    rest = np.fmod(a, b)
    return np.copysign(np.where(_remainder_has_wrong_sign(rest, b), rest + b, rest), b)


@_in_single_precision
def floor_divide(a: Any, b: Any) -> Any:
    """As `np.floor_divide`, with the same roundings."""
    rest = np.fmod(a, b)
    quotient = np.where(b == 0, a, a - rest) / b
    quotient = np.where(_remainder_has_wrong_sign(rest, b), quotient - 1, quotient)
    whole = np.floor(quotient)
    whole = np.where(quotient - whole > 0.5, whole + 1, whole)
    return np.where(quotient == 0, with_sign(whole, sign_bit(a) ^ sign_bit(b)), whole)
