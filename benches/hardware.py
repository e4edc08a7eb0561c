"""The cores' cycles in real runs against a CPU. They are simulated, and repeat exactly."""

import random
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import hushgate
from hushgate import Circuit
from hushgate.hw._report import run_on

_ROOT = Path(__file__).resolve().parents[1]
_AES = _ROOT.parent / "shared/data/bristol/aes_128.txt.xz"
#: Enough copies for about this many gates, so that the set-up counts for little.
_GATES = 1_000_000


@dataclass(frozen=True)
class Work:
    """A circuit for so many cycles of its own clock. The ports in `fresh` change in each."""

    name: str
    circuit: Circuit
    clocks: int = 1
    fresh: tuple[str, ...] = ()
    #: `every` for a result that comes a bit in each cycle.
    outputs: str = "last"


def report(passes: int) -> None:
    """Prints Markdown tables."""
    _table("Garbler", "sim", 0, _targets())
    _table("Garbler", "sim", 0, _fase())
    _table("Evaluator", "sim", 1, [_relu(), *_targets()])
    _table("Small evaluator", "sim-tiny", 1, [_relu(), *_targets()], gates=_GATES // 10)
    _units()
    _array()


def _design(path: str, **parameters: int) -> Circuit:
    return Circuit.from_hdl(_ROOT / path, parameters=parameters)


def _mac(bits: int) -> Circuit:
    factor, wide = f"int{bits}", f"int{2 * bits + 8}"
    return Circuit.from_function(
        lambda a, b, total: total + a.astype(wide) * b, a=factor, b=factor, total=wide
    )


def _relu() -> Work:
    def relu(theirs: Any, ours: Any, mask: Any) -> Any:
        return np.maximum(theirs + ours, 0) - mask

    circuit = Circuit.from_function(relu, theirs="int32", ours="int32", mask="int32")
    return Work("32-bit ReLU over shares", circuit)


def _targets() -> Iterator[Work]:
    yield Work("32-bit multiply-accumulate", _mac(32))
    if _AES.exists():
        yield Work("AES-128, Bristol Fashion", Circuit.load(_AES))
    wide = Circuit.from_function(lambda a, b: a.astype("uint512") * b, a="uint256", b="uint256")
    yield Work("256 x 256-bit multiplier", wide)


def _fase() -> Iterator[Work]:
    """The functions of the dissertation's table 4.2, as our own designs."""
    both, own = ("a", "b"), "benches/designs/{}.v".format
    yield Work("Mill_8_8", _design(own("serial_compare")), 8, both)
    yield Work("Add_8_1", _design(own("serial_adder"), N=8))
    yield Work("Add_8_8", _design(own("serial_adder")), 8, both, "every")
    yield Work("Hamm_32_1", _design("examples/hdl/hamming.v", N=32))
    yield Work("Hamm_32_32", _design(own("serial_hamming"), W=6), 32, both)
    yield Work("Hamm_512_512", _design(own("serial_hamming"), W=10), 512, both)
    for bits in (256, 1024):
        multiplier = _design("examples/hdl/serial_multiplier.v", N=bits)
        yield Work(f"Mult_{bits}_{2 * bits}, 64 cycles", multiplier, 64)
    for bits in (8, 16, 32):
        yield Work(f"MAC_{bits}_1", _mac(bits))
    yield Work("CORDIC_32_31", _design(own("rotation")), 31)
    yield Work("AES_128_11", _design("examples/hdl/aes.v"), 11)


def _table(core: str, device: str, party: int, works: Any, gates: int = _GATES) -> None:
    print(f"| {core} | Gates | ANDs | Lanes | Cycles a gate | One instance alone |")
    print("|---" * 6 + "|")
    for work in works:
        alone = _run(work, device, party, 1)
        lanes = min(16 * -(-gates // 16 // alone["gates"]), 16384)
        many = _run(work, device, party, lanes)
        print(
            f"| {work.name} | {alone['gates']:,} | {alone['and_gates']:,} | {lanes:,} "
            f"| {many['cycles'] / many['gates']:.2f} | {alone['cycles'] / alone['gates']:.2f} |",
            flush=True,
        )
    print()


def _run(work: Work, device: str, party: int, lanes: int) -> dict[str, Any]:
    """Party 0 has the first input port, and party 1 the others."""
    widths = work.circuit.inputs
    inputs = {
        name: _random(width, (work.clocks, lanes) if name in work.fresh else (lanes,))
        for name, width in widths.items()
    }

    def outputs(values: dict[str, Any]) -> dict[str, Any]:
        fresh = {name: values[name] for name in work.fresh}
        held = {name: value for name, value in values.items() if name not in fresh}
        return work.circuit.start().run(work.clocks, held, fresh, work.outputs)

    def main(s: hushgate.Session) -> Any:
        ports = enumerate(inputs.items())
        secret = {name: s.input(x, min(n, 1), f"uint{widths[name]}") for n, (name, x) in ports}
        return s.reveal(outputs(secret))

    found, usage = run_on(main, device, party)
    if any(not np.array_equal(found[name], x) for name, x in outputs(inputs).items()):
        sys.exit(f"{work.name}: the device's outputs are wrong")
    return usage


def _random(bits: int, shape: tuple[int, ...]) -> Any:
    values = [random.getrandbits(bits) for _ in range(int(np.prod(shape)))]
    return np.array(values, object).reshape(shape)


def _units() -> None:
    print("| AND units | Cycles a gate, 32-bit multiply-accumulate |\n|---|---|")
    for units in (1, 2, 4):
        usage = _run(Work("", _mac(32)), f"sim,units={units}", 0, 256)
        print(f"| {units} | {usage['cycles'] / usage['gates']:.2f} |", flush=True)
    print()


def _array() -> None:
    print("| Bits | Cores | ANDs a term | Cycles x cores a term |\n" + "|---" * 4 + "|")
    for bits, cores in [(8, 1), (8, 4), (16, 1), (16, 4), (32, 1), (32, 4)]:
        shapes, kind = [(64, 2048 // bits), (2048 // bits, 1)], np.dtype(f"int{bits}")
        limits, wide = np.iinfo(kind), f"int{2 * bits + 8}"
        a, b = (np.random.default_rng().integers(limits.min, limits.max, x, kind) for x in shapes)

        def main(s: hushgate.Session, a: Any = a, b: Any = b, wide: str = wide) -> Any:
            return s.reveal(s.input(a, 0).astype(wide) @ s.input(b, 1))

        found, usage = run_on(main, f"sim-mac,units={cores}", 0)
        if not np.array_equal(found, a.astype(object) @ b.astype(object)):
            sys.exit("the array's product is wrong")
        each = [usage["and_gates"] / a.size, usage["cycles"] * cores / a.size]
        print(f"| {bits} | {cores} | {each[0]:,.0f} | {each[1]:,.0f} |", flush=True)
    print()


if __name__ == "__main__":
    report(1)
