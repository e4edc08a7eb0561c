"""Servers and embassies as processes of their own, for the benchmarks of serving."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

import peers
from hushgate import _core
from hushgate.serve import Client, Embassy

T = TypeVar("T")

_PATIENCE_SECONDS = 120
DOT = """
def main(s, x):
    ours, theirs = (s.input(x, party, "uint32", shape={}) for party in (0, 1))
    return s.reveal((ours * theirs).sum(), to=1)
"""


class Site:
    """A folder with the keys of a server, a client and the client's embassy."""

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder, self._stack = folder, stack
        self.address, self._embassy_address = (f"127.0.0.1:{port}" for port in peers.free_ports())
        self.fingerprint, client = (_core.keygen(folder / name) for name in ("server", "client"))
        provision = ["provision", "embassy", self.address, "--server", self.fingerprint]
        made = subprocess.check_output(
            _command("embassy", *provision, "--owner", client), cwd=folder
        )
        self._embassy = made.decode().strip()
        (folder / "clients").write_text(f"{client}\n{self._embassy}\n")

    def serve(self, *arguments: str, core: int | None = None) -> subprocess.Popen[bytes]:
        """Its log goes on in `server.log`."""
        who = [] if "--anyone" in arguments else ["--clients", "clients"]
        meeting = ["--listen", self.address, "--identity", "server", *who]
        return self._start("server.log", ["serve", *arguments, *meeting], core, {})

    def run_embassy(
        self, *arguments: str, core: int | None = None, **environment: str
    ) -> subprocess.Popen[bytes]:
        """Its log goes on in `embassy.log`."""
        command = ["embassy", "run", "embassy", "--listen", self._embassy_address, *arguments]
        return self._start("embassy.log", command, core, environment)

    def client(self, **options: Any) -> Client:
        """Waits for the server."""
        options = {"identity": self.folder / "client", "wait": _PATIENCE_SECONDS, **options}
        return Client(self.address, self.fingerprint, **options)

    def owner(self, **options: Any) -> Embassy:
        """Waits for the embassy."""
        options = {"identity": self.folder / "client", "wait": _PATIENCE_SECONDS, **options}
        return Embassy(self._embassy_address, self._embassy, **options)

    def events(self, name: str) -> list[dict[str, Any]]:
        """Those of one kind in the servers' log."""
        lines = (self.folder / "server.log").read_text().splitlines()
        return [
            json.loads(line)
            for line in lines
            if f'"event": "{name}"' in line and line.endswith("}")
        ]

    def _start(
        self, log: str, arguments: list[str], core: int | None, environment: dict[str, str]
    ) -> subprocess.Popen[bytes]:
        with open(self.folder / log, "ab") as file:
            process = subprocess.Popen(
                _command(*arguments),
                cwd=self.folder,
                stderr=file,
                env=os.environ | environment,
                preexec_fn=None if core is None else lambda: pin(core),
            )
        self._stack.callback(end, process)
        return process


@contextmanager
def site() -> Iterator[Site]:
    """At the end, its processes are killed and its folder is removed."""
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        yield Site(Path(folder), stack)


def end(process: subprocess.Popen[bytes]) -> None:
    """With SIGKILL."""
    process.kill()
    process.wait()


def pin(core: int) -> None:
    """Keeps this process to the first or the second of the machine's cores."""
    os.sched_setaffinity(0, {_CORES[core % len(_CORES)]})


def until(condition: Callable[[], T]) -> T:
    """Waits for what another process is about to do."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def _command(*arguments: str) -> list[str]:
    return [sys.executable, "-m", "hushgate", *arguments]


_CORES = sorted(os.sched_getaffinity(0))
