"""A run as TinyGarble2 makes it: repetitions, and chains of netlists that pass secrets on."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from hushgate._array import dtypes, steps
from hushgate._array.netlists import port_type
from hushgate._array.secret import SecretArray
from hushgate._circuit import Circuit
from hushgate._cli.tinygarble import ports
from hushgate._cli.tinygarble.meeting import BOB
from hushgate._cli.tinygarble.values import Bits, Number, parse_hex, read_value, to_bits, to_hex
from hushgate._errors import InputError
from hushgate._session import Session
from hushgate._task import Outcome, Program
from hushgate._values.tables import read_text

_FIELDS = "netlist, input, init, cycles, repeat and mode"
_SHARED = ("s_init", "s_input")


@dataclass(frozen=True)
class Call:
    """The flags that both parties give."""

    path: str | None
    cycles: int
    repeat: int
    mode: int


@dataclass(frozen=True)
class _Step:
    circuit: Circuit
    values: Mapping[str, Number]
    cycles: int
    repeat: int
    mode: int

    @classmethod
    def of(
        cls, circuit: Circuit, call: Call, role: int, input: int, init: int, where: str
    ) -> "_Step":
        letter, cycles = ports.LETTERS[role], call.cycles * call.repeat
        values = ports.fitted(circuit, f"{letter}_input", input, cycles, f"{where}input")
        values |= ports.fitted(circuit, f"{letter}_init", init, call.repeat, f"{where}init")
        return cls(circuit, values, call.cycles, call.repeat, call.mode)

    @property
    def keeps_every(self) -> bool:
        return self.mode in (0, 2)

    @property
    def passes_on(self) -> bool:
        return self.mode in (2, 3)

    @property
    def shared_width(self) -> int:
        """What each cycle takes from the step before. As in TinyGarble2, that counts `s_init`."""
        return sum(self.circuit.inputs.get(name, 0) for name in _SHARED)

    @property
    def output_bits(self) -> int:
        """Of one repetition."""
        return self.circuit.outputs["o"] * (self.cycles if self.keeps_every else 1)


def prepare(call: Call, role: int, private: Mapping[str, str]) -> Program:
    """Reads the files. The program returns the digits that TinyGarble2 would print."""
    if "file" in private:
        return partial(_run, role, _read_chain(private["file"], call.repeat, role))
    circuit = _adder() if call.path is None else ports.load(call.path, "ge")
    input, init = (
        read_value(private.get(name), f"--{name}", tries_file=False) for name in ("input", "init")
    )
    return partial(_run, role, [_Step.of(circuit, call, role, input, init, "--")])


def report(outcome: Outcome, *, is_chain: bool, is_terse: bool) -> str:
    """TinyGarble2's layout, with 0 for what is not measured here. The input stays out of it."""
    stats = outcome.stats
    memory, sent = (
        f"{(size or 0) / 2**20:g}" for size in (stats["peak_rss_bytes"], stats.bytes_sent)
    )
    if is_terse:
        return "\t".join([outcome.result, *"0" * 9, f"{1000 * stats.seconds:g}", memory, sent])
    model = "malicious" if stats.protocol == "malicious" else "semi-honest"
    return (
        f"{'Chained' if is_chain else 'Single'} netlist execution in {model} settings\n\n"
        f"Memory Usage: {memory} MB\nTransferred Data: {sent} MB\n"
        f"Party {outcome.party + 1}\nInput\t(private)\nOutput\t{outcome.result}"
    )


def _adder() -> Circuit:
    return Circuit.from_function(
        lambda g_input, e_input: {"o": g_input + e_input}, g_input="uint8", e_input="uint8"
    )


