"""`hushgate cluster`"""

import json
import signal
import sys
import time

import click
import numpy as np
import psutil
import pytest

import tiny_models
from hushgate import InputError
from support import PATIENCE

PROGRAM = """
import pathlib, time

def main(s, shard, floor=0):
    if floor == "wait":
        pathlib.Path("started").touch()
        time.sleep(60)
    x = s.input(shard, 1, "int16", [None])
    return (x * (x > s.input(floor, 0, "int16", ()))).sum()

def reduce(totals):
    return {"totals": totals, "best": totals.argmax()}
"""


def test_psi_between_two_commands(cli):
    ours = [f"k{n % 80},{n}.5\n" for n in range(100)]
    cli.write("a.csv", "".join(["id,paid\n", *ours]))
    cli.write("b.txt", "".join(f"k{n}\n" for n in range(60, 200)))
    common = ["cluster", "psi", "--workers=1", "--shard-size=50", "--json"]
    first, second = cli.pair(
        [*common, "a.csv", "--on=id", "-o", "out.csv"], [*common, "b.txt", "--header=no"]
    )
    assert first.results() == second.results() == [{"count": 20}]
    assert (cli.folder / "out.csv").read_text() == "".join(["id,paid\n", *ours[60:80]])
    assert "party 1 has 140" in first.err
    assert "Workers: 3 shard(s), 0 attempt(s) lost" in second.err
    assert sorted(path.name for path in cli.folder.iterdir()) == ["a.csv", "b.txt", "out.csv"]


def test_infer(cli):
    model, x = tiny_models.linear((3,)), np.random.default_rng(0).integers(0, 256, (7, 3))
    model.save(cli.folder / "model")
    np.save(cli.folder / "x.npy", x)
    flags = ["--model=model", "--data=x.npy", "--logits", "--workers=1", "--local", "--json"]
    owner, client = cli("cluster", "infer", *flags).results()
    assert owner == {"samples": 7}
    labels, logits = model.simulate(x, "label").tolist(), model.simulate(x).tolist()
    assert client == {"labels": labels, "logits": logits}


def test_map_with_a_reduction_and_an_input(cli):
    parts = [[1, 5, 9], [20, -3], [4, 6, 7, 2]]
    for number, part in enumerate(parts):
        cli.write(f"part{number}.json", json.dumps(part))
    flags = ["-i0:floor=4", "--reveal-to=1", "--workers=1", "--local", "--json"]
    done = cli("cluster", "map", cli.write("best.py", PROGRAM), "1:part*.json", *flags)
    totals = [sum(x for x in part if x > 4) for part in parts]
    assert done.results() == [None, {"totals": totals, "best": 1}]


def test_an_interrupt_stops_the_peer_and_all_workers(cli):
    command = ["cluster", "map", cli.write("best.py", PROGRAM), "--workers=1"]
    first, second = cli.meet([*command, "-ifloor=wait"], [*command, cli.write("x.json", "[1]")])
    deadline = time.monotonic() + PATIENCE
    while not (cli.folder / "started").exists() and time.monotonic() < deadline:
        time.sleep(0.02)
    workers = [
        one for party in (first, second) for one in psutil.Process(party.process.pid).children()
    ]
    assert len(workers) == 2
    first.process.send_signal(signal.SIGINT)
    assert first.finish().code == 130
    second.finish().fails(3, "party 0", "interrupted")
    for worker in workers:
        while worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)


def test_an_absent_peer_is_the_last_word(cli):
    alone = ["--workers=1", "--listen=127.0.0.1:0", "--wait=0.1"]
    done = cli("cluster", "psi", cli.write("a.txt", "k\n"), *alone)
    assert done.code == 3
    assert "did not arrive" in done.err.splitlines()[-1]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("psi a b --protocol malicious", "semi-honest"),
        ("psi a b a", "two parties"),
        ("psi a b --count -o out", "leave out -o"),
        ("psi a b --scheduler x:1 --workers 2", "--workers sizes a local cluster"),
        ("psi a b --scheduler 2:x:1", "names party 2"),
        ("psi a b --worker-listen :70000", "cannot listen"),
        ("psi absent absent", "absent"),
        ("infer --model m", "both --model and --data"),
        ("map best.py -n 3", "two parties"),
        ("map best.py --device sim", "no --device"),
        ("map best.py 0:absent*.csv", "no file absent"),
        ("map other.py a", r"main\(s, shard"),
    ],
)
def test_bad_calls(cli, on_threads, arguments, words, monkeypatch):
    monkeypatch.setattr("sys.path", [*sys.path])
    for name, content in {"a": "", "b": "", "best.py": PROGRAM, "other.py": "main = len"}.items():
        cli.write(name, content)
    with pytest.raises((InputError, click.UsageError), match=words):
        on_threads("cluster", *arguments.split(), "--local")
