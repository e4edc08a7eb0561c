"""What Python tells a peer: inputs' types, applications' facts, and requests and replies.

Two real parties meet on loopback. The input is a case, a party, the number of one of its messages,
and what it sends instead. The other party may raise only our own errors.
"""

import json
import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from types import SimpleNamespace

import numpy as np
from changes import changed_json

import hushgate
import tiny_models
from hushgate import _core, _options, _session, apps, nn, serve
from hushgate._meet import guest_target, open_port
from hushgate.apps import _choices
from hushgate.cluster import _job, _map, _psi
from hushgate.serve import _talk, _visit

MODEL = tiny_models.linear((2,))
OPTIONS = {"protocol": "yao", "threads": 1, "network": "fast", "memory": "8MB"}
# A size within the limits is a true request for that much work, so the limits are lowered.
MOST_BITS = 20_000


def _sum(s):
    return s.reveal(s.input([[1, 2]], 0).sum() + s.input(np.float32(2), 1))


def _cluster(s):
    """The messages of its drivers, with no cluster behind them."""
    _map._count(s, [1], True), _psi._sizes(s, 3, 9)
    workers = SimpleNamespace(_workers=lambda: [0], _mark=lambda _: f"{s.party}" * 64, _attempts=3)
    _job.Job(s, workers)
    news = [[0, "ready", "hushgate://" if s.party == 0 else None]]
    _choices.exchange(s, {"free": 1, "news": news}, _job._is_round)


PROGRAMS = [
    _sum,
    _cluster,
    lambda s: apps.vote(s, "a", ["a", "b"]),
    lambda s: apps.psi(s, [("a", 1), ("b", 2)], sum=[1.5, 2] if s.party == 0 else True),
    lambda s: apps.join(s, ["a", "b"], {"pay": np.uint8([[1], [2]])}),
    lambda s: apps.knn(s, [1, 2] if s.party else None, None if s.party else [[1, 2]], k=1, bits=24),
    lambda s: apps.portfolio(s, *([None, {"a": 1}] if s.party else [[[4]], None, ["a"]])),
    lambda s: apps.ridge(s, {"x": [1, 2], "y": [2, 5]}, "y"),
    lambda s: apps.recommend(s, [("ann", 1, 3.0)], [1, 2], 1, factors=1, passes=1),
    lambda s: nn.infer(s, None if s.party else MODEL, [[1, 2]] if s.party else None),
]
# Those of a server's client.
QUERIES = [
    lambda client: (client.prepare("sum"), client.query("sum", _sum)),
    lambda client: (client.prepare("model"), client.query("model", [[1, 2]], output="logits")),
    lambda client: (client.stock(1, 2000), client.query("set", ["a"])),
]


class Voice:
    """Stands for `json` where messages are made. Party 1 speaks on the main thread."""

    loads = staticmethod(json.loads)

    def start(self, liar=None, number=None, lie=""):
        self.said, self._plan, self._lie = [[], []], (liar, number), lie
        # A lie may leave the two parties waiting for each other.
        self.seconds = 120 if liar is None else 2

    def dumps(self, message, **style):
        party = int(threading.current_thread() is threading.main_thread())
        self.said[party].append(json.dumps(message, **style))
        return (
            self._lie if self._plan == (party, len(self.said[party]) - 1) else self.said[party][-1]
        )


VOICE = _session.json = _choices.json = _talk.json = Voice()
POOL, SERVER_ERRORS = ThreadPoolExecutor(1), []
_visit.described = lambda error: SERVER_ERRORS.append(error) or {}
logging.getLogger("hushgate.serve").disabled = True
_core.keygen("server")
SERVER = serve.Server(
    {
        "sum": serve.Program(_sum),
        "model": serve.Model(MODEL, logits=True),
        "set": serve.Set(["a", "b"], count=True),
    },
    "127.0.0.1:0",
    identity="server",
    clients=[_core.keygen("client")],
    pool="server-pool",
    max_input=1000,
    **OPTIONS,
)


def _admit(self, owner, bits):
    if bits > MOST_BITS:
        raise hushgate.InputError("too much work for a fuzzer")


_session.Session._admit = _admit


def _meet(program):
    """What each party raised."""

    def play(open_session):
        try:
            with hushgate.Session(open_session()) as s:
                program(s)
        except Exception as error:
            return [error]
        return []

    own = OPTIONS | {"protocol": "yao" if program is PROGRAMS[3] else "plain"}
    options = [_options.check(own) for _ in range(2)]
    for one in options:
        one.limit_time(VOICE.seconds)
    port = open_port("127.0.0.1:0", None, None, True, options[0])
    target = guest_target(port.invite, True)
    first = POOL.submit(play, port.accept)
    second = play(lambda: target.connect(options[1]))
    return [first.result(), second]


def _ask(query):
    errors = []
    SERVER_ERRORS.clear()
    try:
        with serve.Client(
            SERVER.address, SERVER.fingerprint, identity="client", pool="pool", **OPTIONS
        ) as client:
            client._options.limit_time(VOICE.seconds)
            query(client)
    except Exception as error:
        errors.append(error)
    while SERVER._visits:
        time.sleep(0.001)
    return [SERVER_ERRORS[:], errors]


def _play(case):
    case %= len(PROGRAMS) + len(QUERIES)
    return _meet(PROGRAMS[case]) if case < len(PROGRAMS) else _ask(QUERIES[case - len(PROGRAMS)])


def check(data):
    if len(data) < 3:
        return
    liar = data[1] & 1
    VOICE.start(liar, data[2] % 16, data[3:].decode(errors="replace"))
    for error in _play(data[0])[1 - liar]:
        with suppress(hushgate.Error, TimeoutError):
            raise error


def mutate(data, random):
    changed = changed_json(data[3:], random)
    return changed and data[:3] + changed


def seeds():
    for case in range(len(PROGRAMS) + len(QUERIES)):
        VOICE.start()
        for error in chain(*_play(case)):
            raise error
        for party, said in enumerate(VOICE.said):
            yield from (bytes([case, party, n]) + text.encode() for n, text in enumerate(said[:16]))
