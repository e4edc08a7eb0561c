"""A party's decimals as whole numbers of a public unit. No message quotes a value."""

from typing import Any

import numpy as np

from hushgate._array import clear
from hushgate._array.clear import Array
from hushgate._errors import InputError


def whole_option(value: Any, name: str, least: int, most: int) -> int:
    """A public choice, checked."""
    is_whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    if not is_whole or not least <= value <= most:
        raise InputError(f"{name} is a whole number from {least:,} to {most:,}")
    return int(value)


def given_numbers(value: object, what: str) -> Array:
    """An input that this party must bring."""
    if value is None:
        raise InputError(f"this party must give {what}")
    if isinstance(value, str):
        raise InputError(f"{what} is not made of numbers; write a list in brackets, as in [0,1]")
    return clear.to_array(value, what)


def to_units(array: Array, decimals: int, bits: int, what: str, cure: str) -> Array:
    """The nearest multiples of `10**-decimals`, as integers that fit `bits` signed bits, up to 64.

    `cure` says what to do about a value that is too large.
    """
    scale, most = 10**decimals, (1 << bits - 1) - 1
    try:
        floats = array.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be made of numbers") from None
    except OverflowError:
        floats = np.full(array.shape, np.inf)
    with np.errstate(over="ignore"):
        rounded = np.rint(floats * scale)
    if array.dtype.kind in "iu":
        fits = (array >= -(most // scale)) & (array <= most // scale)
    else:
        fits = np.abs(rounded) < most + 1
    if not fits.all():
        row = f"row {np.argwhere(~fits)[0, 0] + 1} of " if array.ndim > 1 else ""
        raise InputError(
            f"{row}{what} must be finite, and within {most // scale:,} of zero; {cure}"
        )
    units = array.astype(np.int64) * scale if array.dtype.kind in "iu" else rounded
    return np.asarray(units, np.int64)
