"""Approximate arithmetic on secret integers of the type `EXACT`, inside a fused function."""

from typing import Any

from hushgate._array import dtypes
from hushgate._array.dtypes import BOOL, EXACT
from hushgate._array.steps import apply, exact


def width(x: Any) -> int:
    """The bits of the greatest magnitude that `x` may have."""
    return max(int(end).bit_length() for end in x._bounds)


def low_bits(x: Any, count: int) -> Any:
    """`x` modulo `2**count`."""
    return within(x, 0, (1 << count) - 1) if count else x & 0


def within(x: Any, low: int, high: int) -> Any:
    """`x`, which the caller knows to lie in this range, with no more live bits than that takes."""
    return exact(apply("convert", dtypes.holding(low, high), x))


def bit(x: Any, place: int) -> Any:
    """One bit, as a bool."""
    return apply("shift_right", BOOL, x, place)


def shifted(x: Any, places: int) -> Any:
    """`x * 2**places`, rounded down."""
    return x << places if places >= 0 else x >> -places


def inverted_if(condition: Any, x: Any) -> Any:
    """`-x - 1` or `x`, which costs no gate."""
    return x ^ apply("negate", EXACT, condition)


def centred_product(a: Any, b: Any, count: int, shift: int) -> Any:
    """`a * (b + 1/2 - 2**(count - 1)) / 2**shift` within two units, for `b` of `count` bits.

    Each bit of `b` adds or subtracts a row, so no row costs a gate to make (Litinski, "Quantum
    schoolbook multiplication with fewer Toffoli gates", 2024). The lowest bits are left out.
    """
    guard = count.bit_length() - 1
    places = [(place, place - 1 - shift + guard) for place in range(count)]
    rows = [inverted_if(~bit(b, place), shifted(a, by)) for place, by in places if by > -width(a)]
    # Each row is half a unit short, on average.
    total = apply("add", EXACT, a & 0, (len(rows) + (1 << guard)) // 2, *rows)
    reach = shifted(1 << width(a), count - 1 - shift) + 2
    return within(total >> guard, -reach, reach)


def quotient(a: Any, b: Any, fraction: int) -> Any:
    """`a / b * 2**fraction` within three units, if that quotient is from 1/2 to 2.

    It never restores, and each step works on one bit fewer than the last.
    """
    spare = fraction + fraction.bit_length() + 1 - width(b)
    rest, divisor = shifted(a, spare), shifted(b, spare)
    digits = a & 0
    for step in range(fraction):
        is_positive, part = rest >= 0, divisor >> step
        rest = apply("add", EXACT, rest, inverted_if(is_positive, part), is_positive)
        reach = (1 << width(part)) + step
        rest = within(rest, -reach, reach)
        digits = apply("multiply_add", EXACT, digits, 2, rest >= 0)
    return 2 * digits + 1
