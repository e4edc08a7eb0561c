"""What a server and an embassy once stored still opens. The keys in the sample guard nothing."""

import shutil
from decimal import Decimal

import numpy as np
import pytest

import hushgate
import tiny_models
from hushgate import PeerError, _core, serve
from hushgate.serve._embassy.delegate import Delegate
from hushgate.serve._embassy.vault import Vault
from support import ROOT

PROGRAM = """
def main(s, x):
    ours, theirs = (s.input(x, party, "uint8", shape=2) for party in (0, 1))
    return s.reveal((ours * theirs).sum(), to=1)
"""
#: Of the five jobs that were done, and then of the five that still waited.
ANSWERS = [3 * 5 + 4 * 6, {"sum": 8}, [1], [1, 3], {"sum": Decimal("0.25")}] * 2


def services(folder):
    (folder / "dot.py").write_text(PROGRAM)
    adder = hushgate.Circuit.from_function(lambda a, b: {"sum": a + b}, a="uint8", b="uint8")
    return {
        "dot": serve.Program(folder / "dot.py", x=np.array([3, 4])),
        "add": serve.Netlist(adder, {"a": 7}),
        "net": serve.Model(tiny_models.linear((4,), np.eye(4, dtype=int))),
        "rows": serve.Set(["a", "b", "c"]),
        "total": serve.Set(["a", "b"], sum=["0.25", 2]),
    }


@pytest.fixture
def stored(site):
    for name in site.keys:
        (site.folder / name).unlink()
    shutil.copytree(ROOT / "tests/samples/serving1", site.folder, dirs_exist_ok=True)
    for path in site.folder.rglob("*"):
        path.chmod(0o700 if path.is_dir() else 0o600)
    site.keys = {"client": _core.Identity(site.folder / "client").fingerprint}
    return site


def test_an_embassy_gives_its_results_and_runs_its_jobs(stored):
    vault = Vault(str(stored.folder / "embassy"), None)
    tokens = [*vault.tokens("result"), *vault.tokens("job")]
    server = stored.serve(services(stored.folder), clients=[vault.identity.fingerprint])
    embassy = stored.enter(Delegate(vault, "127.0.0.1:0", server.address))
    key = stored.folder / "client"
    owner = stored.enter(serve.Embassy(embassy.address, vault.identity.fingerprint, identity=key))
    answers = [owner.fetch(token) for token in tokens]
    for first in (0, 5):
        answers[first + 2 : first + 4] = list(answers[first + 2]), list(answers[first + 3]["rows"])
    assert answers == ANSWERS


def test_an_entry_serves_a_query(stored):
    [entry] = stored.files("entry.*", "garbled")
    dot = {"dot": services(stored.folder)["dot"]}
    client = stored.client(stored.serve(dot, pool=stored.folder / "garbled", protocol="yao"))
    assert client.query("dot", stored.folder / "dot.py", x=[5, 6]) == ANSWERS[0]
    assert client.stats.pooled_gates == client.stats.and_gates > 0
    assert [event["entry"] for event in stored.events("claimed")] == [entry.suffix[1:]]


def test_a_lot_serves_a_connection(stored):
    [lot] = stored.files("stock.*", "own")
    dot = {"dot": services(stored.folder)["dot"]}
    server = stored.serve(dot, pool=stored.folder / "pool", protocol="gmw")
    client = stored.client(server, pool=stored.folder / "own")
    assert client.query("dot", stored.folder / "dot.py", x=[5, 6]) == ANSWERS[0]
    assert [event["lot"] for event in stored.events("claimed")] == [lot.suffix[1:]]


def test_counted_queries_stay_counted(stored):
    dot = {"dot": services(stored.folder)["dot"]}
    client = stored.client(stored.serve(dot, counts=stored.folder / "counts", max_queries=3))
    assert client.query("dot", stored.folder / "dot.py", x=[5, 6]) == ANSWERS[0]
    with pytest.raises(PeerError, match="queries"):
        client.query("dot", stored.folder / "dot.py", x=[5, 6])
