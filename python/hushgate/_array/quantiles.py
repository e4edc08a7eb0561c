"""Medians and quantiles."""

import math
from typing import Any

import numpy as np

from hushgate._array import dtypes, floats, runs, steps
from hushgate._array.clear import Array, Shape
from hushgate._array.dispatch import implements
from hushgate._array.dtypes import BOOL, EXACT, FLOAT64
from hushgate._array.reductions import as_rows
from hushgate._array.secret import SecretArray
from hushgate._array.statistics import mean
from hushgate._array.steps import apply, exact


def _ranked(rows: Any, ranks: Array) -> Any:
    """`np.sort(rows)[:, ranks]`, by the cheapest of three ways."""
    if rows._type.kind == "f":
        return floats.from_key(_ranked(floats.to_key(rows), ranks), rows._type)
    wanted, back = np.unique(ranks, return_inverse=True)
    count, parts = rows.shape[1], steps.owned_parts(rows) if wanted.size else []
    levels = math.log2(count)
    # In ANDs for each bit of each element: three for a rank, and two for each comparator.
    by_counting, by_sorting = 4 * len(wanted), (levels * levels - levels + 4) / 2
    lengths = [part.shape[1] for part in parts]
    if parts and runs.ranked_cost(lengths, wanted) < count * min(by_counting, by_sorting):
        picked = runs.ranked([steps.sort(part) for part in parts], wanted)
    elif by_counting < by_sorting:
        picked = _select(rows, wanted)
    else:
        return np.sort(rows)[:, ranks]
    return picked[:, back.reshape(ranks.shape)]


def _select(rows: SecretArray, ranks: Any) -> SecretArray:
    """Finds the bits of each rank's value from the top, by counting the candidates with a 0."""
    live, counter = dtypes.holding(*rows._bounds), dtypes.holding(0, rows.shape[1])
    keys = apply("xor", dtypes.of_width("u", live.bits), rows, live.min)[:, None, :]
    rank = steps.secrets(rows, ranks)[1][..., None].astype(EXACT)
    candidates: Any = True
    value: Any = 0
    for place in reversed(range(live.bits)):
        zeros = candidates & ~apply("shift_right", BOOL, keys, place)
        beyond = rank - zeros.sum(-1, keepdims=True)
        is_one = beyond >= 0
        value = apply("multiply_add", EXACT, value, 2, is_one)
        if place:
            rank = exact(np.where(is_one, beyond, rank).astype(counter))
            candidates = zeros ^ (is_one & candidates)
    return apply("add", rows._type, value[..., 0], live.min)


def _rows(a: SecretArray, axis: Any, keepdims: bool) -> tuple[SecretArray, Shape]:
    rows, shape = as_rows(a, axis, keepdims)
    if not rows.shape[1]:
        raise ValueError("there is no median or quantile of no element")
    return rows, shape


def _with_nans(result: Any, rows: Any) -> Any:
    return np.where(np.isnan(rows).any(1), np.nan, result) if rows._type.kind == "f" else result


@implements(np.median)
def _median(
    a: SecretArray,
    axis: Any = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Any:
    # `overwrite_input` allows what it names, and does not ask for it.
    if not a.size and a._type.kind != "q":
        return mean(a, axis, out=out, keepdims=keepdims)
    rows, shape = _rows(a, axis, keepdims)
    count = rows.shape[1]
    middle = _ranked(rows, np.arange((count - 1) // 2, count // 2 + 1))
    if a._type.is_integer and max(map(abs, middle._bounds)) < 1 << 53:
        result = apply("float64.scale", FLOAT64, exact(middle).sum(1), count % 2 - 1)
    else:
        result = mean(middle.astype(FLOAT64) if a._type.is_integer else middle, 1)
    return steps.deliver(_with_nans(result, rows).reshape(shape).copy(), out)


@implements(np.nanmedian)
def _nanmedian(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    if a._type.kind != "f" or not a.size:
        return _median(a, axis, keepdims=keepdims)
    rows, shape = _rows(a, axis, keepdims)
    # NaNs come last, so the ranks are secret.
    count = (~floats.is_nan(rows)).sum(1)
    ranks = np.stack([np.maximum(count - 1, 0), count], 1) // 2
    low, high = floats.from_key(_select(floats.to_key(rows), ranks), a._type).T
    middle: Any = np.where(count & 1, low, mean(np.stack([low, high]), 0))
    return middle.reshape(shape).copy()


def _between(low: Any, high: Any, weights: Array, dtype: Any) -> Any:
    """NumPy's interpolation, which starts from the nearer end."""
    if low._type.kind == "q":
        scale = low._type.bits + 1
        factors = np.array([round(math.ldexp(w, scale)) for w in weights.flat], object).reshape(
            weights.shape
        )
        return apply(
            "convert", low._type, exact(low) + ((exact(high) - exact(low)) * factors >> scale)
        )
    gap = (high - low if low._type.kind == "f" else exact(high) - exact(low)).astype(dtype)
    is_late = weights >= 0.5
    return np.where(is_late, high, low).astype(dtype) + gap * (weights - is_late).astype(dtype)


def _register(function: Any, whole: int) -> None:
    @implements(function)
    def call(
        a: Any,
        q: Any,
        axis: Any = None,
        out: Any = None,
        overwrite_input: bool = False,
        method: Any = "linear",
        keepdims: bool = False,
    ) -> Any:
        if isinstance(q, SecretArray):
            raise TypeError(f"np.{function.__name__} takes a public `q`")
        rows, shape = _rows(a, axis, keepdims)
        count, ty = rows.shape[1], a._type
        # NumPy checks the arguments, and knows the result's dtype and each method's ranks.
        dtype = function(np.zeros(2, ty.numpy if ty.is_numpy else int), q, method=method).dtype
        ranks = np.ravel(function(np.arange(count), q, method=method))
        if method == "linear":
            ranks = (count - 1) * np.ravel(np.true_divide(q, whole))
        if ranks.dtype.kind == "i":
            result = _ranked(rows, ranks).T
        else:
            floors = np.floor(ranks).astype(int)
            ends = _ranked(rows, np.stack([floors, np.minimum(floors + 1, count - 1)])).transpose(
                1, 2, 0
            )
            result = _between(ends[0], ends[1], (ranks - floors)[:, None], dtype)
        return steps.deliver(_with_nans(result, rows).reshape((*np.shape(q), *shape)).copy(), out)


_register(np.quantile, 1)
_register(np.percentile, 100)
