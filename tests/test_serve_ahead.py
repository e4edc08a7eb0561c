"""Entries and lots: right answers, and each used at most once."""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import hushgate
import tiny_models
from hushgate import InputError, PeerError, _core, serve
from hushgate.serve import _entries, _folders, _pool
from serving import WEIGHTS, dot, dot_in_clear, until

X = np.arange(60_000, 60_020)


@pytest.fixture(autouse=True)
def few_entries(monkeypatch):
    monkeypatch.setattr(_entries, "MAX_ENTRIES", 4)


def pooled(site, main=dot, count=4, inputs=None, **settings):
    """A server whose pool has filled, and then stays as it is."""
    service = serve.Program(main, **inputs or {"x": WEIGHTS})
    server = site.serve(
        {"f": service}, **{"pool": site.folder / "pool", "protocol": "yao", **settings}
    )
    until(lambda: len(site.files("entry.*")) >= count)
    server._house.entries.add_one = lambda: False
    return server


@pytest.mark.parametrize("is_early", [False, True])
@pytest.mark.parametrize("settings", [{}, {"network": "slow"}, {"anyone": True}], ids=str)
def test_every_gate_comes_from_the_pool_until_it_is_empty(site, settings, is_early):
    client = site.client(pooled(site, **settings))
    if is_early:
        assert client.prepare("f", 4)
    for left in (3, 2, 1, 0, -1):
        assert client.query("f", dot, x=X + left) == dot_in_clear(X + left)
        assert client.stats.pooled_gates == client.stats.and_gates * (left >= 0)
        assert len(site.files("entry.*")) == (0 if is_early else max(left, 0))
    assert len({event["entry"] for event in site.events("claimed")}) == 4


@pytest.mark.parametrize("settings", [{}, {"anyone": True}], ids=str)
def test_a_prepared_query_takes_only_labels(site, settings):
    client = site.client(site.serve(**settings))
    assert client.prepare("dot")
    assert client.query("dot", dot, x=X) == dot_in_clear(X)
    stats = client.stats
    assert (stats.protocol, stats.pooled_gates) == ("yao", stats.and_gates)
    assert (stats.bytes_sent, stats.bytes_received, stats.rounds) == (189, 10_346, 3)
    client.query("dot", dot, x=X)
    assert (client.stats.protocol, client.stats.pooled_gates) == (client.protocol, 0)


def test_a_program_may_go_on_after_its_first_reveal_and_never_sees_a_made_up_one(site):
    seen = []

    def twice(s, x):
        ours, theirs = (s.input(x, party, "uint16", 20) for party in (0, 1))
        seen.append(first := s.reveal((ours * theirs).sum()))
        return s.reveal((ours * s.input(x, 1, "uint16", 20) + theirs).max() > first % 7, to=1)

    client = site.client(pooled(site, twice))
    client.prepare("f")
    assert client.query("f", twice, x=X)
    assert 0 < client.stats.pooled_gates < client.stats.and_gates
    assert seen == [dot_in_clear(X)] * 2


@pytest.mark.parametrize("is_early", [False, True])
def test_an_entry_never_changes_what_is_computed(site, is_early):
    """The entries are made for another order and another constant than the query's."""
    order, constant = list(range(20)), [5]

    def main(s, x):
        ours, theirs = (s.input(x, party, "uint16", 20) for party in (0, 1))
        return s.reveal([ours + theirs, ours[order] * theirs, theirs * constant[0]], to=1)

    client = site.client(pooled(site, main))
    for change, same in [(lambda: None, 3), (lambda: constant.insert(0, 7), 2), (order.reverse, 1)]:
        change()
        if is_early:
            client.prepare("f")
        expected = [WEIGHTS + X, WEIGHTS[order] * X, X * constant[0]]
        assert np.array_equal(client.query("f", main, x=X), np.array(expected) % 65536)
        assert (client.stats.pooled_gates == client.stats.and_gates) == (same == 3)
        assert (client.stats.pooled_gates == 20 * 15) == (same == 1)


def test_an_entry_holds_nothing_of_the_servers_data(site):
    pooled(site).close()
    other = WEIGHTS[::-1] * 3
    client = site.client(pooled(site, inputs={"x": other}))
    assert client.query("f", dot, x=X) == (other.astype(np.uint16) * X.astype(np.uint16)).sum()
    assert client.stats.pooled_gates


