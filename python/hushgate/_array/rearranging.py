"""Functions that move elements or bits, and fill in others."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from hushgate._array import steps
from hushgate._array.dispatch import implements
from hushgate._array.dtypes import BIT, BOOL, UINT8
from hushgate._array.secret import SecretArray
from hushgate._array.shapes import combine, filled
from hushgate._array.values import as_value


def _like(x: SecretArray, values: Any) -> SecretArray:
    """`values` in the type of `x`, as an assignment converts them."""
    converted = filled(x, 0, shape=as_value(values).shape)
    converted[...] = values
    return converted


@implements(np.pad)
def _pad(
    array: SecretArray, pad_width: Any, mode: Any = "constant", *, constant_values: Any = None
) -> SecretArray:
    widths = np.asarray(pad_width)
    # NumPy names what is wrong with any others.
    if widths.dtype.kind == "i" and widths.size in (1, 2, 2 * array.ndim) and (widths >= 0).all():
        sides = np.resize(widths, (array.ndim, 2)).tolist() if widths.shape != (2, 1) else []
        array._check_copy(tuple(n + sum(two) for n, two in zip(array.shape, sides, strict=False)))
    if mode == "constant":
        filling = _like(array, 0 if constant_values is None else constant_values)
        return combine(
            lambda parts: np.pad(parts[0], pad_width, constant_values=parts[1]), [array, filling]
        )
    if mode not in ("edge", "reflect", "symmetric", "wrap"):
        raise TypeError(f"np.pad on a secret array does not support the mode {mode!r}")
    if constant_values is not None:
        raise ValueError(f"np.pad with the mode {mode!r} takes no `constant_values`")
    return array._rearranged(np.pad(array._positions, pad_width, mode))


@implements(np.insert)
def _insert(arr: Any, obj: Any, values: Any, axis: Any = None) -> SecretArray:
    x, _ = steps.secrets(arr, values)
    return combine(lambda parts: np.insert(parts[0], obj, parts[1], axis), [x, _like(x, values)])


def _fills_with_zeros(function: Callable[..., Any]) -> None:
    @implements(function)
    def call(m: SecretArray, k: int = 0) -> SecretArray:
        if function is np.diagflat or m.ndim == 1:
            m._check_copy((m.size + (abs(k) if function in (np.diag, np.diagflat) else 0),) * 2)
        # The zero comes first, so NumPy's own filling points at it.
        return combine(lambda parts: function(parts[1], k), [_like(m, 0), m])


_FILLING: list[Callable[..., Any]] = [np.diag, np.diagflat, np.tril, np.triu]
for _function in _FILLING:
    _fills_with_zeros(_function)


@implements(np.broadcast_arrays)
def _broadcast_arrays(*args: Any) -> tuple[Any, ...]:
    arrays = steps.secrets(*args)
    return tuple(np.broadcast_to(array, steps.common_shape(arrays)) for array in arrays)


@implements(np.meshgrid)
def _meshgrid(*xi: Any, sparse: bool = False, indexing: Any = "xy") -> tuple[SecretArray, ...]:
    arrays = steps.secrets(*xi)
    grids = np.meshgrid(*(x._positions for x in arrays), sparse=sparse, indexing=indexing)
    return tuple(x._rearranged(grid) for x, grid in zip(arrays, grids, strict=True))


def _on_bytes(a: SecretArray, axis: Any, bitorder: Any) -> tuple[SecretArray, int, slice]:
    """`a` with `axis` last, that axis, and how to put a byte's bits lowest first."""
    if bitorder not in ("big", "little"):
        raise ValueError("bitorder must be either 'little' or 'big'")
    a, axis = (
        (a.reshape(-1), 0)
        if axis is None or not a.ndim
        else (a, normalize_axis_index(axis, a.ndim))
    )
    return a.swapaxes(axis, -1), axis, slice(None, None, -1 if bitorder == "big" else 1)


@implements(np.packbits)
def _packbits(a: SecretArray, /, axis: Any = None, bitorder: Any = "big") -> Any:
    if not a._type.is_integer:
        raise TypeError("np.packbits takes integers or bools")
    rows, axis, order = _on_bytes(a.astype(BOOL), axis, bitorder)
    *batch, count = rows.shape
    shape = (*batch, -(-count // 8))
    bits = _pad(rows, [(0, 0)] * len(batch) + [(0, -count % 8)]).reshape(*shape, 8)
    return steps.regroup(bits[..., order], 1, UINT8, shape).swapaxes(axis, -1)


@implements(np.unpackbits)
def _unpackbits(
    a: SecretArray, /, axis: Any = None, count: Any = None, bitorder: Any = "big"
) -> Any:
    if a._type is not UINT8:
        raise TypeError("np.unpackbits takes uint8")
    rows, axis, order = _on_bytes(a, axis, bitorder)
    *batch, length = rows.shape
    bits = steps.regroup(rows, 8, BIT, (*rows.shape, 8))[..., order].reshape(*batch, 8 * length)
    if count is not None and count < -8 * length:
        raise ValueError("-count larger than number of elements")
    missing = max((count or 0) - 8 * length, 0)
    return (
        _pad(bits[..., :count], [(0, 0)] * len(batch) + [(0, missing)])
        .astype(UINT8)
        .swapaxes(axis, -1)
    )
