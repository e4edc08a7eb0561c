"""A server's services, admission and limits."""

import contextlib
import json
import socket
import threading
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pytest

import hushgate
import tiny_models
from hushgate import InputError, MismatchError, PeerError, _core, _options, apps, serve
from hushgate.serve import _menu, _server, _shares, _talk
from hushgate.serve._counts import Counts, stranger
from hushgate.serve._settings import read_clients
from serving import SECRET, WEIGHTS, dot, dot_in_clear, richer, until

SETTINGS = [
    {},
    {"protocol": "yao"},
    {"protocol": "gmw"},
    {"protocol": "malicious"},
    {"anyone": True},
    {"anyone": True, "protocol": "malicious"},
]


def adder():
    return hushgate.Circuit.from_function(lambda a, b: {"sum": a + b}, a="uint8", b="uint8")


@pytest.mark.parametrize("settings", SETTINGS, ids=str)
def test_one_connection_asks_every_kind_of_service_again_and_again(site, settings):
    model, keys = tiny_models.linear((3,)), ["ann", "Bob", "cy", "cy"]
    services = {
        "dot": serve.Program(dot, x=WEIGHTS),
        "add": serve.Netlist(adder(), {"a": 200}),
        "net": serve.Model(model, logits=True),
        "rows": serve.Set(keys, normalize="casefold"),
        "total": serve.Set(keys, count=True, sum=["1.5", 2, 4, -8]),
    }
    client, rng = site.client(site.serve(services, **settings)), np.random.default_rng(1)
    assert list(client.services.values()) == ["program", "netlist", "model", "set", "set"]
    for count in (1, 2):
        x, batch = rng.integers(0, 1 << 16, 20), rng.integers(0, 256, (count, 3))
        assert client.query("dot", dot, x=x) == dot_in_clear(x)
        assert client.query("add", adder(), b=99 + count) == {"sum": 43 + count}
        assert (client.query("net", batch) == model.simulate(batch, "label")).all()
        assert (client.query("net", batch, output="logits") == model.simulate(batch)).all()
        found = client.query("rows", ["x", "BOB", "cy", "bob"], pad_to=9)
        assert (found["count"], list(found["rows"])) == (2, [1, 2, 3])
        assert client.query("total", ["ann", "cy", "z"]) == {"count": 2, "sum": Decimal("-2.5")}
    until(lambda: len(site.events("answered")) == 12)


def test_clients_at_once_get_their_own_answers_and_leave_no_thread(site):
    server = site.serve(anyone=True, pool=site.folder / "pool")
    before = threading.active_count()

    def ask(seed):
        with serve.Client(server.address, server.fingerprint, threads=1) as client:
            for x in np.random.default_rng(seed).integers(0, 1 << 16, (5, 20)):
                assert client.query("dot", dot, x=x) == dot_in_clear(x)

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(ask, range(8)))
    until(lambda: threading.active_count() <= before)


def test_the_stats_are_one_querys(site):
    client = site.client(site.serve(protocol="yao"))
    costs = [(client.query("richer", richer, wealth=5), client.stats)[1] for _ in range(3)]
    assert [one.and_gates for one in costs] == [32] * 3
    assert (costs[2].bytes_sent, costs[2].bytes_received, costs[2].rounds) == (713, 1189, 5)


def test_unknown_clients_servers_names_and_versions_are_refused(site, monkeypatch):
    server = site.serve()
    with pytest.raises(PeerError, match=f"does not admit the fingerprint {site.keys['other']}"):
        site.client(server, "other")
    with pytest.raises(PeerError, match="give --identity"):
        site.client(server, None)
    with pytest.raises(PeerError, match="another fingerprint"):
        serve.Client(server.address, site.keys["other"], identity=site.folder / "client")
    client = site.client(server)
    with pytest.raises(MismatchError, match="offers no 'poorer'; it has richer, dot"):
        client.query("poorer", richer)
    with pytest.raises(PeerError, match="no such service"):
        client._request(client._engine, do="query", name="poorer", prepared=False)
    monkeypatch.setattr(_menu.Menu, "to_bytes", lambda menu: b'{"version": "0.0/0"}')
    with pytest.raises(MismatchError, match="install the same Hushgate"):
        site.client(server)
    assert {event["reason"] for event in site.events("refused")} >= {"unknown", "stray", "name"}
    assert not site.events("answered")


