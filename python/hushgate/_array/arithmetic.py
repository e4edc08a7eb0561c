"""The ufuncs whose results are exact, or rounded as IEEE 754 or fixed point says."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hushgate._array import dtypes, fixed, floats, steps
from hushgate._array.dispatch import implements
from hushgate._array.dtypes import BIT, BOOL, EXACT, FLOAT64, INT8, UINT8, DType
from hushgate._array.floats import operation
from hushgate._array.secret import SecretArray
from hushgate._array.steps import apply, exact
from hushgate._array.tracing import fused
from hushgate._array.ufuncs import Loop, inexact, ufunc
from hushgate._array.values import Public, Value, as_value, public_integer


def _op(name: str) -> Loop:
    return partial(apply, name)


def _exact(function: np.ufunc, loop: Loop, **others: Any) -> None:
    """For what is the same on integers and on aligned fixed point."""
    ufunc(function, integers=loop, fixed=loop, **others)


def _on_secrets(function: Callable[..., Any]) -> Loop:
    """A loop that is written in NumPy, on operands that are all secret and of its type."""
    return lambda ty, *operands: function(
        *(x.astype(ty, copy=False) for x in _secrets(ty, operands))
    )


def _secrets(ty: DType, operands: tuple[Value, ...]) -> list[SecretArray]:
    return steps.secrets(*(steps.convert(x, ty) if isinstance(x, Public) else x for x in operands))


def _one(ty: DType) -> Value:
    return steps.convert(as_value(1), ty)


def _sign(ty: DType, x: SecretArray) -> SecretArray:
    sign = apply("select", EXACT, apply("less", BOOL, x, 0), -1, steps.convert(x, BOOL))
    return steps.convert(sign, ty)


def _float_sign(ty: DType, x: SecretArray) -> SecretArray:
    one = floats.with_sign(steps.secret(x._engine, _one(ty)), floats.sign_bit(x))
    return apply(
        "select", ty, floats.is_nan(x), x, apply("multiply", ty, steps.convert(x, BOOL), one)
    )


def _fmod(a: Any, b: Any) -> Any:
    ty, (a, b) = a._type, (exact(x) for x in (a, b))
    rest = abs(a) % abs(b)
    return apply("select", ty, a < 0, -rest, rest)


def integer_power(ty: DType, base: Value, exponent: Value) -> SecretArray:
    """A secret cannot raise, so a secret exponent counts as unsigned."""
    if isinstance(exponent, Public) and (exponent.values < 0).any():
        raise ValueError("Integers to negative integer powers are not allowed.")
    known, shape = public_integer(exponent), steps.common_shape([base, exponent])
    square, bits = _secrets(ty, (base, exponent)) if known is None else (base, exponent)
    assert isinstance(square, SecretArray)
    if known is not None and known < 1 << 64:
        return steps.power(square.reshape(shape), known, ty)
    bits = steps.secret(square._engine, steps.convert(bits, ty) if known else bits)
    low, high = bits._bounds
    result: Value | int = 1
    for place in range(bits._type.bits if low < 0 else max(high.bit_length(), 1)):
        square = apply("multiply", ty, square, square) if place else square
        factor = apply("select", ty, apply("shift_right", BIT, bits, place), square, 1)
        result = apply("multiply", ty, result, factor)
    assert isinstance(result, SecretArray)
    return result


@fused
def _gcd(a: Any, b: Any) -> Any:
    """Stein's algorithm, for as many steps as the worst case takes."""
    ty, (a, b) = a._type, (abs(x.astype(EXACT)) for x in (a, b))
    narrow = dtypes.holding(0, max(a._bounds[1], b._bounds[1]))
    twos = apply("count_ones", EXACT, ((a | b) - 1) & ~(a | b) & narrow.max)
    a, b = (x.astype(narrow) >> twos.astype(dtypes.holding(0, narrow.bits)) for x in (a, b))
    a, b = np.where(a & 1, a, b), np.where(a & 1, b, a)
    for _ in range(2 * narrow.bits):
        is_odd, difference = (b & 1) == 1, b.astype(EXACT) - a
        a = np.where(is_odd & (difference < 0), b, a)
        b = (np.where(is_odd, abs(difference), b) >> 1).astype(narrow)
    return apply("shift_left", ty, a, twos)


