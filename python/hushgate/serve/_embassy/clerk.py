"""The embassy's side towards the server: it runs the jobs in order, and stocks up between them."""

import threading
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from hushgate._errors import Error, InputError, MismatchError, PeerError
from hushgate.serve._client import Client
from hushgate.serve._embassy import jobs
from hushgate.serve._embassy.vault import JOB, MENU, RESULT, SHOWN, StorageError, Vault
from hushgate.serve._monitor import described, log
from hushgate.serve._talk import BrokenOffError, RefusedError

_LOTS = 2
#: How often a job may start. A server that is killed leaves without a word; one that stops by
#: itself would do so again; and under `malicious`, each broken session may have been an attack.
_ATTEMPTS_IF_LOST, _ATTEMPTS_IF_STOPPED, _ATTEMPTS_IF_MALICIOUS = 1000, 3, 16
_FIRST_PAUSE, _LONGEST_PAUSE, _PING_SECONDS = 0.05, 5.0, 20.0
_CUT_OFF = (
    "it was cut off after the server may have seen its result. Under `malicious` only you can "
    "have it run again, by submitting it anew."
)
_PASSING = ("quota", "counts", "client")


class Clerk:
    """One thread's work. `changed` guards the vault's jobs and results."""

    def __init__(
        self, vault: Vault, address: str, ahead: Iterable[str], options: Mapping[str, Any]
    ) -> None:
        self._vault, self._address, self._options = vault, address, {**options, "wait": 2}
        self.changed, self.is_stopping = threading.Condition(), False
        #: The services to prepare for, with a model's output. Each job adds its own.
        self._ahead = dict.fromkeys(ahead, "label")
        self._client: Client | None = None
        self._session: object = None
        self._attempts, self._stops = Counter[str](), Counter[str]()
        self._is_spent = self._has_news = False
        self._ready: set[str] = set()
        self._menu = b""
        #: A result that the disk has not yet taken.
        self._unwritten: dict[str, dict[str, Any]] = {}
        #: Whether nothing is left to do ahead, and if the server cannot be asked, why.
        self.is_stocked, self.trouble = False, ""

    def wake(self, stop: bool = False) -> None:
        """There is a new job, or it is to end after the running one."""
        with self.changed:
            self._has_news, self.is_stopping = True, self.is_stopping or stop
            self.changed.notify_all()

    def interrupt(self) -> None:
        """Ends the running job too."""
        if self._client is not None:
            self._client._options.limit_time(0)

    def run(self) -> None:
        """Until `wake` says to stop."""
        backoff = _FIRST_PAUSE
        while not self.is_stopping:
            self._has_news = False
            try:
                pause, backoff, self.trouble = self._step(), _FIRST_PAUSE, ""
            except (Error, OSError) as error:
                if str(error) != self.trouble:
                    log("waiting", **described(error))
                self.trouble, self.is_stocked = str(error), False
                pause, backoff = backoff, min(2 * backoff, _LONGEST_PAUSE)
            with self.changed:
                self.changed.notify_all()
                self.changed.wait_for(lambda: self._has_news, pause)
        if self._client is not None:
            self._client.close()

    def _step(self) -> float:
        """Does one piece of work. Returns how long to rest."""
        client = self._connected()
        if waiting := self._vault.tokens(JOB):
            self.is_stocked = False
            self._do(client, waiting[0])
        elif self.is_stocked:
            with client._exchange() as engine:
                client._request(engine, do="ping")
            return _PING_SECONDS
        else:
            self.is_stocked = not self._work_ahead(client)
        return 0

    def _connected(self) -> Client:
        vault = self._vault
        if self._client is None:
            server = vault.charter["server"]
            self._client = Client(
                self._address, server, identity=vault.key, pool=vault.pool, **self._options
            )
        try:
            session = self._client._connect()
        except MismatchError:
            # The server may have a new protocol. Each job keeps to the one that its owner saw.
            self._client = None
            raise
        if session is not self._session:
            self._session, self._ready, self.is_stocked, self._is_spent = (
                session,
                set(),
                False,
                False,
            )
            if (menu := self._client._menu.to_bytes()) != self._menu:
                with self.changed:
                    vault.write(menu, MENU)
                self._menu = menu
                for name in self._ahead.keys() - self._client.services.keys():
                    log("warning", cause=f"the server offers no {name!r} to prepare for")
        return self._client

    def _do(self, client: Client, token: str) -> None:
        if token not in self._unwritten:
            self._unwritten = {token: self._result_of(client, token)}
        vault, result = self._vault, self._unwritten[token]
        with self.changed:
            # The owner may have withdrawn it meanwhile.
            if vault.has(JOB, token):
                try:
                    vault.write(result, RESULT, token)
                except StorageError:
                    raise
                except InputError as error:
                    vault.write(result := jobs.failed(error), RESULT, token)
            vault.remove(JOB, token)
            vault.remove(SHOWN, token)
        del self._attempts[token], self._stops[token], self._unwritten[token]
        log("failed" if "error" in result else "answered", job=token)

    def _result_of(self, client: Client, token: str) -> dict[str, Any]:
        """Raises if the job is to run again."""
        vault = self._vault

        def mark() -> None:
            if not vault.has(SHOWN, token):
                vault.write(None, SHOWN, token)

        if vault.has(SHOWN, token):
            return jobs.failed(PeerError(_CUT_OFF))
        try:
            question = jobs.to_question(vault.read(JOB, token))
            kind = question.facts["kind"]
            self._ahead[question.name] = question.inputs["output"] if kind == "model" else "label"
            self._ready.discard(question.name)
            self._is_spent |= kind != "set" or bool(question.facts["figures"])
            # A cheating server would take its result, hang up, and come back with another input.
            runs_once = kind == "program" and question.protocol == "malicious"
            answer = client._ask(question, mark) if runs_once else client._ask(question)
            return jobs.answered(question, answer, client.stats)
        except StorageError:
            raise
        except (Exception, SystemExit) as error:
            if self._may_pass(error, token, client.protocol) or (
                isinstance(error, TimeoutError) and self.is_stopping
            ):
                cause = described(error).get("cause")
                raise PeerError(f"job {token} was broken off: {cause}") from None
            return jobs.failed(error)

    def _may_pass(self, error: BaseException, token: str, protocol: str) -> bool:
        if isinstance(error, RefusedError):
            return error.reason in _PASSING
        if not isinstance(error, PeerError):
            return False
        self._attempts[token] += 1
        self._stops[token] += isinstance(error, BrokenOffError)
        most = _ATTEMPTS_IF_MALICIOUS if protocol == "malicious" else _ATTEMPTS_IF_LOST
        return self._attempts[token] < most and self._stops[token] < _ATTEMPTS_IF_STOPPED

    def _work_ahead(self, client: Client) -> bool:
        """Returns whether there was any."""
        assert client._pool is not None
        if client._menu.stocks and len(client._pool.tokens(client._shelf())) < _LOTS:
            # Either disk may be full, and jobs run without a stock too.
            with suppress(RefusedError, InputError):
                client.stock()
                return True
        if self._is_spent and client._pool.tokens(client._shelf()):
            client._has_tried_stock = self._is_spent = False
            self._ready -= {name for name, _ in client._inferences}
        if not client._has_tried_stock and client._menu.stocks:
            with client._exchange() as engine:
                client._start_on_stock(engine)
            return True
        for name in sorted(self._ahead.keys() & client.services.keys() - self._ready):
            self._ready.add(name)
            with suppress(RefusedError, MismatchError):
                client.prepare(name, output=self._ahead[name])
            return True
        return False