def test_another_program_is_a_mismatch_and_the_next_query_connects_anew(site):
    client = site.client(site.serve())
    with pytest.raises(MismatchError, match="programs differ"):
        client.query("dot", richer, wealth=1)
    assert client.query("richer", richer, wealth=SECRET - 1)


@pytest.mark.parametrize("name", ["auto", "gmw", "bmr", "plain"])
def test_strangers_get_no_semi_honest_protocol_unless_the_operator_says_so(site, name):
    with pytest.raises(InputError, match="--trust-strangers"):
        site.serve(anyone=True, protocol=name)
    server = site.serve(anyone=True, protocol=name, trust_strangers=True)
    assert site.client(server, protocol=name).protocol == name


def test_a_client_refuses_a_weaker_protocol_than_it_asked_for(site):
    with pytest.raises(
        MismatchError, match="runs the protocol yao, but this client needs malicious"
    ):
        site.client(site.serve(anyone=True), protocol="malicious")
    with pytest.raises(MismatchError, match="shows it the input"):
        site.client(site.serve(protocol="plain"))


def test_a_stranger_cannot_opt_out_of_the_checks(site):
    server = site.serve(anyone=True)
    line = _core.Line.call("it", server.address, server.fingerprint, None, _options.check({}))
    line.receive(1 << 20)
    engine = line.open("yao", False)
    assert engine.resists_cheating
    with pytest.raises(InputError, match="does not resist cheating"):
        engine.match_in_bins(0, b"", [1, 1], b"", [0, 0])
    engine.abort("failed")


@pytest.mark.parametrize(
    ("own", "declared", "given", "is_allowed"),
    [
        (7, {}, 3, True),
        (7, {}, [1, 2, 3], False),
        (7, {}, 2.5, False),
        ([7], {}, [1, 2, 3], False),
        ([7, 8], {}, [1, 2, 3], True),
        ([7, 8], {}, [[1], [2]], False),
        (None, {}, 3, True),
        (None, {"dtype": "uint8"}, [1, 2], False),
        (None, {"dtype": "uint8", "shape": [None]}, [1, 2], True),
    ],
)
def test_the_server_fixes_the_type_that_a_program_leaves_open(
    site, own, declared, given, is_allowed
):
    def above(s, x):
        return s.reveal(s.input(x, 1, **declared) > s.input(2, 0), to=1)

    client = site.client(site.serve({"above": serve.Program(above, x=own)}))
    if is_allowed:
        assert np.array_equal(client.query("above", above, x=given), np.array(given) > 2)
    else:
        with pytest.raises(MismatchError, match="The server fixes each input's type"):
            client.query("above", above, x=given)


def total(s, x):
    return s.reveal(s.input(x, 1, "uint8", [None]).sum(), to=1)


def common(s, keys):
    return apps.psi(s, keys, reveal_to=1)


@pytest.mark.parametrize(
    ("name", "subject", "inputs"),
    [
        ("total", total, {"x": np.zeros(65, int)}),
        ("common", common, {"keys": list("abcde")}),
        ("set", list("abcde"), {}),
        ("net", np.zeros((22, 3)), {}),
    ],
)
def test_both_sides_hold_the_limit_on_an_input(site, name, subject, inputs):
    services = {
        "total": serve.Program(total),
        "common": serve.Program(common, keys=["a"]),
        "set": serve.Set(["a"]),
        "net": serve.Model(tiny_models.linear((3,))),
    }
    client = site.client(site.serve(services, max_input=64))
    assert client.query("total", total, x=np.ones(64, int)) == 64
    with pytest.raises(InputError, match="over the server's limit of 64"):
        client.query(name, subject, **inputs)
    client._connect()
    object.__setattr__(client._menu, "max_input", 1 << 30)
    with pytest.raises(PeerError):
        client.query(name, subject, **inputs)
    until(
        lambda: any(
            "limit of 64" in str(event) or "size" in event.values() for event in site.events()
        )
    )


