"""Runs shards on pairs of workers, with the two drivers in step.

In each round the drivers tell each other how many workers they have free, and which attempts have
changed state. All that they decide follows from those messages alone, so both decide alike: a shard
begins only when each has a worker for it, and counts only when both call the same attempt done.
"""

import hashlib
import math
import re
import secrets
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from hushgate import _core
from hushgate._caller import warn
from hushgate._errors import InputError, PartyTraceback, PeerError
from hushgate._local.pickling import dump_task
from hushgate._session import Session
from hushgate._stats import Stats
from hushgate._task import Outcome
from hushgate.apps._choices import exchange
from hushgate.cluster._attempt import ENDS, Attempt, State
from hushgate.cluster._cluster import Cluster
from hushgate.cluster._worker import Order

MAX_SHARDS = 1 << 16
#: Attempts at one time. A round's message has room for the invites of 64 that are new.
MAX_PAIRS, _MAX_NEWS = 512, 64

# So many shards are in the driver's memory at once, on their way to workers.
_LOADING = 4
_ROUND_SECONDS, _CENSUS_SECONDS, _TIDY_SECONDS = 0.01, 0.2, 2.0
_SUMMED = ("and_gates", "bytes_sent", "bytes_received")
# `dump_task` changes a setting of the whole process while it runs.
_PICKLING = threading.Lock()


@dataclass
class _Pair:
    """An attempt, and the state that each party has announced for it."""

    shard: int
    own: Attempt
    states: list[State] = field(default_factory=lambda: ["loading", "loading"])
    invite: str | None = None


