"""Counts and totals by bin. The number of bins is public."""

import math
import operator
from collections.abc import Sized
from typing import Any

import numpy as np

from hushgate._array import dtypes, steps
from hushgate._array.clear import Array
from hushgate._array.dispatch import implements
from hushgate._array.dtypes import EXACT, FLOAT64, INT64
from hushgate._array.secret import SecretArray
from hushgate._array.selection import one_hot
from hushgate._array.sets import count_below, searchsorted
from hushgate._array.steps import apply
from hushgate._array.storage import checked_size
from hushgate._array.ufuncs import cast
from hushgate._array.values import as_value

# About this many flags are held at a time.
_PIECE_FLAGS = 1 << 18


def _totals(index: Any, length: int, is_counted: Any, weights: Any) -> Any:
    """For each bin, the count or the sum of `weights`, in the type of a sum."""
    checked_size((length,))
    size, levels = len(index) + length, math.log2(len(index) + length + 1)
    if weights is None and 2 * len(index) * length > size * levels**3:
        keys = apply("select", EXACT, is_counted, index.astype(dtypes.holding(0, length)), length)
        return np.diff(count_below(keys, np.arange(length + 1).astype(object), False)).astype(INT64)
    step, totals = max(_PIECE_FLAGS // max(length, 1), 1), []
    for start in range(0, max(len(index), 1), step):
        piece = slice(start, start + step)
        flags = one_hot(index[piece], length, is_counted[piece])
        totals.append(
            (flags if weights is None else np.where(flags, weights[piece, None], 0)).sum(0)
        )
    return np.stack(totals).sum(0)


@implements(np.bincount)
def _bincount(x: Any, /, weights: Any = None, minlength: Any = 0) -> Any:
    index, *rest = steps.secrets(x, *([] if weights is None else [weights]))
    if not index._type.is_integer:
        raise TypeError(f"np.bincount takes integers, not {index._type}")
    if (
        index.ndim != 1
        or any(one.shape != index.shape for one in rest)
        or operator.index(minlength) < 0
    ):
        raise ValueError("np.bincount takes a vector, weights of its length, and a length from 0")
    if not isinstance(x, SecretArray):
        minlength = len(np.bincount(x, minlength=minlength))
    elif not minlength:
        raise TypeError(
            "the length of np.bincount would reveal the largest value: give `minlength`"
        )
    # So that `plain` warns of a value that has no bin.
    wide: Any = apply(
        "index", EXACT, np.where(index < 0, minlength, index.astype(EXACT)), minlength
    )
    ty = rest[0]._type if rest else INT64
    summed = (
        None
        if not rest
        else rest[0].astype(FLOAT64 if ty.kind == "f" else EXACT if ty.is_integer else ty)
    )
    totals = _totals(wide, int(minlength), wide < minlength, summed)
    return totals.astype(FLOAT64) if rest and ty.is_integer else totals


def _edges(x: Any, bins: Any, span: Any) -> Array:
    if not isinstance(x, SecretArray):
        return np.histogram_bin_edges(x, bins, span)
    if isinstance(bins, SecretArray | str) or (np.ndim(bins) == 0 and span is None):
        raise TypeError("a histogram's edges are public: give `bins` as a list, or with a `range`")
    if np.ndim(bins) == 0:
        checked_size((operator.index(bins),))
    return np.histogram_bin_edges(
        np.empty(0, x._type.numpy if x._type.is_numpy else float), bins, span
    )


def _histogram_of(columns: list[Any], edges: list[Array], density: Any, weights: Any) -> Any:
    arrays = steps.secrets(*columns, *([] if weights is None else [weights]))
    if len({array.shape for array in arrays}) > 1:
        raise ValueError("the values and the weights of a histogram must have one shape")
    index: Any = 0
    is_counted: Any = True
    for x, ends in zip(arrays, edges, strict=False):
        # The last bin includes its upper edge.
        index = index * (len(ends) - 1) + searchsorted(ends[1:-1], x.ravel(), "right")
        is_counted &= ((x >= ends[0]) & (x <= ends[-1])).ravel()
    shape = [len(ends) - 1 for ends in edges]
    totals = _totals(
        index, math.prod(shape), is_counted, None if weights is None else arrays[-1].ravel()
    )
    totals = totals.reshape(shape)
    if density:
        return (
            totals
            / math.prod(np.ix_(*(np.diff(ends).astype(float) for ends in edges)))
            / totals.sum()
        )
    return (
        totals
        if weights is None or arrays[-1]._type.kind == "q"
        else totals.astype(arrays[-1].dtype)
    )


@implements(np.histogram)
def _histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Any, Array]:
    edges = _edges(a, bins, range)
    return _histogram_of([a], [edges], density, weights), edges


@implements(np.histogram2d)
def _histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> tuple[Any, Array, Array]:
    each: Any = bins if isinstance(bins, Sized) and len(bins) == 2 else [bins, bins]
    edges = [
        _edges(*one)
        for one in zip((x, y), each, [None, None] if range is None else range, strict=True)
    ]
    totals = _histogram_of([x, y], edges, density, weights)
    return totals if totals._type.kind == "q" else totals.astype(FLOAT64), edges[0], edges[1]


@implements((np.add, "at"))
def _add_at(a: Any, indices: Any, b: Any, /) -> None:
    if not isinstance(a, SecretArray):
        raise TypeError("a NumPy array cannot take a secret: start from s.constant(a)")
    keys = steps.secrets(a, *(indices if isinstance(indices, tuple) else [indices]))[1:]
    if len(keys) != a.ndim or any(key._type.kind not in "iu" for key in keys):
        raise TypeError("np.add.at on a secret array takes integer indices for every dimension")
    index: Any = 0
    is_valid: Any = True
    for key, length in zip(keys, a.shape, strict=True):
        key = apply("index", EXACT, key, length)
        index = index * length + np.where(key < 0, key + length, key)
        is_valid &= (key >= -length) & (key < length)
    values = steps.secret(a._engine, cast(as_value(b), a._type, "same_kind"))
    weights: Any = np.broadcast_to(values, index.shape).ravel()
    totals = _totals(index.ravel(), a.size, is_valid.ravel(), weights)
    a[...] = a + totals.reshape(a.shape).astype(a._type)
