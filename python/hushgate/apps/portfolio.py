"""The risk of one party's portfolio under another's covariance matrix.

A product of floats would be a circuit of thousands of gates for each entry. So the powers of two
are taken out of the matrix and moved to the weights, in secret. What is left is a product of
integers, which `auto` runs on shares.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hushgate._caller import warn
from hushgate._errors import InputError
from hushgate._session import Session
from hushgate.apps._choices import agree, exchange
from hushgate.apps._numbers import as_numbers

MAX_ASSETS = 5000
# A number is two digits of this many bits, so that a sum of the digits' products fits 64 bits.
_DIGIT = 25
_FRACTION = 2 * _DIGIT
# The exponent of 0, below that of any product of two floats.
_NONE = -4000


def portfolio(
    s: Session, covariance: Any = None, weights: Any = None, assets: Sequence[str] | None = None
) -> dict[str, Any] | None:
    """Party 1 learns the `risk`, `weights @ covariance @ weights`. The others get `None`.

    Party 0 gives the matrix, and may name its rows with `assets`, which become public, as their
    number does. A data frame's columns name them too. Party 1 gives a vector, or a dict from some
    of those names to weights. With any other name, it gets a warning and a risk of NaN, and party 0
    notices nothing.
    """
    if s.party == 0 and assets is None:
        covariance, assets = _labelled(covariance)
    matrix = check_covariance(covariance, assets) if s.party == 0 else None
    held = check_weights(weights) if s.party == 1 else None
    agree(s, "portfolio")
    listing = None if matrix is None else [len(matrix), [] if assets is None else list(assets)]
    size, names = exchange(s, listing or [0, []], _is_listing)[0]

    scales, entries = _balance(matrix) if s.party == 0 else (None, [None, None])
    vector, flaw = _in_order(held, size, names) if s.party == 1 else (None, None)
    mantissas, exponents = _split(vector) if s.party == 1 else (None, None)
    powers = s.input(scales, 0, "int13", (size,)).astype("int16")
    powers = powers + s.input(exponents, 1, "int13", (size,))
    top = powers.max(initial=2 * _NONE)
    exposures = s.input(mantissas, 1, f"int{_FRACTION + 1}", (size,))
    exposures = exposures >> np.clip(top - powers, 0, 63)

    digits = np.stack(_digits(exposures), 1).astype("int64")
    high, low = (
        (s.input(part, 0, f"int{_DIGIT + 1}", (size, size)) @ digits).astype("int192")
        for part in entries
    )
    pulls = (high[:, 0] << _DIGIT) + high[:, 1] + low[:, 0] + (low[:, 1] >> _DIGIT)
    total = (exposures @ pulls).astype("float64") * 2.0 ** (_DIGIT - 3 * _FRACTION)
    # Only the finished float is revealed: `top` alone would show the largest exposure.
    scale = ((np.clip(top, -1022, 1023).astype("int64") + 1023) << 52).view("float64")
    risk = s.reveal(total * scale * scale + 0.0, to=1)
    if flaw is not None:
        warn(flaw)
    return None if risk is None else {"risk": np.nan if flaw else float(risk)}


def _labelled(covariance: Any) -> tuple[Any, list[str] | None]:
    """A data frame with its columns in the order of its rows' labels, and the assets' names."""
    names = list(getattr(covariance, "columns", ()))
    if not names or not all(isinstance(name, str) for name in names):
        return covariance, None
    labels = list(getattr(covariance, "index", ()))
    if not any(isinstance(label, str) for label in labels):
        return covariance, names
    if set(labels) != set(names) or not len(labels) == len(names) == len(set(names)):
        raise InputError("the covariance's columns and labels must each name every asset once")
    return covariance[labels], labels


def _balance(matrix: Any) -> tuple[Any, list[Any]]:
    """Exponents `e`, and the digits of `matrix[i, j] / 2**(e[i] + e[j])`, which is below 1."""
    deviations = np.sqrt(np.abs(matrix.diagonal()))
    # No covariance exceeds the product of its deviations, but other matrices should work too.
    if (np.abs(matrix) / 1.01 > np.outer(deviations, deviations)).any():
        deviations = np.sqrt(np.maximum(np.abs(matrix).max(0), np.abs(matrix).max(1)))
    scales = _split(1.01 * deviations)[1]
    scaled = np.ldexp(matrix, _FRACTION - scales[:, None] - scales)
    return scales, _digits(np.rint(scaled).astype(np.int64))


def _split(values: Any) -> tuple[Any, Any]:
    """Mantissas with `_FRACTION` bits, and exponents."""
    fractions, exponents = np.frexp(values)
    return np.ldexp(fractions, _FRACTION).astype(np.int64), np.where(values, exponents, _NONE)


def _digits(x: Any) -> list[Any]:
    return [x >> _DIGIT, x & (1 << _DIGIT) - 1]


def check_covariance(covariance: Any, assets: Sequence[str] | None) -> Any:
    """The matrix as floats, or an `InputError`. It needs no peer."""
    if covariance is None:
        raise InputError("party 0 gives the covariance")
    # Before it is copied, if its shape is known.
    _check_shape(getattr(covariance, "shape", ()))
    matrix = as_numbers(covariance, "the covariance", 2)
    _check_shape(matrix.shape)
    if assets is not None and not (len(assets) and _is_listing([len(matrix), list(assets)])):
        raise InputError("the assets are different names in text, one for each row of the matrix")
    return matrix


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) == 2 and not 1 <= shape[0] == shape[1] <= MAX_ASSETS:
        raise InputError(
            f"the covariance has the shape {shape}; it must be square, "
            f"for 1 to {MAX_ASSETS:,} assets"
        )


def check_weights(weights: Any) -> Any:
    """The weights as a vector or a dict of floats, or an `InputError`. It needs no peer."""
    if weights is None:
        raise InputError("party 1 gives the weights")
    pairs = list(weights.items()) if hasattr(weights, "items") else []
    # A series that is merely numbered is a vector.
    if not isinstance(weights, Mapping) and not any(isinstance(name, str) for name, _ in pairs):
        return as_numbers(weights, "the weights", 1)
    values = as_numbers([weight for _, weight in pairs], "the weights", 1)
    held = dict(zip((name for name, _ in pairs), values, strict=True))
    if len(held) < len(pairs):
        raise InputError("the weights name an asset twice; add its weights up")
    return held


def _is_listing(listing: Any) -> bool:
    size, names = listing
    is_text = isinstance(names, list) and all(isinstance(name, str) for name in names)
    is_size = type(size) is int and 0 <= size <= MAX_ASSETS
    return is_size and is_text and len(set(names)) == len(names) in (0, size)


def _in_order(weights: Any, size: int, names: list[str]) -> tuple[Any, str | None]:
    """The vector, and what is wrong if a name is unknown. An error for that would tell party 0
    whether party 1 holds an asset that it left out."""
    if not isinstance(weights, Mapping):
        if len(weights) != size:
            raise InputError(f"there are {len(weights)} weights, but party 0 has {size} assets")
        return weights, None
    if not names:
        raise InputError("party 0 does not name its assets; give the weights as a vector")
    known = set(names)
    for place, name in enumerate(weights, 1):
        if name not in known:
            listing = ", ".join(repr(name[:20]) for name in names[:20]) + ", ..." * (size > 20)
            flaw = f"weight {place} is of an asset that party 0 lacks; it has {listing}"
            return np.zeros(size), flaw
    return np.array([weights.get(name, 0.0) for name in names]), None
