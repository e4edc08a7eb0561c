"""`hushgate infer` and `hushgate model`."""

import json
import os
from pathlib import Path

import click
import numpy as np
import onnx.parser
import pytest
from click.testing import CliRunner
from PIL import Image

import hushgate
from hushgate import nn
from hushgate._cli import infer, predictions
from hushgate._cli.main import hushgate as group
from hushgate.apps._choices import agree, exchange
from support import attempt
from tiny_models import linear

X = np.array([[9, 2, 0, 1], [0, 4, 30, 8], [1, 1, 1, 200]])
LABELS, LOGITS = [0, 2, 3], (X / 2).tolist()
SERVED = {"samples": 3}
OWNER, CLIENT = ["infer", "--model", "m"], ["infer", "--data", "x.npy"]


@pytest.fixture(autouse=True)
def _files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    linear((1, 2, 2), np.eye(4, dtype=int)).save("m")
    np.save("x.npy", X)
    (tmp_path / "names.txt").write_text("ant\nbee\ncat\ndog, small\n")


def here(*arguments):
    """What a command prints, with no process of its own."""
    done = CliRunner().invoke(group, arguments, catch_exceptions=False, standalone_mode=False)
    return done.stdout


def program(arguments):
    given = infer.command.make_context("infer", arguments[1:]).params
    return infer._prepare(given, {"role": str(infer._role(given))}, {})


def meet(first, second):
    """The results or errors of two commands' programs, with no process of their own."""
    return attempt(program(first), program(second), protocol="plain")


def test_a_client_gets_the_labels_alone(cli):
    done = cli(*OWNER, "--data", "x.npy", "--local", "--json")
    assert done.results() == [SERVED, {"labels": LABELS}]


def test_prepared_parties_wait_for_a_pipe(cli):
    owner = cli.start(*OWNER, "--logits", "--json", "--listen", "127.0.0.1:0", "--timeout", "1")
    flags = ["--data", "-", "--prepare", "2", "--logits", "--json", "--connect", owner.invite()]
    reader, writer = os.pipe()
    with open(reader) as source, open(writer, "w") as sink:
        client = cli.start("infer", *flags, stdin=source)
        assert client.process.stderr.readline().startswith("Prepared for 2")
        np.savetxt(sink, X, "%d", ",")
    assert client.finish().results() == [{"labels": LABELS, "logits": LOGITS}]
    assert owner.finish().results() == [SERVED]


def test_a_prepared_client_waits_for_its_file(monkeypatch):
    later = ["infer", "--data", "later.npy", "--prepare", "1"]
    error = meet(OWNER, [*later, "--wait", "0.01"])[1]
    assert "later.npy did not appear" in str(error)
    monkeypatch.setattr(infer.time, "sleep", lambda _: os.replace("x.npy", "later.npy"))
    assert meet(OWNER, later) == [SERVED, {"labels": LABELS}]


def test_logits_take_the_consent_of_both():
    assert meet([*OWNER, "--logits"], CLIENT) == [SERVED, {"labels": LABELS}]
    for error in meet(OWNER, [*CLIENT, "--logits"]):
        assert isinstance(error, hushgate.MismatchError)
        assert "party 0 must give --logits" in str(error)


def test_an_owner_limits_the_samples():
    assert meet([*OWNER, "--max-samples", "3"], CLIENT)[1] == {"labels": LABELS}
    for error in meet([*OWNER, "--max-samples", "2"], CLIENT):
        assert isinstance(error, hushgate.MismatchError)
        assert "3 sample(s), but party 0 answers only 2" in str(error)
    assert "at most 2" in str(meet([*OWNER, "--max-samples", "2"], [*CLIENT, "--prepare", "3"])[0])

    def twice(s):
        ready = nn.Inference(s, nn.Model.load("m"), max_samples=99 if s.party else 5)
        return ready(X), ready(X)

    assert all("only 2 more" in str(error) for error in attempt(twice, protocol="plain"))


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([*CLIENT, "--listen", "127.0.0.1:0"], "roles are swapped"),
        ([*OWNER, "--connect", "@invite"], "roles are swapped"),
        ([*OWNER, "--data", "x.npy", "--listen", "127.0.0.1:0"], "only --local takes both"),
        ([*OWNER, "--classes", "names.txt", "--listen", "127.0.0.1:0"], "--classes is for"),
        ([*OWNER, "--local"], "both --model and --data"),
        ([*OWNER, "--data", "x.npy", "--local", "-n", "3"], "two parties"),
        (["infer", "--model", "x.npy", "--listen", "127.0.0.1:0"], "no compiled model"),
        (["infer", "--data", "absent.npy", "--connect", "@invite"], "absent.npy: no such file"),
        ([*CLIENT, "-o", "x.npy", "--connect", "@invite"], "would replace x.npy"),
        ([*CLIENT, "-o", "absent/a.csv", "--connect", "@invite"], "cannot write"),
        ([*CLIENT, "-o", "logits", "--connect", "@invite"], "give --logits"),
        (["model", "simulate", "m"], "--data"),
    ],
)
def test_a_bad_call_fails_before_the_meeting(arguments, words):
    with pytest.raises((hushgate.InputError, click.UsageError), match=words):
        here(*arguments)


