"""Exponentials, logarithms and powers. All go through base 2."""

from typing import Any

import numpy as np

from hushgate._array import steps
from hushgate._array.arithmetic import integer_power
from hushgate._array.dispatch import implements
from hushgate._array.dtypes import FLOAT64, INT8, DType
from hushgate._array.elementary.formula import Argument, defines, exponents, loop
from hushgate._array.elementary.integers import bit, low_bits, shifted, width
from hushgate._array.elementary.real import Real
from hushgate._array.secret import SecretArray
from hushgate._array.ufuncs import inexact_type, ufunc
from hushgate._array.values import Public, Value, as_value

# Up to this public exponent, squaring and multiplying costs less than a logarithm.
_MAX_REPEATED = 16


def _rise(mp: Any, f: Any) -> Any:
    return mp.power(2, f)


def _rise_per_unit(mp: Any, f: Any) -> Any:
    return mp.powm1(2, f - 0.5) / (f - 0.5)


def _log_per_unit(mp: Any, f: Any) -> Any:
    return mp.log(f + 0.75, 2) / (f - 0.25)


def _reach(ty: DType) -> int:
    """The bits of an exponent that takes any result out of the range of `ty`."""
    return (max(-exponents(ty).start, exponents(ty).stop) + 2).bit_length()


def _in_base_two(x: Argument) -> Real:
    """The whole part of an exponent takes digits too."""
    wide = x.real.at(x.real.precision + _reach(x.ty))
    return (wide * wide.constant(lambda mp: 1 / mp.ln2)).at(x.real.precision)


def _two_to(u: Real, ty: DType) -> Real:
    fixed = u.fixed(_reach(ty))
    return u.curve(_rise, low_bits(fixed, u.precision), 0.99, 2.01).doubled(fixed >> u.precision)


def _two_to_less_one(u: Real, ty: DType) -> Real:
    """Near 0 it is `u` times a curve, which keeps every digit."""
    half, one = 1 << u.precision - 1, u.constant(1)
    fixed = u.fixed(_reach(ty)) + half
    whole, part = fixed >> u.precision, low_bits(fixed, u.precision)
    rest = Real.of(part - half, u.precision, u.precision).where(whole == 0, u)
    rise = rest * u.curve(_rise_per_unit, part, 0.58, 0.83)
    return ((rise + one).doubled(whole) - one).where(whole == 0, rise)


def _log_two(x: Real, less_one: Real | None = None) -> Real:
    """Of a magnitude that is finite and not 0. `less_one` has the digits that `x` lost near 1."""
    size = width(x.digits)
    is_high = bit(x.digits << 1, size - 1)
    # From -1/4 to 1/2, and exact.
    excess = np.where(is_high, x.digits, x.digits << 1) - (1 << size)
    whole, rest = x.exponent + is_high, Real.of(excess, size, x.precision)
    rest = rest if less_one is None else rest.where(whole == 0, less_one)
    place = low_bits(shifted(excess, x.precision - size) + (1 << x.precision - 2), x.precision)
    return Real.of(whole, 0, x.precision) + rest * x.curve(_log_per_unit, place, 1.05, 1.7)


def _log_two_of(x: Argument, precision: int | None = None) -> Real:
    return _log_two(x.real.at(precision or x.real.precision)).infinite(x.is_zero | x.is_infinite)


@defines(np.exp2)
def _exp2(x: Argument) -> tuple[Real, Any]:
    return _two_to(x.real, x.ty), x.is_nan


@defines(np.exp)
def _exp(x: Argument) -> tuple[Real, Any]:
    return _two_to(_in_base_two(x), x.ty), x.is_nan


@defines(np.expm1)
def _expm1(x: Argument) -> tuple[Real, Any]:
    return _two_to_less_one(_in_base_two(x), x.ty), x.is_nan


@defines(np.tanh, whole_bits=1)
def _tanh(x: Argument) -> tuple[Real, Any]:
    rise = _two_to_less_one(abs(_in_base_two(x)).doubled(1), x.ty)
    return (rise / (rise + rise.constant(2))).negated(x.real.is_negative), x.is_nan


@defines(np.sinh)
def _sinh(x: Argument) -> tuple[Real, Any]:
    rise = _two_to_less_one(abs(_in_base_two(x)), x.ty)
    twice = rise + rise / (rise + rise.constant(1))
    return twice.doubled(-1).negated(x.real.is_negative), x.is_nan


