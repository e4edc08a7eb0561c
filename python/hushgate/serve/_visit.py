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
from hushgate._stats import Stats
from hushgate.serve import _talk
from hushgate.serve._counts import Counts
from hushgate.serve._entries import Entries
from hushgate.serve._menu import MAX_PREPARED, Menu, is_count
from hushgate.serve._monitor import Monitor, described
from hushgate.serve._pool import FullError, Pool, new_token, stock_shelf
from hushgate.serve._questions import batch_bytes
from hushgate.serve._services import Model, Runnable, Service
from hushgate.serve._session import QuerySession
from hushgate.serve._settings import Settings
from hushgate.serve._talk import RefusedError

if TYPE_CHECKING:
    from hushgate.nn._inference import Inference

#: For the session's first exchange, with any measuring of the link.
_OPENING_SECONDS = 30
#: For each client. One more pushes out the oldest, whose other half may well be lost.
_MAX_LOTS = 8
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
    admits: Callable[[str], bool]
    on_result: Callable[[str, str, Any], object] | None


class Visit:
    """It runs on a thread of its own, so it holds up no other."""

    def __init__(self, house: House, client: str) -> None:
        self.client, self._house = client, house
        self._options, self._lock = house.settings.options(), threading.Lock()
        #: When it last had work; `None` while it has.
        self.idle_since: float | None = time.monotonic()
        self.is_dismissed = False
        self._service: str | None = None
        self._prepared: dict[str, deque[_core.Claim]] = {}
        self._samples_ahead = Counter[tuple[str, bool]]()
        self._inferences: dict[tuple[str, bool], Inference] = {}

    def dismiss(self, at_once: bool = False) -> None:
        """Ends the connection once its query is answered. Any thread may call it."""
        with self._lock:
            self.is_dismissed = True
            if at_once or self.idle_since is not None:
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
            self._prepared.clear()
            self._inferences.clear()

    def _allow(self, seconds: float, is_idle: bool) -> bool:
        with self._lock:
            self.idle_since = time.monotonic() if is_idle else None
            self._options.limit_time(0 if self.is_dismissed else seconds)
            return not self.is_dismissed

    def _handle(self, engine: _core.Session, request: dict[str, Any]) -> None:
        match request:
            case {"do": "query", "name": str(name), "prepared": True} if self._prepared.get(name):
                # It was admitted and counted then, so the client does not wait for an answer.
                if not self._house.admits(self.client):
                    raise MismatchError("the client is no longer admitted")
                self._service = name
                self._run(engine, name, self._prepared[name].popleft())
            case {"do": "ping"}:
                _talk.say(engine)
            case _ if not self._house.admits(self.client):
                raise RefusedError("client")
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
        if is_early and sum(map(len, self._prepared.values())) >= MAX_PREPARED:
            raise RefusedError("prepared")
        if is_early and not house.entries.offers(name):
            return _talk.say(engine, entry=False)
        self._charge(1)
        token, claim = house.entries.take(name, is_early) or ("", None)
        if claim is not None and not engine.suits(claim):
            claim = None
        _talk.say(engine, entry=claim is not None)
        if claim is not None:
            house.monitor.count_pool("claimed")
            house.monitor.log("claimed", client=self.client, service=name, entry=token)
            claim = engine.share_entry(claim, is_early)
        if not is_early:
            self._run(engine, name, claim)
        elif claim is not None:
            self._prepared.setdefault(name, deque()).append(claim)
        return None

    def _run(self, engine: _core.Session, name: str, claim: _core.Claim | None) -> None:
        service = self._house.services[name]
        assert isinstance(service, Runnable)
        if claim is not None:
            engine.begin_entry(claim)
        with self._answering(engine, name) as s:
            result = call_task(service._program, s)
        if self._house.on_result is not None and result is not None:
            self._house.on_result(name, self.client, result)

    @contextmanager
    def _answering(self, engine: _core.Session, name: str) -> Iterator[Session]:
        menu = self._house.menu
        s = QuerySession(engine, menu.max_input, menu.facts(name)["kind"] != "set")
        yield s
        protocol = s.protocol
        engine.annotate("", 0, "")
        pooled = engine.conclude()
        self._house.monitor.answered(
            self.client, name, Stats(s.stats, protocol=protocol, pooled_gates=pooled)
        )

    def _infer(
        self, engine: _core.Session, name: str, service: Model, request: dict[str, Any]
    ) -> None:
        from hushgate.nn._inference import LabelledInference

        samples, logits, is_early = (
            request.get("samples"),
            request.get("logits"),
            request["do"] == "prepare",
        )
        if not isinstance(samples, int) or not is_count(samples) or not isinstance(logits, bool):
            raise _talk.malformed(engine)
        key = name, logits
        if logits and not service._logits:
            raise RefusedError("logits")
        if batch_bytes(samples, service._model.input_shape) > self._house.settings.max_input:
            raise RefusedError("size")
        if is_early and self._samples_ahead.total() + samples > MAX_PREPARED:
            raise RefusedError("prepared")
        if not is_early:
            # Each label shows a little of the model.
            self._charge(max(samples, 1))
        _talk.say(engine)
        if key not in self._inferences:
            output = "logits" if logits else "label"
            self._inferences[key] = LabelledInference(Session(engine), service._model, output)
        inference = self._inferences[key]
        inference._max_samples = inference._answered + samples
        if is_early:
            self._samples_ahead[key] += samples
            inference.prepare(samples)
            return
        with self._answering(engine, name):
            inference()
        self._samples_ahead[key] = sum(rows for rows, _ in inference._prepared)

    def _charge(self, queries: int) -> None:
        try:
            is_allowed = self._house.counts.charge(self.client, queries)
        except sqlite3.Error as error:
            self._house.monitor.log("counting failure", cause=str(error))
            raise RefusedError("counts") from None
        if not is_allowed:
            raise RefusedError("quota")

    def _shelf(self) -> tuple[Pool, str]:
        if self._house.pool is None or not self._house.settings.stocks:
            raise RefusedError("stock")
        return self._house.pool, stock_shelf(self.client, self._house.settings.protocol)

    def _stock(self, engine: _core.Session, size: int) -> None:
        (pool, shelf), token, stock = self._shelf(), new_token(), None
        size = min(size, self._options.memory)
        pool.discard(shelf, keep=_MAX_LOTS - 1)
        try:
            with pool.adding(shelf, token, size) as (path, purpose):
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
