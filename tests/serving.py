"""Servers, clients and their programs, for tests."""

import contextlib
import json
import logging
import time

import numpy as np
import pytest

from hushgate import _core, serve
from support import PATIENCE

SECRET = 3_141_592_653
DOT = """
def main(s, x):
    ours, theirs = (s.input(x, party, "uint16", shape=20) for party in (0, 1))
    return s.reveal((ours * theirs).sum(), to=1)
"""
WEIGHTS = np.arange(100, 120)


def richer(s, wealth):
    return s.reveal(s.input(wealth, 0, "uint32") > s.input(wealth, 1, "uint32"))


def dot(s, x):
    ours, theirs = (s.input(x, party, "uint16", shape=20) for party in (0, 1))
    return s.reveal((ours * theirs).sum(), to=1)


def dot_in_clear(x):
    return (WEIGHTS.astype(np.uint16) * np.array(x, np.uint16)).sum()


def until(condition):
    """Waits for what another thread or process is about to do."""
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    return found


class Site:
    """A folder with the keys `server`, `client` and `other`, and all that runs on them."""

    def __init__(self, folder, stack, caplog):
        self.folder, self._stack, self._caplog = folder, stack, caplog
        self.keys = {name: _core.keygen(folder / name) for name in ("server", "client", "other")}

    def serve(self, services=None, address="127.0.0.1:0", **settings):
        services = services or {
            "richer": serve.Program(richer, wealth=SECRET),
            "dot": serve.Program(dot, x=WEIGHTS),
        }
        if not settings.get("anyone"):
            settings = {"clients": [self.keys["client"]], **settings}
        settings = {"identity": self.folder / "server", "threads": 1, **settings}
        return self.enter(serve.Server(services, address, **settings))

    def client(self, server, key="client", **options):
        options = {"identity": key and self.folder / key, "threads": 1, **options}
        return self.enter(serve.Client(server.address, server.fingerprint, **options))

    def enter(self, manager):
        return self._stack.enter_context(manager)

    def events(self, name=None):
        lines = [one.getMessage() for one in self._caplog.records if one.name == "hushgate.serve"]
        return [event for event in map(json.loads, lines) if name in (None, event["event"])]

    def files(self, pattern, folder="pool"):
        return sorted((self.folder / folder).glob(f"*/{pattern}"))


@pytest.fixture
def site(tmp_path, caplog):
    caplog.set_level(logging.INFO, "hushgate.serve")
    with contextlib.ExitStack() as stack:
        yield Site(tmp_path, stack, caplog)


def listening(command):
    """The first event of a running `serve` or `embassy run`."""
    for line in command.process.stderr:
        if line.startswith("{") and (event := json.loads(line))["event"] == "listening":
            return event
    raise AssertionError(f"it never listened: {line}")