def test_an_array_cannot_cross_from_one_offset_to_another(site):
    kept = {}

    def hoard(s, x):
        theirs = s.input(x, 1, "uint8", ())
        return s.reveal(kept.setdefault(s.party, theirs) * theirs)

    server = site.serve({"f": serve.Program(hoard)}, protocol="yao")
    client = site.client(server)
    client.prepare("f")
    kept.clear()
    assert client.query("f", hoard, x=3) == 9
    with pytest.raises(InputError, match="another session"):
        client.query("f", hoard, x=3)


def test_an_open_length_is_not_pooled(site):
    def total(s, x):
        return s.reveal(s.input(x, 1, "uint8", [None]).sum())

    client = site.client(
        site.serve({"f": serve.Program(total)}, protocol="yao", pool=site.folder / "pool")
    )
    assert "length" in until(lambda: site.events("not pooled"))[0]["cause"]
    assert not client.prepare("f")
    assert client.query("f", total, x=[1, 2]) == 3


def test_malicious_uses_no_pool(site):
    client = site.client(
        site.serve(protocol="malicious", pool=site.folder / "pool"), pool=site.folder / "own"
    )
    assert not client.prepare("dot")
    with pytest.raises(PeerError, match="keeps no stock"):
        client.stock(size="1MB")
    assert not (site.folder / "pool").exists()


def test_the_pool_keeps_to_its_size_and_to_its_owner(site, monkeypatch):
    monkeypatch.setattr(_entries, "MAX_ENTRIES", 1000)
    entries = pooled(site, count=1, anyone=True, pool_size="1MB")._house.entries
    while _entries.Entries.add_one(entries):
        pass
    files = site.files("*")
    assert 800_000 < sum(file.stat().st_size for file in files) <= 1_000_000
    assert not any(path.stat().st_mode & 0o077 for path in [*files, files[0].parent])


def test_a_circuit_too_large_for_an_entry_has_its_start_garbled_ahead(site):
    def long(s, x):
        product = s.input(x, 1, "uint16", 20)
        for _ in range(9):
            product = product * s.input(x, 0, "uint16", 20)
        return s.reveal(product, to=1)

    client = site.client(pooled(site, long, 1, anyone=True, pool_size="1MB"))
    assert np.array_equal(
        client.query("f", long, x=X), X.astype(np.uint16) * WEIGHTS.astype(np.uint16) ** 9
    )
    assert 0 < client.stats.pooled_gates < client.stats.and_gates


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 3] ^= 1
    path.write_bytes(content)


def test_damaged_and_copied_entries_are_discarded_and_logged(site):
    client = site.client(pooled(site))
    first, second, third, sound = site.files("entry.*")
    flip_a_bit(first)
    second.write_bytes(second.read_bytes()[:-1])
    shutil.copy(sound, third)
    assert client.query("f", dot, x=X) == dot_in_clear(X)
    assert client.stats.pooled_gates
    assert [event["file"] for event in site.events("discarded")] == [
        first.name,
        second.name,
        third.name,
    ]
    assert not site.files("*")


def test_two_servers_on_one_folder_never_share_an_entry(site, monkeypatch):
    monkeypatch.setattr(_entries, "MAX_ENTRIES", 24)
    clients = [
        site.client(server) for server in (pooled(site, count=24), pooled(site)) for _ in range(2)
    ]
    names = {path.name[-32:] for path in site.files("entry.*")}

    def ask(client):
        return [client.query("f", dot, x=X) for _ in range(7)]

    with ThreadPoolExecutor(4) as pool:
        assert np.all(np.array(list(pool.map(ask, clients))) == dot_in_clear(X))
    assert sorted(event["entry"] for event in site.events("claimed")) == sorted(names)


def test_an_entry_is_not_sent_unless_its_claim_is_on_the_disk(site, monkeypatch):
    client = site.client(pooled(site))

    def full(folder):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(_folders, "sync", full)
    assert client.query("f", dot, x=X) == dot_in_clear(X)
    assert not client.stats.pooled_gates
    assert not site.events("claimed")


def test_a_changed_program_drops_its_old_entries(site):
    pooled(site).close()
    old = set(site.files("entry.*"))
    pooled(site, lambda s, x: dot(s, x))
    assert not old & set(site.files("entry.*"))


@pytest.mark.parametrize(
    ("server_side", "client_side"), [("sim", None), (None, "sim"), (None, "sim-tiny")]
)
def test_a_device_makes_or_evaluates_an_entry(site, server_side, client_side):
    if not shutil.which("verilator"):
        pytest.skip("Verilator is not installed")
    circuit = hushgate.Circuit.from_function(lambda a, b: a * b, a="uint8", b="uint8")
    server = site.serve({"f": serve.Netlist(circuit, {"a": 7})}, protocol="yao", device=server_side)
    client = site.client(server, device=client_side)
    for is_early in (True, False, True):
        if is_early:
            client.prepare("f")
        assert list(client.query("f", circuit, b=9).values()) == [63]
        assert bool(client.stats.pooled_gates) == is_early


