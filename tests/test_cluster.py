"""Jobs on two clusters, against NumPy and Python's sets; lost workers, replays and bad peers."""

import os
import pickle
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import psutil
import pytest

import tiny_models
from hushgate import InputError, MismatchError, PeerError, cluster
from hushgate.apps._choices import exchange
from hushgate.cluster import _cluster, _job, _partition, _psi, _shares, _worker
from hushgate.cluster._ports import LISTEN_VARIABLE, Ports
from support import PATIENCE, assert_same, attempt, free_port, run

pytestmark = pytest.mark.filterwarnings("ignore:shard \\d+ runs again")


@pytest.fixture(scope="module")
def clusters():
    """Party 0 has two workers and party 1 three."""
    with (
        cluster.Cluster(workers=2, wait=PATIENCE) as first,
        cluster.Cluster(workers=3, wait=PATIENCE) as second,
    ):
        yield first, second


def tickets(one):
    return sum(one.client.run(lambda: len(_worker._TICKETS)).values())


def add(s, shard):
    return s.input(shard, 0, "int32", ()) + s.input(shard, 1, "int32", ())


def mapping(clusters, function, shards, reduce=None):
    def program(s):
        return s.reveal(
            cluster.map(s, function, shards[s.party], reduce, cluster=clusters[s.party])
        )

    return program


def intersecting(clusters, keys, **options):
    def program(s):
        own = options | ({"sum": True} if "sum" in options and s.party else {})
        return cluster.psi(s, iter(keys[s.party]), cluster=clusters[s.party], **own)

    return program


@pytest.mark.parametrize("name", ["auto", "yao", "gmw", "bmr", "plain"])
def test_map_adds_as_numpy_does(clusters, name):
    data = np.random.default_rng(1).integers(-128, 128, (2, 5, 4)).astype(np.int8)

    def figures(a, b):
        return {"products": a * b, "more": [a > b, (a.astype("uint8").max(),)]}

    def each(s, shard):
        return figures(s.input(shard, 0), s.input(shard, 1))

    for got in run(mapping(clusters, each, data), protocol=name):
        assert_same(got["products"], (data[0] * data[1]).sum(axis=0))
        assert_same(got["more"][0], (data[0] > data[1]).sum(axis=0))
        assert_same(got["more"][1], (data[0].astype("uint8").max(axis=1).sum(),))
    assert (clusters[0].stats.shards, clusters[0].stats.lost_attempts) == (5, 0)
    assert clusters[0].stats.bytes_sent == clusters[1].stats.bytes_received > 0


def test_a_reduction_gets_the_shards_in_order_and_one_party_may_have_no_data(clusters):
    def each(s, shard):
        x = s.input(shard, 1, "float32", (2,))
        time.sleep(0.1 if shard is not None and shard[0] == 0 else 0)
        return x, x > 2

    data = np.arange(8, dtype=np.float32).reshape(4, 2) / 2
    program = mapping(clusters, each, [None, data], lambda parts: (*parts, parts[0].max(axis=0)))
    for got in run(program):
        assert_same(got, (data, data > 2, data.max(axis=0)))
    assert tickets(clusters[0]) == tickets(clusters[1]) == 0


@pytest.mark.parametrize(
    ("dtype", "values"),
    [
        ("bool", [[True, False], [True, True], [True, False]]),
        ("uint1", [[1], [1], [1]]),
        ("int12", [-2048, -2048, 7]),
        ("int64", [[2**63 - 1], [2**63 - 1], [5]]),
        ("uint200", [2**199, 2**198, 3]),
        ("int70", [[-(2**68)], [5], [-1]]),
        ("fixed32.16", [[-1.5, 30000.25], [0.25, 30000.25], [0, 1]]),
        ("float32", [[-0.0, 1e-3], [-0.0, 3.5], [-0.0, -1e9]]),
        ("uint8", [[], [], []]),
    ],
)
def test_shares_carry_every_type(dtype, values):
    def program(s):
        parts = [s.input(value, 0, dtype) for value in values]
        halves = [[_shares.split(s, x, for_sum) for x in parts] for for_sum in (True, False)]
        whole = np.stack(parts)
        expected = sum(parts[1:], parts[0]) if dtype == "float32" else whole.sum(axis=0)
        got = _shares.total(s, halves[0]), _shares.stacked(s, halves[1])
        assert [x.dtype for x in got] == [expected.dtype, whole.dtype]
        return s.reveal(got), s.reveal((expected, whole))

    for got, expected in run(program):
        assert_same(got, expected)