@defines(np.cosh)
def _cosh(x: Argument) -> tuple[Real, Any]:
    power = _two_to(_in_base_two(x), x.ty)
    return (power + power.constant(1) / power).doubled(-1), x.is_nan


@defines(np.log2, whole_bits=9)
def _log2(x: Argument) -> tuple[Real, Any]:
    return _log_two_of(x), x.is_nan | x.is_below_zero


@defines(np.log, whole_bits=8)
def _log(x: Argument) -> tuple[Real, Any]:
    return _log_two_of(x) * x.real.constant(lambda mp: mp.ln2), x.is_nan | x.is_below_zero


@defines(np.log10, whole_bits=7)
def _log10(x: Argument) -> tuple[Real, Any]:
    return _log_two_of(x) * x.real.constant(lambda mp: mp.log10(2)), x.is_nan | x.is_below_zero


@defines(np.log1p)
def _log1p(x: Argument) -> tuple[Real, Any]:
    total = x.real + x.real.constant(1)
    is_pole = total.exponent < exponents(x.ty).start
    log = _log_two(total, x.real).infinite(is_pole | x.is_infinite)
    # A sum would lose the sign of a zero.
    log = log.where(x.is_zero, x.real) * log.constant(lambda mp: mp.ln2)
    return log, x.is_nan | (total.is_negative & ~is_pole)


@defines(np.hypot)
def _hypot(x: Argument, y: Argument) -> tuple[Real, Any]:
    is_infinite = x.is_infinite | y.is_infinite
    return (x.real * x.real + y.real * y.real).sqrt(), (x.is_nan | y.is_nan) & ~is_infinite


@defines(np.cbrt)
def _cbrt(x: Argument) -> tuple[Real, Any]:
    log = _log_two_of(x, x.real.precision + _reach(x.ty))
    third = (log * log.constant(lambda mp: mp.mpf(1) / 3)).at(x.real.precision)
    return _two_to(third, x.ty).negated(x.real.is_negative), x.is_nan


def _power(x: Argument, y: Argument) -> tuple[Real, Any]:
    """With the special cases of IEEE 754, 9.2.1."""
    precision, size = x.real.precision, width(y.real.digits)
    u = _log_two_of(x, precision + _reach(x.ty)) * y.real
    halves = y.real.digits << np.clip(y.real.exponent + 1, 0, size + 1)
    is_whole, is_odd = y.is_zero | (low_bits(halves, size) == 0), bit(halves, size)
    is_one = ~x.real.is_negative & ~x.real.exceeds(one := x.real.constant(1)) & ~one.exceeds(x.real)
    is_nan = (
        (x.is_nan & ~y.is_zero)
        | (y.is_nan & ~is_one)
        | (x.is_below_zero & ~x.is_infinite & ~is_whole)
    )
    return _two_to(u.at(precision), x.ty).negated(x.real.is_negative & is_whole & is_odd), is_nan


def _repeated_product(x: Argument, *, count: int) -> tuple[Real, Any]:
    base = power = x.real.at(x.real.precision + 2)
    for digit in f"{abs(count):b}"[1:]:
        power = power * power * base if digit == "1" else power * power
    return power if count > 0 else power.constant(1) / power, x.is_nan


_general_power, _whole_power = loop(_power), loop(_repeated_product)
# NumPy takes these shortcuts too.
_SHORTCUTS: dict[float, Any] = {
    2: np.square,
    1: np.positive,
    0.5: np.sqrt,
    -1: np.reciprocal,
    0: np.ones_like,
}


def _inexact_power(ty: DType, base: Value, exponent: Value) -> SecretArray:
    if isinstance(exponent, Public) and not exponent.shape:
        known = float(exponent.numbers())
        if known in _SHORTCUTS:
            result: SecretArray = _SHORTCUTS[known](base)
            return result
        if known.is_integer() and abs(known) <= _MAX_REPEATED:
            return _whole_power(ty, base, count=int(known))
    return _general_power(ty, base, exponent)


ufunc(np.power, bools=INT8, integers=integer_power, fixed=_inexact_power, floats=_inexact_power)
ufunc(np.float_power, floats=_inexact_power, resolve=lambda ty: FLOAT64)


@implements(np.logaddexp)
def _logaddexp(x1: Any, x2: Any) -> Any:
    """NumPy's own formula, so its three steps each round."""
    a, b = (as_value(x) for x in (x1, x2))
    ty = inexact_type(a, b)
    x, y = steps.secrets(steps.convert(a, ty), steps.convert(b, ty))
    return np.maximum(x, y) + np.log1p(np.exp(np.where(x == y, 0, -abs(x - y))))
