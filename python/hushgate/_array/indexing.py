"""Reads and writes at secret indices. None can skip an element that it might mean."""

import math
import operator
from dataclasses import dataclass
from types import EllipsisType
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from hushgate import _core
from hushgate._array import dtypes, steps
from hushgate._array.clear import Array
from hushgate._array.dispatch import implements
from hushgate._array.dtypes import BOOL, EXACT
from hushgate._array.secret import SecretArray
from hushgate._array.selection import choose, look_up, one_hot, pick_by_sorting, sorting_pays
from hushgate._array.shapes import filled
from hushgate._array.steps import apply
from hushgate._array.values import as_value

# A read holds about this many candidates at a time.
_PIECE_ELEMENTS = 1 << 16
# A public table of this size, with this many columns, is folded into the gates.
_MAX_TABLE, _MAX_COLUMNS = 1 << 16, 256

_MASK = (
    "a secret mask would reveal how many elements it selects: write np.where(mask, a, b), "
    "or give a reduction the mask, as in x.mean(where=mask)"
)


@dataclass(frozen=True)
class _Plan:
    """Element `r` of `x[key]` is `x.flat[starts[r] + offsets[choices[which[r]]]]`."""

    #: Secret and flat, as is whether each is in range.
    choices: Any
    is_valid: Any
    offsets: Array
    #: Both have the shape of `x[key]`.
    which: Array
    starts: Array


def _plan(x: SecretArray, key: Any) -> _Plan:
    parts: list[Any] = [
        as_value(part) if isinstance(part, list) and _has_secret(part) else part
        for part in (key if isinstance(key, tuple) else (key,))
    ]
    spans = [
        0 if part is None or part is ... else np.ndim(part) if _is_mask(part) else 1
        for part in parts
    ]
    spans = [
        x.ndim - sum(spans) if part is ... else n for part, n in zip(parts, spans, strict=True)
    ]
    if min(spans) < 0 or sum(spans) > x.ndim:
        raise IndexError(f"too many indices for an array of {x.ndim} dimensions")
    axes = {sum(spans[:n]): n for n, part in enumerate(parts) if isinstance(part, SecretArray)}
    choices: Any = 0
    is_valid: Any = True
    offsets = np.zeros(1, np.int64)
    for axis, n in axes.items():
        index, length = parts[n], x.shape[axis]
        if index._type is BOOL:
            raise TypeError(_MASK)
        if not index._type.is_integer or not length:
            raise IndexError("a secret index is an integer, into a dimension that is not empty")
        index = apply("index", EXACT, index, length)
        is_valid &= (index >= -length) & (index < length)
        narrow = dtypes.holding(0, length - 1)
        index = apply(
            "convert",
            EXACT,
            apply(
                "convert",
                narrow,
                apply("multiply_add", EXACT, index < 0, length, apply("convert", narrow, index)),
            ),
        )
        choices = choices * length + index
        offsets = np.add.outer(offsets, np.arange(length) * math.prod(x.shape[axis + 1 :])).ravel()

    # NumPy lays out the result, on stand-ins whose secret dimensions count the secret indices.
    numbers = np.arange(choices.size).reshape(choices.shape)
    shape = [
        max(choices.size, 1) if axis in axes else length for axis, length in enumerate(x.shape)
    ]
    public = tuple(numbers if n in axes.values() else part for n, part in enumerate(parts))
    along = np.arange(shape[min(axes)]).reshape(
        [-1 if axis == min(axes) else 1 for axis in range(x.ndim)]
    )
    firsts = np.arange(x.size).reshape(x.shape)[
        tuple(slice(1 if axis in axes else None) for axis in range(x.ndim))
    ]
    which, starts = (np.asarray(np.broadcast_to(one, shape)[public]) for one in (along, firsts))
    return _Plan(choices.reshape(-1), is_valid.reshape(-1), offsets, which, starts)


def _has_secret(part: Any) -> bool:
    return any(map(_has_secret, part)) if isinstance(part, list) else isinstance(part, SecretArray)


def _is_mask(part: Any) -> bool:
    return not isinstance(part, SecretArray | slice) and np.asarray(part).dtype == bool


@implements("read")
def _read(x: SecretArray, key: Any) -> SecretArray:
    plan = _plan(x, key)
    chosen = _chosen(x.flatten(), plan)
    result = apply(
        "select", x._type, plan.is_valid[plan.which], chosen.reshape(plan.which.shape), 0
    )
    parts = key if isinstance(key, tuple) else (key,)
    if result.ndim and not any(
        isinstance(part, list) or getattr(part, "ndim", 0) for part in parts
    ):
        result._storage.on_write = _WriteBack(x, key, x._storage.secret)
    return result


