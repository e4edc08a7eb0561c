"""Party 1, which keeps its session with a server for many queries."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from hushgate import _core, _options
from hushgate._caller import call_task, warn
from hushgate._errors import Error, InputError, MismatchError, PeerError
from hushgate._meet import Path
from hushgate._stats import Stats
from hushgate.serve import _pool, _services, _talk
from hushgate.serve._menu import MAX_MENU_BYTES, MAX_PREPARED, Menu, is_count
from hushgate.serve._questions import Question
from hushgate.serve._session import ModelSession, QuerySession
from hushgate.serve._settings import fingerprint, positive
from hushgate.serve._talk import BrokenOffError, RefusedError

if TYPE_CHECKING:
    from hushgate.nn._inference import Inference

#: A server is up already, or is just restarting.
WAIT_SECONDS = 10
LOT_BYTES = 128_000_000
_TYPES = (
    "The server fixes each input's type. Where the program gives no `dtype` and `shape`, they are "
    "as in the server's own value there, or one int64."
)


class Client:
    """Asks the server at `address`, whose fingerprint is `server`. It connects at once, and again
    whenever it finds the connection gone. A query that fails is never repeated.

    It refuses a server whose protocol is not `protocol`, or the one that it first found.
    `pool` is a folder for `stock`.
    """

    __module__ = "hushgate.serve"

    def __init__(
        self,
        address: str,
        server: str,
        *,
        identity: Path | None = None,
        pool: Path | None = None,
        pool_size: int | str = _pool.DEFAULT_BYTES,
        **options: Any,
    ) -> None:
        wait = options.get("wait")
        self._given = options | {"wait": WAIT_SECONDS if wait is None else wait}
        self._options = _options.check(self._given)
        self._options.check_role(1)
        self._address, self._server = address, fingerprint(server, "the server")
        self._identity = None if identity is None else _core.Identity(identity)
        self._pool = None
        if pool is not None:
            if self._identity is None:
                raise InputError("a stock is for a client that the server knows; give --identity")
            size = _options.size("pool_size", pool_size)
            self._pool = _pool.Pool(os.fspath(pool), self._identity, size, _warn_of_damage)
        self._lock, self._load = threading.RLock(), cache(_services.load)
        self._engine: _core.Session | None = None
        #: The cost of the last query. `pooled_gates` counts the ANDs that were garbled ahead.
        self.stats = Stats()
        self._connect()

    @property
    def services(self) -> dict[str, str]:
        """Each name's kind: "program", "netlist", "model" or "set"."""
        return {name: facts["kind"] for name, facts in self._menu.services.items()}

    @property
    def protocol(self) -> str:
        """The one that the server has fixed."""
        return self._menu.protocol

    def query(self, name: str, subject: Any, /, **inputs: Any) -> Any:
        """Asks the service `name`.

        For a program, `subject` is this client's own `main` or its file, and for a netlist its
        `Circuit` or its file; `inputs` are the arguments, or the ports. For a model it is a batch,
        with `output` as for `nn.infer`. For a set it is keys, with `pad_to` as for `apps.psi`.
        """
        with self._lock:
            self._connect()
            question = Question.of(self._menu, name, subject, inputs)
            if isinstance(question.subject, str):
                question = replace(question, subject=self._load(question.subject))
            answer = self._ask(question)
        return answer[question.inputs["output"]] if question.facts["kind"] == "model" else answer

    def prepare(self, name: str, count: int = 1, *, output: str = "label") -> bool:
        """Does now what needs no input, for so many more queries, or samples of a model with this
        `output`. Returns whether there was such work. It lasts as long as the connection."""
        if (count := positive("count", count)) > MAX_PREPARED:
            raise InputError(f"a connection can prepare for at most {MAX_PREPARED} queries")
        with self._exchange() as engine:
            if self._menu.facts(name)["kind"] == "model":
                self._inference(engine, "prepare", name, count, output).prepare(count)
                return True
            for _ in range(count):
                if not self._request(engine, do="prepare", name=name, prepared=False).get("entry"):
                    return False
                self._prepared.setdefault(name, deque()).append(engine.share_entry(None, True))
            return True

    def stock(self, count: int = 1, size: int | str = LOT_BYTES) -> None:
        """Makes so many lots of transfers and triples with the server, each of about `size` on both
        disks. A later connection spends one on whatever it asks."""
        count, size = positive("count", count), _options.size("size", size)
        if self._pool is None or self._identity is None:
            raise InputError("a stock needs a folder; give --pool DIR")
        for _ in range(count):
            with self._exchange() as engine:
                self._pool.check_room(size)
                offer = self._request(engine, do="stock", bytes=size)
                token, agreed = offer.get("lot", ""), offer.get("bytes", 0)
                if not _talk.is_token(token) or not is_count(agreed) or agreed > size:
                    raise _talk.malformed(engine)
                stock = engine.make_stock(agreed)
                self._reply(engine)
            try:
                with self._pool.adding(self._shelf(), token, agreed) as (path, purpose):
                    stock.save(path, self._identity, purpose)
            except OSError as error:
                raise InputError(f"the pool cannot be written: {error.strerror}") from None

    def close(self) -> None:
        """Hangs up. What was prepared is lost."""
        with self._lock:
            if self._engine is not None:
                self._engine.abort("interrupted")
            self._engine = None
            self._prepared: dict[str, deque[_core.Claim]] = {}
            self._inferences: dict[tuple[str, str], Inference] = {}

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"Client({self._address}, protocol={self.protocol!r})"

    def _connect(self) -> _core.Session:
        if self._engine is not None and self._engine.is_connected():
            return self._engine
        self.close()
        line = _core.Line.call(
            "the server", self._address, self._server, self._identity, self._options
        )
        try:
            menu = Menu.from_bytes(line.receive(MAX_MENU_BYTES))
            self._check_protocol(menu.protocol)
            # A server that comes back must not get a weaker one.
            self._menu, self._given["protocol"] = menu, menu.protocol
            self._engine = line.open(self._menu.protocol, self._menu.checks_peer)
        finally:
            line.close()
        self._has_tried_stock = False
        return self._engine

    def _check_protocol(self, theirs: str) -> None:
        ours = self._given.get("protocol")
        if self._given.get("device") not in (None, "cpu"):
            ours = "yao"
        if ours not in (None, theirs):
            raise MismatchError(
                f"the server runs the protocol {theirs}, but this client needs {ours}"
            )
        if ours is None and theirs == "plain":
            raise MismatchError(
                "the server runs the protocol plain, which shows it the input; "
                "accept that with --protocol plain"
            )

    @contextmanager
    def _exchange(self) -> Iterator[_core.Session]:
        """A failure midway leaves the two sides at different steps, so it ends the connection."""
        with self._lock:
            engine, start = self._connect(), time.monotonic()
            try:
                yield engine
            except (RefusedError, _pool.FullError):
                raise
            except BaseException as error:
                engine.abort("interrupted" if isinstance(error, KeyboardInterrupt) else "failed")
                self.close()
                if (plainer := self._reworded(error, time.monotonic() - start)) is not None:
                    raise plainer from None
                raise

    def _reworded(self, error: BaseException, seconds: float) -> Error | None:
        """The core words its errors for two equals."""
        text, limit = str(error), self._menu.max_seconds
        if isinstance(error, PeerError) and seconds >= limit:
            return BrokenOffError(f"the server ended the query at its limit of {limit:g} s")
        if isinstance(error, PeerError) and text.startswith("the server stopped: its program"):
            return BrokenOffError(
                "the server ended the query: its program or its input failed; its log has the cause"
            )
        if isinstance(error, MismatchError) and "shape or dtype" in text:
            return MismatchError(f"{text}\n{_TYPES}")
        if isinstance(error, MismatchError) and text.startswith("the parties differ in"):
            return MismatchError(
                text.replace("party 0", "the server").replace("party 1", "the client")
            )
        return None

    def _ask(self, question: Question, on_reveal: Callable[[], None] = lambda: None) -> Any:
        """A model's answer has the label, and the logits if they were asked for."""
        name, is_model = question.name, question.facts["kind"] == "model"
        program = None if is_model else question.program()
        with self._exchange() as engine:
            if (self._menu.facts(name), self.protocol) != (question.facts, question.protocol):
                raise MismatchError(f"the server's {name} has changed since this query was made")
            s = QuerySession(engine, self._menu.max_input, question.facts)
            s.on_reveal = on_reveal

            def conclude() -> None:
                self.stats = s.conclude()

            if program is None:
                batch, output = question.subject, question.inputs["output"]
                inference = self._inference(engine, "query", name, len(batch), output)
                assert isinstance(inference._session, ModelSession)
                inference._session.conclude = conclude
                return inference._answer(batch, closes=True)
            self._begin(engine, name)
            result = call_task(program, s)
            conclude()
            return result

    def _begin(self, engine: _core.Session, name: str) -> None:
        if self._prepared.get(name):
            _talk.say(engine, do="query", name=name, prepared=True)
            engine.begin_entry(self._prepared[name].popleft())
            return
        facts = self._menu.facts(name)
        # Matching rows take no transfer that a lot holds.
        if facts["kind"] != "set" or facts["figures"]:
            self._start_on_stock(engine)
        if self._request(engine, do="query", name=name, prepared=False).get("entry"):
            engine.begin_entry(engine.share_entry(None, False))

    def _inference(
        self, engine: _core.Session, action: str, name: str, samples: int, output: str
    ) -> "Inference":
        from hushgate.nn._inference import LabelledInference

        self._start_on_stock(engine)
        logits = output == "logits"
        self._request(engine, do=action, name=name, prepared=False, samples=samples, logits=logits)
        if (name, output) not in self._inferences:
            self._inferences[name, output] = LabelledInference(ModelSession(engine), None, output)
        return self._inferences[name, output]

    def _start_on_stock(self, engine: _core.Session) -> None:
        """This side's half is claimed before the server hears of it."""
        if self._has_tried_stock or self._pool is None or not self._menu.stocks:
            return
        self._has_tried_stock = True
        while claimed := self._pool.claim_any(self._shelf(), _core.Sealed.stock):
            if self._request(engine, do="spend", lot=claimed[0]).get("found"):
                self._inferences.clear()
                engine.spend_stock(claimed[1])
                return

    def _shelf(self) -> str:
        return _pool.stock_shelf(self._server, self._menu.protocol)

    def _request(self, engine: _core.Session, **request: Any) -> dict[str, Any]:
        _talk.say(engine, **request)
        return self._reply(engine)

    def _reply(self, engine: _core.Session) -> dict[str, Any]:
        reply = _talk.hear(engine)
        if "refused" in reply:
            reason = str(reply["refused"])
            raise RefusedError(
                reason, f", which are {self._menu.max_queries}" * (reason == "quota")
            )
        return reply


def _warn_of_damage(file: str, cause: str) -> None:
    warn(f"the pool's file {file} is discarded: {cause}")
