"""`hushgate psi` from end to end: process start, files read and written, and TLS.

Two parties are two commands with a core each. Every output is compared with the expected file.
"""

import filecmp
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np

import chart
import peers

_HEADER = "email,amount\n"
_COMMAND = [sys.executable, "-m", "hushgate", "psi", "--json", "--threads", "1", "--on", "email"]


@dataclass(frozen=True)
class Work:
    """Half of each party's keys are common to all."""

    title: str
    keys: int
    aim: str
    parties: int = 2
    sums: bool = False
    has_rival: bool = False


@dataclass(frozen=True)
class _Run:
    seconds: float
    bytes: float
    peak_bytes: float


WORKS = [
    Work("2^20 keys each", 1 << 20, "3 s, 45 MB, 600 MB; 5 times SPU's speed", has_rival=True),
    Work("10 million keys each", 10**7, "13 times the first row's time, 4 GB"),
    Work("`--sum`, 100,000 keys each", 10**5, "3 s", sums=True),
    Work("8 parties, 100,000 keys each", 10**5, "8 s", parties=8),
]


def report(passes: int, works: list[Work] = WORKS) -> None:
    """Prints a Markdown table. Bytes are all parties' together, and memory is the largest one's."""
    print("| `psi` | Time | Sent | Memory | SPU | Aim |\n" + "|---" * 6 + "|")
    for work in works:
        has_rival = work.has_rival and bool(os.environ.get(peers.SPU_VARIABLE))
        ours, theirs = [], []
        with tempfile.TemporaryDirectory() as scratch:
            total = _write_files(work, folder := Path(scratch))
            _write_group(folder)
            for number in range(passes):
                print(f"pass {number + 1} of {passes}: psi, {work.title}", file=sys.stderr)
                ours.append(_ours(work, folder, total))
                theirs += [_spu(folder)] if has_rival else []
        seconds, sent, peak = map(median, zip(*(vars(run).values() for run in ours), strict=True))
        rival = "not measured" * work.has_rival
        if theirs:
            ratio = median(spu / run.seconds for spu, run in zip(theirs, ours, strict=True))
            chart.note("psi", "SPU", seconds, median(theirs))
            rival = f"{median(theirs):.2f} s, {ratio:.1f} times ours"
        figures = f"{seconds:.2f} s | {sent / 1e6:,.1f} MB | {peak / 1e6:,.0f} MB"
        print(f"| {work.title} | {figures} | {rival} | {work.aim} |", flush=True)
    print(
        "\nOur times include the start of the processes. SPU's start once its parties have met.\n"
    )


def _write_files(work: Work, folder: Path) -> Decimal:
    """Each party's input and expected output. Returns party 0's total over the common keys."""
    random, common, total = np.random.default_rng(0), work.keys // 2, 0
    for party in range(work.parties):
        numbers = random.permutation(work.keys)
        numbers[numbers >= common] += party * work.keys
        cents = random.integers(0, 100_000, work.keys)
        total += int(cents[numbers < common].sum()) * (party == 0)
        with (
            open(folder / f"in{party}.csv", "w") as every,
            open(folder / f"expected{party}.csv", "w") as matching,
        ):
            for file in (every, matching):
                file.write(_HEADER)
            for number, amount in zip(numbers.tolist(), cents.tolist(), strict=True):
                row = f"user{number:09}@example.com,{amount // 100}.{amount % 100:02}\n"
                every.write(row)
                if number < common:
                    matching.write(row)
    return Decimal(total).scaleb(-2)


def _ours(work: Work, folder: Path, total: Decimal) -> _Run:
    def own(party: int) -> list[str]:
        return [f"in{party}.csv", *(["--sum=amount"] if work.sums else [f"-oout{party}.csv"])]

    start = time.perf_counter()
    if work.parties == 2:
        printed = _pair(own(0), own(1), folder)
    else:
        files = [word for party in range(work.parties) for word in own(party)]
        printed = _finish(_start([*files, "--local"], folder))
    seconds = time.perf_counter() - start

    lines: list[Any] = [json.loads(line, parse_float=Decimal) for line in printed.splitlines()]
    expected = {"sum": total} if work.sums else {"count": work.keys // 2}
    assert [line["result"] for line in lines] == [expected] * work.parties
    for party in range(0 if work.sums else work.parties):
        output = folder / f"out{party}.csv"
        assert filecmp.cmp(output, folder / f"expected{party}.csv", shallow=False)
        output.unlink()
    sent = sum(line["stats"]["bytes_sent"] for line in lines)
    return _Run(seconds, sent, max(line["stats"]["peak_rss_bytes"] for line in lines))


def _pair(first: list[str], second: list[str], folder: Path) -> str:
    """Both start at once, which an invite would not allow, and so they meet as a group."""
    cores = sorted(os.sched_getaffinity(0))
    with ExitStack() as cleanup:
        processes = []
        for party, own in enumerate([first, second]):
            meeting = ["--parties", "parties.toml", "--identity", f"{party}.key"]
            processes.append(_start([*own, *meeting], folder, cores[party % len(cores)]))
            cleanup.callback(processes[-1].kill)
        return "".join(map(_finish, processes))


def _write_group(folder: Path) -> None:
    members = []
    for party, port in enumerate(peers.free_ports()):
        keygen = [*_COMMAND[:3], "keygen", f"{party}.key"]
        fingerprint = subprocess.check_output(keygen, cwd=folder, text=True).strip()
        members.append(
            f'[[party]]\nname = "p{party}"\naddress = "127.0.0.1:{port}"\n'
            f'fingerprint = "{fingerprint}"\n'
        )
    (folder / "parties.toml").write_text("\n".join(members))


def _start(arguments: list[str], folder: Path, core: int | None = None) -> subprocess.Popen[str]:
    pin = None if core is None else lambda: os.sched_setaffinity(0, {core})
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [*_COMMAND, *arguments], cwd=folder, stdout=pipe, stderr=pipe, text=True, preexec_fn=pin
    )


def _finish(process: subprocess.Popen[str]) -> str:
    printed, complaints = process.communicate()
    if process.returncode:
        raise RuntimeError(f"hushgate psi: exit status {process.returncode}: {complaints}")
    return printed


def _spu(folder: Path) -> float:
    seconds = peers.run_spu_psi(folder).seconds

    def keys(name: str) -> list[str]:
        rows = (folder / name).read_text().splitlines()[1:]
        return sorted(row.partition(",")[0].strip('"') for row in rows)

    for party in range(2):
        assert keys(f"spu{party}.csv") == keys(f"expected{party}.csv")
        (folder / f"spu{party}.csv").unlink()
    return seconds
