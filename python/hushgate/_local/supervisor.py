"""Starts the parties' processes, passes on what they print, and finds a failure's first cause."""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import threading
import time
import warnings
from collections.abc import Mapping, Sequence
from typing import IO, Any

from hushgate import _options
from hushgate._errors import PartyTraceback, PeerError
from hushgate._local import frames, pickling
from hushgate._task import Outcome, Task

# How long a peer's complaint waits for the failure that it may only echo, and a party to end.
_GRACE_SECONDS = 3.0
# The child takes this process's path first, and never the working directory ahead of it.
# Imports leave no garbage, and searching them for it takes a tenth of the start.
_START = """
import gc, sys
sys.path[:] = sys.argv[1:]
gc.disable()
from hushgate._local.party import main
gc.freeze()
gc.enable()
main()
"""

_Events = queue.SimpleQueue[tuple[int, bytes | None]]


def run_parties(
    tasks: Sequence[Task],
    options: Mapping[str, Any],
    insecure: bool,
    *,
    progress: _options.Progress | None = None,
    by_value: object = None,
    rehearse: bool = False,
) -> list[Outcome]:
    """Runs one task a party. The module of `by_value` is sent along, not imported again."""
    cores = _options.check({}).threads
    own = _options.of_parties(options, len(tasks))
    threads = options.get("threads") or max(1, cores // len(tasks))
    pickled = [pickling.dump_task(task, by_value) for task in tasks]
    events: _Events = queue.SimpleQueue()
    with contextlib.ExitStack() as cleanup:
        children = [_start(party, events, cleanup) for party in range(len(tasks))]
        for party, child in enumerate(children):
            job = (
                party,
                {**own[party], "threads": threads},
                insecure,
                rehearse,
                progress is not None and party == 0,
                sys.argv,
            )
            _tell(child, pickle.dumps(job))
            _tell(child, pickled[party])
        return _collect(children, events, progress)


def _start(party: int, events: _Events, cleanup: contextlib.ExitStack) -> subprocess.Popen[bytes]:
    command = [sys.executable, "-c", _START, *map(str, sys.path)]
    # An idle BLAS pool would only slow the start, and spin beside the garbler.
    environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ}
    child = subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
    )
    relay = threading.Thread(target=_relay, args=(party, child.stdout, events), daemon=True)
    cleanup.callback(_stop, child)
    relay.start()
    return child


def _relay(party: int, pipe: IO[bytes], events: _Events) -> None:
    with pipe:
        while (message := frames.read(pipe)) is not None:
            events.put((party, message))
    events.put((party, None))


def _tell(child: subprocess.Popen[bytes], message: bytes) -> None:
    assert child.stdin is not None
    # A child that has died is reported by its relay.
    with contextlib.suppress(OSError):
        frames.write(child.stdin, message)


def _stop(child: subprocess.Popen[bytes]) -> None:
    assert child.stdin is not None
    child.kill()
    child.wait()
    with contextlib.suppress(OSError):
        child.stdin.close()


def _collect(
    children: list[subprocess.Popen[bytes]], events: _Events, progress: _options.Progress | None
) -> list[Outcome]:
    outcomes: dict[int, Outcome] = {}
    echoes: dict[int, BaseException] = {}
    cards: dict[int, tuple[str, str]] = {}
    running, warned, deadline = len(children), set(), float("inf")
    while running and time.monotonic() < deadline:
        try:
            # With a timeout, because Windows does not let Ctrl-C end a wait that has none.
            party, message = events.get(timeout=0.2)
        except queue.Empty:
            continue
        match None if message is None else pickle.loads(message):
            case None if party in outcomes or party in echoes:
                running -= 1
            case None:
                status = children[party].wait()
                how = f"by signal {-status}" if status < 0 else f"with status {status}"
                raise PeerError(f"party {party} was lost: its process ended {how}")
            case ("card", card):
                cards[party] = card
                if len(cards) == len(children):
                    roster = pickle.dumps([cards[member] for member in sorted(cards)])
                    for child in children:
                        _tell(child, roster)
            case ("print", stream, text):
                getattr(sys, stream).write(text)
                getattr(sys, stream).flush()
            case ("warning", *warning) if tuple(warning) not in warned:
                warned.add(tuple(warning))
                warnings.warn_explicit(*warning)
            case ("progress", done, total) if progress is not None:
                progress(done, total)
            case ("outcome", outcome):
                outcomes[party] = outcome
                if len(outcomes) == len(children):
                    # The children now end by themselves, and so flush the files that are open.
                    deadline = time.monotonic() + _GRACE_SECONDS
            case ("failure", error, traceback):
                error.__cause__ = PartyTraceback(party, traceback)
                if not isinstance(error, PeerError):
                    raise error
                echoes[party], deadline = error, time.monotonic() + _GRACE_SECONDS
    if echoes:
        raise next(iter(echoes.values()))
    return [outcomes[party] for party in range(len(children))]
