"""Secret real numbers of any precision and range, inside a fused function."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hushgate._array.dtypes import EXACT
from hushgate._array.elementary import pieces
from hushgate._array.elementary.integers import (
    bit,
    centred_product,
    inverted_if,
    low_bits,
    quotient,
    shifted,
    width,
    within,
)
from hushgate._array.steps import apply

# Infinity and zero are numbers with these exponents, so the formulas need few special cases.
# Zero is further out, because their product must be zero.
INFINITE = 1 << 14
VANISHED = -(1 << 16)


@dataclass(frozen=True)
class Real:
    """A sign, times `digits` read as a number from 1 to 2, times `2**exponent`.

    An operation errs by a few parts in `2**precision` of its result, or for a sum, of its operands.
    """

    digits: Any
    exponent: Any
    is_negative: Any
    precision: int

    @staticmethod
    def of(number: Any, fraction: Any, precision: int, zeros: int | None = None) -> "Real":
        """`number / 2**fraction`. If given, its magnitude has at most `zeros` leading zeros."""
        digits = abs(number)
        size, count = max(width(digits), 1), digits & 0
        for level in reversed(range((size - 1 if zeros is None else zeros).bit_length())):
            is_low = digits >> max(size - (1 << level), 0) == 0
            digits = low_bits(np.where(is_low, digits << (1 << level), digits), size)
            count = apply("multiply_add", EXACT, count, 2, is_low)
        exponent = size - 1 - fraction - count
        if zeros is None:
            exponent = np.where(bit(digits, size - 1), exponent, VANISHED)
        kept = min(size, precision + 1)
        digits = low_bits(digits >> size - kept, kept - 1) + (1 << kept - 1)
        return Real(digits, exponent, number < 0, precision)

    def constant(self, value: Callable[[Any], Any] | int) -> "Real":
        """A public number of this precision: an integer, or a function of an mpmath context."""
        zero, precision = self.digits & 0, self.precision
        if isinstance(value, int):
            return Real.of(zero + value, 0, precision, 0)
        mp = pieces.context(2 * precision + 16)
        return Real.of(zero + int(mp.ldexp(value(mp), precision + 8)), precision + 8, precision, 0)

    def curve(self, curve: pieces.Curve, x: Any, least: float, most: float) -> "Real":
        """`curve(x)`, which lies between these positive bounds. `x` is as from `fixed`."""
        low, high = (int(end * 1024) << self.precision >> 10 for end in (least, most))
        value = within(pieces.evaluate(curve, x, self.precision), 0, high)
        return Real.of(value, self.precision, self.precision, width(value) - low.bit_length())

    def fixed(self, whole_bits: int, fraction: int | None = None) -> Any:
        """An integer within one unit of this times `2**fraction`, by default `2**precision`.
        From a magnitude of `2**whole_bits` on, it stays at the greatest."""
        size = whole_bits + (self.precision if fraction is None else fraction)
        places = whole_bits - 1 - self.exponent
        value = self._aligned(size) >> np.clip(places, 0, size)
        return inverted_if(self.is_negative, np.where(places < 0, (1 << size) - 1, value))

    def where(self, condition: Any, other: "Real") -> "Real":
        """`other` if `condition`, and otherwise this."""
        size = max(width(self.digits), width(other.digits))
        return Real(
            np.where(condition, other._aligned(size), self._aligned(size)),
            np.where(condition, other.exponent, self.exponent),
            np.where(condition, other.is_negative, self.is_negative),
            self.precision,
        )

    def exceeds(self, other: "Real") -> Any:
        """Whether its magnitude is the greater."""
        size = max(width(self.digits), width(other.digits))
        is_greater = self._aligned(size) > other._aligned(size)
        return np.where(self.exponent == other.exponent, is_greater, self.exponent > other.exponent)

    def doubled(self, times: Any) -> "Real":
        """This times `2**times`."""
        return replace(self, exponent=self.exponent + times)

    def negated(self, condition: Any = True) -> "Real":
        """With the other sign if `condition`."""
        return replace(self, is_negative=self.is_negative ^ condition)

    def infinite(self, condition: Any) -> "Real":
        """Infinity of this sign if `condition`."""
        return replace(self, exponent=np.where(condition, INFINITE, self.exponent))

    def vanished(self, condition: Any) -> "Real":
        """Zero of this sign if `condition`."""
        return replace(self, exponent=np.where(condition, VANISHED, self.exponent))

    def at(self, precision: int) -> "Real":
        """The same number, for operations of another precision."""
        return replace(self, precision=precision)

    def sqrt(self) -> "Real":
        """Of the magnitude."""
        square = self._aligned(2 * self.precision + 1) << (self.exponent & 1)
        root = low_bits(apply("isqrt", EXACT, square), self.precision) + (1 << self.precision)
        return Real(root, self.exponent >> 1, abs(self).is_negative, self.precision)

    def __abs__(self) -> "Real":
        return replace(self, is_negative=self.is_negative & False)

    def __add__(self, other: "Real") -> "Real":
        swaps, size = other.exponent > self.exponent, self.precision + 2
        large, small = self.where(swaps, other), other.where(swaps, self)
        part = small._aligned(size) >> np.clip(large.exponent - small.exponent, 0, size)
        differs = large.is_negative ^ small.is_negative
        total = apply("add", EXACT, large._aligned(size), inverted_if(differs, part), differs)
        result = Real.of(total, size - 1 - large.exponent, self.precision)
        return result.negated(large.is_negative)

    def __sub__(self, other: "Real") -> "Real":
        return self + other.negated()

    def __mul__(self, other: "Real") -> "Real":
        precision = self.precision
        a, b = (x._aligned(min(width(x.digits), precision + 2)) for x in (self, other))
        fraction = width(a) + width(b) - 2
        is_public = any(low == high for low, high in (a._bounds, b._bounds))
        if is_public or (shift := fraction - precision) < min(width(a), width(b)) // 2:
            product = a * b
        else:
            middle = shifted(a, width(b) - 1 - shift) - (a >> shift + 1)
            product = centred_product(a, b, width(b), shift) + middle
            # Its error must not carry it to 4.
            product, fraction = np.clip(product, 0, (4 << precision) - 1), precision
        result = Real.of(product, fraction - self.exponent - other.exponent, precision, 2)
        return result.negated(self.is_negative ^ other.is_negative)

    def __truediv__(self, other: "Real") -> "Real":
        size, fraction = self.precision + 2, self.precision + 1
        digits = quotient(self._aligned(size), other._aligned(size), fraction)
        result = Real.of(digits, fraction - self.exponent + other.exponent, self.precision, 2)
        return result.negated(self.is_negative ^ other.is_negative)

    def _aligned(self, size: int) -> Any:
        return shifted(self.digits, size - width(self.digits))
