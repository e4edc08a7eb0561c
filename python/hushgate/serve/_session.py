"""A session as one query's program sees it."""

import math
from typing import Any

from hushgate import _core
from hushgate._errors import InputError, MismatchError
from hushgate._session import Session
from hushgate._stats import Stats
from hushgate.array import clear
from hushgate.array.secret import SecretArray
from hushgate.serve._menu import CLIENT, KEY_BYTES, SERVER

_COUNTS = ("and_gates", "bytes_sent", "bytes_received", "rounds", "seconds")


class QuerySession(Session):
    """The server fixes the types of the client's inputs, and both sides bound their size."""

    def __init__(self, engine: _core.Session, max_input: int, counts_inputs: bool = True) -> None:
        """A served set does not count its inputs, which follow from the two sizes."""
        super().__init__(engine)
        self._max_input, self._counts_inputs, self._taken, self._keys = (
            max_input,
            counts_inputs,
            0,
            0,
        )
        self._before = dict(zip(_COUNTS, engine.stats_so_far(), strict=True))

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

    def close(self) -> None:
        """The connection outlasts the query."""

    def _admit(self, owner: int, bits: int) -> None:
        self._taken += bits * (owner == CLIENT)
        self._check(self._taken * self._counts_inputs)

    def _admit_keys(self, owner: int, count: int) -> None:
        if owner == CLIENT:
            self._keys += count
            self._check(8 * KEY_BYTES * self._keys)

    def _check(self, bits: int) -> None:
        if bits > 8 * self._max_input:
            kind = InputError if self.party == CLIENT else MismatchError
            raise kind(
                f"the client's input is over the server's limit of {self._max_input:,} bytes"
            )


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
