"""A Dask cluster on this machine: a scheduler in this process, and a process for each worker.

Dask's own way to start workers imports the main module again, which a script without a guard does
not survive. And whoever can reach a scheduler can run code through it, so even on loopback all of
this cluster's traffic has TLS, with a key that is made for it.
"""

import contextlib
import logging
import os
import pickle
import subprocess
import sys
import tempfile
import time
from typing import Any

from hushgate._errors import InputError
from hushgate._local import frames

LOOPBACK = "127.0.0.1"
#: Dask opens an HTTP port even with no dashboard. This leaves it nothing to serve.
NO_PAGES: dict[str, Any] = {
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}

_START = "import sys; sys.path[:] = sys.argv[1:]; from hushgate.cluster._child import main; main()"
_START_SECONDS = 120.0


class LocalWorkers:
    """A context manager. No worker outlives this process."""

    def __init__(self, count: int) -> None:
        self.children: list[subprocess.Popen[bytes]] = []
        with contextlib.ExitStack() as cleanup:
            cleanup.callback(self._stop_all)
            # They load Dask while this process does.
            for _ in range(count):
                self.children.append(_start())
            self.client, self._orders = _start_scheduler(cleanup)
            # A scheduler that closes waits for the workers that it still has.
            cleanup.callback(self._stop_all)
            for child in self.children:
                self._brief(child)
            self._await_workers(count)
            self._cleanup = cleanup.pop_all()

    def replace_the_dead(self) -> None:
        """Starts a worker for each that has ended."""
        for place, child in enumerate(self.children):
            if child.poll() is not None:
                _stop(child)
                self.children[place] = _start()
                self._brief(self.children[place])

    def __enter__(self) -> "LocalWorkers":
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def _brief(self, child: subprocess.Popen[bytes]) -> None:
        assert child.stdin is not None
        with contextlib.suppress(OSError):
            frames.write(child.stdin, self._orders)

    def _await_workers(self, count: int) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while len(self.client.nthreads()) < count:
            has_ended = any(child.poll() is not None for child in self.children)
            if has_ended or time.monotonic() > deadline:
                raise InputError("a worker of the local cluster did not start; try fewer workers")
            time.sleep(0.02)

    def _stop_all(self) -> None:
        while self.children:
            _stop(self.children.pop())


def _start_scheduler(cleanup: contextlib.ExitStack) -> tuple[Any, bytes]:
    """A client, and what a worker needs to join."""
    import dask
    from distributed import Client, LocalCluster, Security

    folder = cleanup.enter_context(tempfile.TemporaryDirectory(prefix="hushgate-"))
    security = Security.temporary()
    with dask.config.set(NO_PAGES | {"temporary-directory": folder}):
        scheduler = LocalCluster(
            n_workers=0,
            host=LOOPBACK,
            security=security,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": f"{LOOPBACK}:0"},
            silence_logs=logging.CRITICAL,
        )
    cleanup.enter_context(scheduler)
    client = Client(scheduler, set_as_default=False)
    cleanup.callback(client.close)
    return client, pickle.dumps((scheduler.scheduler_address, security, folder))


def _start() -> subprocess.Popen[bytes]:
    command = [sys.executable, "-c", _START, *map(str, sys.path)]
    environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ}
    # What a shard's function prints must not mix with a command's result.
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=2, env=environment)


def _stop(child: subprocess.Popen[bytes]) -> None:
    assert child.stdin is not None
    child.kill()
    child.wait()
    with contextlib.suppress(OSError):
        child.stdin.close()
