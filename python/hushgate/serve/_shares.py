"""What all of a server's connections draw on, so that together they stay within bounds."""

import threading
from collections import Counter
from collections.abc import Callable

#: A query whose input has more bytes takes one of a few places. A client holds at most half.
LARGE_BYTES = 64_000
_PLACES = 4
_POLL_SECONDS = 0.05


class Places:
    """For the queries that may take much memory."""

    def __init__(self) -> None:
        self._holders, self._changed = Counter[str](), threading.Condition()

    def take(self, client: str, may_wait: Callable[[], bool]) -> None:
        """Raises `TimeoutError` once `may_wait` says no."""
        with self._changed:
            while self._holders.total() >= _PLACES or self._holders[client] >= _PLACES // 2:
                if not may_wait():
                    raise TimeoutError
                self._changed.wait(_POLL_SECONDS)
            self._holders[client] += 1

    def leave(self, client: str) -> None:
        """Undoes `take`."""
        with self._changed:
            self._holders -= Counter([client])
            self._changed.notify_all()


class Budget:
    """For the entries that clients have prepared. They have left the pool, but not the disk."""

    def __init__(self, size: int) -> None:
        self._left, self._lock = size, threading.Lock()

    def take(self, count: int) -> bool:
        """Whether so many bytes were left."""
        with self._lock:
            has_room = count <= self._left
            self._left -= count * has_room
            return has_room

    def give(self, count: int) -> None:
        """Undoes `take`."""
        with self._lock:
            self._left += count