@pytest.mark.parametrize("for_sum", [False, True])
@pytest.mark.parametrize("owner", [0, 1])
def test_each_share_alone_is_uniform_and_fresh(for_sum, owner):
    def program(s):
        zeros = s.input(np.zeros(500, np.uint64), owner)
        return [_shares.split(s, zeros, for_sum).words for _ in range(2)]

    for first, second in run(program):
        assert len({*first, *second}) == 1000
        ones = np.unpackbits(np.append(first, second).view(np.uint8)).reshape(-1, 64).mean(axis=0)
        # Eight standard deviations.
        assert (abs(ones - 0.5) < 0.127).all()


def test_inference_keeps_the_order(clusters):
    model = tiny_models.linear((3,))
    x = np.random.default_rng(2).integers(0, 128, (11, 3))

    def program(s):
        own = {"model": None, "x": x} if s.party else {"model": model, "x": None}
        ask = {"cluster": clusters[s.party], **own}
        return [
            cluster.infer(s, **ask),
            cluster.infer(s, **ask, output="logits", shard_size=4),
            cluster.infer(s, **ask | {"x": x[:0]}),
        ]

    owner, client = run(program)
    assert owner == [None] * 3
    labels = model.simulate(x, "label")
    assert_same(client, [labels, model.simulate(x), labels[:0]])
    errors = attempt(
        lambda s: cluster.infer(s, model, None, max_samples=10, cluster=clusters[0]),
        lambda s: cluster.infer(s, None, x, cluster=clusters[1]),
    )
    assert all(isinstance(error, MismatchError) for error in errors)


KEYS = [[f"k{n % 700}" for n in range(900)], [f"k{n}" for n in range(1500, 400, -3)] * 2]
COMMON = set(KEYS[0]) & set(KEYS[1])


def test_psi_gives_each_party_its_rows(clusters):
    for got, keys in zip(run(intersecting(clusters, KEYS, shard_size=150)), KEYS, strict=True):
        assert got["count"] == len(COMMON)
        assert_same(got["rows"], np.flatnonzero([key in COMMON for key in keys]))
    assert clusters[0].stats.shards == 5
    nobody, told = run(intersecting(clusters, [[], KEYS[1]], reveal_to=1))
    assert (nobody, told["count"], told["rows"].size) == (None, 0, 0)


def test_psi_figures_are_revealed_only_in_total(clusters, monkeypatch):
    amounts = [Decimal(n - 450) / 8 for n in range(900)]
    seen, total = [], _shares.total
    monkeypatch.setattr(_shares, "total", lambda s, trees: seen.extend(trees) or total(s, trees))
    options = {"count": True, "sum": iter(amounts), "at_least": len(COMMON) + 1, "shard_size": 300}
    expected = sum(amount for amount, key in zip(amounts, KEYS[0], strict=True) if key in COMMON)
    for got in run(intersecting(clusters, KEYS, **options)):
        assert got == {"count": len(COMMON), "sum": expected, "at_least": False}
    # All that the drivers hear of a shard's count is 64 random bits each.
    assert len(seen) == 6
    assert all(shard["count"].words[0] > 1 << 20 for shard in seen)
    only = intersecting(clusters, KEYS, at_least=len(COMMON), reveal_to=0)
    assert run(only) == [{"at_least": True}, None]