def test_query_counts_survive_a_restart_and_a_model_counts_its_samples(site):
    services = {"net": serve.Model(tiny_models.linear((3,)))}
    server = site.serve(services, max_queries=5)
    site.client(server).query("net", np.zeros((3, 3)))
    server.close()
    client = site.client(site.serve(services, max_queries=5))
    with pytest.raises(PeerError, match="used up its queries, which are 5"):
        client.query("net", np.zeros((3, 3)))
    assert len(client.query("net", np.zeros((2, 3)))) == 2
    with pytest.raises(PeerError, match="shows labels only"):
        client._inference(client._engine, "query", "net", 1, "logits")
    assert (site.folder / "server.counts").stat().st_mode & 0o077 == 0


def test_a_stranger_gains_no_queries_by_a_new_key(site):
    server = site.serve(anyone=True, max_queries=1)
    site.client(server).query("richer", richer, wealth=1)
    with pytest.raises(PeerError, match="used up"):
        site.client(server, "other").prepare("dot")
    assert stranger("2001:db8::1") == stranger("2001:db8::ffff:2") != stranger("2001:db8:0:1::1")


def test_a_period_ends_and_a_foreign_file_is_left_alone(tmp_path, monkeypatch):
    counts = Counts(str(tmp_path / "counts"), 2, 60)
    for now, expected in [(0, [True, True, False]), (59, [False]), (60, [True, True, False])]:
        monkeypatch.setattr("time.time", lambda now=now: now)
        assert [counts.charge("ann", 1) for _ in expected] == expected
    counts.close()
    (tmp_path / "notes").write_text("not a database" * 20)
    with pytest.raises(InputError, match="cannot keep query counts"):
        Counts(str(tmp_path / "notes"), 2, 60)
    assert (tmp_path / "notes").read_text() == "not a database" * 20


def test_a_client_that_dawdles_is_cut_off_and_holds_up_no_other(site):
    server, go_on = site.serve(max_seconds=0.3), threading.Event()

    def dawdle(s, wealth):
        go_on.wait()
        return richer(s, wealth)

    host, port = server.address.split(":")
    with ThreadPoolExecutor(1) as pool, socket.create_connection((host, int(port))) as silent:
        slow = pool.submit(site.client(server).query, "richer", dawdle, wealth=1)
        with socket.create_connection((host, int(port))) as noisy:
            noisy.sendall(b"GET / HTTP/1.1\r\n\r\n")
        assert site.client(server).query("richer", richer, wealth=1)
        until(lambda: site.events("timed out"))
        go_on.set()
        with pytest.raises(PeerError, match=r"limit of 0\.3 s"):
            slow.result()
        assert silent.fileno() >= 0


@pytest.mark.parametrize(
    "request_",
    [
        {},
        {"do": "query", "name": "dot", "prepared": True},
        {"do": "spend", "lot": "../x"},
        {"do": "stock", "bytes": -1},
    ],
    ids=str,
)
def test_a_senseless_request_ends_only_its_connection(site, request_):
    server = site.serve()
    client = site.client(server)
    with pytest.raises(PeerError):
        client._request(client._engine, **request_)
    assert "malformed" in until(lambda: site.events("refused"))[0]["cause"]
    assert client.query("richer", richer, wealth=1)


