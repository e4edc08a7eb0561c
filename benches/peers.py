"""Compile and run the drivers in ``peers/`` against installed copies of other garbling systems.

==================  ===========  =========================================================
Variable            Peer         Installed under that prefix
==================  ===========  =========================================================
EMP_PREFIX          EMP          emp-tool, emp-ot, emp-sh2pc and emp-ag2pc 0.3
EMP_OT_PREFIX       emp-ot       emp-tool and emp-ot 1.0 (2026)
TINYGARBLE2_PREFIX  TinyGarble2  TinyGarble2 and its forks of emp-tool and emp-ot, with a
                                 ``TinyGarble_config.h`` that points at its netlists
==================  ===========  =========================================================

``SPU_PYTHON`` names an interpreter that has SecretFlow's ``spu`` 0.9.5, which needs an older NumPy
than ours.

The peers listen on every interface, so run them in a network namespace that has only loopback.
Linux only. ``CXX`` chooses the compiler.
"""

import os
import shlex
import shutil
import socket
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

_SOURCES = Path(__file__).resolve().with_suffix("")
# The peers are mostly headers, so these flags decide their speed. They are those of EMP's
# release build.
_FLAGS = ("-O3", "-march=native", "-funroll-loops", "-DNDEBUG", "-pthread")
# Some peers spin for ever when the other party has gone.
_TIMEOUT_SECONDS = 600
_ISOLATED = "HUSHGATE_BENCH_ISOLATED"


@dataclass(frozen=True)
class Measurement:
    """One run: the slower party's time, and the AND gates or OTs done in it, or SPU's bytes."""

    seconds: float
    count: int


@dataclass(frozen=True)
class _Peer:
    name: str
    variable: str
    source: str
    works: tuple[str, ...]
    flags: tuple[str, ...]


_PEERS = (
    _Peer(
        "EMP",
        "EMP_PREFIX",
        "emp.cpp",
        ("matmul", "sort", "aes-chain", "garble"),
        ("-std=c++17", "-lemp-tool"),
    ),
    _Peer("emp-ag2pc", "EMP_PREFIX", "emp_ag2pc.cpp", ("aes-batch",), ("-std=c++17", "-lemp-tool")),
    _Peer(
        "TinyGarble2",
        "TINYGARBLE2_PREFIX",
        "tinygarble2.cpp",
        ("matmul",),
        ("-std=c++14", "-fconcepts", "-lemp-tool", "-lgmp"),
    ),
    _Peer(
        "emp-ot",
        "EMP_OT_PREFIX",
        "emp_ot.cpp",
        ("cot", "ferret", "ferret-malicious"),
        ("-std=c++17", "-lemp-ot", "-lemp-tool"),
    ),
)

SPU_VARIABLE = "SPU_PYTHON"
#: Its default saves bytes, and the other time.
SPU_TRANSFERS = ("YACL_Ferret", "YACL_Softspoken")
VARIABLES = (*(peer.variable for peer in _PEERS), SPU_VARIABLE)


def drivers(
    build_dir: Path, aes_circuit: Path | None = None
) -> tuple[dict[tuple[str, str], Callable[[], Measurement]], list[str]]:
    """Compile a driver into ``build_dir`` for each installed peer.

    Returns a function for each (peer, work), and a note for each thing left out. A function does
    one run, and raises ``RuntimeError`` if a party fails or its result is wrong. ``aes_circuit``
    is Bristol Fashion's ``aes_128.txt``, which the works "aes-..." need.
    """
    runs: dict[tuple[str, str], Callable[[], Measurement]] = {}
    notes: list[str] = []
    for peer in _PEERS:
        prefix = os.environ.get(peer.variable)
        if not prefix:
            notes.append(f"{peer.name} is not measured: set {peer.variable} to an installed copy.")
            continue
        program = _compile(peer, Path(prefix).resolve(), build_dir.resolve())
        for work in peer.works:
            if not work.startswith("aes-"):
                runs[peer.name, work] = partial(_run, program, work)
            elif aes_circuit is not None:
                runs[peer.name, work] = partial(_run, program, work, str(aes_circuit.resolve()))
            else:
                notes.append(f"{peer.name} is not measured on {work}: aes_128.txt was not given.")
    return runs, notes


