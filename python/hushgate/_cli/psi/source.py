"""A file's bytes, unpacked, in pieces, and for a second time after the parties have met."""

import os
import stat
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from io import BufferedReader, RawIOBase
from typing import Any, BinaryIO

from hushgate._errors import InputError
from hushgate._values.tables import open_input

PIECE_BYTES = 1 << 20
# Up to this much stays in memory. A larger file is read again, unless it is a pipe.
_KEPT_BYTES = 64 << 20
_MAGIC = {
    "gzip": (b"\x1f\x8b",),
    "lzma": (b"\xfd7zXZ\0",),
    "bz2": tuple(b"BZh%d%s" % (n, mark) for n in range(1, 10) for mark in (b"1AY&SY", b"\x17rE8P")),
    "zstd": (b"\x28\xb5\x2f\xfd", b"\x50\x2a\x4d\x18"),
}
# The empty block that ends a whole BGZF file: SAMv1, section 4.1.2.
BGZF_END = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")


class Source:
    """An open file. Replacing it at its path changes nothing here, and writing to it is noticed."""

    def __init__(self, path: str, is_read_again: bool) -> None:
        self.path = path
        with open_input(path) as file:
            self._file = open(os.dup(file.fileno()), "rb")  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._stamp = self._current_stamp()
        self._is_regular = stat.S_ISREG(os.fstat(self._file.fileno()).st_mode)
        self._kept: list[bytes] | None = [] if is_read_again else None
        self._packing = ""
        self._first_pass: Iterator[bytes] | None = self._read()
        self.start = next(self._first_pass, b"")
        """The first piece."""

    def pieces(self) -> Iterator[bytes]:
        """All the bytes. No piece is empty."""
        rest, self._first_pass = self._first_pass, None
        if rest is None and self._kept is not None:
            yield from self._kept
        elif rest is None:
            self._file.seek(0)
            yield from self._read()
        else:
            piece = self.start
            while piece:
                if self._kept is not None:
                    self._kept.append(piece)
                    if self._is_regular and len(self._kept) * PIECE_BYTES > _KEPT_BYTES:
                        self._kept = None
                yield piece
                piece = next(rest, b"")

    @property
    def is_parquet(self) -> bool:
        """A list may start with the same four letters, but has no zero byte."""
        return self.start.startswith(b"PAR1") and b"\0" in self.start

    def seekable(self) -> BinaryIO | None:
        """The file itself, unless it is compressed or a pipe."""
        return self._file if self._is_regular and not self._packing else None

    def refuse_if_changed(self) -> None:
        """Row numbers from the first reading would pick other rows of a changed file."""
        if self._is_regular and self._current_stamp() != self._stamp:
            raise InputError(f"{self.path} changed while it was in use; run again")

    def _current_stamp(self) -> tuple[int, int]:
        status = os.fstat(self._file.fileno())
        return status.st_size, status.st_mtime_ns

    def _read(self) -> Iterator[bytes]:
        with self._damage_as_input_error():
            magic = self._file.read(len(BGZF_END))
            stream: Any = BufferedReader(_Rejoined(magic, self._file))
            self._packing = next((name for name in _MAGIC if magic.startswith(_MAGIC[name])), "")
            if self._packing:
                stream = codec(self._packing, self.path).open(stream)
            while piece := stream.read(PIECE_BYTES):
                yield piece
            # Such a file is usually cut between two blocks, where gzip notices nothing.
            if self._packing == "gzip" and magic[10:16] == BGZF_END[10:16] and self._is_regular:
                self._file.seek(-len(BGZF_END), os.SEEK_END)
                if self._file.read() != BGZF_END:
                    raise EOFError
        self.refuse_if_changed()

    @contextmanager
    def _damage_as_input_error(self) -> Iterator[None]:
        try:
            yield
        except (InputError, MemoryError):
            raise
        except Exception as error:  # Each codec has errors of its own.
            if cause := getattr(error, "strerror", None):
                raise InputError(f"{self.path} cannot be read ({cause})") from None
            raise InputError(f"{self.path} is damaged or cut short; compress it anew") from None


def codec(name: str, path: str) -> Any:
    """The module for a kind of compression."""
    if name != "zstd":
        return import_module(name)
    try:
        return import_module(
            "compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd"
        )
    except ImportError:
        raise InputError(f"{path}: Zstandard needs `pip install 'hushgate[zstd]'`") from None


class _Rejoined(RawIOBase):
    """A stream with its first bytes put back, because a pipe cannot seek."""

    def __init__(self, start: bytes, rest: BufferedReader) -> None:
        self._start, self._rest = start, rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._start:
            return self._rest.readinto(buffer)
        given, self._start = self._start[: len(buffer)], self._start[len(buffer) :]
        buffer[: len(given)] = given
        return len(given)