def test_the_traffic_follows_from_the_public_sizes(clusters, monkeypatch):
    lengths, load = [], _psi._load

    def spy(parts, shard):
        lengths.append(len(load(parts, shard)[0]))
        return load(parts, shard)

    monkeypatch.setattr(_psi, "_load", spy)
    traffic = []
    for keys in (KEYS, [["one"], ["one", "two"]]):
        run(intersecting(clusters, keys, pad_to=1000, shard_size=400))
        traffic.append([one.stats.bytes_sent for one in clusters])
    assert traffic[0] == traffic[1]
    assert lengths == [_partition.capacity(1000, 3)] * 12


def test_an_overflow_aborts_before_any_shard(clusters, monkeypatch):
    capacity = _partition.capacity
    monkeypatch.setattr(_partition, "capacity", lambda n, k: 139 if n == 700 else capacity(n, k))
    monkeypatch.setattr(_psi, "_load", lambda *_: pytest.fail("a shard was loaded"))
    own, peer = attempt(intersecting(clusters, KEYS, shard_size=150))
    assert isinstance(own, InputError)
    assert "overflowed" in str(own)
    assert isinstance(peer, PeerError)
    assert "overflow" not in str(peer)


@pytest.mark.parametrize("party", [0, 1])
def test_a_killed_worker_costs_one_attempt(clusters, tmp_path, party):
    def each(s, shard):
        total = add(s, shard)
        s.reveal([])
        with open(tmp_path / f"{s.party}.log", "a") as log:
            print(shard, file=log)
        if (s.party, shard) == (party, 2) and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return total

    with pytest.warns(RuntimeWarning, match="shard 2 runs again"):
        assert run(mapping(clusters, each, [range(5)] * 2)) == [20, 20]
    assert [one.stats.lost_attempts for one in clusters] == [1, 1]
    assert Counter((tmp_path / f"{party}.log").read_text().split()) == Counter("012234")


def test_a_result_that_one_party_alone_has_does_not_count(clusters, monkeypatch):
    """Shares of two attempts would join to noise."""
    end, is_spoilt = _job.Attempt._end, threading.Event()

    def lose_one(self, result):
        if result.party == 1 and not is_spoilt.is_set():
            is_spoilt.set()
            result = _worker.Failure(PeerError("its outcome went astray"), "")
        end(self, result)

    monkeypatch.setattr(_job.Attempt, "_end", lose_one)
    assert run(mapping(clusters, add, [[3], [4]])) == [7, 7]
    assert clusters[0].stats.lost_attempts == 1


def test_a_listener_whose_guest_is_lost_stops_waiting(clusters, monkeypatch):
    start, is_spoilt = _job.Attempt.start, threading.Event()

    def lose_one(self, invite):
        if self._client is clusters[1].client and not is_spoilt.is_set():
            is_spoilt.set()
            threading.Timer(0.2, self.abandon).start()
        else:
            start(self, invite)

    monkeypatch.setattr(_job.Attempt, "start", lose_one)
    with pytest.warns(RuntimeWarning) as caught:
        assert run(mapping(clusters, add, [[3], [4]]), protocol="yao") == [7, 7]
    assert any("party 1's worker did not come" in str(warning.message) for warning in caught)
    clusters[1].client.run(lambda: [_worker.collect(token) for token in list(_worker._TICKETS)])


