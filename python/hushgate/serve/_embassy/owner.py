"""An owner's commands to its embassy."""

import json
import time
from collections.abc import Callable, Iterable
from typing import Any

from hushgate import _core, _options
from hushgate._errors import InputError, MismatchError, PeerError
from hushgate._meet import Path
from hushgate.serve._client import WAIT_SECONDS
from hushgate.serve._embassy import jobs, parcels
from hushgate.serve._menu import EMBASSY_SIGN, MAX_MENU_BYTES, VERSION, Menu
from hushgate.serve._pool import new_token
from hushgate.serve._questions import Question
from hushgate.serve._settings import fingerprint
from hushgate.serve._talk import is_token

_POLL_SECONDS = 0.1


class Embassy:
    """The owner's connection to the embassy at `address`, whose fingerprint is `embassy`.

    Of the options, `wait`, `timeout` and `link` apply. It connects again after a failure.
    """

    __module__ = "hushgate.serve"

    def __init__(self, address: str, embassy: str, *, identity: Path, **options: Any) -> None:
        wait = options.get("wait")
        self._wait, self._link = WAIT_SECONDS if wait is None else wait, options.get("link")
        self._options = _options.check(options | {"wait": self._wait})
        self._address, self._embassy = address, fingerprint(embassy, "the embassy")
        self._identity = _core.Identity(identity)
        self._line: _core.Line | None = None
        #: Hears why a job that is awaited does not get on.
        self._on_trouble: Callable[[str], object] = lambda cause: None
        self._connect()

    def submit(self, name: str, subject: Any, /, **inputs: Any) -> str:
        """As `Client.query`, but returns the job's id once the job is on the embassy's disk."""
        return self._submit(Question.of(self._menu(), name, subject, inputs))

    def fetch(self, job: str) -> Any:
        """Waits for what `Client.query` would have returned or raised. It stays until `forget`."""
        result = self._result(job)
        answer = jobs.answer_in(job, result)
        if result["facts"]["kind"] == "model":
            return answer.get("logits", answer["label"])
        return answer

    def forget(self, *jobs: str) -> None:
        """Removes these results. A job that is not yet done is withdrawn."""
        self._command(do="forget", jobs=_checked(jobs))

    def status(self) -> dict[str, Any]:
        """The jobs that are `waiting` and `done`, whether the embassy is `stocked`, and any
        `trouble` with the server."""
        return self._command(do="status")

    def wipe(self) -> None:
        """Destroys the embassy's key, and so its jobs, results and stock. It then ends."""
        self._command(do="wipe")
        self.close()

    def close(self) -> None:
        """Hangs up. The embassy works on."""
        if self._line is not None:
            self._line.close()
        self._line = None

    def __enter__(self) -> "Embassy":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Embassy({self._address})"

    def _connect(self) -> None:
        self.close()
        self._line = _core.Line.call(
            "the embassy", self._address, self._embassy, self._identity, self._options
        )
        if self._line.receive(MAX_MENU_BYTES) != EMBASSY_SIGN:
            self.close()
            raise MismatchError(
                "a server is at that address, and no embassy; ask it with `hushgate query`"
            )
        if self._link is not None:
            self._line.emulate(self._link)
        greeting = self._exchange({"do": "greet", "link": self._link})
        if greeting.get("version") != VERSION:
            self.close()
            raise MismatchError(
                f"the embassy runs version {json.dumps(str(greeting.get('version')))[:40]}, but "
                f"this is {VERSION}; install the same Hushgate on both"
            )
        self._known_menu = greeting.get("menu")

    def _menu(self) -> Menu:
        """The server's, as the embassy last heard it."""
        deadline = time.monotonic() + self._wait
        while self._known_menu is None:
            if time.monotonic() > deadline:
                raise PeerError(
                    f"the embassy has never reached the server: {self.status()['trouble']}"
                )
            time.sleep(_POLL_SECONDS)
            self._known_menu = self._command(do="greet", link=None).get("menu")
        return Menu.from_bytes(self._known_menu)

    def _submit(self, question: Question) -> str:
        token = new_token()
        self._command(do="submit", job=token, content=jobs.from_question(question))
        return token

    def _result(self, job: str) -> dict[str, Any]:
        _checked([job])
        trouble = ""
        while "result" not in (reply := self._command(do="fetch", job=job, heard=trouble)):
            if reply.get("trouble") not in (None, trouble):
                trouble = str(reply["trouble"])
                self._on_trouble(trouble)
        result: dict[str, Any] = reply["result"]
        return result

    def _command(self, **command: Any) -> dict[str, Any]:
        """Every command may come twice, so one that finds the connection gone is sent again."""
        if self._line is not None:
            try:
                return self._exchange(command)
            except PeerError:
                pass
        self._connect()
        return self._exchange(command)

    def _exchange(self, command: dict[str, Any]) -> dict[str, Any]:
        assert self._line is not None
        message = parcels.pack(command)
        try:
            self._line.send(message)
            reply = parcels.unpack(self._line.receive(parcels.MAX_BYTES))
            if not isinstance(reply, dict):
                raise InputError("it is no answer")
        except BaseException as error:
            self.close()
            if isinstance(error, InputError):
                raise PeerError(f"the embassy sent a malformed message: {error}") from None
            raise
        if "refused" in reply:
            raise InputError(f"the embassy refused: {reply['refused']}")
        return reply


def _checked(jobs: Iterable[str]) -> list[str]:
    for job in jobs:
        if not is_token(job):
            raise InputError(f"{job!r:.40} is no job's id; that is what `submit` gives")
    return list(jobs)
