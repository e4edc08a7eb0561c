"""The matrix product, over which the other products are written."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from hushgate._array import fixed, steps
from hushgate._array.dispatch import implements
from hushgate._array.dtypes import BOOL, FLOAT16, FLOAT32, INT64, DType
from hushgate._array.secret import SecretArray
from hushgate._array.values import common_type

# A product of floats makes about this many terms at a time, or one for each result.
_STRIP_TERMS = 1024


@implements(np.matmul, np.linalg.matmul)
def matmul(a: Any, b: Any, out: Any = None) -> SecretArray:
    """As `np.matmul`."""
    a, b = steps.secrets(a, b)
    if not a.ndim or not b.ndim or a.shape[-1] != b.shape[-min(b.ndim, 2)]:
        raise ValueError(f"matmul: the shapes {a.shape} and {b.shape} do not go together")
    left, right = a[None] if a.ndim == 1 else a, b[:, None] if b.ndim == 1 else b
    ty = common_type(a, b)
    if ty.kind == "f" and _is_transpose(a, b):
        product = gram(a)
    elif ty.kind == "f":
        product = _of_floats(left, right, ty)
    else:
        product = of_raw_forms(ty, a, b, lambda wide: steps.matmul(left, right, wide))
    *batch, rows, columns = product.shape
    shape = (*batch, *[rows][: a.ndim - 1], *[columns][: b.ndim - 1])
    return steps.deliver(product.reshape(shape).copy(), out)


def of_raw_forms(
    ty: DType, a: SecretArray, b: SecretArray, multiply: Callable[[DType], SecretArray]
) -> SecretArray:
    """Sums of products of bools, integers or fixed point, which `multiply` makes in some type."""
    if ty.kind == "q":
        return fixed.product(ty, a._type.fraction + b._type.fraction, multiply)
    return steps.convert(multiply(INT64 if ty is BOOL else ty), ty)


def gram(rows: Any) -> Any:
    """`rows @ rows.T`, with each product made once."""
    upper = np.concatenate([rows[i:] @ rows[i] for i in range(len(rows))])
    places = np.zeros((len(rows), len(rows)), int)
    places[np.triu_indices(len(rows))] = np.arange(len(upper))
    return upper[np.maximum(places, places.T)]


def _is_transpose(a: SecretArray, b: SecretArray) -> bool:
    is_matrix = a._storage is b._storage and a.ndim == b.ndim == 2 and a.size > 0
    return is_matrix and a._type is b._type and np.array_equal(a._positions, b._positions.T)


def _of_floats(left: SecretArray, right: SecretArray, ty: DType) -> SecretArray:
    wide = FLOAT32 if ty is FLOAT16 else ty
    a = steps.convert(steps.convert(left, ty), wide)[..., :, None, :]
    b = steps.convert(steps.convert(right, ty), wide).mT[..., None, :, :]
    results = math.prod(np.broadcast_shapes(a.shape[:-1], b.shape[:-1]))
    strip = max(1, _STRIP_TERMS // max(results, 1))
    total: SecretArray | None = None
    for start in range(0, max(a.shape[-1], 1), strip):
        terms = a[..., start : start + strip] * b[..., start : start + strip]
        # Only the first sum need start from zero.
        part = terms[..., 0] if start and strip == 1 else terms.sum(-1)
        total = part if total is None else total + part
    assert total is not None
    return steps.convert(total, ty)


@implements(np.dot)
def _dot(a: Any, b: Any, out: Any = None) -> SecretArray:
    a, b = steps.secrets(a, b)
    if not a.ndim or not b.ndim:
        return steps.deliver(a * b, out, "no")
    if b.ndim > 2:
        *batch, inner, columns = b.shape
        flat = np.moveaxis(b, -2, 0).reshape(inner, math.prod(batch) * columns)
        return steps.deliver(matmul(a, flat).reshape(*a.shape[:-1], *batch, columns), out, "no")
    return steps.deliver(matmul(a, b), out, "no")
