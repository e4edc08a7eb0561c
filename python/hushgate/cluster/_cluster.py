"""One party's Dask cluster, and how its workers meet the peer's."""

import atexit
import hashlib
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from typing import Any

from hushgate import _options
from hushgate._errors import InputError
from hushgate._session import Session
from hushgate._stats import Stats
from hushgate.cluster._ports import Ports

# The sessions' defaults, which also bound the waits for this party's own workers.
_WAIT_SECONDS, _TIMEOUT_SECONDS = 600.0, 30.0
_INHERITED = ("protocol", "network", "device")


class Cluster:
    """This party's workers. It is a context manager, and serves any number of jobs in turn.

    `scheduler` is the address of a Dask scheduler, or a `distributed.Client`. Without one, so many
    `workers` start on this machine, by default one a core.

    Party 0's workers each open a port for the peer's. `listen` is their `"[HOST][:PORT[-PORT]]"`,
    by default any port at the address that Dask knows them by, and `advertise` is the host that
    the peer is to call. A shard is given up after so many `attempts`. `options` are those of the
    workers' sessions, whose protocol and network are the driver's.
    """

    __module__ = "hushgate.cluster"

    def __init__(
        self,
        scheduler: Any = None,
        *,
        workers: int | None = None,
        listen: str | None = None,
        advertise: str | None = None,
        attempts: int = 4,
        **options: Any,
    ) -> None:
        require_extra()
        if inherited := [name for name in _INHERITED if options.get(name) is not None]:
            raise InputError(f"`{inherited[0]}` is an option of the session, not of a cluster")
        _options.check(options)
        if workers is not None and scheduler is not None:
            raise InputError("`workers` sizes a local cluster; leave it out, or the scheduler")
        self._options = {name: value for name, value in options.items() if value is not None}
        self._wait = float(self._options.get("wait", _WAIT_SECONDS))
        self._timeout = float(self._options.get("timeout", _TIMEOUT_SECONDS))
        self._ports = Ports.parse(listen, advertise)
        self._attempts = positive("attempts", attempts)
        #: Of the last job: `shards`, `lost_attempts`, and over the attempts that counted, the sum
        #: of `and_gates`, `bytes_sent` and `bytes_received` and the most `peak_rss_bytes`.
        self.stats = Stats()
        self._local = None
        with ExitStack() as cleanup:
            if scheduler is None:
                from hushgate.cluster._local import LocalWorkers

                count = _options.check({}).threads if workers is None else workers
                self._local = cleanup.enter_context(LocalWorkers(positive("workers", count)))
                self.client = self._local.client
            else:
                self.client = _client_of(scheduler, self._timeout, cleanup)
            if self.client is not scheduler:
                # Left to Dask, an open cluster would log its end after a command's last word.
                atexit.register(self.close)
                cleanup.callback(atexit.unregister, self.close)
            self._cleanup: ExitStack | None = cleanup.pop_all()

    def close(self) -> None:
        """Ends what was started here. A scheduler or client that was given runs on."""
        cleanup, self._cleanup = self._cleanup, None
        if cleanup is not None:
            cleanup.close()

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _workers(self) -> dict[str, int]:
        """The address and the threads of each worker that is there now."""
        if self._local is not None:
            self._local.replace_the_dead()
        with self._asking_the_scheduler():
            return dict(self.client.nthreads(callback_timeout=self._timeout))

    def _mark(self, salt: bytes) -> str:
        """Equal at two parties only if they have the same scheduler."""
        with self._asking_the_scheduler():
            name = self.client.scheduler_info(n_workers=0)["id"]
        return hashlib.sha256(salt + name.encode()).hexdigest()

    @contextmanager
    def _asking_the_scheduler(self) -> Iterator[None]:
        if self._cleanup is None:
            raise InputError("this cluster is closed")
        try:
            yield
        except Exception as error:  # Dask has several for a client that has lost its scheduler.
            raise InputError(
                f"this party's Dask scheduler does not answer ({type(error).__name__}); "
                "start it, and run the job again"
            ) from None


def require_extra() -> None:
    """Raises unless the packages of the extra are there."""
    if not all(map(find_spec, ("distributed", "cryptography"))):
        raise InputError("clusters need `pip install 'hushgate[cluster]'`")


def check_session(s: Session) -> None:
    """Refuses what a cluster cannot do, before any work."""
    require_extra()
    if s.parties != 2:
        raise InputError("a job on clusters takes two parties")
    refuse_malicious(s.protocol)
    if s._engine.resists_cheating:
        raise InputError("clusters are semi-honest, so a server for strangers cannot use one")


def refuse_malicious(protocol: str | None) -> None:
    """Nothing binds a party to the shares or the data that it takes from session to session."""
    if protocol == "malicious":
        raise InputError(
            "clusters are for the semi-honest protocols: nothing would stop a cheater from "
            "changing its data or its shares between shards. Use `malicious` without a cluster."
        )


def positive(name: str, value: Any) -> int:
    """An option that counts something."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or value < 1:
        raise InputError(f"`{name}` is a whole number, 1 or more")
    return int(value)


@contextmanager
def opened(given: Any) -> Iterator[Cluster]:
    """The `cluster` argument of a job: a `Cluster`, or what makes one for this job alone."""
    if isinstance(given, Cluster):
        yield given
    else:
        with Cluster(given) as cluster:
            yield cluster


def _client_of(scheduler: Any, timeout: float, cleanup: ExitStack) -> Any:
    from distributed import Client

    if isinstance(scheduler, Client):
        if scheduler.asynchronous:
            raise InputError("the Dask client must be a synchronous one")
        return scheduler
    if not isinstance(scheduler, str) or os.path.exists(scheduler):
        raise InputError('a scheduler is an address such as "tls://host:8786", or a Dask `Client`')
    try:
        return cleanup.enter_context(Client(scheduler, timeout=timeout, set_as_default=False))
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot reach the Dask scheduler at {scheduler}: {error}") from None
