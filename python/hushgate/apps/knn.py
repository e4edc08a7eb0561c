"""The k points that are nearest to a query, in one pass over the points."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np

from hushgate._array import clear, dtypes
from hushgate._array.order import top_k
from hushgate._caller import warn
from hushgate._errors import InputError, MismatchError
from hushgate._session import Session
from hushgate.apps._choices import agree, exchange
from hushgate.apps._units import given_numbers, to_units, whole_option
from hushgate.library import hamming

_ASKER = 1
_MAX_K, _MAX_POINTS, _MAX_POINT_BITS = 10_000, 1 << 32, 1 << 22
# The bits of coordinates that are in the computation at one time.
_BLOCK_BITS = 1 << 18
_DISTANCES = {
    "taxicab": lambda points, query: abs(_differences(points, query)).sum(1),
    "euclidean": lambda points, query: np.square(_differences(points, query)).sum(1),
    "hamming": lambda points, query: hamming(points, query, axis=1),
}


def knn(
    s: Session,
    query: Any = None,
    points: Any = None,
    *,
    k: int,
    metric: str = "taxicab",
    decimals: int | None = None,
    bits: int | None = None,
) -> dict[str, Any] | None:
    """Party 1 gives the `query`, and each other party its `points`, one a row.

    Party 1 alone learns the `indices` of the `k` nearest, nearest first. Points are numbered from 0
    through the parties, and a tie goes to the lowest. Coordinates are rounded to `decimals` places
    (6), and then have `bits` bits (56). `hamming` counts the bits in which whole numbers differ,
    which have `bits` bits (64).
    """
    k = whole_option(k, "k", 1, _MAX_K)
    dtype, decimals = _number_format(metric, decimals, bits)
    is_asker = s.party == _ASKER
    own = _encode(*((query, "the query") if is_asker else (points, "the points")), dtype, decimals)
    if is_asker and (not own.size or own.size not in (own.shape or [1])):
        raise InputError("the query is one point: a list of its coordinates")
    agree(s, "knn", k=k, metric=metric, decimals=decimals, bits=dtype.bits)
    width, counts = _public_sizes(s, [own.size] if is_asker else list(own.shape), dtype.bits)
    own = own.reshape(-1, width)

    query = s.input(own, _ASKER, dtype, (1, width))
    index_bits = sum(counts).bit_length()
    # A distance with its point's index in the low bits, so that one sort settles ties too.
    nearest: Any = s.constant([], "uint1")
    for start, block in _blocks(s, own, counts, dtype, max(k, _BLOCK_BITS // (width * dtype.bits))):
        closeness, places = top_k(-_DISTANCES[metric](block, query), min(k, len(block)))
        keys = (-closeness.astype("int256") << index_bits) | (places + start)
        nearest = np.sort(np.concatenate([nearest, keys]))[:k] if start else keys
    indices = s.reveal(nearest.astype(f"uint{index_bits or 1}"), to=_ASKER)
    return {"indices": indices.tolist()} if is_asker else None


def _differences(points: Any, query: Any) -> Any:
    # Too wide to wrap around, even squared and summed. Only live bits cost anything.
    return points.astype("int160") - query


def _blocks(
    s: Session, own: Any, counts: list[int], dtype: dtypes.DType, size: int
) -> Iterator[tuple[int, Any]]:
    """Everyone's points as secret arrays of `size` rows, each with the index of its first."""
    *firsts, total = accumulate(counts, initial=0)
    for start in range(0, total, size):
        parts: list[Any] = []
        for party, (first, count) in enumerate(zip(firsts, counts, strict=True)):
            low, high = max(start - first, 0), min(start + size - first, count)
            if low < high:
                parts.append(s.input(own[low:high], party, dtype, (high - low, own.shape[1])))
        yield start, np.concatenate(parts)


def _number_format(metric: str, decimals: int | None, bits: int | None) -> tuple[dtypes.DType, int]:
    """It follows from the options alone, since one that suited the values would tell of them."""
    if metric not in _DISTANCES:
        raise InputError(f"the metric is one of {', '.join(_DISTANCES)}")
    if metric == "hamming":
        if decimals:
            raise InputError("hamming compares the bits of whole numbers, and takes no decimals")
        bits = whole_option(64 if bits is None else bits, "bits", 1, dtypes.MAX_BITS)
        return dtypes.of_width("u", bits), 0
    bits = whole_option(56 if bits is None else bits, "bits", 2, 64)
    return dtypes.of_width("i", bits), whole_option(
        6 if decimals is None else decimals, "decimals", 0, 18
    )


def _encode(value: Any, what: str, dtype: dtypes.DType, decimals: int) -> Any:
    array = given_numbers(value, what)
    if array.ndim > 2:
        raise InputError(f"{what} may have two dimensions at most: a row is a point")
    if not dtype.signed:
        try:
            return clear.fit(array, dtype, what)
        except InputError as error:
            raise InputError(
                f"{error}; hamming takes whole numbers from 0, of --bits bits"
            ) from None
    units = to_units(array, decimals, dtype.bits, what, "give fewer --decimals or more --bits")
    if not np.allclose(units / 10**decimals, array.astype(float), rtol=1e-7, atol=0):
        warn(f"coordinates are rounded to {decimals} decimals; --decimals keeps more")
    return units


def _public_sizes(s: Session, own_shape: list[int], bits: int) -> tuple[int, list[int]]:
    """The coordinates of a point, and each party's number of points."""

    def is_shape(shape: Any) -> bool:
        is_short = isinstance(shape, list) and len(shape) <= 2
        return is_short and all(type(n) is int and 0 <= n <= _MAX_POINTS for n in shape)

    shapes = exchange(s, own_shape, is_shape)
    width = int(np.prod(shapes[_ASKER], dtype=object))
    if not 0 < width * bits <= _MAX_POINT_BITS:
        raise InputError(f"the query's coordinates may have {_MAX_POINT_BITS:,} bits in all")
    counts = []
    for party, shape in enumerate(shapes):
        if len(shape) < 2:
            # A flat list is one point, unless points have one coordinate.
            length = shape[0] if shape else 1
            shape = [length, 1] if width == 1 or not length else [1, length]
        if shape[0] and shape[1] != width and party != _ASKER:
            s._engine.abort("peer")
            raise MismatchError(
                f"the parties differ in the coordinates of a point: the query has {width}, "
                f"and party {party}'s points have {shape[1]}"
            )
        counts.append(0 if party == _ASKER else shape[0])
    return width, counts
