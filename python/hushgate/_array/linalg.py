"""Norms and factorisations. A secret cannot raise, so a bad matrix gives infinities or NaNs."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from hushgate._array import dtypes, steps
from hushgate._array.dispatch import implements
from hushgate._array.dtypes import FLOAT16, FLOAT64
from hushgate._array.selection import one_hot
from hushgate._array.steps import apply, exact
from hushgate._array.values import common_type


def _euclidean(x: Any, axes: tuple[int, ...]) -> Any:
    if x._type.kind == "f":
        return np.sqrt(np.square(x).sum(axes, keepdims=True))
    squares = np.square(exact(x)).sum(axes, keepdims=True)
    return (
        apply("isqrt", dtypes.widened(x._type), squares)
        if x._type.kind == "q"
        else np.sqrt(squares.astype(FLOAT64))
    )


@implements(np.linalg.norm)
def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    axes = tuple(range(x.ndim)) if axis is None else normalize_axis_tuple(axis, x.ndim)
    if (ord is not None or axis is not None) and len(axes) not in (1, 2):
        raise ValueError("Improper number of dimensions to norm.")
    ty = FLOAT64 if x._type.is_integer else dtypes.widened(x._type)
    is_vector = len(axes) == 1
    if ord is None or ord in ((2,) if is_vector else ("fro", "f")):
        result = _euclidean(x, axes)
    elif is_vector and isinstance(ord, str):
        raise ValueError(f"Invalid norm order '{ord}' for vectors")
    else:
        sizes = abs(exact(x) if x._type.is_integer else x.astype(ty))
        if ord in (np.inf, -np.inf) or (ord in (1, -1) and not is_vector):
            sizes = sizes if is_vector else sizes.sum(axes[abs(ord) != 1], keepdims=True)
            result = (np.max if ord > 0 else np.min)(sizes, axes, keepdims=True)
        elif not is_vector:
            raise TypeError(f"np.linalg.norm of a secret matrix does not support `ord` {ord!r}")
        elif ord in (0, 1):
            result = (sizes if ord else sizes != 0).sum(axes, keepdims=True)
        else:
            result = (sizes.astype(ty) ** ord).sum(axes, keepdims=True) ** (1 / ord)
    return (result if keepdims else result.squeeze(axes)).astype(ty)


def _working_copies(*operands: Any) -> list[Any]:
    """In the type that NumPy computes in. The first is square."""
    arrays = steps.secrets(*operands)
    if arrays[0].ndim < 2 or arrays[0].shape[-1] != arrays[0].shape[-2]:
        raise np.linalg.LinAlgError("Last 2 dimensions of the array must be square")
    if any(x._type is FLOAT16 for x in arrays):
        raise TypeError("array type float16 is unsupported in linalg")
    ty = common_type(*arrays)
    ty = FLOAT64 if ty.kind != "q" and any(x._type.is_integer for x in arrays) else ty
    return [x.astype(ty) for x in arrays]


@implements(np.linalg.cholesky)
def _cholesky(a: Any, /, *, upper: bool = False) -> Any:
    (matrix,) = _working_copies(a.mT if upper else a)
    factor = np.zeros_like(matrix)
    for k in range(matrix.shape[-1]):
        column = matrix[..., k:, k : k + 1]
        if k:
            column = column - factor[..., k:, :k] @ factor[..., k, :k, None]
        factor[..., k : k + 1, k : k + 1] = root = np.sqrt(column[..., :1, :])
        factor[..., k + 1 :, k : k + 1] = column[..., 1:, :] / root
    return factor.mT if upper else factor


def _eliminate(rows: Any) -> Any:
    """Makes the square at the left of `rows` upper triangular, with partial pivoting. Stale values
    stay below the diagonal. Returns whether rows were swapped an odd number of times."""
    is_odd: Any = False
    for k in range(rows.shape[-2] - 1):
        rest = rows[..., k:, k:]
        is_pivot = one_hot(abs(rest[..., 0]).argmax(-1), rest.shape[-2])[..., None]
        raw = steps.raw(rest)
        change = np.where(is_pivot[..., 1:, :], raw[..., 1:, :] ^ raw[..., :1, :], 0)
        raw[..., 1:, :] ^= change
        raw[..., 0, :] ^= np.bitwise_xor.reduce(change, -2)
        is_odd = is_odd ^ ~is_pivot[..., 0, 0]
        # A column of zeros has nothing to eliminate.
        pivot = rest[..., :1, :1]
        factors = rest[..., 1:, :1] / np.where(pivot == 0, 1, pivot)
        rest[..., 1:, 1:] -= factors * rest[..., :1, 1:]
    return is_odd


@implements(np.linalg.solve)
def _solve(a: Any, b: Any) -> Any:
    matrix, given = _working_copies(a, b)
    sides, size = given[:, None] if given.ndim == 1 else given, matrix.shape[-1]
    if sides.ndim < 2 or sides.shape[-2] != size:
        raise ValueError(f"solve: the shapes {matrix.shape} and {given.shape} do not go together")
    batch = np.broadcast_shapes(matrix.shape[:-2], sides.shape[:-2])
    rows = np.concatenate(
        [np.broadcast_to(x, (*batch, *x.shape[-2:])) for x in (matrix, sides)], -1
    )
    _eliminate(rows)
    solution = rows[..., size:].copy()
    for k in reversed(range(size)):
        if k < size - 1:
            solution[..., k : k + 1, :] -= (
                rows[..., k : k + 1, k + 1 : size] @ solution[..., k + 1 :, :]
            )
        solution[..., k, :] /= rows[..., k, k, None]
    return solution[..., 0] if given.ndim == 1 else solution


@implements(np.linalg.inv)
def _inv(a: Any) -> Any:
    (matrix,) = _working_copies(a)
    return _solve(
        matrix, steps.secrets(a, np.eye(matrix.shape[-1], dtype=bool))[1].astype(matrix._type)
    )


@implements(np.linalg.det)
def _det(a: Any) -> Any:
    (rows,) = _working_copies(a)
    is_odd = _eliminate(rows)
    product = rows.diagonal(0, -2, -1).prod(-1)
    return np.where(is_odd, -product, product)
