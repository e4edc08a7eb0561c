"""Means, spreads and covariances. Integers and fixed point are summed exactly, and rounded last."""

from typing import Any

import numpy as np

from hushgate._array import dtypes, steps
from hushgate._array.dispatch import implements
from hushgate._array.dtypes import EXACT, FLOAT16, FLOAT32, FLOAT64, DType
from hushgate._array.products import gram
from hushgate._array.secret import SecretArray
from hushgate._array.steps import apply, exact
from hushgate._array.values import common_type


def _mean_type(ty: DType) -> DType:
    return FLOAT64 if ty.is_integer else ty


def _ratio(top: Any, bottom: Any, fraction: int, ty: DType) -> Any:
    """`top / bottom / 2**fraction`, of exact integers. Fixed point floors."""
    if ty.kind == "q":
        shift = ty.fraction - fraction
        top, bottom = (top << shift, bottom) if shift > 0 else (top, bottom << -shift)
        # A sum, so that `plain` warns if it does not fit.
        return apply("add", ty, top // bottom)
    bottom = bottom.astype(FLOAT64) if isinstance(bottom, SecretArray) else np.array(bottom, float)
    return (apply("float64.scale", FLOAT64, top, -fraction) / bottom).astype(ty)


def _count(x: SecretArray, axis: Any, keepdims: bool, where: Any) -> Any:
    """The elements in each result: a Python integer, or with a mask, an exact secret."""
    if where is True:
        return (
            int(np.prod(np.take(x.shape, range(x.ndim) if axis is None else axis))) if x.ndim else 1
        )
    mask: Any = np.broadcast_to(steps.secrets(x, where)[1].astype(bool, casting="safe"), x.shape)
    return exact(mask.sum(axis, keepdims=keepdims))


def _prepared(a: Any, dtype: Any, *others: Any) -> tuple[Any, DType]:
    """`a` as a secret, and the result's type."""
    x = steps.secrets(a, *(one for one in others if isinstance(one, SecretArray)))[0]
    ty = _mean_type(x._type) if dtype is None else dtypes.parse(dtype)
    if ty.is_integer:
        raise TypeError("a mean or variance of a secret array takes a float or fixed-point `dtype`")
    if x._type.kind == "f":
        x = x.astype(FLOAT32 if ty is FLOAT16 else ty, copy=False)
    return x, ty


def _divided(total: Any, count: Any) -> Any:
    return total / (count.astype(total.dtype) if isinstance(count, SecretArray) else count)


@implements(np.mean)
def mean(
    a: Any,
    axis: Any = None,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Any:
    """As `np.mean`."""
    x, ty = _prepared(a, dtype, where)
    count, options = _count(x, axis, keepdims, where), {"keepdims": keepdims, "where": where}
    if x._type.kind == "f":
        return steps.deliver(_divided(x.sum(axis, **options), count).astype(ty), out)
    return steps.deliver(_ratio(exact(x).sum(axis, **options), count, x._type.fraction, ty), out)


def _spread(
    a: Any, axis: Any, dtype: Any, ddof: Any, keepdims: bool, where: Any, is_root: bool
) -> Any:
    x, ty = _prepared(a, dtype, where)
    count, options = _count(x, axis, keepdims, where), {"keepdims": keepdims, "where": where}
    if ddof != int(ddof):
        raise TypeError("on a secret array, `ddof` must be a whole number")
    freedom = count - int(ddof)
    freedom = np.maximum(freedom, 0) if isinstance(freedom, SecretArray) else max(freedom, 0)
    if x._type.kind == "f":
        squares = np.square(x - mean(x, axis, keepdims=True, where=where))
        variance = _divided(squares.sum(axis, **options), freedom)
        return (np.sqrt(variance) if is_root else variance).astype(ty)
    raw, fraction = exact(x), 2 * x._type.fraction
    top = count * np.square(raw).sum(axis, **options) - np.square(raw.sum(axis, **options))
    if ty.kind == "f":
        variance = _ratio(top, count * freedom, fraction, FLOAT64)
        return (np.sqrt(variance) if is_root else variance).astype(ty)
    ty = dtypes.widened(ty) if dtype is None else ty
    if is_root:
        return apply("isqrt", ty, (top << 2 * ty.fraction) // (count * freedom << fraction))
    return _ratio(top, count * freedom, fraction, ty)


def _register_spread(function: Any, nan_function: Any, is_root: bool) -> None:
    @implements(function)
    def call(
        a: Any,
        axis: Any = None,
        dtype: Any = None,
        out: Any = None,
        ddof: Any = 0,
        keepdims: bool = False,
        *,
        where: Any = True,
        correction: Any = None,
    ) -> Any:
        if correction is not None and ddof:
            raise ValueError("ddof and correction can't be provided simultaneously.")
        return steps.deliver(
            _spread(a, axis, dtype, correction or ddof, keepdims, where, is_root), out
        )

    _register_without_nans(nan_function, call)


def _register_without_nans(function: Any, masked: Any) -> None:
    @implements(function)
    def call(a: Any, *rest: Any, where: Any = True, **options: Any) -> Any:
        has_nans = isinstance(a, SecretArray) and a._type.kind == "f"
        return masked(a, *rest, where=where & ~np.isnan(a) if has_nans else where, **options)


_register_spread(np.var, np.nanvar, is_root=False)
_register_spread(np.std, np.nanstd, is_root=True)
_register_without_nans(np.nanmean, mean)
_register_without_nans(np.nansum, np.sum)
_register_without_nans(np.nanprod, np.prod)


def _register_extreme(function: Any, extreme: Any, neutral: float) -> None:
    @implements(function)
    def call(a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
        if a._type.kind != "f":
            return extreme(a, axis, keepdims=keepdims)
        is_nan: Any = np.isnan(a)
        result = extreme(np.where(is_nan, neutral, a), axis, keepdims=keepdims)
        return np.where(is_nan.all(axis, keepdims=keepdims), np.nan, result)


_register_extreme(np.nanmin, np.min, np.inf)
_register_extreme(np.nanmax, np.max, -np.inf)


@implements(np.average)
def _average(
    a: Any, axis: Any = None, weights: Any = None, returned: bool = False, *, keepdims: bool = False
) -> Any:
    if weights is None:
        result = mean(a, axis, keepdims=keepdims)
        return (
            (result, np.full_like(result, _count(a, axis, keepdims, True))) if returned else result
        )
    x, w = steps.secrets(a, weights)
    if w.shape != x.shape:
        # NumPy checks the shapes.
        np.average(np.broadcast_to(0, x.shape), axis, np.broadcast_to(1, w.shape))
        axes = np.atleast_1d(axis) % x.ndim
        w = w.transpose(np.argsort(axes)).reshape(
            [n if i in axes else 1 for i, n in enumerate(x.shape)]
        )
    ty = _mean_type(common_type(x, w))
    ty = FLOAT64 if ty.kind == "f" and x._type.is_integer else ty
    if "f" in (x._type.kind, w._type.kind):
        total = w.sum(axis, ty, keepdims=keepdims)
        result = (x.astype(ty) * w.astype(ty)).sum(axis, keepdims=keepdims) / total
    else:
        raw = exact(w).sum(axis, keepdims=keepdims)
        result = _ratio(
            (exact(x) * exact(w)).sum(axis, keepdims=keepdims), raw, x._type.fraction, ty
        )
        total = w.sum(axis, keepdims=keepdims).astype(dtypes.widened(ty)) if returned else None
    return (result, np.broadcast_to(total, result.shape).copy()) if returned else result


def _variables(m: Any, y: Any, rowvar: bool) -> Any:
    """One row for each variable."""
    parts = steps.secrets(m, *([] if y is None else [y]))
    if any(part.ndim > 2 for part in parts):
        raise ValueError("a covariance takes arrays of at most 2 dimensions")
    return np.concatenate([np.atleast_2d(x if rowvar or x.ndim < 2 else x.T) for x in parts])


def _scatter(rows: Any) -> Any:
    """The count times the sums of the products of deviations, of raw forms."""
    raw = exact(rows)
    return rows.shape[1] * gram(raw) - gram(raw.sum(1, keepdims=True))


@implements(np.cov)
def _cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: Any = None,
    *,
    dtype: Any = None,
) -> Any:
    if ddof is not None and ddof != int(ddof):
        raise ValueError("ddof must be integer")
    rows = _variables(m, y, rowvar)
    count, source = rows.shape[1], rows._type
    freedom = max(count - (not bias if ddof is None else int(ddof)), 0)
    rows, ty = _prepared(rows, dtype or (dtypes.widened(source) if source.kind == "q" else FLOAT64))
    if rows._type.kind == "f":
        return (gram(rows - mean(rows, 1, keepdims=True)) / freedom).astype(ty).squeeze()
    return _ratio(_scatter(rows), count * freedom, 2 * rows._type.fraction, ty).squeeze()


@implements(np.corrcoef)
def _corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: Any = None) -> Any:
    rows = _variables(x, y, rowvar)
    if rows._type.kind == "q" and dtype is None:
        scatter, ty = _scatter(rows), rows._type
        # With twice the fractional bits, flooring the roots changes less than the last.
        spare = ty.fraction + 2
        roots = apply("isqrt", EXACT, scatter.diagonal() << 2 * spare)
        return _ratio(scatter << 2 * spare, np.outer(roots, roots), 0, ty).clip(-1, 1).squeeze()
    covariances = np.atleast_2d(_cov(rows, dtype=dtype))
    deviations = np.sqrt(covariances.diagonal())
    return (covariances / deviations[:, None] / deviations).clip(-1, 1).squeeze()
