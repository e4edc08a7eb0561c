"""What `auto` gains by mixing protocols: beside SPU, and beside each single protocol.

Each party has one core. Times and bytes include the set-up, and bytes are both directions together.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from statistics import median
from typing import Any

import numpy as np

import chart
import peers
import protocols
from hushgate import Session
from mixed_works import FRACTION, WORKS

_LINK = "200mbit,40ms"
# The sizes at which `yao` and `gmw` take seconds and not minutes, on loopback and on that link.
_SMALLER = {
    "matmul": (40, 12),
    "matvec": (500, 150),
    "relu": (200_000, 50_000),
    "median": (100_000, 100_000),
    "logistic": (100, 16),
}
# SPU sorts for a median, and already takes seconds for this many.
_SPU_SIZES = {"median": 1000}


@dataclass(frozen=True)
class _Run:
    seconds: float
    bytes: float
    and_gates: float = 0

    def __str__(self) -> str:
        return f"{self.seconds:.2f} s, {self.bytes / 1e6:,.1f} MB"


def report(passes: int) -> None:
    """Prints a Markdown table of each work at its full size."""
    print('| Work | `auto` | With `network="slow"` | SPU | Measured | Aim |\n' + "|---" * 6 + "|")
    for name, work in WORKS.items():
        size = _SPU_SIZES.get(name, work.size)
        contenders = {
            "auto": partial(_ours, name, work.size),
            "slow": partial(_ours, name, work.size, network="slow"),
        }
        if name == "matmul":
            contenders["yao"] = partial(_ours, name, work.size, protocol="yao")
        if os.environ.get(peers.SPU_VARIABLE):
            contenders |= {kind: partial(_spu, name, size, kind) for kind in peers.SPU_TRANSFERS}
        runs = _medians(contenders, passes)
        of_spu = [runs[kind] for kind in peers.SPU_TRANSFERS if kind in runs]
        fastest = min(of_spu, key=lambda run: run.seconds, default=None)
        spu = str(fastest or "not measured")
        if (
            fastest
            and (leanest := min(of_spu, key=lambda run: run.bytes)).bytes < 0.9 * fastest.bytes
        ):
            spu += f"; or {leanest}"
        if fastest and name == "logistic":
            chart.note(name, "SPU", runs["auto"].seconds, fastest.seconds)
        spu += f", for only {size:,}" * (fastest is not None and size != work.size)
        verdict = _verdict(name, runs, fastest)
        _print_row(work.title.format(work.size), runs["auto"], runs["slow"], spu, *verdict)
    print("\nReLU's bytes leave out the reveal. SPU's figures always do.")
    if not os.environ.get(peers.SPU_VARIABLE):
        print(f"SPU is not measured: set {peers.SPU_VARIABLE} to a Python that has `spu` 0.9.5.")
    print()


def report_choices(passes: int) -> None:
    """Prints a Markdown table of `auto` beside the protocols that it chooses among."""
    print(
        "| Work | Link | `auto` | `yao` | `gmw` | `auto` over the best | Aim |\n" + "|---" * 7 + "|"
    )
    for name, work in WORKS.items():
        for size, link in zip(_SMALLER[name], (None, _LINK), strict=True):
            contenders = {
                protocol: partial(_ours, name, size, protocol=protocol, link=link)
                for protocol in ("auto", "yao", "gmw")
            }
            seconds = [run.seconds for run in _medians(contenders, (passes + 1) // 2).values()]
            title = work.title.format(size) + " (scaled down)" * (size != work.size)
            times, ratio = (f"{one:.2f} s" for one in seconds), seconds[0] / min(seconds[1:])
            _print_row(title, link or "loopback", *times, f"{ratio:.2f}", "At most 1.2")
    print("\nA work is scaled down where a single protocol would take minutes, or gigabytes.\n")


def _verdict(name: str, runs: dict[str, _Run], spu: _Run | None) -> tuple[str, str]:
    """The figure that a work's aim is about, and that aim."""
    auto, slow = runs["auto"], runs["slow"]
    if name == "matmul":
        gain = f"{runs['yao'].seconds / auto.seconds:.0f} times `yao`'s speed ({runs['yao']})"
        return gain, "30 times; 30 MB, and 5 MB if slow"
    if name == "matvec":
        return f"{slow.bytes / 1e6:.1f} MB if slow", "5 MB"
    if name == "relu":
        return f"{slow.bytes / WORKS[name].size:.1f} bytes each if slow", "80 bytes"
    if name == "median":
        return f"{auto.and_gates:,.0f} ANDs", "3 s; 10 million"
    return f"{spu.seconds / auto.seconds:.1f} times SPU's speed" if spu else "", "3 times"


def _print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def _medians(contenders: "dict[str, partial[_Run]]", passes: int) -> dict[str, _Run]:
    """Each pass runs every contender in turn, because a machine's speed drifts."""
    runs: dict[str, list[_Run]] = {name: [] for name in contenders}
    for number in range(passes):
        for name, contender in contenders.items():
            print(f"pass {number + 1} of {passes}: {contender.args[0]}, {name}", file=sys.stderr)
            runs[name].append(contender())
    return {
        name: _Run(*map(median, zip(*(vars(run).values() for run in own), strict=True)))
        for name, own in runs.items()
    }


def _spu(name: str, size: int, transfers: str) -> _Run:
    measured = peers.run_spu(name, size, transfers)
    return _Run(measured.seconds, measured.count)


def _ours(name: str, size: int, **options: str | None) -> _Run:
    arrays, expected = WORKS[name].case(size)
    program = partial(_program, WORKS[name].function, arrays, name == "relu")
    results = [party.result for party in protocols.run_pinned(program, options)]
    for got, _ in results:
        np.testing.assert_array_equal(got, expected, strict=True)
    return _Run(*map(max, zip(*(figures for _, figures in results), strict=True)))


def _program(
    function: Callable[..., object], arrays: list[Any], spares_reveal: bool, s: Session
) -> tuple[object, tuple[float, int, int]]:
    def brought_in(place: int, array: Any) -> object:
        dtype = f"fixed32.{FRACTION}" if array.dtype.kind == "f" else array.dtype
        return s.input(array, place % 2, dtype, array.shape)

    def traffic() -> int:
        return int(s.stats.bytes_sent + s.stats.bytes_received)

    result = function(np, *(brought_in(*item) for item in enumerate(arrays)))
    got, stats, sent = s.reveal(result), s.stats, traffic()
    if spares_reveal:
        # A second reveal costs what the first one did.
        s.reveal(result)
        sent -= traffic() - sent
    return got, (stats.seconds, sent, stats.and_gates)
