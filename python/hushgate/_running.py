"""A circuit with flip-flops, between two clock cycles."""

import math
import operator
from collections.abc import Mapping
from typing import Any

import numpy as np

from hushgate import _core
from hushgate._array import clear, dtypes, netlists, steps
from hushgate._array.clear import Shape
from hushgate._array.secret import SecretArray
from hushgate._array.storage import Operand, annotate, checked_size
from hushgate._array.values import Public, Value
from hushgate._errors import InputError


class RunningCircuit:
    """What `Circuit.start` returns. Outputs are read before each clock edge.

    Arrays run as independent copies of the circuit, with broadcasting. Plain values are public,
    and the gates that they decide cost nothing. Outputs are plain until a secret has come in.
    """

    __module__ = "hushgate"

    def __init__(self, netlist: _core.Circuit, held: Mapping[str, Any]) -> None:
        self._netlist, self._widths = netlist, dict(netlist.inputs)
        self._held = self._values(held)
        self._engine: _core.Session | None = None
        self._is_plain = True
        # Which flip-flops are public, and the word that holds the others.
        self._state: tuple[bytes, Any] | None = None
        self._cycles = 0

    @property
    def cycles(self) -> int:
        """How many have run."""
        return self._cycles

    def step(self, /, **ports: Any) -> Any:
        """Runs one cycle. One output comes back alone, several as a dict."""
        outputs = self.run(1, ports)
        return next(iter(outputs.values())) if len(outputs) == 1 else outputs

    def run(
        self,
        cycles: int,
        held: Mapping[str, Any] | None = None,
        each: Mapping[str, Any] | None = None,
        outputs: str = "last",
        until: str | None = None,
        period: int = 1,
    ) -> dict[str, Any]:
        """Runs many cycles, far faster than `step` would, and returns every output port.

        The first dimension of a port in `each` counts the cycles, as does that of the results with
        `outputs="every"`. The output port `until` is revealed to all after cycle 0, `period`,
        `2 * period` and so on, and ends the run once it is 1 in every copy.
        """
        return self._run(cycles, held or {}, each or {}, outputs, until, period, goes_on=True)

    def _run(
        self,
        cycles: int,
        held: Mapping[str, Any],
        each: Mapping[str, Any],
        outputs: str = "last",
        until: str | None = None,
        period: int = 1,
        *,
        goes_on: bool,
    ) -> dict[str, Any]:
        _check_run(self._netlist, cycles, outputs, until, period)
        cycles, period = int(cycles), int(period)
        fixed, fresh = self._ports(cycles, held, each)
        shapes = [value.shape for value in fixed.values()] + [x.shape[1:] for x in fresh.values()]
        shape = np.broadcast_shapes(*shapes, self._state[1].shape if self._state else ())
        engine = self._join([*fixed.values(), *fresh.values()])
        every, done = outputs == "every", 0
        pieces: list[dict[str, Any]] = []
        fresh = {name: steps.secret(engine, value) for name, value in fresh.items()}
        while done < cycles:
            count = min(cycles - done, cycles if until is None else period if done else 1)
            now = {name: value[done : done + count] for name, value in fresh.items()}
            is_last = done + count == cycles
            latest = self._advance(engine, count, fixed, now, shape, every, goes_on or not is_last)
            pieces[len(pieces) if every else 0 :] = [latest]
            done += count
            if until is not None and not is_last:
                stop = latest[until][-1] if every else latest[until]
                low, high = stop._bounds
                # A signal that is public already needs no message.
                if low if low == high else self._open(stop.all()):
                    break
        results = {
            name: np.concatenate([piece[name] for piece in pieces]) if len(pieces) > 1 else array
            for name, array in pieces[0].items()
        }
        return {name: self._open(x) for name, x in results.items()} if self._is_plain else results

    def _values(self, ports: Mapping[str, Any]) -> dict[str, Value]:
        for name in ports.keys() - self._widths.keys():
            raise InputError(f"there is no port {name}; there are {', '.join(self._widths)}")
        values = {name: netlists.argument(x, name, self._widths[name]) for name, x in ports.items()}
        return {
            name: x.copy() if isinstance(x, SecretArray) else Public(x.values.copy(), x._type)
            for name, x in values.items()
        }

    def _ports(
        self, cycles: int, held: Mapping[str, Any], each: Mapping[str, Any]
    ) -> tuple[dict[str, Value], dict[str, Any]]:
        names = [*self._held, *held, *each]
        for name, width in self._widths.items():
            if names.count(name) > 1:
                raise InputError(f"port {name} is given twice; give it to `start`, or in each call")
            if width and name not in names:
                raise InputError(f"no value is given for port {name}")
        fresh = self._values(each)
        for name, value in fresh.items():
            if value.shape[:1] != (cycles,):
                raise InputError(f"port {name} needs a value for each of the {cycles:,} cycles")
        return self._held | self._values(held), fresh

    def _join(self, values: list[Value]) -> _core.Session:
        """Plain values run in a session of their own, until the first secret comes."""
        secret = next((value for value in values if isinstance(value, SecretArray)), None)
        if secret is not None and self._is_plain:
            if self._state is not None:
                pattern, word = self._state
                bits = np.asarray(self._open(word), word._type.numpy)
                self._state = pattern, steps.constant(secret._engine, bits, word._type)
            self._engine, self._is_plain = secret._engine, False
        self._engine = self._engine or _core.Session.alone()
        return self._engine

    def _advance(
        self,
        engine: _core.Session,
        count: int,
        fixed: Mapping[str, Value],
        fresh: Mapping[str, SecretArray],
        shape: Shape,
        every: bool,
        goes_on: bool,
    ) -> dict[str, SecretArray]:
        feeds = []
        whole = (count, *shape) if every else shape
        checked_size(whole)
        for name in self._widths:
            if name in fresh:
                feeds.append((_by_cycle(fresh[name], shape), True))
            else:
                feeds.append(
                    (steps.operand(engine, fixed[name], shape) if name in fixed else 0, False)
                )
        state = self._state and (self._state[0], self._state[1]._operand(shape))
        secrets, pattern, word = annotate(engine, shape).clock(
            self._netlist, state, feeds, count, every, goes_on
        )
        if word is not None:
            own = shape if len(word) == math.prod(shape) else ()
            ty = dtypes.of_width("u", max(word.bounds[1].bit_length(), 1))
            array: Any = steps.wrap(engine, word, ty, own)
            self._state = pattern, array if own == shape else np.broadcast_to(array, shape)
        self._cycles += count
        ports = zip(secrets, self._netlist.outputs, strict=True)
        return {
            name: steps.wrap(engine, one, netlists.port_type(width), whole)
            for one, (name, width) in ports
        }

    def _open(self, x: Any) -> Any:
        """Reveals to all."""
        engine, secrets = annotate(x._engine, x.shape), [x.copy()._storage.secret]
        data = (
            engine.read(secrets)
            if self._is_plain
            else engine.reveal(secrets, range(engine.parties))
        )
        assert data is not None
        return clear.from_bytes(data[0], x._type, x.shape)


def _check_run(
    netlist: _core.Circuit, cycles: Any, outputs: str, until: str | None, period: Any
) -> None:
    for name, number in (("cycles", cycles), ("period", period)):
        if not isinstance(number, int | np.integer) or not 1 <= operator.index(number) < 1 << 63:
            raise InputError(f"{name} is a whole number, from 1")
    if until is None and period != 1:
        raise InputError("period goes with until")
    if outputs not in ("last", "every"):
        raise InputError('outputs is "last" or "every"')
    if until is not None and dict(netlist.outputs).get(until) != 1:
        raise InputError(f"the stop signal {until} is not an output port of one bit")


def _by_cycle(x: SecretArray, shape: Shape) -> Operand:
    if x.size == len(x) and 0 not in shape:
        return x._operand()
    aligned = x.reshape(len(x), *[1] * (len(shape) + 1 - x.ndim), *x.shape[1:])
    return aligned._operand((len(x), *shape))
