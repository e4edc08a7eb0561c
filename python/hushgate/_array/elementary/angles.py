"""Trigonometry."""

from typing import Any

import numpy as np

from hushgate._array import dtypes
from hushgate._array.dtypes import EXACT
from hushgate._array.elementary import pieces
from hushgate._array.elementary.formula import Argument, defines, exponents
from hushgate._array.elementary.integers import bit, inverted_if, low_bits, shifted, width
from hushgate._array.elementary.real import Real
from hushgate._array.steps import apply


def _sine_per_unit(mp: Any, f: Any) -> Any:
    return mp.sinpi(f / 2) / (f / 2)


def _arctan_per_unit(mp: Any, t: Any) -> Any:
    return mp.atan(t) / t


def _half_turns(x: Argument, fraction: int) -> Any:
    """`abs(x) / pi` modulo 2, with `fraction` fractional bits.

    The exponent picks the digits of 1/pi that matter (Payne and Hanek, "Radian reduction for
    trigonometric functions", 1983).
    """
    size, top = width(x.real.digits), exponents(x.ty).stop
    length, scale = fraction + size + 3, top + fraction + 3
    mp = pieces.context(scale + 32)
    window = (x.real.digits & 0) + int(mp.ldexp(1 / mp.pi, scale))
    places = np.clip(top - x.real.exponent, 0, scale)
    for level in reversed(range(width(places))):
        moved = np.where(bit(places, level), window >> (1 << level), window)
        window = low_bits(moved, length + (1 << level))
    product = apply("multiply", dtypes.of_width("u", length), x.real.digits, window)
    return apply("shift_right", EXACT, product, size + 2)


def _sine(x: Argument, is_cosine: bool, is_relative: bool) -> Real:
    # No number of the type comes closer to a multiple of pi/2 than about 2**-bits. For float64 the
    # closest is at 2**-61 (Muller, "Elementary Functions", the chapter on range reduction).
    precision = x.real.precision
    fraction = precision + 2 + (x.ty.bits + 2) * is_relative
    half = 1 << fraction - 1
    turns = _half_turns(x, fraction) + half * (1 + is_cosine)
    rest = low_bits(turns, fraction) - half
    distance = low_bits(shifted(inverted_if(rest < 0, rest), precision + 1 - fraction), precision)
    factor = Real.of(rest, fraction, precision).negated(bit(turns, fraction))
    if not is_cosine and is_relative:
        small = abs(x.real) * x.real.constant(lambda mp: 1 / mp.pi)
        factor = factor.where(x.real.exponent < 0, small)
    sine = factor * factor.curve(_sine_per_unit, distance, 1.99, 3.15)
    return sine if is_cosine else sine.negated(x.real.is_negative)


@defines(np.sin, whole_bits=1)
def _sin(x: Argument) -> tuple[Real, Any]:
    return _sine(x, False, x.ty.kind == "f"), x.is_nan | x.is_infinite


@defines(np.cos, whole_bits=1)
def _cos(x: Argument) -> tuple[Real, Any]:
    return _sine(x, True, x.ty.kind == "f"), x.is_nan | x.is_infinite


@defines(np.tan)
def _tan(x: Argument) -> tuple[Real, Any]:
    return _sine(x, False, True) / _sine(x, True, True), x.is_nan | x.is_infinite


def _angle(y: Real, x: Real, is_origin: Any = False) -> Real:
    is_steep = y.exceeds(x)
    slope = abs(y.where(is_steep, x) / x.where(is_steep, y)).vanished(is_origin)
    angle = slope * slope.curve(_arctan_per_unit, slope.fixed(0), 0.78, 1.01)
    pi = x.constant(lambda mp: mp.pi)
    axis = pi.vanished(~x.is_negative).where(is_steep, pi.doubled(-1))
    return abs(axis + angle.negated(is_steep ^ x.is_negative)).negated(y.is_negative)


def _other_side(x: Argument) -> tuple[Real, Any]:
    """`sqrt(1 - x**2)`, and whether that is undefined."""
    real = x.real.at(max(x.real.precision, width(x.real.digits)))
    one = real.constant(1)
    return ((one - real) * (one + real)).sqrt(), x.is_nan | real.exceeds(one)


@defines(np.arctan2, whole_bits=2)
def _arctan2(y: Argument, x: Argument) -> tuple[Real, Any]:
    return _angle(y.real, x.real, y.is_zero), y.is_nan | x.is_nan


@defines(np.arctan, whole_bits=1)
def _arctan(x: Argument) -> tuple[Real, Any]:
    return _angle(x.real, x.real.constant(1)), x.is_nan


@defines(np.arcsin, whole_bits=1)
def _arcsin(x: Argument) -> tuple[Real, Any]:
    side, is_nan = _other_side(x)
    return _angle(x.real, side.at(x.real.precision)), is_nan


@defines(np.arccos, whole_bits=2)
def _arccos(x: Argument) -> tuple[Real, Any]:
    side, is_nan = _other_side(x)
    return _angle(side.at(x.real.precision), x.real), is_nan


@defines(np.radians)
@defines(np.deg2rad)
def _radians(x: Argument) -> tuple[Real, Any]:
    return x.real * x.real.constant(lambda mp: mp.pi / 180), x.is_nan


@defines(np.degrees)
@defines(np.rad2deg)
def _degrees(x: Argument) -> tuple[Real, Any]:
    return x.real * x.real.constant(lambda mp: 180 / mp.pi), x.is_nan