def test_swapped_members_of_a_group_are_told():
    assert all("list the model's owner first" in str(error) for error in meet(CLIENT, OWNER))


def test_a_wrong_shape_names_both_shapes_to_the_client_alone():
    np.save("x.npy", np.zeros((3, 7)))
    owner, client = meet(OWNER, CLIENT)
    assert "x.npy: the input has the shape (3, 7), but the model takes (batch, 1, 2, 2)" in str(
        client
    )
    assert isinstance(owner, hushgate.PeerError)
    assert "7" not in str(owner)


def test_tables_of_one_shape_look_alike_to_the_owner():
    def in_python(s):
        return nn.infer(s, None if s.party else nn.Model.load("m"), "x.csv")

    seen = []
    # The model has four classes, so only the first table's last column could be labels.
    for last in (3, 4):
        Path("x.csv").write_text(f"9,2,0,1,{last}\n8,4,30,8,1\n")
        for owner, client in (
            meet(OWNER, ["infer", "--data", "x.csv"]),
            attempt(in_python, protocol="plain"),
        ):
            assert "--label-column" in str(client)
            seen.append(repr(owner))
    assert seen[:2] == seen[2:]


@pytest.mark.parametrize("last", [3, 4])
def test_true_labels_never_show_to_the_owner(last, capsys):
    np.save("y.npy", [0, 2, last])
    owner, client = meet(OWNER, [*CLIENT, "--labels", "y.npy"])
    assert (owner, client["labels"], "accuracy" in client) == (SERVED, LABELS, last == 3)
    assert ("no accuracy: the label of sample 2" in capsys.readouterr().err) == (last == 4)


def test_a_full_disk_does_not_show_to_the_owner(monkeypatch):
    def full(path):
        raise OSError("no space")

    monkeypatch.setattr(predictions, "replacing", full)
    owner, client = meet(OWNER, [*CLIENT, "-o", "out.csv"])
    assert (owner, str(client)) == (SERVED, "no space")


@pytest.mark.filterwarnings("error:.*far outside")
def test_a_warning_of_the_range_comes_after_the_last_message():
    np.save("x.npy", X * 100)
    owner, client = meet(OWNER, CLIENT)
    assert (owner, type(client)) == (SERVED, RuntimeWarning)

    def catching(s):
        with pytest.raises(RuntimeWarning, match="far outside"):
            nn.infer(s, None, X * 100)
        return "caught"

    model = nn.Model.load("m")
    assert attempt(lambda s: nn.infer(s, model, None), catching) == [None, "caught"]


@pytest.mark.parametrize("fact", [[True, -1], [1, 1], [True, 1.0], [True], None])
def test_a_peers_bad_choices_are_refused(fact):
    def peer(s):
        agree(s, "infer")
        exchange(s, fact, lambda _: True)

    error = attempt(program(OWNER), peer, protocol="plain")[0]
    assert "party 1 sent a malformed message" in str(error)


