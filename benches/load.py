"""Fifty clients at once, of which a tenth are killed in mid-run. Every answer is checked."""

import argparse
import multiprocessing
import os
import random
import time
from multiprocessing.sharedctypes import Synchronized
from multiprocessing.synchronize import Barrier
from pathlib import Path

import numpy as np

import services

_CLIENTS, _VICTIMS, _LENGTH = 50, 5, 8
_WEIGHTS = np.arange(1, 1 + _LENGTH, dtype=np.uint32) * 123_457
_SETTINGS = {"known clients, `auto`": [], "`--anyone`, with a pool": ["--anyone", "--pool", "pool"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--queries", type=int, default=10_000)
    report(parser.parse_args().queries)


def report(queries: int = 10_000) -> None:
    """Prints a Markdown table."""
    titles = [
        "Server",
        "Queries a second",
        "Median",
        "99th percentile",
        "Memory at a fifth, and at the end",
    ]
    titles += ["Threads and descriptors, before and after"]
    print("|", " | ".join(titles), "|\n" + "|---" * len(titles) + "|")
    for title, flags in _SETTINGS.items():
        with services.site() as site:
            print("|", " | ".join([title, *_measure(site, flags, queries)]), "|", flush=True)
    print(
        f"\nA query is a dot product of {_LENGTH} 32-bit numbers. All share the machine's cores.\n"
    )


def _measure(site: services.Site, flags: list[str], queries: int) -> list[str]:
    (site.folder / "dot.py").write_text(services.DOT.format(_LENGTH))
    server = site.serve("dot=dot.py", "-i", f"x={_WEIGHTS.tolist()}", *flags)
    with site.client() as first:
        first.query("dot", site.folder / "dot.py", x=_WEIGHTS)
    time.sleep(1)
    before, context = _held(server.pid), multiprocessing.get_context("fork")
    done, start_line = context.Value("q", 0), context.Barrier(_CLIENTS + 1)
    clients = [
        context.Process(target=_ask, args=(site, n, done, queries, start_line))
        for n in range(_CLIENTS)
    ]
    for client in clients:
        client.start()
    start_line.wait()
    start, memory = time.perf_counter(), []
    for step in range(1, 11):
        services.until(lambda: done.value >= queries * step // 10 - _CLIENTS)  # noqa: B023
        memory.append(_status(server.pid, "VmRSS") * 1024 / 1e6)
        if 2 < step <= 2 + _VICTIMS:
            time.sleep(random.random() / 50)
            # A process that dies with the lock would hold up the others.
            with done.get_lock():
                clients[step].kill()
                clients[step].join()
    for client in clients:
        client.join()
    seconds = time.perf_counter() - start
    assert sorted(client.exitcode or 0 for client in clients) == [-9] * _VICTIMS + [0] * (
        _CLIENTS - _VICTIMS
    )
    time.sleep(2)
    after = _held(server.pid)
    assert after == before, (before, after)
    times = np.concatenate([np.fromfile(path) for path in site.folder.glob("times*")])
    assert len(times) >= queries
    median, slowest = 1e3 * np.percentile(times, [50, 99])
    return [
        f"{len(times) / seconds:,.0f}",
        f"{median:.0f} ms",
        f"{slowest:.0f} ms",
        f"{memory[1]:.0f} and {memory[-1]:.0f} MB",
        f"{before[0]} and {before[1]}, both times",
    ]


def _ask(
    site: services.Site, number: int, done: "Synchronized[int]", queries: int, start_line: Barrier
) -> None:
    rng = np.random.default_rng(number)
    with site.client() as client, open(site.folder / f"times{number}", "wb", buffering=0) as times:
        start_line.wait()
        while done.value < queries:
            x, start = rng.integers(0, 1 << 32, _LENGTH, np.uint32), time.perf_counter()
            assert client.query("dot", site.folder / "dot.py", x=x) == (x * _WEIGHTS).sum()
            times.write(np.float64(time.perf_counter() - start).tobytes())
            with done.get_lock():
                done.value += 1


def _held(pid: int) -> tuple[int, int]:
    """The least of some looks, as a pool opens its folder now and then."""
    looks = []
    for _ in range(9):
        looks.append((_status(pid, "Threads"), len(os.listdir(f"/proc/{pid}/fd"))))
        time.sleep(0.03)
    return min(looks)


def _status(pid: int, name: str) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(f"{name}:"))


if __name__ == "__main__":
    main()