def _lcm(a: Any, b: Any) -> Any:
    divisor = apply("convert", dtypes.of_width("u", a._type.bits), _gcd(a, b))
    return apply("multiply", a._type, abs(a.astype(EXACT)) // divisor, abs(b.astype(EXACT)))


def _choose(keeps_first: Callable[[Any, Any], Any]) -> Loop:
    return _on_secrets(lambda a, b: np.where(keeps_first(a, b), a, b))


def _true_division_type(ty: DType) -> DType:
    return FLOAT64 if ty.is_integer else ty


_same = _op("convert")
_exact(np.add, _op("add"), bools=_op("or"), floats=operation("add"))
_exact(np.subtract, _op("subtract"), floats=operation("subtract"))
_exact(np.negative, _op("negate"), floats=lambda ty, x: apply("xor", ty, x, 1 << ty.bits - 1))
_exact(np.positive, _same, floats=_same)
_exact(np.conjugate, _same, bools=INT8, floats=_same)
_exact(np.absolute, _op("absolute"), bools=_same, floats=lambda ty, x: floats.with_sign(x, 0))
_exact(np.fabs, _op("absolute"), floats=lambda ty, x: floats.with_sign(x, 0), resolve=inexact)
_exact(np.sign, _sign, floats=_float_sign)
_exact(np.remainder, _op("remainder"), bools=INT8, floats=lambda ty, a, b: floats.remainder(a, b))
_exact(np.fmod, _on_secrets(_fmod), bools=INT8, floats=operation("fmod"))
_exact(
    np.minimum, _op("minimum"), bools=_op("and"), floats=_choose(lambda a, b: (a < b) | np.isnan(a))
)
_exact(
    np.maximum, _op("maximum"), bools=_op("or"), floats=_choose(lambda a, b: (a > b) | np.isnan(a))
)
_exact(
    np.fmin, _op("minimum"), bools=_op("and"), floats=_choose(lambda a, b: (a < b) | np.isnan(b))
)
_exact(np.fmax, _op("maximum"), bools=_op("or"), floats=_choose(lambda a, b: (a > b) | np.isnan(b)))
ufunc(
    np.multiply,
    bools=_op("and"),
    integers=_op("multiply"),
    fixed=fixed.multiply,
    floats=operation("multiply"),
    aligns=False,
)
ufunc(
    np.square,
    bools=INT8,
    integers=lambda ty, x: apply("multiply", ty, x, x),
    fixed=lambda ty, x: fixed.multiply(ty, x, x),
    floats=lambda ty, x: operation("multiply")(ty, x, x),
)
ufunc(
    np.divide,
    fixed=fixed.divide,
    floats=operation("divide"),
    resolve=_true_division_type,
    aligns=False,
)
ufunc(
    np.floor_divide,
    bools=INT8,
    integers=_op("floor_divide"),
    fixed=fixed.floor_divide,
    floats=lambda ty, a, b: floats.floor_divide(a, b),
)
ufunc(
    np.reciprocal,
    bools=INT8,
    integers=lambda ty, x: apply(
        "select", ty, apply("equal", BOOL, apply("absolute", EXACT, x), 1), x, 0
    ),
    fixed=lambda ty, x: fixed.divide(ty, as_value(1), x),
    floats=lambda ty, x: operation("divide")(ty, _one(ty), x),
)
ufunc(np.sqrt, fixed=fixed.sqrt, floats=operation("sqrt"), resolve=inexact)
ufunc(np.floor, bools=_same, integers=_same, fixed=fixed.floor, floats=operation("floor"))
ufunc(np.ceil, bools=_same, integers=_same, fixed=fixed.ceil, floats=operation("ceil"))
ufunc(np.trunc, bools=_same, integers=_same, fixed=fixed.trunc, floats=operation("trunc"))
ufunc(np.rint, fixed=fixed.rint, floats=operation("rint"), resolve=inexact)
ufunc(
    np.copysign,
    fixed=_on_secrets(lambda a, b: np.where((a < 0) == (b < 0), a, -a)),
    floats=_on_secrets(lambda a, b: floats.with_sign(a, floats.sign_bit(b))),
    resolve=inexact,
)
ufunc(np.gcd, integers=_on_secrets(_gcd))
ufunc(np.lcm, integers=_on_secrets(_lcm))

ufunc(np.bitwise_and, bools=_op("and"), integers=_op("and"))
ufunc(np.bitwise_or, bools=_op("or"), integers=_op("or"))
ufunc(np.bitwise_xor, bools=_op("xor"), integers=_op("xor"))
ufunc(np.invert, bools=_op("not"), integers=_op("not"))
ufunc(np.left_shift, bools=INT8, integers=_op("shift_left"))
ufunc(np.right_shift, bools=INT8, integers=_op("shift_right"))
ufunc(
    np.bitwise_count,
    bools=INT8,
    integers=lambda ty, x: apply(
        "count_ones", UINT8 if ty.bits < 256 else dtypes.holding(0, ty.bits), x
    ),
)


@implements(np.divmod)
def _divmod(a: Any, b: Any) -> tuple[Any, Any]:
    return np.floor_divide(a, b), np.remainder(a, b)


def isqrt(x: Any) -> Any:
    """The floor of the square root of integers, in their dtype; 0 for a negative one."""
    value = as_value(x, weak=False)
    if not value._type.is_integer:
        raise TypeError(f"isqrt takes integers, not {value._type}; use np.sqrt")
    if isinstance(value, SecretArray):
        return apply("isqrt", value._type, value)
    roots = np.frompyfunc(lambda item: math.isqrt(max(int(item), 0)), 1, 1)(value.values)
    return np.asarray(roots, value._type.numpy)[()]
