"""Functions that only move elements. NumPy itself runs each on the elements' positions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from hushgate._array import dtypes, steps
from hushgate._array.dispatch import implements, name_of, refuse
from hushgate._array.secret import SecretArray
from hushgate._array.storage import checked_size
from hushgate._array.values import as_value, common_type


def _require_public(function: Any, *arguments: object) -> None:
    if any(isinstance(argument, SecretArray) for argument in arguments):
        raise TypeError(f"{name_of(function)} takes a secret array only as its first argument")


def _repeated_size(x: SecretArray, repeats: Any, axis: Any = None) -> int:
    counts = np.ravel(repeats).astype(np.int64).tolist()
    length = x.size if axis is None or not x.ndim else x.shape[normalize_axis_index(axis, x.ndim)]
    return int(x.size * counts[0] if len(counts) == 1 else x.size // max(length, 1) * sum(counts))


def _tiled_size(x: SecretArray, reps: Any) -> int:
    return int(x.size * math.prod(np.ravel(reps).tolist()))


# For the functions whose result can be a far larger copy.
_SIZES: dict[Any, Callable[..., int]] = {np.repeat: _repeated_size, np.tile: _tiled_size}


def _rearranges(function: Callable[..., Any]) -> None:
    """Registers a function of one array that gives one, or a list of them."""

    @implements(function)
    def call(x: SecretArray, *args: Any, **kwargs: Any) -> Any:
        _require_public(function, *args, *kwargs.values())
        refuse(function.__name__, out=kwargs.get("out"))
        if function in _SIZES:
            x._check_copy((_SIZES[function](x, *args, **kwargs),))
        places = function(x._positions, *args, **kwargs)
        if isinstance(places, list | tuple):
            return type(places)(x._rearranged(np.asarray(part)) for part in places)
        return x._rearranged(np.asarray(places))


def _describes(function: Callable[..., Any]) -> None:
    """Registers a function of the shape alone."""

    @implements(function)
    def call(x: SecretArray, *args: Any, **kwargs: Any) -> Any:
        return function(np.broadcast_to(False, x.shape), *args, **kwargs)


def combine(
    arrange: Callable[[list[Any]], Any], arrays: Any, dtype: Any = None, casting: str = "same_kind"
) -> SecretArray:
    """What `arrange` makes of several arrays, secret or public."""
    parts = [as_value(array, weak=False) for array in arrays]
    ty = common_type(*parts) if dtype is None else dtypes.parse(dtype)
    for part in parts:
        if not dtypes.can_cast(part._type, ty, casting):
            raise TypeError(f"cannot cast from {part._type} to {ty} with casting rule {casting!r}")
    sizes = [math.prod(part.shape) for part in parts]
    bits = max(
        (part._span_bits for part in parts if part._type is ty and isinstance(part, SecretArray)),
        default=1,
    )
    total = checked_size((sum(sizes),), bits)
    pool = np.split(np.arange(total, dtype=np.uint32), np.cumsum(sizes)[:-1])
    places = arrange([piece.reshape(part.shape) for piece, part in zip(pool, parts, strict=True)])
    return steps.join(parts, ty)._rearranged(places)


def _joins(function: Callable[..., Any]) -> None:
    """Registers a function of a sequence of arrays."""

    @implements(function)
    def call(
        arrays: Any,
        *args: Any,
        out: Any = None,
        dtype: Any = None,
        casting: str = "same_kind",
        **kwargs: Any,
    ) -> SecretArray:
        joined = combine(lambda parts: function(parts, *args, **kwargs), arrays, dtype, casting)
        return steps.deliver(joined, out, casting)


_REARRANGING: list[Callable[..., Any]] = [
    np.array_split,
    np.atleast_1d,
    np.atleast_2d,
    np.atleast_3d,
    np.broadcast_to,
    np.delete,
    np.diagonal,
    np.dsplit,
    np.expand_dims,
    np.flip,
    np.fliplr,
    np.flipud,
    np.hsplit,
    np.lib.stride_tricks.sliding_window_view,
    np.matrix_transpose,
    np.moveaxis,
    np.ravel,
    np.repeat,
    np.reshape,
    np.roll,
    np.rot90,
    np.split,
    np.squeeze,
    np.swapaxes,
    np.tile,
    np.transpose,
    np.unstack,
    np.vsplit,
]
_JOINING: list[Callable[..., Any]] = [
    np.column_stack,
    np.concatenate,
    np.dstack,
    np.hstack,
    np.stack,
    np.vstack,
]
for _function in _REARRANGING:
    _rearranges(_function)
for _function in _JOINING:
    _joins(_function)
_describes(np.ndim)
_describes(np.shape)
_describes(np.size)


@implements(np.append)
def _append(arr: Any, values: Any, axis: Any = None) -> SecretArray:
    return combine(lambda parts: np.append(parts[0], parts[1], axis), [arr, values])


@implements(np.copy)
def _copy(a: SecretArray) -> SecretArray:
    return a.copy()


def filled(a: SecretArray, fill_value: Any, dtype: Any = None, *, shape: Any = None) -> SecretArray:
    """As `np.full_like`."""
    ty = a._type if dtype is None else dtypes.parse(dtype)
    value = steps.secret(a._engine, steps.convert(as_value(fill_value), ty))
    places = np.broadcast_to(value._positions, a.shape if shape is None else shape)
    value._check_copy(places.shape)
    return value._rearranged(places.copy())


implements(np.full_like)(filled)


@implements(np.zeros_like, np.empty_like)
def _zeros_like(a: SecretArray, dtype: Any = None, *, shape: Any = None) -> SecretArray:
    return filled(a, 0, dtype, shape=shape)


@implements(np.ones_like)
def _ones_like(a: SecretArray, dtype: Any = None, *, shape: Any = None) -> SecretArray:
    return filled(a, 1, dtype, shape=shape)
