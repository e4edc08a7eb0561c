"""Searches: where values belong among others, and whether they are there."""

import math
from typing import Any

import numpy as np

from hushgate._array import dtypes, steps
from hushgate._array.dispatch import implements
from hushgate._array.dtypes import EXACT, INT64
from hushgate._array.order import append_field, sort_key
from hushgate._array.predicates import doubled_keys, is_keyed
from hushgate._array.secret import SecretArray
from hushgate._array.shapes import filled
from hushgate._array.steps import apply
from hushgate._array.values import Public, Value, as_value, common_type


def _keys(a: Value, b: Value) -> tuple[Any, Any]:
    """Flat integers that compare with each other as `a` and `b` do. A public side stays in the
    clear, and all NaNs are equal and last."""
    if isinstance(b, Public):
        return _keys(b, a)[::-1]
    ty = common_type(a, b)
    both_are_integers = a._type.is_integer and b._type.is_integer
    if isinstance(a, SecretArray):
        return tuple(
            sort_key(x if both_are_integers else steps.convert(x, ty)).ravel() for x in (a, b)
        )
    if ty.kind == "f" and not both_are_integers and not is_keyed(b):
        floats = steps.convert(a, ty).numbers().ravel()
        sizes = np.abs(floats).view(ty.raw.numpy).astype(object)
        keys = np.where(np.isnan(floats), ty.max >> 1, np.where(floats < 0, -sizes, sizes))
        return keys, sort_key(steps.convert(b, ty)).ravel()
    return doubled_keys(a, b).ravel(), sort_key(b).ravel() << 1


def _secret(keys: Any, other: Any) -> Any:
    if isinstance(keys, SecretArray):
        return keys
    ty = dtypes.holding(min(keys, default=0), max(keys, default=0))
    return steps.constant(other._engine, keys, ty)


def _sorting_pays(table: int, queries: int) -> bool:
    """Two sorts of both, against a scan of the table for each query."""
    return table * queries > (table + queries) * math.log2(table + queries + 1) ** 2


def _merged(table: Any, queries: Any, table_first: bool) -> tuple[Any, Any, Any]:
    """Both, sorted together: the keys, which of them are the table's, and each query's number."""
    count = len(queries)
    numbers = np.concatenate([np.full(len(table), -1 if table_first else count), np.arange(count)])
    fields = steps.constant(queries._engine, numbers + table_first, INT64)
    size = dtypes.holding(*fields._bounds).bits
    ordered: Any = np.sort(append_field(steps.join([table, queries], EXACT), fields))
    origins = ((ordered & (1 << size) - 1) - int(table_first)) & (1 << count.bit_length()) * 2 - 1
    return ordered >> size, origins >= count, origins


def _unmerged(answers: Any, origins: Any, count: int) -> Any:
    """The answers that belong to the queries, in their order."""
    size = dtypes.holding(*answers._bounds).bits
    return np.sort(append_field(origins, answers))[:count] & (1 << size) - 1


def count_below(table: Any, queries: Any, or_equal: bool) -> Any:
    """For each query, how many keys of `table`, which need not be in order, are less."""
    _, is_table, origins = _merged(_secret(table, queries), _secret(queries, table), or_equal)
    return _unmerged(is_table.cumsum(), origins, len(queries))


def _bisect(table: Any, queries: Any, or_equal: bool) -> Any:
    """`count_below` for a table in order. Each level's probes are a table of their own."""
    count = len(table)
    table, queries = _secret(table, queries), _secret(queries, table)
    place: Any = filled(queries, 0, EXACT)
    for level in reversed(range(count.bit_length())):
        probes = table[(1 << level) - 1 :: 2 << level]
        probe = probes[np.minimum(place, len(probes) - 1)] if len(probes) > 1 else probes[0]
        goes_up = (probe <= queries if or_equal else probe < queries) & (place < len(probes))
        place = apply("multiply_add", EXACT, place, 2, goes_up)
    return place


@implements(np.searchsorted)
def searchsorted(a: Any, v: Any, side: Any = "left", sorter: Any = None) -> Any:
    """As `np.searchsorted`."""
    if side not in ("left", "right"):
        raise ValueError("search side must be 'left' or 'right'")
    table, queries = (
        as_value(a if sorter is None else np.take(a, sorter), weak=False),
        as_value(v, weak=False),
    )
    if len(table.shape) != 1:
        raise ValueError("searchsorted takes a table of one dimension")
    keys = _keys(table, queries)
    sorts = isinstance(table, SecretArray) and _sorting_pays(*map(len, keys))
    places = (count_below if sorts else _bisect)(*keys, side == "right")
    return places.astype(INT64).reshape(queries.shape).copy()


@implements(np.digitize)
def _digitize(x: Any, bins: Any, right: bool = False) -> Any:
    edges, side = as_value(bins, weak=False), "left" if right else "right"
    if isinstance(edges, Public):
        # NumPy checks that they rise or fall.
        np.digitize(0, numbers := edges.numbers())
        is_falling = len(numbers) and numbers[0] > numbers[-1]
        return (
            len(numbers) - searchsorted(numbers[::-1], x, side)
            if is_falling
            else searchsorted(numbers, x, side)
        )
    falls = edges[0] > edges[-1] if edges.size else False
    places = searchsorted(np.where(falls, edges[::-1], edges), x, side)
    return np.where(falls, len(edges) - places, places)


@implements(np.isin)
def _isin(
    element: Any, test_elements: Any, assume_unique: bool = False, invert: bool = False
) -> Any:
    # `assume_unique` is a promise, and the answer is the same without it.
    values = as_value(element, weak=False)
    table, queries = _keys(as_value(test_elements, weak=False), values)
    if not isinstance(table, SecretArray):
        table = np.unique(table)
    if not len(table):
        found = np.zeros_like(_secret(queries, table), bool)
    elif not isinstance(table, SecretArray):
        # The last key needs no probe: what is beyond the others can equal only it.
        found = _secret(table, queries)[_bisect(table[:-1], queries, False)] == queries
    elif _sorting_pays(len(table), len(queries)):
        keys, is_table, origins = _merged(table, _secret(queries, table), True)
        latest = np.maximum.accumulate(np.where(is_table, keys, keys._bounds[0] - 1))
        found = _unmerged(latest == keys, origins, len(queries)).astype(bool)
    else:
        found = (_secret(queries, table)[:, None] == table).any(1)
    found = found.reshape(values.shape)
    if values._type.kind == "f":
        found = found & ~np.isnan(values.numbers() if isinstance(values, Public) else values)
    return found ^ bool(invert)
