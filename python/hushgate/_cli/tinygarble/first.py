"""A run as TinyGarble makes it: public values, an output mask and a stop signal."""

import enum
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from hushgate._array.netlists import port_type
from hushgate._array.secret import SecretArray
from hushgate._caller import warn
from hushgate._circuit import Circuit
from hushgate._cli.tinygarble import ports
from hushgate._cli.tinygarble.meeting import ALICE, BOB
from hushgate._cli.tinygarble.values import Bits, Number, parse_hex, read_value, to_bits, to_hex
from hushgate._errors import InputError
from hushgate._session import Session
from hushgate._task import Program


class Mode(enum.Enum):
    """Which cycles are printed, and how."""

    CONSECUTIVE, SEPARATED_CLOCK, LAST_CLOCK = range(3)


@dataclass(frozen=True)
class Call:
    """The flags that both parties give."""

    path: str | None
    p_init: str | None
    p_input: str | None
    cycles: int
    period: int
    mask: str
    mode: Mode


def prepare(call: Call, role: int, private: Mapping[str, str]) -> Program:
    """Reads the files. The program returns what TinyGarble would print."""
    circuit = _hamming() if call.path is None else ports.load(call.path, "pge")
    if call.period and circuit.outputs.get("terminate") != 1:
        raise InputError("the circuit has no terminate signal, so --terminate_period must be 0")
    letter = ports.LETTERS[role]
    values: dict[str, Number] = {}
    for port, flag, text, count in [
        ("p_init", "--p_init", call.p_init, 1),
        ("p_input", "--p_input", call.p_input, call.cycles),
        (f"{letter}_init", "--init", private.get("init"), 1),
        (f"{letter}_input", "--input", private.get("input"), call.cycles),
    ]:
        values |= ports.fitted(circuit, port, read_value(text, flag, tries_file=True), count, flag)
    mask = parse_hex(call.mask, "--output_mask")
    mask = int(Number.fitted(mask, circuit.outputs["o"], "--output_mask"))
    return partial(_run, call, role, circuit, values, mask)


def _hamming() -> Circuit:
    def distance(g_input: Any, e_input: Any) -> dict[str, Any]:
        return {"o": np.bitwise_count(g_input ^ e_input).astype("uint6")}

    return Circuit.from_function(distance, g_input="uint32", e_input="uint32")


def _run(
    call: Call, role: int, circuit: Circuit, values: Mapping[str, Number], mask: int, s: Session
) -> str:
    options = {
        "--v2": False,
        "--clock_cycles": call.cycles,
        "--terminate_period": call.period,
        "--output_mask": hex(mask),
        "--output_mode": call.mode.value,
    }
    public = {f"--{port}": values[port] for port in ("p_init", "p_input")}
    ports.agree(s, role, options, [circuit], public)
    width = circuit.outputs["o"]
    pieces = [_reveal(s, o, width, mask) for o in _outputs(s, call, circuit, values)]
    if call.mode is Mode.SEPARATED_CLOCK:
        return "\n".join(_spell([row]) for piece in pieces for row in piece)
    return _spell(pieces)


def _outputs(
    s: Session, call: Call, circuit: Circuit, values: Mapping[str, Number]
) -> Iterator[Any]:
    """The outputs of the cycles that are printed, in pieces. No other is ever revealed."""
    every = call.mode is not Mode.LAST_CLOCK
    widths = [width for name, width in circuit.inputs.items() if name.endswith("_input")]
    piece = max(1, ports.PIECE_BITS // max(1, sum(widths) + every * circuit.outputs["o"]))
    running = circuit.start(**ports.feed(s, circuit, values, "init", 0, ()))
    has_stopped = False
    while not has_stopped and (done := running.cycles) < call.cycles:
        count, until = min(piece, call.cycles - done), None
        # A run counts its period from its own first cycle.
        if call.period and done % call.period:
            count = min(count, -done % call.period)
        elif call.period:
            until = "terminate"
        each = ports.feed(s, circuit, values, "input", done, (count,))
        outputs = running.run(
            count,
            each=each,
            outputs="every" if every else "last",
            until=until,
            period=call.period if until else 1,
        )
        has_stopped = running.cycles < done + count
        # Nor does it look at the signal in its own last cycle.
        if until and not has_stopped and (count - 1) % call.period == 0:
            has_stopped = bool(s.reveal(outputs[until][-1] if every else outputs[until]))
        if every or has_stopped or running.cycles == call.cycles:
            yield outputs["o"]
    if call.period and not has_stopped:
        warn(f"the circuit has not terminated in {call.cycles:,} cycles; raise --clock_cycles")


def _reveal(s: Session, o: Any, width: int, mask: int) -> Bits:
    """This party's bits, with 0 for the peer's. They are masked while they are still secret."""
    if not isinstance(o, SecretArray):
        o = s.constant(o, port_type(width))
    own = np.zeros((o.size, width), np.uint8)
    for party, share in ((ALICE, mask), (BOB, ~mask & (1 << width) - 1)):
        if share and (revealed := s.reveal(o & share, party)) is not None:
            own = to_bits(revealed, width)
    return own


def _spell(pieces: list[Bits]) -> str:
    """Whole bytes with no leading zero byte, and zero as one digit."""
    digits = to_hex(pieces).lstrip("0")
    return digits.zfill(len(digits) + len(digits) % 2) or "0"