def test_a_replayed_task_finds_its_attempt_spent(clusters, monkeypatch, tmp_path):
    """Each task is sent twice at once, and then again to every worker."""
    tasks, futures = [], []
    for one in clusters:

        def twice(*task, client=one.client, submit=one.client.submit, **options):
            tasks.append((submit, client, task))
            both = [submit(*task, **options | {"key": options["key"] + end}) for end in "ab"]
            futures.append(both)
            return submit(any, both)

        monkeypatch.setattr(one.client, "submit", twice)

    def each(s, shard):
        with open(tmp_path / "log", "a") as log:
            print(s.party, file=log)
        return add(s, shard)

    assert run(mapping(clusters, each, [[3], [4]])) == [7, 7]
    assert [sorted(future.result() for future in both) for both in futures] == [[False, True]] * 2
    for submit, client, task in tasks:
        for worker in client.nthreads():
            assert submit(*task, workers=[worker], pure=False).result() is False
    assert sorted((tmp_path / "log").read_text().split()) == ["0", "1"]


def test_the_others_take_over_from_a_frozen_worker(clusters, monkeypatch):
    monkeypatch.setattr(_job, "_TIDY_SECONDS", 0)
    hasty = cluster.Cluster(clusters[1].client, timeout=1.5)
    # The first that the driver picks.
    frozen = hasty.client.run(os.getpid)[next(iter(hasty._workers()))]
    os.kill(frozen, signal.SIGSTOP)
    try:
        assert run(mapping([clusters[0], hasty], add, [range(6)] * 2)) == [30, 30]
    finally:
        os.kill(frozen, signal.SIGCONT)
    assert hasty.stats.lost_attempts >= 1
    hasty.client.run(lambda: [_worker.collect(token) for token in list(_worker._TICKETS)])


def test_attempts_are_bounded(clusters):
    def each(s, shard):
        raise PeerError("the line is down")

    def program(s):
        with cluster.Cluster(clusters[s.party].client, attempts=2 + s.party) as own:
            with pytest.raises(PeerError, match="shard 0 was lost in 2 attempt"):
                cluster.map(s, each, [1], cluster=own)
            return own.stats.lost_attempts

    assert attempt(program) == [2, 2]


def test_two_jobs_share_the_clusters(clusters):
    def job(scale):
        own = [cluster.Cluster(one.client, wait=PATIENCE) for one in clusters]
        return run(mapping(own, add, [[scale] * 4] * 2))

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(job, [1, 10])) == [[8, 8], [80, 80]]


def test_an_error_stays_with_its_party(clusters):
    def each(s, shard):
        if shard == "a private word":
            raise KeyError(shard)
        return add(s, shard)

    own, peer = attempt(mapping(clusters, each, [[1, "a private word"], [1, 2]]))
    assert isinstance(own, KeyError)
    assert "raise KeyError(shard)" in str(own.__cause__)
    assert (type(peer), str(peer)) == (PeerError, "party 0 failed in shard 1")
    assert tickets(clusters[0]) == tickets(clusters[1]) == 0


@pytest.mark.parametrize(
    ("function", "shards", "kind", "words"),
    [
        (add, [[1], [1, 2]], MismatchError, "party 0 has 1 shard"),
        (add, [None, None], InputError, "no shard"),
        (add, ["ab", "ab"], InputError, "a list"),
        (add, [range(70_000)] * 2, InputError, "at most 65,536"),
        (lambda s, x: s.random(s.party + 1, "uint8"), [[1], [1]], MismatchError, "differ"),
        (lambda s, x: s.random(x, "uint8"), [[1, 2]] * 2, InputError, "must give the same"),
        (lambda s, x: {x: s.random(1, "uint8")}, [[1, 2]] * 2, InputError, "same names"),
        (lambda s, x: x, [[1], [1]], TypeError, "returns secret arrays"),
    ],
)
def test_bad_maps(clusters, function, shards, kind, words):
    with pytest.raises(kind, match=words):
        run(mapping(clusters, function, shards))


