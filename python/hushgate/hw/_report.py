"""Counts a device's cycles in a real run against a CPU."""

import random
from collections.abc import Callable
from typing import Any

import numpy as np

from hushgate._circuit import Circuit
from hushgate._errors import Error, InputError
from hushgate._local import run_local
from hushgate._session import Session

_COUNTS = ("cycles", "gates", "hazard_stalls", "input_stalls", "output_stalls", "key_stalls")


def measure(circuit: Circuit, device: str, party: int, lanes: int, clocks: int) -> dict[str, Any]:
    """Runs `lanes` copies for `clocks` clock cycles on random inputs, and checks the outputs.

    Party 0 has the first input port and party 1 the others.
    """
    widths = circuit.inputs.values()
    if not any(widths):
        raise InputError("the circuit has no input, so none of its gates would run on a device")
    if clocks > 1 and not circuit.flip_flops:
        raise InputError("the circuit has no flip-flops, so it has one cycle; --lanes runs copies")
    # By position, since a port may be called `cycles`.
    inputs = [np.array([random.getrandbits(n) for _ in range(lanes)], object) for n in widths]

    def main(s: Session) -> list[Any]:
        first = next(place for place, width in enumerate(widths) if width)
        ports = [
            s.input(value, int(place != first), f"uint{width}", (lanes,)) if width else 0
            for place, (value, width) in enumerate(zip(inputs, widths, strict=True))
        ]
        return [s.reveal(one) for one in _listed(circuit(*ports, cycles=clocks))]

    found, usage = run_on(main, device, party)
    expected = _listed(circuit(*inputs, cycles=clocks))
    if not all(map(np.array_equal, found, expected)):
        raise Error("the device's outputs are not those of the circuit")
    return usage


def run_on(main: Callable[[Session], Any], device: str, party: int) -> tuple[Any, dict[str, Any]]:
    """The result of `main` at `party`, which has the device, and what the device did."""

    def counted(s: Session) -> tuple[Any, dict[str, Any]]:
        result = main(s)
        usage = zip(_COUNTS, s._engine.device_usage or (), strict=False)
        return result, {"and_gates": s.stats.and_gates, **dict(usage)}

    return run_local(counted, [{}, {}], device={party: device}, network="fast")[party]


def _listed(outputs: Any) -> list[Any]:
    return list(outputs.values()) if isinstance(outputs, dict) else [outputs]
