"""The geometry of `locate`, on whole numbers of its unit.

Each function is traced into a netlist, so that every protocol runs the same few gates. Left to
itself, GMW would take more of them, for less depth.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from hushgate._array.arithmetic import isqrt
from hushgate._circuit import Circuit

# Gates grow with the square of a distance's bits, but only in step with a coordinate's.
DISTANCE_BITS, COORDINATE_BITS = 26, 36
COORDINATE = f"int{COORDINATE_BITS}"
RADIUS, SQUARE = f"uint{DISTANCE_BITS}", f"uint{2 * DISTANCE_BITS}"
POINT, POWER = f"int{COORDINATE_BITS + 1}", f"int{2 * DISTANCE_BITS + 6}"
AREA_BITS = 2 * DISTANCE_BITS + 4
# Too wide to wrap around. Only live bits cost anything.
_EXACT = "int256"
# Bits below the unit, in the lengths along and across the line between two centres.
_GUARD = 2
_XY = (COORDINATE, 2)
_TRACERS: list[Callable[[], Circuit]] = []


def trace_all() -> None:
    """Makes the netlists now. They need no input, so the cars need not wait for them later."""
    for tracer in _TRACERS:
        tracer()


def _netlist(**types: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
    """Traces a function at its first call. Leading dimensions of its arguments then broadcast."""

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        traced = cache(lambda: Circuit.from_function(function, **types))
        _TRACERS.append(traced)
        return lambda *arrays: traced()(*arrays)

    return decorate


@_netlist(a=_XY, ra=RADIUS, ra2=SQUARE, b=_XY, rb=RADIUS, rb2=SQUARE)
def intersect(a: Any, ra: Any, ra2: Any, b: Any, rb: Any, rb2: Any) -> dict[str, Any]:
    """Whether two circles `cross`, and if so the two `points`: left and right of the way from `a`
    to `b`. A circle is a centre, a radius, and the radius squared."""
    gap, ra, ra2 = b.astype(_EXACT) - a, ra.astype(_EXACT), ra2.astype(_EXACT)
    sides = _cut(abs(gap), DISTANCE_BITS + 1)
    squared = np.square(sides).sum()
    length = isqrt(squared << 2 * _GUARD)
    is_near = (sides == abs(gap)).all() & (length < (ra + rb) << _GUARD)
    cross = is_near & (length > abs(ra - rb) << _GUARD)

    # By the law of cosines. From here on, bits are cut that are zero if the circles cross.
    shift = DISTANCE_BITS + _GUARD
    length, cosine = _cut(length, shift + 1), squared + ra2 - rb2
    dividends = np.append(sides << shift, abs(cosine) << 2 * _GUARD - 1)
    quotients = _divide(dividends, length, shift + 1)
    direction, along = _cut(quotients[:2], DISTANCE_BITS + 1), quotients[2]
    across = isqrt((ra2 << 2 * _GUARD) - np.square(along))
    x, y = _negate_if(gap < 0, direction)
    foot = np.stack([x, y]) * _negate_if(cosine < 0, along) + (1 << shift - 1)
    side = np.stack([-y, x]) * across
    offsets = _cut(np.stack([foot + side, foot - side]) >> shift, DISTANCE_BITS + 2, "int")
    return {"points": (offsets + a).astype(POINT), "cross": cross}


@_netlist(point=(POINT, 2), centre=_XY, r2=SQUARE)
def power(point: Any, centre: Any, r2: Any) -> Any:
    """The point's squared distance from the centre, less the squared radius: negative inside."""
    gap = _cut(point.astype(_EXACT) - centre, DISTANCE_BITS + 3, "int")
    return (np.square(gap).sum() - r2).astype(POWER)


@_netlist(centres=(COORDINATE, (3, 2)), least=f"uint{AREA_BITS}")
def triangle(centres: Any, least: Any) -> Any:
    """Whether twice the area reaches `least`. Centres so far apart that no circles on them could
    cross do not pass."""
    gaps = centres[1:].astype(_EXACT) - centres[0]
    (x1, y1), (x2, y2) = cut = _cut(gaps, DISTANCE_BITS + 2, "int")
    return (cut == gaps).all() & (abs(x1 * y2 - x2 * y1) >= least)


@_netlist(points=(POINT, (3, 2, 2)), powers=(POWER, (3, 2)), holds=("bool", 4))
def centroid(points: Any, powers: Any, holds: Any) -> dict[str, Any]:
    """The mean of one of each pair of `points`, by their `powers` to the third circle. It is
    `found` if everything `holds`, and otherwise zero.

    The published method takes the point that is nearer to the third car. But for a lost car outside
    the cars' triangle, the true point lies on the third circle, and its mirror image deep inside.
    So the outer point is taken if its power is under a sixteenth of the inner one's depth.
    """
    left, right = powers.astype(_EXACT).T
    is_left_inner = left < right
    inner = np.where(is_left_inner, left, right)
    takes_outer = abs(left ^ right ^ inner) * 16 + inner < 0
    corners = np.where((is_left_inner ^ takes_outer)[:, None], points[:, 0], points[:, 1])
    mean, found = (corners.astype(_EXACT).sum(0) + 1) // 3, holds.all()
    return {"position": np.where(found, mean, 0).astype(POINT), "found": found}


def _cut(x: Any, bits: int, kind: str = "uint") -> Any:
    return x.astype(f"{kind}{bits}").astype(_EXACT)


def _negate_if(is_negative: Any, x: Any) -> Any:
    return (x ^ -is_negative.astype(_EXACT)) + is_negative


def _divide(dividend: Any, divisor: Any, bits: int) -> Any:
    """A quotient that fits `bits` bits. `//` cannot know that, and takes half as many gates again.

    Non-restoring division: each bit takes one sum, since `a - b` is `~(~a + b)`.
    """
    width = DISTANCE_BITS + _GUARD + 2
    word, places = f"int{width}", np.arange(bits)[::-1, None]
    # A remainder is smaller than the divisor, so what wraps around on the way does not matter.
    rest, divisor, signs = (dividend >> bits).astype(word), divisor.astype(word), []
    subtracts: Any = -1
    for digit in (dividend >> places).astype("uint1"):
        rest = (((rest << 1 | digit) ^ subtracts) + divisor) ^ subtracts
        subtracts = ~(rest >> width - 1)
        signs.append(subtracts)
    return np.bitwise_xor.reduce((np.stack(signs) & 1).astype(_EXACT) << places)
