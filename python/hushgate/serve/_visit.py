"""One client's connection to a server, from its menu to its last query."""

import sqlite3
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from hushgate import _core
from hushgate._caller import call_task
from hushgate._errors import CheatingError, InputError, MismatchError, PeerError
from hushgate._session import Session
from hushgate.serve import _talk
from hushgate.serve._counts import Counts
from hushgate.serve._entries import Entries
from hushgate.serve._menu import MAX_PREPARED, Menu, is_count
from hushgate.serve._monitor import Monitor, described
from hushgate.serve._pool import STOCK, FullError, Pool, new_token, stock_shelf
from hushgate.serve._questions import batch_bytes
from hushgate.serve._services import Model, Runnable, Service
from hushgate.serve._session import QuerySession
from hushgate.serve._settings import Settings
from hushgate.serve._shares import LARGE_BYTES, Budget, Places
from hushgate.serve._talk import RefusedError

if TYPE_CHECKING:
    from hushgate.nn._inference import Inference

#: For the session's first exchange, with any measuring of the link.
_OPENING_SECONDS = 30
#: For each client. One more pushes out the oldest, whose other half may well be lost.
_MAX_LOTS = 8
_LEAST_LOT_BYTES = 500_000
_OUTCOMES = {
    CheatingError: "cheated",
    MismatchError: "mismatched",
    PeerError: "lost",
    TimeoutError: "timed out",
}


@dataclass(frozen=True, repr=False, eq=False)
class House:
    """What all visits share."""

    services: Mapping[str, Service]
    settings: Settings
    menu: Menu
    counts: Counts
    entries: Entries
    pool: Pool | None
    monitor: Monitor
    places: Places
    held: Budget
    admits: Callable[[str], bool]
    on_result: Callable[[str, str, Any], object] | None


