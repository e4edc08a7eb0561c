"""Sorting, and the positions of the least and the greatest."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from hushgate._array import dtypes, floats, runs, steps
from hushgate._array.dispatch import implements, refuse
from hushgate._array.dtypes import EXACT, INT64
from hushgate._array.reductions import as_rows
from hushgate._array.secret import SecretArray
from hushgate._array.steps import apply, exact
from hushgate._array.values import as_value


def sort_key(x: SecretArray, *, nan_is_least: bool = False) -> Any:
    """Integers that order and tie as `x` does in NumPy's sorts, in the type `EXACT`."""
    key = floats.to_key(x, nan_is_least=nan_is_least, zeros_tie=True) if x._type.kind == "f" else x
    return exact(key)


def _along_last(a: SecretArray, axis: Any, work: Callable[[SecretArray], SecretArray]) -> Any:
    a, axis = (a.reshape(-1), -1) if axis is None else (a, axis)
    return work(a.swapaxes(axis, -1)).swapaxes(axis, -1)


@implements(np.sort)
def _sort(
    a: SecretArray, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None
) -> Any:
    refuse("sort", order=order)
    # Every kind gives the stable result. NumPy checks the names.
    np.sort([], kind=kind, stable=stable)
    if a._type.kind == "f":
        return _along_last(
            a, axis, lambda x: floats.from_key(steps.sort(floats.to_key(x)), x._type)
        )
    return _along_last(a, axis, steps.sort)


def append_field(high: Any, low: Any) -> Any:
    """Integers that order by `high`, and then by `low`. It costs no gate."""
    live = dtypes.holding(*low._bounds)
    offset = apply("xor", dtypes.of_width("u", live.bits), low, live.min)
    return apply("multiply_add", EXACT, high, 1 << live.bits, offset)


def _stable_order(keys: SecretArray) -> SecretArray:
    """The positions that sort the last dimension."""
    count = keys.shape[-1]
    positions = steps.constant(keys._engine, np.arange(count), INT64)
    ordered = steps.sort(append_field(keys, positions))
    return apply("convert", dtypes.holding(0, max(count - 1, 0)), ordered).astype(INT64)


@implements(np.argsort)
def _argsort(
    a: SecretArray, axis: Any = -1, kind: Any = None, order: Any = None, *, stable: Any = None
) -> Any:
    refuse("argsort", order=order)
    np.sort([], kind=kind, stable=stable)
    return _along_last(sort_key(a), axis if a.ndim else None, _stable_order)


def _register_partition(function: Any, in_full: Any) -> None:
    @implements(function)
    def call(a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None) -> Any:
        refuse(function.__name__, order=order)
        # NumPy checks the arguments. It leaves the order within the parts open, so a sort will do.
        function(np.zeros(a.shape, bool), kth, axis, kind)
        return in_full(a, axis)


_register_partition(np.partition, _sort)
_register_partition(np.argpartition, _argsort)


@implements(np.lexsort)
def _lexsort(keys: Any, axis: int = -1) -> Any:
    *minor, major = steps.secrets(*keys)
    if any(key.shape != major.shape for key in minor):
        raise ValueError("all keys need to be the same shape")
    joined = sort_key(major)
    for key in reversed(minor):
        joined = append_field(joined, sort_key(key))
    return _along_last(joined, axis, _stable_order)


