"""The runs that `breaks.py` breaks. A party ends as "answered" or "failed"; all else is a fault."""

import contextlib
import json
import logging
import logging.handlers
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest

import hushgate
import tiny_models
from hushgate import PeerError, _core, _options, nn, serve
from hushgate.apps import psi
from hushgate.serve import _entries
from serving import WEIGHTS, dot, dot_in_clear, until

VALUES = np.random.default_rng(0).integers(0, 256, (3, 64, 64), np.uint8)
MODEL, BATCH = tiny_models.linear((3,)), np.array([[200, 3, 9], [0, 90, 255]])
LABELS = MODEL.simulate(BATCH, "label").tolist()


def resources():
    """This process's threads, and what its descriptors lead to."""
    held = Counter(thread=len(os.listdir("/proc/self/task")))
    for descriptor in Path("/proc/self/fd").iterdir():
        with contextlib.suppress(OSError):
            held[os.readlink(descriptor)] += 1
    return held


def wait_for_release(before, spare=lambda name: False):
    def leaks():
        return [name for name in resources() - before if not spare(name)]

    with contextlib.suppress(AssertionError):
        until(lambda: not leaks())
    assert not leaks(), leaks()


@dataclass
class Run:
    """`program` asserts its own results."""

    program: Callable
    parties: int = 2
    options: dict = field(default_factory=dict)
    insecure: bool = False

    def set_up(self, folder):
        pass

    def play(self, party, pipe, folder, options, is_alone):
        before, options = resources(), options | {"network": "fast"} | self.options
        try:
            # The session stays in reach, so that only leaving it can release anything.
            with self._meet(party, pipe, options) as s:
                self._run(s)
            ending = "answered"
        except PeerError:
            ending = "failed"
        wait_for_release(before)
        return ending

    def _meet(self, party, pipe, options):
        if not self.insecure:
            seat = _core.Seat()
            pipe.send(seat.card)
            return hushgate.Session(
                seat.connect(pipe.recv(), party, False, _options.check(options))
            )
        if party == 1:
            pipe.send(("", ""))
            return hushgate.connect(pipe.recv()[0][0], insecure=True, **options)
        with hushgate.listen("127.0.0.1:0", insecure=True, **options) as listener:
            pipe.send((listener.invite, ""))
            return listener.accept()

    def _run(self, s):
        try:
            self.program(s)
        except PeerError:
            with pytest.raises(hushgate.Error):
                s.reveal(s.input(1, 0, "uint8", ()))
            raise


@dataclass
class Service:
    """`ask` asserts its own results. After a break, the same client and server must work on."""

    ask: Callable
    settings: dict = field(default_factory=dict)
    has_pool: bool = False
    parties, insecure = 2, False

    def set_up(self, folder):
        (folder / "fingerprint").write_text(_core.keygen(folder / "client"))
        _core.keygen(folder / "server")

    def play(self, party, pipe, folder, options, is_alone):
        side = self._ask if party else self._serve
        return side(pipe, folder, options | {"network": "fast"}, is_alone)

    def _ask(self, pipe, folder, options, is_alone):
        before, ending, client = resources(), "answered", None
        pipe.send(("", ""))
        card = pipe.recv()[0]
        try:
            self.ask(client := self._client(card, folder, options))
        except PeerError:
            ending = "failed"
        if ending == "failed" and not is_alone:
            try:
                self.ask(client := client or self._client(card, folder, options))
            except PeerError:
                ending = "failed again"
        if client:
            client.close()
        wait_for_release(before)
        return ending

    def _client(self, card, folder, options):
        pool = folder / "own" if self.has_pool else None
        return serve.Client(*card, identity=folder / "client", pool=pool, **options)

    def _serve(self, pipe, folder, options, is_alone):
        log, logger = logging.handlers.BufferingHandler(1000), logging.getLogger("hushgate.serve")
        logger.addHandler(log)
        logger.setLevel(logging.INFO)
        _entries.MAX_ENTRIES = 1
        services = {"dot": serve.Program(dot, x=WEIGHTS), "net": serve.Model(MODEL)}
        settings = {"identity": folder / "server", **options, **self.settings}
        settings |= {"clients": [(folder / "fingerprint").read_text()]}
        settings |= {"pool": folder / "pool"} if self.has_pool else {}
        with serve.Server(services, "127.0.0.1:0", **settings) as server:
            until(lambda: not self.has_pool or any(folder.glob("pool/*/entry.*")))
            server._house.entries.add_one = lambda: False
            before, card = resources(), (server.address, server.fingerprint)
            pipe.send(card)
            pipe.recv(), pipe.recv()
            if is_alone:
                with self._client(card, folder, options) as client:
                    self.ask(client)
            # The counts' journal opens with the first query, and stays.
            wait_for_release(before, lambda name: ".counts" in name)
            assert not server._visits
        events = [json.loads(record.getMessage()) for record in log.buffer]
        assert not [one for one in events if {one["event"], one.get("reason")} & _ALARMS], events
        claimed = [one.get("entry") or one["lot"] for one in events if one["event"] == "claimed"]
        assert len(set(claimed)) == len(claimed)
        assert not [*folder.glob("pool/**/.hushgate*")]
        return "answered"