class Job:
    """Making one tosses a coin with the peer, and finds how many pairs of workers there are."""

    def __init__(self, s: Session, cluster: Cluster) -> None:
        self._session, self._cluster = s, cluster
        self._workers, self._counted = cluster._workers(), time.monotonic()
        halves = exchange(s, secrets.token_hex(32), _is_hash)
        #: Uniform if either party's half is. Nobody but the two drivers knows it.
        self._coin = bytes.fromhex("".join(halves))
        own = [cluster._mark(self.key("scheduler")), len(self._workers), cluster._attempts]
        marks, sizes, attempts = zip(*exchange(s, own, _is_introduction), strict=True)
        if marks[0] == marks[1]:
            raise InputError(
                "both parties name the same Dask scheduler, which would see the data of both; "
                "each needs a cluster of its own"
            )
        self.pairs: int = min(max(min(sizes), 1), MAX_PAIRS)
        self._most_attempts: int = min(attempts)
        self._changed, self._loading = threading.Event(), threading.Semaphore(_LOADING)
        self._running: dict[int, _Pair] = {}
        self._holders: dict[str, Attempt] = {}
        self._losses: Counter[int] = Counter()

    def key(self, purpose: str) -> bytes:
        """32 bytes that both drivers have, and that neither chose."""
        return hashlib.sha256(self._coin + purpose.encode()).digest()

    def run(
        self,
        count: int,
        function: Callable[[Session, Any], Any],
        load: Callable[[int], Any],
        by_value: object = None,
    ) -> Iterator[tuple[int, Any]]:
        """Yields each shard's number and `function(session, load(number))` from its worker.

        The module of `by_value` is sent along. The peer waits for whatever the caller does with a
        result, so the time of that must not depend on a secret.
        """
        pickled, waiting, number = _dump(function, by_value), deque(range(count)), 0
        stats = dict.fromkeys((*_SUMMED, "lost_attempts", "peak_rss_bytes"), 0)
        self._cluster.stats = Stats(stats, shards=count)
        busy_at = time.monotonic()
        try:
            while waiting or self._running:
                free = self._free_workers()
                offers = self._trade_news(len(free))
                for worker in free[: min(*offers, len(waiting), MAX_PAIRS - len(self._running))]:
                    shard, number = waiting.popleft(), number + 1
                    order = partial(self._order, shard, number, worker, pickled, load, by_value)
                    self._running[number] = _Pair(shard, self._begin(worker, order))
                if self._running:
                    busy_at = time.monotonic()
                elif time.monotonic() - busy_at > self._cluster._wait:
                    raise self._no_workers(offers)
                ended = [n for n, pair in self._running.items() if {*pair.states} <= {*ENDS}]
                for pair in map(self._running.pop, ended):
                    if (outcome := self._settle(pair)) is None:
                        waiting.appendleft(pair.shard)
                    else:
                        yield pair.shard, outcome.result
                if not ended:
                    self._changed.wait(_ROUND_SECONDS)
                    self._changed.clear()
            # This brings the session's `stats` up to date.
            self._session.reveal([])
        except BaseException as error:
            # The peer is in this loop too, and could not make sense of any other step.
            self._session._engine.abort(
                "interrupted" if isinstance(error, KeyboardInterrupt) else "failed"
            )
            raise
        finally:
            self._tidy_up()

    def _order(
        self,
        shard: int,
        number: int,
        worker: str,
        function: bytes,
        load: Callable[[int], Any],
        by_value: object,
    ) -> Order:
        s, cluster = self._session, self._cluster
        inherited = {"protocol": s.protocol, "network": s._engine.network}
        return Order(
            name={"job": self.key("name").hex(), "shard": shard, "attempt": number},
            ports=cluster._ports if s.party == 0 else None,
            options={"threads": self._workers.get(worker, 1), **cluster._options, **inherited},
            function=function,
            shard=_dump(load(shard), by_value),
            seconds=cluster._wait + cluster._timeout,
        )

    def _begin(self, worker: str, order: Callable[[], Order]) -> Attempt:
        client, timeout = self._cluster.client, self._cluster._timeout
        self._holders[worker] = Attempt(
            client, worker, order, self._loading, timeout, self._changed
        )
        return self._holders[worker]

    def _free_workers(self) -> list[str]:
        """Also tells the attempts whose workers have left."""
        if time.monotonic() - self._counted > _CENSUS_SECONDS:
            self._workers, self._counted = self._cluster._workers(), time.monotonic()
        for worker, attempt in list(self._holders.items()):
            if worker not in self._workers:
                attempt.abandon()
            if not attempt.holds_worker:
                del self._holders[worker]
        return [worker for worker in self._workers if worker not in self._holders]

    def _trade_news(self, free: int) -> list[int]:
        """One round. Returns each party's number of free workers."""
        s = self._session
        news = [
            [number, state, pair.own.invite if (s.party, state) == (0, "ready") else None]
            for number, pair in self._running.items()
            if (state := pair.own.state) != pair.states[s.party]
        ]
        rounds = exchange(s, {"free": free, "news": news[:_MAX_NEWS]}, _is_round)
        for party, message in enumerate(rounds):
            for number, state, invite in message["news"]:
                self._hear(party, number, state, invite)
        return [message["free"] for message in rounds]

    def _hear(self, party: int, number: int, state: State, invite: Any) -> None:
        pair = self._running.get(number)
        before = {"ready": ["loading"], "done": ["ready"]}.get(state, ["loading", "ready"])
        if pair is None or pair.states[party] not in before:
            raise self._session._give_up(party, "it reports on an attempt that is not under way")
        if (party, state) == (0, "ready"):
            if not _is_invite(invite):
                raise self._session._give_up(party, "a worker's invite is not valid")
            pair.invite = invite
        if state == "done" and "loading" in pair.states:
            raise self._session._give_up(party, "it reports the end of an attempt before its start")
        pair.states[party] = state
        if pair.states == ["ready", "ready"]:
            pair.own.start(pair.invite)
        elif state in ("lost", "failed"):
            pair.own.call_off()

    def _settle(self, pair: _Pair) -> Outcome | None:
        """The outcome of an attempt that has ended at both parties, if it counts."""
        party, own, stats = self._session.party, pair.own, self._cluster.stats
        if own.failure is not None:
            cause = PartyTraceback(party, own.failure.traceback) if own.failure.traceback else None
            raise own.failure.error from cause
        if "failed" in pair.states:
            raise PeerError(f"party {1 - party} failed in shard {pair.shard}")
        if own.outcome is not None and pair.states == ["done", "done"]:
            for name in _SUMMED:
                stats[name] += own.outcome.stats[name]
            peak = own.outcome.stats["peak_rss_bytes"] or 0
            stats["peak_rss_bytes"] = max(stats["peak_rss_bytes"], peak)
            return own.outcome
        stats["lost_attempts"] += 1
        self._losses[pair.shard] += 1
        # A lost worker shows in the scheduler's list before it is given another shard.
        self._counted = -math.inf
        reason = own.cause or f"party {1 - party} did not finish it"
        if self._losses[pair.shard] >= self._most_attempts:
            raise PeerError(
                f"shard {pair.shard} was lost in {self._most_attempts} attempt(s): {reason}\n"
                "Party 1's workers must reach party 0's, whose --worker-listen and "
                "--worker-advertise say where; and each needs the memory for a shard."
            )
        warn(f"shard {pair.shard} runs again, as an attempt was lost: {reason}")
        return None

    def _no_workers(self, offers: list[int]) -> Exception:
        party, waited = self._session.party, f"{self._cluster._wait:g} s"
        if offers[party]:
            return PeerError(f"party {1 - party}'s cluster has had no worker for {waited}")
        return InputError(f"the cluster has had no worker for {waited}; start one, or raise --wait")

    def _tidy_up(self) -> None:
        for attempt in self._holders.values():
            attempt.drop()
        deadline = time.monotonic() + _TIDY_SECONDS
        for attempt in self._holders.values():
            attempt.join(max(deadline - time.monotonic(), 0))
            attempt.abandon()


def check_count(shards: int, cure: str) -> int:
    """A job's number of shards, which both parties know."""
    if shards > MAX_SHARDS:
        raise InputError(f"a job has at most {MAX_SHARDS:,} shards, not {shards:,}; {cure}")
    return shards


def is_count(value: Any, most: float = 1 << 32) -> bool:
    """Whether a peer's fact is a number of things."""
    return type(value) is int and 0 <= value <= most


def _dump(value: object, by_value: object) -> bytes:
    with _PICKLING:
        return dump_task(value, by_value)


def _is_hash(text: Any) -> bool:
    return re.fullmatch("[0-9a-f]{64}", text) is not None


def _is_introduction(fact: Any) -> bool:
    mark, workers, attempts = fact
    return _is_hash(mark) and is_count(workers) and is_count(attempts, math.inf) and attempts > 0


def _is_round(message: Any) -> bool:
    news = message["news"]
    are_sound = (is_count(number) and state in ("ready", *ENDS) for number, state, _ in news)
    return is_count(message["free"]) and isinstance(news, list) and all(are_sound)


def _is_invite(text: Any) -> bool:
    if not isinstance(text, str) or not re.fullmatch("[!-~]{1,500}", text):
        return False
    try:
        _core.Target.invite(text)
    except InputError:
        return False
    return True
