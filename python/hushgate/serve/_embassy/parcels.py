"""Jobs, results and commands as bytes, on the wire and on the disk. Nothing here is a pickle.

A parcel is `MAGIC`, the 32-bit length of a JSON text, that text, and then the arrays' bytes. In the
text, a one-key object stands for what JSON lacks.
"""

import json
import math
import re
import struct
from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from hushgate._errors import InputError

MAGIC = b"hushgate-parcel\x01"
MAX_BYTES = 1 << 28
_DECIMAL_CHARACTERS = 48
_HEAD = struct.Struct(f"<{len(MAGIC)}sI")
# NumPy would read some other names as Python.
_NUMBER = re.compile(r"[<>|][biuf][0-9]{1,2}")


def pack(value: Any) -> bytes:
    """Takes numbers, text, bytes and arrays, and lists, tuples and dicts of them."""
    blobs: list[bytes] = []

    def spelt(item: Any) -> Any:
        if isinstance(item, np.ndarray | np.generic) and item.dtype.kind in "biuf":
            blobs.append(item.tobytes())
            return {
                "array" if isinstance(item, np.ndarray) else "scalar": [item.dtype.str, item.shape]
            }
        if isinstance(item, np.ndarray):
            return {"objects": [item.shape, spelt(item.ravel().tolist())]}
        if isinstance(item, bytes):
            blobs.append(item)
            return {"bytes": len(item)}
        if isinstance(item, Mapping):
            return {"dict": [[spelt(key), spelt(one)] for key, one in item.items()]}
        if isinstance(item, list | tuple):
            parts = [spelt(one) for one in item]
            return parts if isinstance(item, list) else {"tuple": parts}
        # The network sees a parcel's length, which must not follow a number's digits.
        if isinstance(item, int) and not isinstance(item, bool):
            blobs.append(item.to_bytes(item.bit_length() // 256 * 32 + 32, "little", signed=True))
            return {"integer": len(blobs[-1])}
        if isinstance(item, bool | float):
            blobs.append(np.array(item, "<f8" if isinstance(item, float) else "?").tobytes())
            return {"float" if isinstance(item, float) else "bool": len(blobs[-1])}
        if isinstance(item, Decimal):
            return {"decimal": str(item).ljust(_DECIMAL_CHARACTERS)}
        if isinstance(item, str | None):
            return item
        raise InputError(f"an embassy carries numbers, text and arrays, not {type(item).__name__}")

    text = json.dumps(spelt(value), separators=(",", ":")).encode()
    if _HEAD.size + len(text) + sum(map(len, blobs)) > MAX_BYTES:
        raise InputError(f"a job or a result has at most {MAX_BYTES:,} bytes")
    return b"".join([_HEAD.pack(MAGIC, len(text)), text, *blobs])


def unpack(parcel: bytes) -> Any:
    """Undoes `pack`. Any other bytes are an `InputError`."""
    if not parcel.startswith(MAGIC[:-1]) or len(parcel) < _HEAD.size:
        raise InputError("it is no job, result or command")
    magic, length = _HEAD.unpack_from(parcel)
    if magic != MAGIC:
        raise InputError("it is of a newer format; upgrade Hushgate")
    rest = memoryview(parcel)[_HEAD.size + length :]

    def take(count: int) -> memoryview:
        nonlocal rest
        if not 0 <= count <= len(rest):
            raise ValueError
        taken, rest = rest[:count], rest[count:]
        return taken

    def read(item: Any) -> Any:
        match item:
            case list():
                return [read(one) for one in item]
            case {"array": [str(name), list(shape)]} | {"scalar": [str(name), list(shape)]}:
                if not (_NUMBER.fullmatch(name) and all(type(length) is int for length in shape)):
                    raise ValueError
                dtype = np.dtype(name)
                array = np.frombuffer(take(math.prod(shape) * dtype.itemsize), dtype).reshape(shape)
                return array.copy() if "array" in item else array[()]
            case {"objects": [list(shape), list(items)]}:
                return np.fromiter(read(items), object, len(items)).reshape(shape)
            case {"bytes": int(count)}:
                return bytes(take(count))
            case {"dict": list(pairs)}:
                return {read(key): read(one) for key, one in pairs}
            case {"tuple": list(items)}:
                return tuple(read(items))
            case {"integer": int(count)}:
                return int.from_bytes(take(count), "little", signed=True)
            case {"float": 8}:
                return struct.unpack("<d", take(8))[0]
            case {"bool": 1}:
                return bool(take(1)[0])
            case {"decimal": str(digits)}:
                return Decimal(digits)
            case dict():
                raise ValueError
        return item

    try:
        return read(json.loads(parcel[_HEAD.size :][:length]))
    except (ValueError, TypeError, ArithmeticError, RecursionError):
        raise InputError("it is damaged") from None
