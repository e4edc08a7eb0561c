"""Measures Hushgate beside its peers and this machine's ceilings, and prints Markdown tables.

A machine's speed drifts, so each pass runs every contender in turn, and a ratio is the median of
the passes' ratios. `peers.py` says how to name installed peers; what is missing is left out.
A run that has every peer also redraws the README's chart.
"""

import argparse
import json
import lzma
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from statistics import median

import ahead
import apps
import chart
import cluster
import crashes
import hardware
import inference
import learning
import limits
import load
import matching
import mixed
import peers
import protocols
import psi
import quantisation
import small
import training
from peers import Measurement

ROOT = Path(__file__).resolve().parents[1]
SHARED = ROOT.parent / "shared"
# Half-gates: four AES blocks and 32 bytes for each AND.
_CEILINGS = {"AES": ("aes_blocks_per_second", 4), "loopback": ("loopback_bytes_per_second", 32)}
_PRODUCT = "Our 40x40 product"


@dataclass(frozen=True)
class Row:
    """Our work, and each rival's name with the least ratio that we aim for."""

    title: str
    arguments: tuple[str, ...]
    peer_work: str
    rivals: dict[str, float]
    by_time: bool = False


ROWS = {
    "matmul": Row(
        "40x40 product of 64-bit matrices, TLS",
        ("matmul",),
        "matmul",
        {"EMP": 6, "TinyGarble2": 4},
        by_time=True,
    ),
    "rate": Row(
        "The same, in gates a second",
        ("matmul",),
        "matmul",
        {"EMP": 3, "TinyGarble2": 2, "loopback": 0.65},
    ),
    "insecure": Row(
        "The same, `--insecure`", ("matmul", "--insecure"), "matmul", {"loopback": 0.75}
    ),
    "float32": Row("100,000 `float32` sums, TLS", ("float32",), "", {_PRODUCT: 0.7}),
    "float64": Row("100,000 `float64` products, TLS", ("float64",), "", {_PRODUCT: 0.7}),
    "sort": Row("Sort 4,096 32-bit values, TLS", ("sort",), "sort", {"EMP": 2.5}, by_time=True),
    "chain": Row("Chain of 2,000 AES circuits, TLS", ("chain",), "aes-chain", {"EMP": 2}, True),
    "malicious": Row(
        "`malicious`, 500 AES circuits, TLS", ("malicious",), "aes-batch", {"emp-ag2pc": 4}
    ),
    "garble": Row("Garbling alone", ("garble",), "garble", {"EMP": 5, "AES": 1 / 3}),
    "cot": Row("Correlated OTs, k = 4", ("cot",), "cot", {"emp-ot": 1.5}),
    **{
        work: Row(f"Ferret, {title}", (work,), work.replace("-emp", ""), {"emp-ot": 1})
        for work, title in [
            ("ferret-emp", "emp-ot's largest set"),
            ("ferret-emp-malicious", "emp-ot's largest set, checked"),
            ("ferret", "our stronger set"),
            ("ferret-malicious", "our stronger set, checked"),
        ]
    },
}
REPORTS: dict[str, Callable[..., None]] = {
    "small": small.report,
    "protocols": protocols.report,
    "mixed": mixed.report,
    "choices": mixed.report_choices,
    "apps": apps.report,
    "matching": matching.report,
    "learning": learning.report,
    "inference": inference.report,
    "hardware": hardware.report,
    "psi": psi.report,
    "load": lambda passes: load.report(),
    "crashes": lambda passes: crashes.report(),
    "ahead": ahead.report,
    "quantisation": quantisation.report,
    "training": training.report,
    "limits": lambda passes: limits.report(),
    "cluster": lambda passes: cluster.report(),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("works", nargs="*", metavar="|".join([*ROWS, *REPORTS]))
    parser.add_argument("--passes", type=int, default=5)
    parser.add_argument("--aes", type=Path, default=SHARED / "data/bristol/aes_128.txt.xz")
    parser.add_argument("--limits", type=Path, default=SHARED / "tools/limits.c")
    parser.add_argument("--build", type=Path, help="where the compiled drivers go")
    inference.add_flags(parser)
    arguments = parser.parse_args()
    settings = {
        "inference": inference.settings_of(parser, arguments),
        "ahead": {"models": arguments.models},
    }
    works = arguments.works or [*ROWS, *REPORTS]
    if unknown := set(works) - {*ROWS, *REPORTS}:
        parser.error(f"there is no work {unknown.pop()}")
    peers.isolate()

    with tempfile.TemporaryDirectory() as scratch:
        build = arguments.build or Path(scratch)
        aes = _unpacked(arguments.aes, Path(scratch))
        rivals, notes = peers.drivers(build, aes)
        rivals |= _ceilings(arguments.limits, build, notes)
        rivals[_PRODUCT, ""] = lambda: _ours("matmul")[0]
        if aes is None:
            notes.append("AES is not measured: give --aes, Bristol Fashion's aes_128.txt.")
        rows = {
            work: row
            for work, row in ROWS.items()
            if work in works and (aes or not row.peer_work.startswith("aes-"))
        }
        _compare(rows, rivals, aes, arguments.passes)
    for work in REPORTS:
        if work in works:
            REPORTS[work](arguments.passes, **settings.get(work, {}))
    print(*notes, chart.redraw(), sep="\n")


def _unpacked(path: Path, folder: Path) -> Path | None:
    if path.suffix != ".xz" or not path.exists():
        return path if path.exists() else None
    plain = folder / path.stem
    plain.write_bytes(lzma.decompress(path.read_bytes()))
    return plain


def _ceilings(
    source: Path, build: Path, notes: list[str]
) -> dict[tuple[str, str], Callable[[], Measurement]]:
    if not source.exists():
        notes.append("The ceilings are not measured: give --limits, the source of their probe.")
        return {}
    program = build / "limits"
    subprocess.run(["cc", "-O2", "-march=native", source, "-o", program], check=True)

    def measure(key: str, each: int) -> Measurement:
        return Measurement(1, json.loads(subprocess.check_output([program]))[key] / each)

    return {
        ("loopback", "matmul"): partial(measure, *_CEILINGS["loopback"]),
        ("AES", "garble"): partial(measure, *_CEILINGS["AES"]),
    }


def _ours(*arguments: str) -> tuple[Measurement, str]:
    command = [sys.executable, "-m", "hushgate", "bench", "--json", *arguments]
    figures = json.loads(subprocess.check_output(command))
    return Measurement(figures["seconds"], figures["count"]), figures["kernel"]


def _compare(
    rows: dict[str, Row],
    rivals: dict[tuple[str, str], Callable[[], Measurement]],
    aes: Path | None,
    passes: int,
) -> None:
    runs: dict[tuple[str, str], list[Measurement]] = defaultdict(list)
    kernel = ""
    for number in range(passes):
        # Rows that show one run in two ways share it.
        ours, theirs_once = cache(_ours), cache(lambda rival: rival())
        for row in rows.values():
            print(f"pass {number + 1} of {passes}: {row.title}", file=sys.stderr)
            measured, kernel = ours(*row.arguments, *[f"--circuit={aes}"] * bool(aes))
            runs[row.title, ""].append(measured)
            for name in row.rivals:
                if rival := rivals.get((name, row.peer_work)):
                    runs[row.title, name].append(theirs_once(rival))
    if not rows:
        return
    print(f"Kernel {kernel}; medians of {passes} passes.\n")
    print("| Work | Hushgate | Beside | Its figure | Ratio (range) | Aim |\n" + "|---" * 6 + "|")
    for work, row in rows.items():
        own = runs[row.title, ""]
        for name, aim in row.rivals.items():
            theirs = runs[row.title, name]
            cells = [row.title, _figure(row, own), name + " ceiling" * (name in _CEILINGS)]
            if ratios := [
                _speed(row, a) / _speed(row, b) for a, b in zip(own, theirs, strict=False)
            ]:
                spread = f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"
                cells += [_figure(row, theirs), spread]
                chart.note(work, name, *(median(r.seconds for r in side) for side in (own, theirs)))
            print(
                "|", " | ".join([*cells, *["not measured"] * (5 - len(cells)), f"{aim:.3g}"]), "|"
            )
    print()


def _speed(row: Row, run: Measurement) -> float:
    return (1 if row.by_time else run.count) / run.seconds


def _figure(row: Row, runs: list[Measurement]) -> str:
    speed = median(_speed(row, run) for run in runs)
    return f"{1 / speed:.3f} s" if row.by_time else f"{speed / 1e6:.1f} M/s"


if __name__ == "__main__":
    main()
