"""Functions that work element by element, and are not ufuncs."""

from typing import Any

import numpy as np

from hushgate._array import dtypes, steps
from hushgate._array.dispatch import implements, refuse
from hushgate._array.dtypes import BOOL, FLOAT64, DType
from hushgate._array.secret import SecretArray
from hushgate._array.steps import apply, exact
from hushgate._array.ufuncs import cast
from hushgate._array.values import Public, Value, as_value, check_weak, common_type
from hushgate._caller import warn


def _choice(value: Value, ty: DType) -> Value:
    if ty.kind == "q":
        check_weak(ty, value)
    elif (
        ty.is_integer
        and isinstance(value, Public)
        and value.is_weak
        and not ty.min <= value.values.item() <= ty.max
    ):
        warn(f"a Python number does not fit {ty}, and wraps around as in NumPy")
    return value if ty.is_integer and isinstance(value, SecretArray) else steps.convert(value, ty)


def _condition(value: Any) -> Value:
    """`select` tests an integer by itself."""
    given = as_value(value)
    return steps.convert(given, BOOL) if given._type.kind == "f" else given


@implements(np.where)
def _where(condition: Any, *choices: Any) -> SecretArray:
    if len(choices) != 2:
        raise TypeError("np.where(mask) would reveal the mask: write np.where(mask, a, b)")
    values = [as_value(choice) for choice in choices]
    ty = common_type(*values)
    return apply("select", ty, _condition(condition), *(_choice(value, ty) for value in values))


@implements(np.select)
def _select(condlist: Any, choicelist: Any, default: Any = 0) -> SecretArray:
    if len(condlist) != len(choicelist):
        raise ValueError("list of cases must be same length as list of conditions")
    conditions = [as_value(condition) for condition in condlist]
    if any(condition._type is not BOOL for condition in conditions):
        raise TypeError("np.select takes conditions that are bools")
    values = [as_value(choice) for choice in [*choicelist, default]]
    ty, engine = common_type(*values), steps.engine_of(*conditions, *values)
    result = steps.secret(engine, steps.convert(values.pop(), ty))
    for condition, value in zip(conditions[::-1], values[::-1], strict=True):
        result = apply("select", ty, condition, _choice(value, ty), result)
    return result


@implements(np.clip)
def _clip(
    a: Any,
    a_min: Any = None,
    a_max: Any = None,
    out: Any = None,
    *,
    min: Any = None,
    max: Any = None,
) -> SecretArray:
    if a_min is not None or a_max is not None:
        refuse("clip, given a_min or a_max,", min=min, max=max)
        min, max = a_min, a_max
    x = steps.secret(steps.engine_of(a, min, max), as_value(a, weak=False))
    if x._type.kind in "iu":
        # As in NumPy, a Python integer beyond the type's range is no limit.
        min = x._type.min if type(min) is int and min < x._type.min else min
        max = x._type.max if type(max) is int and max > x._type.max else max
    elif x._type.kind == "q":
        min = None if isinstance(min, float) and min == -np.inf else min
        max = None if isinstance(max, float) and max == np.inf else max
    x = x.astype(common_type(x, *(as_value(limit) for limit in (min, max) if limit is not None)))
    x = x if min is None else np.maximum(x, min)
    return steps.deliver(x if max is None else np.minimum(x, max), out)


@implements(np.round, np.around)
def _round(a: Any, decimals: int = 0, out: Any = None) -> SecretArray:
    ty, scale = a._type, 10 ** abs(decimals)
    if ty.kind in "iu" and decimals >= 0:
        return steps.deliver(a.copy(), out)
    if not decimals:
        return steps.deliver(np.rint(a), out)
    if ty is BOOL:
        raise TypeError("np.round takes bools only without `decimals`")
    if ty.kind == "f":
        factor = float(scale)
        return steps.deliver(
            np.rint(a * factor) / factor if decimals > 0 else np.rint(a / factor) * factor, out
        )
    if ty.is_numpy:
        return steps.deliver(_round(a.astype(FLOAT64), decimals).astype(ty), out)
    raw, one = exact(a), 1 << ty.fraction
    up, down = (scale, one) if decimals > 0 else (1, scale * one)
    rounded = _nearest(_nearest(raw * up, down) * down, up)
    return steps.deliver(apply("add", ty, rounded), out)


def _nearest(x: Any, divisor: int) -> Any:
    """`x / divisor`, with a tie to even."""
    quotient = x // divisor
    return quotient + (2 * (x - quotient * divisor) + (quotient & 1) > divisor)


@implements(np.isclose)
def _isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    a, b = steps.secrets(a, b)
    b = b.astype(common_type(b, as_value(1.0)))
    close = ((abs(a - b) <= atol + rtol * abs(b)) & np.isfinite(b)) | (a == b)
    return close | (np.isnan(a) & np.isnan(b)) if equal_nan else close


@implements(np.allclose)
def _allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Any:
    return _isclose(a, b, rtol, atol, equal_nan).all()


@implements(np.array_equal)
def _array_equal(a1: Any, a2: Any) -> Any:
    a, b = steps.secrets(a1, a2)
    return a.shape == b.shape and (a == b).all()


@implements(np.nan_to_num)
def _nan_to_num(x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if x._type.kind != "f":
        return x.copy()
    largest = np.finfo(x.dtype).max
    ends = [
        x.dtype.type(default if end is None else end)
        for end, default in [(neginf, -largest), (posinf, largest)]
    ]
    return np.select(
        [np.isnan(x), np.isinf(x)], [x.dtype.type(nan), np.where(np.signbit(x), *ends)], x
    )


@implements(np.astype)
def _astype(x: SecretArray, dtype: Any, *, casting: str = "unsafe", copy: bool = True) -> Value:
    result = cast(x, dtypes.parse(dtype), casting)
    return x.copy() if copy and result is x else result


@implements("view")
def _view(x: SecretArray, dtype: Any) -> SecretArray:
    ty = x._type if dtype is None else dtypes.parse(dtype)
    if ty.core == x._type.core:
        return x[...]._as(ty) if x.ndim else x.copy()._as(ty)
    # A bool takes a byte in NumPy.
    old, new = (8 if one is BOOL else one.bits for one in (x._type, ty))
    if old != new and (not x.ndim or x.shape[-1] * old % new):
        raise ValueError(
            f"the last dimension of {x.shape} in {x._type} does not make elements of {ty}"
        )
    shape = (*x.shape[:-1], x.shape[-1] * old // new) if x.ndim else ()
    result = steps.regroup(x, old, dtypes.UINT8 if ty is BOOL else ty, shape).astype(ty, copy=False)
    # A write could not reach `x`, so it must not seem to.
    read_only: SecretArray = np.broadcast_to(result, shape)  # type: ignore[assignment]
    return read_only
