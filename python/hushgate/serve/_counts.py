"""How many queries each client has made. A query is on the disk before it is answered."""

import ipaddress
import os
import sqlite3
import threading
import time

from hushgate._errors import InputError

#: SQLite's `application_id` and `user_version`.
_MAGIC, _VERSION = int.from_bytes(b"HgQc", "big"), 1
_BUSY_SECONDS = 10


class Counts:
    """A period starts with a client's first query. Several servers may share the file."""

    def __init__(self, path: str, most: int, period: int | None) -> None:
        self._most, self._period, self._lock = most, period, threading.Lock()
        try:
            # SQLite gives its journals the mode of this file.
            os.close(os.open(path, os.O_CREAT | os.O_RDWR, 0o600))
            self._base = sqlite3.connect(
                path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        except (OSError, sqlite3.Error) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(
                f"cannot keep query counts in {path}: {cause}; give --counts FILE"
            ) from None
        try:
            self._set_up()
        except (InputError, sqlite3.Error) as error:
            self._base.close()
            raise InputError(f"cannot keep query counts in {path}: {error}") from None

    def charge(self, client: str, queries: int) -> bool:
        """Whether the client has so many left. Raises `sqlite3.Error` if that cannot be stored."""
        now = time.time()
        with self._lock, self._base as base:
            base.execute("BEGIN IMMEDIATE")
            if self._period is not None:
                base.execute("DELETE FROM counts WHERE since <= ?", [now - self._period])
            row = base.execute(
                "SELECT since, used FROM counts WHERE client = ?", [client]
            ).fetchone()
            since, used = row or (now, 0)
            if used + queries > self._most:
                return False
            base.execute("REPLACE INTO counts VALUES (?, ?, ?)", [client, since, used + queries])
            return True

    def close(self) -> None:
        """After the last query."""
        self._base.close()

    def _set_up(self) -> None:
        with self._base as base:
            base.execute("BEGIN IMMEDIATE")
            magic, version = (
                base.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("application_id", "user_version")
            )
            if magic == 0 and not base.execute("SELECT 1 FROM sqlite_master").fetchone():
                base.execute(f"PRAGMA application_id = {_MAGIC}")
                base.execute(f"PRAGMA user_version = {_VERSION}")
                base.execute(
                    "CREATE TABLE counts (client TEXT PRIMARY KEY, since REAL, used INTEGER)"
                )
                base.execute("CREATE INDEX by_age ON counts (since)")
            elif magic != _MAGIC:
                raise InputError("it holds something else")
            elif version != _VERSION:
                raise InputError("it is of a newer format; upgrade Hushgate")
        base.execute("PRAGMA journal_mode = WAL")
        base.execute("PRAGMA synchronous = FULL")


def stranger(address: str) -> str:
    """Anyone can make a key, so a stranger is known by its address; in IPv6, by its /64."""
    ip = ipaddress.ip_address(address)
    return str(ip if ip.version == 4 else ipaddress.ip_network((ip, 64), strict=False))
