"""A worker's part in one attempt at a shard.

Dask runs a task again if its worker dies or its result is lost, and may move it to another worker.
So the task holds nothing but a token. The work waits under that token in one worker's memory, as a
*ticket* that only a direct call can place, which Dask never repeats. The first task to come claims
it, and any other finds it spent. The outcome leaves by a direct call too, and so never enters the
store that Dask copies and spills to disk.

Dask logs the arguments of a direct call that raises, so these return their errors.
"""

import contextlib
import pickle
import threading
from dataclasses import dataclass, field
from typing import Any

import cloudpickle

from hushgate import _options
from hushgate._caller import user_traceback
from hushgate._errors import Error, PeerError
from hushgate._local.pickling import portable
from hushgate._meet import Listener, guest_target
from hushgate._session import Session
from hushgate._task import perform
from hushgate.apps._choices import agree
from hushgate.cluster._ports import Ports

_KNOCK_SECONDS = 2.0


@dataclass(frozen=True, repr=False)
class Order:
    """What a driver asks of one of its own workers. No part of it is the peer's bytes."""

    #: The job, the shard and the attempt, which the two workers compare before all else.
    name: dict[str, Any]
    #: `None` at party 1, which calls.
    ports: Ports | None
    options: dict[str, Any]
    #: A pickled function of a session and a shard, and a pickled shard.
    function: bytes
    shard: bytes
    #: How long a ticket outlasts a driver that has gone.
    seconds: float


@dataclass(frozen=True)
class Failure:
    """An error, and where in the user's code it arose."""

    error: BaseException
    traceback: str


@dataclass(repr=False)
class _Ticket:
    order: Order | None
    listener: Listener | None
    #: While the listener waits, the invite by which this worker can end that wait.
    knock: str | None
    expiry: threading.Timer | None = None
    outcome: bytes | None = None
    is_cancelled: threading.Event = field(default_factory=threading.Event)


_TICKETS: dict[str, _Ticket] = {}
_LOCK = threading.Lock()


def place(token: str, order: Order, dask_worker: Any) -> bytes:
    """A direct call. Returns, pickled, party 0's invite, `None` at party 1, or a `Failure`."""
    listener = knock = None
    try:
        if order.ports is not None:
            listener, knock = order.ports.open(dask_worker.ip, order.options)
    except Exception as error:
        return _failure(error)
    with _LOCK:
        ticket = _TICKETS[token] = _Ticket(order, listener, knock)
        _expire(token, ticket, order.seconds)
    return pickle.dumps(listener and listener.invite)


def run_shard(token: str, invite: str | None) -> bool:
    """The Dask task. Returns whether there was a ticket to claim."""
    from distributed import secede

    with _LOCK:
        ticket = _TICKETS.get(token)
        if ticket is None or ticket.order is None:
            return False
        order, ticket.order = ticket.order, None
        _expire(token, ticket, None)
    # Were the thread kept, two jobs could each wait for a task that is queued behind the other.
    secede()
    try:
        outcome = cloudpickle.dumps(_perform(order, ticket, invite))
    except BaseException as error:
        outcome = _failure(error)
    with _LOCK:
        ticket.outcome = outcome
        _expire(token, ticket, order.seconds)
    return True


def cancel(token: str) -> None:
    """A direct call. A session that has begun is left to notice by itself that its peer is gone."""
    with _LOCK:
        if (ticket := _TICKETS.get(token)) is None:
            return
        ticket.is_cancelled.set()
        is_claimed, ticket.order = ticket.order is None, None
        knock, ticket.knock = ticket.knock, None
    if is_claimed and knock is not None:
        threading.Thread(target=_knock, args=(knock,), daemon=True).start()
    elif not is_claimed and ticket.listener is not None:
        ticket.listener.close()


def collect(token: str) -> bytes | None:
    """A direct call. Drops the ticket, and returns its pickled `Outcome` or `Failure`, if any."""
    cancel(token)
    with _LOCK:
        if (ticket := _TICKETS.pop(token, None)) is None:
            return None
        _expire(token, ticket, None)
    return ticket.outcome


def _perform(order: Order, ticket: _Ticket, invite: str | None) -> object:
    def program(s: Session) -> object:
        agree(s, "shard", **order.name)
        return pickle.loads(order.function)(s, pickle.loads(order.shard))

    if ticket.listener is None:
        # `connect` would take some texts for the name of a file.
        target = guest_target(str(invite), insecure=False)
        return perform(program, Session(target.connect(_options.check(order.options))))
    try:
        session = ticket.listener.accept()
    except Error:
        if not ticket.is_cancelled.is_set():
            raise
    finally:
        ticket.knock = None
    # The guest may have been this worker's own knock, whose options differ.
    if ticket.is_cancelled.is_set():
        raise PeerError("party 1's worker did not come")
    return perform(program, session)


def _knock(invite: str) -> None:
    """Nothing but a guest ends a listener's wait."""
    with contextlib.suppress(Error):
        options = _options.check({"wait": _KNOCK_SECONDS, "network": "fast"})
        guest_target(invite, insecure=False).connect(options).abort("failed")


def _expire(token: str, ticket: _Ticket, seconds: float | None) -> None:
    if ticket.expiry is not None:
        ticket.expiry.cancel()
    if seconds is not None and token in _TICKETS:
        ticket.expiry = threading.Timer(min(seconds, threading.TIMEOUT_MAX), collect, [token])
        ticket.expiry.daemon = True
        ticket.expiry.start()


def _failure(error: BaseException) -> bytes:
    traceback = user_traceback(error)
    if not isinstance(error, Exception):
        error = RuntimeError(f"a shard's function ended with {error!r}")
    # Dask teaches exceptions to take their frames along, and this one's hold the shard.
    error.__traceback__ = error.__context__ = error.__cause__ = None
    return bytes(cloudpickle.dumps(Failure(portable(error), traceback)))
