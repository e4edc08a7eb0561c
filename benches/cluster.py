"""Set intersection between two Dask clusters in two network namespaces. It needs Linux and root.

    python benches/cluster.py [--keys N] [--workers N] [PASS]...

Each party has a namespace, with `dask scheduler`, its workers and `hushgate cluster psi`. Dask
listens on the namespace's loopback, which the peer cannot reach, and a veth pair joins the two.
Half of each party's keys are common. Every output is compared with the expected file.
"""

import argparse
import filecmp
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

_PASSES = {"rows": "Rows", "killed": "Rows, with a worker killed", "count": "`--count`"}
_HOSTS = ("192.0.2.1", "192.0.2.2")
_SCHEDULER, _LINK = "tcp://127.0.0.1:8786", "veth"
_QUIET = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
_ROW = b"user0000000000@example.com\n"
_PIECE = 1 << 20
_KEYS = 20_000_000

Process = subprocess.Popen[str]


@dataclass
class _Party:
    namespace: str
    scheduler: Process
    workers: list[Process]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("passes", nargs="*", help=f"any of {', '.join(_PASSES)}; by default all")
    parser.add_argument("--keys", type=int, default=_KEYS, help="of each party")
    parser.add_argument("--workers", type=int, default=2, help="of each party")
    given = parser.parse_args()
    if not set(given.passes) <= set(_PASSES) or given.workers < 2:
        parser.error(f"the passes are {', '.join(_PASSES)}, and a party needs two workers or more")
    report(given.passes or list(_PASSES), given.keys, given.workers)