def isolate() -> None:
    """The peers listen on every interface, so start again in a namespace with only loopback."""
    if os.environ.get(_ISOLATED) or not any(map(os.environ.get, VARIABLES)):
        return
    if not (shutil.which("unshare") and shutil.which("ip")):
        sys.exit("measuring a peer needs Linux's `unshare` and `ip`")
    # The clusters' benchmark makes further namespaces, which `ip` keeps in /run.
    script = 'mount -t tmpfs none /run && ip link set lo up && exec "$@"'
    command = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-c", script, "sh"]
    os.execvpe("unshare", [*command, sys.executable, *sys.argv], {**os.environ, _ISOLATED: "1"})


def run_spu(work: str, size: int, transfers: str) -> Measurement:
    """One run of a work of ``mixed_works.py`` or ``networks.py``. The count is the bytes sent."""
    command = [os.environ[SPU_VARIABLE], str(_SOURCES / "spu_party.py"), work, str(size)]
    run = partial(_run_parties, command, 2, [transfers], f"SPU {work}")
    try:
        results = run()
    except RuntimeError as error:
        # Now and then its result is far off, and that should not end an hour's run.
        print(f"{error}\nIt runs once more.", file=sys.stderr)
        results = run()
    return Measurement(max(one.seconds for one in results), sum(one.count for one in results))


def run_spu_psi(folder: Path) -> Measurement:
    """One intersection of the files that ``psi.py`` wrote. The count is that of the matches."""
    command = [os.environ[SPU_VARIABLE], str(_SOURCES / "spu_psi.py"), str(folder)]
    return max(_run_parties(command, 2, [], "SPU psi"), key=lambda result: result.seconds)


def _compile(peer: _Peer, prefix: Path, build_dir: Path) -> Path:
    # Without this check the compiler could fall back on some other, system-wide copy.
    if not (prefix / "include" / "emp-tool").is_dir():
        raise RuntimeError(f"{peer.variable} is {prefix}, where {peer.name} is not installed")
    build_dir.mkdir(parents=True, exist_ok=True)
    program = build_dir / Path(peer.source).stem
    sources = [_SOURCES / peer.source, _SOURCES / "common.h"]
    if program.exists() and all(program.stat().st_mtime > s.stat().st_mtime for s in sources):
        return program
    command = [*shlex.split(os.environ.get("CXX") or "c++"), *_FLAGS]
    command += [str(_SOURCES / peer.source), "-o", str(program), "-isystem", f"{prefix}/include"]
    for libraries in (prefix / "lib", prefix / "lib64"):
        command += [f"-L{libraries}", f"-Wl,-rpath,{libraries}"]
    command += [*peer.flags, "-lssl", "-lcrypto"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise RuntimeError(f"{peer.source} does not compile against {prefix}:\n{done.stderr}")
    return program


def free_ports() -> list[str]:
    """Two ports, because EMP's faster channel has a connection for each direction."""
    with socket.socket() as first, socket.socket() as second:
        first.bind(("127.0.0.1", 0))
        second.bind(("127.0.0.1", 0))
        return [str(held.getsockname()[1]) for held in (first, second)]


def _run(program: Path, work: str, *extra: str) -> Measurement:
    parties, who = 1 if work == "garble" else 2, f"{program.name} {work}"
    results = _run_parties([str(program), work], parties, list(extra), who)
    if len({result.count for result in results}) != 1:
        raise RuntimeError(f"{who}: the parties' counts differ: {results}")
    return max(results, key=lambda result: result.seconds)


def _run_parties(command: list[str], parties: int, extra: list[str], who: str) -> list[Measurement]:
    cpus = sorted(os.sched_getaffinity(0))
    if len(cpus) < parties:
        raise RuntimeError(f"{who} needs a CPU for each party, and only one is allowed")
    ports = free_ports()
    with ThreadPoolExecutor(parties) as pool, ExitStack() as cleanup:
        waits = []
        for party in range(parties):
            process = subprocess.Popen(
                [*command, str(party), str(cpus[party]), *ports, *extra],
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            cleanup.callback(process.kill)
            waits.append(pool.submit(_finish, process, f"{who}, party {party}"))
        # In order of finishing, so that the first failure ends the other party at once.
        return [wait.result() for wait in as_completed(waits)]


def _finish(process: subprocess.Popen[str], who: str) -> Measurement:
    try:
        output, _ = process.communicate(timeout=_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        raise RuntimeError(f"{who}: no result after {_TIMEOUT_SECONDS} s") from None
    if process.returncode == 0:
        for line in output.splitlines():
            if line.startswith("result "):
                _, seconds, count = line.split()
                return Measurement(float(seconds), int(count))
    raise RuntimeError(f"{who}: exit status {process.returncode}: {output.strip()}")
