"""TinyGarble's values: one hexadecimal number for a port, with the first cycle lowest."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hushgate._array import clear
from hushgate._array.netlists import port_type
from hushgate._caller import warn
from hushgate._errors import InputError
from hushgate._values.tables import read_text

#: One bit in each element, lowest first.
Bits: TypeAlias = NDArray[np.uint8]

_SEPARATORS = re.compile(r"[\s_,:]+")
_HEX = re.compile(r"(?:0[xX])?([0-9a-fA-F]+)")


@dataclass(frozen=True, repr=False)
class Number:
    """A number of any length, which may be private. Past its end, all bits are 0."""

    #: Little-endian, with no zeros at the high end.
    data: bytes = b""

    @classmethod
    def fitted(cls, value: int, bits: int, what: str) -> "Number":
        """The low `bits` of `value`. Scripts for TinyGarble count on the rest being dropped."""
        if value.bit_length() > bits:
            warn(f"{what} has more than the {bits:,} bits that are used; the rest are dropped")
            value &= (1 << bits) - 1
        return cls(value.to_bytes(-(-value.bit_length() // 8), "little"))

    def __int__(self) -> int:
        return int.from_bytes(self.data, "little")

    def slices(self, width: int, first: int, shape: tuple[int, ...]) -> Any:
        """An array of the `width`-bit slices from number `first` on."""
        ty, count, (start, skip) = port_type(width), math.prod(shape), divmod(first * width, 8)
        size = -(-(skip + count * width) // 8)
        data = np.frombuffer(self.data[start : start + size].ljust(size, b"\0"), np.uint8)
        bits = np.unpackbits(data, bitorder="little")[skip : skip + count * width]
        rows = np.zeros((count, 8 * len(clear.to_bytes(np.zeros(1, int), ty))), np.uint8)
        rows[:, :width] = bits.reshape(count, width)
        return clear.from_bytes(np.packbits(rows, 1, bitorder="little").tobytes(), ty, shape)


def parse_hex(text: str, what: str) -> int:
    """The text may be private, so no message quotes it."""
    digits = _digits(text)
    if not digits:
        raise InputError(f"{what} is not a hexadecimal number")
    return int(digits, 16)


def read_value(text: str | None, what: str, *, tries_file: bool) -> int:
    """Hexadecimal digits or `@FILE`; with `tries_file`, a file's bare name comes before either."""
    if text is None:
        return 0
    if tries_file and os.path.exists(text) and not os.path.isdir(text):
        return _read_file(text)
    if text.startswith("@"):
        return _read_file(text[1:])
    if tries_file and not _digits(text):
        raise InputError(f"{what} is neither a file nor a hexadecimal number")
    return parse_hex(text, what)


def to_bits(values: Any, width: int) -> Bits:
    """A row of `width` bits for each element of a revealed array."""
    flat = np.ravel(values)
    data = np.frombuffer(clear.to_bytes(flat, port_type(width)), np.uint8)
    return np.unpackbits(data.reshape(len(flat), -1), 1, width, bitorder="little")


def to_hex(pieces: Sequence[Bits]) -> str:
    """The bits of all pieces as one number, with a digit for every four."""
    bits = np.concatenate([np.zeros(0, np.uint8), *(piece.ravel() for piece in pieces)])
    digits = np.packbits(bits, bitorder="little")[::-1].tobytes().hex().upper()
    return digits[len(digits) - -(-len(bits) // 4) :]


def _digits(text: str) -> str | None:
    text = _SEPARATORS.sub("", text)
    match = _HEX.fullmatch(text)
    return match[1] if match else None if text else ""


def _read_file(path: str) -> int:
    """The first line is the lowest, and each weighs as many digits as it has."""
    lines = []
    for number, line in enumerate(read_text(path).splitlines(), 1):
        digits = _digits(line)
        if digits is None:
            raise InputError(f"{path}, line {number}: this is not a hexadecimal number")
        lines.append(digits)
    if not any(lines):
        raise InputError(f"{path} is empty; write 0 if that is meant")
    return int("".join(reversed(lines)), 16)
