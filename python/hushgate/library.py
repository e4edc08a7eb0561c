"""Standard functions, on secret arrays or in the clear. `Circuit.from_function` takes them too.

Bytes are `uint8` in the last dimension, or in the clear `bytes`. Other dimensions broadcast.
"""

from functools import cache
from typing import Any

import numpy as np

from hushgate import _core
from hushgate._array import clear, dtypes, netlists, steps
from hushgate._array.arithmetic import isqrt
from hushgate._array.dtypes import BIT, EXACT, INT64, UINT8
from hushgate._array.secret import SecretArray
from hushgate._errors import InputError

__all__ = ["aes128", "hamming", "sha256"]

_BLOCK_BYTES = 64


def aes128(key: Any, block: Any) -> Any:
    """Encrypts 16 bytes under a key of 16 bytes (FIPS 197)."""
    numbers = [_to_number(_as_bytes(x, name, 16)) for x, name in ((key, "key"), (block, "block"))]
    return _to_bytes(netlists.call(_netlist("aes128"), numbers)[0], 16)


def sha256(message: Any) -> Any:
    """The 32 bytes of the digest (FIPS 180-4). The message's length is public."""
    data = _as_bytes(message, "message")
    *batch, length = data.shape
    tail = b"\x80" + bytes(-(length + 9) % _BLOCK_BYTES) + (8 * length).to_bytes(8, "big")
    padding = np.broadcast_to(np.frombuffer(tail, np.uint8), (*batch, len(tail)))
    padded = np.concatenate([data, padding], -1)
    # The first 32 bits after the point in the roots of the first eight primes.
    words = [isqrt(prime << 64) % (1 << 32) for prime in (2, 3, 5, 7, 11, 13, 17, 19)]
    state = sum(int(word) << 32 * place for place, word in enumerate(reversed(words)))
    goal = steps.engine_of(data).goal if isinstance(data, SecretArray) else "ands"
    for start in range(0, padded.shape[-1], _BLOCK_BYTES):
        block = _to_number(padded[..., start : start + _BLOCK_BYTES])
        (state,) = netlists.call(_netlist("sha256_block", goal), [block, state])
    return _to_bytes(state, 32)


def hamming(a: Any, b: Any, axis: Any = None) -> Any:
    """The number of bits in which integers or bools differ, summed over `axis`, as `int64`."""
    operands: list[Any] = [x if isinstance(x, SecretArray) else np.asarray(x) for x in (a, b)]
    differing = operands[0] ^ operands[1]
    if not isinstance(differing, SecretArray):
        differing = np.asarray(differing)
        if differing.dtype == object and np.any(differing < 0):
            raise InputError("a negative Python integer has no width; give it a dtype")
        mask = -1 if differing.dtype == object else (1 << 8 * differing.itemsize) - 1
        counts = [(int(item) & mask).bit_count() for item in differing.flat]
        return np.array(counts, np.int64).reshape(differing.shape).sum(axis)
    unsigned = differing.astype(dtypes.of_width("u", differing._type.bits))
    width = dtypes.holding(*unsigned._bounds).bits
    if not unsigned.ndim:
        return steps.apply("count_ones", EXACT, unsigned).astype(INT64)
    # One sum of all the bits wastes fewer carries than one for each element.
    bits = steps.regroup(unsigned, width, BIT, (*unsigned.shape, width))
    axes = (
        range(unsigned.ndim)
        if axis is None
        else np.lib.array_utils.normalize_axis_tuple(axis, unsigned.ndim)
    )
    return bits.sum((*axes, -1), INT64)


@cache
def _netlist(name: str, *arguments: str) -> _core.Circuit:
    netlist: _core.Circuit = getattr(_core.Circuit, name)(*arguments)
    return netlist


def _as_bytes(value: Any, name: str, length: int | None = None) -> Any:
    if isinstance(value, bytes | bytearray):
        value = np.frombuffer(value, np.uint8)
    elif not isinstance(value, SecretArray):
        value = clear.fit(clear.to_array(value, f"the {name}"), UINT8, f"the {name}")
    if value.dtype != np.uint8 or not value.ndim or length not in (None, value.shape[-1]):
        raise InputError(f"the {name} is {length or 'any number of'} uint8 in the last dimension")
    return value


def _to_number(data: Any) -> Any:
    """With the first byte highest."""
    *batch, length = data.shape
    if isinstance(data, SecretArray):
        return steps.regroup(data[..., ::-1], 8, dtypes.of_width("u", 8 * length), tuple(batch))
    numbers = [int.from_bytes(row.tobytes(), "big") for row in data.reshape(-1, length)]
    return np.array(numbers, object).reshape(batch)


def _to_bytes(number: Any, length: int) -> Any:
    shape = (*np.shape(number), length)
    if isinstance(number, SecretArray):
        return steps.regroup(number, 8 * length, UINT8, shape)[..., ::-1].copy()
    data = b"".join(int(item).to_bytes(length, "big") for item in np.array(number, object).flat)
    return np.frombuffer(data, np.uint8).reshape(shape).copy()
