"""Garbles a server's circuits while it is idle, and hands each garbling out once."""

import hashlib
import os
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from functools import partial

from hushgate import _core
from hushgate._caller import call_task
from hushgate._errors import InputError
from hushgate.serve._monitor import Monitor, described
from hushgate.serve._pool import FullError, Pool, new_token
from hushgate.serve._services import Netlist, Runnable, Service
from hushgate.serve._session import Recorded, RecordingSession
from hushgate.serve._settings import Settings

#: For each service.
MAX_ENTRIES = 100
_SHELF = "entry."


class Entries:
    """Without a pool, an entry is made only when a client asks for tables ahead."""

    def __init__(
        self,
        services: Mapping[str, Service],
        settings: Settings,
        pool: Pool | None,
        monitor: Monitor,
    ) -> None:
        self._settings, self._pool, self._monitor = settings, pool, monitor
        self._services = {
            name: one
            for name, one in services.items()
            if isinstance(one, Runnable) and one._edition and settings.protocol in ("auto", "yao")
        }
        options = settings.options()
        terms = (options.choices()[1], settings.given.get("device"))
        self._shelves = {
            name: _shelf(name, one._edition, terms) for name, one in self._services.items()
        }
        self._most_bytes = options.memory
        #: Each service's last entry, by which the next is judged.
        self._sizes: dict[str, int] = {}
        if pool is not None:
            self._room = pool.size // (2 if settings.stocks else 1)
            self._most_bytes = min(self._most_bytes, self._room // (len(self._shelves) + 1))
            for shelf in pool.shelves() - set(self._shelves.values()):
                if shelf.startswith(_SHELF) and shelf[len(_SHELF) :].rpartition(".")[0] in services:
                    pool.discard(shelf)
            for name, shelf in self._shelves.items():
                monitor.watch_pool(name, partial(_count, pool, shelf))

    def offers(self, name: str) -> bool:
        """Whether the service can be garbled ahead, as far as is known."""
        return name in self._services

    def size_of(self, name: str) -> int:
        """The most bytes that the service's next entry is thought to have."""
        if (
            name not in self._sizes
            and self._pool
            and (count := _count(self._pool, self._shelves[name]))
        ):
            return self._pool.used(self._shelves[name]) // count
        return self._sizes.get(name, self._most_bytes)

    def take(self, name: str, is_early: bool) -> tuple[str, _core.Claim] | None:
        """An entry that is durably this caller's, and its token."""
        service = self._services.get(name)
        # Under `auto` a program may well need no gate at all, so only early tables gain anything.
        is_worth_it = is_early or self._settings.protocol == "yao" or isinstance(service, Netlist)
        if service is None or not is_worth_it:
            return None
        found = self._pool and self._pool.claim_any(self._shelves[name], _core.Sealed.entry)
        return found or (self._make_now(name) if is_early else None)

    def add_one(self) -> bool:
        """Garbles for the service that has the fewest entries. Returns whether there was room."""
        assert self._pool is not None
        counts = {name: _count(self._pool, self._shelves[name]) for name in self._services.copy()}
        used = self._pool.used(_SHELF)
        for name in sorted(counts, key=counts.__getitem__):
            size, token = self._sizes.get(name, self._most_bytes), new_token()
            if counts[name] < MAX_ENTRIES and used + size <= self._room:
                with (
                    suppress(FullError, _UnsuitedError),
                    self._pool.adding(self._shelves[name], token, size) as draft,
                ):
                    self._record(name, *draft, size)
                    return True
        return False

    def _make_now(self, name: str) -> tuple[str, _core.Claim] | None:
        token = new_token()
        try:
            with tempfile.TemporaryDirectory(prefix="hushgate-") as folder:
                path = os.path.join(folder, token)
                self._record(name, path, token, self._most_bytes)
                return token, self._settings.identity.open(path, token).entry()
        except _UnsuitedError:
            return None
        except (OSError, InputError) as error:
            self._monitor.log("pool failure", service=name, **described(error))
            return None

    def _record(self, name: str, path: str, purpose: str, most_bytes: int) -> None:
        settings, service = self._settings, self._services.get(name)
        if service is None:
            raise _UnsuitedError
        engine = _core.Session.recording(
            settings.options(), settings.checks_peer, path, settings.identity, purpose, most_bytes
        )
        problem = {"cause": "it reveals nothing"}
        try:
            call_task(
                service._program, RecordingSession(engine, settings.max_input, service._facts())
            )
        except Recorded:
            problem = {}
        except (Exception, SystemExit) as error:
            # Only the disk ends the session. All else is the program's own, and would come again.
            if not engine.is_open:
                raise
            problem = described(error)
        if not problem:
            and_gates, is_whole = engine.finish_recording()
            if and_gates and (is_whole or settings.protocol == "yao"):
                self._sizes[name] = min(os.path.getsize(path), most_bytes)
                self._monitor.count_pool("made")
                return
            problem = {"cause": "it has no gate" if is_whole else "its tables are too large"}
        if self._services.pop(name, None) is not None:
            self._monitor.log("not pooled", service=name, **problem)
        raise _UnsuitedError


class _UnsuitedError(Exception):
    """The service cannot be garbled ahead."""


def _count(pool: Pool, shelf: str) -> int:
    return len(pool.tokens(shelf))


def _shelf(name: str, *facts: object) -> str:
    return f"{_SHELF}{name}.{hashlib.sha256(repr(facts).encode()).hexdigest()[:16]}"
