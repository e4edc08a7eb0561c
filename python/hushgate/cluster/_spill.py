"""Arrays on disk, in files that have no name: no other user can open one, and none is left behind
however the process ends."""

import os
import tempfile
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from hushgate._errors import InputError

Folder: TypeAlias = str | os.PathLike[str] | None
#: One record a row.
Records: TypeAlias = NDArray[np.uint32]

#: About so many records are in memory at a time.
LOT = 1 << 20


class Log:
    """Arrays in the order of their writing. Threads may read at once."""

    def __init__(self, folder: Folder) -> None:
        self._folder, self._lock = folder, threading.Lock()
        self._entries: list[tuple[int, np.dtype[Any], tuple[int, ...]]] = []
        self._size = 0
        with self._using_the_disk():
            self._file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115

    def append(self, array: NDArray[Any]) -> None:
        """Writes one more."""
        with self._using_the_disk():
            self._file.seek(self._size)
            self._file.write(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
            self._file.flush()
        self._entries.append((self._size, array.dtype, array.shape))
        self._size += array.nbytes

    def read(self, index: int) -> NDArray[Any]:
        """The array of this number."""
        _, dtype, shape = self._entries[index]
        array = np.empty(shape, dtype)
        self.read_into(array, index, 0)
        return array

    def read_into(self, rows: NDArray[Any], index: int, start: int) -> None:
        """Fills `rows` from an array's row `start` on."""
        if rows.size:
            with self._using_the_disk():
                self._file.seek(self._entries[index][0] + start * rows[:1].nbytes)
                if self._file.readinto(rows.reshape(-1).view(np.uint8).data) != rows.nbytes:
                    raise OSError("a file is cut short")

    def mapped(self, dtype: Any) -> NDArray[Any]:
        """All the arrays as one, which stays on disk, and outlives the log."""
        if not self._size:
            return np.empty(0, dtype)
        with self._using_the_disk():
            return np.asarray(np.memmap(self._file, dtype, "r"))

    def close(self) -> None:
        """Frees the disk."""
        with self._lock:
            try:
                self._file.close()
            except OSError:  # The bytes of a write that failed are still in its buffer.
                return

    def __iter__(self) -> Iterator[NDArray[Any]]:
        return (self.read(index) for index in range(len(self._entries)))

    @contextmanager
    def _using_the_disk(self) -> Iterator[None]:
        try:
            with self._lock:
                yield
        except OSError as error:
            raise InputError(
                f"cannot keep temporary files in {self._folder or tempfile.gettempdir()}: "
                f"{error.strerror or error}; name another folder with --spill"
            ) from None


class Parts:
    """Records that arrive in any order, and are read part by part. There are at most 2^16 parts."""

    def __init__(self, log: Log, parts: int, width: int) -> None:
        self.counts = np.zeros(parts, np.int64)
        self._log, self._width = log, width
        self._pending: list[tuple[Records, NDArray[np.uint16]]] = []
        #: For each array in the log, where each part starts in it, and where the last ends.
        self._starts: list[NDArray[np.uint32]] = []

    def add(self, records: Records, parts: NDArray[Any]) -> None:
        """`parts` has the number of each record's part."""
        self._pending.append((records, parts.astype(np.uint16)))
        if sum(len(records) for records, _ in self._pending) >= LOT:
            self.flush()

    def flush(self) -> None:
        """Comes before `counts` or `read`."""
        if not self._pending:
            return
        records, parts = (np.concatenate(column) for column in zip(*self._pending, strict=True))
        self._pending.clear()
        counts = np.bincount(parts, minlength=len(self.counts))
        self._log.append(records.take(np.argsort(parts, kind="stable"), axis=0))
        self._starts.append(np.append(0, counts.cumsum()).astype(np.uint32))
        self.counts += counts

    def read(self, first: int, stop: int) -> Records:
        """The records of a range of parts, in the same order each time."""
        records, at = np.empty((self.counts[first:stop].sum(), self._width), np.uint32), 0
        for index, starts in enumerate(self._starts):
            start, end = int(starts[first]), int(starts[stop])
            self._log.read_into(records[at : at + end - start], index, start)
            at += end - start
        return records


def to_disk(pieces: Iterable[NDArray[Any]], dtype: Any, folder: Folder) -> NDArray[Any]:
    """The pieces as one read-only array, which is mapped from a file."""
    log = Log(folder)
    try:
        for piece in pieces:
            log.append(piece.astype(dtype, copy=False))
        return log.mapped(dtype)
    finally:
        log.close()
