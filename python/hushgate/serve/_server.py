"""A long-running party 0."""

import numbers
import os
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import Any

from hushgate import _core, _options
from hushgate._errors import InputError
from hushgate._meet import Path
from hushgate.serve import _pool
from hushgate.serve._counts import Counts, stranger
from hushgate.serve._entries import Entries
from hushgate.serve._menu import MAX_MENU_BYTES, Menu, check_name
from hushgate.serve._monitor import Monitor, described
from hushgate.serve._services import Service
from hushgate.serve._settings import Settings, choose_protocol, parse_quota, positive, read_clients
from hushgate.serve._shares import Budget, Places
from hushgate.serve._visit import House, Visit

#: A connection that is idle for so long may have to make room for another.
_SPARE_SECONDS = 1.0
#: An older query no longer keeps the pool from filling, as its client may only be stalling.
_STALLED_SECONDS = 10.0
#: The pool's pauses: while the server is busy, while it is full, and after a failure.
_BUSY_SECONDS, _FULL_SECONDS, _FAILED_SECONDS = 0.02, 0.25, 10.0


class Server:
    """Offers `services` by name at `address`, until `close` or the end of its `with` block.

    It admits the fingerprints in `clients`, which is a list or a file; or `anyone`. `on_result`
    gets the service, the client, and what a program returns at the server.
    """

    __module__ = "hushgate.serve"

    def __init__(
        self,
        services: Mapping[str, Service],
        address: str,
        *,
        identity: Path,
        clients: Path | Iterable[str] | None = None,
        anyone: bool = False,
        trust_strangers: bool = False,
        pool: Path | None = None,
        pool_size: int | str = _pool.DEFAULT_BYTES,
        counts: Path | None = None,
        max_queries: int | str = "100000/day",
        max_connections: int = 256,
        max_client_connections: int = 64,
        max_input: int | str = "4MB",
        max_seconds: float = 300,
        max_idle: float = 600,
        metrics: str | None = None,
        on_result: Callable[[str, str, Any], object] | None = None,
        **options: Any,
    ) -> None:
        if (clients is None) != bool(anyone):
            raise InputError("say who may ask: either --clients FILE, or --anyone")
        self._source, self._clients = clients, None if clients is None else read_clients(clients)
        protocol, checks_peer = choose_protocol(options, anyone, trust_strangers)
        settings = Settings(
            _core.Identity(identity),
            options | {"protocol": protocol},
            protocol,
            checks_peer,
            stocks=pool is not None and not anyone and protocol in ("auto", "yao", "gmw"),
            max_input=_options.size("max_input", max_input),
            max_seconds=positive("max_seconds", max_seconds, numbers.Real),
            max_idle=positive("max_idle", max_idle, numbers.Real),
        )
        self._most = positive("max_connections", max_connections)
        self._most_each = positive("max_client_connections", max_client_connections)
        most, period, quota = parse_quota(max_queries)
        menu, monitor = _menu(services, settings, quota), Monitor()
        stored, size = None, _options.size("pool_size", pool_size)
        if pool is not None and protocol != "malicious":
            stored = _pool.Pool(os.fspath(pool), settings.identity, size, monitor.damaged)
        elif pool is not None:
            monitor.log("warning", cause="`malicious` uses no pool")
        with ExitStack() as stack:
            counted = Counts(os.fspath(counts or f"{os.fspath(identity)}.counts"), most, period)
            stack.callback(counted.close)
            stack.callback(monitor.close)
            #: Where Prometheus finds the metrics, with the port that they got.
            self.metrics = None if metrics is None else monitor.export(metrics)
            entries = Entries(services, settings, stored, monitor)
            self._gate = _core.Gate(address, settings.identity)
            self._resources = stack.pop_all()
        #: With the port that it got.
        self.address = self._gate.address
        #: What clients give as `server`.
        self.fingerprint = settings.identity.fingerprint
        self._house = House(
            dict(services),
            settings,
            menu,
            counted,
            entries,
            stored,
            monitor,
            Places(),
            Budget(size),
            self._admits,
            on_result,
        )
        self._visits: dict[Visit, threading.Thread] = {}
        self._lock, self._stopping = threading.Lock(), threading.Event()
        monitor.connections.set_function(self._visits.__len__)
        about: dict[str, Any] = {
            "protocol": protocol,
            "services": list(services),
            "metrics": self.metrics,
        }
        about["clients"] = "anyone" if self._clients is None else len(self._clients)
        monitor.log("listening", address=self.address, fingerprint=self.fingerprint, **about)
        work = [self._accept] if stored is None else [self._accept, self._fill]
        self._threads = [_started(one) for one in work]

    def reload(self) -> None:
        """Reads the file of clients again. Whoever it no longer lists gets no further query."""
        if isinstance(self._source, str | os.PathLike):
            self._clients = read_clients(self._source)
            self._house.monitor.log("reloaded", clients=len(self._clients))

    def close(self) -> None:
        """Closes the port, and waits until the running queries are answered."""
        self._stopping.set()
        self._threads[0].join()
        for thread in [*self._dismiss(), *self._threads]:
            thread.join()
        self._resources.close()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Server({self.address}, {list(self._house.services)})"

    def _dismiss(self) -> list[threading.Thread]:
        with self._lock:
            for visit in self._visits:
                visit.dismiss()
            return list(self._visits.values())

    def _admits(self, client: str) -> bool:
        return self._clients is None or client in self._clients

    def _accept(self) -> None:
        while not self._stopping.is_set():
            for caller in self._gate.attend():
                client = stranger(caller.address) if self._clients is None else caller.fingerprint
                if caller.problem is not None:
                    self._refuse(caller, "stray", cause=caller.problem)
                elif client is None or not self._admits(client):
                    self._refuse(caller, "unknown")
                elif not (self._make_room(client) and self._receive(caller, client)):
                    self._refuse(caller, "busy")
        self._gate.close()

    def _refuse(self, caller: _core.Caller, reason: str, **fields: str) -> None:
        caller.refuse(reason == "busy")
        self._house.monitor.refused(
            caller.fingerprint or "", reason, address=caller.address, **fields
        )

    def _make_room(self, client: str) -> bool:
        """At a limit, the connection that has been idle the longest gives way. If all are at work,
        the client that has by far the most loses one."""
        with self._lock:
            present = [visit for visit in self._visits if not visit.is_dismissed]
        counts = Counter(visit.client for visit in present)
        if counts[client] >= self._most_each:
            present = [visit for visit in present if visit.client == client]
        elif len(present) < self._most:
            return True
        idlest = min(present, key=lambda visit: (visit.is_working, visit.worked_at))
        greediest = max(present, key=lambda visit: (counts[visit.client], -visit.worked_at))
        if not idlest.is_working and time.monotonic() - idlest.worked_at >= _SPARE_SECONDS:
            idlest.dismiss()
        elif counts[greediest.client] > counts[client] + 1:
            greediest.dismiss(at_once=True)
        else:
            return False
        return True

    def _receive(self, caller: _core.Caller, client: str) -> bool:
        visit = Visit(self._house, client)

        def attend() -> None:
            try:
                visit.run(caller)
            finally:
                with self._lock:
                    del self._visits[visit]

        with self._lock:
            try:
                self._visits[visit] = _started(attend)
            except RuntimeError:  # The system has no thread left.
                return False
        return True

    def _fill(self) -> None:
        pause = 0.0
        while not self._stopping.wait(pause):
            with self._lock:
                since = time.monotonic() - _STALLED_SECONDS
                is_busy = any(one.is_working and one.worked_at > since for one in self._visits)
            try:
                pause = (
                    _BUSY_SECONDS
                    if is_busy
                    else _FULL_SECONDS * (not self._house.entries.add_one())
                )
            except (OSError, InputError) as error:
                self._house.monitor.log("pool failure", **described(error))
                pause = _FAILED_SECONDS


def _menu(services: Mapping[str, Service], settings: Settings, quota: str) -> Menu:
    if not services:
        raise InputError("a server needs a service")
    for name, service in services.items():
        check_name(name)
        if not isinstance(service, Service):
            raise InputError(f"the service {name} is no `Program`, `Netlist`, `Model` or `Set`")
    facts = {name: service._facts() for name, service in services.items()}
    limits = settings.max_input, settings.max_seconds, quota
    menu = Menu(settings.protocol, settings.checks_peer, settings.stocks, *limits, facts)
    if len(menu.to_bytes()) > MAX_MENU_BYTES:
        raise InputError(f"the services' names and ports are over {MAX_MENU_BYTES:,} bytes in all")
    return menu


def _started(work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name="hushgate.serve", daemon=True)
    thread.start()
    return thread