def test_images_get_names_and_a_row_each(tmp_path):
    for name, pixels in zip(["ant/a", "cat/b", "cat/c"], X, strict=True):
        (tmp_path / "photos" / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.uint8(pixels).reshape(2, 2)).save(f"photos/{name}.png")
    flags = ["--data", "photos", "--classes", "names.txt", "--logits", "-o", "out.csv"]
    assert meet([*OWNER, "--logits"], ["infer", *flags])[1] == {"samples": 3, "accuracy": 2 / 3}
    assert (tmp_path / "out.csv").read_text().splitlines()[::3] == [
        "file,label,class,logit_0,logit_1,logit_2,logit_3",
        'photos/cat/c.png,3,"dog, small",0.5,0.5,0.5,100.0',
    ]


def test_simulate_writes_each_kind_of_file(tmp_path):
    (tmp_path / "x.csv").write_text("a,b,kind,c,d\n9,2,0,0,1\n0,4,1,30,8\n1,1,3,1,200\n")
    command = ["model", "simulate", "m", "--data", "x.csv", "--labels", "x.csv:kind"]
    assert here(*command) == f"labels: {LABELS}\naccuracy: {2 / 3}\n"
    result = json.loads(here(*command, "--logits", "--json", "-o", "out.json"))
    assert result == {"labels": LABELS, "logits": LOGITS, "accuracy": 2 / 3}
    assert json.loads((tmp_path / "out.json").read_text()) == result
    here(*command, "-o", "out.npy")
    here(*command, "--logits", "-o", "out.npz")
    with np.load("out.npz") as archive:
        assert (np.load("out.npy").tolist(), archive["logits"].tolist()) == (LABELS, LOGITS)


def test_info_shows_what_a_client_learns_and_no_weight():
    linear((1, 2, 2)).save("other")
    for flags in ([], ["--json"], ["--architecture"]):
        assert here("model", "info", "m", *flags) == here("model", "info", "other", *flags)
    facts = json.loads(here("model", "info", "m", "--json"))
    assert (facts["input_shape"], facts["input_range"], facts["weights"]) == (
        [1, 2, 2],
        [0, 255],
        16,
    )
    assert [(one["weight_bits"], one["accumulator_bits"]) for one in facts["layers"]] == [(8, 24)]
    model = nn.Model.load("m")
    received = attempt(lambda s: nn.Inference(s, model)._architecture.to_bytes())[1]
    assert here("model", "info", "m", "--architecture") == received.decode() + "\n"


def exported(lengths="1, 2, 2"):
    """The brightest of four pixels."""
    text = f"""<ir_version: 8, opset_import: ["": 17]>
        brightest (float[N, {lengths}] x) => (float[N, 4] y)
        <float[4, 4] w = {{{", ".join(map(str, np.eye(4).ravel()))}}}>
        {{ flat = Flatten(x)  y = MatMul(flat, w) }}"""
    onnx.save(onnx.parser.parse_model(text), "net.onnx")
    return ["model", "compile", "net.onnx", "-o", "made"]


def test_compile_takes_labels_and_keeps_the_preprocessing(tmp_path):
    (tmp_path / "y.txt").write_text("ant\nbee\ndog, small\n")
    flags = ["--calibrate", "x.npy", "--labels", "y.txt", "--classes", "names.txt", "--json"]
    flags += ["--scale", "1/4", "--mean", "-2", "--std", "[3]", "--max-loss", "2.5%"]
    report = json.loads(here(*exported(), *flags, "--weight-bits", "5", "--plot", "p.svg"))
    assert (report["measure"], report["score"], report["max_loss"]) == ("accuracy", 2 / 3, 0.025)
    assert "<svg" in (tmp_path / "p.svg").read_text()
    facts = json.loads(here("model", "info", "made", "--json"))
    assert [facts[name] for name in ("scale", "mean", "std", "classes")] == [0.25, [-2], [3], 4]
    assert facts["layers"][0]["weight_bits"] == 5
    assert meet(["infer", "--model", "made"], CLIENT)[1] == {"labels": LABELS}


