"""The output file: checked before the parties meet, and then written whole or not at all."""

import os
import struct
import tempfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import BinaryIO

from hushgate._cli.psi.contents import Write
from hushgate._cli.psi.source import BGZF_END, codec
from hushgate._errors import InputError
from hushgate._files import is_stream, replacing

_PACKINGS = {".gz": "gzip", ".bgz": "gzip", ".xz": "lzma", ".bz2": "bz2", ".zst": "zstd"}
# So much always fits a block of 64 KiB, even if it does not compress.
_BGZF_BYTES = 0xFF00


def extension(path: str) -> str:
    """Such as `.csv`, in lower case, and before any that names a compression."""
    stem, last = os.path.splitext(path.lower())
    return os.path.splitext(stem)[1] if last in _PACKINGS else last


def check(path: str, inputs: Sequence[str], other_outputs: Sequence[str]) -> None:
    """Refuses a path that is taken or cannot be written."""
    if path in ("", "-"):
        raise InputError("-o takes the name of a file")
    if os.path.isdir(path) or path.endswith(os.sep):
        raise InputError(f"{path} is a directory; name a file in it for -o")
    if packing := _packing(path):
        codec(packing, path)
    if is_stream(path):
        return
    if any(_is_same(path, other) for other in inputs):
        raise InputError(f"-o {path} would overwrite an input; choose another name")
    if any(_is_same(path, other) for other in other_outputs):
        raise InputError(f"-o {path} is given for two parties; each needs a file of its own")
    if os.path.exists(path) and not os.access(path, os.W_OK):
        raise InputError(f"cannot write {path}: it is read-only")
    with _failure_as_input_error(path):
        with suppress(FileNotFoundError):
            os.stat(path)  # The name may be too long.
        tempfile.TemporaryFile(dir=os.path.dirname(os.path.realpath(path))).close()


@contextmanager
def writing(path: str) -> Iterator[Write]:
    """Compresses as the name says. A new file is readable by its owner alone."""
    with replacing(path) as file:
        packing = _packing(path)
        if packing == "gzip":
            yield partial(_write_blocks, file)
            file.write(BGZF_END)
        elif packing:
            speed = {"preset": 1} if packing == "lzma" else {}
            with codec(packing, path).open(file, "wb", **speed) as packed:
                yield packed.write
        else:
            yield file.write


def _write_blocks(file: BinaryIO, data: bytes) -> None:
    """BGZF (SAMv1, section 4.1), which is gzip to any reader, and which tabix can index."""
    for start in range(0, len(data), _BGZF_BYTES):
        block = data[start : start + _BGZF_BYTES]
        packer = zlib.compressobj(2, wbits=-15)
        packed = packer.compress(block) + packer.flush()
        head = BGZF_END[:16] + struct.pack("<H", len(packed) + 25)
        file.write(head + packed + struct.pack("<II", zlib.crc32(block), len(block)))


@contextmanager
def _failure_as_input_error(path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from None


def _packing(path: str) -> str:
    return _PACKINGS.get(os.path.splitext(path.lower())[1], "")


def _is_same(path: str, other: str) -> bool:
    with suppress(OSError):
        return os.path.samefile(path, other)
    return os.path.normcase(os.path.realpath(path)) == os.path.normcase(os.path.realpath(other))
