"""Functions that combine the elements along some axes."""

import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from hushgate._array import dtypes, floats, steps
from hushgate._array.clear import Shape
from hushgate._array.dispatch import implements
from hushgate._array.dtypes import BOOL, FLOAT16, FLOAT32, INT64, DType
from hushgate._array.secret import SecretArray
from hushgate._array.values import Public, as_value, check_weak

# The core's operation, what it is on bools, and the result for no element.
_UFUNCS: dict[np.ufunc, tuple[str, str, int | None]] = {
    np.add: ("add", "or", 0),
    np.multiply: ("multiply", "and", 1),
    np.minimum: ("minimum", "and", None),
    np.maximum: ("maximum", "or", None),
    np.bitwise_and: ("and", "and", -1),
    np.bitwise_or: ("or", "or", 0),
    np.bitwise_xor: ("xor", "xor", 0),
    np.logical_and: ("and", "and", 1),
    np.logical_or: ("or", "or", 0),
    np.logical_xor: ("xor", "xor", 0),
}


def as_rows(x: SecretArray, axis: Any, keepdims: bool = False) -> tuple[SecretArray, Shape]:
    """`x` as a matrix with one row for each result of reducing `axis`, and the results' shape."""
    is_all = axis is None or (not x.ndim and axis in (0, -1))
    axes = range(x.ndim) if is_all else normalize_axis_tuple(axis, x.ndim)
    kept = [i for i in range(x.ndim) if i not in axes]
    shape = tuple(1 if i in axes else n for i, n in enumerate(x.shape) if keepdims or i in kept)
    moved = x.transpose([*kept, *sorted(axes)]) if kept else x
    return moved.reshape(math.prod(shape), math.prod(x.shape[i] for i in axes)), shape


