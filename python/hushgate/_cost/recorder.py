"""Watches one party of a rehearsal."""

import hashlib
from array import array
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial
from typing import Any, TypeAlias
from weakref import WeakKeyDictionary

from hushgate import _core
from hushgate._array.secret import SecretArray
from hushgate._caller import user_line
from hushgate._session import Session

#: A file and a line's number.
Line: TypeAlias = tuple[str, int]

# Under `yao`: the whole bytes of an AND's table on each network, and the least that one bit of
# party 1's input takes without Ferret.
_TABLE_BYTES, _TRANSFER_BYTES = {"fast": 32, "slow": 24}, 4
_SOURCES = ("constant", "input", "random")
_MIXES = ("clock", "convolve", "matmul", "reduce")
_ELEMENTWISE = ("apply", "call", "power")
# From the results of these, their operands' elements can be read.
_MOVES = ("accumulate", "barrier", "concatenate", "merge", "regroup", "scatter", "sort")
_STEPS = frozenset([*_SOURCES, *_MIXES, *_ELEMENTWISE, *_MOVES, "reveal", "close"])


@dataclass(frozen=True)
class Input:
    """An array that enters. Its dtype and shape are public."""

    line: Line
    party: int
    dtype: str
    shape: tuple[int, ...]
    has_declared_dtype: bool


@dataclass(frozen=True)
class Origin:
    """The inputs that an array depends on, and those that it holds element by element."""

    depends: frozenset[Input] = frozenset()
    copies: frozenset[Input] = frozenset()


@dataclass(frozen=True)
class Reveal:
    """An array that leaves."""

    line: Line
    name: str
    to: tuple[int, ...]
    dtype: str
    shape: tuple[int, ...]
    origin: Origin


@dataclass
class Record:
    """All that one party did."""

    #: For each step, a hash of what is public about it, and its line's place in `lines`.
    steps: "array[int]" = field(default_factory=lambda: array("Q"))
    places: "array[int]" = field(default_factory=lambda: array("L"))
    lines: dict[Line, int] = field(default_factory=dict)
    #: What each reveal gave this party.
    answers: list[list[bytes] | None] = field(default_factory=list)
    inputs: Counter[Input] = field(default_factory=Counter)
    reveals: Counter[Reveal] = field(default_factory=Counter)
    #: By line, up to the last reveal, as a session's `stats`.
    and_gates: Counter[Line] = field(default_factory=Counter)
    traffic: Counter[Line] = field(default_factory=Counter)
    rounds: Counter[Line] = field(default_factory=Counter)
    #: Under `auto`: where each line's steps ran, and how long they took here.
    plan: dict[Line, list[str]] = field(default_factory=dict)
    nanoseconds: Counter[Line] = field(default_factory=Counter)
    stats: dict[str, Any] = field(default_factory=dict)

    def first_difference(self, other: "Record", are_whole: bool) -> Line | None:
        """Unless both programs ran to their end, one may stop short without differing."""
        pairs = enumerate(zip(self.steps, other.steps, strict=False))
        step = next((n for n, (ours, theirs) in pairs if ours != theirs), None)
        if step is None and are_whole and len(self.steps) != len(other.steps):
            step = min(len(self.steps), len(other.steps))
        if step is None:
            return None
        longer = self if step < len(self.steps) else other
        return list(longer.lines)[longer.places[step]]


