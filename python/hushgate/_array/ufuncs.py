"""NumPy's rules for calling a ufunc: the type to compute in, `dtype`, `out` and `where`."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from hushgate._array import dtypes, steps
from hushgate._array.dispatch import implements
from hushgate._array.dtypes import BOOL, DType
from hushgate._array.secret import SecretArray
from hushgate._array.values import Public, Value, as_value, check_weak, common_type, is_weak
from hushgate._caller import warn

#: Takes the type to compute in, and the operands, of which at least one is secret.
Loop: TypeAlias = Callable[..., SecretArray]
#: Takes the operands' common type, and gives the type to compute in.
Resolver: TypeAlias = Callable[[DType], DType]


def inexact(ty: DType) -> DType:
    """For functions such as `sqrt`, which compute integers as floats."""
    return ty if ty.kind == "q" else dtypes.inexact_float(ty)


def inexact_type(*values: Value) -> DType:
    """NumPy takes the first float that holds each operand, if not their common type."""
    ty = common_type(*values)
    if ty.is_integer and not any(map(is_weak, values)):
        return dtypes.promote(*(inexact(value._type) for value in values))
    return inexact(ty)


def ufunc(
    function: np.ufunc,
    *,
    bools: Loop | DType | None = None,
    integers: Loop | None = None,
    fixed: Loop | None = None,
    floats: Loop | None = None,
    resolve: Resolver | None = None,
    aligns: bool = True,
    is_exact: bool = False,
) -> None:
    """Registers a loop for each kind of type; the other kinds are refused.

    Bools may be computed in another type. A loop gets integers as they are, and other operands
    converted to its type; without `aligns`, fixed point keeps its own scale. With `is_exact`, a
    Python number need not fit the type.
    """
    loops = {"b": bools, "i": integers, "u": integers, "q": fixed, "f": floats}

    def call(
        *operands: Any,
        out: Any = None,
        where: Any = True,
        dtype: Any = None,
        casting: str = "same_kind",
    ) -> SecretArray:
        values = [as_value(operand) for operand in operands]
        if dtype is None:
            ty = common_type(*values)
            if is_exact and all(value._type.is_integer for value in values):
                ty = dtypes.EXACT
            ty = bools if ty is BOOL and isinstance(bools, DType) else ty
            ty = inexact_type(*values) if resolve is inexact else resolve(ty) if resolve else ty
        elif is_exact:
            raise TypeError(f"np.{function.__name__} on a secret array does not support `dtype`")
        else:
            ty = dtypes.parse(dtype)
            check_weak(ty, *values)
            values = [cast(value, ty, casting) for value in values]
        loop = loops[ty.kind]
        if not callable(loop):
            raise TypeError(f"np.{function.__name__} does not take {ty}; convert with astype")
        if not ty.is_integer:
            values = [_prepared(value, ty, aligns) for value in values]
        elif not is_exact:
            check_weak(ty, *values)
        if not any(isinstance(value, SecretArray) for value in values):
            values[0] = steps.secret(steps.engine_of(where, *out or ()), values[0])
        result = loop(ty, *values)
        if where is not True:
            if out is None:
                raise TypeError(f"np.{function.__name__} with `where` needs `out` too")
            old = steps.secret(result._engine, as_value(out[0]))
            result = steps.apply(
                "select", old._type, as_value(where), cast(result, old._type, casting), old
            )
        return steps.deliver(result, out, casting)

    def outer(a: Any, b: Any) -> SecretArray:
        left, right = steps.secrets(a, b)
        return call(left.reshape(*left.shape, *[1] * right.ndim), right)

    implements(function)(call)
    if function.nin == 2:
        implements((function, "outer"))(outer)


def cast(value: steps.V, ty: DType, casting: str) -> steps.V:
    """Converts, if NumPy's rule `casting` allows it."""
    adapts = is_weak(value) and (value._type.is_integer or not ty.is_integer)
    if not adapts and not dtypes.can_cast(value._type, ty, casting):
        raise TypeError(f"cannot cast from {value._type} to {ty} with casting rule {casting!r}")
    return steps.convert(value, ty)


def _prepared(value: Value, ty: DType, aligns: bool) -> Value:
    if ty.kind == "q" and not aligns and value._type.kind != "f":
        return value
    check_weak(ty, value)
    converted = steps.convert(value, ty)
    if (
        ty.kind == "q"
        and isinstance(value, Public)
        and isinstance(converted, Public)
        and value.is_weak
    ):
        number, rounded = value.numbers().item(), converted.numbers().item()
        if abs(rounded - number) > abs(number) / 100:
            warn(
                f"a Python number changes by over 1% in {ty}; "
                "divide by its inverse, or use more fractional bits"
            )
    return converted
