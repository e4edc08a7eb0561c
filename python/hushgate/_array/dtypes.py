"""Element types, and how they promote."""

import re
from functools import cache
from typing import Any

import numpy as np

from hushgate._errors import InputError

MAX_BITS = 65_536
_MACHINE_BITS = (8, 16, 32, 64)
# Ordered as "same_kind" casts go.
_NAMES = {"b": "bool", "u": "uint{}", "i": "int{}", "q": "fixed{}.{}", "f": "float{}"}


class DType:
    """A type of element. There is one instance of each, from `of_width`.

    The core knows only integers. So each element has a *raw* form: a float's is its bit pattern,
    and a fixed-point number's is its value times `2**fraction`.
    """

    def __init__(self, kind: str, bits: int, fraction: int) -> None:
        #: NumPy's letter, or q for fixed point.
        self.kind = kind
        self.bits, self.fraction = bits, fraction
        self.name = _NAMES[kind].format(bits, fraction)
        self.is_integer = kind in "biu"
        # These four describe the raw form.
        self.signed = kind in "iq"
        self.core = (bits, self.signed)
        self.min = -(1 << bits - 1) if self.signed else 0
        self.max = (1 << bits - self.signed) - 1
        self.raw: DType = self if self.is_integer else of_width("i" if self.signed else "u", bits)
        self.is_numpy = kind == "b" or (bits in _MACHINE_BITS and kind != "q")
        holding = next((f"{kind}{n // 8}" for n in _MACHINE_BITS if n >= bits), "O")
        #: What it is revealed in.
        self.numpy: np.dtype[Any] = np.dtype({"b": "?", "q": "f8"}.get(kind, holding))

    def wrap(self, raw: Any) -> Any:
        """Python integers, or an array of them, brought into range as a cast does."""
        return (raw - self.min) % (1 << self.bits) + self.min

    def __eq__(self, other: object) -> bool:
        return other == self.name if isinstance(other, str) else other is self

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"dtype({self.name!r})"

    def __reduce__(self) -> tuple[object, ...]:
        return of_width, (self.kind, self.bits, self.fraction)


_KNOWN: dict[tuple[str, int, int], DType] = {}


def of_width(kind: str, bits: int, fraction: int = 0) -> DType:
    """The one instance of a type."""
    key = (kind, bits, fraction)
    return _KNOWN.get(key) or _KNOWN.setdefault(key, DType(*key))


BOOL = of_width("b", 1)
BIT = of_width("u", 1)
INT8 = of_width("i", 8)
UINT8 = of_width("u", 8)
INT64 = of_width("i", 64)
FLOAT16, FLOAT32, FLOAT64 = (of_width("f", bits) for bits in (16, 32, 64))
#: For arithmetic that must not wrap around. Only live bits cost anything.
EXACT = of_width("i", MAX_BITS)


def parse(dtype: Any) -> DType:
    """The type that a user means by a NumPy dtype or a string."""
    if isinstance(dtype, DType):
        return dtype
    if isinstance(dtype, str) and (named := parse_name(dtype)):
        return named
    try:
        known = np.dtype(dtype)
    except (TypeError, ValueError, SyntaxError):
        known = np.dtype(object)
    if known.kind not in "biuf" or known.itemsize > 8:
        raise InputError(
            f"a secret array cannot hold the dtype {dtype!s:.40}; "
            'use one like "bool", "int32", "uint12", "fixed32.16" or "float64"'
        )
    return BOOL if known.kind == "b" else of_width(known.kind, 8 * known.itemsize)


def parse_name(name: str) -> DType | None:
    """Undoes `DType.name`."""
    if match := re.fullmatch(r"(u?)int([0-9]{1,9})", name):
        return checked(match[1] or "i", int(match[2]))
    if match := re.fullmatch(r"fixed([0-9]{1,9})\.([0-9]{1,9})", name):
        return checked("q", int(match[1]), int(match[2]))
    return next((ty for ty in (BOOL, FLOAT16, FLOAT32, FLOAT64) if ty.name == name), None)


def checked(kind: str, bits: int, fraction: int = 0) -> DType:
    """Like `of_width`, within the limits."""
    if not 1 <= bits <= MAX_BITS:
        raise InputError(f"a number has 1 to {MAX_BITS:,} bits, not {bits:,}")
    if fraction > bits:
        raise InputError(f"fixed{bits}.{fraction} has more fractional bits than bits in all")
    return of_width(kind, bits, fraction)


def holding(low: int, high: int) -> DType:
    """The narrowest integer type for this range."""
    bits = max((~end if end < 0 else end).bit_length() for end in (low, high))
    return of_width("i", bits + 1) if low < 0 else of_width("u", max(bits, 1))


@cache
def promote(*types: DType) -> DType:
    """NumPy's result for its own types; otherwise the narrowest type that holds them all."""
    numbers = set(types) - {BOOL}
    if any(ty.kind == "f" for ty in numbers):
        return max(map(inexact_float, numbers), key=lambda ty: ty.bits)
    if any(ty.kind == "q" for ty in numbers):
        fraction = max(ty.fraction for ty in types)
        return checked(
            "q", fraction + max(t.bits - t.fraction + (not t.signed) for t in types), fraction
        )
    if len(numbers) <= 1:
        return numbers.pop() if numbers else BOOL
    signed = any(ty.signed for ty in numbers)
    bits = max(ty.bits + (signed and not ty.signed) for ty in numbers)
    if all(ty.is_numpy for ty in numbers):
        if bits > 64:
            return FLOAT64
        bits = next(n for n in _MACHINE_BITS if n >= bits)
    return checked("i" if signed else "u", bits)


def inexact_float(ty: DType) -> DType:
    """The float that NumPy takes for a root or a sine of `ty`."""
    return (
        ty if ty.kind == "f" else FLOAT16 if ty.bits <= 8 else FLOAT32 if ty.bits <= 16 else FLOAT64
    )


def widened(ty: DType) -> DType:
    """The type of a sum or product of many."""
    if ty.kind == "f" or ty.bits > 64:
        return ty
    return INT64 if ty is BOOL else of_width(ty.kind, 64, ty.fraction)


def can_cast(source: DType, target: DType, casting: str) -> bool:
    """As `np.can_cast`."""
    if casting in ("no", "equiv"):
        return source is target
    if casting == "safe":
        if source.is_integer and target.is_integer:
            holds = target.min <= source.min and source.max <= target.max
            return holds and (target is not BOOL or source is BOOL)
        return promote(source, target) is target
    if casting == "same_kind":
        return list(_NAMES).index(source.kind) <= list(_NAMES).index(target.kind)
    if casting != "unsafe":
        raise ValueError("casting must be one of 'no', 'equiv', 'safe', 'same_kind' or 'unsafe'")
    return True
