"""`serve`, `query` and `embassy` as users run them."""

import json
import signal
from contextlib import ExitStack

import numpy as np
import pytest

import hushgate
import tiny_models
from hushgate import InputError
from hushgate._cli.serve import _recorder
from serving import DOT, WEIGHTS, dot_in_clear, listening

VCF = "##fileformat=VCFv4.2\n##reference={}\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"
X = list(range(20))


def variants(positions, build="GRCh38"):
    return VCF.format(build) + "".join(f"1\t{at}\t.\tA\tC\t.\t.\t.\n" for at in positions)


@pytest.fixture
def files(site, cli):
    cli.write("dot.py", DOT)
    cli.write("clients", site.keys["client"])
    cli.write("ours.vcf", variants([5, 6, 7]))
    cli.write("mine.vcf", variants([4, 5, 7]))
    cli.write("shop.csv", "email,spent\nANN@x,1.5\nbob@x,2\n")
    cli.write("list.csv", "mail\nann@x\n")
    hushgate.Circuit.from_function(lambda a, b: {"sum": a + b}, a="uint8", b="uint8").save(
        site.folder / "add.txt", "bristol"
    )
    model, batch = tiny_models.linear((3,)), np.eye(3) * 200
    model.save(site.folder / "net.model")
    np.save(site.folder / "x.npy", batch)
    return model.simulate(batch, "label").tolist()


def start_server(cli):
    services = ["dot=dot.py", "add=add.txt", "net=net.model", "dna=ours.vcf", "shop=shop.csv"]
    inputs = ["-i", f"x={WEIGHTS.tolist()}", "-i", "add:in0=7"]
    shop = ["--on", "shop:email", "--sum", "shop:spent", "--normalize", "shop:casefold"]
    meeting = ["--listen", "127.0.0.1:0", "--identity", "server", "--clients", "clients"]
    return cli.start(
        "serve", *services, *inputs, *shop, *meeting, "--pool", "pool", "--pool-size", "3MB"
    )


def test_a_server_answers_each_kind_and_ends_on_sigterm(site, cli, files, on_threads):
    server = start_server(cli)
    ask = [
        "query",
        listening(server)["address"],
        "--server",
        site.keys["server"],
        "--identity",
        "client",
    ]

    def result(*arguments):
        return json.loads(on_threads(*ask, *arguments, "--json").stdout)["result"]

    assert on_threads(*ask).stdout.splitlines()[:2] == ["dot: program", "add: netlist"]
    assert cli(*ask, "dot", "--program", "dot.py", "-i", f"x={X}").out == f"{dot_in_clear(X)}\n"
    assert result("add", "--program", "add.txt", "-i", "in1=9", "--prepare") == {"out0": "0x10"}
    on_threads(*ask, "--pool", "own", "--stock", "1", "--lot-size", "100kB")
    assert result("net", "--data", "x.npy", "--pool", "own") == {"labels": files}
    assert not site.files("stock.*", "own")
    assert result("dna", "--data", "mine.vcf", "-o", "out.vcf") == {"count": 2}
    assert (site.folder / "out.vcf").read_text() == variants([5, 7])
    assert result("shop", "--data", "list.csv", "--on", "mail") == {"sum": 1.5}
    cli.write("old.vcf", variants([5], "GRCh37"))
    for arguments, words in [
        (["dna", "--data", "old.vcf"], "reference builds differ"),
        (["dot"], "give --program FILE"),
        (["net", "--program", "dot.py"], "takes no --program"),
        (["add", "--program", "add.txt", "-i", "in0=1"], "is the server's"),
        (["net", "--data", "x.npy", "--logits"], "labels only"),
    ]:
        with pytest.raises(hushgate.Error, match=words):
            on_threads(*ask, *arguments)
    cli(*ask[:-1], "other", "dot").fails(3, "does not admit")
    server.process.send_signal(signal.SIGTERM)
    assert (server.finish().code, server.out) == (0, "")
    assert [json.loads(line)["event"] for line in server.err.splitlines()].count("answered") == 5


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["dot.py"], "NAME=FILE"),
        (["a/b=dot.py"], "cannot name a service"),
        (["a=dot.py", "a=dot.py"], "two services"),
        (["a=dot.py", "-i", "y=1"], "no service has the input 'y'"),
        (["a=dot.py", "-i", "b:x=1"], "names no service"),
        (["a=dot.py", "--count", "a"], "for no set"),
        (["a=clients"], "NAME=set:clients"),
        (["a=dot.py", "--max-queries", "5/fortnight"], "by the minute"),
        (["a=dot.py", "--protocol", "auto"], "--trust-strangers"),
    ],
)
def test_a_bad_call_opens_no_port(files, on_threads, monkeypatch, arguments, words):
    monkeypatch.setattr("hushgate._cli.daemon.log_to_standard_error", lambda: None)
    monkeypatch.setattr("hushgate._cli.daemon.Signals", lambda: None)
    with pytest.raises(InputError, match=words):
        on_threads(
            "serve", *arguments, "--listen", "127.0.0.1:0", "--identity", "server", "--anyone"
        )


def test_an_embassy_from_provision_to_wipe(site, cli, files, on_threads):
    server = start_server(cli)
    address = listening(server)["address"]
    made = on_threads(
        "embassy", "provision", "box", address, "--server", site.keys["server"], "--owner", "client"
    )
    cli.write("clients", made.stdout)
    server.process.send_signal(signal.SIGHUP)
    running = cli.start("embassy", "run", "box", "--listen", "127.0.0.1:0")
    owner = [
        listening(running)["address"],
        "--embassy",
        made.stdout.strip(),
        "--identity",
        "client",
    ]

    def embassy(action, *arguments):
        return on_threads("embassy", action, *owner, *arguments).stdout

    assert embassy("submit", "net", "--data", "x.npy", "--fetch") == f"labels: {files}\n"
    dna, dot = (
        embassy("submit", *job).strip()
        for job in (["dna", "--data", "mine.vcf"], ["dot", "--program", "dot.py", "-i", f"x={X}"])
    )
    assert embassy("fetch", dot, "--keep") == f"{dot_in_clear(X)}\n"
    assert embassy("fetch") == f"{dna}: count: 2\n{dot}: {dot_in_clear(X)}\n"
    with pytest.raises(InputError, match="other keys"):
        embassy("fetch", dna, "--data", "ours.vcf", "-o", "out.vcf")
    embassy("fetch", dna, "--data", "mine.vcf", "-o", "out.vcf")
    assert (site.folder / "out.vcf").read_text() == variants([5, 7])
    assert json.loads(embassy("status", "--json"))["done"] == []
    embassy("wipe")
    assert running.finish().code == 0
    cli("embassy", "run", "box", "--listen", "127.0.0.1:0").fails(2, "holds no embassy")


def test_a_result_that_cannot_be_written_names_its_file():
    with ExitStack() as stack, pytest.raises(InputError, match="cannot write /dev/full"):
        _recorder("/dev/full", stack)("f", "ann", 1)
