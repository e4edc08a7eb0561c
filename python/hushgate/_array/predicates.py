"""The ufuncs that give bools."""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import wraps
from typing import Any

import numpy as np

from hushgate._array import floats, steps
from hushgate._array.clear import Array
from hushgate._array.dispatch import TABLE, implements
from hushgate._array.dtypes import BOOL, EXACT, DType
from hushgate._array.secret import SecretArray
from hushgate._array.steps import apply
from hushgate._array.ufuncs import Loop, ufunc
from hushgate._array.values import Public, Value, as_value


def _predicate(function: np.ufunc, exact: Loop, on_floats: Loop) -> None:
    ufunc(function, integers=exact, fixed=exact, floats=on_floats, is_exact=True)


def _comparison(function: np.ufunc, op: str, *, swaps: bool = False, negates: bool = False) -> None:
    def compare(ty: DType, a: Value, b: Value) -> SecretArray:
        result = apply(f"{ty}.{op}" if ty.kind == "f" else op, BOOL, *((b, a) if swaps else (a, b)))
        return apply("not", BOOL, result) if negates else result

    _predicate(function, compare, compare)
    general = TABLE[function, "__call__"]

    @implements(function)
    @wraps(general)
    def call(a: Any, b: Any, **options: Any) -> Any:
        return general(*_without_floats(as_value(a), as_value(b)), **options)


def _without_floats(a: Value, b: Value) -> tuple[Value, Value]:
    """Secret integers and fixed point are compared with public floats at the cost of integers."""
    if isinstance(a, SecretArray) and isinstance(b, Public):
        return _without_floats(b, a)[::-1]
    if isinstance(a, Public) and isinstance(b, SecretArray) and is_keyed(b):
        is_float = a._type.kind == "f"
        if is_float and np.isnan(a.numbers()).any():
            # No longer weak, because a NaN cannot take a fixed-point type.
            return Public(a.values, a._type), b
        if is_float or (a._type.is_integer and b._type.kind == "q"):
            return Public(doubled_keys(a, b), EXACT), apply("shift_left", EXACT, b, 1)
    return a, b


def is_keyed(secret: SecretArray) -> bool:
    """Whether `doubled_keys` serves for floats. NumPy would round a larger integer."""
    is_small = max(map(abs, secret._bounds)) <= 1 << 53
    return secret._type.kind == "q" or (secret._type.is_integer and is_small)


def doubled_keys(public: Public, secret: SecretArray) -> Array:
    """Integers that compare with twice the raw form of `secret` as `public` does with its values.

    A number between two integers has an odd key, and a NaN the greatest. For fixed point it is
    rounded as an input is, so that an input of 9.4 equals 9.4.
    """
    low, high = secret._bounds

    def key(number: Any) -> int:
        if isinstance(number, float) and not math.isfinite(number):
            return 2 * low - 1 if number < 0 else 2 * high + 1
        raw = Fraction(number) * (1 << secret._type.fraction)
        doubled = 2 * round(raw) if secret._type.kind == "q" else math.floor(raw) + math.ceil(raw)
        return min(max(doubled, 2 * low - 1), 2 * high + 1)

    keys = [key(number) for number in public.numbers().ravel().tolist()]
    return np.array(keys, object).reshape(public.shape)


def _logical(function: np.ufunc, op: str) -> None:
    @implements(function)
    def call(*operands: Any, out: Any = None) -> SecretArray:
        truths = [steps.convert(as_value(operand), BOOL) for operand in operands]
        truths[0] = steps.secret(steps.engine_of(*truths, *out or ()), truths[0])
        return steps.deliver(apply(op, BOOL, *truths), out)


def _always(answer: bool) -> Callable[[DType, Value], SecretArray]:
    return lambda ty, x: apply("or" if answer else "and", BOOL, x, -answer)


_comparison(np.less, "less")
_comparison(np.less_equal, "less_equal")
_comparison(np.greater, "less", swaps=True)
_comparison(np.greater_equal, "less_equal", swaps=True)
_comparison(np.equal, "equal")
_comparison(np.not_equal, "equal", negates=True)
_logical(np.logical_and, "and")
_logical(np.logical_or, "or")
_logical(np.logical_xor, "xor")
_logical(np.logical_not, "not")
_predicate(np.isnan, _always(False), lambda ty, x: floats.is_nan(x))
_predicate(np.isfinite, _always(True), lambda ty, x: floats.is_finite(x))
_predicate(
    np.isinf,
    _always(False),
    lambda ty, x: apply("equal", BOOL, floats.magnitude(x), floats.infinity(ty)),
)
_predicate(np.signbit, lambda ty, x: apply("less", BOOL, x, 0), lambda ty, x: floats.sign_bit(x))
