"""Values in the clear, on their way in and out. They may be private, so no message quotes one."""

import math
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from hushgate._array import dtypes
from hushgate._array.dtypes import BOOL, FLOAT64, INT64, DType
from hushgate._errors import InputError

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]
Shape: TypeAlias = tuple[int, ...]

_NUMBERS = (int, float, np.integer, np.floating, np.bool_)


def to_array(value: object, what: str) -> Array:
    """`value` with every integer exact. Python's integers are `int64` or else objects."""
    if isinstance(value, np.ndarray) and np.any(getattr(value, "mask", False)):
        raise InputError(f"{what} has masked elements; fill them first")
    try:
        array = np.asarray(value)
    except ValueError:
        raise InputError(f"{what} is ragged; give every row one length") from None
    if array.dtype.kind in "uf" and _holds_python_integer(value):
        # NumPy would pick uint64 or float64 by the values, and so round or betray them.
        return np.array(value, object)
    if array.dtype.kind not in "biufO" or (array.dtype.kind == "f" and array.itemsize > 8):
        raise InputError(f"{what} is not made of numbers")
    return array


def natural_type(array: Array) -> DType:
    """The type of an array that was given none. A Python float among the values makes it one."""
    if array.dtype != object:
        return dtypes.parse(array.dtype)
    return FLOAT64 if any(isinstance(item, float) for item in array.flat) else INT64


def fit(array: Array, ty: DType, what: str) -> Array:
    """The raw form of `array` in `ty`. What is out of range is an error, and never wraps."""
    if array.dtype == object:
        _require(_map(lambda item: isinstance(item, _NUMBERS), array), what, "is not a number")
    if ty.kind == "f":
        floats = _to_floats(array, ty)
        is_infinite = _map(_is_infinite, array) if array.dtype == object else np.isinf(array)
        _require(np.isinf(floats) == is_infinite, what, f"does not fit {ty}")
        return floats.view(ty.raw.numpy)
    if ty.kind == "q":
        _require(
            _map(_is_finite, array) if array.dtype == object else np.isfinite(array),
            what,
            "is not finite",
        )
        array = _scaled(array, ty.fraction)
    elif array.dtype.kind == "f":
        _require(np.isfinite(array) & (array == np.floor(array)), what, "is not a whole number")
        # Past this, neighbouring integers have one float, so digits may be lost already.
        exact = np.abs(array) <= 2.0 ** min(np.finfo(array.dtype).nmant + 1, 62)
        _require(exact, what, "is a float too large to be exact; give it as an integer")
        array = array.astype(np.int64)
    elif array.dtype == object:
        array = _map(_to_integer, array)
        _require(_map(lambda item: item is not None, array), what, "is not a whole number")
    elif array.dtype == bool:
        array = array.astype(np.uint8)
    _require((array >= ty.min) & (array <= ty.max), what, f"does not fit {ty}")
    return array.astype(ty.raw.numpy, copy=False)


def decode(raw: Array, ty: DType) -> Array:
    """The values that a raw form stands for."""
    if ty.kind == "f":
        return raw.astype(ty.raw.numpy, copy=False).view(ty.numpy)
    if ty.kind != "q":
        return raw
    if raw.dtype == object or ty.fraction > 1000:
        return _to_floats(_map(lambda item: Fraction(int(item), 1 << ty.fraction), raw), FLOAT64)
    return np.asarray(np.ldexp(raw.astype(np.float64), -ty.fraction))


def to_bytes(raw: Array, ty: DType) -> bytes:
    """The core's encoding of a raw form."""
    if ty.bits <= 64:
        return raw.astype(ty.raw.numpy.newbyteorder("<"), copy=False).tobytes()
    size = -(-ty.bits // 8)
    return b"".join(int(item).to_bytes(size, "little", signed=ty.signed) for item in raw.flat)


def from_bytes(data: bytes, ty: DType, shape: Shape) -> Any:
    """Undoes `to_bytes`, and decodes. With no dimension the result is a scalar."""
    if ty.bits <= 64:
        raw = np.frombuffer(data, ty.raw.numpy.newbyteorder("<")).astype(ty.raw.numpy)
    else:
        size = -(-ty.bits // 8)
        items = (data[start : start + size] for start in range(0, len(data), size))
        raw = np.array([int.from_bytes(i, "little", signed=ty.signed) for i in items], object)
    return decode(raw, ty).reshape(shape) if shape else decode(raw, ty)[0]


def cast(raw: Array, source: DType, target: DType, *, wraps: bool = True) -> Array:
    """As `astype` does in secret, from one raw form to another."""
    if target.kind == "f":
        return _to_floats(decode(raw, source), target).view(target.raw.numpy)
    if target is BOOL:
        return np.asarray(decode(raw, source) != 0 if source.kind == "f" else raw != 0)
    if (
        wraps
        and source.is_integer
        and target.is_integer
        and target.is_numpy
        and raw.dtype != object
    ):
        return raw.astype(target.numpy)
    if source.kind == "f":
        values = decode(raw, source)
        values = np.where(np.isfinite(values), values, 0)
        raw = _scaled(
            values if target.kind == "q" else np.asarray(np.trunc(values)), target.fraction
        )
    elif target.kind == "q":
        raw = _map(lambda item: int(item) << target.fraction >> source.fraction, raw)
    elif source.kind == "q":
        raw = _map(lambda item: int(Fraction(int(item), 1 << source.fraction)), raw)
    return _map(lambda item: target.wrap(int(item)), raw).astype(target.raw.numpy) if wraps else raw


def _scaled(array: Array, fraction: int) -> Array:
    """The integers nearest to finite values times `2**fraction`; a tie goes to the even one."""
    if (
        array.dtype != object
        and fraction < 52
        and np.all(np.abs(array.astype(float)) < 2.0 ** (52 - fraction))
    ):
        return np.asarray(np.rint(np.ldexp(array.astype(float), fraction)).astype(np.int64))
    exact = _map(
        lambda item: Fraction(item.item() if isinstance(item, np.generic) else item), array
    )
    return _map(lambda item: round(item * (1 << fraction)), exact)


def _to_floats(array: Array, ty: DType) -> Array:
    def rounded(item: Any) -> float:
        try:
            return float(item)
        except OverflowError:
            return math.inf if item > 0 else -math.inf

    with np.errstate(over="ignore", invalid="ignore"):
        return (_map(rounded, array) if array.dtype == object else array).astype(ty.numpy)


def _is_infinite(item: Any) -> bool:
    return isinstance(item, float | np.floating) and math.isinf(item)


def _is_finite(item: Any) -> bool:
    return not isinstance(item, float | np.floating) or math.isfinite(item)


def _holds_python_integer(value: object) -> bool:
    """Whether one is there that a float64 might not hold."""
    if isinstance(value, list | tuple):
        return any(map(_holds_python_integer, value))
    return isinstance(value, int) and abs(value) > 1 << 53


def _to_integer(item: Any) -> int | None:
    if isinstance(item, int | np.integer | np.bool_):
        return int(item)
    is_whole = isinstance(item, float) and item.is_integer() and abs(item) <= 1 << 53
    return int(item) if is_whole else None


def _map(function: Any, array: Array) -> Array:
    result = np.empty(array.size, object)
    result[:] = [function(item) for item in array.flat]
    return result.reshape(array.shape)


def _require(holds: Any, what: str, problem: str) -> None:
    holds = np.asarray(holds, bool)
    if not holds.all():
        place = ", ".join(map(str, np.unravel_index(holds.argmin(), holds.shape)))
        raise InputError(f"{f'element [{place}] of ' if place else ''}{what} {problem}")
