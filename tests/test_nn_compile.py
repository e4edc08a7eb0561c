"""`nn.compile` as its user meets it: the search, the outputs, the report, and real models."""

import json
import os
from xml.etree import ElementTree

import numpy as np
import pytest

from graphs import Net, privately
from hushgate import InputError, nn
from hushgate.nn._floats import evaluate
from support import run

EIGHT = {"weight_bits": 8, "activation_bits": 8}
WIDE = {"weight_bits": 14, "activation_bits": 14}
MNIST = {
    "mnist_zoo.onnx": {"scale": 1 / 255},
    "mnist_pytorch.onnx": {"scale": 1 / 255, "mean": 0.1307, "std": 0.3081},
}


def classifier(seed=0, size=6):
    n = Net(2, size, size, seed=seed)
    x = n.pool(n("relu", n.conv(0, 4)))
    n.dense(n("relu", n.dense(n.flat(x), 12)), 4)
    return n


@pytest.fixture(scope="module")
def searched():
    n = classifier()
    x, lines = n.samples(100), []
    return n, x, nn.compile(n.graph, x, progress=lines.append), lines


def onnxruntime_scores(path, x):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    onnxruntime = pytest.importorskip("onnxruntime")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    session = onnxruntime.InferenceSession(path, options)
    name = session.get_inputs()[0].name
    return np.concatenate([session.run(None, {name: one[None]})[0] for one in x.astype("f4")])


@pytest.mark.parametrize("kept", [slice(None), slice(3, 8), slice(50, 70)], ids=["100", "5", "20"])
@pytest.mark.parametrize("name", MNIST)
def test_mnist_models_give_onnxruntimes_labels(shared, name, kept):
    path, options = shared / "onnx" / name, MNIST[name]
    x = np.loadtxt(shared / "onnx/mnist_100.csv", delimiter=",")[:, -784:]
    ready = (x / 255 - options.get("mean", 0)) / options.get("std", 1)
    expected = onnxruntime_scores(path, ready.reshape(-1, 1, 28, 28))
    model = nn.compile(path, x[kept], **options)
    assert (model.simulate(x, "label") == expected.argmax(1)).sum() >= 99
    assert np.abs(model.simulate(x) - expected).mean() < 0.05 * expected.std()
    if kept == slice(None):
        np.testing.assert_array_equal(privately(model, x[:2], "auto"), model.simulate(x[:2]))


def test_resnet8_compiles_and_runs(shared):
    path = shared / "onnx/cifar10_resnet8.onnx"
    x = np.random.default_rng(0).integers(0, 256, (8, 3, 4, 4)).repeat(8, 2).repeat(8, 3)
    expected, model = onnxruntime_scores(path, x), nn.compile(path, x[:4])
    assert np.abs(model.simulate(x) - expected).max() < 0.15
    np.testing.assert_array_equal(privately(model, x[:1], "auto"), model.simulate(x[:1]))


def test_the_search_takes_the_cheapest_trial_within_the_loss(searched):
    n, x, model, lines = searched
    report, expected = model.report, evaluate(n.graph, x).argmax(1)
    assert report.measure == "agreement"
    assert report.score == np.mean(model.simulate(x, "label") == expected) >= 0.99
    (chosen,) = [trial for trial in report.trials if trial.is_chosen]
    assert chosen.bytes == min(trial.bytes for trial in report.trials if trial.is_within)
    assert any(trial.bytes < chosen.bytes for trial in report.trials)
    assert len(lines) == 1 + len(report.trials)
    assert nn.compile(n.graph, x, max_loss=0.2).report.bytes < report.bytes


def test_the_search_repeats_itself(searched, tmp_path):
    n, x, model, _ = searched
    model.save(tmp_path / "a")
    nn.compile(n.graph, x).save(tmp_path / "b")
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    assert nn.Model.load(tmp_path / "a").report is None


def test_a_few_samples_do_not_pass_for_all():
    n = classifier()
    x = n.samples(1000)
    model = nn.compile(n.graph, x[:3])
    assert any(trial.score == 1 and not trial.is_within for trial in model.report.trials)
    assert np.mean(model.simulate(x, "label") == evaluate(n.graph, x).argmax(1)) > 0.97


def test_a_choice_on_some_samples_is_checked_on_all():
    n = Net(1)
    n("dense", 0, weights=np.array([[1.0, -1.0]]), bias=np.zeros(2))
    # Trials see 21 of these, and none of those that are near the border.
    x = np.where(np.arange(201)[:, None] % 10, -0.002, 1.0)
    report = nn.compile(n.graph, x, max_loss=0.47).report
    (chosen,) = [trial for trial in report.trials if trial.is_chosen]
    assert (report.samples, report.score) == (201, 1)
    assert any(trial.is_within and trial.bytes < chosen.bytes for trial in report.trials)


