"""What `hushgate bench` runs. The data are public and seeded, so results can be checked."""

import os
import queue
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from hushgate import _core, _options
from hushgate._circuit import Circuit
from hushgate._errors import Error, InputError
from hushgate._local.supervisor import run_parties
from hushgate._session import Session
from hushgate._task import Program

# For Ferret: whether it is checked, and whether it takes emp-ot's parameters.
_TRANSFERS = {
    "cot": None,
    "ferret": (False, False),
    "ferret-malicious": (True, False),
    "ferret-emp": (False, True),
    "ferret-emp-malicious": (True, True),
}


def measure(work: str, circuit: str | None, quick: bool, insecure: bool) -> dict[str, Any]:
    """The `count` of gates or transfers, their `seconds`, and any other cost."""
    if work == "garble" or work in _TRANSFERS:
        count, seconds = _garble(quick) if work == "garble" else _transfer(_TRANSFERS[work], quick)
        return {"count": count, "seconds": seconds}
    programs: dict[str, Callable[[], Program]] = {
        "matmul": partial(_matmul, 6 if quick else 40),
        "float32": partial(_floats, np.add, np.float32, 100 if quick else 100_000),
        "float64": partial(_floats, np.multiply, np.float64, 100 if quick else 100_000),
        "sort": partial(_sort, 128 if quick else 4096),
        "chain": partial(_chain, circuit or "", 20 if quick else 2000),
        "malicious": partial(_side_by_side, circuit or "", 2 if quick else 500),
    }
    tasks = [partial(_on_own_core, party, programs[work]) for party in range(2)]
    protocol = "malicious" if work == "malicious" else "yao"
    outcomes = run_parties(tasks, {"protocol": protocol, "threads": 1}, insecure)
    stats = outcomes[0].stats
    return {
        "count": stats.and_gates,
        "seconds": max(outcome.stats.seconds for outcome in outcomes),
        "bytes": stats.bytes_sent + stats.bytes_received,
        "peak_rss_bytes": max(outcome.stats.peak_rss_bytes or 0 for outcome in outcomes) or None,
    }


def _on_own_core(party: int, work: Callable[[], Any]) -> Any:
    if hasattr(os, "sched_setaffinity") and len(cores := sorted(os.sched_getaffinity(0))) > 1:
        os.sched_setaffinity(0, {cores[party]})
    return work()


def _check(got: Any, expected: Any) -> None:
    if not np.array_equal(got, expected):
        raise Error("the benchmark's result is wrong")


def _matmul(side: int) -> Program:
    data = np.random.default_rng(0).integers(0, 1 << 64, (2, side, side), np.uint64)

    def program(s: Session) -> None:
        a, b = (s.input(data[party], party, np.uint64, (side, side)) for party in range(2))
        _check(s.reveal(a @ b), data[0] @ data[1])

    return program


def _floats(operation: np.ufunc, dtype: Any, count: int) -> Program:
    data = np.random.default_rng(0).normal(size=(2, count)).astype(dtype)

    def program(s: Session) -> None:
        a, b = (s.input(data[party], party, dtype, count) for party in range(2))
        _check(s.reveal(operation(a, b)), operation(*data))

    return program


def _sort(count: int) -> Program:
    data = np.random.default_rng(0).integers(-1 << 31, 1 << 31, (2, count // 2), np.int32)

    def program(s: Session) -> None:
        halves = [s.input(data[party], party, np.int32, count // 2) for party in range(2)]
        _check(s.reveal(np.sort(np.concatenate(halves))), np.sort(data, axis=None))

    return program


def _cipher(path: str) -> tuple[Circuit, list[int]]:
    circuit = Circuit.load(path)
    widths = list(circuit.inputs.values())
    if len(widths) != 2 or min(widths) == 0 or list(circuit.outputs.values()) != widths[1:]:
        raise InputError(f"{path} needs two inputs, and one output as wide as the second")
    return circuit, widths


def _side_by_side(path: str, count: int) -> Program:
    circuit, widths = _cipher(path)
    random = np.random.default_rng(0)
    data = [
        [int.from_bytes(random.bytes(n), "little") % (1 << n) for _ in range(count)] for n in widths
    ]
    expected = circuit(*data)

    def program(s: Session) -> None:
        keys, texts = (s.input(data[p], p, f"uint{widths[p]}", count) for p in range(2))
        _check(s.reveal(circuit(keys, texts)), expected)

    return program


def _chain(path: str, links: int) -> Program:
    circuit, widths = _cipher(path)
    data = [int.from_bytes(np.random.default_rng(n).bytes(n), "little") % (1 << n) for n in widths]

    def chained(key: Any, state: Any) -> Any:
        for _ in range(links):
            state = circuit(key, state)
        return state

    def program(s: Session) -> None:
        secrets = [s.input(data[party], party, f"uint{widths[party]}", ()) for party in range(2)]
        _check(s.reveal(chained(*secrets)), chained(*data))

    return program


def _garble(quick: bool) -> tuple[int, float]:
    return _core.garble(_options.check({}), 1 if quick else 64)


def _transfer(ferret: tuple[bool, bool] | None, quick: bool) -> tuple[int, float]:
    options, batches = _options.check({"wait": 10}), 4 if quick else 2048
    address: queue.SimpleQueue[str] = queue.SimpleQueue()
    sides = [
        lambda: _core.transfer_as_sender(options, ferret, batches, address.put),
        lambda: _core.transfer_as_receiver(options, ferret, batches, address.get(timeout=10)),
    ]
    with ThreadPoolExecutor(2) as pool:
        result: tuple[int, float] = max(pool.map(_on_own_core, range(2), sides))
    return result