@pytest.mark.parametrize(
    "message",
    [
        None,
        {"free": -1, "news": []},
        {"free": 1, "news": [[1, "asleep", None]]},
        {"free": 1, "news": [[1, ["done"], None]]},
        {"free": 1, "news": [[7, "ready", None]]},
        {"free": 1, "news": [[1, "done", None]]},
        {"free": 1, "news": [[1, "lost", None], [1, "lost", None]]},
        {"free": 1, "news": [[1, "ready", "parties.toml"]]},
        {"free": 1, "news": [[1, "ready", "hushgate://127.0.0.1:1/\x1b[2J"]]},
        {"free": 1, "news": [[1, "ready", pickle.dumps(print, 0).decode()]]},
    ],
)
def test_a_peer_that_sends_nonsense(clusters, message):
    def nonsense(s):
        _job.Job(s, clusters[0])
        for fact in ({"free": 1, "news": []}, message, None):
            exchange(s, fact, lambda _: True)

    _, error = attempt(nonsense, lambda s: list(_job.Job(s, clusters[1]).run(1, add, int)))
    assert isinstance(error, PeerError)
    assert "party 0 sent a malformed message" in str(error)
    assert tickets(clusters[1]) == 0


def test_what_is_refused(clusters, monkeypatch):
    jobs = [
        lambda s: cluster.map(s, add, [1]),
        lambda s: cluster.psi(s, ["a"]),
        lambda s: cluster.infer(s, None, None),
    ]
    for job in jobs:
        with pytest.raises(InputError, match="semi-honest"):
            run(job, protocol="malicious")
        with pytest.raises(InputError, match="two parties"):
            run(job, parties=3)
    with pytest.raises(InputError, match="same Dask scheduler"):
        run(mapping([clusters[0].client] * 2, add, [[1], [1]]))
    with pytest.raises(MismatchError, match="700 keys, over the limit of 500"):
        run(intersecting(clusters, KEYS, peer_limit=500))
    with pytest.raises(MismatchError, match="shard_size"):
        run(lambda s: cluster.psi(s, ["a"], shard_size=s.party + 1))
    for options, words in [
        ({"workers": 0}, "1 or more"),
        ({"protocol": "yao"}, "of the session"),
        ({"scheduler": 5}, "an address"),
        ({"listen": "host:9-8"}, "cannot listen"),
        ({"advertise": "host:80"}, "no port"),
        ({"scheduler": f"tcp://127.0.0.1:{free_port()}", "timeout": 0.2}, "cannot reach"),
    ]:
        with pytest.raises(InputError, match=words):
            cluster.Cluster(**options)
    monkeypatch.setattr(_cluster, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"pip install 'hushgate\[cluster\]'"):
        cluster.Cluster()


def test_a_cluster_with_no_worker(clusters):
    idle = cluster.Cluster(clusters[0].client, wait=0.1)
    idle._workers = dict
    own, peer = attempt(mapping([idle, clusters[1]], add, [[1], [1]]))
    assert isinstance(own, InputError)
    assert "no worker" in str(own)
    assert isinstance(peer, PeerError)


def test_workers_take_the_ports_and_the_name_that_they_are_given(monkeypatch):
    port = free_port()
    ports = Ports.parse(f":{port}", "gate.example")
    listener, near = ports.open("127.0.0.1", {})
    with listener:
        assert listener.invite.startswith(f"hushgate://gate.example:{port}/")
        assert near == listener.invite.replace("gate.example", "127.0.0.1")
        with pytest.raises(InputError, match=str(port)):
            ports.open("127.0.0.1", {})
        monkeypatch.setenv(LISTEN_VARIABLE, "127.0.0.1")
        ports.open("::1", {})[0].close()


def test_a_local_cluster_is_on_loopback_and_under_tls(clusters):
    workers = [psutil.Process(child.pid) for child in clusters[0]._local.children]
    sockets = [one for process in [psutil.Process(), *workers] for one in process.net_connections()]
    assert {one.laddr.ip for one in sockets if one.status == "LISTEN"} == {"127.0.0.1"}
    client = clusters[0].client
    assert all(one.startswith("tls://") for one in [client.scheduler.address, *client.nthreads()])