def test_the_layers_of_a_deep_model_move_in_groups():
    # In a narrower one, no move saves enough bytes to be tried.
    n, x = Net(16), 0
    for _ in range(40):
        x = n("add", x, n.dense(n("relu", x), 16, gain=0.1))
    trials = nn.compile(n.graph, n.samples(10), max_loss=0.05).report.trials
    assert any(trial.change.startswith("layers ") for trial in trials)
    assert len(trials) < 150


def test_labels_measure_accuracy(searched):
    n, x, *_ = searched
    labels = evaluate(n.graph, x).argmax(1)
    labels[:20] = (labels[:20] + 1) % 4
    model = nn.compile(n.graph, x, labels=labels[:, None].astype(float), max_loss=0.02)
    assert (model.report.measure, model.report.float_score) == ("accuracy", 0.8)
    assert model.report.score == np.mean(model.simulate(x, "label") == labels) >= 0.78


def test_other_outputs_are_measured_by_their_error():
    n = Net(5)
    n.dense(n("relu", n.dense(0, 9)), 1)
    x = n.samples(50)
    model, expected = nn.compile(n.graph, x, max_loss=0.002), evaluate(n.graph, x)
    assert model.report.measure == "closeness"
    assert 0.0005 < np.abs(model.simulate(x) - expected).mean() / np.abs(expected).mean() <= 0.002


@pytest.mark.parametrize("is_folded", [False, True])
def test_features_of_very_different_sizes_widen_only_the_first_layer(is_folded):
    n, sizes = Net(6), np.logspace(-3, 3, 6)
    first = n.dense(0 if is_folded else n("affine", 0, scale=1 / sizes, bias=np.full(6, -4.0)), 8)
    if is_folded:
        options = n.nodes[first].options
        options["bias"] -= 4 * options["weights"].sum(0)
        options["weights"] /= sizes[:, None]
    n.dense(n("relu", first), 3)
    x = (n.samples(300) + 4) * sizes
    model = nn.compile(n.graph, x[:50])
    assert np.mean(model.simulate(x, "label") == evaluate(n.graph, x).argmax(1)) > 0.97
    assert model.report.layers[0].activation_bits > 20 > model.report.layers[-1].activation_bits
    np.testing.assert_array_equal(privately(model, x[:3], "auto"), model.simulate(x[:3]))


def test_a_loss_that_cannot_be_met_warns(searched):
    n, x, *_ = searched
    with pytest.warns(RuntimeWarning, match="no setting that was tried is within `max_loss`"):
        model = nn.compile(n.graph, x, weight_bits=2)
    assert not model.report.is_within
    assert {layer.weight_bits for layer in model.report.layers} == {None, 2}


def test_clusters_are_chosen_only_where_they_pay():
    n = Net(300)
    n.dense(0, 4)
    weights = n.nodes[1].options["weights"]
    weights[:] = np.where(weights > 0, 0.37, -0.11)
    x = n.samples(30)
    on_shares, in_gates = (nn.compile(n.graph, x, protocol=one).report for one in ("auto", "yao"))
    assert (on_shares.layers[1].clusters, in_gates.layers[1].clusters) == (None, 2)
    assert in_gates.and_gates < on_shares.and_gates / 1.5


HEADS = {
    "softmax": lambda n, x: n("softmax", x, axis=0),
    "log_softmax": lambda n, x: n("log_softmax", x, axis=0),
    "sigmoid": lambda n, x: n("sigmoid", x),
    "reshaped": lambda n, x: n.flat(n("softmax", n("reshape", x, shape=(1, 6, 1)), axis=1)),
}


@pytest.mark.parametrize("head", HEADS)
def test_a_label_comes_before_a_rising_step(head):
    n = Net(5)
    scores = n.dense(0, 6, gain=12)
    HEADS[head](n, scores)
    x = n.samples(200)
    model = nn.compile(n.graph, x, **WIDE)
    about = model._architecture
    np.testing.assert_allclose(model.simulate(x), evaluate(n.graph, x), atol=0.02)
    np.testing.assert_array_equal(model.simulate(x, "label"), evaluate(n.graph, x).argmax(1))
    assert "lookup" not in [step.op for _, step, _ in about.program.schedule(about.label)]


def test_a_last_argmax_is_the_label_and_its_input_the_logits():
    n = Net(3, 4, 5)
    n("softmax", n.conv(0, 3), axis=0)
    x = n.samples(4)
    probabilities = evaluate(n.graph, x)
    n("reshape", n("argmax", 2, axis=0), shape=(1, 4, 5))
    model = nn.compile(n.graph, x, **WIDE)
    np.testing.assert_allclose(model.simulate(x), probabilities, atol=0.002)
    np.testing.assert_array_equal(model.simulate(x, "label"), probabilities.argmax(1), strict=True)


