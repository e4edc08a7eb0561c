"""Fixed point, on the raw integers. An integer operand counts as having no fractional bit."""

from collections.abc import Callable

import numpy as np

from hushgate._array import dtypes
from hushgate._array.dtypes import BIT, BOOL, EXACT, DType
from hushgate._array.secret import SecretArray
from hushgate._array.steps import apply
from hushgate._array.values import Public, Value


def product(ty: DType, fraction: int, multiply: Callable[[DType], SecretArray]) -> SecretArray:
    """Floors once, after `multiply` has made exact products, or sums, with this `fraction`."""
    shift = fraction - ty.fraction
    # The bits above the result's would only be cut off.
    return apply("shift_right", ty, multiply(dtypes.checked("i", ty.bits + shift)), shift)


def multiply(ty: DType, a: Value, b: Value) -> SecretArray:
    """Floors."""
    fraction = a._type.fraction + b._type.fraction
    a, b = (b, a) if isinstance(a, Public) else (a, b)
    b, twos = _without_twos(b, fraction - ty.fraction)
    return product(ty, fraction - twos, lambda wide: apply("multiply", wide, a, b))


def divide(ty: DType, a: Value, b: Value) -> SecretArray:
    """Floors. Dividing by zero gives 0, as for integers."""
    shift = ty.fraction + b._type.fraction - a._type.fraction
    b, twos = _without_twos(b, shift)
    return apply("floor_divide", ty, _shifted(a, shift - twos), b)


def floor_divide(ty: DType, a: Value, b: Value) -> SecretArray:
    """A whole number."""
    return _whole(ty, apply("floor_divide", EXACT, a, b))


def sqrt(ty: DType, x: Value) -> SecretArray:
    """Floors. The root of a negative number is 0."""
    return apply("isqrt", ty, _shifted(x, ty.fraction))


def floor(ty: DType, x: Value, plus: Value | int = 0) -> SecretArray:
    """Rounds down, after adding the raw `plus`."""
    return _whole(ty, apply("shift_right", EXACT, apply("add", EXACT, x, plus), ty.fraction))


def ceil(ty: DType, x: Value) -> SecretArray:
    """Rounds up."""
    return floor(ty, x, (1 << ty.fraction) - 1)


def trunc(ty: DType, x: Value) -> SecretArray:
    """Rounds toward zero."""
    return floor(
        ty, x, apply("select", EXACT, apply("less", BOOL, x, 0), (1 << ty.fraction) - 1, 0)
    )


def rint(ty: DType, x: Value) -> SecretArray:
    """Rounds to nearest, and a tie to even."""
    if not ty.fraction:
        return floor(ty, x)
    is_odd = apply("shift_right", BIT, x, ty.fraction)
    return floor(ty, x, apply("add", EXACT, is_odd, (1 << ty.fraction - 1) - 1))


def _whole(ty: DType, integer: SecretArray) -> SecretArray:
    # A product, so that `plain` warns if it does not fit.
    return apply("multiply", ty, integer, 1 << ty.fraction)


def _without_twos(x: Value, most: int) -> tuple[Value, int]:
    """A public `x` without up to `most` low bits that are all zero, and their number. They would
    only widen a product or a dividend, which on arithmetic shares costs a wider ring."""
    if not isinstance(x, Public) or x._type.bits == 1:
        return x, 0
    bits = int(np.bitwise_or.reduce(x.values, None)) | 1 << min(most, x._type.bits - 1)
    twos = (bits & -bits).bit_length() - 1
    return Public((x.values[None] >> twos)[0, ...], x._type.raw), twos


def _shifted(x: Value, places: int) -> Value:
    if not places:
        return x
    if isinstance(x, Public):
        return Public((x.values.astype(object)[None] << places)[0, ...], EXACT)
    return apply("shift_left", EXACT, x, places)