def test_compile_takes_images_of_any_size():
    paths = [f"{side}.png" for side in (2, 20, 40)]
    for path, pixels in zip(paths, X, strict=True):
        image = Image.fromarray(np.uint8(pixels).reshape(2, 2))
        image.resize([int(path[:-4])] * 2, Image.Resampling.NEAREST).save(path)
    command = [*exported("1, H, W"), "--calibrate", ".", "--scale", "1/255"]
    with pytest.raises(hushgate.InputError, match="input_shape"):
        here(*command)
    assert "Agreement on 3 calibration samples: 100.00%" in here(*command, "--input-shape", "1x2x2")
    exported()
    model = nn.compile("net.onnx", paths, labels=LABELS, scale=1 / 255)
    assert (model.report.score, model.simulate(paths, "label").tolist()) == (1, LABELS)
    np.save("y.npy", [0, 2, 2])
    assert nn.compile("net.onnx", X, labels="y.npy").report.score == 2 / 3


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--max-loss", "1"], "0.01 or 1%"),
        (["--scale", "1/0"], "such as"),
        (["--mean", "1,2,3"], "one for each of"),
        (["--input-shape", "1,3,3"], r"\(1, 3, 3\).*\(1, 2, 2\)"),
        (["--plot", "p.png"], "SVG"),
        (["-o", "net.onnx"], "would replace net.onnx"),
        (["--labels", "x.npy"], "no whole number from 0 to 3"),
    ],
)
def test_a_bad_compile_writes_nothing(flags, words):
    with pytest.raises((hushgate.InputError, click.UsageError), match=words):
        here(*exported(), "--calibrate", "x.npy", *flags)
    assert not os.path.exists("made")


def _scorer(last="Identity"):
    np.save("x.npy", X[:, :2])
    return onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": 17]>
        net (float[N, 2] x) => (float[N, 1] y, float[N, 2] z) <float[2, 1] w = {{0.5, -0.25}}>
        {{ sum = MatMul(x, w)  y = {last}(sum)  z = Relu(x) }}""")


COMPILE = ["model", "compile", "net.onnx", "--calibrate", "x.npy", "--output-name", "y", "-q"]


@pytest.mark.parametrize(("last", "warns"), [("Identity", True), ("Sigmoid", False)])
def test_a_regression_points_to_its_number(last, warns):
    onnx.save(_scorer(last), "net.onnx")
    here(*COMPILE, "-o", "m")
    for flags in ([], ["--logits"]):
        done = CliRunner().invoke(group, ["model", "simulate", "m", "--data", "x.npy", *flags])
        assert "labels: [1, 0, 1]" in done.output
        assert ("--logits gives the number" in done.output) == (warns and not flags)


def test_external_weights_are_never_replaced(tmp_path):
    net = _scorer()
    (weights,) = net.graph.initializer
    weights.CopyFrom(onnx.numpy_helper.from_array(onnx.numpy_helper.to_array(weights), "w"))
    onnx.save(net, "net.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    with pytest.raises(hushgate.InputError, match=r"-o would replace w\.bin"):
        here(*COMPILE, "-o", "w.bin")
    assert np.fromfile(tmp_path / "w.bin", "<f4").tolist() == [0.5, -0.25]
    with pytest.raises(hushgate.InputError, match="already compiled"):
        here("model", "compile", "m", "--calibrate", "x.npy", "-o", "other")


def test_an_offset_costs_a_regression_no_accuracy():
    net = onnx.parser.parse_model("""
        <ir_version: 8, opset_import: ["": 17]>
        net (float[N, 2] x) => (float[N, 1] y) <float[2, 1] w = {0.7, -0.3}, float[1] b = {1000}>
        { y = Gemm(x, w, b) }""")
    x = np.random.default_rng(0).normal(0, 3, (50, 2))
    exact = x @ [[0.7], [-0.3]] + 1000
    assert abs(nn.compile(net, x).simulate(x) - exact).mean() < 0.01 * exact.std()


def test_a_vector_may_be_a_regression():
    Path("x.csv").write_text("a,b,c,d,target\n9,2,0,1,0.5\n0,4,30,8,7\n1,1,1,200,-3\n")
    command = [*exported(), "--calibrate", "x.csv", "--regression"]
    assert json.loads(here(*command, "--json"))["measure"] == "closeness"
    errors = nn.Model.load("made").simulate(X) - X
    assert np.linalg.norm(errors, axis=1).mean() <= 0.01 * np.linalg.norm(X, axis=1).mean()
    again = nn.compile("net.onnx", X, like=nn.compile("net.onnx", X, regression=True))
    assert again.report.measure == "closeness"
    with pytest.raises(hushgate.InputError, match="takes no labels"):
        here(*command, "--labels", "x.csv:target")
