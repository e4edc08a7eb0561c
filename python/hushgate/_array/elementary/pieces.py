"""A smooth function as a polynomial on each of some equal pieces, with a table of coefficients."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from hushgate._array import dtypes
from hushgate._array.elementary.integers import centred_product, low_bits
from hushgate._array.selection import look_up
from hushgate._array.steps import exact

#: Takes an mpmath context, and one of its numbers from 0 to 1.
Curve: TypeAlias = Callable[[Any, Any], Any]


def context(precision: int) -> Any:
    """Arithmetic in the clear, of this many bits."""
    import mpmath

    mp = mpmath.MPContext()
    mp.prec = precision
    return mp


def evaluate(curve: Curve, x: Any, fraction: int) -> Any:
    """`curve(x)` within a few units. Both have `fraction` fractional bits, and `x` is below 1."""
    # A larger table saves ANDs, but its XORs grow as it does.
    index_bits = min(max(fraction // 6, 2), 6)
    count = fraction - index_bits
    index, offset = x >> count, low_bits(x, count)
    total = None
    for column in reversed(_coefficients(curve, fraction, index_bits)):
        ty = dtypes.holding(min(column), max(column))
        term = exact(look_up(np.array(column, object), ty, index))
        total = term if total is None else term + centred_product(total, offset, count, count)
    return total


@cache
def _coefficients(curve: Curve, fraction: int, index_bits: int) -> list[list[int]]:
    """For each power of the offset from a piece's middle, its coefficient in every piece."""
    mp, pieces = context(3 * fraction + 32), 1 << index_bits
    terms = max(fraction // (index_bits + 6), 1)
    while True:
        # Interpolation at Chebyshev's nodes is close to the best, and errs most at the ends.
        nodes = [mp.cospi(mp.mpf(2 * k + 1) / (2 * terms)) / 2 for k in range(terms)]
        solver = mp.matrix([[node**power for power in range(terms)] for node in nodes]) ** -1
        ends, rows = [side * (0.5 - mp.ldexp(1, -20)) for side in (-1, 1)], []
        for piece in range(pieces):
            *values, first, last = (curve(mp, (t + piece + 0.5) / pieces) for t in nodes + ends)
            row = list(solver * mp.matrix(values))
            errors = (
                mp.fsum(c * t**power for power, c in enumerate(row)) - wanted
                for t, wanted in zip(ends, (first, last), strict=True)
            )
            if max(map(abs, errors)) > mp.ldexp(1, 1 - fraction):
                break
            rows.append([int(mp.nint(mp.ldexp(c, fraction))) for c in row])
        else:
            return [list(column) for column in zip(*rows, strict=True)]
        terms += 1
