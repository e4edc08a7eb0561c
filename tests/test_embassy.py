"""An embassy between its owner and a server."""

from decimal import Decimal

import numpy as np
import pytest

import hushgate
import tiny_models
from hushgate import InputError, MismatchError, PeerError, serve
from hushgate.serve import _client
from hushgate.serve._embassy import jobs, parcels
from hushgate.serve._embassy.delegate import Delegate
from hushgate.serve._embassy.vault import StorageError, Vault
from hushgate.serve._menu import Menu
from hushgate.serve._questions import Question
from serving import DOT, WEIGHTS, dot, dot_in_clear, until
from support import free_port

X = np.full(20, 0xABCD)


class Mission:
    """The key `client` owns an embassy whose server is not yet up."""

    def __init__(self, site):
        self.site, self.folder, self.address = (
            site,
            site.folder / "embassy",
            f"127.0.0.1:{free_port()}",
        )
        self.vault = Vault.provision(
            str(self.folder), None, site.keys["client"], self.address, site.keys["server"]
        )
        self.fingerprint, self.program = self.vault.identity.fingerprint, site.folder / "dot.py"
        self.program.write_text(DOT)

    def serve(self, services=None, **settings):
        return self.site.serve(services, self.address, clients=[self.fingerprint], **settings)

    def run(self, ahead=(), **options):
        vault, options = Vault(str(self.folder), None), {"threads": 1, **options}
        self.delegate = self.site.enter(Delegate(vault, "127.0.0.1:0", None, ahead, options))
        return self.owner()

    def owner(self, key="client"):
        identity = self.site.folder / key
        return self.site.enter(
            serve.Embassy(self.delegate.address, self.fingerprint, identity=identity)
        )


@pytest.fixture
def mission(site, monkeypatch):
    monkeypatch.setattr(_client.Client.stock, "__defaults__", (1, "200kB"))
    return Mission(site)


def test_every_kind_of_service_answers_through_a_stocked_embassy(mission, site):
    model, batch = tiny_models.linear((3,)), np.eye(3) * 99
    circuit = hushgate.Circuit.from_function(lambda a, b: {"sum": a + b}, a="uint8", b="uint8")
    services = {
        "dot": serve.Program(dot, x=WEIGHTS),
        "add": serve.Netlist(circuit, {"a": 7}),
        "net": serve.Model(model, logits=True),
        "rows": serve.Set(["a", "b", "c"]),
        "total": serve.Set(["a", "b"], sum=["0.25", 2]),
    }
    mission.serve(services, pool=site.folder / "pool", pool_size="5MB")
    owner = mission.run(["dot"])
    until(lambda: owner.status()["stocked"])
    assert len(site.files("stock.*")) == len(site.files("stock.*", "embassy/pool")) == 2
    tokens = [
        owner.submit("dot", mission.program, x=X),
        owner.submit("add", circuit, b=1),
        owner.submit("net", batch, output="logits"),
        owner.submit("rows", ["z", "c", "y", "c", "a"]),
        owner.submit("total", ["a"]),
    ]
    owner.close()
    total, ports, logits, found, figures = map(mission.owner().fetch, tokens)
    assert (total, ports, figures) == (dot_in_clear(X), {"sum": 8}, {"sum": Decimal("0.25")})
    assert np.array_equal(logits, model.simulate(batch))
    assert (found["count"], list(found["rows"])) == (2, [1, 3, 4])
    assert owner._result(tokens[0])["stats"]["pooled_gates"]
    assert sorted(tokens) == owner.status()["done"]
    owner.forget(*tokens)
    with pytest.raises(InputError, match="has no job"):
        owner.fetch(tokens[0])


def test_jobs_and_results_are_sealed_and_outlast_the_server_and_a_restart(mission):
    server, owner = mission.serve(), mission.run()
    first = owner.submit("dot", mission.program, x=X)
    owner.fetch(first)
    server.close()
    second = owner.submit("dot", mission.program, x=X + 1)
    until(lambda: owner.status()["trouble"])
    mission.delegate.close()
    files = [path for path in mission.folder.iterdir() if path.is_file()]
    assert {f"result.{first}", f"job.{second}"} <= {path.name for path in files}
    for path in files:
        assert not path.stat().st_mode & 0o077
        assert not any(
            part in path.read_bytes() for part in (X.tobytes()[:16], b"def main", b"dot")
        )
    mission.serve()
    owner = mission.run()
    assert [owner.fetch(first), owner.fetch(second)] == [dot_in_clear(X), dot_in_clear(X + 1)]


def test_only_the_owner_commands_it_and_only_one_runs_it(mission):
    mission.run()
    for key in ("other", "server"):
        with pytest.raises(PeerError, match="does not admit"):
            mission.owner(key)
    with pytest.raises(InputError, match="running already"):
        mission.run()


