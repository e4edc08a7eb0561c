"""The operands of a NumPy call, secret or public, and their common type."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from hushgate._array import clear, dtypes
from hushgate._array.clear import Array, Shape
from hushgate._array.dispatch import call
from hushgate._array.dtypes import BOOL, FLOAT64, INT64, DType
from hushgate._array.secret import SecretArray


@dataclass(slots=True)
class Public:
    """An operand that every party knows. Its fields are named as a `SecretArray`'s."""

    #: The raw form. It may lie outside the type, if it came from a Python number.
    values: Array
    _type: DType
    #: A Python number, which takes the type of what it meets (NEP 50).
    is_weak: bool = False

    @property
    def shape(self) -> Shape:
        """The length of each dimension."""
        return tuple(self.values.shape)

    def numbers(self) -> Array:
        """What the raw form stands for."""
        return clear.decode(self.values, self._type)


Value: TypeAlias = SecretArray | Public


def as_value(operand: Any, *, weak: bool = True) -> Value:
    """What NumPy would make of `operand`. Without `weak`, a Python number has its default type."""
    if isinstance(operand, SecretArray | Public):
        return operand
    if weak and type(operand) is int:
        return Public(np.array(operand, object), INT64, is_weak=True)
    if _holds_secret(operand):
        stacked: SecretArray = call(np.stack, (operand,), {})
        return stacked
    array = np.asarray(operand)
    if array.dtype.kind in "fO":
        array = clear.to_array(operand, "an operand")
    if array.dtype == object and all(isinstance(item, int) for item in array.flat):
        ty = dtypes.holding(min(array.flat, default=0), max(array.flat, default=0))
        # Whole words, so that the type says little of the values.
        return Public(
            array, INT64 if ty.bits < 64 else dtypes.of_width(ty.kind, -(-ty.bits // 64) * 64)
        )
    if array.dtype == object and all(isinstance(item, int | float) for item in array.flat):
        array = array.astype(float)
    if array.dtype.kind not in "biuf":
        raise TypeError(
            f"a secret array works with bools and real numbers, not with {array.dtype.name}"
        )
    ty = dtypes.parse(array.dtype)
    raw = array.astype(ty.numpy, copy=False).view(ty.raw.numpy)
    return Public(raw, ty, is_weak=weak and type(operand) is float)


def is_weak(value: Value) -> bool:
    """Whether it is a Python number."""
    return isinstance(value, Public) and value.is_weak


def common_type(*values: Value) -> DType:
    """As `np.result_type`."""
    strong = [value._type for value in values if not is_weak(value)]
    ty = strong[0] if len(strong) == 1 else dtypes.promote(*strong)
    if len(strong) == len(values) or not ty.is_integer:
        return ty
    if any(value._type.kind == "f" for value in values):
        return FLOAT64
    return INT64 if ty is BOOL else ty


def check_weak(ty: DType, *values: Value) -> None:
    """Refuses a Python number that does not fit `ty`, as NumPy does."""
    for value in values:
        if isinstance(value, Public) and value.is_weak and ty.kind != "f":
            raw = value.values
            if ty.kind == "q" or value._type.kind == "f":
                is_finite = value._type.kind != "f" or np.isfinite(value.numbers())
                raw = (
                    clear.cast(raw, value._type, ty, wraps=False) if is_finite else np.array(np.inf)
                )
            if not ty.min <= raw.item() <= ty.max:
                raise OverflowError(
                    f"a Python number is out of bounds for {ty}; convert with astype"
                )


def public_integer(value: Value) -> int | None:
    """The raw form of a public operand that has one element."""
    is_one = isinstance(value, Public) and value.values.size == 1
    return int(value.values.item()) if isinstance(value, Public) and is_one else None


def _holds_secret(operand: object) -> bool:
    if isinstance(operand, list | tuple):
        return any(map(_holds_secret, operand))
    return isinstance(operand, SecretArray)
