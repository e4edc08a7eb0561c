"""What early tables and an embassy gain over a slow link. Each side has one core.

A time runs from an input in the client's memory to its checked answer. Links are emulated once the
two ends have met, so a direct query and an owner's job both leave out TLS's round trips.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import inference
import services
from hushgate import nn, serve
from hushgate._cli.psi import party
from hushgate._cli.psi.request import Reading

_FAR, _NEAR = "200mbit,40ms", "10gbit,0.6ms"
#: The terms of a dot product that has just over a million ANDs.
_LENGTH = 1700
_VARIANTS = 100_000


@dataclass(frozen=True)
class _Work:
    title: str
    name: str
    subject: Any
    inputs: dict[str, Any]
    is_right: Callable[[Any], bool]
    aim: str


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--passes", type=int, default=5)
    parser.add_argument("--models", type=Path, help="a folder that keeps the compiled models")
    arguments = parser.parse_args()
    report(arguments.passes, arguments.models)


def report(passes: int, models: Path | None = None) -> None:
    """Prints two Markdown tables."""
    cores = os.sched_getaffinity(0)
    try:
        services.pin(1)
        _early_tables(passes)
        with tempfile.TemporaryDirectory() as scratch:
            _embassy(passes, models or Path(scratch))
    finally:
        os.sched_setaffinity(0, cores)


def _early_tables(passes: int) -> None:
    own, x = np.random.default_rng(0).integers(0, 1 << 32, (2, _LENGTH), np.uint32)
    times: dict[bool, list[float]] = {False: [], True: []}
    with services.site() as site:
        (site.folder / "dot.py").write_text(services.DOT.format(_LENGTH))
        np.save(site.folder / "own.npy", own)
        site.serve("dot=dot.py", "-i", "x=@own.npy", "--protocol", "yao", core=0)
        with site.client(link=_FAR) as client:
            client.query("dot", site.folder / "dot.py", x=x)
            for is_early in [False, True] * passes:
                assert not is_early or client.prepare("dot")
                start = time.perf_counter()
                assert client.query("dot", site.folder / "dot.py", x=x) == (own * x).sum()
                times[is_early].append(time.perf_counter() - start)
    late, early = median(times[False]), median(times[True])
    print(
        f"| `yao` at {_FAR} | Without | With its tables fetched ahead | Gain | Aim |\n"
        + "|---" * 5
        + "|"
    )
    title = f"A dot product of {client.stats.and_gates:,} ANDs, in an open session"
    print(f"| {title} | {late:.2f} s | {early:.2f} s | {late / early:.1f} | 5 |\n", flush=True)


def _embassy(passes: int, models: Path) -> None:
    path, x = inference._compiled("resnet32", None, models)
    logits = nn.Model.load(path).simulate(x)
    titles = [
        "Work",
        "Directly",
        "In an open session",
        "Through the embassy",
        "Gain",
        "On portable kernels",
    ]
    titles += ["Over the slow link: directly, and to the embassy", "Aim"]
    print("|", " | ".join(titles), "|\n" + "|---" * len(titles) + "|")
    with services.site() as site:
        for name, first in [("ours.vcf", 0), ("mine.vcf", _VARIANTS // 2)]:
            rows = (
                f"1\t{1 + 7 * at}\t.\tA\tC\t.\t.\t.\n" for at in range(first, first + _VARIANTS)
            )
            head = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
            (site.folder / name).write_text(head + "".join(rows))
        keys, common = (
            party.read(str(site.folder / "mine.vcf"), Reading()).keys,
            np.arange(_VARIANTS // 2),
        )
        works = [
            _Work(
                "ResNet-32",
                "net",
                x,
                {"output": "logits"},
                lambda got: np.array_equal(got, logits),
                "3",
            ),
            _Work(
                f"Matching {_VARIANTS:,} variants",
                "dna",
                keys,
                {},
                lambda got: np.array_equal(got["rows"], common),
                "1",
            ),
        ]
        site.serve(
            f"net={path.resolve()}", "dna=ours.vcf", "--logits", "net", "--pool", "pool", core=0
        )
        for work in works:
            cold, warm, direct_bytes = map(
                median, zip(*(_directly(site, work) for _ in range(passes)), strict=True)
            )
            (fast, sent), (slow, _) = (
                _through(site, work, passes, kernel) for kernel in ("", "portable")
            )
            cells = [work.title, f"{cold:.2f} s", f"{warm:.2f} s", f"{fast:.2f} s"]
            cells += [
                f"{cold / fast:.1f}, and {warm / fast:.1f}",
                f"{slow:.2f} s, {cold / slow:.1f}",
            ]
            cells += [f"{direct_bytes / 1e3:,.0f} and {sent / 1e3:,.0f} kB", work.aim]
            print("|", " | ".join(cells), "|", flush=True)
    print()


def _directly(site: services.Site, work: _Work) -> tuple[float, float, float]:
    """The times of a connection's first query and of its second, and the bytes of the first."""
    figures = []
    with site.client(link=_FAR) as client:
        for _ in range(2):
            start = time.perf_counter()
            assert work.is_right(client.query(work.name, work.subject, **work.inputs))
            figures.append(
                (time.perf_counter() - start, client.stats.bytes_sent + client.stats.bytes_received)
            )
    return figures[0][0], figures[1][0], figures[0][1]


def _through(site: services.Site, work: _Work, passes: int, kernel: str) -> tuple[float, int]:
    """The time with the owner's call, and the bytes between the two."""
    embassy, times = site.run_embassy("--link", _NEAR, core=1, HUSHGATE_KERNEL=kernel), []
    with site.owner() as watcher:
        # The first job tells the embassy what to prepare for.
        for _ in range(1 + passes):
            services.until(lambda: watcher.status()["stocked"])
            start = time.perf_counter()
            with site.owner(link=_FAR) as owner:
                assert work.is_right(_job(owner, work))
                times.append(time.perf_counter() - start)
                assert owner._line is not None
                traffic = sum(owner._line.traffic())
    services.end(embassy)
    return median(times[1:]), traffic


def _job(owner: serve.Embassy, work: _Work) -> Any:
    return owner.fetch(owner.submit(work.name, work.subject, **work.inputs))


if __name__ == "__main__":
    main()