_ALARMS = {"failed", "cheated", "mismatched", "pool failure", "discarded"}


def inputs(s, *shape):
    """Each party's corner of its values, in secret and in the clear."""
    clear = [own[tuple(map(slice, shape))] for own in VALUES[: s.parties]]
    return [s.input(x, party, "uint8", shape) for party, x in enumerate(clear)], clear


def two_reveals(s):
    secret, clear = inputs(s, 1, 3)
    first, second = (xs[0] & xs[1] & xs[-1] for xs in (secret, clear))
    assert np.array_equal(s.reveal(first), second)
    told = s.reveal((first & 3) == (secret[0] >> 6), to=s.parties - 1)
    assert told is None or np.array_equal(told, (second & 3) == (clear[0] >> 6))


def long_stream(s):
    (x, y), (a, b) = inputs(s, 64, 64)
    assert np.array_equal(s.reveal(x * y), a * b)


def planned(function, side, *ways, parties=2, **options):
    """Under `auto`. The link is emulated, since a measured one would vary the plan."""

    def program(s):
        secret, clear = inputs(s, side, side)
        assert np.array_equal(s.reveal(function(*secret)), function(*clear))
        taken = {way for *_, some in s._engine.plan_by_line() for way in some}
        assert taken >= set(ways), taken

    return Run(program, parties, {"link": "100gbit,0.01ms", **options})


def keys_of(s):
    return [f"key {number}" for number in range(s.party, 12 + s.party)]


def common_rows(s):
    rows = psi(s, keys_of(s))["rows"]
    assert list(rows) == list(range(s.parties - 1 - s.party, 12 - s.party))


def common_total(s):
    told = psi(s, keys_of(s), count=True, sum=range(12) if s.party == 0 else True)
    assert told == {"count": 13 - s.parties, "sum": sum(range(s.parties - 1, 12))}


def labels(s):
    told = nn.infer(s, *((MODEL, None), (None, BATCH))[s.party])
    assert told is None or told.tolist() == LABELS


def query(client):
    assert client.query("dot", dot, x=WEIGHTS[::-1]) == dot_in_clear(WEIGHTS[::-1])


def prepared_query(client):
    assert client.prepare("dot")
    query(client)


def stocked_query(client):
    client.stock(size="50kB")
    query(client)


def prepared_labels(client):
    assert client.prepare("net", 2)
    assert client.query("net", BATCH).tolist() == LABELS


SLOW = {"network": "slow"}
WORKS = {
    "yao": Run(two_reveals, 2, {"protocol": "yao"}),
    "yao-slow": Run(two_reveals, 2, {"protocol": "yao", **SLOW}),
    "yao-threads": Run(long_stream, 2, {"protocol": "yao", "threads": 2}),
    "yao-insecure": Run(long_stream, 2, {"protocol": "yao", "threads": 2}, insecure=True),
    "yao-link": Run(two_reveals, 2, {"protocol": "yao", "link": "1gbit,1ms"}),
    "malicious": Run(two_reveals, 2, {"protocol": "malicious"}),
    "gmw": Run(two_reveals, 2, {"protocol": "gmw"}),
    "gmw-3": Run(two_reveals, 3, {"protocol": "gmw"}),
    "bmr": Run(two_reveals, 2, {"protocol": "bmr"}),
    "bmr-3": Run(two_reveals, 3, {"protocol": "bmr"}),
    "shares": planned(lambda x, y: np.maximum(x * y, x), 64, "OT product", "shares"),
    "shares-3": planned(lambda x, y, z: x * y + z, 8, "OT product", parties=3),
    "rlwe": planned(lambda x, y: x.astype("i4") @ y, 32, "RLWE product", **SLOW),
    "garbled": planned(lambda x, y: (x + y) // (y | 1), 2, "garbled", link="100gbit,2ms"),
    "auto-gmw": planned(lambda x, y: (x + y) & y, 64, "GMW", **SLOW),
    "rows": Run(common_rows),
    "rows-checked": Run(common_rows, 2, {"protocol": "malicious"}),
    "rows-3": Run(common_rows, 3),
    "bins": Run(common_total),
    "inference": Run(labels),
    "query": Service(query),
    "pooled": Service(query, {"protocol": "yao"}, has_pool=True),
    "prepared": Service(prepared_query),
    "stocking": Service(stocked_query, has_pool=True),
    "served-model": Service(prepared_labels),
}
