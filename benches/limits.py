"""How each main job grows: a party's CPU time and peak memory at one size, and at ten times that.

    python benches/limits.py [JOB]...

Every run's result is checked. A process's start counts in the memory, but not in the time.
"""

import resource
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import hushgate
from hushgate import Circuit, Session, apps
from mixed_works import WORKS


class Job(NamedTuple):
    """`program(size, session)` does ten times the work at the second size."""

    program: Callable[[int, Session], None]
    sizes: tuple[int, int]
    protocol: str = "auto"
    #: `None` if the size counts the parties.
    parties: int | None = 2


def report(names: Sequence[str] = ()) -> None:
    """Prints a Markdown table."""
    print("| Job | Sizes | CPU time | Growth | Peak memory |\n" + "|---" * 5 + "|")
    for name in names or JOBS:
        job = JOBS[name]
        (seconds, peak), (more_seconds, more_peak) = (_measure(job, size) for size in job.sizes)
        print(
            f"| {name} | {job.sizes[0]:,}; {job.sizes[1]:,} "
            f"| {seconds:.2f} s; {more_seconds:.2f} s | {more_seconds / seconds:.1f} "
            f"| {peak:.0f} MB; {more_peak:.0f} MB |",
            flush=True,
        )


def _measure(job: Job, size: int) -> tuple[float, float]:
    """The greatest of the parties' seconds, and of their megabytes."""

    def measured(s: Session) -> tuple[float, float]:
        start = time.process_time()
        job.program(size, s)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
        return time.process_time() - start, peak / (1e6 if sys.platform == "darwin" else 1e3)

    options: dict[str, Any] = {"protocol": job.protocol, "network": "fast", "timeout": 600}
    figures = hushgate.run_local(measured, [{}] * (job.parties or size), threads=1, **options)
    return max(seconds for seconds, _ in figures), max(peak for _, peak in figures)


def _numbers(*shape: int) -> Any:
    return np.random.default_rng(0).integers(-(10**6), 10**6, shape, np.int32)


def _work(name: str, size: int, s: Session) -> None:
    arrays, expected = WORKS[name].case(size)
    types = ["fixed32.16" if x.dtype.kind == "f" else x.dtype for x in arrays]
    secrets = [s.input(x, i % 2, types[i], x.shape) for i, x in enumerate(arrays)]
    assert np.array_equal(s.reveal(WORKS[name].function(np, *secrets)), expected)


def _like_numpy(function: Callable[[Any], Any], size: int, s: Session) -> None:
    clear = _numbers(s.parties, size)
    secret: Any = np.stack([s.input(x, party, "int32", size) for party, x in enumerate(clear)])
    assert np.array_equal(s.reveal(function(secret)), function(clear))


def _chain(x: Any) -> Any:
    total = x[0, :1]
    for place in range(x.shape[1]):
        total = total + x[1, place] ^ total
    return total


def _writes(x: Any) -> Any:
    x = x.copy()
    for place in range(1, x.shape[1]):
        x[0, place] = x[0, place - 1] ^ x[1, place]
    return x


def _group(size: int, s: Session) -> None:
    _like_numpy(lambda x: x.max(0), 100, s)


def _calls(size: int, s: Session) -> None:
    circuit = Circuit.from_function(lambda a, b: a * b, a="uint16", b="uint16")
    clear = _numbers(2, size).astype(np.uint16)
    secrets = [s.input(x, party, "uint16", size) for party, x in enumerate(clear)]
    assert np.array_equal(s.reveal(circuit(*secrets)), clear.prod(0, np.uint16))


def _join(size: int, s: Session) -> None:
    keys = np.arange(size) + s.party * size // 2
    table = apps.join(s, keys, keys.astype(np.uint32))
    assert s.reveal(table["values"][0].sum()) == sum(range(size // 2, size))


def _total(size: int, s: Session) -> None:
    keys = np.arange(size) + s.party * size // 2
    assert apps.psi(s, keys, sum=bool(s.party) or keys) == {"sum": sum(range(size // 2, size))}


def _knn(size: int, s: Session) -> None:
    query, points = np.split(_numbers(size + 1, 2), [1])
    nearest = np.argsort(abs(points - query).sum(1), stable=True)[:8].tolist()
    assert apps.knn(s, query[0], points, k=8) == ({"indices": nearest} if s.party else None)


def _ridge(rows: int, columns: int, s: Session) -> None:
    x, weights = np.random.default_rng(s.party).normal(size=(rows, columns)), _numbers(columns)
    table = {f"x{i}": column for i, column in enumerate(x.T)} | {"y": x @ weights}
    assert np.allclose([*apps.ridge(s, table, "y", 0)["coefficients"].values()], weights)


def _portfolio(size: int, s: Session) -> None:
    factors, weights = _numbers(size, 5) / 1e6, _numbers(size) / 1e6
    told = apps.portfolio(s, None if s.party else factors @ factors.T, weights)
    assert told is None or np.isclose(told["risk"], np.square(weights @ factors).sum())


def _recommend(users: int, items: int, s: Session) -> None:
    rng = np.random.default_rng(s.party)
    seen = [rng.choice(items, 20, replace=False).tolist() for _ in range(users)]
    ratings = [(user, item, item % 5) for user, own in enumerate(seen) for item in own]
    lists = apps.recommend(s, ratings, range(items))["recommendations"]
    assert all(len(set(lists[user]) - set(own)) == 10 for user, own in enumerate(seen))


JOBS = {
    "matmul, yao": Job(partial(_work, "matmul"), (19, 41), "yao"),
    "matmul, malicious": Job(partial(_work, "matmul"), (6, 13), "malicious"),
    "matmul, gmw": Job(partial(_work, "matmul"), (13, 28), "gmw"),
    "matmul, bmr": Job(partial(_work, "matmul"), (6, 13), "bmr"),
    "matmul": Job(partial(_work, "matmul"), (40, 86)),
    "matvec": Job(partial(_work, "matvec"), (1000, 3162)),
    "relu": Job(partial(_work, "relu"), (300_000, 3_000_000)),
    "median": Job(partial(_work, "median"), (100_000, 1_000_000)),
    "logistic": Job(partial(_work, "logistic"), (10_000, 100_000)),
    "sort, yao": Job(partial(_like_numpy, lambda x: np.sort(x, None)), (2048, 20_480), "yao"),
    "dependent steps, yao": Job(partial(_like_numpy, _chain), (3000, 30_000), "yao"),
    "dependent steps": Job(partial(_like_numpy, _chain), (3000, 30_000)),
    "single writes": Job(partial(_like_numpy, _writes), (1000, 10_000)),
    "netlist": Job(_calls, (10_000, 100_000)),
    "parties": Job(_group, (4, 32), parties=None),
    "join": Job(_join, (10_000, 100_000)),
    "psi --sum": Job(_total, (100_000, 1_000_000)),
    "knn": Job(_knn, (10_000, 100_000)),
    "ridge, rows": Job(lambda size, s: _ridge(size, 11, s), (100_000, 1_000_000)),
    "ridge, columns": Job(partial(_ridge, 1000), (20, 43)),
    "portfolio": Job(_portfolio, (500, 1581)),
    "recommend, users": Job(lambda size, s: _recommend(size, 100, s), (100, 1000)),
    "recommend, items": Job(partial(_recommend, 50), (100, 1000)),
}

if __name__ == "__main__":
    report(sys.argv[1:])
