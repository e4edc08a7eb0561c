"""A session as one query's program sees it."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from hushgate import _core
from hushgate._array import clear
from hushgate._array.secret import SecretArray
from hushgate._errors import InputError, MismatchError
from hushgate._session import Session
from hushgate._stats import Stats
from hushgate.serve._menu import CLIENT, SERVER, key_bytes

_COUNTS = ("and_gates", "bytes_sent", "bytes_received", "rounds", "seconds")


class QuerySession(Session):
    """The server fixes the types of the client's inputs, and both sides bound their size."""

    def __init__(self, engine: _core.Session, max_input: int, facts: Mapping[str, Any]) -> None:
        super().__init__(engine)
        self._max_input, self._facts, self._bits, self._keys = max_input, facts, 0, 0
        self._before = dict(zip(_COUNTS, engine.stats_so_far(), strict=True))
        #: Hears of the bytes that the client has given, before there is room for them.
        self.on_size: Callable[[int], None] = lambda size: None
        #: Is called before any party can learn a result.
        self.on_reveal: Callable[[], None] = lambda: None

    @property
    def stats(self) -> Stats:
        """This query's cost, up to its last `reveal`."""
        stats = super().stats
        stats.update({name: max(stats[name] - start, 0) for name, start in self._before.items()})
        return stats

    def input(self, value: object, party: int, dtype: Any = None, shape: Any = None) -> SecretArray:
        """What the program leaves open about a client's input is as in the server's own `value`."""
        if self.party == SERVER and self._party_number(party) == CLIENT:
            dtype, shape = _fixed(value, dtype, shape)
        return super().input(value, party, dtype, shape)

    def reveal(self, x: Any, to: int | Iterable[int] | None = None) -> Any:
        """As in any session."""
        self.on_reveal()
        return super().reveal(x, to)

    def close(self) -> None:
        """The connection outlasts the query."""

    def conclude(self) -> Stats:
        """Waits until both programs have ended at this step."""
        protocol = self.protocol
        self._engine.annotate("", 0, "")
        pooled = self._engine.conclude()
        return Stats(self.stats, protocol=protocol, pooled_gates=pooled)

    def _admit(self, owner: int, bits: int) -> None:
        # A served set's inputs follow from the two sizes.
        if owner == CLIENT and self._facts["kind"] != "set":
            self._bits += bits
            self._check()

    def _admit_keys(self, owner: int, count: int) -> None:
        self.on_reveal()
        if owner == CLIENT:
            self._keys += count
            self._check()

    def _check(self) -> None:
        size = self._bits // 8 + self._keys * key_bytes(self._facts, self._engine.resists_cheating)
        if size > self._max_input:
            kind = InputError if self.party == CLIENT else MismatchError
            raise kind(
                f"the client's input is over the server's limit of {self._max_input:,} bytes"
            )
        self.on_size(size)


class ModelSession(Session):
    """Lasts for all of a connection's queries of one model, which keeps its set-up."""

    #: Ends the running query.
    conclude: Callable[[], None]

    def close(self) -> None:
        """`Inference` calls it before any work that depends on the answer."""
        self.conclude()


class Recorded(BaseException):
    """Ends a program at its first reveal. No `except Exception` of its own stops that."""


class RecordingSession(QuerySession):
    """Party 0 with no client. The program never gets a made-up result to act on."""

    def reveal(self, x: Any, to: Any = None) -> Any:
        """Where the entry ends."""
        raise Recorded

    def _hear_type(self, *_: Any) -> Any:
        # An entry made for an earlier client's length would show that length to the next.
        raise InputError("the length of the client's input is open")


def _fixed(own: object, dtype: Any, shape: Any) -> tuple[Any, Any]:
    """Where a scalar is meant, an array would broadcast into many questions."""
    if dtype is not None and shape is not None:
        return dtype, shape
    like = clear.to_array(0 if own is None else own, "the server's value for the client's input")
    if shape is None:
        shape = like.shape if math.prod(like.shape) == 1 else [None] * like.ndim
    return clear.natural_type(like) if dtype is None else dtype, shape