def test_an_argmax_can_feed_other_nodes():
    n = Net(3, 5)
    n.dense(n("argmax", 0, axis=1), 2)
    x = n.samples(9)
    got = nn.compile(n.graph, x, **WIDE).simulate(x)
    np.testing.assert_allclose(got, evaluate(n.graph, x), atol=0.002)


def test_a_single_output_is_labelled_by_its_threshold():
    n = Net(5)
    n("sigmoid", n.dense(0, 1))
    x = n.samples(50)
    expected = (evaluate(n.graph, x)[:, 0] > 0.5).astype(np.int64)
    model = nn.compile(n.graph, x, labels=expected == 1, max_loss=0)
    np.testing.assert_array_equal(privately(model, x, "auto", "label"), expected, strict=True)


@pytest.mark.parametrize("is_last", [False, True])
def test_preprocessing_finds_the_channels(is_last):
    n = Net(3, 3, 3)
    n.conv(n("transpose", 0, axes=(2, 0, 1)) if is_last else 0, 2)
    raw, mean, std = n.random.integers(0, 256, (9, 3, 3, 3)), [0.1, 0.5, 0.9], [0.2, 0.3, 0.4]
    model = nn.compile(n.graph, raw, scale=1 / 255, mean=mean, std=std, crop=0.9, bgr=True, **WIDE)
    spread = (3,) if is_last else (3, 1, 1)
    expected = evaluate(n.graph, (raw / 255 - np.reshape(mean, spread)) / np.reshape(std, spread))
    np.testing.assert_allclose(model.simulate(raw), expected, atol=0.01)
    kept = model._architecture.preprocessing
    assert (kept.channel_axis, kept.crop, kept.is_bgr) == (2 * is_last, 0.9, True)


def test_overflows_are_counted_but_not_those_of_partial_sums():
    n = Net(1)
    n("dense", 0, weights=np.ones((1, 1)) * 0.75, bias=np.array([-750.0]))
    x = np.arange(990.0, 1021)[:, None]
    expected = evaluate(n.graph, x)
    roomy, tight = (nn.compile(n.graph, x, headroom=bits, **WIDE) for bits in (0, -1))
    np.testing.assert_array_equal(roomy.simulate(x), expected)
    assert roomy.report.overflows == 0
    assert tight.report.layers[1].overflows == (tight.simulate(x) != expected).sum() > 0


@pytest.mark.parametrize("clusters", [0, 2])
def test_large_terms_that_cancel_are_no_overflow(clusters):
    n = Net(2)
    x = n("dense", 0, weights=np.array([[0.5], [-0.5]]), bias=np.zeros(1))
    n("subtract", n("add", x, 0), n("dense", 0, weights=np.eye(2), bias=np.zeros(2)))
    x = 1000.0 + n.random.integers(0, 9, (20, 2))
    model = nn.compile(n.graph, x, clusters=clusters, weight_bits=16, activation_bits=16)
    np.testing.assert_allclose(model.simulate(x), evaluate(n.graph, x), atol=0.01)
    assert model.report.overflows == 0


def test_one_of_several_outputs_can_be_named():
    parser = pytest.importorskip("onnx.parser")
    source = parser.parse_model("""
        <ir_version: 8, opset_import: ["" : 13]>
        both (float[N, 2] x) => (float[N, 2] a, float[N, 2] b) { a = Relu(x) b = Neg(x) }
    """)
    x = np.array([[1.0, -3.0]])
    got = nn.compile(source, x, output_name="b", **WIDE).simulate(x)
    np.testing.assert_allclose(got, -x, atol=0.001)


def test_fewer_samples_leave_more_headroom():
    n = classifier()
    one = n.samples(1)
    few, many = (nn.compile(n.graph, one.repeat(count, 0), **EIGHT).report for count in (2, 400))
    assert all(
        a.accumulator_bits > b.accumulator_bits
        for a, b in zip(few.layers[1:], many.layers[1:], strict=True)
    )


def test_the_architecture_has_no_name_or_statistic():
    n = classifier()
    x = n.samples(20)
    first = nn.compile(n.graph, x, **EIGHT)._architecture.to_bytes()
    for node in n.nodes:
        if "weights" in node.options:
            node.options["weights"] *= 1 + n.random.normal(size=node.options["weights"].shape) / 1e3
    assert nn.compile(n.graph, x * 1.001, **EIGHT)._architecture.to_bytes() == first
    assert b"secret" not in first