def test_at_the_limit_of_connections_only_an_idle_one_gives_way(site, monkeypatch):
    monkeypatch.setattr(_server, "_SPARE_SECONDS", 1e9)
    server = site.serve(max_client_connections=1)
    first = site.client(server)
    with pytest.raises(PeerError, match="all the connections that it takes"):
        site.client(server, wait=0.1)
    monkeypatch.setattr(_server, "_SPARE_SECONDS", 0)
    assert site.client(server).query("richer", richer, wealth=1)
    until(lambda: not first._engine.is_connected())


def test_an_idle_connection_ends_and_the_client_comes_back(site):
    client = site.client(site.serve(max_idle=0.05))
    until(lambda: not client._engine.is_connected())
    assert client.query("richer", richer, wealth=1)


def test_closing_lets_a_running_query_finish(site):
    server, has_begun, go_on = site.serve(), threading.Event(), threading.Event()

    def slow(s, wealth):
        has_begun.set()
        go_on.wait()
        return richer(s, wealth)

    idle = site.client(server)
    with ThreadPoolExecutor(2) as pool:
        answer = pool.submit(site.client(server).query, "richer", slow, wealth=1)
        has_begun.wait()
        closing = pool.submit(server.close)
        until(lambda: not idle._engine.is_connected())
        assert not closing.done()
        go_on.set()
        assert answer.result()


def test_a_client_that_is_struck_off_gets_no_further_query(site):
    listed = site.folder / "clients"
    listed.write_text(site.keys["client"])
    server = site.serve(clients=listed)
    client = site.client(server)
    listed.write_text(site.keys["other"])
    server.reload()
    with pytest.raises(PeerError, match="no longer admits"):
        client.query("richer", richer, wealth=1)
    assert site.client(server, "other").query("richer", richer, wealth=1)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_of_clients_as_people_save_it(tmp_path, encoding):
    first, second = "ab" * 32, "CD" * 32
    (tmp_path / "list").write_bytes(
        f'# ours\r\n\r\n {first} Ann\r\n"{second}",Bob # new'.encode(encoding)
    )
    assert read_clients(tmp_path / "list") == {first, second.lower()}
    (tmp_path / "list").write_text(f"{first}\n{first[1:]}")
    with pytest.raises(InputError, match="line 2"):
        read_clients(tmp_path / "list")
    (tmp_path / "list").write_text(f"{first} {second}")
    with pytest.raises(InputError, match="two fingerprints"):
        read_clients(tmp_path / "list")


def test_logs_and_metrics_hold_no_private_value(site):
    def leaky(s, wealth):
        raise ValueError(wealth)

    results = []
    services = {
        name: serve.Program(main, wealth=SECRET)
        for name, main in [("richer", richer), ("leaky", leaky)]
    }
    server = site.serve(services, metrics="127.0.0.1:0", on_result=lambda *all: results.append(all))
    client = site.client(server)
    client.query("richer", richer, wealth=2_718_281_828)
    with pytest.raises(PeerError, match="its log has the cause"):
        client.query("leaky", richer, wealth=1)
    (failure,) = until(lambda: site.events("failed"))
    assert (failure["error"], failure["at"].rpartition(":")[0]) == ("ValueError", __file__)
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(f"http://{server.metrics}/metrics") as page:
        metrics = page.read().decode()
    assert 'hushgate_queries_total{outcome="answered",service="richer"} 1.0' in metrics
    assert site.keys["client"] not in metrics
    for value in (SECRET, 2_718_281_828):
        assert str(value) not in json.dumps(site.events()) + metrics
    assert results == [("richer", site.keys["client"], True)]


