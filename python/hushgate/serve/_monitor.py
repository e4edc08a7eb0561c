"""A server's log and metrics. They hold names, sizes and times, and never an input or a result."""

import json
import logging
import os
import threading
import time
import traceback
from collections.abc import Callable
from datetime import datetime, timezone
from typing import Any

from hushgate._caller import is_library
from hushgate._errors import Error, InputError
from hushgate._stats import Stats

#: Each record's message is one line of JSON.
LOGGER = logging.getLogger("hushgate.serve")
_REFUSALS_A_SECOND = 10
_SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300)


def log(event: str, **fields: Any) -> None:
    """JSON's escapes keep a peer's text from forging a line."""
    now = datetime.now(timezone.utc).isoformat(timespec="milliseconds")
    LOGGER.info("%s", json.dumps({"time": now, "event": event, **fields}))


def described(error: BaseException) -> dict[str, str]:
    """Our own messages quote no value. A program's may, so only its kind and its line are given."""
    about = {"error": type(error).__name__}
    if isinstance(error, Error):
        return about | {"cause": str(error)}
    if isinstance(error, OSError) and error.errno:
        about["cause"] = os.strerror(error.errno)
    for frame, line in traceback.walk_tb(error.__traceback__):
        if not is_library(frame.f_code.co_filename):
            about["at"] = f"{frame.f_code.co_filename}:{line}"
    return about


class RefusalLog:
    """Logs only a few refusals a second, so that a flood of them does not fill the disk."""

    def __init__(self) -> None:
        self._lock, self._second, self._logged = threading.Lock(), 0, 0

    def log(self, **fields: Any) -> None:
        """Any thread may call it."""
        with self._lock:
            second = int(time.monotonic())
            self._logged, self._second = 1 + self._logged * (second == self._second), second
            if self._logged > _REFUSALS_A_SECOND:
                return
        log("refused", **fields)


class Monitor:
    """No metric names a client."""

    log = staticmethod(log)

    def __init__(self) -> None:
        from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

        self._registry = CollectorRegistry()
        own: dict[str, Any] = {"namespace": "hushgate", "registry": self._registry}
        ProcessCollector(registry=self._registry)
        self._queries = Counter("queries", "Queries that ended", ["service", "outcome"], **own)
        self._seconds = Histogram(
            "query_seconds", "Time of an answered query", ["service"], buckets=_SECONDS, **own
        )
        self._bytes = Counter("bytes", "Bytes of answered queries", ["direction"], **own)
        self._refusals = Counter("refusals", "Connections and requests refused", ["reason"], **own)
        self._pool = Counter("pool_files", "Entries and lots", ["event"], **own)
        self._entries = Gauge("pool_entries", "Entries that are ready", ["service"], **own)
        self.connections = Gauge("connections", "Clients that are connected", **own)
        self._refusal_log = RefusalLog()
        self._exporter: Any = None

    def export(self, address: str) -> str:
        """Serves the metrics over HTTP. Returns the address, with the port that it got."""
        from prometheus_client import start_http_server

        host, _, port = address.rpartition(":")
        try:
            self._exporter = start_http_server(
                int(port), host.strip("[]") or "127.0.0.1", self._registry
            )
        except (OSError, ValueError, OverflowError) as error:
            cause = getattr(error, "strerror", None) or "write HOST:PORT"
            raise InputError(f"cannot serve metrics on {address}: {cause}") from None
        return f"{host or '127.0.0.1'}:{self._exporter[0].server_port}"

    def close(self) -> None:
        """Closes the port of the metrics."""
        if self._exporter is not None:
            server, thread = self._exporter
            server.shutdown()
            server.server_close()
            thread.join()

    def answered(self, client: str, service: str, stats: Stats) -> None:
        """A query is done."""
        self._queries.labels(service, "answered").inc()
        self._seconds.labels(service).observe(stats.seconds)
        self._bytes.labels("sent").inc(stats.bytes_sent)
        self._bytes.labels("received").inc(stats.bytes_received)
        log(
            "answered",
            client=client,
            service=service,
            **stats | {"seconds": round(stats.seconds, 4)},
        )

    def failed(self, client: str, service: str, outcome: str, error: BaseException) -> None:
        """A query has ended its connection."""
        self._queries.labels(service, outcome).inc()
        log(outcome, client=client, service=service, **described(error))

    def refused(self, client: str, reason: str, **fields: Any) -> None:
        """Before any costly work."""
        self._refusals.labels(reason).inc()
        self._refusal_log.log(client=client, reason=reason, **fields)

    def count_pool(self, event: str) -> None:
        """A file was made, claimed or found damaged."""
        self._pool.labels(event).inc()

    def damaged(self, file: str, cause: str) -> None:
        """A file of the pool is of no use."""
        self.count_pool("damaged")
        log("discarded", file=file, cause=cause)

    def watch_pool(self, service: str, count: Callable[[], int]) -> None:
        """`count` is asked at each scrape."""
        self._entries.labels(service).set_function(count)