def report(passes: Sequence[str] = tuple(_PASSES), keys: int = _KEYS, workers: int = 2) -> None:
    """Prints a Markdown table."""
    if sys.platform != "linux" or os.geteuid():
        print("Clusters are not measured: making network namespaces needs Linux and root.\n")
        return
    titles = ["Time", "Sent", "Attempts lost", "Largest worker", "Driver", "Scheduler"]
    titles += ["CPU: workers", "Driver", "Scheduler"]
    print(f"| {keys:,} keys each | {' | '.join(titles)} |\n" + "|---" * 10 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        _write_files(Path(scratch), keys)
        for name in passes:
            with _clusters(Path(scratch), workers) as parties:
                figures = _measure(name, parties, Path(scratch), keys)
            print(f"| {_PASSES[name]} | {' | '.join(figures)} |", flush=True)
    print("\nMemory is the peak of either party's, and CPU time is the mean of the two parties'.")


def _write_files(folder: Path, keys: int) -> None:
    def rows(numbers: Any) -> bytes:
        text = np.tile(np.frombuffer(_ROW, np.uint8), (len(numbers), 1))
        for place in range(10):
            text[:, 13 - place] += (numbers // 10**place % 10).astype(np.uint8)
        return text.tobytes()

    for party in range(2):
        numbers = np.random.default_rng(party).permutation(keys)
        numbers[numbers >= keys // 2] += party * keys
        for name, chosen in ("in", numbers), ("expected", numbers[numbers < keys // 2]):
            with open(folder / f"{name}{party}.csv", "wb") as file:
                file.write(b"email\n")
                for start in range(0, len(chosen), _PIECE):
                    file.write(rows(chosen[start : start + _PIECE]))


@contextmanager
def _clusters(folder: Path, workers: int) -> Iterator[list[_Party]]:
    def ip(command: str) -> None:
        subprocess.run(["ip", *command.split()], check=True)

    with ExitStack() as cleanup:
        log = cleanup.enter_context(open(folder / "dask.log", "w"))

        def dask(namespace: str, *arguments: str) -> Process:
            process = _start(namespace, folder, ["dask", *arguments, *_QUIET], stderr=log)
            cleanup.callback(_stop, process)
            return process

        names = [f"hushgate-{os.getpid()}-{party}" for party in range(2)]
        for name in names:
            ip(f"netns add {name}")
            cleanup.callback(ip, f"netns delete {name}")
        ip(f"link add name {_LINK} netns {names[0]} type veth peer name {_LINK} netns {names[1]}")
        parties = []
        for name, host in zip(names, _HOSTS, strict=True):
            ip(f"-n {name} address add {host}/30 dev {_LINK}")
            ip(f"-n {name} link set dev {_LINK} up")
            ip(f"-n {name} link set dev lo up")
            worker = ["worker", _SCHEDULER, "--nthreads=1", "--no-nanny", "--memory-limit=1GB"]
            parties.append(
                _Party(name, dask(name, "scheduler"), [dask(name, *worker) for _ in range(workers)])
            )
        # A worker logs this once it has joined.
        while (folder / "dask.log").read_text().count("Registered to:") < 2 * workers:
            if any(one.poll() is not None for p in parties for one in [p.scheduler, *p.workers]):
                raise RuntimeError(f"Dask did not start:\n{(folder / 'dask.log').read_text()}")
            time.sleep(0.1)
        yield parties


def _measure(name: str, parties: list[_Party], folder: Path, keys: int) -> list[str]:
    def driver(party: int, *more: str) -> Process:
        result = "--count" if name == "count" else f"-oout{party}.csv"
        command = ["hushgate", "cluster", "psi", f"in{party}.csv", "--on=email", result, "--json"]
        command += ["--scheduler", _SCHEDULER, "--parties=parties.toml", f"--identity={party}.key"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return _start(parties[party].namespace, folder, [*command, *more], **pipes)

    _write_group(folder)
    schedulers = [party.scheduler for party in parties]
    workers = [worker for party in parties for worker in party.workers]
    idle = {process: _usage(process)[1] for process in schedulers + workers}
    usage, start, before = {}, time.perf_counter(), os.times()
    with ExitStack() as cleanup:
        drivers = [driver(0, "--worker-listen", _HOSTS[0]), driver(1)]
        for process in drivers:
            cleanup.callback(_stop, process)
        if name == "killed":
            # The shards take about 34 bytes a key, so a third of them are done by then.
            while _traffic(parties[0]) < 11 * keys and drivers[0].poll() is None:
                time.sleep(0.01)
            victim = _busy_worker(parties[0], drivers[0])
            usage[victim] = _usage(victim)
            os.kill(victim.pid, signal.SIGKILL)
        printed = [process.communicate() for process in drivers]
    seconds, after = time.perf_counter() - start, os.times()
    if any(process.returncode for process in drivers):
        raise RuntimeError("".join(complaints for _, complaints in printed))

    lines = [json.loads(line) for line, _ in printed]
    assert [line["result"] for line in lines] == [{"count": keys // 2}] * 2
    for party in range(0 if name == "count" else 2):
        output = folder / f"out{party}.csv"
        assert filecmp.cmp(output, folder / f"expected{party}.csv", shallow=False)
        output.unlink()
    lost = printed[0][1].count("runs again")
    assert bool(lost) == (name == "killed"), printed[0][1]

    usage |= {process: _usage(process) for process in idle if process not in usage}
    peaks = [max(usage[one][0] for one in kind) for kind in (workers, schedulers)]
    peaks.insert(1, max(line["stats"]["peak_rss_bytes"] for line in lines))
    times = [sum(usage[one][1] - idle[one] for one in kind) for kind in (workers, schedulers)]
    times.insert(1, sum(after[2:4]) - sum(before[2:4]))
    return [
        f"{seconds:.1f} s",
        f"{_traffic(parties[0]) / 1e6:,.0f} MB",
        str(lost),
        *(f"{peak / 1e6:,.0f} MB" for peak in peaks),
        *(f"{total / 2:.1f} s" for total in times),
    ]


def _busy_worker(party: _Party, driver: Process) -> Process:
    """One that has a session with the peer. It is stopped, so that it cannot finish first."""

    def is_busy(worker: Process) -> bool:
        sockets = {f"socket:[{row.split()[9]}]" for row in _peer_sockets(worker)}
        with os.scandir(f"/proc/{worker.pid}/fd") as descriptors:
            return any(os.readlink(entry.path) in sockets for entry in descriptors)

    while driver.poll() is None:
        for worker in party.workers:
            os.kill(worker.pid, signal.SIGSTOP)
            os.waitpid(worker.pid, os.WUNTRACED)
            if is_busy(worker):
                return worker
            os.kill(worker.pid, signal.SIGCONT)
        time.sleep(0.01)
    raise RuntimeError("the job ended before a worker could be killed; give more keys")


def _peer_sockets(process: Process) -> list[str]:
    """The rows of its namespace's TCP table that lead to party 1."""
    address = int.from_bytes(bytes(map(int, _HOSTS[1].split("."))), sys.byteorder)
    rows = Path(f"/proc/{process.pid}/net/tcp").read_text().splitlines()[1:]
    return [row for row in rows if row.split()[2].startswith(f"{address:08X}")]


def _write_group(folder: Path) -> None:
    """With an invite, one driver would start to read only when the other is done."""
    if (folder / "parties.toml").exists():
        return
    members = []
    for party, host in enumerate(_HOSTS):
        keygen = [sys.executable, "-m", "hushgate", "keygen", f"{party}.key"]
        fingerprint = subprocess.check_output(keygen, cwd=folder, text=True).strip()
        members.append(
            f'[[party]]\nname = "p{party}"\naddress = "{host}:7000"\n'
            f'fingerprint = "{fingerprint}"\n'
        )
    (folder / "parties.toml").write_text("\n".join(members))


def _start(namespace: str, folder: Path, module: list[str], **streams: Any) -> Process:
    """`ip` gives way to the command, so the process's id is the command's."""
    command = ["ip", "netns", "exec", namespace, sys.executable, "-m", *module]
    environment = {**os.environ, "TMPDIR": str(folder), "OPENBLAS_NUM_THREADS": "1"}
    return subprocess.Popen(command, cwd=folder, env=environment, text=True, **streams)


def _stop(process: Process) -> None:
    process.kill()
    process.wait()


def _usage(process: Process) -> tuple[int, float]:
    """Its peak resident bytes, and its CPU seconds."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    peak = 1024 * int(status.partition("VmHWM:")[2].split()[0])
    return peak, (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _traffic(party: _Party) -> int:
    """The bytes that have crossed between the namespaces, both ways, with TLS and TCP."""
    table = Path(f"/proc/{party.scheduler.pid}/net/dev").read_text()
    counters = table.partition(f"{_LINK}:")[2].split()
    return int(counters[0]) + int(counters[8])


if __name__ == "__main__":
    main()