@pytest.mark.parametrize(
    "change",
    [
        {"protocol": "rot13"},
        {"max_input": -1},
        {"services": []},
        {"services": {"\x1b[2J": {"kind": "program"}}},
        {"services": {"x": {"kind": "shell"}}},
        {"services": {"x": {"kind": "netlist", "ports": 1, "cycles": 1}}},
        {"services": {"x": {"kind": "model", "input_shape": [1 << 40], "preprocessing": {}}}},
        {"extra": 1},
    ],
    ids=str,
)
def test_a_senseless_menu_is_the_servers_fault(change):
    sound = json.loads(_menu.Menu("yao", False, False, 1, 1.0, "5", {}).to_bytes())
    _menu.Menu.from_bytes(json.dumps(sound).encode())
    with pytest.raises(PeerError, match="malformed"):
        _menu.Menu.from_bytes(json.dumps(sound | change).encode())


def test_an_unknown_refusal_is_not_repeated_to_the_user():
    assert "\x1b" not in str(_talk.RefusedError("\x1b[2J"))


def test_a_server_cannot_have_a_netlist_run_as_python(site):
    (site.folder / "adder.txt").write_text("raise KeyError")
    with pytest.raises(InputError, match=r"does not end in \.py"):
        site.client(site.serve()).query("richer", site.folder / "adder.txt")


def test_a_server_cannot_come_back_with_a_weaker_protocol(site):
    server = site.serve(protocol="malicious")
    client = site.client(server)
    server.close()
    site.serve(address=server.address)
    with pytest.raises(MismatchError, match="this client needs malicious"):
        client.query("richer", richer, wealth=1)


def test_an_empty_array_and_sorted_keys_count_against_the_limit(site):
    def columns(s, x):
        return s.reveal(s.input(x, 1, "uint8", [None, None]).sum(0), to=1)

    services = {
        "columns": serve.Program(columns),
        "count": serve.Set(["a"], count=True, sum=[5], pad_to=3),
    }
    client = site.client(site.serve(services, anyone=True, max_input=600))
    assert client.query("count", ["a", "b"]) == {"count": 1, "sum": 5}
    for name, subject, inputs in [
        ("columns", columns, {"x": np.zeros((0, 601), int)}),
        ("count", list("abc"), {}),
    ]:
        with pytest.raises(InputError, match="limit of 600"):
            client.query(name, subject, **inputs)


def test_pings_keep_no_place_and_a_greedy_client_loses_one(site, monkeypatch):
    server = site.serve(clients=site.keys.values(), max_connections=2)
    greedy = [site.client(server) for _ in range(2)]
    came = sorted(visit.worked_at for visit in server._visits)
    greedy[0]._request(greedy[0]._engine, do="ping")
    assert sorted(visit.worked_at for visit in server._visits) == came
    monkeypatch.setattr(_server, "_SPARE_SECONDS", 1e9)
    assert site.client(server, "other", wait=0.5).query("richer", richer, wealth=1)
    until(lambda: not greedy[0]._engine.is_connected())
    assert greedy[1]._engine.is_connected()


def test_large_queries_take_turns():
    places = _shares.Places()
    for client, has_place in [("a", 1), ("a", 1), ("a", 0), ("b", 1), ("c", 1), ("d", 0)]:
        with contextlib.nullcontext() if has_place else pytest.raises(TimeoutError):
            places.take(client, lambda: False)
    places.leave("a")
    places.take("d", lambda: False)


def test_a_large_query_gives_its_place_back_and_a_prepared_sample_counts_once(site):
    services = {"total": serve.Program(total), "net": serve.Model(tiny_models.linear((3,)))}
    client = site.client(site.serve(services, max_queries=5))
    for _ in range(3):
        assert client.query("total", total, x=np.ones(70_000, int)) == 70_000
    client.prepare("net", 2)
    with pytest.raises(PeerError, match="used up"):
        client.prepare("net")
    assert len(client.query("net", np.zeros((2, 3)))) == 2


def test_a_stranger_gets_no_cluster(site):
    pytest.importorskip("distributed")

    def main(s):
        return hushgate.cluster.psi(s, ["a"])

    client = site.client(site.serve({"f": serve.Program(main)}, anyone=True))
    with pytest.raises(InputError, match="server for strangers"):
        client.query("f", main)