def _chosen(flat: SecretArray, plan: _Plan) -> SecretArray:
    """The elements of the result in order, and any value for an index out of range."""
    which, starts = plan.which.ravel(), plan.starts.ravel()
    columns, column_of = np.unique(starts, return_inverse=True)
    length, known = len(plan.offsets), flat._storage.known
    if not which.size:
        return flat[:0]
    if known is not None and length <= _MAX_TABLE and len(columns) <= _MAX_COLUMNS:
        groups = [np.flatnonzero(starts == start) for start in columns]
        parts = [
            look_up(known[start + plan.offsets], flat._type, plan.choices[which[rows]])
            for start, rows in zip(columns, groups, strict=True)
        ]
        return steps.join(parts, flat._type)[np.argsort(np.concatenate(groups))]
    picks_rows = which.size >= len(plan.choices) * len(columns)
    if picks_rows and sorting_pays(
        length, len(plan.choices), len(columns) * dtypes.holding(*flat._bounds).bits
    ):
        return pick_by_sorting(flat[plan.offsets[:, None] + columns], plan.choices)[
            which, column_of
        ]
    step = max(1, _PIECE_ELEMENTS // length)
    pieces = [slice(start, start + step) for start in range(0, which.size, step)]
    parts = [
        choose(flat[starts[rows, None] + plan.offsets], plan.choices[which[rows]])
        for rows in pieces
    ]
    return steps.join(parts, flat._type)


@dataclass
class _WriteBack:
    """NumPy's `x[i]` is a view, so a write to it must reach `x`."""

    base: SecretArray
    key: Any
    #: What the base held when the view last agreed with it.
    seen: _core.Secret

    def __call__(self, written: _core.Secret) -> None:
        base = self.base
        if base._storage.secret is not self.seen:
            raise ValueError(
                "the array has changed since this part was read at a secret index; "
                "write to it with one index, as in x[i, j] = v"
            )
        shape = _plan(base, self.key).which.shape
        base[self.key] = steps.wrap(base._engine, written, base._type, shape)
        self.seen = base._storage.secret


def _write_under_mask(x: SecretArray, parts: tuple[Any, ...], place: int, values: Any) -> None:
    mask = parts[place]
    others = parts[:place] + parts[place + 1 :]
    if not all(isinstance(part, int | slice | EllipsisType) for part in others):
        raise TypeError(_MASK)
    whole = (*parts[:place], *[slice(None)] * mask.ndim, *parts[place + 1 :])
    view = x[whole if any(part is ... for part in others) else (*whole, ...)]
    if any(part is ... for part in parts[:place]):
        after = sum(isinstance(part, slice) for part in parts[place + 1 :])
    else:
        after = view.ndim - mask.ndim - sum(isinstance(part, slice) for part in parts[:place])
    # Values along the mask's own dimension would have to number its true elements.
    if values.ndim > (0 if others else after):
        raise TypeError(_MASK)
    if mask.shape != view.shape[: view.ndim - after][view.ndim - after - mask.ndim :]:
        raise IndexError(f"a mask of shape {mask.shape} does not fit the shape {x.shape}")
    view[...] = np.where(mask.reshape((*mask.shape, *[1] * after)), values, view)


@implements("write")
def _write(x: SecretArray, key: Any, new: Any) -> None:
    link = new._storage.on_write if isinstance(new, SecretArray) and new._places is None else None
    if (
        isinstance(link, _WriteBack)
        and link.base is x
        and link.key is key
        and link.seen is x._storage.secret
    ):
        return  # The second half of `x[i] += v`.
    values: Any = filled(x, 0, shape=as_value(new).shape)
    values[...] = new
    parts = key if isinstance(key, tuple) else (key,)
    for place, part in enumerate(parts):
        if isinstance(part, SecretArray) and part._type is BOOL:
            _write_under_mask(x, parts, place, values)
            return
    plan, flat = _plan(x, key), x.flatten()
    values, starts = np.broadcast_to(values, plan.which.shape).ravel(), plan.starts.ravel()
    # One index after another, so that the last of equal ones wins, as in NumPy.
    for number, rows in enumerate(
        np.argsort(plan.which, None, stable=True).reshape(len(plan.choices), -1)
        if starts.size
        else ()
    ):
        flags = one_hot(plan.choices[number], len(plan.offsets), plan.is_valid[number])
        places = starts[rows, None] + plan.offsets
        flat[places] = np.where(flags, values[rows, None], flat[places])
    x[...] = flat.reshape(x.shape)


@implements(np.take)
def _take(
    a: Any, indices: Any, axis: Any = None, out: Any = None, mode: Any = "raise"
) -> SecretArray:
    (x,) = steps.secrets(a) if isinstance(a, SecretArray) else steps.secrets(a, out)[:1]
    index = as_value(indices, weak=False)
    if not isinstance(index, SecretArray):
        return steps.deliver(
            x._rearranged(np.asarray(np.take(x._positions, indices, axis, mode=mode))), out
        )
    x, axis = (
        (x.reshape(-1), 0)
        if axis is None
        else (x, normalize_axis_index(operator.index(axis), x.ndim))
    )
    wide: Any = index.astype(EXACT, casting="same_kind")
    np.take([0], 0, mode=mode)
    wide = (
        wide % x.shape[axis]
        if mode == "wrap"
        else wide.clip(0, x.shape[axis] - 1)
        if mode == "clip"
        else wide
    )
    return steps.deliver(x[(slice(None),) * axis + (wide,)], out)


@implements(np.take_along_axis)
def _take_along_axis(arr: Any, indices: Any, axis: Any = -1) -> Any:
    x, index = steps.secrets(arr, indices)
    if not isinstance(indices, SecretArray):
        return x._rearranged(np.take_along_axis(x._positions, indices, axis))
    x, axis = (x.reshape(-1), 0) if axis is None else (x, normalize_axis_index(axis, x.ndim))
    if index.ndim != x.ndim:
        raise ValueError("`indices` and `arr` must have the same number of dimensions")
    key: list[Any] = list(np.indices(x.shape, sparse=True))
    key[axis] = index
    return x[tuple(key)]
