"""Work that was done ahead of time, on disk. Each file is given out at most once.

A file is claimed by removing its name, which only one process can do, and which needs no room on
the disk. Its content is sealed to that name and to the party's identity, so a copy under another
name does not open.
"""

import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

from hushgate import _core
from hushgate._errors import InputError
from hushgate.serve import _folders
from hushgate.serve._talk import is_token

T = TypeVar("T")

STOCK = "stock."
DEFAULT_BYTES = 1_000_000_000
#: What a sealed file may take beyond its content.
_SLACK = 1.001


class FullError(InputError):
    """The pool is at its size."""


class Pool:
    """Files lie flat, as `SHELF.TOKEN`. The shelf says what a file is good for."""

    def __init__(
        self,
        folder: str,
        identity: _core.Identity,
        size: int,
        on_damage: Callable[[str, str], None],
    ) -> None:
        _folders.make_private(folder)
        # Parties with other keys may share the folder, and cannot read each other's files.
        self._folder = os.path.join(folder, identity.fingerprint[:32])
        _folders.make_private(self._folder)
        _folders.sweep(self._folder)
        self.size, self._identity, self._on_damage = size, identity, on_damage
        self._lock, self._promised = threading.Lock(), 0

    def tokens(self, shelf: str) -> list[str]:
        """Of the files on a shelf, the oldest first."""
        return [token for own, token in self._names() if own == shelf]

    def shelves(self) -> set[str]:
        """Those that are not empty."""
        return {shelf for shelf, _ in self._names()}

    def used(self, prefix: str = "") -> int:
        """The bytes of the files whose names start so."""
        total = 0
        with os.scandir(self._folder) as files:
            for file in files:
                with suppress(FileNotFoundError):
                    total += file.stat().st_size * file.name.startswith(prefix)
        return total

    def check_room(self, content_bytes: int) -> None:
        """Raises unless one more such file fits."""
        if self.used() + (self._promised + content_bytes) * _SLACK + 4096 > self.size:
            raise FullError(f"the pool in {self._folder} is at its size of {self.size:,} bytes")

    @contextmanager
    def adding(self, shelf: str, token: str, most_bytes: int) -> Iterator[tuple[str, str]]:
        """Yields the path and the purpose for a sealed file, which then joins the shelf."""
        with self._lock:
            self.check_room(most_bytes)
            self._promised += most_bytes
        try:
            with _folders.drafting(self._folder) as draft:
                yield draft, f"{shelf}.{token}"
                _folders.publish(draft, self._path(shelf, token))
        finally:
            with self._lock:
                self._promised -= most_bytes

    def claim(self, shelf: str, token: str, read: Callable[[_core.Sealed], T]) -> T | None:
        """What `read` makes of a file that nobody else gets; `None` if it is gone or damaged."""
        path = self._path(shelf, token)
        try:
            try:
                file = self._identity.open(path, f"{shelf}.{token}")
            finally:
                _folders.remove(path)
            return read(file)
        except FileNotFoundError:
            return None
        except (OSError, InputError) as error:
            self._on_damage(f"{shelf}.{token}", getattr(error, "strerror", None) or str(error))
            return None

    def claim_any(self, shelf: str, read: Callable[[_core.Sealed], T]) -> tuple[str, T] | None:
        """The oldest sound file of a shelf, with its token."""
        for token in self.tokens(shelf):
            if (content := self.claim(shelf, token, read)) is not None:
                return token, content
        return None

    def discard(self, shelf: str, keep: int = 0) -> None:
        """Removes all but the newest files of a shelf."""
        tokens = self.tokens(shelf)
        for token in tokens[: max(len(tokens) - keep, 0)]:
            with suppress(FileNotFoundError):
                os.unlink(self._path(shelf, token))

    def _names(self) -> list[tuple[str, str]]:
        with suppress(FileNotFoundError):
            parts = (name.rpartition(".") for name in sorted(os.listdir(self._folder)))
            return [(shelf, token) for shelf, _, token in parts if is_token(token)]
        return []

    def _path(self, shelf: str, token: str) -> str:
        return os.path.join(self._folder, f"{shelf}.{token}")


def new_token() -> str:
    """It sorts by its time, and never comes again."""
    return f"{time.time_ns() // 1_000_000:012x}{secrets.token_hex(10)}"


def stock_shelf(peer: str, protocol: str) -> str:
    """For the halves of lots whose other halves the holder of that fingerprint has."""
    return f"{STOCK}{protocol}.{peer}"