def ranks(s, x):
    both = np.concatenate([s.input(x, party, "uint16", 300) for party in (0, 1)])
    return s.reveal(np.sort(both * both[::-1])[::100], to=1)


@pytest.mark.parametrize("name", ["auto", "yao", "gmw"])
def test_a_lot_serves_any_program_once_and_the_session_outlasts_it(site, name):
    own, x = np.random.default_rng(2).integers(0, 1 << 16, (2, 300)).astype(np.uint16)
    both = np.concatenate([own, x])
    server = site.serve(
        {"f": serve.Program(ranks, x=own)},
        protocol=name,
        pool=site.folder / "pool",
        pool_size="20MB",
    )
    server._house.entries._services.clear()
    sent = []
    for size in (None, "4MB", "10kB"):
        client = site.client(server, pool=site.folder / "own")
        if size:
            client.stock(size=size)
            assert len(site.files("stock.*")) == len(site.files("stock.*", "own")) == 1
        assert np.array_equal(client.query("f", ranks, x=x), np.sort(both * both[::-1])[::100])
        assert not site.files("stock.*") + site.files("stock.*", "own")
        sent.append(client.stats.bytes_sent)
    assert sent[1] < 0.9 * sent[0]


@pytest.mark.parametrize("restored", ["pool", "own"])
def test_half_a_lot_that_comes_back_from_a_backup_is_never_used_again(site, restored):
    server = site.serve(pool=site.folder / "pool", protocol="gmw")
    site.client(server, pool=site.folder / "own").stock(size="100kB")
    shutil.copytree(site.folder / restored, site.folder / "backup")
    for _ in range(2):
        assert site.client(server, pool=site.folder / "own").query("dot", dot, x=X) == dot_in_clear(
            X
        )
        shutil.copytree(site.folder / "backup", site.folder / restored, dirs_exist_ok=True)
    assert len([event for event in site.events("claimed") if "lot" in event]) == 1


def test_no_client_can_spend_anothers_lot_or_overfill_the_pool(site):
    server = site.serve(
        pool=site.folder / "pool", pool_size="1MB", protocol="gmw", clients=site.keys.values()
    )
    client = site.client(server, pool=site.folder / "own")
    client.stock(10, "1kB")
    (token, *others) = [path.name[-32:] for path in site.files("stock.*")]
    assert len(others) == 7
    thief = site.client(server, "other")
    assert thief._request(thief._engine, do="spend", lot=token) == {"found": False}
    with pytest.raises(PeerError, match="no room"):
        client.stock(size="4MB")
    assert client.query("dot", dot, x=X) == dot_in_clear(X)


def test_a_model_is_prepared_on_a_stock(site):
    model = tiny_models.linear((3,))
    server = site.serve({"net": serve.Model(model)}, pool=site.folder / "pool")
    client, batch = site.client(server, pool=site.folder / "own"), np.eye(3) * 200
    client.stock(size="1MB")
    assert client.prepare("net", 2)
    assert np.array_equal(client.query("net", batch), model.simulate(batch, "label"))
    client.prepare("net")
    with pytest.raises(PeerError, match="at most 16"):
        client.prepare("net", 16)


def test_a_claim_is_won_by_exactly_one_of_many(site):
    identity = _core.Identity(site.folder / "server")
    pool, tokens = _pool.Pool(str(site.folder / "pool"), identity, 1 << 20, pytest.fail), []
    for _ in range(30):
        tokens.append(_pool.new_token())
        with pool.adding("shelf", tokens[-1], 32) as (path, purpose):
            identity.seal(path, purpose, tokens[-1].encode())
    with ThreadPoolExecutor(4) as threads:
        wins = threads.map(
            lambda token: pool.claim("shelf", token, _core.Sealed.read),
            np.repeat(tokens, 4).tolist(),
        )
        assert [win.decode() for win in wins if win] == tokens


def test_prepared_entries_count_against_the_pools_size(site):
    server = pooled(site, anyone=True, pool_size="1MB")
    with site.client(server) as client, pytest.raises(PeerError, match="no room"):
        client.prepare("f", 16)
    until(lambda: not server._visits)
    assert site.client(server).prepare("f", 4)
