"""What the commands that run until a signal share."""

import logging
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress

from hushgate._errors import InputError
from hushgate.serve._monitor import LOGGER, described, log

_POLL_SECONDS = 0.1


def log_to_standard_error() -> None:
    """One line of JSON an event. A warning may quote a value, so only its line is given."""
    LOGGER.addHandler(logging.StreamHandler())
    LOGGER.setLevel(logging.INFO)
    LOGGER.propagate = False
    warnings.showwarning = lambda message, category, file, line, *rest, **more: log(
        "warning", category=category.__name__, at=f"{file}:{line}"
    )
    if sys.platform != "win32":
        import resource

        # Each connection takes a few descriptors, and the usual soft limit is only 1,024.
        with suppress(ValueError, OSError):
            hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))


class Signals:
    """From now on, SIGTERM or Ctrl-C asks to stop, and a second one ends the process."""

    def __init__(self) -> None:
        self._stops = self._reloads = 0
        signal.signal(signal.SIGTERM, self._hear)
        signal.signal(signal.SIGINT, self._hear)
        if sys.platform != "win32":
            signal.signal(signal.SIGHUP, self._hear)

    def wait(
        self, ended: threading.Event | None = None, reload: Callable[[], None] | None = None
    ) -> None:
        """Until a signal asks to stop, or the work has `ended`. SIGHUP calls `reload`."""
        ended = ended or threading.Event()
        while not self._stops and not ended.wait(_POLL_SECONDS):
            if self._reloads and reload is not None:
                self._reloads = 0
                try:
                    reload()
                except InputError as error:
                    log("not reloaded", **described(error))
        log("stopping")

    def _hear(self, number: int, frame: object) -> None:
        if number not in (signal.SIGTERM, signal.SIGINT):
            self._reloads += 1
        elif self._stops:
            os._exit(128 + number)
        else:
            self._stops += 1