def _read_chain(path: str, repeat: int, role: int) -> list[_Step]:
    """A field out of place may be a private value, so a message quotes only a file that exists."""
    lines = enumerate(read_text(path).splitlines(), 1)
    words = [(number, word) for number, line in lines for word in line.split()]
    load = cache(partial(ports.load, letters="sge"))
    chain: list[_Step] = []
    passed = 0
    for start in range(0, len(words), 6):
        where = f"{path}, line {words[start][0]}"
        netlist, *fields = (word for _, word in words[start : start + 6])
        if netlist == "terminate":
            break
        counts = [int(word) for word in fields[2:] if re.fullmatch("[0-9]{1,18}", word)]
        if len(counts) != 3:
            raise InputError(f"{where}: a step has six fields: {_FIELDS}")
        if not (counts[0] and counts[1]) or counts[2] > 3:
            raise InputError(f"{where}: cycles and repeat are at least 1, and the mode is 0 to 3")
        if not os.path.exists(netlist):
            raise InputError(f"{where}: there is no such netlist; check the path")
        input = parse_hex(fields[0], f"{where}: the input")
        init = parse_hex(fields[1], f"{where}: the init")
        call = Call(netlist, counts[0], counts[1] * repeat, counts[2])
        step = _Step.of(load(netlist), call, role, input, init, f"{where}: the ")
        if (needed := step.shared_width * step.cycles * step.repeat) > passed:
            raise InputError(
                f"{where}: the netlist takes {needed:,} shared bits, but the step before it passes "
                f"on {passed:,}; modes 2 and 3 pass outputs on"
            )
        passed = step.passes_on * step.output_bits * step.repeat
        chain.append(step)
    if not chain:
        raise InputError(f"{path} has no step; each has six fields: {_FIELDS}")
    return chain


def _run(role: int, chain: list[_Step], s: Session) -> str:
    options = {
        "--v2": True,
        "the number of netlists": len(chain),
        "--cycles": [step.cycles for step in chain],
        "--repeat": [step.repeat for step in chain],
        "--output_mode": [step.mode for step in chain],
    }
    ports.agree(s, role, options, [step.circuit for step in chain], {})
    revealed: list[Bits] = []
    shared: Any = None
    for step in chain:
        width, passed = step.circuit.outputs["o"], []
        for o in _outputs(s, step, shared):
            if step.passes_on:
                passed.append(steps.regroup(o, width, dtypes.BIT, (o.size * width,)))
            elif (values := s.reveal(o, BOB)) is not None:
                revealed.append(to_bits(values, width))
            else:
                revealed.append(np.zeros(o.size * width, np.uint8))
        shared = np.concatenate(passed) if passed else None
    return to_hex(revealed)


def _outputs(s: Session, step: _Step, shared: Any) -> Iterator[SecretArray]:
    """The outputs that the mode keeps, in pieces and in order. Repetitions run side by side."""
    circuit, width = step.circuit, step.circuit.outputs["o"]
    inputs = sum(width for name, width in circuit.inputs.items() if not name.endswith("_init"))
    inputs += circuit.inputs.get("s_init", 0)
    piece = max(1, ports.PIECE_BITS // max(1, inputs + step.keeps_every * width))
    held_bits = sum(circuit.inputs.values()) + circuit.flip_flops + width
    # A repetition that takes several pieces runs alone, which keeps all slices in order.
    most = max(1, min(piece // step.cycles, ports.PIECE_BITS // held_bits))
    for first in range(0, step.repeat, most):
        lanes = min(most, step.repeat - first)
        running = circuit.start(**ports.feed(s, circuit, step.values, "init", first, (lanes,)))
        for done in range(0, step.cycles, piece):
            count, start = min(piece, step.cycles - done), first * step.cycles + done
            each = ports.feed(s, circuit, step.values, "input", start, (lanes, count))
            each |= _take_shared(step, shared, start, (lanes, count))
            o = running.run(
                count,
                each={name: array.T for name, array in each.items()},
                outputs="every" if step.keeps_every else "last",
            )["o"]
            if step.keeps_every or done + count == step.cycles:
                if not isinstance(o, SecretArray):
                    # With no input at all, one plain run stands for every repetition.
                    o = s.constant(np.tile(o, (lanes, 1)).T, port_type(width))
                yield o.T


def _take_shared(step: _Step, shared: Any, start: int, shape: tuple[int, int]) -> dict[str, Any]:
    """The shared ports from cycle `start` on, out of the bits that were passed on."""
    arrays, low, total = {}, 0, step.shared_width
    for name in _SHARED:
        if width := step.circuit.inputs.get(name):
            rows = shared[start * total :][: shape[0] * shape[1] * total].reshape(-1, total)
            arrays[name] = steps.regroup(rows[:, low : low + width], 1, port_type(width), shape)
            low += width
    return arrays
