"""One party's side of a computation: the ways in, and the one way out."""

import json
import math
import operator
import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from hushgate import _core
from hushgate._array import clear, dtypes, steps
from hushgate._array.clear import Shape
from hushgate._array.dtypes import DType
from hushgate._array.secret import SecretArray
from hushgate._array.storage import MAX_ARRAY_BITS, annotate, checked_size
from hushgate._caller import user_line, warn
from hushgate._errors import CheatingError, InputError, MismatchError, PeerError
from hushgate._stats import Stats

MAX_DIMENSIONS = 32
_HOW_TO_GIVE = "give -i NAME=VALUE, or with --local or `cost` -i PARTY:NAME=VALUE"


class Session:
    """Every party makes the same calls on its own session, which `connect` or `listen` opens.

    Leaving its `with` block waits until the peers' programs have ended too. After a failure a
    session is dead for good.
    """

    __module__ = "hushgate"

    def __init__(self, engine: _core.Session) -> None:
        self._engine = engine

    @property
    def party(self) -> int:
        """This party's number, from 0."""
        return self._engine.party

    @property
    def parties(self) -> int:
        """The number of parties."""
        return self._engine.parties

    @property
    def protocol(self) -> str:
        """The protocol's name."""
        return self._engine.protocol

    @property
    def stats(self) -> Stats:
        """The cost up to the last `reveal`. Reading it sends nothing."""
        names = ("and_gates", "bytes_sent", "bytes_received", "rounds", "seconds")
        figures = zip(names, self._engine.stats(), strict=True)
        stats = Stats(figures, protocol=self.protocol, network=self._engine.network)
        if usage := self._engine.device_usage:
            stats["device_cycles"] = usage[0]
        return stats

    def input(self, value: object, party: int, dtype: Any = None, shape: Any = None) -> SecretArray:
        """A secret array of `party`'s `value`. Elsewhere `value` is ignored.

        The shape and dtype are public. They come from the owner unless given; if given, they are
        enforced. In `shape`, `None` or -1 leaves one length to the owner. Under `malicious`, a
        peer's choice of a dtype, or of an array where no shape is given, brings a warning.
        """
        owner = self._party_number(party)
        ty = None if dtype is None else dtypes.parse(dtype)
        pattern = None if shape is None else _pattern(shape)
        announce, data = annotate(self._engine).announce, None
        if owner == self.party:
            ty, lengths, data = _encode(value, ty, pattern)
            announce(owner, json.dumps([ty.name, lengths]).encode(), listen=False)
        elif ty is not None and pattern is not None and -1 not in pattern:
            lengths = pattern
            announce(owner, b"", listen=False)
        else:
            ty, lengths = self._hear_type(owner, ty, pattern)
        # An empty array's other lengths cost as much, once it is summed or broadcast.
        self._admit(owner, math.prod(max(length, 1) for length in lengths) * ty.bits)
        engine = annotate(self._engine, lengths, ty.name)
        return steps.wrap(
            engine, engine.input(owner, ty.core, checked_size(lengths), data), ty, lengths
        )

    def constant(self, value: object, dtype: Any = None) -> SecretArray:
        """A value that every party knows, as a secret array."""
        if isinstance(value, SecretArray):
            raise TypeError("this is a secret array already")
        what = _named("the constant")
        array = clear.to_array(value, what)
        checked_size(array.shape)
        ty = clear.natural_type(array) if dtype is None else dtypes.parse(dtype)
        return steps.constant(self._engine, clear.fit(array, ty, what), ty)

    def random(self, shape: Any, dtype: Any) -> SecretArray:
        """Uniform bits that no party knows."""
        ty, lengths = dtypes.parse(dtype), _pattern(shape)
        if ty.kind == "f":
            raise InputError("random bits make no uniform float; draw fixed point, and convert it")
        if -1 in lengths:
            raise InputError("a random array needs every length of its shape")
        engine = annotate(self._engine, lengths, ty.name)
        return steps.wrap(engine, engine.random(ty.core, checked_size(lengths)), ty, lengths)

    def barrier(self, x: Any) -> Any:
        """A copy of `x` whose later steps are computed jointly, never in the clear at its owner.

        Under `auto`, a step on one party's data runs at that party, which is then trusted with
        the result. `x` is an array, or a tuple, list or dict of them.
        """
        return _map_arrays(steps.barrier, x, "barrier")

    def reveal(self, x: Any, to: int | Iterable[int] | None = None) -> Any:
        """The values of `x`, which is an array, or a tuple, list or dict of them.

        `to` is a party or a list, by default all. The others get `None`.
        """
        recipients = self._recipients(to)
        arrays: list[SecretArray] = []
        _map_arrays(lambda array: arrays.append(array.copy()), x)
        engine = annotate(self._engine, [(array.shape, array._type.name) for array in arrays])
        revealed = engine.reveal([array._storage.secret for array in arrays], recipients)
        if revealed is None:
            return None
        data = iter(revealed)
        return _map_arrays(lambda array: clear.from_bytes(next(data), array._type, array.shape), x)

    def close(self) -> None:
        """Waits until every party's program has ended at this same step."""
        if self._engine.is_open:
            annotate(self._engine).close()

    def __enter__(self) -> "Session":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None or (isinstance(error, SystemExit) and not error.code):
            self.close()
        elif isinstance(error, KeyboardInterrupt):
            self._engine.abort("interrupted")
        else:
            is_theirs = isinstance(error, PeerError | MismatchError | CheatingError)
            self._engine.abort("peer" if is_theirs else "failed")

    def __repr__(self) -> str:
        return f"Session(party={self.party}, parties={self.parties}, protocol={self.protocol!r})"

    def _admit(self, owner: int, bits: int) -> None:
        """Hears of each input before there is room for it. A server may refuse it."""

    def _admit_keys(self, owner: int, count: int) -> None:
        """The same for a set."""

    def _recipients(self, to: int | Iterable[int] | None) -> list[int]:
        named = range(self.parties) if to is None else to if isinstance(to, Iterable) else [to]
        return [self._party_number(party) for party in named]

    def _party_number(self, party: Any) -> int:
        if not isinstance(party, int | np.integer) or not 0 <= party < self.parties:
            raise InputError(f"a party is a number from 0 to {self.parties - 1}")
        return int(party)

    def _hear_type(
        self, owner: int, declared: DType | None, pattern: Shape | None
    ) -> tuple[DType, Shape]:
        """The dtype and shape of a peer's input, where some of that was left to the peer."""
        message = annotate(self._engine).announce(owner, b"", listen=True)
        ty, lengths = self._read_announcement(message, owner)
        # What was declared here stands, so that an owner who differs is a mismatch.
        ty, lengths = declared or ty, _filled_in(pattern, lengths)
        if math.prod(lengths) * ty.bits > MAX_ARRAY_BITS:
            raise self._give_up(owner, "an input is over the limit of bits in one array")
        chosen = [f"the dtype {ty}"] if declared is None else []
        if pattern is None and lengths:
            chosen.append(f"the shape {lengths}")
        if chosen and self.protocol == "malicious":
            warn(
                f"{_named('the input')} has {' and '.join(chosen)} by party {owner}'s choice, "
                "which can change what is computed; give `dtype` and `shape`"
            )
        return ty, lengths

    def _read_announcement(self, message: bytes | None, owner: int) -> tuple[DType, Shape]:
        try:
            name, lengths = json.loads(message or b"")
            ty, shape = dtypes.parse_name(name), _pattern(lengths)
            if ty is not None and -1 not in shape:
                return ty, shape
        except (ValueError, TypeError, RecursionError):
            pass
        raise self._give_up(owner, "an input has no valid type, or is over the limit of one array")

    def _give_up(self, peer: int, flaw: str) -> PeerError:
        """Ends the session, and returns the error to raise."""
        self._engine.abort("peer")
        return PeerError(f"party {peer} sent a malformed message: {flaw}")


