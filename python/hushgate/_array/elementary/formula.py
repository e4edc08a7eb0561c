"""From floats or fixed point to `Real`s, and back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from hushgate._array import floats
from hushgate._array.dtypes import BIT, EXACT, DType
from hushgate._array.elementary.integers import low_bits
from hushgate._array.elementary.real import Real
from hushgate._array.secret import SecretArray
from hushgate._array.steps import apply, exact
from hushgate._array.tracing import fused
from hushgate._array.ufuncs import Loop, inexact, ufunc
from hushgate._array.values import Value

MAX_FIXED_BITS = 256
# The errors of a formula's few operations stay in these bits, below the result's last.
_GUARD_BITS = 8


@dataclass(frozen=True)
class Argument:
    """An operand, and the type that the result will have too."""

    ty: DType
    real: Real
    is_zero: Any
    is_infinite: Any
    is_nan: Any

    @property
    def is_below_zero(self) -> Any:
        """Unlike its sign, this does not hold for -0."""
        return self.real.is_negative & ~self.is_zero


#: From `Argument`s to the result, and whether that is undefined.
Formula: TypeAlias = Callable[..., tuple[Real, Any]]


def exponents(ty: DType) -> range:
    """Those of the finite numbers that are not zero."""
    if ty.kind == "q":
        return range(-ty.fraction, ty.bits - ty.fraction)
    info = np.finfo(ty.numpy)
    return range(info.minexp - info.nmant, info.maxexp)


def loop(formula: Formula, whole_bits: int | None = None) -> Loop:
    """Runs `formula` as one netlist. If given, its result is below `2**whole_bits`."""

    @fused
    def rounded(*operands: SecretArray, **options: Any) -> SecretArray:
        ty = operands[0]._type
        if ty.kind == "f":
            precision = floats.fraction_bits(ty) + _GUARD_BITS
        else:
            precision = min(ty.bits, ty.fraction + (whole_bits or ty.bits)) + _GUARD_BITS
        result, is_nan = formula(*(_argument(x, precision) for x in operands), **options)
        return (_to_float if ty.kind == "f" else _to_flagged_fixed)(result, is_nan, ty)

    def call(ty: DType, *operands: Value, **options: Any) -> SecretArray:
        if ty.bits > MAX_FIXED_BITS:
            raise TypeError(f"this function takes fixed point of at most {MAX_FIXED_BITS} bits")
        result = rounded(*operands, **options)
        if ty.kind == "f":
            return result
        # This sum overflows where the flag is set, so that `plain` warns. It costs no gate.
        apply("add", BIT, apply("convert", BIT, result), 1)
        return apply("shift_right", ty, result, 1)

    return call


def defines(function: np.ufunc, whole_bits: int | None = None) -> Callable[[Formula], Formula]:
    """Registers a formula as a ufunc."""

    def register(formula: Formula) -> Formula:
        run = loop(formula, whole_bits)
        ufunc(function, fixed=run, floats=run, resolve=inexact)
        return formula

    return register


def _argument(x: SecretArray, precision: int) -> Argument:
    ty = x._type
    if ty.kind == "q":
        raw = exact(x)
        real, never = Real.of(raw, ty.fraction, max(precision, ty.bits)), (raw < 0) & False
        return Argument(ty, real.at(precision), raw == 0, never, never)
    stored, size = floats.fraction_bits(ty), exact(floats.magnitude(x))
    field = size >> stored
    digits = apply("multiply_add", EXACT, field != 0, 1 << stored, low_bits(size, stored))
    real = Real.of(digits, 1 - exponents(ty).start - (field | (field == 0)), precision)
    is_nan, is_infinite = floats.is_nan(x), size == floats.infinity(ty)
    real = replace(real, is_negative=floats.sign_bit(x)).infinite(is_infinite)
    return Argument(ty, real, size == 0, is_infinite, is_nan)


def _to_float(x: Real, is_nan: Any, ty: DType) -> SecretArray:
    size = apply(f"{ty}.scale", ty, x.digits, x.exponent + 1 - x.digits._bounds[1].bit_length())
    return apply("select", ty, is_nan, floats.quiet_nan(ty), floats.with_sign(size, x.is_negative))


def _to_flagged_fixed(x: Real, is_nan: Any, ty: DType) -> Any:
    """Twice the raw result, plus 1 if it is undefined or had to be held in range."""
    size = abs(x).fixed(ty.bits - ty.fraction, ty.fraction + 1) + 1 >> 1
    raw = np.where(x.is_negative, -size, size)
    is_bad = is_nan | (raw < ty.min) | (raw > ty.max)
    return apply(
        "multiply_add", EXACT, np.where(is_nan, 0, np.clip(raw, ty.min, ty.max)), 2, is_bad
    )