def _first_best(a: SecretArray, axis: Any, keepdims: bool, is_max: bool) -> SecretArray:
    """A knockout among neighbours. Each round adds one bit to the winners' positions."""
    rows, shape = as_rows(a, None if axis is None else operator.index(axis), keepdims)
    if not rows.shape[1]:
        raise ValueError("attempt to get the position of the least or greatest of no element")
    keys = sort_key(rows, nan_is_least=not is_max)
    places, weight = keys & 0, 1
    while (paired := keys.shape[1] // 2 * 2) > 0:
        left, right = np.s_[:, 0:paired:2], np.s_[:, 1:paired:2]
        moves = keys[right] > keys[left] if is_max else keys[right] < keys[left]
        winners = apply(
            "multiply_add", EXACT, moves, weight, np.where(moves, places[right], places[left])
        )
        places, weight = np.hstack([winners, places[:, paired:]]), 2 * weight
        if places.shape[1] == 1:
            break
        keys = np.hstack([np.where(moves, keys[right], keys[left]), keys[:, paired:]])
    return apply("convert", INT64, places.reshape(shape))


@implements(np.argmin)
def _argmin(a: SecretArray, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return steps.deliver(_first_best(a, axis, keepdims, is_max=False), out)


@implements(np.argmax)
def _argmax(a: SecretArray, axis: Any = None, out: Any = None, *, keepdims: bool = False) -> Any:
    return steps.deliver(_first_best(a, axis, keepdims, is_max=True), out)


def top_k(x: Any, k: int, axis: int = -1) -> tuple[Any, Any]:
    """The `k` largest values along `axis`, in descending order, and their indices.

    Among equal values the lowest index comes first. A NaN counts as the largest, as in `np.sort`.
    """
    value = as_value(x, weak=False)
    rows: Any = np.swapaxes(value if isinstance(value, SecretArray) else np.asarray(x), axis, -1)
    count = rows.shape[-1]
    if not 0 <= operator.index(k) <= count:
        raise ValueError(f"top_k takes k from 0 to {count}, the number of elements")
    if not isinstance(rows, SecretArray):
        places = count - 1 - np.argsort(rows[..., ::-1], stable=True)[..., ::-1][..., :k]
        return np.take_along_axis(rows, places, -1).swapaxes(axis, -1), places.swapaxes(axis, -1)
    ty, narrow = rows._type, dtypes.holding(0, max(count - 1, 0))
    # Inverted positions, so that the lowest is the greatest.
    fields = steps.constant(rows._engine, narrow.max - np.arange(count), INT64)
    keys = append_field(sort_key(rows), fields)
    if ty.kind == "f":
        # The key does not tell the two zeros apart.
        keys = append_field(keys, floats.sign_bit(rows))
    parts = [steps.sort(part) for part in steps.owned_parts(keys)]
    best = runs.greatest(parts, k)[..., ::-1] if parts else _greatest(keys, k)
    sign, best = (best & 1, best >> 1) if ty.kind == "f" else (0, best)
    values, places = best >> narrow.bits, (~best & narrow.max).astype(INT64)
    values = (
        floats.with_sign(apply("absolute", ty, values), sign)
        if ty.kind == "f"
        else apply("convert", ty, values)
    )
    return values.swapaxes(axis, -1), places.swapaxes(axis, -1)


def _greatest(keys: Any, k: int) -> Any:
    """Sorts runs of about `k`, and merges them in pairs, keeping the upper half of each merge."""
    run, (*batch, count) = 1 << max(k - 1, 0).bit_length(), keys.shape
    if count <= 2 * run or not k:
        return np.sort(keys if k else keys[..., :0])[..., ::-1][..., :k]
    least = np.full_like(keys, keys._bounds[0], shape=(*batch, -count % run))
    lists = np.sort(np.concatenate([keys, least], -1).reshape(*batch, -(-count // run), run))
    while (half := lists.shape[-2] // 2) > 0:
        # The upper half of a rising and a falling run is bitonic (Batcher 1968).
        upper = np.maximum(lists[..., :half, :], lists[..., half : 2 * half, ::-1])
        for distance in (run >> level for level in range(1, run.bit_length())):
            pairs = upper.reshape(*batch, half, run // (2 * distance), 2, distance)
            upper = np.sort(pairs, axis=-2).reshape(*batch, half, run)
        lists = np.concatenate([upper, lists[..., 2 * half :, :]], -2)
    return lists[..., 0, ::-1][..., :k]