class Engine:
    """Passes calls on to the core's session, and writes them down."""

    def __init__(
        self, core: _core.Session, protocol: str, answers: list[list[bytes] | None] | None
    ) -> None:
        """With `answers`, reveals give those, so that only the party's own inputs can steer it."""
        self._core, self._answers, self.protocol = core, answers, protocol
        # In other protocols a gate has no fixed price.
        self._table_bytes = _TABLE_BYTES[core.network] if protocol == "yao" else 0
        self.record = Record()
        #: Otherwise it is a running circuit that reveals.
        self.is_in_reveal = False
        self.origins: WeakKeyDictionary[_core.Secret, Origin] = WeakKeyDictionary()
        self._numbers: WeakKeyDictionary[_core.Secret, int] = WeakKeyDictionary()
        self._line: Line = ("", 0)
        self._shapes = ""
        self._counted = (0, 0, 0)
        # The bytes and rounds that the core has booked itself, and the rest.
        self._spent = (0, 0)
        self._traffic: Counter[Line] = Counter()
        self._rounds: Counter[Line] = Counter()
        self._unbooked: list[tuple[Line, int, int]] = []
        # The bytes that are set aside for each input's line, and how many have yet to be sent.
        self._transfers: Counter[Line] = Counter()
        self._ahead = 0

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._core, name)
        return partial(self._step, name, found) if name in _STEPS else found

    def annotate(self, file: str, line: int, shapes: str) -> None:
        """As the core's."""
        # The end of a program has no line of its own.
        self._line, self._shapes = (file, line) if line else self._line, shapes
        self._core.annotate(file, line, shapes)

    def announce(self, owner: int, message: bytes, listen: bool) -> bytes | None:
        """As the core's. The input that follows has all that is announced."""
        heard = self._core.announce(owner, message, listen)
        self._measure()
        return heard

    def intersect(self, digests: bytes, sizes: list[int], to: list[int]) -> bytes | None:
        """As the core's. It takes in each party's keys, and reveals without `reveal`."""
        found = self._core.intersect(digests, sizes, to)
        sets = [Input(self._line, party, "keys", (size,), True) for party, size in enumerate(sizes)]
        self.record.inputs.update(sets)
        for party in to:
            shape, origin = (sizes[party],), Origin(frozenset(sets))
            self.record.reveals[
                Reveal(self._line, "common keys", (party,), "bool", shape, origin)
            ] += 1
        self._measure()
        self._book()
        return found

    def _step(self, name: str, method: Callable[..., Any], *arguments: Any) -> Any:
        record = self.record
        digest, operands = hashlib.blake2b(f"{name}{self._shapes}".encode(), digest_size=8), []
        for item in _leaves(arguments[:-1] if name == "input" else arguments):
            if isinstance(item, _core.Secret):
                operands.append(self.origins[item])
            digest.update(
                _public_form(self._numbers[item] if isinstance(item, _core.Secret) else item)
            )
        record.steps.append(int.from_bytes(digest.digest(), "little"))
        record.places.append(record.lines.setdefault(self._line, len(record.lines)))
        if name == "input" and arguments[0] == 1 and self._table_bytes:
            _, (bits, _), count, _ = arguments
            self._transfers[self._line] += _TRANSFER_BYTES * bits * count
            self._ahead += _TRANSFER_BYTES * bits * count

        result = method(*arguments)
        if name == "close":
            return result
        self._measure()
        if name == "reveal":
            self._book()
            if not self.is_in_reveal:
                stop = Reveal(
                    self._line, "stop signal", tuple(arguments[1]), "bool", (), operands[0]
                )
                record.reveals[stop] += 1
            if self._answers is not None and len(record.answers) < len(self._answers):
                result = self._answers[len(record.answers)]
            record.answers.append(result)
            return result
        for place, secret in enumerate(x for x in _leaves([result]) if isinstance(x, _core.Secret)):
            self._numbers[secret] = len(record.steps) << 32 | place
            self.origins[secret] = _origin(name, arguments, operands, secret)
        return result

    def _measure(self) -> None:
        """Steps run in batches. The line that set one off gets its waits and its fixed bytes."""
        gates, sent, received, rounds, _ = self._core.stats_so_far()
        before, self._counted = self._counted, (gates, sent + received, rounds)
        if self._counted == before:
            return
        spending, spent = self._core.spent_by_line(), self._spent
        self._spent = sum(row[2] for row in spending), sum(row[3] for row in spending)
        other = sent + received - before[1] - self._table_bytes * (gates - before[0])
        other -= self._spent[0] - spent[0]
        other, self._ahead = max(other - self._ahead, 0), max(self._ahead - other, 0)
        waits = rounds - before[2] - (self._spent[1] - spent[1])
        if other or waits:
            self._unbooked.append((self._line, other, waits))

    def _book(self) -> None:
        record, ledger = self.record, self._core.and_gates_by_line()
        gates = Counter({(file, line): count for file, line, count in ledger}) - record.and_gates
        record.and_gates.update(gates)
        # With no price for a gate and no plan, all bytes are shared out by the lines' gates.
        shares_all = bool(gates) and not self._table_bytes and self.protocol != "auto"
        gate_bytes = self._table_bytes * gates.total()
        for line, count, rounds in self._unbooked:
            gate_bytes += count * shares_all
            self._traffic[line] += count * (not shares_all)
            self._rounds[line] += rounds
        self._unbooked.clear()
        self._share(gate_bytes, gates)
        # Every input is in by now, so Ferret has saved what is still unsent.
        self._share(self._transfers.total() - self._ahead, +self._transfers)
        self._transfers, self._ahead = Counter(), 0
        record.traffic, record.rounds = self._traffic.copy(), self._rounds.copy()
        record.nanoseconds.clear()
        for file, number, count, rounds, nanoseconds in self._core.spent_by_line():
            record.traffic[file, number] += count
            record.rounds[file, number] += rounds
            record.nanoseconds[file, number] += nanoseconds
        record.plan = {(file, number): ways for file, number, ways in self._core.plan_by_line()}

    def _share(self, left: int, weights: Counter[Line]) -> None:
        """Books `left` bytes to lines, in proportion to their weights."""
        weight_left = weights.total()
        for line, weight in sorted(weights.items()):
            share = left * weight // weight_left
            self._traffic[line] += share
            left, weight_left = left - share, weight_left - weight


