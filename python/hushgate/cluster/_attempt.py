"""A driver's side of one attempt at a shard, on a thread, so that no worker holds up the rest."""

import asyncio
import math
import pickle
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Literal, TypeAlias

from hushgate._errors import InputError, PeerError
from hushgate._task import Outcome
from hushgate.cluster import _worker
from hushgate.cluster._worker import Failure, Order

State: TypeAlias = Literal["loading", "ready", "done", "lost", "failed"]
ENDS = ("done", "lost", "failed")

# How long an attempt that is called off has to end by itself, which may show a fault of its own.
_GRACE_SECONDS = 3.0
# A shard travels to its worker at no less than this rate, in bytes a second.
_SLOWEST = 1e6


class _Lost(Exception):
    """The attempt ended through no fault of the job's."""


class Attempt:
    """Goes from `loading` to `ready`, and after `start` to an end. It may end at any time."""

    def __init__(
        self,
        client: Any,
        worker: str,
        make_order: Callable[[], Order],
        loading: threading.Semaphore,
        timeout: float,
        changed: threading.Event,
    ) -> None:
        self.worker = worker
        self.state: State = "loading"
        #: From `ready` on at party 0, and from `start` on at party 1.
        self.invite: str | None = None
        #: One of these three, by how it ends.
        self.outcome: Outcome | None = None
        self.cause = ""
        self.failure: Failure | None = None
        self._client, self._timeout, self._changed = client, timeout, changed
        self._token, self._wake = secrets.token_hex(16), threading.Event()
        self._is_started = self._is_called_off = self._is_dropped = self._is_abandoned = False
        self._thread = threading.Thread(target=self._run, args=(make_order, loading), daemon=True)
        self._thread.start()

    @property
    def holds_worker(self) -> bool:
        """After a loss it does until the worker answers, so a frozen one gets no further shard."""
        return self.state != "done" and self._thread.is_alive()

    def start(self, invite: str | None) -> None:
        """Both parties are ready."""
        self.invite, self._is_started = invite, True
        self._wake.set()

    def call_off(self) -> None:
        """The peer's side has ended badly."""
        self._is_called_off = True
        self._wake.set()

    def drop(self) -> None:
        """The job is over, so it does not matter how this ends."""
        self._is_dropped = True
        self.call_off()

    def abandon(self) -> None:
        """The worker has left the cluster, or is not worth waiting for."""
        self._is_abandoned = True
        self._wake.set()

    def join(self, seconds: float) -> None:
        """Waits for the worker to be rid of the shard."""
        self._thread.join(seconds)

    def _run(self, make_order: Callable[[], Order], loading: threading.Semaphore) -> None:
        try:
            with loading:
                placed = self._place(make_order())
            self._end(placed if isinstance(placed, Failure) else self._work(placed))
        except _Lost as lost:
            self.cause = str(lost)
            self._move("lost")
        except Exception as error:
            self._end(Failure(error, ""))
        while self.state != "done" and not self._is_abandoned:
            with suppress(Exception):
                self._call(_worker.collect)
                break
            time.sleep(0.1)

    def _place(self, order: Order) -> Any:
        seconds = self._timeout + (len(order.function) + len(order.shard)) / _SLOWEST
        return pickle.loads(self._call(_worker.place, order, seconds=seconds))

    def _work(self, invite: str | None) -> Outcome | Failure:
        self.invite = invite
        self._move("ready")
        self._wait(lambda: self._is_started or self._is_called_off)
        if not self._is_started:
            raise _Lost("it was called off")
        task = self._client.submit(
            _worker.run_shard,
            self._token,
            # Party 0's worker has its listener.
            None if invite else self.invite,
            key=f"hushgate-{secrets.token_hex(16)}",
            workers=[self.worker],
            allow_other_workers=False,
            retries=0,
        )
        try:
            task.add_done_callback(lambda _: self._wake.set())
            self._wait(lambda: task.done() or self._is_called_off)
            if not task.done():
                self._call(_worker.cancel, seconds=_GRACE_SECONDS)
                self._wait(lambda: task.done() or self._is_dropped, _GRACE_SECONDS)
        finally:
            # Otherwise Dask would keep it for a worker of the same address.
            with suppress(Exception):
                task.cancel()
        if (outcome := self._call(_worker.collect)) is None:
            raise _Lost(f"the worker {self.worker} did not finish it")
        result: Outcome | Failure = pickle.loads(outcome)
        return result

    def _end(self, result: Outcome | Failure) -> None:
        if isinstance(result, Outcome):
            self.outcome = result
            self._move("done")
        elif isinstance(result.error, PeerError):
            self.cause = str(result.error)
            self._move("lost")
        else:
            self.failure = result
            self._move("failed")

    def _move(self, state: State) -> None:
        self.state = state
        self._changed.set()

    def _call(self, function: Callable[..., Any], *more: Any, seconds: float | None = None) -> Any:
        """Calls the worker directly, past the scheduling of tasks."""

        async def call() -> Any:
            where = {"workers": [self.worker], "asynchronous": True}
            return (await self._client.run(function, self._token, *more, **where))[self.worker]

        answer = asyncio.run_coroutine_threadsafe(call(), self._client.loop.asyncio_loop)
        answer.add_done_callback(lambda _: self._wake.set())
        try:
            if not self._wait(answer.done, seconds or self._timeout) or answer.cancelled():
                raise _Lost(f"the worker {self.worker} is silent")
            return answer.result()
        except (OSError, asyncio.TimeoutError):
            raise _Lost(f"the worker {self.worker} does not answer") from None
        except (ImportError, AttributeError):
            raise InputError(
                f"the worker {self.worker} cannot load Hushgate; install the driver's version there"
            ) from None
        finally:
            answer.cancel()

    def _wait(self, is_over: Callable[[], bool], seconds: float = math.inf) -> bool:
        deadline = time.monotonic() + seconds
        while not is_over():
            if self._is_abandoned:
                raise _Lost(f"the worker {self.worker} has left the cluster")
            if (left := deadline - time.monotonic()) <= 0:
                return False
            self._wake.wait(min(left, 1.0))
            self._wake.clear()
        return True