def test_like_repeats_the_settings_and_the_recipe_traces_them(searched):
    n, x, model, _ = searched
    other = classifier(seed=1)
    again = nn.compile(other.graph, x, like=model)
    assert again._recipe.settings == model._recipe.settings
    assert len(again.report.trials) == 1
    traced, floats = model._recipe.trace(n.graph, x), {}
    evaluate(n.graph, x, floats.__setitem__)
    np.testing.assert_array_equal(traced[len(n.nodes) - 1], model.simulate(x))
    assert {node.inputs[0] for node in n.nodes if "weights" in node.options} <= traced.keys()
    for place, values in traced.items():
        assert np.abs(values - floats[place]).mean() < 0.05 * np.abs(floats[place]).mean()
    with pytest.raises(InputError, match="another network"):
        nn.compile(classifier(size=8).graph, np.ones((1, 2, 8, 8)), like=model)


def test_the_report_as_data_text_and_a_plot(searched, tmp_path):
    report = searched[2].report
    data = json.loads(json.dumps(report.to_dict()))
    assert data == report.to_dict()
    assert [layer["op"] for layer in data["layers"]] == ["input", "conv", "dense", "dense"]
    assert sum(layer["bytes"] for layer in data["layers"]) == data["bytes"]
    for words in ("secret-conv-1", "4x6x6", f"{report.and_gates:,}", "chosen", "100 calibration"):
        assert words in str(report)
    report.save_plot(tmp_path / "plot.svg")
    picture = ElementTree.parse(tmp_path / "plot.svg").getroot()
    marks = [mark for mark in picture.findall("{*}circle") if len(mark)]
    assert sorted(mark[0].text for mark in marks) == sorted(map(str, report.trials * 2))
    assert all(0 < float(mark.get("cy")) < float(picture.get("height")) for mark in marks)


def cost_of(model, protocol):
    def program(s):
        nn.infer(s, *((model, None) if s.party == 0 else (None, np.zeros(model.input_shape))))
        return s.stats

    return run(program, protocol=protocol)[0]


@pytest.mark.parametrize(("size", "bits"), [(16, 8), (48, 6), (48, 13)])
def test_estimated_bytes_are_near_the_measured(size, bits):
    n = Net(3, size, size)
    n.dense(n.flat(n.pool(n("relu", n.conv(n("relu", n.conv(0, 8)), 8)))), 10)
    model = nn.compile(n.graph, n.samples(4), weight_bits=bits, activation_bits=bits)
    stats = cost_of(model, "slow")
    assert model.report.bytes == pytest.approx(stats.bytes_sent + stats.bytes_received, rel=0.35)


@pytest.mark.parametrize("widths", [EIGHT, {**EIGHT, "weight_bits": 1}, {**EIGHT, "clusters": 3}])
def test_estimated_gates_are_near_the_measured(widths):
    n = classifier()
    model = nn.compile(n.graph, n.samples(4), **widths)
    assert model.report.and_gates == pytest.approx(cost_of(model, "yao").and_gates, rel=0.2)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"max_loss": 1}, "0.01 is one percent"),
        ({"max_loss": "1%"}, "`max_loss` is a finite number"),
        ({"weight_bits": 0}, "`weight_bits` is from 1 to 20"),
        ({"activation_bits": 7.5}, "`activation_bits` is a whole number"),
        ({"clusters": 1}, "0 or at least 2"),
        ({"headroom": 40}, "from -8 to 12 bits"),
        ({"protocol": "fast"}, "`protocol` is one of"),
        ({"like": "model.hgm"}, "straight from `compile`"),
        ({"std": 0}, "other than 0"),
        ({"mean": [1, 2, 3, 4, 5]}, "one for each of 2 channels"),
        ({"labels": [0, 1]}, r"shape \(2,\).*need \(3,\)"),
        ({"labels": [0, 1, 4]}, "from 0 to 3"),
        ({"labels": ["a", "b", "c"]}, "made of numbers"),
        ({"calibration": np.zeros((0, 2, 6, 6))}, "at least one sample"),
        ({"calibration": np.zeros((3, 6, 5))}, r"\(3, 6, 5\).*\(batch, 2, 6, 6\)"),
        ({"calibration": np.full((1, 72), np.nan)}, "sample 0 .* NaN"),
        ({"calibration": np.full((1, 72), 1e200)}, "beyond 2\\^60"),
        ({"calibration": [[1], [1, 2]]}, "ragged"),
        ({"calibration": np.zeros((3, 72))}, "all 0"),
    ],
)
def test_bad_arguments(options, words):
    with pytest.raises(InputError, match=words):
        nn.compile(classifier().graph, **{"calibration": np.ones((3, 2, 6, 6)), **options})
