"""The embassy's side towards its owner, who alone can command it."""

import threading
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from hushgate import _core, _options
from hushgate._errors import Error, InputError
from hushgate.serve._embassy import jobs, parcels
from hushgate.serve._embassy.clerk import Clerk
from hushgate.serve._embassy.vault import JOB, MENU, RESULT, SHOWN, StorageError, Vault, wipe
from hushgate.serve._menu import EMBASSY_SIGN, VERSION
from hushgate.serve._monitor import RefusalLog, log
from hushgate.serve._talk import is_token

#: Jobs and results together.
MAX_JOBS = 10_000
_MAX_CONNECTIONS = 16
#: The longest that one command waits; the owner then sends it again.
_PATIENCE_SECONDS = 5.0
_IDLE_SECONDS = 600


class Delegate:
    """A running embassy. `options` are those of its sessions with the server."""

    def __init__(
        self,
        vault: Vault,
        address: str,
        server_address: str | None = None,
        ahead: Iterable[str] = (),
        options: Mapping[str, Any] | None = None,
    ) -> None:
        _options.check(options or {}).check_role(1)
        vault.occupy()
        try:
            self._gate = _core.Gate(address, vault.identity)
        except Error:
            vault.leave()
            raise
        self.address, self._vault = self._gate.address, vault
        self._clerk = Clerk(vault, server_address or vault.charter["address"], ahead, options or {})
        #: Set once it is to end, by `close` or by its owner's `wipe`.
        self.stopping = threading.Event()
        self._lines: dict[threading.Thread, _core.Options] = {}
        self._threads = [
            threading.Thread(target=work, daemon=True) for work in (self._clerk.run, self._accept)
        ]
        log("listening", address=self.address, fingerprint=vault.identity.fingerprint)
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        """Waits for the running job. The others stay on the disk."""
        self.stopping.set()
        self._clerk.wake(stop=True)
        for thread in self._threads:
            thread.join()
        for thread, options in self._lines.items():
            options.limit_time(0.2)
            thread.join()
        self._vault.leave()

    def __enter__(self) -> "Delegate":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _accept(self) -> None:
        refusals = RefusalLog()
        while not self.stopping.is_set():
            for caller in self._gate.attend():
                self._lines = {one: it for one, it in self._lines.items() if one.is_alive()}
                is_owner = caller.fingerprint == self._vault.charter["owner"]
                if not is_owner or len(self._lines) >= _MAX_CONNECTIONS:
                    caller.refuse(is_owner)
                    refusals.log(address=caller.address, reason="busy" if is_owner else "unknown")
                    continue
                options = _options.check({})
                thread = threading.Thread(target=self._obey, args=(caller, options), daemon=True)
                self._lines[thread] = options
                thread.start()
        self._gate.close()

    def _obey(self, caller: _core.Caller, options: _core.Options) -> None:
        with suppress(Error, TimeoutError):
            line = caller.admit(options)
            try:
                line.send(EMBASSY_SIGN)
                while not self.stopping.is_set():
                    options.limit_time(_IDLE_SECONDS)
                    message = line.receive(parcels.MAX_BYTES)
                    try:
                        reply = parcels.pack(self._handle(line, parcels.unpack(message)))
                    except (InputError, OSError) as error:
                        reply = parcels.pack({"refused": str(error)})
                    line.send(reply)
            finally:
                line.close()

    def _handle(self, line: _core.Line, command: Any) -> dict[str, Any]:
        vault, clerk = self._vault, self._clerk
        match command:
            case {"do": "greet", "link": str() | None as link}:
                if link is not None:
                    line.emulate(link)
                return {"version": VERSION, "menu": vault.read(MENU) if vault.has(MENU) else None}
            case {"do": "submit", "job": token, "content": dict(job)} if is_token(token):
                self._store(token, job)
                return {}
            case {"do": "fetch", "job": token, "heard": str(trouble)} if is_token(token):
                return self._fetch(token, trouble)
            case {"do": "forget", "jobs": list(tokens)} if all(map(is_token, tokens)):
                with clerk.changed:
                    for token in tokens:
                        for kind in (JOB, RESULT, SHOWN):
                            vault.remove(kind, token)
                return {}
            case {"do": "status"}:
                with clerk.changed:
                    lists = {"waiting": vault.tokens(JOB), "done": vault.tokens(RESULT)}
                is_stocked = clerk.is_stocked and not lists["waiting"]
                return lists | {"stocked": is_stocked, "trouble": clerk.trouble or None}
            case {"do": "wipe"}:
                self._wipe()
                return {}
        raise InputError("it knows no such command")

    def _store(self, token: str, job: dict[str, Any]) -> None:
        """The owner picks the token, so a job that is sent twice runs once."""
        vault = self._vault
        with self._clerk.changed:
            if self._clerk.is_stopping:
                raise InputError("it is stopping")
            if len(vault.tokens(JOB)) + len(vault.tokens(RESULT)) >= MAX_JOBS:
                raise InputError(f"it holds {MAX_JOBS:,} jobs and results; fetch some")
            if not vault.has(RESULT, token):
                vault.write(job, JOB, token)
        log("accepted", job=token)
        self._clerk.wake()

    def _fetch(self, token: str, known_trouble: str) -> dict[str, Any]:
        vault, clerk = self._vault, self._clerk

        def has_news() -> bool:
            is_stuck = clerk.trouble not in ("", known_trouble)
            return is_stuck or clerk.is_stopping or not vault.has(JOB, token)

        with clerk.changed:
            clerk.changed.wait_for(has_news, _PATIENCE_SECONDS)
            if vault.has(RESULT, token):
                try:
                    return {"result": vault.read(RESULT, token)}
                except StorageError:
                    raise
                except InputError as error:
                    return {"result": jobs.failed(error)}
            if not vault.has(JOB, token):
                raise InputError(f"it has no job {token}")
            return {"trouble": clerk.trouble or None}

    def _wipe(self) -> None:
        """The key is destroyed first, whatever the running job does."""
        self._clerk.wake(stop=True)
        self._clerk.interrupt()
        try:
            with self._clerk.changed:
                wipe(self._vault.folder, self._vault.key)
            log("wiped")
        finally:
            self.stopping.set()