class Visit:
    """It runs on a thread of its own, so it holds up no other."""

    def __init__(self, house: House, client: str) -> None:
        self.client, self._house = client, house
        self._options, self._lock = house.settings.options(), threading.Lock()
        #: When it came, or last began or ended real work. A ping or a refused request is none.
        self.worked_at = self._deadline = time.monotonic()
        self.is_working = self.is_dismissed = self._has_request = self._has_place = False
        self._service: str | None = None
        self._prepared: dict[str, deque[tuple[_core.Claim, int]]] = {}
        self._samples_ahead = Counter[tuple[str, bool]]()
        self._inferences: dict[tuple[str, bool], Inference] = {}

    def dismiss(self, at_once: bool = False) -> None:
        """Ends the connection once its query is answered. Any thread may call it."""
        with self._lock:
            self.is_dismissed = True
            if at_once or not self._has_request:
                self._deadline = 0
                self._options.limit_time(0)

    def run(self, caller: _core.Caller) -> None:
        """Whatever the client does, this only logs it and returns."""
        house, engine, reason = self._house, None, "interrupted"
        try:
            self._allow(_OPENING_SECONDS, is_idle=True)
            line = caller.admit(self._options)
            line.send(house.menu.to_bytes())
            engine = line.open(house.settings.protocol, house.settings.checks_peer)
            if engine.protocol != house.settings.protocol:
                raise MismatchError("the client's device needs the protocol yao")
            while self._allow(house.settings.max_idle, is_idle=True):
                request = _talk.hear(engine)
                if not self._allow(house.settings.max_seconds, is_idle=False):
                    break
                try:
                    self._handle(engine, request)
                except RefusedError as refusal:
                    house.monitor.refused(self.client, refusal.reason, service=self._service)
                    _talk.say(engine, refused=refusal.reason)
                self._service = None
        except BaseException as error:  # Even a program's `sys.exit` ends only its own query.
            outcome = next(
                (_OUTCOMES[kind] for kind in _OUTCOMES if isinstance(error, kind)), "failed"
            )
            reason = {"failed": "failed", "timed out": "interrupted"}.get(outcome, "peer")
            if self._service is not None:
                house.monitor.failed(self.client, self._service, outcome, error)
            elif outcome not in ("lost", "timed out") or "malformed" in str(error):
                house.monitor.refused(self.client, outcome, **described(error))
        finally:
            if engine is not None:
                engine.abort(reason)
            house.held.give(sum(size for own in self._prepared.values() for _, size in own))
            self._prepared.clear()
            self._inferences.clear()

    def _allow(self, seconds: float, is_idle: bool) -> bool:
        with self._lock:
            if is_idle and self.is_working:
                self.is_working, self.worked_at = False, time.monotonic()
            self._has_request, self._deadline = not is_idle, time.monotonic() + seconds
            self._options.limit_time(0 if self.is_dismissed else seconds)
            return not self.is_dismissed

    def _begin_work(self) -> None:
        self.is_working, self.worked_at = True, time.monotonic()

    def _handle(self, engine: _core.Session, request: dict[str, Any]) -> None:
        match request:
            case {"do": "query", "name": str(name), "prepared": True} if self._prepared.get(name):
                # It was admitted and counted then, so the client does not wait for an answer.
                if not self._house.admits(self.client):
                    raise MismatchError("the client is no longer admitted")
                self._service = name
                claim, size = self._prepared[name].popleft()
                self._house.held.give(size)
                self._begin_work()
                self._run(engine, name, claim)
            case _ if not self._house.admits(self.client):
                self.is_dismissed = True
                raise RefusedError("client")
            case {"do": "ping"}:
                _talk.say(engine)
            case {"do": "query" | "prepare" as action, "name": str(name), "prepared": False}:
                if name not in self._house.services:
                    raise RefusedError("name")
                self._service, service = name, self._house.services[name]
                if isinstance(service, Model):
                    self._infer(engine, name, service, request)
                else:
                    self._start(engine, name, action == "prepare")
            case {"do": "stock", "bytes": size} if is_count(size):
                self._stock(engine, size)
            case {"do": "spend", "lot": token} if _talk.is_token(token):
                self._spend(engine, token)
            case _:
                raise _talk.malformed(engine)

    def _start(self, engine: _core.Session, name: str, is_early: bool) -> None:
        house = self._house
        if not is_early:
            self._run(engine, name, self._offer(engine, name, is_early))
            return
        if not house.entries.offers(name):
            _talk.say(engine, entry=False)
            return
        size = house.entries.size_of(name)
        if sum(map(len, self._prepared.values())) >= MAX_PREPARED:
            raise RefusedError("prepared")
        if not house.held.take(size):
            raise RefusedError("room")
        try:
            if (claim := self._offer(engine, name, is_early)) is not None:
                kept = min(size, house.entries.size_of(name))
                self._prepared.setdefault(name, deque()).append((claim, kept))
                size -= kept
        finally:
            house.held.give(size)

    def _offer(self, engine: _core.Session, name: str, is_early: bool) -> _core.Claim | None:
        """Counts a query, and shares an entry for it if there is one."""
        house = self._house
        self._charge(1)
        token, claim = house.entries.take(name, is_early) or ("", None)
        if claim is None or not engine.suits(claim):
            _talk.say(engine, entry=False)
            return None
        house.monitor.count_pool("claimed")
        house.monitor.log("claimed", client=self.client, service=name, entry=token)
        _talk.say(engine, entry=True)
        return engine.share_entry(claim, is_early)

    def _run(self, engine: _core.Session, name: str, claim: _core.Claim | None) -> None:
        service, on_result = self._house.services[name], self._house.on_result
        assert isinstance(service, Runnable)
        if claim is not None:
            engine.begin_entry(claim)
        with self._answering(engine, name) as s:
            result = call_task(service._program, s)
            # A client that has its answer may hang up, which must not keep this off the record.
            if on_result is not None and result is not None and engine.is_open:
                on_result(name, self.client, result)

    @contextmanager
    def _answering(self, engine: _core.Session, name: str) -> Iterator[QuerySession]:
        house = self._house
        s = QuerySession(engine, house.menu.max_input, house.menu.facts(name))
        s.on_size = self._make_room
        try:
            yield s
            house.monitor.answered(self.client, name, s.conclude())
        finally:
            if self._has_place:
                self._has_place = False
                house.places.leave(self.client)

    def _make_room(self, input_bytes: int) -> None:
        if input_bytes > LARGE_BYTES and not self._has_place:
            self._house.places.take(self.client, lambda: time.monotonic() < self._deadline)
            self._has_place = True

    def _infer(
        self, engine: _core.Session, name: str, service: Model, request: dict[str, Any]
    ) -> None:
        from hushgate.nn._inference import LabelledInference

        samples, logits = request.get("samples"), request.get("logits")
        if not isinstance(samples, int) or not is_count(samples) or not isinstance(logits, bool):
            raise _talk.malformed(engine)
        key, is_early = (name, logits), request["do"] == "prepare"
        if logits and not service._logits:
            raise RefusedError("logits")
        if (size := batch_bytes(samples, service._model.input_shape)) > self._house.menu.max_input:
            raise RefusedError("size")
        if is_early and self._samples_ahead.total() + samples > MAX_PREPARED:
            raise RefusedError("prepared")
        # Each label shows a little of the model. Those that were prepared are counted already.
        paid = 0 if is_early else min(samples, self._samples_ahead[key])
        self._charge(max(samples, 1) - paid)
        self._samples_ahead[key] += samples if is_early else -paid
        _talk.say(engine)
        if key not in self._inferences:
            output = "logits" if logits else "label"
            self._inferences[key] = LabelledInference(Session(engine), service._model, output)
        inference = self._inferences[key]
        inference._max_samples = inference._answered + samples
        if is_early:
            inference.prepare(samples)
            return
        with self._answering(engine, name):
            self._make_room(size)
            inference()

    def _charge(self, queries: int) -> None:
        try:
            is_allowed = not queries or self._house.counts.charge(self.client, queries)
        except sqlite3.Error as error:
            self._house.monitor.log("counting failure", cause=str(error))
            raise RefusedError("counts") from None
        if not is_allowed:
            raise RefusedError("quota")
        self._begin_work()

    def _shelf(self) -> tuple[Pool, str]:
        if self._house.pool is None or not self._house.settings.stocks:
            raise RefusedError("stock")
        return self._house.pool, stock_shelf(self.client, self._house.settings.protocol)

    def _stock(self, engine: _core.Session, size: int) -> None:
        (pool, shelf), token, stock = self._shelf(), new_token(), None
        pool.discard(shelf, keep=_MAX_LOTS - 1)
        # A lot may be smaller than was asked, but leaves room for another.
        size, room = min(size, self._options.memory), (pool.size // 2 - pool.used(STOCK)) // 2
        if room < min(size, _LEAST_LOT_BYTES):
            raise RefusedError("room")
        size = min(size, room)
        try:
            with pool.adding(shelf, token, size) as (path, purpose):
                self._begin_work()
                _talk.say(engine, lot=token, bytes=size)
                stock = engine.make_stock(size)
                stock.save(path, self._house.settings.identity, purpose)
        except (OSError, InputError) as error:
            if stock is None and not isinstance(error, FullError):
                raise
            if stock is not None:
                self._house.monitor.log("pool failure", client=self.client, **described(error))
            raise RefusedError("room") from None
        self._house.monitor.count_pool("stocked")
        _talk.say(engine)

    def _spend(self, engine: _core.Session, token: str) -> None:
        pool, shelf = self._shelf()
        stock = pool.claim(shelf, token, _core.Sealed.stock)
        _talk.say(engine, found=stock is not None)
        if stock is not None:
            self._house.monitor.count_pool("claimed")
            self._house.monitor.log("claimed", client=self.client, lot=token)
            self._inferences.clear()
            self._samples_ahead.clear()
            engine.spend_stock(stock)