class RecordedSession(Session):
    """Also writes down who gives and who gets what."""

    def __init__(self, engine: Engine) -> None:
        super().__init__(engine)  # type: ignore[arg-type]
        self._recorder = engine

    @property
    def protocol(self) -> str:
        """The protocol that is rehearsed."""
        return self._recorder.protocol

    def input(self, value: object, party: int, dtype: Any = None, shape: Any = None) -> SecretArray:
        """As `Session.input`."""
        secret = super().input(value, party, dtype, shape)
        entry = Input(user_line(), int(party), secret._type.name, secret.shape, dtype is not None)
        self._recorder.record.inputs[entry] += 1
        self._recorder.origins[secret._storage.secret] = Origin(
            frozenset([entry]), frozenset([entry])
        )
        return secret

    def reveal(self, x: Any, to: Any = None) -> Any:
        """As `Session.reveal`."""
        recipients = self._recipients(to)
        self._recorder.is_in_reveal = True
        try:
            result = super().reveal(x, recipients)
        finally:
            self._recorder.is_in_reveal = False
        for name, secret in _named(x, ""):
            origin = self._recorder.origins[secret._storage.secret]
            entry = Reveal(
                user_line(),
                name,
                tuple(sorted(set(recipients))),
                secret._type.name,
                secret.shape,
                origin,
            )
            self._recorder.record.reveals[entry] += 1
        return result


def _origin(name: str, arguments: Any, operands: list[Origin], result: _core.Secret) -> Origin:
    sources = {operand.depends for operand in operands if operand.depends}
    if name == "apply" and arguments[0] == "select":
        kept = operands[not isinstance(arguments[1][0], int) :]
    else:
        # A truth about each element, or a mixture of inputs, does not show the elements.
        low, high = result.bounds
        is_own = name in _ELEMENTWISE and len(sources) == 1 and high - low > 1
        kept = operands if name in _MOVES or is_own else []
    nothing = frozenset[Input]()
    return Origin(nothing.union(*sources), nothing.union(*(operand.copies for operand in kept)))


def _leaves(items: Any) -> Iterator[Any]:
    for item in items:
        yield from _leaves(item) if isinstance(item, list | tuple) else [item]


def _public_form(item: object) -> bytes:
    if isinstance(item, _core.Circuit):
        return _fingerprint(item)
    data = (
        item
        if isinstance(item, bytes)
        else (hex(item) if isinstance(item, int) else str(item)).encode()
    )
    return len(data).to_bytes(8, "little") + data


@lru_cache(64)
def _fingerprint(circuit: _core.Circuit) -> bytes:
    return hashlib.blake2b(circuit.to_bytes()).digest()


def _named(tree: Any, name: str) -> Iterator[tuple[str, SecretArray]]:
    if isinstance(tree, SecretArray):
        yield name, tree
    elif isinstance(tree, dict | list | tuple):
        for key, item in tree.items() if isinstance(tree, dict) else enumerate(tree):
            yield from _named(
                item, f"{name}[{key}]" if name or not isinstance(tree, dict) else str(key)
            )