def test_a_job_that_fails_tells_its_owner_and_holds_up_no_other(mission, site):
    def broken(s, x):
        raise ValueError

    mission.serve({"dot": serve.Program(dot, x=WEIGHTS), "broken": serve.Program(broken)})
    owner, other, raising = mission.run(), site.folder / "other.py", site.folder / "raising.py"
    other.write_text(DOT.replace("ours * theirs", "ours + theirs"))
    raising.write_text("def main(s, x):\n    raise KeyError(x)")
    failures = [
        (owner.submit("dot", other, x=X), MismatchError, "programs differ"),
        (owner.submit("dot", mission.program, x=[1]), InputError, "has the shape"),
        (owner.submit("dot", raising, x=4242), RuntimeError, "KeyError: 4242"),
        (owner.submit("broken", mission.program, x=X), PeerError, "the server ended the query"),
    ]
    assert owner.fetch(owner.submit("dot", mission.program, x=X)) == dot_in_clear(X)
    for job, kind, words in failures:
        with pytest.raises(kind, match=words):
            owner.fetch(job)
    assert "4242" not in str(
        [
            {
                **event,
                "time": 0,
                "job": 0,
                "address": 0,
                "client": 0,
                "fingerprint": 0,
                "seconds": 0,
            }
            for event in site.events()
        ]
    )
    with pytest.raises(InputError, match="as a file"):
        owner.submit("dot", dot, x=X)


def test_wiping_destroys_the_key_and_all_that_it_sealed(mission, site):
    mission.serve(pool=site.folder / "pool", pool_size="5MB")
    owner = mission.run()
    owner.fetch(owner.submit("dot", mission.program, x=X))
    (site.folder / "link").hardlink_to(mission.folder / "identity")
    owner.wipe()
    assert mission.delegate.stopping.is_set()
    mission.delegate.close()
    assert not [path for path in mission.folder.rglob("*") if path.is_file()]
    assert b"hushgate" not in (site.folder / "link").read_bytes()


def test_a_parcel_keeps_every_value_and_survives_any_cut():
    value = {
        1: [
            np.arange(6, dtype=np.int16).reshape(2, 3).T,
            np.float32(0.1),
            np.array([1 << 70, -1], object),
        ],
        "x": (b"\0", None, True, -(1 << 90), Decimal("-0.10"), float("inf"), {"array": "é"}),
    }
    parcel = parcels.pack(value)
    assert repr(parcels.unpack(parcel)) == repr(value)
    for length in range(len(parcel)):
        with pytest.raises(InputError):
            parcels.unpack(parcel[:length])
    for dtype in b"|O8", b",i2", b"1i2", b"<i3":
        with pytest.raises(InputError, match="damaged"):
            parcels.unpack(parcel.replace(b"<i2", dtype))


@pytest.mark.parametrize(("name", "runs"), [("yao", 2), ("malicious", 1)])
def test_a_server_that_may_cheat_gets_one_result_for_one_job(mission, name, runs):
    seen = []

    def hang_up_once(s, x):
        seen.append(s.reveal(s.input(x, 1, "uint8", ())))
        if len(seen) == 1:
            s._engine.abort("peer")

    mission.program.write_text('def main(s, x):\n    return s.reveal(s.input(x, 1, "uint8", ()))')
    mission.serve({"f": serve.Program(hang_up_once)}, protocol=name)
    owner = mission.run()
    job = owner.submit("f", mission.program, x=43)
    if runs == 1:
        with pytest.raises(PeerError, match="may have seen its result"):
            owner.fetch(job)
    else:
        assert owner.fetch(job) == 43
    assert seen == [43] * runs


def test_a_job_keeps_to_the_protocol_that_its_owner_saw(mission):
    server, owner = mission.serve(protocol="malicious"), mission.run()
    owner.fetch(owner.submit("dot", mission.program, x=X))
    server.close()
    job = owner.submit("dot", mission.program, x=X)
    mission.serve()
    with pytest.raises(MismatchError, match="has changed"):
        owner.fetch(job)


def test_a_parcels_length_shows_no_number_and_no_padded_sets_size():
    def length(value):
        return len(parcels.pack(value))

    for values in [
        (0, -1, 1 << 200),
        (True, False),
        (0.0, 1 / 3),
        (Decimal(1), Decimal("-123.456")),
    ]:
        assert len(set(map(length, values))) == 1
    facts = {"kind": "set", "figures": [], "normalize": []}
    menu = Menu("auto", False, False, 1 << 20, 1, "5", {"s": facts})
    questions = [
        Question.of(menu, "s", keys, {"pad_to": 500}) for keys in ([1], [1, 1, 2], range(500))
    ]
    assert len({length(jobs.from_question(one)) for one in questions}) == 1
    assert len({length(jobs.answered(one, {"rows": [0]}, {})) for one in questions}) == 1
    again = jobs.to_question(parcels.unpack(parcels.pack(jobs.from_question(questions[1]))))
    assert jobs.hash_of(again.subject) == jobs.hash_of(questions[1].subject)


def test_a_server_and_an_embassy_are_not_taken_for_each_other(mission, site):
    mission.run()
    server, identity = site.serve(), site.folder / "client"
    with pytest.raises(MismatchError, match="an embassy is at that address"):
        serve.Client(mission.delegate.address, mission.fingerprint, identity=identity)
    with pytest.raises(MismatchError, match="a server is at that address"):
        serve.Embassy(server.address, server.fingerprint, identity=identity)


def test_a_result_that_the_disk_refuses_is_kept_and_not_asked_for_again(mission, site, monkeypatch):
    write, troubles = Vault.write, []

    def fail_twice(vault, content, *name):
        if name[0] == "result" and len(troubles) < 2:
            troubles.append(name)
            raise StorageError("the disk is full")
        write(vault, content, *name)

    monkeypatch.setattr(Vault, "write", fail_twice)
    mission.serve()
    owner, heard = mission.run(), []
    owner._on_trouble = heard.append
    assert owner.fetch(owner.submit("dot", mission.program, x=X)) == dot_in_clear(X)
    assert heard == ["the disk is full"]
    assert len([event for event in site.events("answered") if "service" in event]) == 1