def reduce(
    function: np.ufunc,
    array: Any,
    axis: Any = 0,
    dtype: Any = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> SecretArray:
    """As `function.reduce`, in a tree whose shape depends only on the number of elements."""
    engine = steps.engine_of(array, where, out)
    x, ty = _prepared(function, steps.secret(engine, as_value(array, weak=False)), dtype)
    identity = _UFUNCS[function][2]
    if initial is not None:
        if ty.kind == "q" and isinstance(initial, float) and math.isinf(initial):
            initial = Public(np.array(ty.max if initial > 0 else ty.min, object), ty)
        initial = as_value(initial)
        check_weak(ty, *([] if ty is BOOL else [initial]))
        initial = steps.secret(engine, steps.convert(initial, ty))
    neutral = initial if identity is None else steps.convert(as_value(identity), ty)
    if where is not True:
        if neutral is None:
            raise ValueError(f"to use `where` with {function.__name__}, give `initial` too")
        x = steps.apply("select", ty, as_value(np.broadcast_to(where, x.shape)), x, neutral)
    rows, shape = as_rows(x, axis, keepdims)
    if rows.shape[1]:
        result = _combine(function, rows, shape, ty)
    elif neutral is None:
        raise ValueError(
            f"zero-size array to reduction operation {function.__name__} which has no identity"
        )
    else:
        result = steps.secret(engine, neutral).repeat(len(rows)).reshape(shape).copy()
    return steps.deliver(result if initial is None else function(result, initial), out, "unsafe")


def accumulate(
    function: np.ufunc, array: Any, axis: Any = 0, dtype: Any = None, out: Any = None
) -> SecretArray:
    """As `function.accumulate`, from left to right."""
    x, ty = _prepared(
        function, steps.secret(steps.engine_of(array, out), as_value(array, weak=False)), dtype
    )
    x, axis = (x.reshape(-1), 0) if axis is None else (x, normalize_axis_index(axis, x.ndim))
    rows, op = x.swapaxes(axis, -1), _UFUNCS[function][ty is BOOL]
    if ty.kind == "f" and op in ("minimum", "maximum"):
        keys = floats.to_key(rows, nan_is_least=op == "minimum")
        result = floats.from_key(steps.accumulate(str(op), keys, keys._type), ty)
    elif ty.kind == "q" and op == "multiply":
        result = rows.copy()
        for term in range(1, result.shape[-1]):
            result[..., term] *= result[..., term - 1]
    else:
        result = steps.accumulate(f"{ty}.{op}" if ty.kind == "f" else str(op), rows, ty)
    return steps.deliver(result.swapaxes(axis, -1), out, "unsafe")


def _prepared(function: np.ufunc, x: SecretArray, dtype: Any) -> tuple[SecretArray, DType]:
    """The result's type, and `x` with a raw form that suits it."""
    if function.__name__.startswith("logical"):
        ty = BOOL
    elif dtype is not None:
        ty = dtypes.parse(dtype)
    else:
        ty = dtypes.widened(x._type) if function in (np.add, np.multiply) else x._type
    if function.__name__.startswith("bitwise") and not ty.is_integer:
        raise TypeError(f"np.{function.__name__} does not take {ty}; convert with astype")
    suits = ty.is_integer and dtypes.can_cast(x._type, ty, "safe")
    return x if suits else steps.convert(x, ty), ty


def _combine(function: np.ufunc, rows: SecretArray, shape: Shape, ty: DType) -> SecretArray:
    op = str(_UFUNCS[function][ty is BOOL])
    if ty.kind == "f" and op in ("minimum", "maximum"):
        keys = floats.to_key(rows, nan_is_least=op == "minimum")
        return floats.from_key(steps.reduce(op, keys, shape, keys._type), ty)
    if ty.kind == "f":
        # As in NumPy, a `float16` total is rounded only at the end.
        wide = FLOAT32 if ty is FLOAT16 else ty
        total = steps.reduce(f"{wide}.{op}", steps.convert(rows, wide), shape, wide)
        return steps.convert(floats.plus_zero(total) if op == "add" else total, ty)
    if ty.kind == "q" and op == "multiply":
        while (half := rows.shape[1] // 2) > 0:
            pairs = rows[:, :half] * rows[:, half : 2 * half]
            rows = np.concatenate([pairs, rows[:, 2 * half :]], axis=1)  # type: ignore[assignment]
        return rows.reshape(shape).copy()
    return steps.reduce(op, rows, shape, ty)


def _register(function: np.ufunc) -> None:
    @implements((function, "reduce"))
    def reduce_method(array: Any, **options: Any) -> SecretArray:
        return reduce(function, array, **options)

    @implements((function, "accumulate"))
    def accumulate_method(array: Any, **options: Any) -> SecretArray:
        return accumulate(function, array, **options)


def _register_with_dtype(name: object, method: Any, function: np.ufunc) -> None:
    @implements(name)
    def call(a: Any, axis: Any = None, *rest: Any, **options: Any) -> Any:
        return method(function, a, axis, *rest, **options)


def _register_without_dtype(name: object, function: np.ufunc) -> None:
    @implements(name)
    def call(a: Any, axis: Any = None, *rest: Any, **options: Any) -> SecretArray:
        return reduce(function, a, axis, None, *rest, **options)


for _function in _UFUNCS:
    _register(_function)
_register_with_dtype(np.sum, reduce, np.add)
_register_with_dtype(np.prod, reduce, np.multiply)
_register_with_dtype(np.cumsum, accumulate, np.add)
_register_with_dtype(np.cumprod, accumulate, np.multiply)
_register_without_dtype(np.min, np.minimum)
_register_without_dtype(np.amin, np.minimum)
_register_without_dtype(np.max, np.maximum)
_register_without_dtype(np.amax, np.maximum)
_register_without_dtype(np.all, np.logical_and)
_register_without_dtype(np.any, np.logical_or)


@implements(np.count_nonzero)
def _count_nonzero(a: SecretArray, axis: Any = None, *, keepdims: bool = False) -> SecretArray:
    return reduce(np.add, a.astype(BOOL), axis, INT64, keepdims=keepdims)


@implements(np.ptp)
def _ptp(a: SecretArray, axis: Any = None, out: Any = None, keepdims: bool = False) -> Any:
    return np.subtract(a.max(axis, keepdims=keepdims), a.min(axis, keepdims=keepdims), out=out)


@implements(np.diff)
def _diff(a: Any, n: int = 1, axis: int = -1, prepend: Any = None, append: Any = None) -> Any:
    if n < 0 or not a.ndim:
        raise ValueError("diff takes an order that is not negative, and at least one dimension")
    if n == 0:
        return a
    axis = normalize_axis_index(axis, a.ndim)
    edge = (*a.shape[:axis], 1, *a.shape[axis + 1 :])
    parts = [part for part in (prepend, a, append) if part is not None]
    x = np.concatenate(
        [part if np.ndim(part) else np.broadcast_to(part, edge) for part in parts], axis
    ).swapaxes(axis, -1)
    for _ in range(n):
        x = x[..., 1:] != x[..., :-1] if x.dtype == bool else x[..., 1:] - x[..., :-1]
    return x.swapaxes(axis, -1)