def _named(what: str) -> str:
    file, line = user_line()
    return f"{what} at {os.path.basename(file)}, line {line}," if line else what


def _encode(value: object, ty: DType | None, pattern: Shape | None) -> tuple[DType, Shape, bytes]:
    what = _named("the input")
    if value is None:
        raise InputError(f"{what} has no value at its owner; {_HOW_TO_GIVE}")
    if isinstance(value, str):
        raise InputError(f"{what} is a word, not numbers; write a file as @FILE, a list as [1,2]")
    if isinstance(value, SecretArray):
        raise TypeError("this is a secret array already")
    array = clear.to_array(value, what)
    ty = ty or clear.natural_type(array)
    checked_size(_pattern(array.shape), ty.bits)
    if _filled_in(pattern, array.shape) != array.shape:
        raise InputError(f"{what} has the shape {array.shape}, but {pattern} is declared")
    return ty, array.shape, clear.to_bytes(clear.fit(array, ty, what), ty)


def _pattern(shape: Any) -> Shape:
    """A checked shape, in which -1 stands for any length."""
    try:
        items = shape if isinstance(shape, Iterable) else [shape]
        lengths = tuple(-1 if item is None else operator.index(item) for item in items)
    except TypeError:
        raise InputError("a shape is a whole number, or a tuple of them") from None
    # NumPy also refuses an empty array whose other lengths are huge.
    checked_size(tuple(max(length, 1) for length in lengths))
    if len(lengths) > MAX_DIMENSIONS or min(lengths, default=0) < -1:
        raise InputError(f"a shape has at most {MAX_DIMENSIONS} lengths, and none is negative")
    return lengths


def _filled_in(pattern: Shape | None, shape: Shape) -> Shape:
    """`pattern`, with its open lengths from `shape` if that has as many."""
    if pattern is None:
        return shape
    lengths = shape if len(shape) == len(pattern) else [0] * len(pattern)
    return tuple(length if own == -1 else own for own, length in zip(pattern, lengths, strict=True))


def _map_arrays(function: Callable[[SecretArray], object], tree: Any, call: str = "reveal") -> Any:
    """`tree`, with `function` applied to its secret arrays. Public values stay as they are."""
    if isinstance(tree, SecretArray):
        return function(tree)
    if isinstance(tree, dict):
        # In one order everywhere, so that parties whose keys differ in order cannot swap values.
        items = {key: _map_arrays(function, tree[key], call) for key in sorted(tree, key=str)}
        return {key: items[key] for key in tree}
    if isinstance(tree, list | tuple):
        parts = [_map_arrays(function, item, call) for item in tree]
        return parts if isinstance(tree, list) else getattr(tree, "_make", tuple)(parts)
    is_plain = isinstance(tree, np.ndarray) and tree.dtype != object
    if is_plain or isinstance(tree, int | float | str | bytes | np.generic | None):
        return tree
    raise TypeError(
        f"{call} takes arrays, or tuples, lists and dicts of them, not {type(tree).__name__}"
    )
